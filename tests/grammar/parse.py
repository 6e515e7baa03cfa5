"""Parses the statements that bronzeguard sent to the double with sqlfluff's Snowflake dialect.

    python tests/grammar/parse.py FOLDER

The double and our SQL were written from one reading of Snowflake's documentation. sqlfluff's grammar is
someone else's. It checks syntax only. `make test-sql` runs this, and `tests/double/recorder.py` fills FOLDER.
"""

import json
import re
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

from sqlfluff.core import FluffConfig, Linter, dialect_selector

SOURCE = Path(__file__).resolve().parents[2] / "src"
ONLY_DUCKDB = ("warehouse/duckdb", "bronze/local", "demo")
SHOWN_CHARACTERS = 1_000
KEYWORDS = {
    word
    for kind in ("reserved", "unreserved")
    for word in dialect_selector("snowflake").sets(f"{kind}_keywords")
}

# Valid SQL that sqlfluff's grammar lacks: why, the text, and what is parsed in its place.
# So the rest of such a statement is still checked.
EXCEPTIONS = [
    (
        "A block may have IF (sql-reference/snowflake-scripting/if)",
        r"(?s)\nif (\(.*?\)) then(?=\n)",
        r"\nselect \1;",
    ),
    (
        "An IF may RAISE, and ends in END IF (sql-reference/snowflake-scripting/if)",
        r"\n(raise \w+|end if);",
        "",
    ),
    (
        "A masking policy's name may be qualified (sql-reference/sql/drop-masking-policy)",
        r"^DROP MASKING POLICY",
        "DROP TABLE",
    ),
    (
        "CREATE FILE FORMAT takes TEMPORARY (sql-reference/sql/create-file-format)",
        r"temporary (?=file format)",
        "",
    ),
    (
        "an empty NULL_IF list, which sqlfluff takes for CSV and for no other type",
        r"(type = parquet [^;]*?null_if = )\(\)",
        r"\1('')",
    ),
    (
        "SHOW REPLICATION GROUPS (sql-reference/sql/show-replication-groups)",
        r"^show replication groups",
        "show databases",
    ),
    (
        "SHOW DATABASES takes a group (sql-reference/sql/show-databases-in-failover-group)",
        r'(?<=^show databases) in (failover|replication) group "[^"]+"',
        "",
    ),
    (
        "dbt leaves a test's own names unquoted, and sqlfluff reserves more words than Snowflake does",
        r"\b(shop\.\w+\.)(\w+)",
        r'\1"\2"',
    ),
]

_LITERAL = r"'(?:[^'\\]|\\.|'')*'"
_TOKEN = re.compile(rf'{_LITERAL}|"(?:[^"]|"")*"|/\*.*?\*/|--[^\n]*|[\w$]+|\S', re.S)
_TAG = re.compile(r"(\{\{.*?\}\}|\{%.*?%\})", re.S)


def recorded(folder):
    by_name = defaultdict(set)
    for file in Path(folder).glob("*.jsonl"):
        for entry in map(json.loads, file.read_text().splitlines()):
            by_name[entry["name"]].add(entry["sql"])
            by_name[f"{entry['name']}, inside its strings"].update(quoted_statements(entry["sql"]))
    return {name: statements for name, statements in by_name.items() if statements}


def quoted_statements(sql):
    """A task's body or a block is only a string to the statement that has it, and may hold more of them."""
    if "execute immediate" not in sql:
        return
    for string in re.findall(rf"\$\$.*?\$\$|{_LITERAL}", sql, re.S):
        inner = string[2:-2] if string[0] == "$" else re.sub(r"'(')|\\(.)", r"\1\2", string[1:-1])
        if re.match(r"\s*(begin|declare|copy into|create)\s", inner):
            yield inner
            yield from quoted_statements(inner)


def words(sql):
    """Its tokens, with all that the grammar cannot tell apart made alike: values, and names of each kind."""
    tokens = [token.upper() for token in _TOKEN.findall(sql) if not token.startswith(("/*", "--"))]

    def generalised(token, following):
        if token[0] in "'\"" or token[0].isdigit():
            return "0" if token[0].isdigit() else token[0]
        is_name = re.fullmatch(r"[\w$]+", token) and token not in KEYWORDS and following != "("
        return "name" if is_name else token

    return list(map(generalised, tokens, [*tokens[1:], ""]))


def shapes(statements, covered):
    """One statement, and then as many as it takes to cover each run of three tokens that `covered` lacks."""
    runs = {}
    for sql in sorted(statements, key=lambda sql: (len(sql), sql)):
        tokens = ["", *words(sql), ""]
        runs[sql] = set(zip(tokens, tokens[1:], tokens[2:], strict=False))
    while runs:
        sql = max(runs, key=lambda sql: len(runs[sql] - covered))
        yield sql
        covered |= runs[sql]
        runs = {sql: own for sql, own in runs.items() if not own <= covered}


def templates():
    for file in sorted(SOURCE.rglob("statements.sql")):
        if not file.relative_to(SOURCE).as_posix().startswith(ONLY_DUCKDB):
            for part in file.read_text().split("-- name: ")[1:]:
                name, _, body = part.partition("\n")
                yield name, re.sub(r"(?m)^\s*--.*$", "", body)


def is_inside(template, texts):
    """A template that is only ever part of another has no label. Its fixed text shows that it was sent."""
    always, sometimes, depth = [], [], 0
    for part in _TAG.split(template):
        if tag := re.match(r"\{%[-+]?\s*(\w+)", part):
            depth += (tag[1] in ("if", "for")) - (tag[1] in ("endif", "endfor"))
        elif not part.startswith("{{") and re.search("[a-z]{2}", part):
            (sometimes if depth else always).append("".join(part.split()))
    if always:
        return any(all(piece in text for piece in always) for text in texts)
    return bool(sometimes) and any(max(sometimes, key=len) in text for text in texts)


def main(folder):
    by_name = recorded(folder)
    if not by_name:
        sys.exit(f"No statement is recorded in {folder}. Run tests with BRONZEGUARD_STATEMENTS={folder}")
    linter = Linter(config=FluffConfig(overrides={"dialect": "snowflake", "templater": "raw"}))

    def faults(sql):
        return [violation.desc() for violation in linter.parse_string(sql + "\n").violations]

    if not faults("select id from t where"):
        sys.exit("sqlfluff accepts a broken statement, so its verdicts would mean nothing")

    parsed, failed, excused, covered = 0, 0, defaultdict(set), set()
    for name, statements in sorted(by_name.items()):
        for sql in shapes(statements, covered):
            reasons, amended, found = [], sql, faults(sql)
            for reason, pattern, replacement in EXCEPTIONS if found else ():
                amended, uses = re.subn(pattern, replacement, amended)
                reasons += [reason] if uses else []
            if found and (found := faults(amended)):
                failed += 1
                print(f"{name} does not parse: {found[0]}\n{textwrap.shorten(sql, SHOWN_CHARACTERS)}\n")
                continue
            parsed += 1
            for reason in reasons:
                excused[reason].add(name)

    for reason, names in excused.items():
        print(f"Excepted in {'; '.join(sorted(names))}: {reason}")
    texts = ["".join(sql.split()) for statements in by_name.values() for sql in statements]
    named = list(templates())
    unseen = sorted({name for name, body in named if name not in by_name and not is_inside(body, texts)})
    print(f"Not seen, {len(unseen)} of {len(named)} named statements: {', '.join(unseen) or 'none'}")
    print(f"{parsed + failed} shapes: {parsed} parse, {failed} do not")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

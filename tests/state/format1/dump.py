"""A warehouse as SQL text, and back.

Four things in the state cannot be copied as they are:

- Permits, backups and claims expire. `load` moves every time that the clock gave by the same amount,
  so that the dump is always AGE old: its claims have expired, and its permits and backups have not.
- Snowflake's tables and streams are told apart by when they were created. The dump notes each one's
  identity, and `load` puts the new object's in its place wherever the state has it.
- A stream's offset cannot be set. `write` insists that every stream is empty, so a new one is its equal.
- `load` remembers local files by their full path. The project's folder is written as {project}.
"""

import datetime
import re

AGE = datetime.timedelta(hours=3)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)([T ])(\d\d:\d\d:\d\d)")
_HEADER = re.compile(r"-- Written by generate.py, from (.+) UTC\. Load it with dump.py\.\n")
_IDENTITY = re.compile(r"-- identity: (.+)\ncreate (?:transient )?(table|stream) (\S+)")


def now():
    return datetime.datetime.now(datetime.UTC).replace(tzinfo=None, microsecond=0)


def write(project, file, started):
    """`started` is when the warehouse was still empty. Earlier times are data, and never move."""
    statements = _tables(project, project.bronze) + _tables(project, project.engine.schema)
    statements.append(f"create schema {project.state}")
    if project.engine.dialect == "snowflake":
        statements += _streams(project)
    statements += _tables(project, project.state)
    text = "".join(f"{statement};\n" for statement in statements)
    header = f"-- Written by generate.py, from {started} UTC. Load it with dump.py.\n"
    file.write_text(header + text.replace(str(project.root.resolve()), "{project}"))


def load(project, file):
    text = file.read_text()
    header = _HEADER.match(text)
    text = _move_times(text[header.end() :], datetime.datetime.fromisoformat(header[1]))
    identities = {}
    for statement in text.replace("{project}", str(project.root.resolve())).split(";\n")[:-1]:
        for old, new in identities.items():
            statement = statement.replace(f'"{old}"', f'"{new}"')
        project.engine.execute([statement])
        if noted := _IDENTITY.match(statement):
            old, kind, name = noted.groups()
            identities[old] = (_table_identity if kind == "table" else _stream_identity)(project, name)


def _move_times(text, started):
    shift = now() - AGE - started

    def move(found):
        time = datetime.datetime.fromisoformat(f"{found[1]} {found[3]}")
        return (time + shift).isoformat(found[2]) if time >= started else found[0]

    return _TIME.sub(move, text)


def _tables(project, schema):
    statements = []
    for table in project.tables(schema):
        name = f"{schema}.{table}"
        statements.append(_create_table(project, name))
        rows = [", ".join(map(project.literal, row)) for row in project.rows(name)]
        if rows:
            statements.append(f"insert into {name} values\n" + ",\n".join(f"  ({row})" for row in rows))
    return statements


def _create_table(project, name):
    if project.engine.dialect == "duckdb":
        columns = [(row[0], row[1], row[2] == "YES") for row in project.sql(f"describe {name}")]
        start = "create table"
    else:
        described = project.records(f"describe table {name}")
        columns = [(row["name"], row["type"], row["null?"] == "Y") for row in described]
        is_transient = _catalogue(project, name, "is_transient") == "YES"
        start = "create transient table" if is_transient else "create table"
        if name.startswith(f"{project.engine.schema}."):
            start = f"-- identity: {_table_identity(project, name)}\n{start}"
    listed = ", ".join(
        f"{column} {kind}{'' if nullable else ' not null'}" for column, kind, nullable in columns
    )
    return f"{start} {name} ({listed.lower()})"


def _streams(project):
    statements = []
    for stream in project.streams():
        name = f"{project.state}.{stream['name'].lower()}"
        assert project.count(name) == 0, f"{name} has changes, which a dump cannot hold"
        identity = _stream_identity(project, name)
        statements.append(f"-- identity: {identity}\ncreate stream {name} on table {stream['table_name']}")
    return statements


def _catalogue(project, name, column):
    schema, table = name.upper().split(".")
    where = f"table_schema = '{schema}' and table_name = '{table}'"
    [(value,)] = project.rows("information_schema.tables", column, where)
    return value


def _table_identity(project, name):
    created = _catalogue(project, name, "created").astimezone(datetime.UTC)
    return created.strftime("%Y-%m-%d %H:%M:%S.%f000")


def _stream_identity(project, name):
    schema, stream = name.split(".")
    [row] = project.records(f"show streams like '{stream}' in schema {project.engine.database}.{schema}")
    return str(round(row["created_on"].timestamp() * 1000))

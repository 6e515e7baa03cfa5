"""Parses queries and DML, refusing what sqlglot and DuckDB accept but Snowflake does not document."""

import re
from pathlib import Path
from typing import ClassVar

from sqlglot import exp
from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import SqlglotError

from double import datatypes, errors, text

FUNCTIONS = frozenset(Path(__file__).with_name("functions.txt").read_text().upper().split())

_FOREIGN_SPELLING = re.compile(
    r"""==|->>|:=|<=>|\*\*|[~^&`\#]|<<|>>|(?<!\|)\|(?!\|)|\b\d+_\d
    |\b(?: rowid | (?:is|not)null | glob | similar\s+to | using\s+sample | at\s+time\s+zone
         | is\s+(?:not\s+)?(?:true|false|unknown) | interval\s+[\d(] | (?:semi|anti|positional)\s+join
         | (?:except|intersect|minus)\s+all | distinct\s+on | as\s+(?:not\s+)?materialized
         | insert\s+or | matched\s+by | do\s+nothing | default\s+values )\b
    |(?<!union\s)(?<!all\s)(?<!order\s)(?<!group\s)(?<!partition\s)\bby\s+(?:name|position)\s*(?:select|\()
    |\*\s*except\s*\((?!\s*select) |\b(?:insert|set)\s*\* |(?:^|\()\s*from\b
    |^delete\s+(?!from\b) |^insert\s+(?!into\b|overwrite\s+into\b|all\b|first\b)""",
    re.I | re.X,
)
_FOREIGN_NODES = {
    exp.Filter: "filter",
    exp.OnConflict: "on conflict",
    exp.Returning: "returning",
    exp.Comprehension: "for",
    exp.Slice: ":",
    exp.Lock: "for update",
    exp.Into: "into",
}
_NOT_IN_VALUES = (exp.ParseJSON, exp.Struct, exp.Array, exp.JSONObject, exp.ToVariant, exp.Uuid)
_DIALECT = Snowflake()


def _plain_call(name):
    return lambda args: exp.Anonymous(this=name, expressions=args)


# sqlglot rewrites these while parsing, in ways that depend on types it cannot know. rewrites.py does it.
CONVERSIONS = {
    "TO_CHAR": datatypes.TEXT,
    "TO_VARCHAR": datatypes.TEXT,
    "DATE": datatypes.DATE,
    **{
        f"{prefix}TO_{name}": datatypes.BY_NAME[name]
        for prefix in ("", "TRY_")
        for name in ("DATE", "TIMESTAMP", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ")
    },
}
_PLAIN_CALLS = [*CONVERSIONS, "HASH_AGG", "GET", "ARRAY_SIZE", "ARRAY_TO_STRING", "ARRAY_CONTAINS", "SPLIT"]
_PLAIN_CALLS += ["STRIP_NULL_VALUE", "IS_OBJECT", "IS_ARRAY", "TRY_HEX_DECODE_STRING"]
_PLAIN_CALLS += ["CURRENT_SECONDARY_ROLES", "TO_GEOMETRY"]


class _Parser(Snowflake.parser_class):
    FUNCTIONS: ClassVar = {
        **Snowflake.parser_class.FUNCTIONS,
        **{name: _plain_call(name) for name in _PLAIN_CALLS},
    }

    def _parse_function_call(self, *args, **kwargs):
        token, following, start = self._curr, self._next, self._index
        call = super()._parse_function_call(*args, **kwargs)
        called = call is not None and following and following.text == "("
        if called and token.text.upper() not in FUNCTIONS:
            raise errors.compilation(f"Unknown function {token.text.upper()}", "002140", "42601")
        if isinstance(call, exp.GroupConcat):
            # sqlglot moves WITHIN GROUP's order inside the call, where Snowflake does not accept one.
            taken = self._tokens[start : self._index]
            call.meta["within_group"] = any(word.text.upper() == "WITHIN" for word in taken)
        return call

    def _parse_types(self, *args, **kwargs):
        token = self._curr
        parsed = super()._parse_types(*args, **kwargs)
        if parsed is not None:
            parsed.meta["spelling"] = token.text.upper()
        return parsed


def parse(sql):
    if found := _FOREIGN_SPELLING.search(text.masked(sql)):
        raise errors.syntax(found[0].strip())
    try:
        return _Parser(dialect=_DIALECT).parse(_DIALECT.tokenize(sql), sql)[0]
    except SqlglotError as error:
        detail = re.sub(r"\x1b\[\d+m", "", str(error))
        raise errors.compilation(f"syntax error: {detail}") from None


def check(node):
    kind = type(node)
    if kind in _FOREIGN_NODES:
        raise errors.syntax(_FOREIGN_NODES[kind])
    if kind is exp.With and isinstance(node.parent, exp.DML):
        raise errors.syntax(node.parent.key)
    if kind is exp.Select and not node.expressions:
        raise errors.syntax("from")
    if kind is exp.JSONExtract and not node.args.get("requires_json"):
        raise errors.syntax("->")
    if kind is exp.Order and isinstance(node.parent, exp.AggFunc) and not _within_group(node):
        raise errors.syntax("order")
    if kind is exp.Values and (found := node.find(*_NOT_IN_VALUES)):
        raise errors.compilation(f"Invalid expression [{found.sql('snowflake')}] in VALUES clause", "002014")
    if kind is exp.Window and _needs_order(node):
        message = f"Window function type [{node.this.sql_name()}] requires ORDER BY in window specification."
        raise errors.compilation(message, "002061", "42601")
    if kind is exp.HistoricalData and not isinstance(node.parent, exp.Changes):
        raise errors.not_imitated("Time Travel")


def _within_group(order):
    return isinstance(order.parent, exp.GroupConcat) and order.parent.meta.get("within_group")


def _needs_order(window):
    ranking = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lag, exp.Lead, exp.Ntile)
    return isinstance(window.this, ranking) and not window.args.get("order")

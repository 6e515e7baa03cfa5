"""Expressions that sqlglot's own translation to DuckDB would get wrong, or leave alone."""

import logging
import re

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from double import datatypes, errors
from double.grammar import CONVERSIONS
from double.storage import constant

logging.getLogger("sqlglot").setLevel(logging.ERROR)
_GENERATOR = DuckDB().generator(comments=False)


def duck(node):
    return _GENERATOR.generate(node, copy=False)


def rewrite(node):
    """DuckDB SQL for a node whose children are already rewritten, or None to leave it to sqlglot."""
    if type(node) is exp.Anonymous:
        name = node.name.upper()
        if name in CONVERSIONS:
            return _conversion_call(name, *node.expressions)
        rule = _CALLS.get(name)
        return rule and rule(*node.expressions)
    rule = _NODES.get(type(node))
    return rule and rule(node)


def _cast(node):
    spelling = node.to.meta.get("spelling")
    if spelling is None:
        return None
    if spelling not in datatypes.BY_NAME or node.to.find(exp.ColumnDef) or node.to.args.get("values"):
        raise datatypes.unsupported(spelling)
    if not all(isinstance(size, exp.DataTypeParam) for size in node.to.expressions):
        raise datatypes.unsupported(f"{spelling}[]")
    zoned = node.to.is_type("timestamptz", "timestampltz")
    type_ = datatypes.LTZ if zoned else datatypes.BY_NAME[spelling]
    type_ = datatypes.sized(type_, [int(size.name) for size in node.to.expressions])
    return _convert(node.this, type_, safe=isinstance(node, exp.TryCast))


def _convert(value, type_, safe):
    if isinstance(value, exp.Null):
        return f"null::{type_.duck}"
    if value.is_string and not safe and _needs_no_macro(value.name, type_):
        return f"{duck(value)}::{type_.duck}"
    return datatypes.conversion(type_, safe).format(duck(value))


def _needs_no_macro(literal, type_):
    """Binding a macro costs more than running most statements, and plain literals are common."""
    if type_.family.startswith(("date", "timestamp")):
        return re.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?", literal)
    return type_ == datatypes.TEXT


_FORMAT_ELEMENTS = {
    "YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MON": "%b", "MM": "%m", "DD": "%d", "DY": "%a",
    "HH24": "%H", "HH12": "%I", "HH": "%H", "AM": "%p", "PM": "%p", "MI": "%M", "SS": "%S",
    "TZH:TZM": "%z", "TZHTZM": "%z", "TZH": "%z", "FF3": "%g", "FF6": "%f", "FF9": "%n", "FF": "%n",
    "%": "%%",
}  # fmt: skip
_FORMAT_ELEMENT = re.compile('"[^"]*"|' + "|".join(_FORMAT_ELEMENTS), re.I)


def _conversion_call(name, value, layout=None):
    type_, safe = CONVERSIONS[name], name.startswith("TRY_")
    if layout is None or layout.name.upper() == "AUTO":
        return _convert(value, type_, safe)
    if layout.is_int:
        moment = f"make_timestamp(({duck(value)}::hugeint * 1000000 // {10 ** int(layout.name)})::bigint)"
        return moment if type_ is datatypes.NTZ else f"timezone('UTC', {moment})"
    picture = _constant_text(layout)
    if type_ is datatypes.TEXT and re.fullmatch(r"(?i)(FM)?[09,.$X]+", picture):
        raise errors.not_imitated("number formats")
    if type_ is datatypes.TEXT:
        return _formatted(duck(value), picture)
    pattern = _strftime_pattern(picture)
    parse = "try_strptime" if safe else "strptime"
    return f"{parse}(sf_text({duck(value)}), {constant(pattern.replace('%g', '%f'))})::{type_.duck}"


def _strftime_pattern(picture):
    return _FORMAT_ELEMENT.sub(
        lambda found: _FORMAT_ELEMENTS.get(found[0].upper()) or found[0][1:-1], picture
    )


def _formatted(moment, picture):
    if not re.search("(?i)YY|MM|MON|DD|DY|TZ", picture):
        # DuckDB formats no time of day that lacks a date.
        moment = f"(if(typeof({moment}) = 'TIME', '1970-01-01 ', '') || {moment}::varchar)::timestamp"
    # DuckDB's %z leaves out minutes that are zero.
    offset = {"TZH": f"sf_offset({moment})[:3]", "TZM": f"sf_offset({moment})[4:]"}
    pieces = (
        offset.get(piece.upper()) or f"strftime({moment}, {constant(_strftime_pattern(piece))})"
        for piece in re.split("(?i)(TZH|TZM)", picture)
        if piece
    )
    return f"({' || '.join(pieces)})"


def _constant_text(node):
    if isinstance(node, exp.DPipe):
        return _constant_text(node.this) + _constant_text(node.expression)
    if not node.is_string:
        raise errors.not_imitated("a format that is not a constant")
    return node.name


def _row_hash(*values):
    cells = (
        f"unpack(sf_hashable(columns({duck(value)})))" if value.is_star else f"sf_hashable({duck(value)})"
        for value in values
    )
    return f"hash(list_value({', '.join(cells)})::json::varchar)"


def _hash_agg(*values):
    distinct = isinstance(values[0], exp.Distinct)
    total = f"distinct {_row_hash(*values[0].expressions)}" if distinct else _row_hash(*values)
    return f"coalesce(sf_signed(sum({total}) % 18446744073709551616), 0)"


def _convert_timezone(node):
    target, moment = duck(node.args["target_tz"]), duck(node.args["timestamp"])
    if source := node.args.get("source_tz"):
        return f"timezone({target}, timezone({duck(source)}, sf_ntz({moment})))"
    # DuckDB has no timestamp that carries an offset, so this is the instant or the wall clock, as used.
    user = node.parent
    wants_instant = (isinstance(user, exp.Cast) and user.to.is_type("timestamptz", "timestampltz")) or (
        isinstance(user, exp.Extract) and user.name.lower().startswith("epoch")
    )
    return f"sf_ltz({moment})" if wants_instant else f"timezone({target}, sf_ltz({moment}))"


def _date_add(node):
    unit, amount = node.text("unit").upper(), f"({duck(node.expression)})::bigint"
    if unit == "NANOSECOND":
        unit, amount = "MICROSECOND", f"{amount} // 1000"
    start = _convert(node.this, datatypes.NTZ, safe=False) if node.this.is_string else duck(node.this)
    moved = f"({start} + interval ({amount}) {unit})"
    # Adding whole days to a date gives a date, where DuckDB gives a timestamp.
    return f"cast_to_type({moved}, {start})" if unit in ("DAY", "WEEK", "MONTH", "QUARTER", "YEAR") else moved


def _path(node):
    sql, user = f"({duck(node.copy())})", node.parent
    meets_text = isinstance(user, exp.Predicate) and any(side.is_string for side in user.iter_expressions())
    return f"({sql} ->> '$')" if meets_text else sql


def _object(node):
    pairs = (f"{{k: {duck(p.this)}, v: to_json({duck(p.expression)})}}" for p in node.expressions)
    return f"sf_object([{', '.join(pairs)}])" if node.expressions else "'{}'::json"


def _element(container, key):
    if key.is_string:
        return f"sf_get({duck(container)}, {duck(key)})"
    return f"json_extract({duck(container)}, ({duck(key)})::bigint)"


def _array_agg(node):
    if isinstance(node.parent, exp.WithinGroup | exp.Window) or not node.find(exp.ArrayAgg):
        return None
    return f"coalesce(to_json({duck(node.copy())}), '[]')"


def _within_group(node):
    return _array_agg(node) if isinstance(node.this, exp.ArrayAgg) else _list_agg(node)


def _list_agg(node):
    if isinstance(node.parent, exp.WithinGroup | exp.Window) or not (call := node.find(exp.GroupConcat)):
        return None
    call.set("separator", call.args.get("separator") or exp.Literal.string(""))
    return f"coalesce({duck(node.copy())}, '')"


def _flatten(node):
    if not isinstance(node.this, exp.Explode):
        return None
    source = node.this.this
    if node.this.expressions:
        raise errors.not_imitated("FLATTEN's options")
    alias = node.args.get("alias")
    source = source.expression if isinstance(source, exp.Kwarg) else source
    return f"sf_flatten({duck(source)}) {duck(alias.this) if alias and alias.this else ''}"


def _collate(node):
    if node.expression.name not in ("", "en-ci"):
        raise errors.not_imitated(f"the collation {node.expression.name}")
    # A cast through BLOB sheds a collation, and leaves the text to take that of whatever it is compared with.
    return (
        f"({duck(node.this)} collate nocase)"
        if node.expression.name
        else f"decode(encode({duck(node.this)}))"
    )


def _regular_expression(node):
    node.set("this", exp.var(f"sf_uncollated({duck(node.this)})"))


_CALLS = {
    "HASH": lambda *values: f"sf_signed({_row_hash(*values)})",
    "HASH_AGG": _hash_agg,
    "ST_ASEWKB": lambda shape: f"st_aswkb({duck(shape)})",
    "TO_GEOMETRY": lambda text: f"sf_geometry(({duck(text)})::varchar)",
    "GET": _element,
    "STRIP_NULL_VALUE": lambda value: f"nullif(({duck(value)})::varchar, 'null')::json",
    "IS_OBJECT": lambda value: f"(json_type({duck(value)}) = 'OBJECT')",
    "IS_ARRAY": lambda value: f"(json_type({duck(value)}) = 'ARRAY')",
    "TRY_HEX_DECODE_STRING": lambda digits: f"try(decode(unhex({duck(digits)})))",
    "SPLIT": lambda value, by: f"to_json(str_split({duck(value)}, {duck(by)}))",
    "ARRAY_SIZE": lambda array: f"json_array_length({duck(array)})::bigint",
    "ARRAY_TO_STRING": lambda array, by: f"array_to_string(({duck(array)})::varchar[], {duck(by)})",
    "ARRAY_CONTAINS": lambda value, array: f"list_contains(({duck(array)})::json[], to_json({duck(value)}))",
}
_NODES = {
    exp.Collate: _collate,
    exp.RegexpLike: _regular_expression,
    exp.RegexpReplace: _regular_expression,
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.ConvertTimezone: _convert_timezone,
    exp.DateAdd: _date_add,
    exp.TimeAdd: _date_add,
    exp.Div: lambda node: f"({duck(node.this)} / sf_divisor({duck(node.expression)}))",
    exp.CurrentTimestamp: lambda node: "timezone('UTC', now())" if node.args.get("sysdate") else "now()",
    exp.CurrentDate: lambda node: "today()",
    exp.CurrentTime: lambda node: "now()::timestamp::time",
    exp.Struct: _object,
    exp.StarMap: lambda node: f"json_merge_patch('{{}}', to_json(struct_pack(*columns({duck(node.this)}))))",
    exp.Array: lambda node: f"json_array({', '.join(map(duck, node.expressions))})",
    exp.ToVariant: lambda node: f"to_json({duck(node.this)})",
    exp.Bracket: lambda node: _element(node.this, node.expressions[0]),
    exp.JSONExtract: _path,
    exp.CurrentAccount: lambda node: "'DOUBLE'",
    exp.CurrentVersion: lambda node: "'9.0.0'",
    exp.ArrayAgg: _array_agg,
    exp.GroupConcat: _list_agg,
    exp.WithinGroup: _within_group,
    exp.Lateral: _flatten,
    exp.TableFromRows: _flatten,
}

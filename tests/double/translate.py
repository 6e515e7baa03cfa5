"""Turns a query or DML statement into DuckDB SQL with holes for whatever depends on the session.

A plan depends only on the statement's text, so it is cached. binder.py fills the holes.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from sqlglot import exp

from double import errors, grammar, text
from double.rewrites import duck, rewrite
from double.storage import ROW_ID, encode, quote

HOLE = re.compile("\ue000(\\d+)\ue001")
TARGET = "\ue002"
# Stands for the current database, so that tests in different databases share their plans.
HOME_DATABASE = "$HOME"

_CONTEXT = {
    exp.CurrentDatabase: "database",
    exp.CurrentSchema: "schema",
    exp.CurrentRole: "role",
    exp.CurrentUser: "user",
    exp.CurrentWarehouse: "warehouse",
    exp.CurrentSession: "id",
}
_ZONED_TIME = re.compile(r"\d{4}-[\d-]+[ T][\d:.]+ ?[+-][\d:]+")
_SESSION_CALLS = (
    "SYSTEM$CANCEL_ALL_QUERIES",
    "SYSTEM$STREAM_HAS_DATA",
    "CURRENT_SECONDARY_ROLES",
    "IS_ROLE_IN_SESSION",
    "LAST_QUERY_ID",
    "RESULT_SCAN",
    "INFER_SCHEMA",
    "GET_DDL",
    "TAG_REFERENCES_ALL_COLUMNS",
)
_QUALIFIER = re.compile(
    rf"{text.STRING}|{text.LOCATION}|({text.NAME})(\.{text.NAME}\.{text.NAME})|{text.NAME}", re.S
)


@dataclass
class Plan:
    kind: str = "select"
    sql: str = ""
    holes: list = field(default_factory=list)  # (what, argument)
    unnamed_columns: bool = False
    target: tuple = ()
    columns: tuple = ()  # those an INSERT names, or an UPDATE sets
    overwrite: bool = False
    needs_conversion: bool = False  # an INSERT's values may be ones that DuckDB would coerce differently
    actions: tuple = ()  # those a MERGE contains
    ambiguity_check: str | None = None
    iso_literals: list = field(default_factory=list)  # (the parameter that says how it is read, its text)


def plan(sql, database):
    def generalise(found):
        at_home = found[1] and (found[1][1:-1] if found[1][0] == '"' else found[1].upper()) == database
        return f'"{HOME_DATABASE}"{found[2]}' if at_home else found[0]

    return _plan(_QUALIFIER.sub(generalise, sql))


@lru_cache(maxsize=4096)
def _plan(sql):
    tree, plan = grammar.parse(sql), Plan()
    if isinstance(tree, exp.MultitableInserts):
        raise errors.not_imitated("multi-table INSERT")
    if isinstance(tree, exp.Query):
        _name_columns(tree, plan)
    elif type(tree) not in _STATEMENTS:
        raise errors.syntax(sql.split()[0])
    nodes = list(tree.walk())
    for node in nodes:
        grammar.check(node)
        if type(node) is exp.Literal and (parameter := _input_format(node)):
            plan.iso_literals.append((parameter, node.name))
        plan.needs_conversion |= _coerces_differently(node)
    target = None if isinstance(tree, exp.Query) else tree.this.find(exp.Table)
    for node in reversed(nodes):
        _translate(node, plan, target)
    if target:
        plan.kind = tree.key
        _STATEMENTS[type(tree)](tree, plan)
    else:
        plan.sql = duck(tree)
    return plan


def _input_format(literal):
    """The parameter by which an ISO date or time is read, if it is converted with no format of its own."""
    user, kind = literal.parent, ""
    if not re.match(r"\d{4}-\d\d-\d\d", literal.name):
        return None
    if isinstance(user, exp.Cast):
        kind = user.to.meta.get("spelling", "")
    elif isinstance(user, exp.Anonymous) and len(user.expressions) == 1:
        kind = user.name.upper().removeprefix("TO_")
    return f"{found[0]}_INPUT_FORMAT" if (found := re.match("TIMESTAMP|DATE$", kind)) else None


def _coerces_differently(node):
    if isinstance(node.parent, exp.Cast):
        return False
    if type(node) is exp.Literal:
        return bool(_ZONED_TIME.fullmatch(node.name))
    return isinstance(node, exp.JSONExtract | exp.Bracket)


def _name_columns(query, plan):
    for column in list(query.selects):
        named = column.unnest() if isinstance(column, exp.Paren) else column
        if not isinstance(named, exp.Alias | exp.Column | exp.Star):
            plan.unnamed_columns = True
            alias = exp.Alias(alias=exp.to_identifier(column.sql("snowflake").upper(), quoted=True))
            column.replace(alias)
            alias.set("this", column)


def _translate(node, plan, target):
    kind = type(node)
    if kind is exp.Identifier:
        _identifier(node)
    elif kind is exp.Column:
        node.set("db", None)
        node.set("catalog", None)
    elif kind is exp.Table:
        _table(node, plan, node is target)
    elif kind is exp.Values and isinstance(
        node.parent, exp.From | exp.Join | exp.Subquery | exp.Table | exp.Merge
    ):
        _name_values(node)
    elif kind is exp.Parameter:
        position = node.name.isdigit()
        node.replace(
            exp.var(f'"COLUMN{node.name}"') if position else _hole(plan, "variable", node.name.upper())
        )
    elif kind is exp.Placeholder:
        raise errors.compilation(f"Bind variable {node.sql('snowflake')} not set.", "002049", "42601")
    elif kind in _CONTEXT:
        node.replace(_hole(plan, "context", _CONTEXT[kind]))
    elif kind is exp.Anonymous and node.name.upper() in _SESSION_CALLS:
        node.replace(
            _hole(plan, node.name.lower().removeprefix("system$"), [*map(_argument, node.expressions)])
        )
    elif kind is exp.Dot and HOLE.fullmatch(node.expression.name):
        node.replace(node.expression)  # a function of INFORMATION_SCHEMA
    elif kind is exp.TableFromRows and isinstance(node.this, exp.Var):
        node.replace(exp.Table(this=node.this, alias=node.args.get("alias")))
    elif sql := rewrite(node):
        node.replace(exp.Var(this=sql))


def _argument(node):
    if isinstance(node, exp.Kwarg):
        return node.name.upper(), _argument(node.expression)
    return node.name if node.is_string else duck(node)


def _hole(plan, what, argument):
    plan.holes.append((what, argument))
    return exp.Var(this=f"\ue000{len(plan.holes) - 1}\ue001")


def _identifier(node):
    if isinstance(node.parent, exp.PropertyEQ) and node.arg_key == "this":
        node.replace(exp.Literal.string(node.name))
        return
    if isinstance(node.parent, exp.Column) and not node.quoted and node.name.upper() == "DEFAULT":
        return
    if node.name.upper() == "ALL" and not node.quoted and isinstance(node.parent.parent, exp.Ordered):
        node.parent.replace(exp.var("ALL"))
        return
    name = node.name if node.quoted else text.fold(node.name)
    node.meta["name"] = name
    node.set("this", encode(name))
    node.set("quoted", True)


def _table(node, plan, is_target):
    source = node.this
    if isinstance(source, exp.Var | exp.Literal) and source.name.startswith("@"):
        options = {key: node.args[key].name for key in ("format", "pattern") if node.args.get(key)}
        hole, name = _hole(plan, "stage", (source.name, options)), ("STAGE",)
        node.set("format", None)
        node.set("pattern", None)
    else:
        if isinstance(source, exp.DynamicIdentifier):
            name = text.parse_name(source.name)
        elif isinstance(source, exp.Identifier):
            name = tuple(part.meta["name"] for part in node.parts)
        else:
            return
        if is_target:
            hole, plan.target = exp.var(TARGET), name
        elif len(name) == 1 and _is_common_table(node, name[0]):
            return
        elif node.args.get("changes"):
            hole = _hole(plan, "changes", (name, _start_of_changes(node)))
        else:
            hole = _hole(plan, "relation", name)
    node.set("this", hole)
    node.set("db", None)
    node.set("catalog", None)
    if not node.args.get("alias"):
        node.set("alias", exp.TableAlias(this=exp.var(quote(name[-1]))))


def _start_of_changes(table):
    """The id in CHANGES (INFORMATION => DEFAULT) BEFORE (STATEMENT => id), which may be a hole."""
    clause = table.args["changes"].pop()
    if not (start := clause.args.get("at_before")):
        raise errors.syntax("changes")
    form = clause.args["information"].name, start.this, start.args["kind"]
    if [word.upper() for word in form] != ["DEFAULT", "BEFORE", "STATEMENT"] or clause.args.get("end"):
        raise errors.not_imitated("this form of CHANGES")
    return start.expression.name


def _is_common_table(node, name):
    inside = None
    while node := node.parent:
        if isinstance(node, exp.CTE):
            inside = node
        clause = node.args.get("with_")
        for table in clause.expressions if clause else ():
            if table is inside and not isinstance(table.this, exp.Union):
                break
            alias = table.args["alias"].this
            if (alias.meta.get("name") or (alias.name if alias.quoted else alias.name.upper())) == name:
                return True
    return False


def _name_values(node):
    alias = node.args.get("alias") or exp.TableAlias(this=exp.var('"$values"'))
    if not alias.columns:
        width = len(node.expressions[0].expressions)
        alias.set("columns", [exp.var(f'"COLUMN{i + 1}"') for i in range(width)])
    node.set("alias", alias)


def _insert(tree, plan):
    if not tree.expression:
        raise errors.syntax("<EOF>")
    if isinstance(tree.this, exp.Schema):
        plan.columns = tuple(column.meta["name"] for column in tree.this.expressions)
    plan.overwrite = bool(tree.args.get("overwrite"))
    plan.sql = duck(tree.expression)


def _update_or_delete(tree, plan):
    _unqualify_assignments(tree)
    plan.columns = tuple(assignment.this.this.meta["name"] for assignment in tree.expressions)
    plan.sql = duck(tree)


def _unqualify_assignments(tree):
    for update in tree.find_all(exp.Update):
        for assignment in update.expressions:
            assignment.this.set("table", None)


def _merge(tree, plan):
    _unqualify_assignments(tree)
    branches, actions, closed = [], set(), set()
    for when in tree.args["whens"].expressions:
        then, condition, matched = when.args["then"], when.args.get("condition"), when.args["matched"]
        if matched in closed:
            raise errors.compilation("Unreachable merge case.", "002028", "42601")
        if not condition:
            closed.add(matched)
        action = then.key if isinstance(then, exp.Insert | exp.Update) else "delete"
        actions.add(action)
        if action == "insert" and not then.this:
            then.set("this", exp.Tuple(expressions=[_hole(plan, "target_columns", plan.target)]))
        if matched:
            branches.append(f"when {duck(condition.copy()) if condition else 'true'} then '{action}'")
    plan.actions = tuple(action for action in ("insert", "update", "delete") if action in actions)
    if "update" in actions:
        action, target = f"case {' '.join(branches)} end", tree.this.args["alias"].this
        source, on = duck(tree.args["using"].copy()), duck(tree.args["on"].copy())
        plan.ambiguity_check = f"""
            select 1 from {duck(tree.this.copy())} join {source} on {on} group by {duck(target)}.{ROW_ID}
            having count({action}) > 1 and bool_or({action} = 'update') limit 1"""
    plan.sql = f"{duck(tree)} returning merge_action"


_STATEMENTS = {
    exp.Insert: _insert,
    exp.Update: _update_or_delete,
    exp.Delete: _update_or_delete,
    exp.Merge: _merge,
}

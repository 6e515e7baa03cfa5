"""Masking policies, row access policies and tags: setting them, and applying them wherever rows are read."""

import re
from dataclasses import dataclass, field

from double import access, datatypes, errors, results, storage, text, translate
from double.catalog import KINDS, MaskingPolicy, Object, RowAccessPolicy, Table, Tag, View
from double.storage import ROW_ID, quote

_ARGUMENT = re.compile(rf"{text.STRING}|(?<![.\w$])({text.NAME})(?![.(\w$])", re.S)
_CHANGES = (
    "SET MASKING POLICY", "UNSET MASKING POLICY", "SET TAG", "UNSET TAG", "ADD ROW ACCESS POLICY",
    "DROP ROW ACCESS POLICY", "DROP ALL ROW ACCESS POLICIES",
)  # fmt: skip


@dataclass
class Binding:
    """A policy on a table, with the ids of the columns that are its arguments."""

    policy: Object
    columns: list = field(default_factory=list)


def create_masking_policy(session, reader, header):
    return MaskingPolicy(**_read_policy(reader))


def create_row_access_policy(session, reader, header):
    return RowAccessPolicy(**_read_policy(reader))


def create_tag(session, reader, header):
    if reader.take("ALLOWED_VALUES"):
        reader.separated(reader.string)
    reader.options({"COMMENT"})
    reader.end()
    return Tag()


def _read_policy(reader):
    reader.expect("AS")
    arguments = reader.list_of(lambda: (reader.identifier(), datatypes.read(reader)))
    reader.expect("RETURNS")
    datatypes.read(reader)
    reader.expect("- >")
    return {"arguments": arguments, "body": reader.rest()}


def alter(session, reader):
    """Runs an ALTER that is about a policy or a tag. For any other it reads nothing, and returns None."""
    start = reader.at
    kind = reader.take("TABLE", "VIEW", "SCHEMA", "DATABASE", "TAG", "MASKING POLICY", "ROW ACCESS POLICY")
    reader.take("IF EXISTS")
    name = kind and reader.name()
    column = None
    if kind and reader.take("ALTER", "MODIFY"):
        reader.take("COLUMN")
        column = reader.peek() != "(" and reader.identifier()
    change = kind and reader.take(*_CHANGES, "SET BODY - >")
    if not change:
        reader.at = start
        return None
    session.commit()
    if kind == "DATABASE":
        item = session.find_database(name[0])
    else:
        item = session.find_schema(name) if kind == "SCHEMA" else session.find(KINDS[kind], name)
    access.require(session, "OWNERSHIP", item)
    _change(session, reader, item, column and item.column(column), change)
    reader.end()
    return results.status()


def _change(session, reader, item, column, change):
    place = column.id if column else None
    if change.startswith("SET BODY"):
        item.body = reader.rest()
    elif change == "SET TAG":
        item.tags |= {(place, tag) for tag in reader.separated(lambda: _read_tag(session, reader))}
    elif change == "UNSET TAG":
        item.tags -= {(place, session.find(Tag, name)) for name in reader.separated(reader.name)}
    elif isinstance(item, Tag):
        policy = session.find(MaskingPolicy, reader.name())
        item.masks[policy.arguments[0][1].family] = policy if change.startswith("SET") else None
    elif change == "SET MASKING POLICY":
        policy = session.find(MaskingPolicy, reader.name())
        if policy.arguments[0][1].family != column.type.family:
            raise errors.compilation(f"COLUMN data type does not match with masking policy {policy.name}.")
        using = reader.list_of(reader.identifier) if reader.take("USING") else [column.name]
        reader.take("FORCE")
        item.masks[place] = Binding(policy, [item.column(name).id for name in using])
    elif change == "UNSET MASKING POLICY":
        item.masks.pop(place, None)
    elif change == "ADD ROW ACCESS POLICY":
        policy, names = read_row_policy(session, reader)
        item.row_policy = Binding(policy, [item.column(name).id for name in names])
    else:
        if "ALL" not in change:
            session.find(RowAccessPolicy, reader.name())
        item.row_policy = None


def _read_tag(session, reader):
    tag = session.find(Tag, reader.name())
    reader.expect("=")
    reader.string()
    return tag


def read_row_policy(session, reader):
    policy = session.find(RowAccessPolicy, reader.name())
    reader.expect("ON")
    return policy, reader.list_of(reader.identifier)


def copy(source, clone):
    """A clone has the table's own policies and tags. Those of a schema stay with that schema."""
    clone.masks, clone.tags, clone.row_policy = dict(source.masks), set(source.tags), source.row_policy


def _tags(account, item, column):
    """Nearest first."""
    own = sorted(item.tags, key=lambda pair: pair[0] is None)
    inherited = [*item.schema.tags, *account.databases[item.schema.database].tags]
    return [tag for place, tag in (*own, *inherited) if place in (None, column.id)]


def _mask(account, item, column):
    """A policy on the column itself comes before a tag's."""
    if column.id in item.masks:
        return item.masks[column.id]
    found = (tag.masks.get(column.type.family) for tag in _tags(account, item, column))
    policy = next(filter(None, found), None)
    return policy and Binding(policy, [column.id])


def _expression(binder, item, binding):
    """A policy's body as DuckDB SQL over the item's columns."""
    by_id = {column.id: column.name for column in item.columns}
    arguments = zip(binding.policy.arguments, binding.columns, strict=True)
    columns = {name: 'bg_row."{}"'.format(by_id[id_].replace('"', '""')) for (name, _), id_ in arguments}

    def substitute(found):
        name = found[1] or ""
        return columns.get(name[1:-1] if name.startswith('"') else name.upper(), found[0])

    with binder.session.with_rights_of(binding.policy.owner):
        sql = binder.query(f"select {_ARGUMENT.sub(substitute, binding.policy.body)} as x")
    return sql.removeprefix("SELECT ").removesuffix(f" AS {quote('X')}")


def protect(binder, item, rows):
    """The subquery `rows`, which has the item's columns, as the session may see it. Rows are hidden first."""
    account, masked = binder.session.account, []
    if item.masks or item.tags or item.schema.tags or account.databases[item.schema.database].tags:
        for column in item.columns:
            if binding := _mask(account, item, column):
                masked.append(
                    f"({_expression(binder, item, binding)})::{column.type.duck} as {quote(column.name)}"
                )
    if not masked and not item.row_policy:
        return rows
    replaced = f"replace ({', '.join(masked)})" if masked else ""
    condition = _expression(binder, item, item.row_policy) if item.row_policy else "true"
    return f'(select * {replaced} from (select * from {rows} as "BG_ROW" where {condition}) as "BG_ROW")'


def is_masked(account, item):
    return any(_mask(account, item, column) for column in item.columns)


def update_as_seen(binder, table, draft, plan, sql):
    """A mask applies wherever its column is named. So this runs an UPDATE on the rows as they are seen,
    and returns one that stores what it has set."""
    store, rows = binder.session.store, protect(binder, table, f"({draft.version.select(table.columns)})")
    store.garbage.append('"$seen"')
    store.run(f'create or replace table "$seen" as select *, false as "$set" from {rows}')
    store.run(sql.replace(translate.TARGET, '"$seen"').replace(" SET ", ' SET "$set" = true, ', 1))
    settings = ", ".join(f"{quote(name)} = seen.{quote(name)}" for name in plan.columns)
    return f"""update {translate.TARGET} as stored set {settings} from "$seen" as seen
        where seen."$set" and seen.{ROW_ID} = stored.{ROW_ID}"""


def write_visible(binder, table, draft, write):
    """Runs an UPDATE, DELETE or MERGE as if the hidden rows were not there. They stay as they are."""
    before, store = draft.version, binder.session.store
    is_hidden = f"not coalesce({_expression(binder, table, table.row_policy)}, false)"
    hidden = f'select {ROW_ID} from {before.name} as "BG_ROW" where {is_hidden}'
    visible = draft.version = before.copy()
    try:
        store.run(f"delete from {visible.name} where {ROW_ID} in ({hidden})")
        rows = write()
    except errors.SqlError:
        draft.version = before
        raise
    store.run(f"insert into {visible.name} {before.select(before.columns)} where {ROW_ID} in ({hidden})")
    return rows


def tag_references(session, item):
    """The rows of TAG_REFERENCES_ALL_COLUMNS."""
    rows = [
        [tag.name, column.name] for column in item.columns for tag in _tags(session.account, item, column)
    ]
    return storage.relation({"TAG_NAME": datatypes.TEXT, "COLUMN_NAME": datatypes.TEXT}, rows)


def ddl(session, item):
    """What GET_DDL gives. It shows that a policy or a tag is there to a role that may not know which."""
    by_id = {column.id: text.display(column.name) for column in item.columns}

    def policy(kind, binding, keyword):
        if not access.has(session, "OWNERSHIP", binding.policy):
            return f" WITH {kind} POLICY #unknown_policy"
        columns = ", ".join(by_id[id_] for id_ in binding.columns)
        arguments = f" {keyword} ({columns})" if keyword == "ON" or len(binding.columns) > 1 else ""
        return f" WITH {kind} POLICY {binding.policy.full_name}{arguments}"

    def tags(place):
        return " WITH TAG (UNKNOWN_TAG='#unknown_value')" if any(at == place for at, _ in item.tags) else ""

    def column(each):
        declared = f" {each.declaration}" if isinstance(item, Table) else ""
        mask = policy("MASKING", item.masks[each.id], "USING") if each.id in item.masks else ""
        return f"\t{by_id[each.id]}{declared}{mask}{tags(each.id)}"

    columns = ",\n".join(map(column, item.columns))
    rows = policy("ROW ACCESS", item.row_policy, "ON") if item.row_policy else ""
    query = f" as {item.sql}" if isinstance(item, View) else ""
    name = f"{item.kind.upper()} {text.display(item.name)}"
    return f"create or replace {name} (\n{columns}\n){rows}{tags(None)}{query};"

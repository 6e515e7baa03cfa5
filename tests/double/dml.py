"""Queries, INSERT, UPDATE, DELETE, MERGE and TRUNCATE."""

from collections import Counter

from double import access, datatypes, errors, policies, results, table_kinds, translate
from double.binder import Binder
from double.catalog import Table
from double.storage import Version, names, quote
from double.transaction import span

_PAST = {"insert": "rows inserted", "update": "rows updated", "delete": "rows deleted"}


def run(session, reader):
    plan = translate.plan(reader.sql, session.database)
    if plan.kind == "select":
        return results.Result(*session.store.query(Binder(session).fill(plan)))
    with session.writing() as transaction:
        only_inserts = plan.kind == "insert" and not plan.overwrite
        binder, sql = bind_locked(session, plan, lock_target=not only_inserts)
        table = binder.find(Table, plan.target)
        access.require_warehouse(session)
        for action in (plan.actions or [plan.kind]) if not plan.overwrite else ("insert", "delete"):
            access.require(session, action.upper(), table)
        table_kinds.require_writable(session.account, table)
        draft = transaction.draft(table)
        if plan.ambiguity_check and session.parameters["ERROR_ON_NONDETERMINISTIC_MERGE"]:
            check = binder.fill(plan, plan.ambiguity_check).replace(translate.TARGET, draft.version.name)
            if session.store.run(check):
                message = "Duplicate row detected during DML action\nRow Values: [...]"
                raise errors.SqlError("100090", "42P18", message)
        if plan.kind == "insert":
            sql = _insert(session, plan, table, sql)
        if plan.kind == "update" and table.options.get("CHANGE_TRACKING"):
            table.before_update = session.query_id, table.version.share()
        if plan.kind == "update" and policies.is_masked(session.account, table):
            rows = write(table, draft, policies.update_as_seen(binder, table, draft, plan, sql))
        elif table.row_policy and plan.kind != "insert":
            rows = policies.write_visible(binder, table, draft, lambda: write(table, draft, sql))
        else:
            rows = write(table, draft, sql, plan.overwrite)
        draft.only_inserts &= only_inserts
        transaction.consumed.update(binder.streams)
    return _counts(plan, rows)


def _insert(session, plan, table, source):
    columns = [table.column(name) for name in plan.columns] or table.columns
    if plan.needs_conversion and len(session.store.describe(source)) == len(columns):
        cells = (datatypes.conversion(column.type).format(quote(column.name)) for column in columns)
        source = f"select {', '.join(cells)} from ({source}) as source ({names(columns)})"
    return f"insert into {translate.TARGET} ({names(columns)}) {source}"


def bind_locked(session, plan, lock_target=False):
    """Takes the statement's locks, and then binds it to what is committed once it has them."""
    transaction = session.transaction
    while True:
        binder = Binder(session)
        sql = binder.fill(plan)
        wanted = [*binder.streams, *([binder.find(Table, plan.target)] if lock_target else [])]
        contended = any(item.locked_by not in (None, session) for item in wanted)
        for item in wanted:
            session.lock(item)
        # Another consumer may have moved an offset since this transaction froze it.
        moved = [s for s in binder.streams if transaction.frozen[s][0] not in (None, s.versions[0])]
        if not contended and not moved:
            return binder, sql
        for stream in moved if transaction.explicit else binder.streams:
            transaction.frozen[stream] = span(stream)


def write(table, draft, sql, overwrite=False):
    """Runs one DuckDB statement on the draft. If it fails or touches no row, the draft stays as it was."""
    version = draft.version
    if overwrite:
        version = Version(version.store, version.columns)
    elif version.shared:
        version = version.copy()
    rows = version.store.run(sql.replace(translate.TARGET, version.name))
    if overwrite or rows not in ([], [(0,)]):
        version.known_count = None
        draft.version = version
        if version is table.version:
            table.touch()
    return rows


def _counts(plan, rows):
    if plan.kind == "merge":
        done = Counter(action.lower() for (action,) in rows)
        return results.counts("merge", {_PAST[action]: done[action] for action in plan.actions})
    extra = {"multi-joined rows updated": 0} if plan.kind == "update" else {}
    return results.counts(plan.kind, {_PAST[plan.kind]: rows[0][0], **extra})


def truncate(session, reader):
    reader.take("TABLE")
    if_exists = bool(reader.take("IF EXISTS"))
    table = session.find(Table, reader.name(), if_exists=if_exists)
    reader.end()
    if table:
        table_kinds.require_writable(session.account, access.require(session, "TRUNCATE", table))
        with session.writing() as transaction:
            session.lock(table)
            draft = transaction.draft(table)
            draft.version = Version(session.store, table.columns)
            draft.only_inserts, draft.forgot_loads, draft.loaded = False, True, {}
    return results.status()

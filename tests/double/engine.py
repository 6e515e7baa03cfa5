"""Runs one statement for one session."""

import time
import uuid

from double import (
    alter,
    copy_into,
    ddl,
    dml,
    errors,
    grants,
    scripting,
    settings,
    show,
    stages,
    tasks,
    text,
    unload,
    waiting,
)

_NOT_IMITATED = ("CALL", "EXPLAIN", "GET", "PUT", "UNDROP", "UNSET")


def execute(session, sql, query_id=None):
    if waited := waiting.run(session, sql):
        return waited
    with session.account.turn:
        session.idle_since, session.query_id = None, query_id
        try:
            result = _run(session, sql)
            session.last_query_id = query_id
            session.account.keep_result(query_id, result)
            return result
        finally:
            session.idle_since = time.monotonic()
            session.store.sweep()


def note_failure(session):
    """A failed statement undoes only itself, unless the session has asked for more."""
    if session.parameters["TRANSACTION_ABORT_ON_ERROR"]:
        with session.account.turn:
            session.rollback()


def _run(session, sql):
    sql = text.without_comments(sql)
    if not sql:
        raise errors.compilation("Empty SQL statement.", "000900", "42601")
    if scripting.is_block(sql):
        return scripting.run_block(session, sql, _run_in_block)
    if ";" in sql:
        _require_one_statement(sql)
    session.store.use_zone(session.parameters["TIMEZONE"])
    reader = text.Reader(sql)
    if word := reader.take(*_NOT_IMITATED):
        raise errors.not_imitated(word)
    return _STATEMENTS[reader.expect(*_STATEMENTS)](session, reader)


def _run_in_block(session, sql):
    """Each statement of a block is a query of its own."""
    session.query_id = query_id = str(uuid.uuid4())
    result = _run(session, sql)
    session.last_query_id = query_id
    return result


def _require_one_statement(sql):
    first, *others = text.split(sql)
    reader = text.Reader(first)
    if others and not reader.take("CREATE TASK", "CREATE OR REPLACE TASK"):
        message = f"Actual statement count {len(others) + 1} did not match the desired statement count 1."
        raise errors.SqlError("000008", "0A000", message)


def _execute_immediate(session, reader):
    sql = reader.string()
    reader.end()
    return _run(session, sql)


_STATEMENTS = {
    **dict.fromkeys(("SELECT", "WITH", "(", "INSERT", "UPDATE", "DELETE", "MERGE"), dml.run),
    "TRUNCATE": dml.truncate,
    "CREATE": ddl.create,
    "DROP": ddl.drop,
    "ALTER": alter.alter,
    "COMMENT": alter.comment,
    "SHOW": show.show,
    "DESCRIBE": show.describe,
    "DESC": show.describe,
    "BEGIN": settings.begin,
    "START TRANSACTION": settings.begin,
    "COMMIT": settings.commit,
    "ROLLBACK": settings.rollback,
    "USE": settings.use,
    "SET": settings.set_variable,
    "GRANT": grants.grant,
    "REVOKE": grants.revoke,
    "COPY INTO": lambda session, reader: (unload if unload.is_unload(reader) else copy_into).run(
        session, reader
    ),
    "LIST": stages.list_files,
    "LS": stages.list_files,
    "REMOVE": stages.remove_files,
    "RM": stages.remove_files,
    "EXECUTE IMMEDIATE": _execute_immediate,
    "EXECUTE TASK": lambda session, reader: tasks.execute(session, reader, _run),
}

"""Query results as the binary reads them: every cell is text or null."""

import datetime
from typing import Any


def cell(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value)


def result_of(cursor: Any) -> dict[str, Any]:
    """Everything that a DB-API cursor holds."""
    if not cursor.description:
        return {"columns": [], "rows": []}
    return {
        "columns": [column[0] for column in cursor.description],
        "rows": [[cell(value) for value in row] for row in cursor.fetchall()],
    }


def failure_of(error: BaseException) -> dict[str, Any]:
    """The answer to a statement that raised. dbt wraps its drivers' errors, so their causes count too."""
    cause: BaseException | None = error
    while cause:
        module = type(cause).__module__
        # Snowflake's driver names no query in errors of its own, such as a lost connection.
        if module.startswith("snowflake.") and getattr(cause, "sfqid", None):
            return {"rejected": {"code": f"{getattr(cause, 'errno', 0):06}", "message": str(error)}}
        if module.lstrip("_").startswith("duckdb"):
            return {"rejected": {"message": str(error)}}
        cause = cause.__cause__ or cause.__context__
    return {"error": str(error)}

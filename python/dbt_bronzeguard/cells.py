"""Query results as the binary reads them: every cell is text or null."""

import datetime
from typing import Any


def cell(value: object) -> str | None:
    if type(value) is int:
        return str(value)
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
        # A ledger has tens of thousands of rows, and most of its cells need no call.
        "rows": [
            [value if value is None or type(value) is str else cell(value) for value in row]
            for row in cursor.fetchall()
        ],
    }

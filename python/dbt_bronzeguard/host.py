"""Holds a connection for the binary when it runs on its own: SQL in and rows out, a JSON line each.

The binary carries this file and runs it in dbt's environment, where this package need not be installed.
"""

import contextlib
import json
import os
import sys
from typing import Any, TextIO

from dbt_bronzeguard.cells import result_of
from dbt_bronzeguard.engines import ENGINES, Target, failure_of


def main(target: Target, read_only: bool) -> None:
    # Only answers may reach the binary: a progress bar or a login prompt goes to stderr.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError), contextlib.ExitStack() as stack:
        try:
            cursor = stack.enter_context(ENGINES[target["type"]].cursor(target, read_only))
        except Exception as error:
            send(answers, {"error": explain(error, target)})
            return
        send(answers, {"ok": None})
        for line in sys.stdin.buffer:
            send(answers, execute(cursor, json.loads(line)["sql"]))


def send(answers: TextIO, answer: dict[str, Any]) -> None:
    answers.write(json.dumps(answer) + "\n")
    answers.flush()


def execute(cursor: Any, sql: str) -> dict[str, Any]:
    try:
        cursor.execute(sql)
        return {"ok": result_of(cursor)}
    except Exception as error:
        return failure_of(error)


def explain(error: Exception, target: Target) -> str:
    if isinstance(error, ModuleNotFoundError):
        return (
            f"{sys.executable} has no module {error.name}. Install dbt-{target['type']} there, activate the "
            "environment that dbt is installed in, or set BRONZEGUARD_PYTHON to its python"
        )
    return ENGINES[target["type"]].explain(error) or f"could not connect to {target['type']}: {error}"

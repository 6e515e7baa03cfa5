"""Compiling a model as `dbt run` would, without the writes that only a run may send."""

import json
import os
import threading
from pathlib import Path
from typing import Any

from dbt_bronzeguard.bridge import converse
from dbt_bronzeguard.dbt_internals import flag
from dbt_bronzeguard.dbt_internals.patches import Compile, context_of_a_run, sending_through

# `check` sets this for its `dbt compile`, and reads a line for each model from the file that it names.
NOTES_FILE = "BRONZEGUARD_REHEARSAL_NOTES"
# Names a file that has, for each model, the hooks that are to be rendered with it.
HOOKS_FILE = "BRONZEGUARD_REHEARSAL_HOOKS"


class Statements:
    """Those that a model sends while it compiles. The binary says what to send for each."""

    def __init__(self, config: Any, may_write: bool = False, may_set_up: bool = True) -> None:
        self._adapter = config.credentials.type
        self._sent: dict[str, Any] = {"may_write": may_write, "may_set_up": may_set_up}

    def to_send(self, sql: str) -> str:
        request = {"compile_time": {"adapter": self._adapter, "sql": sql, "sent": self._sent}}
        answer = json.loads(converse(request, {}))
        self._sent = answer["sent"]
        return str(answer["sql"])

    @property
    def setup(self) -> list[str]:
        return list(self._sent.get("setup", []))

    @property
    def writes(self) -> list[str]:
        return list(self._sent.get("writes", []))


def compile_as_a_run(
    config: Any, compile: Compile, models: list[str], from_scratch: bool = True
) -> dict[str, Any]:
    def attempt(statements: Statements, context: dict[str, Any]) -> dict[str, Any]:
        with sending_through(config, statements.to_send):
            sql = compile(context, None)
        return {"sql": sql, "setup": statements.setup, "held_back": statements.writes}

    of_a_run = context_of_a_run(config, models, from_scratch)
    first = Statements(config)
    try:
        compiled = attempt(first, of_a_run)
        if not first.writes:
            return compiled
    except Exception:
        if not first.writes:
            raise
    # The model may need what it writes. What `dbt compile` would send is sent, and only that.
    of_compile = Statements(config, may_write=True)
    attempt(of_compile, {})
    compiled = attempt(Statements(config), of_a_run)
    return compiled | {"held_back": [each for each in compiled["held_back"] if each not in of_compile.writes]}


def compile_next_run(config: Any, compile: Compile, models: list[str], hooks: list[str]) -> dict[str, Any]:
    """An ordinary run, with the SQL of each of these hooks. What one writes as it is rendered comes first."""
    rendered = []
    for hook in hooks:
        statements = Statements(config, may_set_up=False)
        with sending_through(config, statements.to_send):
            sql = compile(context_of_a_run(config, models, False), hook)
        rendered.append([*statements.writes, sql])
    return compile_as_a_run(config, compile, models, from_scratch=False) | {"hooks": rendered}


def compile_reading_only(config: Any, compile: Compile) -> str:
    """For a model that is only to be looked at, on a connection that another is being built on."""
    with sending_through(config, Statements(config, may_set_up=False).to_send):
        return compile({}, None)


_writing = threading.Lock()


def compile_for_check(config: Any, compile: Compile, id: str, invocation: str) -> bool:
    """Whether this dbt was started by `check`, and so the model has been compiled for it."""
    path = os.environ.get(NOTES_FILE)
    if not path:
        return False
    if flag("FULL_REFRESH"):
        notes = compile_as_a_run(config, compile, [])
    else:
        hooks = json.loads(Path(os.environ[HOOKS_FILE]).read_text(encoding="utf-8"))
        notes = compile_next_run(config, compile, [], hooks.get(id, []))
    notes |= {"sql": "", "id": id, "invocation": invocation}
    with _writing, open(path, "a", encoding="utf-8") as file:
        file.write(json.dumps(notes) + "\n")
    return True

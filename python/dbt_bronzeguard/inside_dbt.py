"""Describes the running dbt to the binary, and lends it dbt's connection. Nothing is decided here."""

import contextlib
import os
import threading
from typing import Any

from dbt_bronzeguard import dbt_internals, ending, rehearsal
from dbt_bronzeguard.bridge import PROTOCOL, BridgeError, converse
from dbt_bronzeguard.cells import result_of
from dbt_bronzeguard.dbt_internals import flag, log
from dbt_bronzeguard.dbt_internals.patches import Compile, watch_windows
from dbt_bronzeguard.dbt_internals.running import RunningDbt
from dbt_bronzeguard.engines import ENGINES
from dbt_bronzeguard.graph import Graph, Node
from dbt_bronzeguard.memo import Memo
from dbt_bronzeguard.writes import Writes

ABOUT_ONE_MODEL = ("guard", "record", "read", "place_reads")
# An entry in dbt's log costs more than a small statement, so those of an in-process engine share one.
STATEMENTS_PER_ENTRY = 100
VARS = (
    *("bronze_state_schema", "bronze_control_table", "bronze_warn_targets"),
    *("bronze_backup_days", "bronze_claim_minutes", "bronze_enforced_targets", "bronze_scratch_targets"),
)


class Invocation:
    _lock = threading.Lock()
    _current: "Invocation | None" = None

    def __init__(self, context: dict[str, Any]) -> None:
        dbt_internals.probe(context)
        dbt, engine = RunningDbt(context), ENGINES.get(context["target"]["type"])
        self.graph = Graph(dbt.graph())
        has_python = any(node.get("language") == "python" for node in self.graph.nodes.values())
        self.writes = Writes(bool(engine and engine.is_in_process) and not has_python)
        # The binary refuses an engine that we do not have.
        if engine:
            if too_old := engine.unsupported():
                raise dbt_internals.error(too_old)
            dbt.watch_statements(self.writes.note, engine.abandons_transaction)
        self.id = context["invocation_id"]
        self.memo = Memo()
        self.windows = watch_windows()
        self._unlogged: list[str] = []

    def log_statements(self, statements: list[str], can_wait: bool) -> None:
        with self._lock:
            self._unlogged.extend(statements)
            if can_wait and len(self._unlogged) < STATEMENTS_PER_ENTRY:
                return
            due, self._unlogged = self._unlogged, []
        if due:
            log("debug", "bronzeguard ran:\n" + ";\n".join(due))

    @classmethod
    def of(cls, context: dict[str, Any]) -> "Invocation":
        with cls._lock:
            if cls._current is None or cls._current.id != context["invocation_id"]:
                cls._current = cls(context)
            return cls._current


def ask(context: dict[str, Any], protocol: int, action: str, details: dict[str, Any]) -> str:
    if protocol != PROTOCOL:
        raise dbt_internals.error(
            f"bronzeguard's macros speak protocol {protocol} and its plugin speaks {PROTOCOL}. "
            "Install the bronzeguard that the macros came from, or run bronzeguard init to update them"
        )
    call, log_can_wait = Call(context), False
    if action not in (*ABOUT_ONE_MODEL, "start", "end"):
        # An operation such as purge writes to Bronze, and not through dbt.
        call.invocation.writes.is_complete = False
    try:
        result = converse(call.request(action, details), call.services())
        # The run's end writes the rest.
        log_can_wait = action in ("guard", "record") and flag("WHICH") in ("run", "build")
    except BridgeError as error:
        call.abandon_transaction()
        raise dbt_internals.error(str(error)) from None
    finally:
        call.close(log_can_wait)
    if action == "start":
        # Only an engine with other writers has claims, which are worth delaying a SIGTERM for.
        ending.owe(lambda: end_late(context), not ENGINES[context["target"]["type"]].is_in_process)
    elif action == "end":
        ending.settle()
    return result


def end_late(context: dict[str, Any]) -> None:
    with RunningDbt(context).reconnected():
        ask(context, PROTOCOL, "end", {})


class Call:
    def __init__(self, context: dict[str, Any]) -> None:
        self.context = context
        self.invocation = Invocation.of(context)
        self.dbt = RunningDbt(context)
        self.began = False
        self.unlogged: list[str] = []

    def request(self, action: str, details: dict[str, Any]) -> dict[str, Any]:
        graph = self.invocation.graph
        model = self.context["model"] if action in ABOUT_ONE_MODEL else {}
        nodes = graph.above(model["unique_id"]) if model else graph.nodes
        windows = dict(self.invocation.windows)
        if action != "end":
            windows = {id: each for id, each in windows.items() if id == model.get("unique_id")}
        return {
            "action": action,
            "details": details,
            "project": {
                "name": self.dbt.project_name(),
                "target": {
                    key: self.context["target"][key] for key in ("name", "type", "database", "schema")
                },
                "vars": self.dbt.project_vars(VARS, model.get("package_name")),
                "nodes": nodes,
                "deferred": self.deferred(nodes, model) if flag("DEFER") else {},
                "has_default_selector": self.dbt.has_default_selector(),
                "disabled": self.dbt.disabled() if flag("WHICH") == "run-operation" else [],
            },
            "recalled": self.invocation.memo.recall_listed(f"to recall {action} {model.get('unique_id')}"),
            "options": self.dbt.options(),
            "in_transaction": self.dbt.in_transaction(),
            "run": {
                "invocation": self.invocation.id,
                "process": os.getpid(),
                "command": flag("WHICH"),
                "full_refresh_flag": bool(flag("FULL_REFRESH")),
                "empty": bool(flag("EMPTY")),
                "sample": bool(flag("SAMPLE")),
                "commits_each_statement": self.dbt.disables_transactions(),
                "event_time_start": (model.get("batch") or {}).get("event_time_start"),
                "event_time_end": flag("EVENT_TIME_END"),
                "windows": windows,
                "selected": list(self.context["selected_resources"]) if action == "start" else None,
                "model": model.get("unique_id"),
                "left_alone": self.left_alone(nodes) if model else [],
                "sql": model.get("compiled_code"),
                "clone_of": (model.get("defer_relation") or {}).get("relation_name"),
            },
        }

    def left_alone(self, nodes: dict[str, Node]) -> list[str]:
        names = {id: node.get("identifier") or node.get("alias") or "" for id, node in nodes.items()}
        return [id for id, name in names.items() if self.invocation.writes.has_left_alone(name)]

    def deferred(self, nodes: dict[str, Node], model: Node) -> dict[str, str]:
        """The ancestors that `ref` resolves to another environment's tables."""
        found = {}
        for id in nodes.keys() - {model.get("unique_id", "")}:
            node = self.invocation.graph.full[id]
            other = (node.get("defer_relation") or {}).get("relation_name")
            favoured = flag("FAVOR_STATE") and id not in self.context["selected_resources"]
            if other and (
                favoured or not self.dbt.has_table(node["database"], node["schema"], node["alias"])
            ):
                found[id] = other
        return found

    def services(self) -> dict[str, Any]:
        memo = self.invocation.memo
        return {
            "sql": self.execute,
            "log": lambda entry: log(*entry),
            "compile": lambda models: {id: self.compile(id, models) for id in models},
            "compile_to_read": lambda models: {id: self.compile_to_read(id) for id in models},
            "compile_next_run": self.compile_next_run,
            "macro_code": self.dbt.macro_code,
            "add_post_hook": self.dbt.add_post_hook,
            "compile_incremental": lambda models: {id: self.dbt.compile(id, None, False) for id in models},
            "hide_configs": self.dbt.hide_configs,
            "recall": lambda key: memo.recall(self, key),
            "recall_known": memo.recall_known,
            "remember": lambda entry: memo.remember(*entry),
        }

    def execute(self, sql: str) -> dict[str, Any]:
        if ENGINES[self.context["target"]["type"]].is_in_process:
            self.unlogged.append(sql)
            result = self.dbt.execute_unlogged(sql, result_of)
        else:
            result = result_of(self.dbt.execute(sql))
        if sql in ("begin", "commit", "rollback"):
            self.began = sql == "begin"
        return result

    def close(self, log_can_wait: bool) -> None:
        self.invocation.memo.leave(self)
        self.invocation.log_statements(self.unlogged, log_can_wait)

    def abandon_transaction(self) -> None:
        """dbt would lend the connection to the next model, whose first DDL would commit half our work."""
        if self.began:
            with contextlib.suppress(Exception):
                self.execute("rollback")

    def compile(self, id: str, models: list[str]) -> dict[str, Any]:
        if flag("WHICH") in ("run", "build"):
            return {"sql": self.dbt.compile(id, self.context["model"].get("batch"))}
        return rehearsal.compile_as_a_run(self.dbt.config, self.compiler(id, True), models)

    def compile_next_run(self, hooks: dict[str, list[str]]) -> dict[str, Any]:
        return {
            id: rehearsal.compile_next_run(self.dbt.config, self.compiler(id, False), list(hooks), own)
            for id, own in hooks.items()
        }

    def compile_to_read(self, id: str) -> str:
        return self.dbt.compiled_already(id) or rehearsal.compile_reading_only(
            self.dbt.config, self.compiler(id, True)
        )

    def compiler(self, id: str, from_scratch: bool) -> Compile:
        return lambda context, code: self.dbt.compile(id, None, from_scratch, context, code)

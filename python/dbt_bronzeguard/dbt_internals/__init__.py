"""Every use that the plugin makes of dbt's private parts, and a probe that says when one has gone.

dbt is imported only inside functions: these modules load in every dbt command, and must not break one.
"""

import importlib.metadata
import operator
import pkgutil
import threading
from collections.abc import Iterator
from typing import Any

SUPPORTED = "1.10 to 1.12"
IMPORTED = (
    "dbt.clients.jinja:get_rendered",
    "dbt.compilation:Compiler.compile_node",
    "dbt.contracts.graph.nodes:BatchContext",
    "dbt.flags:get_flags",
    "dbt.flags:get_flag_obj",
    "dbt.utils:args_to_dict",
    "dbt.materializations.incremental.microbatch:MicrobatchBuilder.build_end_time",
    "dbt.task.runnable:GraphRunnableTask.execute_with_hooks",
    "dbt.task.run:MicrobatchBatchRunner._execute_microbatch_materialization",
    "dbt.task.run:MicrobatchBatchRunner._build_failed_run_batch_result",
)
ON_ADAPTER = (
    *("config.project_name", "config.project_root", "config.project_target_path", "config.profile_name"),
    *(
        "config.cli_vars",
        "config.vars.to_dict",
        "config.selectors",
        "connections.add_query",
        "connections.exception_handler",
    ),
    *("connections.get_if_exists", "connections.get_thread_connection"),
)
# A renamed flag would otherwise read as unset, and a rebuild with --empty would pass for a whole one.
FLAGS = ("PROFILES_DIR", "WHICH")
FLAGS_OF_A_RUN = ("FULL_REFRESH", "EMPTY", "SAMPLE", "EVENT_TIME_END", "DEFER", "FAVOR_STATE")


def probe(context: dict[str, Any]) -> None:
    """Fails in plain words if the running dbt lacks anything that `RunningDbt` uses."""
    missing = list(missing_parts(context))
    if missing:
        raise error(unsupported(missing))


def missing_parts(context: dict[str, Any]) -> Iterator[str]:
    for name in IMPORTED:
        if not can_import(name):
            yield name
    for path in ON_ADAPTER:
        if not has(context.get("adapter"), f"_adapter.{path}"):
            yield f"the adapter's {path}"
    if not has(context.get("builtins", {}).get("ref"), "manifest.nodes"):
        yield "the manifest behind ref()"
    if can_import("dbt.flags:get_flags"):
        is_a_run = flag("WHICH") in ("run", "build")
        for name in FLAGS + (FLAGS_OF_A_RUN if is_a_run else ()):
            if not has(flags(), name):
                yield f"the flag {name}"


def unsupported(missing: list[str]) -> str:
    return (
        f"bronzeguard does not support dbt-core {importlib.metadata.version('dbt-core')}, which lacks parts "
        f"that its plugin uses: {', '.join(missing[:3])}. This release works with dbt-core {SUPPORTED}. "
        "Install one of those, or a newer bronzeguard"
    )


def can_import(name: str) -> bool:
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def has(holder: object, path: str) -> bool:
    try:
        operator.attrgetter(path)(holder)
    except AttributeError:
        return False
    return True


class WindowStopped(BaseException):
    """dbt logs any `Exception` in a microbatch window as an unhandled error, and lets this one by."""


this_thread = threading.local()


def flags() -> Any:
    from dbt.flags import get_flags

    return get_flags()


def flag(name: str) -> Any:
    """None where the command has no such flag."""
    return getattr(flags(), name, None)


def log(level: str, message: str) -> None:
    from dbt_common.events.base_types import EventLevel
    from dbt_common.events.functions import fire_event
    from dbt_common.events.types import Note

    if level == "warning":
        fire_event(Note(msg=f"warning: {message}"), level=EventLevel.WARN)
    else:
        fire_event(Note(msg=message), level=EventLevel(level))


def error(message: str) -> BaseException:
    """What dbt reports as a model's failure, without a traceback."""
    from dbt_common.exceptions import DbtRuntimeError

    if getattr(this_thread, "is_in_window", False):
        return WindowStopped(message)
    return DbtRuntimeError(message)

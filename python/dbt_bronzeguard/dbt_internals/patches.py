"""The functions of dbt that the plugin wraps."""

import contextlib
import copy
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from dbt_bronzeguard import origin
from dbt_bronzeguard.dbt_internals import (
    WindowStopped,
    can_import,
    flag,
    log,
    this_thread,
    unsupported,
)

JINJA_MODULES = "dbt.context.base:get_context_modules"
HOOKS = {"{{ bronzeguard.guard() }}": "guard", "{{ bronzeguard.record() }}": "record"}


def add_jinja_module(name: str, members: dict[str, Callable[..., Any]]) -> None:
    """dbt's plugin API has no hook for Jinja, so the function behind `modules` is wrapped."""
    if not can_import(JINJA_MODULES):
        # The macros then find no plugin, and refuse every rebuild that has no permit.
        log("warning", unsupported([JINJA_MODULES]))
        return
    import dbt.context.base

    original = dbt.context.base.get_context_modules
    # Plugins start once for each invocation in a process.
    if hasattr(original, "has_bronzeguard"):
        return

    def with_ours() -> dict[str, dict[str, Any]]:
        return {**original(), name: members}

    with_ours.has_bronzeguard = True  # type: ignore[attr-defined]
    dbt.context.base.get_context_modules = with_ours


def wrap_rendering(around: Callable[[Callable[[], Any]], Any]) -> None:
    """`around` gets the function that renders a node, and returns the node. Without it, read() is text."""
    if not can_import("dbt.compilation:Compiler._compile_code"):
        return
    from dbt.compilation import Compiler

    original = Compiler._compile_code
    if hasattr(original, "has_bronzeguard"):
        return

    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return around(lambda: original(*args, **kwargs))

    wrapped.has_bronzeguard = True  # type: ignore[attr-defined]
    Compiler._compile_code = wrapped  # type: ignore[method-assign]


def call_hooks_directly(call: Callable[[dict[str, Any], str], str]) -> None:
    """dbt compiles a hook's text anew for each model, which costs a small model more than our SQL does."""
    if not can_import("dbt.context.providers:get_rendered"):
        return
    providers: Any = importlib.import_module("dbt.context.providers")
    original = providers.get_rendered
    if hasattr(original, "has_bronzeguard"):
        return

    def get_rendered(text: Any, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        name = HOOKS.get(text) if isinstance(text, str) else None
        macros = context.get("bronzeguard")
        if name and isinstance(macros, dict) and name in macros and "bronzeguard" in context["modules"]:
            return call(context, name) if context.get("execute") else ""
        return original(text, context, *args, **kwargs)

    get_rendered.has_bronzeguard = True  # type: ignore[attr-defined]
    providers.get_rendered = get_rendered


def find_relation(context: dict[str, Any], wanted: Any) -> Any:
    """What `load_relation` gives, without its slow comparison with every other table of the schema."""
    path = (wanted.database, wanted.schema, wanted.identifier)
    # Where dbt's cache has no such entry, or is not as we know it, dbt looks for itself.
    with contextlib.suppress(AttributeError, KeyError, IndexError):
        adapter = context["adapter"]._adapter
        cached = adapter.cache.relations[tuple(part.lower() for part in path)].inner
        if adapter._schema_is_cached(wanted.database, wanted.schema):
            return adapter._make_match([cached], *path)[0]
    return context["load_relation"](wanted)


def wrap_run(around: Callable[[Callable[[], Any]], Any]) -> None:
    """`around` gets the function that runs the nodes, from `on-run-start` to closing the connections."""
    if not can_import("dbt.task.runnable:GraphRunnableTask.execute_with_hooks"):
        return
    from dbt.task.runnable import GraphRunnableTask

    original = GraphRunnableTask.execute_with_hooks
    if hasattr(original, "has_bronzeguard"):
        return

    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return around(lambda: original(*args, **kwargs))

    wrapped.has_bronzeguard = True  # type: ignore[attr-defined]
    GraphRunnableTask.execute_with_hooks = wrapped  # type: ignore[method-assign]


def note_origin_in_manifests() -> None:
    """Wraps dbt's parser. Where that fails there is no note, and the binary checks by parsing again."""
    if not can_import("dbt.parser.manifest:ManifestLoader.get_full_manifest"):
        return
    from dbt.parser.manifest import ManifestLoader

    original = ManifestLoader.get_full_manifest
    if hasattr(original, "has_bronzeguard"):
        return

    def with_origin(config: Any, *args: Any, **kwargs: Any) -> Any:
        manifest = original(config, *args, **kwargs)
        with contextlib.suppress(Exception):
            # dbt shares this dictionary with its log, so it is replaced and not changed.
            manifest.metadata.env = {**manifest.metadata.env, "bronzeguard": origin_of(manifest, config)}
        return manifest

    with_origin.has_bronzeguard = True  # type: ignore[attr-defined]
    ManifestLoader.get_full_manifest = staticmethod(with_origin)  # type: ignore[method-assign]


def origin_of(manifest: Any, config: Any) -> str:
    target = {
        "profile": config.profile_name,
        "target": config.target_name,
        "database": config.credentials.database,
        "schema": config.credentials.schema,
    }
    environment = set(manifest.env_vars)
    for project in config.load_dependencies().values():
        environment.update(project.project_env_vars)
    return origin.note(target, {**config.vars.to_dict(), **config.cli_vars}, environment)


# Takes what to replace in a model's Jinja context, and any code to render in place of its own.
Compile = Callable[[dict[str, Any], str | None], str]


def wrap_compiler(instead: Callable[[Any, Compile, str, str], bool]) -> None:
    """`instead` gets dbt's config, a way to compile the model, and its id and the run's. It may decline."""
    if not can_import("dbt.compilation:Compiler.compile_node"):
        return
    from dbt.compilation import Compiler
    from dbt_common.invocation import get_invocation_id

    original = Compiler.compile_node
    if hasattr(original, "has_bronzeguard"):
        return

    def compile_node(compiler: Any, node: Any, manifest: Any, *args: Any, **kwargs: Any) -> Any:
        def compile(context: dict[str, Any], code: str | None) -> str:
            subject = uncompiled(copy.deepcopy(node) if code else node, code)
            return str(original(compiler, subject, manifest, context).compiled_code)

        is_for_compile = flag("WHICH") == "compile" and node.resource_type == "model"
        if is_for_compile and instead(compiler.config, compile, node.unique_id, get_invocation_id()):
            return node
        return original(compiler, node, manifest, *args, **kwargs)

    compile_node.has_bronzeguard = True  # type: ignore[attr-defined]
    Compiler.compile_node = compile_node  # type: ignore[method-assign,assignment]


def uncompiled(node: Any, code: str | None) -> Any:
    node.raw_code = code or node.raw_code
    node.compiled = False
    node.extra_ctes_injected = False
    node.extra_ctes = []
    return node


def context_of_a_run(config: Any, models: list[str], full_refresh: bool) -> dict[str, Any]:
    """What a model's Jinja sees in `dbt run`. dbt's own flags stay as they are."""
    from dbt.flags import get_flag_obj
    from dbt.utils import args_to_dict

    seen = get_flag_obj()
    seen.WHICH, seen.FULL_REFRESH = "run", full_refresh
    arguments = {**args_to_dict(config.args), "which": "run", "full_refresh": full_refresh}
    selected = {"selected_resources": models} if models else {}
    return {"flags": seen, "invocation_args_dict": arguments, **selected}


@contextlib.contextmanager
def sending_through(config: Any, rewrite: Callable[[str], str]) -> Iterator[None]:
    """Each statement that this thread sends meanwhile is what `rewrite` makes of it."""
    from dbt.adapters.factory import get_adapter

    connections = get_adapter(config).connections
    original = connections.add_query
    if not hasattr(original, "has_bronzeguard"):

        def add_query(sql: str, *args: Any, **kwargs: Any) -> Any:
            current = getattr(this_thread, "rewrite", None)
            return original(current(sql) if current else sql, *args, **kwargs)

        add_query.has_bronzeguard = True  # type: ignore[attr-defined]
        connections.add_query = add_query
    outer, this_thread.rewrite = getattr(this_thread, "rewrite", None), rewrite
    try:
        yield
    finally:
        this_thread.rewrite = outer


# By unique id, the start and end of the windows that are `planned`, have `succeeded`, or did so `earlier`.
WindowsByModel = dict[str, dict[str, list[list[str]]]]


def watch_windows() -> WindowsByModel:
    """Fills the result as dbt runs microbatch models. Their hooks are told of one window only."""
    from dbt.task.run import MicrobatchBatchRunner

    current = MicrobatchBatchRunner._execute_microbatch_materialization
    original = getattr(current, "bronzeguard_wraps", current)
    models: WindowsByModel = {}

    def as_text(windows: Any) -> list[list[str]]:
        return [[moment.replace(tzinfo=None).isoformat() + "Z" for moment in window] for window in windows]

    def watched(runner: Any, model: Any, *others: Any) -> Any:
        window = runner.batches[runner.batch_idx]
        if runner.batch_idx == 0:
            previous = model.previous_batch_results
            models[model.unique_id] = {
                "planned": as_text(runner.batches.values()),
                "succeeded": [],
                "earlier": as_text(previous.successful if previous else []),
            }
        this_thread.is_in_window = True
        try:
            result: Any = original(runner, model, *others)
        except WindowStopped as stopped:
            log("error", str(stopped))
            return runner._build_failed_run_batch_result(model, window)
        finally:
            this_thread.is_in_window = False
        models[model.unique_id]["succeeded"].extend(as_text(result.batch_results.successful))
        return result

    watched.bronzeguard_wraps = original  # type: ignore[attr-defined]
    MicrobatchBatchRunner._execute_microbatch_materialization = watched  # type: ignore[method-assign,assignment]
    return models

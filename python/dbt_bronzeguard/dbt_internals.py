"""Every use that the plugin makes of dbt's private parts, and a probe that says when one has gone.

dbt is imported only inside functions: this module loads in every dbt command, and must not break one.
"""

import contextlib
import copy
import functools
import importlib.metadata
import operator
import pkgutil
import threading
from collections.abc import Callable, Iterator
from typing import Any

from dbt_bronzeguard import origin

SUPPORTED = "1.10 to 1.12"
JINJA_MODULES = "dbt.context.base:get_context_modules"
HOOKS = {"{{ bronzeguard.guard() }}": "guard", "{{ bronzeguard.record() }}": "record"}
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


Compile = Callable[[dict[str, Any]], str]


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
        def compile(context: dict[str, Any]) -> str:
            return str(original(compiler, uncompiled(node), manifest, context).compiled_code)

        is_for_compile = flag("WHICH") == "compile" and node.resource_type == "model"
        if is_for_compile and instead(compiler.config, compile, node.unique_id, get_invocation_id()):
            return node
        return original(compiler, node, manifest, *args, **kwargs)

    compile_node.has_bronzeguard = True  # type: ignore[attr-defined]
    Compiler.compile_node = compile_node  # type: ignore[method-assign,assignment]


def uncompiled(node: Any) -> Any:
    node.compiled = False
    node.extra_ctes_injected = False
    node.extra_ctes = []
    return node


def context_of_a_rebuild(config: Any, models: list[str]) -> dict[str, Any]:
    """What a model's Jinja sees in `dbt run --full-refresh`. dbt's own flags stay as they are."""
    from dbt.flags import get_flag_obj
    from dbt.utils import args_to_dict

    seen = get_flag_obj()
    seen.WHICH, seen.FULL_REFRESH = "run", True
    arguments = {**args_to_dict(config.args), "which": "run", "full_refresh": True}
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
            current = getattr(_this_thread, "rewrite", None)
            return original(current(sql) if current else sql, *args, **kwargs)

        add_query.has_bronzeguard = True  # type: ignore[attr-defined]
        connections.add_query = add_query
    outer, _this_thread.rewrite = getattr(_this_thread, "rewrite", None), rewrite
    try:
        yield
    finally:
        _this_thread.rewrite = outer


class WindowStopped(BaseException):
    """dbt logs any `Exception` in a microbatch window as an unhandled error, and lets this one by."""


_this_thread = threading.local()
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
        _this_thread.is_in_window = True
        try:
            result: Any = original(runner, model, *others)
        except WindowStopped as stopped:
            log("error", str(stopped))
            return runner._build_failed_run_batch_result(model, window)
        finally:
            _this_thread.is_in_window = False
        models[model.unique_id]["succeeded"].extend(as_text(result.batch_results.successful))
        return result

    watched.bronzeguard_wraps = original  # type: ignore[attr-defined]
    MicrobatchBatchRunner._execute_microbatch_materialization = watched  # type: ignore[method-assign,assignment]
    return models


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

    if getattr(_this_thread, "is_in_window", False):
        return WindowStopped(message)
    return DbtRuntimeError(message)


class RunningDbt:
    """What lies behind one macro's Jinja context."""

    def __init__(self, context: dict[str, Any]) -> None:
        # Jinja's `adapter` hides the connection, and a project may have a `ref` macro of its own.
        self._adapter = context["adapter"]._adapter
        self._manifest = context["builtins"]["ref"].manifest
        self._config = self._adapter.config
        self._context = context

    def graph(self) -> Any:
        """A manifest that `dbtRunner` was given from `partial_parse.msgpack` has none yet."""
        if "nodes" not in self._manifest.flat_graph:
            self._manifest.build_flat_graph()
        return self._manifest.flat_graph

    @contextlib.contextmanager
    def reconnected(self) -> Iterator[None]:
        """For work after dbt has closed its connections."""
        try:
            with self._adapter.connection_named("master"):
                yield
        finally:
            self._adapter.cleanup_connections()

    def watch_statements(
        self, note: Callable[[str], None], abandons_transaction: Callable[[str], bool]
    ) -> None:
        """Also rolls back a failure, or the next model on its connection would commit half of it."""
        connections = self._adapter.connections
        original = connections.add_query

        @functools.wraps(original)
        def add_query(sql: str, *args: Any, **kwargs: Any) -> Any:
            note(sql)
            try:
                return original(sql, *args, **kwargs)
            except Exception:
                if abandons_transaction(sql):
                    with contextlib.suppress(Exception):
                        original("rollback", auto_begin=False)
                raise

        connections.add_query = add_query

    def project_name(self) -> str:
        return str(self._config.project_name)

    def project_vars(self, names: tuple[str, ...], package: str | None) -> dict[str, Any]:
        """As the project's own models see them. `package` is that of the model whose hook this is, if any.

        dbt's `var` hides those under the project's name from packages, and so from our own start and end.
        """
        from dbt.clients.jinja import get_rendered

        written = self._config.vars.to_dict()
        scoped = {**written.get(self._config.project_name, {}), **written.get(package, {})}
        visible = {**written, **scoped, **self._config.cli_vars}

        def var(name: str, *args: Any, **kwargs: Any) -> Any:
            if name not in visible:
                return self._context["var"](name, *args, **kwargs)
            value = visible[name]
            if isinstance(value, str) and "{" in value:
                return get_rendered(value, {**self._context, "var": var})
            return value

        return {name: var(name, None) for name in names if package or name in visible}

    def has_default_selector(self) -> bool:
        return any(each.get("default") for each in self._config.selectors.values())

    def options(self) -> dict[str, Any]:
        """What a second dbt needs in order to see the same project."""
        return {
            "project_dir": self._config.project_root,
            "profiles_dir": flag("PROFILES_DIR"),
            "target_dir": self._config.project_target_path,
            "profile": self._config.profile_name,
            "vars": self._config.cli_vars,
        }

    def disables_transactions(self) -> bool:
        return bool(getattr(self._config.credentials, "disable_transactions", False))

    def in_transaction(self) -> bool:
        connection = self._adapter.connections.get_if_exists()
        return bool(connection and connection.transaction_open)

    def has_table(self, database: str, schema: str, name: str) -> bool:
        return bool(self._adapter.get_relation(database, schema, name))

    def hide_configs(self, names: list[str]) -> None:
        """A hook shares `config` with its materialization. The manifest is left as it is."""
        config = self._context["config"]
        original = config.get

        def get(name: str, default: Any = None, *args: Any, **kwargs: Any) -> Any:
            return default if name in names else original(name, default, *args, **kwargs)

        config.get = get

    def execute(self, sql: str) -> Any:
        """The driver's cursor. `adapter.execute` would guess types, and turn '007' into 7."""
        return self._adapter.connections.add_query(sql, auto_begin=False)[1]

    def execute_unlogged(self, sql: str, read: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        connections = self._adapter.connections
        with connections.exception_handler(sql):
            cursor = connections.get_thread_connection().handle.cursor()
            cursor.execute(sql)
            return read(cursor)

    @property
    def config(self) -> Any:
        return self._config

    def compiled_already(self, id: str) -> str | None:
        """Its from-scratch SQL, if this invocation has made that."""
        node = self._manifest.nodes[id]
        is_compiled = node.compiled and node.extra_ctes_injected and node.config.materialized != "incremental"
        return str(node.compiled_code) if is_compiled else None

    def add_post_hook(self, sql: str) -> None:
        """The materialization runs the hooks of this very list."""
        self._context["post_hooks"].append({"sql": sql, "transaction": True})

    def compile(
        self,
        id: str,
        first_window: dict[str, Any] | None,
        from_scratch: bool = True,
        context: dict[str, Any] | None = None,
    ) -> str:
        """The SQL of a rebuild or of an ordinary run, with a microbatch run's windows as one."""
        from dbt.compilation import Compiler
        from dbt.contracts.graph.nodes import BatchContext
        from dbt.materializations.incremental.microbatch import MicrobatchBuilder

        node = copy.deepcopy(self._manifest.nodes[id])
        node.batch = None
        if first_window:
            end = MicrobatchBuilder(node, False, None, flag("EVENT_TIME_END")).build_end_time()
            node.batch = BatchContext(first_window["id"], first_window["event_time_start"], end)
        node.config.full_refresh = from_scratch
        compiled = Compiler(self._config).compile_node(uncompiled(node), self._manifest, context, write=False)
        return str(compiled.compiled_code)

"""The dbt that is running a hook: its manifest, its config and its connection."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

from dbt_bronzeguard.dbt_internals import (
    flag,
)
from dbt_bronzeguard.dbt_internals.patches import uncompiled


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

    def disabled(self) -> list[str]:
        return list(self._manifest.disabled)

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

    def macro_code(self, names: list[str]) -> dict[str, str]:
        macros = self._manifest.macros.items()
        return {id: str(macro.macro_sql) for id, macro in macros if macro.name.split("__")[-1] in names}

    def add_post_hook(self, sql: str) -> None:
        """The materialization runs the hooks of this very list."""
        self._context["post_hooks"].append({"sql": sql, "transaction": True})

    def compile(
        self,
        id: str,
        first_window: dict[str, Any] | None,
        from_scratch: bool = True,
        context: dict[str, Any] | None = None,
        code: str | None = None,
    ) -> str:
        """The SQL of a rebuild or of an ordinary run, with a microbatch run's windows as one."""
        from dbt.compilation import Compiler
        from dbt.contracts.graph.nodes import BatchContext
        from dbt.materializations.incremental.microbatch import MicrobatchBuilder

        node = uncompiled(copy.deepcopy(self._manifest.nodes[id]), code)
        node.batch = None
        if first_window:
            end = MicrobatchBuilder(node, False, None, flag("EVENT_TIME_END")).build_end_time()
            node.batch = BatchContext(first_window["id"], first_window["event_time_start"], end)
        node.config.full_refresh = from_scratch
        compiled = Compiler(self._config).compile_node(node, self._manifest, context, write=False)
        return str(compiled.compiled_code)

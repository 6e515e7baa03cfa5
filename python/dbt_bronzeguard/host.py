"""Holds a connection for the binary when it runs on its own: SQL in and rows out, a JSON line each.

The binary carries this file and runs it in dbt's environment, where this package need not be installed.
"""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any, TextIO

from dbt_bronzeguard.cells import failure_of, result_of

Target = dict[str, Any]

# Importing dbt's adapter takes a second, so it is left for DuckDB targets that have one of these.
ADAPTER_FIELDS = (
    "secrets",
    "plugins",
    "filesystems",
    "use_credential_provider",
    "extension_repositories",
    "motherduck_token",
    "is_ducklake",
    "remote",
    "retries",
)


def main(target: Target, read_only: bool) -> None:
    # Only answers may reach the binary: a progress bar or a login prompt goes to stderr.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError), contextlib.ExitStack() as stack:
        connect = (
            snowflake_cursor(target) if target["type"] == "snowflake" else duckdb_cursor(target, read_only)
        )
        try:
            cursor = stack.enter_context(connect)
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
    if isinstance(error, FileNotFoundError) and target["type"] == "duckdb":
        return str(error)
    if "Could not set lock" in str(error) or "used by another process" in str(error):
        return (
            "another process has the DuckDB file open, and DuckDB allows no second one beside a writer. "
            f"Let dbt finish or close the other program, then try again.\n  {error}"
        )
    return f"could not connect to {target['type']}: {error}"


@contextlib.contextmanager
def duckdb_cursor(target: Target, read_only: bool) -> Iterator[Any]:
    path = target.get("path") or ":memory:"
    config = dict(target.get("config_options") or {})
    if read_only and is_file(path):
        if not os.path.exists(os.path.expanduser(path)):
            raise FileNotFoundError(
                f"the DuckDB file {os.path.abspath(path)} does not exist. Run dbt first, or check the "
                "target: as in dbt, a relative path starts from the current folder"
            )
        config["access_mode"] = "read_only"
    if needs_adapter(target):
        credentials = credentials_of({**target, "config_options": config}, "duckdb.credentials.DuckDB")
        connection = import_module("dbt.adapters.duckdb.environments").create(credentials).handle()
        cursor = connection.cursor()
    else:
        connection = cursor = import_module("duckdb").connect(path, config=config)
        configure(cursor, target, read_only)
    with contextlib.closing(connection):
        with contextlib.suppress(Exception):  # The target may have locked the configuration.
            cursor.execute("set enable_progress_bar = false")
        yield cursor


def is_file(path: str) -> bool:
    """Not `:memory:`, `md:shop`, `ducklake:…` or a URL."""
    scheme, colon, _ = os.path.splitdrive(path)[1].partition(":")
    return not colon or "/" in scheme or os.sep in scheme


def needs_adapter(target: Target) -> bool:
    path = target.get("path") or ":memory:"
    return (
        any(target.get(field) for field in ADAPTER_FIELDS)
        or not (path == ":memory:" or is_file(path))
        or not all(isinstance(extension, str) for extension in target.get("extensions") or [])
        or not all(
            set(attached) <= {"path", "alias", "read_only"} and is_file(attached["path"])
            for attached in target.get("attach") or []
        )
    )


def configure(connection: Any, target: Target, read_only: bool) -> None:
    for extension in target.get("extensions") or []:
        connection.install_extension(extension)
        connection.load_extension(extension)
    for attached in target.get("attach") or []:
        alias = f" as {attached['alias']}" if attached.get("alias") else ""
        mode = " (read_only)" if read_only or attached.get("read_only") else ""
        connection.execute(f"attach if not exists {literal(attached['path'])}{alias}{mode}")
    for name, value in (target.get("settings") or {}).items():
        connection.execute(f"set {name} = {literal(value)}")


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


@contextlib.contextmanager
def snowflake_cursor(target: Target) -> Iterator[Any]:
    tagged = {**target, "query_tag": target.get("query_tag") or "bronzeguard"}
    credentials = credentials_of(tagged, "snowflake.connections.Snowflake")
    wanted = import_module("dbt.adapters.contracts.connection").Connection(
        type="snowflake", name="bronzeguard", credentials=credentials
    )
    manager = import_module("dbt.adapters.snowflake.connections").SnowflakeConnectionManager
    # Ending the session rolls back a transaction that is still open.
    with contextlib.closing(manager.open(wanted).handle) as connection:
        yield connection.cursor()


def credentials_of(target: Target, adapter: str) -> Any:
    module, _, name = adapter.rpartition(".")
    kind = getattr(import_module(f"dbt.adapters.{module}"), f"{name}Credentials")
    fields = {key: value for key, value in target.items() if key not in ("type", "threads")}
    return kind.from_dict(kind.translate_aliases(fields))

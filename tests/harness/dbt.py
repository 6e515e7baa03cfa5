"""Runs dbt inside the test process, which saves the seconds that it takes to import."""

import contextlib
import functools
import gc
import io
import os
from dataclasses import dataclass, field
from unittest import mock

SHORTCUTS = not os.environ.get("NO_TEST_SHORTCUTS")
"""Whether to use `dbt_shortcuts.py` and `warm/`."""
_QUIET = {"DBT_LOG_LEVEL": "none", "DBT_LOG_LEVEL_FILE": "none", "DBT_USE_COLORS": "false"}


@dataclass
class DbtResult:
    success: bool
    log: str
    """What dbt would have printed."""
    status: dict = field(default_factory=dict)
    """By node name: success, error, skipped, pass, fail…"""
    message: dict = field(default_factory=dict)
    result: object = None
    """Whatever dbtRunner returned."""

    def __repr__(self):
        return f"dbt {'succeeded' if self.success else 'failed'}\n{self.log}"


def invoke(args, cwd, environment):
    lines = []

    def collect(event):
        if event.info.level != "debug":
            lines.append(event.info.msg)

    outcome = _invoke(args, cwd, _QUIET | environment, [collect])
    if outcome.exception and str(outcome.exception) not in "\n".join(lines):
        lines.append(str(outcome.exception))
    nodes = [
        each
        for each in getattr(outcome.result, "results", [])
        if hasattr(each, "node") and each.node.resource_type != "operation"
    ]
    return DbtResult(
        success=outcome.success,
        log="\n".join(lines),
        status={each.node.name: str(each.status) for each in nodes},
        message={each.node.name: each.message or "" for each in nodes},
        result=outcome.result,
    )


def as_a_program(args, cwd, environment):
    """The exit code and the output that the `dbt` program would give."""
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        outcome = _invoke(args, cwd, {"DBT_LOG_LEVEL_FILE": "none"} | environment, [])
    if outcome.exception:
        return 2, stdout.getvalue() or str(outcome.exception)
    return (0 if outcome.success else 1), stdout.getvalue()


def _invoke(args, cwd, environment, callbacks):
    runner = _runner()
    with mock.patch.dict(os.environ, environment, clear=True), contextlib.chdir(cwd):
        try:
            return runner(callbacks=callbacks).invoke([str(arg) for arg in args])
        finally:
            _release_duckdb()
            forget_repeated_flags()


@functools.cache
def _runner():
    from dbt.cli.main import dbtRunner
    from dbt_common.tests import enable_test_caching

    # dbt's own switch for its own suite: the same Jinja text is parsed once in a process.
    enable_test_caching()
    if SHORTCUTS:
        from harness import dbt_shortcuts

        dbt_shortcuts.install()
    gc.freeze()
    gc.set_threshold(50_000)
    return dbtRunner


def _release_duckdb():
    """Closes the file, so that another process can open it."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager

    DuckDBConnectionManager.close_all_connections()


def forget_repeated_flags():
    """dbt-adapters adds to this list in each invocation, which makes every later one slower."""
    from dbt.adapters.base.impl import DEFAULT_BASE_BEHAVIOR_FLAGS as FLAGS

    FLAGS[:] = {flag["name"]: flag for flag in FLAGS}.values()

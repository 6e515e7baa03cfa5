"""Puts `modules.bronzeguard` in dbt's Jinja, and the target's name in its manifests."""

from collections.abc import Callable
from typing import Any

from dbt.plugins.manager import dbtPlugin

from dbt_bronzeguard import ending, reads
from dbt_bronzeguard.bridge import PROTOCOL, reusing_processes
from dbt_bronzeguard.dbt_internals.patches import (
    add_jinja_module,
    call_hooks_directly,
    find_relation,
    note_origin_in_manifests,
    wrap_compiler,
    wrap_rendering,
    wrap_run,
)
from dbt_bronzeguard.rehearsal import compile_for_check


class Bronzeguard(dbtPlugin):
    def initialize(self) -> None:
        add_jinja_module("bronzeguard", {"ask": ask, "read": reads.read, "find_relation": find_relation})
        call_hooks_directly(call_hook)
        wrap_rendering(reads.render)
        note_origin_in_manifests()
        wrap_compiler(compile_for_check)
        wrap_run(around_run)


def around_run(run: Callable[[], Any]) -> Any:
    with reusing_processes():
        return ending.around_run(run)


def call_hook(context: dict[str, Any], name: str) -> str:
    """What the macro of that name in `macros/hooks.sql` does."""
    details = {}
    if name == "guard":
        existing = find_relation(context, context["this"])
        details["has_table"] = existing is not None and not existing.is_view
        details["full_refresh"] = bool(context["should_full_refresh"]())
    return ask(context, PROTOCOL, name, details)


def ask(context: dict[str, Any], protocol: int, action: str, details: dict[str, Any]) -> str:
    from dbt_bronzeguard import inside_dbt

    return inside_dbt.ask(context, protocol, action, details)

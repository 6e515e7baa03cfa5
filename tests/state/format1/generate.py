"""Writes the dumps, the records and the package in this folder, with the release that made format 1.

    git worktree add ../released bd4c64e && cargo build --manifest-path ../released/Cargo.toml
    .venv/bin/python tests/state/format1/generate.py ../released

The binary, the plugin, the macros, the harness and the double all come from that checkout.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import dump
import shop

HERE = Path(__file__).resolve().parent
BEFORE_WRITE, AFTER_WRITE = "before_write", "after_write"


def live(project, records):
    """The history that the dumps hold."""
    shop.write(project)
    for table in ("customers", "events"):
        columns = "id integer, name varchar, batch_id varchar, loaded_at timestamp"
        project.sql(f"create table {{bronze}}.{table} ({columns})")
    project.sql(
        "create table {bronze}.plans (id integer, name varchar, batch_id varchar)",
        "insert into {bronze}.plans values (1, 'free', '2025-01-02'), (2, 'pro', '2025-01-02')",
    )
    shop.load(project, "customers", "2025-01-02", [(1, "Ada"), (2, "Bo"), (9, "Ivy")])
    shop.load(project, "customers", "2025-01-03", [(3, "Cy"), (4, "Di")])
    shop.load(project, "customers", "2025-01-04", [(2, "Bob"), (5, "Eve"), (6, "Flo")])
    shop.load(project, "events", "2025-01-02", [(1, "login"), (2, "logout")])
    project.run()
    records.models(idle_plain="plain", idle_read="latest", idle_read_not_exact="arrivals")
    records.models(idle_read_hashed="hashed", idle_read_of_a_model="totals", idle_plain_child="plain_child")

    # A reload withdraws 6. The purge takes 9 and the newest row of 1, which the late batch must not replace.
    shop.load(project, "customers", "2025-01-04", [(2, "Bob"), (5, "Eve")])
    shop.succeed(project, "purge", "crm.customers", "--as-of", "2025-01-05", "--apply")
    shop.load(project, "customers", "2025-01-01", [(1, "Stale")])
    project.run()

    allow(project, "permitted", "plain_gave_up", "read_gave_up", *shop.cut_short("rebuild"))
    project.run("--full-refresh", "--select", "kept", "plain_gave_up", "read_gave_up")
    records.models(given_up_plain="plain_gave_up", given_up_read="read_gave_up", idle_after_keep="kept")
    records.permit("missing_batches", "permitted")
    records.backup("plain", "plain_gave_up")
    records.backup("read", "read_gave_up")

    shop.load(project, "customers", "2025-01-05", [(4, "Dee"), (7, "Gil")])
    shop.load(project, "events", "2025-01-03", [(3, "login")])
    # Only a replay mends these.
    for name in ("latest", *shop.cut_short("run", kinds=["read"])):
        project.sql(f"update {name} set name = 'edited by hand' where id = 3")
    shop.succeed(project, "replay", "read_run_before_write", "--from", "2025-01-01")
    shop.succeed(project, "replay", "read_run_after_write", "--from", "2025-01-01", "--until", "2999-01-01")
    rebuilds = shop.cut_short("rebuild", "keep")
    run_and_die(project, moments(shop.cut_short("run")) | {"arrivals": BEFORE_WRITE}, "--exclude", *rebuilds)
    run_and_die(project, moments(rebuilds), "--full-refresh", "--select", *rebuilds)
    shop.succeed(project, "replay", "latest", "--from", "2025-01-01")
    # A record is the same before and after dbt's write: only the table differs.
    for name in shop.cut_short("rebuild", "keep", moments=[AFTER_WRITE]):
        records.models(**{f"open_{name.removesuffix('_' + AFTER_WRITE)}": name})
    records.models(open_plain_run="plain_run_after_write")
    records.models(open_replay="read_run_before_write", open_replay_with_an_end="read_run_after_write")
    records.models(open_read_not_exact="arrivals", followed_a_parents_loss="read_child")


def go_on(project, records):
    """What only the records need."""
    from harness.history import microbatch
    from harness.without_plugin import plugin_hidden

    project.source("rates", bronze_load_strategy=None, bronze_timestamp_column=None)
    project.insert("rates", "2025-01-02", [(1, "euro")])
    shop.incremental(project, "undeclared", "select id from {{ source('crm', 'rates') }}", unique_key=None)
    for name in ("first_build", "emptied", "retired", "without_plugin", "safe"):
        shop.incremental(project, name, shop.PLAIN)
    microbatch(project, "windows", begin="2025-01-03")
    days = ("--event-time-start", "2025-01-03", "--event-time-end", "2025-01-06")
    new = ("undeclared", "first_build", "emptied", "retired", "safe", "staged", "windows")
    run_and_die(project, {"first_build": BEFORE_WRITE}, "--select", *new, "plain_run_after_write", *days)
    records.models(open_first_build="first_build", idle_microbatch="windows", idle_without_a_key="undeclared")
    records.models(idle_after_a_dead_run="plain_run_after_write")
    with plugin_hidden():
        project.run("--select", "without_plugin")
    records.models(written_by_the_macros="without_plugin")
    shop.succeed(project, "check", "--select", "safe", "--permit")
    records.permit("nothing_lost", "safe")

    project.delete("customers", "2025-01-03")
    shop.incremental(project, "retired", shop.PLAIN, materialized="table")
    project.sql("drop table undeclared")
    allow(project, "windows", "retired", "read_gave_up", "undeclared")
    records.permit("uncounted_loss", "undeclared")
    records.permit("microbatch_windows", "windows")
    project.run("--full-refresh", "--select", "read_gave_up")
    dying = dict.fromkeys(["windows", "retired", "read_child"], AFTER_WRITE)
    run_and_die(project, dying, "--select", *dying, *days)
    records.models(open_microbatch_windows="windows", open_retiring="retired")
    records.models(open_following_a_parents_loss="read_child")

    empty = ("--full-refresh", "--empty", "--select", "emptied", "--vars", "{bronze_warn_targets: [dev]}")
    run_and_die(project, {"emptied": AFTER_WRITE}, *empty)
    records.models(open_empty_rebuild="emptied")

    shop.succeed(project, "restore", "read_gave_up")
    records.models(restored="read_gave_up")
    records.backup("before_restore", "read_gave_up")
    shop.succeed(project, "restore", "emptied")
    records.backup("of_an_open_run", "emptied")

    if project.engine.dialect == "snowflake":
        meanwhile = ["insert into bronze.plans values (3, 'meanwhile', '2025-01-04')"]
        project.engine.double.after(r"insert into \S+DIRTY__HASHED", meanwhile)
        project.run("--select", "hashed")
        records.models(idle_read_to_recheck="hashed")


def allow(project, *models):
    arguments = {"select": [*models], "reason": "January was test data"}
    result = project.dbt("run-operation", "bronzeguard.allow", "--args", arguments)
    assert result.success, result


def moments(names):
    return {name: BEFORE_WRITE if name.endswith(BEFORE_WRITE) else AFTER_WRITE for name in names}


def run_and_die(project, dying, *args):
    """A `dbt run` in which each model of `dying` stops at its moment, and nothing frees the claims."""
    from dbt_bronzeguard import inside_dbt
    from dbt_common.exceptions import DbtRuntimeError

    ask, died = inside_dbt.ask, set()

    def ask_and_die(context, protocol, action, details):
        if action == "end":
            return ""
        name = context["model"]["name"]
        moment = (action, dying.get(name))
        answer = "" if moment == ("record", AFTER_WRITE) else ask(context, protocol, action, details)
        if moment in (("guard", BEFORE_WRITE), ("record", AFTER_WRITE)):
            died.add(name)
            raise DbtRuntimeError("the run dies here")
        return answer

    with mock.patch.object(inside_dbt, "ask", ask_and_die):
        result = project.dbt("run", *args)
    assert died == {name for name, status in result.status.items() if status != "success"} == {*dying}, result


class Records:
    """Saves stored JSON byte for byte, unless the other engine gave the same shape."""

    def __init__(self, project, shapes):
        self.project, self.shapes = project, shapes

    def models(self, **models):
        for name, model in models.items():
            self._save("model", name, "select record from {state}.models where %s", model)

    def permit(self, name, model):
        self._save("permit", name, "select loss from {state}.permits where %s order by granted_at", model)

    def backup(self, name, model):
        self._save("backup", name, "select contents from {state}.backups where %s order by made_at", model)

    def _save(self, kind, name, query, model):
        (text,) = self.project.sql(query % f"lower(table_key) = 'analytics.{model}'")[-1]
        found = (kind, name, repr(shape(json.loads(text))).lower())
        if found in self.shapes:
            return
        self.shapes.add(found)
        file = HERE / f"records/{kind}_{name}_{self.project.engine.dialect}.json"
        file.write_bytes(text.encode())


def shape(value):
    if isinstance(value, dict):
        return {key: shape(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [shape(inner) for inner in value]
    return value if value is None or isinstance(value, bool) else type(value).__name__


def main(released):
    os.environ["BRONZEGUARD_BIN"] = str(released / "target/debug/bronzeguard")
    sys.path[:0] = [str(released / "tests"), str(released / "python")]
    from double.client import LOOPBACK_ENV, Double
    from harness import Project, engines

    os.environ.update(LOOPBACK_ENV)
    for folder in ("package", "records"):
        shutil.rmtree(HERE / folder, ignore_errors=True)
        (HERE / folder).mkdir()
    shutil.copytree(released / "macros", HERE / "package/macros")
    shutil.copy(released / "dbt_project.yml", HERE / "package")

    shapes = set()
    with tempfile.TemporaryDirectory() as folder, Double() as double:
        for engine in (engines.DuckDb(Path(folder)), engines.SnowflakeDouble(double)):
            with contextlib.closing(engine):
                project, started = Project(Path(folder, engine.dialect), engine), dump.now()
                records = Records(project, shapes)
                live(project, records)
                dump.write(project, HERE / f"{engine.dialect}.sql", started)
                go_on(project, records)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())

"""The feed behind `read()`: Snowflake's streams, and their stand-in on DuckDB."""

import json
import re
import sys

import pytest
from harness import LATEST_WINS
from harness.abc import warnings
from harness.paused import PAUSE_HOOK, paused_run

on_snowflake = pytest.mark.engines("snowflake")
BOTH_DAYS = [(1, "Ada"), (2, "Bob"), (3, "Cy")]


@pytest.fixture
def pending(project):
    """`customers` has read one batch, and a second is waiting."""
    project.source("customers")
    project.model("customers", LATEST_WINS)
    project.load("customers", "2026-01-01", [(1, "Ada"), (2, "Bo")])
    project.run()
    project.load("customers", "2026-01-02", [(2, "Bob"), (3, "Cy")])


def customers(project):
    return project.rows("customers", "id, name")


def stream_of(project):
    (stream,) = project.streams()
    return f'{{state}}."{stream["name"]}"'


def assert_caught_up_and_following(project):
    """Nothing fell in a gap, and the next change arrives by the stream."""
    assert customers(project) == BOTH_DAYS
    project.sql("update customers set name = 'left alone' where id = 1")
    project.load("customers", "2026-01-03", [(4, "Di")])
    project.run()
    assert customers(project) == [(1, "left alone"), *BOTH_DAYS[1:], (4, "Di")]
    if project.engine.dialect == "snowflake":
        assert project.count(stream_of(project)) == 0


@on_snowflake
def test_every_route_consumes_the_stream_and_keeps_it(project, pending):
    (before,) = project.streams()
    stream = stream_of(project)
    assert project.rows(stream, "id") == [(2,), (3,)]
    project.run()
    assert (customers(project), project.count(stream)) == (BOTH_DAYS, 0)

    project.load("customers", "2026-01-03", [(4, "Di")])
    assert project.cli("replay", "customers", "--from", "2026-01-01").code == 0
    project.run()
    assert (project.count("customers"), project.count(stream)) == (4, 0)

    project.load("customers", "2026-01-04", [(5, "Ed")])
    project.run("--full-refresh")
    assert (project.count("customers"), project.count(stream)) == (5, 0)
    assert project.streams()[0]["created_on"] == before["created_on"]


def test_looking_and_setting_up_again_leave_the_changes_for_the_next_run(project, pending):
    for command in ("status", "check", "init", "init"):
        result = project.cli(command)
        assert result.code == 0, result
    for command in (["show", "-s", "customers"], ["run", "--empty"]):
        result = project.dbt(*command)
        assert result.success, result
    assert customers(project) == [(1, "Ada"), (2, "Bo")]
    if project.engine.dialect == "snowflake":
        assert project.count(stream_of(project)) == 2
    project.run()
    assert customers(project) == BOTH_DAYS


@pytest.mark.any_engine
def test_each_model_and_target_has_a_feed_of_its_own(project, pending):
    project.model("twin", LATEST_WINS)
    project.add_target("ci")
    in_ci = f"{project.engine.schema}_ci.customers"
    project.run("-s", "customers", "--target", "ci")
    project.run("-s", "twin")
    project.load("customers", "2026-01-03", [(4, "Di")])
    project.run()
    project.run("-s", "customers", "--target", "ci")
    for table in ("customers", "twin", in_ci):
        assert project.rows(table, "id, name") == [*BOTH_DAYS, (4, "Di")]


def test_two_inputs_that_share_a_table_name_have_a_feed_each(project):
    # The second schema's name starts with the first's, which a LIKE or a prefix would confuse.
    other = f"{project.bronze}_eu"
    project.source("customers")
    project.sql(
        f"create schema {other}", f"create table {other}.customers as select * from {{bronze}}.customers"
    )
    table = {"name": "customers", "config": {"meta": {"bronze_load_strategy": "batch_replace"}}}
    project.write(
        "models/eu.yml", {"version": 2, "sources": [{"name": "eu", "schema": other, "tables": [table]}]}
    )
    union = """select id, name from {{ bronzeguard.read(source('crm', 'customers')) }}
               union all select id, name from {{ bronzeguard.read(source('eu', 'customers')) }}"""
    project.model("customers", union, materialized="incremental", unique_key="id")
    project.run()
    project.load("customers", "2026-01-01", [(1, "Ada")])
    project.sql(f"insert into {other}.customers values (2, 'Bo', '2026-01-01', null)")
    project.run()
    assert customers(project) == [(1, "Ada"), (2, "Bo")]
    if project.engine.dialect == "snowflake":
        watched = sorted(stream["table_name"].split(".")[1].lower() for stream in project.streams())
        assert watched == [project.bronze, other]


def test_a_schema_whose_name_is_part_of_its_databases_gets_the_right_stream(project, double):
    project.add_target("dev", schema="sho")
    project.source("customers")
    project.model("customers", LATEST_WINS)
    project.run()
    project.load("customers", "2026-01-01", [(1, "Ada")])
    project.run()
    assert project.rows("sho.customers", "id") == [(1,)]
    (stream,) = project.records("show streams in schema shop.sho_bronzeguard")
    assert stream["table_name"] == "SHOP.BRONZE.CUSTOMERS"


def test_a_replaced_bronze_table_leaves_no_gap(project, pending):
    project.sql("create or replace table {bronze}.customers as select * from {bronze}.customers")
    log = project.run().log
    if project.engine.dialect == "snowflake":
        assert "warning" in log.lower() and "history" in log
    assert_caught_up_and_following(project)


def test_a_stream_that_is_going_stale_is_warned_of_and_then_repaired(project, pending, double):
    assert "stale" not in project.cli("status").output
    double.advance_clock(12, "SHOP")
    assert re.search("warning.*stale", project.cli("status").output)
    double.advance_clock(3, "SHOP")
    (model,) = project.cli("status", "--format", "json").json["models"]
    assert model["route"] == "history" and "stale" in model["reason"]
    assert "stale" in project.run().log
    assert_caught_up_and_following(project)


@on_snowflake
@pytest.mark.parametrize(
    "meddling",
    ["drop stream STREAM", "create or replace stream STREAM on table {bronze}.customers"],
    ids=["dropped", "recreated"],
)
def test_a_stream_that_lost_its_pending_changes_is_noticed(project, pending, meddling):
    project.sql(meddling.replace("STREAM", stream_of(project)))
    (model,) = project.cli("status", "--format", "json").json["models"]
    assert model["route"] == "history"
    project.run()
    assert_caught_up_and_following(project)


@on_snowflake
def test_an_update_that_a_broken_stream_had_is_served_although_bronze_lacks_rows(project, pending):
    project.model("inexact", LATEST_WINS.replace("'customers')", "'customers'), exact=false"))
    project.run()
    project.delete("customers", "2026-01-01")
    project.run()
    project.sql("update {bronze}.customers set name = 'Cyd' where id = 3")
    project.sql(*(f'drop stream {{state}}."{stream["name"]}"' for stream in project.streams()))
    project.run()
    assert customers(project) == [(1, "Ada"), (2, "Bob"), (3, "Cyd")]
    assert warnings(project, "nothing else shows an UPDATE") == ["inexact"]

    project.sql("update customers set name = 'left alone' where id = 3")
    project.load("customers", "2026-01-03", [(4, "Di")])
    project.run()
    assert customers(project) == [(1, "Ada"), (2, "Bob"), (3, "left alone"), (4, "Di")]


def test_a_run_with_nothing_pending_scans_no_bronze_and_keeps_its_stream_fresh(project, pending, double):
    project.run()
    double.advance_clock(10, "SHOP")
    double.clear_statements()
    project.run()
    code = [re.sub(r"'(''|[^'])*'", "''", sql) for sql in double.statements() if not sql.startswith("show")]
    assert any("system$stream_has_data" in sql for sql in code)
    names_bronze = [sql for sql in code if re.search(r'bronze"?\."?customers', sql, re.IGNORECASE)]
    assert [sql for sql in names_bronze if not re.search(r'"CUSTOMERS" as \w+\s+where false', sql)] == []
    double.advance_clock(10, "SHOP")
    assert str(project.streams()[0]["stale"]).lower() == "false"


def test_a_missing_privilege_is_reported_with_its_grant(project, double):
    project.source("customers")
    project.model("customers", LATEST_WINS)
    double.deny(r"^create (or replace )?stream")
    project.load("customers", "2026-01-01", [(1, "Ada")])
    assert "GRANT CREATE STREAM ON SCHEMA" in project.run().log
    assert project.rows("customers", "id") == [(1,)]


@pytest.mark.any_engine
def test_status_marks_the_model_of_a_dropped_table_and_lists_the_rest(project, pending):
    project.source("orders")
    project.model("orders", LATEST_WINS.replace("customers", "orders"))
    project.run()
    project.sql("drop table {bronze}.orders")
    status = project.cli("status", "--format", "json")
    assert status.code == 2, status
    models = {model["name"]: model for model in status.json["models"]}
    assert models["customers"]["route"] == "stream"
    assert "crm.orders" in models["orders"]["reason"] and "not exist" in models["orders"]["reason"]


@pytest.mark.parametrize("added_to", ["bronze", "model"])
def test_a_new_column_honours_on_schema_change_and_loses_no_change(project, pending, added_to):
    sql = LATEST_WINS.replace("select *", "select *, 'x' as tier") if added_to == "model" else LATEST_WINS
    if added_to == "bronze":
        project.sql(
            "alter table {bronze}.customers add column tier varchar",
            "update {bronze}.customers set tier = 'x' where batch_id = '2026-01-02'",
        )
    project.model("customers", sql, on_schema_change="fail")
    assert "out of sync" in project.dbt("run").message["customers"]
    project.model("customers", sql, on_schema_change="append_new_columns")
    project.run()
    assert project.rows("customers", "id, name, tier") == [(1, "Ada", None), (2, "Bob", "x"), (3, "Cy", "x")]


def test_a_delete_and_insert_that_fails_in_between_is_put_right_by_the_next_run(project, pending, double):
    project.model("customers", LATEST_WINS, incremental_strategy="delete+insert")
    before = customers(project)
    # dbt sends no ROLLBACK. Without the plugin's, the next model's DDL would commit the DELETE.
    project.model("next_in_line", "select 1 as id", materialized="table")
    double.fail(r"insert into shop\.analytics\.customers\b")
    assert project.dbt("run", "--threads", "1").status == {"customers": "error", "next_in_line": "success"}
    assert customers(project) == before
    project.run()
    assert customers(project) == BOTH_DAYS


def test_32_models_that_finish_together_outlast_a_full_lock_queue(project, double):
    project.source("customers")
    project.load("customers", "2026-01-01", [(1, "Ada")])
    models = [f"customers_{number}" for number in range(32)]
    for model in models:
        project.model(model, LATEST_WINS)
    # The double's lock queues have no limit, so the refusals are injected.
    full = "The number of waiters for this lock exceeds the 20 statements limit."
    locking = r"^\s*(update|delete from|merge into) \S*_bronzeguard"
    for skip in range(0, 60, 5):
        double.fail(locking, skip=skip, code=625, message=full)
    project.run("--threads", "32")
    writes = [sql for sql in double.statements() if re.search(locking, sql, re.IGNORECASE)]
    assert len(writes) > len(set(writes)), "no write was turned away and sent again"
    assert [project.count(model) for model in models] == [1] * 32
    assert project.count("{state}.control_table") == 32


def test_a_second_run_of_a_model_is_refused_while_the_first_lives(project, pending, double):
    project.model("customers", LATEST_WINS, pre_hook=PAUSE_HOOK)
    with paused_run(project) as first:
        assert "another run" in project.dbt("run").message["customers"]
        printed, _ = first.communicate()
        assert first.returncode == 0, printed
    assert customers(project) == BOTH_DAYS


def test_a_dead_runs_claim_ends_at_once_on_its_machine_and_expires_elsewhere(project, pending, double):
    project.model("customers", LATEST_WINS, pre_hook=PAUSE_HOOK)
    with paused_run(project) as first:
        first.kill()
    ((invocation, left),) = project.rows(
        "{state}.model_journal", "claimed_by, record", "true qualify revision = max(revision) over ()"
    )
    project.sql("delete from {state}.model_journal")

    def run_after_death(**changed):
        record = json.loads(left)
        record["claim"] |= changed
        text = project.literal(json.dumps(record))
        project.sql(f"update {{state}}.models set claimed_by = '{invocation}', record = {text}")
        return project.dbt("run")

    assert "its claim expires at" in run_after_death(machine="another").message["customers"]
    assert run_after_death(machine="another", at="2020-01-01T00:00:00Z").success
    assert customers(project) == BOTH_DAYS
    # Only Linux can tell whether a process id is one of this machine's.
    assert run_after_death().success == (sys.platform == "linux")

"""Which rows a `read()` model is given: its changes, or history as the control table asks."""

import datetime

import pytest
from harness import LATEST_WINS

CONTROL = "{state}.control_table"
SECOND_DAY = datetime.datetime(2026, 1, 2)


def declare_three_days(project, **meta):
    """Customer N is loaded at 06:00 on 2026-01-0N."""
    project.source("customers", **meta)
    project.model("customers", LATEST_WINS)
    for day in (1, 2, 3):
        project.load("customers", f"2026-01-0{day}", [(day, "good")], loaded_at=f"2026-01-0{day} 06:00:00")


def damage(project, table="customers"):
    """Spoils every row, so that `reread` can tell which keys a later run was given."""
    project.sql(f"update {table} set name = 'damaged'")


def reread(project, table="customers"):
    return [id for (id,) in project.rows(table, "id", where="name <> 'damaged'")]


def route(project, *options):
    status = project.cli("status", "--format", "json", *options)
    assert status.code == 0, status
    return {model["name"]: model["route"] for model in status.json["models"]}["customers"]


def requests(project, table=CONTROL):
    return project.rows(table, "adhoc_run_time", where="adhoc_run_time is not null")


def replay(project, *args):
    result = project.cli("replay", *args)
    assert result.code == 0, result
    return result


@pytest.fixture
def damaged(project):
    declare_three_days(project)
    project.run()
    damage(project)


def test_the_first_run_reads_history_and_the_next_only_the_changed_keys(project):
    declare_three_days(project)
    assert route(project) == "history"
    assert "customers reads history: there is no table yet" in project.run().log
    assert reread(project) == [1, 2, 3]

    damage(project)
    project.load("customers", "2026-01-04", [(2, "renamed"), (4, "new")])
    assert route(project) == "stream"
    assert "customers reads its stream: no replay is asked for. 2 keys to update" in project.run().log
    assert project.rows("customers", "id, name") == [
        (1, "damaged"),
        (2, "renamed"),
        (3, "damaged"),
        (4, "new"),
    ]

    damage(project)
    project.run()
    assert reread(project) == []


def by_command(project):
    replay(project, "customers", "--from", "2026-01-02")


def by_operation(project):
    result = project.dbt(
        "run-operation", "bronzeguard.replay", "--args", "{select: customers, from: 2026-01-02}"
    )
    assert result.success, result


def by_update(project):
    project.sql(f"update {CONTROL} set adhoc_run_time = '2026-01-02' where table_name ilike '%.customers'")


@pytest.mark.any_engine
def test_a_request_reads_history_from_its_time_and_then_clears_itself(project, damaged):
    for ask in (by_command, by_operation, by_update):
        ask(project)
        assert (route(project), requests(project)) == ("history", [(SECOND_DAY,)]), ask
        assert "reads history: ADHOC_RUN_TIME asks for a replay from 2026-01-02" in project.run().log
        assert (reread(project), requests(project)) == ([2, 3], []), ask
        damage(project)
    assert route(project) == "stream"


def test_a_replay_serves_its_range_and_what_was_pending_unless_it_is_cancelled(project, damaged):
    by_command(project)
    replay(project, "customers", "--cancel")
    project.run()
    assert (reread(project), requests(project)) == ([], [])

    # The start is inclusive and the end exclusive.
    project.load("customers", "2025-12-01", [(9, "late")], loaded_at="2025-12-01 06:00:00")
    replay(project, "customers", "--from", "2026-01-02T08:00:00+02:00", "--until", "2026-01-03 06:00")
    project.run()
    assert reread(project) == [2, 9]


@pytest.mark.any_engine
def test_an_input_with_no_timestamp_column_is_replayed_whole(project):
    declare_three_days(project, bronze_timestamp_column=None)
    project.run()
    damage(project)
    by_command(project)
    project.run()
    assert reread(project) == [1, 2, 3]


@pytest.mark.any_engine
def test_gold_is_replayed_by_the_time_at_which_silver_wrote_each_row(project):
    declare_three_days(project)
    silver = LATEST_WINS.replace("select *", "select *, loaded_at + interval '10 days' as tgt_update_dt")
    project.model("customers", silver, meta={"bronze_timestamp_column": "tgt_update_dt"})
    gold = "select id, max(name) as name from {{ bronzeguard.read(ref('customers')) }} group by id"
    project.model("gold", gold, materialized="incremental", unique_key="id")
    project.run()
    damage(project, "gold")
    replay(project, "gold", "--from", "2026-01-12")
    project.run()
    assert reread(project, "gold") == [2, 3]


@pytest.mark.any_engine
def test_a_replay_that_fails_is_served_by_the_retry_with_the_same_bounds(project, damaged):
    replay(project, "customers", "--from", "2026-01-02", "--until", "2026-01-03")
    asked = project.rows(CONTROL)
    project.model("customers", LATEST_WINS.replace("select *", "select *, no_such_column"))
    assert project.dbt("run").status == {"customers": "error"}
    assert (reread(project), project.rows(CONTROL)) == ([], asked)

    project.model("customers", LATEST_WINS)
    project.run()
    assert (reread(project), requests(project)) == ([2], [])


@pytest.mark.any_engine
def test_a_request_made_while_another_is_being_served_survives(project, damaged):
    replay(project, "customers", "--from", "2026-01-03")
    ask_again = f"update {project.state}.control_table set adhoc_run_time = '2026-01-02'"
    project.model("customers", LATEST_WINS, pre_hook=ask_again)
    project.run()
    assert (reread(project), requests(project)) == ([3], [(SECOND_DAY,)])

    project.model("customers", LATEST_WINS)
    project.run()
    assert (reread(project), requests(project)) == ([2, 3], [])


def test_an_existing_two_column_control_table_works_unchanged(project):
    ours = f"{project.engine.schema}.Customers"
    project.sql(
        "create table {bronze}.etl_control (table_name varchar, adhoc_run_time timestamp)",
        f"insert into {{bronze}}.etl_control values ('{ours}', null), ('other.team', '2026-01-02')",
    )
    project.configure(vars={"bronze_control_table": f"{project.bronze}.etl_control"})
    before = project.rows("{bronze}.etl_control")
    declare_three_days(project)
    project.run()
    damage(project)
    replay(project, "customers", "--from", "2026-01-03")
    project.run()
    assert reread(project) == [3]
    assert project.rows("{bronze}.etl_control") == before
    assert project.columns("{bronze}.etl_control") == ["table_name", "adhoc_run_time"]

    until = project.cli("replay", "customers", "--from", "2026-01-01", "--until", "2026-01-02")
    assert until.code == 2 and "adhoc_end_time" in until.stderr.lower(), until
    assert project.rows("{bronze}.etl_control") == before


@pytest.mark.any_engine
def test_a_control_row_that_names_no_model_is_a_warning(project, damaged):
    project.sql(
        f"insert into {CONTROL} (table_name, adhoc_run_time) values ('analytics.custmers', '2026-01-02')"
    )
    status = project.cli("status")
    assert status.code == 0 and "warning" in status.output and "analytics.custmers" in status.output, status
    project.run()
    assert (reread(project), requests(project)) == ([], [(SECOND_DAY,)])


def test_clients_that_share_a_control_table_serve_only_their_own_requests(project, double):
    shared = "ops.public.control"
    for name in ("ops", "other"):
        project.add_target(name, database=name, schema="analytics")
    project.sql(
        "create database ops",
        f"create table {shared} (table_name varchar, adhoc_run_time timestamp)",
        "create database other",
        "create schema other.bronze",
    )
    project.configure(vars={"bronze_control_table": shared})
    declare_three_days(project)
    project.sql("create table other.bronze.customers clone shop.bronze.customers")
    for target, table in (("dev", "customers"), ("other", "other.analytics.customers")):
        project.run("--target", target)
        damage(project, table)

    replay(project, "customers", "--from", "2026-01-02", "--target", "other")
    project.run()
    assert (reread(project), requests(project, shared)) == ([], [(SECOND_DAY,)])
    project.run("--target", "other")
    assert (reread(project, "other.analytics.customers"), requests(project, shared)) == ([2, 3], [])


def test_text_that_is_no_time_stops_only_its_own_model(project):
    project.sql("create table {bronze}.control (table_name varchar, adhoc_run_time varchar)")
    project.configure(vars={"bronze_control_table": f"{project.bronze}.control"})
    project.source("customers")
    cells = {"blank": "", "wrong": "soon", "asked": "2026-01-01"}
    for name, cell in cells.items():
        project.model(name, LATEST_WINS)
        project.sql(f"insert into {{bronze}}.control values ('{project.engine.schema}.{name}', '{cell}')")
    project.load("customers", "2026-01-01", [(1, "Ada")])

    result = project.dbt("run")
    assert result.status == {"blank": "success", "wrong": "error", "asked": "success"}, result
    assert ".wrong in" in result.message["wrong"] and '"soon", which is not a time' in result.message["wrong"]
    assert project.rows("{bronze}.control", "adhoc_run_time") == [("",), ("soon",), (None,)]

"""Rows of Bronze that are swapped or updated, and leave every count and load time as it was."""

from datetime import date, timedelta

import pytest
from bronze.test_purge import create_task, run_task
from feed.test_periods import EVENTS, FIRST, NEWEST, READ, declare, displace, left
from harness.loaders import insert, is_in_order, verdicts
from harness.without_plugin import plugin_hidden

NEW_ROWS = f"""(select * from {EVENTS}
    {{% if is_incremental() %}} where synced > (select max(synced) from {{{{ this }}}}) {{% endif %}})"""
# Nothing in these tables says which of the source's rows a row of theirs is.
MODELS = {
    "computed": (f"select id + 100 as id, amount, synced from {NEW_ROWS} {NEWEST}", "id"),
    "keyless": (f"select id, amount, synced from {NEW_ROWS}", None),
    "total": (f"select id % 1 as id, sum(amount) as amount from {EVENTS} group by 1", "id"),
}


def build(project, *names, batches="periods", **meta):
    project.sql("create table {bronze}.events (id integer, amount integer, synced timestamp)")
    insert(project, "events", *FIRST)
    declare(project, grain="day" if batches == "periods" else None, **meta)
    if batches == "column":
        project.sql("alter table {bronze}.events add column batch_id varchar default 'first'")
    for name in names:
        model(project, name, *MODELS[name])


def model(project, name, sql, key="id", **config):
    project.model(name, sql, materialized="incremental", **config | ({"unique_key": key} if key else {}))


def swap(project, gone, late):
    """As `displace`, in a table that may have more columns."""
    project.sql(f"update {{bronze}}.events set id = {late}, amount = {late}0 where amount = {gone}")


@pytest.mark.parametrize("batches", ["periods", pytest.param("column", marks=pytest.mark.long)])
def test_a_swap_is_seen_whatever_the_model_does_with_its_rows(project, batches):
    build(project, *MODELS, batches=batches, bronze_retention_days=30)
    project.run()
    swap(project, 10, 4)

    assert verdicts(project) == {"computed": "vanishing-keys", "keyless": "no-evidence", "total": "safe"}
    status = project.cli("status", "--strict")
    assert (status.code, status.output.count("crm.events has other rows in batch")) == (1, 3), status
    project.cli("purge", "--apply", "--as-of", "2026-02-01")
    assert left(project) == [20, 21, 40]

    rebuild = project.dbt("run", "--full-refresh")
    assert rebuild.status == {"computed": "error", "keyless": "error", "total": "success"}
    assert project.rows("computed", "amount") == [(10,), (21,)]
    assert project.rows("keyless", "amount") == [(10,), (20,), (21,)]
    status = project.cli("status", "--strict", "-s", "total")
    assert (status.code, "total: its last run dropped or changed 1 row" in status.output) == (1, True)

    model(project, "computed", *MODELS["computed"], meta={"bronze_missing_history": "keep"})
    assert project.cli("allow", "keyless", "--reason", "deleted on purpose").code == 0
    for _ in range(2):
        project.run("--full-refresh")
    assert project.rows("computed", "amount") == [(10,), (21,), (40,)]
    assert is_in_order(project)
    project.cli("purge", "--apply", "--as-of", "2026-03-01")
    assert left(project) == []


@pytest.mark.long
@pytest.mark.any_engine
def test_late_rows_that_outnumber_a_lost_one_leave_the_rebuild_to_its_audit(project):
    build(project, "computed")
    model(project, "filtered", MODELS["computed"][0].replace("qualify", "where amount > 0 qualify"))
    project.run()
    insert(project, "events", (5, 50, "2026-01-01 09:00:00"))
    project.run()
    project.run("--full-refresh")
    assert is_in_order(project)

    displace(project, 10, 4)
    insert(project, "events", (6, 60, "2026-01-01 09:00:00"))
    project.run()
    rebuild = project.dbt("run", "--full-refresh")
    assert "[vanishing-keys]" in rebuild.message["computed"]
    assert project.rows("computed", "amount") == [(10,), (21,), (50,)]
    # Its filter would explain the key just as well.
    assert rebuild.status["filtered"] == "success"
    status = project.cli("status", "--strict", "-s", "filtered")
    assert (status.code, "late rows may have hidden a loss" in status.output) == (1, True)


@pytest.mark.long
def test_new_rows_and_new_columns_raise_no_alarm(project):
    build(project, "computed", bronze_retention_days=30)
    project.run()
    project.sql(
        "alter table {bronze}.events add column note varchar", "update {bronze}.events set note = 'x'"
    )
    insert(project, "events", (3, 30, "2026-01-02 09:00:00", "y"), (4, 40, "2026-01-03 09:00:00", "z"))
    project.run()
    assert is_in_order(project)
    swap(project, 30, 7)
    assert verdicts(project) == {"computed": "vanishing-keys"}
    swap(project, 70, 3)

    model(project, "computed", MODELS["computed"][0].replace("qualify", "where id > 1 qualify"))
    project.run("--full-refresh")
    assert project.rows("computed", "amount") == [(21,), (30,), (40,)]
    project.sql("alter table {bronze}.events drop column note")
    assert is_in_order(project)


def test_the_purge_task_spares_a_batch_whose_rows_are_not_those_that_were_read(project, double):
    build(project, bronze_retention_days=30)
    model(project, "latest", f"select * from {READ} {NEWEST}")
    project.run()
    create_task(project)
    displace(project, 10, 4)
    run_task(project)
    assert left(project) == [20, 40]

    project.run()
    project.sql("alter table {bronze}.events add column note varchar")
    insert(project, "events", (5, 50, "2026-01-03 09:00:00", "x"))
    project.run()
    run_task(project)
    assert left(project) == [50]
    assert "its purge task was made for other columns" in project.cli("status").output
    create_task(project)
    assert "its purge task" not in project.cli("status").output
    run_task(project)
    assert (left(project), project.rows("latest", "amount")) == ([], [(10,), (21,), (40,), (50,)])


@pytest.mark.long
@pytest.mark.any_engine
def test_a_permit_for_dbt_without_the_plugin_does_not_outlast_a_swap(project):
    build(project, "computed")
    project.run()
    with plugin_hidden():
        assert project.cli("check", "--permit").code == 0
        displace(project, 10, 4)
        assert "has no valid permit" in project.dbt("run", "--full-refresh").log
    assert project.rows("computed", "amount") == [(10,), (21,)]


@pytest.mark.long
@pytest.mark.any_engine
def test_a_microbatch_run_does_not_refill_a_window_without_its_displaced_row(project):
    yesterday = date.today() - timedelta(days=1)
    project.sql("create table {bronze}.events (id integer, amount integer, synced timestamp)")
    insert(project, "events", (1, 10, f"{yesterday} 08:00:00"), (2, 20, f"{yesterday} 09:00:00"))
    declare(project)
    project.model("staged", f"select * from {EVENTS}", event_time="synced")
    windows = {"incremental_strategy": "microbatch", "event_time": "synced", "batch_size": "day"}
    windows |= {"begin": str(yesterday), "lookback": 2}
    model(project, "daily", "select * from {{ ref('staged') }}", None, **windows)
    project.run()
    displace(project, 10, 4)
    project.run()
    status = project.cli("status", "--strict")
    assert (status.code, "daily: its last run dropped or changed 1 row" in status.output) == (1, True), status
    assert project.cli("restore", "daily").code == 0
    assert project.rows("daily", "amount") == [(10,), (20,)]


@pytest.mark.long
def test_read_finds_a_swap_in_a_batch_that_is_appended_to(project):
    build(project, batches="column")
    model(project, "latest", f"select * from {READ} {NEWEST}")
    project.run()
    swap(project, 10, 4)
    assert verdicts(project) == {"latest": "shrunk-batches"}
    project.run()
    assert project.rows("latest", "amount") == [(10,), (21,), (40,)]


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("strategy", ["batch_replace", pytest.param("append", marks=pytest.mark.long)])
def test_with_no_stream_an_update_is_reported_until_a_replay_serves_it(project, strategy):
    build(project, batches="column", bronze_load_strategy=strategy, bronze_retention_days=30)
    model(project, "latest", f"select * from {READ} {NEWEST}")
    project.run()
    project.sql("update {bronze}.events set amount = 11 where id = 1")
    project.run()
    project.cli("purge", "--apply")
    status = project.cli("status", "--strict")
    assert (status.code, left(project)) == (1, [11, 20, 21])

    advice = status.output.split("run this and then the model: bronzeguard ")[1].splitlines()[0]
    assert project.cli(*advice.split()).code == 0
    project.run()
    assert project.rows("latest", "amount") == [(11,), (21,)]
    assert is_in_order(project)


@pytest.mark.long
@pytest.mark.any_engine
def test_a_key_does_not_go_back_to_an_older_row_though_a_column_is_widened(project):
    build(project, batches="column", bronze_retention_days=30)
    model(project, "newest", f"select id, amount, synced from {NEW_ROWS} {NEWEST}")
    project.run()
    swap(project, 21, 9)
    project.sql("alter table {bronze}.events alter column amount type bigint")
    project.cli("purge", "--apply")
    assert left(project) == [10, 20, 90]
    assert "[shrunk-input]" in project.dbt("run", "--full-refresh").message["newest"]
    assert project.rows("newest", "amount") == [(10,), (21,)]


@pytest.mark.long
def test_a_batch_that_grows_in_order_is_taken_in_whatever_the_filter_goes_by(project):
    build(project, batches="column")
    project.model("staged", f"select id, amount, synced as seen_at from {EVENTS}")
    for column in ("seen_at", "amount"):
        newer = f"where {column} > (select max({column}) from {{{{ this }}}})"
        newer = "{% if is_incremental() %} " + newer + " {% endif %}"
        model(project, f"by_{column}", "select * from {{ ref('staged') }} " + newer, None)
    project.run()
    insert(project, "events", (3, 30, "2026-01-03 09:00:00", "first"))
    project.run()
    assert is_in_order(project)

    insert(project, "events", (4, 5, "2026-01-04 09:00:00", "first"))
    project.run()
    assert (project.count("by_seen_at"), project.count("by_amount")) == (5, 4)
    assert [line.split(":")[0] for line in project.cli("status", "--format", "json").json["warnings"]] == [
        "by_amount"
    ]

"""No statement lists more than 2,000 batch ids, however they are scattered."""

import datetime
import re

import pytest
from harness import LATEST_WINS, ONLY_GUARDED

HOURS = 4_400
BATCH_ID = re.compile(r"\d{4}-\d\d-\d\dT\d\d(?![\d:])")
NEW_ROWS = """
{{ config(materialized='incremental', unique_key=['id', 'name']) }}
select * from {{ bronzeguard.read(source('crm', 'customers'), exact=false) }}
"""
KEEP = {"bronze_missing_history": "keep"}


def numbers(project, count):
    if project.engine.dialect == "duckdb":
        return f"(select cast(range as integer) as n from range({count})) as numbers"
    digits = "(values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
    tables = " cross join ".join(f"{digits} as d{at} (d)" for at in range(4))
    every = f"select d0.d + 10 * d1.d + 100 * d2.d + 1000 * d3.d as n from {tables}"
    return f"(select n from ({every}) as all_numbers where n < {count}) as numbers"


def land(project, name, where="true", minutes=0):
    """A row in each hour's batch, whose id is the hour's number."""
    moment = f"cast('2023-01-01' as timestamp) + to_minutes(60 * n + {minutes})"
    batch = f"strftime({moment}, '%Y-%m-%dT%H')"
    if project.engine.dialect == "snowflake":
        moment = f"dateadd(minute, 60 * n + {minutes}, cast('2023-01-01' as timestamp))"
        batch = f"replace(to_varchar({moment}, 'YYYY-MM-DD HH24'), ' ', 'T')"
    project.sql(
        f"insert into {{bronze}}.customers select n, '{name}', {batch}, {moment} "
        f"from {numbers(project, HOURS)} where {where}"
    )


@pytest.fixture
def longest(project, monkeypatch):
    """Gives the statement with the most batch ids that a hook has sent, or a command that was run with -v."""
    from dbt_bronzeguard.inside_dbt import Call

    sent, execute = [], Call.execute
    monkeypatch.setattr(Call, "execute", lambda call, sql: sent.append(sql) or execute(call, sql))

    def check(*commands):
        for command in commands:
            sent.extend(command.stderr.split("*/;\n"))
        assert sent
        ids, name = max((len(set(BATCH_ID.findall(sql))), sql[-60:]) for sql in sent)
        sent.clear()
        assert ids <= 2_000, name

    return check


@pytest.mark.long
def test_every_other_batch_is_lost(project, longest):
    project.source("customers")
    project.model("latest", LATEST_WINS, meta=KEEP)
    project.model("plain", ONLY_GUARDED)
    land(project, "old")
    project.run()
    longest()
    project.sql("delete from {bronze}.customers where id % 2 = 1")
    project.load("customers", "2024-01-01T00", [(0, "new")])
    project.run()
    longest()

    check = project.cli("check", "-v", "-s", "plain", "--format", "json")
    assert check.json["models"][0]["rows_at_risk"] == HOURS // 2
    rebuild = project.dbt("run", "--full-refresh")
    assert rebuild.status == {"latest": "success", "plain": "error"}
    assert project.count("latest") == HOURS
    longest(check, project.cli("status", "-v"), project.cli("allow", "plain", "--reason", "gone", "-v"))

    # The macros send this themselves. A batch that comes back must not make up for one that goes.
    ((condition,),) = project.rows("{state}.permits", "still_valid")
    assert len(BATCH_ID.findall(condition)) < 10 and project.sql(condition) == [("valid",)]
    land(project, "old", "n = 1")
    project.sql("delete from {bronze}.customers where id = 2")
    assert project.sql(condition) == [("outdated",)]


@pytest.mark.long
def test_scattered_batches_are_kept_by_their_load_times(project, monkeypatch):
    from dbt_bronzeguard.inside_dbt import Call

    project.source("customers")
    sql = "select id, name, loaded_at from {{ source('crm', 'customers') }}"
    project.model("timed", sql, materialized="incremental", unique_key="id", meta=KEEP)
    land(project, "old", "n < 900")
    project.run()
    project.sql("delete from {bronze}.customers where id % 2 = 1 or id % 10 = 2")
    project.model("timed", f"{sql} where id % 4 > 0", materialized="incremental", unique_key="id", meta=KEEP)
    sent, execute = [], Call.execute
    monkeypatch.setattr(Call, "execute", lambda call, sql: sent.append(sql) or execute(call, sql))
    # The filter drops 225 keys, of which 45 are of lost batches.
    assert re.search(r"\[vanishing-keys\]\D*180 ", project.dbt("run", "--full-refresh").message["timed"])
    project.model("timed", sql, materialized="incremental", unique_key="id", meta=KEEP)
    project.run("--full-refresh")
    assert project.rows("timed", "id") == [(n,) for n in range(900)]
    assert max(sql.count(" between ") for sql in sent) < 200


@pytest.mark.long
def test_every_other_batch_gains_rows_and_the_rest_are_purged(project, longest):
    project.source("customers", bronze_load_strategy="append", bronze_retention_days=30)
    project.model("latest", LATEST_WINS.replace("batch_id desc", "loaded_at desc"))
    project.model("log", NEW_ROWS)
    land(project, "old", minutes=2)
    project.run()
    land(project, "new", "n % 2 = 1", minutes=5)
    land(project, "late", "n % 8 = 1")
    project.run()
    longest()
    assert project.rows("latest", "distinct id % 2, name") == [(0, "old"), (1, "new")]
    logged = project.sql("select name, count(*) from log group by name order by name")
    assert logged == [("late", HOURS // 8), ("new", HOURS // 2), ("old", HOURS)]

    # A batch that a model has yet to read is spared.
    land(project, "unread", "n % 2 = 1", minutes=10)
    longest(project.cli("purge", "--apply", "-v"))
    assert project.rows("{bronze}.customers", "distinct id % 2") == [(1,)]


@pytest.mark.long
def test_scattered_numbers_dates_and_times_are_found(project):
    start, kinds = datetime.date(2020, 1, 1), {}
    day = f"cast('{start}' as date) + n"
    for data_type, value in {"bigint": "20200101000000 + n", "decimal(9, 2)": "n / 4", "date": day}.items():
        kinds[data_type[:3]] = (data_type, value)
    kinds |= {"time": ("timestamp", day), "zoned": ("timestamptz", day)}
    for name, (data_type, value) in kinds.items():
        name = f"by_{name}"
        project.sql(
            f"create table {{bronze}}.{name} as select n as id, cast({value} as {data_type}) as batch_id "
            f"from {numbers(project, 500)}"
        )
        project.declare(name, bronze_timestamp_column=None)
        project.model(name, LATEST_WINS.replace("customers", name), meta=KEEP)
    project.run()
    project.sql(*(f"delete from {{bronze}}.by_{name} where id % 2 = 1" for name in kinds))
    project.run("--full-refresh")
    assert [project.count(f"by_{name}") for name in kinds] == [500] * len(kinds)


@pytest.mark.long
def test_lost_rows_of_many_days_move_to_their_hours(project):
    project.sql(
        "create table {bronze}.customers as select n as id, "
        "cast(cast('2020-01-01' as date) + n as timestamp) + interval '5 hours' as loaded_at "
        f"from {numbers(project, 300)}"
    )
    by_time = {"bronze_load_strategy": "append", "bronze_batch_grain": "day"}
    project.declare("customers", **by_time)
    project.model("customers", LATEST_WINS.replace("batch_id", "loaded_at"), meta=KEEP)
    project.run()
    project.sql("delete from {bronze}.customers where id % 2 = 1")
    project.declare("customers", **by_time | {"bronze_batch_grain": "hour"})
    project.run()
    (ledger,) = [name for name in project.tables(project.state) if name.startswith("keys__")]
    assert project.rows(f"{{state}}.{ledger}", "distinct hour(bg_batch)") == [(5,)]
    project.run("--full-refresh")
    assert project.count("customers") == 300

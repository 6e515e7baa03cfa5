"""`bronze_batch_grain`: the batches are periods of the load time."""

import re

import pytest
from bronze.test_purge import create_task, run_task
from harness.loaders import insert, is_in_order, verdicts
from harness.without_plugin import plugin_hidden

EVENTS = "{{ source('crm', 'events') }}"
READ = "{{ bronzeguard.read(source('crm', 'events')) }}"
NEWEST = "qualify row_number() over (partition by id order by synced desc nulls last) = 1"
MODELS = {
    "latest": "select * from {{ bronzeguard.read(ref('staged')) }} " + NEWEST.replace("synced", "loaded_at"),
    "bare": f"select id, amount from {READ} {NEWEST}",
    "totals": f"select id, sum(amount) as amount from {READ} group by id",
    "plain": """
        select * from {{ ref('staged') }}
        {% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}
        qualify row_number() over (partition by id order by loaded_at desc nulls last) = 1""",
}
FIRST = [(1, 10, "2026-01-01 08:00:00"), (2, 20, "2026-01-01 23:59:59"), (2, 21, "2026-01-02 00:00:00")]


def declare(project, table="events", grain="day", **meta):
    settings = {"bronze_load_strategy": "append", "bronze_timestamp_column": "synced"}
    project.declare(table, **settings | {"bronze_batch_grain": grain} | meta)


def events(project, *models, **meta):
    project.sql("create table {bronze}.events (id integer, amount integer, synced timestamp)")
    declare(project, **meta)
    project.model("staged", f"select id, amount, synced as loaded_at from {EVENTS}")
    for name in models or MODELS:
        project.model(name, MODELS[name], materialized="incremental", unique_key="id")
    insert(project, "events", *FIRST)


def amounts(project, *models):
    return {name: dict(project.rows(name, "id, amount")) for name in models or MODELS}


def left(project):
    return [amount for (amount,) in project.rows("{bronze}.events", "amount")]


def test_a_period_grows_is_purged_and_changes_its_grain(project):
    events(project, bronze_retention_days=30)
    project.run()
    insert(project, "events", (3, 30, "2026-01-02 09:00:00"), (3, 31, "2026-01-03 09:00:00"))
    insert(project, "events", (3, 32, "2026-01-03 10:00:00"))
    project.run()
    newest = {1: 10, 2: 21, 3: 32}
    expected = {"latest": newest, "bare": newest, "totals": {1: 10, 2: 41, 3: 93}, "plain": newest}
    assert amounts(project) == expected

    purged = project.cli("purge", "--apply", "--as-of", "2026-02-01", "--format", "json")
    assert [each["batch"] for each in purged.json["sources"][0]["removed"]] == ["2026-01-01"]
    assert left(project) == [21, 30, 31, 32]

    # No run has seen the purge yet.
    declare(project, grain="month", bronze_retention_days=30)
    insert(project, "events", (2, 22, "2026-01-04 09:00:00"), (3, 33, "2026-01-04 09:00:00"))
    assert is_in_order(project)
    project.run()
    newest = {1: 10, 2: 22, 3: 33}
    expected = {"latest": newest, "bare": newest, "totals": {1: 10, 2: 41, 3: 126}, "plain": newest}
    assert amounts(project) == expected
    assert project.rows("{state}.batch_ledger", "distinct batch, rows_read, rows_seen") == [("2026-01", 8, 6)]
    warnings = re.findall(r"warning: (\w+): (.*?) without", project.cli("status", "--strict").output)
    assert warnings == [("totals", "1 key cannot be brought up to date")]

    rebuild = project.dbt("run", "--full-refresh", "-s", "latest", "totals")
    assert set(rebuild.status.values()) == {"error"}
    assert "would lose 1 row" in rebuild.message["latest"]

    declare(project, grain="hour", bronze_retention_days=30)
    insert(project, "events", (3, 34, "2026-01-04 09:30:00"))
    assert project.cli("replay", "latest", "bare", "totals", "--from", "2026-01-01").code == 0
    project.run()
    for rows in expected.values():
        rows[3] = 160 if rows is expected["totals"] else 34
    assert amounts(project) == expected
    assert "have lost rows" not in project.cli("status").output
    assert project.dbt("run", "--full-refresh", "-s", "plain").status == {"plain": "error"}


def test_ids_are_in_utc_whatever_the_type_and_no_time_is_a_batch(project):
    zoned = "timestamp_tz" if project.engine.dialect == "snowflake" else "timestamptz"
    late, next_day = "2026-01-31 23:30:00", "2026-01-31 23:30:00-05:00"
    tables = {
        "plain": ("timestamp", "hour", late, "2026-01-31T23"),
        "zoned": (zoned, "hour", next_day, "2026-02-01T04"),
        "dated": ("date", "month", "2026-01-31", "2026-01"),
        "written": ("varchar", "day", next_day.replace(" ", "T"), "2026-02-01"),
        "unzoned": ("varchar", "day", late, "2026-01-31"),
    }
    if project.engine.dialect == "duckdb":
        project.add_target("dev", schema=project.engine.schema, settings={"TimeZone": "America/Los_Angeles"})
        tables["nanos"] = ("timestamp_ns", "day", "2026-01-31 23:59:59.999999999", "2026-01-31")
    for name, (kind, grain, _, _) in tables.items():
        project.sql(f"create table {{bronze}}.{name} (id integer, synced {kind})")
        declare(project, name, grain)
        insert(project, name, (1, None))
        sql = f"select id from {READ.replace('events', name)}"
        project.model(name, sql, materialized="incremental", unique_key="id")
    project.run()
    for name, (_, _, time, _) in tables.items():
        insert(project, name, (2, time), (3, None))
    project.run()
    assert {name: project.count(name) for name in tables} == dict.fromkeys(tables, 3)
    ledger = project.rows("{state}.batch_ledger", "lower(input_key), batch, rows_read")
    expected = [
        (f"{project.bronze}.{name}", *entry)
        for name, (*_, id) in tables.items()
        for entry in (("(null)", 2), (id, 1))
    ]
    assert ledger == sorted(expected)


def test_a_period_is_read_by_a_range_and_the_task_purges_it(project, double):
    events(project, "latest", grain="month", bronze_retention_days=1)
    project.model("rows_", f"select * from {READ}", materialized="incremental", unique_key=["id", "synced"])
    project.run()
    insert(project, "events", (4, 40, "2026-02-03 09:00:00"))
    double.clear_statements()
    project.run("-s", "rows_")
    sent = [each["sql"] if isinstance(each, dict) else each for each in double.statements()]
    scans = [sql for sql in sent if '"BRONZE"."SNAPSHOT__' in sql and " from " in sql.replace("\n", " ")]
    assert len(scans) >= 4
    assert all("\"SYNCED\" >= to_timestamp_ntz('2026-02-01 00:00:00'" in sql for sql in scans), scans
    assert project.count("rows_") == 4

    insert(project, "events", (5, 50, None))
    create_task(project)
    run_task(project)
    assert left(project) == [40, 50]


@pytest.mark.any_engine
def test_a_late_row_is_served_and_a_model_that_skips_it_holds_up_purge(project):
    events(project, "latest", "plain", bronze_retention_days=1)
    project.run()
    insert(project, "events", (4, 40, "2026-01-02 00:00:00"), (5, 50, "2026-01-02 07:00:00"))
    assert "plain: it probably missed batch 2026-01-02" in project.run().log
    assert amounts(project, "latest", "plain") == {
        "latest": {1: 10, 2: 21, 4: 40, 5: 50},
        "plain": {1: 10, 2: 21, 5: 50},
    }
    project.cli("purge", "--apply")
    assert left(project) == [21, 40, 50]

    loaded = project.cli("load", "crm.events", "--batch", "2026-01-03", "nowhere.csv")
    assert (loaded.code, "with bronze_batch_grain" in loaded.stderr) == (2, True)


@pytest.mark.any_engine
def test_text_with_a_short_year_is_not_taken_for_an_ancient_time(project):
    project.sql("create table {bronze}.events (id integer, synced varchar)")
    project.sql("insert into {bronze}.events values (1, '30/12/26')")
    declare(project, bronze_retention_days=30)
    assert project.cli("purge", "--apply").code == 2
    assert project.count("{bronze}.events") == 1


@pytest.mark.any_engine
def test_a_period_of_known_keys_is_purged_where_the_first_row_wins(project):
    events(project, "latest", bronze_retention_days=1)
    first = f"""select * from {EVENTS}
        {{% if is_incremental() %}} where id not in (select id from {{{{ this }}}}) {{% endif %}}
        qualify row_number() over (partition by id order by synced) = 1"""
    project.model("first_seen", first, materialized="incremental", unique_key="id")
    project.run()
    insert(project, "events", (1, 11, "2026-01-03 09:00:00"))
    project.run()
    insert(project, "events", (9, 90, "2026-01-04 09:00:00"))
    project.run("-s", "latest")
    project.cli("purge", "--apply")
    assert (amounts(project, "first_seen"), left(project)) == ({"first_seen": {1: 10, 2: 20}}, [90])


@pytest.mark.any_engine
def test_a_late_row_does_not_make_up_for_a_lost_one(project):
    events(project, "latest", "plain")
    insert(project, "events", (3, 30, "2026-01-01 12:00:00"))
    project.run()
    project.sql("delete from {bronze}.events where id = 3")
    insert(project, "events", (4, 40, "2026-01-01 13:00:00"))
    rebuild = project.dbt("run", "--full-refresh")
    assert all("[shrunk-batches]" in rebuild.message[name] for name in ("latest", "plain"))
    project.run("-s", "latest")
    assert amounts(project, "latest") == {"latest": {1: 10, 2: 21, 3: 30, 4: 40}}

    # The load times of these two add up to those of the two that go.
    insert(project, "events", (5, 50, "2026-01-01 02:00:00"), (6, 60, "2026-01-01 04:00:00"))
    project.run("-s", "latest")
    project.sql("delete from {bronze}.events where id in (5, 6)")
    insert(project, "events", (7, 70, "2026-01-01 03:00:00"), (8, 80, "2026-01-01 03:00:00"))
    project.run("-s", "latest")
    assert project.rows("latest", "id", "id > 4") == [(5,), (6,), (7,), (8,)]


def displace(project, gone, late):
    """A late row with the very same load time takes the place of the row that has this amount."""
    row = f"from {{bronze}}.events where amount = {gone}"
    project.sql(f"insert into {{bronze}}.events select {late}, {late}0, synced {row}", f"delete {row}")


@pytest.mark.long
def test_read_finds_a_late_row_with_the_load_time_of_a_lost_one(project):
    events(project, "latest", "totals", bronze_retention_days=30)
    project.run()
    displace(project, 10, 4)
    displace(project, 21, 5)
    assert verdicts(project) == dict.fromkeys(("latest", "totals"), "shrunk-batches")
    project.cli("purge", "--apply")
    assert left(project) == [20, 40, 50]

    # A newer row of the period must not make up for the one that its key has lost.
    insert(project, "events", (2, 22, "2026-01-02 09:00:00"))
    project.run()
    assert amounts(project, "latest", "totals") == {
        "latest": {1: 10, 2: 22, 4: 40, 5: 50},
        "totals": {1: 10, 2: 41, 4: 40, 5: 50},
    }
    assert project.cli("status", "--strict").code == 1
    assert "[shrunk-batches]" in project.dbt("run", "--full-refresh", "-s", "latest").message["latest"]

    assert project.cli("allow", "latest", "totals", "--reason", "deleted on purpose").code == 0
    project.run("--full-refresh")
    assert is_in_order(project)


@pytest.mark.engines("snowflake")
def test_the_stream_shows_an_update_in_a_period_that_has_also_grown(project):
    events(project, "latest")
    project.run()
    project.sql("update {bronze}.events set amount = 11 where id = 1")
    project.sql("update {bronze}.events set amount = 22 where amount = 21")
    insert(project, "events", (3, 30, "2026-01-02 09:00:00"))
    project.run()
    assert amounts(project, "latest") == {"latest": {1: 11, 2: 22, 3: 30}}
    assert is_in_order(project)


@pytest.mark.any_engine
def test_applied_deletes_withdraw_a_row_whose_place_a_late_one_has_taken(project):
    events(project, "latest", bronze_deletes="apply")
    project.run()
    displace(project, 10, 4)
    project.run()
    assert amounts(project, "latest") == {"latest": {2: 21, 4: 40}}
    assert is_in_order(project)


@pytest.mark.long
def test_a_plain_table_shows_the_row_whose_place_a_late_one_has_taken(project):
    events(project, "plain", bronze_retention_days=30)
    timeless = f"select id, amount from {EVENTS} {NEWEST}"
    project.model("timeless", timeless, materialized="incremental", unique_key="id")
    project.run()
    displace(project, 10, 4)
    assert verdicts(project) == {"plain": "shrunk-batches", "timeless": "vanishing-keys"}
    status = project.cli("status", "--strict")
    assert (status.code, "timeless: it has keys that crm.events no longer has" in status.output) == (1, True)
    assert project.cli("status", "--strict", "-s", "plain").code == 1

    renamed = MODELS["plain"].replace("select *", "select id, amount, loaded_at as seen_at", 1)
    project.model("plain", renamed, materialized="incremental", unique_key="id")
    rebuild = project.dbt("run", "--full-refresh", "-s", "plain", "timeless")
    assert set(rebuild.status.values()) == {"error"}
    project.cli("purge", "--apply")
    assert 40 in left(project)

    keep = {"bronze_missing_history": "keep"}
    project.model("plain", MODELS["plain"], materialized="incremental", unique_key="id", meta=keep)
    project.run("--full-refresh", "-s", "plain")
    assert amounts(project, "plain") == {"plain": {1: 10, 2: 21, 4: 40}}
    assert project.cli("allow", "timeless", "--reason", "deleted on purpose").code == 0
    project.run("--full-refresh", "-s", "timeless")
    assert project.cli("status", "--strict", "-s", "timeless").code == 0


@pytest.mark.long
@pytest.mark.any_engine
def test_rows_that_go_by_an_edit_or_change_by_an_update_are_not_displaced(project):
    events(project, "latest", "plain", bronze_retention_days=30)
    shifted = f"select id + 100 as id, amount, synced from {EVENTS} {NEWEST}"
    project.model("shifted", shifted, materialized="incremental", unique_key="id")
    project.run()
    project.model("shifted", shifted.replace("id + 100 as ", ""), materialized="incremental", unique_key="id")
    project.run("--full-refresh", "-s", "shifted")
    project.sql("update {bronze}.events set amount = 11 where id = 1")
    insert(project, "events", (3, 30, "2026-01-02 00:00:00"))
    filtered = MODELS["plain"].replace("qualify", "qualify id > 1 and")
    project.model("plain", filtered, materialized="incremental", unique_key="id")

    project.run("--full-refresh")
    assert amounts(project, "latest", "plain", "shifted") == {
        "latest": {1: 11, 2: 21, 3: 30},
        "plain": {2: 21, 3: 30},
        "shifted": {1: 11, 2: 21, 3: 30},
    }
    project.run()
    assert is_in_order(project)


def test_a_table_that_adopts_read_keeps_a_row_that_its_period_has_lost(project):
    events(project, "plain")
    insert(project, "events", (2, 22, "2026-01-02 10:00:00"))
    project.run()
    with plugin_hidden():
        assert project.cli("check", "--permit").code == 0
        # As many rows as before, so only their load times show the loss.
        project.sql("delete from {bronze}.events where amount = 22")
        insert(project, "events", (3, 30, "2026-01-02 11:00:00"))
        assert "has no valid permit" in project.dbt("run", "--full-refresh", "-s", "plain").log

    project.model("plain", MODELS["latest"], materialized="incremental", unique_key="id")
    project.run("-s", "plain")
    assert amounts(project, "plain") == {"plain": {1: 10, 2: 22, 3: 30}}


@pytest.mark.any_engine
def test_a_batch_column_gives_way_to_a_grain_and_comes_back(project):
    project.sql(
        "create table {bronze}.events (id integer, amount integer, synced timestamp, batch_id integer)"
    )
    declare(project, grain=None, bronze_retention_days=30)
    project.model("staged", f"select id, amount, synced as loaded_at from {EVENTS}")
    for name in ("latest", "plain"):
        project.model(name, MODELS[name], materialized="incremental", unique_key="id")
    insert(project, "events", *[(*row, batch) for row, batch in zip(FIRST, (1, 1, 2), strict=True)])
    project.run()
    project.cli("purge", "--apply", "--as-of", "2026-02-01")
    for day, grain in ((3, "day"), (4, None)):
        declare(project, grain=grain)
        insert(project, "events", (2, 20 + day, f"2026-01-0{day} 09:00:00", day))
        project.run()
        assert amounts(project, "latest", "plain") == {
            key: {1: 10, 2: 20 + day} for key in ("latest", "plain")
        }
        assert is_in_order(project)
    assert "safe" not in verdicts(project).values()


@pytest.mark.any_engine
def test_keep_carries_the_rows_of_a_lost_period(project):
    events(project, "latest", "bare", "plain")
    project.run()
    project.sql("delete from {bronze}.events where amount in (10, 21)")
    insert(project, "events", (3, 30, "2026-01-02 11:00:00"))
    for name in ("latest", "bare", "plain"):
        keep = {"bronze_missing_history": "keep"}
        project.model(name, MODELS[name], materialized="incremental", unique_key="id", meta=keep)
    project.run("--full-refresh")
    assert list(amounts(project, "latest", "bare", "plain").values()) == [{1: 10, 2: 21, 3: 30}] * 3


@pytest.mark.any_engine
@pytest.mark.parametrize("time", ["07:00:00", "09:00:00"])
def test_a_late_row_of_a_purged_period_is_served_and_not_purged_unread(project, time):
    events(project, "latest", bronze_retention_days=30)
    inexact = "select * from {{ bronzeguard.read(source('crm', 'events'), exact=false) }}"
    project.model("inexact", inexact, materialized="incremental", unique_key=["id", "synced"])
    project.run()
    purge = ("purge", "--apply", "--as-of", "2026-02-01")
    assert project.cli(*purge).code == 0
    insert(project, "events", (9, 90, f"2026-01-01 {time}"))
    project.cli(*purge)
    project.run()

    assert amounts(project, "latest") == {"latest": {1: 10, 2: 21, 9: 90}}
    assert project.rows("inexact", "amount") == [(10,), (20,), (21,), (90,)]


@pytest.mark.any_engine
def test_a_move_to_read_does_not_forget_the_row_whose_place_a_late_one_has_taken(project):
    events(project, "plain")
    project.model(
        "bare", f"select id, amount from {EVENTS} {NEWEST}", materialized="incremental", unique_key="id"
    )
    project.run()
    project.sql("delete from {bronze}.events where id = 1")
    insert(project, "events", (9, 90, FIRST[0][2]))
    project.model("bare", MODELS["bare"], materialized="incremental", unique_key="id")
    project.run("-s", "bare")

    assert "vanishing-keys" in project.dbt("run", "--full-refresh", "-s", "bare").message["bare"]
    assert amounts(project, "bare") == {"bare": {1: 10, 2: 21, 9: 90}}


@pytest.mark.any_engine
def test_a_cast_that_changes_a_key_is_no_loss(project):
    project.sql("create table {bronze}.events (code varchar, price double, synced timestamp)")
    declare(project)
    project.sql("insert into {bronze}.events values ('007', 1.255, '2026-01-01 08:00:00')")
    casts = [
        "code::int::varchar",
        "price::bigint::varchar",
        "price::decimal(10, 2)",
        "price::int",
        "code::int",
    ]
    for number, cast in enumerate(casts):
        sql = f"select {cast} as k, synced from {EVENTS}"
        project.model(f"m{number}", sql, materialized="incremental", unique_key="k")
    project.run()
    assert is_in_order(project)


def test_a_purge_that_cannot_look_for_late_rows_removes_nothing(project, double):
    events(project, "plain", bronze_retention_days=30)
    project.run()
    purge = ("purge", "--apply", "--as-of", "2026-02-01")
    double.fail("bronzeguard: sum_rows")
    failed = project.cli(*purge)
    assert failed.code == 2 and "could not look for late rows" in failed.output, failed
    assert project.count("{bronze}.events") == 3

    double.reset_faults()
    assert project.cli(*purge).code == 0
    assert project.count("{bronze}.events") == 1

"""What a microbatch run may not take: most of the table, part of a total, or part of a day."""

import datetime

import pytest
from harness.history import UNDECLARED, allow, open_permits

DAYS = [f"2026-01-0{day}" for day in range(1, 6)]
BACKFILL = ("--event-time-start", DAYS[0], "--event-time-end", "2026-01-06")
STAGED = "{{ ref('staged') }}"
ROWS = f"select * from {STAGED}"
TOTALS = f"select happened_at, sum(amount) as amount from {STAGED} group by 1"
# Over several windows at once it gives fewer rows than dbt gets, so only an audit can judge it.
LAST_OF_DAY = f"{ROWS} qualify row_number() over (partition by id order by happened_at desc) = 1"
TODAY = datetime.datetime.now(datetime.UTC).date()
RECENT = [str(TODAY - datetime.timedelta(days=back)) for back in (4, 3, 2, 1)]


def orders(project, days=DAYS[:4], **meta):
    """The ids 0 to 9 on each day."""
    project.source("orders", "id integer, amount integer, day date", **meta)
    for day in days:
        load(project, day)
    staged = "select id, amount, cast(day as timestamp) as happened_at from {{ source('crm', 'orders') }}"
    project.model("staged", staged, event_time="happened_at")


def load(project, day, rows=10):
    project.load("orders", day, [(id, 1, day) for id in range(rows)])


def windows(project, name, sql, begin=DAYS[0], **config):
    config |= {"event_time": "happened_at", "batch_size": "day", "begin": begin, "concurrent_batches": False}
    project.model(name, sql, materialized="incremental", incremental_strategy="microbatch", **config)


def stopped(project, rule, *args):
    """The models that failed, each by this rule."""
    result = project.dbt("run", *args)
    names = sorted(name for name, status in result.status.items() if status != "success")
    assert result.log.count(f"[{rule}]") >= len(names) > 0, result
    return names


def events(project, model):
    return [event["kind"] for event in project.cli("log", "-s", model, "--format", "json").json["events"]]


def backups(project):
    return project.count("{state}.backups")


def test_the_brake_stops_an_edit_that_empties_the_windows(project):
    orders(project)
    models = {"plain": ROWS, "ranked": LAST_OF_DAY}

    def edit(where):
        for name, sql in models.items():
            windows(project, name, f"select * from ({sql}) as given where {where}")
        return lambda: [project.count(name) for name in models]

    edit("true")
    project.run(*BACKFILL)
    counts = edit("id < 5")
    project.run(*BACKFILL)
    assert (counts(), backups(project)) == ([20, 20], 0)

    edit("id < 1")
    assert stopped(project, "large-delete", *BACKFILL) == ["plain", "ranked"]
    assert counts() == [20, 20]
    assert (events(project, "plain"), events(project, "ranked")) == (["refused"], ["undone"])

    assert allow(project, *models).count("removes 16 of the table's 20 rows") == 2
    project.run(*BACKFILL)
    assert (counts(), open_permits(project)) == ([4, 4], [])
    assert project.cli("status", "--strict").code == 0
    for name in models:
        assert project.cli("restore", name).code == 0
    assert counts() == [20, 20]


@pytest.mark.any_engine
def test_the_brake_stops_a_short_reload_whatever_else_has_landed(project):
    orders(project, RECENT[:3])
    models = {"plain": {}, "unrehearsed": {"bronze_rehearse": "never"}, "free": {"bronze_max_delete": "100%"}}
    for name, meta in models.items():
        windows(project, name, ROWS, RECENT[0], lookback=5, meta=meta)
    project.run()

    for day in RECENT[:3]:
        load(project, day, 1)
    load(project, RECENT[3], 50)
    assert stopped(project, "large-delete") == ["plain", "unrehearsed"]
    assert [project.count(name) for name in models] == [30, 30, 53]
    warnings = project.cli("status", "--format", "json").json["warnings"]
    assert [warning.split(":")[0] for warning in warnings] == ["plain", "unrehearsed"]

    for day in RECENT[:3]:
        load(project, day)
    project.run()
    assert [project.count(name) for name in models] == [80, 80, 80]
    assert project.cli("status", "--strict").code == 0


@pytest.mark.engines("duckdb")
def test_a_load_that_may_shrink_asks_until_its_windows_are_refilled(project):
    orders(project, [], bronze_location="landing/{batch}.csv")

    def land(rows, *flags):
        for day in DAYS[:3]:
            lines = "".join(f"{id},1,{day}\n" for id in range(rows))
            project.write(f"landing/{day}.csv", "id,amount,day\n" + lines)
            assert project.cli("load", "crm.orders", "--batch", day, *flags).code == 0

    land(10)
    windows(project, "plain", ROWS)
    windows(project, "ranked", LAST_OF_DAY)
    project.run(*BACKFILL)
    land(1, "--allow-shrink")
    project.run()
    project.run(*BACKFILL)
    assert (project.count("plain"), project.count("ranked")) == (3, 3)


def test_a_total_is_not_computed_again_without_its_lost_rows(project):
    orders(project, DAYS[:3])
    project.insert("orders", DAYS[1], [(10, 5, DAYS[0])])
    windows(project, "totals", TOTALS)
    project.run(*BACKFILL)
    project.delete("orders", DAYS[0])

    def amounts():
        return [amount for _, amount in project.rows("totals", "happened_at, amount")]

    assert stopped(project, "purged-window", *BACKFILL) == ["totals"]
    assert amounts() == [15, 10, 10]

    # The lost batch has no part in a later day, which a late row may change.
    project.insert("orders", DAYS[2], [(10, 7, DAYS[1])])
    project.run("--event-time-start", DAYS[1], *BACKFILL[2:])
    assert amounts() == [15, 17, 10]

    allow(project, "totals")
    project.run(*BACKFILL)
    assert amounts() == [5, 17, 10]

    # Nor is a window refused again, once it reflects the loss.
    project.insert("orders", DAYS[3], [(10, 1, DAYS[2])])
    project.run(*BACKFILL)
    assert amounts() == [5, 17, 11]


@pytest.mark.any_engine
def test_a_lookback_changes_totals_until_its_undeclared_input_shrinks(project):
    orders(project, RECENT, **UNDECLARED)
    windows(project, "totals", TOTALS, RECENT[0], lookback=3)
    project.run()
    project.insert("orders", RECENT[3], [(10, 5, RECENT[2])])
    assert "other values" not in project.run().log
    project.insert("orders", RECENT[3], [(10, 5, RECENT[0])])
    assert "other values" in project.run("--event-time-start", RECENT[0], "--event-time-end", str(TODAY)).log

    project.delete("orders", RECENT[2], "id < 9")
    assert stopped(project, "purged-window") == ["totals"]
    assert project.rows("totals", "sum(amount)") == [(50,)]


def test_new_rows_do_not_vouch_for_an_undeclared_input(project):
    orders(project, **UNDECLARED)
    windows(project, "plain", ROWS)
    # One id is on two days, so that its rehearsal alone would look like a loss.
    repeats = "partition by id, case when id > 0 then happened_at end order by happened_at"
    windows(project, "ranked", f"{ROWS} qualify row_number() over ({repeats}) = 1")
    project.run(*BACKFILL)
    project.insert("orders", DAYS[3], [(10, 1, DAYS[1])])
    project.run(*BACKFILL)
    assert (project.count("plain"), project.count("ranked"), backups(project)) == (41, 41, 0)

    project.delete("orders", DAYS[1], "id between 1 and 8")
    load(project, DAYS[4])
    assert stopped(project, "purged-window", *BACKFILL) == ["plain", "ranked"]
    assert (project.count("plain"), project.count("ranked")) == (41, 41)

    allow(project, "plain", "ranked")
    project.run(*BACKFILL)
    assert (project.count("plain"), project.count("ranked"), open_permits(project)) == (43, 43, [])


@pytest.mark.any_engine
def test_a_joined_tables_lost_batch_counts_in_any_window(project):
    orders(project, DAYS[1:4])
    project.source("names")
    project.load("names", DAYS[0], [(0, "ann")])
    project.load("names", DAYS[1], [(1, "bob")])
    names = "(select id, name from {{ source('crm', 'names') }}) as names"
    windows(
        project, "named", f"select * from (select * from {STAGED}) as orders left join {names} using (id)"
    )
    later = ("--event-time-start", DAYS[1], *BACKFILL[2:])
    project.run(*later)
    project.delete("names", DAYS[0])

    project.run()
    assert stopped(project, "purged-window", *later) == ["named"]
    assert project.count("named", "name = 'ann'") == 3


@pytest.mark.any_engine
def test_with_no_backup_a_loss_that_was_not_foreseen_is_reported(project):
    orders(project)
    meta = {"bronze_rehearse": "never"}
    windows(project, "plain", ROWS, meta=meta)
    project.run(*BACKFILL)
    windows(project, "plain", f"{ROWS} where id < 1", meta=meta)

    assert stopped(project, "large-delete", *BACKFILL, "--vars", {"bronze_backup_days": 0}) == ["plain"]
    assert "could not be stopped in time" in project.cli("status").stdout
    windows(project, "plain", ROWS)
    project.run("--full-refresh", *BACKFILL)
    assert (project.count("plain"), project.cli("status", "--strict").code) == (40, 0)

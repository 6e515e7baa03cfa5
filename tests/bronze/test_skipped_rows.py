"""A filter can skip some rows of a batch and take the others. `purge` and its task must spare that batch.

Each model has a Bronze table of its own, so that one dbt run plays a case and its near misses.
"""

import pytest
from harness.project import HOOKS
from harness.purging import BY_TIME, A, B, C, edit, follow, ids, plain, purge, warned

SINCE = "{{ var('since', 0) }}"
LATEST = "qualify row_number() over (partition by id order by day desc) = 1"
COLUMNS = "id integer, day integer, amount integer"
# Each has `day` 10 as its highest after batch A, and then takes days from 8 on.
FILTERS = {
    "clock": f"day >= {SINCE}",
    "computed": "day * 2 >= (select max(twice) - 4 from {{ this }})",
    "two_part": f"{BY_TIME} and day >= {SINCE}",
    "in_macro": "{{ recent() }}",
}


def model(project, name, sql, where, **config):
    """`sql` has the placeholders SOURCE and FILTER."""
    sql = sql.replace("SOURCE", f"{{{{ source('crm', '{name}') }}}}")
    block = f"{{% if is_incremental() %}} and {where} {{% endif %}}"
    project.model(name, sql.replace("FILTER", block), materialized="incremental", **config)


def latest(project, name, where=FILTERS["clock"], **config):
    project.source(name, COLUMNS, bronze_retention_days=30)
    sql = (
        f"select *, day * 2 as twice, current_timestamp as seen from SOURCE where amount > 0 FILTER {LATEST}"
    )
    model(project, name, sql, where, unique_key="id", **config)


def daily(project, name, having="", where=FILTERS["clock"]):
    project.source(name, COLUMNS, bronze_retention_days=30)
    sql = f"select day, count(*) as sales from SOURCE where amount > 0 FILTER group by day {having}"
    model(project, name, sql, where, unique_key="day")


def run(project, since=8, *args):
    return project.run("--vars", f"{{since: {since}}}", *args)


def spared(project):
    return {table: batches for table, batches in purge(project).items() if batches}


def test_a_row_that_came_too_late_for_a_watermark_stays_in_bronze(project):
    """The column `name` stands for an event's own time."""
    by_event = "name > (select max(name) from {{ this }})"
    newest = """(select * from {{ source('crm', 'superseded') }}
        qualify row_number() over (partition by id order by name desc) = 1)"""
    plain(project, "keyed", by_event, unique_key="id")
    plain(project, "keyless", by_event, "id, name")
    plain(project, "filtered", by_event, rows="(select * from {{ source('crm', 'filtered') }} where id > 0)")
    plain(project, "superseded", by_event, rows=newest, unique_key="id")
    plain(project, "in_time", by_event, rows="(select * from {{ source('crm', 'in_time') }} where id <> 4)")
    plain(project, "later_purged", by_event, unique_key="id")
    project.declare("later_purged")
    late = ["keyed", "keyless", "filtered", "later_purged"]
    for table in [*late, "superseded", "in_time"]:
        project.load(table, A, [(1, "b"), (2, "c")])
    project.run()
    for table in late:
        project.load(table, B, [(3, "d"), (4, "a")])
    project.load("superseded", B, [(3, "d"), (2, "a")])
    project.load("in_time", B, [(3, "d"), (4, "e")])
    project.run()
    project.declare("later_purged", bronze_retention_days=30)

    assert sorted(warned(project)) == ["keyed", "keyless"]
    assert purge(project) == {key: [B] for key in late} | {
        "later_purged": [A, B],
        "superseded": [],
        "in_time": [],
    }
    project.run()
    assert purge(project) == {key: [B] for key in late} | {"superseded": [], "in_time": []}

    edit(project, "keyed", by_event, unique_key="id", meta={"bronze_missing_history": "keep"})
    project.run("-s", "keyed", "--full-refresh")
    edit(project, "keyless", "id not in (select id from {{ this }}) or " + by_event, "id, name")
    project.run("-s", "keyless")
    assert ids(project, "keyed") == ids(project, "keyless") == [1, 2, 3, 4]
    assert [table for table, batches in sorted(purge(project).items()) if batches] == [
        "filtered",
        "later_purged",
    ]


def test_a_late_update_stays_in_bronze_whatever_the_filter(project):
    project.write("macros/recent.sql", f"{{% macro recent() %}} day >= {SINCE} {{% endmacro %}}")
    for name, where in FILTERS.items():
        latest(project, name, where)
    harmless = {
        "in_time": [(1, 9, 6)],
        "unwanted": [(4, 2, 0)],
        "older": [(2, 4, 6)],
        "repeated": [(1, 3, 5)],
    }
    for name in harmless:
        latest(project, name)
    for name in [*FILTERS, *harmless]:
        project.load(name, A, [(1, 3, 5), (2, 10, 5)])
    run(project)
    for name, rows in ({key: [(1, 4, 6)] for key in FILTERS} | harmless).items():
        project.load(name, B, [*rows, (3, 11, 5)])
    run(project)

    assert sorted(warned(project)) == sorted(FILTERS)
    assert spared(project) == {key: [B] for key in FILTERS}
    assert project.rows("clock", "id, amount") == [(1, 5), (2, 5), (3, 5)]

    run(project, 4, "-s", "clock")
    assert project.rows("clock", "id, amount") == [(1, 6), (2, 5), (3, 5)]
    assert sorted(spared(project)) == ["computed", "in_macro", "two_part"]


def test_a_row_that_a_total_lacks_stays_in_bronze(project):
    late = {"late": [(5, 3, 5)], "threshold": [(5, 3, 5)], "in_time": [(5, 10, 5)], "unwanted": [(5, 3, 0)]}
    for name in late:
        daily(project, name, "having count(*) > 1" if name == "threshold" else "")
        project.load(name, A, [(1, 3, 5), (2, 10, 5), (4, 10, 5)])
    run(project)
    for name, rows in late.items():
        project.load(name, B, [*rows, (3, 11, 5)])
    run(project)
    assert project.rows("in_time") == [(3, 1), (10, 3), (11, 1)]
    assert spared(project) == {"late": [B], "threshold": [B]}

    # Day 11 is now partly gone, and that is no reason to spare the next batch.
    project.load("in_time", C, [(6, 14, 5)])
    run(project, 12)
    assert spared(project) == {"late": [B], "threshold": [B]}
    assert project.rows("in_time") == [(3, 1), (10, 3), (11, 1), (14, 1)]


@pytest.mark.any_engine
def test_rows_that_wait_for_their_turn_go_once_they_have_had_it(project):
    daily(project, "sales", where=f"day = {SINCE}")
    project.load("sales", A, [(1, 7, 5)])
    run(project, 7)
    project.load("sales", B, [(2, 8, 5), (3, 9, 5)])
    run(project, 8)
    assert spared(project) == {"sales": [B]}

    run(project, 9)
    assert (spared(project), project.rows("sales")) == ({}, [(7, 1), (8, 1), (9, 1)])


@pytest.mark.any_engine
def test_what_was_skipped_before_the_hooks_is_found_by_the_first_run(project):
    project.configure(models={})
    latest(project, "sales")
    for batch, rows in [(A, [(1, 3, 5)]), (B, [(1, 4, 6), (2, 9, 5)]), (C, [(3, 10, 5)])]:
        project.load("sales", batch, rows)
        run(project)
    project.configure(models={"shop": HOOKS})
    assert project.cli("init").code == 0
    assert spared(project) == {"sales": [A, B, C]}

    run(project)
    assert f"may have passed over rows of batch {B}" in project.cli("purge").stdout
    assert spared(project) == {"sales": [B]}


@pytest.mark.engines("duckdb")
def test_a_filter_that_cannot_be_tried_spares_its_batches_and_the_run_goes_on(project):
    latest(project, "costly", meta={"bronze_rehearse": "never"})
    latest(project, "archived", meta={"bronze_rehearse": "never"})
    latest(project, "tried")
    for name in ("archived", "tried"):
        project.declare(name, bronze_retention_days=30, bronze_archive="archive")
    project.source("broken", COLUMNS, bronze_retention_days=30)
    checked = "case when amount < 0 then error('no such amount') else amount end as amount"
    model(project, "broken", f"select id, {checked} from SOURCE where true FILTER", FILTERS["clock"])
    for name in ("costly", "archived", "tried", "broken"):
        project.load(name, A, [(1, 3, 5)])
    run(project)
    for name in ("costly", "archived", "tried", "broken"):
        project.load(name, B, [(2, 9, 5), (3, 4, -1), (4, 4, 5)])

    log = run(project).log

    assert "no such amount" in log and "Set bronze_archive" in log
    assert ids(project, "costly") == ids(project, "broken") == [1, 2]
    assert spared(project) == {"costly": [B], "tried": [B], "broken": [B]}


@pytest.mark.any_engine
def test_a_trial_sends_none_of_the_writes_of_a_rebuild(project):
    project.sql("create table {bronze}.notes as select 1 as id")
    latest(project, "sales")
    project.load("sales", A, [(1, 3, 5)])
    run(project)
    file = project.root / "models/sales.sql"
    empty = f"{{% do run_query('delete from {project.bronze}.notes') %}}"
    file.write_text(f"{{% if execute and not is_incremental() %}} {empty} {{% endif %}} {file.read_text()}")
    project.load("sales", B, [(2, 9, 5)])
    run(project)

    assert (project.count("{bronze}.notes"), ids(project, "sales"), spared(project)) == (1, [1, 2], {})


@pytest.mark.any_engine
def test_a_model_that_deletes_its_last_days_in_a_hook_is_not_held_up(project):
    hook = f"{{% if is_incremental() %}} delete from {{{{ this }}}} where day >= {SINCE} {{% endif %}}"
    project.source("sales", COLUMNS, bronze_retention_days=30)
    sql = "select day, sum(amount) as amount from SOURCE where true FILTER group by day"
    model(project, "sales", sql, "day > (select max(day) - 0 from {{ this }})", pre_hook=hook)
    project.load("sales", A, [(1, 3, 5), (2, 9, 5)])
    run(project)
    project.load("sales", B, [(3, 9, 5)])
    run(project)
    run(project)

    assert (project.rows("sales"), warned(project), spared(project)) == ([(3, 5), (9, 10)], {}, {})


@pytest.mark.any_engine
def test_the_advice_brings_the_skipped_rows_in(project):
    latest(project, "sales")
    project.load("sales", A, [(1, 3, 5)])
    run(project)
    project.load("sales", B, [(1, 4, 6), (2, 9, 5)])
    run(project)

    follow(project, warned(project)["sales"])

    assert (project.rows("sales", "id, amount"), warned(project), spared(project)) == (
        [(1, 6), (2, 5)],
        {},
        {},
    )

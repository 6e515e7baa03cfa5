"""A filter can skip some rows of a batch and take the others. `purge` and its task must spare that batch.

Each model has a Bronze table of its own, so that one dbt run plays a case and its near misses.
"""

import datetime

import pytest
from harness.project import HOOKS
from harness.purging import BY_BATCH, BY_TIME, A, B, C, edit, follow, ids, plain, purge, warned

SINCE = "{{ var('since', 0) }}"
LATEST = "qualify row_number() over (partition by id order by day desc) = 1"
COLUMNS = "id integer, day integer, amount integer"
# After batch A, whose highest `day` is 10, each takes a new key of day 11 and skips an update of day 4.
FILTERS = {
    "clock": f"day >= {SINCE}",
    "computed": "day * 2 >= (select max(twice) - 4 from {{ this }})",
    "two_part": f"{BY_TIME} and day >= {SINCE}",
    "in_macro": "{{ recent() }}",
    "watermark": "day > (select max(day) from {{ this }})",
    "new_keys": "id not in (select id from {{ this }})",
}


def model(project, name, sql, where, **config):
    """`sql` has the placeholders SOURCE and FILTER."""
    sql = sql.replace("SOURCE", f"{{{{ source('crm', '{name}') }}}}")
    block = f"{{% if is_incremental() %}} and {where} {{% endif %}}"
    project.model(name, sql.replace("FILTER", block), materialized="incremental", **config)


def latest(project, name, where=FILTERS["clock"], **config):
    project.source(name, COLUMNS, bronze_retention_days=30)
    columns = "*, day * 2 as twice, current_timestamp as seen, random() as luck"
    sql = f"select {columns} from SOURCE where amount > 0 FILTER {LATEST}"
    model(project, name, sql, where, unique_key="id", **config)


def daily(project, name, having="", where=FILTERS["clock"]):
    project.source(name, COLUMNS, bronze_retention_days=30)
    sql = f"select day, count(*) as sales from SOURCE where amount > 0 FILTER group by day {having}"
    model(project, name, sql, where, unique_key="day")


def joined(name, partners):
    return f"{{{{ source('crm', '{name}') }}}} as o join {{{{ source('crm', '{partners}') }}}} p using (name)"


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

    assert sorted(warned(project)) == ["filtered", "keyed", "keyless"]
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
    assert sorted(spared(project)) == sorted(set(FILTERS) - {"clock"})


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
    assert f"would take more from batch {B}" in project.cli("purge").stdout
    assert spared(project) == {"sales": [B]}


@pytest.mark.engines("duckdb")
def test_a_filter_that_cannot_be_tried_spares_its_batches_and_the_run_goes_on(project):
    latest(project, "costly", meta={"bronze_rehearse": "never"}, pre_hook="select 1")
    latest(project, "archived", meta={"bronze_rehearse": "never"})
    latest(project, "tried")
    for name in ("archived", "tried"):
        project.declare(name, bronze_retention_days=30, bronze_archive="archive")
    project.source("broken", COLUMNS, bronze_retention_days=30)
    checked = "case when amount < 0 then error('no such amount') else amount end as amount"
    model(
        project,
        "broken",
        f"select id, {checked} from SOURCE where true FILTER",
        FILTERS["clock"],
        pre_hook="select 1",
    )
    for name in ("costly", "archived", "tried", "broken"):
        project.load(name, A, [(1, 3, 5)])
    run(project)
    for name in ("costly", "archived", "tried", "broken"):
        project.load(name, B, [(2, 9, 5), (3, 4, -1), (4, 4, 5)])

    log = run(project).log

    assert "no such amount" in log and "Set bronze_archive" in log
    assert ids(project, "costly") == ids(project, "broken") == [1, 2]
    assert spared(project) == {"costly": [B], "tried": [B], "broken": [B]}


def test_a_filter_that_needs_what_a_pre_hook_makes_is_tried_on_the_table_in_the_next_run(project):
    hook = f"create or replace temporary table first_day as select {SINCE} as day"
    for name in ("late", "in_time"):
        where = f"day >= (select day from {name}_first_day)"
        latest(project, name, where, pre_hook=hook.replace("first_day", f"{name}_first_day"))
        project.load(name, A, [(1, 3, 5)])
    run(project)
    for name, day in [("late", 4), ("in_time", 9)]:
        project.load(name, B, [(2, day, 5)])
    run(project)
    run(project)

    assert (ids(project, "in_time"), warned(project), spared(project)) == ([1, 2], {}, {"late": [B]})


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


@pytest.mark.any_engine
def test_a_late_row_is_found_after_the_batches_before_it_are_purged(project):
    latest(project, "latest", FILTERS["watermark"])
    daily(project, "counts")
    for name in ("latest", "counts"):
        project.load(name, A, [(1, 3, 5), (2, 10, 5)])
    run(project)
    assert spared(project) == {}
    # The late row's count is 1, as the table's is.
    for name in ("latest", "counts"):
        project.load(name, B, [(3, 3, 5), (4, 11, 5)])
    run(project)
    run(project)

    assert spared(project) == {"latest": [B], "counts": [B]}
    assert (ids(project, "latest"), project.rows("counts")[0]) == ([1, 2, 4], (3, 1))


@pytest.mark.any_engine
def test_a_filter_on_the_load_is_tried_unless_it_is_a_plain_watermark(project):
    by_day = "cast(loaded_at as date) > (select max(cast(loaded_at as date)) from {{ this }})"
    plain(project, "by_day", by_day)
    plain(project, "by_var", f"batch_id = '{SINCE}'", "id")
    plain(
        project,
        "own_clock",
        BY_TIME.replace("loaded_at >", "s.loaded_at >"),
        "id, now() as loaded_at",
        rows="{{ source('crm', 'own_clock') }} as s",
    )
    plain(project, "plain", BY_TIME)
    newest = "(select max(batch_id) from {{ source('crm', 'newest') }})"
    for name, batch in [("always_by_var", f"'{SINCE}'"), ("newest", newest)]:
        project.source(name, bronze_retention_days=30)
        sql = f"select id from {{{{ source('crm', '{name}') }}}} where batch_id = {batch}"
        project.model(name, sql, materialized="incremental", unique_key="id")
    names = ["by_day", "by_var", "own_clock", "plain", "always_by_var", "newest"]
    for name in names:
        project.load(name, A, [(1, "a")], A)
    run(project, f"'{A}'")
    for name in names:
        project.load(name, B, [(2, "b")], f"{A} 12:00:00")
        project.load(name, C, [(3, "c")], C)
    run(project, f"'{C}'")

    skipping = {name: [B] for name in ("by_day", "by_var", "always_by_var", "newest")}
    assert spared(project) == skipping | {"own_clock": [B, C]}

    run(project, f"'{B}'", "-s", "by_var", "always_by_var")
    assert ids(project, "by_var") == ids(project, "always_by_var") == ids(project, "plain") == [1, 2, 3]
    assert {"by_var", "always_by_var"}.isdisjoint(spared(project))


@pytest.mark.any_engine
def test_two_sources_under_one_watermark(project):
    for name in ("north", "south", "orders", "buyers", "sales", "sellers"):
        project.source(name, bronze_retention_days=30)
        project.load(name, A, [(1, "a")])
    both = "(select * from {{ source('crm', 'north') }} union all select * from {{ source('crm', 'south') }})"
    edit(project, "regions", BY_BATCH, rows=both)
    for name, partners in [("orders", "buyers"), ("sales", "sellers")]:
        rows = joined(name, partners)
        edit(project, name, f"o.{BY_BATCH}", "o.id, o.batch_id, p.id as partner", rows, unique_key="id")
    project.run()
    project.load("north", B, [(2, "b")])
    project.load("orders", B, [(2, "late"), (3, "a")])
    project.load("sales", B, [(2, "b")])
    project.load("sellers", B, [(2, "b")])
    project.run()
    project.load("south", B, [(3, "b")])
    project.load("buyers", C, [(2, "late")])
    project.load("sellers", C, [(3, "unsold")])
    project.run()

    assert sorted(warned(project)) == ["orders", "regions"]
    assert spared(project) == {"south": [B], "orders": [B], "buyers": [C]}


@pytest.mark.any_engine
def test_a_filter_outside_is_incremental_cannot_be_tried(project):
    highest = "run_query('select max(day) from ' ~ this)[0][0] if execute and load_relation(this) else 0"
    project.write("macros/highest.sql", f"{{% macro highest() %}} {{{{ {highest} }}}} {{% endmacro %}}")
    filters = {
        "in_sql": f"{{% if load_relation(this) %}} where {FILTERS['watermark']} {{% endif %}}",
        "in_jinja": f"where day > {{{{ {highest} }}}}",
        "in_macro": "where day > {{ highest() }}",
    }
    for name, where in filters.items():
        project.source(name, COLUMNS, bronze_retention_days=30)
        sql = f"select * from {{{{ source('crm', '{name}') }}}} {where}"
        project.model(name, sql, materialized="incremental")
        project.load(name, A, [(1, 5, 5)])
    run(project)
    for name in filters:
        project.load(name, B, [(2, 4, 5), (3, 6, 5)])

    assert "reads its own table outside is_incremental()" in run(project).log
    assert (ids(project, "in_macro"), spared(project)) == ([1, 3], {name: [B] for name in filters})


def test_a_model_that_adds_to_its_own_totals_is_judged_by_its_watermark(project):
    new = "select id, sum(amount) as amount, max(day) as day from SOURCE as s where true FILTER group by id"
    sql = f"""select n.id, n.day,
            n.amount {{% if is_incremental() %}} + coalesce(t.amount, 0) {{% endif %}} as amount
        from ({new}) as n
        {{% if is_incremental() %}} left join {{{{ this }}}} as t on t.id = n.id {{% endif %}}"""
    for name in ("in_time", "late"):
        project.source(name, COLUMNS, bronze_retention_days=30)
        model(project, name, sql, f"s.{FILTERS['watermark']}", unique_key="id")
        project.load(name, A, [(1, 5, 100)])
    run(project)
    assert spared(project) == {}
    project.load("in_time", B, [(1, 6, 20)])
    project.load("late", B, [(1, 6, 20), (1, 4, 3)])
    run(project)

    assert project.rows("in_time", "amount") == project.rows("late", "amount") == [(120,)]
    assert spared(project) == {"late": [B]}


def test_rows_whose_partners_were_purged_stay_in_bronze(project):
    for name, partners in [("orders", "buyers"), ("sales", "sellers")]:
        for table in (name, partners):
            project.source(table, bronze_retention_days=30)
            project.load(table, A, [(1, "a")])
        rows = joined(name, partners)
        edit(project, name, f"o.{BY_BATCH}", "o.id, o.batch_id", rows, unique_key="id")
    project.run()
    assert spared(project) == {}
    for table in ("orders", "sales", "sellers"):
        project.load(table, B, [(2, "a")])
    project.load("sellers", C, [(3, "unsold")])

    assert "orders: a join drops rows of batch" in project.run().log
    project.run()
    assert (ids(project, "orders"), ids(project, "sales"), spared(project)) == ([1], [1, 2], {"orders": [B]})


@pytest.mark.any_engine
def test_with_no_key_a_late_row_counts_even_if_the_table_has_its_twin(project):
    for name, columns in [("every", "id, name"), ("unique", "distinct id, name")]:
        plain(project, f"{name}_row", "name > (select max(name) from {{ this }})", columns)
        project.load(f"{name}_row", A, [(1, "a")])
    project.run()
    for name in ("every_row", "unique_row"):
        project.load(name, B, [(1, "a"), (2, "b")])
    project.run()

    assert (ids(project, "every_row"), spared(project)) == ([1, 2], {"every_row": [B]})


@pytest.mark.any_engine
def test_a_late_row_of_a_known_key_is_spared_where_it_would_change_the_keys_row(project):
    totals = "select id, sum(amount) as amount, {}(loaded_at) as loaded_at from SOURCE where true"
    sales = "(select * from SOURCE where amount > 0 FILTER) as sales"
    refunds = "(select id, amount as refund from SOURCE where amount < 0) as refunds"
    models = {
        "by_first_load": (
            f"select * from ({totals.format('min')} group by id) as t where true FILTER",
            BY_TIME,
        ),
        "by_last_load": (
            f"select * from ({totals.format('max')} group by id) as t where true FILTER",
            BY_TIME,
        ),
        "of_new_rows": (f"{totals.format('max')} FILTER group by id", BY_TIME),
        "of_new_keys": (f"{totals.format('min')} FILTER group by id", FILTERS["new_keys"]),
        "first_seen": (
            "select id, min(day) as day from SOURCE where true FILTER group by id",
            FILTERS["new_keys"],
        ),
        "self_joined": (
            f"select * from {sales} left join {refunds} using (id)",
            BY_TIME,
        ),
    }
    for name, (sql, where) in models.items():
        project.source(name, COLUMNS, bronze_retention_days=30)
        model(project, name, sql, where, unique_key="id")
    for batch, rows in [(A, [(1, 1, 5)]), (B, [(1, 2, -2), (2, 2, 5)])]:
        for name in models:
            project.load(name, batch, rows)
        project.run()

    spared = {"by_first_load": [A, B], "of_new_keys": [B], "of_new_rows": [A, B], "self_joined": [B]}
    assert sorted(warned(project)) == ["of_new_keys", "of_new_rows"]
    assert purge(project) == {name: spared.get(name, []) for name in models}


@pytest.mark.any_engine
def test_late_rows_that_a_pre_hook_makes_room_for_are_taken_in(project):
    last_day = "delete from {{ this }} where day >= (select max(day) from {{ this }})"
    hook = f"{{% if is_incremental() %}} {last_day} {{% endif %}}"
    totals = "select day, sum(amount) as amount from SOURCE where true FILTER group by day"
    later = "day > (select coalesce(max(day), 0) from {{ this }})"
    for name, pre_hook in [("made_room", hook), ("skips", "select 1")]:
        project.source(name, COLUMNS, bronze_retention_days=30)
        model(project, name, totals, later, pre_hook=pre_hook)
    for day, batch in enumerate([A, B, C], start=1):
        for name in ("made_room", "skips"):
            project.load(name, batch, [(day, day, 5), (day, day - 1, 1)])
        project.run()

    assert project.rows("made_room") == [(0, 1), (1, 6), (2, 6), (3, 5)]
    assert purge(project) == {"made_room": [C], "skips": [B, C]}


def test_a_row_that_a_clock_holds_back_is_spared(project):
    soon = str(datetime.date.today() + datetime.timedelta(days=2))
    done = "select * from SOURCE where day < current_date"
    for name in ("by_load", "fed", "none_held"):
        project.source(name, "id integer, day date", bronze_retention_days=30)
        fed = done.replace("SOURCE", f"{{{{ bronzeguard.read(source('crm', '{name}')) }}}}")
        model(project, name, f"{done} FILTER" if name == "by_load" else fed, BY_TIME, unique_key="id")
        project.load(name, A, [(1, A)])
    project.run()
    for name, day in [("by_load", soon), ("fed", soon), ("none_held", B)]:
        project.load(name, B, [(2, B), (3, day)])
    project.run()

    assert list(warned(project)) == ["fed"]
    assert purge(project) == {"by_load": [B], "fed": [A, B], "none_held": []}


@pytest.mark.any_engine
def test_a_history_of_full_extracts_lacks_no_row_that_it_has_already(project):
    newest = """select id, day, loaded_at from SOURCE as s
        where batch_id = (select max(batch_id) from SOURCE) FILTER"""
    changed = "not exists (select 1 from {{ this }} as t where t.id = s.id and t.day = s.day)"
    for name in ("history", "first_seen"):
        project.source(name, COLUMNS, bronze_retention_days=30)
    model(project, "history", newest, changed)
    model(project, "first_seen", newest, FILTERS["new_keys"], unique_key="id")
    for day, batch in enumerate([A, B, C]):
        for name in ("history", "first_seen"):
            project.load(name, batch, [(1, 0, 0), (2, day, 0), (3 + day, 0, 0)])
        project.run()

    assert (project.count("history"), warned(project)) == (7, {})
    assert purge(project) == {"history": [], "first_seen": []}

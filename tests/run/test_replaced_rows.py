"""A `delete+insert` or a pre-hook that replaces many rows at once, as those of a day."""

import pytest
from harness.abc import CUSTOMERS, NEWEST, abc, purge_a, warnings
from harness.purging import BY_TIME, A, B, C, follow, ids, purge, warned

D = "2026-01-04"
BY_DAY = {"materialized": "incremental", "unique_key": "day", "incremental_strategy": "delete+insert"}
THE_DAY = "date '2026-01-01' as day"
AGAIN = "{% if is_incremental() %} delete from {{ this }} where day >= '2026-01-01' {% endif %}"


def filtered(name, where=BY_TIME, columns="*"):
    source = f"{{{{ source('crm', '{name}') }}}}"
    return f"select {columns} from {source} {{% if is_incremental() %}} where {where} {{% endif %}}"


def events(project, name, where=BY_TIME, columns="*", rest="", **config):
    project.source(name, "id integer, day date", bronze_retention_days=30)
    project.model(name, f"{filtered(name, where, columns)} {rest}", **BY_DAY | config)
    project.load(name, A, [(1, A), (2, A), (3, A)])


def test_purge_spares_the_rows_that_a_late_one_has_replaced(project):
    events(project, "late")
    events(project, "by_id", "id > 3", "id, day")
    events(project, "ranked", rest=NEWEST)
    events(project, "delivered_again")
    events(
        project,
        "whole_days",
        f"day in (select day from {{{{ source('crm', 'whole_days') }}}} where {BY_TIME})",
    )
    events(project, "in_order")
    project.run()
    for name in ("late", "by_id", "whole_days"):
        project.load(name, B, [(4, A), (5, B), (6, B)])
    project.load("ranked", B, [(1, A), (2, A)])
    project.load("delivered_again", B, [(1, A), (2, A)])
    project.load("in_order", B, [(5, B)])
    project.run()
    project.run()

    advice = warned(project)
    assert sorted(advice) == ["by_id", "late", "ranked"]
    assert {name for name, left in purge(project).items() if A in left} == set(advice)
    assert "set bronze_missing_history: keep" in warned(project)["late"]
    project.write(
        "models/late.yml",
        {"models": [{"name": "late", "config": {"meta": {"bronze_missing_history": "keep"}}}]},
    )
    follow(project, advice["late"])
    assert ids(project, "late") == [1, 2, 3, 4, 5, 6]
    assert "late" not in warned(project)
    assert A not in purge(project)["late"]


@pytest.mark.any_engine
def test_a_late_line_of_an_order_is_told_from_an_update(project):
    for name in ("lines", "updates"):
        project.source(name, "id integer, line integer", bronze_retention_days=30)
        project.model(name, filtered(name), **BY_DAY | {"unique_key": "id"})
        project.load(name, A, [(1, 1)])
    project.load("updates", B, [(1, 2), (2, 1)])
    project.run()
    project.run()
    project.load("lines", B, [(2, 1), (2, 2)])
    project.run()
    for name in ("lines", "updates"):
        project.load(name, C, [(2, 3), (1, 3)])
    project.run()

    assert list(warned(project)) == ["lines"]


@pytest.mark.any_engine
def test_purge_spares_the_rows_whose_total_a_late_one_has_replaced(project):
    events(project, "total", columns="day, count(*) as n, max(loaded_at) as loaded_at", rest="group by day")
    project.load("total", B, [(4, B)])
    project.run()
    project.load("total", C, [(id, A) for id in range(5, 9)])
    project.run()

    assert project.rows("total", "n") == [(1,), (4,)]
    assert purge(project)["total"] == [A, C]


@pytest.mark.parametrize(
    "config", [BY_DAY, {"materialized": "incremental", "pre_hook": AGAIN}], ids=["key", "hook"]
)
def test_new_rows_do_not_pass_for_the_purged_rows_of_a_model_that_ranks_or_joins(project, config):
    abc(project)
    project.source("plans")
    project.load("plans", A, [(id, "free") for id in range(10)])
    plans = "{{ source('crm', 'plans') }}"
    ranked = f"select * from (select id, name, {THE_DAY} from {CUSTOMERS} {NEWEST}) as newest"
    joined = f"""select c.id, c.name, cast(least(c.batch_id, '{A}') as date) as day, p.name as plan
        from {CUSTOMERS} as c
        join (select id, max(name) as name from {plans} group by id) as p on p.id = c.id"""
    models = {
        "ranked": ranked,
        "ranked_whole": f"{ranked} where id > 1 and name <> 'gone'",
        "joined": joined,
        "joined_whole": f"{joined} where c.id > 2",
        "united": " union all ".join(
            f"select id, name, {THE_DAY} from {each}" for each in (CUSTOMERS, plans)
        ),
    }
    for name, sql in models.items():
        project.model(name, sql, on_schema_change="append_new_columns", **config)
    project.run()
    purge_a(project)
    project.load("customers", D, [(3, "gone"), (4, "d4"), (7, "d7"), (8, "d8")])
    project.load("plans", B, [(5, "pro")])

    refused = ["joined", "ranked", "united"]
    assert warnings(project, "next run would be refused") == refused
    assert project.dbt("run").status == {name: "error" if name in refused else "success" for name in models}
    assert [project.count(name, "name = 'a1'") for name in refused] == [1, 1, 1]


@pytest.mark.any_engine
def test_purged_rows_are_missed_however_the_period_and_the_id_are_written(project):
    abc(project)
    project.model(
        "regions", "select 0 as odd, 'north' as region union all select 1, 'south'", materialized="table"
    )
    day = f"cast(least(batch_id, '{A}') as date) as day"
    models = {
        "as_text": (f"select id, left(batch_id, 7) as month from {CUSTOMERS}", "month"),
        "as_number": (f"select id, year(cast(batch_id as date)) as y from {CUSTOMERS}", "y"),
        "hashed": (f"select md5(name) as row_key, {day} from {CUSTOMERS}", "day"),
        "joined": (
            f"select id, region, {day} from {CUSTOMERS} join {{{{ ref('regions') }}}} on odd = id % 2",
            "day",
        ),
    }
    for name, (sql, key) in models.items():
        recent = "{% if is_incremental() %} and batch_id >= '2026-01' {% endif %}"
        project.model(name, f"{sql} where true {recent}", **BY_DAY | {"unique_key": key})
        project.model(f"{name}_whole", f"{sql} where id > 2 {recent}", **BY_DAY | {"unique_key": key})
    project.run()
    purge_a(project)
    project.load("customers", D, [(7, "d7"), (8, "d8")])
    run = project.dbt("run")

    assert sorted(name for name, status in run.status.items() if status != "success") == sorted(models)
    assert [project.count(name) for name in models] == [7, 7, 7, 7]


@pytest.mark.any_engine
@pytest.mark.parametrize("by_hook", [False, True])
def test_a_late_line_in_the_place_of_purged_ones_is_backed_up_and_reported(project, by_hook):
    for name in ("late", "sent_again"):
        changed = filtered(name, columns="id")
        hook = f"{{% if is_incremental() %}} delete from {{{{ this }}}} where id in ({changed}) {{% endif %}}"
        config = {"unique_key": None, "pre_hook": hook} if by_hook else {"unique_key": "id"}
        project.source(name, "id integer, line integer", bronze_retention_days=30)
        project.model(name, filtered(name, columns="id, line, loaded_at"), **BY_DAY | config)
        project.load(name, A, [(1, 1), (1, 2), (1, 3)])
    project.run()
    assert purge(project) == {"late": [], "sent_again": []}
    project.load("late", B, [(1, 4)])
    project.load("sent_again", B, [(1, 1), (1, 2)])
    project.run()

    assert list(warned(project)) == ["late"]
    assert project.cli("restore", "late").code == 0
    assert project.rows("late", "line") == [(1,), (2,), (3,)]


@pytest.mark.any_engine
def test_days_that_bronze_still_holds_are_replaced_with_no_alarm(project):
    newest = "qualify loaded_at = max(loaded_at) over (partition by day)"
    events(project, "restated", columns="id, day, loaded_at", rest=newest)
    ranks = "id, day, row_number() over (partition by day order by id) as place"
    events(project, "ranked", f"day >= '{B}'", ranks)
    project.load("restated", B, [(4, A), (5, A)])
    project.load("ranked", B, [(5, B), (6, B)])
    project.run()
    assert project.cli("purge", "--apply", "--as-of", "2026-02-01").code == 0
    assert project.count("{bronze}.restated") == project.count("{bronze}.ranked") == 2
    project.load("restated", C, [(6, A)])
    project.load("ranked", C, [(4, B)])
    project.run()

    assert (ids(project, "restated"), warned(project)) == ([6], {})


@pytest.mark.any_engine
def test_a_day_is_not_replaced_by_what_an_undeclared_source_has_left_of_it(project):
    abc(project, bronze_load_strategy=None, bronze_timestamp_column=None)
    project.model("days", f"select id, {THE_DAY} from {CUSTOMERS}", **BY_DAY)
    project.model("whole", f"select id, {THE_DAY} from {CUSTOMERS} where id > 2", **BY_DAY)
    project.run()
    project.delete("customers", A)

    assert project.dbt("run").status == {"days": "error", "whole": "success"}
    assert project.count("days") == 7


def test_a_few_rows_in_the_place_of_many_are_undone(project):
    events(project, "late")
    project.load("late", B, [(id, A) for id in range(10, 30)])
    project.run()
    project.load("late", C, [(4, A)])

    assert project.dbt("run").status == {"late": "error"}
    assert project.count("late") == 23


@pytest.mark.any_engine
def test_a_place_in_a_sequence_is_not_worked_out_again_unnoticed(project):
    abc(project)
    for name, value in [("numbered", "row_number()"), ("lagged", "lag(name)")]:
        sql = f"select name, {value} over (partition by id order by batch_id) as place from {CUSTOMERS}"
        project.model(name, sql, materialized="incremental", unique_key="name")
        project.model(f"{name}_whole", f"{sql} where id > 2", materialized="incremental", unique_key="name")
    project.run()
    purge_a(project)
    project.load("customers", "2026-01-02a", [(5, "late")])
    project.run()

    assert warnings(project, "computed the totals") == ["lagged", "numbered"]
    assert project.cli("restore", "numbered").code == 0
    assert project.rows("numbered", "place", "name = 'c2'") == [(2,)]


def test_purge_spares_what_a_pre_hook_or_a_lookback_has_cut_from_a_period(project):
    hook = "{% if is_incremental() %} delete from {{ this }} where day >= '2026-01-01' {% endif %}"
    keyless = {"unique_key": None, "incremental_strategy": "append", "pre_hook": hook}
    events(project, "off_by_one", f"day > '{A}'", "id, day", **keyless)
    events(project, "refilled", f"day >= '{A}'", "id, day", **keyless)
    events(project, "cut_total", "id > 2", "day, count(*) as n", "group by day")
    events(project, "refund", "id > 0", "day, sum(3 - id) as n", "group by day")
    project.run()
    for name in ("off_by_one", "refilled", "cut_total", "refund"):
        project.load(name, B, [(4, A), (5, B)])
    project.run()

    assert (ids(project, "off_by_one"), project.rows("cut_total", "n")) == ([5], [(1,), (2,)])
    assert sorted(warned(project)) == ["cut_total", "off_by_one"]
    assert {name for name, left in purge(project).items() if A in left} == {"cut_total", "off_by_one"}


def test_a_run_that_fails_after_its_pre_hook_has_deleted_is_undone(project):
    since = "day >= '{{ var('since', '2026-01-01') }}'"
    hook = f"{{% if is_incremental() %}} delete from {{{{ this }}}} where {since} {{% endif %}}"
    columns = "cast({{ var('id', 'id') }} as integer) as id, day"
    events(project, "days", since, columns, unique_key=None, incremental_strategy="append", pre_hook=hook)
    project.run()
    project.load("days", B, [(4, B)])
    assert not project.dbt("run", "--vars", {"id": "'x' || id"}).success
    project.run("--vars", {"since": B})

    assert (ids(project, "days"), warned(project)) == ([1, 2, 3, 4], {})


@pytest.mark.any_engine
def test_a_reload_may_leave_a_refilled_day_smaller(project):
    hook = "{% if is_incremental() %} delete from {{ this }} where day >= '2026-01-01' {% endif %}"
    events(project, "days", f"day >= '{A}'", "id, day", unique_key=None, pre_hook=hook)
    project.run()
    project.load("days", A, [(1, A), (2, A)])
    project.run()

    assert (ids(project, "days"), warned(project)) == ([1, 2], {})

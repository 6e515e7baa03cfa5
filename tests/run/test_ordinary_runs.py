"""An ordinary run or a replay loses no history either."""

import json

import pytest
from harness.abc import CUSTOMERS, FED, KEYED, NEWEST, READ, WHOLE, A, B, C, abc, events, purge_a, warnings

D = "2026-01-04"
BY_GROUP = {"materialized": "incremental", "unique_key": "id", "incremental_strategy": "delete+insert"}


def test_a_key_is_never_recomputed_from_part_of_its_history(project):
    abc(project, "id integer, name integer", lambda *_: 10)
    project.model("latest", FED)
    project.model(
        "latest_by_aggregate", f"{KEYED}select id, max_by(name, loaded_at) as last from {READ} group by id"
    )
    project.model("total", f"{KEYED}select id, sum(name) as amount from {READ} group by id")
    project.model("largest", f"{KEYED}select id, max(name) as amount from {READ} group by id")
    project.model("kinds", f"{KEYED}select id, count(distinct name) as amount from {READ} group by id")
    project.model("versions", f"select * from {READ}", **BY_GROUP)
    project.model(
        "tens",
        f"{KEYED}select id, sum(case when name = 10 then 1 else 0 end) as amount from {READ} group by id",
    )
    project.model(
        "only_tens", f"{KEYED}select id, count(*) as amount from {READ} where name = 10 group by id"
    )
    project.run()
    purge_a(project)
    assert project.cli("replay", "latest", "total", "versions").code == 0
    project.run()
    assert project.count("versions") == 7
    assert project.rows("total", where="id < 3") == [(1, 10), (2, 20)]
    assert project.cli("status", "--strict").code == 0

    project.load("customers", D, [(1, 5), (3, 5)])
    project.run()

    def values(model, column):
        return [value for _, value in project.rows(model, f"id, {column}", "id in (1, 3)")]

    assert values("latest", "name") == values("latest_by_aggregate", "last") == [5, 5]
    assert [values(model, "amount") for model in ("total", "largest", "kinds")] == [
        [10, 15],
        [10, 10],
        [1, 2],
    ]
    assert values("tens", "amount") == values("only_tens", "amount") == [1, 1]
    assert values("versions", "name") == [10, 5, 10]
    assert warnings(project, "1 key cannot be brought up to date") == [
        "kinds",
        "largest",
        "only_tens",
        "tens",
        "total",
        "versions",
    ]

    project.load("customers", A, [(1, 10), (2, 10)])
    project.run()
    assert values("total", "amount") == [15, 15]
    assert project.cli("status", "--strict").code == 0


@pytest.mark.any_engine
def test_a_key_that_cannot_go_back_to_a_purged_row_is_reported(project):
    abc(project)
    project.model("customers", FED)
    project.run()
    purge_a(project)
    project.load("customers", D, [(1, "d1"), (7, "d7")])
    project.run()
    assert project.cli("status", "--strict").code == 0

    project.load("customers", D, [(7, "d7")])
    project.run()
    assert warnings(project, "1 key cannot") == ["customers"]
    project.load("customers", "2026-01-05", [(1, "e1")])
    project.run()
    assert project.rows("customers", "name", "id = 1") == [("e1",)]
    assert project.cli("status", "--strict").code == 0


@pytest.mark.any_engine
def test_a_row_appended_to_a_batch_does_not_make_up_for_a_lost_one(project):
    abc(project, "id integer, name integer", lambda *_: 10, bronze_load_strategy="append")
    project.model("total", f"{KEYED}select id, sum(name) as amount from {READ} group by id")
    project.model("latest", FED)
    project.run()
    project.delete("customers", C, "id = 5")
    project.insert("customers", C, [(5, 1), (6, 1)])
    project.run()

    assert project.rows("total", where="id > 4") == [(5, 10), (6, 11)]
    assert project.rows("latest", "name", "id = 5") == [(1,)]
    assert warnings(project, "1 key cannot") == ["total"]


def test_a_large_delete_is_refused_until_it_is_allowed_and_can_then_be_undone(project):
    project.source("customers", bronze_deletes="apply")
    project.load("customers", A, [(id, "x") for id in range(100)])
    project.model("fed", FED)
    project.model("by_batch", f"select * from {CUSTOMERS}", **BY_GROUP | {"unique_key": "batch_id"})
    project.model("unbraked", FED, meta={"bronze_max_delete": "100%"})
    project.run()
    project.delete("customers", A, "id >= 60")
    project.run()
    project.delete("customers", A, "id >= 15")

    assert warnings(project, "next run would be refused") == ["by_batch", "fed"]
    run = project.dbt("run")
    assert run.status == {"fed": "error", "by_batch": "error", "unbraked": "success"}
    assert "removes 45 of the table's 60 rows" in run.message["fed"]
    assert [project.count(name) for name in ("fed", "by_batch", "unbraked")] == [60, 60, 15]
    assert project.cli("check", "--ordinary-run", "-s", "by_batch").code == 1

    assert project.cli("allow", "fed", "by_batch", "--reason", "too old").code == 0
    project.run()
    assert project.count("fed") == project.count("by_batch") == 15
    assert project.cli("status", "--strict").code == 0
    for name in ("fed", "by_batch"):
        assert project.cli("restore", name).code == 0
        assert project.count(name) == 60
    assert events(project, "fed") == ["refused", "permitted", "permitted", "restored"]


@pytest.mark.engines("duckdb")
def test_a_load_that_was_allowed_to_shrink_has_asked(project):
    project.source("customers", bronze_location="landing/{batch}.csv")
    project.model("customers", FED)
    for rows, options in [(100, ()), (5, ("--allow-shrink",))]:
        project.write(f"landing/{A}.csv", "id,name\n" + "".join(f"{id},x\n" for id in range(rows)))
        assert project.cli("load", "crm.customers", "--batch", A, *options).code == 0
        project.run()
        assert project.count("customers") == rows


def test_delete_insert_without_read_keeps_the_rows_of_a_lost_batch(project):
    abc(project)
    changed = (
        "{% if is_incremental() %} where id in (select id from "
        + CUSTOMERS
        + f" where batch_id = '{D}') {{% endif %}}"
    )
    project.model("versions", f"select * from {CUSTOMERS} {changed}", **BY_GROUP)
    project.model("latest", f"select * from {CUSTOMERS} {changed} {NEWEST}", **BY_GROUP)
    project.run()
    purge_a(project)
    project.load("customers", D, [(3, "d3")])
    project.run()
    project.load("customers", D, [(3, "d3"), (1, "d1")])

    assert project.dbt("run").status == {"versions": "error", "latest": "success"}
    assert project.rows("versions", "name", "id = 1") == [("a1",)]
    assert project.rows("latest", "name", "id = 1") == [("d1",)]


def test_nothing_is_deleted_on_a_key_that_does_not_match(project):
    project.source("customers", "id integer, order_id integer")
    project.load("customers", A, [(1, 3), (2, 7)])
    project.model("orders", f"{KEYED}select distinct order_id as id from {READ}")
    project.model("with_a_row_of_its_own", f"{KEYED}select id from {READ} union all select -1")
    project.run()
    project.load("customers", B, [(3, 7), (7, 7)])
    project.run()
    project.load("customers", B, [(7, 7)])
    project.run()

    assert project.rows("orders") == [(3,), (7,)]
    assert project.rows("with_a_row_of_its_own") == [(-1,), (1,), (2,), (7,)]
    assert warnings(project) == ["orders"]


def test_a_hook_that_empties_a_read_model_loses_nothing(project):
    abc(project)
    project.write("macros/empty.sql", "{% macro empty(table) %} delete from {{ table }} {% endmacro %}")
    hooks = {
        "seen": "truncate table {{ this }}",
        "in_a_macro": "{{ empty(this) }}",
        "trims": "delete from {{ this }} where id = 1",
    }
    for name in hooks:
        project.model(name, FED)
    project.run()
    project.load("customers", D, [(7, "d7")])
    for name, hook in hooks.items():
        project.model(name, FED, pre_hook=hook)

    for _ in range(2):
        assert project.dbt("run").status == {"seen": "error", "in_a_macro": "error", "trims": "success"}
        assert project.rows("seen", "id, name") == project.rows("in_a_macro", "id, name") == WHOLE


def test_an_empty_build_does_not_close_a_snapshots_rows(project):
    abc(project)
    hooks = {"+pre-hook": "{{ bronzeguard.guard() }}", "+post-hook": "{{ bronzeguard.record() }}"}
    project.configure(snapshots=hooks)
    for name, deletes in [("closes", "invalidate"), ("ignores", "ignore")]:
        settings = f"unique_key='id', strategy='check', check_cols=['name'], hard_deletes='{deletes}'"
        config = f"{{{{ config({settings}) }}}}"
        query = f"select id, name from {CUSTOMERS} {NEWEST}"
        project.write(f"snapshots/{name}.sql", f"{{% snapshot {name} %}}{config} {query} {{% endsnapshot %}}")
    assert project.dbt("build").success

    assert project.dbt("build", "--empty").status == {"closes": "error", "ignores": "success"}
    assert project.rows("closes", "id, name", "dbt_valid_to is null") == WHOLE
    assert project.dbt("build", "--full-refresh").success


@pytest.mark.any_engine
def test_a_key_is_not_deleted_because_a_filter_or_a_join_lacks_a_lost_row(project):
    abc(project)
    project.source("plans", bronze_load_strategy=None, bronze_timestamp_column=None)
    project.load("plans", A, [(id, "free") for id in range(1, 7)])
    project.model("first_seen", f"{KEYED}select id, batch_id from {READ} where name in ('a1', 'b3')")
    project.model("last_real", f"{KEYED}select id, batch_id from {READ} where name <> 'gone' {NEWEST}")
    project.model(
        "soft_deletes", f"{KEYED}select * from (select * from {READ} {NEWEST}) where name <> 'gone'"
    )
    plans = "(select id from {{ source('crm', 'plans') }})"
    project.model("joined", f"{KEYED}select * from {READ} join {plans} using (id) {NEWEST}")
    project.run()
    purge_a(project)
    project.delete("plans", A, "id = 4")
    project.load("customers", D, [(1, "gone"), (4, "d4")])
    project.run()

    assert project.rows("first_seen", "id") == [(1,), (3,)]
    assert project.rows("soft_deletes", "id") == [(id,) for id in range(2, 7)]
    assert project.rows("joined", "name", "id = 4") == [("b4",)]
    assert project.rows("last_real", where="id = 1") == [(1, A)]
    assert warnings(project) == ["first_seen", "joined", "last_real"]


def test_a_late_row_does_not_beat_a_lost_one_that_is_newer_by_its_own_time(project):
    project.source("customers", "id integer, at_time timestamp")
    project.load("customers", A, [(1, "2026-01-05"), (2, "2026-01-05")])
    newest = "qualify row_number() over (partition by id order by at_time desc) = 1"
    project.model("renamed", f"{KEYED}select id, at_time as updated_at from {READ} {newest}")
    project.run()
    purge_a(project)
    project.load("customers", B, [(1, "2026-01-03"), (2, "2026-01-07")])
    project.run()

    assert [(id, time.day) for id, time in project.rows("renamed")] == [(1, 5), (2, 7)]


def test_a_refused_run_leaves_all_that_it_drained_for_the_next(project, double):
    project.source("customers", bronze_load_strategy="append")
    project.load("customers", A, [(id, "open") for id in range(20)])
    newest = "qualify row_number() over (partition by id order by loaded_at desc) = 1"
    project.model("fed", f"{KEYED}select * from (select * from {READ} {newest}) where name = 'open'")
    project.run()
    project.delete("customers", A, "id = 19")
    project.insert("customers", A, [(id, "closed") for id in range(15)])
    assert "large-delete" in project.dbt("run").message["fed"]

    (feed,) = json.loads(project.sql("select record from {state}.models")[0][0])["feeds"].values()
    assert project.rows(f"{{state}}.dirty__{feed['object_suffix']}") == [(A, "DELETE"), (A, "INSERT")]

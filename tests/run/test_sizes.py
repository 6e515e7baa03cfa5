"""Whole is seen, never assumed: what was done to a table, an input or the state between runs is noticed."""

import pytest
from harness.abc import (
    CUSTOMERS,
    FED,
    KEYED,
    NEW_BATCHES,
    NEWEST,
    PLAIN,
    READ,
    WHOLE,
    A,
    B,
    C,
    abc,
    plain,
    purge_a,
    undeclared,
    warnings,
)

NO_BATCH = f"{KEYED}select id, name from {CUSTOMERS} {NEWEST}"
NO_BATCH_FED = NO_BATCH.replace(CUSTOMERS, READ)


def test_a_row_that_a_job_deleted_from_a_parent_stays_in_its_children(project):
    abc(project)
    project.model("parent", PLAIN)
    project.model("child", plain("{{ ref('parent') }}"))
    project.model("follower", KEYED + "select * from {{ bronzeguard.read(ref('parent')) }}")
    project.run()
    project.sql("delete from {bronze}.customers where id = 1", "delete from parent where id = 1")

    assert project.dbt("run", "--full-refresh", "-s", "child").status == {"child": "error"}
    assert warnings(project, "next run would be refused") == ["follower"]
    assert project.dbt("run").status == {"parent": "success", "child": "success", "follower": "error"}
    assert project.dbt("run", "--full-refresh", "-s", "child").status == {"child": "error"}
    assert project.rows("child", "id, name") == project.rows("follower", "id, name") == WHOLE

    assert project.cli("allow", "follower", "--reason", "an erasure").code == 0
    project.run()
    project.run()
    assert project.rows("follower", "id, name") == WHOLE[1:]


@pytest.mark.any_engine
def test_what_a_parent_deleted_in_its_own_run_is_no_loss(project):
    abc(project)
    project.model("parent", FED)
    project.model("child", plain("{{ ref('parent') }}"))
    project.run()
    project.load("customers", A, [(2, "a2")])
    project.run()

    project.run("--full-refresh", "-s", "child")
    assert project.rows("child", "id, name") == WHOLE[1:]


def test_a_total_over_an_undeclared_source_that_shrank_is_refused(project):
    undeclared(project)
    project.model(
        "counts",
        f"{KEYED}select id % 2 as id, count(*) as n from {CUSTOMERS} group by 1 "
        "{% if is_incremental() %} limit 0 {% endif %}",
    )
    project.run()
    project.load("customers", "2026-01-04", [(7, "d7"), (8, "d8")])
    assert "other values, in n" in project.run("--full-refresh").log

    project.delete("customers", A)
    project.run()
    project.load("customers", "2026-01-05", [(9, "e9"), (11, "e11"), (13, "e13")])
    assert "[shrunk-input]" in project.dbt("run", "--full-refresh").message["counts"]
    assert project.rows("counts") == [(0, 5), (1, 4)]


@pytest.mark.any_engine
def test_a_source_that_shrank_is_not_whole_again_once_declared_or_read_by_a_copied_table(project):
    undeclared(project)
    counts = f"{KEYED}select id % 2 as id, count(*) as n from {CUSTOMERS} group by 1 "
    counts += "{% if is_incremental() %} limit 0 {% endif %}"
    for name in ("saw_it", "missed_it", "copied", "both_at_once", "built_later"):
        project.model(name, counts)
    project.run("--exclude", "built_later")
    project.delete("customers", A)
    project.run("-s", "saw_it", "both_at_once", "built_later")

    project.sql("create table moved as select * from copied", "drop table copied")
    project.model("copied", counts, alias="moved")
    assert "[shrunk-input]" in project.dbt("run", "--full-refresh", "-s", "copied").message["copied"]

    project.declare("customers")
    project.sql("create table both_moved as select * from both_at_once", "drop table both_at_once")
    project.model("both_at_once", counts, alias="both_moved")
    project.run("-s", "missed_it", "both_at_once", "built_later")
    project.load("customers", "2026-01-04", [(7, "d7"), (8, "d8"), (9, "d9"), (11, "d11")])
    rebuild = project.dbt("run", "--full-refresh", "--exclude", "copied")
    assert [name for name, status in rebuild.status.items() if status == "success"] == ["built_later"]
    for table in ("saw_it", "missed_it", "moved", "both_moved"):
        assert project.rows(table) == [(0, 4), (1, 3)], table


def test_a_truncated_table_is_refilled_and_what_bronze_lacks_is_reported(project):
    abc(project)
    project.model("customers", FED)
    project.run()
    project.sql("truncate table customers")
    assert warnings(project, "6 rows fewer") == ["customers"]
    project.run()
    assert project.rows("customers", "id, name") == WHOLE
    assert project.cli("status", "--strict").code == 0

    purge_a(project)
    project.sql("truncate table customers")
    project.run()
    assert project.rows("customers", "id, name") == WHOLE[1:]
    assert project.cli("status", "--strict").code == 1
    project.run("--full-refresh")
    assert project.cli("status", "--strict").code == 0


def test_rows_that_a_job_added_to_a_table_are_not_rebuilt_away(project):
    abc(project)
    project.model("customers", PLAIN)
    project.run()
    project.sql(f"insert into customers values (9, 'backfilled', '{A}', '2026-01-01')")
    project.run()

    assert project.dbt("run", "--full-refresh").status == {"customers": "error"}
    assert project.count("customers") == 7


@pytest.mark.any_engine
def test_a_renamed_column_clears_no_loss_and_a_dropped_one_may(project):
    abc(project, "id integer, name integer", lambda id, _: id)
    total = f"{KEYED}select id % 2 as id, sum(name) as amount, 1 as one from {CUSTOMERS} group by 1"
    for name in ("renamed", "dropped", "renamed_and_added"):
        project.model(name, total)
    project.model("superseded", f"{KEYED}select id, name from {CUSTOMERS} where id > 1 {NEWEST}")
    project.run()
    project.delete("customers", A)
    project.model("renamed", total.replace("amount", "total"))
    project.model("renamed_and_added", total.replace("as amount", "as total, 2 as two"))
    project.model("dropped", total.replace("sum(name) as amount,", ""))
    project.model("superseded", f"{KEYED}select id, name as label from {CUSTOMERS} where id > 1 {NEWEST}")

    rebuild = project.dbt("run", "--full-refresh")
    assert rebuild.status == {
        "renamed": "error",
        "renamed_and_added": "error",
        "dropped": "success",
        "superseded": "success",
    }
    assert project.rows("renamed", "id, amount") == [(0, 14), (1, 9)]


def test_a_key_ledger_that_came_late_or_was_emptied_clears_no_loss(project):
    abc(project)
    project.model("adopted", NO_BATCH)
    for name in ("emptied", "no_batches"):
        project.model(name, NO_BATCH_FED)
    project.run()
    project.delete("customers", A)
    project.model("adopted", NO_BATCH_FED)
    project.run()
    [keys] = [name for name in project.tables(project.state) if name.startswith("keys__emptied")]
    project.sql(
        f"delete from {{state}}.{keys}",
        "delete from {state}.batch_ledger where lower(table_key) like '%no_batches'",
    )

    assert project.cli("check", "--format", "json").stdout.count('"verdict": "unsafe"') == 3
    assert set(project.dbt("run", "--full-refresh").status.values()) == {"error"}
    project.run()
    assert set(project.dbt("run", "--full-refresh").status.values()) == {"error"}
    for name in ("adopted", "emptied", "no_batches"):
        assert project.rows(name) == WHOLE


@pytest.mark.any_engine
def test_init_repairs_a_state_that_has_lost_a_table(project):
    abc(project)
    project.model("customers", FED)
    project.run()
    project.sql("drop table {state}.load_log")

    status = project.cli("status")
    assert (status.code, "load_log" in status.stderr, "bronzeguard init" in status.stderr) == (2, True, True)
    assert project.cli("init", manifest=False).code == 0
    project.load("customers", "2026-01-04", [(7, "d7")])
    project.run()
    assert project.rows("customers", "id, name") == [*WHOLE, (7, "d7")]


def test_a_refused_or_failed_rebuild_by_another_key_changes_no_ledger(project):
    abc(project)
    project.model("customers", NO_BATCH_FED)
    project.run()
    project.delete("customers", C)
    project.run()

    def state():
        return {
            name: rows
            for name, rows in project.contents().items()
            if not name.endswith((".events", ".models"))
        }

    before = state()
    by_name = NO_BATCH_FED.replace("unique_key='id'", "unique_key=['id', 'name']")
    project.model("customers", by_name)
    assert not project.dbt("run", "--full-refresh").success
    assert state() == before
    project.model("customers", by_name, pre_hook="select no_such_column")
    assert not project.dbt("run", "--full-refresh", env={"BRONZEGUARD_MODE": "warn"}).success

    project.model("customers", NO_BATCH_FED)
    assert project.cli("replay", "customers").code == 0
    project.run()
    assert project.rows("customers") == WHOLE


@pytest.mark.any_engine
def test_a_batch_that_grew_before_the_first_read_is_served_whole(project):
    abc(project, bronze_load_strategy="append")
    project.model("customers", PLAIN)
    project.run()
    project.insert("customers", C, [(7, "c7")])
    project.model("customers", FED.replace("select *", "select id, upper(name) as name, batch_id, loaded_at"))

    project.run()
    assert project.rows("customers", "id, name") == [(id, name.upper()) for id, name in [*WHOLE, (7, "c7")]]


@pytest.mark.any_engine
def test_a_model_that_gains_versions_is_told_where_its_history_is(project):
    abc(project)
    project.model("customers", PLAIN)
    project.run()
    project.delete("customers", A)
    project.write("models/versions.yml", {"models": [{"name": "customers", "versions": [{"v": 1}]}]})

    check = project.cli("check", "--ordinary-run", "--strict")
    assert (check.code, "[moved-table]" in check.stdout) == (1, True), check
    project.sql(check.stdout.partition("the new name: ")[2].partition(" [")[0])
    project.run()
    assert project.rows("customers_v1", "id, name") == WHOLE


@pytest.mark.engines("duckdb")
def test_a_batch_column_that_changes_its_type_keeps_its_batches(project):
    abc(project)
    project.sql("alter table {bronze}.customers alter batch_id type date")
    project.model("customers", FED)
    project.run()
    project.sql("alter table {bronze}.customers alter batch_id type timestamp")
    project.load("customers", C, [(2, "corrected"), (5, "c5")])

    project.run()
    assert project.rows("customers", "id, name") == [WHOLE[0], (2, "corrected"), *WHOLE[2:5]]
    assert project.cli("status", "--strict").code == 0


@pytest.mark.any_engine
def test_a_reload_is_no_loss_for_a_table_that_is_older_than_the_hooks(project):
    abc(project)
    hooks = project.root.joinpath("dbt_project.yml").read_text()
    project.configure(models={})
    project.model("customers", PLAIN, meta={"bronze_missing_history": "keep"})
    project.run()
    project.write("dbt_project.yml", hooks)
    project.load("customers", "2026-01-04", [(7, "d7"), (8, "d8"), (9, "d9")])
    project.run()
    project.load("customers", "2026-01-04", [(7, "d7"), (8, "d8")])

    assert project.cli("check").code == 0
    project.run("--full-refresh")
    assert project.rows("customers", "id, name") == [*WHOLE, (7, "d7"), (8, "d8")]


def test_hooks_on_the_project_and_again_on_the_model_act_once(project):
    abc(project)
    trim = "delete from {{ this }} where id = 3"
    hooks = {"pre_hook": "{{ bronzeguard.guard() }}", "post_hook": [trim, "{{ bronzeguard.record() }}"]}
    project.model("fed", FED, **hooks)
    project.model("plain", f"{KEYED}select * from {CUSTOMERS} {NEW_BATCHES} {NEWEST}", **hooks)
    project.run()
    project.load("customers", B, [(3, "b3"), (4, "b4"), (7, "b7")])
    project.run()
    project.run("--full-refresh")

    assert project.rows("fed", "id") == project.rows("plain", "id") == [(id,) for id in (1, 2, 4, 5, 6, 7)]
    assert project.cli("status", "--strict").code == 0


@pytest.mark.any_engine
def test_rows_that_go_from_within_a_key_or_from_a_history_of_versions_have_vanished(project):
    undeclared(project)
    project.source("orders")
    project.load("orders", A, [(1, "placed")])
    once = "{% if is_incremental() %} where false {% endif %}"
    grouped = {"materialized": "incremental", "unique_key": "batch_id"}
    project.model("by_batch", f"select * from {CUSTOMERS} {once}", **grouped)
    project.model(
        "duplicates", f"{KEYED}select * from {CUSTOMERS} where id > 1 {once.replace('where', 'and')}"
    )
    project.model("latest", plain("{{ source('crm', 'orders') }}"))
    project.model(
        "versions", "select * from {{ ref('latest') }}", **grouped | {"unique_key": ["id", "batch_id"]}
    )
    project.run()
    project.load("orders", B, [(1, "shipped")])
    project.delete("customers", A, "id = 1")
    project.load("customers", "2026-01-04", [(7, "d7")])
    project.run()
    project.model("duplicates", f"{KEYED}select * from {CUSTOMERS} where id > 1 {NEWEST}")

    rebuild = project.dbt("run", "--full-refresh")
    assert rebuild.status == {
        "by_batch": "error",
        "duplicates": "success",
        "latest": "success",
        "versions": "error",
    }
    assert (project.count("by_batch"), project.rows("versions", "name")) == (7, [("placed",), ("shipped",)])


@pytest.mark.any_engine
def test_neither_a_renamed_key_nor_new_rows_hide_the_rows_that_go(project):
    undeclared(project)
    project.source("orders")
    project.source("lines", bronze_load_strategy="append", bronze_timestamp_column=None)
    for source in ("orders", "lines"):
        project.load(source, A, [(1, "x"), (2, "x"), (3, "x")])
    project.model("renamed", f"{KEYED}select id from {CUSTOMERS} group by id")
    project.model("backfilled", plain("{{ source('crm', 'orders') }}"))
    project.model("appended", KEYED + "select * from {{ source('crm', 'lines') }}")
    project.run()
    project.delete("customers", A)
    project.load("customers", "2026-01-04", [(7, "d7"), (8, "d8"), (9, "d9")])
    project.sql(
        "delete from backfilled where id < 3", f"insert into backfilled values (9, 'old', '{A}', null)"
    )
    project.delete("lines", A, "id = 1")
    project.insert("lines", A, [(4, "x"), (5, "x")])
    project.run("--exclude", "renamed")
    project.model(
        "renamed",
        f"select id as customer from {CUSTOMERS} group by id",
        materialized="incremental",
        unique_key="customer",
    )

    assert set(project.dbt("run", "--full-refresh").status.values()) == {"error"}
    assert [project.count(name) for name in ("renamed", "backfilled", "appended")] == [6, 2, 5]


@pytest.mark.any_engine
def test_a_trimmed_table_is_rebuilt_over_whole_inputs_although_a_reload_drops_a_key(project):
    abc(project)
    project.model("bare", f"{KEYED}select id, name from {CUSTOMERS} {NEWEST}")
    project.run()
    project.sql("delete from bare where id = 1")
    project.load("customers", C, [(2, "c2"), (5, "c5")])
    project.run("--full-refresh")

    assert project.rows("bare") == WHOLE[:5]
    assert warnings(project, "dropped 1 row that another job may have added") == ["bare"]


def test_rows_that_a_job_has_added_outlast_a_rebuild_whatever_else_it_removed(project):
    abc(project)
    bare = f"{KEYED}select * from (select id, name from {READ} {NEWEST}) where name <> 'closed'"
    project.model("grown", FED)
    for name in ("refilled", "only_trimmed"):
        project.model(name, bare)
    project.model(
        "keyless",
        f"select id, name from {CUSTOMERS} {{% if is_incremental() %}} limit 0 {{% endif %}}",
        materialized="incremental",
    )
    project.run()
    project.sql(
        f"insert into grown values (9, 'old', '{A}', null)",
        *(f"delete from {name} where id < 3" for name in ("refilled", "only_trimmed", "keyless")),
        *(f"insert into {name} values (9, 'old')" for name in ("refilled", "keyless")),
    )
    project.run()
    project.load("customers", "2026-01-04", [(6, "closed")])

    rebuild = project.dbt("run", "--full-refresh")
    assert project.rows("only_trimmed") == WHOLE[:5]
    for name in ("grown", "refilled", "keyless"):
        assert "vanishing-keys" in rebuild.message[name]
        assert project.count(name, "id = 9") == 1

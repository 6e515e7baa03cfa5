"""Losses that no count of rows shows: each is stopped, or else backed up and reported."""

import pytest
from harness.abc import CUSTOMERS, FED, KEYED, NEWEST, PLAIN, READ, A, C, abc, plain, purge_a, tens, warnings

D = "2026-01-04"
KEYS_OF_D = f"(select id from {CUSTOMERS} where batch_id = '{D}')"
IN_D = f"{{% if is_incremental() %}} where id in {KEYS_OF_D} {{% endif %}}"


def test_a_total_that_is_computed_again_without_its_lost_rows_is_reported_and_can_be_restored(project):
    tens(project)
    project.model("staged", f"select id, name as part from {CUSTOMERS}")
    total = "select id, sum(part) as amount from {{ ref('staged') }}"
    project.model("recomputed", f"{KEYED}{total} {IN_D} group by id")
    project.model("of_whole_keys", f"{KEYED}select * from ({total} {IN_D} group by id) where id > 2")
    project.model(
        "added_up",
        f"""{KEYED}select id, sum(name) as amount from (
            select id, name from {CUSTOMERS} {{% if is_incremental() %}} where batch_id = '{D}'
            union all select id, amount from {{{{ this }}}} {{% endif %}}) as parts group by id""",
    )
    project.run()
    purge_a(project)
    project.load("customers", D, [(1, 12), (3, 5)])
    run = project.run()

    assert "computed the totals of 1 key again" in run.log
    assert project.rows("added_up", where="id in (1, 3)") == [(1, 22), (3, 15)]
    project.run("-s", "recomputed")
    assert warnings(project) == ["recomputed"]
    assert project.cli("restore", "recomputed").code == 0
    assert project.rows("recomputed", where="id = 1") == [(1, 10)]


def test_a_first_value_or_a_list_that_loses_its_purged_rows_is_reported(project):
    abc(project)
    listed = "listagg(name, ',')" if project.engine.dialect == "snowflake" else "string_agg(name, ',')"
    for name, total in [("least", "min(name)"), ("greatest", "max(name)"), ("listed", listed)]:
        project.model(
            f"{name}_name", f"{KEYED}select id, {total} as name from {CUSTOMERS} {IN_D} group by id"
        )
    first = (
        f"{KEYED}select * from {CUSTOMERS} qualify row_number() over (partition by id order by batch_id) = 1"
    )
    project.model("first_row", first)
    # Key 1 has one row before the purge, and one after.
    project.model(
        "recounted", f"{KEYED}select id, count(*) as n, max(name) as name from {CUSTOMERS} {IN_D} group by id"
    )
    project.model("first_kept", first, incremental_strategy="merge", merge_update_columns=["loaded_at"])
    project.run()
    purge_a(project)
    project.load("customers", D, [(1, "d1"), (3, "d3")])
    project.run()

    assert warnings(project, "computed the totals") == ["first_row", "least_name", "listed_name", "recounted"]
    assert project.cli("restore", "least_name").code == 0
    assert (
        project.rows("least_name", where="id = 1")
        == project.rows("first_kept", "id, name", "id = 1")
        == [(1, "a1")]
    )


@pytest.mark.any_engine
def test_a_total_that_falls_with_what_its_parent_gave_up_is_reported(project):
    abc(project)
    project.model("parent", FED)
    project.model("counted", f"{KEYED}select 0 as id, count(*) as people from {{{{ ref('parent') }}}}")
    project.model("newest", f"{KEYED}select 0 as id, max(name) as name from {{{{ ref('parent') }}}}")
    project.run()
    purge_a(project)
    assert project.cli("allow", "parent", "--reason", "it is too old").code == 0
    project.run("-s", "parent", "--full-refresh")
    project.run()

    assert warnings(project, "without the rows that parent has lost") == ["counted"]
    assert project.cli("restore", "counted").code == 0
    assert project.rows("counted") == [(0, 6)]


@pytest.mark.any_engine
def test_a_renamed_column_that_bronze_cannot_fill_again_is_reported(project):
    abc(project)
    synced = {"on_schema_change": "sync_all_columns"}
    settings = {"renamed": synced, "narrowed": synced, "with_hook": synced | {"pre_hook": "select 1"}}
    for name in settings:
        project.model(name, f"{KEYED}select id, name from {READ} {NEWEST}", **settings[name])
    project.run()
    purge_a(project)
    for name in settings:
        columns = "id" if name == "narrowed" else "id, name as label"
        project.model(name, f"{KEYED}select {columns} from {READ} {NEWEST}", **settings[name])
    project.run()

    assert warnings(project, "dropped", "restore") == ["renamed", "with_hook"]
    assert project.cli("restore", "renamed").code == 0
    assert project.rows("renamed", "name", "id = 1") == [("a1",)]


def test_a_column_that_leaves_the_input_is_backed_up_before_it_is_dropped(project):
    abc(project)
    project.model("plain", PLAIN, on_schema_change="sync_all_columns")
    project.model("fed", FED, on_schema_change="sync_all_columns")
    project.run()
    project.run()
    assert warnings(project) == []
    project.sql("alter table {bronze}.customers drop column name")
    project.load("customers", D, [(7,)])
    project.run()

    assert warnings(project, "dropped", "sync_all_columns") == ["fed", "plain"]
    assert project.cli("restore", "plain").code == 0
    assert project.rows("plain", "name", "id = 1") == [("a1",)]


def test_a_delete_from_a_parent_is_not_hidden_by_a_larger_insert(project):
    abc(project)
    project.model("parent", PLAIN)
    project.model("child", KEYED + "select * from {{ bronzeguard.read(ref('parent')) }}")
    project.run()
    project.sql("insert into parent (id) values (20)")
    project.run()
    project.sql("delete from parent where id = 1", "insert into parent (id) values (21), (22)")

    assert project.dbt("run").status == {"parent": "success", "child": "error"}
    assert project.rows("child", "id") == [(id,) for id in (1, 2, 3, 4, 5, 6, 20)]
    assert project.cli("allow", "child", "--reason", "meant").code == 0
    project.run()
    assert project.rows("child", "id") == project.rows("parent", "id")


@pytest.mark.any_engine
def test_an_unedited_rebuild_that_shrinks_for_no_known_cause_is_reported(project):
    project.source("customers")
    project.load("customers", A, [(id, "x") for id in range(10)])
    project.model("stored", f"select * from {CUSTOMERS}", materialized="table")
    project.model("below", plain("{{ ref('stored') }}"))
    project.model(
        "daily_copy", f"select id, current_timestamp as seen from {CUSTOMERS}", materialized="incremental"
    )
    project.model("edited", PLAIN)
    project.model("trimmed_late", PLAIN, post_hook="delete from {{ this }} where id < 100")
    for _ in range(3):
        project.run()
    project.sql("delete from stored where id = 1")
    project.model("edited", f"{KEYED}select * from {CUSTOMERS} where id > 3")
    project.run("--full-refresh", "--exclude", "stored")

    assert warnings(project, "its last rebuild removed") == ["below", "daily_copy"]
    assert warnings(project, "its last run left 10 rows") == ["trimmed_late"]
    assert project.cli("restore", "daily_copy").code == 0
    assert project.count("daily_copy") == 30
    project.run("--full-refresh", "-s", "+below")
    assert project.count("below") == 10
    assert warnings(project) == ["trimmed_late"]


def test_a_snapshot_does_not_close_most_of_its_rows_unasked(project):
    project.source("customers")
    project.load("customers", A, [(id, "x") for id in range(30)])
    project.configure(snapshots={"+pre-hook": "{{ bronzeguard.guard() }}"})
    for how in ("invalidate", "new_record"):
        config = (
            f"{{{{ config(unique_key='id', strategy='check', check_cols=['name'], hard_deletes='{how}') }}}}"
        )
        project.write(
            f"snapshots/{how}.sql",
            f"{{% snapshot {how} %}}{config} select id, name from {CUSTOMERS} {{% endsnapshot %}}",
        )
    for first in (0, 15):
        project.delete("customers", A, f"id < {first}")
        assert project.dbt("snapshot").success
    project.delete("customers", A)

    run = project.dbt("snapshot")
    assert run.status == {"invalidate": "error", "new_record": "error"}
    assert "15 of its 15 open rows" in run.message["new_record"]
    assert project.count("invalidate", "dbt_valid_to is null") == 15


@pytest.mark.engines("duckdb")
def test_status_reports_a_renamed_model_a_lost_load_and_misordered_ids(project):
    project.source("customers", bronze_location="landing/{batch}.csv")
    for id, batch in enumerate(["run_8", "run_9", "run_10"]):
        project.write(f"landing/{batch}.csv", f"id,name\n{id},x\n")

    def load(batch):
        assert project.cli("load", "crm.customers", "--batch", batch).code == 0

    load("run_8")
    load("run_9")
    project.model("customers", FED)
    project.run()
    load("run_10")
    project.delete("customers", "run_10")
    assert warnings(project, "deleted before this model read them: run_10") == ["customers"]
    load("run_10")
    assert warnings(project) == []

    project.delete("customers", "run_8")
    assert warnings(project, "run_10 sorts before run_8") == ["customers"]
    (project.root / "models/customers.sql").rename(project.root / "models/clients.sql")
    project.run()
    assert warnings(project, "under a new name") == ["clients"]
    project.sql("drop table customers")
    assert warnings(project) == []


@pytest.mark.any_engine
def test_a_seed_that_takes_a_former_models_table_is_reported(project):
    abc(project)
    project.model("plans", PLAIN)
    project.run()
    (project.root / "models/plans.sql").unlink()
    project.write("seeds/plans.csv", "id,name\n9,x\n")
    project.write("seeds/regions.csv", "id,name\n9,x\n")

    assert warnings(project, "former model") == ["plans"]
    assert project.cli("clean", "--apply").code == 0
    assert (warnings(project), project.count("plans")) == ([], 6)


@pytest.mark.engines("snowflake")
def test_a_table_that_was_replaced_by_a_clone_is_reported(project):
    abc(project)
    project.model("customers", PLAIN)
    project.run()
    project.sql(
        "create transient table other clone customers",
        "create or replace transient table customers clone other",
    )

    assert warnings(project, "has been replaced") == ["customers"]


def test_a_delete_that_is_refused_changes_no_state(project):
    project.source("customers")
    project.load("customers", C, [(id, "x") for id in range(30)])
    project.model("customers", FED)
    project.run()
    project.load("customers", C, [(0, "y")])

    def ledgers():
        kept = ("customers", "batch_ledger", "keys__", "pending__")
        return {
            name: rows for name, rows in project.contents().items() if name.split(".")[1].startswith(kept)
        }

    before = ledgers()
    assert project.dbt("run").status == {"customers": "error"}
    assert ledgers() == before
    assert warnings(project, "has not finished") == []


@pytest.mark.any_engine
def test_new_load_times_on_what_a_batch_had_left_are_reported_and_can_be_undone(project):
    abc(project)
    project.model("fed", FED)
    project.run()
    project.delete("customers", A, "id = 1")
    project.run()
    project.sql("update {bronze}.customers set loaded_at = loaded_at + interval '1 hour'")
    project.run()

    assert warnings(project, f"batch {A}, and the rest now have new load times") == ["fed"]
    assert project.cli("restore", "fed").code == 0
    assert project.count("fed", "id = 1") == 1


@pytest.mark.any_engine
def test_a_total_that_falls_after_its_parent_was_swapped_for_a_larger_table_is_reported(project):
    tens(project)
    project.model(
        "parent", f"select * from {READ}", materialized="incremental", unique_key=["batch_id", "id"]
    )
    parent = "{{ bronzeguard.read(ref('parent')) }}"
    project.model("totals", f"{KEYED}select id, sum(name) as amount from {parent} group by id")
    project.run()
    project.sql(f"delete from parent where id = 2 and batch_id = '{A}'")
    project.sql("insert into parent select id + 10, name, batch_id, loaded_at from parent")
    project.run("-s", "totals")

    assert warnings(project, "the totals of 1 key fell") == ["totals"]
    assert project.cli("restore", "totals").code == 0
    assert project.rows("totals", where="id = 2") == [(2, 20)]

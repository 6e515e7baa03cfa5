"""SQL that needs more rows than `read()` has or gives is held back, refused or reported."""

import pytest
from harness.abc import CUSTOMERS, FED, KEYED, NEWEST, READ, A, B, abc, purge_a, tens, warnings
from harness.purging import purge

D = "2026-01-04"


@pytest.mark.any_engine
def test_a_total_of_the_same_source_that_is_read_without_read_protects_its_keys(project):
    tens(project)
    totals = f"select id, sum(name) as amount from {CUSTOMERS} group by id"
    project.model("totals", totals)
    latest = f"(select id, name from {READ} {NEWEST}) as latest"
    for name, rows in [("direct", f"({totals})"), ("by_view", "{{ ref('totals') }}")]:
        project.model(name, f"{KEYED}select id, name, amount from {latest} join {rows} as totals using (id)")
    project.model("unaffected", f"{FED} and batch_id <= (select max(batch_id) from {CUSTOMERS})")
    project.run()
    purge_a(project)
    project.load("customers", D, [(1, 1), (3, 1)])
    project.run()

    for name in ("direct", "by_view"):
        assert project.rows(name, where="id in (1, 3)") == [(1, 10, 10), (3, 1, 11)]
    assert project.rows("unaffected", "name", "id = 1") == [(1,)]
    assert warnings(project) == ["by_view", "direct"]


def test_a_replay_does_not_undo_a_purged_backfill_that_had_won(project):
    project.source("customers", "id integer, name varchar, version integer")
    for column in ("loaded_at", "version"):
        first = f"qualify row_number() over (partition by id order by {column} desc) = 1"
        ranked = f"select id, name from {READ} {first}"
        project.model(f"by_{column}", f"{KEYED}select * from ({ranked}) as ranked where name <> 'gone'")
    project.load("customers", B, [(1, "old", 1), (2, "old", 1), (3, "old", 1)])
    project.load("customers", A, [(1, "right", 2), (2, "gone", 2), (3, "right", 2)])
    project.run()
    project.delete("customers", A)
    project.load("customers", D, [(3, "new", 3)])
    assert project.cli("replay", "by_loaded_at", "by_version").code == 0
    project.run()

    assert project.rows("by_loaded_at") == project.rows("by_version") == [(1, "right"), (3, "new")]
    if project.engine.name == "duckdb":
        again = project.write("a.csv", "id,name,version\n3,right,2\n")
        assert "read by by_loaded_at, and" in project.cli("load", "crm.customers", again, "--batch", A).stderr


def test_a_total_of_only_the_new_rows_does_not_replace_a_whole_one(project):
    tens(project)
    new_rows = READ.replace("'))", "'), exact=false)")
    project.model("by_id", f"{KEYED}select id, sum(name) as amount from {new_rows} group by id")
    for name in ("min", "max"):
        project.model(f"by_{name}", f"{KEYED}select id, {name}(name) as amount from {new_rows} group by id")
    by_batch = f"select batch_id, sum(name) as amount from {new_rows} group by batch_id"
    project.model("by_batch", by_batch, materialized="incremental", unique_key="batch_id")
    project.run()
    project.load("customers", D, [(1, 1)])
    run = project.dbt("run")

    assert run.status == {"by_id": "error", "by_max": "error", "by_min": "success", "by_batch": "success"}
    assert project.rows("by_id", where="id = 1") == [(1, 10)]
    assert warnings(project, "Remove exact=false") == warnings(project) == ["by_id", "by_max"]
    project.model("by_id", f"{KEYED}select id, sum(name) as amount from {READ} group by id")
    project.run("-s", "by_id")
    assert project.rows("by_id", where="id = 1") == [(1, 11)]
    assert warnings(project) == ["by_max"]


def test_a_new_row_that_replaces_one_of_a_higher_rank_is_backed_up_and_reported(project):
    project.source("customers", "id integer, name varchar, version integer")
    new_rows = READ.replace("'))", "'), exact=false)")
    for name, columns, order in [
        ("first_wins", "id, name", "loaded_at"),
        ("highest_version", "id, name, version as revision", "version desc"),
        ("newest_batch", "*", "batch_id desc"),
        ("newest_load", "*", "loaded_at desc"),
    ]:
        ranked = f"qualify row_number() over (partition by id order by {order}) = 1"
        project.model(name, f"{KEYED}select {columns} from {new_rows} {ranked}")
    project.load("customers", B, [(1, "right", 2), (2, "twice", 1)])
    project.run()
    project.load("customers", D, [(2, "twice", 1), (3, "new", 1)])
    project.run()
    assert warnings(project) == []
    project.load("customers", A, [(1, "late", 1)])
    project.run()

    assert warnings(project, "with ones that may rank lower") == [
        "first_wins",
        "highest_version",
        "newest_batch",
    ]
    assert project.cli("restore", "first_wins").code == 0
    assert project.rows("first_wins", "name", "id = 1") == [("right",)]


@pytest.mark.any_engine
def test_a_window_over_other_keys_is_reported_until_per_names_its_partition(project):
    abc(project)
    versions = (
        "select id, batch_id, lead(batch_id) over (partition by id order by batch_id) as valid_to from "
    )
    config = {"materialized": "incremental", "unique_key": ["id", "batch_id"]}
    project.model("versions", versions + READ, **config)
    project.run()
    project.load("customers", D, [(1, "d1")])
    project.run()
    assert warnings(project, "its lead() looks at the rows of other keys") == ["versions"]

    project.model("versions", versions + READ.replace("'))", "'), per='id')"), **config)
    project.run()
    assert project.rows("versions", where="id = 1") == [(1, A, D), (1, D, None)]
    assert warnings(project) == []


@pytest.mark.any_engine
def test_status_says_what_a_restore_or_a_replay_could_not_bring_back(project):
    project.source("customers", "id integer, name integer")
    totals = f"{KEYED}select id, sum(name) as amount from {READ} {{}} group by id"
    project.model("restored", totals.replace("{}", ""))
    project.model("edited", totals.replace("{}", "where name < 10"))
    project.load("customers", B, [(1, 1), (2, 10)])
    project.run()
    project.run("--full-refresh")
    project.load("customers", A, [(1, 10)])
    project.run()
    project.delete("customers", A)
    project.model("edited", totals.replace("{}", ""))
    project.run()
    assert project.cli("restore", "restored").code == project.cli("replay", "edited").code == 0
    project.run()

    assert project.rows("edited") == project.rows("restored") == [(1, 1), (2, 10)]
    assert warnings(project, "left 1 key as the earlier SQL made them") == ["edited"]
    assert warnings(project, "no run can catch up") == ["restored"]


@pytest.mark.any_engine
def test_status_foresees_a_view_or_a_key_that_the_run_refuses(project):
    abc(project)
    project.model("staged", f"select * from {CUSTOMERS}")
    project.model("by_view", f"{KEYED}select * from {{{{ bronzeguard.read(ref('staged')) }}}} {NEWEST}")
    project.model("rekeyed", FED)
    project.run()
    project.model("staged", f"select distinct * from {CUSTOMERS}")
    by_id = READ.replace("'))", "'), by='id')")
    project.model(
        "rekeyed",
        f"select id as key_id from {by_id} {NEWEST}",
        materialized="incremental",
        unique_key="key_id",
    )

    assert warnings(project, "its next run would") == ["by_view", "rekeyed"]
    assert project.dbt("run", "-s", "by_view", "rekeyed").status == {"by_view": "error", "rekeyed": "error"}


def test_a_model_that_wants_no_row_does_not_hold_a_purge_back(project):
    abc(project, bronze_retention_days=30)
    project.model("fraud", f"{KEYED}select * from {READ} where name = 'fraud'")
    project.run()

    assert purge(project) == {"customers": []}

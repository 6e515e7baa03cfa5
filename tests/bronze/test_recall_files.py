"""`recall` from the files that a batch was loaded from, and what `load` says of a lost batch."""

import pytest
from harness.abc import CUSTOMERS, KEYED, A, B
from harness.archive import recall
from harness.landing import Landing

NEWLY_LOADED = (
    "{% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}"
)
NEWEST = "qualify row_number() over (partition by id order by batch_id desc) = 1"


def test_files_serve_while_they_match_what_was_loaded(project):
    landing = Landing(project)
    project.sql(
        "create table {bronze}.customers "
        "(id integer, name varchar, plan varchar default 'free', batch_id varchar, loaded_at timestamp)"
    )
    landing.loaded(A, content="id,name\n1,old\n2,Bo\n")
    landing.loaded(B, content="id,name\n1,new\n")
    project.model("customers", f"{KEYED}select * from {CUSTOMERS} {NEWLY_LOADED} {NEWEST}")
    project.run()
    before = landing.rows("*")
    project.delete("customers", A)
    assert "bronzeguard recall customers" in project.cli("check").stdout

    landing.put(f"batch={A}/a.csv", "id,name\n1,old\n2,Cy\n")
    assert recall(project, "customers", code=1) == {A: ("refused", "changed-file")}
    landing.put(f"batch={A}/a.csv", "id,name\n1,old\n2,Bo\n")
    landing.put(f"batch={A}/never_loaded.csv", "id,name\n9,Zed\n")
    assert recall(project, "customers", "--dry-run") == recall(project, "customers") == {A: ("recalled", 2)}

    assert landing.rows("*") == before
    project.run()
    assert project.rows("customers", "id, name") == [(1, "new"), (2, "Bo")]
    assert project.cli("check").code == 0


def test_each_appended_file_gets_the_time_of_its_own_load(project):
    landing = Landing(project)
    landing.declare(bronze_load_strategy="append")
    landing.loaded(A, content="id,name\n1,Ada\n")
    landing.put(f"batch={A}/b.csv", "id,name\n1,Ada\n2,Bo\n")
    assert landing.loaded(A)["warnings"] == []
    before = landing.rows("*")
    project.delete("customers", A)

    assert recall(project, "crm.customers", "--batch", A) == {A: ("recalled", 3)}
    assert landing.rows("*") == before
    assert landing.loaded(A)["outcome"] == "already-loaded"


def purged_and_then_appended_to(project, **meta):
    """The late file has a row that equals a purged one."""
    landing = Landing(project)
    landing.declare(bronze_load_strategy="append", bronze_retention_days=1, **meta)
    landing.loaded(A, content="id,name\n1,Ada\n2,Bo\n")
    project.model("history", f"select * from {CUSTOMERS} {NEWLY_LOADED}", materialized="incremental")
    project.run()
    assert project.cli("purge", "--apply").code == 0
    late = landing.put(f"batch={A}/late.csv", "id,name\n2,Bo\n3,Cy\n")
    loaded = project.cli("load", "crm.customers", "--batch", A, late)
    assert (loaded.code, loaded.stderr) == (0, "")
    project.run()
    return landing


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("meta", [{}, {"bronze_archive": "archive"}], ids=["files", "archive"])
def test_purged_rows_come_back_beside_a_late_file_and_neither_loads_again(project, meta):
    landing = purged_and_then_appended_to(project, **meta)
    as_read = project.rows("history", "id, loaded_at")

    assert recall(project, "history", "--keep-days", "0") == {A: ("recalled", 2)}
    assert landing.loaded(A)["outcome"] == "already-loaded"
    assert (landing.rows("id, loaded_at"), len(as_read)) == (as_read, 4)
    assert project.cli("check").code == 0

    project.delete("customers", A)
    assert recall(project, "history") == {A: ("recalled", 4)}
    assert landing.rows("id, loaded_at") == as_read


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("meta", [{}, {"bronze_archive": "archive"}], ids=["files", "archive"])
def test_loading_purged_files_beside_a_late_one_warns(project, meta):
    landing = purged_and_then_appended_to(project, **meta)
    (warning,) = landing.loaded(A)["warnings"]
    assert "had been read by history" in warning
    assert recall(project, "crm.customers", "--batch", A) == {A: ("already-there", 0)}
    project.run("--full-refresh")
    assert project.count("history") == 4


@pytest.mark.engines("duckdb")
def test_a_file_that_was_deleted_and_replaced_by_hand_is_not_recalled(project):
    landing = Landing(project)
    landing.declare(bronze_load_strategy="append")
    landing.loaded(A, content="id,name\n1,wrong\n")
    project.delete("customers", A)
    right = landing.put(f"batch={A}/b.csv", "id,name\n1,right\n")
    assert project.cli("load", "crm.customers", "--batch", A, right).code == 0
    project.delete("customers", A)

    assert recall(project, "crm.customers", "--batch", A) == {A: ("recalled", 1)}
    assert landing.rows("name") == [("right",)]


@pytest.mark.any_engine
@pytest.mark.parametrize("strategy", ["batch_replace", "append"])
def test_loading_a_lost_batch_again_warns_and_a_rebuild_mends_the_models(project, strategy):
    landing = Landing(project)
    landing.declare(bronze_load_strategy=strategy)
    landing.loaded(A, content="id,name\n1,old\n2,Bo\n")
    landing.loaded(B, content="id,name\n1,new\n")
    project.model("latest", f"{KEYED}select * from {CUSTOMERS} {NEWLY_LOADED} {NEWEST}")
    project.model("history", f"select * from {CUSTOMERS} {NEWLY_LOADED}", materialized="incremental")
    project.run()
    project.delete("customers", A)
    project.run()

    (warning,) = landing.loaded(A)["warnings"]
    assert "had been read by history, latest" in warning
    assert "bronzeguard recall" in warning
    project.run()
    assert (project.rows("latest", "name"), project.count("history")) == ([("Bo",), ("old",)], 5)

    project.run("--full-refresh")
    assert (project.rows("latest", "name"), project.count("history")) == ([("Bo",), ("new",)], 3)


@pytest.mark.any_engine
def test_appending_to_another_tools_rows_warns(project):
    landing = Landing(project)
    project.source("customers")
    landing.declare(bronze_load_strategy="append")
    project.insert("customers", A, [(1, "Ada"), (2, "Bo")])

    (warning,) = landing.loaded(A, content="id,name\n1,Ada\n2,Bo\n")["warnings"]

    assert f"batch {A} already has 2 rows that load did not put there" in warning

"""A known loss is not forgotten when the model's input changes, or when late rows land in a purged batch."""

import pytest
from harness.abc import CUSTOMERS, KEYED, PLAIN, READ, A, B, purge_a, tens, warnings

PARENT = "{{ ref('parent') }}"
TOTALS = [(2, 20), (3, 10), (4, 10), (5, 10), (6, 10)]


def total(rows):
    """No key of it is only in batch A, so no key vanishes."""
    return f"{KEYED}select id, sum(name) as amount from {rows} where id > 1 group by id"


def test_a_rebuild_over_another_input_is_refused_if_that_lacks_what_the_last_had_lost(project):
    tens(project)
    project.declare("customers", bronze_retention_days=30)
    per_batch = {"materialized": "incremental", "unique_key": ["batch_id", "id"]}
    project.model("parent", f"select * from {CUSTOMERS}", **per_batch)
    for name in ("to_copy", "to_new_layer", "to_parent", "realiased"):
        project.model(name, total(CUSTOMERS))
    project.model("to_bronze", total(PARENT))
    project.run()
    purge_a(project)
    project.sql("create table {bronze}.copied as select * from {bronze}.customers")
    project.sql("create table moved as select * from realiased")
    project.declare("copied")
    project.model("layer", f"select * from {CUSTOMERS}", **per_batch)
    project.run("-s", "layer")
    moves = {"to_copy": "{{ source('crm', 'copied') }}", "to_new_layer": "{{ ref('layer') }}"}
    moves |= {"to_parent": PARENT, "to_bronze": CUSTOMERS}
    for name, rows in moves.items():
        project.model(name, total(rows))
    project.model("realiased", total(CUSTOMERS), alias="moved")
    run = project.dbt("run", "--full-refresh", "-s", "realiased", *moves)

    assert [name for name, status in run.status.items() if status == "success"] == ["to_parent"]
    for table in ("moved", *moves):
        assert project.rows(table) == TOTALS, table


def test_a_copied_table_remembers_what_a_job_took_from_its_source(project):
    tens(project)
    project.model("lossy", total(CUSTOMERS))
    project.run()
    project.delete("customers", A)
    project.model("whole", total(CUSTOMERS))
    project.run("-s", "whole")
    for name in ("lossy", "whole"):
        project.sql(f"create table {name}_v2 as select * from {name}", f"drop table {name}")
        project.model(name, total(CUSTOMERS), alias=f"{name}_v2")
    project.load("customers", "2026-01-04", [(3, 1)])

    assert project.dbt("run", "--full-refresh").status == {"lossy": "error", "whole": "success"}
    assert project.rows("lossy_v2") == TOTALS
    assert project.rows("whole_v2", where="id < 4") == [(2, 10), (3, 11)]


@pytest.mark.parametrize("has_seen_the_purge", [True, pytest.param(False, marks=pytest.mark.any_engine)])
def test_a_late_row_in_a_purged_batch_is_reported_and_can_be_taken_as_such(project, has_seen_the_purge):
    tens(project)
    project.declare("customers", bronze_retention_days=30)
    project.model("plain", PLAIN)
    project.model("totals", total(READ))
    project.run()
    assert project.cli("purge", "--apply", "--as-of", "2026-02-01").code == 0
    if has_seen_the_purge:
        project.run()
    project.load("customers", A, [(2, 1)])
    project.load("customers", B, [(3, 10)])
    project.run()

    assert warnings(project, f"purge had removed batch {A} of") == ["plain", "totals"]
    project.declare("customers", bronze_retention_days=30, bronze_load_strategy="append")
    assert project.cli("restore", "plain").code == project.cli("restore", "totals").code == 0
    project.run()
    assert project.dbt("run", "--full-refresh").status == {"plain": "error", "totals": "error"}
    assert project.rows("totals", where="id = 2") == [(2, 20)]
    assert project.count("plain", "id = 1") == 1

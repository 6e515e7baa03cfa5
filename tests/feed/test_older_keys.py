"""Totals whose table is older than its key ledger: no run makes them again from a part of their rows."""

import pytest
from harness.abc import CUSTOMERS, KEYED, READ, A, purge_a, tens, warnings
from harness.project import HOOKS

D, E = "2026-01-04", "2026-01-05"
WHOLE = [(1, 10), (2, 20), (3, 10), (4, 10), (5, 10), (6, 10)]


def total(rows):
    return f"{KEYED}select id, sum(name) as amount from {rows} group by id"


def test_a_total_that_moves_to_an_input_with_less_history_keeps_what_it_had(project):
    tens(project)
    per_batch = {"materialized": "incremental", "unique_key": ["batch_id", "id"]}
    project.model("whole", f"select * from {READ}", **per_batch)
    for name in ("to_short", "to_whole"):
        project.model(name, total(READ))
    project.model("to_bronze", total("{{ bronzeguard.read(ref('whole')) }}"))
    project.run()
    purge_a(project)
    project.model("short", f"select * from {READ}", **per_batch)
    project.model("to_short", total("{{ bronzeguard.read(ref('short')) }}"))
    project.model("to_whole", total("{{ bronzeguard.read(ref('whole')) }}"))
    project.model("to_bronze", total(READ))
    project.run()
    assert project.rows("to_short") == project.rows("to_bronze") == project.rows("to_whole") == WHOLE

    for batch in (D, E):
        project.load("customers", batch, [(1, 50), (3, 1), (7, 1)])
        project.run()

    for name in ("to_short", "to_bronze"):
        assert project.rows(name, where="id in (1, 2, 3, 7)") == [(1, 10), (2, 20), (3, 12), (7, 2)]
    assert project.rows("to_whole", where="id = 1") == [(1, 110)]
    assert warnings(project, "2 keys cannot be brought up to date") == ["to_bronze", "to_short"]
    assert project.cli("allow", "to_short", "--reason", "it is too old").code == 0
    project.run("-s", "to_short", "--full-refresh")
    project.load("customers", "2026-01-06", [(1, 1)])
    project.run()
    assert project.rows("to_short", where="id = 1") == [(1, 101)]
    assert warnings(project) == ["to_bronze"]


@pytest.mark.any_engine
def test_a_total_from_before_the_hooks_is_compared_with_its_input(project):
    tens(project)
    project.configure(models={})
    others = "(select * from {} where id > 2) as others"
    average = f"{KEYED}select id, avg(name) as amount from {{}} group by id"
    models = {"short": total, "whole": lambda rows: total(others.format(rows))}
    models["falling"] = lambda rows: average.replace("{}", others.format(rows))
    recent = f"sum(case when batch_id >= '{{{{ var('since', '{D}') }}}}' then name else 0 end)"
    models["rolling"] = lambda rows: total(others.format(rows)).replace("sum(name)", recent)
    for name, model in models.items():
        project.model(name, model(CUSTOMERS))
    project.run("--vars", f"{{since: '{A}'}}")
    project.delete("customers", A)
    project.load("customers", D, [(3, 2)])
    project.configure(models={"shop": HOOKS})
    for name, model in models.items():
        project.model(name, model(READ))
    project.run()

    assert project.rows("short", where="id < 4") == [(1, 10), (2, 20), (3, 12)]
    assert project.rows("whole", where="id = 3") == [(3, 12)]
    assert project.rows("falling", where="id = 3") == [(3, 6)]
    assert project.rows("rolling", where="id = 3") == [(3, 2)]
    assert warnings(project) == ["short"]


@pytest.mark.any_engine
def test_a_key_that_comes_after_a_purge_is_not_held_back_by_it(project):
    tens(project)
    project.model("totals", total(CUSTOMERS))
    project.run()
    purge_a(project)
    project.model("totals", total(READ))
    project.run()
    for batch in (D, E):
        project.load("customers", batch, [(1, 1), (7, 1)])
        project.run()

    assert project.rows("totals") == [*WHOLE, (7, 2)]


def test_the_totals_that_are_copied_to_a_new_alias_are_not_made_again_from_a_part(project):
    tens(project)
    project.model("totals", total(READ))
    project.run()
    purge_a(project)
    project.model("totals", total(READ), alias="moved")
    project.run()
    assert warnings(project, "Copy them from") == ["totals"]

    project.sql("create or replace table moved as select * from totals", "drop table totals")
    project.run()
    project.load("customers", D, [(1, 50), (2, 1), (3, 1)])
    project.run()

    assert project.rows("moved", where="id < 4") == [(1, 10), (2, 20), (3, 11)]
    assert warnings(project, "2 keys cannot be brought up to date") == ["totals"]

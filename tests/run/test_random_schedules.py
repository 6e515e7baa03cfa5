"""A few random schedules. `make soak` plays thousands, and docs/testing.md explains them."""

import re

import pytest
from schedules import deaths, search
from schedules.notation import Schedule
from schedules.omissions import OMISSIONS
from schedules.soak import Soak


def test_random_schedules_keep_the_promises_on_duckdb():
    soak = Soak()
    assert_no_failure(soak, range(35))
    assert soak.tally["batches archived"] > 0


def test_random_schedules_keep_the_promises_on_snowflake_with_loads_between_statements(double):
    soak = Soak(double)
    assert_no_failure(soak, range(6))
    assert soak.tally["events inside a run"] > 0


# `python -m schedules.soak ENGINE --omit RULE` finds such a seed, should the generator change.
@pytest.mark.parametrize(("rule", "seed"), [("log-count", 70), ("hold", 23), ("delete-vanished", 2)])
def test_leaving_a_rule_out_is_caught(rule, seed):
    schedule = search.generate(seed, "duckdb")

    assert "the promises allow" in Soak(omission=OMISSIONS[rule]).problem(schedule)
    assert Soak().problem(schedule) is None


def test_a_row_is_lost_without_the_audit(double):
    schedule = Schedule.parse("plain-bare: L1{a}; L2{b}; run silver; rebuild[guard: purge]")
    audited = Soak(double)

    problem = Soak(double, OMISSIONS["audit"]).problem(schedule)

    assert re.search(r"rebuild ended as 'done'.* its input has lost \{\w", problem)
    assert audited.problem(schedule, audited.tally) is None
    assert audited.tally["rebuild undone"] > 0


@pytest.mark.long
def test_a_run_may_die_at_each_statement_of_its_audit_and_undo():
    soak = Soak()

    assert list(soak.failed_deaths(deaths.UNDONE, point="write+{}")) == []
    assert soak.tally["rebuild crashed"] > 5
    assert soak.tally["rebuild undone"] == 1


@pytest.mark.long
def test_a_failure_is_shrunk():
    _, schedule, _ = next(Soak(omission=OMISSIONS["delete-vanished"]).failures([2]))
    assert len(schedule.steps) <= 6, schedule
    assert Soak().problem(schedule) is None


def test_a_failure_can_be_pasted_back():
    schedules = [search.generate(seed, "snowflake") for seed in range(200)]
    assert [Schedule.parse(str(schedule)) for schedule in schedules] == schedules


def assert_no_failure(soak, seeds):
    for seed, schedule, problem in soak.failures(seeds):
        pytest.fail(f"seed {seed} shrinks to\n  {schedule}\n  {problem}")
    assert soak.tally["schedules"] == len(seeds)
    assert soak.tally["run crashed"] > 0

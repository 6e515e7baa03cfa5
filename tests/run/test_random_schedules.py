"""A few random schedules. `make soak` plays thousands, and docs/testing.md explains them."""

import pytest
from schedules import search
from schedules.notation import Schedule
from schedules.omissions import OMISSIONS
from schedules.soak import Soak


def test_random_schedules_keep_the_promises_on_duckdb():
    assert_no_failure(Soak(), range(60))


def test_random_schedules_keep_the_promises_on_snowflake_with_loads_between_statements(double):
    soak = Soak(double)
    assert_no_failure(soak, range(8))
    assert soak.tally["events inside a run"] > 0


@pytest.mark.parametrize("rule", ["log-count", "hold", "delete-vanished"])
def test_leaving_a_rule_out_is_caught(rule):
    soak = Soak(omission=OMISSIONS[rule])
    schedules = (search.generate(seed, "duckdb") for seed in range(200))
    schedule = next(filter(soak.problem, schedules), None)
    assert schedule, (
        "either the schedules miss this rule, or its SQL has changed and omissions.py must follow"
    )
    assert Soak().problem(schedule) is None


def test_a_failure_is_shrunk():
    _, schedule, _ = next(Soak(omission=OMISSIONS["delete-vanished"]).failures(range(200)))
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

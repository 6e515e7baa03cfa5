"""A microbatch run deletes each window before it refills it, with no flag to say so."""

import pytest
from harness.history import (
    AFTER_PURGE,
    ALL,
    DAYS,
    EVERY_DAY,
    STAGED,
    UNDECLARED,
    allow,
    check,
    history,
    ids,
    microbatch,
    open_permits,
    purge,
    recent_history,
    rules,
)

LATER_DAYS = ("--event-time-start", DAYS[1], "--event-time-end", "2026-01-04")


def refused(project, *args):
    """The rules that refused the run. dbt puts a batch's error in the log alone."""
    result = project.dbt("run", "--exclude", "staged", *args)
    assert not result.success, result
    return rules(result.log)


def test_a_backfill_stops_before_a_purged_window(project):
    history(project)
    microbatch(project, full_refresh=False)
    project.run(*EVERY_DAY)
    purge(project)

    assert refused(project, *EVERY_DAY) == "purged-window"
    assert refused(project, *LATER_DAYS, "--empty") == "partial-rebuild"
    assert ids(project, "events") == ALL

    # A reload may empty a window, whatever has been purged from the others.
    project.load("customers", DAYS[1], [])
    project.sql(f"insert into {{bronze}}.customers values (3, 'late', '{DAYS[1]}', '2026-07-01')")
    project.run(*LATER_DAYS)
    assert ids(project, "events") == [1, 2, 3, 5, 6]

    allow(project, "events")
    project.run(*EVERY_DAY)
    assert (ids(project, "events"), open_permits(project)) == ([3, 5, 6], [])
    assert project.cli("restore", "events").code == 0
    assert ids(project, "events") == [1, 2, 3, 5, 6]


@pytest.mark.engines("duckdb")
def test_a_lookback_stops_before_a_purged_window(project):
    days = recent_history(project)
    microbatch(project, "near", begin=days[0], lookback=1)
    microbatch(project, "far", begin=days[0], lookback=5)
    project.run()
    project.delete("customers", days[0])

    ordinary = project.dbt("run")
    assert (ordinary.status["near"], ordinary.status["far"]) == ("success", "error")
    assert rules(ordinary.log) == "purged-window"
    assert ids(project, "near") == ids(project, "far") == ALL
    verdicts = check(project, "--ordinary-run", "--exclude", "staged", code=1)
    assert verdicts == {"near": "safe", "far": "unsafe purged-window"}


@pytest.mark.any_engine
def test_a_rebuild_must_cover_every_window(project):
    days = recent_history(project)
    microbatch(project, begin=days[0])
    project.run()

    narrowed = ("--event-time-start", days[1], "--event-time-end", days[2])
    assert refused(project, "--full-refresh", *narrowed) == "purged-window"
    project.run("--full-refresh")
    assert ids(project, "events") == ALL

    microbatch(project, begin=days[1])
    assert refused(project, "--full-refresh") == "purged-window"
    assert check(project, "--select", "events", code=1) == {"events": "unsafe purged-window"}

    microbatch(project, begin=days[0])
    project.delete("customers", days[0])
    assert refused(project, "--full-refresh") == "missing-batches"
    assert ids(project, "events") == ALL
    allow(project, "events")
    project.run("--full-refresh")
    assert (ids(project, "events"), open_permits(project)) == (AFTER_PURGE, [])


@pytest.mark.any_engine
def test_undeclared_inputs_are_rehearsed_with_the_runs_own_range(project):
    history(project, **UNDECLARED)
    by_hand = """
        select * from {{ ref('staged').render() }}
        {% if execute %}
        where happened_at >= cast('{{ model.batch.event_time_start.date() }}' as timestamp)
          and happened_at < cast('{{ model.batch.event_time_end.date() }}' as timestamp)
        {% endif %}
    """
    microbatch(project, sql=by_hand)
    project.run(*EVERY_DAY)
    purge(project)

    project.run(*LATER_DAYS)
    assert refused(project, *EVERY_DAY) == "purged-window"
    assert ids(project, "events") == ALL


@pytest.mark.engines("duckdb")
def test_a_window_may_shrink_only_by_a_reload(project):
    history(project)
    totals = "select happened_at, batch_id, count(*) as total from {{ ref('staged') }} group by 1, 2"
    microbatch(project, "totals", totals)
    microbatch(project, "named", STAGED + " where name like 'name%'")
    project.run(*EVERY_DAY)
    purge(project)

    project.load("customers", DAYS[1], [(3, "withdrawn"), (4, "withdrawn")])
    project.run(*LATER_DAYS)
    assert ids(project, "named") == [1, 2, 5, 6]

    project.delete("customers", DAYS[2], "id = 6")
    assert refused(project, *LATER_DAYS) == "purged-window purged-window"
    assert project.rows("totals", "batch_id, total") == [(day, 2) for day in DAYS]
    assert ids(project, "named") == [1, 2, 5, 6]

"""Where dbt cannot load the plugin, ordinary runs pass and whatever replaces rows needs a permit."""

import re

import pytest
from harness import LATEST_WINS, ONLY_GUARDED
from harness.history import (
    AFTER_PURGE,
    ALL,
    CUSTOMERS,
    DAYS,
    FULL_REFRESH,
    check,
    history,
    ids,
    incremental,
    microbatch,
    open_permits,
    purge,
    recent_history,
)
from harness.without_plugin import PluginlessProject, plugin_hidden

WHOLE = "select * from {{ source('crm', 'whole') }}"


@pytest.fixture
def no_plugin():
    with plugin_hidden():
        yield


def refused(project, *args):
    """The models that had no permit. No other may have failed."""
    result = project.dbt(*args)
    names = set(re.findall(r"refused: (\w+) is about to", result.log))
    assert names == {name for name, status in result.status.items() if status != "success"}, result
    return names


def permit(project, *args):
    result = project.cli(*args)
    assert result.code == 0, result


@pytest.mark.engines("duckdb")
def test_a_dbt_that_cannot_import_the_plugin_still_refuses(engine, tmp_path):
    project = PluginlessProject(tmp_path / "shop", engine)
    history(project)
    project.model("plain", ONLY_GUARDED)
    project.model("fed", LATEST_WINS)

    assert project.dbt("compile").success
    first = project.dbt("run")
    assert first.status == {"plain": "success", "fed": "error"}
    assert "read needs the bronzeguard plugin" in first.message["fed"]
    purge(project)
    assert refused(project, *FULL_REFRESH, "--select", "plain") == {"plain"}
    assert ids(project, "plain") == ALL


def test_a_rebuild_needs_a_permit_which_serves_once(project, no_plugin):
    history(project)
    history(project, "whole")
    incremental(project, "lossy")
    incremental(project, "keeps", bronze_missing_history="keep")
    incremental(project, "safe", WHOLE)
    incremental(project, "never", full_refresh=False)
    incremental(project, "unguarded", bronze_guard=False)
    project.model("a_view", f"select * from {CUSTOMERS}")
    project.model("a_table", f"select * from {CUSTOMERS}", materialized="table")
    project.run()
    purge(project)
    assert refused(project, *FULL_REFRESH) == {"lossy", "keeps", "safe"}

    assert project.cli("check", "--permit").code == 1
    project.run()
    assert open_permits(project) == ["safe"]
    assert refused(project, *FULL_REFRESH, "--empty", "--select", "safe") == {"safe"}
    incremental(project, "safe", WHOLE.replace("*", "*, 'new' as added"))
    assert refused(project, *FULL_REFRESH) == {"lossy", "keeps"}
    assert project.rows("safe", "id, added") == [(id, "new") for id in ALL]
    assert [ids(project, name) for name in ("lossy", "keeps", "never")] == [ALL] * 3

    permit(project, "allow", "lossy", "--reason", "test data")
    assert refused(project, *FULL_REFRESH) == {"keeps", "safe"}
    assert (ids(project, "lossy"), open_permits(project)) == (AFTER_PURGE, [])
    warned = project.run("--full-refresh", "--select", "keeps", env={"BRONZEGUARD_MODE": "warn"})
    assert "warning: keeps is about to" in warned.log and ids(project, "keeps") == AFTER_PURGE


def test_a_permit_lapses_when_bronze_loses_rows_and_is_for_one_target(project, no_plugin):
    project.configure(vars={"bronze_state_schema": project.state})
    project.add_target("prod")
    names = ["purged", "shrunk", "masked", "grown", "expired"]
    for name in names:
        history(project, name)
        incremental(project, name, f"select * from {{{{ source('crm', '{name}') }}}}")
    project.run()
    project.run("--target", "prod", "--select", "grown")
    permit(project, "check", "--permit")
    purge(project, "purged")
    project.delete("shrunk", DAYS[1], "id = 3")
    purge(project, "masked")
    project.insert("masked", DAYS[2], [(7, "as many rows"), (8, "as before")])
    project.insert("grown", "2026-01-04", [(7, "new")])
    project.sql("update {state}.permits set expires_at = granted_at where unique_id like '%expired'")

    assert refused(project, *FULL_REFRESH, "--target", "prod", "--select", "grown") == {"grown"}
    assert refused(project, *FULL_REFRESH) == set(names) - {"grown"}
    assert [ids(project, name) for name in names] == [ALL, ALL, ALL, [*ALL, 7], ALL]


@pytest.mark.any_engine
def test_a_vanished_or_rematerialized_table_needs_a_permit_too(project, no_plugin):
    history(project)
    incremental(project, "first")
    project.run()
    permit(project, "check", "--permit")
    changes = {"to_table": "table", "to_view": "view", "dropped": "incremental"}
    for name in changes:
        incremental(project, name)
    project.run()
    purge(project)
    project.sql("drop table dropped")
    for name, materialized in changes.items():
        incremental(project, name, materialized=materialized)

    assert refused(project, "run") == set(changes)
    assert (ids(project, "to_table"), ids(project, "to_view"), project.exists("dropped")) == (ALL, ALL, False)
    permit(project, "allow", *changes, "--reason", "test data")
    project.run()
    project.run()
    assert [ids(project, name) for name in changes] == [AFTER_PURGE] * 3
    assert open_permits(project) == ["first"]


@pytest.mark.engines("duckdb")
def test_a_backfill_needs_a_permit(project, no_plugin):
    days = recent_history(project)
    microbatch(project, begin=days[0])
    project.run()
    narrowed = ("--select", "events", "--event-time-start", days[1], "--event-time-end", days[2])

    assert refused(project, "run", *narrowed) == {"events"}
    permit(project, "check", "--permit")
    assert refused(project, *FULL_REFRESH, *narrowed) == {"events"}
    project.run("--full-refresh")
    assert (ids(project, "events"), open_permits(project)) == (ALL, [])


@pytest.mark.engines("duckdb")
def test_a_ledger_is_not_trusted_after_runs_without_the_plugin(project):
    history(project)
    incremental(project, "silver", f"select id from {CUSTOMERS}")
    incremental(project, "gold", "select id from {{ ref('silver') }}")
    project.run()
    project.insert("customers", "2026-01-04", [(7, "read, and then lost")])
    with plugin_hidden():
        project.run()
    project.delete("customers", "2026-01-04")
    assert check(project, "--select", "silver", code=1) == {"silver": "unsafe vanishing-keys"}

    permit(project, "allow", "silver", "--reason", "test data")
    with plugin_hidden():
        project.run("--full-refresh", "--select", "silver")
    assert "[vanishing-keys]" in project.dbt(*FULL_REFRESH).message["gold"]
    assert (ids(project, "silver"), ids(project, "gold")) == (ALL, [*ALL, 7])


@pytest.mark.engines("duckdb")
def test_a_model_may_be_in_another_database_than_the_state(project, no_plugin, tmp_path):
    history(project)
    project.add_target("dev", schema=project.engine.schema, attach=[{"path": str(tmp_path / "other.duckdb")}])
    incremental(project, "elsewhere", database="other")
    project.run()
    permit(project, "check", "--permit")
    project.insert("customers", "2026-01-04", [(7, "new")])

    project.run("--full-refresh")
    assert project.sql(
        f"attach '{tmp_path}/other.duckdb'", "select count(*) from other.analytics.elsewhere"
    ) == [(7,)]
    assert open_permits(project) == []

"""No input can give a snapshot's history back, so its loss is reported until someone deals with it."""

import pytest
from harness.history import CUSTOMERS, DAYS, allow, rules

HOOKS = {"+pre-hook": "{{ bronzeguard.guard() }}", "+post-hook": "{{ bronzeguard.record() }}"}
QUERY = f"select id, name from {CUSTOMERS}"


def snapshot(project, name, config=""):
    settings = f"unique_key='id', strategy='check', check_cols=['name']{config}"
    project.write(
        f"snapshots/{name}.sql",
        f"{{% snapshot {name} %}}{{{{ config({settings}) }}}}{QUERY} {{% endsnapshot %}}",
    )


def take(project, name="new", rows=12):
    project.load("customers", DAYS[0], [(id, name) for id in range(rows)])
    result = project.dbt("snapshot", "--threads", 4)
    assert result.success, result
    return result.log


def two_versions(project, **configs):
    project.source("customers")
    project.configure(snapshots={"shop": HOOKS})
    for name, config in configs.items():
        snapshot(project, name, config)
    take(project, "old")
    take(project)


def warned(project, *args):
    status = project.cli("status", "--strict", "--format", "json", *args)
    names = [warning.split(":")[0] for warning in status.json["warnings"]]
    assert status.code == int(bool(names)), status
    return names


def test_lost_history_is_reported_until_it_is_put_back_or_accepted(project):
    trims = ", post_hook='delete from {{ this }} where dbt_valid_to is not null'"
    two_versions(project, dropped="", emptied="", trimmed="", mended="", trims_itself=trims)
    assert project.cli("clean", "--apply").code == 0
    assert warned(project) == []

    project.sql("create table spare as select * from mended", "delete from mended", "drop table dropped")
    project.sql("delete from emptied", "delete from trimmed where id = 0 and name = 'old'")
    assert warned(project) == ["dropped", "emptied", "mended", "trimmed"]
    project.sql("insert into mended select * from spare")

    # New versions make up the count, and not the history.
    assert take(project, "newer").count("bronzeguard allow") == 3
    assert [project.count(name) for name in ("dropped", "emptied", "trimmed", "mended")] == [12, 12, 35, 36]
    assert warned(project) == ["dropped", "emptied", "trimmed"]
    assert warned(project, "-s", "trimmed", "mended") == ["trimmed"]

    assert "lost 1 of its 24 rows" in allow(project, "trimmed")
    assert project.cli("allow", "dropped", "emptied", "--reason", "started afresh").code == 0
    assert warned(project) == []
    assert "started afresh" in project.cli("log").stdout


def test_a_model_does_not_take_a_snapshots_table_unasked(project):
    two_versions(project, versions="")
    (project.root / "snapshots/versions.sql").unlink()
    # As many rows as the snapshot has, so that its size shows nothing.
    project.model("versions", f"{QUERY} union all {QUERY}", materialized="table")

    assert warned(project) == ["versions"]
    assert rules(project.dbt("run").message["versions"]) == "no-evidence"
    assert project.count("versions", "name = 'old'") == 12
    allow(project, "versions")
    project.run()
    assert (project.count("versions", "name = 'old'"), warned(project)) == (0, [])


@pytest.mark.any_engine
def test_status_fails_while_the_brake_would_refuse_a_snapshot(project):
    two_versions(project, closes=", hard_deletes='invalidate'", ignores="")
    project.delete("customers", DAYS[0], "id > 0")
    assert warned(project) == ["closes"]
    assert project.dbt("snapshot").status == {"closes": "error", "ignores": "success"}
    assert warned(project) == ["closes"]
    assert not project.dbt("run-operation", "bronzeguard.status", "--args", {"strict": True}).success

    project.load("customers", DAYS[0], [(id, "new") for id in range(11)])
    assert warned(project) == []
    take(project, rows=11)
    assert project.count("closes", "dbt_valid_to is null") == 11


def test_closing_keys_just_after_a_purge_is_reported(project):
    project.source("customers", bronze_retention_days=30)
    project.configure(snapshots={"shop": HOOKS})
    snapshot(project, "closes", ", hard_deletes='invalidate', pre_hook='select 1'")
    snapshot(project, "leaves_open")
    project.load("customers", DAYS[0], [(1, "a"), (2, "a")])
    project.load("customers", DAYS[1], [(3, "b"), (4, "b"), (5, "b")])
    assert project.dbt("snapshot").success
    project.load("customers", DAYS[1], [(3, "b"), (4, "b")])
    assert project.dbt("snapshot").success
    assert warned(project) == []

    assert project.cli("purge", "--apply").code == 0
    project.load("customers", DAYS[2], [(3, "c"), (4, "c")])
    assert "closed 2 keys after a purge of crm.customers" in project.dbt("snapshot").log
    assert project.rows("closes", "id", "dbt_valid_to is null") == [(3,), (4,)]
    assert project.dbt("snapshot").success
    assert warned(project) == ["closes"]


@pytest.mark.any_engine
def test_a_run_in_warn_mode_is_on_record(project):
    two_versions(project, closes=", hard_deletes='invalidate'")
    project.delete("customers", DAYS[0], "id > 0")
    assert project.dbt("snapshot", env={"BRONZEGUARD_MODE": "warn"}).success

    assert warned(project) == ["closes"]
    events = project.cli("log", "-s", "closes", "--format", "json").json["events"]
    assert [event["kind"] for event in events] == ["overridden"]
    take(project)
    assert warned(project) == []

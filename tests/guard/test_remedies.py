"""Going ahead on purpose, and coming back: permits, warn-only, backups, `restore` and `clean`."""

import re

import pytest
from harness import LATEST_WINS, ONLY_GUARDED
from harness.history import (
    AFTER_PURGE,
    ALL,
    BUILT,
    CUSTOMERS,
    DAYS,
    FULL_REFRESH,
    allow,
    check,
    history,
    ids,
    incremental,
    open_permits,
    outcomes,
    purge,
)

MISSING = "missing-batches"
LONG_AGO = "cast('2020-01-01' as timestamp)"
WARN = {"BRONZEGUARD_MODE": "warn"}


def fed_and_plain(project):
    history(project)
    project.model("fed", LATEST_WINS)
    project.model("plain", ONLY_GUARDED)
    project.run()


def test_a_permit_serves_one_rebuild_of_one_model_and_is_kept(project):
    fed_and_plain(project)
    purge(project)
    reason = 'it\'s {{ 1 + 1 }} \\ 100% "test" data; --'

    allowed = project.cli("allow", "fed", "--reason", reason)
    assert allowed.code == 0 and "rebuilding fed would lose 2 rows" in allowed.stdout, allowed
    project.run()
    assert (ids(project, "fed"), open_permits(project)) == (ALL, ["fed"])

    rebuild = project.dbt(*FULL_REFRESH)
    assert outcomes(rebuild) == {"fed": BUILT, "plain": MISSING}
    assert f"tester gave the reason: {reason}" in rebuild.log
    assert (ids(project, "fed"), ids(project, "plain"), open_permits(project)) == (AFTER_PURGE, ALL, [])
    (permit,) = project.cli("status", "--select", "fed", "--format", "json").json["models"][0]["permits"]
    assert (permit["granted_by"], permit["reason"]) == ("tester", reason)
    assert reason in project.cli("status").stdout

    assert project.cli("restore", "fed").code == 0
    assert outcomes(project.dbt(*FULL_REFRESH, "--select", "fed")) == {"fed": MISSING}
    assert ids(project, "fed") == ALL


@pytest.mark.engines("duckdb")
def test_a_permit_covers_no_larger_loss_no_later_day_and_no_empty_run(project):
    history(project)
    for name in ("larger", "expired", "emptied"):
        incremental(project, name)
    project.run()
    purge(project)
    assert project.cli("allow", "larger", "--reason", "…").code == 2
    allow(project, "larger", "expired", "emptied")
    assert set(check(project, code=0).values()) == {f"unsafe {MISSING}"}
    project.sql(f"update {{state}}.permits set expires_at = {LONG_AGO} where unique_id like '%expired'")

    assert outcomes(project.dbt(*FULL_REFRESH, "--select", "expired")) == {"expired": MISSING}
    assert outcomes(project.dbt(*FULL_REFRESH, "--empty", "-s", "emptied")) == {"emptied": "partial-rebuild"}
    project.delete("customers", DAYS[1], "id = 3")
    rebuild = project.dbt(*FULL_REFRESH, "--select", "larger")
    assert "the loss is larger than the one that bronzeguard allow printed" in rebuild.message["larger"]
    assert [ids(project, name) for name in ("larger", "expired", "emptied")] == [ALL] * 3


def test_a_rebuild_whose_sql_fails_leaves_table_ledger_and_permit(project):
    fed_and_plain(project)
    purge(project)
    project.run()
    allow(project, "fed", "plain")
    ledger = ("{state}.batch_ledger", "table_key, batch, rows_read", "lower(table_key) not like 'backup%'")
    before = project.rows(*ledger)
    project.model("fed", LATEST_WINS.replace("select *", "select *, cast(name as integer) as fails"))
    project.model("plain", ONLY_GUARDED.replace("select *", "select *, cast(name as integer) as fails"))

    failed = project.dbt(*FULL_REFRESH)
    assert failed.status == {"fed": "error", "plain": "error"} and "refused" not in failed.log
    assert ids(project, "fed") == ids(project, "plain") == ALL
    assert (project.rows(*ledger), open_permits(project)) == (before, ["fed", "plain"])

    project.model("fed", LATEST_WINS)
    project.model("plain", ONLY_GUARDED)
    assert project.dbt("retry").success
    assert (ids(project, "fed"), ids(project, "plain"), open_permits(project)) == (
        AFTER_PURGE,
        AFTER_PURGE,
        [],
    )


@pytest.mark.engines("duckdb")
def test_warn_only_goes_ahead_with_the_warning_and_a_backup(project):
    fed_and_plain(project)
    purge(project)
    project.configure(vars={"bronze_warn_targets": ["ci"]})
    assert outcomes(project.dbt(*FULL_REFRESH)) == {"fed": MISSING, "plain": MISSING}
    assert "Set it to warn, or unset it" in project.dbt(*FULL_REFRESH, env={"BRONZEGUARD_MODE": "off"}).log
    assert ids(project, "fed") == ids(project, "plain") == ALL

    warned = project.run("--full-refresh", "--select", "fed", env=WARN)
    assert "warning: rebuilding fed would lose 2 rows. It is not stopped" in warned.log
    project.configure(vars={"bronze_warn_targets": ["ci", "dev"]})
    assert check(project, code=0) == {"plain": f"unsafe {MISSING}", "fed": "safe"}
    assert project.cli("check", "--strict").code == 1
    project.run("--full-refresh", "--select", "plain")
    assert ids(project, "fed") == ids(project, "plain") == AFTER_PURGE

    assert [project.cli("restore", name).code for name in ("fed", "plain")] == [0, 0]
    assert ids(project, "fed") == ids(project, "plain") == ALL


def test_after_a_restore_the_next_run_catches_up_with_no_gap(project):
    fed_and_plain(project)
    incremental(project, "gold", "select id, name from {{ bronzeguard.read(ref('fed')) }}")
    project.run("--select", "gold")
    purge(project)
    project.insert("customers", "2026-01-04", [(7, "pending at the rebuild")])
    project.run("--full-refresh", "--exclude", "gold", env=WARN)
    project.insert("customers", "2026-01-05", [(8, "read after the rebuild")])
    project.load("customers", DAYS[2], [(5, "a reload withdrew 6")])
    project.run()
    assert ids(project, "gold") == [3, 4, 5, 7, 8]

    restored = [project.cli("restore", name) for name in ("fed", "plain")]
    assert ids(project, "fed") == ids(project, "plain") == ALL, restored
    project.insert("customers", "2026-01-06", [(9, "after the restore")])
    project.run()
    assert ids(project, "fed") == ids(project, "gold") == [1, 2, 3, 4, 5, 7, 8, 9]
    assert ids(project, "plain") == [*ALL, 7, 8, 9]

    undo = re.search(r"To undo this: bronzeguard (.*)", restored[1].stdout)[1]
    assert project.cli(*undo.split()).code == 0
    assert ids(project, "plain") == [*AFTER_PURGE, 7, 8]


@pytest.mark.any_engine
def test_a_restore_says_what_no_run_can_catch_up_on(project):
    fed_and_plain(project)
    project.run("--full-refresh")
    project.insert("customers", "2026-01-04", [(7, "read after the rebuild")])
    project.run()
    purge(project)
    assert project.cli("restore", "plain").stderr == ""

    project.delete("customers", "2026-01-04")
    restored = project.cli("restore", "fed")
    assert "no run can catch up on batch 2026-01-04 of crm.customers: the table read" in restored.stderr
    assert project.cli(*re.search(r"undo this: bronzeguard (.*)", restored.stdout)[1].split()).code == 0
    assert ids(project, "fed") == [*ALL, 7]


@pytest.mark.any_engine
def test_a_dropped_table_comes_back_from_its_backup(project):
    fed_and_plain(project)
    nothing = project.cli("restore", "fed")
    assert nothing.code == 2 and "it has no backup" in nothing.stderr
    project.run("--full-refresh", "--select", "fed")
    project.run("--full-refresh", "--select", "plain", "--vars", "{bronze_backup_days: 0}")
    purge(project)
    project.sql("drop table fed", "drop table plain")

    gone = project.dbt("run")
    assert ["bronzeguard restore" in gone.message[name] for name in ("fed", "plain")] == [True, False]
    assert [
        project.cli("restore", *args).code for args in (["plain"], ["fed", "--backup", "x"], ["fed"])
    ] == [2, 2, 0]
    project.run("--select", "fed")
    assert ids(project, "fed") == ALL


def test_clean_drops_only_what_has_expired_or_is_gone(project):
    fed_and_plain(project)
    project.model("gone", LATEST_WINS)
    project.run()
    project.run("--full-refresh", "--exclude", "gone")
    project.sql("create table {state}.someone_elses as select 1 as id")
    assert project.cli("clean", "--apply").stdout == "nothing to clean\n"
    (project.root / "models/gone.sql").unlink()
    project.sql(f"update {{state}}.backups set expires_at = {LONG_AGO} where lower(table_key) like '%plain'")
    before = project.tables(project.state)

    assert "would drop" in project.cli("clean").stdout
    assert project.tables(project.state) == before
    assert project.cli("clean", "--apply").code == 0
    dropped = set(before) - set(project.tables(project.state))
    assert dropped == {name for name in before if "gone" in name or "plain" in name} != set()
    assert project.rows("{state}.models", "unique_id") == [("model.shop.fed",), ("model.shop.plain",)]
    if project.engine.dialect == "snowflake":
        assert ["FED" in stream["name"] for stream in project.streams()] == [True]
    purge(project)
    assert project.cli("restore", "fed").code == 0
    assert outcomes(project.dbt(*FULL_REFRESH)) == {"fed": MISSING, "plain": MISSING}

    assert project.cli("clean", "--all", "--apply").code == 0
    assert project.tables(project.state) == ["someone_elses"]
    assert outcomes(project.dbt(*FULL_REFRESH)) == {"fed": MISSING, "plain": MISSING}
    assert [ids(project, name) for name in ("fed", "plain", "gone")] == [ALL] * 3


@pytest.mark.engines("duckdb")
def test_clean_leaves_another_targets_ledger_in_a_shared_state(project):
    history(project)
    project.configure(vars={"bronze_state_schema": project.state})
    project.add_target("prod")
    incremental(project, "silver", f"select id from {CUSTOMERS}")
    incremental(project, "gone")
    project.run("--target", "prod")
    project.run()
    (project.root / "models/gone.sql").unlink()

    assert project.cli("clean", "--apply").stdout == "dropped the ledger of shop.analytics.gone\n"
    purge(project)
    project.sql("drop table analytics_prod.silver")
    assert outcomes(project.dbt("run", "--target", "prod")) == {"silver": MISSING}

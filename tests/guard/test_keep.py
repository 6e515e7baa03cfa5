"""`bronze_missing_history: keep`: the rebuilt table, plus today's rows from lost batches."""

import duckdb
import pytest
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
    outcomes,
    purge,
)

READ = "{{ bronzeguard.read(source('crm', 'customers')) }}"
INPUTS = {"plain": CUSTOMERS, "fed": READ}
NEWEST = "qualify row_number() over (partition by id order by batch_id desc) = 1"
CANNOT = "missing-batches cannot-keep"


def keeping(project, name, sql, **config):
    incremental(project, name, sql, bronze_missing_history="keep", **config)


def both(project, columns):
    for name, input in INPUTS.items():
        keeping(project, name, f"select {columns} from {input} {NEWEST}")


def test_kept_rows_survive_new_columns_dropped_columns_and_repeated_rebuilds(project):
    history(project)
    both(project, "id, name, id * 10 as score, batch_id, loaded_at")
    project.run()
    purge(project)
    project.insert("customers", "2026-01-04", [(2, "newer")])
    both(project, "batch_id, upper(name) as loud, id, name, cast(id * 10 as varchar) as score")

    report = project.cli("check")
    assert report.code == 0 and report.stdout.count("5 rows rebuilt and 1 kept") == 2, report
    rebuild = project.run("--full-refresh")
    assert "fed was rebuilt: 6 rows before, 6 after, 1 of them kept" in rebuild.log
    expected = [(1, "name 1", None, "10"), (2, "newer", "NEWER", "20"), (3, "name 3", "NAME 3", "30")]
    for name in INPUTS:
        assert project.columns(name) == ["batch_id", "loud", "id", "name", "score"]
        assert project.rows(name, "id, name, loud, score", "id <= 3") == expected

    project.run("--full-refresh")
    project.delete("customers", DAYS[1])
    project.run()
    project.run("--full-refresh")
    for name in INPUTS:
        assert project.rows(name, "id, name, loud, score", "id <= 3") == expected
        assert ids(project, name) == ALL

    # Without the setting, the kept rows are still known to be the last copy.
    for name, input in INPUTS.items():
        incremental(project, name, f"select id, name, batch_id from {input} {NEWEST}")
    assert outcomes(project.dbt(*FULL_REFRESH)) == dict.fromkeys(INPUTS, "missing-batches")


@pytest.mark.any_engine
def test_a_kept_row_beats_an_older_one_and_a_withdrawn_row_stays_out(project):
    history(project)
    both(project, "*")
    keeping(project, "per_batch", f"select * from {READ}", unique_key=["batch_id", "id"])
    project.run()
    project.delete("customers", DAYS[1])
    project.insert("customers", "2025-12-31", [(3, "older than the purged row")])
    project.load("customers", DAYS[2], [(5, "a reload withdrew 6")])
    project.delete("customers", DAYS[0], "id = 2")

    expected = [(1, "name 1"), (2, "name 2"), (3, "name 3"), (4, "name 4"), (5, "a reload withdrew 6")]
    for command in (["--full-refresh"], ["--select", "fed", "per_batch"]):
        project.run(*command)
        assert project.rows("plain", "id, name") == project.rows("fed", "id, name") == expected
        assert project.rows("per_batch", "id, name") == sorted([*expected, (3, "older than the purged row")])

    project.load("customers", DAYS[1], [(3, "back again")])
    project.run("--select", "fed")
    assert project.rows("fed", "id, name", "id in (3, 4)") == [(3, "back again")]


@pytest.mark.any_engine
def test_a_key_of_many_rows_keeps_those_that_its_batch_has_lost(project):
    history(project)
    for name, input in INPUTS.items():
        keeping(
            project,
            name,
            f"select * from {input}",
            unique_key="batch_id",
            incremental_strategy="delete+insert",
        )
    project.run()
    project.delete("customers", DAYS[1], "id = 3")

    for _ in range(2):
        project.run("--full-refresh")
        assert ids(project, "plain") == ids(project, "fed") == ALL


def test_what_cannot_be_kept_is_refused_before_anything_is_touched(project):
    history(project)
    everything = f"select id, name, batch_id from {CUSTOMERS}"
    names = ["rekeyed", "will_not_cast", "drops_the_batch", "becomes_a_table"]
    for name in names:
        keeping(project, name, everything)
    project.run()
    purge(project)
    keeping(project, "rekeyed", everything, unique_key="name")
    keeping(project, "will_not_cast", f"select id, length(name) as name, batch_id from {CUSTOMERS}")
    keeping(project, "drops_the_batch", f"select id, name from {CUSTOMERS}")
    keeping(project, "becomes_a_table", everything, materialized="table")

    rebuild = project.dbt(*FULL_REFRESH)
    assert outcomes(rebuild) == dict.fromkeys(names, CANNOT)
    assert "unique_key has changed from id to name" in rebuild.message["rekeyed"]
    assert "will not cast" in rebuild.message["will_not_cast"]
    assert [ids(project, name) for name in rebuild.status] == [ALL] * 4
    assert project.count("{state}.backups") == 0

    allow(project, "will_not_cast")
    project.run("--full-refresh", "--select", "will_not_cast")
    assert ids(project, "will_not_cast") == AFTER_PURGE


@pytest.mark.engines("duckdb")
def test_rows_that_the_batch_column_does_not_trace_are_not_lost_in_silence(project):
    history(project)
    project.source("orders", "id integer, customer integer")
    project.insert("orders", DAYS[2], [(id, id) for id in ALL])
    join = (
        "select o.id, o.batch_id, c.name from {{ source('crm', 'orders') }} o %s "
        + CUSTOMERS
        + " c on c.id = customer"
    )
    keeping(project, "inner_join", join % "join")
    keeping(
        project, "total", f"select 0 as id, count(*) as total, max(batch_id) as batch_id from {CUSTOMERS}"
    )
    for name in ("narrowed", "unchanged"):
        keeping(project, name, f"select * from {CUSTOMERS}")
    project.run()
    purge(project)
    keeping(project, "narrowed", f"select * from {CUSTOMERS} where id <> 6")

    assert check(project, code=1) == {
        "inner_join": "unsafe vanishing-keys kept-history",
        "total": "unsafe missing-batches cannot-keep",
        "narrowed": "unsafe vanishing-keys kept-history",
        "unchanged": "safe kept-history",
    }
    assert outcomes(project.dbt(*FULL_REFRESH)) == {
        "inner_join": "vanishing-keys kept-history",
        "total": CANNOT,
        "narrowed": "vanishing-keys kept-history",
        "unchanged": BUILT,
    }
    assert [ids(project, name) for name in ("inner_join", "narrowed", "unchanged")] == [ALL] * 3
    assert project.rows("total", "total") == [(6,)]


@pytest.mark.engines("duckdb")
def test_gold_keeps_what_silver_gives_up_and_needs_nothing_where_silver_keeps(project):
    history(project)
    project.configure(vars={"bronze_backup_days": 0})
    incremental(project, "gives_up")
    keeping(project, "keeps", f"select * from {CUSTOMERS}")
    keeping(project, "over_gives_up", "select * from {{ ref('gives_up') }}")
    incremental(project, "over_keeps", "select * from {{ ref('keeps') }}")
    project.run()
    purge(project)
    allow(project, "gives_up")

    for _ in range(2):
        project.run("--full-refresh")
        assert ids(project, "gives_up") == AFTER_PURGE
        assert [ids(project, name) for name in ("keeps", "over_gives_up", "over_keeps")] == [ALL] * 3


@pytest.mark.parametrize(
    ("statement", "when", "next_run"),
    [
        (r"create or replace transient\s+table\s+shop.analytics.(plain|fed)\b", "after", []),
        (r'insert into "SHOP"."ANALYTICS"."(PLAIN|FED)"', "before", ["--full-refresh"]),
        (r"update \S+models\s+set .*unfinished = false.*claimed_by = null", "before", []),
    ],
    ids=["after the build", "while rows are carried over", "after they are"],
)
def test_a_crash_halfway_is_finished_by_the_next_run(project, double, statement, when, next_run):
    history(project)
    both(project, "id, name, batch_id")
    incremental(project, "gold", "select id from {{ ref('plain') }}")
    project.run()
    purge(project)
    both(project, "id, name, batch_id, 'new' as added")

    double.fail(statement, when=when, times=None)
    assert project.dbt(*FULL_REFRESH, "--select", *INPUTS).status == dict.fromkeys(INPUTS, "error")
    double.reset_faults()
    project.dbt(*FULL_REFRESH, "--select", "gold")
    assert ids(project, "gold") == ALL
    if next_run:
        assert [ids(project, name) for name in INPUTS] == [ALL, ALL]
    else:
        assert project.cli("clean", "--all", "--apply").code == 2

    project.run(*next_run)
    for name in INPUTS:
        assert project.rows(name, "id, added") == [(id, "new" if id > 2 else None) for id in ALL]


@pytest.mark.engines("duckdb")
def test_a_lock_that_stops_the_rehearsal_leaves_keep_unknown(project):
    history(project)
    keeping(project, "kept", f"select * from {CUSTOMERS}")
    project.run()
    purge(project)
    assert check(project, code=0) == {"kept": "safe kept-history"}
    with duckdb.connect(project.engine.path, read_only=True):
        assert check(project, code=2) == {"kept": "unknown evidence-error"}

"""`purge` and its task remove only the batches that every model is known to have taken in.

Most tests give each model a Bronze table of its own, so that one dbt run plays a case and its near misses.
"""

import datetime

import pytest
from harness.project import HOOKS
from harness.purging import (
    BY_BATCH,
    BY_ID,
    BY_TIME,
    ROWS,
    A,
    B,
    C,
    edit,
    follow,
    ids,
    load,
    plain,
    purge,
    warned,
)
from harness.without_plugin import plugin_hidden

TODAY = datetime.datetime.now(datetime.UTC).date()


def test_init_takes_nothing_on_trust(project):
    project.configure(models={})
    plain(project, "by_batch")
    plain(project, "by_time", BY_TIME, "id, loaded_at")
    plain(project, "bare", BY_ID, "id")
    load(project, "by_batch by_time bare", A)
    project.run()
    load(project, "by_batch by_time bare", B)
    project.configure(models={"shop": HOOKS})
    assert project.cli("init").code == 0

    assert purge(project) == {"by_batch": [B], "by_time": [B], "bare": [A, B]}

    project.run()
    assert purge(project) == {"by_batch": [], "by_time": [], "bare": []}
    assert ids(project, "by_batch") == ids(project, "by_time") == ids(project, "bare") == [1, 2, 3, 4]


def test_a_batch_that_was_skipped_before_the_hooks_is_spared(project):
    project.configure(models={})
    plain(project, "backdated", BY_TIME, unique_key="id")
    plain(project, "bare", BY_ID, "id")
    plain(project, "replaced", unique_key="id")
    project.load("replaced", A, ROWS[B])
    load(project, "backdated bare", B)
    project.run()
    load(project, "backdated", A, loaded_at=A)
    load(project, "bare", A)
    load(project, "replaced", B)
    project.run()
    project.configure(models={"shop": HOOKS})
    project.run()

    assert "backdated: nothing shows that it took in batch 2026-01-01" in project.cli("purge").stdout
    assert purge(project) == {"backdated": [A], "bare": [A], "replaced": []}


def test_a_late_batch_is_spared_until_it_is_taken_in(project):
    plain(project, "by_batch")
    plain(project, "backdated", BY_TIME, "id, loaded_at")
    plain(project, "bare", BY_ID, "id")
    plain(project, "by_time", BY_TIME, "id, loaded_at")
    plain(project, "any_new", "batch_id not in (select batch_id from {{ this }})")
    missing, taking = "by_batch backdated bare", "by_time any_new"
    load(project, f"{missing} {taking}", B)
    project.run()
    load(project, "by_batch bare by_time any_new", A)
    load(project, "backdated", A, loaded_at=A)

    log = project.run().log
    load(project, f"{missing} {taking}", C)
    project.run()

    for name in f"{missing} {taking}".split():
        assert (f"{name}: it probably missed batch {A} of crm.{name}" in log) == (name in missing.split())
    warnings = warned(project)
    assert set(warnings) == set(missing.split())
    assert ids(project, "by_batch") == [3, 4, 5, 6]

    follow(project, warnings["bare"])
    assert purge(project) == {"by_batch": [A], "backdated": [A], "bare": [], "by_time": [], "any_new": []}
    assert ids(project, "bare") == ids(project, "by_time") == ids(project, "any_new") == [1, 2, 3, 4, 5, 6]


@pytest.mark.any_engine
def test_the_advice_loses_no_row_after_a_purge(project):
    plain(project, "customers", unique_key="id")
    load(project, "customers", B)
    project.run()
    load(project, "customers", A)
    project.run()
    assert purge(project) == {"customers": [A]}

    advice = warned(project)["customers"]
    assert "set bronze_missing_history: keep" in advice
    assert not project.dbt("run", "--full-refresh").success
    model = project.root / "models/customers.sql"
    model.write_text(model.read_text() + "{{ config(meta={'bronze_missing_history': 'keep'}) }}")
    follow(project, advice)

    assert ids(project, "customers") == [1, 2, 3, 4]
    assert (warned(project), purge(project)) == ({}, {"customers": []})


@pytest.mark.any_engine
def test_a_model_with_no_key_can_take_a_batch_in_after_a_purge(project):
    plain(project, "customers", BY_BATCH + " or batch_id = '{{ var('also', '') }}'")
    load(project, "customers", B)
    project.run()
    load(project, "customers", A)
    project.run()
    assert purge(project) == {"customers": [A]}
    assert "widen its is_incremental() filter" in warned(project)["customers"]

    project.run("--vars", f"{{also: '{A}'}}")

    assert ids(project, "customers") == [1, 2, 3, 4]
    assert (warned(project), purge(project)) == ({}, {"customers": []})


def test_a_change_to_a_batch_that_was_read_must_be_taken_in_too(project):
    odd = 'run "7" \\ é'
    plain(project, "grown")
    plain(project, "reloaded", columns="id, name, batch_id")
    plain(project, "by_time", BY_TIME)
    plain(project, "odd_id")
    load(project, "grown reloaded by_time", A)
    project.load("odd_id", odd, ROWS[A], A)
    project.run()
    for table in ("grown", "by_time"):
        project.insert(table, A, [(9, "more")])
    project.insert("odd_id", odd, [(9, "more")], B)
    project.load("reloaded", A, [(1, "new"), (2, "new")])
    project.run()

    assert set(warned(project)) == {"grown", "reloaded", "odd_id"}
    assert purge(project) == {"grown": [A], "reloaded": [A], "by_time": [], "odd_id": [odd]}
    assert ids(project, "by_time") == [1, 2, 9]


@pytest.mark.any_engine
def test_batches_in_order_go_unless_the_table_shows_otherwise(project):
    plain(project, "bare", BY_ID, "id")
    plain(
        project, "selective", rows="(select * from {{ source('crm', 'selective') }} where name <> 'b') as s"
    )
    plain(project, "newest_only", "batch_id = (select max(batch_id) from {{ source('crm', 'newest_only') }})")
    next_one = f"batch_id = (select min(batch_id) from {{{{ source('crm', 'one_a_run') }}}} where {BY_BATCH})"
    plain(project, "one_a_run", next_one)
    everything = "bare selective newest_only one_a_run"
    load(project, everything, A)
    project.run()
    load(project, everything, B, C)
    project.run()

    assert warned(project) == {}
    assert purge(project) == {"bare": [], "selective": [], "newest_only": [B], "one_a_run": [C]}
    project.run()
    assert purge(project)["one_a_run"] == []
    assert ids(project, "one_a_run") == ids(project, "bare") == [1, 2, 3, 4, 5, 6]


def test_a_run_that_failed_or_was_cut_down_has_taken_nothing_in(project):
    plain(project, "customers", BY_ID + " and {{ var('check', 'true') }}", "id")
    load(project, "customers", A)
    project.run()
    load(project, "customers", B)

    assert not project.dbt("run", "--vars", "{check: no_such_column}").success
    project.run("--empty")
    assert B in purge(project)["customers"]

    project.run()
    assert purge(project) == {"customers": []}
    assert ids(project, "customers") == [1, 2, 3, 4]


def test_a_batch_that_lands_during_a_run_waits_for_the_next(project, double):
    plain(project, "customers", BY_ID, "id")
    load(project, "customers", A)
    project.run()
    double.after(
        r"^\s*(merge|insert) into \S*customers\b",
        [f"insert into bronze.customers values (3, 'b', '{B}', sysdate())"],
    )
    project.run()

    assert (purge(project), ids(project, "customers")) == ({"customers": [B]}, [1, 2])
    project.run()
    assert (purge(project), ids(project, "customers")) == ({"customers": []}, [1, 2, 3])


@pytest.mark.any_engine
def test_a_sample_is_not_the_batch_and_an_empty_table_starts_afresh(project):
    for name in ("sampled", "emptied"):
        plain(project, name, BY_ID, "id", rows=f"{{{{ ref('{name}_view') }}}}")
        project.model(
            f"{name}_view", f"select * from {{{{ source('crm', '{name}') }}}}", event_time="loaded_at"
        )
        load(project, name, A, loaded_at=A)
        load(project, name, B, loaded_at=B)
    project.run("-s", "sampled_view", "emptied_view")
    project.run("-s", "sampled", "--sample", f"{{start: '{B}', end: '{C}'}}")
    project.run("-s", "emptied", "--empty")
    project.run()

    assert purge(project) == {"sampled": [A, B], "emptied": []}
    assert (ids(project, "sampled"), ids(project, "emptied")) == ([3, 4], [1, 2, 3, 4])
    project.run("-s", "sampled", "--full-refresh")
    assert purge(project)["sampled"] == []
    assert ids(project, "sampled") == [1, 2, 3, 4]


@pytest.mark.any_engine
def test_a_table_on_the_way_must_have_the_batch_first(project):
    plain(project, "customers", BY_ID, "id", rows="{{ ref('staged') }}")
    project.model("staged", "select * from {{ source('crm', 'customers') }}", materialized="table")
    load(project, "customers", A)
    project.run()
    load(project, "customers", B)
    project.run("-s", "customers")

    assert purge(project) == {"customers": [B]}

    project.run("-s", "staged")
    project.run("-s", "customers")
    assert purge(project) == {"customers": []}
    assert ids(project, "customers") == [1, 2, 3, 4]


@pytest.mark.engines("duckdb")
def test_a_table_that_changed_behind_the_hooks_is_looked_at_again(project):
    for name in ("unplugged", "restored", "dropped", "emptied", "trimmed"):
        plain(project, name)
    load(project, "unplugged restored dropped emptied trimmed", A)
    project.run()
    project.run("-s", "restored", "--full-refresh")
    load(project, "restored", B)
    project.run()
    assert project.cli("restore", "restored").code == 0
    project.sql("drop table dropped", "delete from emptied", "delete from trimmed where id = 1")
    with plugin_hidden():
        project.run("-s", "unplugged")

    assert purge(project) == {
        "unplugged": [A],
        "restored": [B],
        "dropped": [A],
        "emptied": [A],
        "trimmed": [A],
    }

    project.run()
    assert {name: left for name, left in purge(project).items() if left} == {"trimmed": [A]}
    assert ids(project, "restored") == [1, 2, 3, 4]
    assert ids(project, "unplugged") == ids(project, "dropped") == ids(project, "emptied") == [1, 2]
    project.run("-s", "trimmed", "--full-refresh")
    assert (purge(project)["trimmed"], ids(project, "trimmed")) == ([], [1, 2])


@pytest.mark.engines("snowflake")
def test_a_table_that_was_swapped_has_taken_nothing_in(project):
    plain(project, "swapped")
    project.source("fed", bronze_retention_days=30)
    read = "select * from {{ bronzeguard.read(source('crm', 'fed')) }}"
    project.model("fed", read, materialized="incremental", unique_key="id")
    load(project, "swapped fed", A)
    project.run()
    for name in ("swapped", "fed"):
        project.sql(
            f"create or replace table {name} as select id + 10 as id, name, batch_id, loaded_at from {name}"
        )

    def spared():
        sources = project.cli("purge", "--format", "json").json["sources"]
        return [source["source"] for source in sources if source["spared"]]

    assert spared() == ["crm.fed", "crm.swapped"]
    project.run()
    assert (spared(), ids(project, "fed")) == (["crm.swapped"], [1, 2, 11, 12])
    assert "has been replaced" in warned(project)["swapped"]


def test_a_disabled_model_is_waited_for_until_it_is_cleaned_away(project):
    plain(project, "paused")
    load(project, "paused", A)
    project.run()
    edit(project, "paused", BY_BATCH, enabled=False)
    load(project, "paused", B)

    assert "purge waits for paused" in project.dbt("run-operation", "bronzeguard.purge").log
    assert purge(project) == {"paused": [B]}
    assert project.cli("clean", "--apply").code == 0
    assert purge(project) == {"paused": []}


@pytest.mark.any_engine
def test_a_purge_of_several_targets_waits_for_the_models_of_each(project):
    plain(project, "customers")
    project.add_target("prod")
    load(project, "customers", A)
    project.run("-t", "prod")
    load(project, "customers", B)
    project.run()
    result = project.cli("purge", "-t", "dev", "-t", "prod", "--apply", manifest=False)

    assert "customers on target prod" in result.stdout, result
    assert project.rows("{bronze}.customers", "distinct batch_id") == [(B,)]


def test_rows_that_read_left_out_for_a_protected_key_are_spared(project):
    for name in ("protected", "served"):
        project.source(name, bronze_retention_days=30)
        project.model(
            name,
            f"""select * from {{{{ bronzeguard.read(source('crm', '{name}')) }}}}
                qualify row_number() over (partition by id order by batch_id desc) = 1""",
            materialized="incremental",
            unique_key="id",
        )
    load(project, "protected served", B)
    project.run()
    assert purge(project) == {"protected": [], "served": []}
    project.load("protected", A, [(3, "older")])
    load(project, "served", A)
    project.run()
    project.run()

    assert purge(project) == {"protected": [A], "served": []}
    assert (project.rows("protected", "id, name"), ids(project, "served")) == (ROWS[B], [1, 2, 3, 4])

    load(project, "protected", B)
    project.run()
    assert purge(project)["protected"] == []


def microbatch(project, name, retention, begin, lookback=1, **config):
    project.source(name, "id integer, happened_at timestamp", bronze_retention_days=retention)
    project.model(
        f"{name}_view", f"select * from {{{{ source('crm', '{name}') }}}}", event_time="happened_at"
    )
    project.model(
        name,
        f"select id, happened_at from {{{{ ref('{name}_view') }}}}",
        materialized="incremental",
        incremental_strategy="microbatch",
        event_time="happened_at",
        batch_size="day",
        begin=begin,
        lookback=lookback,
        concurrent_batches=False,
        **config,
    )


def ago(days):
    return str(TODAY - datetime.timedelta(days=days))


def test_events_outside_the_windows_that_ran_are_spared(project):
    microbatch(project, "events", retention=1, begin=ago(4))
    project.load("events", ago(9), [(0, ago(9))])
    project.load("events", ago(4), [(1, ago(4))])
    project.run()
    project.load("events", ago(3), [(2, ago(4)), (3, ago(3))])

    assert f"it probably missed batch {ago(3)}" in project.run().log
    assert ids(project, "events") == [1]
    preview = project.cli("purge", "--format", "json").json["sources"][0]
    assert [entry["batch"] for entry in preview["spared"]] == [ago(3)]

    follow(project, warned(project)["events"])
    assert (warned(project), purge(project)) == ({}, {"events": []})
    assert ids(project, "events") == [1, 2, 3]


@pytest.mark.any_engine
def test_a_window_that_failed_has_taken_nothing_in(project):
    microbatch(project, "events", retention=1, begin=ago(4))
    model = project.root / "models/events.sql"
    is_bad = "model.batch and model.batch.event_time_start.date() | string == var('bad', '')"
    model.write_text(model.read_text() + f" where true {{% if {is_bad} %}} and no_such_column {{% endif %}}")
    for days in (4, 3, 2):
        project.load("events", ago(days), [(days, ago(days))])
    assert not project.dbt("run", "--vars", f"{{bad: '{ago(3)}'}}").success

    assert ids(project, "events") == [2, 4]
    assert ago(3) in purge(project)["events"]

    project.run("--event-time-start", ago(3), "--event-time-end", ago(2))
    project.run()
    assert (purge(project), ids(project, "events")) == ({"events": []}, [2, 3, 4])


def test_purge_stays_out_of_a_lookback(project):
    microbatch(project, "events", retention=1, begin=ago(4), lookback=3)
    microbatch(project, "unguarded", retention=1, begin=ago(4), lookback=2, meta={"bronze_guard": False})
    for table in ("events", "unguarded"):
        for days in (4, 3, 2):
            project.load(table, ago(days), [(days, ago(days))])
    project.run()

    assert f"{ago(3)}, {ago(2)}; within the lookback of events" in project.cli("purge").stdout
    assert purge(project) == {"events": [ago(3), ago(2)], "unguarded": [ago(2)]}
    project.run()
    assert ids(project, "events") == ids(project, "unguarded") == [2, 3, 4]


def test_the_task_spares_what_a_trimmed_table_has_read(project, double):
    plain(project, "trimmed")
    plain(project, "whole")
    plain(project, "elsewhere")
    (project.root / "models/elsewhere.sql").unlink()
    load(project, "trimmed whole elsewhere", A)
    # No model has a table yet, and one has no file.
    assert project.cli("ddl", "--apply", "--no-clustering").code == 0
    edit(project, "elsewhere", BY_BATCH, schema="other")
    project.run()
    project.sql("delete from trimmed where id = 1")

    for task in project.records("show tasks in schema shop.{state}"):
        project.sql(f"execute task {{state}}.{task['name']}")

    left = {name: project.count(f"{{bronze}}.{name}") for name in ("trimmed", "whole", "elsewhere")}
    assert left == {"trimmed": 2, "whole": 0, "elsewhere": 2}
    assert warned(project)["crm.elsewhere"].endswith("Run: bronzeguard ddl --apply")
    assert purge(project) == {"trimmed": [A], "whole": [], "elsewhere": []}

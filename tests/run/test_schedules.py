"""Schedules that a simpler protocol gets wrong. The oracles judge each of their runs too."""

import contextlib
import json

import pytest
from dbt_bronzeguard import origin
from harness import Project, engines, run_binary
from harness.landing import Landing
from schedules.notation import Schedule
from schedules.player import Player

# A schedule, and what Silver then holds, as batch and key. `refused` is how its last rebuild must end.
LOADS_AND_PURGES = {
    "a reload replaces its batch": ("per-batch: L1{a}; run; L1{b}", "1b"),
    "an empty reload withdraws its batch": ("per-batch: L1{a}; run; L1{}", ""),
    "a delete and a copy in separate runs are a reload": ("per-batch: C1{a}; run; D1; run; C1{b}", "1b"),
    "a purged batch may be reloaded": ("per-batch: L1{a}; run; purge; run; L1{b}", "1b"),
    "a reload that is purged unread withdraws nothing": ("per-batch: L1{a}; run; L1{a}; purge", "1a"),
    "a late row does not beat a purged newer one": ("latest: L2{a}; run; purge; L1{a}", "2a"),
    "a deleted row does not give way to an older one": ("latest: L1{a}; L2{a}; run; D2", "2a"),
    "a withdrawn row gives way past a lost one": ("latest: L1{a}; L2{a}; L3{a}; run; D2; L3{}", "1a"),
    "and so it does by load time": ("latest grain: C1{a}; C2{a}; C3{a}; run; D2; C3{b}", "1a 3b"),
    "an erasure spares what a period lost to a purge": (
        "latest apply grain: C1{a}; run; D1; run; C1{b c}; run; D1{b}",
        "1a 1b 1c",
    ),
    "a key goes when its newest row is filtered out": ("filtered: L1{a}; run; L2{a:y}", ""),
    "nor does a refill bring it back": ("filtered: L2{b}; C3{b:y}; L1{a c}; run; trim{a}; D3", "1a 1c"),
    "a replay of an older batch keeps the newest row": ("latest: L2{a}; L1{a}; run; replay2", "2a"),
    "a row appended to a purged batch": ("latest append: C2{a}; C2{a}; run; D2; C2{a:y}", "2a"),
    "an append hidden by a larger delete": ("latest append untimed: C1{a b}; run; D1; C1{c}", "1a 1b 1c"),
}
REBUILDS = {
    "gold follows a key that changes group": ("latest: L1{a}; run; L2{a:y}; rebuild", "2a"),
    "a purged row that was superseded is no loss": ("latest: L1{a}; L2{a}; run; purge; rebuild", "2a"),
    "going back to an older row is a loss": ("latest: L1{a}; L2{a}; run; D2; rebuild", "2a refused"),
    "a refusal reads nothing pending": ("latest: L1{a}; run; purge; L2{a}; rebuild; L2{b}", "1a 2b refused"),
    "a delete hidden by an append": (
        "latest append untimed: C1{a}; run; D1; C1{b c}; rebuild",
        "1a 1b 1c refused",
    ),
    "keep and a late older row": ("latest: L2{a}; run; purge; L1{a}; keep", "2a"),
    "keep with a reload pending": ("per-batch: L1{a}; L2{a}; run; purge; L2{b}; keep", "1a 2b"),
    "keep with a withdrawal pending": ("latest: L1{b}; L2{a b}; run; C2{b}; D1; keep", "2b"),
    "keep with a filtered row pending": ("filtered: L1{b}; L2{a b}; run; purge; L3{b:y}; keep", "2a"),
    "keep carries no row that an unread one has deleted": (
        "filtered: L2{a}; L1{a b c}; run; C2{b:y}; D1{a}; keep silver",
        "1c",
    ),
    "keep and a newer row that is filtered out": ("filtered: C1{a b}; run; purge; C2{a:y}; keep", "1b"),
    "keep and a correction that is filtered out": ("filtered: C1{a b}; run; L1{a:y b}; D1{b}; keep", "1b"),
}
# Silver on Snowflake, and then on DuckDB, where a crash rolls the write back.
CRASHES = {
    "rows written before a crash outlast a purge": (
        "per-batch: run; L1{a}; run[write: crash]; purge",
        "1a",
        "",
    ),
    "rows written before a crash are guarded": (
        "per-batch: run; L1{a}; run[write: crash]; purge; rebuild",
        "1a refused",
        "",
    ),
    "a permitted rebuild dies before its write": (
        "per-batch: L1{a}; run; purge; permit[guard: crash]; L1{b}",
        "1b",
        "1b",
    ),
    "a permitted rebuild dies after its write": (
        "latest: L2{a}; run; purge; L1{a}; permit[write: crash]; L1{b}",
        "1b",
        "2a 1b",
    ),
    "keep and a withdrawn row": (
        "per-batch: C1{a b}; run; C1{a}; run[guard: crash]; purge; keep",
        "1a",
        "1a",
    ),
}
# These need a stream, or a second writer.
STREAMS_AND_RACES = {
    "a load just after the stream is made": ("per-batch: run[stream: L1{a}]; L1{b}", "1b"),
    "a load just after the drain": ("latest: run; L1{a}; run[drain: L2{a}]; L2{b}", "1a 2b"),
    "a copy just after the drain": ("latest: run; L1{a}; run[drain: C2{a}]; D2; C2{b}", "1a 2b"),
    "a reload while the stream is stale": ("per-batch: L1{a}; run; stale; L1{b}", "1b"),
    "a load while a stale stream is repaired": ("per-batch: run; stale; run[write: L1{a}]", "1a"),
    "a purge just after the verdict": ("per-batch: L1{a}; run; rebuild[guard: purge]", "1a"),
    "a crash as gold's stream is replaced": ("per-batch: run; L1{a}; rebuild[gold.stream: crash]", "1a"),
    "a load before the snapshot, and a crash": (
        "per-batch: run[log: L1{a}, write: crash]; purge; rebuild",
        "1a refused",
    ),
    "a load before the snapshot, and a purge": (
        "per-batch: run[log: L1{a}, write: purge]; rebuild",
        "1a refused",
    ),
    "a key is deleted after a rebuild died": (
        "latest: L1{a b}; run silver; rebuild[write: crash]; trim{b}",
        "1a 1b",
    ),
    "a key is deleted after a run added one and died": (
        "latest: L1{a}; run silver; L2{b}; run[write: crash]; trim{a}",
        "1a 2b",
    ),
    "a load after the snapshot, and a crash": (
        "per-batch: run[note: L1{a}, write: crash]; purge; rebuild",
        "",
    ),
    "a new batch that goes while keep rebuilds from it": (
        "latest: L1{a}; run; D1; L2{a b}; keep silver[guard: purge]",
        "2a 2b",
    ),
    "a load after the snapshot, and a purge": ("per-batch: run[note: L1{a}, write: purge]; rebuild", ""),
}
# A schedule, and how the last rebuild in it must end. The oracles judge the rows.
PLAIN_REBUILDS = {
    "a capped rebuild": ("plain-latest: L1{a}; L2{b}; L3{z}; run silver; cap; rebuild silver", "refused"),
    "a cap below the brake": ("plain-latest: L1{a}; L2{b}; L3{c}; run silver; cap; rebuild silver", "done"),
    "a filter over whole inputs": ("plain-bare: L1{a b:y}; run silver; filter; rebuild silver", "done"),
    "a filter over an undeclared source": (
        "plain-bare undeclared: C1{a b:y}; run silver; filter; rebuild silver",
        "refused",
    ),
    "totals of a source that shrank, and then grew": (
        "plain-totals undeclared: C1{a}; C2{a}; run; purge; run; C3{a b}; rebuild",
        "refused",
    ),
    "totals of a source that was never seen to shrink": (
        "plain-totals undeclared: C1{a}; C2{a}; run; purge; C3{a b}; rebuild",
        "done",
    ),
    "a filter over whole inputs, after the table was trimmed": (
        "plain-totals: L1{a:y c}; run; filter; trim{b}; rebuild",
        "done",
    ),
    "a renamed total": ("plain-totals: L1{a}; L2{a}; run; purge; rename; rebuild; rename", "refused"),
    "a trimmed parent": ("plain-latest gold-copy: L1{a b}; run; trim{a}; rebuild gold", "refused"),
    "a parent that deleted a row itself": (
        "latest gold-copy: L1{a b}; run; L1{b}; run; rebuild gold",
        "done",
    ),
    "a parent that was emptied, and rebuilt twice from less": (
        "latest gold-copy: L1{a}; L2{b}; run; purge; empty; rebuild silver; rebuild all",
        "refused",
    ),
    "a parent that was emptied, and rebuilt in full": (
        "latest gold-copy: L1{a}; L2{b}; run; L2{c}; empty; rebuild all",
        "done",
    ),
    "a large table": ("plain-latest: C9{Z}; L1{a}; run silver; purge; rebuild silver", "refused"),
    "a first build that failed, and a batch that it alone saw": (
        "plain-log: C2{b}; L1{b}; run[record: fail]; D2; rebuild; L1{b}; rebuild silver",
        "done",
    ),
}
# Here a write outlasts the run's death.
PLAIN_REBUILDS_ON_SNOWFLAKE = {
    "a parent that grew, died and was trimmed": (
        "plain-latest gold-copy: L1{a}; run; L2{b}; run[write: crash]; trim{a}; rebuild gold",
        "refused",
    ),
    "a parent that was trimmed before its late audit": (
        "plain-latest gold-copy: L1{a b}; run; rebuild[write: crash]; trim{a}; run silver; rebuild gold",
        "refused",
    ),
    "a purge just after the verdict": (
        "plain-bare: L1{a}; L2{b}; run silver; rebuild[guard: purge]",
        "refused",
    ),
    "a total that only the audit sees change is warned of": (
        "plain-totals undeclared: C1{a}; C2{a}; run; rebuild[guard: purge, guard: C3{a:y b:y}]",
        "done",
    ),
    "a parent that only died": (
        "plain-latest gold-copy: L1{a}; run; L2{a b}; run[write: crash]; rebuild gold",
        "done",
    ),
}


@pytest.mark.any_engine
@pytest.mark.parametrize("case", LOADS_AND_PURGES)
def test_loads_and_purges(engine, tmp_path, case):
    play(engine, tmp_path, *LOADS_AND_PURGES[case])


@pytest.mark.any_engine
@pytest.mark.parametrize("case", REBUILDS)
def test_rebuilds(engine, tmp_path, case):
    play(engine, tmp_path, *REBUILDS[case])


@pytest.mark.parametrize("case", CRASHES)
def test_crashes(engine, tmp_path, case):
    schedule, on_snowflake, on_duckdb = CRASHES[case]
    play(engine, tmp_path, schedule, on_duckdb if engine.name == "duckdb" else on_snowflake)


@pytest.mark.parametrize("case", STREAMS_AND_RACES)
def test_streams_and_races(engine, double, tmp_path, case):
    play(engine, tmp_path, *STREAMS_AND_RACES[case])


@pytest.mark.parametrize("case", PLAIN_REBUILDS)
def test_plain_rebuilds(case):
    play_to_its_last_rebuild(engines.DuckDbInMemory(), *PLAIN_REBUILDS[case])


@pytest.mark.parametrize("case", PLAIN_REBUILDS_ON_SNOWFLAKE)
def test_plain_rebuilds_on_snowflake(double, case):
    play_to_its_last_rebuild(engines.SnowflakeDouble(double), *PLAIN_REBUILDS_ON_SNOWFLAKE[case])


def play_to_its_last_rebuild(engine, text, outcome):
    with contextlib.closing(engine):
        player = Player(engine, Schedule.parse(text)).play()

    assert player.last_rebuild == outcome
    assert player.unreached == []


def play(engine, folder, text, result):
    """Each `L` is a real `bronzeguard load`."""
    if engine.name == "live":
        pytest.skip("the driver knows only the local engines")
    landing = Landing(Project(folder / "shop", engine))

    def load(batch, csv):
        options = ["--batch", batch, "--allow-empty", "--allow-shrink", "--manifest", "manifest.json"]
        location = landing.put(f"batch={batch}/a.csv", csv)
        loaded = run_binary("load", "crm.customers", location, *options, cwd=landing.project.root)
        assert loaded.code == 0, loaded

    player = Player(engine, Schedule.parse(text), loader=load)
    # As if dbt had made it for this target, so that `load` does not start dbt to check.
    place = {"profile": "shop", "target": "dev", "database": engine.database, "schema": engine.schema}
    metadata = {"env": {"bronzeguard": origin.note(place, {}, [])}}
    manifest = {"metadata": metadata, "nodes": {}, "sources": player.nodes()}
    landing.project.write("manifest.json", json.dumps(manifest))
    player.play()

    refused = ["refused"] if "refused" in player.outcomes["silver"] else []
    assert {f"{row.batch}{row.key}" for row in player.rows("silver")} | {*refused} == set(result.split())
    assert player.unreached == []

"""Schedules that a simpler way of reading changes gets wrong. The oracle judges each of their runs too."""

import json

import pytest
from harness import Project, run_binary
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
    "a key goes when its newest row is filtered out": ("filtered: L1{a}; run; L2{a:y}", ""),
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
    "a load after the snapshot, and a crash": (
        "per-batch: run[note: L1{a}, write: crash]; purge; rebuild",
        "",
    ),
    "a load after the snapshot, and a purge": ("per-batch: run[note: L1{a}, write: purge]; rebuild", ""),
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
    landing.project.write("manifest.json", json.dumps({"metadata": {}, "nodes": {}, "sources": player.nodes}))
    player.play()

    refused = ["refused"] if "refused" in player.outcomes else []
    assert {f"{row.batch}{row.key}" for row in player.silver_rows()} | {*refused} == set(result.split())
    assert player.unreached == []

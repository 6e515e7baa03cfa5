"""Schedules that a simpler way of reading changes gets wrong. The oracle judges each of their runs too."""

import json

import pytest
from harness import Project, run_binary
from harness.landing import Landing
from schedules.notation import Schedule
from schedules.player import Player

# A schedule, and what Silver then holds, as batch and key. `refused` is how its last rebuild must end.
EVERYWHERE = {
    1: ("per-batch: C1{a}; run; D1; run; C1{b}", "1b"),
    2: ("per-batch: L1{a}; run; purge; run; L1{b}", "1b"),
    3: ("per-batch: L1{a}; run; L1{}", ""),
    7: ("latest: L2{a}; run; purge; L1{a}", "2a"),
    8: ("latest: L1{a}; L2{a}; run; D2", "2a"),
    11: ("latest: L1{a}; run; L2{a:y}; rebuild", "2a"),
    14: ("per-batch: L1{a}; run; L1{b}", "1b"),
    15: ("filtered: L1{a}; run; L2{a:y}", ""),
    18: ("latest: L2{a}; run; purge; L1{a}; keep", "2a"),
    19: ("per-batch: L1{a}; L2{a}; run; purge; L2{b}; keep", "1a 2b"),
    20: ("latest: L2{a}; L1{a}; run; replay2", "2a"),
    21: ("latest: L1{a}; L2{a}; run; purge; rebuild", "2a"),
    22: ("per-batch: L1{a}; run; L1{a}; purge", "1a"),
    23: ("latest: L2{a}; run; purge; L1{a}; permit[write: crash]; L1{b}", "1b"),
    25: ("latest: L1{a}; L2{a}; run; D2; rebuild", "2a refused"),
    26: ("latest: L1{a}; run; purge; L2{a}; rebuild; L2{b}", "1a 2b refused"),
    27: ("per-batch: L1{a}; run; purge; permit[guard: crash]; L1{b}", "1b"),
    4: ("per-batch: run; L1{a}; run[write: crash]; purge", "1a"),
    13: ("per-batch: run; L1{a}; run[write: crash]; purge; rebuild", "1a refused"),
}
# Each of these once went wrong.
REGRESSIONS = {
    "keep with a withdrawal pending": ("latest: L1{b}; L2{a b}; run; C2{b}; D1; keep", "2b"),
    "keep with a filtered row pending": ("filtered: L1{b}; L2{a b}; run; purge; L3{b:y}; keep", "2a"),
    "a row appended to a purged batch": ("latest append: C2{a}; C2{a}; run; D2; C2{a:y}", "2a"),
    "an append hidden by a larger delete": ("latest append untimed: C1{a b}; run; D1; C1{c}", "1a 1b 1c"),
    "a delete hidden by an append": (
        "latest append untimed: C1{a}; run; D1; C1{b c}; rebuild",
        "1a 1b 1c refused",
    ),
    "keep and a newer row that is filtered out": ("filtered: C1{a b}; run; purge; C2{a:y}; keep", "1b"),
    "keep and a correction that is filtered out": ("filtered: C1{a b}; run; L1{a:y b}; D1{b}; keep", "1b"),
    "keep and a withdrawn row": ("per-batch: C1{a b}; run; C1{a}; run[guard: crash]; purge; keep", "1a"),
}
# There a crash rolls the write back.
ON_DUCKDB = {4: "", 13: "", 23: "2a 1b"}
# These need a stream, or a second writer.
SNOWFLAKE_ONLY = {
    5: ("latest: run; L1{a}; run[drain: L2{a}]; L2{b}", "1a 2b"),
    6: ("per-batch: run[stream: L1{a}]; L1{b}", "1b"),
    9: ("per-batch: L1{a}; run; stale; L1{b}", "1b"),
    10: ("per-batch: run; stale; run[write: L1{a}]", "1a"),
    12: ("per-batch: L1{a}; run; rebuild[guard: purge]", "1a"),
    16: ("per-batch: run[note: L1{a}, write: crash]; purge; rebuild", ""),
    17: ("per-batch: run[note: L1{a}, write: purge]; rebuild", ""),
    24: ("per-batch: run; L1{a}; rebuild[gold.stream: crash]", "1a"),
    28: ("latest: run; L1{a}; run[drain: C2{a}]; D2; C2{b}", "1a 2b"),
}
# In 16 and 17 the load comes too late for the snapshot, so the table never has it. These come in time.
EARLIER_LOADS = {
    "16b": ("per-batch: run[log: L1{a}, write: crash]; purge; rebuild", "1a refused"),
    "17b": ("per-batch: run[log: L1{a}, write: purge]; rebuild", "1a refused"),
}


@pytest.mark.parametrize("case", sorted(EVERYWHERE))
def test_schedule(engine, tmp_path, case):
    schedule, result = EVERYWHERE[case]
    play(engine, tmp_path, schedule, ON_DUCKDB.get(case, result) if engine.name == "duckdb" else result)


@pytest.mark.parametrize("case", SNOWFLAKE_ONLY | EARLIER_LOADS)
def test_schedule_with_a_stream_or_a_race(engine, double, tmp_path, case):
    play(engine, tmp_path, *(SNOWFLAKE_ONLY | EARLIER_LOADS)[case])


@pytest.mark.parametrize("case", REGRESSIONS)
def test_regression(engine, tmp_path, case):
    play(engine, tmp_path, *REGRESSIONS[case])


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

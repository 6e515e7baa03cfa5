"""Schedules in which one run is stopped at each of its statements in turn. `*` marks the run."""

import itertools

from schedules.notation import Schedule

# Only the audit can refuse this rebuild, so it dies in the audit and in the undo.
UNDONE = "plain-latest: L1{a}; L2{b}; L3{z}; run silver; cap; rebuild silver[*]"
OF_UPKEEP = (
    "plain-totals archived: C1{a}; run; archive[*]; archive; recall1",
    "plain-totals archived: C1{a}; run; archive; recall1[*]; recall1",
)
SCHEDULES = (
    *OF_UPKEEP,
    "latest append archived: L1{a}; L2{a b}; run; archive; L1{c}; run; archive[*]; recall; rebuild",
    "latest append archived: L1{a}; run; archive; L1{c}; run; archive; recall[*]; run; recall; rebuild",
    "plain-latest gold-copy: L1{a}; L2{b}; L3{z}; run; cap; rebuild[*]; run gold; purge",
    "plain-totals: L1{a}; L2{a}; L3{a:y}; run; rename; rebuild[*]; purge; rebuild",
    "plain-per-batch: L1{a}; L2{b}; run; purge; keep silver[*]; rebuild",
    "plain-bare gold-totals: L1{a}; L2{b}; run; purge; permit silver[*]; rebuild gold",
    "plain-log undeclared gold-copy: C1{a}; run; C2{b}; run silver[*]; D2; rebuild all",
    "latest: L1{a b}; L2{a}; run; L2{b}; run silver[*]; purge; rebuild",
    # The brake refuses these two, so they also die while they take their changes back.
    "filtered: L1{z}; run silver; L2{z:y}; run silver[*]; run silver; D2; run silver",
    "filtered upsert: L1{z}; run silver; L1{z:y}; run silver[*]; run silver; L1{z}; run silver",
)
ON_ENGINE = {
    "duckdb": (
        "plain-latest gold-copy: C9{Z}; L1{a}; run silver; purge; rebuild[*]; rebuild",
        "latest: C9{Z}; L1{a}; run silver; purge; keep silver[*]; rebuild",
    ),
    "snowflake": ("plain-latest: L1{a}; L2{b}; run; rebuild[guard: purge, *]; run gold",),
}


def at_each_statement(text, stop="crash", point="{}"):
    """Without end: the caller stops at the first schedule whose point is not reached."""
    for number in itertools.count(1):
        yield Schedule.parse(text.replace("*", f"{point.format(number)}: {stop}"))

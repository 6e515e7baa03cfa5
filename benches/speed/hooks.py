"""What the two hooks add to an ordinary run of many small models."""

import itertools
from pathlib import Path

from speed.measure import compare, medians
from speed.project import Project, watermarked

SOURCES = [f"s{n}" for n in range(20)]
MODELS = {f"m{n}": watermarked(SOURCES[n % len(SOURCES)]) for n in range(200)}

# One run differs from the next by about as much as the hooks add.
ROUNDS = 15


def main(folder: Path) -> None:
    guarded = Project(folder / "guarded", SOURCES, MODELS)
    plain = Project(folder / "plain", SOURCES, MODELS, has_hooks=False)
    batches = itertools.chain([range(30)], (range(day, day + 1) for day in itertools.count(30)))

    def land() -> None:
        new = next(batches)
        for project, source in itertools.product((guarded, plain), SOURCES):
            project.land(source, new, size=100, keys=1_000)

    timed = medians({"ours": lambda: guarded.dbt("run"), "plain": lambda: plain.dbt("run")}, ROUNDS, land)
    rows = [((30 + ROUNDS) * 100,)]
    assert guarded.sql("select count(*) from m199") == plain.sql("select count(*) from m199") == rows
    compare(
        "Ordinary run of 200 small guarded models", timed["ours"], "without the hooks", timed["plain"], 1.1
    )

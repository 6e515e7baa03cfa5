"""What the trial of a filter adds to an ordinary run, where the source has a retention."""

import itertools
from pathlib import Path

from speed.measure import compare, medians
from speed.project import BRONZE, Project

BATCHES, SIZE, KEYS = 50, 100_000, 2_000_000
ROUNDS = 5
# The cast keeps it from being a plain watermark on the load.
MODEL = """
{{ config(materialized='incremental', unique_key='id') }}
select * from {{ source('raw', 'customers') }}
{% if is_incremental() %} where loaded_at::date > (select max(loaded_at)::date from {{ this }}) {% endif %}
qualify row_number() over (partition by id order by loaded_at desc) = 1
"""


def main(folder: Path) -> None:
    models, with_retention = {"customers": MODEL}, BRONZE | {"bronze_retention_days": "30"}
    tried = Project(folder / "trial/tried", ["customers"], models, source_meta=with_retention)
    plain = Project(folder / "trial/plain", ["customers"], models, has_hooks=False)
    batches = itertools.chain([range(BATCHES)], (range(day, day + 1) for day in itertools.count(BATCHES)))

    def land() -> None:
        new = next(batches)
        for project in (tried, plain):
            project.land("customers", new, SIZE, KEYS)

    timed = medians({"ours": lambda: tried.dbt("run"), "plain": lambda: plain.dbt("run")}, ROUNDS, land)
    assert "count_dropped_rows" in (tried.root / "logs/dbt.log").read_text()
    assert f"would remove {BATCHES + ROUNDS} batches" in tried.bronzeguard("purge").output
    work = f"Ordinary run of {SIZE:,} new rows on {BATCHES * SIZE:,}, with a trial of its filter"
    compare(work, timed["ours"], "without the hooks", timed["plain"])

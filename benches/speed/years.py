"""Years of hourly batches: a run that reads one more, `check`, and the longest list of ids."""

import functools
import itertools
import json
import re
from pathlib import Path

from speed.measure import PYTHON, compare, cost, medians, row, run
from speed.project import Project, watermarked

ROWS = 10
LATEST = """
    {{ config(materialized='incremental', unique_key='id') }}
    select * from {{ bronzeguard.read(source('raw', 'events')) }}
    qualify row_number() over (partition by id order by batch_id desc) = 1
"""
MODELS = {"plain": watermarked("events"), "latest": LATEST}
BATCH_ID = re.compile(r"\d{4}-\d\d-\d\dT\d\d(?![\d:])")


def main(folder: Path) -> None:
    projects = {hours: built(folder / f"years_{hours}", MODELS, hours) for hours in (30_000, 3_000)}
    later = itertools.count()

    def land_one() -> None:
        hour = next(later)
        for hours, project in projects.items():
            land(project, range(hours + hour, hours + hour + 1))

    runs = {
        f"{model} {hours}": functools.partial(project.dbt, "run", "-s", model)
        for hours, project in projects.items()
        for model in MODELS
    }
    timed = medians(runs, 3, land_one)
    large = projects[30_000]
    assert large.sql("select count(*) from plain") == large.sql("select count(*) from bronze.events")
    for model, name in (("plain", "a guarded model"), ("latest", "`read()`")):
        work = f"`dbt run` of one new batch after 30,000, {name}"
        compare(work, timed[f"{model} 30000"], "after 3,000", timed[f"{model} 3000"], 1.5)

    large.sql("delete from bronze.events where loaded_at < timestamp '2023-01-01' + to_hours(26000)")
    land(large, range(31_000, 31_001))
    ids = max(longest_list(large), longest_list(large, "--full-refresh"))
    work = "The most batch ids in a statement, with 26,000 lost"
    row(work, f"{ids:,}", "", "", "at most 2,000", ids <= 2_000)
    scattered(folder)

    many = built(folder / "years_check", {f"m{n}": MODELS["plain"] for n in range(20)}, 26_000)
    checked = many.bronzeguard("check")
    row(
        "`check` of 20 models over 26,000 batches",
        cost(checked),
        "",
        "",
        "under 400 MB",
        checked.megabytes < 400,
    )


def scattered(folder: Path) -> None:
    """No range can stand for these batches."""
    project = built(folder / "years_scattered", MODELS, 26_000)
    project.sql("delete from bronze.events where hour(loaded_at) % 2 = 1")
    land(project, range(26_000, 26_001))
    ids = max(longest_list(project), longest_list(project, "--full-refresh"))
    work = "The most batch ids in a statement, with every other one of 26,000 lost"
    row(work, f"{ids:,}", "", "", "at most 2,000", ids <= 2_000)


def built(root: Path, models: dict[str, str], hours: int) -> Project:
    project = Project(root, ["events"], models)
    project.sql(
        "create table bronze.events (id bigint, amount bigint, batch_id varchar, loaded_at timestamp)"
    )
    land(project, range(hours))
    project.dbt("run")
    return project


def land(project: Project, hours: range) -> None:
    project.sql(f"""
        insert into bronze.events
        select n % 50000, n, strftime(moment, '%Y-%m-%dT%H'), moment
        from (select n, timestamp '2023-01-01' + to_hours(n // {ROWS}) as moment
              from range({hours.start * ROWS}, {hours.stop * ROWS}) as numbers(n))
    """)


def longest_list(project: Project, *options: str) -> int:
    """A rebuild is refused, but only after it has been rehearsed."""
    timer = Path(__file__).with_name("timed_dbt.py")
    output = run(PYTHON, timer, "run", *options, cwd=project.root, exits=(0, 1)).output
    return max(len(set(BATCH_ID.findall(sql))) for _, sql in json.loads(output.splitlines()[-1]))

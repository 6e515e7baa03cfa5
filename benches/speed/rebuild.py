"""What the guard, the backup and the audit add to a full refresh of one large table."""

import functools
import shutil
from collections.abc import Mapping
from pathlib import Path

from speed.measure import Sample, compare, medians, progress, row
from speed.project import BRONZE, Project

BATCHES = 50
ROUNDS = 3
MODEL = """
{{ config(materialized='incremental', unique_key='id', meta=META) }}
select * from {{ source('raw', 'customers') }}
qualify row_number() over (partition by id order by batch_id desc) = 1
"""
PURGE = "delete from bronze.customers where batch_id = '2025-01-01'"


def main(folder: Path, rows: int = 5_000_000) -> None:
    folder = folder / "rebuild"
    projects = {
        "plain": built(folder / "plain", rows, has_hooks=False),
        "whole": built(folder / "whole", rows),
        "undeclared": built(folder / "undeclared", rows, source_meta={}),
        "keep": built(folder / "keep", rows, model_meta={"bronze_missing_history": "keep"}),
    }
    # Each guarded rebuild is beside an unguarded one that reads the same Bronze.
    projects["plain, purged"] = built(folder / "plain_purged", rows, has_hooks=False)
    expected = dict.fromkeys(projects, rows) | {"plain, purged": rows - rows // BATCHES}
    for name in ("keep", "plain, purged"):
        projects[name].sql(PURGE)
    for project in projects.values():
        project.sql("checkpoint")
        shutil.copy(project.database, starting_point(project))

    rebuilds = {name: functools.partial(rebuild, projects[name], expected[name]) for name in projects}
    # The first builds have warmed everything up.
    timed = medians(rebuilds, ROUNDS, warms_up=False)
    for name, work, beside, at_most in (
        ("whole", f"Full refresh of {rows:,} rows, over whole inputs", "plain", 1.4),
        ("undeclared", "The same, over an undeclared source", "plain", 2.5),
        ("keep", "The same, with `keep` after a purge", "plain, purged", 2.5),
    ):
        ours, theirs = timed[name], timed[beside]
        assert "customers was rebuilt" in ours.output, ours.output
        compare(work, ours, "without the hooks", theirs, at_most)
        ratio = ours.megabytes / theirs.megabytes
        row(
            "Its memory",
            f"{ours.megabytes:,.0f} MB",
            f"without the hooks: {theirs.megabytes:,.0f} MB",
            f"{ratio:.2f} times",
            "at most 2",
            ratio <= 2,
        )


def built(
    root: Path,
    rows: int,
    has_hooks: bool = True,
    source_meta: Mapping[str, str] = BRONZE,
    model_meta: Mapping[str, str] | None = None,
) -> Project:
    progress(f"building {root.name}")
    models = {"customers": MODEL.replace("META", repr(model_meta or {}))}
    project = Project(root, ["customers"], models, has_hooks, source_meta)
    # Each key is in one batch, so a purge takes rows that only the table still has.
    project.land("customers", range(BATCHES), rows // BATCHES, keys=rows)
    project.dbt("run")
    return project


def starting_point(project: Project) -> Path:
    return project.database.with_suffix(".start")


def rebuild(project: Project, rows: int) -> Sample:
    """From the same file each time, since a rebuild leaves a backup and changes the ledgers."""
    shutil.copy(starting_point(project), project.database)
    sample = project.dbt("run", "--full-refresh")
    assert project.sql("select count(*) from customers") == [(rows,)]
    return sample

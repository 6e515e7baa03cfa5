"""On Snowflake the cost is statements and scans. docs/performance.md states these counts."""

import collections
import re

import pytest
from harness import LATEST_WINS, ONLY_GUARDED, PER_BATCH

WHOLE_RUN = "the run"
ON_BRONZE = re.compile(r'from "SHOP"\."(BRONZE"\."|ANALYTICS_BRONZEGUARD"\."SNAPSHOT)')


@pytest.fixture
def sent(project, monkeypatch):
    """Runs dbt, and gives the statements that bronzeguard added, by model."""
    from dbt_bronzeguard.inside_dbt import Call

    statements = collections.defaultdict(list)
    execute = Call.execute

    def recorded(call, sql):
        model = call.context["model"]
        statements[model["name"] if model["resource_type"] == "model" else WHOLE_RUN].append(sql)
        return execute(call, sql)

    def run(*options):
        statements.clear()
        project.run("--threads", "1", *options)
        return statements

    monkeypatch.setattr(Call, "execute", recorded)
    return run


def counts(statements):
    return {name: len(each) for name, each in statements.items()}


def scans(statements):
    """An unfiltered count(*) is answered from metadata, and defining a view reads nothing."""
    is_free = re.compile(r"^create or replace temporary view|^select count\(\*\) as size, null")
    return [sql for sql in statements if ON_BRONZE.search(sql) and not is_free.search(sql)]


def test_a_run_counts_each_source_once_and_adds_nothing_to_views_and_tables(project, double, sent):
    project.source("customers")
    project.load("customers", "2026-01-01", [(1, "Ada")])
    for name in ("first", "second"):
        project.model(name, ONLY_GUARDED + ("-- {{ ref('first') }}" if name == "second" else ""))
    for number, materialized in enumerate(["view", "view", "table", "table"]):
        project.model(f"stateless_{number}", "select * from {{ ref('second') }}", materialized=materialized)
    sent()

    # The first model to read a source pays 3 for all, and the first view or table pays 1.
    assert counts(sent()) == {WHOLE_RUN: 2, "first": 7, "second": 4, "stateless_0": 1}
    project.load("customers", "2026-01-02", [(2, "Bo")])
    with_a_batch = sent()
    assert counts(with_a_batch) == {WHOLE_RUN: 2, "first": 9, "second": 6, "stateless_0": 1}
    assert len(scans(with_a_batch["first"] + with_a_batch["second"])) == 1
    rebuilt = sent("--full-refresh")
    assert counts(rebuilt)["second"] == 22
    assert sum("batch_rows" in sql for sql in scans(rebuilt["first"] + rebuilt["second"])) == 1


def test_an_idle_read_model_scans_nothing_and_a_per_batch_one_only_its_batch(project, double, sent):
    project.source("customers")
    project.load("customers", "2026-01-01", [(1, "Ada")])
    project.model("latest", LATEST_WINS)
    project.model("per_batch", PER_BATCH)
    sent()

    idle = sent()
    assert counts(idle) == {WHOLE_RUN: 5, "latest": 12, "per_batch": 12}
    assert scans(idle["latest"]) == []
    assert "where false" in next(sql for sql in idle["latest"] if "temporary view" in sql)
    project.load("customers", "2026-01-02", [(2, "Bo")])
    sent()
    project.load("customers", "2026-01-03", [(3, "Cy")])
    busy = sent()
    assert counts(busy) == {WHOLE_RUN: 5, "latest": 29, "per_batch": 29}
    assert (len(scans(busy["latest"])), len(scans(busy["per_batch"]))) == (3, 3)
    reads = [sql for sql in busy["per_batch"] if ON_BRONZE.search(sql)]
    assert all("in ('2026-01-03')" in sql for sql in reads), reads


def test_check_asks_about_each_bronze_table_once(project, double):
    for source in ("customers", "orders"):
        project.source(source)
        project.load(source, "2026-01-01", [(1, "Ada")])
        for number in range(3):
            project.model(f"{source}_{number}", ONLY_GUARDED.replace("customers", source))
    project.run()
    project.manifest()
    double.clear_statements()
    assert project.cli("check").code == 0
    statements = [sql for sql in double.statements() if sql.startswith("select")]
    assert len(scans(statements)) == 2
    assert len(statements) == 8 + 2 + 6

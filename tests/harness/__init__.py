"""Drives real dbt and the real binary against a real engine.

A test that asks for `project` runs once for each engine:

    from harness import LATEST_WINS

    def test_a_purged_batch_blocks_a_rebuild(project):
        project.source("customers")             # id, name, batch_id, loaded_at; source('crm', 'customers')
        project.model("customers", LATEST_WINS)
        project.load("customers", "2026-01-01", [(1, "Ada"), (2, "Bo")])    # plain SQL, as another tool would
        project.run()                           # `dbt run`, which must succeed
        project.delete("customers", "2026-01-01")

        rebuild = project.dbt("run", "--full-refresh")                      # any dbt command; may fail
        assert rebuild.status == {"customers": "error"}
        assert "would lose 2 rows" in rebuild.message["customers"]          # and rebuild.log, rebuild.success
        assert project.rows("customers", "id, name") == [(1, "Ada"), (2, "Bo")]
        assert project.sql("select count(*) from {bronze}.customers") == [(0,)]

        check = project.cli("check", "--format", "json")                    # .code, .stdout, .stderr, .json
        assert (check.code, check.json["models"][0]["verdict"]) == (1, "unsafe")

In SQL, a bare name is in the target schema, `{bronze}` is Bronze's schema and `{state}` is bronzeguard's.
`project.py` has the rest: `write`, `configure`, `add_target`, `columns`, `exists`, `contents`, `streams`.

Engines are `duckdb`, `snowflake` (the local double) and `live` (a real account; see `engines.py`).
`pytest --engine duckdb` picks one, and the default is the first two. `@pytest.mark.engines("duckdb")`
limits a test; "snowflake" there includes `live`. A test that asks for the `double` fixture, to inject
faults or read the statements sent, runs on the double alone. `@pytest.mark.any_engine` is for a test whose
statements other tests already send to both engines: it runs on DuckDB, unless `--engine` names another.

`dbt run` and `dbt build` write `manifest.json` only when given `--target-path`. That is one of the ways
in which `dbt_shortcuts.py` and `warm/` save time. `NO_TEST_SHORTCUTS=1` turns them all off.

`snapshot(result)` compares what a command printed with `tests/snapshots/<folder>/<module>/<test>.txt`, which
the engines share unless `per_engine=True`. `UPDATE_SNAPSHOTS=1` rewrites the files.
"""

from harness.binary import BINARY, REPOSITORY, CliResult, clean_environment, run_binary
from harness.dbt import DbtResult
from harness.project import Project

# Three models over `project.source("customers")`.
LATEST_WINS = """
{{ config(materialized='incremental', unique_key='id') }}
select * from {{ bronzeguard.read(source('crm', 'customers')) }}
qualify row_number() over (partition by id order by batch_id desc) = 1
"""
PER_BATCH = """
{{ config(materialized='incremental', unique_key=['batch_id', 'id']) }}
select * from {{ bronzeguard.read(source('crm', 'customers')) }}
"""
ONLY_GUARDED = """
{{ config(materialized='incremental') }}
select * from {{ source('crm', 'customers') }}
{% if is_incremental() %} where batch_id > (select coalesce(max(batch_id), '') from {{ this }}) {% endif %}
"""

__all__ = [
    "BINARY",
    "LATEST_WINS",
    "ONLY_GUARDED",
    "PER_BATCH",
    "REPOSITORY",
    "CliResult",
    "DbtResult",
    "Project",
    "clean_environment",
    "run_binary",
]

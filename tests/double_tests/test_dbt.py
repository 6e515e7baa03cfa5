"""Real dbt-snowflake against the double."""

import json

from harness import clean_environment, dbt

INCREMENTAL = """{{ config(materialized='incremental', unique_key='id', incremental_strategy='STRATEGY',
    on_schema_change='sync_all_columns', cluster_by='id', query_tag='tag') }}
select id, v {{ ', 1 as extra' if var('wide', false) }} from {{ ref('plain') }}"""
FILES = {
    "dbt_project.yml": "{name: p, profile: p, models: {+persist_docs: {relation: true, columns: true}}}",
    "seeds/raw.csv": "id,v,day\n1,a,2024-01-02\n2,b,\n",
    "models/plain.sql": "select * from {{ ref('raw') }}",
    "models/merged.sql": INCREMENTAL.replace("STRATEGY", "merge"),
    "models/replaced.sql": INCREMENTAL.replace("STRATEGY", "delete+insert"),
    "models/fed.sql": """{{ config(materialized='incremental') }}
        select id from {{ 'changes' if is_incremental() else 'bronze' }}""",
    "models/schema.yml": """
models: [{name: merged, description: d, columns: [{name: id, description: d, data_tests: [unique]}]}]
snapshots: [{name: snap, relation: "ref('raw')", config: {unique_key: id, strategy: check, check_cols: all}}]
""",
}


def test_dbt_builds_twice_and_documents(server, sql, database, tmp_path):
    sql(
        "create table bronze (id int)",
        "create stream changes on table bronze",
        "insert into bronze values (1)",
    )
    profiles = {"p": {"target": "t", "outputs": {"t": server.profile(database, "S")}}}
    for name, content in {**FILES, "profiles.yml": json.dumps(profiles)}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    for command in (["build"], ["build", "--vars", "wide: true"], ["docs", "generate", "--no-compile"]):
        result = dbt.invoke(command, tmp_path, clean_environment(tmp_path))
        assert result.success, result
    for model in ("merged", "replaced"):
        assert sql(f"select * from {model} order by 1") == [(1, "a", 1), (2, "b", 1)]
    assert sql("select (select count(*) from fed), (select count(*) from changes)") == [(2, 0)]
    catalog = json.loads((tmp_path / "target/catalog.json").read_text())
    assert list(catalog["nodes"]["model.p.merged"]["columns"]) == ["ID", "V", "EXTRA"]

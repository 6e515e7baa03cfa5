"""What a run read at its start may be out of date by a model's turn, and journal entries take no lock."""

import pytest
from harness import LATEST_WINS, ONLY_GUARDED

AFTER_PREFETCH = "bronzeguard: show_schema_columns|bronzeguard: show_columns"
JOINED = """
{{ config(materialized='incremental', unique_key='id') }}
select id, count(*) as seen from (
    select id from {{ bronzeguard.read(source('crm', 'customers')) }}
    union all select id from {{ bronzeguard.read(source('crm', 'orders')) }}
) group by id
"""


@pytest.fixture
def built(project):
    project.source("customers")
    project.load("customers", "2026-01-01", [(1, "Ada"), (2, "Bo")])
    project.model("plain", ONLY_GUARDED)
    project.model("fed", LATEST_WINS)
    project.run()
    return project


def test_a_table_that_is_trimmed_after_the_run_has_started_is_noticed(built, double):
    double.after(AFTER_PREFETCH, [f"delete from {name} where id = 1" for name in ("plain", "fed")])
    result = built.run()
    assert "plain has 1 row fewer than its last run left" in result.log
    assert built.rows("fed", "id") == [(1,), (2,)]


def test_a_table_that_is_trimmed_while_its_model_runs_is_noticed(built, double):
    double.after(r"temporary view \S*plain__dbt_tmp", ["delete from plain where id = 1"])
    assert "plain: something else removed rows" in built.run("-s", "plain").log
    built.load("customers", "2026-01-02", [(3, "Cy")])
    double.after(r"temporary view \S*fed__dbt_tmp", ["delete from fed"])
    assert "fed: something else removed rows" in built.run("-s", "fed").log
    assert built.cli("status", "--strict").code == 1
    built.run()
    assert built.rows("fed", "id") == [(1,), (2,), (3,)]


def test_a_run_that_failed_does_not_take_the_blame_for_a_later_delete(built, double):
    double.fail(r"temporary view \S*plain__dbt_tmp")
    assert not built.dbt("run", "-s", "plain").success
    built.sql("delete from plain where id = 1")
    built.run()
    status = built.cli("status", "--strict")
    assert status.code == 1 and "lost 1 row outside dbt" in status.stdout, status


def test_a_record_that_another_job_has_written_since_is_read_again(built, double):
    marked = 'replace(record, \'"asked_deletes":0\', \'"asked_deletes":0,"filled":{"name":"name"}\')'
    unmarked = "replace(record, '\"filled\":{},', '')"
    models = f"{built.state}.models"
    double.after(
        AFTER_PREFETCH,
        [
            f"update {models} set record = {unmarked}",
            f"update {models} set record = {marked}, revision = revision + 2000",
        ],
    )
    built.load("customers", "2026-01-02", [(3, "Cy")])
    built.run()
    assert built.rows("plain", "id") == built.rows("fed", "id") == [(1,), (2,), (3,)]
    assert built.count(models, 'contains(record, \'"filled":{"name"\')') == 2


def test_of_two_claims_that_are_inserted_together_the_second_gives_way(built, double):
    journal = f"{built.state}.model_journal"
    copy = "table_key, unique_id, revision, unfinished, '!', '!', record"
    rival = f"insert into {journal} select {copy} from {journal}"
    double.after("bronzeguard: journal_model", [rival])
    built.load("customers", "2026-01-02", [(3, "Cy")])
    assert "another run is working on" in built.dbt("run", "-s", "fed").message["fed"]
    assert built.rows("fed", "id") == [(1,), (2,)]
    assert built.rows(journal, "written_by") == [("!",)]


def test_an_input_that_changes_after_its_probe_is_recorded_all_the_same(project, double):
    for source in ("customers", "orders"):
        project.source(source)
        project.load(source, "2026-01-01", [(1, "Ada")])
    project.model("joined", JOINED)
    project.run()
    project.load("customers", "2026-01-02", [(1, "Ada")])
    rows = "(1, 'Ada', '2026-01-02', '2026-07-01'), (2, 'Bo', '2026-01-02', '2026-07-01')"
    late = f"insert into {project.bronze}.orders values {rows}"
    double.after("bronzeguard: drain_stream", [late])
    project.run()
    assert project.rows("joined") == [(1, 4), (2, 1)]
    project.delete("orders", "2026-01-02")
    assert "missing" in project.dbt("run", "--full-refresh").message["joined"]


@pytest.mark.engines("duckdb")
def test_a_plain_run_that_is_rolled_back_has_read_nothing(built):
    failing = " and case when batch_id = '2026-01-02' then error('no') else true end"
    built.model("plain", ONLY_GUARDED.replace("{% endif %}", failing + "{% endif %}"))
    built.load("customers", "2026-01-02", [(3, "Cy")])
    assert not built.dbt("run", "-s", "plain").success
    built.delete("customers", "2026-01-02")
    built.load("customers", "2026-01-03", [(4, "Di")])
    built.run()
    assert built.cli("status", "--strict").code == 0

    built.delete("customers", "2026-01-03")
    assert "missing" in built.dbt("run", "--full-refresh", "-s", "plain").message["plain"]
    assert built.rows("plain", "id") == [(1,), (2,), (4,)]


@pytest.mark.engines("duckdb")
def test_a_table_that_another_models_hook_has_trimmed_is_noticed(built):
    trim = "delete from {{ target.schema }}.plain where id = 1"
    built.model("first", "select 1 as id", materialized="table", post_hook=trim)
    built.model("plain", "-- depends_on: {{ ref('first') }}\n" + ONLY_GUARDED)
    built.load("customers", "2026-01-02", [(3, "Cy")])
    assert "plain has 1 row fewer than its last run left" in built.run().log
    assert built.rows("plain", "id") == [(2,), (3,)]


@pytest.mark.engines("duckdb")
def test_a_batch_that_another_models_hook_lands_after_the_count_is_recorded(built):
    land = "insert into bronze.customers values (3, 'Cy', '2026-01-02', '2026-07-01')"
    built.model("early", ONLY_GUARDED)
    built.run()
    built.model(
        "first", "-- depends_on: {{ ref('early') }}\nselect 1 as id", materialized="table", post_hook=land
    )
    built.model("plain", "-- depends_on: {{ ref('first') }}\n" + ONLY_GUARDED)
    built.run()
    assert built.rows("{state}.batch_ledger", "batch", "table_key like '%plain'") == [
        ("2026-01-01",),
        ("2026-01-02",),
    ]
    assert built.rows("plain", "id") == [(1,), (2,), (3,)]

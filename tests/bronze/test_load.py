"""`load` on each engine: the strategies, and what each refuses."""

import datetime
import gzip
import io

import pyarrow
import pyarrow.parquet
import pytest
from harness.landing import Landing

DAY, NEXT_DAY = "2026-01-01", "2026-01-02"
TWO = "id,name\n007,Ada\n2,Bo\n"
TWO_ROWS = [("007", "Ada"), ("2", "Bo")]


@pytest.fixture
def landing(project):
    return Landing(project)


def refusal(result):
    assert result.code == 1, result
    return result.json["rule"]


def test_a_first_load_creates_the_table_and_is_logged(project, landing):
    result = landing.load(DAY, content=TWO)

    assert (result.code, result.stderr) == (0, "")
    table = f"{landing.project.engine.database}.{landing.project.bronze}.customers".lower()
    assert result.stdout.lower() == f"loaded 2 rows from 1 file into crm.customers ({table}), batch {DAY}\n"
    assert project.columns("{bronze}.customers") == ["id", "name", "batch_id", "loaded_at"]
    assert landing.rows() == TWO_ROWS
    ((key, batch, loaded_at, rows),) = project.rows(
        "{state}.load_log", "input_key, batch, loaded_at, batch_rows"
    )
    assert (key.lower(), rows) == (f"{project.bronze}.customers", 2)
    assert landing.rows("distinct batch_id, loaded_at") == [(batch, loaded_at)]
    assert abs(datetime.datetime.now(datetime.UTC).replace(tzinfo=None) - loaded_at).total_seconds() < 3600


@pytest.mark.any_engine
def test_an_id_that_sorts_before_an_earlier_one_gets_a_warning(landing):
    assert landing.loaded("run_9", content=TWO)["warnings"] == []
    assert "run_10 sorts before run_9" in landing.loaded("run_10", content=TWO)["warnings"][0]


def test_what_a_writer_left_unfinished_is_passed_over(landing):
    landing.put("batch=1/_temporary/0/a.csv", TWO)
    assert landing.loaded("1", content=TWO)["rows"] == 2


def test_batch_replace_replaces_its_own_batch_and_no_other(landing):
    landing.loaded("1", content=TWO)
    landing.loaded("10", content="id,name\n3,Cy\n")

    again = landing.loaded("1")
    assert (again["rows"], again["replaced_rows"], again["batch_rows"]) == (2, 2, 2)
    assert [(file["path"], file["rows"]) for file in again["files"]] == [("landing/batch=1/a.csv", 2)]
    assert landing.rows("batch_id, id") == [(1, "007"), (1, "2"), (10, "3")]

    landing.loaded("1", content=" Name ,ID\nAnn,007\n")
    assert landing.rows() == [("007", "Ann"), ("3", "Cy")]


def test_append_loads_each_file_once(project, landing):
    landing.declare(bronze_load_strategy="append")
    landing.loaded(DAY, content=TWO)
    again = landing.load(DAY)
    assert (again.code, again.stdout.startswith("already loaded")) == (0, True), again

    landing.put(f"batch={DAY}/b.csv", "id,name\n3,Cy\n")
    more = landing.loaded(DAY)
    assert (more["rows"], more["batch_rows"], len(more["skipped"])) == (1, 3, 1)
    assert landing.loaded(NEXT_DAY, f"{landing.root}/batch={DAY}")["outcome"] == "already-loaded"
    assert refusal(landing.load(DAY, "--format", "json", content=TWO + "4,Di\n")) == "changed-file"
    assert landing.rows() == [*TWO_ROWS, ("3", "Cy")]

    project.delete("customers", DAY)
    assert landing.loaded(DAY)["rows"] == 4


def test_truncate_insert_replaces_everything_or_nothing(project, landing):
    landing.declare(bronze_load_strategy="truncate_insert")
    assert "legacy_elt" in landing.load(DAY, content=TWO).stderr
    landing.declare(bronze_load_strategy="truncate_insert", bronze_pipeline="legacy_elt")
    landing.loaded(DAY, content=TWO + "3,Cy\n")

    assert landing.load(NEXT_DAY, content="id,name\n4,Di\n5,Ed,extra\n").code == 2
    assert len(landing.rows()) == 3
    assert landing.loaded(NEXT_DAY, content="id,name\n4,Di\n")["replaced_rows"] == 3
    assert landing.rows() == [("4", "Di")]


def test_a_reload_that_looks_wrong_is_refused_until_it_is_allowed(project, landing, snapshot):
    landing.loaded(DAY, content=TWO + "3,Cy\n")
    before = landing.rows("*")

    assert (
        refusal(landing.load(DAY, f"{landing.root}/absent/", "--allow-empty", "--format", "json"))
        == "no-files"
    )
    for rule, content in {
        "no-rows": "id,name\n",
        "wrong-batch": f"id,name,batch_id\n1,Ada,{DAY}\n2,Bo,{NEXT_DAY}\n",
        "new-columns": "id,name,city\n1,Ada,Oslo\n2,Bo,Rome\n",
        "shrinking-batch": "id,name\n1,Ada\n",
    }.items():
        assert refusal(landing.load(DAY, "--format", "json", content=content)) == rule
    snapshot(landing.load(DAY))
    assert landing.rows("*") == before
    assert project.count("{state}.load_log") == 1

    landing.loaded(DAY, "--allow-shrink")
    landing.loaded(DAY, "--add-columns", content=f"id,city,batch_id\n1,Oslo,{DAY}\n")
    assert landing.rows("id, name, city") == [("1", None, "Oslo")]
    landing.loaded(DAY, "--allow-empty", content="id,name\n")
    assert landing.rows() == []
    assert project.sql("select batch_rows from {state}.load_log order by loaded_at") == [
        (3,),
        (1,),
        (1,),
        (0,),
    ]


def test_one_bad_file_of_three_fails_the_load(project, landing):
    project.sql(
        "create table {bronze}.customers (id integer, name varchar, batch_id varchar, loaded_at timestamp)"
    )
    landing.loaded(DAY, content=TWO)
    landing.put(f"batch={DAY}/b.csv", "id,name\n3,Cy\nfour,Di\n")
    landing.put(f"batch={DAY}/c.csv", "id,name\n5,Ed\n")

    result = landing.load(DAY)

    assert result.code == 2
    assert "b.csv" in result.stderr and "line 3" in result.stderr, result
    assert landing.rows() == [(2, "Bo"), (7, "Ada")]


def test_a_typed_table_keeps_its_types_and_its_spelling_of_the_batch(project, landing):
    zoned = "timestamp_tz" if landing.is_stage else "timestamptz"
    project.sql(f"create table {{bronze}}.customers (amount decimal(8, 2), batch_id date, loaded_at {zoned})")

    report = landing.loaded("20260101", content="amount\n12.34\n")

    ((amount, batch, loaded_at),) = landing.rows("*")
    assert (str(amount), batch) == ("12.34", datetime.date(2026, 1, 1))
    assert loaded_at == datetime.datetime.fromisoformat(report["loaded_at"])
    assert project.rows("{state}.load_log", "batch") == [(DAY,)]
    unfit = landing.load("tuesday", content="amount\n1\n")
    assert (unfit.code, "Give a date" in unfit.stderr) == (2, True), unfit


def test_each_format_gives_the_same_rows(landing):
    parquet = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"name": ["Ada", "Bo"], "id": ["007", "2"]}), parquet)
    files = {
        "a.csv.gz": gzip.compress(TWO.encode()),
        "b.tsv": TWO.replace(",", "\t"),
        "c.jsonl": '{"id": "007", "name": "Ada"}\n{"name": "Bo", "id": 2}\n',
        "d.parquet": parquet.getvalue(),
    }
    for name, content in files.items():
        landing.loaded(name, landing.put(name, content))
        assert landing.rows(where=f"batch_id = '{name}'") == TWO_ROWS, name


def test_names_and_ids_stay_text(project, landing):
    batch = "o'clock\\'; --"
    landing.loaded(batch, landing.put("it's here.csv", 'order,"a ""b"" c"\n1,x\n'))
    assert project.columns("{bronze}.customers")[:2] == ["order", 'a "b" c']
    assert landing.rows("batch_id") == project.rows("{state}.load_log", "batch") == [(batch,)]


def test_a_dry_run_changes_nothing_and_prints_what_a_load_runs(project, landing):
    first = landing.load(DAY, "--dry-run", content=TWO)
    assert (first.code, "create table if not exists" in first.stdout) == (0, True), first
    assert project.tables(project.bronze) == project.tables(project.state) == []

    landing.loaded(DAY)
    planned = landing.loaded(DAY, "--dry-run", content="id,name\n3,Cy\n")
    assert landing.rows() == TWO_ROWS
    # A temporary file format goes with its session, so Snowflake's statements cannot be replayed.
    if not landing.is_stage:
        project.engine.execute(planned["statements"])
        assert landing.rows() == [("3", "Cy")]


@pytest.mark.engines("duckdb")
def test_a_glob_keeps_to_its_batch_and_a_missing_schema_is_created(project, landing):
    project.sql("drop schema {bronze}")
    landing.declare(bronze_location="landing/*{batch}*.csv")
    for name in ("day1.csv", "day1_b.csv", "day10.csv", "day21.csv", ".day1.csv"):
        landing.put(name, f"id,name\n1,{name}\n")

    report = landing.loaded("1")

    assert landing.rows("name") == [("day1.csv",), ("day1_b.csv",)]
    assert "day10.csv" in report["warnings"][0]


@pytest.mark.engines("duckdb")
def test_bad_arguments_name_the_next_step(project, landing):
    landing.declare(bronze_location="landing/customers.csv")
    for args, advice in [
        (("crm.customer", "--batch", DAY), "Did you mean crm.customers?"),
        (("crm.customers", "--batch", ""), "--batch is empty"),
        (("crm.customers", "--batch", DAY), "every batch would load the same files"),
        (("crm.customers", "--batch", DAY, "@stage/a.csv"), "only local files"),
    ]:
        result = project.cli("load", *args)
        assert (result.code, advice in result.stderr) == (2, True), result


@pytest.mark.engines("snowflake")
def test_a_local_path_is_told_how_to_reach_a_stage(landing):
    result = landing.load(DAY, "exports/a.csv")
    assert (result.code, "snow stage copy exports/a.csv" in result.stderr) == (2, True), result


def test_json_that_names_no_column_is_not_loaded_as_nulls(landing):
    landing.loaded(DAY, content=TWO)
    result = landing.load(DAY, landing.put("a.json", "[1, 2]\n[3, 4]\n"))
    assert (result.code, "a.json" in result.stderr) == (2, True), result
    assert landing.rows() == TWO_ROWS


@pytest.mark.engines("snowflake")
def test_a_named_format_without_a_header_fills_columns_in_order(project, landing):
    project.sql("create file format {bronze}.pipes type = csv field_delimiter = '|'")
    landing.declare(bronze_file_format=f"{project.bronze}.pipes")
    assert "Create it first" in landing.load(DAY, content="1|Ada\n").stderr

    project.sql(
        "create table {bronze}.customers (batch_id varchar, id integer, name varchar, loaded_at timestamp)"
    )
    landing.loaded(DAY)
    assert landing.rows() == [(1, "Ada")]


def test_an_external_stage_is_read_and_a_stream_survives_the_reload(project, landing, double):
    project.sql("create or replace stage {bronze}.landing url = 's3://bucket/exports/'")
    landing.put(f"batch={DAY}/_SUCCESS", "")
    landing.put(f"batch={DAY}-fix/a.csv", "id,name\n9,Zed\n")
    landing.loaded(DAY, content=TWO)
    project.sql("create stream changes on table {bronze}.customers")

    landing.loaded(DAY, content="id,name\n3,Cy\n")

    assert project.rows("changes", "metadata$action, id") == [
        ("DELETE", "007"),
        ("DELETE", "2"),
        ("INSERT", "3"),
    ]

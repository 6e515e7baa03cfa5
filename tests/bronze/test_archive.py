"""`purge` with `bronze_archive`, its scheduled task, and `recall` from the archive."""

import io

import pyarrow.parquet
import pytest
from harness import LATEST_WINS, ONLY_GUARDED
from harness.abc import CUSTOMERS, IDS, KEYED, NEWEST, WHOLE, A, B, C, abc, events
from harness.archive import Archive, recall

NEWLY_LOADED = (
    "{% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}"
)
READ = "bronzeguard.read(source('crm', 'customers')"
# The retention is 30 days, so only A has expired by then.
AS_OF = ("--as-of", "2026-02-01")
SNOWFLAKE_VALUES = {
    "number(38, 0)": "99999999999999999999999999999999999999",
    "number(30, 10)": "-12345678901234567890.0123456789",
    "float": "0.1::float + 0.2::float",
    "varchar(20)": "'Zoë \\\\N ''q'' \"'",
    "varchar": "''",
    "boolean": "false",
    "binary": "to_binary('00FF10', 'HEX')",
    "date": "'1582-10-15'",
    "time": "'23:59:59.999999'",
    "timestamp_ntz": "'2026-03-08 02:30:00.123456'",
    "timestamp_tz": "'2026-01-01 00:00:00.000001 +05:30'::timestamp_tz",
    "timestamp_ltz": "'2026-11-01 01:30:00.5 -08:00'::timestamp_ltz",
    "variant": "parse_json('\"12\"')",
    "object": 'parse_json(\'{"a": [1, null, {"b": 2.5}]}\')',
    "array": "parse_json('[]')",
}


def test_purge_refusal_recall_and_rebuild(project, snapshot):
    archive = Archive(project)
    abc(project, **archive.meta)
    project.model("by_time", f"{KEYED}select * from {CUSTOMERS} {NEWLY_LOADED} {NEWEST}")
    project.model("fed", LATEST_WINS)
    project.model("arrivals", f"{KEYED}select * from {{{{ {READ}, exact=false) }}}} {NEWEST}")
    totals = f"select id, count(*) as versions from {{{{ {READ}) }}}} group by id"
    project.model("totals", KEYED + totals)
    project.run()
    before = project.rows("{bronze}.customers")

    assert archive.purge(*AS_OF) == [A]
    assert project.count("{bronze}.customers") == 5
    project.load("customers", "2026-01-04", [(1, "d1")])
    whole = [(1, "d1"), *WHOLE[1:]]
    project.run()
    assert project.rows("totals", "versions", "id = 1") == [(1,)], "it waits for the row that has gone"
    refusal = project.dbt("run", "--full-refresh", "-s", "totals").message["totals"]
    assert "bring the batches back" in refusal.partition("bronzeguard recall totals")[0].splitlines()[-1]
    assert refusal.index("bronzeguard recall") < refusal.index("bronzeguard replay")
    assert "load them again" not in refusal

    state = project.contents()
    assert "would recall 1 batch (2 rows)" in project.cli("recall", "totals", "--dry-run").stdout
    assert (project.contents(), project.count("{bronze}.customers")) == (state, 6)
    assert recall(project, "by_time", "totals") == {A: ("recalled", 2)}
    assert project.rows("{bronze}.customers", where="batch_id < '2026-01-04'") == before
    snapshot(project.cli("recall", "by_time"))

    assert "missed" not in project.run().log
    assert project.rows("by_time", "id, name") == project.rows("fed", "id, name") == whole
    assert project.rows("arrivals", "id, name") == whole
    assert project.rows("totals", "versions", "id = 1") == [(2,)]
    status = project.cli("status", "--strict")
    assert status.code == 0, status
    assert events(project, "fed") == ["purged", "recalled"]

    held = project.cli("purge", "--apply", *AS_OF)
    assert f"{A}; recalled, and held until" in held.stdout
    assert recall(project, "crm.customers", "--batch", A, "--keep-days", "0") == {A: ("already-there", 0)}
    # Away and back between two runs, which only a stream can see.
    for operation, args in (("purge", "{apply: true, as_of: 2026-02-01}"), ("recall", "{select: arrivals}")):
        result = project.dbt("run-operation", f"bronzeguard.{operation}", "--args", args)
        assert "1 batch (2 rows)" in result.log, result
    project.run("-s", "arrivals")
    assert project.rows("arrivals", "id, name") == whole
    project.run("--full-refresh")
    assert project.rows("by_time", "id, name") == whole


@pytest.mark.any_engine
def test_a_microbatch_backfill_is_offered_a_recall(project):
    archive = Archive(project)
    abc(project, **archive.meta)
    project.model(
        "daily",
        f"select id, cast(batch_id as timestamp) as day from {CUSTOMERS}"
        "{% if model.batch %} where batch_id = '{{ model.batch.event_time_start.date() }}'{% endif %}",
        materialized="incremental",
        incremental_strategy="microbatch",
        event_time="day",
        batch_size="day",
        begin=A,
    )
    window = ("--event-time-start", A, "--event-time-end", "2026-01-04")
    project.run(*window)
    assert archive.purge(*AS_OF) == [A]

    assert "bronzeguard recall daily" in project.dbt("run", *window).log
    assert recall(project, "daily", "--batch", A) == {A: ("recalled", 2)}
    project.run(*window)
    assert project.count("daily") == 7


def test_every_type_comes_back_exactly(project):
    archive = Archive(project)
    stamps = f"'{A}' as batch_id, cast('2026-01-01 10:00:00.123456' as timestamp) as loaded_at"
    if project.engine.dialect == "duckdb":
        more = """'-0.0'::double as zero, 'nan'::float as nan, {'n': 2 ** 100, 'big': [hugeint]} as nested,
            [interval 1 month, interval 1 microsecond] as spans, '{"a":  1.0}'::json as "a ""b"", c"
        """
        project.sql(
            f"create table {{bronze}}.customers as select *, {more}, {stamps} from test_all_types()",
            "alter table {bronze}.customers add column nocase varchar collate nocase default 'Ab'",
        )
        as_text = "cast(columns(*) as varchar)"
    else:
        names = [f'"c {n}"' for n in range(len(SNOWFLAKE_VALUES))]
        project.source("customers", ", ".join(map(" ".join, zip(names, SNOWFLAKE_VALUES, strict=True))))
        for values in (SNOWFLAKE_VALUES.values(), ["null"] * len(names)):
            project.sql(f"insert into {{bronze}}.customers select {', '.join(values)}, {stamps}")
        project.sql("insert into {bronze}.customers select * from {bronze}.customers")
        as_text = "*"
    project.declare("customers", **archive.meta)
    before = project.rows("{bronze}.customers", as_text)

    assert archive.purge() == [A]
    assert project.count("{bronze}.customers") == 0
    assert recall(project, "crm.customers", "--batch", A) == {A: ("recalled", len(before))}
    assert project.rows("{bronze}.customers", as_text) == before


@pytest.mark.engines("duckdb")
def test_a_value_that_parquet_would_alter_stops_the_purge(project):
    archive = Archive(project)
    project.source("customers", "id integer, odd union(big hugeint, text varchar)", **archive.meta)
    project.sql(f"insert into {{bronze}}.customers values (1, union_value(text := 'x'), '{A}', null)")
    project.sql(f"insert into {{bronze}}.customers values (2, null, '{B}', null)")

    result = project.cli("purge", "--apply")

    assert result.code == 2
    assert "nothing was deleted" in result.stdout
    assert project.count("{bronze}.customers") == 2
    assert archive.files() == []


def test_each_kind_of_source_comes_back(project):
    archive = Archive(project)
    timed = "id integer, loaded_at timestamp"
    kinds = {
        "counters": ("id integer, batch_id integer, loaded_at timestamp", {}, "7, '2026-01-01'", "7"),
        "days": ("id integer, batch_id date", {"timestamp_column": None}, "'2026-01-01'", A),
        "odd": (f"{timed}, batch_id varchar", {}, "'2026-01-01', '../a b/''*'", "../a b/'*"),
        "unbatched": (f"{timed}, batch_id varchar", {}, "'2026-01-01', null", "(null)"),
        "hours": (timed, {"load_strategy": "append", "batch_grain": "hour"}, "'2026-01-01 09:30'", f"{A}T09"),
        "dlt": (
            "id integer, _dlt_load_id varchar",
            {"load_strategy": "append", "batch_column": "_dlt_load_id", "timestamp_column": None},
            "'1767268800.123456'",
            "1767268800.123456",
        ),
    }
    for name, (columns, meta, values, _) in kinds.items():
        rows = f"(1, {values}), (1, {values}), (2, {values})"
        project.sql(
            f"create table {{bronze}}.{name} ({columns})", f"insert into {{bronze}}.{name} values {rows}"
        )
        project.declare(name, **archive.meta, **{f"bronze_{key}": value for key, value in meta.items()})
    before = {name: project.rows(f"{{bronze}}.{name}") for name in kinds}

    assert sorted(archive.purge()) == sorted(batch for *_, batch in kinds.values())

    for name, (*_, batch) in kinds.items():
        assert recall(project, f"crm.{name}", "--batch", batch) == {batch: ("recalled", 3)}
        assert project.rows(f"{{bronze}}.{name}") == before[name]


@pytest.mark.any_engine
def test_a_batch_in_several_parts_comes_back_once(project):
    archive = Archive(project)
    project.source("customers", bronze_load_strategy="append", **archive.meta)
    project.insert("customers", A, [(1, "a"), (1, "a"), (2, "b")])
    first = project.rows("{bronze}.customers")
    archive.purge()
    project.insert("customers", A, [(3, "late")])
    archive.purge()
    project.insert("customers", A, [(4, "later")])
    again = ("crm.customers", "--batch", A, "--keep-days", "0")

    assert recall(project, *again) == {A: ("recalled", 4)}
    whole = project.rows("{bronze}.customers")
    assert (whole[:3], len(whole)) == (first, 5)
    project.sql("update {bronze}.customers set name = 'masked' where id = 2")
    whole = project.rows("{bronze}.customers")
    archive.purge()
    assert recall(project, *again) == {A: ("recalled", 5)}
    project.delete("customers", A, "id = 1")
    assert recall(project, *again) == {A: ("recalled", 2)}
    assert project.rows("{bronze}.customers") == whole


def test_a_late_row_that_equals_an_archived_one_is_not_taken_for_it(project):
    archive = Archive(project)
    project.source("customers", bronze_load_strategy="append", **archive.meta)
    project.insert("customers", A, [(1, "a"), (2, "b")])
    first = project.rows("{bronze}.customers")
    archive.purge()
    project.insert("customers", A, [(1, "a")])
    late = project.rows("{bronze}.customers")
    again = ("crm.customers", "--batch", A)

    assert recall(project, *again) == {A: ("recalled", 2)}
    assert recall(project, *again) == {A: ("already-there", 0)}
    assert project.rows("{bronze}.customers") == sorted(first + late)


@pytest.mark.long
@pytest.mark.any_engine
def test_rows_that_have_all_come_again_stay_out_and_the_guard_still_refuses(project):
    archive = Archive(project)
    project.source("customers", bronze_load_strategy="append", **archive.meta)
    project.model("history", ONLY_GUARDED)
    project.insert("customers", A, [(1, "a"), (2, "b")])
    project.run()
    archive.purge()
    project.insert("customers", A, [(1, "a"), (2, "b")])

    assert recall(project, "crm.customers", "--batch", A, code=1) == {A: ("incomplete", 0)}
    assert "2 rows stayed out, since later rows equal them" in project.cli("recall", "history").stdout
    assert project.count("{bronze}.customers") == 2
    assert project.cli("check").code == 1


@pytest.mark.any_engine
def test_a_row_that_was_put_back_by_hand_is_not_doubled(project):
    archive = Archive(project)
    project.source("customers", bronze_load_strategy="append", **archive.meta)
    project.insert("customers", A, [(1, "a"), (2, "b")])
    whole = project.rows("{bronze}.customers")
    project.sql("create table {bronze}.saved as select * from {bronze}.customers where id = 1")
    archive.purge()
    project.sql("insert into {bronze}.customers select * from {bronze}.saved")

    recalled = project.cli("recall", "crm.customers", "--batch", A)
    assert (recalled.code, "1 row of its copy again" in recalled.stderr) == (0, True)
    assert project.rows("{bronze}.customers") == whole


@pytest.mark.any_engine
@pytest.mark.parametrize(("is_read", "ids"), [(True, [1, 1, 2]), (False, [1, 2])])
def test_with_no_load_time_an_equal_row_is_another_if_a_ledger_has_counted_both(project, is_read, ids):
    archive = Archive(project)
    project.sql("create table {bronze}.customers (id integer, batch_id varchar)")
    project.declare("customers", bronze_load_strategy="append", bronze_timestamp_column=None, **archive.meta)
    project.sql(f"insert into {{bronze}}.customers values (1, '{A}'), (2, '{A}')")
    if is_read:
        project.model("history", ONLY_GUARDED)
        project.run()
    archive.purge()
    if is_read:
        project.run()
    project.sql(f"insert into {{bronze}}.customers values (1, '{A}')")

    recalled = project.cli("recall", "crm.customers", "--batch", A)
    assert (recalled.code, "1 row of its copy" in recalled.stderr) == (0, True)
    assert project.rows("{bronze}.customers", "id") == [(id,) for id in ids]


@pytest.mark.any_engine
def test_a_damaged_archive_is_refused(project):
    archive = Archive(project)
    abc(project, **archive.meta)
    archive.purge()
    (of_a, *_), (of_b, *_) = (archive.files(batch) for batch in (A, B))
    altered = io.BytesIO()
    rows = {
        "ID": [1, 2],
        "NAME": ["a1", "other"],
        "BATCH_ID": [A] * 2,
        "LOADED_AT": ["2026-06-01 00:01:00.0"] * 2,
    }
    pyarrow.parquet.write_table(pyarrow.table(rows), altered)
    archive.write(of_a, altered.getvalue())
    archive.write(of_b, b"PAR1")

    outcomes = recall(
        project, "crm.customers", *(f"--batch={batch}" for batch in (*IDS, "2026-01-09")), code=1
    )

    damaged = ("refused", "damaged-archive")
    assert outcomes == {A: damaged, B: damaged, C: ("recalled", 3), "2026-01-09": ("refused", "not-kept")}
    assert project.rows("{bronze}.customers", "distinct batch_id") == [(C,)]


@pytest.mark.engines("duckdb")
def test_the_table_and_the_archive_may_have_changed(project):
    archive = Archive(project)
    project.source("customers", "id integer, amount decimal(5, 2)", **archive.meta)
    project.load("customers", A, [(1, 1.25)])
    archive.purge()
    (project.root / "archive").rename(project.root / "moved [1]")
    project.declare("customers", **archive.meta | {"bronze_archive": "moved [1]"})

    def after(*changes, code):
        project.sql(*(f"alter table {{bronze}}.customers {change}" for change in changes))
        return recall(project, "crm.customers", "--batch", A, code=code)[A]

    assert after("rename amount to total", code=1) == ("refused", "changed-columns")
    assert after("rename total to amount", "alter amount type integer", code=1) == (
        "refused",
        "changed-columns",
    )
    assert after("alter amount type double", "add column plan varchar default 'free'", code=0) == (
        "recalled",
        1,
    )
    assert project.rows("{bronze}.customers", "id, amount, plan") == [(1, 1.25, "free")]


@pytest.mark.any_engine
def test_an_archive_never_takes_the_place_of_a_later_reload(project):
    archive = Archive(project)
    abc(project, **archive.meta)
    project.model("customers", LATEST_WINS)
    project.run()
    archive.purge(*AS_OF)
    project.load("customers", A, [(1, "corrected")])
    assert recall(project, "crm.customers", "--batch", A) == {A: ("already-there", 0)}
    project.run()
    project.delete("customers", A)

    assert recall(project, "customers", code=1) == {A: ("refused", "outdated-copy")}
    assert project.count("{bronze}.customers", f"batch_id = '{A}'") == 0


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(
    ("place", "words"),
    [("dbt_project.yml/in", "nothing was deleted"), ("@raw.stage/a", "only to a local folder")],
)
def test_an_archive_that_cannot_be_written_stops_the_purge(project, place, words):
    abc(project, bronze_retention_days=30, bronze_archive=place)
    result = project.cli("purge", "--apply")
    assert (result.code, words in result.stdout) == (2, True), result
    assert project.count("{bronze}.customers") == 7


def test_a_row_that_changes_after_it_was_written_is_not_deleted(project, double):
    archive = Archive(project)
    abc(project, **archive.meta)
    change = f"update {project.bronze}.customers set name = name || '!' where id = 1"

    double.after("unload_batches", [change])
    result = project.cli("purge", "--apply")
    assert (result.code, "differs from batch 2026-01-01" in result.stdout) == (2, True), result
    assert (project.count("{bronze}.customers"), archive.files()) == (7, [])

    double.after("log_purge", [change])
    assert archive.purge() == [B, C]
    assert project.rows("{bronze}.customers", "name") == [("a1!!",), ("a2",)]


def test_the_task_archives_or_deletes_nothing(project, double):
    archive = Archive(project)
    abc(project, bronze_retention_days=30)
    assert project.cli("ddl", "--apply").code == 0
    (task,) = project.records(f"show tasks in schema {project.engine.database}.{{state}}")
    execute = f"execute task {{state}}.{task['name']}"
    project.declare("customers", **archive.meta)
    project.model("customers", LATEST_WINS)
    project.run()
    assert "without writing them to bronze_archive" in project.cli("status").stdout
    assert project.cli("ddl", "--apply").code == 0
    assert "without writing them" not in project.cli("status").stdout

    project.sql("alter table {bronze}.customers add column plan varchar default 'free'")
    with pytest.raises(Exception, match="other columns than when this task was made"):
        project.sql(execute)
    assert project.cli("ddl", "--apply").code == 0
    before = project.rows("{bronze}.customers")
    assert len(before) == 7
    project.sql(
        "create masking policy {bronze}.mask as (v varchar) returns varchar -> '***'",
        "alter table {bronze}.customers modify column name set masking policy {bronze}.mask",
    )
    with pytest.raises(Exception, match="other masking policies"):
        project.sql(execute)
    assert "sees NAME of SHOP.BRONZE.CUSTOMERS masked" in project.cli("purge", "--apply").stdout
    project.sql("alter table {bronze}.customers modify column name unset masking policy")

    project.sql(execute)
    assert project.count("{bronze}.customers") == 0
    assert recall(project, "customers") == {batch: ("recalled", len(ids)) for batch, ids in IDS.items()}
    project.sql(execute)
    assert project.rows("{bronze}.customers") == before, "they are held"

"""What bronzeguard assumes about Snowflake and could not find in its documentation.

`make test-live` runs these first. On the double they show only that it makes the same assumptions.
"""

import datetime

import pytest

pytestmark = pytest.mark.engines("snowflake")


@pytest.fixture
def sql(project):
    """A transient table, as dbt makes them, with one row that its stream has yet to deliver."""
    project.sql(
        "create transient table source (id integer)",
        "create table sink (id integer not null)",
        "create stream changes on table source",
        "insert into source values (1)",
    )
    return project.sql


def shown_stream(project):
    (stream,) = project.records(f"show streams in schema {project.engine.database}.{project.engine.schema}")
    return stream


def error_of(sql, statement):
    from snowflake.connector.errors import DatabaseError

    with pytest.raises(DatabaseError) as caught:
        sql(statement)
    return caught.value.errno


def test_an_insert_consumes_the_stream_whatever_its_filter(sql):
    assert sql("select id from changes") == [(1,)]
    sql("insert into sink select distinct id from changes where id > 5")
    assert sql("select id from changes") == []


def test_an_insert_through_a_temporary_view_consumes_the_stream(sql):
    sql("create temporary view pending as select id from changes", "insert into sink select id from pending")
    assert (sql("select id from sink"), sql("select id from changes")) == ([(1,)], [])


def test_a_failed_insert_consumes_nothing_even_if_its_transaction_commits(sql):
    sql("begin")
    error_of(sql, "insert into sink select nullif(id, 1) from changes")
    sql("commit")
    assert sql("select id from changes") == [(1,)]


def test_replacing_rows_with_identical_ones_shows_in_the_stream(sql):
    sql("insert into sink select id from changes", "delete from source", "insert into source values (1)")
    assert sorted(sql("select metadata$action, id from changes")) == [("DELETE", 1), ("INSERT", 1)]


def test_a_stream_survives_insert_overwrite(sql):
    sql("insert overwrite into source values (2)")
    assert sql("select id from changes") == [(2,)]


def test_a_healthy_stream_is_shown_as_such(project, sql):
    stream = shown_stream(project)
    assert stream["table_name"] == f"{project.engine.database}.{project.engine.schema}.source".upper()
    assert str(stream["stale"]).lower() == "false"
    assert (stream["mode"], stream["invalid_reason"]) == ("DEFAULT", "N/A")


def test_a_stream_on_a_transient_table_outlives_the_warning_period(project, sql):
    left = shown_stream(project)["stale_after"] - datetime.datetime.now(datetime.UTC)
    assert left > datetime.timedelta(days=3)


def test_a_stream_on_a_replaced_table_is_shown_as_stale_and_cannot_be_read(project, sql):
    sql("create or replace transient table source (id integer)")
    assert str(shown_stream(project)["stale"]).lower() == "true"
    assert error_of(sql, "select id from changes") == 91901


def test_a_stream_follows_its_table_through_a_swap(project, sql):
    sql("create transient table other (id integer)", "alter table source swap with other")
    assert shown_stream(project)["table_name"].endswith(".OTHER")


def test_a_recreated_stream_has_a_new_creation_time(project, sql):
    before = shown_stream(project)["created_on"]
    sql("create or replace stream changes on table source")
    assert shown_stream(project)["created_on"] > before


def test_a_tables_creation_time_changes_when_it_is_replaced_and_only_then(project, sql):
    created = f"""select created from information_schema.tables
                  where table_schema = '{project.engine.schema.upper()}' and table_name = 'SOURCE'"""
    before = sql(created)
    sql("insert overwrite into source values (2)", "alter table source add column name varchar")
    assert sql(created) == before
    sql("create or replace transient table source as select 1 as id")
    assert sql(created) > before


def test_a_missing_table_has_the_code_that_we_expect(sql):
    assert error_of(sql, "select * from absent") == 2003


def test_a_zoned_time_converts_to_utc_whatever_the_sessions_zone(sql):
    sql("alter session set timezone = 'Asia/Tokyo'")
    noon = "cast('2026-01-01 12:00:00+02:00' as timestamp_ltz)"
    converted = sql(f"select cast(convert_timezone('UTC', {noon}) as timestamp_ntz)")
    assert converted == [(datetime.datetime(2026, 1, 1, 10),)]


def test_a_delete_and_a_copy_roll_back_together(project, sql):
    sql("create stage files")
    project.engine.put(f"{project.engine.schema}.files/batch/a.csv", b"2\n3\n")
    sql("begin", "delete from source")
    (result,) = project.records("copy into source from @files/batch/ force = true")
    assert (result["status"], result["rows_loaded"], result["errors_seen"]) == ("LOADED", 2, 0)
    sql("rollback")
    assert sql("select id from source") == [(1,)]


def test_a_copy_that_matches_no_file_succeeds_with_one_column(project, sql):
    sql("create stage files")
    result = project.records("copy into source from @files/absent/")
    assert result == [{"status": "Copy executed with 0 files processed."}]


def test_a_result_can_be_read_in_a_transaction_and_through_a_view(sql):
    ((result,),) = sql("select * from (values (1), (2)) as part (id)", "select last_query_id()")
    listed = f"(select id from table(result_scan('{result}')))"
    view = f"create temporary view wanted as select id from source where id in {listed}"
    assert sql(view, "select id from wanted") == [(1,)]
    sql("begin", f"delete from source where id in {listed}", "rollback")
    assert sql("select id from source") == [(1,)]


def rewrite_in_a_clone(sql, setting):
    return sql(
        "create or replace temporary table trial clone source",
        "alter table trial set data_retention_time_in_days = 1",
        "alter table trial set change_tracking = true",
        f"update trial set {setting}",
        "select count(*) from trial changes (information => default) before (statement => last_query_id())",
    )


def test_changes_list_only_the_rows_that_an_update_altered(sql):
    sql("insert into source values (2)")
    assert [rewrite_in_a_clone(sql, setting) for setting in ("id = id", "id = 1")] == [[(0,)], [(2,)]]


def test_changes_list_a_row_that_is_overwritten_with_its_masked_form(sql):
    """It needs an edition with masking policies. Both forms of the row read the same."""
    sql(
        "insert into source values (2), (0)",
        "create masking policy only_two as (v integer) returns integer -> iff(v = 2, 0, v)",
        "alter table source modify column id set masking policy only_two",
    )
    assert rewrite_in_a_clone(sql, "id = id") == [(2,)]

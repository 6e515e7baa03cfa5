import pytest

from double_tests.conftest import Sql


@pytest.fixture
def clerk(server, database, sql):
    sql(
        "create table t (id int, name varchar)",
        "insert into t values (1, 'a'), (2, 'b')",
        "create masking policy mask as (v varchar) returns varchar -> iff(current_role() = 'CLERK', '*', v)",
        "create row access policy even as (n int) returns boolean -> current_role() <> 'CLERK' or n % 2 = 0",
    )
    with server.connect(database, "S", role="clerk") as connection:
        yield Sql(connection)


def test_a_clone_keeps_a_tables_own_mask_and_sheds_its_schemas(sql, clerk):
    sql("create schema other", "use schema s", "create tag pii", "alter tag pii set masking policy mask")
    sql("alter schema s set tag pii = 'x'", "create table near clone t", "create table other.far clone t")
    sql("alter table t modify column name set masking policy mask", "create table other.own clone t")
    seen = [clerk.value(f"select min(name) from {table}") for table in ("near", "other.far", "other.own")]
    assert seen == ["*", "a", "*"]
    assert clerk.value("select count(*) from t where name = 'a'") == 0
    clerk("create table other.copied as select * from t")
    assert sql("select distinct name from other.copied") == [("*",)]


def test_hidden_rows_are_listed_and_neither_read_nor_changed(sql, clerk):
    sql("create stream changes on table t", "alter table t add row access policy even on (id)")
    clerk("insert into t values (3, 'c'), (4, 'd')")
    assert clerk("select id from changes") == [(4,)]
    assert (clerk.value("select count(*) from t"), clerk.records("show tables")[0]["rows"]) == (2, 4)
    clerk("delete from t")
    assert sorted(sql("select id from t")) == [(1,), (3,)]


def test_an_update_reads_through_a_mask_and_stores_only_what_it_sets(sql, clerk):
    sql("alter table t modify column name set masking policy mask")
    assert clerk.value("update t set id = 9 where name = 'a'") == 0
    clerk("update t set id = id + 2", "update t set name = name || '!' where id = 3")
    assert sorted(sql("select id, name from t")) == [(3, "*!"), (4, "b")]


def test_changes_need_tracking_and_time_travel(sql, clerk):
    changes = "select name from t changes (information => default) before (statement => last_query_id())"
    assert sql.error(changes) == 1003
    sql("alter table t set change_tracking = true")
    assert sorted(sql("update t set name = 'a'", changes)) == [("a",), ("b",)]
    sql("alter table t set data_retention_time_in_days = 0", "update t set name = 'c'")
    assert sql.error(changes) == 707


def test_a_regular_expression_refuses_collated_text(sql):
    sql("create table t (a varchar collate 'en-ci')", "insert into t values ('x')")
    assert sql.value("select count(*) from t where a = 'X'") == 1
    assert sql.error("select regexp_like(a, 'x') from t") == 2403
    assert sql.value("select regexp_like(collate(a, ''), 'x') from t") is True


def test_an_input_format_applies_unless_the_call_names_another(sql):
    sql("alter session set date_input_format = 'DD/MM/YYYY'")
    assert sql.error("select cast('2026-01-31' as date)") == 100096
    assert str(sql.value("select to_date('2026-01-31', 'AUTO')")) == "2026-01-31"

"""Names, literals, time zones and kinds of table: where the engines differ, the results must not."""

import datetime
import re

import pytest
from harness import LATEST_WINS, ONLY_GUARDED
from harness.project import BRONZE_META


def test_quoted_and_reserved_names_are_followed_and_guarded(project):
    table = '{bronze}."Order Lines"'
    project.sql(
        f'create table {table} ("Line Id" integer, "select" varchar, "Batch" varchar, "At" timestamp)'
    )
    meta = BRONZE_META | {"bronze_batch_column": "Batch", "bronze_timestamp_column": "At"}
    declared = {"name": "lines", "identifier": "Order Lines", "quoting": {"identifier": True}}
    source = {"name": "crm", "schema": project.bronze, "tables": [declared | {"config": {"meta": meta}}]}
    project.write("models/sources.yml", {"version": 2, "sources": [source]})
    project.configure(quoting={"identifier": True})
    sql = "select * from {{ bronzeguard.read(source('crm', 'lines')) }}"
    project.model("lines", sql, materialized="incremental", unique_key='"Line Id"', alias="Order")

    def lines():
        return project.rows('"Order"', '"Line Id", "select"')

    project.sql(f"insert into {table} values (1, 'a', 'b1', '2026-01-01'), (2, 'b', 'b2', '2026-01-02')")
    project.run()
    project.sql(
        f"""delete from {table} where "Batch" = 'b2'""",
        f"insert into {table} values (3, 'c', 'b2', '2026-01-03')",
        """update "Order" set "select" = 'damaged'""",
    )
    project.run()
    assert lines() == [(1, "damaged"), (3, "c")]
    assert project.cli("replay", "lines", "--from", "2026-01-01").code == 0
    project.run()
    assert lines() == [(1, "a"), (3, "c")]
    project.sql(f"""delete from {table} where "Batch" = 'b1'""")
    assert "would lose 1 row" in project.dbt("run", "--full-refresh").message["lines"]
    assert lines() == [(1, "a"), (3, "c")]


def test_awkward_text_in_batches_and_keys_stays_text(project):
    texts = ["it's", "ends in \\", "a\\nb", "{{ 1 / 0 }}", "100%s ?", "$$; --", "größe"]
    project.source("customers", "id varchar, name varchar")
    project.model("customers", LATEST_WINS)
    project.model("guarded", ONLY_GUARDED)
    for text in texts:
        project.load("customers", text, [(text, "first")])
    project.run()
    assert project.cli("check").code == 0
    for text in texts:
        project.load("customers", text, [(text, "second")])
    project.run()
    assert project.rows("customers", "id, name") == [(text, "second") for text in sorted(texts)]

    project.sql("delete from {bronze}.customers")
    for model in project.cli("check", "--format", "json").json["models"]:
        assert sorted(model["findings"][0]["batches"]) == sorted(texts)
    rebuild = project.dbt("run", "--full-refresh")
    for model in ("customers", "guarded"):
        assert f"would lose {len(texts)} rows" in rebuild.message[model]


@pytest.mark.parametrize("zoned", [False, True], ids=["plain", "zoned"])
def test_a_replay_is_in_utc_whatever_the_zone_of_the_connection(project, zoned):
    # Snowflake's sessions start in Los Angeles. DuckDB's are put there.
    snowflake = project.engine.dialect == "snowflake"
    if not snowflake:
        project.add_target("dev", schema=project.engine.schema, settings={"TimeZone": "America/Los_Angeles"})
    kind, offset = ("timestamp_ltz" if snowflake else "timestamptz", "+00:00") if zoned else ("timestamp", "")
    project.sql(
        f"create table {{bronze}}.customers (id integer, name varchar, batch_id varchar, loaded_at {kind})",
        f"create table {{bronze}}.control (table_name varchar, adhoc_run_time {kind})",
    )
    project.configure(vars={"bronze_control_table": f"{project.bronze}.control"})
    project.declare("customers")
    project.model("customers", LATEST_WINS)
    for id, time in [(1, "11:59:59"), (2, "12:00:00")]:
        project.load("customers", f"b{id}", [(id, "good")], loaded_at=f"2026-01-02 {time}{offset}")
    project.run()
    project.sql("update customers set name = 'damaged'")

    assert (
        project.cli("replay", "customers", "--from", "2026-01-02 12:00", env={"TZ": "Asia/Tokyo"}).code == 0
    )
    assert project.count("{bronze}.control", f"adhoc_run_time = '2026-01-02 12:00:00{offset}'") == 1
    project.run(env={"TZ": "Asia/Tokyo"})
    assert project.rows("customers", "id, name") == [(1, "damaged"), (2, "good")]
    assert project.rows("{bronze}.control", "adhoc_run_time") == [(None,)]


def test_numbers_and_dates_as_batches_are_ordered_by_their_type(project):
    batches = {"integer": [9, 10, 11], "date": [datetime.date(2026, 1, day) for day in (9, 10, 11)]}
    for kind, ids in batches.items():
        name = f"by_{kind}"
        project.sql(
            f"create table {{bronze}}.{name} (id int, name varchar, batch_id {kind}, loaded_at timestamp)"
        )
        project.declare(name)
        project.model(name, LATEST_WINS.replace("'customers'", f"'{name}'"))
        project.load(name, ids[0], [(1, "old"), (2, "only")])
        project.load(name, ids[1], [(3, "only")])
    project.run()
    for kind, ids in batches.items():
        project.load(f"by_{kind}", ids[2], [(1, "new")])
        project.delete(f"by_{kind}", ids[0])
        project.delete(f"by_{kind}", ids[1])
    project.run()
    check = {model["name"]: model for model in project.cli("check", "--format", "json").json["models"]}
    for kind, ids in batches.items():
        assert project.rows(f"by_{kind}", "id, name") == [(1, "new"), (2, "only"), (3, "only")]
        assert check[f"by_{kind}"]["findings"][0]["batches"] == [str(id) for id in ids[:2]]


@pytest.mark.engines("snowflake")
def test_transient_and_permanent_tables_are_both_read_and_rebuilt(project):
    columns = "id integer, name varchar, batch_id varchar, loaded_at timestamp"
    project.sql(f"create transient table {{bronze}}.customers ({columns})")
    project.declare("customers")
    project.model("customers", LATEST_WINS, transient=True)
    project.model("permanent", LATEST_WINS, transient=False)
    for day, options in enumerate([(), (), ("--full-refresh",)], start=1):
        project.load("customers", f"2026-01-0{day}", [(day, "x")])
        project.run(*options)
    assert project.rows("customers", "id") == project.rows("permanent", "id") == [(1,), (2,), (3,)]
    # The ledger is the only record of what was read, so it keeps its Fail-safe.
    (ledger,) = project.records(
        f"show tables like 'batch_ledger' in schema {project.engine.database}.{{state}}"
    )
    assert ledger["kind"] == "TABLE"


def test_no_ddl_commits_a_transaction_halfway(project, double):
    project.source("customers")
    project.model("customers", LATEST_WINS)
    for day, options in enumerate([(), (), ("--full-refresh",)], start=1):
        project.load("customers", f"2026-01-0{day}", [(day, "x")])
        project.run("--threads", "1", *options)
    inside, transactions = False, 0
    for statement in double.statements():
        verb = first_word(statement)
        assert not (inside and verb in ("create", "alter", "drop")), statement
        inside = verb == "begin" or (inside and verb not in ("commit", "rollback"))
        transactions += verb == "begin"
    assert transactions > 0 and not inside


def first_word(statement):
    code = re.sub(r"--.*|/\*(?s:.*?)\*/", "", statement)
    return "".join(re.findall(r"\w+", code)[:1]).lower()


@pytest.mark.engines("snowflake")
def test_creating_the_state_leaves_dbts_session_in_its_schema(project):
    project.source("customers")
    project.load("customers", "2026-01-01", [(1, "Ada")])
    project.sql("create table audit (event varchar)")
    project.model("customers", ONLY_GUARDED)
    project.configure(
        **{
            "on-run-start": "insert into audit values ('start')",
            "on-run-end": "insert into audit values ('end')",
        }
    )

    project.run()

    assert project.rows("audit") == [("end",), ("start",)]


@pytest.mark.engines("snowflake")
def test_shapes_which_snowflake_cannot_hash_are_followed_and_rehearsed(project):
    project.source("customers")
    project.model("customers", LATEST_WINS.replace("select *", "select *, to_geometry(name) as home"))
    gold = "select id, home from {{ bronzeguard.read(ref('customers')) }}"
    project.model("homes", gold, materialized="incremental", unique_key="id")
    project.load("customers", "2026-01-01", [(1, "POINT(1 2)")])
    project.run()
    project.load("customers", "2026-01-02", [(1, "POINT(3 4)")])

    project.run()

    assert project.count("homes", "st_asewkb(home) = st_asewkb(to_geometry('POINT(3 4)'))") == 1
    with pytest.raises(Exception, match="GEOMETRY"):
        project.sql("select hash_agg(home) from homes")
    project.model("homes", gold, materialized="incremental", unique_key="id", meta={"bronze_rehearse": True})
    project.run("--full-refresh", "--select", "homes")
    assert project.count("homes") == 1


@pytest.mark.engines("snowflake")
def test_the_projects_quoting_does_not_reach_its_sources(project):
    project.configure(quoting={"identifier": True})
    project.source("customers")
    project.model("latest", LATEST_WINS)
    project.load("customers", "2026-01-01", [(1, "Ada")])
    project.run()
    assert project.rows('"latest"', "id") == [(1,)]
    assert project.cli("check").code == 0

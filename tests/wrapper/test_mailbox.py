"""On Snowflake, the hooks reach the same bridge through a table."""

import pytest
from harness import LATEST_WINS
from harness.history import ALL, CUSTOMERS, DAYS, history, ids, incremental, microbatch, purge

pytestmark = pytest.mark.engines("snowflake")

READ = f"bronzeguard.read({CUSTOMERS[3:-3]})"
AWKWARD = r"it''s; a \\ -- /* $$ é 🙂 %s ?"
DESCRIBED = f"""
{{% set input = {READ} %}}
select {{% for column in adapter.get_columns_in_relation(input) %}}{{{{ column.name }}}}, {{% endfor %}}
       '{AWKWARD}' as awkward
from {{{{ input }}}}
"""


def test_read_the_guard_keep_and_the_operations_work(project, double):
    history(project)
    incremental(project, "fed", DESCRIBED, bronze_missing_history="keep")
    incremental(project, "plain")
    project.model("shown", "select * from {{ ref('plain') }}")
    project.run()
    assert project.rows("fed", "distinct awkward") == project.sql(f"select '{AWKWARD}'")
    assert not [sql for sql in double.statements() if "'ask', 'model.shop.shown'" in sql]

    purge(project)
    project.load("customers", DAYS[2], [(5, "a reload withdrew 6")])
    assert "fed reads its stream" in project.run("-s", "fed").log
    assert project.rows("fed", "name", "id > 4") == [("a reload withdrew 6",)]

    rebuild = project.dbt("run", "--full-refresh", "-s", "fed", "plain")
    assert not rebuild.success and "would lose 2 rows" in rebuild.log
    assert (ids(project, "fed"), ids(project, "plain")) == (ALL[:5], ALL)

    project.sql("update fed set name = 'damaged'")
    replay = project.dbt("run-operation", "bronzeguard.replay", "--args", "{select: fed, from: '2026-01-01'}")
    assert replay.success, replay
    project.run("-s", "fed")
    assert project.rows("fed", "id", "name = 'damaged'") == [(1,), (2,)]
    assert project.working_tables() == []


def test_what_only_the_plugin_can_do_is_refused_by_name(project):
    history(project)
    project.model("predicates", LATEST_WINS, incremental_predicates=["DBT_INTERNAL_DEST.id > 4"])
    project.model("zoned", LATEST_WINS, pre_hook="alter session set timezone = 'UTC'")
    incremental(project, "named", f"select *, '{{{{ {READ} }}}}' as origin from {{{{ {READ} }}}}")
    project.model("viewed", f"select * from {{{{ {READ} }}}}")
    expected = {
        "predicates": "has read() and incremental_predicates",
        "zoned": "Move that statement to the model's sql_header",
        "named": "into a string",
        "viewed": "read() is for incremental models",
    }
    if not project.is_dbt_2:
        microbatch(project)
        expected["events"] = "dbt 1 tells only the plugin which of its windows have failed"
    log = project.dbt("run", "--event-time-start", DAYS[0], "--event-time-end", DAYS[1]).log
    assert [name for name, text in expected.items() if text not in log or project.exists(name)] == [], log
    assert project.working_tables() == []


def test_the_core_has_the_models_warehouse_and_header(project, double):
    history(project)
    project.add_target("dev", schema="analytics", warehouse="small")
    sql = LATEST_WINS.replace("qualify", "where id < $cutoff qualify")
    project.model("fed", sql, snowflake_warehouse="large", sql_header="set cutoff = 100;")
    project.run()
    project.load("customers", DAYS[2], [(5, "a reload withdrew 6")])
    before = len(double.logins())
    project.run()
    assert ids(project, "fed") == ALL[:5]
    assert '"LARGE"' in [login["query"].get("warehouse") for login in double.logins()[before:]]


def test_a_wrapper_that_cannot_prepare_fails_each_model_with_the_cause(project, double):
    history(project)
    incremental(project, "plain")
    double.fail("create_mailbox", message="No room.")
    run = project.dbt("run")
    assert not run.success and "could not prepare for this run" in run.log and "No room." in run.log
    assert not project.exists("plain")


def test_views_and_ephemeral_models_are_read_through(project, dbt_2):
    history(project)
    for kind in ("view", "ephemeral"):
        project.model(f"staged_{kind}", f"select * from {CUSTOMERS} where id > 1", materialized=kind)
        incremental(project, kind + "_fed", f"select * from {{{{ bronzeguard.read(ref('staged_{kind}')) }}}}")
    project.run()
    project.load("customers", DAYS[2], [(5, "a reload withdrew 6")])
    project.run("--empty", "-s", "view_fed", "ephemeral_fed")
    project.run()
    assert ids(project, "view_fed") == ids(project, "ephemeral_fed") == ALL[1:5]


def test_a_deferred_parent_is_read_where_dbt_reads_it(project, dbt_2):
    history(project)
    project.model("parent", LATEST_WINS)
    incremental(project, "child", "select * from {{ bronzeguard.read(ref('parent')) }}")
    project.add_target("ci")
    project.run("--target-path", "production")
    project.run("-t", "ci", "-s", "child", "--defer", "--state", "production")
    assert ids(project, "analytics_ci.child") == ALL
    assert not project.exists("analytics_ci.parent")


def test_a_rebuild_whose_sql_is_capped_is_undone_and_a_filter_is_not(project, dbt_2):
    project.source("customers")
    project.insert("customers", DAYS[0], [(id, "name") for id in range(40)])
    everything = f"select * from {{{{ {READ} }}}}"
    for name in ("capped", "filtered"):
        incremental(project, name, everything)
    project.run()
    incremental(project, "capped", everything + " {% if not is_incremental() %} where id < 5 {% endif %}")
    incremental(project, "filtered", everything + " where id < 5")
    assert "[capped-rebuild]" in project.dbt("run", "--full-refresh").log
    assert (project.count("capped"), project.count("filtered")) == (40, 5)


def test_a_failed_window_is_not_taken_for_a_success(project, dbt_2):
    history(project)
    fails = "{% if model.batch and '01-02' in model.batch.event_time_start | string %} where nope {% endif %}"
    microbatch(project)
    project.run("--event-time-start", DAYS[0], "--event-time-end", "2026-01-04")
    microbatch(project, sql="select * from {{ ref('staged') }}" + fails)
    rebuild = ("run", "--full-refresh", "--event-time-start", DAYS[0], "--event-time-end", "2026-01-04")
    assert not project.dbt(*rebuild).success
    assert project.cli("status", "--strict").code == 1
    microbatch(project)
    last_day = project.run("--event-time-start", DAYS[2], "--event-time-end", "2026-01-04")
    assert f"outstanding: from {DAYS[0]} until {DAYS[2]}" in last_day.log
    project.run("--event-time-start", DAYS[0], "--event-time-end", DAYS[2])
    assert ids(project, "events") == ALL


def test_a_retry_reads_only_the_changes(project, double, dbt_2):
    history(project)
    project.model("fed", LATEST_WINS)
    project.run()
    project.load("customers", DAYS[2], [(5, "a reload withdrew 6")])
    double.fail("^\\s*merge into shop.analytics.fed")
    assert not project.dbt("run").success
    retry = project.dbt("retry")
    assert retry.success and "fed reads its stream" in retry.log, retry
    assert ids(project, "fed") == ALL[:5]


def test_status_sees_read_before_the_first_run(project, dbt_2):
    history(project)
    project.model("fed", LATEST_WINS)
    assert project.cli("init").code == 0
    (model,) = project.cli("status", "--format", "json", manifest=False).json["models"]
    assert model["route"]


def test_a_delete_in_a_macro_that_a_hook_calls_through_another_is_watched(project):
    history(project)
    absent = f"delete from {{{{ table }}}} where id not in (select id from {CUSTOMERS})"
    project.write("macros/tidy.sql", "{% macro tidy(table) %} {{ drop_absent(table) }} {% endmacro %}")
    project.write("macros/drop_absent.sql", f"{{% macro drop_absent(table) %}} {absent} {{% endmacro %}}")
    project.model("synced", LATEST_WINS, post_hook=["{{ tidy(this) }}", "{{ bronzeguard.record() }}"])
    project.run()
    purge(project)

    assert "a hook deletes 2 rows" in project.dbt("run").log
    assert ids(project, "synced") == ALL

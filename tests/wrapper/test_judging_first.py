"""On DuckDB, dbt holds the file's lock, so the wrapper judges the selection before dbt starts."""

import pytest
from harness import LATEST_WINS, ONLY_GUARDED
from harness.history import ALL, history, ids, incremental, open_permits, purge

pytestmark = pytest.mark.engines("duckdb")


def test_a_safe_rebuild_needs_no_step_by_hand_and_leaves_no_permit(project):
    history(project)
    history(project, "orders")
    incremental(project, "lossy")
    incremental(project, "kept", meta={"bronze_missing_history": "keep"})
    orders = "select * from {{ source('crm', 'orders') }}"
    for name in ("safe", "unselected"):
        incremental(project, name, orders)
    incremental(project, "failing", orders, post_hook="{{ var('ending', '') }}")
    project.run()
    project.insert("orders", "2026-01-04", [(7, "new"), (8, "new")])
    project.run("--exclude", "failing")
    project.load("orders", "2026-01-04", [(7, "a reload withdrew 8")])
    purge(project)
    project.model("fed", LATEST_WINS)

    rebuild = project.dbt(
        "run", "--full-refresh", "--exclude", "unselected", "--vars", "{ending: select nope}"
    )

    assert "would lose 2 rows" in rebuild.log and "dbt holds the file's lock" in rebuild.log, rebuild
    assert [ids(project, name) for name in ("safe", "lossy", "failing")] == [[*ALL, 7], ALL, ALL], rebuild.log
    assert (ids(project, "kept"), "no hook can carry its rows over" in rebuild.log) == (ALL, True)
    assert not project.exists("fed")
    assert ("model.shop.failing",) in project.rows("{state}.permits", "unique_id")
    assert open_permits(project) == []
    assert ("model.shop.unselected",) not in project.rows("{state}.permits", "unique_id")


def test_a_batch_that_a_model_skipped_is_not_purged(project):
    history(project, bronze_retention_days=1)
    project.model("watermarked", ONLY_GUARDED)
    project.run()
    project.insert("customers", "2025-12-31", [(0, "late")])
    project.run()
    project.cli("purge", "crm.customers", "--as-of", "2027-01-01", "--apply")
    assert 0 in ids(project, "{bronze}.customers")
    assert project.count("{bronze}.customers") < 7


def test_a_hook_that_would_delete_lost_rows_is_refused_before_it_runs(project):
    history(project)
    absent = "delete from {{ table }} where id not in (select id from {{ source('crm', 'customers') }})"
    project.write(
        "macros/tidy.sql",
        "{% macro tidy(table) %} {% if is_incremental() %} {% call statement('tidy') %}"
        f" {absent} and id > {{{{ var('after') }}}} {{% endcall %}} {{% endif %}} {{% endmacro %}}",
    )
    incremental(project, "by_macro", post_hook="{{ tidy(this) }}")
    incremental(project, "synced", post_hook=absent.replace("table", "this"))
    incremental(project, "narrowed", post_hook=absent.replace("table", "this") + " and id > 4")
    project.run("--vars", "{after: 0}")
    purge(project)
    run = project.dbt("run", "--vars", "{after: 0}")

    assert run.status == {"by_macro": "error", "synced": "error", "narrowed": "success"}, run
    assert [ids(project, name) for name in run.status] == [ALL] * 3

"""Every way in which dbt replaces an incremental table's rows, and the runs that replace none."""

import pytest
from harness import LATEST_WINS, ONLY_GUARDED
from harness.history import (
    AFTER_PURGE,
    ALL,
    BUILT,
    CUSTOMERS,
    DAYS,
    FULL_REFRESH,
    UNDECLARED,
    allow,
    check,
    history,
    ids,
    incremental,
    open_permits,
    outcomes,
    purge,
)

MISSING = "missing-batches"
WHOLE = "select * from {{ source('crm', 'whole') }}"
RAW = "select * from {{ source('crm', 'raw') }}"
# Like some in the wild, it obeys the flag and not the model's full_refresh.
ACCUMULATE = """
{% materialization accumulate, default %}
  {% set existing = load_relation(this) %}
  {{ run_hooks(pre_hooks) }}
  {% call statement('main') %}
    {% if existing is none or flags.FULL_REFRESH %} create or replace table {{ this }} as {{ sql }}
    {% else %}
      insert into {{ this }} select * from ({{ sql }}) as s where id not in (select id from {{ this }})
    {% endif %}
  {% endcall %}
  {{ run_hooks(post_hooks) }}
  {% do adapter.commit() %}
  {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}
"""
OWN_VIEW = """
{% materialization own_view, default %}
  {{ run_hooks(pre_hooks) }}
  {% call statement('main') %} create or replace view {{ this }} as {{ sql }} {% endcall %}
  {{ run_hooks(post_hooks) }}
  {% do adapter.commit() %}
  {{ return({'relations': [this.incorporate(type='view')]}) }}
{% endmaterialization %}
"""


def test_a_full_refresh_is_refused_however_it_is_asked_for(project, snapshot):
    history(project)
    history(project, "whole")
    project.model("fed", LATEST_WINS)
    project.model("keyless", ONLY_GUARDED)
    incremental(project, "safe", WHOLE)
    project.run()
    purge(project)
    incremental(project, "safe", WHOLE.replace("*", "*, 'new' as added"))

    rebuild = project.dbt(*FULL_REFRESH)
    assert outcomes(rebuild) == {"fed": MISSING, "keyless": MISSING, "safe": BUILT}
    assert project.rows("safe", "id, added") == [(id, "new") for id in ALL]
    assert "safe was rebuilt: 6 rows before, 6 after" in rebuild.log
    snapshot(rebuild.message["fed"][rebuild.message["fed"].index("refused:") :])

    for command, env in [
        (["retry"], {}),
        (["build", "-f", "--exclude", "safe"], {}),
        (["run", "--exclude", "safe"], {"DBT_FULL_REFRESH": "true"}),
        (["run", "--exclude", "safe"], {"DBT_ENGINE_FULL_REFRESH": "true"}),
    ]:
        assert outcomes(project.dbt(*command, env=env)) == {"fed": MISSING, "keyless": MISSING}, command
        assert ids(project, "fed") == ids(project, "keyless") == ALL

    project.insert("customers", "2026-01-04", [(7, "after the refusals")])
    project.run()
    assert ids(project, "fed") == ids(project, "keyless") == [*ALL, 7]


@pytest.mark.engines("duckdb")
def test_a_models_own_settings_outweigh_the_flag(project):
    history(project)
    incremental(project, "always", full_refresh=True)
    incremental(project, "never", full_refresh=False)
    incremental(project, "unguarded", bronze_guard=False)
    project.run()
    purge(project)

    assert outcomes(project.dbt("run")) == {"always": MISSING, "never": BUILT, "unguarded": BUILT}
    assert check(project, "--ordinary-run", code=1) == {
        "always": f"unsafe {MISSING}",
        "never": "safe",
        "unguarded": "skipped",
    }
    assert check(project, "--exclude", "always", code=0) == {"never": "skipped", "unguarded": "skipped"}
    assert outcomes(project.dbt(*FULL_REFRESH)) == {"always": MISSING, "never": BUILT, "unguarded": BUILT}
    assert ids(project, "always") == ids(project, "never") == ALL
    assert ids(project, "unguarded") == AFTER_PURGE


@pytest.mark.any_engine
def test_empty_and_sample_may_not_replace_rows(project):
    history(project)
    project.model("staged", f"select * from {CUSTOMERS}", event_time="loaded_at")
    incremental(project, "merged", "select * from {{ ref('staged') }}")
    project.model("fed", LATEST_WINS)
    only = ("--exclude", "staged")
    project.run("--select", "staged")
    project.run("--empty", *only)
    project.run("--empty", "--full-refresh", *only)
    project.run()
    assert ids(project, "merged") == ids(project, "fed") == ALL

    for cut in (["--empty"], ["--sample", "{start: '2026-06-01 00:03:00', end: '2026-06-02'}"]):
        project.run(*cut, *only)
        refused = project.dbt(*FULL_REFRESH, *cut, *only)
        assert outcomes(refused) == {"merged": "partial-rebuild", "fed": "partial-rebuild"}
        assert ids(project, "merged") == ids(project, "fed") == ALL


def test_a_change_of_materialization_is_a_rebuild(project):
    history(project)
    history(project, "whole")
    changes = {"to_table": "table", "to_view": "view"}
    for name in changes:
        incremental(project, name, full_refresh=False)
        incremental(project, f"safely_{name}", WHOLE)
    project.run()
    purge(project)
    for name, materialized in changes.items():
        incremental(project, name, materialized=materialized, full_refresh=False)
        incremental(project, f"safely_{name}", WHOLE, materialized=materialized)

    emptied = project.dbt("run", "--empty", "--select", "safely_to_table")
    assert outcomes(emptied) == {"safely_to_table": "partial-rebuild"}
    expected = {"to_table": MISSING, "to_view": MISSING, "safely_to_table": BUILT, "safely_to_view": BUILT}
    assert outcomes(project.dbt("run")) == expected
    assert [ids(project, name) for name in expected] == [ALL] * 4

    # Those that have changed are now ordinary tables and views, which follow Bronze.
    purge(project, "whole")
    allow(project, *changes)
    project.run()
    assert [ids(project, name) for name in expected] == [AFTER_PURGE] * 4
    assert (open_permits(project), project.count("{state}.models")) == ([], 0)

    assert project.cli("restore", "to_view").code == 0
    assert ids(project, "to_view") == ALL


@pytest.mark.engines("snowflake")
def test_insert_overwrite_is_a_table_by_another_name(project):
    history(project)
    incremental(project, "changed")
    incremental(project, "from_the_start", incremental_strategy="insert_overwrite")
    project.run()
    purge(project)
    incremental(project, "changed", incremental_strategy="insert_overwrite")

    for command in (["run"], FULL_REFRESH):
        assert outcomes(project.dbt(*command)) == {"changed": MISSING, "from_the_start": BUILT}
        assert (ids(project, "changed"), ids(project, "from_the_start")) == (ALL, AFTER_PURGE)


@pytest.mark.any_engine
def test_a_table_that_has_vanished_is_not_a_first_build(project):
    history(project)
    history(project, "whole")
    history(project, "raw", **UNDECLARED)
    project.model("fed", LATEST_WINS)
    for name, sql in [("safe", WHOLE), ("in_ci", WHOLE), ("undeclared", RAW)]:
        incremental(project, name, sql)
    project.run()
    purge(project)
    project.sql(*(f"drop table {name}" for name in ("fed", "safe", "in_ci", "undeclared")))

    emptied = project.dbt("run", "--empty", "--select", "in_ci", "fed")
    assert outcomes(emptied) == {"in_ci": BUILT, "fed": MISSING}
    expected = {"fed": MISSING, "safe": BUILT, "in_ci": BUILT, "undeclared": "no-evidence"}
    assert outcomes(project.dbt("run")) == expected
    assert project.tables() == ["in_ci", "safe"]

    allow(project, "fed", "undeclared")
    project.run()
    assert [ids(project, name) for name in expected] == [AFTER_PURGE, ALL, ALL, ALL]
    assert open_permits(project) == []


@pytest.mark.any_engine
def test_a_model_that_moves_is_told_where_its_history_stays(project):
    history(project)
    incremental(project, "moved")
    incremental(project, "still")
    assert "its history is in" not in project.run().log
    purge(project)
    incremental(project, "moved", alias="elsewhere")
    incremental(project, "new")

    expected = {"moved": "skipped moved-table", "new": "skipped", "still": "safe"}
    assert check(project, "--ordinary-run", "--strict", code=1) == expected
    assert "its history is in" in project.cli("check", "--ordinary-run").stdout
    log = project.run().log
    assert log.count("its history is in") == log.count("warning: moved: its history is in") == 1
    assert (ids(project, "moved"), ids(project, "elsewhere")) == (ALL, ALL[2:])


@pytest.mark.engines("duckdb")
def test_a_clone_may_not_replace_a_table_that_has_more(project):
    history(project)
    history(project, "whole")
    project.add_target("prod")
    incremental(project, "older", full_refresh=False)
    incremental(project, "same", WHOLE)
    project.run()
    purge(project)
    incremental(project, "absent")
    project.run("--target", "prod", "--target-path", "prod")

    cloned = project.dbt("clone", "--full-refresh", "--state", "prod")
    assert outcomes(cloned) == {"older": "vanishing-keys", "same": BUILT, "absent": BUILT}
    assert [ids(project, name) for name in ("older", "same", "absent")] == [ALL, ALL, AFTER_PURGE]
    project.run()
    assert [ids(project, name) for name in ("older", "same", "absent")] == [ALL, ALL, AFTER_PURGE]


@pytest.mark.any_engine
def test_custom_materializations_are_judged_or_unknown(project):
    history(project)
    history(project, "whole")
    history(project, "raw", **UNDECLARED)
    project.write("macros/materializations.sql", ACCUMULATE + OWN_VIEW)
    incremental(project, "lossy", materialized="accumulate", full_refresh=False)
    incremental(project, "safe", WHOLE, materialized="accumulate")
    incremental(project, "undeclared", RAW, materialized="accumulate")
    project.model("only_a_view", RAW, materialized="own_view")
    project.run()
    purge(project)
    purge(project, "raw")
    project.run()

    # Where undoing is a rollback, the model goes ahead and its audit judges it.
    undeclared = "vanishing-keys" if project.engine.dialect == "duckdb" else "no-evidence"
    expected = {"lossy": MISSING, "safe": BUILT, "undeclared": undeclared, "only_a_view": BUILT}
    assert outcomes(project.dbt(*FULL_REFRESH)) == expected
    assert [ids(project, name) for name in expected] == [ALL, ALL, ALL, AFTER_PURGE]


@pytest.mark.engines("duckdb")
def test_python_models_are_judged_by_their_audit(project):
    history(project)
    history(project, "whole")
    history(project, "raw", **UNDECLARED)
    for name, table in [("lossy", "customers"), ("safe", "whole"), ("undeclared", "raw")]:
        project.write(
            f"models/{name}.py",
            f"""
            def model(dbt, session):
                dbt.config(materialized="incremental", unique_key="id")
                return dbt.source("crm", "{table}")
            """,
        )
    project.run()
    purge(project)
    project.run()

    expected = {"lossy": MISSING, "safe": BUILT, "undeclared": BUILT}
    assert outcomes(project.dbt(*FULL_REFRESH)) == expected
    assert [ids(project, name) for name in expected] == [ALL] * 3
    assert check(project, "--select", "undeclared", code=2) == {"undeclared": "unknown no-evidence"}

    allow(project, "lossy", "undeclared")
    project.run("--full-refresh")
    assert [ids(project, name) for name in expected] == [AFTER_PURGE, ALL, ALL]


@pytest.mark.any_engine
def test_what_loses_nothing_is_never_refused(project):
    history(project)
    latest = (
        f"select * from {CUSTOMERS} qualify row_number() over (partition by id order by batch_id desc) = 1"
    )
    project.insert("customers", DAYS[2], [(1, "newer"), (2, "newer")])
    project.model("a_view", f"select * from {CUSTOMERS}")
    project.model("a_table", f"select * from {CUSTOMERS}", materialized="table")
    incremental(project, "superseded", latest)
    incremental(project, "no_rows", f"select * from {CUSTOMERS} where id < 0")
    incremental(project, "never_used_it", f"select * from {CUSTOMERS} where batch_id = '{DAYS[1]}'")
    project.model("fed", LATEST_WINS)
    project.run()
    purge(project)
    project.load("customers", DAYS[1], [(3, "name 3"), (4, "name 4")], loaded_at="2026-06-01 00:02:00")
    incremental(project, "first_build", latest)
    project.run("--full-refresh")

    # The purged batch is forgotten, so from here on a model may change as its author likes.
    incremental(project, "first_build", f"select * from ({latest}) as s where id > 4")
    incremental(project, "superseded", f"select * from ({latest}) as s where id > 4")
    project.load("customers", DAYS[1], [(3, "a reload withdrew 4")])
    project.run("--full-refresh")
    assert ids(project, "first_build") == ids(project, "superseded") == [5, 6]
    assert ids(project, "fed") == ids(project, "a_table") == [1, 2, 3, 5, 6]
    assert ids(project, "never_used_it") == [3]


def test_a_table_from_before_the_hooks_is_judged_by_what_it_holds(project):
    history(project)
    history(project, "whole")
    incremental(project, "traced")
    renamed = f"select id, batch_id as delivery from {CUSTOMERS}"
    incremental(project, "renamed", renamed, bronze_batch_column="delivery")
    incremental(project, "untraced", f"select id, name from {CUSTOMERS}")
    incremental(project, "safe", WHOLE)
    doubled = (
        "select id, batch_id, n from {{ source('crm', 'whole') }}, (select 1 as n union all select 2) as t"
    )
    incremental(project, "doubled", doubled, unique_key=["id", "n"])
    for name in ("traced", "safe"):
        project.sql(f"create table {name} as select * from {{bronze}}.customers")
    project.sql(
        "create table renamed as select id, batch_id as delivery from traced",
        "create table untraced as select id, name from traced",
        "create table doubled as select id, batch_id, n from traced, (select 1 as n union all select 2) as t",
    )
    purge(project)
    project.run()

    expected = {"traced": MISSING, "renamed": MISSING, "untraced": "vanishing-keys", "safe": BUILT}
    assert outcomes(project.dbt(*FULL_REFRESH)) == expected | {"doubled": BUILT}
    assert [ids(project, name) for name in expected] == [ALL] * 4

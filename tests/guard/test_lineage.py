"""The guard asks the nearest holders of a model's history, however far away they are."""

import pytest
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
    outcomes,
    purge,
)
from harness.project import HOOKS

MISSING = "missing-batches"
GAVE_UP = "parent-gave-up-history"
SILVER = "select id, name from {{ ref('silver') }}"
TOTAL = "select 0 as id, count(*) as total from {{ ref('silver') }}"


def from_model(name):
    return f"select * from {{{{ ref('{name}') }}}}"


def refusals(result):
    return {name: outcome for name, outcome in outcomes(result).items() if outcome != BUILT}


@pytest.mark.any_engine
def test_the_walk_goes_through_layers_and_packages(project):
    history(project)
    project.configure(models=HOOKS)
    project.write("dbt_packages/vendor/dbt_project.yml", {"name": "vendor"})
    project.write("dbt_packages/vendor/models/vendor_view.sql", f"select * from {CUSTOMERS}")
    project.write(
        "dbt_packages/vendor/models/vendor_table.sql",
        "{{ config(materialized='incremental', unique_key='id') }}" + from_model("vendor_view"),
    )
    project.model("inlined", from_model("vendor_view"), materialized="ephemeral")
    project.model("stored", from_model("inlined"), materialized="table")
    incremental(project, "far", "select id, name from {{ ref('stored') }}", alias="aliased", schema="marts")
    project.run()
    purge(project)

    assert refusals(project.dbt(*FULL_REFRESH)) == {"vendor_table": MISSING, "far": MISSING}
    assert ids(project, "vendor_table") == ids(project, f"{project.engine.schema}_marts.aliased") == ALL
    verdicts = check(project, "--select", "+far", "vendor_table", code=1)
    assert (verdicts["far"], verdicts["vendor_table"]) == (f"unsafe {MISSING}",) * 2


@pytest.mark.engines("duckdb")
def test_lookups_and_seeds_carry_no_history(project):
    history(project)
    project.sql("create table {bronze}.tiers as select 1 as id, 'gold' as tier union all select 2, 'tin'")
    project.declare("tiers", bronze_lookup=True)
    project.write("seeds/regions.csv", "region\nnorth\n")
    tiers = "{{ source('crm', 'tiers') }}"
    joined = f"select c.id, tier, region from {CUSTOMERS} c left join {tiers} t using (id)"
    incremental(project, "joined", joined + ", {{ ref('regions') }}")
    incremental(project, "remembers_a_lookup", f"select * from {tiers}")
    assert project.dbt("build").success
    project.sql("delete from {bronze}.tiers where id = 2")

    assert refusals(project.dbt(*FULL_REFRESH)) == {"remembers_a_lookup": "vanishing-keys"}
    assert project.rows("joined", "id, tier", "id < 3") == [(1, "gold"), (2, None)]
    assert ids(project, "remembers_a_lookup") == [1, 2]


@pytest.mark.engines("duckdb")
def test_a_snapshot_holds_history_until_it_is_made_anew(project):
    history(project)
    project.write(
        "snapshots/versions.sql",
        "{% snapshot versions %}{{ config(unique_key='id', strategy='check', check_cols=['name']) }}"
        f"select id, name from {CUSTOMERS} {{% endsnapshot %}}",
    )
    incremental(project, "gold", "select id, name from {{ ref('versions') }}")
    assert project.dbt("build").success
    purge(project)
    assert project.dbt("build", "--full-refresh").success
    assert ids(project, "gold") == ALL

    project.sql("drop table versions")
    assert refusals(project.dbt("build", "--full-refresh")) == {"gold": "vanishing-keys"}
    assert ids(project, "gold") == ALL


def test_gold_is_the_last_holder_once_silver_has_given_up_history(project):
    history(project)
    own = {"name": "own", "schema": project.engine.schema.upper(), "tables": [{"name": "SILVER"}]}
    project.write("models/own.yml", {"version": 2, "sources": [own]})
    incremental(project, "silver")
    project.run()
    incremental(project, "gold", SILVER)
    incremental(project, "total", TOTAL)
    incremental(project, "by_source", "select id from {{ source('own', 'SILVER') }}")
    incremental(project, "unaffected", SILVER + " where id > 2")
    project.run()
    purge(project)

    # Silver still holds it all, so Gold may even change.
    incremental(project, "gold", SILVER.replace("name", "upper(name) as name"))
    project.run("--full-refresh", "--exclude", "silver")
    assert ids(project, "gold") == ALL
    at_risk = dict.fromkeys(["gold", "total", "by_source"], GAVE_UP)
    expected = {name: f"unsafe {rule}" for name, rule in (at_risk | {"silver": MISSING}).items()}
    assert check(project, code=1) == expected | {"unaffected": "safe"}

    allow(project, "silver")
    project.run("--full-refresh", "--select", "silver")
    incremental(project, "later", SILVER)
    assert refusals(project.dbt(*FULL_REFRESH, "--exclude", "silver")) == at_risk
    assert ids(project, "gold") == ids(project, "by_source") == ALL
    assert project.rows("total", "total") == [(6,)]

    allow(project, *at_risk)
    project.run("--full-refresh")
    assert ids(project, "gold") == ids(project, "by_source") == AFTER_PURGE
    for name in ("gold", "later"):
        incremental(project, name, SILVER + " where id > 4")
    project.run("--full-refresh", "--select", "gold", "later")
    assert ids(project, "gold") == ids(project, "later") == [5, 6]


@pytest.mark.engines("duckdb")
def test_one_selection_allows_a_whole_chain(project):
    history(project)
    incremental(project, "silver")
    incremental(project, "gold", SILVER)
    incremental(project, "platinum", from_model("gold"))
    project.run()
    purge(project)

    shown = allow(project, "silver+")
    assert [f"rebuilding {name} would lose 2 rows" in shown for name in ("silver", "gold", "platinum")] == [
        True
    ] * 3
    project.run("--full-refresh")
    assert [ids(project, name) for name in ("silver", "gold", "platinum")] == [AFTER_PURGE] * 3


@pytest.mark.engines("duckdb")
def test_a_table_on_the_way_only_puts_off_a_loss(project):
    history(project)
    incremental(project, "silver")
    project.model("from_bronze", f"select * from {CUSTOMERS}", materialized="table")
    project.model("from_silver", SILVER, materialized="table")
    incremental(project, "over_bronze", "select id from {{ ref('from_bronze') }}")
    incremental(project, "over_silver", from_model("from_silver"))
    project.run()
    purge(project)
    allow(project, "silver")

    project.run("--full-refresh", "--select", "silver")
    project.run("--full-refresh", "--select", "over_bronze", "over_silver")
    assert refusals(project.dbt(*FULL_REFRESH)) == {"over_bronze": MISSING, "over_silver": GAVE_UP}
    assert ids(project, "over_bronze") == ids(project, "over_silver") == ALL


@pytest.mark.engines("duckdb")
def test_a_loss_while_silver_was_not_watched_does_not_pass_to_gold(project):
    history(project)
    parents = ["unguarded", "was_a_table", "restored"]
    for name in parents:
        incremental(project, name)
        incremental(project, f"over_{name}", f"select id from {{{{ ref('{name}') }}}}")
    project.run()
    project.run("--full-refresh", "--select", "restored")
    project.insert("customers", "2026-01-04", [(7, "read, and then lost")])
    project.run()
    project.delete("customers", "2026-01-04")

    incremental(project, "unguarded", bronze_guard=False)
    incremental(project, "was_a_table", materialized="table")
    allow(project, "was_a_table")
    project.run("--full-refresh", "--select", "unguarded", "was_a_table")
    assert project.cli("restore", "restored").code == 0
    for name in parents:
        incremental(project, name)
    project.run()

    assert refusals(project.dbt(*FULL_REFRESH)) == {f"over_{name}": "vanishing-keys" for name in parents}
    assert [ids(project, f"over_{name}") for name in parents] == [[*ALL, 7]] * 3


@pytest.mark.engines("duckdb")
def test_what_was_read_unguarded_is_not_taken_for_watched(project):
    history(project)
    sql = f"select id from {CUSTOMERS}"
    incremental(project, "silver", sql)
    project.run()
    incremental(project, "silver", sql, bronze_guard=False)
    project.insert("customers", "2026-01-04", [(7, "read, and then lost")])
    project.run()
    project.delete("customers", "2026-01-04")
    incremental(project, "silver", sql)

    assert outcomes(project.dbt(*FULL_REFRESH)) == {"silver": "vanishing-keys"}
    assert ids(project, "silver") == [*ALL, 7]


@pytest.mark.engines("duckdb")
def test_inputs_that_the_graph_does_not_explain_are_rehearsed(project):
    history(project)
    history(project, "newer")
    history(project, "raw", **UNDECLARED)
    purge(project, "newer")
    hidden = f"select * from {project.bronze}.raw"
    incremental(project, "hard_coded", hidden)
    project.model("hiding", hidden)
    incremental(project, "behind_a_view", from_model("hiding"))
    incremental(project, "switched", f"select id from {CUSTOMERS}")
    trim = "{% if is_incremental() %} delete from {{ this }} where id < 3 {% endif %}"
    incremental(project, "trims_itself", post_hook=trim)
    incremental(project, "over_trimmed", "select id from {{ ref('trims_itself') }}")
    project.run()
    project.run()
    purge(project, "raw")
    incremental(project, "switched", "select id from {{ source('crm', 'newer') }}")

    expected = dict.fromkeys(["hard_coded", "behind_a_view", "switched", "over_trimmed"], "vanishing-keys")
    assert refusals(project.dbt(*FULL_REFRESH, "--exclude", "trims_itself")) == expected
    assert [ids(project, name) for name in expected] == [ALL] * 4


@pytest.mark.any_engine
def test_defer_inspects_productions_inputs_and_keeps_its_own_state(project):
    history(project)
    project.add_target("prod")
    prod = f"{project.engine.schema}_prod"
    incremental(project, "silver")
    incremental(project, "gold", SILVER)
    incremental(project, "fed", "select id, name from {{ bronzeguard.read(ref('silver')) }}")
    in_prod = ("--target", "prod", "--target-path", "prod")
    deferred = ("--defer", "--state", "prod", "--select", "gold", "fed")
    project.run(*in_prod)
    project.run(*deferred)
    project.insert("customers", "2026-01-04", [(7, "new")])
    project.run(*in_prod, "--select", "silver")
    project.run(*deferred)
    project.run(*in_prod)
    assert ids(project, "fed") == ids(project, f"{prod}.fed") == [*ALL, 7]

    purge(project)
    project.run("--full-refresh", *deferred)
    project.run("--full-refresh", *in_prod, "--select", "silver", env={"BRONZEGUARD_MODE": "warn"})
    assert outcomes(project.dbt(*FULL_REFRESH, *deferred)) == dict.fromkeys(["gold", "fed"], "vanishing-keys")
    assert ids(project, "gold") == ids(project, "fed") == [*ALL, 7]
    assert project.rows("{state}.models", "unique_id") == [("model.shop.fed",), ("model.shop.gold",)]
    assert project.count(f"{prod}_bronzeguard.backups") == 1


@pytest.mark.engines("duckdb")
def test_each_of_several_sources_is_named(project):
    history(project)
    history(project, "orders")
    history(project, "whole", bronze_cadence="daily")
    project.insert("whole", "2026-01-05", [(7, "after a gap")])
    tables = ", ".join(
        f"{{{{ source('crm', '{name}') }}}} as {name}" for name in ("customers", "orders", "whole")
    )
    incremental(
        project, "joined", f"select orders.id from {tables} where orders.id = customers.id group by 1"
    )
    incremental(project, "gapped", "select * from {{ source('crm', 'whole') }}")
    project.run()
    purge(project)
    project.delete("orders", DAYS[2], "id = 6")

    report = project.cli("check", "--format", "json")
    joined = report.json["models"][0]
    assert (report.code, joined["name"], joined["rows_at_risk"]) == (1, "joined", 3)
    assert [(each["rule"], each["source"], each["batches"]) for each in joined["findings"]] == [
        (MISSING, "crm.customers", [DAYS[0]]),
        ("shrunk-batches", "crm.orders", [DAYS[2]]),
        ("cadence-gap", "crm.whole", []),
    ]
    assert check(project, "--select", "gapped", code=0) == {"gapped": "safe cadence-gap"}
    assert check(project, "--select", "gapped", "--strict", code=1) == {"gapped": "safe cadence-gap"}

"""The post-hook compares what dbt wrote with the backup, and undoes a loss that nothing covers."""

import pytest
from harness.abc import CUSTOMERS, FED, PLAIN, WHOLE, A, C, abc, events, plain, undeclared

CAPPED = f"""
{{{{ config(materialized='incremental', unique_key='id') }}}}
select * from {CUSTOMERS} where batch_id {{% if is_incremental() %}} > {{% else %}} = {{% endif %}} '{A}'
"""
PYTHON = """
def model(dbt, session):
    dbt.config(materialized="incremental", unique_key="id")
    return dbt.source("crm", "customers").filter("id <> 2")
"""
KEEP = {"bronze_missing_history": "keep"}
LARGE = 100_000


def hundreds(project):
    project.source("customers")
    for day in range(3):
        project.load("customers", f"2026-01-0{day + 1}", [(100 * day + n, "x") for n in range(100)])


def test_a_capped_rebuild_is_undone_until_it_is_allowed(project):
    hundreds(project)
    project.model("capped", CAPPED)
    project.model("unbraked", CAPPED, meta={"bronze_max_delete": "100%"})
    project.model("edited", FED)
    project.run()
    project.run()
    project.model("edited", FED.replace("qualify", "where id < 100 qualify"))
    tables = project.tables(project.state)

    rebuild = project.dbt("run", "--full-refresh")
    assert rebuild.status == {"capped": "error", "unbraked": "success", "edited": "success"}
    assert "[capped-rebuild]" in rebuild.message["capped"]
    assert (
        "edited was rebuilt: 300 rows before, 100 after. To undo: bronzeguard restore edited" in rebuild.log
    )
    assert [project.count(name) for name in ("capped", "unbraked", "edited")] == [300, 100, 100]
    assert not [name for name in set(project.tables(project.state)) - set(tables) if "capped" in name]

    check = project.cli("check", "-s", "capped", "--format", "json")
    assert (check.code, check.json["models"][0]["rows_at_risk"]) == (1, 200)
    assert project.cli("status", "--strict").code == 0
    assert project.cli("allow", "capped", "--reason", "it catches up").code == 0
    project.run("--full-refresh", "-s", "capped")
    assert project.count("capped") == 100
    assert events(project, "capped") == ["undone", "permitted", "permitted", "rebuilt"]


def test_a_model_that_is_never_rehearsed_is_judged_by_its_audit(project):
    undeclared(project)
    never = {"bronze_rehearse": "never"}
    project.model("customers", PLAIN, meta=never)
    project.model("total", "select count(*) as n from {{ ref('customers') }}", materialized="table")
    project.run()
    check = project.cli("check", "-s", "customers")
    assert (check.code, "will be audited" in check.stdout) == (2, True), check
    project.run("--full-refresh")

    project.delete("customers", A)
    rebuild = project.dbt("run", "--full-refresh")
    assert rebuild.status == {"customers": "error", "total": "skipped"}
    assert "would lose 1 row" in rebuild.message["customers"]
    assert project.rows("customers", "id, name") == WHOLE
    assert project.cli("check", "-s", "customers").code == 1

    assert project.cli("allow", "customers", "--reason", "test data").code == 0
    project.run("--full-refresh")
    assert project.rows("customers", "id, name") == WHOLE[1:]


@pytest.mark.engines("duckdb")
def test_a_python_model_goes_ahead_where_undoing_is_a_rollback(project):
    undeclared(project)
    project.write("models/customers.py", PYTHON)
    project.run()
    project.run("--full-refresh")
    project.delete("customers", A)

    assert project.dbt("run", "--full-refresh").status == {"customers": "error"}
    assert project.rows("customers", "id") == [(1,), (3,), (4,), (5,), (6,)]


@pytest.mark.parametrize("dies_at", ["compare_rows", "delete_ledger"])
def test_a_run_that_dies_in_its_audit_or_its_undo_is_finished_by_the_next(project, double, dies_at):
    undeclared(project)
    project.model("customers", PLAIN, meta={"bronze_rehearse": "never"})
    project.model("child", plain("{{ ref('customers') }}"))
    project.run()
    project.delete("customers", A)
    double.fail(
        "bronzeguard: read_backups" if dies_at == "compare_rows" else f"bronzeguard: {dies_at}",
        skip=dies_at == "compare_rows",
    )

    assert not project.dbt("run", "--full-refresh", "-s", "customers").success
    double.reset_faults()
    child = project.dbt("run", "--full-refresh", "-s", "child")
    assert "has not been audited" in child.message["child"]
    assert project.cli("status", "--strict").code == 1
    project.run()
    assert project.rows("customers", "id, name") == project.rows("child", "id, name") == WHOLE
    assert project.cli("status", "--strict").code == 0


@pytest.mark.engines("duckdb")
def test_a_large_table_is_audited_by_batch_and_backed_up_without_a_copy(project):
    abc(project)
    project.sql(
        f"insert into {{bronze}}.customers select 10 + i, 'x', '{C}', '2026-06-01' "
        f"from range({LARGE}) as t(i)"
    )
    project.model("kept", PLAIN, meta=KEEP)
    project.model(
        "no_batch",
        f"select id, max_by(name, batch_id) as name from {CUSTOMERS} group by 1",
        materialized="incremental",
        unique_key="id",
        meta={"bronze_rehearse": "never"},
    )
    project.run()
    project.run("--full-refresh")
    assert len([name for name in project.tables() if name.startswith("backup__")]) == 2

    project.delete("customers", A)
    rebuild = project.dbt("run", "--full-refresh")
    assert rebuild.status == {"kept": "success", "no_batch": "error"}
    assert "would lose 1 row" in rebuild.message["no_batch"]
    for name in ("kept", "no_batch"):
        assert (project.rows(name, "id, name", "id < 10"), project.count(name)) == (WHOLE, LARGE + 6)

    project.sql("update kept set name = 'wrong'")
    assert project.cli("restore", "kept").code == 0
    assert project.rows("kept", "id, name", "id < 10") == WHOLE
    assert project.cli("clean", "--all", "--apply").code == 0
    assert project.tables() == ["kept", "no_batch"]


def test_kept_rows_are_brought_up_to_new_logic_once(project):
    abc(project, "id integer, name integer", lambda id, _: 10 * id)
    cents = PLAIN.replace("select *", "select id, name * 100 as name, batch_id, loaded_at")
    for name in ("named", "late", "accepted"):
        project.model(name, PLAIN, meta=KEEP)
    project.run()
    project.delete("customers", A)
    fill = {"bronze_fill": {"name": "name * 100"}}
    project.model("named", cents, meta=KEEP | fill)
    project.model("late", cents, meta=KEEP)
    project.model("accepted", cents, meta=KEEP | {"bronze_fill": {"name": "name"}})

    def warned(report):
        return [
            warning.partition(":")[0] for warning in report.json["warnings"] if "logic of name" in warning
        ]

    check = project.cli("check", "--format", "json").json["models"]
    assert [each["name"] for each in check if "outdated-rows" in str(each["findings"])] == ["late"]
    project.run("--full-refresh")
    assert warned(project.cli("status", "--format", "json")) == ["late"]

    project.delete("customers", "2026-01-02")
    project.model("late", cents, meta=KEEP | fill)
    project.run("--full-refresh")
    in_cents = [(id, 1000 * id) for id in range(1, 7)]
    assert project.rows("named", "id, name") == project.rows("late", "id, name") == in_cents
    assert project.rows("accepted", "id, name") == [(1, 10), *in_cents[1:]]
    assert warned(project.cli("status", "--format", "json")) == []


@pytest.mark.engines("snowflake")
def test_a_kept_value_is_cast_to_its_columns_new_type(project):
    abc(project)
    project.model("customers", PLAIN, meta=KEEP)
    project.run()
    project.delete("customers", A)
    project.model(
        "customers",
        PLAIN.replace("select *", "select id, to_variant(name) as name, batch_id, loaded_at"),
        meta=KEEP,
    )

    project.run("--full-refresh")
    project.run()
    assert project.rows("customers", "id, name::varchar") == WHOLE


def test_a_carry_over_that_fails_is_undone(project):
    abc(project)
    settings = KEEP | {"bronze_rehearse": "never"}
    project.model("customers", PLAIN, meta=settings)
    project.run()
    project.delete("customers", A)
    project.model(
        "customers",
        PLAIN.replace("select *", "select id, length(name) as name, batch_id, loaded_at"),
        meta=settings,
    )

    assert "[cannot-keep]" in project.dbt("run", "--full-refresh").message["customers"]
    assert project.rows("customers", "id, name") == WHOLE
    project.model("customers", PLAIN, meta=settings)
    project.run()
    project.run("--full-refresh")
    assert project.rows("customers", "id, name") == WHOLE


def test_a_run_is_refused_while_a_restore_has_the_model(project, double):
    abc(project)
    project.model("customers", FED)
    project.run()
    project.run("--full-refresh")
    project.load("customers", "2026-01-04", [(7, "d7")])
    project.run()
    double.fail("bronzeguard: delete_ledger")
    assert project.cli("restore", "customers").code == 2
    double.reset_faults()
    project.sql(
        'update {state}.models set record = replace(record, \'"machine":"\', \'"machine":"another \')'
    )

    assert "has been working on customers" in project.dbt("run").message["customers"]
    project.sql("update {state}.models set claimed_by = null")
    project.run()
    assert project.rows("customers", "id, name") == [*WHOLE, (7, "d7")]


@pytest.mark.engines("duckdb")
def test_a_restore_keeps_the_letter_case_of_the_name(project):
    abc(project)
    project.model("DimCustomers", PLAIN)
    project.run()
    project.run("--full-refresh")

    assert project.cli("restore", "DimCustomers").code == 0
    project.run()
    assert project.rows("information_schema.tables", "table_name", "table_name ilike 'dim%'") == [
        ("DimCustomers",)
    ]
    assert project.rows("DimCustomers", "id, name") == WHOLE


@pytest.mark.any_engine
def test_an_enforced_target_ignores_warn_mode_and_an_override_is_on_record(project):
    abc(project)
    project.model("customers", PLAIN)
    project.configure(vars={"bronze_enforced_targets": ["dev"]})
    project.run()
    project.delete("customers", A)
    warn = {"BRONZEGUARD_MODE": "warn", "USER": "tester"}

    assert not project.dbt("run", "--full-refresh", env=warn).success
    assert project.rows("customers", "id, name") == WHOLE
    project.run("--full-refresh", "--vars", "{bronze_enforced_targets: []}", env=warn)
    status = project.cli("status", "--strict")
    assert (status.code, "went ahead in warn mode: 6 rows before, 5 after" in status.stdout) == (1, True), (
        status
    )
    assert project.cli("restore", "customers").code == 0

    log = project.cli("log", "--format", "json").json
    assert [event["kind"] for event in log["events"]] == ["refused", "overridden", "rebuilt", "restored"]
    assert (log["version"], log["events"][0]["user"], log["events"][0]["model"]) == (1, "tester", "customers")
    assert project.cli("log", "--since", "2999-01-01").stdout.strip() == "nothing is on record"


@pytest.mark.engines("duckdb")
def test_a_rebuild_that_a_hook_committed_before_the_run_died_is_audited_by_the_next(project):
    abc(project)
    project.configure(models={"shop": {"+pre-hook": "{{ bronzeguard.guard() }}"}})
    project.write("macros/save.sql", "{% macro save() %} commit; begin {% endmacro %}")
    hooks = ["{{ save() }}", "{{ var('ending', '') }}", "{{ bronzeguard.record() }}"]
    project.model("kept", PLAIN, post_hook=hooks, meta=KEEP)
    oldest = PLAIN.replace(" desc", "").replace(CUSTOMERS, f"(select * from {CUSTOMERS} where id > 1)")
    project.model("same_size", oldest, post_hook=hooks, meta={"bronze_rehearse": "never"})
    project.run()
    project.delete("customers", A)
    assert not project.dbt("run", "--full-refresh", "--vars", "{ending: select nope}").success
    assert (project.count("kept"), project.rows("same_size", "name", "id = 2")) == (5, [("c2",)])
    project.run()

    assert project.rows("kept", "id, name") == WHOLE
    assert project.rows("same_size", "name", "id = 2") == [("a2",)]

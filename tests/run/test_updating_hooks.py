"""A hook that sets a column from Bronze, once that has lost the rows that it set it from."""

import pytest
from harness.abc import CUSTOMERS, NEW_BATCHES, NEWEST, A, abc, purge_a, warnings

D = "2026-01-04"
PLANS = "{{ source('crm', 'plans') }}"
ROWS = f"""select id, batch_id, cast(null as varchar) as label, 0 as n, false as is_gone
    from {CUSTOMERS} {NEW_BATCHES} {NEWEST}"""
UPDATE = "update {{ this }} as t set"
GIVEN = f"from {CUSTOMERS} as c where c.id = t.id"
COUNTS = f"select id, count(*) as n from {CUSTOMERS} group by id"
LAST_BATCH = f"select max(batch_id) from {CUSTOMERS}"
HARMFUL = {
    "blanked": f"{UPDATE} label = (select max(name) {GIVEN})",
    "defaulted": f"{UPDATE} label = coalesce((select any_value('seen') {GIVEN}), 'unknown')",
    "recounted": f"{UPDATE} n = s.n from ({COUNTS}) as s where s.id = t.id",
    "averaged": f"{UPDATE} n = (select avg(ascii(name)) {GIVEN}) where id = 2",
    "by_case": f"{UPDATE} label = case when id in (select id from {CUSTOMERS}) then 'known' else 'new' end",
    "reset": [f"{UPDATE} n = 0", f"{UPDATE} n = 1 {GIVEN}"],
    "marked": f"{UPDATE} is_gone = true where id not in (select id from {CUSTOMERS})",
}
HARMLESS = {
    "matched_only": f"{UPDATE} label = 'seen' {GIVEN}",
    "from_whole": f"{UPDATE} label = (select min(name) from {PLANS} as p where p.id = t.id)",
    "latest": f"{UPDATE} n = (select count(*) {GIVEN} and batch_id >= ({LAST_BATCH}))",
    "own_rows": f"{UPDATE} label = null where id < 3",
}


def models(project, hooks, **config):
    abc(project)
    project.source("plans")
    project.load("plans", A, [(1, "pro")])
    for name, hook in hooks.items():
        project.model(name, ROWS, materialized="incremental", unique_key="id", post_hook=hook, **config)
    project.run()


def test_a_hook_cannot_overwrite_what_it_took_from_purged_rows(project):
    models(project, HARMFUL | HARMLESS)
    before = {name: project.rows(name) for name in HARMFUL}
    purge_a(project)
    project.load("customers", D, [(3, "d3"), (7, "d7")])
    project.load("plans", D, [(1, "free")])

    assert warnings(project, "next run would be refused") == sorted(HARMFUL)
    run = project.dbt("run")
    assert run.status == dict.fromkeys(HARMFUL, "error") | dict.fromkeys(HARMLESS, "success")
    assert (
        "a hook overwrites values of 1 row that crm.customers can no longer supply" in run.message["marked"]
    )
    assert {name: project.rows(name) for name in HARMFUL} == before

    assert project.cli("allow", "marked", "--reason", "it has gone").code == 0
    project.run("-s", "marked")
    project.run("-s", "marked")
    assert project.rows("marked", "id", "is_gone") == [(1,)]


@pytest.mark.engines("duckdb")
def test_a_total_is_kept_in_a_row_that_the_run_writes_too(project):
    hook = f"with s as ({COUNTS}) {UPDATE} n = s.n from s where s.id = t.id"
    models(project, {"recounted": hook})
    project.delete("customers", "2026-01-03")
    purge_a(project)
    project.load("customers", D, [(2, "d2")])

    assert warnings(project, "next run would be refused") == ["recounted"]
    assert project.dbt("run").status == {"recounted": "error"}
    assert project.rows("recounted", "n", "id = 2") == [(2,)]


def test_a_key_that_a_reload_withdrew_may_be_marked(project):
    models(project, {"marked": HARMFUL["marked"].replace("where", "where id > 1 and")})
    purge_a(project)
    project.load("customers", "2026-01-02", [(3, "b3")], loaded_at="2026-01-05 06:00")
    project.run()

    assert project.rows("marked", "id", "is_gone") == [(4,)]


def test_the_setting_lets_it_through(project):
    models(project, {"marked": HARMFUL["marked"]}, meta={"bronze_hook_deletes": "allow"})
    purge_a(project)
    project.run()

    assert project.rows("marked", "id", "is_gone") == [(1,)]

"""`status` says beforehand which runs will be stopped, and no others."""

import pytest
from harness.abc import (
    CUSTOMERS,
    FED,
    KEYED,
    NEW_BATCHES,
    NEWEST,
    PLAIN,
    READ,
    A,
    B,
    abc,
    purge_a,
    tens,
    warnings,
)

D = "2026-01-04"
ABSENT = f"delete from {{{{ this }}}} where id not in (select id from {CUSTOMERS})"


def read(options):
    return READ.replace("'))", f"'), {options})")


def in_ordinary_runs(hook):
    return f"{{% if is_incremental() %}} {hook} {{% endif %}}"


def foreseen(project):
    """The models that `status` expects to be stopped, which must be those that then are."""
    before = project.contents()
    status = project.cli("status", "--strict", "--format", "json")
    assert project.contents() == before
    assert "could not" not in status.stderr, status
    expected = sorted(
        each.partition(":")[0] for each in status.json["warnings"] if "its next run would" in each
    )
    run = project.dbt("run")
    assert expected == sorted(name for name, outcome in run.status.items() if outcome != "success"), run
    assert status.code == 1 or not expected
    return expected


def test_a_new_formula_for_the_key_is_foreseen_wherever_it_is_written(project):
    abc(project)
    by_key = {"materialized": "incremental", "unique_key": "k"}
    newest = "qualify row_number() over (partition by k order by batch_id desc) = 1"

    def write(key, same_key):
        for name, sql in [("in_file", key), ("respelled", same_key)]:
            project.model(name, f"select {sql} as k, * from {read(f'by={sql!r}')} {NEWEST}", **by_key)
        project.write("macros/key.sql", f"{{% macro key() %}}{{{{ return({key!r}) }}}}{{% endmacro %}}")
        project.model("staged", f"select {key} as k, * from {CUSTOMERS}")
        project.model("inlined", f"select {{{{ key() }}}} as k, * from {CUSTOMERS}", materialized="ephemeral")

    write("id + 100", "id + 100")
    project.model("in_macro", f"select {{{{ key() }}}} as k, * from {read('by=key()')} {NEWEST}", **by_key)
    for name, view in [("in_view", "staged"), ("in_ephemeral", "inlined")]:
        project.model(name, f"select * from {{{{ bronzeguard.read(ref('{view}')) }}}} {newest}", **by_key)
    project.run()
    assert foreseen(project) == []
    write("id + 200", "100 + id")

    assert foreseen(project) == ["in_ephemeral", "in_file", "in_macro", "in_view"]


def test_a_partial_total_is_foreseen_once_a_new_row_has_an_old_key(project):
    tens(project)
    for name in ("sum", "min", "max"):
        project.model(
            f"by_{name}", f"{KEYED}select id, {name}(name) as n from {read('exact=false')} group by id"
        )
    project.run()
    project.load("customers", D, [(7, 1)])
    assert foreseen(project) == []
    project.load("customers", "2026-01-05", [(1, 1)])

    assert foreseen(project) == ["by_max", "by_sum"]


def test_a_hook_that_would_delete_purged_rows_is_foreseen(project):
    abc(project)
    for name, since in [("all_again", A), ("some_again", B)]:
        sql = f"select * from {CUSTOMERS} " + in_ordinary_runs(f"where batch_id >= '{since}'")
        hook = in_ordinary_runs(f"delete from {{{{ this }}}} where batch_id >= '{since}'")
        project.model(name, sql, materialized="incremental", pre_hook=hook)
    project.model("synced", PLAIN, post_hook=ABSENT)
    project.model("fed_synced", FED, post_hook=ABSENT)
    project.model("mirror", PLAIN, post_hook=ABSENT, meta={"bronze_hook_deletes": "allow"})
    sent = (
        f"{{% set sql %}} {ABSENT} {{% endset %}} {{% if execute %}} {{% do run_query(sql) %}} {{% endif %}}"
    )
    project.write("macros/tidy.sql", f"{{% macro tidy() %}} {sent} {{% endmacro %}}")
    project.model("by_macro", PLAIN, post_hook="{{ tidy() }}")
    oldest = f"(select min(batch_id) as oldest from {CUSTOMERS}) as held"
    project.model(
        "cut",
        PLAIN,
        post_hook=f"delete from {{{{ this }}}} as t using {oldest} where t.batch_id < held.oldest",
    )
    changed = in_ordinary_runs(
        f"delete from {{{{ this }}}} where id in (select id from {CUSTOMERS} {NEW_BATCHES})"
    )
    project.model(
        "by_hand",
        f"select * from {CUSTOMERS} {NEW_BATCHES} {NEWEST}",
        materialized="incremental",
        pre_hook=changed,
    )
    project.run()
    project.run("--full-refresh")
    purge_a(project)
    project.load("customers", D, [(2, "d2"), (7, "d7")])
    assert project.cli("allow", "cut", "--reason", "it is too old").code == 0

    assert foreseen(project) == ["all_again", "by_macro", "fed_synced", "synced"]
    assert [project.count(name, "id = 1") for name in ("by_macro", "cut")] == [1, 0]


def test_a_hook_that_also_updates_inserts_or_merges_is_foreseen(project):
    abc(project)
    held = f"(select * from {CUSTOMERS} {NEWEST})"
    flag = f"update {{{{ this }}}} set name = 'gone' where id not in (select id from {CUSTOMERS})"
    merge = f"""merge into {{{{ this }}}} as t
        using (select o.id, c.name from {{{{ this }}}} as o left join {held} as c on c.id = o.id) as s
        on t.id = s.id when matched and s.name is null LIMIT then delete
        when matched then update set name = coalesce(s.name, t.name)"""
    hooks = {
        "flagged": [flag, "delete from {{ this }} where name = 'gone'"],
        "merged": merge.replace("LIMIT", ""),
        "merged_newer": merge.replace("LIMIT", "and t.id > 2"),
        "put_back": [ABSENT, f"insert into {{{{ this }}}} (id, batch_id) values (1, '{A}')"],
        "not_put_back": [ABSENT, f"insert into {{{{ this }}}} (id, batch_id) select 9, '{A}'"],
    }
    for name, hook in hooks.items():
        project.model(name, PLAIN, post_hook=hook)
    project.run()
    purge_a(project)
    project.load("customers", D, [(7, "d7")])

    assert foreseen(project) == ["flagged", "merged", "not_put_back"]


@pytest.mark.any_engine
def test_a_model_that_does_not_compile_hides_no_other(project):
    abc(project)
    project.model("synced", PLAIN, post_hook=ABSENT)
    project.model("broken", PLAIN, post_hook=ABSENT)
    project.run()
    purge_a(project)
    project.model("broken", PLAIN + "{% if execute %} {{ no_such_macro() }} {% endif %}", post_hook=ABSENT)
    status = project.cli("status", "--strict")

    assert "could not compile the next run of broken" in status.stderr
    assert warnings(project, "next run would be refused") == ["synced"]


def test_a_large_delete_is_foreseen_whatever_makes_it(project):
    project.source("customers")
    project.load("customers", A, [(id, "open") for id in range(30)])
    for name, closed in [("filtered", "closed"), ("hardly_filtered", "gone")]:
        project.model(
            name, f"{KEYED}select * from (select * from {READ} {NEWEST}) as newest where name <> '{closed}'"
        )
    by_name = f"select id, 'all' as part, batch_id from {CUSTOMERS} " + in_ordinary_runs(
        "where name = 'gone'"
    )
    project.model(
        "replaced",
        by_name,
        materialized="incremental",
        unique_key="part",
        incremental_strategy="delete+insert",
    )
    for name, since in [("trimmed", 3), ("hardly_trimmed", 20)]:
        hook = f"delete from {{{{ this }}}} where name = 'closed' and id >= {since}"
        project.model(name, PLAIN, post_hook=[hook, "{{ bronzeguard.record() }}"])
    project.run()
    project.load("customers", B, [(id, "closed") for id in range(10, 30)] + [(3, "gone")])

    assert foreseen(project) == ["filtered", "replaced", "trimmed"]
    assert project.count("filtered") == project.count("trimmed") == 30


@pytest.mark.any_engine
def test_a_key_that_a_job_has_swapped_in_a_parent_is_foreseen(project):
    abc(project)
    project.model("parent", FED)
    project.model("child", f"{KEYED}select * from {{{{ bronzeguard.read(ref('parent')) }}}}")
    project.run()
    assert foreseen(project) == []
    project.sql("update parent set id = 9 where id = 1")

    assert foreseen(project) == ["child"]


@pytest.mark.any_engine
def test_check_and_the_operation_foresee_it_too(project):
    abc(project)
    project.model("synced", PLAIN, post_hook=ABSENT)
    project.run()
    assert project.cli("check", "--ordinary-run").code == 0
    purge_a(project)

    assert "a hook deletes 1 row" in project.cli("check", "--ordinary-run").stdout
    operation = project.dbt("run-operation", "bronzeguard.check", "--args", "{ordinary_run: true}")
    assert not operation.success and "a hook deletes 1 row" in operation.log
    assert project.count("synced", "id = 1") == 1

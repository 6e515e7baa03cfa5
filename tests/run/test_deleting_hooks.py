"""A model's own hooks, once Bronze has lost rows that they count on."""

import pytest
from harness.abc import CUSTOMERS, FED, NEW_BATCHES, NEWEST, PLAIN, A, B, abc, purge_a, warnings

D = "2026-01-04"


def test_a_hook_that_counts_on_bronze_cannot_delete_what_a_purge_removed(project):
    abc(project)
    again = "{% if is_incremental() %} delete from {{ this }} where batch_id >= '{}' {% endif %}"
    absent = f"delete from {{{{ this }}}} where id not in (select id from {CUSTOMERS})"
    for name, since in [("all_again", A), ("some_again", B)]:
        sql = (
            f"select * from {CUSTOMERS} {{% if is_incremental() %}} where batch_id >= '{since}' {{% endif %}}"
        )
        project.model(name, sql, materialized="incremental", pre_hook=again.replace("{}", since))
    days = f"select id, cast(batch_id as date) as day from {CUSTOMERS}"
    project.model(
        "days_again",
        days,
        materialized="incremental",
        pre_hook=again.replace("batch_id", "day").replace("{}", A),
    )
    project.model("synced", PLAIN, post_hook=absent)
    project.model("fed_synced", FED, post_hook=absent)
    in_macro = absent.replace("this", "table")
    project.write("macros/tidy.sql", "{% macro tidy(table) %} {{ drop_absent(table) }} {% endmacro %}")
    project.write("macros/drop_absent.sql", f"{{% macro drop_absent(table) %}} {in_macro} {{% endmacro %}}")
    project.model("by_macro", PLAIN, post_hook="{{ tidy(this) }}")
    older = f"delete from {{{{ this }}}} where batch_id < (select min(batch_id) from {CUSTOMERS})"
    project.model("cut_to_bronze", PLAIN, post_hook=older)
    project.model("mirror", PLAIN, post_hook=absent, meta={"bronze_hook_deletes": "allow"})
    erased = f"delete from {{{{ this }}}} where id in (select id - 6 from {CUSTOMERS} where name = 'd7')"
    project.model("erased", PLAIN, post_hook=erased)
    project.model(
        "aged",
        PLAIN,
        pre_hook="{% if is_incremental() %} delete from {{ this }} where id < 2 {% endif %}",
    )
    project.run()
    purge_a(project)
    project.load("customers", D, [(7, "d7"), (8, "d8"), (9, "d9")])
    run = project.dbt("run")

    refused = ["all_again", "by_macro", "cut_to_bronze", "days_again", "fed_synced", "synced"]
    assert sorted(name for name, status in run.status.items() if status != "success") == refused
    assert "a hook deletes 1 row that crm.customers can no longer supply" in run.message["synced"]
    for name in run.status:
        assert project.count(name, "id = 1") == (name not in ("mirror", "aged", "erased")), name

    assert project.cli("allow", "synced", "--reason", "it is too old").code == 0
    project.run("-s", "synced")
    assert project.rows("synced", "id", "id in (1, 7)") == [(7,)]


@pytest.mark.any_engine
def test_new_rows_of_the_same_day_do_not_pass_for_those_that_a_hook_deleted(project):
    abc(project)
    hook = "{% if is_incremental() %} delete from {{ this }} where day >= '2026-01-01' {% endif %}"
    for name, condition in [("lossy", "true"), ("whole", "id > 2")]:
        sql = f"select id, name, date '2026-01-01' as day from {CUSTOMERS} where {condition}"
        project.model(name, sql, materialized="incremental", pre_hook=hook)
    project.run()
    purge_a(project)
    project.load("customers", D, [(7, "d7"), (8, "d8")])
    run = project.dbt("run")

    assert run.status == {"lossy": "error", "whole": "success"}
    assert project.rows("lossy", "name", "id < 3") == [("a1",), ("a2",), ("c2",)]


@pytest.mark.any_engine
def test_a_delete_after_the_commit_is_backed_up_and_reported_until_a_record_follows_it(project):
    abc(project)
    absent = f"delete from {{{{ this }}}} where id not in (select id from {CUSTOMERS})"
    delete, record = ({"sql": sql, "transaction": False} for sql in (absent, "{{ bronzeguard.record() }}"))
    project.model("unseen", PLAIN, post_hook=[delete])
    project.model("seen", PLAIN, post_hook=[delete, record])
    project.run()
    purge_a(project)
    run = project.dbt("run")

    assert run.status == {"unseen": "success", "seen": "error"}
    assert warnings(project, "transaction: false") == ["unseen"]
    assert project.cli("restore", "unseen").code == 0
    assert project.count("unseen", "id = 1") == project.count("seen", "id = 1") == 1


@pytest.mark.any_engine
def test_a_hook_may_replace_a_purged_row_by_its_newer_version(project):
    abc(project)
    changed = f"select id from {CUSTOMERS} {NEW_BATCHES}"
    hook = f"{{% if is_incremental() %}} delete from {{{{ this }}}} where id in ({changed}) {{% endif %}}"
    project.model(
        "by_hand",
        f"select * from {CUSTOMERS} {NEW_BATCHES} {NEWEST}",
        materialized="incremental",
        pre_hook=hook,
    )
    project.run()
    purge_a(project)
    project.load("customers", D, [(1, "d1")])
    project.run()

    assert project.rows("by_hand", "name", "id = 1") == [("d1",)]


def test_a_day_is_not_replaced_by_what_a_purge_has_left_of_it(project):
    abc(project)
    by_day = {"materialized": "incremental", "unique_key": "day", "incremental_strategy": "delete+insert"}
    days = f"select id, date '2026-01-01' as day from {CUSTOMERS} where "
    recent = " {% if is_incremental() %} and day >= '2026-01-01' {% endif %}"
    for name, ids in [("many_rows", "id <> 2"), ("one_row", "id in (1, 7)"), ("whole", "id > 2")]:
        project.model(name, days + ids + recent, **by_day)
    lookback = " {% if is_incremental() %} and day >= (select max(day) - 3 from {{ this }}) {% endif %}"
    project.model("looks_back", f"{days} id <> 2 {lookback}", **by_day)
    before = "{% if is_incremental() %} delete from {{ this }} where day < current_date - 1 {% endif %}"
    again = " {% if is_incremental() %} and day < current_date - 1 {% endif %}"
    project.model("by_hook", f"{days} id <> 2 {again}", materialized="incremental", pre_hook=before)
    project.run()
    purge_a(project)
    project.load("customers", D, [(7, "d7")])

    refused = ["by_hook", "looks_back", "many_rows", "one_row"]
    assert warnings(project, "next run would be refused") == refused
    assert project.dbt("run").status == dict.fromkeys(refused, "error") | {"whole": "success"}
    assert [project.count(name, "id = 1") for name in refused] == [1, 1, 1, 1]


@pytest.mark.any_engine
def test_a_delete_that_jinja_sends_is_undone_in_a_hook_and_reported_in_the_body(project):
    abc(project)
    delete = "{% do run_query('delete from ' ~ this ~ ' where id > 0') %}"
    sent = f"{{% if execute and is_incremental() %}} {delete} {{% endif %}}"
    project.write("macros/wipe.sql", f"{{% macro wipe() %}} {sent} {{% endmacro %}}")
    project.model(
        "in_hook", f"select id from {CUSTOMERS}", materialized="incremental", pre_hook="{{ wipe() }}"
    )
    project.model("in_body", f"{{{{ wipe() }}}} select id from {CUSTOMERS}", materialized="incremental")
    project.run()
    purge_a(project)
    project.load("customers", D, [(7, "d7"), (8, "d8"), (9, "d9")])

    for _ in range(2):
        assert project.dbt("run").status == {"in_hook": "error", "in_body": "success"}
        assert project.count("in_hook", "id = 1") == 1
        assert warnings(project, "outside dbt") == ["in_body"]


@pytest.mark.any_engine
def test_a_pre_hook_does_not_hide_a_total_that_is_short_of_purged_rows(project):
    abc(project)
    total = f"select date '2026-01-01' as day, count(*) as n from {CUSTOMERS}"
    again = "{% if is_incremental() %} delete from {{ this }} where day >= '2026-01-01' {% endif %}"
    project.model("keyed", total, materialized="incremental", unique_key="day", pre_hook="select 1")
    project.model("by_hook", total, materialized="incremental", pre_hook=again)
    project.model("whole", f"{total} where batch_id > '{A}'", materialized="incremental", pre_hook=again)
    project.run()
    purge_a(project)
    project.load("customers", D, [(7, "d7")])
    project.run()

    assert warnings(project, "computed the totals") == ["by_hook", "keyed"]
    assert project.cli("restore", "by_hook").code == 0
    assert project.rows("by_hook", "n") == [(7,)]


@pytest.mark.any_engine
def test_a_macro_that_trims_the_table_after_record_is_no_loss(project):
    abc(project)
    project.write("macros/trim.sql", "{% macro trim() %} delete from {{ this }} where id < 2 {% endmacro %}")
    project.model("trimmed", PLAIN, post_hook="{{ trim() }}")
    project.run()
    project.run()

    assert project.count("trimmed") == 5
    assert warnings(project) == []


@pytest.mark.any_engine
def test_new_rows_do_not_hide_what_a_post_hook_deletes_from_a_table_with_no_key(project):
    abc(project)
    later = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    latest = f"select id from {CUSTOMERS} where batch_id = (select max(batch_id) from {CUSTOMERS})"
    for name, held in [("mirror", f"select id from {CUSTOMERS}"), ("of_latest_extract", latest)]:
        hook = f"delete from {{{{ this }}}} where id not in ({held}) and {{{{ is_incremental() }}}}"
        project.model(name, f"select id from {CUSTOMERS} {later}", materialized="incremental", post_hook=hook)
    project.run()
    purge_a(project)
    project.load("customers", D, [(id, "d") for id in range(2, 10)])

    assert project.dbt("run").status == {"mirror": "error", "of_latest_extract": "success"}
    assert (project.count("mirror", "id = 1"), project.count("of_latest_extract", "id = 1")) == (1, 0)


def test_a_hook_that_trims_the_table_does_not_hide_a_jobs_delete(project):
    abc(project)
    project.model("trimmed", PLAIN, post_hook="delete from {{ this }} where id < 2")
    project.run()
    assert warnings(project) == []
    project.sql("delete from trimmed where id = 2")
    project.run()

    assert warnings(project, "outside dbt") == ["trimmed"]

"""A `read()` child follows what its parent deleted in a run, and not what a job took from it."""

from feed.test_read import incremental, newest, read

NEW = "{% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}"
PLAIN = f"select * from {{{{ source('crm', 'customers') }}}} {NEW}"


def child(project, name, parent, rest="", key="id", columns="*"):
    incremental(
        project, name, f"select {columns} from {{{{ bronzeguard.read(ref('{parent}')) }}}} {rest}", key
    )


def test_a_job_that_swaps_rows_in_a_parent_deletes_nothing_below_it(project):
    project.source("customers")
    incremental(project, "merged", PLAIN, "id", incremental_strategy="merge")
    incremental(project, "served", newest(read("customers")), "id", incremental_strategy="merge")
    incremental(project, "replaced", PLAIN, "id", incremental_strategy="delete+insert")
    incremental(project, "not_run", PLAIN, "id", post_hook="select 1")
    parents = ["merged", "served", "replaced", "not_run"]
    for parent in parents:
        child(project, f"below_{parent}", parent)
    project.load("customers", "1", [(1, "Ada"), (2, "Bo")])
    project.run()

    project.delete("customers", "1")
    project.sql(*(f"update {parent} set id = 9 where id = 1" for parent in parents))
    project.load("customers", "2", [(3, "Cy")])
    run = project.dbt("run", "--exclude", "not_run")

    for parent in parents:
        assert f"something other than dbt has written {parent}" in run.message[f"below_{parent}"]
        assert project.count(f"below_{parent}", "id = 1") == 1
    assert project.cli("status", "--strict", "-s", "below_merged").code == 1

    assert project.cli("allow", "below_merged", "--reason", "1 is now 9").code == 0
    project.run("-s", "below_merged")
    assert project.rows("below_merged", "id") == [(2,), (3,), (9,)]


def test_what_a_parents_own_run_changes_is_followed(project):
    project.source("customers")
    incremental(project, "merged", PLAIN, "id", incremental_strategy="merge")
    served = f"select * from ({newest(read('customers'))}) as c where name <> 'gone'"
    incremental(project, "served", served, "id", incremental_strategy="merge")
    child(project, "filtered", "merged", "where name <> 'gone'")
    child(project, "by_name", "merged", "group by name", "name", "name, count(*) as n")
    child(project, "copied", "served")
    incremental(project, "replaced", PLAIN, "id", incremental_strategy="delete+insert")
    child(project, "names", "replaced", key="name")
    project.load("customers", "1", [(1, "Ada"), (2, "Bo")])
    project.run()

    project.load("customers", "2", [(1, "gone")])
    project.run("-s", "merged", "served", "replaced")
    project.run()

    assert project.rows("filtered", "id") == project.rows("copied", "id") == [(2,)]
    assert project.rows("by_name") == [("Bo", 1), ("gone", 1)]
    assert project.rows("names", "name") == [("Bo",), ("gone",)]

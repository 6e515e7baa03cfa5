"""An edit of a `read()` model's own SQL reaches only the keys that change after it."""

from feed.test_history import NEWEST, reported
from feed.test_read import incremental, read

ORDERS = read("orders")


def orders(project):
    project.source("orders", "id integer, amount integer", bronze_retention_days=3)
    project.load("orders", "2026-01-01", [(1, 10), (2, -20)])
    project.load("orders", "2026-01-09", [(3, 30), (4, -40)])


def purge(project):
    return project.cli("purge", "--as-of", "2026-01-10", "--apply")


def test_the_rows_that_an_edit_lets_in_are_reported_and_spared_until_a_replay(project):
    orders(project)
    incremental(project, "sales", f"select id, amount from {ORDERS} where amount > 0", "id")
    project.run()

    incremental(project, "sales", f"select id, amount from {ORDERS}", "id")
    assert "its SQL has been edited" in purge(project).output
    assert "it lacks 2 keys that its SQL gives since it was edited" in project.run().log
    assert reported(project) == {"sales"}
    project.load("orders", "2026-01-10", [(5, -50)])
    project.run()
    assert "bronzeguard replay sales --target dev" in purge(project).output
    assert project.count("{bronze}.orders") == 5

    project.cli("replay", "sales")
    project.run()
    purge(project)
    assert project.rows("sales", "id") == [(1,), (2,), (3,), (4,), (5,)]
    assert project.count("{bronze}.orders") == 3
    assert reported(project) == set()


def test_a_harmless_edit_is_not_reported(project):
    def models(comment, column, **config):
        newest = f"select * from {ORDERS} {NEWEST}"
        sql = f"{comment}\nselect id, amount{column} from ({newest}) as o where amount > 0"
        incremental(project, "sales", sql, "id", on_schema_change="append_new_columns", **config)

    orders(project)
    project.load("orders", "2026-01-02", [(3, 1), (5, 1)])
    project.load("orders", "2026-01-10", [(6, 60)])
    models("", "")
    project.run()

    models("-- What we sold", "", tags=["finance"])
    project.run()
    project.delete("orders", "2026-01-09")
    purge(project)
    assert project.count("{bronze}.orders") == 1

    models("", ", amount * 2 as doubled")
    project.load("orders", "2026-01-11", [(7, 70)])
    project.run()
    assert project.rows("sales", "id, doubled", "id > 5") == [(6, None), (7, 140)]
    assert reported(project) == set()


def test_an_edit_that_comes_with_its_replay_is_not_reported(project):
    orders(project)
    incremental(project, "sales", f"select id from {ORDERS} where id < 3", "id")
    project.run()

    incremental(project, "sales", f"select id from {ORDERS}", "id")
    project.cli("replay", "sales", "--from", "2026-06-01 00:02")
    project.run()

    assert project.count("sales") == 4
    assert reported(project) == set()


def test_the_rows_that_a_var_or_a_macro_lets_in_are_reported_and_spared(project):
    def define(least, condition):
        project.configure(vars={"least": least})
        project.write("macros/is_sale.sql", f"{{% macro is_sale() %}}{condition}{{% endmacro %}}")

    orders(project)
    define(0, "amount > 0")
    least = "{{ var('least') }}"
    incremental(project, "by_var", f"select id from {ORDERS} where amount > {least}", "id")
    incremental(project, "by_macro", f"select id from {ORDERS} where {{{{ is_sale() }}}}", "id")
    incremental(project, "narrowed", f"select id from {ORDERS} where amount < 100 + {least}", "id")
    stamped = "select id, '{{ invocation_id }}' as run_id from " + ORDERS
    incremental(project, "stamped", stamped, "id", pre_hook="select 1")
    project.run()
    project.run("-s", "stamped")

    define(-50, "true")
    project.run()
    assert reported(project) == {"by_var", "by_macro"}
    purge(project)
    assert project.count("{bronze}.orders") == 4

    project.cli("replay", "by_var", "by_macro")
    project.run()
    purge(project)
    assert project.count("by_var") == project.count("by_macro") == 4
    assert project.count("{bronze}.orders") == 2
    assert reported(project) == set()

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
    limits = (
        f"with limits as (select {least} as lowest) select id from {ORDERS} o, limits where amount > lowest"
    )
    incremental(project, "by_column", limits, "id")
    stamped = "select id, '{{ invocation_id }}' as run_id from " + ORDERS
    incremental(project, "stamped", stamped, "id", pre_hook="select 1")
    bounded = f"select * from {ORDERS} where amount < {{{{ run_started_at.microsecond + 100 }}}}"
    incremental(project, "bounded", bounded, "id", pre_hook="select 1")
    project.run()
    project.run("-s", "stamped")

    define(-50, "true")
    assert "all that by_macro has read until it runs" in purge(project).output
    project.run()
    assert reported(project) == {"by_var", "by_macro", "by_column"}
    purge(project)
    assert project.count("{bronze}.orders") == 4

    project.cli("replay", "by_var", "by_macro", "by_column")
    project.run()
    purge(project)
    assert project.count("by_var") == project.count("by_macro") == project.count("by_column") == 4
    assert project.count("{bronze}.orders") == 2
    assert reported(project) == set()


def test_the_rows_that_a_var_lets_into_keys_that_the_table_has_are_spared(project):
    wanted = "where amount > {{ var('least') }}"
    models = {
        "totals": ("select id, sum(amount) as total from ROWS WANTED group by id", "id"),
        "newest": (f"select * from ROWS WANTED {NEWEST}", "id"),
        "versions": ("select id, batch_id from ROWS WANTED", ["id", "batch_id"]),
        "unmoved": ("select id, sum(amount) as total from ROWS WANTED and amount > 0 group by id", "id"),
    }
    for name, (sql, key) in models.items():
        source = f"{name}_raw"
        project.source(source, "id integer, amount integer", bronze_retention_days=3)
        project.load(source, "2026-01-01", [(1, 10)])
        project.load(source, "2026-01-02", [(1, -4)])
        rows = read(source, ", per='id'" if name == "versions" else "")
        incremental(project, name, sql.replace("ROWS", rows).replace("WANTED", wanted), key)
    for least in (0, -50):
        project.configure(vars={"least": least})
        project.run()

    purge(project)
    left = {name: project.count(f"{{bronze}}.{name}_raw") for name in models}
    assert left == {"totals": 2, "newest": 2, "versions": 2, "unmoved": 0}
    project.cli("replay", "totals")
    project.run()
    assert project.rows("totals") == [(1, 6)]


def test_the_rows_that_a_leftover_filter_hides_are_reported_and_spared(project):
    def define(condition):
        leftover = f"{{% if is_incremental() %}} where {condition} {{% endif %}}"
        project.write("macros/recent.sql", f"{{% macro recent() %}}{leftover}{{% endmacro %}}")
        incremental(project, "keyed", f"select * from {ORDERS} {leftover}", "id")
        incremental(project, "in_macro", f"select * from {ORDERS} {{{{ recent() }}}}", "id")
        incremental(project, "inexact", f"select * from {inexact} {leftover}", "id")

    orders(project)
    inexact = read("orders", ", exact=false")
    define("batch_id >= '2026-01-09'")
    harmless = "{% if is_incremental() %} where batch_id > '2000' {% endif %}"
    incremental(project, "harmless", f"select * from {ORDERS} {harmless}", "id")
    project.run()
    project.load("orders", "2026-01-02", [(5, 50)])
    assert "filter has hidden 1 row that a rebuild would have" in project.run().log
    assert reported(project) == {"keyed", "in_macro", "inexact"}
    purge(project)
    assert project.count("{bronze}.orders") == 5

    define("true")
    project.cli("replay", "keyed", "in_macro", "inexact")
    project.run()
    purge(project)
    assert [project.count(name) for name in ("keyed", "in_macro", "inexact", "harmless")] == [5] * 4
    assert project.count("{bronze}.orders") == 2
    assert reported(project) == set()

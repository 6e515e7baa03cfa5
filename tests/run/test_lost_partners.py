"""Joins to a table that has lost rows."""

from harness.abc import CUSTOMERS, KEYED, NEWEST, READ, A, B, C, abc, warnings

D = "2026-01-04"
ORDERS, REFUNDS = "{{ source('crm', 'orders') }}", "{{ source('crm', 'refunds') }}"
NEW = "{% if is_incremental() %} where o.loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}"


def test_an_outer_join_does_not_put_null_in_place_of_a_lost_value(project):
    abc(project)
    project.source("plans", "id integer, plan varchar")
    project.load("plans", A, [(1, "free")])
    project.load("plans", B, [(3, "pro")])
    plans = "(select id, plan from {{ source('crm', 'plans') }}) as plans"
    project.model("joined", f"{KEYED}select id, name, plan from {READ} left join {plans} using (id) {NEWEST}")
    project.run()
    project.delete("plans", A)
    project.load("customers", D, [(1, "d1"), (3, None), (7, "d7")])
    project.run()

    assert project.rows("joined", where="id in (1, 3, 7)") == [
        (1, "a1", "free"),
        (3, None, "pro"),
        (7, "d7", None),
    ]
    assert warnings(project, "1 key out of date") == ["joined"]
    project.load("plans", A, [(1, "free")])
    assert project.cli("replay", "joined").code == 0
    project.run()
    assert project.rows("joined", where="id = 1") == [(1, "d1", "free")]
    assert warnings(project) == []


def test_a_new_row_whose_partner_is_lost_is_reported_unless_rows_may_lack_one(project):
    abc(project)
    project.source("orders", "id integer, customer integer")
    project.source("refunds", "id integer, amount integer")
    project.load("orders", A, [(10, 1), (11, 3), (12, None)])
    project.load("refunds", A, [(10, 5)])
    project.load("refunds", B, [(11, 6)])
    project.model("staged", f"select id, trim(name) as name from {CUSTOMERS} {NEWEST}")
    known = f"(select * from {ORDERS} where customer is not null)"
    for model, name, orders, join in [
        ("with_guests", "c.name", ORDERS, "left join"),
        ("with_default", "coalesce(c.name, 'unknown')", known, "left join"),
        ("by_case", "case when c.id is null then 'guest' else 'member' end", ORDERS, "left join"),
        ("inner_joined", "c.name", ORDERS, "join"),
        ("fed", "c.name", "{{ bronzeguard.read(source('crm', 'orders')) }}", "left join"),
    ]:
        joined = f"{orders} o {join} {{{{ ref('staged') }}}} c on o.customer = c.id"
        project.model(
            model, f"{KEYED}select o.*, {name} as name from {joined} {'' if model == 'fed' else NEW}"
        )
    name = "(select name from {{ ref('staged') }} c where o.customer = c.id) as name"
    project.model("looked_up", f"{KEYED}select o.*, {name} from {known} o {NEW}")
    refund = f"(select max(amount) from {REFUNDS} r where o.id = r.id) as amount"
    project.model("refund_looked_up", f"{KEYED}select o.*, {refund} from {ORDERS} o {NEW}")
    project.model(
        "refunded", f"{KEYED}select o.*, r.amount from {ORDERS} o left join {REFUNDS} r on o.id = r.id {NEW}"
    )
    project.run()
    project.delete("customers", A)
    project.delete("refunds", A)
    project.load("orders", B, [(14, 3), (13, None)])
    project.run()
    assert project.rows("fed", "customer, name", "id = 13") == [(None, None)]
    assert warnings(project, "no partner") == warnings(project, "out of date") == []

    project.load("orders", C, [(15, 1), (16, 4)])
    project.run()

    assert warnings(project, "no partner") == [
        "by_case",
        "fed",
        "inner_joined",
        "looked_up",
        "with_default",
        "with_guests",
    ]
    assert project.rows("with_guests", "id, name", "id > 14") == [(15, None), (16, "b4")]
    project.load("customers", A, [(1, "a1"), (2, "a2")])
    project.run("--full-refresh", "--exclude", "refund*")
    assert project.rows("inner_joined", "name", "id = 15") == [("a1",)]
    assert warnings(project, "no partner") == []

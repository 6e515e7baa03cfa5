"""A key that has lost rows is brought up to date exactly, or else stays as it is and is reported."""

from feed.test_read import incremental, read

EVENTS = read("events")
NEWEST = "qualify row_number() over (partition by id order by batch_id desc) = 1"
PAID = "case when kind = 'purchase' then amount else 0 end as paid"
PURCHASES_FIRST = "case when kind = 'purchase' then 0 else 1 end, batch_id desc"


def first(order):
    return f"qualify row_number() over (partition by id order by {order}) = 1"


# In each, `@` is the input. Key 1 keeps a row through the purge, and key 2 keeps none.
NEED_HISTORY = {
    "revenue": f"with e as (select id, {PAID} from @) select id, sum(paid) as v from e group by 1",
    "threshold": f"select id, sum(paid) > 1000 as v from (select id, {PAID} from @) as e group by 1",
    "ever": "select id, max((kind = 'purchase')::int) as v from @ group by 1",
    "filtered_max": "select id, max(amount) as v from @ where kind = 'purchase' or amount = 20 group by 1",
    "last_seen": "select id, max(seen) as v from @ where kind <> 'refund' group by 1",
    "preferred": f"select id, amount from @ {first(PURCHASES_FIRST)}",
    "by_lookup": "select id, amount from @ as e "
    "join (select 'purchase' as k, 1 as p union all select 'view', 2) as l "
    f"on l.k = e.kind {first('l.p, batch_id desc')}",
    "by_branch": "select id, amount, p from (select *, 1 as p from @ where kind = 'purchase' "
    f"union all select *, 2 from @ where kind = 'view') as e {first('p, batch_id desc')}",
    "tier": "select id, case when max(amount) > 50 then 'gold' else 'plain' end as amount from @ group by 1",
    "never_bought": "select id, amount from @ "
    f"where id not in (select id from @ where kind = 'purchase') {NEWEST}",
}
FOLLOW = {
    "computed": f"select id, upper(kind) || amount as v from @ {NEWEST}",
    "joined_to_itself": "select id, amount + 1 as v from @ as e "
    "join (select id, max(batch_id) as batch_id from @ group by id) as newest using (id, batch_id)",
    "with_totals": "select id, amount, n from @ as e "
    f"cross join (select count(*) as n from (select 1) as t) as c {NEWEST}",
    "by_held_time": f"select id, amount, updated as changed_at from @ {first('updated desc')}",
    "by_unheld_time": f"select id, amount from @ {first('updated desc')}",
    "last_updated": "select id, max(updated) as v from @ group by 1",
}


def events(project, models):
    project.source("events", "id integer, amount integer, kind varchar, seen date, updated date")
    for name, sql in models.items():
        incremental(project, name, sql.replace("@", EVENTS), "id")


def reported(project):
    """The models that `status --strict` warns of."""
    status = project.cli("status", "--strict", "--format", "json")
    subjects = {warning.split(":")[0] for warning in status.json["warnings"]}
    return {subject for subject in subjects if not subject.startswith("crm.")}


def test_no_key_is_computed_from_part_of_its_history(project):
    events(project, NEED_HISTORY | FOLLOW)
    staged = f"select id, {PAID} from {{{{ source('crm', 'events') }}}}"
    project.model("staged", staged, materialized="view")
    total = "select id, sum(paid) as v from {{ bronzeguard.read(ref('staged')) }} group by 1"
    incremental(project, "through_view", total, "id")
    project.load("events", "1", [(id, 900, "purchase", "2026-03-01", "2026-01-01") for id in (1, 2)])
    project.load("events", "2", [(1, 10, "view", "2026-01-02", "2026-01-02")])
    project.run()
    before = {name: project.rows(name) for name in [*NEED_HISTORY, "through_view"]}

    project.delete("events", "1")
    project.load("events", "3", [(id, 20, "view", "2026-01-03", "2026-01-03") for id in (1, 2)])
    project.run()

    assert {name: project.rows(name) for name in before} == before
    for name, sql in FOLLOW.items():
        assert project.rows(name) == sorted(project.sql(sql.replace("@", "{bronze}.events"))), name
    assert reported(project) == set(before)


def test_a_row_from_purged_times_does_not_win_by_a_column_that_the_table_lacks(project):
    events(project, {"customers": FOLLOW["by_unheld_time"]})
    project.load("events", "1", [(id, 1, "view", None, "2026-01-10") for id in (1, 2)])
    project.load("events", "2", [(3, 2, "view", None, "2026-01-20")])
    project.run()

    project.delete("events", "1")
    project.load("events", "3", [(1, 3, "view", None, "2026-01-05"), (2, 3, "view", None, "2026-01-30")])
    project.run()

    assert project.rows("customers") == [(1, 1), (2, 3), (3, 2)]
    assert reported(project) == {"customers"}


def test_an_outer_join_keeps_what_only_a_lost_row_could_give(project):
    project.source("customers")
    project.source("addresses", "id integer, kind varchar, city varchar")
    homes = f"select id, city from {read('addresses')} where kind = 'home' {NEWEST}"
    sql = f"select id, name, city from {read('customers')} as c left join ({homes}) as h using (id)"
    incremental(project, "people", sql, "id")
    project.load("customers", "1", [(1, "Ada"), (2, "Bo")])
    project.load("addresses", "1", [(1, "home", "Oslo"), (2, "home", "Oslo")])
    project.run()

    project.delete("addresses", "1")
    project.load("addresses", "2", [(1, "work", "Rome"), (2, "home", "Bern")])
    project.run()

    assert project.rows("people") == [(1, "Ada", "Oslo"), (2, "Bo", "Bern")]
    assert reported(project) == {"people"}

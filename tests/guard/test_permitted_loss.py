"""A permit covers the loss that `allow` printed, and no other of the same size."""

from harness.abc import CUSTOMERS, A, B, plain, undeclared
from harness.project import BRONZE_META


def test_a_permit_for_one_lost_key_covers_no_other(project):
    undeclared(project)
    for name, rows in {"same": "id < 3", "fewer": "id in (1, 3, 6)", "other": "id > 2"}.items():
        project.model(name, plain(f"(select * from {CUSTOMERS} where {rows}) as customers"))
    project.run()
    project.sql("delete from {bronze}.customers where id in (1, 3)")
    assert project.cli("allow", "same", "fewer", "other", "--reason", "test data").code == 0

    project.insert("customers", B, [(3, "b3")])
    project.delete("customers", B, "id = 4")
    rebuild = project.dbt("run", "--full-refresh")
    assert "other rows would vanish than those that bronzeguard allow printed" in rebuild.message["other"]
    kept = {name: [id for (id,) in project.rows(name, "id")] for name in ("same", "fewer", "other")}
    assert kept == {"same": [2], "fewer": [3, 6], "other": [3, 4, 5, 6]}


def test_a_permit_covers_no_other_day_or_upserted_key_and_no_larger_fall_of_a_total(project):
    def add(source, *ids):
        project.insert(source, A, [(id, f"2026-01-0{1 + id % 2}") for id in ids])

    def model(name, columns, source, **config):
        sql = f"select {columns} from {{{{ source('crm', '{source}') }}}} group by all"
        project.model(
            name, sql + "{% if is_incremental() %} limit 0 {% endif %}", materialized="incremental", **config
        )

    sources = {
        "visits": dict.fromkeys(BRONZE_META),
        "counted": dict.fromkeys(BRONZE_META),
        "upserted": {"bronze_load_strategy": "upsert", "bronze_key": "id"},
    }
    for name, meta in sources.items():
        project.source(name, "id integer, day date", **meta)
        add(name, *range(6))
    model("by_day", "id, day", "visits", event_time="day")
    model("audited", "id", "visits", unique_key="id", meta={"bronze_rehearse": "never"})
    model("mirror", "id", "upserted", unique_key="id")
    model("counts", "id % 2 as parity, count(*) as n", "counted", unique_key="parity")
    models = ("by_day", "audited", "mirror", "counts")
    project.run()
    for name in sources:
        project.delete(name, A, "id = 0")
    project.dbt("run", "--full-refresh")
    assert project.cli("allow", *models, "--reason", "test data").code == 0

    for name in ("visits", "upserted"):
        add(name, 0)
        project.delete(name, A, "id = 1")
    project.delete("counted", A, "id = 2")
    assert project.dbt("run", "--full-refresh").status == dict.fromkeys(models, "error")
    assert [project.count(name) for name in models[:3]] == [6, 6, 6]
    assert project.rows("counts") == [(0, 3), (1, 3)]

    assert project.cli("allow", *models, "--reason", "test data").code == 0
    project.run("--full-refresh")
    assert [project.count(name) for name in models[:3]] == [5, 5, 5]
    assert project.rows("counts") == [(0, 1), (1, 3)]

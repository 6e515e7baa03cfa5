"""The steps of "An erasure" in docs/policies.md."""

import pytest
from harness import LATEST_WINS, ONLY_GUARDED

A, B, C = "2026-01-01", "2026-01-02", "2026-01-03"
KEEP = {"bronze_missing_history": "keep"}
BY_NAME = LATEST_WINS.replace("'id'", "'name'").replace("by id", "by name")


def holders(project, text="Ada"):
    return [name for name, rows in project.contents().items() if text in repr(rows)]


def erase(project, model, rows="name=Ada", *options):
    return project.cli("clean", "--backups", model, "--erase", rows, *options)


@pytest.mark.long
def test_an_erasure_from_a_model_that_keeps_leaves_the_key_nowhere(project):
    project.source("customers")
    project.load("customers", A, [(1, "Ada"), (2, "Bo"), (0, "Di")])
    project.load("customers", B, [(1, "Ada"), (3, "Cy")])
    # Di's newest row is filtered out, so only the key ledger knows of her.
    project.model("by_key", f"select * from ({BY_NAME}) as latest where id > 0", meta=KEEP)
    project.model("by_other_column", BY_NAME, meta=KEEP)
    project.model("plain", ONLY_GUARDED, meta=KEEP)
    child = "select name, id from {{ bronzeguard.read(ref('by_key')) }}"
    project.model("child", child, materialized="incremental", unique_key="name")
    models = {"by_key": "name=Ada", "by_other_column": "id=1", "plain": "name=Ada", "child": "name=Ada"}
    project.run()
    project.delete("customers", A)
    project.run("--full-refresh")

    refused = erase(project, "by_key", "name=Ada", "--apply")
    assert refused.code == 2 and "still has 1 row of theirs" in refused.stderr, refused
    project.delete("customers", B, "name = 'Ada'")
    project.run()
    before = project.contents()
    assert "would erase 1 row" in erase(project, "by_key").stdout and project.contents() == before
    for model, rows in models.items():
        result = erase(project, model, rows, "--apply")
        assert result.code == 0, result
    assert holders(project) == []

    assert any("keys__by_key" in name for name in holders(project, "Di"))
    assert erase(project, "by_key", "name=Di", "--apply").code == 0
    assert not any("keys__by_key" in name for name in holders(project, "Di"))

    project.load("customers", C, [(4, "Ed")])
    for options in ((), ("--full-refresh",)):
        assert "outside dbt" not in project.run(*options).log
        for model in models:
            assert project.rows(model, "name", "id > 0") == [("Bo",), ("Cy",), ("Ed",)]
    assert holders(project) == []


def test_a_role_that_cannot_see_the_rows_erases_nothing(project, account):
    account.exempt("TRANSFORMER")
    project.source("customers")
    project.load("customers", A, [(1, "Ada")])
    project.model("customers", ONLY_GUARDED, meta=KEEP)
    project.run()
    account.exempt()
    project.sql("alter table customers modify column name set masking policy public.mask")
    assert "sees NAME of SHOP.ANALYTICS.CUSTOMERS masked" in erase(project, "customers").stderr
    project.sql("alter table customers add row access policy public.own_rows on (id)")
    assert "hides 1 row" in erase(project, "customers", "id=1", "--apply").stderr
    assert "no column nme" in erase(project, "customers", "nme=Ada").stderr
    assert project.count("customers") == 1


@pytest.mark.long
def test_an_erasure_takes_only_the_value_as_written_and_only_once_it_has_left_bronze(project):
    project.source("customers")
    project.load("customers", A, [(14, "Ada"), (2, "Bo")])
    project.load("customers", B, [(2, "Bob")])
    read = "select * from {{{{ bronzeguard.read(source('crm', 'customers'), {}) }}}}".format
    for name, option in (("versions", "per='id'"), ("inexact", "exact=false")):
        project.model(name, read(option), materialized="incremental", unique_key=["id", "batch_id"])
    project.run()

    for model in ("versions", "inexact"):
        assert "still has 1 row of theirs" in erase(project, model, "name=Bo", "--apply").stderr
    project.delete("customers", A)
    for model in ("versions", "inexact"):
        assert "would hold 13.6 as 14" in erase(project, model, "id=13.6", "--apply").stderr
        assert "write it that way" in erase(project, model, "loaded_at=2026-06-01 00:01:00+05:00").stderr
        assert erase(project, model, "name=Bo", "--apply").code == 0
        assert project.rows(model, "name") == [("Ada",), ("Bob",)]
        assert erase(project, model, "id=14", "--apply").code == 0
        assert project.rows(model, "name") == [("Bob",)]

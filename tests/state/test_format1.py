"""State that the first release wrote goes on working. `format1/generate.py` tells its history."""

import shutil
from pathlib import Path

import pytest
from harness.history import FULL_REFRESH, open_permits
from harness.without_plugin import plugin_hidden

from state.format1 import dump, shop

FORMAT1 = Path(__file__).with_name("format1")
# Bronze has lost 9, and the newest row of 1. A reload withdrew 6, which only `read()` follows.
WHOLE = {1: "Ada", 2: "Bob", 3: "Cy", 4: "Dee", 5: "Eve", 7: "Gil", 9: "Ivy"}
NEVER_REBUILT = WHOLE | {6: "Flo"}
REBUILT = {1: "Stale", 2: "Bob", 3: "Cy", 4: "Dee", 5: "Eve", 7: "Gil"}
BEFORE_THE_LAST_LOAD = {1: "Ada", 2: "Bob", 3: "Cy", 4: "Di", 5: "Eve", 6: "Flo", 9: "Ivy"}
NEW = {8: "Hal"}


@pytest.fixture
def lived_in(project):
    if project.engine.name == "live":
        pytest.skip("the dump has the double's schema names and hashes")
    shop.write(project)
    dump.load(project, FORMAT1 / f"{project.engine.dialect}.sql")
    return project


def vendor_the_released_macros(project):
    package = project.root / "dbt_packages/bronzeguard"
    shutil.rmtree(package)
    shutil.copytree(FORMAT1 / "package", package)


def names(project, model):
    rows = project.rows(model, "id, name")
    assert len(dict(rows)) == len(rows), f"{model} has a key twice: {rows}"
    return dict(rows)


def failed(result):
    return {name for name, status in result.status.items() if status != "success"}


def unfinished(project):
    models = shop.succeed(project, "status", "--format", "json").json["models"]
    return {model["name"] for model in models if model["unfinished_since"]}


def streams(project):
    if project.engine.dialect == "duckdb":
        return {}
    return {stream["name"]: stream["created_on"] for stream in project.streams()}


def test_status_and_check_read_it_and_change_nothing(lived_in):
    project = lived_in
    vendor_the_released_macros(project)
    before = project.contents()

    assert unfinished(project) == {"arrivals", *shop.cut_short("run", "rebuild", "keep")}
    verdicts = {"plain": "unsafe", "latest": "unsafe", "kept": "safe", "read_gave_up": "safe"}
    check = project.cli("check", "--select", *verdicts, "--format", "json")
    assert check.code == 1, check
    assert {model["name"]: model["verdict"] for model in check.json["models"]} == verdicts
    assert project.cli("check", "--select", "permitted").code == 0
    assert project.contents() == before


def test_the_plugin_carries_on_under_the_released_macros(lived_in):
    project = lived_in
    vendor_the_released_macros(project)
    # DuckDB rolled back the writes whose post-hook never came.
    has_landed = project.engine.dialect == "snowflake"
    assert names(project, "plain_keep_after_write") == (REBUILT if has_landed else BEFORE_THE_LAST_LOAD)
    assert names(project, "latest") == WHOLE | {3: "edited by hand"}
    released_streams = streams(project)

    shop.load(project, "customers", "2025-01-06", NEW.items())
    shop.load(project, "events", "2025-01-02", [(1, "login"), (2, "logout")])
    assert project.count("{bronze}.events") == 3, "a file that had been appended was appended again"
    project.run()

    expected = dict.fromkeys(
        ["latest", "kept", *shop.cut_short("run", "rebuild", "keep", kinds=["read"])], WHOLE
    )
    for name in ("plain", "permitted", *shop.cut_short("run", "rebuild", "keep", kinds=["plain"])):
        expected[name] = NEVER_REBUILT
    expected |= dict.fromkeys(["plain_gave_up", "read_gave_up", "read_child"], REBUILT)
    unspent = {"permitted", *shop.cut_short("rebuild")}
    if has_landed:
        landed = shop.cut_short("rebuild", moments=["after_write"])
        expected |= dict.fromkeys(landed, REBUILT) | {"plain_keep_after_write": WHOLE}
        unspent -= set(landed)
    assert {name: names(project, name) for name in expected} == {
        name: rows | NEW for name, rows in expected.items()
    }
    assert names(project, "arrivals") == {1: "login", 2: "logout", 3: "login"}
    assert names(project, "hashed") == {1: "free", 2: "pro"}
    assert project.rows("totals") == sorted(project.sql("select batch_id, count(*) from latest group by 1"))
    assert set(open_permits(project)) == unspent
    assert unfinished(project) == set()
    assert project.count("{state}.control_table", "adhoc_run_time is not null") == 0
    assert streams(project) == released_streams

    refused = {"plain", "latest", "plain_child", "plain_run_after_write", "read_run_before_write"}
    rebuild = project.dbt(*FULL_REFRESH, "--select", "permitted", "kept", *refused)
    assert failed(rebuild) == refused, rebuild
    assert names(project, "plain") == NEVER_REBUILT | NEW
    assert names(project, "latest") == names(project, "kept") == WHOLE | NEW
    assert project.count("plain_child", "id = 9") == 1
    assert names(project, "permitted") == REBUILT | NEW
    assert "permitted" not in open_permits(project)

    for name in ("plain_gave_up", "read_gave_up"):
        shop.succeed(project, "restore", name)
    assert names(project, "plain_gave_up") == BEFORE_THE_LAST_LOAD
    assert names(project, "read_gave_up") == {id: BEFORE_THE_LAST_LOAD[id] for id in (1, 2, 3, 4, 5, 9)}
    project.run("--select", "plain_gave_up", "read_gave_up")
    # Their ledgers came back with them, so the loss is one again.
    rebuild = project.dbt(*FULL_REFRESH, "--select", "plain_gave_up", "read_gave_up")
    assert failed(rebuild) == {"plain_gave_up", "read_gave_up"}, rebuild
    assert names(project, "plain_gave_up") == NEVER_REBUILT | NEW
    assert names(project, "read_gave_up") == WHOLE | NEW


@pytest.mark.parametrize("macros", ["released", "current"])
def test_dbt_without_the_plugin_carries_on(lived_in, macros):
    project = lived_in
    if macros == "released":
        vendor_the_released_macros(project)
    project.insert("customers", "2025-01-06", NEW.items(), loaded_at=dump.now())

    with plugin_hidden():
        rebuild = project.dbt(*FULL_REFRESH, "--select", "plain", "permitted")
        assert failed(rebuild) == {"plain"}, rebuild
        assert (names(project, "plain"), names(project, "permitted")) == (NEVER_REBUILT, REBUILT | NEW)
        assert "permitted" not in open_permits(project)

        # From here on the macros work on state that today's binary has written to.
        shop.succeed(project, "restore", "plain_gave_up")
        assert names(project, "plain_gave_up") == BEFORE_THE_LAST_LOAD
        project.sql("drop table plain")
        ordinary = project.dbt("run", "--select", "plain", "plain_gave_up", "plain_keep_after_write")
        assert failed(ordinary) == {"plain"}, ordinary
        assert not project.exists("plain")
        assert names(project, "plain_gave_up") == NEVER_REBUILT | NEW

        rebuild = project.dbt(*FULL_REFRESH, "--select", "plain_gave_up", "plain_rebuild_before_write")
        assert failed(rebuild) == {"plain_gave_up"}, rebuild
        assert names(project, "plain_gave_up") == NEVER_REBUILT | NEW
        assert names(project, "plain_rebuild_before_write") == REBUILT | NEW
    assert project.cli("check", "--select", "plain_gave_up").code == 1

    # Only the plugin can finish a rebuild with `keep`. Its rows wait in the backup until it is back.
    project.run("--select", "plain_keep_after_write")
    assert names(project, "plain_keep_after_write").items() >= (WHOLE | NEW).items()

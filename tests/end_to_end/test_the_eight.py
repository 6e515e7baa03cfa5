"""Eight everyday cases, each from three built batches of 100 rows."""

import pytest
from harness import ONLY_GUARDED, PER_BATCH

pytestmark = pytest.mark.any_engine

DAYS = ["2026-01-01", "2026-01-02", "2026-01-03"]
COLUMNS = "batch_id, id, name"


def batch(number, name="first"):
    return [(number * 100 + row, f"{name} {row}") for row in range(100)]


def with_new_column(model):
    return model.replace("select *", "select *, upper(name) as shout", 1)


@pytest.fixture
def built(project):
    """`customers` reads changes. `guarded` is an ordinary incremental model under the hooks."""
    project.source("customers")
    project.model("customers", PER_BATCH)
    project.model("guarded", ONLY_GUARDED, unique_key=["batch_id", "id"])
    for number, day in enumerate(DAYS):
        project.load("customers", day, batch(number), loaded_at=f"{day} 06:00:00")
    project.run()
    rows = project.rows("{bronze}.customers", COLUMNS)
    assert len(rows) == 300
    assert project.rows("customers", COLUMNS) == project.rows("guarded", COLUMNS) == rows
    return rows


def assert_rebuild_is_refused(project, built, rows_at_risk):
    rebuild = project.dbt("run", "--full-refresh")
    assert rebuild.status == {"customers": "error", "guarded": "error"}
    check = project.cli("check", "--format", "json")
    assert check.code == 1, check
    assert [model["name"] for model in check.json["models"]] == ["customers", "guarded"]
    for model in check.json["models"]:
        assert f"{rows_at_risk} rows" in rebuild.message[model["name"]]
        assert project.rows(model["name"], COLUMNS) == built
        assert model["verdict"] == "unsafe"
        assert model["findings"][0]["source"] == "crm.customers"
        assert model["findings"][0]["batches"] == [DAYS[0]]
        assert model["findings"][0]["rows_at_risk"] == rows_at_risk


def test_1_with_bronze_whole_a_rebuild_fills_a_new_column(project, built):
    project.model("customers", with_new_column(PER_BATCH))
    project.model("guarded", with_new_column(ONLY_GUARDED))
    assert project.cli("check").code == 0
    project.run("--full-refresh")
    for model in ("customers", "guarded"):
        assert project.rows(model, f"{COLUMNS}, shout") == [(*row, row[2].upper()) for row in built]


def test_2_with_the_oldest_batch_purged_a_rebuild_is_refused(project, built):
    project.delete("customers", DAYS[0])
    assert_rebuild_is_refused(project, built, rows_at_risk=100)


def test_3_with_a_batch_halved_a_rebuild_is_refused(project, built):
    project.delete("customers", DAYS[0], where="id >= 50")
    assert_rebuild_is_refused(project, built, rows_at_risk=50)


def test_4_after_a_purge_one_setting_adds_a_column_and_keeps_the_rows(project, built):
    project.delete("customers", DAYS[0])
    keep = {"bronze_missing_history": "keep"}
    project.model("customers", with_new_column(PER_BATCH), meta=keep)
    project.model("guarded", with_new_column(ONLY_GUARDED), meta=keep, unique_key=["batch_id", "id"])
    project.run("--full-refresh")
    expected = [(day, id, name, None if day == DAYS[0] else name.upper()) for day, id, name in built]
    for model in ("customers", "guarded"):
        assert project.rows(model, f"{COLUMNS}, shout") == expected


def test_5_a_reloaded_batch_corrects_one_row_and_withdraws_another(project, built):
    project.load("customers", DAYS[0], [(0, "corrected"), *batch(0)[2:]])
    project.run("-s", "customers")
    assert project.rows("customers", COLUMNS) == [(DAYS[0], 0, "corrected"), *built[2:]]


def test_6_a_late_batch_is_picked_up(project, built):
    project.load("customers", "2025-12-31", batch(9), loaded_at="2025-12-31 06:00:00")
    project.run("-s", "customers")
    assert project.rows("customers", COLUMNS) == [("2025-12-31", *row) for row in batch(9)] + built


def test_7_an_ordinary_run_keeps_the_rows_of_a_purged_batch(project, built):
    project.delete("customers", DAYS[0])
    project.run()
    assert project.rows("customers", COLUMNS) == project.rows("guarded", COLUMNS) == built


def test_8_a_replay_reloads_from_a_date_with_the_model_unedited(project, built):
    project.sql("update customers set name = 'damaged'")
    replay = project.cli("replay", "customers", "--from", DAYS[1])
    assert replay.code == 0, replay
    project.run("-s", "customers")
    untouched = [(day, id, "damaged") for day, id, _ in built[:100]]
    assert project.rows("customers", COLUMNS) == untouched + built[100:]

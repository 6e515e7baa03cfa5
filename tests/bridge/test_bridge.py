"""dbt's hooks start the binary and lend it their connection. Whatever goes wrong there fails the model."""

import json
import os
import re
import shutil
from subprocess import Popen
from unittest import mock

import pytest
from dbt_bronzeguard import bridge
from harness import BINARY, LATEST_WINS, ONLY_GUARDED, REPOSITORY

on_duckdb = pytest.mark.engines("duckdb")
BUILT = [(1, "Ada")]
FAULTY_BINARY = """#!/usr/bin/env bash
exec 3> >('{real}' "$@")
while read -r line; do
  case $line in *'"action": "{action}"'*) {fault};; esac
  printf '%s\\n' "$line" >&3
done
"""


@pytest.fixture
def declared(project):
    project.source("customers")
    project.model("customers", LATEST_WINS)
    project.model("guarded", ONLY_GUARDED)
    project.load("customers", "2026-01-01", BUILT)


@pytest.fixture
def pending(project, declared):
    project.run()
    project.load("customers", "2026-01-02", [(2, "Bo")])


def assert_run_stops(project, result, *words):
    assert not result.success and [word for word in words if word not in result.log] == [], result
    assert project.rows("customers", "id, name") == project.rows("guarded", "id, name") == BUILT


def assert_next_run_catches_up(project):
    project.run()
    assert project.rows("customers", "id, name") == project.rows("guarded", "id, name") == [*BUILT, (2, "Bo")]


def test_parallel_models_create_the_state_once_and_keep_to_their_own_rows(project):
    names = [f"table_{number}" for number in range(6)]
    for name in names:
        project.source(name)
        project.model(name, LATEST_WINS.replace("'customers'", f"'{name}'"))
    for day in (1, 2):
        for name in names:
            project.load(name, f"2026-01-0{day}", [(day, name)])
        project.run("--threads", "4")
    for name in names:
        assert project.rows(name, "id, name") == [(1, name), (2, name)]
    assert project.count("{state}.control_table") == len(names)
    assert project.rows("{state}.state_format") == [(3,)]


def test_commands_that_only_look_write_nothing(project, declared):
    rows = [{"id": 7, "name": "old", "batch_id": "1"}, {"id": 7, "name": "new", "batch_id": "2"}]
    unit_test = {
        "name": "latest_wins",
        "model": "customers",
        "overrides": {"macros": {"is_incremental": False}},
        "given": [{"input": "source('crm', 'customers')", "rows": rows}],
        "expect": {"rows": [{"id": 7, "name": "new"}]},
    }

    def look(*commands):
        before = project.contents()
        for command in commands:
            result = project.dbt(*command)
            assert result.success, result
        assert project.contents() == before
        return result

    look(["compile"], ["show", "-s", "customers"], ["run-operation", "bronzeguard.status"])
    assert project.tables(project.state) == []

    project.run()
    project.write("models/unit_tests.yml", {"unit_tests": [unit_test]})
    project.load("customers", "2026-01-02", [(2, "Bo")])
    assert project.cli("replay", "customers", "--from", "2026-01-01").code == 0
    assert "Bo" in look(["compile"], ["docs", "generate"], ["show", "-s", "customers"]).log
    assert look(["test"]).status == {"latest_wins": "pass"}
    assert project.count("{state}.control_table", "adhoc_run_time is not null") == 1
    assert_next_run_catches_up(project)


@pytest.mark.any_engine
def test_the_run_operation_gives_the_verdict_that_the_command_does(project, pending):
    def operation(*args):
        return project.dbt("run-operation", "bronzeguard.check", *args)

    safe = operation()
    assert safe.success and project.cli("check").stdout.strip() in safe.log, safe
    project.delete("customers", "2026-01-01")
    command, unsafe = project.cli("check", "-s", "guarded"), operation("--args", "{select: guarded}")
    assert (command.code, unsafe.success) == (1, False)
    assert " ".join(command.stdout.split()) in " ".join(unsafe.log.split())


def test_a_sql_error_in_a_hook_fails_the_model(project, pending):
    project.sql("alter table {state}.models rename column revision to mislaid")
    for options in ([], ["--full-refresh"]):
        result = project.dbt("run", *options)
        assert_run_stops(project, result, "bronzeguard")
        assert "revision" in result.message["guarded"].lower()
    project.sql("alter table {state}.models rename column mislaid to revision")
    assert_next_run_catches_up(project)


@on_duckdb
def test_a_binary_that_crashes_hangs_or_is_absent_fails_the_model(project, pending):
    for action, fault, words in [
        ("guard", "echo 'out of memory' >&2; kill -9 $$", ["without an answer", "out of memory"]),
        ("guard", "echo 'not the protocol'; exit", ["could not understand", "not the protocol"]),
        ("guard", "exec sleep 600", ["said nothing for 5 seconds", "BRONZEGUARD_TIMEOUT"]),
        ("record", "exit 0", ["without an answer"]),
    ]:
        program = project.write("faulty", FAULTY_BINARY.format(action=action, fault=fault, real=BINARY))
        program.chmod(0o755)
        env = {"BRONZEGUARD_BIN": program, "BRONZEGUARD_TIMEOUT": 5 if "sleep" in fault else None}
        result = project.dbt("run", "--full-refresh", env=env)
        assert result.status == {"customers": "error", "guarded": "error"}, result
        assert_run_stops(project, result, *words)
    absent = project.dbt("run", env={"BRONZEGUARD_BIN": project.root / "absent"})
    assert_run_stops(project, absent, "could not start", "Install bronzeguard again")
    assert_next_run_catches_up(project)


def test_a_process_serves_several_requests_and_is_replaced_if_it_dies_between_them():
    request = {"compile_time": {"adapter": "duckdb", "sql": "select 1", "sent": {"may_write": False}}}
    started = []
    with (
        mock.patch.dict(os.environ, BRONZEGUARD_BIN=str(BINARY)),
        mock.patch("subprocess.Popen", lambda *a, **k: started.append(Popen(*a, **k)) or started[-1]),
        bridge.reusing_processes(),
    ):
        answers = [bridge.converse(request, {}), bridge.converse(request, {})]
        assert len(started) == 1
        started[0].kill()
        answers.append(bridge.converse(request, {}))
    assert [json.loads(answer)["sql"] for answer in answers] == ["select 1"] * 3
    assert [process.poll() is None for process in started] == [False, False]


@on_duckdb
def test_macros_plugin_and_binary_of_different_versions_do_not_run(project, pending):
    with mock.patch("dbt_bronzeguard.bridge.PROTOCOL", 99):
        assert_run_stops(project, project.dbt("run"), "protocol", "99", "Install")

    macros = project.root / "dbt_packages/bronzeguard/macros"
    macros.unlink()
    shutil.copytree(REPOSITORY / "macros", macros)
    for file in macros.glob("*.sql"):
        file.write_text(re.sub(r"ask\(context, \d+", "ask(context, 99", file.read_text()))
    assert_run_stops(project, project.dbt("run"), "protocol 99", "bronzeguard init")


@on_duckdb
def test_a_dbt_that_lacks_what_the_plugin_uses_is_explained(project, pending, monkeypatch):
    with monkeypatch.context() as changed:
        changed.delattr("dbt.materializations.incremental.microbatch.MicrobatchBuilder.build_end_time")
        result = project.dbt("run", "--full-refresh")
    words = ["does not support dbt-core", "build_end_time", "1.10 to 1.12", "a newer bronzeguard"]
    assert_run_stops(project, result, *words)
    assert "Traceback" not in result.log
    assert_next_run_catches_up(project)

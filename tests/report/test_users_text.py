"""What users type can never start a workflow command in a CI log."""

import re

import pytest
from harness import ONLY_GUARDED

pytestmark = pytest.mark.any_engine
COMMANDS = "x\n::error::one\r  ::add-mask::two ##[error]three"


def assert_defused(printed):
    assert "two" in printed, printed
    assert not re.search(r"(^|[\r\n])\s*::|##\[", printed), printed


def test_a_reason_and_a_batch_id_stay_text(project):
    project.source("customers")
    project.model("customers", ONLY_GUARDED)
    project.load("customers", "2026-01-01", [(1, "Ada")])
    project.load("customers", COMMANDS, [(2, "Bo")])
    project.run()
    project.delete("customers", COMMANDS)

    assert_defused(project.dbt("run", "--full-refresh").log)
    assert_defused(project.cli("allow", "customers", "--reason", COMMANDS, "-v").output)
    for command in (["check"], ["check", "--format", "markdown"], ["status"], ["status", "--format", "html"]):
        assert_defused(project.cli(*command).output)
    assert_defused(project.dbt("run-operation", "bronzeguard.status").log)
    status = project.cli("status", "--format", "json")
    assert_defused(status.stdout)
    assert status.json["models"][0]["permits"][0]["reason"] == COMMANDS
    annotations = project.cli("check", "--format", "github").stdout.splitlines()
    assert [line.split(" ")[0] for line in annotations] == ["::warning", "1"]

    assert_defused(project.run("--full-refresh").log)
    assert project.rows("customers", "id") == [(1,)]


def test_a_wrong_argument_stays_text(project):
    for arguments in (["--format", COMMANDS], ["--target", COMMANDS]):
        result = project.cli("check", *arguments, manifest=False)
        assert result.code == 2
        assert_defused(result.output)

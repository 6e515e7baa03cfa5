"""How the binary behaves in a terminal and in a pipe."""

import contextlib
import os
import pty
import subprocess

import pytest
from harness import BINARY, ONLY_GUARDED, clean_environment, run_binary

pytestmark = pytest.mark.engines("duckdb")

ESCAPE = "\x1b["


@pytest.fixture
def refusing(project):
    project.declare("customers", bronze_load_strategy="truncate_insert", bronze_pipeline="legacy_elt")
    project.model("customers", ONLY_GUARDED)
    return project


def start(project, *args, env=None, **streams):
    environment = clean_environment(project.root, TERM="xterm", **env or {})
    return subprocess.Popen([BINARY, *args], cwd=project.root, env=environment, **streams)


def on_a_terminal(project, *args, env=None):
    ours, theirs = pty.openpty()
    with start(project, *args, env=env, stdout=theirs, stderr=theirs), open(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


def test_colour_is_only_for_a_terminal_and_never_under_no_color(refusing):
    check = ["check", "--offline", "--manifest", refusing.manifest()]
    assert ESCAPE in on_a_terminal(refusing, *check)
    for plain in (
        on_a_terminal(refusing, *check, env={"NO_COLOR": "1"}),
        refusing.cli(*check, manifest=False, env={"TERM": "xterm"}).output,
    ):
        assert "refused:" in plain and ESCAPE not in plain


def test_a_terminal_is_told_what_takes_long_and_a_pipe_is_not(refusing):
    slow_dbt = refusing.write("slow-dbt", "#!/bin/sh\nsleep 0.3\nexit 1\n")
    slow_dbt.chmod(0o755)
    env = {"BRONZEGUARD_DBT": slow_dbt}
    assert "dbt parse 0s" in on_a_terminal(refusing, "check", "--offline", env=env)
    assert refusing.cli("check", "--offline", manifest=False, env=env).stderr.startswith(
        "error: `dbt parse` failed"
    )


def test_stdout_holds_only_the_result_and_v_shows_the_sql(project):
    project.source("customers")
    project.model("customers", ONLY_GUARDED)
    quiet, verbose = (
        project.cli("status", "-s", "customers", "custmers", "--format=json", *v) for v in ([], ["-v"])
    )
    assert quiet.json == verbose.json
    assert quiet.stderr == "warning: No model is named custmers. Did you mean customers?\n"
    assert "select" in verbose.stderr and '"bronze"."customers"' in verbose.stderr


def test_a_closed_pipe_keeps_the_verdict(refusing):
    reader, writer = os.pipe()
    os.close(reader)
    check = ["check", "--offline", "-s", "customers", "nothing", "--manifest", refusing.manifest()]
    assert start(refusing, *check, stdout=writer, stderr=writer).wait() == 1
    assert start(refusing, "completions", "bash", stdout=writer, stderr=writer).wait() == 0
    os.close(writer)


def test_bash_completes_commands_options_and_formats(tmp_path):
    script = run_binary("completions", "bash", cwd=tmp_path).stdout

    def complete(*words):
        call = 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _bronzeguard "$1" "${@: -1}" "${@: -2:1}"'
        command = ["bash", "-s", "bronzeguard", *words]
        typed = f'{script}\n{call}; echo "${{COMPREPLY[@]}}"'
        return subprocess.run(command, input=typed, capture_output=True, text=True, check=True).stdout.split()

    assert complete("ch") == ["check"]
    assert complete("check", "--off") == ["--offline"]
    assert complete("status", "--format", "h") == ["html"]

"""Runs the real binary, in an environment that holds nothing of the developer's."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from double.client import LOOPBACK_ENV

from harness import dbt, engines, warm

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("BRONZEGUARD_BIN") or REPOSITORY / "target/debug/bronzeguard").resolve()
# Only a guard against a hung suite.
TIMEOUT_SECONDS = 600
_INHERITED = ("TMPDIR", "LANG", "LC_ALL", "SSL_CERT_FILE", "PYTHONDONTWRITEBYTECODE", "LLVM_PROFILE_FILE")
# A test that sets one of these is about which programs the binary finds, so it gets the real ones.
_FINDING_PROGRAMS = {"PATH", "PYTHONPATH", "BRONZEGUARD_DBT", "BRONZEGUARD_PYTHON"}


@dataclass
class CliResult:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def output(self):
        return self.stdout + self.stderr

    def __repr__(self):
        return f"exit code {self.code}\n--- stdout\n{self.stdout}--- stderr\n{self.stderr}"


def clean_environment(home, **extra):
    """The tests' dbt is on PATH and this checkout's plugin is importable. A value of None unsets."""
    # Every program that a test starts comes by here, and may want to open a DuckDB file.
    engines.DuckDb.release_file()
    environment = {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **LOOPBACK_ENV,
        "BRONZEGUARD_BIN": BINARY,
        "HOME": home,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONPATH": REPOSITORY / "python",
        "USER": "tester",
        **extra,
    }
    return {name: str(value) for name, value in environment.items() if value is not None}


def run_binary(*args, cwd, env=None, stdin=""):
    env = env or {}
    if dbt.SHORTCUTS and not _FINDING_PROGRAMS & env.keys():
        env = warm.programs() | env
    done = subprocess.run(
        [BINARY, *map(str, args)],
        cwd=cwd,
        env=clean_environment(cwd, **env),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert "panicked at" not in done.stderr, done.stderr
    return CliResult(done.returncode, done.stdout, done.stderr)

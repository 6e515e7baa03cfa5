"""The wheel, as a user gets it: installed outside the checkout, where it plays the demo."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import duckdb
import pytest
from harness import REPOSITORY, CliResult, clean_environment
from harness.binary import TIMEOUT_SECONDS

TOOLS = Path(sys.executable).parent


@pytest.fixture
def wheel(tmp_path):
    """`make test` builds it beforehand, since maturin briefly moves the binary that other tests run."""
    folder = os.environ.get("BRONZEGUARD_WHEELS")
    if not folder:
        folder = tmp_path / "wheels"
        build = [TOOLS / "maturin", "build", "--locked", "--profile", "dev", "--out", folder]
        subprocess.run(build, cwd=REPOSITORY, check=True)
    (built,) = Path(folder).resolve().glob("*.whl")
    return built


@pytest.fixture
def installed(wheel, tmp_path):
    """Runs a program of a new environment that holds the wheel and its `duckdb` extra alone."""
    programs = tmp_path / "environment/bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", programs.parent], check=True)
    install = [TOOLS / "uv", "pip", "install", "--quiet", "--python", programs / "python"]
    pins = REPOSITORY / "tests/requirements.txt"
    subprocess.run([*install, "--constraint", pins, f"{wheel}[duckdb]"], cwd=tmp_path, check=True)

    def run(program, *args, cwd=tmp_path, **env):
        # Python compiles what dbt imports once, which is far less than what is installed.
        env |= {
            "PATH": os.defpath,
            "PYTHONPATH": None,
            "BRONZEGUARD_BIN": None,
            "PYTHONDONTWRITEBYTECODE": None,
        }
        done = subprocess.run(
            [programs / program, *args],
            cwd=cwd,
            env=clean_environment(tmp_path, **env),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        return CliResult(done.returncode, done.stdout, done.stderr)

    return run


def undated(text):
    return re.sub(r"(--from|most recently on) \S+", r"\1 [now]", text)


def test_the_installed_wheel_plays_the_demo(installed, tmp_path, snapshot):
    # The user's own settings for dbt must not reach the demo.
    demo = installed("bronzeguard", "demo", "my demo", DBT_TARGET="prod", BRONZEGUARD_MODE="warn")
    assert demo.code == 0, demo
    snapshot(undated(str(demo)))
    refusal = (REPOSITORY / "README.md").read_text().split("```text\n")[1].split("```")[0]
    assert textwrap.indent(undated(refusal), " " * 6) in undated(demo.stdout)

    folder = tmp_path / "my demo"
    with duckdb.connect(folder / "shop.duckdb", read_only=True) as shop:
        files = f"read_csv('{folder}/landing/customers/*.csv', filename = true, all_varchar = true)"
        latest = f"""select customer_id, plan from {files}
                     qualify row_number() over (partition by customer_id order by filename desc) = 1"""
        built = "select customer_id, plan from analytics.customers"
        assert sorted(shop.sql(built).fetchall()) == sorted(shop.sql(latest).fetchall())
        assert shop.sql("select min(batch_id)::varchar from bronze.customers").fetchall() == [("2025-03-03",)]

    # dbt on its own finds the plugin, and the plugin the binary, with neither on PATH.
    rebuild = installed("dbt", "run", "--full-refresh", "-s", "plan_history", cwd=folder)
    assert rebuild.code == 1 and "refused: rebuilding plan_history" in rebuild.stdout, rebuild

    model = folder / "models/gold/daily_sales.sql"
    model.write_text("-- mine\n")
    again = installed("bronzeguard", "demo", "my demo")
    assert again.code == 2 and "daily_sales.sql was added or edited" in again.stderr, again
    assert model.read_text() == "-- mine\n"

"""`vars.yml`, `.env` and `DBT_ENGINE_` variables, which dbt's versions read differently.

Each case asks the dbt that is installed, and the command must agree. `make test-matrix` asks the others.
"""

import importlib.metadata
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import clean_environment, dbt, run_binary

pytestmark = pytest.mark.engines("duckdb")
VERSION = tuple(map(int, importlib.metadata.version("dbt-core").split(".")[:2]))
IS_DBT_2 = VERSION >= (2, 0)
IS_NEW = VERSION >= (1, 12)


def agreed_schema(project, *options, cwd=None, env=None):
    """The schema that dbt gives a model. The command must keep its state beside it."""
    cwd = cwd or project.root
    # So that the binary finds dbt for itself.
    env = {"PYTHONPATH": None, "DBT_PROFILES_DIR": project.root} | (env or {})
    if IS_DBT_2:
        program = Path(sys.executable).with_name("dbt")
        command = [program, "parse", "--no-version-check", *options]
        subprocess.run(command, cwd=cwd, env=clean_environment(cwd, **env), check=True)
    else:
        parsed = dbt.invoke(["parse", *options], cwd, clean_environment(cwd, **env))
        assert parsed.success, parsed
    manifest = project.root / "target/manifest.json"
    schema = json.loads(manifest.read_text())["nodes"]["model.shop.probe"]["alias"]
    status = run_binary("status", "-v", "--manifest", manifest, *options, cwd=cwd, env=env)
    assert status.code == 0, status
    assert set(re.findall(r"\w+_bronzeguard", status.stderr)) == {f"{schema}_bronzeguard"}, status
    return schema


@pytest.fixture(autouse=True)
def probe(project):
    project.write("packages.yml", {"packages": [{"local": "dbt_packages/bronzeguard"}]})
    project.write(
        "package-lock.yml", {"packages": [{"name": "bronzeguard", "local": "dbt_packages/bronzeguard"}]}
    )
    alias = "var('bronze_state_schema', target.schema).replace('_bronzeguard', '')"
    project.model("probe", f"{{{{ config(alias={alias}) }}}} select 1 as id")
    project.add_target("dev", schema="{{ env_var('CLIENT', 'unset') }}")
    project.add_target("prod", schema="prod")


def test_vars_yml_comes_after_the_command_line(project):
    project.write("vars.yml", {"vars": {"bronze_state_schema": "file_bronzeguard"}})
    assert agreed_schema(project) == ("file" if IS_NEW else "unset")
    if IS_NEW:
        assert agreed_schema(project, "--vars", "bronze_state_schema: flag_bronzeguard") == "flag"
        scoped = {
            "bronze_state_schema": "file_bronzeguard",
            "shop": {"bronze_state_schema": "own_bronzeguard"},
        }
        project.write("vars.yml", {"vars": scoped})
        assert agreed_schema(project) == "own"


def test_dotenv_comes_after_the_shell(project):
    project.write(".env", "# the client\nexport CLIENT='north'\n")
    assert agreed_schema(project) == ("north" if IS_NEW else "unset")
    if IS_NEW:
        assert agreed_schema(project, env={"CLIENT": "south"}) == "south"
        assert agreed_schema(project, cwd=project.root / "models") == ("unset" if IS_DBT_2 else "north")
        project.write(".env", "NOTE=two words\nCLIENT=north\n")
        assert agreed_schema(project) == ("unset" if IS_DBT_2 else "north")
        project.write(".env", "DBT_TARGET=prod\n")
        assert agreed_schema(project) == "prod"


def test_the_two_prefixes_of_dbts_variables(project):
    expected = "prod" if (1, 11) <= VERSION < (2, 0) else "unset"
    assert agreed_schema(project, env={"DBT_ENGINE_TARGET": "prod", "DBT_TARGET": "dev"}) == expected


def test_a_load_goes_to_the_database_in_dotenv(project, tmp_path):
    for database in ("shop", "other"):
        project.sql(
            f"attach if not exists '{tmp_path / database}.duckdb' as {database}",
            f"create schema if not exists {database}.bronze",
            f"create table {database}.bronze.customers (id integer, batch_id varchar, loaded_at timestamp)",
        )
    project.declare("customers")
    project.add_target("dev", path=f"{tmp_path}/{{{{ env_var('DATABASE', 'shop') }}}}.duckdb")
    project.write(".env", "DATABASE=other\n")
    project.write("a.csv", "id\n1\n")

    load = project.cli(
        "load", "crm.customers", "--batch", "a", "a.csv", manifest=False, env={"PYTHONPATH": None}
    )

    assert load.code == 0, load
    project.sql(f"attach '{tmp_path}/other.duckdb' as other")
    counts = [project.count(f"{database}.bronze.customers") for database in ("shop", "other")]
    assert counts == ([0, 1] if IS_NEW else [1, 0])

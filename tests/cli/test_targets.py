"""Every command acts on the target that was named, and reads vars and the environment as dbt does."""

import json
import shutil
import sys

import pytest
from harness import LATEST_WINS, ONLY_GUARDED, run_binary
from harness.project import HOOKS

pytestmark = pytest.mark.any_engine
NO_DBT = {"BRONZEGUARD_DBT": "false", "BRONZEGUARD_PYTHON": sys.executable}
NORTH, SOUTH = [(1, "north")], [(1, "south")]


def clients(project, schema):
    """Two clients' Bronze tables. The source's `schema` chooses between them."""
    for client in ("north", "south"):
        project.sql(
            f"create schema {client}",
            f"create table {client}.customers (id integer, name varchar, batch_id varchar)",
            f"insert into {client}.customers values (1, '{client}', 'a')",
        )
        project.add_target(client, schema=project.engine.schema)
    meta = {"bronze_load_strategy": "batch_replace"}
    tables = [{"name": "customers", "config": {"meta": meta}}]
    project.write("models/sources.yml", {"sources": [{"name": "crm", "schema": schema, "tables": tables}]})
    project.model("customers", LATEST_WINS)
    project.write("new.csv", "id,name\n2,new\n")


def saved(project, *options, env=None, origin=True):
    """A manifest that stays as it is. Without `origin`, as a dbt that has no plugin writes it."""
    manifest = json.loads(project.manifest(*options, env=env).read_text())
    if not origin:
        del manifest["metadata"]["env"]["bronzeguard"]
    return project.write("saved.json", json.dumps(manifest))


def load(project, manifest, *options, env=None):
    command = ["load", "crm.customers", "--batch", "a", "new.csv", "--manifest", manifest, *options]
    return project.cli(*command, manifest=False, env=env)


def bronze(project):
    return [project.rows(f"{client}.customers", "id, name") for client in ("north", "south")]


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("origin", [True, False], ids=["noted", "without-plugin"])
@pytest.mark.parametrize(
    ("schema", "north", "south"),
    [
        ("{{ target.name }}", (["-t", "north"], {}), (["-t", "south"], {})),
        ("{{ target.name }}", (["-t", "north"], {}), ([], {"DBT_TARGET": "south"})),
        ("{{ var('client') }}", (["--vars", "client: north"], {}), (["--vars", "client: south"], {})),
        ("{{ var('client', 'north') }}", ([], {}), (["--vars", "client: south"], {})),
        ("{{ env_var('CLIENT', 'north') }}", ([], {}), ([], {"CLIENT": "south"})),
    ],
    ids=["target", "target-variable", "var", "new-var", "environment"],
)
def test_a_manifest_serves_its_own_client_alone(project, schema, north, south, origin):
    clients(project, schema)
    manifest = saved(project, *north[0], env=north[1], origin=origin)

    refused = load(project, manifest, *south[0], env=south[1])
    assert refused.code == 2 and "the manifest was made for" in refused.stderr, refused
    assert bronze(project) == [NORTH, SOUTH]

    # With the plugin's note, dbt is not even started.
    loaded = load(project, manifest, *north[0], env=north[1] | (NO_DBT if origin else {}))
    assert (loaded.code, loaded.stderr) == (0, ""), loaded
    assert bronze(project) == [[(2, "new")], SOUTH]


def test_every_command_refuses_another_targets_manifest(project):
    clients(project, "{{ target.name }}")
    manifest = saved(project, "-t", "north")
    for command in (
        *("check", "check --offline", "status", "replay customers", "purge --apply", "ddl --apply"),
        *("allow customers --reason why", "restore customers", "clean --apply"),
    ):
        result = project.cli(*command.split(), "-t", "south", "--manifest", manifest, manifest=False)
        assert result.code == 2 and "made for target north, not south" in result.stderr, result
    assert project.tables(project.state) == []
    unnamed = project.cli("check", "--offline", "--manifest", manifest, manifest=False)
    assert "on target north" in unnamed.stdout, unnamed


@pytest.mark.engines("duckdb")
def test_one_target_name_may_stand_for_two_databases_or_schemas(project, tmp_path):
    clients(project, "north")
    shutil.copy(project.engine.path, tmp_path / "other.duckdb")
    manifest = saved(project)
    for profile, words in [({"database": "other"}, '"other"'), ({"schema": "elsewhere"}, '"elsewhere"')]:
        project.add_target("dev", **{"schema": project.engine.schema} | profile)
        refused = load(project, manifest)
        assert refused.code == 2 and words in refused.stderr, refused
    assert bronze(project) == [NORTH, SOUTH]

    # Two files of one name hold tables of the same names, and the profile alone says which is opened.
    (tmp_path / "copy").mkdir()
    copy = shutil.copy(project.engine.path, tmp_path / "copy")
    project.add_target("dev", schema=project.engine.schema, path=copy)
    assert load(project, manifest).code == 0
    assert bronze(project) == [NORTH, SOUTH]
    project.sql(f"attach '{copy}' as the_copy")
    assert project.rows("the_copy.north.customers", "id, name") == [(2, "new")]


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("origin", [True, False], ids=["noted", "without-plugin"])
def test_a_project_may_name_its_own_schemas(project, origin):
    clients(project, "north")
    macro = "{% macro generate_schema_name(custom, node) %}{{ env_var('LAYER', 'silver') }}{% endmacro %}"
    project.write("macros/names.sql", macro)
    manifest = saved(project, "--vars", "day: 1", origin=origin)

    refused = load(project, manifest, env={"LAYER": "gold"})
    assert refused.code == 2 and '"silver"."customers" in it' in refused.stderr, refused
    assert bronze(project) == [NORTH, SOUTH]

    # Neither a var that names no table nor a newer model makes it another target's.
    project.model("newer", ONLY_GUARDED)
    assert load(project, manifest, "--vars", "day: 2").code == 0
    assert bronze(project) == [[(2, "new")], SOUTH]


def test_a_retention_of_another_client_purges_nothing(project):
    project.source("customers", bronze_retention_days="{{ var('days') }}")
    project.load("customers", "2026-01-01", NORTH)
    purge = ["purge", "--apply", "--as-of", "2026-02-01", "--manifest", saved(project, "--vars", "days: 7")]

    refused = project.cli(*purge, "--vars", "days: 365", manifest=False)
    assert refused.code == 2 and "other bronze_ settings" in refused.stderr, refused
    assert project.count("{bronze}.customers") == 1
    assert project.cli(*purge, "--vars", "days: 7", manifest=False).code == 0
    assert project.count("{bronze}.customers") == 0


@pytest.mark.engines("duckdb")
def test_without_dbt_a_doubtful_manifest_goes_by_its_schema(project):
    clients(project, "{{ target.name }}")
    for client in ("north", "south"):
        project.add_target(client)
    manifest = saved(project, "-t", "north", origin=False)

    refused = load(project, manifest, "-t", "south", env=NO_DBT)
    assert refused.code == 2 and "could not confirm" in refused.stderr, refused
    assert bronze(project) == [NORTH, SOUTH]
    loaded = load(project, manifest, "-t", "north", env=NO_DBT)
    assert loaded.code == 0 and "does not say which target" in loaded.stderr, loaded
    assert bronze(project) == [[(2, "new")], SOUTH]


def test_a_manifest_keeps_no_trace_of_a_secret_var(project):
    project.source("customers")
    variables = {"db_password": "hunter2", "when": {"b": [1.5, None, "é\n"], "a": True}}
    manifest = saved(project, "--vars", json.dumps(variables))
    assert (
        json.loads(json.loads(manifest.read_text())["metadata"]["env"]["bronzeguard"])["vars"]["db_password"]
        is None
    )
    status = run_binary(
        "status",
        "--vars",
        json.dumps(variables),
        "--manifest",
        manifest,
        cwd=project.root,
        env=project.env | NO_DBT,
    )
    assert status.code == 0, status


# Vars


def state_schemas(project):
    schemas = project.rows("information_schema.tables", "lower(table_schema)", "lower(table_name) = 'models'")
    return [schema for (schema,) in schemas]


def in_a_package(project, name):
    project.write("dbt_packages/core/dbt_project.yml", {"name": "core"})
    project.write(f"dbt_packages/core/models/{name}.sql", LATEST_WINS)
    project.configure(models=HOOKS)


def test_vars_under_the_projects_name_give_one_state(project):
    project.source("customers")
    project.model("customers", LATEST_WINS)
    in_a_package(project, "packaged")
    project.configure(vars={"shop": {"client": "north", "bronze_state_schema": "{{ var('client') }}_state"}})
    project.load("customers", "2026-01-01", NORTH)
    project.run()
    assert project.dbt("run-operation", "bronzeguard.replay", "--args", "{select: customers}").success
    assert project.cli("replay", "packaged").code == 0

    assert state_schemas(project) == ["north_state"]
    assert project.count("north_state.control_table", "adhoc_run_time is not null") == 2
    project.run()
    assert project.count("north_state.control_table", "adhoc_run_time is not null") == 0


@pytest.mark.engines("snowflake")
def test_the_end_of_a_run_frees_claims_where_the_hooks_took_them(project):
    project.source("customers")
    project.configure(vars={"shop": {"bronze_state_schema": "scoped_state"}})
    project.model("customers", LATEST_WINS.replace("select *", "select *, no_such_column"))
    project.load("customers", "2026-01-01", NORTH)
    assert project.dbt("run").status == {"customers": "error"}

    assert state_schemas(project) == ["scoped_state"]
    assert project.rows("scoped_state.models", "claimed_by") == [(None,)]


def test_vars_under_our_name_are_ignored_everywhere_and_said_to_be(project):
    project.source("customers")
    project.model("customers", LATEST_WINS)
    project.configure(vars={"bronzeguard": {"bronze_state_schema": "ours"}})
    project.run()

    assert state_schemas(project) == [project.state.lower()]
    for result in (project.cli("status"), project.cli("lint", manifest=False)):
        assert result.code == 0 and "is ignored under vars.bronzeguard" in result.output, result


def test_a_state_for_one_package_stops_the_command(project):
    project.source("customers")
    in_a_package(project, "packaged")
    project.configure(vars={"core": {"bronze_state_schema": "theirs"}})
    refused = project.cli("replay", "packaged")
    assert refused.code == 2 and "is set under core" in refused.stderr, refused
    assert state_schemas(project) == []

    project.configure(vars={"core": {"bronze_backup_days": 0}})
    assert project.cli("replay", "packaged").code == 0

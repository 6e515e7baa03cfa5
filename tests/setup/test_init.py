"""`init`, on a project that was not written for bronzeguard."""

import shutil

import pytest
import yaml
from harness import ONLY_GUARDED, REPOSITORY, run_binary
from harness.project import HOOKS

THEIR_PROJECT = """\
# Owned by the data platform team.
name: 'shop'
profile: shop   # see profiles.yml

models:
  shop:
    # Auditors read this table.
    +post-hook: "insert into {{ target.schema }}.audit values ('{{ this.name | lower }}')"
    +materialized: view
"""
THEIR_PACKAGES = "packages:\n  # Shared with finance.\n  - local: libs/utils\n"


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def theirs(project):
    """Built once, before anyone had heard of bronzeguard."""
    shutil.rmtree(project.root / "dbt_packages")
    project.write("dbt_project.yml", THEIR_PROJECT)
    project.sql("create table audit (model varchar)")
    project.source("customers")
    project.model("customers", ONLY_GUARDED)
    project.load("customers", "2026-01-01", [(1, "Ada"), (2, "Bo")])
    project.load("customers", "2026-01-02", [(3, "Cy")])
    project.run()
    return project


@pytest.fixture
def init(tmp_path):
    """Runs `init --offline` over some files, with neither dbt nor a profile."""

    def run(contents, *args):
        for path, content in contents.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(content.encode())
        return run_binary("init", "--offline", *args, cwd=tmp_path, env={"PATH": ""})

    return run


def test_an_existing_table_is_guarded_from_the_first_command(theirs, snapshot):
    theirs.write("packages.yml", THEIR_PACKAGES)
    theirs.write("libs/utils/dbt_project.yml", {"name": "utils"})
    assert theirs.dbt("deps").success

    result = theirs.cli("init", manifest=False)
    assert result.code == 0, result
    snapshot(result, per_engine=True)

    assert theirs.dbt("deps").success
    theirs.delete("customers", "2026-01-01")
    rebuild = theirs.dbt("run", "--full-refresh")
    assert "would lose 2 rows" in rebuild.message["customers"]
    theirs.run("--target-path", "target")
    assert theirs.rows("customers", "id") == [(1,), (2,), (3,)]
    assert theirs.rows("audit") == [("customers",), ("customers",)]

    before = files(theirs.root)
    again = theirs.cli("init", "--manifest", "target/manifest.json", manifest=False)
    assert again.stdout.startswith("The macros and hooks are in place.\n"), again
    assert files(theirs.root) == before
    assert theirs.cli("check").code == 1


@pytest.mark.engines("duckdb")
def test_a_second_init_records_a_source_that_was_declared_since(theirs):
    theirs.declare("customers", bronze_load_strategy=None, bronze_timestamp_column=None)
    assert theirs.cli("init", manifest=False).code == 0
    assert theirs.count("{state}.batch_ledger") == 0
    theirs.declare("customers")
    assert "Recorded 1 existing table" in theirs.cli("init").stdout
    assert theirs.rows("{state}.batch_ledger", "batch") == [("2026-01-01",), ("2026-01-02",)]
    assert "Recorded" not in theirs.cli("init").stdout


@pytest.mark.engines("duckdb")
def test_a_dry_run_proposes_declarations_and_changes_nothing(theirs, snapshot):
    theirs.sql('create table {bronze}.events (id int, "_Load_Id" varchar, _loaded_at timestamp)')
    theirs.sql("create table {bronze}.countries (code varchar)")
    tables = [{"name": name} for name in ("events", "countries", "absent", "unused")]
    theirs.write("models/web.yml", {"sources": [{"name": "web", "schema": theirs.bronze, "tables": tables}]})
    theirs.model("staged", "select 1 from {{ source('web', 'events') }}, {{ source('web', 'countries') }}")
    theirs.model(
        "visits",
        "select 1 from {{ ref('staged') }}, {{ source('web', 'absent') }}",
        materialized="incremental",
    )
    manifest = theirs.manifest()
    before = files(theirs.root)

    result = theirs.cli("init", "--dry-run", "--manifest", manifest, manifest=False)
    snapshot(result)
    assert files(theirs.root) == before
    assert theirs.tables(theirs.state) == []

    proposal = result.stdout[result.stdout.index("# models/web.yml") : result.stdout.index("Next")]
    (source,) = yaml.safe_load(proposal)["sources"]
    assert [table["config"]["meta"]["bronze_load_strategy"] for table in source["tables"]] == [None] * 3


def test_the_macros_are_the_ones_that_the_binary_was_built_with(init, tmp_path):
    assert init({"dbt_project.yml": THEIR_PROJECT}).code == 0
    older = {"vendor/bronzeguard/macros/guard.sql": "old", "vendor/bronzeguard/macros/gone.sql": "old"}
    assert "write vendor/bronzeguard" in init(older).stdout
    assert files(tmp_path / "dbt_packages/bronzeguard/macros") == files(REPOSITORY / "macros")
    assert run_binary("lint", cwd=tmp_path).code == 0


def test_a_file_saved_on_windows_stays_as_it_was_saved(init, tmp_path):
    saved = "\ufeff" + THEIR_PROJECT.replace("Owned", "Géré").replace("\n", "\r\n")
    assert init({"dbt_project.yml": saved}).code == 0
    edited = (tmp_path / "dbt_project.yml").read_bytes().decode()
    assert edited.startswith("\ufeff# Géré") and edited.count("\n") == edited.count("\r\n")
    assert yaml.safe_load(edited)["models"]["shop"]["+post-hook"] == [
        "{{ bronzeguard.record() }}",
        yaml.safe_load(saved)["models"]["shop"]["+post-hook"],
    ]


def test_the_project_s_own_arrangements_are_kept_to(init, tmp_path):
    project = "name: shop\npackages-install-path: .deps\n"
    hooks = "pre_hook='{{ bronzeguard.guard() }}', post_hook='{{ bronzeguard.record() }}'"
    contents = {"dependencies.yml": THEIR_PACKAGES, "models/first.sql": f"{{{{ config({hooks}) }}}} select 1"}
    assert init({"dbt_project.yml": project} | contents).code == 0
    assert (tmp_path / "dbt_project.yml").read_text() == project
    assert "local: vendor/bronzeguard" in (tmp_path / "dependencies.yml").read_text()
    assert (tmp_path / ".deps/bronzeguard/macros").is_dir()
    assert not (tmp_path / "packages.yml").exists()


def test_a_package_that_comes_from_git_is_not_listed_twice(init, tmp_path):
    listed = "packages:\n  - git: https://example.com/bronzeguard.git\n    revision: v0.0.1\n"
    result = init({"dbt_project.yml": THEIR_PROJECT, "packages.yml": listed})
    assert (result.code, (tmp_path / "packages.yml").read_text()) == (0, listed)
    assert "does not hold the macros of version" in result.stderr
    assert not (tmp_path / "vendor").exists()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"packages.yml": "packages:\n\t- local: a"}, "packages.yml: line 2: this is not valid YAML"),
        ({"vendor/bronzeguard/notes.txt": "mine"}, "vendor/bronzeguard holds something else"),
        ({"dbt_project.yml": "name: shop\npackages-install-path: ./vendor/"}, "dbt deps empties"),
        ({"dbt_project.yml": "profile: shop"}, "gives the project no name"),
        ({"dbt_project.yml": "name: shop\nseeds: &all {}\nmodels: *all"}, "under models.shop yourself"),
    ],
)
def test_what_cannot_be_done_safely_changes_nothing(init, tmp_path, contents, cause):
    contents = {"dbt_project.yml": THEIR_PROJECT} | contents
    result = init(contents)
    assert result.code == 2 and cause in result.stderr, result
    assert files(tmp_path) == {path: text.encode() for path, text in contents.items()}


@pytest.mark.engines("duckdb")
def test_a_source_that_is_declared_after_init_is_recorded_by_the_next_run(theirs):
    theirs.model("customers", "select id from {{ source('crm', 'customers') }}", materialized="incremental")
    theirs.run("--full-refresh")
    theirs.declare("customers", bronze_load_strategy=None, bronze_timestamp_column=None)
    first = theirs.cli("init", "--manifest", theirs.manifest(), manifest=False)
    assert "Next, once they are declared: bronzeguard init" in first.stdout

    theirs.declare("customers")
    theirs.run()
    theirs.delete("customers", "2026-01-01")
    (model,) = theirs.cli("check", "--format=json").json["models"]
    assert (model["verdict"], model["findings"][0]["batches"]) == ("unsafe", ["2026-01-01"])


@pytest.mark.any_engine
@pytest.mark.parametrize("idle_hooks", [{}, {"shop": HOOKS}], ids=["first", "after-an-older-init"])
def test_models_that_are_all_in_a_package_get_the_hooks(project, idle_hooks):
    shutil.rmtree(project.root / "dbt_packages")
    project.configure(models=idle_hooks)
    project.source("customers")
    for name in ("core", "utils"):
        project.write(f"libs/{name}/dbt_project.yml", {"name": name})
    project.write("libs/core/models/customers.sql", ONLY_GUARDED)
    project.write("packages.yml", {"packages": [{"local": "libs/core"}, {"local": "libs/utils"}]})

    assert project.cli("init", "--offline", manifest=False).code == 0
    assert "are in place" in project.cli("init", "--offline", manifest=False).stdout

    models = yaml.safe_load((project.root / "dbt_project.yml").read_text())["models"]
    assert models == idle_hooks | {"core": HOOKS}
    assert project.dbt("deps").success
    project.load("customers", "2026-01-01", [(1, "Ada")])
    project.run()
    project.delete("customers", "2026-01-01")
    assert project.dbt("run", "--full-refresh").status == {"customers": "error"}
    assert project.rows("customers", "id") == [(1,)]


def test_a_packages_models_are_left_alone_beside_the_projects_own(init, tmp_path):
    package = {
        "dbt_packages/core/dbt_project.yml": "name: core",
        "dbt_packages/core/models/a.sql": "select 1",
    }
    assert init(package | {"dbt_project.yml": "name: shop\n", "models/b.sql": "select 1"}).code == 0
    assert yaml.safe_load((tmp_path / "dbt_project.yml").read_text())["models"] == {"shop": HOOKS}


@pytest.mark.any_engine
def test_a_table_with_only_a_load_time_is_not_called_a_lookup(project):
    project.sql("create table {bronze}.clicks (id integer, loaded_at timestamp)")
    project.write(
        "models/web.yml",
        {"sources": [{"name": "web", "schema": project.bronze, "tables": [{"name": "clicks"}]}]},
    )
    project.model("clicks", "select * from {{ source('web', 'clicks') }}", materialized="incremental")

    advice = project.cli("init", "--dry-run").stdout

    assert "leave this table undeclared" in advice and "bronze_lookup" not in advice, advice


@pytest.mark.any_engine
def test_snapshots_get_the_hooks_once_there_are_any(project):
    def hooks():
        assert project.cli("init", "--offline", manifest=False).code == 0
        return yaml.safe_load((project.root / "dbt_project.yml").read_text()).get("snapshots")

    shutil.rmtree(project.root / "dbt_packages")
    project.source("customers")
    project.model("customers", ONLY_GUARDED)
    assert hooks() is None

    config = {"unique_key": "id", "strategy": "check", "check_cols": ["name"]}
    versions = {"name": "versions", "relation": "source('crm', 'customers')", "config": config}
    project.write("snapshots/versions.yml", {"snapshots": [versions]})
    assert hooks() == hooks() == {"shop": HOOKS}

    project.load("customers", "2026-01-01", [(1, "Ada")])
    built = project.dbt("snapshot")
    assert built.success, built
    assert project.rows("versions", "id, name") == [(1, "Ada")]

"""A selection means what it means to dbt: ours is compared with `dbt ls` on generated graphs."""

import json
import random

import pytest
from dbt.cli.main import dbtRunner
from harness.dbt import forget_repeated_flags

pytestmark = pytest.mark.engines("duckdb")

SELECTIONS_PER_GRAPH = 50
FOLDERS = ["", "silver/", "silver/crm/", "gold/", "gold/silver/"]
TAGS = ["daily", "day", "pii", "Daily"]
MATERIALIZATIONS = ["incremental"] * 3 + ["view", "table", "ephemeral"]
SOURCES = {"crm": ["customers", "orders"], "erp": ["orders"]}
# Beside plain names: one that is a folder's, one that is the package's, and one with a dot in it.
MODELS = ["silver", "shop", "a.b", *(f"m{number}" for number in range(15))]
CRITERIA = [
    *MODELS * 2,
    *["*", "shop.*", "gold", "gold.*", "silver.crm", "shop.gold.silver", "a", "fqn:m3", "nothing"],
    *["priced", "priced.v1", "priced_v2", "countries", "history", "extra", "borrowed", "report"],
    *[f"tag:{tag}" for tag in [*TAGS, "da*", "d?y"]],
    *["models/silver", "path:models/gold/", "path:models/*/crm", "./models/gold", "path:models/m1*.sql"],
    *["path:models/properties.yml", "path:seeds", "package:extra", "package:this"],
    *["source:crm", "source:erp.orders", "source:*.orders", "source:shop.crm.customers", "source:*"],
    *["config.materialized:incremental", "config.materialized:view"],
]
OPERATORS = ["{}", "{}", "{}+", "+{}", "+{}+", "@{}", "1+{}", "{}+1", "2+{}+2", "{}+0"]
NO_DBT = {"BRONZEGUARD_DBT": "/nonexistent/dbt"}


def generate(project, chance):
    """Models in layers, with the other kinds of node that `+` and `@` pass through."""

    def tags():
        return chance.sample(TAGS, chance.randint(0, 2))

    def write(path):
        parents = chance.sample(inputs, chance.randint(1, 2))
        config = f"materialized={chance.choice(MATERIALIZATIONS)!r}, tags={tags()}"
        selects = " union all ".join(f"select * from {{{{ {parent} }}}}" for parent in parents)
        project.write(path, f"{{{{ config({config}) }}}} {selects}")

    def tested(name):
        other = {"arguments": {"to": f"ref('{chance.choice(MODELS)}')", "field": "id"}}
        test = {"relationships": other | {"config": {"tags": tags()}}}
        return {"name": name, "columns": [{"name": "id", "data_tests": [test]}]}

    inputs = [f"source('{source}', '{table}')" for source, tables in SOURCES.items() for table in tables]
    inputs += ["ref('countries')", "ref('history')", "ref('borrowed')", "ref('priced', v=1)"]
    for name in chance.sample(MODELS, len(MODELS)):
        write(f"models/{chance.choice(FOLDERS)}{name}.sql")
        inputs.append(f"ref('{name}')")
    write("models/gold/priced_v2.sql")
    project.write("models/priced_v1.sql", "select * from {{ source('erp', 'orders') }}")
    project.write("models/disabled.sql", "{{ config(enabled=false) }} select * from {{ ref('m1') }}")
    project.write("seeds/countries.csv", "id\n1\n")
    project.write("dbt_packages/extra/dbt_project.yml", {"name": "extra", "model-paths": ["lent"]})
    project.write("dbt_packages/extra/lent/borrowed.sql", "{{ config(tags='daily') }} select 1 as id")
    snapshot = {"unique_key": "id", "strategy": "check", "check_cols": "all"}
    shown = [f"ref('{name}')" for name in chance.sample(MODELS, 2)]
    properties = {
        "sources": [
            {"name": source, "config": {"tags": tags()}, "tables": [{"name": table} for table in tables]}
            for source, tables in SOURCES.items()
        ],
        "models": [
            {"name": "priced", "versions": [{"v": 1}, {"v": 2}]},
            *map(tested, chance.sample(MODELS, 4)),
        ],
        "snapshots": [{"name": "history", "relation": "source('crm', 'orders')", "config": snapshot}],
        "exposures": [{"name": "report", "type": "dashboard", "owner": {"name": "bi"}, "depends_on": shown}],
    }
    project.write("models/properties.yml", properties)


def selection(chance):
    def words(most):
        def term():
            return chance.choice(OPERATORS).format(chance.choice(CRITERIA))

        return [
            ",".join(term() for _ in range(chance.choice([1, 1, 2]))) for _ in range(chance.randint(1, most))
        ]

    select = ["--select", *chance.choice([words(3), [" ".join(words(2))]])]
    exclude = ["--exclude", *words(2)]
    return chance.choice([select] * 4 + [select + exclude] * 2 + [exclude])


def lister(project):
    """`dbt ls`, with the project parsed once."""
    parsed = project.dbt("parse")
    assert parsed.success, parsed
    runner = dbtRunner(manifest=parsed.result)
    folders = [f"--{name}={project.root}" for name in ("project-dir", "profiles-dir", "log-path")]
    fixed = ["--resource-type=model", "--output=json", "--output-keys=unique_id", "--no-write-json"]
    quiet = ["--log-level=none", "--log-level-file=none"]

    def listed(*arguments):
        forget_repeated_flags()
        outcome = runner.invoke(["ls", *folders, *fixed, *quiet, *arguments])
        assert outcome.success, outcome.exception
        return sorted(json.loads(line)["unique_id"] for line in outcome.result)

    return listed


def checked(project, *arguments, env=None):
    manifest = project.root / "target/manifest.json"
    result = project.cli(
        "check", "--offline", "--format=json", f"--manifest={manifest}", *arguments, manifest=False, env=env
    )
    if "no model" in result.stderr and result.code == 2:
        return []
    assert result.stdout, (arguments, result)
    return sorted(model["unique_id"] for model in result.json["models"])


@pytest.mark.parametrize("seed", range(3))
def test_common_forms_are_resolved_as_dbt_resolves_them_without_starting_it(project, seed):
    chance = random.Random(seed)
    generate(project, chance)
    listed = lister(project)
    outcomes = set()
    for _ in range(SELECTIONS_PER_GRAPH):
        arguments = selection(chance)
        expected = listed(*arguments)
        assert checked(project, *arguments, env=NO_DBT) == expected, arguments
        outcomes.add(tuple(expected))
    assert len(outcomes) > SELECTIONS_PER_GRAPH / 2, "the selections are too much alike to show anything"


def test_a_default_selector_and_rarer_forms_are_left_to_dbt(project):
    generate(project, random.Random(0))
    usual = {"name": "usual", "default": True, "definition": "tag:daily"}
    project.write("selectors.yml", {"selectors": [usual]})
    listed = lister(project)
    for arguments in [[], ["--select", "+exposure:report", "m1*", "--exclude", "m11"]]:
        expected = listed(*arguments)
        assert 0 < len(expected) < len(listed("--select", "*"))
        assert checked(project, *arguments) == expected
    assert checked(project, "--exclude", "m1", env=NO_DBT) == listed("--exclude", "m1")

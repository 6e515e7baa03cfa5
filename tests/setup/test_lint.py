"""`lint`, with neither dbt nor a warehouse within reach."""

import textwrap

import pytest
from harness import run_binary

PROJECT = """\
name: shop
models:
  shop:
    +pre-hook: "{{ bronzeguard.guard() }}"
    +post-hook: "{{ bronzeguard.record() }}"
"""
SOURCES = """\
sources:
  - name: crm
    config:
      meta:
        bronze_load_strategy: append
    tables:
      - name: customers
"""


@pytest.fixture
def lint(tmp_path):
    def run(files, *args, under=""):
        for path, content in ({"dbt_project.yml": PROJECT, "models/sources.yml": SOURCES} | files).items():
            file = tmp_path / under / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return run_binary("lint", *args, cwd=tmp_path / under, env={"PATH": ""})

    return run


def test_every_problem_is_reported_at_once(lint, snapshot):
    files = {
        "dbt_project.yml": """\
            name: shop
            vars:
              bronze_backup_days: a week
            models:
              shop:
                +pre-hook: "{{ bronzeguard.guard() }}"
                silver:
                  +bronze_guard: false
                  +meta: {bronze_missing_history: kepp}
            """,
        "models/sources.yml": """\
            sources:
              - name: crm
                meta:
                  bronze_retention_days: 180
                tables:
                  - name: customers
                  - name: orders
                  - name: refunds
                    meta: {bronze_load_strategy: batch_replce}
                  - name: leads
                    meta: {bronze_load_strategy: truncate_insert}
                  - name: visits
                    meta: {bronze_load_stratgy: append, bronz_cadence: daily}
              - name: erp
                tables:
                  - name: ledger
                    config:
                      meta:
                        bronze_load_strategy: truncate_insert
                        bronze_pipeline: legacy_elt
                  - name: accounts
                    config:
                      bronze_lookup: true
            models:
              - name: customers
                config:
                  meta: {bronze_rehearse: [1], bronze_retention_days: 3}
            """,
    }
    result = lint(files)
    assert result.code == 1
    snapshot(result)


def test_yaml_as_people_write_it(lint):
    sources = """\
        x-bronze: &bronze
          bronze_load_strategy: BATCH_REPLACE
          bronze_retention_days: "{{ var('days', 30) }}"
          bronze_owner: the project's own key
        sources:
          - name: crm
            description: "a quoted text that goes on
          with too little indentation"
            meta:
              <<: *bronze
            tables:
              - name: customers
              - name: countries
                meta: {bronze_lookup: yes}
              - name: 2024
                config:
                  meta:
                    bronze_load_strategy: "{{ env_var('STRATEGY') }}"
              - name: retired
                config: {enabled: false, meta: {bronze_load_strategy: truncate_insert}}
        """
    windows = ("\ufeff" + textwrap.dedent(sources)).replace("\n", "\r\n").encode()
    result = lint({"models/sources.yml": windows, "models/empty.yml": ""}, "--strict")
    assert result.code == 0, result
    assert "3 source tables (3 declared)" in result.stdout


def test_meta_is_inherited_from_the_project_by_folder(lint):
    files = {
        "dbt_project.yml": PROJECT + "sources: {shop: {raw: {+meta: {bronze_load_strategy: append}}}}\n",
        "models/raw/a.yml": "sources: [{name: a, tables: [{name: t, meta: {bronze_cadence: daily}}]}]",
        "models/other/b.yaml": "sources: [{name: b, tables: [{name: t, meta: {bronze_cadence: daily}}]}]",
    }
    result = lint(files)
    assert "b.t: bronze_load_strategy is missing" in result.stdout
    assert (result.code, result.stdout.count("error:")) == (1, 1)


def test_a_warning_fails_only_when_strict(lint):
    files = {
        "models/sources.yml": SOURCES.replace(
            "append", "truncate_insert\n        bronze_pipeline: legacy_elt"
        )
    }
    assert "deprecated" in lint(files).stdout
    assert (lint(files).code, lint(files, "--strict").code) == (0, 1)


def test_a_key_that_lacks_a_word_gets_a_suggestion(lint):
    result = lint({"models/sources.yml": SOURCES.replace("bronze_load_strategy", "bronze_strategy")})
    assert "Did you mean bronze_load_strategy?" in result.stdout


def test_nothing_declared_is_said(lint):
    assert "no source table declares" in lint({"models/sources.yml": ""}).stdout


def test_hooks_may_be_adopted_a_model_at_a_time(lint):
    files = {
        "dbt_project.yml": "name: shop\n",
        "models/plain.sql": "select 1",
        "models/guarded.sql": "{{ config(pre_hook='{{ bronzeguard.guard() }}') }} select 1",
        "models/m.yml": "models: [{name: guarded, config: {post_hook: ['{{ bronzeguard.record() }}']}}]",
    }
    assert lint(files).code == 0
    result = lint(files | {"models/reader.sql": "select * from {{ bronzeguard.read(ref('guarded')) }}"})
    assert (result.code, result.stdout.count("error: reader: the ")) == (1, 2)


def test_swapped_hooks_are_missing_hooks(lint):
    swapped = PROJECT.replace("pre-", "x-").replace("post-", "pre-").replace("x-", "post-")
    result = lint({"dbt_project.yml": swapped, "models/a.sql": "select 1"})
    assert (result.code, result.stdout.count("hook is missing")) == (1, 2)


def test_only_what_dbt_reads_is_read(lint):
    files = {path: "a: [" for path in ("models/old/a.yml", "models/.#a.yml", "target/a.yml", "sql/a.yml")}
    files[".dbtignore"] = "old/\n"
    assert lint(files).code == 0
    assert "sql/a.yml:1" in lint(files | {"dbt_project.yml": PROJECT + "model-paths: [./sql]"}).stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a: [1", "not valid YAML"),
        (b"a: {{ env_var('A') }}", "put quotes around"),
        ("a: \xe9".encode("latin-1"), "not UTF-8"),
        (b"[" * 1_000_000, "limit is 128 levels"),
        (b"#" * 17_000_000, "limit of 16 MB"),
        (
            b"a0: &a0 x\n" + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(60)),
            "64 MB",
        ),
    ],
    ids=["syntax", "jinja", "encoding", "deep", "large", "aliases"],
)
def test_an_unreadable_file_is_not_a_pass(lint, content, message):
    result = lint({"models/bad.yml": content})
    assert (result.code, message in result.stdout, "models/bad.yml" in result.stdout) == (2, True, True), (
        result
    )
    assert len(result.stdout) < 1000


def test_annotations_start_at_the_repository(lint, tmp_path):
    (tmp_path / ".git").mkdir()
    result = lint({"models/sources.yml": SOURCES.replace("append", "5")}, "--format", "github", under="dbt")
    assert result.code == 1
    assert result.stdout.startswith(
        "::error file=dbt/models/sources.yml,line=5,title=bronzeguard lint::bronze_load"
    )

"""Plain models over Bronze tables that have a retention, and what a purge leaves of those."""

A, B, C = "2026-01-01", "2026-01-02", "2026-01-03"
ROWS = {A: [(1, "a"), (2, "a")], B: [(3, "b"), (4, "b")], C: [(5, "c"), (6, "c")]}

BY_BATCH = "batch_id > (select coalesce(max(batch_id), '') from {{ this }})"
BY_TIME = "loaded_at > (select coalesce(max(loaded_at), '2000-01-01') from {{ this }})"
BY_ID = "id > (select coalesce(max(id), 0) from {{ this }})"


def plain(project, name, where=BY_BATCH, columns="*", rows=None, **config):
    """A Bronze table, and a model of the same name with an is_incremental() filter."""
    project.source(name, bronze_retention_days=30)
    edit(project, name, where, columns, rows, **config)


def edit(project, name, where, columns="*", rows=None, **config):
    rows = rows or f"{{{{ source('crm', '{name}') }}}}"
    sql = f"select {columns} from {rows} {{% if is_incremental() %}} where {where} {{% endif %}}"
    project.model(name, sql, materialized="incremental", **config)


def load(project, tables, *batches, loaded_at=None):
    for table in tables.split():
        for batch in batches:
            project.load(table, batch, ROWS[batch], loaded_at)


def ids(project, table):
    return [id for (id,) in project.rows(table, "id")]


def purge(project):
    """What Bronze is left with. On the double the tasks purge, and must remove what the command would."""
    by_task = project.engine.name == "snowflake"
    result = project.cli("purge", "--format", "json", *([] if by_task else ["--apply"]))
    assert result.code == 0, result
    if by_task:
        assert project.cli("ddl", "--apply", "--no-clustering").code == 0
        for task in project.records("show tasks in schema shop.{state}"):
            project.sql(f"execute task {{state}}.{task['name']}")
    left = {}
    for source in result.json["sources"]:
        table = source["source"].removeprefix("crm.")
        left[table] = [batch for (batch,) in project.rows(f"{{bronze}}.{table}", "distinct batch_id")]
        assert len(left[table]) == source["kept_batches"] + len(source["spared"]), source
    return left


def warned(project):
    """By model, the warnings of `status --strict`, which must fail if there are any."""
    result = project.cli("status", "--strict", "--format", "json")
    warnings = dict(warning.split(": ", 1) for warning in result.json["warnings"])
    assert result.code == (1 if warnings else 0), result
    return warnings


def follow(project, advice):
    """Runs the command that ends a piece of advice."""
    project.run(*advice.split("dbt run ")[1].split())

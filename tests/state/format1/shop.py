"""The dbt project that the dumps belong to. Change it only together with them."""

COLUMNS = "id, name, batch_id"
NEWEST = "qualify row_number() over (partition by id order by batch_id desc) = 1"
PLAIN = f"""
select {COLUMNS} from {{{{ source('crm', 'customers') }}}}
{{% if is_incremental() %}} where batch_id > (select max(batch_id) from {{{{ this }}}}) {{% endif %}}
{NEWEST}
"""
READ = f"select {COLUMNS} from {{{{ bronzeguard.read(source('crm', 'customers')) }}}} {NEWEST}"
KEEP = {"meta": {"bronze_missing_history": "keep"}}


def cut_short(*runs, kinds=("plain", "read"), moments=("before_write", "after_write")):
    """The models whose last run died. A run is `run`, `rebuild` (with a permit) or `keep`."""
    return [f"{kind}_{run}_{moment}" for kind in kinds for run in runs for moment in moments]


def incremental(project, name, sql, **config):
    project.model(name, sql, **{"materialized": "incremental", "unique_key": "id"} | config)


def write(project):
    is_snowflake = project.engine.dialect == "snowflake"
    landing = "@shop.bronze.landing" if is_snowflake else "landing"
    project.declare("customers", bronze_location=landing + "/customers/{batch}", bronze_retention_days=2)
    project.declare("events", bronze_location=landing + "/events/{batch}", bronze_load_strategy="append")
    project.declare("plans", bronze_timestamp_column=None)

    for name in ("plain", "permitted", "plain_gave_up", *cut_short("run", "rebuild", kinds=["plain"])):
        incremental(project, name, PLAIN)
    for name in ("latest", "read_gave_up", *cut_short("run", "rebuild", kinds=["read"])):
        incremental(project, name, READ)
    for name in cut_short("keep", kinds=["plain"]):
        incremental(project, name, PLAIN, **KEEP)
    for name in ("kept", *cut_short("keep", kinds=["read"])):
        incremental(project, name, READ, **KEEP)

    events = f"select {COLUMNS} from {{{{ bronzeguard.read(source('crm', 'events'), exact=false) }}}}"
    incremental(project, "arrivals", events)
    incremental(project, "hashed", "select * from {{ bronzeguard.read(source('crm', 'plans')) }}")
    totals = "select batch_id, count(*) as total from {{ bronzeguard.read(ref('latest')) }} group by batch_id"
    incremental(project, "totals", totals, unique_key="batch_id")
    incremental(project, "plain_child", "select id from {{ ref('plain_gave_up') }}")
    incremental(project, "read_child", "select * from {{ bronzeguard.read(ref('read_gave_up')) }}")


def put(project, table, batch, rows):
    """Leaves a batch's file where `load` looks for it."""
    path = f"{table}/{batch}/a.csv"
    text = "id,name\n" + "".join(f"{id},{name}\n" for id, name in rows)
    if project.engine.dialect == "snowflake":
        project.sql("create stage if not exists {bronze}.landing")
        project.engine.put(f"bronze.landing/{path}", text.encode())
    else:
        project.write(f"landing/{path}", text)


def load(project, table, batch, rows):
    put(project, table, batch, rows)
    succeed(project, "load", f"crm.{table}", "--batch", batch)


def succeed(project, *args):
    result = project.cli(*args)
    assert result.code == 0, result
    return result

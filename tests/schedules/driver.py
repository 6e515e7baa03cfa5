"""Stands in for dbt: it calls the real hooks over the bridge, around the statements that dbt would send."""

import os
import uuid

from dbt_bronzeguard.bridge import converse
from dbt_bronzeguard.cells import result_of
from dbt_bronzeguard.memo import Memo

# Each point of a run is just after the first statement of this name, or is reached in `build`.
POINTS = {
    "stream": "create_stream",
    "drain": "drain_stream",
    "log": "latest_loads",
    "copy": "freeze_input",
    "note": "commit",
    "guard": None,
    "write": None,
    "delete": "delete_vanished_rows",
    "record": None,
}


def name_of(sql):
    """bronzeguard ends each of its statements with its name. Transactions begin and end by a bare word."""
    return sql.rpartition("/* bronzeguard: ")[2].removesuffix(" */")


class Crash(BaseException):
    """dbt is killed. No handler of errors may see this."""


class Invocation:
    """One dbt command, on a connection of its own.

    `reach(model, point)` is told of each point, and `rewrite(sql)` may change or fail each statement.
    """

    def __init__(self, engine, nodes, reach, rewrite):
        self.engine, self.nodes, self.reach, self.rewrite = engine, nodes, reach, rewrite
        self.id, self.memo = str(uuid.uuid4()), Memo()
        self.model, self.statements, self.in_transaction = None, 0, False

    def __enter__(self):
        self.connection = self.engine.connect()
        self.cursor = self.connection if self.engine.dialect == "duckdb" else self.connection.cursor()
        return self

    def __exit__(self, *_):
        # This rolls back what is open, and drops the temporary objects.
        self.connection.close()

    def compile(self, model, command="run"):
        relation = self.nodes[model.input]["relation_name"]
        call = {
            "relation": relation,
            "rendered": relation,
            "by": None,
            "exact": True,
            "is_incremental": False,
        }
        return model.sql.format(input=self.ask("read", call, model=model.id, command=command))

    def allow(self, model):
        sql = self.compile(model, "run-operation")
        arguments = {"select": model.name, "reason": "the schedule says so"}
        self.ask("allow", arguments, command="run-operation", compiled={model.id: sql})

    def build(self, model, sql, exists, full_refresh):
        """dbt's incremental materialization, with each adapter's default strategy."""
        self.model, self.statements = model, 0
        table, run = self.nodes[model.id]["relation_name"], {"model": model.id, "sql": sql}
        is_duckdb = self.engine.dialect == "duckdb"
        hook_sql = self.ask("guard", {"has_table": exists, "full_refresh": full_refresh}, **run)
        self.reach(model, "guard")
        if is_duckdb:
            self.execute("begin")
            self.in_transaction = True
        if hook_sql:
            self.execute(hook_sql)
        if not exists or (full_refresh and not is_duckdb):
            statements = [f"create {'' if is_duckdb else 'or replace transient '}table {table} as ({sql})"]
        elif full_refresh:
            statements = _swap(model, table, sql)
        else:
            statements = (_delete_insert if is_duckdb else _merge)(model, table, sql)
        for statement in statements:
            self.execute(statement)
        self.reach(model, "write")
        self.ask("record", {}, **run)
        self.reach(model, "record")
        if is_duckdb:
            self.execute("commit")
            self.in_transaction = False

    def ask(self, action, details, compiled=None, **run):
        engine = self.engine
        target = {"name": "dev", "type": engine.dialect, "database": engine.database, "schema": engine.schema}
        request = {
            "action": action,
            "details": details,
            "project": {"name": "shop", "target": target, "vars": {}, "nodes": self.nodes},
            "in_transaction": self.in_transaction,
            "run": {"invocation": self.id, "process": os.getpid(), "command": "run", **run},
        }
        services = {
            "sql": self.execute,
            "log": lambda _: None,
            "compile": lambda _: compiled,
            "recall": lambda key: self.memo.recall(self, key),
            "remember": lambda entry: self.memo.remember(*entry),
        }
        return converse(request, services)

    def execute(self, sql):
        self.cursor.execute(self.rewrite(sql))
        result = result_of(self.cursor)
        if self.model:
            self.statements += 1
            named = [point for point, name in POINTS.items() if name == name_of(sql)]
            for point in [str(self.statements), *named]:
                self.reach(self.model, point)
        return result


def _swap(model, table, sql):
    new, old = (f'{table[:-1]}__dbt_{suffix}"' for suffix in ("tmp", "backup"))
    return [
        f"create table {new} as ({sql})",
        f"alter table {table} rename to {model.name}__dbt_backup",
        f"alter table {new} rename to {model.name}",
        f"drop table {old}",
    ]


def _delete_insert(model, table, sql):
    new = f"{model.name}__dbt_tmp"
    return [
        f"create temporary table {new} as ({sql})",
        f"delete from {table} as dest where exists (select 1 from {new} as new where {_same_key(model)})",
        f"insert into {table} select * from {new}",
    ]


def _merge(model, table, sql):
    new = f"{table}__dbt_tmp"
    return [
        f"create or replace temporary view {new} as ({sql})",
        f"""merge into {table} as dest using {new} as new on {_same_key(model)}
            when matched then update set {", ".join(f"{name} = new.{name}" for name in model.columns)}
            when not matched then insert values ({", ".join(f"new.{name}" for name in model.columns)})""",
    ]


def _same_key(model):
    return " and ".join(f"new.{part} = dest.{part}" for part in model.key)

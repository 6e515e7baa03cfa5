"""Stands in for dbt: it calls the real hooks over the bridge, around the statements that dbt would send."""

import json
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
# What `read()` gives is the same for every run, and a process is a good part of a run's cost.
_READS = {}


def name_of(sql):
    """bronzeguard ends each of its statements with its name. Transactions begin and end by a bare word."""
    return sql.rpartition("/* bronzeguard: ")[2].removesuffix(" */")


class Crash(BaseException):
    """dbt is killed. No handler of errors may see this."""


class WriteFailed(Exception):
    """One of dbt's own statements failed."""


class Invocation:
    """One dbt command, on a connection of its own.

    `views` has the SQL of each view, by unique id.
    `reach(model, point)` is told of each point, and `rewrite(sql)` may change or fail each statement.
    `rewrite_note(json)` may change what one hook leaves for the next.
    """

    def __init__(self, engine, models, nodes, views, reach, rewrite, rewrite_note):
        self.engine, self.nodes, self.reach, self.rewrite = engine, nodes, reach, rewrite
        self.views, self.rewrite_note = views, rewrite_note
        self.models = {model.id: model for model in models}
        self.id, self.memo = str(uuid.uuid4()), Memo()
        self.model, self.in_transaction, self.warnings = None, False, []
        self._statements, self._written_at = 0, None

    def __enter__(self):
        self.connection = self.engine.connect()
        self.cursor = self.connection if self.engine.dialect == "duckdb" else self.connection.cursor()
        return self

    def __exit__(self, *_):
        # This rolls back what is open, as dbt does when a model fails, and drops the temporary objects.
        self.connection.close()

    def compile(self, model, is_incremental=False, command="run"):
        table, relation = (self.nodes[id]["relation_name"] for id in (model.id, model.input))
        if not model.read_sql:
            return model.plain_sql(relation, table if is_incremental else None)
        key = (table, model, command, *self.views.values())
        if key not in _READS:
            call = {"relation": relation, "rendered": relation, "by": model.by, "exact": True}
            _READS[key] = self.ask("read", call | {"is_incremental": False}, model=model.id, command=command)
        return model.read_sql.format(input=_READS[key])

    def allow(self, model):
        arguments = {"select": model.name, "reason": "the schedule says so"}
        self.ask("allow", arguments, command="run-operation")

    def build(self, model, exists, full_refresh, has_leftover):
        """dbt's incremental materialization, with each adapter's default strategy."""
        sql = self.compile(model, is_incremental=exists and not full_refresh)
        table, run = self.nodes[model.id]["relation_name"], {"model": model.id, "sql": sql}
        is_duckdb = self.engine.dialect == "duckdb"
        if has_leftover and is_duckdb:
            self.cursor.execute(_drop_backup(table))
        self.model, self.warnings, self._statements, self._written_at = model, [], 0, None
        hook_sql = self.ask("guard", {"has_table": exists, "full_refresh": full_refresh}, **run)
        self.reach(model, "guard")
        if is_duckdb:
            self._write("begin")
            self.in_transaction = True
        if hook_sql:
            self._write(hook_sql)
        if not exists or (full_refresh and not is_duckdb):
            statements = [f"create {'' if is_duckdb else 'or replace transient '}table {table} as ({sql})"]
        elif full_refresh:
            statements = _swap(model, table, sql)
        else:
            statements = (_delete_insert if is_duckdb else _merge)(model, table, sql)
        for statement in statements:
            self._write(statement, is_last=statement is statements[-1])
        self.reach(model, "write")
        hook_sql = self.ask("record", {}, **run)
        if hook_sql:
            self._write(hook_sql)
        self.reach(model, "record")
        if is_duckdb:
            self._write("commit")
            self.in_transaction = False
            if exists and full_refresh:
                self._write(_drop_backup(table))

    def ask(self, action, details, **run):
        engine, command = self.engine, run.get("command", "run")
        target = {"name": "dev", "type": engine.dialect, "database": engine.database, "schema": engine.schema}
        request = {
            "action": action,
            "details": details,
            "project": {"name": "shop", "target": target, "vars": {}, "nodes": self.nodes},
            "in_transaction": self.in_transaction,
            "run": {"invocation": self.id, "process": os.getpid(), "command": "run", **run},
        }

        def compiler(is_incremental):
            return lambda ids: {
                id: self.views.get(id) or self.compile(self.models[id], is_incremental, command) for id in ids
            }

        services = {
            "sql": self._execute,
            "log": lambda entry: self._log(*entry),
            "compile": lambda ids: {id: {"sql": sql} for id, sql in compiler(False)(ids).items()},
            "compile_to_read": compiler(is_incremental=False),
            "compile_incremental": compiler(is_incremental=True),
            "recall": lambda key: self.memo.recall(self, key),
            "recall_known": self.memo.recall_known,
            "remember": lambda entry: self._remember(*entry),
        }
        return converse(request, services)

    def _remember(self, key, value):
        self.memo.remember(key, json.loads(self.rewrite_note(json.dumps(value))))

    def _log(self, level, message):
        if level == "warning":
            self.warnings.append(message)

    def _execute(self, sql):
        self.cursor.execute(self.rewrite(sql))
        result = result_of(self.cursor)
        self._count(sql)
        return result

    def _write(self, sql, is_last=False):
        try:
            self.cursor.execute(self.rewrite(sql))
        except Exception as error:
            raise WriteFailed(str(error)) from None
        if is_last:
            self._written_at = self._statements + 1
            self.reach(self.model, "written")
        self._count(sql)

    def _count(self, sql):
        if not self.model:
            return
        self._statements += 1
        points = [str(self._statements), *(point for point, name in POINTS.items() if name == name_of(sql))]
        if self._written_at:
            points.append(f"write+{self._statements - self._written_at}")
        for point in points:
            self.reach(self.model, point)


def _swap(model, table, sql):
    new = f'{table[:-1]}__dbt_tmp"'
    return [
        f"create table {new} as ({sql})",
        f"alter table {table} rename to {model.name}__dbt_backup",
        f"alter table {new} rename to {model.name}",
    ]


def _drop_backup(table):
    return f'drop table if exists {table[:-1]}__dbt_backup" cascade'


def _delete_insert(model, table, sql):
    new = f"{model.name}__dbt_tmp"
    delete = f"delete from {table} as dest where exists (select 1 from {new} as new where {_same_key(model)})"
    return [
        f"create temporary table {new} as ({sql})",
        *([delete] if model.shape.key else []),
        f"insert into {table} select * from {new}",
    ]


def _merge(model, table, sql):
    new = f"{table}__dbt_tmp"
    merge = f"""merge into {table} as dest using {new} as new on {_same_key(model)}
        when matched then update set {", ".join(f"{name} = new.{name}" for name in model.columns)}
        when not matched then insert values ({", ".join(f"new.{name}" for name in model.columns)})"""
    return [
        f"create or replace temporary view {new} as ({sql})",
        merge if model.shape.key else f"insert into {table} select * from {new}",
    ]


def _same_key(model):
    return " and ".join(f"new.{part} = dest.{part}" for part in model.shape.key)

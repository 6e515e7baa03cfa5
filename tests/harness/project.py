"""A small dbt project in a temporary folder, with the warehouse behind it."""

import datetime
import textwrap

import yaml

from harness import dbt
from harness.binary import REPOSITORY, clean_environment, run_binary

HOOKS = {"+pre-hook": "{{ bronzeguard.guard() }}", "+post-hook": "{{ bronzeguard.record() }}"}
BRONZE_META = {"bronze_load_strategy": "batch_replace", "bronze_timestamp_column": "loaded_at"}
_PARSE_OPTIONS = ("--target", "-t", "--vars", "--profile")
_NOT_SOURCE = {"target", "logs", "dbt_packages", ".parsed"}


class Project:
    """The project `shop`, with both hooks on every model and the target `dev`."""

    def __init__(self, root, engine):
        self.root, self.engine = root, engine
        self.bronze = engine.bronze
        self.state = f"{engine.schema}_bronzeguard"
        self.env = dict(engine.environment)
        self._settings, self._targets, self._sources = {}, {}, {}
        self._parsed = None
        self._last_load = datetime.datetime(2026, 6, 1)
        self.configure(name="shop", profile="shop", models={"shop": HOOKS})
        self.add_target("dev", schema=engine.schema)
        package = root / "dbt_packages/bronzeguard"
        package.mkdir(parents=True)
        for name in ("dbt_project.yml", "macros"):
            (package / name).symlink_to(REPOSITORY / name)

    # The project's files

    def write(self, path, content):
        """Writes text, or anything else as YAML."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        file.write_text(textwrap.dedent(content) if is_text else yaml.safe_dump(content, sort_keys=False))
        return file

    def configure(self, **settings):
        """Sets top-level keys of dbt_project.yml: `vars={…}`, or `models={}` to remove the hooks."""
        self._settings |= settings
        self.write("dbt_project.yml", self._settings)

    def add_target(self, name, schema=None, database=None, **profile):
        """Adds or replaces a target, by default in the schema `<dev's schema>_<name>`."""
        schema = schema or f"{self.engine.schema}_{name}"
        output = self.engine.profile(database or self.engine.database, schema)
        self._targets[name] = output | {"threads": 4} | profile
        self.write("profiles.yml", {"shop": {"target": "dev", "outputs": self._targets}})

    def model(self, name, sql, **config):
        """Writes or replaces a model. `config` is added to any that the SQL has."""
        arguments = ", ".join(f"{key}={value!r}" for key, value in config.items())
        extra = f"\n{{{{ config({arguments}) }}}}" if config else ""
        self.write(f"models/{name}.sql", textwrap.dedent(sql) + extra)

    def source(self, name, columns="id integer, name varchar", **meta):
        """Creates a Bronze table with `batch_id` and `loaded_at` after `columns`, and declares it."""
        self.sql(f"create table {{bronze}}.{name} ({columns}, batch_id varchar, loaded_at timestamp)")
        self.declare(name, **meta)

    def declare(self, name, **meta):
        """Declares `source('crm', name)` with BRONZE_META and `meta`. None leaves a setting out."""
        meta = {key: value for key, value in (BRONZE_META | meta).items() if value is not None}
        self._sources[name] = {"name": name, "config": {"meta": meta}}
        source = {"name": "crm", "schema": self.bronze, "tables": list(self._sources.values())}
        self.write("models/sources.yml", {"version": 2, "sources": [source]})

    # Bronze, as another tool would change it

    def load(self, table, batch, rows, loaded_at=None):
        """Replaces a batch by a DELETE and an INSERT."""
        self.delete(table, batch)
        self.insert(table, batch, rows, loaded_at)

    def insert(self, table, batch, rows, loaded_at=None):
        """Adds rows to a batch. By default each load is a minute after the last, from 2026-06-01."""
        self._last_load += datetime.timedelta(minutes=1)
        stamped = [(*row, batch, loaded_at or self._last_load) for row in rows]
        values = ", ".join(f"({', '.join(map(self.literal, row))})" for row in stamped)
        if values:
            self.engine.execute([f"insert into {self.bronze}.{table} values {values}"])

    def delete(self, table, batch, where="true"):
        self.sql(f"delete from {{bronze}}.{table} where batch_id = {self.literal(batch)} and ({where})")

    # dbt and the binary

    def dbt(self, *args, env=None):
        return dbt.invoke(args, self.root, clean_environment(self.root, **self.env | (env or {})))

    def run(self, *args, env=None):
        """`dbt run`, which must succeed."""
        result = self.dbt("run", *args, env=env)
        assert result.success, result
        return result

    def cli(self, *args, manifest=True, env=None):
        """Runs the binary in the project. With `manifest=False` it starts dbt itself to get one."""
        if manifest:
            options = [
                part for at, arg in enumerate(args) if arg in _PARSE_OPTIONS for part in args[at : at + 2]
            ]
            args = (*args, "--manifest", self.manifest(*options, env=env))
        return run_binary(*args, cwd=self.root, env=self.env | (env or {}))

    def manifest(self, *options, env=None):
        """The path of a manifest of the project as it is now."""
        folders = [path for path in self.root.iterdir() if path.name not in _NOT_SOURCE]
        files = [file for path in folders for file in (path, *path.rglob("*"))]
        texts = {file: file.read_bytes() for file in files if file.suffix in (".sql", ".yml", ".yaml", ".py")}
        inputs = (options, self.env | (env or {}), texts)
        if inputs != self._parsed:
            cache = self.root / "target/partial_parse.msgpack"
            borrowed = ["--partial-parse-file-path", cache] if cache.exists() else []
            parsed = self.dbt("parse", "--target-path", ".parsed", *borrowed, *options, env=env)
            assert parsed.success, parsed
            self._parsed = inputs
        return self.root / ".parsed/manifest.json"

    # The warehouse

    def sql(self, *statements):
        """Runs the statements on one connection, and returns the rows of the last."""
        return self._execute(statements)[1]

    def records(self, statement):
        """Rows as dictionaries, with the column names in lower case."""
        columns, rows = self._execute([statement])
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def rows(self, table, columns="*", where="true"):
        """Sorted, with nulls last."""
        rows = self.sql(f"select {columns} from {table} where {where}")
        return sorted(rows, key=lambda row: [(cell is None, cell) for cell in row])

    def count(self, table, where="true"):
        return self.sql(f"select count(*) from {table} where {where}")[0][0]

    def columns(self, table):
        return self._execute([f"select * from {table} limit 0"])[0]

    def tables(self, schema=None):
        """The tables and views of a schema, by default the target's, sorted and in lower case."""
        schema = (schema or self.engine.schema).lower()
        names = self.rows(
            "information_schema.tables", "lower(table_name)", f"lower(table_schema) = '{schema}'"
        )
        return [name for (name,) in names]

    def exists(self, table):
        schema, _, name = self._expand(table).rpartition(".")
        return name.lower() in self.tables(schema)

    def contents(self):
        """Every row of the target's and the state's tables, to show that something wrote nothing."""
        names = [
            f"{schema}.{name}" for schema in (self.engine.schema, self.state) for name in self.tables(schema)
        ]
        return {name: sorted(map(repr, self.sql(f"select * from {name}"))) for name in names}

    def streams(self):
        """Snowflake's SHOW STREAMS for the state schema."""
        return self.records(f"show streams in schema {self.engine.database}.{{state}}")

    def literal(self, value):
        if value is None:
            return "null"
        if isinstance(value, int | float):
            return str(value)
        text = str(value).replace("'", "''")
        return "'" + (text.replace("\\", "\\\\") if self.engine.dialect == "snowflake" else text) + "'"

    def _execute(self, statements):
        return self.engine.execute([self._expand(statement) for statement in statements])

    def _expand(self, sql):
        return sql.replace("{bronze}", self.bronze).replace("{state}", self.state)

"""The warehouses that a test can run on, each empty when the test starts."""

import contextlib
import io
import os
import re
import uuid

import duckdb

LIVE_PREFIX = "BRONZEGUARD_LIVE_"
LIVE_REQUIRED = ("ACCOUNT", "USER", "DATABASE", "WAREHOUSE")
LIVE_SECRETS = ("PRIVATE_KEY_PATH", "PASSWORD")
LIVE_OPTIONAL = ("ROLE", "PRIVATE_KEY_PASSPHRASE")
_CREATES_CONTAINER = re.compile(r"\s*create\s+(or replace\s+)?(schema|database)\b", re.IGNORECASE)


class DuckDb:
    name = dialect = "duckdb"
    database, schema, bronze = "shop", "analytics", "bronze"
    # Opening the file takes far longer than a statement, so it stays open until something else may need it.
    _open = contextlib.ExitStack()

    def __init__(self, folder):
        self.folder = folder
        self.environment = {}
        self._connection = None
        with self.connect() as connection:
            connection.execute(f"create schema {self.schema}; create schema {self.bronze}")

    @classmethod
    def release_file(cls):
        """One process at a time may open a DuckDB file."""
        cls._open.close()

    @property
    def path(self):
        self.release_file()
        return self.folder / f"{self.database}.duckdb"

    def profile(self, database, schema):
        return {"type": "duckdb", "path": str(self.folder / f"{database}.duckdb"), "schema": schema}

    def connect(self):
        if not self._connection:
            self._connection = duckdb.connect(self.path)
            self._open.callback(self.close)
        return self._connection.cursor()

    def execute(self, statements):
        with self.connect() as connection:
            connection.execute(f"use {self.schema}")
            return _fetch(connection, statements)

    def close(self):
        if self._connection:
            self._connection.close()
        self._connection = None


class DuckDbInMemory:
    """Quicker than a file, and out of the reach of dbt and the command line."""

    name = dialect = "duckdb"
    database, schema, bronze = "memory", "analytics", "bronze"

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})
        self.execute([f"create schema {self.schema}", f"create schema {self.bronze}", f"use {self.schema}"])

    def connect(self):
        return self.connection.cursor()

    def execute(self, statements):
        return _fetch(self.connection, statements)

    def close(self):
        self.connection.close()


class _Snowflake:
    dialect = "snowflake"

    def execute(self, statements):
        with self.connection.cursor() as cursor:
            result = _fetch(cursor, statements)
            # Creating a schema or a database also makes it the session's current one.
            if any(_CREATES_CONTAINER.match(statement) for statement in statements):
                cursor.execute(f"use schema {self.database}.{self.schema}")
            return result


class SnowflakeDouble(_Snowflake):
    name = "snowflake"
    database, schema, bronze = "shop", "analytics", "bronze"

    def __init__(self, double):
        self.double = double
        self.environment = {}
        self.databases = {self.database}
        self.connection = self.connect()
        self.execute([f"create schema {self.bronze}"])
        double.clear_statements()

    def connect(self):
        return self.double.connect(self.database, self.schema)

    def age_streams(self):
        self.double.advance_clock(days=100, database=self.database)

    def profile(self, database, schema):
        self.databases.add(database)
        return self.double.profile(database, schema)

    def put(self, stage_path, data):
        """Puts a file at `schema.stage/path`."""
        self.double.put(f"@{self.database}.{stage_path}", data)

    def close(self):
        self.double.reset_faults()
        self.execute([f"drop database if exists {database}" for database in self.databases])
        self.connection.close()


class LiveSnowflake(_Snowflake):
    """A real account. A test's schemas share a random prefix, and only those are dropped."""

    name = "live"

    def __init__(self):
        import snowflake.connector

        names = [LIVE_PREFIX + name for name in LIVE_REQUIRED + LIVE_SECRETS + LIVE_OPTIONAL]
        self.environment = {name: os.environ[name] for name in names if os.environ.get(name)}
        login = {_profile_key(name): value for name, value in self.environment.items()}
        self.database = login["database"]
        self.schema = f"bronzeguard_test_{uuid.uuid4().hex[:12]}"
        self.bronze = f"{self.schema}_bronze"
        renamed = {"private_key_path": "private_key_file", "private_key_passphrase": "private_key_file_pwd"}
        self.connection = snowflake.connector.connect(
            **{renamed.get(key, key): value for key, value in login.items()},
            platform_detection_timeout_seconds=0.0,
        )
        self.execute([f"create schema {self.schema}", f"create schema {self.bronze}"])

    def profile(self, database, schema):
        assert database == self.database, "on a real account a test stays in the one database"
        assert schema.startswith(self.schema), "on a real account a test stays in its scratch schemas"
        # Secrets stay in the environment, out of the test's folder.
        login = {_profile_key(name): f"{{{{ env_var('{name}') }}}}" for name in self.environment}
        return {"type": "snowflake", **login, "schema": schema}

    def put(self, stage_path, data):
        """Puts a file at `schema.stage/path`."""
        folder, _, name = stage_path.rpartition("/")
        with self.connection.cursor() as cursor:
            statement = f"put 'file://{name}' '@{folder}/' auto_compress = false overwrite = true"
            cursor.execute(statement, file_stream=io.BytesIO(data))

    def close(self):
        columns, rows = self.execute([f"show schemas like '{self.schema}%' in database {self.database}"])
        self.execute([f'drop schema {self.database}."{row[columns.index("name")]}"' for row in rows])
        self.connection.close()


def missing_live_variables():
    missing = [LIVE_PREFIX + name for name in LIVE_REQUIRED if not os.environ.get(LIVE_PREFIX + name)]
    secrets = [LIVE_PREFIX + name for name in LIVE_SECRETS]
    return missing if any(map(os.environ.get, secrets)) else [*missing, " or ".join(secrets)]


def _profile_key(variable):
    return variable.removeprefix(LIVE_PREFIX).lower()


def _fetch(cursor, statements):
    """The column names, in lower case, and the rows of the last statement."""
    for statement in statements:
        cursor.execute(statement)
    return [column[0].lower() for column in cursor.description or []], cursor.fetchall()

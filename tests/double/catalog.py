"""The account's named objects. An object keeps its identity through RENAME and SWAP."""

import threading
import weakref
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

from double import access, errors
from double.storage import Store, Version
from double.text import display


class Account:
    def __init__(self):
        self.store = Store()
        self.databases = {}
        self.roles = {}
        self.groups = {}
        self.parameters = {}
        self.streams = weakref.WeakSet()
        self.sessions = weakref.WeakValueDictionary()
        self.results = {}  # by query id, for RESULT_SCAN
        # Statements run one at a time under this lock, and give it up only to wait.
        self.turn = threading.Condition()
        self._last_stamp = datetime.min.replace(tzinfo=UTC)

    def keep_result(self, query_id, result):
        """Snowflake keeps each for a day, for any session of its user. The double keeps the last thousand."""
        self.results[query_id] = result
        if len(self.results) > 1000:
            del self.results[next(iter(self.results))]

    def stamp(self):
        """The time to the millisecond, never the same twice, so that `created` tells tables apart."""
        now = datetime.now(UTC)
        now -= timedelta(microseconds=now.microsecond % 1000)
        self._last_stamp = max(now, self._last_stamp + timedelta(milliseconds=1))
        return self._last_stamp

    def add_database(self, name):
        self.databases[name] = Database(name, self.stamp())
        self.add_schema(self.databases[name], "PUBLIC")

    def add_schema(self, database, name):
        database.schemas[name] = Schema(database.name, name, self.stamp())

    def drop_database(self, name):
        for schema in self.databases.pop(name).schemas.values():
            schema.clear()


@dataclass(eq=False)
class Database(access.Securable):
    kind = "database"

    name: str
    created: datetime
    schemas: dict = field(default_factory=dict)
    origin: str = ""  # the share that it was imported from
    tags: set = field(default_factory=set)
    options: dict = field(default_factory=dict)
    future: set = field(default_factory=set)  # (kind, privilege, role)


@dataclass(eq=False)
class Schema(access.Securable):
    kind = "schema"

    database: str
    name: str
    created: datetime
    # Keyed by namespace, name, and the id of the owning session for a temporary object.
    objects: dict = field(default_factory=dict)
    is_transient: bool = False
    tags: set = field(default_factory=set)
    options: dict = field(default_factory=dict)
    future: set = field(default_factory=set)  # (kind, privilege, role)

    def add(self, item):
        item.schema, item.dropped = self, False
        self.objects[item.key] = item

    def remove(self, item):
        item.dropped = True
        del self.objects[item.key]

    def clear(self):
        for item in list(self.objects.values()):
            self.remove(item)

    def find(self, namespace, name, session):
        """A session's temporary object hides a permanent one of the same name."""
        return self.objects.get((namespace, name, session.id)) or self.objects.get((namespace, name, None))

    def visible(self, session, kinds):
        found = (
            o for o in self.objects.values() if isinstance(o, kinds) and o.session_id in (None, session.id)
        )
        if access.is_checked(session):
            found = (o for o in found if access.sees(session, self) and access.sees(session, o))
        return sorted(found, key=lambda item: item.name)


@dataclass(eq=False, kw_only=True)
class Object(access.Securable):
    kind: ClassVar[str]
    namespace: ClassVar[str] = "relation"

    name: str = ""
    schema: Schema | None = None
    created: datetime | None = None
    altered: datetime | None = None
    session_id: int | None = None
    dropped: bool = False
    options: dict = field(default_factory=dict)
    locked_by: Any = None
    tags: set = field(default_factory=set)  # (a column's id or None, tag)
    masks: dict = field(default_factory=dict)  # by a column's id; for a tag, by family of type
    row_policy: Any = None

    @property
    def key(self):
        return self.namespace, self.name, self.session_id

    @property
    def full_name(self):
        return display(self.schema.database, self.schema.name, self.name)

    @property
    def comment(self):
        return self.options.get("COMMENT")

    def column(self, name):
        for column in self.columns:
            if column.name == name:
                return column
        raise errors.invalid_identifier(display(name))


@dataclass(eq=False, kw_only=True)
class Table(Object):
    kind = "table"

    version: Version
    durability: str = "TABLE"  # or TRANSIENT or TEMPORARY
    variety: str | None = None  # ICEBERG, DYNAMIC, HYBRID or EXTERNAL
    query: str | None = None  # a dynamic table's
    cluster_by: str | None = None
    is_suspended: bool = False  # Automatic Clustering
    loaded: dict = field(default_factory=dict)  # COPY's history: checksums by file
    before_update: tuple = (None, None)  # the last tracked UPDATE's id, and the version that it found
    append_only_streams: weakref.WeakSet = field(default_factory=weakref.WeakSet)

    @property
    def columns(self):
        return self.version.columns

    @property
    def retention_days(self):
        return self.options.get("DATA_RETENTION_TIME_IN_DAYS", 1)

    def touch(self):
        self.altered = max(self.created, datetime.now(UTC))

    def publish(self, version):
        self.version = version
        self.touch()
        for stream in self.append_only_streams:
            stream.versions.append(version.share())


@dataclass(eq=False, kw_only=True)
class View(Object):
    kind = "view"

    sql: str
    columns: tuple


@dataclass(eq=False, kw_only=True)
class Stream(Object):
    kind = "stream"

    table: Table
    # The offset comes first. An append-only stream also keeps every version committed since.
    versions: list
    append_only: bool
    initial_rows: bool
    renewed: datetime

    @property
    def stale_after(self):
        extension = self.table.options.get("MAX_DATA_EXTENSION_TIME_IN_DAYS", 14)
        return self.renewed + timedelta(days=max(self.table.retention_days, extension))

    @property
    def stale(self):
        return self.table.dropped or self.stale_after <= datetime.now(UTC)

    def advance(self, end):
        self.versions = [end, *(version for version in self.versions if version.serial > end.serial)]
        self.initial_rows = False
        self.renewed = datetime.now(UTC)


@dataclass(eq=False, kw_only=True)
class Stage(Object):
    kind = namespace = "stage"

    files: dict = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class FileFormat(Object):
    kind = namespace = "file format"


@dataclass(eq=False, kw_only=True)
class Task(Object):
    kind = namespace = "task"

    body: str
    condition: str | None
    state: str = "suspended"


@dataclass(eq=False, kw_only=True)
class MaskingPolicy(Object):
    kind = namespace = "masking policy"

    arguments: list  # (name, type)
    body: str


@dataclass(eq=False, kw_only=True)
class RowAccessPolicy(Object):
    kind = namespace = "row access policy"

    arguments: list
    body: str


@dataclass(eq=False, kw_only=True)
class Tag(Object):
    kind = namespace = "tag"


KINDS = {
    kind.kind.upper(): kind
    for kind in (Table, View, Stream, Stage, FileFormat, Task, MaskingPolicy, RowAccessPolicy, Tag)
}

"""One login: its current schema, parameters, transaction and locks."""

import itertools
import threading
import time
from contextlib import contextmanager

from double import access, errors
from double.text import display
from double.transaction import Transaction

DEFAULT_PARAMETERS = {
    "AUTOCOMMIT": True,
    "DATE_INPUT_FORMAT": "AUTO",
    "ERROR_ON_NONDETERMINISTIC_MERGE": True,
    "LOCK_TIMEOUT": 43_200,
    "QUERY_TAG": "",
    "STATEMENT_TIMEOUT_IN_SECONDS": 172_800,
    "TIMESTAMP_INPUT_FORMAT": "AUTO",
    "TIMEZONE": "America/Los_Angeles",
    "TRANSACTION_ABORT_ON_ERROR": False,
}
# Snowflake aborts a transaction that blocks another after five idle minutes. Tests cannot wait that long.
IDLE_BLOCKER_SECONDS = 10

_ids = itertools.count(1)


class Session:
    def __init__(self, account, database=None, schema=None):
        self.account, self.store = account, account.store
        self.id = next(_ids)
        account.sessions[self.id] = self
        self.database, self.schema = database, schema
        self.user, self.role, self.warehouse = "TESTER", "SYSADMIN", "COMPUTE_WH"
        self.authority = None  # inside a view, its owner
        self.parameters = DEFAULT_PARAMETERS | account.parameters
        self.variables = {}
        self.transaction = None
        self.temporaries = set()
        self.query_id = self.last_query_id = None
        self.waiting_for = None
        self.idle_since = time.monotonic()
        self.cancelled = threading.Event()

    def find_database(self, name):
        if name is None:
            raise _no_current("database", "090105")
        if name not in self.account.databases or not access.sees(self, self.account.databases[name]):
            raise errors.missing("database", display(name))
        return self.account.databases[name]

    def find_schema(self, parts, home=None):
        """`parts` is a schema's name, or empty for the current one. A view supplies its own `home`."""
        if len(parts) > 2:
            raise errors.syntax(".")
        database, schema = (*(home or (self.database, self.schema))[: 2 - len(parts)], *parts)
        schemas = self.find_database(database).schemas
        if schema is None:
            raise _no_current("schema", "090106")
        if schema not in schemas or not access.sees(self, schemas[schema]):
            raise errors.missing("schema", display(database, schema))
        return schemas[schema]

    def find(self, kind, name, home=None, if_exists=False):
        try:
            schema = self.find_schema(name[:-1], home)
        except errors.SqlError as error:
            if if_exists and error.code == "002003":
                return None
            raise
        item = schema.find(kind.namespace, name[-1], self)
        if item and not access.sees(self, item):
            item = None
        if item is None and not if_exists:
            label = getattr(kind, "kind", "object")
            raise errors.missing(label, display(schema.database, schema.name, name[-1]))
        if item and not isinstance(item, kind):
            message = (
                f"Object found is of type '{item.kind.upper()}', not specified type '{kind.kind.upper()}'."
            )
            raise errors.compilation(message, "002203", "42601")
        return item

    @contextmanager
    def with_rights_of(self, owner):
        before, self.authority = self.authority, owner
        try:
            yield
        finally:
            self.authority = before

    def begin(self):
        self.transaction = self.transaction or Transaction(self.account, explicit=True)

    def commit(self):
        if self.transaction:
            self.transaction.commit()
        self.rollback()

    def rollback(self):
        if self.transaction:
            self.transaction.release()
        self.transaction = None

    @contextmanager
    def writing(self):
        """The open transaction, or one that lasts for this statement alone."""
        if self.transaction or not self.parameters["AUTOCOMMIT"]:
            self.begin()
            yield self.transaction
            return
        self.transaction = Transaction(self.account, explicit=False)
        try:
            yield self.transaction
            self.commit()
        finally:
            self.rollback()

    def read(self, table):
        return self.transaction.read(table) if self.transaction else table.version

    def lock(self, item):
        """Holds a table or stream until the transaction ends. Other statements run during the wait."""
        deadline = time.monotonic() + self.parameters["LOCK_TIMEOUT"]
        while (holder := item.locked_by) not in (None, self):
            if holder.idle_since and time.monotonic() - holder.idle_since > IDLE_BLOCKER_SECONDS:
                holder.rollback()
                continue
            if self.cancelled.is_set():
                raise errors.cancelled()
            if holder.waits_for(self):
                raise errors.SqlError("000626", "57014", "Statement aborted because of a deadlock.")
            if time.monotonic() >= deadline:
                message = f"Statement has locked '{item.name}' and this lock has not yet been released."
                raise errors.SqlError("000625", "57014", message)
            self.waiting_for = item
            self.account.turn.wait(0.05)
            self.waiting_for = None
            self.store.use_zone(self.parameters["TIMEZONE"])
        if item.locked_by is None:
            item.locked_by = self
            self.transaction.locks.append(item)

    def waits_for(self, other):
        holder = self.waiting_for and self.waiting_for.locked_by
        return bool(holder) and holder is not self and (holder is other or holder.waits_for(other))

    def close(self):
        self.rollback()
        for reference in list(self.temporaries):
            if (item := reference()) and not item.dropped:
                item.schema.remove(item)


def _no_current(what, code):
    advice = f"Call 'USE {what.upper()}', or use a qualified name."
    return errors.SqlError(code, "22000", f"This session does not have a current {what}. {advice}")

"""Fills a plan's holes with what its names mean to one session at this moment."""

from double import access, errors, information_schema, policies, stages, storage, streams, text, translate
from double.catalog import Object, Stream, Table, View


class Binder:
    def __init__(self, session, home=None):
        self.session = session
        self.home = home or (session.database, session.schema)
        self.streams = {}  # each stream that was read, and the version it was read up to
        self.staged_rows = None  # COPY supplies the rows of its stage, a file at a time

    def query(self, sql):
        return self.fill(translate.plan(sql, self.home[0]))

    def fill(self, plan, sql=None):
        for parameter, literal in plan.iso_literals:
            if self.session.parameters[parameter].upper() != "AUTO":
                message = f"Can't parse '{literal}' with format '{self.session.parameters[parameter]}'"
                raise errors.SqlError("100096", "22007", message)

        def contents(found):
            what, argument = plan.holes[int(found[1])]
            return getattr(self, f"_{what}")(argument)

        return translate.HOLE.sub(contents, sql or plan.sql)

    def find(self, kind, name):
        return self.session.find(kind, self._qualified(name), self.home)

    def _qualified(self, name):
        return (self.home[0], *name[1:]) if name[0] == translate.HOME_DATABASE else name

    def _relation(self, name):
        access.require_warehouse(self.session)
        if name[-2:-1] == ("INFORMATION_SCHEMA",):
            database = self._qualified(name)[0] if len(name) == 3 else self.home[0]
            return information_schema.view(self.session, self.session.find_database(database), name[-1])
        item = access.require(self.session, "SELECT", self.find(Object, name))
        if isinstance(item, View):
            with self.session.with_rights_of(item.owner):
                return policies.protect(self, item, self._view(item))
        if isinstance(item, Stream):
            access.require(self.session, "SELECT", item.table)
            sql, self.streams[item] = streams.changes(self.session, item)
            return policies.protect(self, item.table, sql)
        return policies.protect(self, item, self.session.read(item).visible)

    def _changes(self, argument):
        name, statement = argument
        access.require_warehouse(self.session)
        table = access.require(self.session, "SELECT", self.find(Table, name))
        statement = self.session.last_query_id if translate.HOLE.match(statement) else statement
        return policies.protect(self, table, streams.changes_since(table, statement))

    def _view(self, view):
        inner = Binder(self.session, (view.schema.database, view.schema.name))
        inner.streams = self.streams
        return f'(select * from ({inner.query(view.sql)}) as "$view" ({storage.names(view.columns)}))'

    def _target_columns(self, name):
        return storage.names(self.find(Table, name).columns)

    def _stage(self, argument):
        return self.staged_rows or stages.select(self.session, *argument)

    def _infer_schema(self, arguments):
        return stages.infer_schema(self.session, dict(arguments))

    def _context(self, attribute):
        return f"{storage.constant(getattr(self.session, attribute))}::varchar"

    def _is_role_in_session(self, arguments):
        return str(arguments[0] in access.hierarchy(self.session.account, self.session.role))

    def _current_secondary_roles(self, arguments):
        return storage.constant('{"roles":"","value":""}')

    def _get_ddl(self, arguments):
        return storage.constant(policies.ddl(self.session, self.find(Object, text.parse_name(arguments[1]))))

    def _tag_references_all_columns(self, arguments):
        return policies.tag_references(self.session, self.find(Object, text.parse_name(arguments[0])))

    def _variable(self, name):
        if name not in self.session.variables:
            raise errors.compilation(f"Session variable '${name}' does not exist", "002211", "02000")
        return self.session.variables[name]

    def _stream_has_data(self, arguments):
        return str(streams.has_data(self.find(Stream, text.parse_name(arguments[0]))))

    def _cancel_all_queries(self, arguments):
        if other := self.session.account.sessions.get(int(arguments[0])):
            other.cancelled.set()
        return "'Queries cancelled.'"

    def _last_query_id(self, arguments):
        if arguments not in ([], ["-1"]):
            raise errors.not_imitated("LAST_QUERY_ID of an earlier statement")
        return storage.constant(self.session.last_query_id)

    def _result_scan(self, arguments):
        wanted = self.session.last_query_id if translate.HOLE.match(arguments[0]) else arguments[0]
        result = self.session.account.results.get(wanted)
        if result is None:
            raise errors.SqlError("000709", "02000", f"Statement {wanted} not found")
        return storage.relation(dict(result.columns), result.rows)

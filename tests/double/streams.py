"""Streams: creating one, and reading the net change between two versions of its table."""

from datetime import UTC, datetime

from double import access, errors, table_kinds, text
from double.catalog import Object, Stream, Table
from double.storage import ROW_ID, names
from double.transaction import span


def create(session, reader, header):
    if reader.take("CLONE"):
        model = session.find(Stream, reader.name())
        table, options = model.table, {**model.options, "SHOW_INITIAL_ROWS": model.initial_rows}
    else:
        reader.take("COPY GRANTS")
        reader.expect("ON")
        if reader.expect("TABLE", "VIEW", "STAGE", "EXTERNAL", "DYNAMIC") != "TABLE":
            raise errors.not_imitated("streams on anything but a table")
        table = access.require(session, "SELECT", session.find(Table, reader.name()))
        table_kinds.require_streamable(session.account, table)
        if not table.options.get("CHANGE_TRACKING") and not access.has(session, "OWNERSHIP", table):
            raise errors.not_permitted(f"stream source without CHANGE_TRACKING enabled '{table.name}'")
        model = _read_position(session, reader, table)
        options = reader.options({"APPEND_ONLY", "SHOW_INITIAL_ROWS", "COMMENT"})
    reader.end()
    stream = Stream(
        table=table,
        versions=list(model.versions) if model else [table.version.share()],
        append_only=options.get("APPEND_ONLY", False),
        initial_rows=options.get("SHOW_INITIAL_ROWS", False),
        renewed=model.renewed if model else datetime.now(UTC),
        options=options,
    )
    table.options["CHANGE_TRACKING"] = True
    session.account.streams.add(stream)
    if stream.append_only:
        table.append_only_streams.add(stream)
    return stream


def _read_position(session, reader, table):
    if not reader.take("AT", "BEFORE"):
        return None
    if not reader.take("( STREAM =>"):
        raise errors.not_imitated("Time Travel")
    model = session.find(Object, text.parse_name(reader.string()))
    reader.expect(")")
    if getattr(model, "table", None) is not table:
        raise errors.not_imitated("AT(STREAM) across tables")
    return model


def changes(session, stream):
    """A subquery for the stream's rows, and the version to which consuming them moves the offset."""
    _require_readable(stream)
    frozen = session.transaction.frozen if session.transaction else {}
    versions = frozen.get(stream) or frozen.setdefault(stream, span(stream))
    return _delta(versions, stream.table.columns, stream.append_only), versions[-1]


def changes_since(table, statement):
    """A subquery for the CHANGES clause."""
    if not table.options.get("CHANGE_TRACKING"):
        raise errors.compilation(f"Change tracking is not enabled on table '{table.name}'.")
    if not table.retention_days:
        raise errors.SqlError("000707", "02000", f"Time travel data is not available for table {table.name}.")
    if any(column.type.family == "geometry" for column in table.columns):
        raise errors.compilation("Change data cannot be retrieved for geospatial data.")
    update, start = table.before_update
    if update is None or update != statement:
        raise errors.not_imitated("CHANGES since anything but the table's last UPDATE")
    return _delta([start, table.version], table.columns, append_only=False)


def _delta(versions, columns, append_only):
    start, end = versions[0], versions[-1]

    def labelled(rows, action, is_update="false"):
        return f"""select {names(columns)}, '{action}' as "METADATA$ACTION",
            {is_update} as "METADATA$ISUPDATE", sha1({ROW_ID}::varchar) as "METADATA$ROW_ID" from ({rows})"""

    def difference(one, other, action):
        rows = f"{one.select(columns)} except {other.select(columns)}"
        return labelled(rows, action, f"{ROW_ID} in (select {ROW_ID} from {other.name})")

    if start is None:
        sql = labelled(end.select(columns), "INSERT")
    elif start is end:
        sql = labelled(f"{end.select(columns)} where false", "INSERT")
    elif append_only:
        steps = (after.added_since(versions[i], columns) for i, after in enumerate(versions[1:]))
        sql = labelled(" union all ".join(steps), "INSERT")
    else:
        sql = f"{difference(end, start, 'INSERT')} union all {difference(start, end, 'DELETE')}"
    return f"({sql})"


def has_data(stream):
    """Compares versions and not rows, so changes that cancel out give the documented false positive."""
    _require_readable(stream)
    if stream.initial_rows or stream.versions[0] is not stream.table.version:
        return True
    stream.renewed = datetime.now(UTC)
    return False


def _require_readable(stream):
    if stream.table.dropped:
        message = f"Base table '{stream.table.full_name}' dropped, cannot read from stream '{stream.name}'"
        raise errors.SqlError("091901", "01000", message)
    if stream.stale:
        message = (
            f"Stream '{stream.full_name}' is stale. (Invented: Snowflake's own error is not documented.)"
        )
        raise errors.SqlError("999002", "55000", message)

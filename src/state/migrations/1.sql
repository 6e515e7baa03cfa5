-- Format 1: the first release. A `table_key` or `input_key` is `schema.table`, with the database in front
-- when that is not the state's own. Times are UTC.

-- One row for each guarded table. `record` is JSON, and `revision` makes each write conditional.
-- `unfinished` is true from a pre-hook to its post-hook. `claimed_by` is a dbt invocation.
-- `unwatched` says that the table has run unguarded, or without the plugin, since `record` was written.
create table if not exists {{ state }}.models (
    table_key varchar not null,
    unique_id varchar not null,
    revision bigint not null,
    unfinished boolean not null,
    unwatched boolean not null,
    claimed_by varchar,
    record varchar not null
);

-- The batches that each table has read since it was last built from scratch. The highest `entry`
-- for a batch is the one that counts. A backup's ledger has the backup's name as its `table_key`.
create table if not exists {{ state }}.batch_ledger (
    table_key varchar not null,
    input_key varchar not null,
    batch varchar not null,
    entry bigint not null,
    rows_read bigint not null,
    rows_seen bigint not null,
    oldest {{ engine.time_type | sql }},
    newest {{ engine.time_type | sql }},
    content_hash varchar,
    load_id varchar,
    reloads bigint not null
);

-- One row for each load, written in the load's own transaction. `batch_rows` is the size of the
-- whole batch afterwards.
create table if not exists {{ state }}.load_log (
    input_key varchar not null,
    batch varchar not null,
    load_id varchar not null,
    loaded_at {{ engine.time_type | sql }} not null,
    batch_rows bigint not null
);

-- The files that `append` has loaded. `fingerprint` changes when a file's content does.
create table if not exists {{ state }}.loaded_files (
    input_key varchar not null,
    batch varchar not null,
    path varchar not null,
    fingerprint varchar not null
);

-- One row for each batch that a purge removed. `purged_at` is null only inside its transaction.
create table if not exists {{ state }}.purge_log (
    input_key varchar not null,
    batch varchar not null,
    batch_rows bigint not null,
    purged_at {{ engine.time_type | sql }}
);

-- Who allowed which rebuild, and why. `loss` is JSON. `still_valid` is a query that dbt runs where
-- it has no plugin: it gives 'valid' unless Bronze has lost more since.
create table if not exists {{ state }}.permits (
    permit_id varchar not null,
    table_key varchar not null,
    unique_id varchar not null,
    loss varchar not null,
    still_valid varchar not null,
    granted_by varchar not null,
    reason varchar not null,
    granted_at {{ engine.time_type | sql }} not null,
    expires_at {{ engine.time_type | sql }} not null,
    spent_at {{ engine.time_type | sql }}
);

-- `contents` is JSON: the model's record at the time, and the tables that were copied.
create table if not exists {{ state }}.backups (
    name varchar not null,
    table_key varchar not null,
    made_at {{ engine.time_type | sql }} not null,
    expires_at {{ engine.time_type | sql }} not null,
    contents varchar not null
);

-- Last, so that state which has a version has everything else.
create table if not exists {{ state }}.state_format as select 1 as version;

-- Format 2: a record names the plan and the phase of its open run. Each record is converted when it is
-- read, by `format1.rs`, since a backup or the macros may bring back an older one at any time.

-- What `bronzeguard log` shows, beside `permits` and `purge_log`. `loss` is JSON: what a refused or
-- undone run was measured to lose, so that `check` can show it and `allow` can permit it.
create table if not exists {{ state }}.events (
    happened_at {{ engine.time_type | sql }} not null,
    kind varchar not null,
    table_key varchar not null,
    model varchar not null,
    user_name varchar not null,
    detail varchar not null,
    loss varchar
);

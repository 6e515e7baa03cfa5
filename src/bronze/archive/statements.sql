-- name: batch_folder
-- The digest keeps apart the ids that differ only in letter case, or in what a path cannot have.
left(regexp_replace({{ id }}, '[^A-Za-z0-9-]', '_'{% if not engine.has_stages %}, 'g'{% endif %}), 60) || '_' || left(md5({{ id }}), 12)

-- name: name_folder
select {{ name }}

-- name: rows_that_may_go
{{ within }}{% if removable %} and {{ id }} in (select batch from ({{ removable }}) as removable){% endif %}

-- name: write_local
-- Giving up early on a dictionary of mostly distinct values saves much of the time that the check then takes.
copy (select {{ values }} from {{ table }} where {{ filter }}) to {{ file }} (format parquet, dictionary_size_limit 2048)

-- name: unload_batches
copy into {{ path }}
from (select {{ values }}, {{ batch_folder }} as bg_folder from {{ table }} where {{ filter }})
partition by (bg_folder) file_format = (type = parquet) max_file_size = 268435456 header = true

-- name: remove_staged
remove {{ path }}

-- name: create_archive_format
create or replace temporary file format {{ format }} type = parquet use_logical_type = true null_if = ()

-- name: local_parquet
read_parquet({{ glob }}, hive_partitioning = false)

-- name: staged_parquet
{{ path }} (file_format => {{ format }})

-- name: archived_rows
select {% for value, name in values %}{{ value }} as {{ name }}{% if not loop.last %}, {% endif %}{% endfor +%}
from {{ files }}

-- name: named_rows
({{ rows }}) as bg_rows

-- name: hash_basis
cast(hash('bronzeguard', 20260131, cast(1.5 as double), cast(1.5 as decimal(38, 2))) as varchar)

-- name: count_copies
create or replace temporary table {{ copies }} as
select batch, {{ prefix }} || {{ batch_folder }} as folder, batch_rows, content_hash, oldest, newest from (
  select {{ id }} as batch, count(*) as batch_rows, {{ hash }} as content_hash,
         cast(min({{ time }}) as {{ engine.time_type | sql }}) as oldest, cast(max({{ time }}) as {{ engine.time_type | sql }}) as newest
  from ({{ rows }}) as bg_rows group by 1
) as bg_copies

-- name: copied_batches
select batch from {{ copies }}

-- name: is_copied
{{ id }} in (select batch from {{ copies }})

-- name: compare_with_copies
select bg_now.batch from (
  select {{ id }} as batch, count(*) as batch_rows, {{ hash }} as content_hash from {{ table }} where {{ filter }} group by 1
) as bg_now
left join {{ copies }} as bg_copy
  on bg_copy.batch = bg_now.batch and bg_copy.batch_rows = bg_now.batch_rows and bg_copy.content_hash = bg_now.content_hash
where bg_copy.batch is {% if alike %}not {% endif %}null

-- name: hash_columns
select count(*) as bg_rows{% for hash in hashes %}, {{ hash }} as bg_hash{{ loop.index }}{% endfor %} from {{ rows }} where {{ filter }}

-- name: log_archived
insert into {{ state }}.archive_log
(input_key, batch, archive, folder, batch_rows, content_hash, hash_basis, oldest, newest, reloads, rows_read, table_columns, archived_at)
select {{ input }}, batch, {{ archive }}, folder, batch_rows, content_hash, {{ basis }}, oldest, newest, coalesce(most_reloads, 0),
       coalesce(most_rows, 0), {{ columns }}, {{ engine.now | sql }}
from {{ copies }} as bg_copy
left join (select batch as read_batch, max(reloads) as most_reloads, max(rows_read) as most_rows from {{ state }}.batch_ledger
           where input_key = {{ input }} group by batch) as ledgers on read_batch = batch
where batch in ({{ purged }})

-- name: count_masks_and_tags
select regexp_count(upper(get_ddl('table', {{ table }})), 'MASKING POLICY|WITH TAG')

-- name: archive_script
-- A stage path cannot be a variable, so the two statements that have one are put together when the task runs.
declare
other_columns exception (-20001, 'bronzeguard: the table has other columns than when this task was made, so nothing was archived or deleted. Run: bronzeguard ddl --apply');
other_masks exception (-20003, 'bronzeguard: the table has other masking policies or tags than when this task was made, so nothing was archived or deleted. Run: bronzeguard ddl --apply');
masked_values exception (-20004, 'bronzeguard: a masking policy now hides values of the table from the role of this task, so nothing was archived or deleted. Exempt that role');
untested_masks exception (-20005, 'bronzeguard: the table has a masking policy or a tag, and its rows cannot be tested for masks, so nothing was archived or deleted. For the cause, run: bronzeguard ddl');
inexact_copy exception (-20002, 'bronzeguard: what was archived differs from Bronze, so nothing was deleted. For the cause, run: bronzeguard purge --apply');
begin
if ((select count(*) from {{ database | quoted }}.information_schema.columns
     where table_schema = {{ schema }} and table_name = {{ name }}) <> {{ width }}) then
raise other_columns;
end if;
if (({{ count_masks }}) <> {{ masks }}) then
raise other_masks;
end if;
{% for trial_setup, masked_rows in trials %}
{% for statement in trial_setup %}
{{ statement }};
{% endfor %}
if (({{ masked_rows }}) > 0) then
raise masked_values;
end if;
{% endfor %}
{{ mask_tests[0] }};
let attempt varchar := (select to_varchar({{ engine.now | sql }}, 'YYYYMMDD"T"HH24MISS') || '-' || right(uuid_string(), 12));
let write_files varchar := (select replace({{ unload }}, {{ placeholder }}, :attempt));
let read_files varchar := (select replace({{ read_back }}, {{ placeholder }}, :attempt));
{{ preparation }};
execute immediate :write_files;
execute immediate :read_files;
if ((select count(*) from ({{ unlike }}) as bg_unlike) > 0) then
raise inexact_copy;
end if;
{{ mask_tests[1] }};
begin transaction;
{% for statement in removal %}
{{ statement }};
{% endfor %}
commit;
exception when other then
rollback;
raise;
end;

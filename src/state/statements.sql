-- name: read_format
select {{ engine.now | time_text }} as clock,
       {% if exists %}(select max(version) from {{ state }}.state_format){% else %}0{% endif %} as version

-- name: set_format
update {{ state }}.state_format set version = {{ format }} where version < {{ format }}

-- name: current_models
{% if has_journal %}
(select saved.table_key, saved.unwatched, coalesce(newer.writers, 1) as writers, newer.written_by,
        {% for column in ['unique_id', 'revision', 'unfinished', 'record'] %}
        coalesce(newer.{{ column | sql }}, saved.{{ column | sql }}) as {{ column | sql }},
        {% endfor %}
        case when newer.revision is null then saved.claimed_by else newer.claimed_by end as claimed_by
 from {{ state }}.models as saved
 left join (select *, count(*) over (partition by table_key, revision) as writers from {{ state }}.model_journal
            qualify row_number() over (partition by table_key order by revision desc, written_by) = 1) as newer
   on newer.table_key = saved.table_key and newer.revision > saved.revision)
{% else %}
(select *, 1 as writers, claimed_by as written_by from {{ state }}.models)
{% endif %}

-- name: read_models
select table_key, unique_id, revision, writers, claimed_by is not null as is_claimed, unwatched, record
       {% for question in questions %}, {{ question }}{% endfor +%}
from {{ models }} as bg_models {% if keys %}where table_key in ({{ keys }}){% endif %}

-- name: counted_rows
(select count(*) from {{ table }}) as counted_rows

-- name: are_finished
{% if keys %}(select count(*) from {{ models }} as bg_models where table_key in ({{ keys }}) and not unfinished) = {{ count }}
{%- else %}true{% endif %}

-- name: is_current
(select max(revision) from {{ models }} as bg_models where table_key = {{ key }}) = {{ revision }}

-- name: record_text
{{ start }}{% if end %} || cast(bg_counted_rows as varchar) || {{ end }}{% endif %}

-- name: list_models
select table_key from {{ state }}.models

-- name: insert_model
{% if engine.has_other_writers %}
-- Snowflake enforces no keys, but a MERGE holds the table's lock while it looks.
merge into {{ state }}.models as known using (select {{ key }} as table_key, {{ json }} as record) as wanted
on known.table_key = wanted.table_key when not matched then insert
{% else %}
insert into {{ state }}.models
{% endif %}
(table_key, unique_id, revision, unfinished, unwatched, claimed_by, record)
values ({{ key }}, {{ unique_id }}, {{ next }}, {{ unfinished }}, false, {{ claimed_by }},
        {% if engine.has_other_writers %}wanted.record{% else %}{{ json }}{% endif %})

-- name: update_model
update {{ state }}.models
set unique_id = {{ unique_id }}, revision = {{ next }}, unfinished = {{ unfinished }}, unwatched = false,
    claimed_by = {{ claimed_by }}, record = {{ json }}
{% if counted %}
from (select count(*) as bg_counted_rows from {{ counted }}) as bg_counted
{% endif %}
where table_key = {{ key }} and revision <= {{ revision }} and unwatched = {{ was_unwatched }}
{% if has_journal %}
  and (select count(*) from {{ state }}.model_journal where table_key = {{ key }} and revision > {{ revision }}) = 0
{% endif %}
{% if premise %}  and {{ premise }}{% endif %}

-- name: journal_model
insert into {{ state }}.model_journal (table_key, unique_id, revision, unfinished, claimed_by, written_by, record)
select table_key, {{ unique_id }}, {{ next }}, {{ unfinished }}, {{ claimed_by }}, {{ written_by }}, {{ json }}
from {{ state }}.models{% if counted %}, (select count(*) as bg_counted_rows from {{ counted }}) as bg_counted{% endif +%}
where table_key = {{ key }} and revision <= {{ revision }} and not unwatched
  and (select count(*) from {{ state }}.model_journal where table_key = {{ key }} and revision > {{ revision }}) = 0
{% if premise %}  and {{ premise }}{% endif %}

-- name: withdraw_entry
delete from {{ state }}.model_journal
where table_key = {{ key }} and revision = {{ revision }} and written_by = {{ written_by }}

-- name: trim_journal
delete from {{ state }}.model_journal as journal using {{ state }}.models as saved
where journal.table_key = saved.table_key and journal.revision <= saved.revision

-- name: mark_unwatched
update {{ state }}.models set unwatched = true, revision = revision + 1 where table_key = {{ key }} and not unwatched

-- name: release_claims
update {{ state }}.models as target
set unique_id = ours.unique_id, revision = ours.revision, unfinished = ours.unfinished, record = ours.record,
    claimed_by = nullif(ours.claimed_by, {{ invocation }})
from {{ models }} as ours
where ours.table_key = target.table_key and ours.revision >= target.revision
  and (ours.written_by = {{ invocation }} or ours.claimed_by = {{ invocation }})

-- name: delete_model
delete from {{ table }} where table_key = {{ key }}

-- name: read_ledgers
select table_key, input_key, batch, rows_read, rows_seen, content_hash, load_id, reloads,
       {{ 'oldest' | time_text }} as oldest_text, {{ 'newest' | time_text }} as newest_text
from {{ state }}.batch_ledger where table_key in ({{ keys }}) order by entry

-- name: insert_entries
insert into {{ state }}.batch_ledger
(table_key, input_key, batch, entry, rows_read, rows_seen, oldest, newest, content_hash, load_id, reloads)
values {% for row in rows %}({{ key }}, {{ row }}){% if not loop.last %}, {% endif %}{% endfor %}

-- name: delete_older_entries
delete from {{ state }}.batch_ledger
where table_key = {{ key }} and input_key = {{ input }} and batch in ({{ batches }}) and entry <> {{ number }}

-- name: delete_superseded_entries
delete from {{ state }}.batch_ledger as older
using (select table_key, input_key, batch, max(entry) as entry from {{ state }}.batch_ledger
       {% if key %}where table_key = {{ key }} {% endif %}group by 1, 2, 3 having count(*) > 1) as newest
where older.table_key = newest.table_key and older.input_key = newest.input_key and older.batch = newest.batch
  and older.entry < newest.entry

-- name: delete_unread_entries
delete from {{ state }}.batch_ledger
where table_key = {{ key }} and (rows_read = 0 or input_key not in ({{ inputs or '' }}))

-- name: delete_ledger
delete from {{ state }}.batch_ledger where table_key = {{ key }}

-- name: copy_ledger
insert into {{ state }}.batch_ledger
(table_key, input_key, batch, entry, rows_read, rows_seen, oldest, newest, content_hash, load_id, reloads)
select {{ copy }}, input_key, batch, entry, rows_read, rows_seen, oldest, newest, content_hash, load_id, reloads
from {{ state }}.batch_ledger where table_key = {{ original }}

-- name: read_permits
select permit_id, table_key, unique_id, loss, still_valid, granted_by, reason, {{ 'spent_at' | time_text }} as spent_text,
       {{ 'granted_at' | time_text }} as granted_text, {{ 'expires_at' | time_text }} as expires_text
from {{ state }}.permits {% if key %}where table_key = {{ key }}{% endif %} order by granted_at desc

-- name: insert_permit
insert into {{ state }}.permits
(permit_id, table_key, unique_id, loss, still_valid, granted_by, reason, granted_at, expires_at)
select {{ row }}

-- name: spend_permits
update {{ state }}.permits set spent_at = {{ now }}
where table_key = {{ key }} and spent_at is null and expires_at > {{ now }}

-- name: read_backups
select name, table_key, contents, {{ 'made_at' | time_text }} as made_text, {{ 'expires_at' | time_text }} as expires_text
from {{ state }}.backups {% if key %}where table_key = {{ key }}{% endif %} order by made_at desc

-- name: insert_backup
insert into {{ state }}.backups (name, table_key, contents, made_at, expires_at) select {{ row }}

-- name: delete_backup
delete from {{ state }}.backups where name = {{ name }}

-- name: insert_event
insert into {{ state }}.events (happened_at, kind, table_key, model, user_name, detail, loss) select {{ row }}

-- name: read_events
select {{ 'happened_at' | time_text }} as happened_text, kind, table_key, model, user_name, detail, loss
from {{ state }}.events
{% if has_start %}
where happened_at >= {{ since }}
{% elif keys %}
where table_key in ({{ keys }})
qualify row_number() over (partition by table_key, kind, loss like '%"is_of_rebuild":true%' order by happened_at desc) = 1
{% endif %}
order by happened_at

-- name: summarize_purges
select input_key, {{ 'purged_at' | time_text }} as purged_text, count(*) as batch_count, sum(batch_rows) as purged_rows,
       min(batch) as first_batch, max(batch) as last_batch
from {{ state }}.purge_log where purged_at is not null group by input_key, purged_at order by purged_at

-- name: purge_times
select batch, {{ 'max(purged_at)' | time_text }} as purged_text from {{ state }}.purge_log
where input_key = {{ key }} and purged_at is not null group by batch

-- name: create_control_table
create table if not exists {{ table }}
(table_name varchar, adhoc_run_time {{ engine.time_type | sql }}, adhoc_end_time {{ engine.time_type | sql }})

-- name: read_control_rows
select {{ name }} as row_name, {{ start | time_text }} as from_text, {{ end | time_text }} as until_text,
       case {% for text, time in texts %}when {{ time }} is null and trim({{ text }}) <> '' then trim({{ text }}) {% endfor %}
       when false then '' end as unreadable
from {{ table }} where {{ name }} is not null

-- name: digest_control_rows
(select coalesce(cast({{ hash }} as varchar), '') from {{ table }}) as control_digest

-- name: insert_control_row
insert into {{ table }} ({{ name }}) select {{ row }} where not exists (select 1 from {{ table }} where {{ name }} = {{ row }})

-- name: update_control_row
update {{ table }} set {% for column, time in times %}{{ column }} = {{ time }}{% if not loop.last %}, {% endif %}{% endfor %}

where {{ name }} = {{ row }} {% for column, time in unchanged %}and {{ column }} is not distinct from {{ time }} {% endfor %}

-- name: latest_loads
-- A row with `recalled_rows` is a batch's last recall, if no purge has followed it.
select input_key, batch, load_id, {{ 'loaded_at' | time_text }} as loaded, batch_rows, null as recalled_rows
from {{ state }}.load_log where input_key in ({{ inputs }})
qualify row_number() over (partition by input_key, batch order by loaded_at desc) = 1
{% if has_recalls %}
union all
select recalls.input_key, recalls.batch, null, null, recalls.batch_rows, recalled_rows from {{ state }}.recall_log as recalls
left join {{ state }}.purge_log as purges
  on purges.input_key = recalls.input_key and purges.batch = recalls.batch and purges.purged_at > recalls.recalled_at
where recalls.input_key in ({{ inputs }}) and recalled_rows > 0 and purges.batch is null
qualify row_number() over (partition by recalls.input_key, recalls.batch order by recalled_at desc) = 1
{% endif %}

-- name: readers_of_batch
select distinct table_key from {{ state }}.batch_ledger where input_key = {{ input }} and batch = {{ batch }} and rows_read > 0

-- name: log_load
insert into {{ state }}.load_log (input_key, batch, load_id, loaded_at, batch_rows)
select {{ input }}, {{ batch }}, {{ id }}, {{ at }}, 0

-- name: log_batch_size
update {{ state }}.load_log set batch_rows = ({{ count }})
where load_id = {{ id }}

-- name: count_logged_load
select count(*) from {{ state }}.load_log where load_id = {{ id }}

-- name: read_loaded_files
select path, fingerprint, batch, {% if not names_loads %}null as {% endif %}load_id from {{ state }}.loaded_files where input_key = {{ input }}

-- name: read_files_of_batch
-- A file whose load is not named can only be from a batch's one load.
select files.path, files.fingerprint, files.batch, loads.load_id, {{ 'loads.loaded_at' | time_text }} as loaded
from {{ state }}.loaded_files as files
join (select load_id, loaded_at, count(*) over () as load_count from {{ state }}.load_log
      where input_key = {{ input }} and batch = {{ batch }}) as loads
  on {% if names_loads %}loads.load_id = files.load_id or files.load_id is null and {% endif %}loads.load_count = 1
where files.input_key = {{ input }} and files.batch = {{ batch }}

-- name: mark_files_recalled
update {{ state }}.loaded_files set fingerprint = substr(fingerprint, {{ length + 1 }})
where input_key = {{ input }} and batch = {{ batch }} and left(fingerprint, {{ length }}) = {{ mark }}

-- name: forget_loaded_files
delete from {{ state }}.loaded_files where input_key = {{ input }} and batch = {{ batch }}

-- name: record_loaded_files
insert into {{ state }}.loaded_files (input_key, load_id, batch, path, fingerprint)
values {% for row in rows %}({{ input }}, {{ row }}){% if not loop.last %}, {% endif %}{% endfor %}

-- name: count_purged_rows
select coalesce(sum(batch_rows), 0) from {{ state }}.purge_log where input_key = {{ input }} and batch = {{ batch }}

-- name: count_purges_since
select count(*) from {{ state }}.purge_log where input_key = {{ input }} and purged_at > {{ since }}

-- name: purged_batches
select purges.input_key, purges.batch from {{ state }}.purge_log as purges
left join {{ state }}.load_log as loads
  on loads.input_key = purges.input_key and loads.batch = purges.batch and loads.loaded_at > purges.purged_at
{% if has_recalls %}
left join {{ state }}.recall_log as recalls
  on recalls.input_key = purges.input_key and recalls.batch = purges.batch and recalls.recalled_at > purges.purged_at
{% endif %}
where loads.batch is null{% if has_recalls %} and recalls.batch is null{% endif %}


-- name: read_archive_log
select parts.batch, archive, folder, parts.batch_rows, content_hash, hash_basis, reloads, rows_read,
       {{ 'oldest' | time_text }} as oldest_text, {{ 'newest' | time_text }} as newest_text, {{ 'archived_at' | time_text }} as archived_text,
       {{ 'min(recalled_at)' | time_text }} as recalled_text
from {{ state }}.archive_log as parts
left join {{ state }}.recall_log as recalls
  on recalls.input_key = parts.input_key and recalls.batch = parts.batch and recalled_at >= archived_at and recalled_rows > 0
where parts.input_key = {{ input }}
group by parts.batch, archive, folder, parts.batch_rows, content_hash, hash_basis, reloads, rows_read, oldest, newest, archived_at
order by archived_at desc

-- name: read_archived_columns
select table_columns from {{ state }}.archive_log where folder = {{ folder }} limit 1

-- name: recallable_batches
with loads as (
  select batch, load_id, loaded_at, batch_rows, count(*) over (partition by batch) as load_count
  from {{ state }}.load_log where input_key = {{ input }}
  qualify row_number() over (partition by batch order by loaded_at desc) = 1
)
select parts.batch from {{ state }}.archive_log as parts left join loads on loads.batch = parts.batch
where parts.input_key = {{ input }}{% if reloads %} and not coalesce(loads.loaded_at > parts.archived_at, false){% endif +%}
{% if has_files %}
union
select files.batch from {{ state }}.loaded_files as files join loads on loads.batch = files.batch
where files.input_key = {{ input }} and loads.batch_rows > 0
  and (files.load_id = loads.load_id or files.load_id is null and loads.load_count = 1)
{% endif %}

-- name: count_recalls
select count(*) from {{ state }}.recall_log where input_key = {{ input }} and batch = {{ batch }}

-- name: log_recall
insert into {{ state }}.recall_log (input_key, batch, recalled_rows, batch_rows, user_name, asked_at, held_until, recalled_at)
select {{ row }}, {{ engine.now | sql }}

-- name: summarize_recalls
select input_key, user_name, {{ 'max(recalled_at)' | time_text }} as recalled_text, count(*) as batch_count,
       sum(recalled_rows) as returned_rows, min(batch) as first_batch, max(batch) as last_batch
from {{ state }}.recall_log where recalled_rows > 0 group by input_key, user_name, asked_at order by asked_at

-- name: spell_batch_id
-- The union gives the value the column's scale, which the catalogue's type leaves out.
select {{ id }} from (select {{ column }} as stored from {{ table }} where false union all select {{ value }}) as batch

-- name: create_bronze_schema
create schema if not exists {{ schema }}

-- name: create_bronze_table
create table if not exists {{ table }} ({{ columns }})

-- name: add_column
alter table {{ table }} add column {{ column }}

-- name: count_batch
select count(*) from {{ table }} where {{ condition }}

-- name: delete_batch
delete from {{ table }} where {{ condition }}

-- name: insert_batch
insert into {{ table }} ({{ columns }})
select {{ values }}
from {{ rows }}

-- name: seen_readers
-- The models that have a ledger for the table. Backups have ledgers too, but are not models.
select distinct table_key from {{ state }}.batch_ledger
    where input_key = {{ input }} and table_key in (select table_key from {{ state }}.models)
    {% if except %}and table_key not in ({{ except }}){% endif %}

-- name: batch_standings
-- A row for each batch and reader. `unread_by` names the reader unless it is known to have taken the batch in:
-- its ledger has the batch as it is now, its last run finished, and its record has no doubt about the batch.
-- A preview creates no state, and without state nothing has been loaded or read.
select counts.batch, counts.batch_rows, counts.last_event,
    coalesce({{ named_day }},
      -- Text such as 30/12/26 is read as a day of the year 30, which is no evidence of age.
      case when year(counts.newest) > 1900 then cast(counts.newest as date) end
      {%- if has_state %}, cast(loads.loaded_at as date){% endif %}) as batch_day,
    {% if has_state %}
    case when ledger.batch is not null and counts.batch_rows = ledger.rows_seen
      and not coalesce(counts.newest > ledger.newest, false) and (ledger.load_id is not distinct from loads.load_id)
      and not models.unfinished and not models.unwatched
      and (contains(models.record, {{ checked_text }}){% if unsearchable_text %} or contains(models.record, {{ unsearchable_text }}){% endif %})
      and not contains(models.record, {{ doubt_text }} || {{ batch_as_json }})
      {% if shrunk %}
      and readers.table_key not in ({{ shrunk }})
      {% endif %}
      {% if schemas %}
      and sizes.row_count
        >= greatest(case when contains(models.record, '"has_keys":true') and contains(models.record, '"drift":{}') then 0 else 1 end,
          coalesce(try_cast(split_part(split_part(models.record, '"size":{"rows":', 2), ',', 1) as bigint), 1))
      {% endif %}
    then null else readers.table_key end as unread_by
    {% else %}
    readers.table_key as unread_by
    {% endif %}
  from (
    -- The time goes by way of text, as in the ledger, so that both are rounded alike.
    select {{ id }} as batch, count(*) as batch_rows, {{ newest | time_text | as_time }} as newest,
      cast(max({{ event_time }}) as date) as last_event
    from {{ table }} where {{ within }} group by 1
  ) as counts
  left join (
    select '' as table_key where false{% for reader in readers %} union select {{ reader }}{% endfor +%}
    {% for query in other_readers %}
    union {{ query }}
    {% endfor %}
  ) as readers on true
  {% if has_state %}
  left join (
    select batch, load_id, loaded_at from {{ state }}.load_log where input_key = {{ input }}
    qualify row_number() over (partition by batch order by loaded_at desc) = 1
  ) as loads on loads.batch = counts.batch
  left join (
    select table_key, batch, rows_seen, newest, load_id from {{ state }}.batch_ledger where input_key = {{ input }}
    qualify row_number() over (partition by table_key, batch order by entry desc) = 1
  ) as ledger on ledger.table_key = readers.table_key and ledger.batch = counts.batch
  left join {{ models }} as models on models.table_key = readers.table_key
  {% if schemas %}
  -- The catalogue also has the tables of models that are newer than the task. `State::key` spells a key.
  left join (
    {% for database, schema, prefix in schemas %}
    {% if not loop.first %}union all {% endif %}select row_count, {{ prefix }} || case
        when contains(table_name, '.') or contains(table_name, '"') then '"' || replace(table_name, '"', '""') || '"'
        else table_name end as table_key
    from {{ database | quoted }}.information_schema.tables where table_schema = {{ schema }} and table_type = 'BASE TABLE'
    {% endfor %}
  ) as sizes on sizes.table_key = readers.table_key
  {% endif %}
  {% endif %}

-- name: last_day_of_month
-- A month may get rows until then.
last_day(cast(counts.newest as date))

-- name: with_lookbacks
-- `in_lookback_of` names a microbatch model whose ordinary run would delete the batch's window, and refill it.
select batches.*, {% if holds %}held_until{% else %}cast(null as {{ engine.time_type | sql }}) as held_until{% endif %},
  {% if lookbacks %}case
  {% for model, unit, length in lookbacks %}
    when greatest(batch_day, coalesce(last_event, batch_day))
      >= cast(date_trunc({{ unit }}, {{ engine.now | sql }}) - interval {{ length }} as date) then {{ model }}
  {% endfor %}
  end{% else %}cast(null as varchar){% endif %} as in_lookback_of,
  {% if finished %}batch not in ({{ finished }}){% else %}false{% endif %} as is_unfinished
from (
  {{ standings }}
) as batches
{% if holds %}
left join ({{ holds }}) as holds on held_batch = batch and held_until > {{ engine.now | sql }}
{% endif %}

-- name: recall_holds
select batch as held_batch, held_until from {{ state }}.recall_log where input_key = {{ input }}
qualify row_number() over (partition by batch order by recalled_at desc) = 1

-- name: survey_batches
select batch, batch_rows, {{ day }} as day_text, batch_day < {{ cutoff }} as is_expired, unread_by, in_lookback_of, is_unfinished,
  {{ 'held_until' | time_text }} as held_text
from ({{ standings }}) as standings order by unread_by

-- name: removable_batches
select batch, max(batch_rows) as batch_rows from (
{{ standings }}
) as standings
where batch_day < {{ cutoff }} and not is_unfinished and held_until is null
group by batch having count(unread_by) = 0 and count(in_lookback_of) = 0

-- name: log_purge
-- Until `date_purge`, this purge's entries are the ones without a date.
insert into {{ state }}.purge_log (input_key, batch, batch_rows)
select {{ input }}, batch, batch_rows from ({{ removable }}) as removable

-- name: logged_for_purge
select batch from {{ state }}.purge_log where input_key = {{ input }} and purged_at is null

-- name: unlog_rewritten
-- Spares a batch that has other rows than a reader's ledger has summed, or columns that the task does not know.
-- `state/row_sum.rs` has the stored form.
delete from {{ state }}.purge_log where input_key = {{ input }} and purged_at is null and batch in (
  select sums.batch
  from (select {{ id }} as batch, {{ sum }} as row_sum from {{ table }} where {{ id }} in ({{ logged }}) group by 1) as sums
  join (
    select table_key, batch, split_part(content_hash, '|', 3) as summed from {{ state }}.batch_ledger where input_key = {{ input }}
    qualify row_number() over (partition by table_key, batch order by entry desc) = 1
  ) as ledger on ledger.batch = sums.batch
  where ledger.table_key in (
      select '' where false{% for reader in readers %} union select {{ reader }}{% endfor +%}
      {% for query in other_readers %}
      union {{ query }}
      {% endfor %}
    )
    and (try_cast(split_part(summed, ' ', 1) as bigint) > {{ widest }} or (
      split_part(summed, ' ', 2) = cast({{ basis }} as varchar)
      {% if role %}
      and split_part(summed, ' ', 3) = cast({{ role }} as varchar)
      {% endif %}
      and split_part(summed, ' ', 4) <> cast(sums.row_sum as varchar)))
)

-- name: delete_expired
-- A load may commit between any two statements, so the DELETE applies the rule again for itself.
delete from {{ table }}
where {{ within }} and {{ id }} in ({{ logged }})
and {{ id }} in (select batch from ({{ removable }}) as removable)
{% if archived %}
and {{ id }} in ({{ archived }})
{% endif %}

-- name: unlog_spared
delete from {{ state }}.purge_log
where input_key = {{ input }} and purged_at is null and batch in (select {{ id }} from {{ table }} where {{ within }})

-- name: date_purge
update {{ state }}.purge_log set purged_at = {{ engine.now | sql }} where input_key = {{ input }} and purged_at is null

-- name: purge_script
begin
begin transaction;
{% for statement in statements %}
{{ statement }};
{% endfor %}
commit;
exception when other then
rollback;
raise;
end;

-- name: create_task
-- The script is quoted, so that no client splits it at its semicolons.
create or replace task {{ task }}
  {% if compute %}
  warehouse = {{ compute | quoted }}
  {% endif %}
  schedule = {{ 'USING CRON ' ~ cron }}
  -- A task's writes fail if it inherits AUTOCOMMIT = FALSE from the account.
  autocommit = true
  comment = {{ 'bronzeguard: ' ~ purpose }}
as execute immediate {% if '$$' in script %}{{ script }}{% else %}$$
{{ script | sql }}
$${% endif %}

-- name: resume_task
-- A new or replaced task is suspended.
alter task {{ task }} resume

-- name: show_task
show tasks like {{ name }} in schema {{ schema }}

-- name: drop_task
drop task if exists {{ task }}

-- name: current_warehouse
select current_warehouse()

-- name: read_clustering
select coalesce(bytes, 0) as bytes, nullif(clustering_key, '') as clustering_key
from {{ database | quoted }}.information_schema.tables where table_schema = {{ schema }} and table_name = {{ name }}

-- name: cluster_table
alter {% if is_iceberg %}iceberg {% endif %}table {{ table }} cluster by ({{ key }})

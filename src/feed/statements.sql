-- In a feed's tables `bg_batch` is the batch, if the input has batches, and `bg_k0`, `bg_k1`… are the key.

-- name: create_feed_table
create or replace {{ engine.disposable_table | sql }} {{ table }} ({{ columns }})

-- name: show_streams
show streams {% if name %}like {{ name }} {% endif %}in schema {{ schema }}

-- name: create_stream
create or replace stream {{ stream }} on table {{ table }}

-- name: drain_stream
insert into {{ dirty }}
select distinct {% if batch_id %}{{ batch_id }}, metadata$action{% else %}{{ key | selected }}{% endif %} from {{ stream }}

-- name: list_drained
select distinct {% if has_batches %}bg_batch as batch_text, bg_action{% else %}null as batch_text, null as bg_action{% endif %}
 from {{ dirty }}

-- name: stream_has_data
select system$stream_has_data({{ stream }})

-- name: count_first_change
select count(*) from (select 1 from {{ stream }} limit 1) as bg_any

-- name: freeze_input
create or replace temporary table {{ snapshot }} clone {{ table }}

-- name: hash_constant
select cast(hash({{ constant }}) as varchar)

-- name: input_keys
select {% if batch %}{{ batch }} as bg_batch, {% endif %}{{ key | selected }} from {{ table }} where {{ filter }}

-- name: input_as_ledger_rows
select {% if batch %}{{ batch }} as bg_batch, {% endif %}{{ key | selected }}, count(*) as bg_rows,
       cast({{ hash }} as bigint) as bg_hash, cast({{ basis }} as varchar) as bg_basis
from {{ table }} where {{ filter }} group by {{ key | positions }}{% if batch %}, {{ key_parts + 1 }}{% endif %}

-- name: missing_ledger_rows
-- `bg_rows` is how many of the key's rows the batch still has.
select bg_then.bg_batch, {{ key | names('bg_then') }}, coalesce(bg_now.bg_rows, 0) as bg_rows
from {{ ledger }} as bg_then
{% if served %}join {{ served }} as bg_served on {{ key | same('bg_then', 'bg_served') }} {% endif %}
left join ({{ now }}) as bg_now on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
where {{ has_lost_rows }} and bg_then.bg_rows > coalesce(bg_now.bg_rows, 0)

-- name: batches_with_unread_rows
select distinct {{ batch_id }} as batch_text from ({{ now }}) as bg_now
left join (select * from {{ ledger }} where {{ filter }}) as bg_then
  on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
where bg_then.bg_rows is null or bg_now.bg_rows > bg_then.bg_rows
   or (bg_now.bg_rows = bg_then.bg_rows and bg_now.bg_basis = bg_then.bg_basis and bg_now.bg_hash <> bg_then.bg_hash)

-- name: count_rows_lost_by_key
select {{ batch_id }} as batch_text, sum(greatest(bg_then.bg_rows - coalesce(bg_now.bg_rows, 0), 0)) as lost_rows
from (select * from {{ ledger }} where {{ filter }}) as bg_then
left join ({{ now }}) as bg_now on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
group by bg_then.bg_batch

-- name: add_pending_keys
insert into {{ pending }} select distinct * from ({{ keys }}) as bg_keys

-- name: add_reloaded_keys_to_pending
insert into {{ pending }} select bg_batch, {{ key | names }} from {{ ledger }} where {{ is_reloaded }}

-- name: forget_reloaded_keys
delete from {{ ledger }} where {{ is_reloaded }}

-- name: forget_keys_of_batch
delete from {{ ledger }} as bg_then using (select distinct * from ({{ keys }}) as bg_keys) as bg_now
where bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}

-- name: add_to_key_ledger
-- In batch order, so that a scan for some batches can skip the rest.
insert into {{ ledger }} {{ rows }} order by 1, 2

-- name: merge_into_key_ledger
-- A key that has lost rows keeps its larger count, which is what marks them as missing.
merge into {{ ledger }} as bg_then using ({{ rows }}) as bg_now
on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
when matched and bg_now.bg_rows >= bg_then.bg_rows then
    update set bg_rows = bg_now.bg_rows, bg_hash = bg_now.bg_hash, bg_basis = bg_now.bg_basis
when not matched then
    insert (bg_batch, {{ key | names }}, bg_rows, bg_hash, bg_basis)
    values (bg_now.bg_batch, {{ key | names('bg_now') }}, bg_now.bg_rows, bg_now.bg_hash, bg_now.bg_basis)

-- name: seed_key_ledger
insert into {{ ledger }} (bg_batch, {{ key | names }}, bg_rows)
select distinct {% for value, type in columns %}cast({{ value }} as {{ type }}), {% endfor %}1 from {{ table }}

-- name: count_key_ledger
select {{ batch_id }} as batch_text, sum(bg_rows) as batch_rows from {{ ledger }} group by bg_batch

-- name: keys_that_differ_from_ledger
select {{ key | names }} from ({{ now }} union all select * from {{ ledger }}) as bg_both
group by {{ key | names }}, bg_rows, bg_hash having count(*) = 1

-- name: listed_keys
select {{ key | names }} from {{ list }}

-- name: delete_listed_keys
delete from {{ table }} as bg_table using (select distinct {{ key | names }} from {{ list }} as bg_keys) as bg_list
where {{ key | same('bg_table', 'bg_list') }}

-- name: rows_of_pending_keys
(select bg_input.* from {{ table }} as bg_input
 join (select distinct {{ key | names }} from {{ pending }}) as bg_pending on {{ key | matches('bg_pending') }}) as bg_changed

-- name: create_key_list
create or replace temporary table {{ list }} as select distinct * from (
{% for query in queries %}{% if not loop.first %} union all {% endif %}{{ query }}{% endfor %}
) as bg_keys

-- name: mark_missing_rows
insert into {{ missing }} {{ rows }}

-- name: protected_keys
-- A key is protected when its newest batch has lost rows of it. A pending row counts as a newer one:
-- it may be a row that a reload withdrew, and then the key must fall back.
select {{ key | names('bg_lost') }}
from (select {{ key | names }}, max(bg_batch) as bg_newest from {{ missing }} group by {{ key | names }}) as bg_lost
join (select bg_batch, {{ key | names }} from {{ ledger }} union all select bg_batch, {{ key | names }} from {{ pending }}) as bg_known
  on {{ key | same('bg_lost', 'bg_known') }}
group by {{ key | names('bg_lost') }}, bg_lost.bg_newest
having max(bg_known.bg_batch) is not distinct from bg_lost.bg_newest

-- name: count_served_keys
select {{ batch_id or 'all' }} as batch_text, count(*) as key_count,
       max(case when {{ key | has_null }} then 1 else 0 end) as null_keys
from {{ served }} group by 1

-- name: served_rows
select bg_input.* from {{ table }} as bg_input
{% if served %}
join {{ served }} as bg_served on {{ key | matches('bg_served') if has_null_key else key | equals('bg_served') }}
{% endif %}
where {{ filter }}

-- name: delete_null_keys
delete from {{ table }} using (select * from {{ served }} where {{ key | has_null }}) as bg_null
where {{ key | matches('bg_null') }}

-- name: count_served_output
select count(*) as output_rows, count(bg_served.bg_found) as served_rows
from (select {{ key | selected }} from {{ query }} as bg_model) as bg_output
left join (select *, 1 as bg_found from {{ served }}) as bg_served on {{ key | same('bg_served', 'bg_output') }}

-- name: keys_of_rows
(select {{ key | selected }} from {{ rows }} as bg_rows)

-- name: served_keys_without_output
select bg_served.* from {{ served }} as bg_served
left join (select {{ key | selected }}, 1 as bg_found from {{ query }} as bg_model) as bg_output
  on {% for part in key %}bg_served.bg_k{{ loop.index0 }} = bg_output.bg_k{{ loop.index0 }} and {% endfor %}true
where bg_output.bg_found is null

-- name: count_vanished_rows
select count(*) from {{ table }} join ({{ keys }}) as bg_vanished on {{ key | equals('bg_vanished') }}

-- name: delete_vanished_rows
delete from {{ table }} using ({{ keys }}) as bg_vanished where {{ key | equals('bg_vanished') }}

-- name: outdated_rows
{% for table in tables %}{% if not loop.first %} union {% endif %}
select cast(bg_batch as varchar) as bg_batch, {{ key | names }} from {{ table }}
{% endfor %}

-- name: forget_marked_rows
delete from {{ ledger }} as bg_then using {{ missing }} as bg_now
where bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}

-- name: record_rows_left
insert into {{ ledger }} (bg_batch, {{ key | names }}, bg_rows) select * from {{ missing }} where bg_rows > 0

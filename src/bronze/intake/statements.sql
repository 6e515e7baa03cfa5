-- name: newest_load_time
select {{ newest | time_text }} from {{ table }}

-- name: batches_with_unknown_keys
select distinct bg_bronze.batch_text
from (select {{ batch_id }} as batch_text, {{ bronze_key | selected }} from {{ bronze }} where {{ filter }}) as bg_bronze
left join (select distinct {{ key | selected }}, 1 as bg_found from {{ table }}) as bg_table on {{ key | same('bg_bronze', 'bg_table') }}
where bg_table.bg_found is null

-- name: events_by_batch_and_day
-- The year 9999 stands for "never", and no window reaches it.
select {{ batch_id }} as batch_text, {{ ('min(' ~ event ~ ')') | time_text }} as first_text,
       {{ ('max(' ~ event ~ ')') | time_text }} as last_text
from {{ table }} where {{ filter }} and {{ event | sql }} >= {{ begin }} and year({{ event | sql }}) < 9999
group by 1, cast({{ event | sql }} as date)

-- name: days_with_events
select {{ ('min(' ~ event ~ ')') | time_text }} as first_text
from {{ table }} where {{ event | sql }} >= {{ begin }} and year({{ event | sql }}) < 9999
group by cast({{ event | sql }} as date)

-- name: batches_with_unserved_keys
select distinct {{ batch_id }} as batch_text
from {{ pending }} as bg_pending
left join (select *, 1 as bg_found from {{ served }}) as bg_served on {{ key | same('bg_pending', 'bg_served') }}
where bg_served.bg_found is null

-- name: has_batch
select count(*) from (select 1 as bg_found from {{ table }} where {{ filter }} limit 1) as bg_rows

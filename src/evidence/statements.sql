-- name: count_batches
select {{ batch_id }} as batch_text, count(*) as batch_rows, {{ oldest }} as oldest_text, {{ newest }} as newest_text,
       {{ hash }} as batch_hash
from {{ table }} where {{ filter }} group by {{ batch }}

-- name: size_sources
-- Without the first and last batch, Snowflake answers from metadata alone.
{% for table, first_batch, last_batch in tables %}
select count(*) as size, {{ first_batch }} as lowest, {{ last_batch }} as highest, {{ loop.index }} as place
from {{ table }} {% if loop.last %}order by place{% else %}union all {% endif %}
{% endfor %}

-- name: source_still_holds
(select count(*) >= {{ rows }} and count(distinct {{ batch }}) >= {{ batches }} from {{ table }} where {{ counted }})

-- name: rehearse
-- A unit is a key, a day or the whole table. Rows are compared within it, as a multiset.
with bg_sides as (
    select {% for today, rebuilt in unit %}{{ today }} as bg_k{{ loop.index0 }}, {% endfor %}
           {% for today, rebuilt in columns %}{{ today }} as bg_value{{ loop.index0 }}, {% endfor %}
           1 as bg_today, 0 as bg_rebuilt, case when {{ is_at_stake }} then 1 else 0 end as bg_at_stake
    from {{ table }} as bg_table
    {% if keys_at_stake %}
    left join (select distinct *, 1 as bg_found from ({{ keys_at_stake }}) as bg_keys) as bg_stake
      on {{ key | matches('bg_stake') }}
    {% endif %}
    where {{ today_filter }}
    union all
    select {% for today, rebuilt in unit %}{{ rebuilt }}, {% endfor %}
           {% for today, rebuilt in columns %}{{ rebuilt }}, {% endfor %} 0, 1, 0
    from {{ query }} as bg_model where {{ rebuilt_filter }}
), bg_rows as (
    select {{ unit | names }}, sum(bg_today) as n_today, sum(bg_rebuilt) as n_rebuilt, sum(bg_at_stake) as n_at_stake
    from bg_sides group by {{ unit | names }}{% for column in columns %}, bg_value{{ loop.index0 }}{% endfor %}
), bg_units as (
    select {{ unit | names }}, sum(n_rebuilt) as rebuilt,
           case when sum(n_rebuilt) = 0 then sum(n_today) else 0 end as vanished,
           sum(greatest(n_today - n_rebuilt, 0)) as changed,
           greatest(sum(n_today) - sum(n_rebuilt), 0) as fewer,
           case when sum(n_rebuilt) = 0 then sum(n_at_stake) else 0 end as vanished_at_stake,
           sum(least(n_at_stake, greatest(n_today - n_rebuilt, 0))) as changed_at_stake
    from bg_rows group by {{ unit | names }}
)
select case when vanished > 0 then concat_ws(', '
           {% for part in unit %}, coalesce(cast(bg_k{{ loop.index0 }} as varchar), 'null'){% endfor %}) end as example,
       sum(rebuilt) over () as all_rebuilt, sum(vanished) over () as all_vanished,
       sum(changed) over () as all_changed, sum(fewer) over () as all_fewer,
       sum(vanished_at_stake) over () as all_vanished_at_stake, sum(changed_at_stake) over () as all_changed_at_stake
from bg_units order by case when vanished > 0 then 0 else 1 end, {{ unit | names }} limit 5

-- name: kept_rows
-- A row of a lost batch is kept unless the rebuild has its key from a newer batch, or has all of
-- that key's rows from the same batch.
select bg_today.* from {{ today }} as bg_today
{% if outdated %}
left join ({{ outdated }}) as bg_outdated
  on bg_outdated.bg_batch = cast({{ batch }} as varchar) and {{ key | matches('bg_outdated') }}
{% endif %}
join (select {{ key | selected }}, count(*) as bg_size from {{ today }} as bg_old
      where {{ is_lost }} group by {{ key | positions }}) as bg_lost on {{ key | matches('bg_lost') }}
left join (select {{ key | selected }}, max({{ batch }}) as bg_newest, count(*) as bg_size
           from {{ rebuilt }} as bg_new group by {{ key | positions }}) as bg_rebuilt on {{ key | matches('bg_rebuilt') }}
where {{ is_lost }} {% if outdated %}and bg_outdated.bg_batch is null{% endif %}
  and (bg_rebuilt.bg_size is null or bg_rebuilt.bg_newest < {{ batch }}
       or (bg_rebuilt.bg_newest = {{ batch }} and bg_rebuilt.bg_size < bg_lost.bg_size))

-- name: count_kept_rows
-- Hashing each cast makes the engine try it.
select count(*){% for cast in casts %}, max(hash({{ cast }})){% endfor %} from ({{ kept }}) as bg_rows

-- name: count_rows_that_kept_ones_replace
select count(*) from {{ rebuilt }} as bg_model
join (select distinct {{ key | selected }} from ({{ kept }}) as bg_rows) as bg_kept on {{ key | matches('bg_kept') }}

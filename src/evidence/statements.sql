-- name: count_batches
select {{ batch_id }} as batch_text, count(*) as batch_rows, {{ oldest }} as oldest_text, {{ newest }} as newest_text,
       {{ hash }} as batch_hash,
       {% if key %}cast(sum(hash(0{% for part in key %}, ({{ part | sql }}){% endfor %}) % 1000000007) as varchar){% else %}null{% endif %} as key_sum
from {{ table }} where {{ filter }} group by {{ group }}

-- name: sum_rows
select {{ batch_id }} as batch_text, count(*) as batch_rows, {{ basis }} as sum_basis, {{ role }} as sum_role, {{ sum }} as row_sum
from {{ table }} where {{ filter }} group by {{ group }}

-- name: sum_of_rows
cast(sum(abs(hash({{ values }}) % {{ modulus }})) % {{ modulus }} as bigint)

-- name: basis_of_sum
-- An engine's hash may change with its version, which hashing constants reveals.
cast(abs(hash({{ columns }}, 20260131, cast(1.5 as double), cast(1.5 as decimal(38, 2))) % {{ modulus }}) + 1 as bigint)

-- name: role_of_sum
{% if has_roles %}cast(abs(hash(current_role()) % {{ modulus }}) as bigint){% else %}0{% endif %}

-- name: size_tables
-- Without the first and last batch, Snowflake answers from metadata alone.
{% for table, first_batch, last_batch in tables %}
select count(*) as size, {{ first_batch }} as lowest, {{ last_batch }} as highest, {{ loop.index }} as place
from {{ table }} {% if loop.last %}order by place{% else %}union all {% endif %}
{% endfor %}

-- name: source_still_holds
-- Rows that have been loaded since, and those with no batch, must not make up for others that have gone.
(select count({{ batch }}) >= {{ rows }} and count(distinct {{ batch }}) >= {{ batches }}
    and count(*) - count({{ batch }}) >= {{ unbatched_rows }} from {{ table }} where {{ counted }} and {{ was_there }})

-- name: count_bad_keys
select coalesce(sum(case when {{ key | has_null }} then bg_rows end), 0) as null_rows,
       coalesce(sum(case when bg_rows > 1 then 1 end), 0) as repeated_keys
from (select {{ key | selected }}, count(*) as bg_rows from {{ table }} group by {{ key | positions }}) as bg_keys

-- name: keys_gone_from_source
select {{ key | names('bg_own') }}
from (select {{ key | selected }}{% for own, theirs in pairs %}, {{ own }} as bg_part{{ loop.index0 }}{% endfor %} from {{ table }}) as bg_own
left join (select 1 as bg_found{% for own, theirs in pairs %}, {{ theirs }} as bg_part{{ loop.index0 }}{% endfor %} from {{ source }}) as bg_source
  on {% for pair in pairs %}bg_own.bg_part{{ loop.index0 }} = bg_source.bg_part{{ loop.index0 }} and {% endfor %}true
where bg_source.bg_found is null

-- name: rows_without_a_match
-- Of one side, by batch: the distinct values that the other side lacks. NULL may come from an outer join.
select {{ batch_id or 'null' | sql }} as batch_text, count(*) as lone_rows
from (select distinct {% if batch %}{{ batch }} as bg_batch, {% endif %}{{ key | selected }} from {{ table }} where {{ filter }}) as bg_side
left join (select distinct {{ other_key | selected }}, 1 as bg_found from {{ other }} where {{ other_filter }}) as bg_other
  on {% for part in key %}bg_side.bg_k{{ loop.index0 }} = bg_other.bg_k{{ loop.index0 }} and {% endfor %}true
where bg_other.bg_found is null{% for part in key %} and bg_side.bg_k{{ loop.index0 }} is not null{% endfor +%}
{% if batch %}group by bg_side.bg_batch {% endif %}having count(*) > 0

-- name: count_shortfall
-- Rows are counted, since a table with no key may need the same row twice.
select count(*) from (
    select 1 as bg_lacking from (
    {% for rows, side in sides %}
        {% if not loop.first %}union all {% endif %}select {{ side }} as bg_side, 0 as bg_any
            {%- for value in values %}, {{ value }} as bg_value{{ loop.index0 }}{% endfor %} from {{ rows }} as bg_rows
    {% endfor %}
    ) as bg_sides
    group by bg_any{% for value in values %}, bg_value{{ loop.index0 }}{% endfor +%}
    having count(case when bg_side = 'wanted' then 1 end)
        > greatest(count(case when bg_side = 'given anyway' then 1 end), count(case when bg_side = 'held' then 1 end))
) as bg_shortfall

-- name: count_query
select count(*) from ({{ query }}) as bg_counted

-- name: has_at_most
({{ count }}) <= {{ rows }}

-- name: hash_rows
select cast(count(*) as varchar) || ' ' || coalesce(cast({{ hash }} as varchar), '') from {{ table }} where {{ filter }}

-- name: still_gives
({{ query }}) = {{ now }}

-- name: both_sides
-- A unit is a key, a day or the whole table. The union gives each value one type on both sides.
select {% for old, new in unit %}{{ old }} as bg_k{{ loop.index0 }}, {% endfor %}
       {% for old, new in columns %}{{ old }} as bg_value{{ loop.index0 }}, {% endfor %}
       1 as bg_old, 0 as bg_new, case when {{ is_at_stake }} then 1 else 0 end as bg_at_stake,
       case when {{ is_reloaded }} then 1 else 0 end as bg_reloaded
from {{ old }} as bg_table
{% if keys_at_stake %}
left join (select distinct *, 1 as bg_found from ({{ keys_at_stake }}) as bg_keys) as bg_stake
  on {{ key | matches('bg_stake') }}
{% endif %}
where {{ old_filter }}
union all
select {% for old, new in unit %}{{ new }}, {% endfor %}{% for old, new in columns %}{{ new }}, {% endfor %} 0, 1, 0, 0
from {{ new }} as bg_model where {{ new_filter }}

-- name: bucket
abs(hash({{ grouped_by }}) % 4096)

-- name: hash_buckets
select bg_bucket as bucket, sum(bg_new) as new_rows,
       sum(bg_old) <> sum(bg_new)
           or sum(case when bg_old = 1 then bg_hash end) <> sum(case when bg_new = 1 then bg_hash end) as differs
from (select {{ bucket }} as bg_bucket, bg_old, bg_new,
             hash({{ unit | names }}{% for n in values %}, bg_value{{ n }}{% endfor %}) as bg_hash
      from ({{ rows }}) as bg_sides) as bg_hashed
group by bg_bucket

-- name: rows_of_buckets
-- A key may have rows in other buckets too, and it has not vanished if it does.
select bg_sides.* from ({{ rows }}) as bg_sides
{% if has_unit %}
join (select distinct {{ unit | names }} from ({{ rows }}) as bg_all where {{ bucket }} in ({{ buckets or 'null' | sql }})) as bg_only
  on {{ unit | same('bg_sides', 'bg_only') }}
{% else %}
where {{ bucket }} in ({{ buckets or 'null' | sql }})
{% endif %}

-- name: compare_rows
-- Within each unit the two sides are compared as multisets of rows.
with bg_rows as (
    select {{ unit | names }}, sum(bg_old) as n_old, sum(bg_new) as n_new, sum(bg_at_stake) as n_at_stake,
           sum(bg_reloaded * (1 - bg_at_stake)) as n_reloaded
    from ({{ rows }}) as bg_sides
    group by {{ unit | names }}, hash(0{% for n in values %}, bg_value{{ n }}{% endfor %})
), bg_units as (
    select {{ unit | names }}, sum(n_old) as n_old, sum(n_new) as n_new, sum(n_at_stake) as n_at_stake,
           sum(n_reloaded) as n_reloaded, sum(greatest(n_old - n_new, 0)) as changed,
           sum(least(n_at_stake, greatest(n_old - n_new, 0))) as changed_at_stake,
           sum(least(n_reloaded, greatest(n_old - n_new, 0))) as changed_reloaded
    from bg_rows group by {{ unit | names }}
), bg_totals as (
-- One row for each unit that vanishes, and one for all the others.
    select {% for part in unit %}case when n_new = 0 then bg_k{{ loop.index0 }} end as bg_k{{ loop.index0 }}, {% endfor %}
           case when n_new = 0 then 1 else 0 end as is_gone, sum(n_old) as old_rows, sum(n_new) as new_rows,
           max(n_new) as most_rows,
           sum(greatest(n_old - n_new, 0)) as fewer_rows, sum(n_at_stake) as at_stake_rows, sum(n_reloaded) as reloaded_rows,
           sum(changed) as changed_rows, sum(changed_at_stake) as changed_at_stake_rows,
           sum(changed_reloaded) as changed_reloaded_rows
           {%- for n in sums %},
           sum(case when bg_hash % {{ loop.length }} = {{ n }} then ({{ weight }} + bg_hash) * (n_old - n_new) else 0 end) as bg_sum{{ n }}
           {%- endfor +%}
    from (select *, case when n_old > n_new then abs(hash({{ unit | names }}) % 1000003) end as bg_hash from bg_units) as bg_hashed
    group by {{ unit | positions }}, case when n_new = 0 then 1 else 0 end
)
select case when is_gone = 1 then concat_ws(', '
           {% for part in unit %}, coalesce(cast(bg_k{{ loop.index0 }} as varchar), 'null'){% endfor %}) end as example,
       max(most_rows) over () as most_rows_of_a_unit,
       sum(new_rows) over () as all_new, sum(is_gone * old_rows) over () as all_vanished,
       sum(changed_rows) over () as all_changed, sum(fewer_rows) over () as all_fewer,
       sum(is_gone * at_stake_rows) over () as all_vanished_at_stake, sum(changed_at_stake_rows) over () as all_changed_at_stake,
       sum(is_gone * reloaded_rows) over () as all_vanished_reloaded, sum(changed_reloaded_rows) over () as all_changed_reloaded
       {%- for n in sums %},
       sum(is_gone * bg_sum{{ n }}) over () as vanished_sum{{ n }}, sum(bg_sum{{ n }}) over () as fewer_sum{{ n }}
       {%- endfor +%}
from bg_totals order by is_gone desc, {{ unit | names }} limit 5

-- name: changed_columns
select {% for n in values %}max(case when bg_diff{{ n }} = 0 then 0
                when bg_at_stake = 1 {% if batch %}or {{ batch }} <> 0{% endif %} then 1 else 3 - bg_reloaded end) as change{{ n }},
       {% endfor %} count(*) as units
from (select {% for n in values %}sum((bg_new - bg_old) * (hash(bg_value{{ n }}) % 1000000007)) as bg_diff{{ n }}, {% endfor %}
             max(bg_at_stake) as bg_at_stake, max(bg_reloaded) as bg_reloaded
      from ({{ rows }}) as bg_sides group by {{ unit | names }} having sum(bg_old) = sum(bg_new)) as bg_units

-- name: shape_of_finished_batches
select * from {{ listed }} as bg_listed where false

-- name: finished_batches
select distinct {{ batch_id }} as batch_text from {{ listed }} as bg_listed (bg_id) where bg_id is not null

-- name: count_replaced_rows
-- The rows of a lost batch are superseded, and so no loss, where a newer batch replaces all of their key's rows.
-- That is not so in a table that keeps rows of several batches for one key.
with {% for side, rows in [('bg_old', table), ('bg_new', query)] %}{{ side | sql }} as (
    select {{ key | selected }}, count(*) as bg_rows, max({{ batch or 0 }}) as bg_newest, min({{ batch or 0 }}) as bg_oldest,
           sum(case when {{ is_lost or false }} then 1 else 0 end) as bg_lost
    from {{ rows }} as bg_side group by {{ key | positions }}
), {% endfor %}bg_history as (select count(*) > 0 or {{ is_by_period }} as is_kept from bg_old where bg_oldest < bg_newest)
select coalesce(sum(greatest(bg_old.bg_rows - bg_new.bg_rows, 0)), 0) as removed_rows,
       coalesce(sum(case when bg_history.is_kept or bg_new.bg_newest <= bg_old.bg_newest
                         then greatest(bg_old.bg_lost - bg_new.bg_lost, 0) end), 0) as lost_rows
from bg_old join bg_new on {{ key | same('bg_old', 'bg_new') }} cross join bg_history

-- name: count_unreturned_rows
-- The table's rows that are deleted for their key, and are not written again.
with {% for side, rows, filter in [('bg_old', table, may_be_lost), ('bg_new', query, true)] %}{{ side | sql }} as (
    select {{ key | names }}, bg_values, count(*) as bg_rows
    from (select {{ key | selected }}, {{ values }} as bg_values from {{ rows }} as bg_side where {{ filter }}) as bg_each
    group by {{ key | names }}, bg_values
), {% endfor %}bg_keys as (select distinct {{ key | names }} from bg_new)
select coalesce(sum(greatest(bg_old.bg_rows - coalesce(bg_new.bg_rows, 0), 0)), 0)
from bg_old join bg_keys on {{ key | same('bg_old', 'bg_keys') }}
left join bg_new on bg_old.bg_values = bg_new.bg_values{% if not is_unique %} and {{ key | same('bg_old', 'bg_new') }}{% endif %}


-- name: keys_that_lose_rows
-- A key has been delivered again if half its rows come back in a newer load. One that is no period may simply have been
-- updated, unless it had several rows in one load and is left with fewer.
(with {% for side, all, filter in [('bg_all', table, rows), ('bg_new', query, true)] %}{{ side | sql }} as (
    select {{ key | selected }}, {{ values }} as bg_values, {{ load or 0 }} as bg_load from {{ all }} as bg_side where {{ filter }}
), {% endfor %}bg_old as (
    select bg_all.* from bg_all join (select distinct {{ key | names }} from bg_new) as bg_keys on {{ key | same('bg_all', 'bg_keys') }}
), bg_by_values as (
    select {{ key | names }}, sum(bg_is_old) as bg_old_rows, sum(1 - bg_is_old) as bg_new_rows,
           max(case when bg_is_old = 0 then bg_load end) > max(case when bg_is_old = 1 then bg_load end) as bg_is_again
    from (select *, 1 as bg_is_old from bg_old union all select *, 0 from bg_new) as bg_both
    group by {{ key | names }}, bg_values
), bg_by_key as (
    select {{ key | names }}, sum(bg_old_rows) as bg_old_rows, sum(bg_new_rows) as bg_new_rows,
           sum(case when bg_is_again then least(bg_old_rows, bg_new_rows) else 0 end) as bg_rows_again
    from bg_by_values group by {{ key | names }} having max(bg_by_values.bg_old_rows - bg_by_values.bg_new_rows) > 0
), bg_loads as (
    select {{ key | names }}, count(distinct bg_load) as bg_loads from bg_old group by {{ key | names }}
)
select {{ key | names('bg_by_key') }} from bg_by_key join bg_loads on {{ key | same('bg_by_key', 'bg_loads') }}
where {{ is_unique }} or (2 * bg_rows_again < bg_old_rows and ({{ has_period }} or (bg_new_rows < bg_old_rows and bg_loads.bg_loads < bg_old_rows))))

-- name: count_listed_keys
select count(*) from {{ keys }} as bg_keys

-- name: keys_with_a_lower_total
(select {{ key | names('bg_old') }}
{% for side, rows in [('bg_old', table), ('bg_new', query)] %}
 {{ 'from' | sql if loop.first else 'join' | sql }} (select {{ key | selected }}{% for size in sizes %}, {{ size }} as bg_n{{ loop.index0 }}{% endfor %}

     from {{ rows }} as bg_side group by {{ key | positions }}) as {{ side | sql }}
{% endfor %}
 on {{ key | same('bg_old', 'bg_new') }}
 where false{% for size in sizes %} or bg_new.bg_n{{ loop.index0 }} < bg_old.bg_n{{ loop.index0 }}{% endfor %})

-- name: list_rows_by_period
create or replace temporary table {{ list }} as
select {{ key | selected }}, count(*) as bg_rows from {{ table }} group by {{ key | positions }}

-- name: periods_with_fewer_rows
(select {{ key | names('bg_old') }} from {{ list }} as bg_old
 left join (select {{ key | selected }}, count(*) as bg_rows from {{ table }} group by {{ key | positions }}) as bg_new
   on {{ key | same('bg_old', 'bg_new') }}
 where coalesce(bg_new.bg_rows, 0) < bg_old.bg_rows)

-- name: count_keys_with_more_in_a_rebuild
select count(*) from {{ keys }} as bg_keys
{% for side, rows in [('bg_rebuilt', rebuild), ('bg_written', written)] %}
left join (select {{ key | selected }}{% for size in sizes %}, {{ size }} as bg_n{{ loop.index0 }}{% endfor %}

    from {{ rows }} as bg_side group by {{ key | positions }}) as {{ side | sql }} on {{ key | same('bg_keys', side) }}
{% endfor %}
where false{% for size in sizes %} or bg_rebuilt.bg_n{{ loop.index0 }} > coalesce(bg_written.bg_n{{ loop.index0 }}, 0){% endfor %}


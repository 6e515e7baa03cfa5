-- name: count_repeated_keys
select count(*) from (select {{ key | selected }} from {{ table }} group by {{ key | positions }} having count(*) > 1) as bg_keys

-- name: count_served_rows
select count(*) from {{ table }} join {{ served }} as bg_served on {{ key | matches('bg_served') }}

-- name: count_removed_rows
select coalesce(sum(greatest(bg_old.bg_rows - coalesce(bg_new.bg_rows, 0), 0)), 0)
from (select {{ key | names('bg_served') }}, count(*) as bg_rows
      from {{ table }} join {{ served }} as bg_served on {{ key | matches('bg_served') }} group by {{ key | positions }}) as bg_old
left join (select {{ key | selected }}, count(*) as bg_rows from {{ query }} as bg_model group by {{ key | positions }}) as bg_new
  on {{ key | same('bg_old', 'bg_new') }}

-- name: count_nulls
select 0 as bg_any{% for column in columns %}, count(*) - count({{ column }}) as nulls{{ loop.index0 }}{% endfor %} from {{ table }}

-- name: may_be_lost
({{ is_old }}{% if pairs %} and not exists (select 1 from {{ source }} as bg_held
    where true{% for own, theirs in pairs %} and bg_held.{{ theirs }} = bg_side.{{ own }}{% endfor %}){% endif %})

-- name: watched_rows
(select {{ unit | names }}, count(*) as bg_rows from (select {{ unit | selected }} from {{ table }} as bg_side where {{ is_lost }}) as bg_lost
 group by {{ unit | names }})

-- name: list_watched_rows
create or replace temporary table {{ list }} as select * from {{ counted }} as bg_counted

-- name: count_watched_rows_gone
-- A key that is still there has been replaced by a newer row.
select coalesce(sum(greatest(bg_old.bg_rows - coalesce(bg_new.bg_rows, 0), 0)), 0)
from {{ list }} as bg_old
left join (
    select {{ unit | names }}, count(*) as bg_rows from (select {{ unit | selected }} from {{ table }} as bg_table) as bg_all group by {{ unit | names }}
) as bg_new on {{ unit | same('bg_old', 'bg_new') }}
{% if has_key %}where bg_new.bg_rows is null{% endif %}

-- name: watched_values
(select hash(0{% for column in unit %}, {{ column }}{% endfor %}) as bg_unit, count(*) as bg_rows,
     max(hash(0{% for column in rest %}, {{ column }}{% endfor %})) as bg_rest
     {%- for measure in measures %}, {{ measure }} as bg_n{{ loop.index0 }}{% endfor %} from {{ rows }} as bg_side group by 1)

-- name: count_harmed_rows
select coalesce(sum(bg_old.bg_rows), 0) from {{ before }} as bg_old
join {{ after }} as bg_new on bg_old.bg_unit = bg_new.bg_unit and bg_old.bg_rows = bg_new.bg_rows
where false
{% for worse, is_of_total in tests %}
   or (bg_new.bg_n{{ loop.index0 }} {{ worse }} bg_old.bg_n{{ loop.index0 }}{% if not is_of_total %} and bg_new.bg_rest = bg_old.bg_rest{% endif %})
{% endfor %}

-- name: count_partial_totals
select count(*) from (select distinct {{ key | names('bg_new') }}
{% for side, rows in [('bg_new', query), ('bg_old', table)] %}
    {{ 'from' | sql if loop.first else 'join' | sql }} (select {{ key | selected }}{% for column, lower in extremes %}, {{ column }} as bg_n{{ loop.index0 }}{% endfor %}

        from {{ rows }} as bg_rows) as {{ side | sql }}
{% endfor %}
    on {{ key | same('bg_new', 'bg_old') }}
    where {{ adds_up }}{% for column, lower in extremes %} or bg_new.bg_n{{ loop.index0 }} {{ lower }} bg_old.bg_n{{ loop.index0 }}{% endfor %}) as bg_keys

-- name: count_outranked_rows
select count(*)
{% for side, rows in [('bg_new', query), ('bg_old', table)] %}
    {{ 'from' | sql if loop.first else 'join' | sql }} (select {{ key | selected }}
        {%- for value in values %}, {{ value }} as bg_n{{ loop.index0 }}{% endfor %}, * from {{ rows }} as bg_rows) as {{ side | sql }}
{% endfor %}
    on {{ key | same('bg_new', 'bg_old') }}
where (false{% for value in values %} or bg_new.bg_n{{ loop.index0 }} is distinct from bg_old.bg_n{{ loop.index0 }}{% endfor %})
  and ({{ not rankings }}
{% for ranking in rankings %}
    or case {% for column, is_descending in ranking %}when bg_new.{{ column }} < bg_old.{{ column }} then {{ is_descending }}
            when bg_new.{{ column }} > bg_old.{{ column }} then {{ not is_descending }} {% endfor %}else false end
{% endfor %})

-- name: count_unjoined_rows
-- `alone` is the query with no partner at all, so it shows what such a row has in the joined columns: NULL, or a default.
-- The table says that a row should have one if, by one of `groups`, all its rows of that group have, and no group is mixed.
with bg_unjoined as (select distinct {{ joined | selected }}, 1 as bg_lacks from {{ alone }} as bg_alone
    where true{% for part in key %} and ({{ part }}) is not null{% endfor %})
{% for side, rows in [('bg_old', table), ('bg_new', query)] %}
, {{ side | sql }} as (
    select {% for group in groups %}bg_g{{ loop.index0 }}, {% endfor %}coalesce(bg_lacks, 0) as bg_lacks
    from (select {{ joined | selected }}{% for group in groups %}, {{ group }} as bg_g{{ loop.index0 }}{% endfor %} from {{ rows }} as bg_side
        where true{% for part in key %} and ({{ part }}) is not null{% endfor %}) as bg_rows
    left join bg_unjoined on {{ joined | same('bg_rows', 'bg_unjoined') }}
)
{% endfor %}
{% for group in groups %}
, bg_by{{ loop.index0 }} as (select bg_g{{ loop.index0 }} as bg_group, min(bg_lacks) as bg_all, max(bg_lacks) as bg_any from bg_old group by 1)
{% endfor %}
select count(*) from bg_new where bg_lacks = 1{% for group in groups %} and bg_g{{ loop.index0 }} is not null{% endfor %} and ({{ is_known }}
{% for group in groups %}
    or (bg_g{{ loop.index0 }} in (select bg_group from bg_by{{ loop.index0 }} where bg_any = 0)
        and (select count(*) from bg_by{{ loop.index0 }} where bg_all <> bg_any) = 0)
{% endfor %})

-- name: rewritten_totals
-- The keys whose totals the query changes, with the table's and the query's. A `min` that falls has lost nothing, but it
-- shows that a count beside it has been worked out again, even if that comes out the same.
(select {{ key | names('bg_old') }}{% for total in totals %}, bg_old.bg_n{{ loop.index0 }} as bg_old{{ loop.index0 }},
        bg_new.bg_n{{ loop.index0 }} as bg_new{{ loop.index0 }}{% endfor %}
 from (select {{ key | selected }}{% for total, kind in totals %}, {{ total }} as bg_n{{ loop.index0 }}{% endfor %}
       from {{ table }} where {{ is_old }}) as bg_old
 join (select {{ key | selected }}{% for total, kind in totals %}, {{ total }} as bg_n{{ loop.index0 }}{% endfor %}
       from {{ query }} as bg_model) as bg_new on {{ key | same('bg_old', 'bg_new') }}
 where false{% for total, kind in totals %} or bg_new.bg_n{{ loop.index0 }}
     {% if kind == 'least' and is_by_direction %}>{% elif kind == 'greatest' and is_by_direction %}<{% else %}is distinct from{% endif %} bg_old.bg_n{{ loop.index0 }}{% endfor %})

-- name: count_keys
select count(*) from {{ keys }} as bg_keys

-- name: count_totals_that_need_lost_rows
-- The run writes what a rebuild would, and the table's number is not what the rows that it has read still give.
-- A sum of floats differs from one run to the next in its last digits.
with {% for side, rows in [('bg_now', now), ('bg_before', before)] %}{{ side | sql }} as (
    select {{ key | selected }}{% for total, kind in totals %}, {{ total }} as bg_n{{ loop.index0 }}{% endfor %} from {{ rows }} as bg_model
){% if not loop.last %}, {% endif %}{% endfor %}

select count(*) from {{ rewritten }} as bg_keys
join bg_now on {{ key | same('bg_keys', 'bg_now') }}
left join bg_before on {{ key | same('bg_keys', 'bg_before') }}
where false
{% for total, kind in totals %}{% set n = loop.index0 %}
   {% if kind == 'number' %}
   or (abs(bg_new{{ n }} - bg_now.bg_n{{ n }}) <= 1e-9 * abs(bg_new{{ n }})
       and abs(bg_old{{ n }} - coalesce(bg_before.bg_n{{ n }}, 0)) > 1e-9 * abs(bg_old{{ n }}))
   {% elif kind == 'sequence' %}
   or (bg_before.bg_k0 is not null and bg_old{{ n }} is distinct from bg_new{{ n }} and bg_old{{ n }} is distinct from bg_before.bg_n{{ n }})
   {% elif kind == 'list' %}
   -- Its items may come in any order.
   or (bg_old{{ n }} <> bg_new{{ n }} and length(bg_new{{ n }}) = length(bg_now.bg_n{{ n }})
       and length(bg_old{{ n }}) > coalesce(length(bg_before.bg_n{{ n }}), 0))
   {% else %}
   or (bg_new{{ n }} {% if kind == 'least' %}>{% else %}<{% endif %} bg_old{{ n }} and bg_old{{ n }} is distinct from bg_before.bg_n{{ n }})
   {% endif %}
{% endfor %}

-- name: rows_where
(select * from {{ table }} where {{ condition }})

-- name: unlist_keys_that_lose_values
delete from {{ served }} as bg_served using (
    with {% for side, rows in [('bg_old', table), ('bg_new', query)] %}{{ side | sql }} as (
        select {{ key | selected }}, count(*) as bg_rows{% for column in columns %}, count({{ column }}) as bg_n{{ loop.index0 }}{% endfor %}
            {%- for column in join_columns %}, count({{ column }}) as bg_j{{ loop.index0 }}{% endfor %}

        from {{ rows }} as bg_side group by {{ key | positions }}
    ){% if not loop.last %}, {% endif %}{% endfor %}

    select {{ key | names('bg_old') }} from bg_old join bg_new on {{ key | same('bg_old', 'bg_new') }}
    where (false{% for column in columns %} or bg_new.bg_n{{ loop.index0 }} < least(bg_old.bg_n{{ loop.index0 }}, bg_new.bg_rows){% endfor %})
    {% for column in join_columns %} and bg_new.bg_j{{ loop.index0 }} >= least(bg_old.bg_j{{ loop.index0 }}, bg_new.bg_rows){% endfor %}

) as bg_unjoined where {{ key | same('bg_served', 'bg_unjoined') }}

-- name: count_rows_to_come
select greatest((select count(*) from {{ later }} as bg_later) - (select count(*) from {{ now }} as bg_now), 0)

-- name: count_hidden_rows
select count(*) from (
    select {{ compared | selected }} from {{ from_scratch }} as bg_all except select {{ compared | selected }} from {{ query }} as bg_given
) as bg_hidden

-- name: rounded
round({{ column }}, 4)

-- name: count_distinct_contents
select count(distinct bg_hash) from (
    select {{ hash }} as bg_hash from {{ view }} union all select {{ hash }} from {{ query }} as bg_query
) as bg_both

-- name: always
true

-- name: is_as_last_left
(select count(*) from {{ table }}) = {{ rows }} and {{ parents_are_finished }}

-- name: value_as_held
select {{ held }}

-- name: count_erased_rows
select count(*) from {{ table }} where {{ column }} = {{ value }}

-- name: delete_erased_rows
delete from {{ table }} where {{ column }} = {{ value }}

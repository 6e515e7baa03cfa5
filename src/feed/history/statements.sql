-- name: doubtful_keys
(select {{ key | names('bg_lost') }}, max(bg_lost.bg_batch) as bg_batch from (
    {% if missing %}select {{ key | names }}, bg_batch from {{ missing }}{% endif %}
    {% if missing and lost_batch %} union all {% endif %}
    {% if lost_batch %}
    select {{ key | names('bg_served') }}, {{ lost_batch }} as bg_batch
    from {{ served }} as bg_served join {{ own_keys }} as bg_own on {{ key | same('bg_served', 'bg_own') }}
    {% if older %}join {{ older }} as bg_older on {{ key | same('bg_served', 'bg_older') }}{% endif %}

    {% endif %}
 ) as bg_lost
 {% if only_own %}join {{ own_keys }} as bg_own on {{ key | same('bg_lost', 'bg_own') }}{% endif %}
 {% if withdrawn %}
 left join {{ withdrawn }} as bg_gone on {{ key | same('bg_lost', 'bg_gone') }} where bg_gone.bg_found is null
 {% endif %}
 group by {{ key | positions }})

-- name: keys_whose_row_was_withdrawn
-- The table's one row for the key is newer than all that the key ledger still has of it.
(select {{ key | names('bg_own') }}, 1 as bg_found
 from (select {{ model_key | selected }}, max({{ own_batch }}) as bg_batch from {{ table }}
       group by {{ key | positions }} having count(*) = 1) as bg_own
 join {{ ledger }} as bg_known on {{ key | same('bg_own', 'bg_known') }}
 where bg_known.bg_rows > 0
 group by {{ key | names('bg_own') }}, bg_own.bg_batch having max(bg_known.bg_batch) < bg_own.bg_batch)

-- name: rows_with_stand_ins
-- The first stand-in takes the table's values, and the third copies every row.
-- The stand-ins are in both runs of the model, and empty in one, so that its columns have the same types in both.
(select bg_input.* from {{ table }} as bg_input join {{ doubtful }} as bg_doubt on {{ key | matches('bg_doubt') }}
{% for values in stand_ins %}
 union all
 select * from (
     select {% for value in values %}{{ value }} as bg_value{{ loop.index0 }}{% if not loop.last %}, {% endif %}{% endfor %}
     from {{ table }} as bg_input join {{ doubtful }} as bg_doubt on {{ key | matches('bg_doubt') }}
     {% if loop.first %}
     left join (select {{ model_key | selected }}, 1 as bg_found
                       {% for column in own %}, {{ column }} as bg_own{{ loop.index0 }}{% endfor %} from {{ model_table }}) as bg_own
       on {{ key | same('bg_doubt', 'bg_own') }}
     {% endif %}
     where {{ has_stand_ins }}
     {% if loop.index != 3 %}
     qualify row_number() over (partition by {{ key | names('bg_doubt') }}
                                order by {% if passes %}case when {{ passes }} then 0 else 1 end, {% endif %}bg_input.{{ batch }}) = 1
     {% endif %}
 ) as bg_stand_in
{% endfor %}
)

-- name: keys_that_differ
-- One statement runs the model both ways, so that a clock gives both the same time.
{% set columns %}*{% if volatile %} exclude ({{ volatile }}){% endif %}{% endset %}
select * from (
    with bg_with as (select {{ columns | sql }} from {{ with_stand_ins }} as bg_model),
         bg_without as (select {{ columns | sql }} from {{ without_them }} as bg_model)
    select {{ key | selected }} from (select * from bg_with except select * from bg_without) as bg_gained
    union all
    select {{ key | selected }} from (select * from bg_without except select * from bg_with) as bg_lost
    union all
    select {{ key | names }} from (
        select {{ key | selected }}, 1 as bg_side from bg_with union all select {{ key | selected }}, -1 from bg_without
    ) as bg_both group by {{ key | names }} having sum(bg_side) <> 0
    {% if rankings or filled or joined %}
-- The table's row won among the lost rows, so a result that ranks lower has come without the winner.
    union all
    select {{ key | names('bg_now') }} from (select {{ key | selected }}, * from bg_without) as bg_now
    join (select {{ key | selected }}, * from {{ model_table }}) as bg_own on {{ key | same('bg_now', 'bg_own') }}
    where false
    {% for ranking in rankings %}
      or case {% for column, lower, higher in ranking %}when bg_now.{{ column }} {{ lower }} bg_own.{{ column }} then true
              when bg_now.{{ column }} {{ higher }} bg_own.{{ column }} then false {% endfor %}else false end
    {% endfor %}
    {% for column in filled %}
      or (bg_now.{{ column }} is null and bg_own.{{ column }} is not null)
    {% endfor %}
    {% if joined %}
      or ({% for column in joined %}bg_now.{{ column }} is null and {% endfor %}
          ({% for column in joined %}bg_own.{{ column }} is not null or {% endfor %}false))
    {% endif %}
    {% endif %}
    {% if every_row_counts %}
-- Where no newer row can hide an older one, a key that would vanish came from lost rows alone.
    union all
    select * from (
        select {{ key | names('bg_doubt') }} from {{ doubtful }} as bg_doubt
        join {{ own_keys }} as bg_own on {{ key | same('bg_doubt', 'bg_own') }}
        except select {{ key | selected }} from bg_without
    ) as bg_vanishing
    {% endif %}
) as bg_differing

-- name: keys_with_no_rows_left
-- Nothing is left to make a stand-in from. If such a key was one row and no total, a reload has withdrawn that row.
select {{ key | names('bg_doubt') }} from {{ doubtful }} as bg_doubt
join {{ own_keys }} as bg_own on {{ key | same('bg_doubt', 'bg_own') }}
left join (select distinct {{ key | selected }}, 1 as bg_found from {{ table }}) as bg_left on {{ key | same('bg_doubt', 'bg_left') }}
where bg_left.bg_found is null {% if only_repeated %}and bg_own.bg_rows > 1{% endif %}

-- name: keys_that_may_need_history
select {{ key | names('bg_doubt') }} from {{ doubtful }} as bg_doubt
{% if only_repeated %}join {{ own_keys }} as bg_own on {{ key | same('bg_doubt', 'bg_own') }} where bg_own.bg_rows > 1{% endif %}

-- name: keys_from_purged_times
-- All that is left of such a key ranks below every row of the oldest batch, and so may rank below a lost row.
select {{ key | names('bg_doubt') }} from {{ doubtful }} as bg_doubt
join {{ own_keys }} as bg_own on {{ key | same('bg_doubt', 'bg_own') }}
join (select {{ key | selected }}, max({{ column }}) as bg_best from {{ table }} group by {{ key | positions }}) as bg_left
  on {{ key | same('bg_doubt', 'bg_left') }}
where bg_left.bg_best < (select min({{ column }}) from {{ table }} where {{ batch }} = (select min({{ batch }}) from {{ table }}))

-- name: keys_loaded_before_lost_rows
-- A backfill is loaded after newer batches, so by load time its lost row may have won.
select {{ key | names }} from {{ doubtful }} as bg_doubt except select {{ key | selected }} from {{ table }} where {{ is_later }}

-- name: keys_without_changes
select {{ key | names }} from {{ doubtful }} as bg_doubt except select {{ key | names }} from {{ pending }}

-- name: rows_matching
(select * from {{ table }} where {{ filter }})

-- name: list_older_keys
-- A pending key that the ledger lacks has been withdrawn by a reload.
create or replace {{ engine.disposable_table | sql }} {{ older }} as
select {{ key | names('bg_own') }}, {{ is_compared }} and (bg_known.bg_found is null{% if changed %} or bg_changed.bg_found is not null{% endif %}) as bg_is_short
from {{ own_keys }} as bg_own
left join (select {{ key | names }}, 1 as bg_found from {{ ledger }} union select {{ key | names }}, 1 from {{ pending }}) as bg_known
  on {{ key | same('bg_own', 'bg_known') }}
{% if changed %}left join {{ changed }} as bg_changed on {{ key | same('bg_own', 'bg_changed') }}{% endif %}

-- name: keys_with_changed_totals
-- Those whose totals neither query gives, if the first would move any of them as a lost row does.
(with {% for rows in [table] + queries %}bg_side{{ loop.index0 }} as (
    select {{ key | selected }}, 1 as bg_found{% for total, lower in totals %}, max({{ total }}) as bg_n{{ loop.index0 }}{% endfor %}

    from {{ rows }} as bg_rows group by {{ key | positions }}
), {% endfor %}bg_differing as (
    select {{ key | names('bg_side0') }},
        case when false{% for total, lower in totals %} or bg_side1.bg_n{{ loop.index0 }} {{ lower }} bg_side0.bg_n{{ loop.index0 }}{% endfor %}
             then 1 else 0 end as bg_falls
    from bg_side0
    {% for query in queries %}left join bg_side{{ loop.index }} on {{ key | same('bg_side0', 'bg_side' ~ loop.index) }} {% endfor %}

    where true
    {% for query in queries %}{% set side = ('bg_side' ~ loop.index) | sql %}
      and ({{ side }}.bg_found is null{% for total in totals %} or {{ side }}.bg_n{{ loop.index0 }} is distinct from bg_side0.bg_n{{ loop.index0 }}{% endfor %})
    {% endfor %}
)
select {{ key | names }}, 1 as bg_found from bg_differing
where (select max(bg_falls) from bg_differing) = 1)

-- name: short_keys
select {{ key | names('bg_older') }} from {{ older }} as bg_older
join {{ served }} as bg_served on {{ key | same('bg_older', 'bg_served') }}
join {{ own_keys }} as bg_own on {{ key | same('bg_older', 'bg_own') }} where bg_older.bg_is_short

-- name: count_short_keys
select count(*) from {{ older }} where bg_is_short

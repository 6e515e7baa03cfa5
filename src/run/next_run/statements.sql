-- name: as_written
{{ statement }}

-- name: undeleted_rows
(select * from {{ rows }} as {{ alias }}
 where {% if using %}not exists (select 1 from {{ using }} where {{ condition }}){% else %}not coalesce(({{ condition }}), false){% endif %})

-- name: rows_after_write
-- A key's new rows replace its old ones. A key that is served, and gets no new row, is deleted.
(select {{ columns }} from {{ rows }} as bg_old
{% if key %}
 left join (
    select {{ key | selected }}, 1 as bg_is_replaced from {{ query }} as bg_model
    {% if served %}union select {{ key | names }}, 1 from {{ served }} as bg_served{% endif %}

 ) as bg_replaced on {{ key | matches('bg_replaced') }}
 where bg_is_replaced is null
{% endif %}
 union all select {{ written }} from {{ query }} as bg_model)

-- name: count_rows_left
select count(*) from {{ after }} as bg_left

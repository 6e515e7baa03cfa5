-- name: as_written
{{ statement }}

-- name: over_rows
(with {{ name }} as (select * from {{ rows }} as bg_rows) select * from ({{ query }}) as bg_written)

-- name: rows_after_statement
-- The rows that no clause is for, those that are updated, and those that are inserted.
{% macro is_for(is_for_matched, condition) %}
    {%- if not source %}coalesce(({{ on }}), false)
    {%- elif is_for_matched %}exists (select 1 from {{ source }} where ({{ on }}) and {{ condition }})
    {%- else %}(not exists (select 1 from {{ source }} where {{ on }}) and coalesce({{ condition }}, false)){% endif %}
{%- endmacro %}
{{ with }}
select {{ columns }} from {{ rows }} as {{ alias }}
where true{% for is_for_matched, condition, row in clauses %} and not {{ is_for(is_for_matched, condition) | sql }}{% endfor %}

{% for is_for_matched, condition, row in clauses if row %}
    {% if source and is_for_matched %}
union all (select {{ row }} from (select *, row_number() over (order by null) as bg_row from {{ rows }}) as {{ alias }}, {{ source }}
    where ({{ on }}) and {{ condition }} qualify row_number() over (partition by bg_row order by bg_row) = 1)
    {% else %}
union all select {{ row }} from {{ rows }} as {{ alias }} where {{ is_for(is_for_matched, condition) | sql }}
    {% endif %}
{% endfor %}
{% for query, named, row in inserts %}
union all select {{ row }} from ({{ query }}) as bg_inserted ({{ named }})
{% endfor %}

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

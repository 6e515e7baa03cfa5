-- name: count_table
select count(*) from {{ table }} {% if filter %}where {{ filter }}{% endif %}

-- name: any_of_the_keys
{% for query in queries %}{% if not loop.first %} union all {% endif %}
select {{ key | names }} from ({{ query }}) as bg_missing
{% endfor %}

-- name: permit_is_still_valid
select case when {% for condition in conditions %}{{ condition }} and {% endfor %}true then 'valid' else 'outdated' end

-- name: with_inserted_rows
with bg_built as {{ built }}
select * from bg_built union all select {{ values }} from {{ query }} as bg_hook ({{ named }})

-- name: keys_that_the_run_protected
-- Bronze may have lost more since the run froze it. A key that the run found whole is listed as outdated.
select {{ key | names }} from ({{ protected }}) as bg_protected
except select {{ key | names }} from ({{ outdated }}) as bg_outdated

-- name: count_foreign_rows
select count(*) from {{ table }}
left join (select distinct *, 1 as bg_found from (
    {% for keys in known %}{% if not loop.first %} union all {% endif %}{{ keys }}{% endfor %}
) as bg_keys) as bg_known on {{ key | matches('bg_known') }}
where bg_known.bg_found is null

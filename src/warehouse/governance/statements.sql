-- name: show_table
-- In name order, the table itself comes before any whose name only starts like it.
show tables in schema {{ schema }} starts with {{ name }} limit 1

-- name: show_database
show databases like {{ name }}

-- name: resume_clustering
alter {% if is_iceberg %}iceberg {% endif %}table {{ table }} resume recluster

-- name: end_time_travel
alter {% if is_iceberg %}iceberg {% endif %}table if exists {{ table }} set data_retention_time_in_days = 0

-- name: get_ddl
select get_ddl({{ kind }}, {{ object }})

-- name: tagged_columns
select distinct column_name
from table({{ database | quoted }}.information_schema.tag_references_all_columns({{ object }}, 'table'))

-- name: describe_declared
describe {{ kind }} {{ object }}

-- name: clone_for_trial
create or replace temporary table {{ copy }} clone {{ table }}

-- name: write_known_values
insert overwrite into {{ copy }} select {{ row }} from {{ table }} {% if limit %}limit {{ limit }}{% endif %}

-- name: write_each_known_value
insert overwrite into {{ copy }} select {{ row }}
from (select * from {{ table }} limit {{ limit }}) as bg_sample
cross join (values {% for number in numbers %}({{ number }}){% if not loop.last %}, {% endif %}{% endfor %}) as bg_trials (bg_trial)

-- name: count_known_values
select count(*) as visible_rows
{% for column, known in trials %}
       , count(case when {{ column }} = {{ known }} then 1 end) as intact{{ loop.index0 }}
{% endfor %}
from {{ copy }}

-- name: count_masked_rows
select count(*) from {{ copy }} where false{% for column, known in trials %} or {{ column }} is distinct from {{ known }}{% endfor %}

-- name: sample_for_trial
create or replace temporary table {{ source }} as select * from {{ table }} limit {{ limit }}

-- name: varied_values
-- What a mask leaves of a value shows which values it is for: from ***@shop.com comes Jo7***@shop.com, which it masks again.
({% for value in fixed %}{% if not loop.first %} union all {% endif %}select {{ value }} as bg_value{% endfor +%}
{% if is_text %}
 union all
 select {% if length %}left({% endif %}case bg_way when 1 then bg_seen when 2 then 'Jo7' || bg_seen when 3 then bg_seen || 'Jo7'
        when 4 then translate(bg_seen, '*#Xx', '7777') else translate(bg_seen, '*#Xx', 'aaaa') end{% if length %}, {{ length }}){% endif +%}
 from (select bg_seen
       from (select min(collate({{ column }}, '')) as bg_seen from {{ source }} where {{ column }} is not null
             group by regexp_replace(regexp_replace(collate({{ column }}, ''), '[0-9]', '9'), '[A-WYZa-wyz]+', 'a')) as bg_shapes
       order by case when translate(bg_seen, '*#X', '777') = bg_seen then 1 else 0 end, bg_seen limit {{ shapes }}) as bg_own
 cross join (values (1), (2), (3), (4), (5)) as bg_ways (bg_way)
{% endif %})

-- name: write_varied_values
insert overwrite into {{ copy }} select {{ row }}
from (select * from {{ source }} limit {{ hosts }}) as bg_hosts cross join {{ values }} as bg_values

-- name: count_unwritten_values
-- A row access policy can only make a value rarer. One that comes back more often than it was written is a mask's.
select count(*) from (
    select bg_value from (
        select {{ read }} as bg_value, 1 as bg_times from {{ copy }}
        union all
        select {{ written }}, -1 from (select 1 as bg_host from {{ source }} limit {{ hosts }}) as bg_hosts cross join {{ values }} as bg_values
    ) as bg_both group by bg_value having sum(bg_times) > 0
) as bg_unwritten

-- name: create_control
create or replace temporary table {{ source }} as select 1 as bg_value union all select 2

-- name: drop_trial_columns
alter table {{ copy }} drop column {{ columns }}

-- name: track_trial
alter table {{ copy }} set change_tracking = true

-- name: retain_trial
-- CHANGES needs Time Travel, which the original may have turned off.
alter table {{ copy }} set data_retention_time_in_days = 1

-- name: rewrite_trial
update {{ copy }} set {{ settings }} where {{ filter }}

-- name: count_rewritten_rows
select count(*) from {{ copy }} changes (information => default) before (statement => last_query_id())

-- name: rewrite_script
if ({% if has_policy %}true{% else %}(select count(*) from ({{ tagged }}) as bg_tagged) > 0{% endif %}) then
{% if is_ordinary %}
{% if spatial %}
if ((select count(*) from ({{ tagged }}) as bg_tagged where column_name in ({{ spatial }})) > 0) then
raise untested_masks;
end if;
{% endif %}
{% for setup, changes, expected, failure in trials %}
{% for statement in setup %}
{{ statement }};
{% endfor %}
if (({{ changes }}) <> {{ expected }}) then
raise {{ failure }};
end if;
{% endfor %}
{% else %}
raise untested_masks;
{% endif %}
end if

-- name: try_known_row
-- An ordinary run sends this, so it is one round trip.
begin
create or replace temporary table {{ copy }} as
select {% for column, known in trials %}cast({{ known }} as {{ types[loop.index0] }}) as {{ column }}{% if not loop.last %}, {% endif %}{% endfor %};
let intact varchar := (select cast(count(*) as varchar) from {{ copy }} where true{% for column, known in trials %} and {{ column }} = {{ known }}{% endfor %});
drop table {{ copy }};
return intact;
end;

-- name: run_block
execute immediate {{ block }}

-- name: show_table_grants
show grants on table {{ table }}

-- name: grant_on_table
grant {{ privilege }} on table {{ table }} to {{ grantee }}{% if has_grant_option %} with grant option{% endif %}

-- name: revoke_on_table
revoke {{ privilege }} on table {{ table }} from {{ grantee }}{% if cascades %} cascade{% endif %}

-- name: show_replication_groups
show replication groups

-- name: show_group
show databases in {{ kind }} group {{ name | quoted }}

-- name: clone_iceberg_table
create or replace iceberg table {{ copy }} clone {{ original }} copy grants

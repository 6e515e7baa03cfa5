-- name: doctor_session
{% if engine.has_roles %}
select current_user() as user_name, current_warehouse() as compute, current_version() as version,
       current_secondary_roles() as secondary_roles
{% else %}
select version() as version
{% endif %}

-- name: doctor_select
select * from {{ table }} where false

-- name: doctor_insert
insert into {{ table }} ({{ column }}) select null where false

-- name: doctor_update
update {{ table }} set {{ column }} = {{ column }} where false

-- name: doctor_delete
delete from {{ table }} where false

-- name: doctor_table
create {{ kind }} {{ table }} (id bigint not null, batch varchar)

-- name: doctor_replace
create or replace {{ engine.disposable_table | sql }} {{ table }} (id bigint not null, batch varchar)

-- name: doctor_fill
insert into {{ table }} (id, batch) values ({{ id }}, '2026-01-31')

-- name: doctor_count
select count(*) from {{ table }} where {{ condition }}

-- name: doctor_clone
create temporary table {{ copy }} clone {{ table }}

-- name: doctor_stream
create stream {{ stream }} on table {{ table }}

-- name: doctor_drain
insert into {{ table }} (id) select {{ value }} from {{ stream }} where {{ condition }}

-- name: doctor_show
show {{ kinds }} like {{ name }} in schema {{ schema }}

-- name: doctor_merge
merge into {{ table }} as known using (select 7 as id) as wanted
on known.id = wanted.id when not matched then insert (id) values (wanted.id)

-- name: doctor_policy
create masking policy {{ policy }} as (v varchar) returns varchar -> iff(v = '2026-01-31', '***', v)

-- name: doctor_mask
alter table {{ table }} modify column batch set masking policy {{ policy }}

-- name: doctor_locks
show locks

-- name: doctor_cluster
alter table {{ table }} cluster by (try_to_date(substr(batch, 1, 10)))

-- name: doctor_read_time
select {{ time | time_text }} as time_text

-- name: doctor_format
create temporary file format {{ format }} type = csv

-- name: doctor_task
-- It is dropped at once, and would next run on a 29th of February.
create task {{ task }}{% if compute %} warehouse = {{ compute | quoted }}{% endif %} schedule = 'USING CRON 0 0 29 2 * UTC' as select 1

-- name: doctor_resume
alter task {{ task }} resume

-- name: doctor_stage
create temporary stage {{ stage }}

-- name: doctor_bronze
create temporary table {{ table }} (id bigint, born date, note varchar, batch varchar)

-- name: doctor_write_file
-- One value with no delimiter or escape, so that the file is exactly this text.
copy into {{ path }} from (select {{ text }})
file_format = (type = csv compression = none record_delimiter = none field_delimiter = none escape_unenclosed_field = none) single = true

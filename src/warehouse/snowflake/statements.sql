-- name: show_in_schema
show {{ kind }} in schema {{ schema }} {% if prefix %}starts with {{ prefix }} {% endif %}limit {{ limit }}
{%- if after %} from {{ after }}{% endif %}

-- name: show_columns
show columns in {% if is_view %}view{% else %}table{% endif %} {{ table }}

-- name: show_schema_columns
show columns in schema {{ schema }}

-- name: count_schemas
select count(*) from {{ database | quoted }}.information_schema.schemata where schema_name = {{ schema }}

-- name: list_tables
select table_name from {{ database | quoted }}.information_schema.tables
where table_schema = {{ schema }} and table_type = 'BASE TABLE'

-- name: describe_view
describe view {{ view }}

-- name: describe_stored_columns
describe table {{ table }}

-- name: create_temporary_like
create or replace temporary table {{ table }} like {{ original }}

-- name: describe_key
describe table {{ table }}

-- name: current_schema
select current_database() as database_name, current_schema() as schema_name

-- name: use_schema
use schema {{ database | quoted }}.{{ schema | quoted }}

-- name: copy_table
create or replace {% if is_transient %}transient {% endif %}table {{ copy }} clone {{ original }} copy grants

-- name: day_in_batch_id
case when regexp_like(collate({{ id }}, ''), {{ pattern }})
      then try_to_date(left(regexp_replace(collate({{ id }}, ''), '[^0-9]', ''), 8), 'YYYYMMDD') end

-- name: can_set_aside
select false

-- name: text_as_json
to_json(to_variant({{ text }}))

-- name: send_part
select *, true as {{ name }} from ({{ part }}) as bg_sent

-- name: read_part
-- The result of any other query lacks this column, so it fails and is not misread.
select * from table(result_scan({{ result }})) where {{ name }}

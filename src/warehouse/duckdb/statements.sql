-- name: list_columns
select schema_name as table_schema, table_name, column_name, data_type,
       table_oid not in (select table_oid from duckdb_tables()) as is_view
from duckdb_columns()
where lower(database_name) = lower({{ database }})
  and lower(schema_name) in ({{ schemas | each('lower') }}) and lower(table_name) in ({{ names | each('lower') }})
order by column_index

-- name: count_schemas
select count(*) from duckdb_schemas()
where lower(database_name) = lower({{ database }}) and lower(schema_name) = lower({{ schema }})

-- name: list_tables
select table_name from duckdb_tables()
where lower(database_name) = lower({{ database }}) and lower(schema_name) = lower({{ schema }})

-- name: describe_query
describe select * from (
{{ query }}
) as described

-- name: describe_stored_columns
select column_name as "name", data_type as "type", case when is_generated = 'ALWAYS' then 'VIRTUAL' else 'COLUMN' end as "kind",
       case when is_generated is distinct from 'ALWAYS' then column_default end as "default"
from information_schema.columns
where lower(table_catalog) = lower({{ database }}) and lower(table_schema) = lower({{ schema }}) and lower(table_name) = lower({{ name }})
order by ordinal_position

-- name: create_temporary_like
create or replace temporary table {{ table }} ({{ columns }})

-- name: describe_key
select unnest(constraint_column_names) as "name", 'Y' as "primary key" from duckdb_constraints()
where constraint_type = 'PRIMARY KEY' and lower(database_name) = lower({{ database }})
  and lower(schema_name) = lower({{ schema }}) and lower(table_name) = lower({{ name }})

-- name: copy_table
create or replace table {{ copy }} as select * from {{ original }}

-- name: day_in_batch_id
case when regexp_full_match({{ id }}, {{ pattern }})
      then cast(try_strptime(left(regexp_replace({{ id }}, '[^0-9]', '', 'g'), 8), '%Y%m%d') as date) end

-- name: can_set_aside
-- dbt drops a table that has foreign keys, or is in a catalogue of another kind, before it rebuilds it.
select (select count(*) from duckdb_databases() where lower(database_name) = lower({{ database }}) and type = 'duckdb') = 1
   and (select count(*) from duckdb_constraints() where constraint_type = 'FOREIGN KEY') = 0

-- name: text_as_json
cast(to_json({{ text }}) as varchar)

-- name: send_part
create temporary table if not exists {{ name }} as {{ part }}

-- name: read_part
select * from temp.main.{{ name }}

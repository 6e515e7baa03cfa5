-- name: create_schema
create schema if not exists {{ schema }}

-- name: define_view
create or replace temporary view {{ view }} as {{ query }}

-- name: count_rows
select count(*) from {{ table }}

-- name: empty_table
delete from {{ table }}

-- name: drop_object
drop {{ kind }} if exists {{ object }}

-- name: rename_table
alter table {{ table }} rename to {{ name | quoted }}

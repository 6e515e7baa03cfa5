-- name: create_schema
create schema if not exists {{ schema }}

-- name: current_role
select current_role()

-- name: has_role
select is_role_in_session({{ owner }})

-- name: list_owners
select table_name, table_owner from {{ database | quoted }}.information_schema.tables
where table_schema = {{ schema }} and table_name in ({{ names }})

-- name: define_view
create or replace temporary view {{ view }} as {{ query }}

-- name: count_rows
select count(*) from {{ table }}

-- name: empty_table
delete from {{ table }}

-- name: drop_object
drop {{ kind }} if exists {{ object }}

-- name: drop_tables
-- One round trip. The block is quoted, so that no client splits it at its semicolons.
execute immediate {{ block }}

-- name: rename_table
alter table {{ table }} rename to {{ name | quoted }}

-- name: joined_text
{% if pieces[1:] %}
concat({% for piece in pieces %}(select bg_text from ({{ start }}select {{ piece }} as bg_text{{ end }}) as bg_piece){% if not loop.last %}, {% endif %}{% endfor %})
{%- else %}{{ pieces }}{% endif %}

-- name: last_query_id
select last_query_id()

-- name: still_answers
select 1

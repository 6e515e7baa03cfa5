-- name: list_stage
list {{ location }}

-- name: describe_object
describe {{ kind }} {{ name }}

-- name: create_file_format
create or replace temporary file format {{ name }} type = {{ kind | sql }}
{% if kind == 'CSV' %}
field_delimiter = '{{ delimiter }}' parse_header = true field_optionally_enclosed_by = '"'
escape_unenclosed_field = none skip_blank_lines = true null_if = ('') date_format = 'YYYY-MM-DD'
{% elif kind == 'JSON' %}
date_format = 'YYYY-MM-DD'
{% else %}
use_logical_type = true binary_as_text = false
{% endif %}

-- name: infer_columns
select column_name, type from table(infer_schema(location => {{ folder }}, file_format => {{ format }},
  files => ({{ names }}), ignore_case => true{% if kind == 'CSV' %}, max_records_per_file => 1{% endif %}))
order by order_id

-- name: create_staging
create or replace temporary table {{ table }} as
select {{ columns }}{% if has_bronze %} from {{ bronze }}{% endif %} where false

-- name: copy_files
-- Without FORCE, Snowflake passes over a file that is more than 64 days old.
copy into {{ table }} from {{ folder }}
files = ({{ names }})
file_format = (format_name = {{ format }})
match_by_column_name = {% if has_names %}case_insensitive{% else %}none{% endif %} on_error = abort_statement force = true

-- name: find_stray_batch
select {{ id }} as batch from {{ table }} where {{ own }} <> {{ value }} limit 1

-- name: drop_staging
drop table if exists {{ table }}

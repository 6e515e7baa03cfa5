{# The little of the state that the hooks use where there is no plugin. It mirrors src/state. #}

{# Quoted, or none before `bronzeguard init` or a permit has created it. #}
{% macro _state_schema() %}
  {% set place = bronzeguard._state_place() %}
  {% set database = '"' ~ place[0] ~ '"' %}
  {% set found = bronzeguard._first_row(
    'select table_name from ' ~ (database if target.type == 'snowflake' else 'system') ~ '.information_schema.tables'
      ~ ' where lower(table_catalog) = ' ~ bronzeguard._literal(place[0] | lower)
      ~ ' and lower(table_schema) = ' ~ bronzeguard._literal(place[1] | lower)
      ~ " and lower(table_name) = 'state_format'"
  ) %}
  {{ return(database ~ '."' ~ place[1] ~ '"' if found else none) }}
{% endmacro %}


{% macro _state_place() %}
  {% set named = var('bronze_state_schema', none) %}
  {% set place = named.split('.') if named else [target.schema ~ '_bronzeguard'] %}
  {% set database = place[0] if place | length > 1 else target.database %}
  {{ return([bronzeguard._fold(database), bronzeguard._fold(place[-1])]) }}
{% endmacro %}


{% macro _table_key() %}
  {% set parts = (this | string).split('.') %}
  {% set database = bronzeguard._fold(parts[0]) %}
  {% set local = bronzeguard._fold(parts[-2]) ~ '.' ~ bronzeguard._fold(parts[-1]) %}
  {{ return(local if database == bronzeguard._state_place()[0] else database ~ '.' ~ local) }}
{% endmacro %}


{% macro _is_ours() %}
  {{ return('table_key = ' ~ bronzeguard._literal(bronzeguard._table_key())) }}
{% endmacro %}


{# None unless the table has been seen to exist. #}
{% macro _model_row(state) %}
  {{ return(bronzeguard._first_row(
    "select case when unwatched then 'unwatched' else 'watched' end as watch, claimed_by from " ~ state ~ '.models'
      ~ ' where ' ~ bronzeguard._is_ours() ~ ' and record like ' ~ bronzeguard._literal('%"built":true%')
  ) if state else none) }}
{% endmacro %}


{# The statements that add it, in place of the row of a first build that failed. #}
{% macro _new_model_row(state) %}
  {{ return([
    'delete from ' ~ state ~ '.models where ' ~ bronzeguard._is_ours(),
    'insert into ' ~ state ~ '.models (table_key, unique_id, revision, unfinished, unwatched, record) values ('
      ~ bronzeguard._literal(bronzeguard._table_key()) ~ ', ' ~ bronzeguard._literal(model.unique_id)
      ~ ', 1, false, true, ' ~ bronzeguard._literal('{"built":true}') ~ ')',
  ]) }}
{% endmacro %}


{% macro _first_row(sql) %}
  {% set rows = run_query(sql).rows %}
  {{ return(rows[0] if rows | length > 0 else none) }}
{% endmacro %}


{% macro _fold(name) %}
  {% set bare = name.strip('"') %}
  {% if target.type != 'snowflake' %}
    {{ return(bare | lower) }}
  {% endif %}
  {{ return(bare | upper if bare == name else bare) }}
{% endmacro %}


{% macro _literal(text) %}
  {% set text = text.replace('\\', '\\\\') if target.type == 'snowflake' else text %}
  {{ return("'" ~ text.replace("'", "''") ~ "'") }}
{% endmacro %}


{% macro _now() %}
  {{ return('sysdate()' if target.type == 'snowflake' else "timezone('UTC', current_timestamp)") }}
{% endmacro %}

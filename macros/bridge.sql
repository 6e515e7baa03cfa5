{# Whether a hook can reach the binary, through the plugin or through `bronzeguard dbt`. #}
{% macro _has_bridge() %}
  {{ return(true if modules.get('bronzeguard') or bronzeguard._wrapper_in('mailbox') else false) }}
{% endmacro %}


{# Hands a request to the binary, and returns its text. A failure there is raised as a dbt error. #}
{% macro _ask(action, details) %}
  {% set plugin = modules.get('bronzeguard') %}
  {% set wrapper = none if plugin else bronzeguard._wrapper() %}
  {% if wrapper and wrapper.mode == 'mailbox' %}
    {{ return(bronzeguard._ask_wrapper(wrapper, action, details)) }}
  {% elif wrapper %}
    {{ exceptions.raise_compiler_error(
      "bronzeguard." ~ action ~ " cannot run on DuckDB without the plugin: dbt holds the file's lock, so bronzeguard dbt "
      ~ "cannot open it meanwhile. " ~ ("Read the input with source() or ref(), or use dbt Core 1.x." if action == 'read'
        else "Run the command instead: bronzeguard " ~ action)
    ) }}
  {% elif not plugin %}
    {{ exceptions.raise_compiler_error(
      "bronzeguard." ~ action ~ " needs the bronzeguard plugin, which this dbt has not loaded. "
      ~ "With dbt Core 1.x, install bronzeguard's wheel or checkout in dbt's environment. "
      ~ "dbt 2 cannot load it: on Snowflake, start dbt as `bronzeguard dbt`. "
      ~ "On DuckDB and in hosted dbt, use the bronzeguard command and models without read()."
    ) }}
  {% endif %}
  {# The protocol's number is raised together with its twins in the plugin and the binary. #}
  {{ return(plugin.ask(context, 1, action, details)) }}
{% endmacro %}

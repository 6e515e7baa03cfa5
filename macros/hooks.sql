{# The two hooks run for every model, and each call of a macro costs time. So they go to the plugin without _ask,
   and the protocol's number here is raised together with that one's. Where a hook is just one of these calls, the
   plugin's call_hook does the same without Jinja. #}

{# The pre-hook. It refuses a rebuild that would lose rows, and prepares what read() gives. #}
{% macro guard() %}
  {% set plugin = modules.get('bronzeguard') %}
  {% if not execute %}
    {{ return('') }}
  {% elif not plugin and not bronzeguard._has_bridge() %}
    {{ return(bronzeguard._guard_without_plugin()) }}
  {% endif %}
  {% set existing = plugin.find_relation(context, this) if plugin and 'find_relation' in plugin else load_relation(this) %}
  {% set call = {
    'has_table': existing is not none and not existing.is_view,
    'full_refresh': true if should_full_refresh() else false,
  } %}
  {{ return(plugin.ask(context, 1, 'guard', call) if plugin else bronzeguard._ask('guard', call)) }}
{% endmacro %}


{# The post-hook. It records that the run succeeded. #}
{% macro record() %}
  {% set plugin = modules.get('bronzeguard') %}
  {% if not execute %}
    {{ return('') }}
  {% elif plugin %}
    {{ return(plugin.ask(context, 1, 'record', {})) }}
  {% elif not bronzeguard._has_bridge() %}
    {{ return(bronzeguard._record_without_plugin()) }}
  {% endif %}
  {{ return(bronzeguard._ask('record', {})) }}
{% endmacro %}


{# Creates the state before models can race for it. dbt renders this in other commands too. #}
{% macro _start() %}
  {{ return(bronzeguard._ask('start', {}) if bronzeguard._is_building() and bronzeguard._has_bridge() else '') }}
{% endmacro %}


{# Frees the models that failed for their retry. #}
{% macro _end() %}
  {{ return(bronzeguard._ask('end', {}) if bronzeguard._is_building() and bronzeguard._has_bridge() else '') }}
{% endmacro %}


{% macro _is_building() %}
  {{ return(execute and flags.WHICH in ('run', 'build')) }}
{% endmacro %}

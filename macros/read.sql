{# Every row of `input` whose key has changed since this model last succeeded. #}
{% macro read(input, by=none, exact=true, per=none) %}
  {% set plugin = modules.get('bronzeguard') %}
  {% set is_model = execute and model.resource_type == 'model' %}
  {% if not is_model or not (plugin or (bronzeguard._is_building() and not bronzeguard._is_scratch())) %}
    {{ return(input) }}
  {% endif %}
  {% set call = {
    'relation': input.render() if input.render is defined else none,
    'rendered': input | string,
    'by': by,
    'exact': exact,
    'per': per,
    'is_incremental': true if bronzeguard._is_building() and is_incremental() else false,
  } %}
  {% set wrapper = none if plugin else bronzeguard._wrapper_in('mailbox') %}
  {% if wrapper %}
    {{ return(bronzeguard._read_through_wrapper(wrapper, input, call)) }}
  {% elif plugin and 'read' in plugin %}
    {# The protocol's number is raised together with that in _ask. #}
    {{ return(plugin.read(context, 1, input, call)) }}
  {% elif plugin and per is not none %}
    {{ exceptions.raise_compiler_error("read(per=…) needs a newer bronzeguard plugin. Install the bronzeguard that these macros came from") }}
  {% endif %}
  {{ return(bronzeguard._ask('read', call)) }}
{% endmacro %}

{# Without the plugin nothing can be judged inside dbt. A rebuild then needs a permit from the binary. #}

{% macro _guard_without_plugin() %}
  {% if bronzeguard._is_scratch() %}
    {{ return(bronzeguard._guard_scratch_without_plugin()) }}
  {% elif model.resource_type == 'snapshot' %}
    {{ return(bronzeguard._guard_snapshot_without_plugin()) }}
  {% endif %}
  {% set state = bronzeguard._state_schema() %}
  {% set row = bronzeguard._model_row(state) %}
  {% set existing = load_relation(this) %}
  {% set has_table = existing is not none and not existing.is_view %}
  {% set replaces = bronzeguard._is_guarded() and bronzeguard._replaces_rows(has_table, row is not none) %}
  {% if not state and has_table and target.type == 'snowflake' and bronzeguard._is_guarded() %}
    {% do log(
      'warning: nothing is known of earlier runs of ' ~ model.name ~ ', and this one is not recorded: the state in ' ~ bronzeguard._state_place() | join('.')
        ~ ' is hidden from this role, or was never made. bronzeguard doctor --target ' ~ target.name ~ ' prints the GRANT,'
        ~ ' and bronzeguard init makes it', info=true
    ) %}
  {% endif %}
  {% set is_judged_unsafe = bronzeguard._heed_judgement(replaces) %}
  {% if replaces and not is_judged_unsafe and not bronzeguard._has_permit(state) %}
    {% do bronzeguard._refuse() %}
  {% endif %}
  {% if state and not row and has_table and bronzeguard._keeps_rows() and bronzeguard._is_guarded() %}
    {% for statement in bronzeguard._new_model_row(state) %}{% do run_query(statement) %}{% endfor %}
  {% endif %}
  {# The ledger will miss what this run reads. The claim tells the post-hook that a permit was needed. #}
  {% if state and (replaces or (row and row[0] == 'watched')) %}
    {% do run_query(
      'update ' ~ state ~ '.models set unwatched = true, revision = revision + 1, claimed_by = '
        ~ (bronzeguard._literal(invocation_id) if replaces else 'null') ~ ' where ' ~ bronzeguard._is_ours()
    ) %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{% macro _guard_scratch_without_plugin() %}
  {% set has_predicates = config.get('incremental_predicates') or config.get('predicates') %}
  {# dbt 2 leaves read() out of a model's macros. #}
  {% set calls_read = 'macro.bronzeguard.read' in model.depends_on.macros or 'bronzeguard.read' in (model.get('raw_code') or '') %}
  {% if has_predicates and calls_read and is_incremental() %}
    {{ exceptions.raise_compiler_error(
      'read() gives ' ~ model.name ~ ' its whole input here, and dbt would double the rows that lie outside its '
        ~ 'incremental_predicates. Without the bronzeguard plugin, run it with --full-refresh.'
    ) }}
  {% endif %}
  {# A ledger from when the target was guarded will miss this run, and must not be believed afterwards. #}
  {% set state = bronzeguard._state_schema() %}
  {% if bronzeguard._model_row(state) %}
    {% do log(
      'warning: ' ~ model.name ~ ' has a ledger in ' ~ state ~ ', but ' ~ target.name
        ~ ' is a scratch target, so this run is not guarded', info=true
    ) %}
    {% do run_query('update ' ~ state ~ '.models set unwatched = true, revision = revision + 1 where ' ~ bronzeguard._is_ours()) %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{% macro _guard_snapshot_without_plugin() %}
  {% set closes_absent_keys = config.get('invalidate_hard_deletes') or (config.get('hard_deletes') or 'ignore') != 'ignore' %}
  {% if closes_absent_keys and bronzeguard._is_partial() and bronzeguard._is_guarded() and load_relation(this) is not none %}
    {% do bronzeguard._stop(
      '--empty or --sample gives the snapshot ' ~ model.name ~ ' only part of its input, and its hard_deletes setting '
        ~ 'would close the row of every other key. Add --exclude-resource-type snapshot, or use another target.'
    ) %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{% macro _record_without_plugin() %}
  {% if bronzeguard._is_scratch() %}
    {{ return('') }}
  {% endif %}
  {% set state = bronzeguard._state_schema() if bronzeguard._is_guarded() and model.resource_type == 'model' else none %}
  {% set row = bronzeguard._model_row(state) %}
  {% set stays = bronzeguard._keeps_rows() and flags.WHICH != 'clone' %}
  {% if row and row[1] == invocation_id %}
    {% set ours = ' where ' ~ bronzeguard._is_ours() %}
    {% set statements = [
      'update ' ~ state ~ '.permits set spent_at = ' ~ bronzeguard._now() ~ ours
        ~ ' and spent_at is null and expires_at > ' ~ bronzeguard._now(),
      ('update ' ~ state ~ '.models set claimed_by = null' if stays else 'delete from ' ~ state ~ '.models') ~ ours,
    ] %}
    {% set is_rebuilt = bronzeguard._is_full_refresh() or not bronzeguard._is_backfill() %}
    {% do bronzeguard._write(statements + (['delete from ' ~ state ~ '.batch_ledger' ~ ours] if is_rebuilt else [])) %}
  {% elif state and not row and stays and config.get('materialized') == 'incremental' %}
    {% do bronzeguard._write(bronzeguard._new_model_row(state)) %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{# In dbt 1.x a post-hook is inside the model's transaction, and on DuckDB that writes to one database. #}
{% macro _write(statements) %}
  {% set is_elsewhere = bronzeguard._fold(this.database) != bronzeguard._state_place()[0] %}
  {% set steps_out = is_elsewhere and target.type == 'duckdb' and dbt_version.startswith('1.') %}
  {% for statement in (['commit'] + statements + ['begin'] if steps_out else statements) %}
    {% do run_query(statement) %}
  {% endfor %}
{% endmacro %}


{% macro _refuse() %}
  {% set name = model.name ~ ('.v' ~ model.version if model.version else '') %}
  {% set message -%}
    {{ name }} is about to have its rows replaced, and has no valid permit. This dbt has not loaded the bronzeguard plugin, so that cannot be judged here.

  permit it if it is safe    bronzeguard check -s {{ name }} --permit --target {{ target.name }}
  accept a loss              bronzeguard allow {{ name }} --reason "…" --target {{ target.name }}
  judge inside dbt Core 1.x  install bronzeguard's wheel or checkout in the Python environment that runs this dbt

  No permit covers --empty, --sample or a full refresh of only some event times.
  {%- endset %}
  {% do bronzeguard._stop(message) %}
{% endmacro %}


{% macro _is_target_in(setting) %}
  {% set targets = var(setting, []) or [] %}
  {% set names = targets.replace(' ', '').split(',') if targets is string else targets %}
  {% if setting == 'bronze_enforced_targets' %}
    {{ return((target.name | lower) in (names | map('lower') | list)) }}
  {% endif %}
  {{ return(target.name in names) }}
{% endmacro %}


{% macro _is_scratch() %}
  {% set is_scratch = bronzeguard._is_target_in('bronze_scratch_targets') %}
  {% if is_scratch and bronzeguard._is_target_in('bronze_enforced_targets') %}
    {{ exceptions.raise_compiler_error(
      'bronze_scratch_targets has ' ~ target.name ~ ', and so does bronze_enforced_targets. '
        ~ 'A scratch target is not guarded at all. Take ' ~ target.name ~ ' out of one of them.'
    ) }}
  {% endif %}
  {{ return(is_scratch) }}
{% endmacro %}


{% macro _stop(message) %}
  {% set is_asked = env_var('BRONZEGUARD_MODE', '') | trim | lower == 'warn' %}
  {% if bronzeguard._is_target_in('bronze_warn_targets') or (is_asked and not bronzeguard._is_target_in('bronze_enforced_targets')) %}
    {% do log('warning: ' ~ message, info=true) %}
  {% else %}
    {{ exceptions.raise_compiler_error('refused: ' ~ message) }}
  {% endif %}
{% endmacro %}


{# Errs towards true: a permit is cheap, and the binary says whether one is deserved. #}
{% macro _replaces_rows(has_table, is_known) %}
  {% if has_table and bronzeguard._keeps_rows() %}
    {% set ignores_config = config.get('materialized') != 'incremental' and flags.FULL_REFRESH %}
    {{ return(
      bronzeguard._is_full_refresh() or bronzeguard._is_backfill() or flags.WHICH == 'clone' or ignores_config
    ) }}
  {% endif %}
  {# A table that has vanished, or that stops being incremental, is known only to the state. #}
  {{ return(is_known and (has_table or flags.WHICH != 'clone')) }}
{% endmacro %}


{# Each permit carries the binary's own test that Bronze has lost nothing since it was given. #}
{% macro _has_permit(state) %}
  {% set is_narrowed = bronzeguard._is_full_refresh() and bronzeguard._is_backfill() %}
  {% if not state or bronzeguard._is_partial() or is_narrowed %}
    {{ return(false) }}
  {% endif %}
  {% set permit = bronzeguard._first_row(
    'select still_valid from ' ~ state ~ '.permits where ' ~ bronzeguard._is_ours()
      ~ ' and spent_at is null and expires_at > ' ~ bronzeguard._now() ~ ' order by granted_at desc limit 1'
  ) %}
  {{ return(permit is not none and bronzeguard._first_row(permit[0])[0] == 'valid') }}
{% endmacro %}


{% macro _is_guarded() %}
  {{ return((config.get('meta') or {}).get('bronze_guard') | string | lower != 'false') }}
{% endmacro %}


{% macro _keeps_rows() %}
  {% set materialized = config.get('materialized') %}
  {% set overwrites = materialized == 'incremental' and config.get('incremental_strategy') == 'insert_overwrite' %}
  {{ return(not overwrites and materialized not in (
    'view', 'table', 'ephemeral', 'materialized_view', 'dynamic_table', 'external', 'table_function'
  )) }}
{% endmacro %}


{# should_full_refresh() is false in the last window of a microbatch rebuild, where the post-hook runs. #}
{% macro _is_full_refresh() %}
  {{ return(flags.FULL_REFRESH if config.get('full_refresh') is none else config.get('full_refresh')) }}
{% endmacro %}


{% macro _is_partial() %}
  {{ return(flags.EMPTY or bronzeguard._has_option('sample')) }}
{% endmacro %}


{% macro _is_backfill() %}
  {{ return(config.get('incremental_strategy') == 'microbatch'
    and (bronzeguard._is_partial() or bronzeguard._has_option('event_time_start'))) }}
{% endmacro %}


{# dbt 2 leaves some options out of invocation_args_dict. #}
{% macro _has_option(name) %}
  {{ return(
    invocation_args_dict.get(name)
      or (' --' ~ name.replace('_', '-')) in (invocation_args_dict.get('invocation_command') or '')
      or env_var('DBT_' ~ name | upper, '') or env_var('DBT_ENGINE_' ~ name | upper, '')
  ) }}
{% endmacro %}

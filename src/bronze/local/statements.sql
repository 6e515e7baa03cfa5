-- name: read_csv
-- DuckDB's own limit of 2 MB a line reads faster, so only a tidy copy gets a higher one.
read_csv({{ path }}, columns = { {% for column in columns %}'{{ column }}': 'varchar', {% endfor %}},
  header = true, delim = {{ delimiter }}, quote = '"', escape = '"', auto_detect = false, strict_mode = true,
  {% if limit %}
  max_line_size = {{ limit }}, buffer_size = {{ limit }},
  {% endif %}
  hive_partitioning = false, compression = {{ 'gzip' if gzipped else 'none' }})

-- name: csv_rows
-- Leaves out blank rows. A second header stops the quick attempt, and the thorough one skips it.
(select * from {{ reader }}
  where case
    {% if names[1:] %}
    when {{ columns[-1] }} = {{ names[-1] }} and trim(c0, chr(65279) || '" ') = {{ names[0] }} then error('the header is repeated')
    {% endif %}
    when c0 >= '!' then true else regexp_matches(concat({{ columns }}), '[^\s\x1a]') end)

-- name: read_json
read_json({{ path }}, columns = { {% for name in names %}{{ name }}: 'varchar', {% endfor %}},
  format = 'newline_delimited', records = true, maximum_object_size = {{ limit }},
  hive_partitioning = false, compression = {{ 'gzip' if gzipped else 'uncompressed' }})

-- name: read_parquet
(select *{% if is_numbered %}, row_number() over (){% endif %} from read_parquet({{ path }}, hive_partitioning = false))

-- name: describe_parquet
describe select * from read_parquet({{ path }}, hive_partitioning = false)

-- name: converted_rows
-- `c<n>` is a value of the file, and `t<n>` its conversion.
(select *{% for position, conversion, fails in checks %},
    {{ conversion }} as t{{ position }}{% endfor +%}
  from {{ reader }} as file ({{ columns }}))

-- name: checked_rows
{{ rows }}{% if checks +%}
where case when {% for position, conversion, fails in checks %}({{ fails }}){% if not loop.last %} or {% endif %}{% endfor +%}
  then error('a value does not fit') else true end{% endif %}

-- name: first_bad_value
select place, fault[1] as position, fault[2] as value
from (select cast(c{{ width }} as bigint) as place, case
        {% for position, conversion, fails in checks %}
        when {{ fails }} then ['{{ position }}', cast(c{{ position }} as varchar)]
        {% endfor %}
        end as fault
      from {{ rows }})
where fault is not null order by place limit 1

-- name: keep_row_order
set preserve_insertion_order = {{ keep }}

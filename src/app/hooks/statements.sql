-- name: has_lost_nothing
bg_counted_rows >= {{ rows }}
{% for source, size in sources %} and (select count(*) from {{ source }}) = {{ size }}{% endfor %}

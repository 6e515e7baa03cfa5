-- name: whole_keys
(select distinct {{ key }} from {{ query }} as bg_joined where true{% for part in key %} and {{ part }} is not null{% endfor %})

-- name: count_dropped_rows
select count(*) from {{ query }} as bg_dropped

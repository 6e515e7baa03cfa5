-- name: whole_keys
(select distinct {{ key }} from {{ query }} as bg_joined where true{% for part in key %} and {{ part }} is not null{% endfor %})

-- name: count_dropped_rows
select count(*) from {{ query }} as bg_dropped

-- name: count_known_keys
select count(*) from (select {{ key }} from {{ wanted }} as bg_wanted intersect select {{ key }} from {{ table }}) as bg_known

-- name: open_rows
-- The open row of a key has no end, or one far in the future.
(select * from {{ table }} where coalesce({{ ends_later }}, true)
 {% if is_deleted %}and lower(cast({{ is_deleted }} as varchar)) is distinct from 'true'{% endif %})

-- name: count_open_and_given_keys
select (select count(*) from {{ open }} as bg_open) as open_rows, (select count(*) from {{ query }} as bg_snapshot) as given_rows

-- name: count_closed_keys
select count(*) from (
    select {{ key | selected }} from {{ table }} except select {{ key | selected }} from {{ open }} as bg_open
) as bg_closed

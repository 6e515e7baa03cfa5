-- name: count_open_and_given_keys
-- The open row of a key has no end, or one far in the future.
select (select count(*) from {{ table }} where coalesce({{ ends_later }}, true)
        {% if is_deleted %}and lower(cast({{ is_deleted }} as varchar)) is distinct from 'true'{% endif %}) as open_rows,
       (select count(*) from {{ query }} as bg_snapshot) as given_rows

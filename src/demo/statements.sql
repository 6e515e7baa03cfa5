-- name: count_rows
select count(*) from {{ table }}

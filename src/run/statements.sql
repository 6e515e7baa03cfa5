-- name: delete_rows_that_kept_ones_replace
delete from {{ table }} using (select distinct {{ key | selected }} from ({{ kept }}) as bg_rows) as bg_kept
where {{ key | matches('bg_kept') }}

-- name: insert_kept_rows
insert into {{ table }} ({{ columns }}) select {{ values }} from ({{ kept }}) as bg_rows

-- name: latest_loads
select input_key, batch, load_id, {{ 'loaded_at' | time_text }} as loaded, batch_rows
from {{ state }}.load_log where input_key in ({{ inputs }})
qualify row_number() over (partition by input_key, batch order by loaded_at desc) = 1

-- name: log_load
insert into {{ state }}.load_log (input_key, batch, load_id, loaded_at, batch_rows)
select {{ input }}, {{ batch }}, {{ id }}, {{ at }}, 0

-- name: log_batch_size
update {{ state }}.load_log set batch_rows = ({{ count }})
where load_id = {{ id }}

-- name: count_logged_load
select count(*) from {{ state }}.load_log where load_id = {{ id }}

-- name: read_loaded_files
select path, fingerprint, batch from {{ state }}.loaded_files where input_key = {{ input }}

-- name: forget_loaded_files
delete from {{ state }}.loaded_files where input_key = {{ input }} and batch = {{ batch }}

-- name: record_loaded_files
insert into {{ state }}.loaded_files (input_key, batch, path, fingerprint)
values {% for row in rows %}({{ input }}, {{ row }}){% if not loop.last %}, {% endif %}{% endfor %}

-- name: purged_batches
select purges.input_key, purges.batch from {{ state }}.purge_log as purges
left join {{ state }}.load_log as loads
  on loads.input_key = purges.input_key and loads.batch = purges.batch and loads.loaded_at > purges.purged_at
where loads.batch is null

-- name: create_copy
create or replace temporary table {{ table }} as {{ rows }}

-- name: hash_copy
select count(*) as copied_rows, {{ hash }} as content_hash, {{ basis }} as hash_basis from {{ table }}

-- name: cast_copy
select {% for old, type, new in casts %}cast({{ old }} as {{ type }}) as {{ new }}{% if not loop.last %}, {% endif %}{% endfor +%}
from {{ table }}

-- name: count_altered_by_cast
select count(*) from {{ table }} where hash({{ before }}) <> hash({{ after }})

-- name: add_to_copy
insert into {{ table }} ({{ columns }}) select {{ columns }} from {{ scratch }}

-- name: lock_load_log
-- A load holds this lock when it counts its batch, so a recall and a load cannot both find the batch empty.
update {{ state }}.load_log set batch_rows = batch_rows where input_key = {{ input }} and batch = {{ batch }}

-- name: absent_rows
-- Of rows that are alike, as many are absent as the copy has more than Bronze. Those that it has whole are matched first.
{% if compared %}
select {{ columns }} from (
  select bg_hashed.*, row_number() over (partition by bg_hash order by case when bg_nth <= bg_times then 0 else 1 end) as bg_number
  from (select *, row_number() over (partition by bg_whole order by bg_whole) as bg_nth
        from (select *, hash({{ compared }}) as bg_hash, hash({{ whole }}) as bg_whole from {{ copy }} where {{ filter }}) as bg_each
  ) as bg_hashed
  left join (select hash({{ whole }}) as bg_same, count(*) as bg_times from {{ table }} where {{ filter }} group by 1) as bg_there
    on bg_same = bg_whole
) as bg_copy
left join (select hash({{ compared }}) as bg_known, count(*) as bg_rows from {{ table }} where {{ filter }} group by 1) as bg_now
  on bg_known = bg_hash
where bg_number > coalesce(bg_rows, 0)
{% else %}
select {{ columns }} from {{ copy }} where {{ filter }}
{% endif %}

-- name: count_absent_rows
select count(*) from ({{ rows }}) as bg_absent

-- name: insert_recalled
insert into {{ table }} ({{ columns }}) {{ rows }}

-- name: as_models_read_it
select {{ 'max(oldest)' | time_text }} as oldest_text, max(rows_read) as most_rows, coalesce(max(reloads), 0) as most_reloads,
       coalesce(max(rows_read - rows_seen), 0) as most_missing,
       (select count(*) from {{ state }}.load_log where input_key = {{ input }} and batch = {{ batch }}) as load_count
from (select * from {{ state }}.batch_ledger where input_key = {{ input }} and batch = {{ batch }}
      qualify row_number() over (partition by table_key order by entry desc) = 1) as ledgers
where table_key not in (select name from {{ state }}.backups)

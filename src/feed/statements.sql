-- In a feed's tables `bg_batch` is the batch, if the input has batches, and `bg_k0`, `bg_k1`… are the key.
--
-- The key ledger's `bg_hash` is a mark of the key's rows in the batch, and `bg_basis` says which kind:
--   a digest   a hash of the rows, which compares only with one of the same basis
--   ''         a hash of the rows of a model
--   null       no hash. Where rows are appended, their newest load time, in microseconds. Otherwise null
--   'stale'    the key cannot be brought up to date. `bg_hash` stays as it was

-- name: create_feed_table
create or replace {{ engine.disposable_table | sql }} {{ table }} ({{ columns }})

-- name: show_streams
show streams {% if name %}like {{ name }} {% endif %}in schema {{ schema }}

-- name: create_stream
create or replace stream {{ stream }} on table {{ table }}

-- name: drain_stream
insert into {{ dirty }}
select distinct {% if batch_id %}{{ batch_id }}, metadata$action{% else %}{{ key | selected }}{% endif %} from {{ stream }}

-- name: list_drained
select {% if has_batches %}bg_batch as batch_text, bg_action{% else %}null as batch_text, null as bg_action{% endif %}, count(*) as drained_rows
from {{ dirty }} {% if has_batches %}group by bg_batch, bg_action {% endif %}having count(*) > 0

-- name: probe_feed
system$stream_has_data({{ stream }}) as has_data{{ number }}, (select count(*) from {{ dirty }}) as drained{{ number }},
{% if ledger %}(select count(*) from {{ ledger }}){% else %}null{% endif %} as ledger_rows{{ number }},
(select count(distinct batch) from {{ state }}.load_log where input_key = {{ input }}) as loaded{{ number }},
(select {{ 'max(loaded_at)' | time_text }} from {{ state }}.load_log where input_key = {{ input }}) as newest{{ number }}

-- name: streams_have_data
select {% for stream in streams %}system$stream_has_data({{ stream }}) as has_data{{ loop.index0 }}{% if not loop.last %}, {% endif %}{% endfor %}

-- name: empty_pending
delete from {{ pending }}{% if condition %} where {{ condition }}{% endif %}

-- name: count_first_change
select count(*) from (select 1 from {{ stream }} limit 1) as bg_any

-- name: freeze_input
create or replace temporary table {{ snapshot }} clone {{ table }}

-- name: freeze_files
create or replace temporary table {{ copy }} as select * from {{ files }}

-- name: hash_constant
select cast(hash({{ constant }}) as varchar)

-- name: input_keys
select {% if batch %}{{ batch }} as bg_batch, {% endif %}{{ key | selected }} from {{ table }} where {{ filter }}

-- name: input_as_ledger_rows
select {% if batch %}{{ batch }} as bg_batch, {% endif %}{{ key | selected }}, count(*) as bg_rows,
       cast({{ hash or newest_load_time }} as bigint) as bg_hash, cast({{ basis }} as varchar) as bg_basis
from {{ table }} where {{ filter }} group by {{ key | positions }}{% if batch %}, {{ key_parts + 1 }}{% endif %}

-- name: missing_ledger_rows
-- `bg_rows` is how many of the key's rows the batch still has.
select bg_then.bg_batch, {{ key | names('bg_then') }}, coalesce(bg_now.bg_rows, 0) as bg_rows
from {{ ledger }} as bg_then
{% if served %}join {{ served }} as bg_served on {{ key | same('bg_then', 'bg_served') }} {% endif %}
left join ({{ now }}) as bg_now on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
where {{ has_lost_rows }} and (bg_then.bg_rows > coalesce(bg_now.bg_rows, 0) or {{ lacks_newest }})

-- name: lacks_newest_row
-- Compares the newest load times of the key's rows in the batch. A row that has a basis has a hash in their place.
{% if marks_load_times %}
coalesce(coalesce(bg_then.bg_basis, 'stale') = 'stale' and bg_now.bg_basis is null and bg_now.bg_hash < bg_then.bg_hash, false)
{%- else %}false{% endif %}

-- name: batches_with_unread_rows
select distinct {{ batch_id }} as batch_text from ({{ now }}) as bg_now
left join (select * from {{ ledger }} where {{ filter }}) as bg_then
  on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
where bg_then.bg_rows is null or bg_now.bg_rows > bg_then.bg_rows
   or (bg_now.bg_rows = bg_then.bg_rows and bg_now.bg_basis = bg_then.bg_basis and bg_now.bg_hash <> bg_then.bg_hash)

-- name: count_rows_lost_by_key
select {{ batch_id }} as batch_text, sum(greatest(bg_then.bg_rows - coalesce(bg_now.bg_rows, 0), 0)) as lost_rows
from (select * from {{ ledger }} where {{ filter }}) as bg_then
left join ({{ now }}) as bg_now on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
group by bg_then.bg_batch

-- name: add_pending_keys
insert into {{ pending }} select distinct * from ({{ keys }}) as bg_keys

-- name: add_reloaded_keys_to_pending
insert into {{ pending }} select bg_batch, {{ key | names }} from {{ ledger }} where {{ is_reloaded }}

-- name: forget_reloaded_keys
delete from {{ ledger }} where {{ is_reloaded }}

-- name: forget_keys_of_batch
delete from {{ ledger }} as bg_then using (select distinct * from ({{ keys }}) as bg_keys) as bg_now
where bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}

-- name: set_ledger_rows_aside
create or replace temporary table {{ copy }} as select * from {{ ledger }} where {{ has_news }} or bg_basis = 'stale'

-- name: set_protected_rows_aside
insert into {{ copy }} select bg_then.* from {{ ledger }} as bg_then
join (select {{ key | names }} from {{ protected }}
      except select {{ key | names }} from {{ copy }} where not coalesce({{ has_news }}, false) and bg_basis <> 'stale') as bg_protected
  on {{ key | same('bg_then', 'bg_protected') }}
where not coalesce({{ has_news }}, false) and bg_basis <> 'stale'

-- name: put_rows_back
insert into {{ table }} select * from {{ copy }}

-- name: add_to_key_ledger
-- In batch order, so that a scan for some batches can skip the rest.
insert into {{ ledger }} {{ rows }} order by 1, 2

-- name: merge_into_key_ledger
-- A key that has lost rows keeps its larger count, which is what marks them as missing.
merge into {{ ledger }} as bg_then using ({{ rows }}) as bg_now
on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
when matched and bg_now.bg_rows >= bg_then.bg_rows and not {{ lacks_newest }} then
    update set bg_rows = bg_now.bg_rows, bg_hash = bg_now.bg_hash, bg_basis = bg_now.bg_basis
when not matched then
    insert (bg_batch, {{ key | names }}, bg_rows, bg_hash, bg_basis)
    values (bg_now.bg_batch, {{ key | names('bg_now') }}, bg_now.bg_rows, bg_now.bg_hash, bg_now.bg_basis)

-- name: seed_key_ledger
insert into {{ ledger }} (bg_batch, {{ key | names }}, bg_rows)
select distinct {% for value, type in columns %}cast({{ value }} as {{ type }}), {% endfor %}1 from {{ table }}

-- name: newest_load_of_keys
select {{ key | selected }}, {{ batch }} as bg_batch, max({{ time }}) as bg_time, count(*) as bg_rows
from {{ table }} group by {{ key | positions }}, {{ batch }}

-- name: seed_lost_newest_rows
update {{ ledger }} as bg_then set bg_rows = bg_lost.bg_rows + 1
from (select bg_now.* from ({{ now }}) as bg_now join ({{ own }}) as bg_own
        on bg_own.bg_batch = bg_now.bg_batch and {{ key | same('bg_own', 'bg_now') }} and bg_own.bg_time > bg_now.bg_time) as bg_lost
where bg_then.bg_batch = bg_lost.bg_batch and {{ key | same('bg_then', 'bg_lost') }}

-- name: count_key_ledger
select {{ batch_id }} as batch_text, sum(bg_rows) as batch_rows from {{ ledger }} group by bg_batch

-- name: changed_upserted_rows
select bg_now.bg_batch, {{ key | names('bg_now') }} from ({{ now }}) as bg_now
left join {{ ledger }} as bg_then on bg_then.bg_batch = bg_now.bg_batch
where bg_then.bg_hash is distinct from bg_now.bg_hash {% if with_stale %}or bg_then.bg_basis = 'stale'{% endif %}

-- name: gone_upserted_rows
select bg_then.bg_batch, {{ key | names('bg_then') }}, 0 as bg_rows from {{ ledger }} as bg_then
{% if served %}join {{ served }} as bg_served on {{ key | same('bg_then', 'bg_served') }} {% endif %}
left join (select {{ value }} as bg_batch from {{ table }}) as bg_now on bg_then.bg_batch = bg_now.bg_batch
where bg_now.bg_batch is null

-- name: is_listed_row
{{ value }} in (select bg_batch from {{ list }})

-- name: is_among_rows
bg_batch in (select bg_rows.bg_batch from ({{ rows }}) as bg_rows)

-- name: regrained_batch
{% if many_moves %}coalesce((select max(bg_new) from {{ many_moves }} as bg_moves where bg_old = bg_then.bg_batch), {{ otherwise }})
{%- elif moves %}case {% for old, new in moves %}when bg_then.bg_batch = {{ old }} then {{ new }} {% endfor %}else {{ otherwise }} end
{%- else %}{{ otherwise }}{% endif %}

-- name: set_lost_rows_aside
-- Where the newest row wins, one that a newer row of the same new period has replaced is let go of.
insert into {{ missing }}
select {{ batch }}, {{ key | names('bg_then') }}, bg_then.bg_rows - coalesce(bg_now.bg_rows, 0)
from {{ ledger }} as bg_then
left join ({{ left }}) as bg_now on bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}
join (select {{ key | names }}, max(bg_batch) as bg_batch from {{ ledger }} group by {{ key | names }}) as bg_newest
  on {{ key | same('bg_then', 'bg_newest') }}
where (bg_then.bg_rows = 0 or ({{ has_lost_rows }} and bg_then.bg_rows > coalesce(bg_now.bg_rows, 0)))
{% if not needs_every_row %}
  and not coalesce(bg_newest.bg_batch > bg_then.bg_batch and {{ same_period }} = {{ batch }}, false)
{% endif %}

-- name: regrain_pending_keys
update {{ pending }} as bg_then set bg_batch = {{ batch }}

-- name: present_and_lost_rows
select bg_batch, {{ key | names }}, sum(bg_rows), cast(null as bigint), cast(null as varchar)
from (select bg_batch, {{ key | names }}, bg_rows from ({{ present }}) as bg_present union all select * from {{ missing }}) as bg_both
group by bg_batch, {{ key | names }}

-- name: keys_that_differ_from_ledger
select {{ key | names }} from ({{ now }} union all select * from {{ ledger }}) as bg_both
group by {{ key | names }}, bg_rows, bg_hash having count(*) = 1

-- name: listed_keys
select {{ key | names }} from {{ list }}

-- name: known_keys
select {{ key | names }} from {{ ledger }} union all select {{ key | names }} from {{ pending }}

-- name: delete_listed_keys
delete from {{ table }} as bg_table using (select distinct {{ key | names }} from {{ list }} as bg_keys) as bg_list
where {{ key | same('bg_table', 'bg_list') }}

-- name: erased_keys
-- A key that still has other rows in the table stays. One that the table has let go of can only be named by a part of it.
(select {{ key | selected }} from {{ table }} group by {{ key | positions }}
 having count(case when {{ column }} = {{ value }} then 1 end) = count(*)
{% if is_part %} union select {{ key | names }} from {{ list }} where bg_k{{ part }} = {{ value }}{% endif %})

-- name: rows_with_value
(select * from {{ table }}{% if column %} where {{ column }} = {{ value }}{% endif %})

-- name: count_rows_of_keys
select count(*) from (select {{ key | selected }} from {{ table }}) as bg_own
join {{ keys }} as bg_erased on {{ key | same('bg_own', 'bg_erased') }}

-- name: rows_of_pending_keys
(select bg_input.* from {{ table }} as bg_input
 join (select distinct {{ key | names }} from {{ pending }}) as bg_pending on {{ key | matches('bg_pending') }}) as bg_changed

-- name: create_key_list
create or replace temporary table {{ list }} as select distinct * from (
{% for query in queries %}{% if not loop.first %} union all {% endif %}{{ query }}{% endfor %}
) as bg_keys

-- name: mark_missing_rows
insert into {{ missing }} {{ rows }}

-- name: named_query
({{ query }}) as bg_query

-- name: protected_keys
-- A key is protected when its newest batch has lost rows of it. A pending row counts as a newer one:
-- it may be a row that a reload withdrew, and then the key must fall back.
select {{ key | names('bg_lost') }}
from (select {{ key | names }}, max(bg_batch) as bg_newest from {{ missing }} group by {{ key | names }}) as bg_lost
join (select bg_batch, {{ key | names }} from {{ ledger }} where bg_rows > 0
      union all select bg_batch, {{ key | names }} from {{ pending }}) as bg_known
  on {{ key | same('bg_lost', 'bg_known') }}
group by {{ key | names('bg_lost') }}, bg_lost.bg_newest
having max(bg_known.bg_batch) is not distinct from bg_lost.bg_newest

-- name: count_served_keys
select {{ batch_id or 'all' }} as batch_text, count(*) as key_count,
       max(case when {{ key | has_null }} then 1 else 0 end) as null_keys
from {{ served }} group by 1

-- name: pending_and_present
(select * from {{ pending }} union all {{ present }}) as bg_pending

-- name: count_replayed_rows
select count(*) from {{ table }} where {{ filter }}

-- name: keys_to_serve
(select distinct {{ key | names }} from ({% for query in wanted %}{% if not loop.first %} union all {% endif %}{{ query }}{% endfor %}) as bg_wanted
{% for query in protected %} except {{ query }}{% endfor %})

-- name: count_replayed_keys
select coalesce(sum(case when bg_wanted = 1 and bg_protected = 0 then 1 else 0 end), 0) as served_keys,
       coalesce(sum(case when bg_own = 1 and (bg_wanted = 0 or bg_protected = 1) then 1 else 0 end), 0) as left_keys,
       coalesce(sum(bg_wanted * bg_protected * bg_own), 0) as protected_keys
from (
  select max(bg_own) as bg_own, max(bg_wanted) as bg_wanted, max(bg_protected) as bg_protected from (
    select {{ key | names }}, 1 as bg_own, 0 as bg_wanted, 0 as bg_protected from {{ own_keys }} as bg_keys
    {% for query in wanted %}
    union all select {{ key | names }}, 0, 1, 0 from ({{ query }}) as bg_keys
    {% endfor %}
    {% for query in protected %}
    union all select {{ key | names }}, 0, 0, 1 from ({{ query }}) as bg_keys
    {% endfor %}
  ) as bg_all group by {{ key | names }}
) as bg_each

-- name: served_rows
-- Where the list lacks the key's collation, two of its keys may match one row.
select bg_input.* from {{ table }} as bg_input
{% if served %}
{% if engine.has_semi_join %}semi {% endif %}join {{ served }} as bg_served on {{ key | matches('bg_served') if has_null_key else key | equals('bg_served') }}
{% endif %}
where {{ filter }}

-- name: delete_null_keys
delete from {{ table }} using (select * from {{ served }} where {{ key | has_null }}) as bg_null
where {{ key | matches('bg_null') }}

-- name: count_output
with bg_output as (select distinct {{ key | selected }}, 1 as bg_found from {{ query }} as bg_model),
bg_keys as (
    select {{ key | names('bg_served') }}, bg_served.bg_found as bg_is_served, bg_output.bg_found as bg_is_given
    from (select *, 1 as bg_found from {{ served }}) as bg_served
    full join bg_output on {{ key | same('bg_served', 'bg_output') }}
)
select (select count(*) from {{ table }}) as table_rows,
       (select count(*) from bg_keys where bg_is_served is null) as unserved_keys,
       (select count(*) from {{ table }} join (select * from bg_keys where bg_is_given is null) as bg_vanished
          on {{ key | equals('bg_vanished') }}) as vanished_rows

-- name: rows_by_served_keys
(select bg_input.* from {{ table }} as bg_input
 left join (select *, 1 as bg_found from {{ served }}) as bg_served on {{ key | matches('bg_served') }} where {{ filter }})

-- name: test_key
-- Whichever rows the model is given, each key that it gives must be one of theirs, or one that it adds itself.
with bg_given as (
{% for query, keys in trials %}
    select {{ loop.index }} as bg_trial, {{ key | selected }} from {{ query }} as bg_model {% if not loop.last %}union all{% endif %}

{% endfor %}
), bg_expected as (
{% for query, keys in trials %}
    select {{ loop.index }} as bg_trial, * from {{ keys }} as bg_keys
    union all select {{ loop.index }}, {{ key | selected }} from {{ of_no_rows }} as bg_model {% if not loop.last %}union all{% endif %}

{% endfor %}
)
select (select count(*) from bg_given) as tested_keys,
       (select count(*) from (select * from bg_given except select * from bg_expected) as bg_odd) as mismatched_keys

-- name: keys_of_all
({% for query in queries %}{% if not loop.first %} union all {% endif %}select * from {{ query }} as bg_keys{% endfor %})

-- name: keys_of_rows
(select {{ key | selected }} from {{ rows }} as bg_rows)

-- name: served_keys_without_output
select bg_served.* from {{ served }} as bg_served
left join (select {{ key | selected }}, 1 as bg_found from {{ query }} as bg_model) as bg_output
  on {% for part in key %}bg_served.bg_k{{ loop.index0 }} = bg_output.bg_k{{ loop.index0 }} and {% endfor %}true
where bg_output.bg_found is null

-- name: delete_vanished_rows
delete from {{ table }} using ({{ keys }}) as bg_vanished where {{ key | equals('bg_vanished') }}

-- name: outdated_rows
-- Bronze still has the other rows of a pending key, or they would be marked as missing.
{% for ledger, missing, pending in tables %}{% if not loop.first %} union {% endif %}
select cast(bg_batch as varchar) as bg_batch, {{ key | names }} from {{ missing }}
union select cast(bg_batch as varchar), {{ key | names }} from {{ pending }}
union select cast(bg_then.bg_batch as varchar), {{ key | names('bg_then') }}
from {{ ledger }} as bg_then join {{ pending }} as bg_now on {{ key | same('bg_then', 'bg_now') }}
{% endfor %}

-- name: forget_marked_rows
delete from {{ ledger }} as bg_then using {{ missing }} as bg_now
where bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}

-- name: record_rows_left
insert into {{ ledger }} (bg_batch, {{ key | names }}, bg_rows) select * from {{ missing }} {% if is_rebuilt %}where bg_rows > 0{% endif %}

-- name: add_appended_rows
update {{ ledger }} as bg_then set bg_rows = bg_then.bg_rows + bg_now.bg_rows from ({{ rows }}) as bg_now
where bg_then.bg_batch is not distinct from bg_now.bg_batch and {{ key | same('bg_then', 'bg_now') }}

-- name: withdrawn_keys
(select {{ key | names }} from {{ ledger }} where {{ filter }} except select {{ key | selected }} from {{ table }})

-- name: own_keys
(select {{ key | selected }}, count(*) as bg_rows from {{ table }} group by {{ key | positions }})

-- name: keys_not_in_table
select {{ key | names('bg_listed') }} from {{ list }} as bg_listed
left join {{ own_keys }} as bg_own on {{ key | same('bg_listed', 'bg_own') }} where bg_own.bg_rows is null

-- name: keys_in_both
select {{ key | names('bg_listed') }} from ({{ keys }}) as bg_listed join {{ own_keys }} as bg_own on {{ key | same('bg_listed', 'bg_own') }}

-- name: flag_stale_keys
update {{ ledger }} as bg_then set bg_basis = 'stale'
from (select distinct {{ key | names('bg_protected') }} from {{ protected }} as bg_protected
      join ({% for query in changes %}{% if not loop.first %} union all {% endif %}{{ query }}{% endfor %}) as bg_changed
        on {{ key | same('bg_protected', 'bg_changed') }}) as bg_stale
where {{ key | same('bg_then', 'bg_stale') }}

-- name: pending_keys
select {{ key | names }} from {{ pending }} where {{ filter }}

-- name: clear_stale_flags
update {{ ledger }} as bg_then set bg_basis = null {% if served %}from {{ served }} as bg_served{% endif %}
 where bg_then.bg_basis = 'stale' {% if served %}and {{ key | same('bg_then', 'bg_served') }}{% endif %}

-- name: forget_superseded_rows
delete from {{ ledger }} where bg_rows = 0

-- name: count_stale_keys
-- A row with no `bg_rows` stands for lost rows that a newer one had superseded. If it is the newest, that one is gone.
select count(*) from (
    select {{ key | names }} from {{ ledger }} group by {{ key | names }}
    having max(case when bg_basis = 'stale' then 1 else 0 end) = 1
    {% if has_batches %} or max(case when bg_rows = 0 then bg_batch end) = max(bg_batch){% endif %}

) as bg_stale

-- name: copy_with_casts
insert into {{ table }}
select {% for name, type in columns %}cast({{ name }} as {{ type }}){% if not loop.last %}, {% endif %}{% endfor %}
       {% if is_ledger %}, bg_rows, bg_hash, bg_basis{% endif %} from {{ former }}

-- name: rows_of_finished_batches
select * from {{ table }} where not coalesce({{ is_hidden }}, false)

-- name: copy_input
create or replace temporary table {{ snapshot }} as select * from {{ table }}

-- name: keys_with_only_filtered_rows
select {{ key | names('bg_doubt') }} from {{ doubtful }} as bg_doubt
join {{ own_keys }} as bg_own on {{ key | same('bg_doubt', 'bg_own') }}
join (select {{ key | selected }} from {{ table }} group by {{ key | positions }}
      having max(case when {{ passes }} then 1 else 0 end) = 0) as bg_left on {{ key | same('bg_doubt', 'bg_left') }}

-- name: count_first_row
select count(*) from (select 1 as bg_found from {{ table }} where {{ filter }} limit 1) as bg_any

-- name: count_keys_in_table
select count(*) from (select {{ key | selected }} from {{ table }} intersect select * from ({{ keys }}) as bg_keys) as bg_both

-- name: ledger_keys_no_longer_given
select {{ key | selected }} from {{ ledger }}
{% if has_batches %}
where cast(bg_batch as varchar) in (select cast(bg_batch as varchar) from ({{ given }}) as bg_given)
{% endif %}
except select {{ key | selected }} from ({{ given }}) as bg_given

-- name: count_versions
with bg_output as (
    select distinct {{ version | selected }}, 1 as bg_found from {{ query }} as bg_model
    join {{ served }} as bg_served on {{ key | matches('bg_served') }}
),
bg_own as (
    select {{ version | selected }}, 1 as bg_found from {{ table }} join {{ served }} as bg_served on {{ key | matches('bg_served') }}
)
select coalesce(sum(case when bg_output.bg_found is null then 1 else 0 end), 0) as vanished_rows,
       coalesce(sum(case when bg_own.bg_found = bg_output.bg_found then 1 else 0 end), 0) as given_rows,
       coalesce(sum(case when bg_own.bg_found is null then 1 else 0 end), 0) as unwritten_rows
from bg_own full join bg_output on {{ version | same('bg_own', 'bg_output') }}

-- name: delete_vanished_versions
delete from {{ table }} using (
    select {{ version | selected }} from {{ table }} join {{ served }} as bg_served on {{ key | matches('bg_served') }}
    except select {{ version | selected }} from {{ query }} as bg_model
) as bg_vanished where {{ version | matches('bg_vanished') }}

-- name: delete_null_versions
delete from {{ table }} using {{ served }} as bg_served
where {{ key | matches('bg_served') }} and (({{ key | has_null }}){% for part in version_key %} or ({{ part | sql }}) is null{% endfor %})

-- name: forget_hashes
update {{ ledger }} set bg_hash = null where bg_hash is not null and {{ is_gone }}

-- name: keys_with_superseded_rows
select {{ key | names }} from {{ ledger }} where bg_rows = 0

-- name: count_lacking_keys
-- `compared` starts with the key.
select count(*) from (
    select * from (
        select {{ key | names }} from (
            select {{ compared | selected }} from {{ query }} as bg_model except select {{ compared | selected }} from {{ table }}
        ) as bg_differing
        intersect select * from ({% for query in read %}{% if not loop.first %} union all {% endif %}{{ query }}{% endfor %}) as bg_read
    ) as bg_given
    {% for query in excused %} except {{ query }}{% endfor %}

) as bg_lacking

-- name: count_rows_gone_from_input
select count(*) from {{ table }} join (
    select {{ key | names }} from (select {{ key | names }} from {{ pending }} intersect {{ vanished }}) as bg_changed
    except select {{ by | selected }} from {{ view }}
) as bg_gone on {{ key | equals('bg_gone') }}

-- DuckDB macros for the conversions and functions in which Snowflake differs. rewrites.py calls them.
--
-- DuckDB cannot choose between overloads when the argument is an aggregate, so these test typeof() instead.
-- `list_transform([x], lambda v: ...)[1]` names the argument once; pasting it would multiply nested calls.

create macro sf_only_text(x varchar) as x;

create macro sf_offset(x) as rpad(replace(strftime(x::timestamptz, '%z'), ':', ''), 5, '0');

-- DuckDB's JSON functions read a fraction as a float, so these keep numbers away from them.
create macro sf_unquoted(x) as case
    when typeof(x) <> 'JSON' then x::varchar
    when starts_with(x::varchar, '"') then x::varchar ->> '$'
    else nullif(x::varchar, 'null') end;

create macro sf_variant(x) as list_transform([x], lambda v: if(typeof(v) = 'JSON', v::varchar::json, to_json(v)))[1];

create macro sf_get(document, key) as regexp_replace(json_extract(
    array_to_string(list_transform(
        regexp_extract_all(document::varchar, '"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*|[^"\d-]+|-'),
        lambda token: if(regexp_matches(token, '^-?\d'), '"' || chr(57347) || token || '"', token)), ''),
    '/' || replace(replace(key, '~', '~0'), '/', '~1'))::varchar, '"' || chr(57347) || '([^"]*)"', '\1', 'g')::json;

-- A VARIANT holds bytes as hex here.
create macro sf_binary(x) as list_transform([x], lambda v: if(typeof(v) = 'JSON', unhex(sf_unquoted(v)), v::blob))[1];

create macro sf_text(x) as list_transform([x], lambda v: case
    when typeof(v) = 'TIMESTAMP' then strftime(v::timestamp, '%Y-%m-%d %H:%M:%S.%g')
    when typeof(v) = 'TIMESTAMP WITH TIME ZONE' then strftime(v::timestamp, '%Y-%m-%d %H:%M:%S.%g ') || sf_offset(v)
    when typeof(v) = 'BLOB' then hex(v::blob)
    else sf_unquoted(v) end)[1];

create macro sf_fitted(x, size) as list_transform([x], lambda v:
    if(length(v) > size, error('String ''' || v || ''' is too long and would be truncated'), v))[1];

-- An integer is a time since the epoch, in a unit that depends on its size.
create macro sf_epoch(n) as make_timestamp(case
    when n < 31536000000 then n * 1000000
    when n < 31536000000000 then n * 1000
    when n < 31536000000000000 then n
    else n // 1000 end)::varchar || '+00';

-- Snowflake's automatic input formats, respelled for DuckDB. A type without a zone discards the offset.
create macro sf_ltz_text(x) as list_transform([x], lambda t: case
    when regexp_full_match(t, '\d{1,18}') then sf_epoch(try_cast(t as bigint))
    else regexp_replace(regexp_replace(t, '^(\d\d?)/(\d\d?)/(\d{4})', '\3-\1-\2'), ' (Z|[+-][\d:]+)$', '\1') end)[1];
create macro sf_ntz_text(x) as regexp_replace(sf_ltz_text(x), '(:\d\d(\.\d+)?)(Z|[+-][\d:]+)$', '\1');
create macro sf_date_text(x) as sf_ntz_text(x);

create macro sf_as_text(x) as list_transform([x], lambda v: sf_unquoted(v))[1];
create macro sf_date(x) as sf_ntz_text(sf_as_text(x))::date;
create macro sf_ntz(x) as sf_ntz_text(sf_as_text(x))::timestamp;
create macro sf_ltz(x) as sf_ltz_text(sf_as_text(x))::timestamptz;

-- For column defaults, in which DuckDB takes a lambda's parameter for a column.
create macro sf_plain_text(x) as x::varchar;
create macro sf_plain_variant(x) as to_json(x);
create macro sf_plain_binary(x) as x::blob;
create macro sf_plain_date(x) as x::date;
create macro sf_plain_ntz(x) as x::timestamp;
create macro sf_plain_ltz(x) as x::timestamptz;

create macro sf_divisor(x) as if(x = 0, error('Division by zero'), x);

-- Equal numbers hash alike whatever their types, instants whatever the session's zone, and text unlike either.
create macro sf_hashable(x) as case
    when typeof(x) = 'GEOMETRY' then error('HASH and HASH_AGG take any type except GEOGRAPHY and GEOMETRY')
    when typeof(x) = 'VARCHAR' then '''' || x::varchar
    when typeof(x) = 'TIMESTAMP WITH TIME ZONE' then epoch_us(x::varchar::timestamptz)::varchar
    else regexp_replace(x::varchar, '^(-?\d+)(?:\.0*|(\.\d*[1-9])0*)$', '\1\2') end;
create macro sf_signed(n) as (n::hugeint - 9223372036854775808)::bigint;

create macro sf_object(pairs) as
    to_json(map_from_entries(list_filter(pairs, lambda p: p.k is not null and p.v is not null)));

create macro sf_flatten(input) as table
    select
        1 as seq,
        if(json_type(input::json) = 'OBJECT', key, null) as key,
        if(json_type(input::json) = 'OBJECT', key, '[' || key || ']') as path,
        if(json_type(input::json) = 'ARRAY', try_cast(key as bigint), null) as index,
        value,
        input as this
    from json_each(input::json);

-- What a regular expression is applied to. Only text that has a collation takes a for A.
create macro sf_uncollated(x) as
    if(coalesce(x::varchar, '') || 'a' = coalesce(x::varchar, '') || 'A', error('Function does not support collation'), x);

-- WKB in hex starts with its byte order, and WKT with a word.
create macro sf_geometry(x) as
    if(starts_with(x, '0'), st_astext(st_geomfromwkb(try(unhex(x)))), x)::geometry;

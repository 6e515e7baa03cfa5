-- Written by generate.py, from 2026-12-27 09:54:30 UTC. Load it with dump.py.
create table bronze.customers (id number(38,0), name varchar(16777216), batch_id varchar(16777216), loaded_at timestamp_ntz(9));
insert into bronze.customers values
  (1, 'Stale', '2025-01-01', '2026-12-27 09:54:39.464546'),
  (2, 'Bob', '2025-01-04', '2026-12-27 09:54:39.049728'),
  (3, 'Cy', '2025-01-03', '2026-12-27 09:54:32.596544'),
  (4, 'Dee', '2025-01-05', '2026-12-27 09:54:48.716547'),
  (4, 'Di', '2025-01-03', '2026-12-27 09:54:32.596544'),
  (5, 'Eve', '2025-01-04', '2026-12-27 09:54:39.049728'),
  (7, 'Gil', '2025-01-05', '2026-12-27 09:54:48.716547');
create table bronze.events (id number(38,0), name varchar(16777216), batch_id varchar(16777216), loaded_at timestamp_ntz(9));
insert into bronze.events values
  (1, 'login', '2025-01-02', '2026-12-27 09:54:32.937285'),
  (2, 'logout', '2025-01-02', '2026-12-27 09:54:32.937285'),
  (3, 'login', '2025-01-03', '2026-12-27 09:54:48.850841');
create table bronze.plans (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into bronze.plans values
  (1, 'free', '2025-01-02'),
  (2, 'pro', '2025-01-02');
-- identity: 2026-12-27 09:54:34.741000000
create transient table analytics.arrivals (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.arrivals values
  (1, 'login', '2025-01-02'),
  (2, 'logout', '2025-01-02');
-- identity: 2026-12-27 09:54:35.002000000
create transient table analytics.hashed (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.hashed values
  (1, 'free', '2025-01-02'),
  (2, 'pro', '2025-01-02');
-- identity: 2026-12-27 09:54:48.309000000
create transient table analytics.kept (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.kept values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:34.986000000
create transient table analytics.latest (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.latest values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'edited by hand', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:35.277000000
create transient table analytics.permitted (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.permitted values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:35.369000000
create transient table analytics.plain (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:38.490000000
create transient table analytics.plain_child (id number(38,0));
insert into analytics.plain_child values
  (1),
  (2),
  (3),
  (4),
  (5),
  (6),
  (7),
  (9);
-- identity: 2026-12-27 09:54:47.940000000
create transient table analytics.plain_gave_up (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_gave_up values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:54:53.667000000
create transient table analytics.plain_keep_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_keep_after_write values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:54:35.655000000
create transient table analytics.plain_keep_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_keep_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:53.566000000
create transient table analytics.plain_rebuild_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_rebuild_after_write values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:54:35.968000000
create transient table analytics.plain_rebuild_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_rebuild_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:36.032000000
create transient table analytics.plain_run_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_run_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:36.123000000
create transient table analytics.plain_run_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_run_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:38.703000000
create transient table analytics.read_child (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_child values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:54:48.231000000
create transient table analytics.read_gave_up (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_gave_up values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:54:54.823000000
create transient table analytics.read_keep_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_keep_after_write values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:54:37.057000000
create transient table analytics.read_keep_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_keep_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:54.756000000
create transient table analytics.read_rebuild_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_rebuild_after_write values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:54:38.071000000
create transient table analytics.read_rebuild_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_rebuild_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:38.260000000
create transient table analytics.read_run_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_run_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:38.196000000
create transient table analytics.read_run_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_run_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'edited by hand', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:54:38.287000000
create transient table analytics.totals (batch_id varchar(16777216), total number(38,0));
insert into analytics.totals values
  ('2025-01-02', 2),
  ('2025-01-03', 1),
  ('2025-01-04', 2),
  ('2025-01-05', 2);
create schema analytics_bronzeguard;
-- identity: 1798365274534
create stream analytics_bronzeguard.stream__arrivals__events__a33d83cd3fd3 on table SHOP.BRONZE.EVENTS;
-- identity: 1798365274626
create stream analytics_bronzeguard.stream__hashed__plans__3cfa3f213004 on table SHOP.BRONZE.PLANS;
-- identity: 1798365274595
create stream analytics_bronzeguard.stream__kept__customers__205bc59ededa on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365274625
create stream analytics_bronzeguard.stream__latest__customers__3755a406f956 on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365292341
create stream analytics_bronzeguard.stream__read_child__read_gave_up__6e80421a3611 on table SHOP.ANALYTICS.READ_GAVE_UP;
-- identity: 1798365276522
create stream analytics_bronzeguard.stream__read_gave_up__customers__9ae491bd67ba on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365276686
create stream analytics_bronzeguard.stream__read_keep_after_write__customers__4c69c633fa8a on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365276660
create stream analytics_bronzeguard.stream__read_keep_before_write__customers__ffa5978cefec on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365276703
create stream analytics_bronzeguard.stream__read_rebuild_after_write__customers__f565c6abc6db on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365277739
create stream analytics_bronzeguard.stream__read_rebuild_before_write__customers__95e698ab009a on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365277866
create stream analytics_bronzeguard.stream__read_run_after_write__customers__30391c08436b on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365277836
create stream analytics_bronzeguard.stream__read_run_before_write__customers__45c93e72b3f0 on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365277963
create stream analytics_bronzeguard.stream__totals__latest__0a061acf8757 on table SHOP.ANALYTICS.LATEST;
create transient table analytics_bronzeguard.backup__20261227_095447_kept__0176fc57e053 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095447_kept__0176fc57e053 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095447_kept__0176fc57e053_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.backup__20261227_095447_kept__0176fc57e053_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095447_kept__0176fc57e053_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095447_kept__0176fc57e053_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095447_kept__0176fc57e053_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095447_plain_gave_up__a8ea51930034 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095447_plain_gave_up__a8ea51930034 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095447_read_gave_up__3fc81527e151 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095447_read_gave_up__3fc81527e151 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095447_read_gave_up__3fc81527e151_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.backup__20261227_095447_read_gave_up__3fc81527e151_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095447_read_gave_up__3fc81527e151_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095447_read_gave_up__3fc81527e151_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095447_read_gave_up__3fc81527e151_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095452_read_child__6cb77fb3fb2c (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095452_read_child__6cb77fb3fb2c values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095452_read_child__6cb77fb3fb2c_0 (bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095452_read_child__6cb77fb3fb2c_1 (bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095452_read_child__6cb77fb3fb2c_1 values
  (1, 1, -8397729935609004901, ''),
  (2, 1, -4455901395049635879, ''),
  (3, 1, -7019674282389048699, ''),
  (4, 1, 5612442943403659696, ''),
  (5, 1, 6142922559650184813, ''),
  (9, 1, 7906995031294405829, '');
create transient table analytics_bronzeguard.backup__20261227_095452_read_child__6cb77fb3fb2c_2 (bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095453_plain_keep_after_write__ceb6474773ca (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095453_plain_keep_after_write__ceb6474773ca values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095453_plain_keep_before_write__6e695f2aff0c (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095453_plain_keep_before_write__6e695f2aff0c values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095453_plain_rebuild_after_write__be0f091ec64d (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095453_plain_rebuild_after_write__be0f091ec64d values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095453_plain_rebuild_before_write__24187ba91ea7 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095453_plain_rebuild_before_write__24187ba91ea7 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_after_write__b88490367249 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_keep_after_write__b88490367249 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_after_write__b88490367249_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_keep_after_write__b88490367249_0 values
  ('2025-01-05', 'INSERT');
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_after_write__b88490367249_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_keep_after_write__b88490367249_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_after_write__b88490367249_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_after_write__b88490367249_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_before_write__cf8c2fc3dd05 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_keep_before_write__cf8c2fc3dd05 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_before_write__cf8c2fc3dd05_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_keep_before_write__cf8c2fc3dd05_0 values
  ('2025-01-05', 'INSERT');
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_before_write__cf8c2fc3dd05_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_keep_before_write__cf8c2fc3dd05_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_before_write__cf8c2fc3dd05_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095454_read_keep_before_write__cf8c2fc3dd05_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_after_write__e22087e25c33 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_rebuild_after_write__e22087e25c33 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_after_write__e22087e25c33_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_rebuild_after_write__e22087e25c33_0 values
  ('2025-01-05', 'INSERT');
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_after_write__e22087e25c33_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_rebuild_after_write__e22087e25c33_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_after_write__e22087e25c33_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_after_write__e22087e25c33_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_before_write__fe72c3b3e381 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_rebuild_before_write__fe72c3b3e381 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_before_write__fe72c3b3e381_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_rebuild_before_write__fe72c3b3e381_0 values
  ('2025-01-05', 'INSERT');
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_before_write__fe72c3b3e381_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095454_read_rebuild_before_write__fe72c3b3e381_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_before_write__fe72c3b3e381_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095454_read_rebuild_before_write__fe72c3b3e381_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create table analytics_bronzeguard.backups (name varchar(16777216) not null, table_key varchar(16777216) not null, made_at timestamp_ntz(9) not null, expires_at timestamp_ntz(9) not null, contents varchar(16777216) not null);
insert into analytics_bronzeguard.backups values
  ('BACKUP__20261227_095447_KEPT__0176FC57E053', 'ANALYTICS.KEPT', '2026-12-27 09:54:47.930532', '2027-01-03 09:54:47.930532', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:34.694498Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"KEPT__CUSTOMERS__205bc59ededa","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365274595","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:34.348502Z","followed":{},"last_success":{"at":"2026-12-27T09:54:41.726785Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__KEPT__CUSTOMERS__205BC59EDEDA","BACKUP__20261227_095447_KEPT__0176FC57E053_0"],["KEYS__KEPT__CUSTOMERS__205BC59EDEDA","BACKUP__20261227_095447_KEPT__0176FC57E053_1"],["MISSING__KEPT__CUSTOMERS__205BC59EDEDA","BACKUP__20261227_095447_KEPT__0176FC57E053_2"],["PENDING__KEPT__CUSTOMERS__205BC59EDEDA","BACKUP__20261227_095447_KEPT__0176FC57E053_3"]]}'),
  ('BACKUP__20261227_095447_PLAIN_GAVE_UP__A8EA51930034', 'ANALYTICS.PLAIN_GAVE_UP', '2026-12-27 09:54:47.741136', '2027-01-03 09:54:47.741136', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.418789Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"b5cbc093dfa4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.416982Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.373621Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151', 'ANALYTICS.READ_GAVE_UP', '2026-12-27 09:54:47.828922', '2027-01-03 09:54:47.828922', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:36.694947Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_GAVE_UP__CUSTOMERS__9ae491bd67ba","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365276522","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:36.097622Z","followed":{},"last_success":{"at":"2026-12-27T09:54:44.282088Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_GAVE_UP__CUSTOMERS__9AE491BD67BA","BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151_0"],["KEYS__READ_GAVE_UP__CUSTOMERS__9AE491BD67BA","BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151_1"],["MISSING__READ_GAVE_UP__CUSTOMERS__9AE491BD67BA","BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151_2"],["PENDING__READ_GAVE_UP__CUSTOMERS__9AE491BD67BA","BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151_3"]]}'),
  ('BACKUP__20261227_095452_READ_CHILD__6CB77FB3FB2C', 'ANALYTICS.READ_CHILD', '2026-12-27 09:54:52.407883', '2027-01-03 09:54:52.407883', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:38.65115Z","unique_key":["id"],"watched_from_the_start":["ANALYTICS.READ_GAVE_UP"],"doubted":false,"noted":{},"feeds":{"ANALYTICS.READ_GAVE_UP":{"stem":"READ_CHILD__READ_GAVE_UP__6e80421a3611","by":["id"],"exact":true,"has_keys":true,"has_matched":false,"stream_identity":"1798365278635","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:38.502874Z","followed":{},"last_success":{"at":"2026-12-27T09:54:46.29403Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_CHILD__READ_GAVE_UP__6E80421A3611","BACKUP__20261227_095452_READ_CHILD__6CB77FB3FB2C_0"],["KEYS__READ_CHILD__READ_GAVE_UP__6E80421A3611","BACKUP__20261227_095452_READ_CHILD__6CB77FB3FB2C_1"],["PENDING__READ_CHILD__READ_GAVE_UP__6E80421A3611","BACKUP__20261227_095452_READ_CHILD__6CB77FB3FB2C_2"]]}'),
  ('BACKUP__20261227_095453_PLAIN_KEEP_AFTER_WRITE__CEB6474773CA', 'ANALYTICS.PLAIN_KEEP_AFTER_WRITE', '2026-12-27 09:54:53.485393', '2027-01-03 09:54:53.485393', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.521895Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"b5cbc093dfa4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.51307Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.431159Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095453_PLAIN_KEEP_BEFORE_WRITE__6E695F2AFF0C', 'ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', '2026-12-27 09:54:53.485684', '2027-01-03 09:54:53.485684', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.533725Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"b5cbc093dfa4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.529014Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.520272Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_AFTER_WRITE__BE0F091EC64D', 'ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', '2026-12-27 09:54:53.441392', '2027-01-03 09:54:53.441392', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.651689Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"b5cbc093dfa4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.648019Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.608164Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_BEFORE_WRITE__24187BA91EA7', 'ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', '2026-12-27 09:54:53.432964', '2027-01-03 09:54:53.432964', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.869587Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"b5cbc093dfa4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.868002Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.849656Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249', 'ANALYTICS.READ_KEEP_AFTER_WRITE', '2026-12-27 09:54:54.220637', '2027-01-03 09:54:54.220637', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:36.817701Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_KEEP_AFTER_WRITE__CUSTOMERS__4c69c633fa8a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365276686","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:36.340835Z","followed":{},"last_success":{"at":"2026-12-27T09:54:44.378143Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_KEEP_AFTER_WRITE__CUSTOMERS__4C69C633FA8A","BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249_0"],["KEYS__READ_KEEP_AFTER_WRITE__CUSTOMERS__4C69C633FA8A","BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249_1"],["MISSING__READ_KEEP_AFTER_WRITE__CUSTOMERS__4C69C633FA8A","BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249_2"],["PENDING__READ_KEEP_AFTER_WRITE__CUSTOMERS__4C69C633FA8A","BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249_3"]]}'),
  ('BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05', 'ANALYTICS.READ_KEEP_BEFORE_WRITE', '2026-12-27 09:54:54.282928', '2027-01-03 09:54:54.282928', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:36.811243Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_KEEP_BEFORE_WRITE__CUSTOMERS__ffa5978cefec","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365276660","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:36.394806Z","followed":{},"last_success":{"at":"2026-12-27T09:54:44.520355Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_KEEP_BEFORE_WRITE__CUSTOMERS__FFA5978CEFEC","BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05_0"],["KEYS__READ_KEEP_BEFORE_WRITE__CUSTOMERS__FFA5978CEFEC","BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05_1"],["MISSING__READ_KEEP_BEFORE_WRITE__CUSTOMERS__FFA5978CEFEC","BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05_2"],["PENDING__READ_KEEP_BEFORE_WRITE__CUSTOMERS__FFA5978CEFEC","BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05_3"]]}'),
  ('BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33', 'ANALYTICS.READ_REBUILD_AFTER_WRITE', '2026-12-27 09:54:54.109595', '2027-01-03 09:54:54.109595', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:36.950858Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_REBUILD_AFTER_WRITE__CUSTOMERS__f565c6abc6db","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365276703","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:36.479095Z","followed":{},"last_success":{"at":"2026-12-27T09:54:44.695519Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_REBUILD_AFTER_WRITE__CUSTOMERS__F565C6ABC6DB","BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33_0"],["KEYS__READ_REBUILD_AFTER_WRITE__CUSTOMERS__F565C6ABC6DB","BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33_1"],["MISSING__READ_REBUILD_AFTER_WRITE__CUSTOMERS__F565C6ABC6DB","BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33_2"],["PENDING__READ_REBUILD_AFTER_WRITE__CUSTOMERS__F565C6ABC6DB","BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33_3"]]}'),
  ('BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381', 'ANALYTICS.READ_REBUILD_BEFORE_WRITE', '2026-12-27 09:54:54.182011', '2027-01-03 09:54:54.182011', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:37.88804Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95e698ab009a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365277739","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:37.484874Z","followed":{},"last_success":{"at":"2026-12-27T09:54:45.678688Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95E698AB009A","BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381_0"],["KEYS__READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95E698AB009A","BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381_1"],["MISSING__READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95E698AB009A","BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381_2"],["PENDING__READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95E698AB009A","BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381_3"]]}');
create table analytics_bronzeguard.batch_ledger (table_key varchar(16777216) not null, input_key varchar(16777216) not null, batch varchar(16777216) not null, entry number(38,0) not null, rows_read number(38,0) not null, rows_seen number(38,0) not null, oldest timestamp_ntz(9), newest timestamp_ntz(9), content_hash varchar(16777216), load_id varchar(16777216), reloads number(38,0) not null);
insert into analytics_bronzeguard.batch_ledger values
  ('ANALYTICS.ARRIVALS', 'BRONZE.EVENTS', '2025-01-02', 1798365274646052, 2, 2, '2026-12-27 09:54:32.937285', '2026-12-27 09:54:32.937285', null, '20261227T095432-bb0da37bf60c', 0),
  ('ANALYTICS.ARRIVALS', 'BRONZE.EVENTS', '2025-01-03', 1798365290099865, 1, 1, '2026-12-27 09:54:48.850841', '2026-12-27 09:54:48.850841', null, '20261227T095448-86650556a67b', 0),
  ('ANALYTICS.HASHED', 'BRONZE.PLANS', '2025-01-02', 1798365274884682, 2, 2, null, null, '9530ac67bee2 1931350259787204333', null, 0),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365280617053, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365280617053, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365274750731, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365280617053, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365290216009, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365280627571, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365280627571, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365274836121, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365280627571, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365290098533, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365281140146, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365281140146, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275175470, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365281140146, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365290353272, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365281136675, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365281136675, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275232930, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365281136675, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365290396863, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PLAIN_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365281731911, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PLAIN_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275419206, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PLAIN_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365281731911, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PLAIN_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365290732557, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365281810427, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365281810427, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275522251, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365281810427, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365293553210, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365281971039, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365281971039, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275534095, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365281971039, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365293530604, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365282177718, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365282177718, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275652120, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365282177718, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365293507880, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365282463547, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365282463547, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275870033, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365282463547, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365293525495, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365282619818, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365282619818, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275913219, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365282619818, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365290831184, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365282706916, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365282706916, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275986928, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365282706916, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365290902643, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.READ_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365283342822, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.READ_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365276739581, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.READ_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365283342822, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.READ_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365291614042, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365283487746, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365283487746, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365276888878, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365283487746, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365294588016, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365283595418, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365283595418, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365276861131, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365283595418, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365294629620, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365283638723, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365283638723, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365277026752, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365283638723, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365294551059, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365285001238, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365285001238, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365277944842, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365285001238, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365294571032, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365284974112, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365284974112, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365278091900, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365284974112, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365291729748, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365285146807, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365285146807, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365278049268, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365285146807, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365291752092, 2, 2, '2026-12-27 09:54:48.716547', '2026-12-27 09:54:48.716547', null, '20261227T095448-d8d32a5564b3', 0),
  ('BACKUP__20261227_095447_KEPT__0176FC57E053', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365280617053, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095447_KEPT__0176FC57E053', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365280617053, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095447_KEPT__0176FC57E053', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365274750731, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095447_KEPT__0176FC57E053', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365280617053, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095447_PLAIN_GAVE_UP__A8EA51930034', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365281731911, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095447_PLAIN_GAVE_UP__A8EA51930034', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365281731911, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095447_PLAIN_GAVE_UP__A8EA51930034', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275419206, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095447_PLAIN_GAVE_UP__A8EA51930034', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365281731911, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365283342822, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365283342822, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365276739581, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365283342822, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095453_PLAIN_KEEP_AFTER_WRITE__CEB6474773CA', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365281810427, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095453_PLAIN_KEEP_AFTER_WRITE__CEB6474773CA', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365281810427, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095453_PLAIN_KEEP_AFTER_WRITE__CEB6474773CA', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275522251, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095453_PLAIN_KEEP_AFTER_WRITE__CEB6474773CA', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365281810427, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095453_PLAIN_KEEP_BEFORE_WRITE__6E695F2AFF0C', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365281971039, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095453_PLAIN_KEEP_BEFORE_WRITE__6E695F2AFF0C', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365281971039, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095453_PLAIN_KEEP_BEFORE_WRITE__6E695F2AFF0C', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275534095, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095453_PLAIN_KEEP_BEFORE_WRITE__6E695F2AFF0C', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365281971039, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_AFTER_WRITE__BE0F091EC64D', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365282177718, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_AFTER_WRITE__BE0F091EC64D', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365282177718, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_AFTER_WRITE__BE0F091EC64D', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275652120, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_AFTER_WRITE__BE0F091EC64D', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365282177718, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_BEFORE_WRITE__24187BA91EA7', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365282463547, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_BEFORE_WRITE__24187BA91EA7', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365282463547, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_BEFORE_WRITE__24187BA91EA7', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365275870033, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095453_PLAIN_REBUILD_BEFORE_WRITE__24187BA91EA7', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365282463547, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365283487746, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365283487746, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365276888878, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365283487746, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365283595418, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365283595418, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365276861131, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365283595418, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365283638723, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365283638723, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365277026752, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365283638723, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1),
  ('BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365285001238, 1, 1, '2026-12-27 09:54:39.464546', '2026-12-27 09:54:39.464546', null, '20261227T095439-7735c31d93e8', 0),
  ('BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365285001238, 3, 0, '2026-12-27 09:54:32.401045', '2026-12-27 09:54:32.401045', null, '20261227T095432-2b6c27e63571', 0),
  ('BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365277944842, 2, 2, '2026-12-27 09:54:32.596544', '2026-12-27 09:54:32.596544', null, '20261227T095432-182d700bbd90', 0),
  ('BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365285001238, 2, 2, '2026-12-27 09:54:39.049728', '2026-12-27 09:54:39.049728', null, '20261227T095439-864ae3b704b0', 1);
create table analytics_bronzeguard.control_table (table_name varchar(16777216), adhoc_run_time timestamp_ntz(9), adhoc_end_time timestamp_ntz(9));
insert into analytics_bronzeguard.control_table values
  ('SHOP.ANALYTICS.ARRIVALS', null, null),
  ('SHOP.ANALYTICS.HASHED', null, null),
  ('SHOP.ANALYTICS.KEPT', null, null),
  ('SHOP.ANALYTICS.LATEST', '2025-01-01 00:00:00', null),
  ('SHOP.ANALYTICS.READ_CHILD', null, null),
  ('SHOP.ANALYTICS.READ_GAVE_UP', null, null),
  ('SHOP.ANALYTICS.READ_KEEP_AFTER_WRITE', null, null),
  ('SHOP.ANALYTICS.READ_KEEP_BEFORE_WRITE', null, null),
  ('SHOP.ANALYTICS.READ_REBUILD_AFTER_WRITE', null, null),
  ('SHOP.ANALYTICS.READ_REBUILD_BEFORE_WRITE', null, null),
  ('SHOP.ANALYTICS.READ_RUN_AFTER_WRITE', '2025-01-01 00:00:00', '2999-01-01 00:00:00'),
  ('SHOP.ANALYTICS.READ_RUN_BEFORE_WRITE', '2025-01-01 00:00:00', null),
  ('SHOP.ANALYTICS.TOTALS', null, null);
create transient table analytics_bronzeguard.dirty__arrivals__events__a33d83cd3fd3 (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__hashed__plans__3cfa3f213004 (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__kept__customers__205bc59ededa (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__latest__customers__3755a406f956 (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__read_child__read_gave_up__6e80421a3611 (bg_k0 number(38,0));
create transient table analytics_bronzeguard.dirty__read_gave_up__customers__9ae491bd67ba (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__read_keep_after_write__customers__4c69c633fa8a (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__read_keep_before_write__customers__ffa5978cefec (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__read_rebuild_after_write__customers__f565c6abc6db (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__read_rebuild_before_write__customers__95e698ab009a (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__read_run_after_write__customers__30391c08436b (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__read_run_before_write__customers__45c93e72b3f0 (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.dirty__totals__latest__0a061acf8757 (bg_k0 varchar(16777216));
create transient table analytics_bronzeguard.keys__hashed__plans__3cfa3f213004 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__hashed__plans__3cfa3f213004 values
  ('2025-01-02', 1, 1, 7040497598907586669, '9530ac67bee2'),
  ('2025-01-02', 2, 1, 4114224697734393472, '9530ac67bee2');
create transient table analytics_bronzeguard.keys__kept__customers__205bc59ededa (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__kept__customers__205bc59ededa values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__latest__customers__3755a406f956 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__latest__customers__3755a406f956 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__read_child__read_gave_up__6e80421a3611 (bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__read_child__read_gave_up__6e80421a3611 values
  (1, 1, 1985546694771577285, ''),
  (2, 1, -4455901395049635879, ''),
  (3, 1, -7019674282389048699, ''),
  (4, 1, 8214571934847972005, ''),
  (5, 1, 6142922559650184813, ''),
  (7, 1, 1988373839141040198, '');
create transient table analytics_bronzeguard.keys__read_gave_up__customers__9ae491bd67ba (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__read_gave_up__customers__9ae491bd67ba values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__read_keep_after_write__customers__4c69c633fa8a (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__read_keep_after_write__customers__4c69c633fa8a values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__read_keep_before_write__customers__ffa5978cefec (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__read_keep_before_write__customers__ffa5978cefec values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__read_rebuild_after_write__customers__f565c6abc6db (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__read_rebuild_after_write__customers__f565c6abc6db values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__read_rebuild_before_write__customers__95e698ab009a (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__read_rebuild_before_write__customers__95e698ab009a values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__read_run_after_write__customers__30391c08436b (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__read_run_after_write__customers__30391c08436b values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__read_run_before_write__customers__45c93e72b3f0 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__read_run_before_write__customers__45c93e72b3f0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create transient table analytics_bronzeguard.keys__totals__latest__0a061acf8757 (bg_k0 varchar(16777216), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.keys__totals__latest__0a061acf8757 values
  ('2025-01-02', 2, 8732637132540176736, ''),
  ('2025-01-03', 1, -5365709286266220354, ''),
  ('2025-01-04', 2, -7536350872254226874, ''),
  ('2025-01-05', 2, 979573737134236395, '');
create table analytics_bronzeguard.load_log (input_key varchar(16777216) not null, batch varchar(16777216) not null, load_id varchar(16777216) not null, loaded_at timestamp_ntz(9) not null, batch_rows number(38,0) not null);
insert into analytics_bronzeguard.load_log values
  ('BRONZE.CUSTOMERS', '2025-01-01', '20261227T095439-7735c31d93e8', '2026-12-27 09:54:39.464546', 1),
  ('BRONZE.CUSTOMERS', '2025-01-02', '20261227T095432-2b6c27e63571', '2026-12-27 09:54:32.401045', 3),
  ('BRONZE.CUSTOMERS', '2025-01-03', '20261227T095432-182d700bbd90', '2026-12-27 09:54:32.596544', 2),
  ('BRONZE.CUSTOMERS', '2025-01-04', '20261227T095432-99e561beaddb', '2026-12-27 09:54:32.768157', 3),
  ('BRONZE.CUSTOMERS', '2025-01-04', '20261227T095439-864ae3b704b0', '2026-12-27 09:54:39.049728', 2),
  ('BRONZE.CUSTOMERS', '2025-01-05', '20261227T095448-d8d32a5564b3', '2026-12-27 09:54:48.716547', 2),
  ('BRONZE.EVENTS', '2025-01-02', '20261227T095432-bb0da37bf60c', '2026-12-27 09:54:32.937285', 2),
  ('BRONZE.EVENTS', '2025-01-03', '20261227T095448-86650556a67b', '2026-12-27 09:54:48.850841', 1);
create table analytics_bronzeguard.loaded_files (input_key varchar(16777216) not null, batch varchar(16777216) not null, path varchar(16777216) not null, fingerprint varchar(16777216) not null);
insert into analytics_bronzeguard.loaded_files values
  ('BRONZE.EVENTS', '2025-01-02', 'landing/events/2025-01-02/a.csv', '1a629b827e5cba754fc124088ee639e5:25'),
  ('BRONZE.EVENTS', '2025-01-03', 'landing/events/2025-01-03/a.csv', '9529e5990375d0259ebd0f21d4f15036:16');
create transient table analytics_bronzeguard.missing__hashed__plans__3cfa3f213004 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.missing__kept__customers__205bc59ededa (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.missing__latest__customers__3755a406f956 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.missing__read_gave_up__customers__9ae491bd67ba (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.missing__read_keep_after_write__customers__4c69c633fa8a (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.missing__read_keep_before_write__customers__ffa5978cefec (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.missing__read_rebuild_after_write__customers__f565c6abc6db (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
insert into analytics_bronzeguard.missing__read_rebuild_after_write__customers__f565c6abc6db values
  ('2025-01-02', 1, 0),
  ('2025-01-02', 9, 0);
create transient table analytics_bronzeguard.missing__read_rebuild_before_write__customers__95e698ab009a (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
insert into analytics_bronzeguard.missing__read_rebuild_before_write__customers__95e698ab009a values
  ('2025-01-02', 1, 0),
  ('2025-01-02', 9, 0);
create transient table analytics_bronzeguard.missing__read_run_after_write__customers__30391c08436b (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.missing__read_run_before_write__customers__45c93e72b3f0 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create table analytics_bronzeguard.models (table_key varchar(16777216) not null, unique_id varchar(16777216) not null, revision number(38,0) not null, unfinished boolean not null, unwatched boolean not null, claimed_by varchar(16777216), record varchar(16777216) not null);
insert into analytics_bronzeguard.models values
  ('ANALYTICS.ARRIVALS', 'model.shop.arrivals', 8, True, False, '9430ba3e-b13b-4540-8a5f-eb2c8d4d8707', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:34.640078Z","unique_key":["id"],"watched_from_the_start":["BRONZE.EVENTS"],"doubted":false,"noted":{},"feeds":{"BRONZE.EVENTS":{"stem":"ARRIVALS__EVENTS__a33d83cd3fd3","by":["id"],"exact":false,"has_keys":false,"has_matched":false,"stream_identity":"1798365274534","hashed":[],"recheck":false,"arrivals":{"2025-01-03":null}}},"given_up":[],"guarded_since":"2026-12-27T09:54:34.369732Z","followed":{},"last_success":{"at":"2026-12-27T09:54:40.867425Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"9430ba3e-b13b-4540-8a5f-eb2c8d4d8707","at":"2026-12-27T09:54:49.715683Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":19090},"open":{"invocation":"9430ba3e-b13b-4540-8a5f-eb2c8d4d8707","started":"2026-12-27T09:54:50.03882Z","summary":"stream: no replay is asked for","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.HASHED', 'model.shop.hashed', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:34.816797Z","unique_key":["id"],"watched_from_the_start":["BRONZE.PLANS"],"doubted":false,"noted":{},"feeds":{"BRONZE.PLANS":{"stem":"HASHED__PLANS__3cfa3f213004","by":["id"],"exact":true,"has_keys":true,"has_matched":false,"stream_identity":"1798365274626","hashed":[{"name":"ID","data_type":"NUMBER"},{"name":"NAME","data_type":"TEXT"},{"name":"BATCH_ID","data_type":"TEXT"}],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:34.352438Z","followed":{},"last_success":{"at":"2026-12-27T09:54:50.261142Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.KEPT', 'model.shop.kept', 13, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:34.694498Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"KEPT__CUSTOMERS__205bc59ededa","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365274595","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:34.348502Z","followed":{},"last_success":{"at":"2026-12-27T09:54:50.733025Z","summary":"stream: no replay is asked for"},"last_backup":"BACKUP__20261227_095447_KEPT__0176FC57E053","claim":null,"open":null}'),
  ('ANALYTICS.LATEST', 'model.shop.latest', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:34.792863Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"LATEST__CUSTOMERS__3755a406f956","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365274625","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:34.362478Z","followed":{},"last_success":{"at":"2026-12-27T09:54:50.655139Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.PERMITTED', 'model.shop.permitted', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.175131Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:34.9937Z","followed":{},"last_success":{"at":"2026-12-27T09:54:50.626754Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.PLAIN', 'model.shop.plain', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.232335Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.221498Z","followed":{},"last_success":{"at":"2026-12-27T09:54:50.700095Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.PLAIN_CHILD', 'model.shop.plain_child', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:38.399979Z","unique_key":["id"],"watched_from_the_start":["ANALYTICS.PLAIN_GAVE_UP"],"doubted":false,"noted":{},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:38.395649Z","followed":{},"last_success":{"at":"2026-12-27T09:54:52.384882Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.PLAIN_GAVE_UP', 'model.shop.plain_gave_up', 8, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:47.724226Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[{"at":"2026-12-27T09:54:48.142432Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:54:35.416982Z","followed":{},"last_success":{"at":"2026-12-27T09:54:51.308414Z","summary":"ordinary run"},"last_backup":"BACKUP__20261227_095447_PLAIN_GAVE_UP__A8EA51930034","claim":null,"open":null}'),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'model.shop.plain_keep_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.521895Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.51307Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.431159Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","started":"2026-12-27T09:54:53.473418Z","summary":"built from scratch","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":"2026-12-27 09:54:35.634000000","had_table":true,"rows_before":7,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"BATCH_ID","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"BACKUP__20261227_095453_PLAIN_KEEP_AFTER_WRITE__CEB6474773CA"}}'),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'model.shop.plain_keep_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.533725Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.529014Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.520272Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","started":"2026-12-27T09:54:53.457689Z","summary":"built from scratch","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":"2026-12-27 09:54:35.655000000","had_table":true,"rows_before":7,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"BATCH_ID","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"BACKUP__20261227_095453_PLAIN_KEEP_BEFORE_WRITE__6E695F2AFF0C"}}'),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'model.shop.plain_rebuild_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.651689Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.648019Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.608164Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","started":"2026-12-27T09:54:53.391108Z","summary":"built from scratch","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":"2026-12-27 09:54:35.796000000","had_table":true,"rows_before":7,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"BACKUP__20261227_095453_PLAIN_REBUILD_AFTER_WRITE__BE0F091EC64D"}}'),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'model.shop.plain_rebuild_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.869587Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.868002Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.849656Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","started":"2026-12-27T09:54:53.390705Z","summary":"built from scratch","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":"2026-12-27 09:54:35.968000000","had_table":true,"rows_before":7,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"BACKUP__20261227_095453_PLAIN_REBUILD_BEFORE_WRITE__24187BA91EA7"}}'),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'model.shop.plain_run_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.908539Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.906064Z","followed":{},"last_success":{"at":"2026-12-27T09:54:42.979156Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"9430ba3e-b13b-4540-8a5f-eb2c8d4d8707","started":"2026-12-27T09:54:50.830498Z","summary":"ordinary run","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'model.shop.plain_run_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:35.986486Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"451657ead7f8"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:35.97254Z","followed":{},"last_success":{"at":"2026-12-27T09:54:43.07608Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"9430ba3e-b13b-4540-8a5f-eb2c8d4d8707","started":"2026-12-27T09:54:50.901527Z","summary":"ordinary run","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.READ_CHILD', 'model.shop.read_child', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:38.65115Z","unique_key":["id"],"watched_from_the_start":["ANALYTICS.READ_GAVE_UP"],"doubted":false,"noted":{},"feeds":{"ANALYTICS.READ_GAVE_UP":{"stem":"READ_CHILD__READ_GAVE_UP__6e80421a3611","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365292341","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[{"at":"2026-12-27T09:54:52.625206Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:54:38.502874Z","followed":{"ANALYTICS.READ_GAVE_UP":"2026-12-27T09:54:48.466504Z"},"last_success":{"at":"2026-12-27T09:54:52.625206Z","summary":"history: the stream on read_gave_up is on a table that was replaced, so history is merged in place"},"last_backup":"BACKUP__20261227_095452_READ_CHILD__6CB77FB3FB2C","claim":null,"open":null}'),
  ('ANALYTICS.READ_GAVE_UP', 'model.shop.read_gave_up', 13, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:47.802279Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_GAVE_UP__CUSTOMERS__9ae491bd67ba","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365276522","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[{"at":"2026-12-27T09:54:48.466504Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:54:36.097622Z","followed":{},"last_success":{"at":"2026-12-27T09:54:51.947241Z","summary":"stream: no replay is asked for"},"last_backup":"BACKUP__20261227_095447_READ_GAVE_UP__3FC81527E151","claim":null,"open":null}'),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'model.shop.read_keep_after_write', 9, True, False, '3a9f9e60-e62d-42fc-88be-14b6cb2f61ee', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:36.817701Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_KEEP_AFTER_WRITE__CUSTOMERS__4c69c633fa8a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365276686","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:36.340835Z","followed":{},"last_success":{"at":"2026-12-27T09:54:44.378143Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","at":"2026-12-27T09:54:53.707794Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":19090},"open":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","started":"2026-12-27T09:54:54.187239Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["BRONZE.CUSTOMERS"],"scratch":{"replaces":"2026-12-27 09:54:37.083000000","had_table":true,"rows_before":6,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"BATCH_ID","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"BACKUP__20261227_095454_READ_KEEP_AFTER_WRITE__B88490367249"}}'),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'model.shop.read_keep_before_write', 9, True, False, '3a9f9e60-e62d-42fc-88be-14b6cb2f61ee', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:36.811243Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_KEEP_BEFORE_WRITE__CUSTOMERS__ffa5978cefec","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365276660","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:36.394806Z","followed":{},"last_success":{"at":"2026-12-27T09:54:44.520355Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","at":"2026-12-27T09:54:53.727753Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":19090},"open":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","started":"2026-12-27T09:54:54.260311Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["BRONZE.CUSTOMERS"],"scratch":{"replaces":"2026-12-27 09:54:37.057000000","had_table":true,"rows_before":6,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"BATCH_ID","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"BACKUP__20261227_095454_READ_KEEP_BEFORE_WRITE__CF8C2FC3DD05"}}'),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'model.shop.read_rebuild_after_write', 9, True, False, '3a9f9e60-e62d-42fc-88be-14b6cb2f61ee', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:36.950858Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_REBUILD_AFTER_WRITE__CUSTOMERS__f565c6abc6db","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365276703","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:36.479095Z","followed":{},"last_success":{"at":"2026-12-27T09:54:44.695519Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","at":"2026-12-27T09:54:53.724162Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":19090},"open":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","started":"2026-12-27T09:54:54.076817Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["BRONZE.CUSTOMERS"],"scratch":{"replaces":"2026-12-27 09:54:37.223000000","had_table":true,"rows_before":6,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"BACKUP__20261227_095454_READ_REBUILD_AFTER_WRITE__E22087E25C33"}}'),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'model.shop.read_rebuild_before_write', 9, True, False, '3a9f9e60-e62d-42fc-88be-14b6cb2f61ee', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:37.88804Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95e698ab009a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365277739","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:37.484874Z","followed":{},"last_success":{"at":"2026-12-27T09:54:45.678688Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","at":"2026-12-27T09:54:53.821783Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":19090},"open":{"invocation":"3a9f9e60-e62d-42fc-88be-14b6cb2f61ee","started":"2026-12-27T09:54:54.149399Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["BRONZE.CUSTOMERS"],"scratch":{"replaces":"2026-12-27 09:54:38.071000000","had_table":true,"rows_before":6,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"BACKUP__20261227_095454_READ_REBUILD_BEFORE_WRITE__FE72C3B3E381"}}'),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'model.shop.read_run_after_write', 8, True, False, '9430ba3e-b13b-4540-8a5f-eb2c8d4d8707', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:38.029978Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_RUN_AFTER_WRITE__CUSTOMERS__30391c08436b","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365277866","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:37.606592Z","followed":{},"last_success":{"at":"2026-12-27T09:54:45.6431Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"9430ba3e-b13b-4540-8a5f-eb2c8d4d8707","at":"2026-12-27T09:54:51.384668Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":19090},"open":{"invocation":"9430ba3e-b13b-4540-8a5f-eb2c8d4d8707","started":"2026-12-27T09:54:51.653314Z","summary":"history: ADHOC_RUN_TIME asks for a replay from 2025-01-01 00:00:00 UTC until 2999-01-01 00:00:00 UTC","unique_key":["id"],"counted":[],"followed":{},"request":{"from":"2025-01-01T00:00:00Z","until":"2999-01-01T00:00:00Z","row":"SHOP.ANALYTICS.READ_RUN_AFTER_WRITE"},"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'model.shop.read_run_before_write', 8, True, False, '9430ba3e-b13b-4540-8a5f-eb2c8d4d8707', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:38.004106Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_RUN_BEFORE_WRITE__CUSTOMERS__45c93e72b3f0","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365277836","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:37.537325Z","followed":{},"last_success":{"at":"2026-12-27T09:54:46.037672Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"9430ba3e-b13b-4540-8a5f-eb2c8d4d8707","at":"2026-12-27T09:54:51.437113Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":19090},"open":{"invocation":"9430ba3e-b13b-4540-8a5f-eb2c8d4d8707","started":"2026-12-27T09:54:51.69456Z","summary":"history: ADHOC_RUN_TIME asks for a replay from 2025-01-01 00:00:00 UTC","unique_key":["id"],"counted":[],"followed":{},"request":{"from":"2025-01-01T00:00:00Z","until":null,"row":"SHOP.ANALYTICS.READ_RUN_BEFORE_WRITE"},"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.TOTALS', 'model.shop.totals', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:38.091371Z","unique_key":["batch_id"],"watched_from_the_start":["ANALYTICS.LATEST"],"doubted":false,"noted":{},"feeds":{"ANALYTICS.LATEST":{"stem":"TOTALS__LATEST__0a061acf8757","by":["batch_id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365277963","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:37.718539Z","followed":{},"last_success":{"at":"2026-12-27T09:54:52.340181Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}');
create transient table analytics_bronzeguard.pending__hashed__plans__3cfa3f213004 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.pending__kept__customers__205bc59ededa (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.pending__latest__customers__3755a406f956 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.pending__read_child__read_gave_up__6e80421a3611 (bg_k0 number(38,0));
create transient table analytics_bronzeguard.pending__read_gave_up__customers__9ae491bd67ba (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.pending__read_keep_after_write__customers__4c69c633fa8a (bg_batch varchar(16777216), bg_k0 number(38,0));
insert into analytics_bronzeguard.pending__read_keep_after_write__customers__4c69c633fa8a values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create transient table analytics_bronzeguard.pending__read_keep_before_write__customers__ffa5978cefec (bg_batch varchar(16777216), bg_k0 number(38,0));
insert into analytics_bronzeguard.pending__read_keep_before_write__customers__ffa5978cefec values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create transient table analytics_bronzeguard.pending__read_rebuild_after_write__customers__f565c6abc6db (bg_batch varchar(16777216), bg_k0 number(38,0));
insert into analytics_bronzeguard.pending__read_rebuild_after_write__customers__f565c6abc6db values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create transient table analytics_bronzeguard.pending__read_rebuild_before_write__customers__95e698ab009a (bg_batch varchar(16777216), bg_k0 number(38,0));
insert into analytics_bronzeguard.pending__read_rebuild_before_write__customers__95e698ab009a values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create transient table analytics_bronzeguard.pending__read_run_after_write__customers__30391c08436b (bg_batch varchar(16777216), bg_k0 number(38,0));
insert into analytics_bronzeguard.pending__read_run_after_write__customers__30391c08436b values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create transient table analytics_bronzeguard.pending__read_run_before_write__customers__45c93e72b3f0 (bg_batch varchar(16777216), bg_k0 number(38,0));
insert into analytics_bronzeguard.pending__read_run_before_write__customers__45c93e72b3f0 values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create transient table analytics_bronzeguard.pending__totals__latest__0a061acf8757 (bg_k0 varchar(16777216));
create table analytics_bronzeguard.permits (permit_id varchar(16777216) not null, table_key varchar(16777216) not null, unique_id varchar(16777216) not null, loss varchar(16777216) not null, still_valid varchar(16777216) not null, granted_by varchar(16777216) not null, reason varchar(16777216) not null, granted_at timestamp_ntz(9) not null, expires_at timestamp_ntz(9) not null, spent_at timestamp_ntz(9));
insert into analytics_bronzeguard.permits values
  ('178af2c95c3d', 'ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'model.shop.read_rebuild_before_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:47.081190', '2026-12-28 09:54:47.081190', null),
  ('2c7ae49c8914', 'ANALYTICS.READ_REBUILD_AFTER_WRITE', 'model.shop.read_rebuild_after_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:47.075023', '2026-12-28 09:54:47.075023', null),
  ('440d17f5d594', 'ANALYTICS.PERMITTED', 'model.shop.permitted', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:47.030999', '2026-12-28 09:54:47.030999', null),
  ('54a47e58158d', 'ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'model.shop.plain_rebuild_before_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:47.055736', '2026-12-28 09:54:47.055736', null),
  ('5bdbec605d5c', 'ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'model.shop.plain_rebuild_after_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:47.047945', '2026-12-28 09:54:47.047945', null),
  ('bd58f33b5862', 'ANALYTICS.READ_GAVE_UP', 'model.shop.read_gave_up', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:47.065418', '2026-12-28 09:54:47.065418', '2026-12-27 09:54:48.442443'),
  ('bfc93b0d46ac', 'ANALYTICS.PLAIN_GAVE_UP', 'model.shop.plain_gave_up', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:47.039698', '2026-12-28 09:54:47.039698', '2026-12-27 09:54:48.122737');
create table analytics_bronzeguard.purge_log (input_key varchar(16777216) not null, batch varchar(16777216) not null, batch_rows number(38,0) not null, purged_at timestamp_ntz(9));
insert into analytics_bronzeguard.purge_log values
  ('BRONZE.CUSTOMERS', '2025-01-02', 3, '2026-12-27 09:54:39.346884');
create table analytics_bronzeguard.state_format (version number(38,0));
insert into analytics_bronzeguard.state_format values
  (1);

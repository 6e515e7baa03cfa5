-- Written by generate.py, from 2026-12-27 09:50:53 UTC. Load it with dump.py.
create table bronze.customers (id number(38,0), name varchar(16777216), batch_id varchar(16777216), loaded_at timestamp_ntz(9));
insert into bronze.customers values
  (1, 'Stale', '2025-01-01', '2026-12-27 09:51:06.387600'),
  (2, 'Bob', '2025-01-04', '2026-12-27 09:51:05.884605'),
  (3, 'Cy', '2025-01-03', '2026-12-27 09:50:55.935538'),
  (4, 'Dee', '2025-01-05', '2026-12-27 09:51:20.018525'),
  (4, 'Di', '2025-01-03', '2026-12-27 09:50:55.935538'),
  (5, 'Eve', '2025-01-04', '2026-12-27 09:51:05.884605'),
  (7, 'Gil', '2025-01-05', '2026-12-27 09:51:20.018525');
create table bronze.events (id number(38,0), name varchar(16777216), batch_id varchar(16777216), loaded_at timestamp_ntz(9));
insert into bronze.events values
  (1, 'login', '2025-01-02', '2026-12-27 09:50:56.530887'),
  (2, 'logout', '2025-01-02', '2026-12-27 09:50:56.530887'),
  (3, 'login', '2025-01-03', '2026-12-27 09:51:20.499397');
create table bronze.plans (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into bronze.plans values
  (1, 'free', '2025-01-02'),
  (2, 'pro', '2025-01-02');
-- identity: 2026-12-27 09:51:00.046000000
create transient table analytics.arrivals (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.arrivals values
  (1, 'login', '2025-01-02'),
  (2, 'logout', '2025-01-02');
-- identity: 2026-12-27 09:51:00.500000000
create transient table analytics.hashed (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.hashed values
  (1, 'free', '2025-01-02'),
  (2, 'pro', '2025-01-02');
-- identity: 2026-12-27 09:51:18.962000000
create transient table analytics.kept (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.kept values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:00.331000000
create transient table analytics.latest (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.latest values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'edited by hand', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:01.015000000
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
-- identity: 2026-12-27 09:51:01.040000000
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
-- identity: 2026-12-27 09:51:05.008000000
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
-- identity: 2026-12-27 09:51:18.312000000
create transient table analytics.plain_gave_up (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_gave_up values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:51:28.216000000
create transient table analytics.plain_keep_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_keep_after_write values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:51:01.647000000
create transient table analytics.plain_keep_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_keep_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:28.123000000
create transient table analytics.plain_rebuild_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_rebuild_after_write values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:51:01.850000000
create transient table analytics.plain_rebuild_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_rebuild_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:01.980000000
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
-- identity: 2026-12-27 09:51:02.124000000
create transient table analytics.plain_run_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.plain_run_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:05.351000000
create transient table analytics.read_child (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_child values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:51:18.972000000
create transient table analytics.read_gave_up (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_gave_up values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:51:30.415000000
create transient table analytics.read_keep_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_keep_after_write values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:51:03.119000000
create transient table analytics.read_keep_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_keep_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:30.220000000
create transient table analytics.read_rebuild_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_rebuild_after_write values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
-- identity: 2026-12-27 09:51:04.506000000
create transient table analytics.read_rebuild_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_rebuild_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:04.842000000
create transient table analytics.read_run_after_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_run_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:04.685000000
create transient table analytics.read_run_before_write (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics.read_run_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'edited by hand', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
-- identity: 2026-12-27 09:51:04.853000000
create transient table analytics.totals (batch_id varchar(16777216), total number(38,0));
insert into analytics.totals values
  ('2025-01-02', 2),
  ('2025-01-03', 1),
  ('2025-01-04', 2),
  ('2025-01-05', 2);
create schema analytics_bronzeguard;
-- identity: 1798365059454
create stream analytics_bronzeguard.stream__arrivals__events__a33d83cd3fd3 on table SHOP.BRONZE.EVENTS;
-- identity: 1798365059686
create stream analytics_bronzeguard.stream__hashed__plans__3cfa3f213004 on table SHOP.BRONZE.PLANS;
-- identity: 1798365059741
create stream analytics_bronzeguard.stream__kept__customers__205bc59ededa on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365059709
create stream analytics_bronzeguard.stream__latest__customers__3755a406f956 on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365085958
create stream analytics_bronzeguard.stream__read_child__read_gave_up__6e80421a3611 on table SHOP.ANALYTICS.READ_GAVE_UP;
-- identity: 1798365062554
create stream analytics_bronzeguard.stream__read_gave_up__customers__9ae491bd67ba on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365062568
create stream analytics_bronzeguard.stream__read_keep_after_write__customers__4c69c633fa8a on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365062646
create stream analytics_bronzeguard.stream__read_keep_before_write__customers__ffa5978cefec on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365062691
create stream analytics_bronzeguard.stream__read_rebuild_after_write__customers__f565c6abc6db on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365063894
create stream analytics_bronzeguard.stream__read_rebuild_before_write__customers__95e698ab009a on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365064235
create stream analytics_bronzeguard.stream__read_run_after_write__customers__30391c08436b on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365064236
create stream analytics_bronzeguard.stream__read_run_before_write__customers__45c93e72b3f0 on table SHOP.BRONZE.CUSTOMERS;
-- identity: 1798365064507
create stream analytics_bronzeguard.stream__totals__latest__0a061acf8757 on table SHOP.ANALYTICS.LATEST;
create transient table analytics_bronzeguard.backup__20261227_095118_kept__bb7913f5574d (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095118_kept__bb7913f5574d values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095118_kept__bb7913f5574d_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.backup__20261227_095118_kept__bb7913f5574d_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095118_kept__bb7913f5574d_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095118_kept__bb7913f5574d_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095118_kept__bb7913f5574d_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095118_plain_gave_up__0ae35b855351 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095118_plain_gave_up__0ae35b855351 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095118_read_gave_up__dd6202813e1b (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095118_read_gave_up__dd6202813e1b values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095118_read_gave_up__dd6202813e1b_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
create transient table analytics_bronzeguard.backup__20261227_095118_read_gave_up__dd6202813e1b_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095118_read_gave_up__dd6202813e1b_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095118_read_gave_up__dd6202813e1b_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095118_read_gave_up__dd6202813e1b_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095126_read_child__b52ac39a384f (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095126_read_child__b52ac39a384f values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095126_read_child__b52ac39a384f_0 (bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095126_read_child__b52ac39a384f_1 (bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095126_read_child__b52ac39a384f_1 values
  (1, 1, -8397729935609004901, ''),
  (2, 1, -4455901395049635879, ''),
  (3, 1, -7019674282389048699, ''),
  (4, 1, 5612442943403659696, ''),
  (5, 1, 6142922559650184813, ''),
  (9, 1, 7906995031294405829, '');
create transient table analytics_bronzeguard.backup__20261227_095126_read_child__b52ac39a384f_2 (bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095127_plain_keep_after_write__e606477b499a (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095127_plain_keep_after_write__e606477b499a values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095127_plain_keep_before_write__2e96b8941d01 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095127_plain_keep_before_write__2e96b8941d01 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095127_plain_rebuild_after_write__30e4fa2f8a09 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095127_plain_rebuild_after_write__30e4fa2f8a09 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095127_plain_rebuild_before_write__3c8d68bded8e (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095127_plain_rebuild_before_write__3c8d68bded8e values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_after_write__c027f61481ae (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_keep_after_write__c027f61481ae values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_after_write__c027f61481ae_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_keep_after_write__c027f61481ae_0 values
  ('2025-01-05', 'INSERT');
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_after_write__c027f61481ae_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_keep_after_write__c027f61481ae_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_after_write__c027f61481ae_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_after_write__c027f61481ae_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_before_write__5afe9e30e05d (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_keep_before_write__5afe9e30e05d values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_before_write__5afe9e30e05d_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_keep_before_write__5afe9e30e05d_0 values
  ('2025-01-05', 'INSERT');
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_before_write__5afe9e30e05d_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_keep_before_write__5afe9e30e05d_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_before_write__5afe9e30e05d_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095129_read_keep_before_write__5afe9e30e05d_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_after_write__c3ab8916830b (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_rebuild_after_write__c3ab8916830b values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_after_write__c3ab8916830b_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_rebuild_after_write__c3ab8916830b_0 values
  ('2025-01-05', 'INSERT');
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_after_write__c3ab8916830b_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_rebuild_after_write__c3ab8916830b_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_after_write__c3ab8916830b_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_after_write__c3ab8916830b_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_before_write__1f0e54051e38 (id number(38,0), name varchar(16777216), batch_id varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_rebuild_before_write__1f0e54051e38 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_before_write__1f0e54051e38_0 (bg_batch varchar(16777216), bg_action varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_rebuild_before_write__1f0e54051e38_0 values
  ('2025-01-05', 'INSERT');
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_before_write__1f0e54051e38_1 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0), bg_hash number(38,0), bg_basis varchar(16777216));
insert into analytics_bronzeguard.backup__20261227_095129_read_rebuild_before_write__1f0e54051e38_1 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_before_write__1f0e54051e38_2 (bg_batch varchar(16777216), bg_k0 number(38,0), bg_rows number(38,0));
create transient table analytics_bronzeguard.backup__20261227_095129_read_rebuild_before_write__1f0e54051e38_3 (bg_batch varchar(16777216), bg_k0 number(38,0));
create table analytics_bronzeguard.backups (name varchar(16777216) not null, table_key varchar(16777216) not null, made_at timestamp_ntz(9) not null, expires_at timestamp_ntz(9) not null, contents varchar(16777216) not null);
insert into analytics_bronzeguard.backups values
  ('BACKUP__20261227_095118_KEPT__BB7913F5574D', 'ANALYTICS.KEPT', '2026-12-27 09:51:18.400776', '2027-01-03 09:51:18.400776', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:00.027775Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"KEPT__CUSTOMERS__205bc59ededa","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365059741","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:59.20016Z","followed":{},"last_success":{"at":"2026-12-27T09:51:09.271743Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__KEPT__CUSTOMERS__205BC59EDEDA","BACKUP__20261227_095118_KEPT__BB7913F5574D_0"],["KEYS__KEPT__CUSTOMERS__205BC59EDEDA","BACKUP__20261227_095118_KEPT__BB7913F5574D_1"],["MISSING__KEPT__CUSTOMERS__205BC59EDEDA","BACKUP__20261227_095118_KEPT__BB7913F5574D_2"],["PENDING__KEPT__CUSTOMERS__205BC59EDEDA","BACKUP__20261227_095118_KEPT__BB7913F5574D_3"]]}'),
  ('BACKUP__20261227_095118_PLAIN_GAVE_UP__0AE35B855351', 'ANALYTICS.PLAIN_GAVE_UP', '2026-12-27 09:51:18.125597', '2027-01-03 09:51:18.125597', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.025709Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a5896bee855d"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.005123Z","followed":{},"last_success":{"at":"2026-12-27T09:51:09.859873Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B', 'ANALYTICS.READ_GAVE_UP', '2026-12-27 09:51:18.490276', '2027-01-03 09:51:18.490276', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:02.647118Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_GAVE_UP__CUSTOMERS__9ae491bd67ba","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365062554","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:02.152753Z","followed":{},"last_success":{"at":"2026-12-27T09:51:12.166641Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_GAVE_UP__CUSTOMERS__9AE491BD67BA","BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B_0"],["KEYS__READ_GAVE_UP__CUSTOMERS__9AE491BD67BA","BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B_1"],["MISSING__READ_GAVE_UP__CUSTOMERS__9AE491BD67BA","BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B_2"],["PENDING__READ_GAVE_UP__CUSTOMERS__9AE491BD67BA","BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B_3"]]}'),
  ('BACKUP__20261227_095126_READ_CHILD__B52AC39A384F', 'ANALYTICS.READ_CHILD', '2026-12-27 09:51:26.008819', '2027-01-03 09:51:26.008819', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:05.305942Z","unique_key":["id"],"watched_from_the_start":["ANALYTICS.READ_GAVE_UP"],"doubted":false,"noted":{},"feeds":{"ANALYTICS.READ_GAVE_UP":{"stem":"READ_CHILD__READ_GAVE_UP__6e80421a3611","by":["id"],"exact":true,"has_keys":true,"has_matched":false,"stream_identity":"1798365065289","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:05.191361Z","followed":{},"last_success":{"at":"2026-12-27T09:51:16.013962Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_CHILD__READ_GAVE_UP__6E80421A3611","BACKUP__20261227_095126_READ_CHILD__B52AC39A384F_0"],["KEYS__READ_CHILD__READ_GAVE_UP__6E80421A3611","BACKUP__20261227_095126_READ_CHILD__B52AC39A384F_1"],["PENDING__READ_CHILD__READ_GAVE_UP__6E80421A3611","BACKUP__20261227_095126_READ_CHILD__B52AC39A384F_2"]]}'),
  ('BACKUP__20261227_095127_PLAIN_KEEP_AFTER_WRITE__E606477B499A', 'ANALYTICS.PLAIN_KEEP_AFTER_WRITE', '2026-12-27 09:51:27.894631', '2027-01-03 09:51:27.894631', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.225938Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a5896bee855d"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.224823Z","followed":{},"last_success":{"at":"2026-12-27T09:51:09.856583Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095127_PLAIN_KEEP_BEFORE_WRITE__2E96B8941D01', 'ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', '2026-12-27 09:51:27.857902', '2027-01-03 09:51:27.857902', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.433604Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a5896bee855d"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.401609Z","followed":{},"last_success":{"at":"2026-12-27T09:51:10.095945Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_AFTER_WRITE__30E4FA2F8A09', 'ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', '2026-12-27 09:51:27.857911', '2027-01-03 09:51:27.857911', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.533202Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a5896bee855d"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.525535Z","followed":{},"last_success":{"at":"2026-12-27T09:51:10.203788Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_BEFORE_WRITE__3C8D68BDED8E', 'ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', '2026-12-27 09:51:27.810153', '2027-01-03 09:51:27.810153', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.753212Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a5896bee855d"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.745613Z","followed":{},"last_success":{"at":"2026-12-27T09:51:10.767627Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE', 'ANALYTICS.READ_KEEP_AFTER_WRITE', '2026-12-27 09:51:29.290294', '2027-01-03 09:51:29.290294', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:02.676666Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_KEEP_AFTER_WRITE__CUSTOMERS__4c69c633fa8a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365062568","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:02.220611Z","followed":{},"last_success":{"at":"2026-12-27T09:51:12.868135Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_KEEP_AFTER_WRITE__CUSTOMERS__4C69C633FA8A","BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE_0"],["KEYS__READ_KEEP_AFTER_WRITE__CUSTOMERS__4C69C633FA8A","BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE_1"],["MISSING__READ_KEEP_AFTER_WRITE__CUSTOMERS__4C69C633FA8A","BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE_2"],["PENDING__READ_KEEP_AFTER_WRITE__CUSTOMERS__4C69C633FA8A","BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE_3"]]}'),
  ('BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D', 'ANALYTICS.READ_KEEP_BEFORE_WRITE', '2026-12-27 09:51:29.348747', '2027-01-03 09:51:29.348747', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:02.859194Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_KEEP_BEFORE_WRITE__CUSTOMERS__ffa5978cefec","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365062646","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:02.404426Z","followed":{},"last_success":{"at":"2026-12-27T09:51:13.001264Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_KEEP_BEFORE_WRITE__CUSTOMERS__FFA5978CEFEC","BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D_0"],["KEYS__READ_KEEP_BEFORE_WRITE__CUSTOMERS__FFA5978CEFEC","BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D_1"],["MISSING__READ_KEEP_BEFORE_WRITE__CUSTOMERS__FFA5978CEFEC","BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D_2"],["PENDING__READ_KEEP_BEFORE_WRITE__CUSTOMERS__FFA5978CEFEC","BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D_3"]]}'),
  ('BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B', 'ANALYTICS.READ_REBUILD_AFTER_WRITE', '2026-12-27 09:51:29.279202', '2027-01-03 09:51:29.279202', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:02.963159Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_REBUILD_AFTER_WRITE__CUSTOMERS__f565c6abc6db","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365062691","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:02.469252Z","followed":{},"last_success":{"at":"2026-12-27T09:51:12.988369Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_REBUILD_AFTER_WRITE__CUSTOMERS__F565C6ABC6DB","BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B_0"],["KEYS__READ_REBUILD_AFTER_WRITE__CUSTOMERS__F565C6ABC6DB","BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B_1"],["MISSING__READ_REBUILD_AFTER_WRITE__CUSTOMERS__F565C6ABC6DB","BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B_2"],["PENDING__READ_REBUILD_AFTER_WRITE__CUSTOMERS__F565C6ABC6DB","BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B_3"]]}'),
  ('BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38', 'ANALYTICS.READ_REBUILD_BEFORE_WRITE', '2026-12-27 09:51:29.525186', '2027-01-03 09:51:29.525186', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:04.221021Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95e698ab009a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365063894","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:03.4699Z","followed":{},"last_success":{"at":"2026-12-27T09:51:14.454302Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["DIRTY__READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95E698AB009A","BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38_0"],["KEYS__READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95E698AB009A","BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38_1"],["MISSING__READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95E698AB009A","BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38_2"],["PENDING__READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95E698AB009A","BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38_3"]]}');
create table analytics_bronzeguard.batch_ledger (table_key varchar(16777216) not null, input_key varchar(16777216) not null, batch varchar(16777216) not null, entry number(38,0) not null, rows_read number(38,0) not null, rows_seen number(38,0) not null, oldest timestamp_ntz(9), newest timestamp_ntz(9), content_hash varchar(16777216), load_id varchar(16777216), reloads number(38,0) not null);
insert into analytics_bronzeguard.batch_ledger values
  ('ANALYTICS.ARRIVALS', 'BRONZE.EVENTS', '2025-01-02', 1798365059801151, 2, 2, '2026-12-27 09:50:56.530887', '2026-12-27 09:50:56.530887', null, '20261227T095056-d7f92e7db37a', 0),
  ('ANALYTICS.ARRIVALS', 'BRONZE.EVENTS', '2025-01-03', 1798365082481805, 1, 1, '2026-12-27 09:51:20.499397', '2026-12-27 09:51:20.499397', null, '20261227T095120-c250edf1faa5', 0),
  ('ANALYTICS.HASHED', 'BRONZE.PLANS', '2025-01-02', 1798365060226403, 2, 2, null, null, '9530ac67bee2 1931350259787204333', null, 0),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365068057351, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365068057351, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365060166816, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365068057351, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.KEPT', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365082474986, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365067941543, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365067941543, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365060064735, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365067941543, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.LATEST', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365082553694, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365068465805, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365068465805, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365060805441, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365068465805, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PERMITTED', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365082945637, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365068465625, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365068465625, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365060862102, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365068465625, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PLAIN', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365082941435, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PLAIN_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365069252126, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PLAIN_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061026074, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PLAIN_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365069252126, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PLAIN_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365083605891, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365069256559, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365069256559, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061226274, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365069256559, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365088041054, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365069344519, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365069344519, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061434017, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365069344519, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365088033653, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365069656463, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365069656463, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061533711, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365069656463, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365087977111, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365070095850, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365070095850, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061756739, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365070095850, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365087957532, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365070123688, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365070123688, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061840406, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365070123688, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365083671042, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365070257127, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365070257127, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061994505, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365070257127, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365083709782, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.READ_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365071021198, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.READ_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365062689924, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.READ_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365071021198, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.READ_GAVE_UP', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365084649728, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365071641816, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365071641816, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365062720740, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365071641816, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365089945228, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365071915648, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365071915648, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365062909252, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365071915648, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365090003689, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365071791709, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365071791709, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365063039779, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365071791709, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365089873214, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365073088942, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365073088942, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365064323000, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365073088942, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365090200497, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365074031681, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365074031681, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365064560382, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365074031681, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365084848610, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365074189384, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365074189384, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365064544159, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365074189384, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'BRONZE.CUSTOMERS', '2025-01-05', 1798365084985804, 2, 2, '2026-12-27 09:51:20.018525', '2026-12-27 09:51:20.018525', null, '20261227T095120-52d08415dd54', 0),
  ('BACKUP__20261227_095118_KEPT__BB7913F5574D', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365068057351, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095118_KEPT__BB7913F5574D', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365068057351, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095118_KEPT__BB7913F5574D', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365060166816, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095118_KEPT__BB7913F5574D', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365068057351, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095118_PLAIN_GAVE_UP__0AE35B855351', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365069252126, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095118_PLAIN_GAVE_UP__0AE35B855351', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365069252126, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095118_PLAIN_GAVE_UP__0AE35B855351', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061026074, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095118_PLAIN_GAVE_UP__0AE35B855351', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365069252126, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365071021198, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365071021198, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365062689924, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365071021198, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095127_PLAIN_KEEP_AFTER_WRITE__E606477B499A', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365069256559, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095127_PLAIN_KEEP_AFTER_WRITE__E606477B499A', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365069256559, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095127_PLAIN_KEEP_AFTER_WRITE__E606477B499A', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061226274, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095127_PLAIN_KEEP_AFTER_WRITE__E606477B499A', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365069256559, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095127_PLAIN_KEEP_BEFORE_WRITE__2E96B8941D01', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365069344519, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095127_PLAIN_KEEP_BEFORE_WRITE__2E96B8941D01', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365069344519, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095127_PLAIN_KEEP_BEFORE_WRITE__2E96B8941D01', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061434017, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095127_PLAIN_KEEP_BEFORE_WRITE__2E96B8941D01', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365069344519, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_AFTER_WRITE__30E4FA2F8A09', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365069656463, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_AFTER_WRITE__30E4FA2F8A09', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365069656463, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_AFTER_WRITE__30E4FA2F8A09', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061533711, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_AFTER_WRITE__30E4FA2F8A09', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365069656463, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_BEFORE_WRITE__3C8D68BDED8E', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365070095850, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_BEFORE_WRITE__3C8D68BDED8E', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365070095850, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_BEFORE_WRITE__3C8D68BDED8E', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365061756739, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095127_PLAIN_REBUILD_BEFORE_WRITE__3C8D68BDED8E', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365070095850, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365071641816, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365071641816, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365062720740, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365071641816, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365071915648, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365071915648, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365062909252, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365071915648, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365071791709, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365071791709, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365063039779, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365071791709, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1),
  ('BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38', 'BRONZE.CUSTOMERS', '2025-01-01', 1798365073088942, 1, 1, '2026-12-27 09:51:06.387600', '2026-12-27 09:51:06.387600', null, '20261227T095106-fc255be0ce8c', 0),
  ('BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38', 'BRONZE.CUSTOMERS', '2025-01-02', 1798365073088942, 3, 0, '2026-12-27 09:50:55.594061', '2026-12-27 09:50:55.594061', null, '20261227T095055-5ac7cf0bc983', 0),
  ('BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38', 'BRONZE.CUSTOMERS', '2025-01-03', 1798365064323000, 2, 2, '2026-12-27 09:50:55.935538', '2026-12-27 09:50:55.935538', null, '20261227T095055-f6338edb570a', 0),
  ('BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38', 'BRONZE.CUSTOMERS', '2025-01-04', 1798365073088942, 2, 2, '2026-12-27 09:51:05.884605', '2026-12-27 09:51:05.884605', null, '20261227T095105-97b88a612c20', 1);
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
  ('BRONZE.CUSTOMERS', '2025-01-01', '20261227T095106-fc255be0ce8c', '2026-12-27 09:51:06.387600', 1),
  ('BRONZE.CUSTOMERS', '2025-01-02', '20261227T095055-5ac7cf0bc983', '2026-12-27 09:50:55.594061', 3),
  ('BRONZE.CUSTOMERS', '2025-01-03', '20261227T095055-f6338edb570a', '2026-12-27 09:50:55.935538', 2),
  ('BRONZE.CUSTOMERS', '2025-01-04', '20261227T095056-727421e3e62a', '2026-12-27 09:50:56.248884', 3),
  ('BRONZE.CUSTOMERS', '2025-01-04', '20261227T095105-97b88a612c20', '2026-12-27 09:51:05.884605', 2),
  ('BRONZE.CUSTOMERS', '2025-01-05', '20261227T095120-52d08415dd54', '2026-12-27 09:51:20.018525', 2),
  ('BRONZE.EVENTS', '2025-01-02', '20261227T095056-d7f92e7db37a', '2026-12-27 09:50:56.530887', 2),
  ('BRONZE.EVENTS', '2025-01-03', '20261227T095120-c250edf1faa5', '2026-12-27 09:51:20.499397', 1);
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
  ('ANALYTICS.ARRIVALS', 'model.shop.arrivals', 8, True, False, 'd0209dbb-9b88-416f-9c63-f8fb68653642', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:59.760759Z","unique_key":["id"],"watched_from_the_start":["BRONZE.EVENTS"],"doubted":false,"noted":{},"feeds":{"BRONZE.EVENTS":{"stem":"ARRIVALS__EVENTS__a33d83cd3fd3","by":["id"],"exact":false,"has_keys":false,"has_matched":false,"stream_identity":"1798365059454","hashed":[],"recheck":false,"arrivals":{"2025-01-03":null}}},"given_up":[],"guarded_since":"2026-12-27T09:50:59.144638Z","followed":{},"last_success":{"at":"2026-12-27T09:51:08.156441Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"d0209dbb-9b88-416f-9c63-f8fb68653642","at":"2026-12-27T09:51:21.926592Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":2979},"open":{"invocation":"d0209dbb-9b88-416f-9c63-f8fb68653642","started":"2026-12-27T09:51:22.370437Z","summary":"stream: no replay is asked for","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.HASHED', 'model.shop.hashed', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:00.054917Z","unique_key":["id"],"watched_from_the_start":["BRONZE.PLANS"],"doubted":false,"noted":{},"feeds":{"BRONZE.PLANS":{"stem":"HASHED__PLANS__3cfa3f213004","by":["id"],"exact":true,"has_keys":true,"has_matched":false,"stream_identity":"1798365059686","hashed":[{"name":"ID","data_type":"NUMBER"},{"name":"NAME","data_type":"TEXT"},{"name":"BATCH_ID","data_type":"TEXT"}],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:59.144364Z","followed":{},"last_success":{"at":"2026-12-27T09:51:22.729168Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.KEPT', 'model.shop.kept', 13, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:00.027775Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"KEPT__CUSTOMERS__205bc59ededa","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365059741","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:59.20016Z","followed":{},"last_success":{"at":"2026-12-27T09:51:23.379513Z","summary":"stream: no replay is asked for"},"last_backup":"BACKUP__20261227_095118_KEPT__BB7913F5574D","claim":null,"open":null}'),
  ('ANALYTICS.LATEST', 'model.shop.latest', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:59.959645Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"LATEST__CUSTOMERS__3755a406f956","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365059709","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:59.168674Z","followed":{},"last_success":{"at":"2026-12-27T09:51:23.390565Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.PERMITTED', 'model.shop.permitted', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:00.805083Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:00.588674Z","followed":{},"last_success":{"at":"2026-12-27T09:51:23.469041Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.PLAIN', 'model.shop.plain', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:00.861761Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:00.826436Z","followed":{},"last_success":{"at":"2026-12-27T09:51:23.372919Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.PLAIN_CHILD', 'model.shop.plain_child', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:04.909062Z","unique_key":["id"],"watched_from_the_start":["ANALYTICS.PLAIN_GAVE_UP"],"doubted":false,"noted":{},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:04.905639Z","followed":{},"last_success":{"at":"2026-12-27T09:51:25.881189Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('ANALYTICS.PLAIN_GAVE_UP', 'model.shop.plain_gave_up', 8, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:18.098405Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[{"at":"2026-12-27T09:51:18.705948Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:51:01.005123Z","followed":{},"last_success":{"at":"2026-12-27T09:51:24.457029Z","summary":"ordinary run"},"last_backup":"BACKUP__20261227_095118_PLAIN_GAVE_UP__0AE35B855351","claim":null,"open":null}'),
  ('ANALYTICS.PLAIN_KEEP_AFTER_WRITE', 'model.shop.plain_keep_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.225938Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.224823Z","followed":{},"last_success":{"at":"2026-12-27T09:51:09.856583Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","started":"2026-12-27T09:51:27.858676Z","summary":"built from scratch","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":"2026-12-27 09:51:01.421000000","had_table":true,"rows_before":7,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"BATCH_ID","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"BACKUP__20261227_095127_PLAIN_KEEP_AFTER_WRITE__E606477B499A"}}'),
  ('ANALYTICS.PLAIN_KEEP_BEFORE_WRITE', 'model.shop.plain_keep_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.433604Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.401609Z","followed":{},"last_success":{"at":"2026-12-27T09:51:10.095945Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","started":"2026-12-27T09:51:27.815564Z","summary":"built from scratch","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":"2026-12-27 09:51:01.647000000","had_table":true,"rows_before":7,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"BATCH_ID","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"BACKUP__20261227_095127_PLAIN_KEEP_BEFORE_WRITE__2E96B8941D01"}}'),
  ('ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'model.shop.plain_rebuild_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.533202Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.525535Z","followed":{},"last_success":{"at":"2026-12-27T09:51:10.203788Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","started":"2026-12-27T09:51:27.798642Z","summary":"built from scratch","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":"2026-12-27 09:51:01.672000000","had_table":true,"rows_before":7,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"BACKUP__20261227_095127_PLAIN_REBUILD_AFTER_WRITE__30E4FA2F8A09"}}'),
  ('ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'model.shop.plain_rebuild_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.753212Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.745613Z","followed":{},"last_success":{"at":"2026-12-27T09:51:10.767627Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","started":"2026-12-27T09:51:27.766824Z","summary":"built from scratch","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":"2026-12-27 09:51:01.850000000","had_table":true,"rows_before":7,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"BACKUP__20261227_095127_PLAIN_REBUILD_BEFORE_WRITE__3C8D68BDED8E"}}'),
  ('ANALYTICS.PLAIN_RUN_AFTER_WRITE', 'model.shop.plain_run_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.840064Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.836793Z","followed":{},"last_success":{"at":"2026-12-27T09:51:10.762171Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"d0209dbb-9b88-416f-9c63-f8fb68653642","started":"2026-12-27T09:51:23.670398Z","summary":"ordinary run","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.PLAIN_RUN_BEFORE_WRITE', 'model.shop.plain_run_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:01.994189Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{"BRONZE.CUSTOMERS":"a2ed612f63c5"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:51:01.993302Z","followed":{},"last_success":{"at":"2026-12-27T09:51:10.938698Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"d0209dbb-9b88-416f-9c63-f8fb68653642","started":"2026-12-27T09:51:23.709149Z","summary":"ordinary run","unique_key":["id"],"counted":["BRONZE.CUSTOMERS"],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.READ_CHILD', 'model.shop.read_child', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:05.305942Z","unique_key":["id"],"watched_from_the_start":["ANALYTICS.READ_GAVE_UP"],"doubted":false,"noted":{},"feeds":{"ANALYTICS.READ_GAVE_UP":{"stem":"READ_CHILD__READ_GAVE_UP__6e80421a3611","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365085958","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[{"at":"2026-12-27T09:51:26.366164Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:51:05.191361Z","followed":{"ANALYTICS.READ_GAVE_UP":"2026-12-27T09:51:19.337947Z"},"last_success":{"at":"2026-12-27T09:51:26.366164Z","summary":"history: the stream on read_gave_up is on a table that was replaced, so history is merged in place"},"last_backup":"BACKUP__20261227_095126_READ_CHILD__B52AC39A384F","claim":null,"open":null}'),
  ('ANALYTICS.READ_GAVE_UP', 'model.shop.read_gave_up', 13, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:18.468727Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_GAVE_UP__CUSTOMERS__9ae491bd67ba","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365062554","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[{"at":"2026-12-27T09:51:19.337947Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:51:02.152753Z","followed":{},"last_success":{"at":"2026-12-27T09:51:25.4006Z","summary":"stream: no replay is asked for"},"last_backup":"BACKUP__20261227_095118_READ_GAVE_UP__DD6202813E1B","claim":null,"open":null}'),
  ('ANALYTICS.READ_KEEP_AFTER_WRITE', 'model.shop.read_keep_after_write', 9, True, False, '5313c6ac-5303-4d6f-9236-2c719d8e7517', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:02.676666Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_KEEP_AFTER_WRITE__CUSTOMERS__4c69c633fa8a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365062568","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:02.220611Z","followed":{},"last_success":{"at":"2026-12-27T09:51:12.868135Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","at":"2026-12-27T09:51:28.254003Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":2979},"open":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","started":"2026-12-27T09:51:29.228699Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["BRONZE.CUSTOMERS"],"scratch":{"replaces":"2026-12-27 09:51:03.016000000","had_table":true,"rows_before":6,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"BATCH_ID","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"BACKUP__20261227_095129_READ_KEEP_AFTER_WRITE__C027F61481AE"}}'),
  ('ANALYTICS.READ_KEEP_BEFORE_WRITE', 'model.shop.read_keep_before_write', 9, True, False, '5313c6ac-5303-4d6f-9236-2c719d8e7517', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:02.859194Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_KEEP_BEFORE_WRITE__CUSTOMERS__ffa5978cefec","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365062646","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:02.404426Z","followed":{},"last_success":{"at":"2026-12-27T09:51:13.001264Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","at":"2026-12-27T09:51:28.316302Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":2979},"open":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","started":"2026-12-27T09:51:29.323625Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["BRONZE.CUSTOMERS"],"scratch":{"replaces":"2026-12-27 09:51:03.119000000","had_table":true,"rows_before":6,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"BATCH_ID","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"BACKUP__20261227_095129_READ_KEEP_BEFORE_WRITE__5AFE9E30E05D"}}'),
  ('ANALYTICS.READ_REBUILD_AFTER_WRITE', 'model.shop.read_rebuild_after_write', 9, True, False, '5313c6ac-5303-4d6f-9236-2c719d8e7517', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:02.963159Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_REBUILD_AFTER_WRITE__CUSTOMERS__f565c6abc6db","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365062691","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:02.469252Z","followed":{},"last_success":{"at":"2026-12-27T09:51:12.988369Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","at":"2026-12-27T09:51:28.304272Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":2979},"open":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","started":"2026-12-27T09:51:29.210039Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["BRONZE.CUSTOMERS"],"scratch":{"replaces":"2026-12-27 09:51:03.276000000","had_table":true,"rows_before":6,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"BACKUP__20261227_095129_READ_REBUILD_AFTER_WRITE__C3AB8916830B"}}'),
  ('ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'model.shop.read_rebuild_before_write', 9, True, False, '5313c6ac-5303-4d6f-9236-2c719d8e7517', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:04.221021Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_REBUILD_BEFORE_WRITE__CUSTOMERS__95e698ab009a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365063894","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:03.4699Z","followed":{},"last_success":{"at":"2026-12-27T09:51:14.454302Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","at":"2026-12-27T09:51:28.438916Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":2979},"open":{"invocation":"5313c6ac-5303-4d6f-9236-2c719d8e7517","started":"2026-12-27T09:51:29.474479Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["BRONZE.CUSTOMERS"],"scratch":{"replaces":"2026-12-27 09:51:04.506000000","had_table":true,"rows_before":6,"inputs":["BRONZE.CUSTOMERS"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"BACKUP__20261227_095129_READ_REBUILD_BEFORE_WRITE__1F0E54051E38"}}'),
  ('ANALYTICS.READ_RUN_AFTER_WRITE', 'model.shop.read_run_after_write', 8, True, False, 'd0209dbb-9b88-416f-9c63-f8fb68653642', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:04.514239Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_RUN_AFTER_WRITE__CUSTOMERS__30391c08436b","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365064235","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:03.696723Z","followed":{},"last_success":{"at":"2026-12-27T09:51:15.588008Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"d0209dbb-9b88-416f-9c63-f8fb68653642","at":"2026-12-27T09:51:23.976933Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":2979},"open":{"invocation":"d0209dbb-9b88-416f-9c63-f8fb68653642","started":"2026-12-27T09:51:24.740498Z","summary":"history: ADHOC_RUN_TIME asks for a replay from 2025-01-01 00:00:00 UTC until 2999-01-01 00:00:00 UTC","unique_key":["id"],"counted":[],"followed":{},"request":{"from":"2025-01-01T00:00:00Z","until":"2999-01-01T00:00:00Z","row":"SHOP.ANALYTICS.READ_RUN_AFTER_WRITE"},"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.READ_RUN_BEFORE_WRITE', 'model.shop.read_run_before_write', 8, True, False, 'd0209dbb-9b88-416f-9c63-f8fb68653642', '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:04.48079Z","unique_key":["id"],"watched_from_the_start":["BRONZE.CUSTOMERS"],"doubted":false,"noted":{},"feeds":{"BRONZE.CUSTOMERS":{"stem":"READ_RUN_BEFORE_WRITE__CUSTOMERS__45c93e72b3f0","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365064236","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:03.691385Z","followed":{},"last_success":{"at":"2026-12-27T09:51:15.653402Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":{"invocation":"d0209dbb-9b88-416f-9c63-f8fb68653642","at":"2026-12-27T09:51:24.50079Z","machine":"b0903b30-49e8-4d2c-8761-99b5e9943e5b pid:[4026531836]","process":2979},"open":{"invocation":"d0209dbb-9b88-416f-9c63-f8fb68653642","started":"2026-12-27T09:51:24.871347Z","summary":"history: ADHOC_RUN_TIME asks for a replay from 2025-01-01 00:00:00 UTC","unique_key":["id"],"counted":[],"followed":{},"request":{"from":"2025-01-01T00:00:00Z","until":null,"row":"SHOP.ANALYTICS.READ_RUN_BEFORE_WRITE"},"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('ANALYTICS.TOTALS', 'model.shop.totals', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:51:04.63557Z","unique_key":["batch_id"],"watched_from_the_start":["ANALYTICS.LATEST"],"doubted":false,"noted":{},"feeds":{"ANALYTICS.LATEST":{"stem":"TOTALS__LATEST__0a061acf8757","by":["batch_id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":"1798365064507","hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:51:03.998881Z","followed":{},"last_success":{"at":"2026-12-27T09:51:25.873943Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}');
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
  ('115c318b1b2c', 'ANALYTICS.PERMITTED', 'model.shop.permitted', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:51:17.159042', '2026-12-28 09:51:17.159042', null),
  ('4333922159e0', 'ANALYTICS.READ_REBUILD_BEFORE_WRITE', 'model.shop.read_rebuild_before_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:51:17.220974', '2026-12-28 09:51:17.220974', null),
  ('56f3b288160e', 'ANALYTICS.READ_GAVE_UP', 'model.shop.read_gave_up', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:51:17.200776', '2026-12-28 09:51:17.200776', '2026-12-27 09:51:19.305816'),
  ('67bd26c45f07', 'ANALYTICS.PLAIN_REBUILD_BEFORE_WRITE', 'model.shop.plain_rebuild_before_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:51:17.189600', '2026-12-28 09:51:17.189600', null),
  ('eea2113eec65', 'ANALYTICS.READ_REBUILD_AFTER_WRITE', 'model.shop.read_rebuild_after_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:51:17.210312', '2026-12-28 09:51:17.210312', null),
  ('f9947566c4d8', 'ANALYTICS.PLAIN_REBUILD_AFTER_WRITE', 'model.shop.plain_rebuild_after_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:51:17.178572', '2026-12-28 09:51:17.178572', null),
  ('fe99d10ebe9d', 'ANALYTICS.PLAIN_GAVE_UP', 'model.shop.plain_gave_up', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "BATCH_ID") >= 3 from "SHOP"."BRONZE"."CUSTOMERS" where "BATCH_ID" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:51:17.168580', '2026-12-28 09:51:17.168580', '2026-12-27 09:51:18.661834');
create table analytics_bronzeguard.purge_log (input_key varchar(16777216) not null, batch varchar(16777216) not null, batch_rows number(38,0) not null, purged_at timestamp_ntz(9));
insert into analytics_bronzeguard.purge_log values
  ('BRONZE.CUSTOMERS', '2025-01-02', 3, '2026-12-27 09:51:06.281602');
create table analytics_bronzeguard.state_format (version number(38,0));
insert into analytics_bronzeguard.state_format values
  (1);

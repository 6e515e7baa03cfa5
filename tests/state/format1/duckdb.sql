-- Written by generate.py, from 2026-12-27 09:49:53 UTC. Load it with dump.py.
create table bronze.customers (id integer, name varchar, batch_id varchar, loaded_at timestamp);
insert into bronze.customers values
  (1, 'Stale', '2025-01-01', '2026-12-27 09:50:13.792775'),
  (2, 'Bob', '2025-01-04', '2026-12-27 09:50:12.776067'),
  (3, 'Cy', '2025-01-03', '2026-12-27 09:50:05.840409'),
  (4, 'Dee', '2025-01-05', '2026-12-27 09:50:20.511065'),
  (4, 'Di', '2025-01-03', '2026-12-27 09:50:05.840409'),
  (5, 'Eve', '2025-01-04', '2026-12-27 09:50:12.776067'),
  (7, 'Gil', '2025-01-05', '2026-12-27 09:50:20.511065');
create table bronze.events (id integer, name varchar, batch_id varchar, loaded_at timestamp);
insert into bronze.events values
  (1, 'login', '2025-01-02', '2026-12-27 09:50:07.112365'),
  (2, 'logout', '2025-01-02', '2026-12-27 09:50:07.112365'),
  (3, 'login', '2025-01-03', '2026-12-27 09:50:21.146377');
create table bronze.plans (id integer, name varchar, batch_id varchar);
insert into bronze.plans values
  (1, 'free', '2025-01-02'),
  (2, 'pro', '2025-01-02');
create table analytics.arrivals (id integer, name varchar, batch_id varchar);
insert into analytics.arrivals values
  (1, 'login', '2025-01-02'),
  (2, 'logout', '2025-01-02');
create table analytics.hashed (id integer, name varchar, batch_id varchar);
insert into analytics.hashed values
  (1, 'free', '2025-01-02'),
  (2, 'pro', '2025-01-02');
create table analytics.kept (id integer, name varchar, batch_id varchar);
insert into analytics.kept values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
create table analytics.latest (id integer, name varchar, batch_id varchar);
insert into analytics.latest values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'edited by hand', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
create table analytics.permitted (id integer, name varchar, batch_id varchar);
insert into analytics.permitted values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
create table analytics.plain (id integer, name varchar, batch_id varchar);
insert into analytics.plain values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (7, 'Gil', '2025-01-05'),
  (9, 'Ivy', '2025-01-02');
create table analytics.plain_child (id integer);
insert into analytics.plain_child values
  (1),
  (2),
  (3),
  (4),
  (5),
  (6),
  (7),
  (9);
create table analytics.plain_gave_up (id integer, name varchar, batch_id varchar);
insert into analytics.plain_gave_up values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
create table analytics.plain_keep_after_write (id integer, name varchar, batch_id varchar);
insert into analytics.plain_keep_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.plain_keep_before_write (id integer, name varchar, batch_id varchar);
insert into analytics.plain_keep_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.plain_rebuild_after_write (id integer, name varchar, batch_id varchar);
insert into analytics.plain_rebuild_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.plain_rebuild_before_write (id integer, name varchar, batch_id varchar);
insert into analytics.plain_rebuild_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.plain_run_after_write (id integer, name varchar, batch_id varchar);
insert into analytics.plain_run_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.plain_run_before_write (id integer, name varchar, batch_id varchar);
insert into analytics.plain_run_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.read_child (id integer, name varchar, batch_id varchar);
insert into analytics.read_child values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
create table analytics.read_gave_up (id integer, name varchar, batch_id varchar);
insert into analytics.read_gave_up values
  (1, 'Stale', '2025-01-01'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Dee', '2025-01-05'),
  (5, 'Eve', '2025-01-04'),
  (7, 'Gil', '2025-01-05');
create table analytics.read_keep_after_write (id integer, name varchar, batch_id varchar);
insert into analytics.read_keep_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.read_keep_before_write (id integer, name varchar, batch_id varchar);
insert into analytics.read_keep_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.read_rebuild_after_write (id integer, name varchar, batch_id varchar);
insert into analytics.read_rebuild_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.read_rebuild_before_write (id integer, name varchar, batch_id varchar);
insert into analytics.read_rebuild_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.read_run_after_write (id integer, name varchar, batch_id varchar);
insert into analytics.read_run_after_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'edited by hand', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.read_run_before_write (id integer, name varchar, batch_id varchar);
insert into analytics.read_run_before_write values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'edited by hand', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics.totals (batch_id varchar, total bigint);
insert into analytics.totals values
  ('2025-01-02', 2),
  ('2025-01-03', 1),
  ('2025-01-04', 2),
  ('2025-01-05', 2);
create schema analytics_bronzeguard;
create table analytics_bronzeguard.backup__20261227_095018_kept__68bf1992e648 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095018_kept__68bf1992e648 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095018_kept__68bf1992e648_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095018_kept__68bf1992e648_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095018_kept__68bf1992e648_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095018_kept__68bf1992e648_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095018_plain_gave_up__f7450caae1e7 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095018_plain_gave_up__f7450caae1e7 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095018_read_gave_up__890b83e7a26c (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095018_read_gave_up__890b83e7a26c values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095018_read_gave_up__890b83e7a26c_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095018_read_gave_up__890b83e7a26c_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095018_read_gave_up__890b83e7a26c_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095018_read_gave_up__890b83e7a26c_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095025_read_child__f57d3f9afaf6 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095025_read_child__f57d3f9afaf6 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095025_read_child__f57d3f9afaf6_0 (bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095025_read_child__f57d3f9afaf6_0 values
  (1, 1, 3068505261941749408, ''),
  (2, 1, 7253139674980076821, ''),
  (3, 1, 6002196928383162726, ''),
  (4, 1, 5029588462153910433, ''),
  (5, 1, 3971474302410700046, ''),
  (9, 1, 1096588560747820086, '');
create table analytics_bronzeguard.backup__20261227_095025_read_child__f57d3f9afaf6_1 (bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095027_plain_keep_after_write__5884ab1fca2a (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095027_plain_keep_after_write__5884ab1fca2a values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095027_plain_keep_before_write__1f057d8fb16c (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095027_plain_keep_before_write__1f057d8fb16c values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095027_plain_rebuild_after_write__80874d66d4c6 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095027_plain_rebuild_after_write__80874d66d4c6 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095027_plain_rebuild_before_write__b3e8deaf2cea (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095027_plain_rebuild_before_write__b3e8deaf2cea values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095028_read_keep_after_write__52ecfc8ab095 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095028_read_keep_after_write__52ecfc8ab095 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095028_read_keep_after_write__52ecfc8ab095_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095028_read_keep_after_write__52ecfc8ab095_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095028_read_keep_after_write__52ecfc8ab095_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095028_read_keep_after_write__52ecfc8ab095_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095028_read_keep_before_write__7cf61a232f5b (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095028_read_keep_before_write__7cf61a232f5b values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095028_read_keep_before_write__7cf61a232f5b_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095028_read_keep_before_write__7cf61a232f5b_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095028_read_keep_before_write__7cf61a232f5b_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095028_read_keep_before_write__7cf61a232f5b_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095028_read_rebuild_after_write__69be0c5cd033 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095028_read_rebuild_after_write__69be0c5cd033 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095028_read_rebuild_after_write__69be0c5cd033_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095028_read_rebuild_after_write__69be0c5cd033_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095028_read_rebuild_after_write__69be0c5cd033_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095028_read_rebuild_after_write__69be0c5cd033_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095028_read_rebuild_before_write__d550ad8a9739 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095028_read_rebuild_before_write__d550ad8a9739 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095028_read_rebuild_before_write__d550ad8a9739_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095028_read_rebuild_before_write__d550ad8a9739_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095028_read_rebuild_before_write__d550ad8a9739_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095028_read_rebuild_before_write__d550ad8a9739_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backups (name varchar not null, table_key varchar not null, made_at timestamp not null, expires_at timestamp not null, contents varchar not null);
insert into analytics_bronzeguard.backups values
  ('backup__20261227_095018_kept__68bf1992e648', 'analytics.kept', '2026-12-27 09:50:18.601888', '2027-01-03 09:50:18.601888', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:09.628278Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"kept__customers__8ce8bc465030","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:09.476318Z","followed":{},"last_success":{"at":"2026-12-27T09:50:14.850329Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__kept__customers__8ce8bc465030","backup__20261227_095018_kept__68bf1992e648_0"],["missing__kept__customers__8ce8bc465030","backup__20261227_095018_kept__68bf1992e648_1"],["pending__kept__customers__8ce8bc465030","backup__20261227_095018_kept__68bf1992e648_2"]]}'),
  ('backup__20261227_095018_plain_gave_up__f7450caae1e7', 'analytics.plain_gave_up', '2026-12-27 09:50:18.578553', '2027-01-03 09:50:18.578553', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.195351Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"e807b57ed378"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.191382Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.265297Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095018_read_gave_up__890b83e7a26c', 'analytics.read_gave_up', '2026-12-27 09:50:18.590034', '2027-01-03 09:50:18.590034', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.910879Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_gave_up__customers__e5d00392a84f","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:10.78841Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.083521Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_gave_up__customers__e5d00392a84f","backup__20261227_095018_read_gave_up__890b83e7a26c_0"],["missing__read_gave_up__customers__e5d00392a84f","backup__20261227_095018_read_gave_up__890b83e7a26c_1"],["pending__read_gave_up__customers__e5d00392a84f","backup__20261227_095018_read_gave_up__890b83e7a26c_2"]]}'),
  ('backup__20261227_095025_read_child__f57d3f9afaf6', 'analytics.read_child', '2026-12-27 09:50:25.960085', '2027-01-03 09:50:25.960085', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.821274Z","unique_key":["id"],"watched_from_the_start":["analytics.read_gave_up"],"doubted":false,"noted":{},"feeds":{"analytics.read_gave_up":{"stem":"read_child__read_gave_up__891f0d7cea70","by":["id"],"exact":true,"has_keys":true,"has_matched":false,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:11.738618Z","followed":{},"last_success":{"at":"2026-12-27T09:50:17.164242Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_child__read_gave_up__891f0d7cea70","backup__20261227_095025_read_child__f57d3f9afaf6_0"],["pending__read_child__read_gave_up__891f0d7cea70","backup__20261227_095025_read_child__f57d3f9afaf6_1"]]}'),
  ('backup__20261227_095027_plain_keep_after_write__5884ab1fca2a', 'analytics.plain_keep_after_write', '2026-12-27 09:50:27.266880', '2027-01-03 09:50:27.266880', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.18965Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"e807b57ed378"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.178471Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.352558Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095027_plain_keep_before_write__1f057d8fb16c', 'analytics.plain_keep_before_write', '2026-12-27 09:50:27.297644', '2027-01-03 09:50:27.297644', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.525057Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"e807b57ed378"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.50996Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.431587Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095027_plain_rebuild_after_write__80874d66d4c6', 'analytics.plain_rebuild_after_write', '2026-12-27 09:50:27.206269', '2027-01-03 09:50:27.206269', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.508575Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"e807b57ed378"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.502463Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.416016Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095027_plain_rebuild_before_write__b3e8deaf2cea', 'analytics.plain_rebuild_before_write', '2026-12-27 09:50:27.295962', '2027-01-03 09:50:27.295962', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.584421Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"e807b57ed378"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.580296Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.613822Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095028_read_keep_after_write__52ecfc8ab095', 'analytics.read_keep_after_write', '2026-12-27 09:50:28.161266', '2027-01-03 09:50:28.161266', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.980332Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_keep_after_write__customers__a30934c3eec7","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:10.853551Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.424783Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_keep_after_write__customers__a30934c3eec7","backup__20261227_095028_read_keep_after_write__52ecfc8ab095_0"],["missing__read_keep_after_write__customers__a30934c3eec7","backup__20261227_095028_read_keep_after_write__52ecfc8ab095_1"],["pending__read_keep_after_write__customers__a30934c3eec7","backup__20261227_095028_read_keep_after_write__52ecfc8ab095_2"]]}'),
  ('backup__20261227_095028_read_keep_before_write__7cf61a232f5b', 'analytics.read_keep_before_write', '2026-12-27 09:50:28.284891', '2027-01-03 09:50:28.284891', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.074841Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_keep_before_write__customers__822583d0eeac","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:10.890809Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.500908Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_keep_before_write__customers__822583d0eeac","backup__20261227_095028_read_keep_before_write__7cf61a232f5b_0"],["missing__read_keep_before_write__customers__822583d0eeac","backup__20261227_095028_read_keep_before_write__7cf61a232f5b_1"],["pending__read_keep_before_write__customers__822583d0eeac","backup__20261227_095028_read_keep_before_write__7cf61a232f5b_2"]]}'),
  ('backup__20261227_095028_read_rebuild_after_write__69be0c5cd033', 'analytics.read_rebuild_after_write', '2026-12-27 09:50:28.314847', '2027-01-03 09:50:28.314847', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.258854Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_rebuild_after_write__customers__d374e5fe6af5","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:11.073898Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.336426Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_rebuild_after_write__customers__d374e5fe6af5","backup__20261227_095028_read_rebuild_after_write__69be0c5cd033_0"],["missing__read_rebuild_after_write__customers__d374e5fe6af5","backup__20261227_095028_read_rebuild_after_write__69be0c5cd033_1"],["pending__read_rebuild_after_write__customers__d374e5fe6af5","backup__20261227_095028_read_rebuild_after_write__69be0c5cd033_2"]]}'),
  ('backup__20261227_095028_read_rebuild_before_write__d550ad8a9739', 'analytics.read_rebuild_before_write', '2026-12-27 09:50:28.350751', '2027-01-03 09:50:28.350751', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.355343Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_rebuild_before_write__customers__52dcf6e1665c","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:11.250978Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.745075Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_rebuild_before_write__customers__52dcf6e1665c","backup__20261227_095028_read_rebuild_before_write__d550ad8a9739_0"],["missing__read_rebuild_before_write__customers__52dcf6e1665c","backup__20261227_095028_read_rebuild_before_write__d550ad8a9739_1"],["pending__read_rebuild_before_write__customers__52dcf6e1665c","backup__20261227_095028_read_rebuild_before_write__d550ad8a9739_2"]]}');
create table analytics_bronzeguard.batch_ledger (table_key varchar not null, input_key varchar not null, batch varchar not null, entry bigint not null, rows_read bigint not null, rows_seen bigint not null, oldest timestamp, newest timestamp, content_hash varchar, load_id varchar, reloads bigint not null);
insert into analytics_bronzeguard.batch_ledger values
  ('analytics.arrivals', 'bronze.events', '2025-01-02', 1798365009574788, 2, 2, '2026-12-27 09:50:07.112365', '2026-12-27 09:50:07.112365', null, '20261227T095007-c1b1fcb65653', 0),
  ('analytics.arrivals', 'bronze.events', '2025-01-03', 1798365023850151, 1, 1, '2026-12-27 09:50:21.146377', '2026-12-27 09:50:21.146377', null, '20261227T095021-6dce25b3298f', 0),
  ('analytics.hashed', 'bronze.plans', '2025-01-02', 1798365009680148, 2, 2, null, null, 'b9120f61fd48 8917619262250774998', null, 0),
  ('analytics.kept', 'bronze.customers', '2025-01-01', 1798365014526898, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.kept', 'bronze.customers', '2025-01-02', 1798365014526898, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.kept', 'bronze.customers', '2025-01-03', 1798365009656277, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.kept', 'bronze.customers', '2025-01-04', 1798365014526898, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.kept', 'bronze.customers', '2025-01-05', 1798365023876483, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.latest', 'bronze.customers', '2025-01-01', 1798365014541106, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.latest', 'bronze.customers', '2025-01-02', 1798365014541106, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.latest', 'bronze.customers', '2025-01-03', 1798365009626060, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.latest', 'bronze.customers', '2025-01-04', 1798365014541106, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.latest', 'bronze.customers', '2025-01-05', 1798365023972495, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.permitted', 'bronze.customers', '2025-01-01', 1798365014838378, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.permitted', 'bronze.customers', '2025-01-02', 1798365014838378, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.permitted', 'bronze.customers', '2025-01-03', 1798365010182913, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.permitted', 'bronze.customers', '2025-01-04', 1798365014838378, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.permitted', 'bronze.customers', '2025-01-05', 1798365024142353, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.plain', 'bronze.customers', '2025-01-01', 1798365014843918, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.plain', 'bronze.customers', '2025-01-02', 1798365014843918, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.plain', 'bronze.customers', '2025-01-03', 1798365010179794, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.plain', 'bronze.customers', '2025-01-04', 1798365014843918, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.plain', 'bronze.customers', '2025-01-05', 1798365024284206, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.plain_gave_up', 'bronze.customers', '2025-01-01', 1798365014999486, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.plain_gave_up', 'bronze.customers', '2025-01-03', 1798365010195705, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.plain_gave_up', 'bronze.customers', '2025-01-04', 1798365014999486, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.plain_gave_up', 'bronze.customers', '2025-01-05', 1798365024500530, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-01', 1798365015088164, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-02', 1798365015088164, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-03', 1798365010190106, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-04', 1798365015088164, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-05', 1798365027354807, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-01', 1798365015154235, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-02', 1798365015154235, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-03', 1798365010525470, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-04', 1798365015154235, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-05', 1798365027406902, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-01', 1798365015268037, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-02', 1798365015268037, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-03', 1798365010508943, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-04', 1798365015268037, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-05', 1798365027251187, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-01', 1798365015420906, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-02', 1798365015420906, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-03', 1798365010584816, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-04', 1798365015420906, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-05', 1798365027408498, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-01', 1798365015507865, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-02', 1798365015507865, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-03', 1798365010601332, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-04', 1798365015507865, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-05', 1798365024598481, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-01', 1798365015528491, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-02', 1798365015528491, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-03', 1798365010777144, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-04', 1798365015528491, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-05', 1798365024544272, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.read_gave_up', 'bronze.customers', '2025-01-01', 1798365015768032, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.read_gave_up', 'bronze.customers', '2025-01-03', 1798365010932294, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.read_gave_up', 'bronze.customers', '2025-01-04', 1798365015768032, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.read_gave_up', 'bronze.customers', '2025-01-05', 1798365025281672, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-01', 1798365015973799, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-02', 1798365015973799, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-03', 1798365010999332, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-04', 1798365015973799, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-05', 1798365028338490, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-01', 1798365016094130, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-02', 1798365016094130, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-03', 1798365011103793, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-04', 1798365016094130, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-05', 1798365028450374, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-01', 1798365016023736, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-02', 1798365016023736, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-03', 1798365011289069, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-04', 1798365016023736, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-05', 1798365028616154, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-01', 1798365016460249, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-02', 1798365016460249, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-03', 1798365011371764, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-04', 1798365016460249, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-05', 1798365028586373, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-01', 1798365016594755, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-02', 1798365016594755, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-03', 1798365011408444, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-04', 1798365016594755, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-05', 1798365025359406, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-01', 1798365016652699, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-02', 1798365016652699, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-03', 1798365011616626, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-04', 1798365016652699, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-05', 1798365025523427, 2, 2, '2026-12-27 09:50:20.511065', '2026-12-27 09:50:20.511065', null, '20261227T095020-59d4be9fd880', 0),
  ('backup__20261227_095018_kept__68bf1992e648', 'bronze.customers', '2025-01-01', 1798365014526898, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095018_kept__68bf1992e648', 'bronze.customers', '2025-01-02', 1798365014526898, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095018_kept__68bf1992e648', 'bronze.customers', '2025-01-03', 1798365009656277, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095018_kept__68bf1992e648', 'bronze.customers', '2025-01-04', 1798365014526898, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095018_plain_gave_up__f7450caae1e7', 'bronze.customers', '2025-01-01', 1798365014999486, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095018_plain_gave_up__f7450caae1e7', 'bronze.customers', '2025-01-02', 1798365014999486, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095018_plain_gave_up__f7450caae1e7', 'bronze.customers', '2025-01-03', 1798365010195705, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095018_plain_gave_up__f7450caae1e7', 'bronze.customers', '2025-01-04', 1798365014999486, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095018_read_gave_up__890b83e7a26c', 'bronze.customers', '2025-01-01', 1798365015768032, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095018_read_gave_up__890b83e7a26c', 'bronze.customers', '2025-01-02', 1798365015768032, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095018_read_gave_up__890b83e7a26c', 'bronze.customers', '2025-01-03', 1798365010932294, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095018_read_gave_up__890b83e7a26c', 'bronze.customers', '2025-01-04', 1798365015768032, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095027_plain_keep_after_write__5884ab1fca2a', 'bronze.customers', '2025-01-01', 1798365015088164, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095027_plain_keep_after_write__5884ab1fca2a', 'bronze.customers', '2025-01-02', 1798365015088164, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095027_plain_keep_after_write__5884ab1fca2a', 'bronze.customers', '2025-01-03', 1798365010190106, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095027_plain_keep_after_write__5884ab1fca2a', 'bronze.customers', '2025-01-04', 1798365015088164, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095027_plain_keep_before_write__1f057d8fb16c', 'bronze.customers', '2025-01-01', 1798365015154235, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095027_plain_keep_before_write__1f057d8fb16c', 'bronze.customers', '2025-01-02', 1798365015154235, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095027_plain_keep_before_write__1f057d8fb16c', 'bronze.customers', '2025-01-03', 1798365010525470, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095027_plain_keep_before_write__1f057d8fb16c', 'bronze.customers', '2025-01-04', 1798365015154235, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095027_plain_rebuild_after_write__80874d66d4c6', 'bronze.customers', '2025-01-01', 1798365015268037, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095027_plain_rebuild_after_write__80874d66d4c6', 'bronze.customers', '2025-01-02', 1798365015268037, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095027_plain_rebuild_after_write__80874d66d4c6', 'bronze.customers', '2025-01-03', 1798365010508943, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095027_plain_rebuild_after_write__80874d66d4c6', 'bronze.customers', '2025-01-04', 1798365015268037, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095027_plain_rebuild_before_write__b3e8deaf2cea', 'bronze.customers', '2025-01-01', 1798365015420906, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095027_plain_rebuild_before_write__b3e8deaf2cea', 'bronze.customers', '2025-01-02', 1798365015420906, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095027_plain_rebuild_before_write__b3e8deaf2cea', 'bronze.customers', '2025-01-03', 1798365010584816, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095027_plain_rebuild_before_write__b3e8deaf2cea', 'bronze.customers', '2025-01-04', 1798365015420906, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095028_read_keep_after_write__52ecfc8ab095', 'bronze.customers', '2025-01-01', 1798365015973799, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095028_read_keep_after_write__52ecfc8ab095', 'bronze.customers', '2025-01-02', 1798365015973799, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095028_read_keep_after_write__52ecfc8ab095', 'bronze.customers', '2025-01-03', 1798365010999332, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095028_read_keep_after_write__52ecfc8ab095', 'bronze.customers', '2025-01-04', 1798365015973799, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095028_read_keep_before_write__7cf61a232f5b', 'bronze.customers', '2025-01-01', 1798365016094130, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095028_read_keep_before_write__7cf61a232f5b', 'bronze.customers', '2025-01-02', 1798365016094130, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095028_read_keep_before_write__7cf61a232f5b', 'bronze.customers', '2025-01-03', 1798365011103793, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095028_read_keep_before_write__7cf61a232f5b', 'bronze.customers', '2025-01-04', 1798365016094130, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095028_read_rebuild_after_write__69be0c5cd033', 'bronze.customers', '2025-01-01', 1798365016023736, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095028_read_rebuild_after_write__69be0c5cd033', 'bronze.customers', '2025-01-02', 1798365016023736, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095028_read_rebuild_after_write__69be0c5cd033', 'bronze.customers', '2025-01-03', 1798365011289069, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095028_read_rebuild_after_write__69be0c5cd033', 'bronze.customers', '2025-01-04', 1798365016023736, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1),
  ('backup__20261227_095028_read_rebuild_before_write__d550ad8a9739', 'bronze.customers', '2025-01-01', 1798365016460249, 1, 1, '2026-12-27 09:50:13.792775', '2026-12-27 09:50:13.792775', null, '20261227T095013-b2f0f580feb9', 0),
  ('backup__20261227_095028_read_rebuild_before_write__d550ad8a9739', 'bronze.customers', '2025-01-02', 1798365016460249, 3, 0, '2026-12-27 09:50:05.147535', '2026-12-27 09:50:05.147535', null, '20261227T095005-c4132d2b5f8e', 0),
  ('backup__20261227_095028_read_rebuild_before_write__d550ad8a9739', 'bronze.customers', '2025-01-03', 1798365011371764, 2, 2, '2026-12-27 09:50:05.840409', '2026-12-27 09:50:05.840409', null, '20261227T095005-0e432ae690a4', 0),
  ('backup__20261227_095028_read_rebuild_before_write__d550ad8a9739', 'bronze.customers', '2025-01-04', 1798365016460249, 2, 2, '2026-12-27 09:50:12.776067', '2026-12-27 09:50:12.776067', null, '20261227T095012-f28b2782972e', 1);
create table analytics_bronzeguard.control_table (table_name varchar, adhoc_run_time timestamp, adhoc_end_time timestamp);
insert into analytics_bronzeguard.control_table values
  ('shop.analytics.arrivals', null, null),
  ('shop.analytics.hashed', null, null),
  ('shop.analytics.kept', null, null),
  ('shop.analytics.latest', '2025-01-01 00:00:00', null),
  ('shop.analytics.read_child', null, null),
  ('shop.analytics.read_gave_up', null, null),
  ('shop.analytics.read_keep_after_write', null, null),
  ('shop.analytics.read_keep_before_write', null, null),
  ('shop.analytics.read_rebuild_after_write', null, null),
  ('shop.analytics.read_rebuild_before_write', null, null),
  ('shop.analytics.read_run_after_write', '2025-01-01 00:00:00', '2999-01-01 00:00:00'),
  ('shop.analytics.read_run_before_write', '2025-01-01 00:00:00', null),
  ('shop.analytics.totals', null, null);
create table analytics_bronzeguard.keys__hashed__plans__16a5e8c6b900 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__hashed__plans__16a5e8c6b900 values
  ('2025-01-02', 1, 1, 9185525110527554014, 'b9120f61fd48'),
  ('2025-01-02', 2, 1, 8955466188577996791, 'b9120f61fd48');
create table analytics_bronzeguard.keys__kept__customers__8ce8bc465030 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__kept__customers__8ce8bc465030 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__latest__customers__cf3db975df4b (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__latest__customers__cf3db975df4b values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__read_child__read_gave_up__891f0d7cea70 (bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__read_child__read_gave_up__891f0d7cea70 values
  (1, 1, 7303454086527526707, ''),
  (2, 1, 7253139674980076821, ''),
  (3, 1, 6002196928383162726, ''),
  (4, 1, 392568404108224517, ''),
  (5, 1, 3971474302410700046, ''),
  (7, 1, 8993176016487581237, '');
create table analytics_bronzeguard.keys__read_gave_up__customers__e5d00392a84f (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__read_gave_up__customers__e5d00392a84f values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__read_keep_after_write__customers__a30934c3eec7 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__read_keep_after_write__customers__a30934c3eec7 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__read_keep_before_write__customers__822583d0eeac (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__read_keep_before_write__customers__822583d0eeac values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__read_rebuild_after_write__customers__d374e5fe6af5 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__read_rebuild_after_write__customers__d374e5fe6af5 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__read_rebuild_before_write__customers__52dcf6e1665c (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__read_rebuild_before_write__customers__52dcf6e1665c values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__read_run_after_write__customers__ae2ccaf315ed (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__read_run_after_write__customers__ae2ccaf315ed values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__read_run_before_write__customers__2f9616aea93a (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__read_run_before_write__customers__2f9616aea93a values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null),
  ('2025-01-05', 4, 1, null, null),
  ('2025-01-05', 7, 1, null, null);
create table analytics_bronzeguard.keys__totals__latest__5c27ee2cb18e (bg_k0 varchar, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.keys__totals__latest__5c27ee2cb18e values
  ('2025-01-02', 2, 4165093822689569494, ''),
  ('2025-01-03', 1, 6734603349489502503, ''),
  ('2025-01-04', 2, 2001241940536001060, ''),
  ('2025-01-05', 2, 162372383741029947, '');
create table analytics_bronzeguard.load_log (input_key varchar not null, batch varchar not null, load_id varchar not null, loaded_at timestamp not null, batch_rows bigint not null);
insert into analytics_bronzeguard.load_log values
  ('bronze.customers', '2025-01-01', '20261227T095013-b2f0f580feb9', '2026-12-27 09:50:13.792775', 1),
  ('bronze.customers', '2025-01-02', '20261227T095005-c4132d2b5f8e', '2026-12-27 09:50:05.147535', 3),
  ('bronze.customers', '2025-01-03', '20261227T095005-0e432ae690a4', '2026-12-27 09:50:05.840409', 2),
  ('bronze.customers', '2025-01-04', '20261227T095006-f2e09ed2881f', '2026-12-27 09:50:06.458258', 3),
  ('bronze.customers', '2025-01-04', '20261227T095012-f28b2782972e', '2026-12-27 09:50:12.776067', 2),
  ('bronze.customers', '2025-01-05', '20261227T095020-59d4be9fd880', '2026-12-27 09:50:20.511065', 2),
  ('bronze.events', '2025-01-02', '20261227T095007-c1b1fcb65653', '2026-12-27 09:50:07.112365', 2),
  ('bronze.events', '2025-01-03', '20261227T095021-6dce25b3298f', '2026-12-27 09:50:21.146377', 1);
create table analytics_bronzeguard.loaded_files (input_key varchar not null, batch varchar not null, path varchar not null, fingerprint varchar not null);
insert into analytics_bronzeguard.loaded_files values
  ('bronze.events', '2025-01-02', '{project}/landing/events/2025-01-02/a.csv', '471213001a80441e4df023a42318fd52ae356bd79c889e3ce3412c9207461b75'),
  ('bronze.events', '2025-01-03', '{project}/landing/events/2025-01-03/a.csv', '1d19828fdd2b441a84a8b8a00a3b3e14ae81581e885366f756db70ea73158fb6');
create table analytics_bronzeguard.missing__hashed__plans__16a5e8c6b900 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.missing__kept__customers__8ce8bc465030 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.missing__latest__customers__cf3db975df4b (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.missing__read_gave_up__customers__e5d00392a84f (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.missing__read_keep_after_write__customers__a30934c3eec7 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.missing__read_keep_before_write__customers__822583d0eeac (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.missing__read_rebuild_after_write__customers__d374e5fe6af5 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
insert into analytics_bronzeguard.missing__read_rebuild_after_write__customers__d374e5fe6af5 values
  ('2025-01-02', 1, 0),
  ('2025-01-02', 9, 0);
create table analytics_bronzeguard.missing__read_rebuild_before_write__customers__52dcf6e1665c (bg_batch varchar, bg_k0 integer, bg_rows bigint);
insert into analytics_bronzeguard.missing__read_rebuild_before_write__customers__52dcf6e1665c values
  ('2025-01-02', 1, 0),
  ('2025-01-02', 9, 0);
create table analytics_bronzeguard.missing__read_run_after_write__customers__ae2ccaf315ed (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.missing__read_run_before_write__customers__2f9616aea93a (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.models (table_key varchar not null, unique_id varchar not null, revision bigint not null, unfinished boolean not null, unwatched boolean not null, claimed_by varchar, record varchar not null);
insert into analytics_bronzeguard.models values
  ('analytics.arrivals', 'model.shop.arrivals', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:09.56819Z","unique_key":["id"],"watched_from_the_start":["bronze.events"],"doubted":false,"noted":{},"feeds":{"bronze.events":{"stem":"arrivals__events__7ced4b017507","by":["id"],"exact":false,"has_keys":false,"has_matched":false,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{"2025-01-03":null}}},"given_up":[],"guarded_since":"2026-12-27T09:50:09.481087Z","followed":{},"last_success":{"at":"2026-12-27T09:50:14.675716Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"b6b07ec9-3894-445c-a598-324c0d5f166e","started":"2026-12-27T09:50:23.830881Z","summary":"stream: no replay is asked for","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.hashed', 'model.shop.hashed', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:09.656619Z","unique_key":["id"],"watched_from_the_start":["bronze.plans"],"doubted":false,"noted":{},"feeds":{"bronze.plans":{"stem":"hashed__plans__16a5e8c6b900","by":["id"],"exact":true,"has_keys":true,"has_matched":false,"stream_identity":null,"hashed":[{"name":"id","data_type":"INTEGER"},{"name":"name","data_type":"VARCHAR"},{"name":"batch_id","data_type":"VARCHAR"}],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:09.494809Z","followed":{},"last_success":{"at":"2026-12-27T09:50:24.108423Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.kept', 'model.shop.kept', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:09.628278Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"kept__customers__8ce8bc465030","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:09.476318Z","followed":{},"last_success":{"at":"2026-12-27T09:50:24.262472Z","summary":"stream: no replay is asked for"},"last_backup":"backup__20261227_095018_kept__68bf1992e648","claim":null,"open":null}'),
  ('analytics.latest', 'model.shop.latest', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:09.606598Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"latest__customers__cf3db975df4b","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:09.481668Z","followed":{},"last_success":{"at":"2026-12-27T09:50:24.328936Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.permitted', 'model.shop.permitted', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.182575Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.06844Z","followed":{},"last_success":{"at":"2026-12-27T09:50:24.348297Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.plain', 'model.shop.plain', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.179433Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.160377Z","followed":{},"last_success":{"at":"2026-12-27T09:50:24.554832Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.plain_child', 'model.shop.plain_child', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.62453Z","unique_key":["id"],"watched_from_the_start":["analytics.plain_gave_up"],"doubted":false,"noted":{},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:11.624161Z","followed":{},"last_success":{"at":"2026-12-27T09:50:25.960557Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.plain_gave_up', 'model.shop.plain_gave_up', 8, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:18.573384Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[{"at":"2026-12-27T09:50:18.98057Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:50:10.191382Z","followed":{},"last_success":{"at":"2026-12-27T09:50:25.06946Z","summary":"ordinary run"},"last_backup":"backup__20261227_095018_plain_gave_up__f7450caae1e7","claim":null,"open":null}'),
  ('analytics.plain_keep_after_write', 'model.shop.plain_keep_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.18965Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.178471Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.352558Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"5396e0b8-368f-406c-92fb-1f7e691f4a8a","started":"2026-12-27T09:50:27.251823Z","summary":"built from scratch","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":null,"had_table":true,"rows_before":7,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"batch_id","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"backup__20261227_095027_plain_keep_after_write__5884ab1fca2a"}}'),
  ('analytics.plain_keep_before_write', 'model.shop.plain_keep_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.525057Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.50996Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.431587Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"5396e0b8-368f-406c-92fb-1f7e691f4a8a","started":"2026-12-27T09:50:27.275074Z","summary":"built from scratch","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":null,"had_table":true,"rows_before":7,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"batch_id","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"backup__20261227_095027_plain_keep_before_write__1f057d8fb16c"}}'),
  ('analytics.plain_rebuild_after_write', 'model.shop.plain_rebuild_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.508575Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.502463Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.416016Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"5396e0b8-368f-406c-92fb-1f7e691f4a8a","started":"2026-12-27T09:50:27.194223Z","summary":"built from scratch","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":null,"had_table":true,"rows_before":7,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"backup__20261227_095027_plain_rebuild_after_write__80874d66d4c6"}}'),
  ('analytics.plain_rebuild_before_write', 'model.shop.plain_rebuild_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.584421Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.580296Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.613822Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"5396e0b8-368f-406c-92fb-1f7e691f4a8a","started":"2026-12-27T09:50:27.270209Z","summary":"built from scratch","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":null,"had_table":true,"rows_before":7,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"backup__20261227_095027_plain_rebuild_before_write__b3e8deaf2cea"}}'),
  ('analytics.plain_run_after_write', 'model.shop.plain_run_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.600843Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.583557Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.706248Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"b6b07ec9-3894-445c-a598-324c0d5f166e","started":"2026-12-27T09:50:24.597954Z","summary":"ordinary run","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.plain_run_before_write', 'model.shop.plain_run_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.776778Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"9723f4f17bc4"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:50:10.772416Z","followed":{},"last_success":{"at":"2026-12-27T09:50:15.756885Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"b6b07ec9-3894-445c-a598-324c0d5f166e","started":"2026-12-27T09:50:24.543609Z","summary":"ordinary run","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.read_child', 'model.shop.read_child', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.821274Z","unique_key":["id"],"watched_from_the_start":["analytics.read_gave_up"],"doubted":false,"noted":{},"feeds":{"analytics.read_gave_up":{"stem":"read_child__read_gave_up__891f0d7cea70","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[{"at":"2026-12-27T09:50:26.180135Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:50:11.738618Z","followed":{"analytics.read_gave_up":"2026-12-27T09:50:19.189886Z"},"last_success":{"at":"2026-12-27T09:50:26.180135Z","summary":"stream: no replay is asked for"},"last_backup":"backup__20261227_095025_read_child__f57d3f9afaf6","claim":null,"open":null}'),
  ('analytics.read_gave_up', 'model.shop.read_gave_up', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:18.582664Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_gave_up__customers__e5d00392a84f","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[{"at":"2026-12-27T09:50:19.189886Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:50:10.78841Z","followed":{},"last_success":{"at":"2026-12-27T09:50:25.613165Z","summary":"stream: no replay is asked for"},"last_backup":"backup__20261227_095018_read_gave_up__890b83e7a26c","claim":null,"open":null}'),
  ('analytics.read_keep_after_write', 'model.shop.read_keep_after_write', 6, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:10.980332Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_keep_after_write__customers__a30934c3eec7","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:10.853551Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.424783Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"5396e0b8-368f-406c-92fb-1f7e691f4a8a","started":"2026-12-27T09:50:28.13822Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["bronze.customers"],"scratch":{"replaces":null,"had_table":true,"rows_before":6,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"batch_id","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"backup__20261227_095028_read_keep_after_write__52ecfc8ab095"}}'),
  ('analytics.read_keep_before_write', 'model.shop.read_keep_before_write', 6, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.074841Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_keep_before_write__customers__822583d0eeac","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:10.890809Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.500908Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"5396e0b8-368f-406c-92fb-1f7e691f4a8a","started":"2026-12-27T09:50:28.262206Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["bronze.customers"],"scratch":{"replaces":null,"had_table":true,"rows_before":6,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"batch_id","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"backup__20261227_095028_read_keep_before_write__7cf61a232f5b"}}'),
  ('analytics.read_rebuild_after_write', 'model.shop.read_rebuild_after_write', 6, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.258854Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_rebuild_after_write__customers__d374e5fe6af5","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:11.073898Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.336426Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"5396e0b8-368f-406c-92fb-1f7e691f4a8a","started":"2026-12-27T09:50:28.297709Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["bronze.customers"],"scratch":{"replaces":null,"had_table":true,"rows_before":6,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"backup__20261227_095028_read_rebuild_after_write__69be0c5cd033"}}'),
  ('analytics.read_rebuild_before_write', 'model.shop.read_rebuild_before_write', 6, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.355343Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_rebuild_before_write__customers__52dcf6e1665c","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:11.250978Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.745075Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"5396e0b8-368f-406c-92fb-1f7e691f4a8a","started":"2026-12-27T09:50:28.331151Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["bronze.customers"],"scratch":{"replaces":null,"had_table":true,"rows_before":6,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"backup__20261227_095028_read_rebuild_before_write__d550ad8a9739"}}'),
  ('analytics.read_run_after_write', 'model.shop.read_run_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.386552Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_run_after_write__customers__ae2ccaf315ed","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:11.27546Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.894255Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"b6b07ec9-3894-445c-a598-324c0d5f166e","started":"2026-12-27T09:50:25.339036Z","summary":"history: ADHOC_RUN_TIME asks for a replay from 2025-01-01 00:00:00 UTC until 2999-01-01 00:00:00 UTC","unique_key":["id"],"counted":[],"followed":{},"request":{"from":"2025-01-01T00:00:00Z","until":"2999-01-01T00:00:00Z","row":"shop.analytics.read_run_after_write"},"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.read_run_before_write', 'model.shop.read_run_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.609047Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_run_before_write__customers__2f9616aea93a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:11.40572Z","followed":{},"last_success":{"at":"2026-12-27T09:50:16.985898Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"b6b07ec9-3894-445c-a598-324c0d5f166e","started":"2026-12-27T09:50:25.475555Z","summary":"history: ADHOC_RUN_TIME asks for a replay from 2025-01-01 00:00:00 UTC","unique_key":["id"],"counted":[],"followed":{},"request":{"from":"2025-01-01T00:00:00Z","until":null,"row":"shop.analytics.read_run_before_write"},"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.totals', 'model.shop.totals', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:50:11.648281Z","unique_key":["batch_id"],"watched_from_the_start":["analytics.latest"],"doubted":false,"noted":{},"feeds":{"analytics.latest":{"stem":"totals__latest__5c27ee2cb18e","by":["batch_id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:50:11.531061Z","followed":{},"last_success":{"at":"2026-12-27T09:50:25.743266Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}');
create table analytics_bronzeguard.pending__hashed__plans__16a5e8c6b900 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.pending__kept__customers__8ce8bc465030 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.pending__latest__customers__cf3db975df4b (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.pending__read_child__read_gave_up__891f0d7cea70 (bg_k0 integer);
create table analytics_bronzeguard.pending__read_gave_up__customers__e5d00392a84f (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.pending__read_keep_after_write__customers__a30934c3eec7 (bg_batch varchar, bg_k0 integer);
insert into analytics_bronzeguard.pending__read_keep_after_write__customers__a30934c3eec7 values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create table analytics_bronzeguard.pending__read_keep_before_write__customers__822583d0eeac (bg_batch varchar, bg_k0 integer);
insert into analytics_bronzeguard.pending__read_keep_before_write__customers__822583d0eeac values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create table analytics_bronzeguard.pending__read_rebuild_after_write__customers__d374e5fe6af5 (bg_batch varchar, bg_k0 integer);
insert into analytics_bronzeguard.pending__read_rebuild_after_write__customers__d374e5fe6af5 values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create table analytics_bronzeguard.pending__read_rebuild_before_write__customers__52dcf6e1665c (bg_batch varchar, bg_k0 integer);
insert into analytics_bronzeguard.pending__read_rebuild_before_write__customers__52dcf6e1665c values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create table analytics_bronzeguard.pending__read_run_after_write__customers__ae2ccaf315ed (bg_batch varchar, bg_k0 integer);
insert into analytics_bronzeguard.pending__read_run_after_write__customers__ae2ccaf315ed values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create table analytics_bronzeguard.pending__read_run_before_write__customers__2f9616aea93a (bg_batch varchar, bg_k0 integer);
insert into analytics_bronzeguard.pending__read_run_before_write__customers__2f9616aea93a values
  ('2025-01-05', 4),
  ('2025-01-05', 7);
create table analytics_bronzeguard.pending__totals__latest__5c27ee2cb18e (bg_k0 varchar);
create table analytics_bronzeguard.permits (permit_id varchar not null, table_key varchar not null, unique_id varchar not null, loss varchar not null, still_valid varchar not null, granted_by varchar not null, reason varchar not null, granted_at timestamp not null, expires_at timestamp not null, spent_at timestamp);
insert into analytics_bronzeguard.permits values
  ('36c5dcf82efa', 'analytics.plain_gave_up', 'model.shop.plain_gave_up', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:50:18.067244', '2026-12-28 09:50:18.067244', '2026-12-27 09:50:18.979233'),
  ('46602ad0ce2a', 'analytics.permitted', 'model.shop.permitted', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:50:18.063269', '2026-12-28 09:50:18.063269', null),
  ('6de7e6f1fe8b', 'analytics.read_gave_up', 'model.shop.read_gave_up', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:50:18.084244', '2026-12-28 09:50:18.084244', '2026-12-27 09:50:19.187079'),
  ('82a4b4b4d0d2', 'analytics.read_rebuild_after_write', 'model.shop.read_rebuild_after_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:50:18.090571', '2026-12-28 09:50:18.090571', null),
  ('93bd088ebfdc', 'analytics.plain_rebuild_after_write', 'model.shop.plain_rebuild_after_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:50:18.070410', '2026-12-28 09:50:18.070410', null),
  ('a3f19d2f9066', 'analytics.read_rebuild_before_write', 'model.shop.read_rebuild_before_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:50:18.094466', '2026-12-28 09:50:18.094466', null),
  ('bbe9dbb66a8f', 'analytics.plain_rebuild_before_write', 'model.shop.plain_rebuild_before_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:50:18.075946', '2026-12-28 09:50:18.075946', null);
create table analytics_bronzeguard.purge_log (input_key varchar not null, batch varchar not null, batch_rows bigint not null, purged_at timestamp);
insert into analytics_bronzeguard.purge_log values
  ('bronze.customers', '2025-01-02', 3, '2026-12-27 09:50:13.310097');
create table analytics_bronzeguard.state_format (version integer);
insert into analytics_bronzeguard.state_format values
  (1);

-- Written by generate.py, from 2026-12-27 09:53:59 UTC. Load it with dump.py.
create table bronze.customers (id integer, name varchar, batch_id varchar, loaded_at timestamp);
insert into bronze.customers values
  (1, 'Stale', '2025-01-01', '2026-12-27 09:54:08.930063'),
  (2, 'Bob', '2025-01-04', '2026-12-27 09:54:08.187398'),
  (3, 'Cy', '2025-01-03', '2026-12-27 09:54:04.272768'),
  (4, 'Dee', '2025-01-05', '2026-12-27 09:54:13.821115'),
  (4, 'Di', '2025-01-03', '2026-12-27 09:54:04.272768'),
  (5, 'Eve', '2025-01-04', '2026-12-27 09:54:08.187398'),
  (7, 'Gil', '2025-01-05', '2026-12-27 09:54:13.821115');
create table bronze.events (id integer, name varchar, batch_id varchar, loaded_at timestamp);
insert into bronze.events values
  (1, 'login', '2025-01-02', '2026-12-27 09:54:04.857872'),
  (2, 'logout', '2025-01-02', '2026-12-27 09:54:04.857872'),
  (3, 'login', '2025-01-03', '2026-12-27 09:54:14.095605');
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
create table analytics_bronzeguard.backup__20261227_095412_kept__6d6a901aa260 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095412_kept__6d6a901aa260 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095412_kept__6d6a901aa260_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095412_kept__6d6a901aa260_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095412_kept__6d6a901aa260_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095412_kept__6d6a901aa260_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095412_plain_gave_up__644fbff92a65 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095412_plain_gave_up__644fbff92a65 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095412_read_gave_up__c6b3ef9a346e (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095412_read_gave_up__c6b3ef9a346e values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095412_read_gave_up__c6b3ef9a346e_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095412_read_gave_up__c6b3ef9a346e_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095412_read_gave_up__c6b3ef9a346e_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095412_read_gave_up__c6b3ef9a346e_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095416_plain_keep_after_write__d99f2ca3b5bc (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_plain_keep_after_write__d99f2ca3b5bc values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_plain_keep_before_write__32ad31befff1 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_plain_keep_before_write__32ad31befff1 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_plain_rebuild_after_write__dcc8395ad954 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_plain_rebuild_after_write__dcc8395ad954 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_plain_rebuild_before_write__c8675b3282d5 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_plain_rebuild_before_write__c8675b3282d5 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (6, 'Flo', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_read_child__e7d6e6272dcc (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_child__e7d6e6272dcc values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_read_child__e7d6e6272dcc_0 (bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_child__e7d6e6272dcc_0 values
  (1, 1, 3068505261941749408, ''),
  (2, 1, 7253139674980076821, ''),
  (3, 1, 6002196928383162726, ''),
  (4, 1, 5029588462153910433, ''),
  (5, 1, 3971474302410700046, ''),
  (9, 1, 1096588560747820086, '');
create table analytics_bronzeguard.backup__20261227_095416_read_child__e7d6e6272dcc_1 (bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095416_read_keep_after_write__d6ff648e47f3 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_keep_after_write__d6ff648e47f3 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_read_keep_after_write__d6ff648e47f3_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_keep_after_write__d6ff648e47f3_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095416_read_keep_after_write__d6ff648e47f3_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095416_read_keep_after_write__d6ff648e47f3_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095416_read_keep_before_write__fa4412716834 (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_keep_before_write__fa4412716834 values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_read_keep_before_write__fa4412716834_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_keep_before_write__fa4412716834_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095416_read_keep_before_write__fa4412716834_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095416_read_keep_before_write__fa4412716834_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backup__20261227_095416_read_rebuild_before_write__4a733f98912e (id integer, name varchar, batch_id varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_rebuild_before_write__4a733f98912e values
  (1, 'Ada', '2025-01-02'),
  (2, 'Bob', '2025-01-04'),
  (3, 'Cy', '2025-01-03'),
  (4, 'Di', '2025-01-03'),
  (5, 'Eve', '2025-01-04'),
  (9, 'Ivy', '2025-01-02');
create table analytics_bronzeguard.backup__20261227_095416_read_rebuild_before_write__4a733f98912e_0 (bg_batch varchar, bg_k0 integer, bg_rows bigint, bg_hash bigint, bg_basis varchar);
insert into analytics_bronzeguard.backup__20261227_095416_read_rebuild_before_write__4a733f98912e_0 values
  ('2025-01-01', 1, 1, null, null),
  ('2025-01-02', 1, 1, null, null),
  ('2025-01-02', 9, 1, null, null),
  ('2025-01-03', 3, 1, null, null),
  ('2025-01-03', 4, 1, null, null),
  ('2025-01-04', 2, 1, null, null),
  ('2025-01-04', 5, 1, null, null);
create table analytics_bronzeguard.backup__20261227_095416_read_rebuild_before_write__4a733f98912e_1 (bg_batch varchar, bg_k0 integer, bg_rows bigint);
create table analytics_bronzeguard.backup__20261227_095416_read_rebuild_before_write__4a733f98912e_2 (bg_batch varchar, bg_k0 integer);
create table analytics_bronzeguard.backups (name varchar not null, table_key varchar not null, made_at timestamp not null, expires_at timestamp not null, contents varchar not null);
insert into analytics_bronzeguard.backups values
  ('backup__20261227_095412_kept__6d6a901aa260', 'analytics.kept', '2026-12-27 09:54:12.872908', '2027-01-03 09:54:12.872908', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:05.941493Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"kept__customers__8ce8bc465030","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:05.840612Z","followed":{},"last_success":{"at":"2026-12-27T09:54:09.86331Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__kept__customers__8ce8bc465030","backup__20261227_095412_kept__6d6a901aa260_0"],["missing__kept__customers__8ce8bc465030","backup__20261227_095412_kept__6d6a901aa260_1"],["pending__kept__customers__8ce8bc465030","backup__20261227_095412_kept__6d6a901aa260_2"]]}'),
  ('backup__20261227_095412_plain_gave_up__644fbff92a65', 'analytics.plain_gave_up', '2026-12-27 09:54:12.806976', '2027-01-03 09:54:12.806976', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.159193Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"05f4cf35cb38"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.156971Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.257297Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095412_read_gave_up__c6b3ef9a346e', 'analytics.read_gave_up', '2026-12-27 09:54:12.940172', '2027-01-03 09:54:12.940172', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.697167Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_gave_up__customers__e5d00392a84f","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.591559Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.106317Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_gave_up__customers__e5d00392a84f","backup__20261227_095412_read_gave_up__c6b3ef9a346e_0"],["missing__read_gave_up__customers__e5d00392a84f","backup__20261227_095412_read_gave_up__c6b3ef9a346e_1"],["pending__read_gave_up__customers__e5d00392a84f","backup__20261227_095412_read_gave_up__c6b3ef9a346e_2"]]}'),
  ('backup__20261227_095416_plain_keep_after_write__d99f2ca3b5bc', 'analytics.plain_keep_after_write', '2026-12-27 09:54:16.564261', '2027-01-03 09:54:16.564261', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.149635Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"05f4cf35cb38"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.147378Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.32746Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095416_plain_keep_before_write__32ad31befff1', 'analytics.plain_keep_before_write', '2026-12-27 09:54:16.585423', '2027-01-03 09:54:16.585423', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.310833Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"05f4cf35cb38"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.310196Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.428904Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095416_plain_rebuild_after_write__dcc8395ad954', 'analytics.plain_rebuild_after_write', '2026-12-27 09:54:16.577766', '2027-01-03 09:54:16.577766', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.340024Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"05f4cf35cb38"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.339085Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.363489Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095416_plain_rebuild_before_write__c8675b3282d5', 'analytics.plain_rebuild_before_write', '2026-12-27 09:54:16.578011', '2027-01-03 09:54:16.578011', '{"rows":7,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.366444Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"05f4cf35cb38"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.359954Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.643434Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[]}'),
  ('backup__20261227_095416_read_child__e7d6e6272dcc', 'analytics.read_child', '2026-12-27 09:54:16.099428', '2027-01-03 09:54:16.099428', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:07.459604Z","unique_key":["id"],"watched_from_the_start":["analytics.read_gave_up"],"doubted":false,"noted":{},"feeds":{"analytics.read_gave_up":{"stem":"read_child__read_gave_up__891f0d7cea70","by":["id"],"exact":true,"has_keys":true,"has_matched":false,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:07.396909Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.952514Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_child__read_gave_up__891f0d7cea70","backup__20261227_095416_read_child__e7d6e6272dcc_0"],["pending__read_child__read_gave_up__891f0d7cea70","backup__20261227_095416_read_child__e7d6e6272dcc_1"]]}'),
  ('backup__20261227_095416_read_keep_after_write__d6ff648e47f3', 'analytics.read_keep_after_write', '2026-12-27 09:54:16.836000', '2027-01-03 09:54:16.836000', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.723757Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_keep_after_write__customers__a30934c3eec7","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.621494Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.186589Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_keep_after_write__customers__a30934c3eec7","backup__20261227_095416_read_keep_after_write__d6ff648e47f3_0"],["missing__read_keep_after_write__customers__a30934c3eec7","backup__20261227_095416_read_keep_after_write__d6ff648e47f3_1"],["pending__read_keep_after_write__customers__a30934c3eec7","backup__20261227_095416_read_keep_after_write__d6ff648e47f3_2"]]}'),
  ('backup__20261227_095416_read_keep_before_write__fa4412716834', 'analytics.read_keep_before_write', '2026-12-27 09:54:16.875081', '2027-01-03 09:54:16.875081', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.763016Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_keep_before_write__customers__822583d0eeac","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.666092Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.180937Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_keep_before_write__customers__822583d0eeac","backup__20261227_095416_read_keep_before_write__fa4412716834_0"],["missing__read_keep_before_write__customers__822583d0eeac","backup__20261227_095416_read_keep_before_write__fa4412716834_1"],["pending__read_keep_before_write__customers__822583d0eeac","backup__20261227_095416_read_keep_before_write__fa4412716834_2"]]}'),
  ('backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd', 'analytics.read_rebuild_after_write', '2026-12-27 09:54:16.853154', '2027-01-03 09:54:16.853154', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.807318Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_rebuild_after_write__customers__d374e5fe6af5","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.704224Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.287018Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_rebuild_after_write__customers__d374e5fe6af5","backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd_0"],["missing__read_rebuild_after_write__customers__d374e5fe6af5","backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd_1"],["pending__read_rebuild_after_write__customers__d374e5fe6af5","backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd_2"]]}'),
  ('backup__20261227_095416_read_rebuild_before_write__4a733f98912e', 'analytics.read_rebuild_before_write', '2026-12-27 09:54:16.886269', '2027-01-03 09:54:16.886269', '{"rows":6,"record":{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:07.128259Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_rebuild_before_write__customers__52dcf6e1665c","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.939804Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.713532Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null},"before":"run","companions":[["keys__read_rebuild_before_write__customers__52dcf6e1665c","backup__20261227_095416_read_rebuild_before_write__4a733f98912e_0"],["missing__read_rebuild_before_write__customers__52dcf6e1665c","backup__20261227_095416_read_rebuild_before_write__4a733f98912e_1"],["pending__read_rebuild_before_write__customers__52dcf6e1665c","backup__20261227_095416_read_rebuild_before_write__4a733f98912e_2"]]}');
create table analytics_bronzeguard.batch_ledger (table_key varchar not null, input_key varchar not null, batch varchar not null, entry bigint not null, rows_read bigint not null, rows_seen bigint not null, oldest timestamp, newest timestamp, content_hash varchar, load_id varchar, reloads bigint not null);
insert into analytics_bronzeguard.batch_ledger values
  ('analytics.arrivals', 'bronze.events', '2025-01-02', 1798365245878071, 2, 2, '2026-12-27 09:54:04.857872', '2026-12-27 09:54:04.857872', null, '20261227T095404-9320f2e5078b', 0),
  ('analytics.arrivals', 'bronze.events', '2025-01-03', 1798365255131899, 1, 1, '2026-12-27 09:54:14.095605', '2026-12-27 09:54:14.095605', null, '20261227T095414-f7e987d74371', 0),
  ('analytics.hashed', 'bronze.plans', '2025-01-02', 1798365245957646, 2, 2, null, null, 'b9120f61fd48 8917619262250774998', null, 0),
  ('analytics.kept', 'bronze.customers', '2025-01-01', 1798365249513578, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.kept', 'bronze.customers', '2025-01-02', 1798365249513578, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.kept', 'bronze.customers', '2025-01-03', 1798365245947569, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.kept', 'bronze.customers', '2025-01-04', 1798365249513578, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.kept', 'bronze.customers', '2025-01-05', 1798365255138339, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.latest', 'bronze.customers', '2025-01-01', 1798365249561547, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.latest', 'bronze.customers', '2025-01-02', 1798365249561547, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.latest', 'bronze.customers', '2025-01-03', 1798365245942887, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.latest', 'bronze.customers', '2025-01-04', 1798365249561547, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.latest', 'bronze.customers', '2025-01-05', 1798365255158532, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.permitted', 'bronze.customers', '2025-01-01', 1798365249838425, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.permitted', 'bronze.customers', '2025-01-02', 1798365249838425, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.permitted', 'bronze.customers', '2025-01-03', 1798365246133198, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.permitted', 'bronze.customers', '2025-01-04', 1798365249838425, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.permitted', 'bronze.customers', '2025-01-05', 1798365255333747, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.plain', 'bronze.customers', '2025-01-01', 1798365249836438, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.plain', 'bronze.customers', '2025-01-02', 1798365249836438, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.plain', 'bronze.customers', '2025-01-03', 1798365246139130, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.plain', 'bronze.customers', '2025-01-04', 1798365249836438, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.plain', 'bronze.customers', '2025-01-05', 1798365255409239, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.plain_gave_up', 'bronze.customers', '2025-01-01', 1798365250027145, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.plain_gave_up', 'bronze.customers', '2025-01-03', 1798365246159525, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.plain_gave_up', 'bronze.customers', '2025-01-04', 1798365250027145, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.plain_gave_up', 'bronze.customers', '2025-01-05', 1798365255413267, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-01', 1798365250072309, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-02', 1798365250072309, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-03', 1798365246149953, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-04', 1798365250072309, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.plain_keep_after_write', 'bronze.customers', '2025-01-05', 1798365256578384, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-01', 1798365250143413, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-02', 1798365250143413, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-03', 1798365246311130, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-04', 1798365250143413, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.plain_keep_before_write', 'bronze.customers', '2025-01-05', 1798365256600822, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-01', 1798365250134631, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-02', 1798365250134631, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-03', 1798365246340362, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-04', 1798365250134631, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.plain_rebuild_after_write', 'bronze.customers', '2025-01-05', 1798365256592171, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-01', 1798365250448048, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-02', 1798365250448048, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-03', 1798365246366891, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-04', 1798365250448048, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.plain_rebuild_before_write', 'bronze.customers', '2025-01-05', 1798365256609658, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-01', 1798365250495963, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-02', 1798365250495963, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-03', 1798365246432923, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-04', 1798365250495963, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.plain_run_after_write', 'bronze.customers', '2025-01-05', 1798365255433890, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-01', 1798365250469010, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-02', 1798365250469010, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-03', 1798365246522364, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-04', 1798365250469010, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.plain_run_before_write', 'bronze.customers', '2025-01-05', 1798365255668286, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.read_gave_up', 'bronze.customers', '2025-01-01', 1798365250785831, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.read_gave_up', 'bronze.customers', '2025-01-03', 1798365246711019, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.read_gave_up', 'bronze.customers', '2025-01-04', 1798365250785831, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.read_gave_up', 'bronze.customers', '2025-01-05', 1798365255811640, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-01', 1798365250906506, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-02', 1798365250906506, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-03', 1798365246731374, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-04', 1798365250906506, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.read_keep_after_write', 'bronze.customers', '2025-01-05', 1798365256892624, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-01', 1798365250903828, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-02', 1798365250903828, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-03', 1798365246786133, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-04', 1798365250903828, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.read_keep_before_write', 'bronze.customers', '2025-01-05', 1798365256942407, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-01', 1798365250966151, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-02', 1798365250966151, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-03', 1798365246846599, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-04', 1798365250966151, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.read_rebuild_after_write', 'bronze.customers', '2025-01-05', 1798365256909845, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-01', 1798365251410412, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-02', 1798365251410412, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-03', 1798365247149788, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-04', 1798365251410412, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.read_rebuild_before_write', 'bronze.customers', '2025-01-05', 1798365256983819, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-01', 1798365251470086, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-02', 1798365251470086, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-03', 1798365247178844, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-04', 1798365251470086, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.read_run_after_write', 'bronze.customers', '2025-01-05', 1798365255818156, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-01', 1798365251450661, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-02', 1798365251450661, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-03', 1798365247203428, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-04', 1798365251450661, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('analytics.read_run_before_write', 'bronze.customers', '2025-01-05', 1798365255898585, 2, 2, '2026-12-27 09:54:13.821115', '2026-12-27 09:54:13.821115', null, '20261227T095413-67b9b78b0699', 0),
  ('backup__20261227_095412_kept__6d6a901aa260', 'bronze.customers', '2025-01-01', 1798365249513578, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095412_kept__6d6a901aa260', 'bronze.customers', '2025-01-02', 1798365249513578, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095412_kept__6d6a901aa260', 'bronze.customers', '2025-01-03', 1798365245947569, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095412_kept__6d6a901aa260', 'bronze.customers', '2025-01-04', 1798365249513578, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095412_plain_gave_up__644fbff92a65', 'bronze.customers', '2025-01-01', 1798365250027145, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095412_plain_gave_up__644fbff92a65', 'bronze.customers', '2025-01-02', 1798365250027145, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095412_plain_gave_up__644fbff92a65', 'bronze.customers', '2025-01-03', 1798365246159525, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095412_plain_gave_up__644fbff92a65', 'bronze.customers', '2025-01-04', 1798365250027145, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095412_read_gave_up__c6b3ef9a346e', 'bronze.customers', '2025-01-01', 1798365250785831, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095412_read_gave_up__c6b3ef9a346e', 'bronze.customers', '2025-01-02', 1798365250785831, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095412_read_gave_up__c6b3ef9a346e', 'bronze.customers', '2025-01-03', 1798365246711019, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095412_read_gave_up__c6b3ef9a346e', 'bronze.customers', '2025-01-04', 1798365250785831, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095416_plain_keep_after_write__d99f2ca3b5bc', 'bronze.customers', '2025-01-01', 1798365250072309, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095416_plain_keep_after_write__d99f2ca3b5bc', 'bronze.customers', '2025-01-02', 1798365250072309, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095416_plain_keep_after_write__d99f2ca3b5bc', 'bronze.customers', '2025-01-03', 1798365246149953, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095416_plain_keep_after_write__d99f2ca3b5bc', 'bronze.customers', '2025-01-04', 1798365250072309, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095416_plain_keep_before_write__32ad31befff1', 'bronze.customers', '2025-01-01', 1798365250143413, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095416_plain_keep_before_write__32ad31befff1', 'bronze.customers', '2025-01-02', 1798365250143413, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095416_plain_keep_before_write__32ad31befff1', 'bronze.customers', '2025-01-03', 1798365246311130, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095416_plain_keep_before_write__32ad31befff1', 'bronze.customers', '2025-01-04', 1798365250143413, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095416_plain_rebuild_after_write__dcc8395ad954', 'bronze.customers', '2025-01-01', 1798365250134631, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095416_plain_rebuild_after_write__dcc8395ad954', 'bronze.customers', '2025-01-02', 1798365250134631, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095416_plain_rebuild_after_write__dcc8395ad954', 'bronze.customers', '2025-01-03', 1798365246340362, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095416_plain_rebuild_after_write__dcc8395ad954', 'bronze.customers', '2025-01-04', 1798365250134631, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095416_plain_rebuild_before_write__c8675b3282d5', 'bronze.customers', '2025-01-01', 1798365250448048, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095416_plain_rebuild_before_write__c8675b3282d5', 'bronze.customers', '2025-01-02', 1798365250448048, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095416_plain_rebuild_before_write__c8675b3282d5', 'bronze.customers', '2025-01-03', 1798365246366891, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095416_plain_rebuild_before_write__c8675b3282d5', 'bronze.customers', '2025-01-04', 1798365250448048, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095416_read_keep_after_write__d6ff648e47f3', 'bronze.customers', '2025-01-01', 1798365250906506, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095416_read_keep_after_write__d6ff648e47f3', 'bronze.customers', '2025-01-02', 1798365250906506, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095416_read_keep_after_write__d6ff648e47f3', 'bronze.customers', '2025-01-03', 1798365246731374, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095416_read_keep_after_write__d6ff648e47f3', 'bronze.customers', '2025-01-04', 1798365250906506, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095416_read_keep_before_write__fa4412716834', 'bronze.customers', '2025-01-01', 1798365250903828, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095416_read_keep_before_write__fa4412716834', 'bronze.customers', '2025-01-02', 1798365250903828, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095416_read_keep_before_write__fa4412716834', 'bronze.customers', '2025-01-03', 1798365246786133, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095416_read_keep_before_write__fa4412716834', 'bronze.customers', '2025-01-04', 1798365250903828, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd', 'bronze.customers', '2025-01-01', 1798365250966151, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd', 'bronze.customers', '2025-01-02', 1798365250966151, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd', 'bronze.customers', '2025-01-03', 1798365246846599, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd', 'bronze.customers', '2025-01-04', 1798365250966151, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1),
  ('backup__20261227_095416_read_rebuild_before_write__4a733f98912e', 'bronze.customers', '2025-01-01', 1798365251410412, 1, 1, '2026-12-27 09:54:08.930063', '2026-12-27 09:54:08.930063', null, '20261227T095408-82418c8fd26c', 0),
  ('backup__20261227_095416_read_rebuild_before_write__4a733f98912e', 'bronze.customers', '2025-01-02', 1798365251410412, 3, 0, '2026-12-27 09:54:04.008330', '2026-12-27 09:54:04.008330', null, '20261227T095404-ed189a19dbc7', 0),
  ('backup__20261227_095416_read_rebuild_before_write__4a733f98912e', 'bronze.customers', '2025-01-03', 1798365247149788, 2, 2, '2026-12-27 09:54:04.272768', '2026-12-27 09:54:04.272768', null, '20261227T095404-bba760a85346', 0),
  ('backup__20261227_095416_read_rebuild_before_write__4a733f98912e', 'bronze.customers', '2025-01-04', 1798365251410412, 2, 2, '2026-12-27 09:54:08.187398', '2026-12-27 09:54:08.187398', null, '20261227T095408-04ab77783c0d', 1);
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
  ('bronze.customers', '2025-01-01', '20261227T095408-82418c8fd26c', '2026-12-27 09:54:08.930063', 1),
  ('bronze.customers', '2025-01-02', '20261227T095404-ed189a19dbc7', '2026-12-27 09:54:04.008330', 3),
  ('bronze.customers', '2025-01-03', '20261227T095404-bba760a85346', '2026-12-27 09:54:04.272768', 2),
  ('bronze.customers', '2025-01-04', '20261227T095404-8b90ad3f0ff7', '2026-12-27 09:54:04.582815', 3),
  ('bronze.customers', '2025-01-04', '20261227T095408-04ab77783c0d', '2026-12-27 09:54:08.187398', 2),
  ('bronze.customers', '2025-01-05', '20261227T095413-67b9b78b0699', '2026-12-27 09:54:13.821115', 2),
  ('bronze.events', '2025-01-02', '20261227T095404-9320f2e5078b', '2026-12-27 09:54:04.857872', 2),
  ('bronze.events', '2025-01-03', '20261227T095414-f7e987d74371', '2026-12-27 09:54:14.095605', 1);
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
  ('analytics.arrivals', 'model.shop.arrivals', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:05.873755Z","unique_key":["id"],"watched_from_the_start":["bronze.events"],"doubted":false,"noted":{},"feeds":{"bronze.events":{"stem":"arrivals__events__7ced4b017507","by":["id"],"exact":false,"has_keys":false,"has_matched":false,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{"2025-01-03":null}}},"given_up":[],"guarded_since":"2026-12-27T09:54:05.832136Z","followed":{},"last_success":{"at":"2026-12-27T09:54:09.662211Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"e77b9e74-41f0-4b97-941d-505d5d7fe0a5","started":"2026-12-27T09:54:15.123987Z","summary":"stream: no replay is asked for","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.hashed', 'model.shop.hashed', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:05.948253Z","unique_key":["id"],"watched_from_the_start":["bronze.plans"],"doubted":false,"noted":{},"feeds":{"bronze.plans":{"stem":"hashed__plans__16a5e8c6b900","by":["id"],"exact":true,"has_keys":true,"has_matched":false,"stream_identity":null,"hashed":[{"name":"id","data_type":"INTEGER"},{"name":"name","data_type":"VARCHAR"},{"name":"batch_id","data_type":"VARCHAR"}],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:05.843773Z","followed":{},"last_success":{"at":"2026-12-27T09:54:15.293795Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.kept', 'model.shop.kept', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:05.941493Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"kept__customers__8ce8bc465030","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:05.840612Z","followed":{},"last_success":{"at":"2026-12-27T09:54:15.334963Z","summary":"stream: no replay is asked for"},"last_backup":"backup__20261227_095412_kept__6d6a901aa260","claim":null,"open":null}'),
  ('analytics.latest', 'model.shop.latest', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:05.912575Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"latest__customers__cf3db975df4b","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:05.83619Z","followed":{},"last_success":{"at":"2026-12-27T09:54:15.303224Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.permitted', 'model.shop.permitted', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.132885Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.106417Z","followed":{},"last_success":{"at":"2026-12-27T09:54:15.461204Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.plain', 'model.shop.plain', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.13881Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.13749Z","followed":{},"last_success":{"at":"2026-12-27T09:54:15.551129Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.plain_child', 'model.shop.plain_child', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:07.360494Z","unique_key":["id"],"watched_from_the_start":["analytics.plain_gave_up"],"doubted":false,"noted":{},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:07.359955Z","followed":{},"last_success":{"at":"2026-12-27T09:54:16.106923Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":null}'),
  ('analytics.plain_gave_up', 'model.shop.plain_gave_up', 8, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:12.805651Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[{"at":"2026-12-27T09:54:12.960592Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:54:06.156971Z","followed":{},"last_success":{"at":"2026-12-27T09:54:15.666914Z","summary":"ordinary run"},"last_backup":"backup__20261227_095412_plain_gave_up__644fbff92a65","claim":null,"open":null}'),
  ('analytics.plain_keep_after_write', 'model.shop.plain_keep_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.149635Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.147378Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.32746Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"20317854-18ed-473c-ac1b-cb2e089d3664","started":"2026-12-27T09:54:16.56323Z","summary":"built from scratch","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":null,"had_table":true,"rows_before":7,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"batch_id","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"backup__20261227_095416_plain_keep_after_write__d99f2ca3b5bc"}}'),
  ('analytics.plain_keep_before_write', 'model.shop.plain_keep_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.310833Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.310196Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.428904Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"20317854-18ed-473c-ac1b-cb2e089d3664","started":"2026-12-27T09:54:16.581507Z","summary":"built from scratch","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":null,"had_table":true,"rows_before":7,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"batch_id","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"backup__20261227_095416_plain_keep_before_write__32ad31befff1"}}'),
  ('analytics.plain_rebuild_after_write', 'model.shop.plain_rebuild_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.340024Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.339085Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.363489Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"20317854-18ed-473c-ac1b-cb2e089d3664","started":"2026-12-27T09:54:16.575553Z","summary":"built from scratch","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":null,"had_table":true,"rows_before":7,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"backup__20261227_095416_plain_rebuild_after_write__dcc8395ad954"}}'),
  ('analytics.plain_rebuild_before_write', 'model.shop.plain_rebuild_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.366444Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.359954Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.643434Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"20317854-18ed-473c-ac1b-cb2e089d3664","started":"2026-12-27T09:54:16.57518Z","summary":"built from scratch","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":{"replaces":null,"had_table":true,"rows_before":7,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"backup__20261227_095416_plain_rebuild_before_write__c8675b3282d5"}}'),
  ('analytics.plain_run_after_write', 'model.shop.plain_run_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.432516Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.427596Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.728551Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"e77b9e74-41f0-4b97-941d-505d5d7fe0a5","started":"2026-12-27T09:54:15.433377Z","summary":"ordinary run","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.plain_run_before_write', 'model.shop.plain_run_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.52191Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{"bronze.customers":"221df17ae5a1"},"feeds":{},"given_up":[],"guarded_since":"2026-12-27T09:54:06.515556Z","followed":{},"last_success":{"at":"2026-12-27T09:54:10.655057Z","summary":"ordinary run"},"last_backup":null,"claim":null,"open":{"invocation":"e77b9e74-41f0-4b97-941d-505d5d7fe0a5","started":"2026-12-27T09:54:15.667862Z","summary":"ordinary run","unique_key":["id"],"counted":["bronze.customers"],"followed":{},"request":null,"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.read_child', 'model.shop.read_child', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:07.459604Z","unique_key":["id"],"watched_from_the_start":["analytics.read_gave_up"],"doubted":false,"noted":{},"feeds":{"analytics.read_gave_up":{"stem":"read_child__read_gave_up__891f0d7cea70","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[{"at":"2026-12-27T09:54:16.181851Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:54:07.396909Z","followed":{"analytics.read_gave_up":"2026-12-27T09:54:13.396519Z"},"last_success":{"at":"2026-12-27T09:54:16.181851Z","summary":"stream: no replay is asked for"},"last_backup":"backup__20261227_095416_read_child__e7d6e6272dcc","claim":null,"open":null}'),
  ('analytics.read_gave_up', 'model.shop.read_gave_up', 9, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:12.937685Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_gave_up__customers__e5d00392a84f","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[{"at":"2026-12-27T09:54:13.396519Z","source":"crm.customers","batches":{"2025-01-02":3}}],"guarded_since":"2026-12-27T09:54:06.591559Z","followed":{},"last_success":{"at":"2026-12-27T09:54:15.953903Z","summary":"stream: no replay is asked for"},"last_backup":"backup__20261227_095412_read_gave_up__c6b3ef9a346e","claim":null,"open":null}'),
  ('analytics.read_keep_after_write', 'model.shop.read_keep_after_write', 6, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.723757Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_keep_after_write__customers__a30934c3eec7","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.621494Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.186589Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"20317854-18ed-473c-ac1b-cb2e089d3664","started":"2026-12-27T09:54:16.828709Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["bronze.customers"],"scratch":{"replaces":null,"had_table":true,"rows_before":6,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"batch_id","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"backup__20261227_095416_read_keep_after_write__d6ff648e47f3"}}'),
  ('analytics.read_keep_before_write', 'model.shop.read_keep_before_write', 6, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.763016Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_keep_before_write__customers__822583d0eeac","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.666092Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.180937Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"20317854-18ed-473c-ac1b-cb2e089d3664","started":"2026-12-27T09:54:16.87039Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["bronze.customers"],"scratch":{"replaces":null,"had_table":true,"rows_before":6,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":false,"is_enforced":true,"keep":{"batch_column":"batch_id","batches":["2025-01-02"],"unique_key":["id"]}},"loses":{},"spends_permit":false,"backup":"backup__20261227_095416_read_keep_before_write__fa4412716834"}}'),
  ('analytics.read_rebuild_after_write', 'model.shop.read_rebuild_after_write', 6, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:06.807318Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_rebuild_after_write__customers__d374e5fe6af5","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.704224Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.287018Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"20317854-18ed-473c-ac1b-cb2e089d3664","started":"2026-12-27T09:54:16.838643Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["bronze.customers"],"scratch":{"replaces":null,"had_table":true,"rows_before":6,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"backup__20261227_095416_read_rebuild_after_write__5a3e63cffefd"}}'),
  ('analytics.read_rebuild_before_write', 'model.shop.read_rebuild_before_write', 6, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:07.128259Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_rebuild_before_write__customers__52dcf6e1665c","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.939804Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.713532Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"20317854-18ed-473c-ac1b-cb2e089d3664","started":"2026-12-27T09:54:16.882126Z","summary":"history: the table is being rebuilt","unique_key":["id"],"counted":[],"followed":{},"request":null,"served":null,"marked":["bronze.customers"],"scratch":{"replaces":null,"had_table":true,"rows_before":6,"inputs":["bronze.customers"],"partial":false,"is_empty":false,"retires":false,"forgets_missing":true,"is_enforced":true,"keep":null},"loses":{"crm.customers":{"2025-01-02":3}},"spends_permit":true,"backup":"backup__20261227_095416_read_rebuild_before_write__4a733f98912e"}}'),
  ('analytics.read_run_after_write', 'model.shop.read_run_after_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:07.170822Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_run_after_write__customers__ae2ccaf315ed","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.973947Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.814748Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"e77b9e74-41f0-4b97-941d-505d5d7fe0a5","started":"2026-12-27T09:54:15.789298Z","summary":"history: ADHOC_RUN_TIME asks for a replay from 2025-01-01 00:00:00 UTC until 2999-01-01 00:00:00 UTC","unique_key":["id"],"counted":[],"followed":{},"request":{"from":"2025-01-01T00:00:00Z","until":"2999-01-01T00:00:00Z","row":"shop.analytics.read_run_after_write"},"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.read_run_before_write', 'model.shop.read_run_before_write', 5, True, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:07.180405Z","unique_key":["id"],"watched_from_the_start":["bronze.customers"],"doubted":false,"noted":{},"feeds":{"bronze.customers":{"stem":"read_run_before_write__customers__2f9616aea93a","by":["id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:06.982001Z","followed":{},"last_success":{"at":"2026-12-27T09:54:11.73542Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":{"invocation":"e77b9e74-41f0-4b97-941d-505d5d7fe0a5","started":"2026-12-27T09:54:15.881721Z","summary":"history: ADHOC_RUN_TIME asks for a replay from 2025-01-01 00:00:00 UTC","unique_key":["id"],"counted":[],"followed":{},"request":{"from":"2025-01-01T00:00:00Z","until":null,"row":"shop.analytics.read_run_before_write"},"served":null,"marked":[],"scratch":null,"loses":{},"spends_permit":false,"backup":null}}'),
  ('analytics.totals', 'model.shop.totals', 6, False, False, null, '{"built":true,"target":"shop.analytics","built_at":"2026-12-27T09:54:07.326171Z","unique_key":["batch_id"],"watched_from_the_start":["analytics.latest"],"doubted":false,"noted":{},"feeds":{"analytics.latest":{"stem":"totals__latest__5c27ee2cb18e","by":["batch_id"],"exact":true,"has_keys":true,"has_matched":true,"stream_identity":null,"hashed":[],"recheck":false,"arrivals":{}}},"given_up":[],"guarded_since":"2026-12-27T09:54:07.215992Z","followed":{},"last_success":{"at":"2026-12-27T09:54:16.060899Z","summary":"stream: no replay is asked for"},"last_backup":null,"claim":null,"open":null}');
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
  ('6a82355f893b', 'analytics.read_rebuild_after_write', 'model.shop.read_rebuild_after_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:12.482846', '2026-12-28 09:54:12.482846', null),
  ('7298bd7a2e5a', 'analytics.plain_gave_up', 'model.shop.plain_gave_up', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:12.472912', '2026-12-28 09:54:12.472912', '2026-12-27 09:54:12.955779'),
  ('7ff3ef0d85ed', 'analytics.read_rebuild_before_write', 'model.shop.read_rebuild_before_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:12.484993', '2026-12-28 09:54:12.484993', null),
  ('a83e97ee07a0', 'analytics.plain_rebuild_after_write', 'model.shop.plain_rebuild_after_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:12.475971', '2026-12-28 09:54:12.475971', null),
  ('f027a3387ef4', 'analytics.read_gave_up', 'model.shop.read_gave_up', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:12.480721', '2026-12-28 09:54:12.480721', '2026-12-27 09:54:13.392352'),
  ('f103ef958f92', 'analytics.permitted', 'model.shop.permitted', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:12.467818', '2026-12-28 09:54:12.467818', null),
  ('f1399e10def9', 'analytics.plain_rebuild_before_write', 'model.shop.plain_rebuild_before_write', '{"batches":{"crm.customers":{"2025-01-02":3}},"rules":{}}', 'select case when (select count(*) >= 5 and count(distinct "batch_id") >= 3 from "shop"."bronze"."customers" where "batch_id" in (''2025-01-01'', ''2025-01-03'', ''2025-01-04'')) and true then ''valid'' else ''outdated'' end', 'tester', 'January was test data', '2026-12-27 09:54:12.478624', '2026-12-28 09:54:12.478624', null);
create table analytics_bronzeguard.purge_log (input_key varchar not null, batch varchar not null, batch_rows bigint not null, purged_at timestamp);
insert into analytics_bronzeguard.purge_log values
  ('bronze.customers', '2025-01-02', 3, '2026-12-27 09:54:08.576341');
create table analytics_bronzeguard.state_format (version integer);
insert into analytics_bronzeguard.state_format values
  (1);

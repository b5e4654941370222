drop table if exists pgbench_accounts, pgbench_branches, pgbench_history, pgbench_tellers
create table pgbench_history(tid int,bid int,aid    int,delta int,mtime timestamp,filler char(22))
create table pgbench_tellers(tid int not null,bid int,tbalance int,filler char(84)) with (fillfactor=100)
create table pgbench_accounts(aid    int not null,bid int,abalance int,filler char(84)) with (fillfactor=100)
create table pgbench_branches(bid int not null,bbalance int,filler char(88)) with (fillfactor=100)
begin
truncate table pgbench_accounts, pgbench_branches, pgbench_history, pgbench_tellers
insert into pgbench_branches(bid,bbalance) values(1,0)
insert into pgbench_tellers(tid,bid,tbalance) select tid, (tid - 1) / 10 + 1, 0 from generate_series(1, 10) as tid
copy pgbench_accounts FROM STDIN with (freeze on)
1	1	0	
2	1	0	
\.
insert into pgbench_accounts(aid,bid,abalance,filler) select aid, (aid - 1) / 100000 + 1, 0, '' from generate_series(3, 5000) as aid
commit
vacuum analyze pgbench_branches
alter table pgbench_branches add primary key (bid)
alter table pgbench_tellers add primary key (tid)
alter table pgbench_accounts add primary key (aid)
select count(*) from pgbench_branches
truncate pgbench_history
BEGIN
UPDATE pgbench_accounts SET abalance = abalance + -77 WHERE aid = 4321
SELECT abalance FROM pgbench_accounts WHERE aid = 4321
UPDATE pgbench_tellers SET tbalance = tbalance + -77 WHERE tid = 3
UPDATE pgbench_branches SET bbalance = bbalance + -77 WHERE bid = 1
INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (3, 1, 4321, -77, CURRENT_TIMESTAMP)
END
SELECT count(*), sum(abalance), min(aid), max(filler) FROM pgbench_accounts
SELECT tid, bid, aid, delta, mtime <= now(), filler FROM pgbench_history

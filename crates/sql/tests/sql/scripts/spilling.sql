-- With this little memory, every sort, group and hash table below spills.
SET work_mem = '64kB'
CREATE TABLE big (a int, b int, s text)
INSERT INTO big SELECT i * 7919 % 12007, nullif(i % 3000, 0), repeat('x', i % 40) || i FROM generate_series(1, 12000) i
SELECT * FROM big ORDER BY b DESC, s
SELECT * FROM big ORDER BY s LIMIT 5 OFFSET 3000
SELECT b, count(*), sum(a), max(s), count(DISTINCT a % 3) FROM big GROUP BY b
SELECT count(DISTINCT s), count(DISTINCT b), sum(DISTINCT a / 2) FILTER (WHERE b > 9), count(*) FROM big
SELECT a % 3, count(DISTINCT s), avg(DISTINCT b), max(s) FROM big GROUP BY 1
SELECT greatest(a, 6000), count(DISTINCT s), count(DISTINCT b) FROM big GROUP BY 1
SELECT least(a, 6000), count(DISTINCT s) FROM (SELECT * FROM big ORDER BY a) s GROUP BY 1
SELECT DISTINCT s FROM big
SELECT x.a, y.s FROM big x JOIN big y ON x.b = y.a
SELECT x.a, y.s FROM big x FULL JOIN big y ON x.b = y.b + 1500 AND x.a < y.a
SELECT a FROM big x WHERE NOT EXISTS (SELECT FROM big y WHERE y.b = x.a AND y.s > x.s)
SELECT s FROM big EXCEPT SELECT 'x' || a FROM big
CREATE INDEX ON big (s)
ALTER TABLE big ADD PRIMARY KEY (a)
UPDATE big SET s = s || 'y' RETURNING *
SELECT * FROM big WHERE s > 'xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'

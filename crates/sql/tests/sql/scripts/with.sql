CREATE TABLE ward (id int PRIMARY KEY, name text, floor smallint, tags text[])
CREATE TABLE visit (id bigint PRIMARY KEY, ward int, cost numeric(8, 2), day date, score float8)
INSERT INTO ward VALUES (1, 'north', 1, '{a,b}'), (2, 'south', 1, '{b}'), (3, 'east', NULL, '{}'), (4, NULL, 2, NULL)
INSERT INTO visit SELECT i, nullif(i % 6, 3), nullif(i % 9, 4) * 1.25, CASE WHEN i % 7 > 0 THEN DATE '2024-01-01' + i % 11 END, i % 5 / 4.0 FROM generate_series(1, 40) i

WITH r AS (SELECT random() x) SELECT a.x = b.x FROM r a, r b
WITH r AS (SELECT (SELECT random()) x) SELECT a.x = b.x FROM r a, r b
WITH r AS (SELECT random() x) SELECT count(DISTINCT (SELECT x FROM r WHERE w.id > 0)) FROM ward w
WITH r AS (SELECT random() x) SELECT count(DISTINCT y) FROM ward w, LATERAL (SELECT x AS y FROM r WHERE w.id > 0) s
WITH t AS (SELECT ward, sum(cost) s FROM visit GROUP BY ward) SELECT ward FROM t WHERE s = (SELECT max(s) FROM t)
WITH t AS MATERIALIZED (SELECT id, id FROM visit WHERE id > 1) SELECT * FROM t a (x, y) WHERE 1 / (x - 1) > 0
WITH t AS NOT MATERIALIZED (SELECT count(*) FROM visit) SELECT * FROM t a, t b
WITH a AS (SELECT count(*) n FROM ward), b AS (TABLE a), c AS (SELECT n + 1 FROM b) SELECT * FROM a, b, b b2, c
WITH a (x) AS (SELECT count(*) FROM ward), b (y) AS (TABLE a) SELECT x, y, c.y FROM b, a, b c (y) WHERE c.y > 0
SELECT id, (WITH t AS (SELECT count(*) n FROM visit WHERE ward = w.id) SELECT a.n + b.n FROM t a, t b) FROM ward w
WITH a AS (SELECT count(*) x, max(id) y FROM visit), b AS (SELECT y FROM a) SELECT * FROM b, b c
WITH a AS (SELECT max(id) n FROM visit), b AS (DELETE FROM ward WHERE id IN (TABLE a)) SELECT 1
WITH unused AS (SELECT 1 / (id - id) FROM ward) SELECT 1

-- Recursion
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 100) SELECT sum(n) FROM t
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT * FROM t LIMIT 5
WITH RECURSIVE t (n) AS (SELECT 1 UNION SELECT (n * 2) % 7 FROM t) SELECT * FROM t a, t b
WITH RECURSIVE t AS (SELECT id, ARRAY[id] AS path FROM visit WHERE id = 1 UNION ALL SELECT v.id, path || v.id FROM t JOIN visit v ON v.id / 2 = t.id) SELECT * FROM t
WITH RECURSIVE t (n) AS (SELECT 40::bigint UNION SELECT v.id / 2 FROM visit v, t WHERE v.id = n) TABLE t
WITH RECURSIVE t (s) AS (SELECT 'a' UNION ALL SELECT s || 'b' FROM t WHERE length(s) < 4) TABLE t
WITH RECURSIVE t (n) AS (SELECT min(ward) FROM visit UNION ALL SELECT (SELECT min(ward) FROM visit WHERE ward > n) FROM t WHERE n IS NOT NULL) TABLE t
WITH RECURSIVE a AS (TABLE b), b (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM b WHERE n < 3), c AS (SELECT 1 UNION SELECT 2 ORDER BY 1 LIMIT 1) SELECT * FROM a, c
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL (WITH u AS (TABLE t) SELECT n + 1 FROM u WHERE n < 3)) TABLE t
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT m FROM ward w, LATERAL (SELECT n + 1 AS m FROM t WHERE n = w.id) s) TABLE t
SELECT id, (WITH RECURSIVE t (n) AS (SELECT w.id UNION ALL SELECT n - 1 FROM t WHERE n > 0) SELECT sum(n) FROM t) FROM ward w
WITH RECURSIVE t (n) AS (TABLE t) TABLE t
WITH RECURSIVE t (n) AS (SELECT n FROM t UNION SELECT 1) TABLE t
WITH RECURSIVE t (n) AS (SELECT 1 UNION SELECT a.n FROM t a, t b) TABLE t
WITH RECURSIVE t (n) AS (SELECT 1 UNION SELECT (SELECT n FROM t)) TABLE t
WITH RECURSIVE t (n) AS (SELECT 1 UNION SELECT n FROM ward LEFT JOIN t ON true) TABLE t
WITH RECURSIVE t (n) AS (SELECT 1 UNION SELECT max(n) FROM t) TABLE t
WITH RECURSIVE t (n) AS (SELECT 1 UNION SELECT n + 0.5 FROM t) TABLE t
WITH RECURSIVE t (n) AS (SELECT 1 UNION SELECT n FROM t LIMIT 1) TABLE t
WITH RECURSIVE x (n) AS (SELECT 1 UNION ALL TABLE y), y (n) AS (SELECT 1 UNION ALL TABLE x) TABLE x

-- Changes
WITH gone AS (DELETE FROM visit WHERE id > 38 RETURNING *) SELECT count(*), (SELECT count(*) FROM visit) FROM gone
WITH a AS (UPDATE ward SET floor = 7 WHERE id = 1), b AS (INSERT INTO ward (id) VALUES (5) RETURNING id) SELECT floor FROM ward WHERE id = 1
WITH moved AS (DELETE FROM visit WHERE id > 36 RETURNING id) INSERT INTO ward (id) SELECT id FROM moved RETURNING id
WITH next AS (SELECT id FROM visit ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED) UPDATE visit SET score = 9 FROM next WHERE visit.id = next.id RETURNING visit.id
SELECT id, floor FROM ward
WITH a AS (DELETE FROM ward) TABLE a
SELECT * FROM (WITH a AS (DELETE FROM ward RETURNING id) TABLE a) s
BEGIN READ ONLY
WITH a AS (DELETE FROM ward) SELECT 1
ROLLBACK

-- Past memory
SET work_mem = '64kB'
WITH t AS MATERIALIZED (SELECT i, repeat('x', 40) s FROM generate_series(1, 6000) i) SELECT count(*), max(a.s), sum(b.i) FROM t a JOIN t b ON a.i = b.i + 1
WITH RECURSIVE t (n, i) AS (SELECT 0, i FROM generate_series(1, 9000) i UNION ALL SELECT n + 1, i FROM t WHERE n < 2) SELECT count(*), sum(n * i) FROM t
WITH a AS (SELECT nullif(i / 1500, 2) k, i FROM generate_series(1, 3100) i), b AS (SELECT k + 1 k, i FROM a) SELECT count(*), count(b.i) FROM a LEFT JOIN (SELECT * FROM b WHERE i % 300 = 0 UNION ALL SELECT k + 9, i FROM b) b ON a.k = b.k AND a.i % 2 = 0
WITH a AS (SELECT nullif(i / 1500, 2) k, i FROM generate_series(1, 3100) i) SELECT count(*) FROM a WHERE NOT EXISTS (SELECT FROM a b WHERE b.k = a.k + 1 AND b.i % 2 = 0 AND a.i > 0)

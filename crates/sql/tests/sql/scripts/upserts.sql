CREATE TABLE t (id int PRIMARY KEY, name text, live bool DEFAULT true, n int DEFAULT 0 CONSTRAINT small CHECK (n < 99))
CREATE UNIQUE INDEX ON t (lower(name)) WHERE live
CREATE UNIQUE INDEX ON t ((100 / n)) WHERE n > 10
INSERT INTO t VALUES (1, 'Ann', true), (2, 'ann', false), (3, 'Bo', true)
INSERT INTO t VALUES (4, 'ANN')
UPDATE t SET live = true
INSERT INTO t VALUES (4, 'ANN') ON CONFLICT (lower(name)) DO NOTHING
INSERT INTO t VALUES (4, 'ANN') ON CONFLICT (upper(name)) WHERE live DO NOTHING
INSERT INTO t VALUES (4, 'ANN'), (5, 'Cy'), (6, 'cy') ON CONFLICT (lower(name)) WHERE live DO NOTHING RETURNING *
INSERT INTO t AS x VALUES (7, 'Di'), (8, 'BO'), (9, 'Ed'), (10, 'CY') ON CONFLICT (lower(name)) WHERE live = true AND n < 5 DO UPDATE SET n = x.n + excluded.id WHERE x.id < 5 RETURNING *
INSERT INTO t VALUES (11, 'ann', false) ON CONFLICT (lower(name)) WHERE live DO UPDATE SET n = 1 RETURNING *
INSERT INTO t VALUES (12, 'Fay'), (13, 'fay') ON CONFLICT (lower(name)) WHERE live DO UPDATE SET name = excluded.name
INSERT INTO t VALUES (12, 'ann'), (13, 'ann') ON CONFLICT (lower(name)) WHERE live DO UPDATE SET live = false RETURNING *
INSERT INTO t (id, n) VALUES (14, 50), (15, 49) ON CONFLICT ((100 / n)) WHERE n >= 20 DO NOTHING RETURNING id
INSERT INTO t (id, n) VALUES (15, 49) ON CONFLICT ((100 / n)) WHERE n >= 10 DO NOTHING
INSERT INTO t (id) VALUES (1) ON CONFLICT (id) WHERE n > 0 DO UPDATE SET (name, n) = (SELECT 'x', excluded.id + 1) RETURNING *
INSERT INTO t (id) VALUES (1) ON CONFLICT ON CONSTRAINT t_pkey DO UPDATE SET id = 100 RETURNING *
INSERT INTO t (id) VALUES (1) ON CONFLICT ON CONSTRAINT small DO NOTHING
INSERT INTO t (id) VALUES (1) ON CONFLICT ON CONSTRAINT t_lower_idx DO NOTHING
INSERT INTO t (id) VALUES (1) ON CONFLICT (nothing) DO NOTHING
INSERT INTO t (id, n) VALUES (2, 200) ON CONFLICT DO NOTHING
INSERT INTO t (id) SELECT n % 700 FROM generate_series(1, 3000) n ON CONFLICT DO NOTHING
INSERT INTO t (id) SELECT generate_series(500, 3000) ON CONFLICT (id) DO UPDATE SET n = t.n + 1
SELECT count(*), sum(n) FROM t
DELETE FROM t WHERE name = 'Bo'
INSERT INTO t VALUES (3, 'bo')
SELECT id FROM t WHERE lower(name) = 'ann' AND live
SELECT id FROM t WHERE lower(name) = 'ann'
-- NULLS NOT DISTINCT.
CREATE TABLE u (a int, b int, n int, UNIQUE NULLS NOT DISTINCT (a, b))
INSERT INTO u VALUES (1, NULL, 0), (NULL, NULL, 0)
INSERT INTO u VALUES (1, NULL, 0)
INSERT INTO u VALUES (NULL, NULL, 0) ON CONFLICT (b, a) DO UPDATE SET n = 1 RETURNING *
UPDATE u SET a = NULL
SELECT * FROM u WHERE a = 1
-- Keys may shift in the order that the rows were written in, over many batches.
CREATE TABLE s (id int PRIMARY KEY, u int UNIQUE, v int)
CREATE INDEX ON s (v)
INSERT INTO s SELECT n, n, 0 FROM generate_series(3000, 1, -1) n
UPDATE s SET id = id + 1, u = u + 1
UPDATE s SET id = least(id + 1, 3001)
SELECT count(*), min(id), max(u) FROM s WHERE v = 0

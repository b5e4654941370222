CREATE TABLE t (id int PRIMARY KEY, code varchar(3) UNIQUE, n int NOT NULL DEFAULT 7 CHECK (n >= 0), note text DEFAULT 'a' || 'b')
CREATE INDEX ON t (n)
INSERT INTO t VALUES (1, 'a'), (2, NULL), (3, NULL) RETURNING *
INSERT INTO t (n, id, code) VALUES (DEFAULT, 4, 'd'), (1.6, '5', 5) RETURNING id + n AS sum, code
INSERT INTO t SELECT id + 10, NULL, '3' FROM t
INSERT INTO t VALUES (1)
INSERT INTO t VALUES (6, 'x'), (7, 'x')
INSERT INTO t VALUES (6, 'long')
INSERT INTO t VALUES (6, 'x', NULL)
INSERT INTO t VALUES (6, 'x', -1)
INSERT INTO t VALUES (true)
INSERT INTO t (id) VALUES (6, 'x')
INSERT INTO t (id, id) VALUES (6, 6)
INSERT INTO t (nothing) VALUES (6)
INSERT INTO t DEFAULT VALUES
SELECT * FROM t
UPDATE t SET n = n + 1, note = DEFAULT WHERE n = 7 RETURNING id, n
UPDATE t SET id = id + 100 WHERE id > 10
UPDATE t SET (code, n) = ('z', id) WHERE code = 'a'
UPDATE t SET code = 'z' WHERE id = 2
UPDATE t SET id = 1 WHERE id = 2
UPDATE t SET n = -1
UPDATE t SET n = 1, n = 2
UPDATE t SET n = (SELECT max(id) FROM t) + n WHERE id IN (SELECT id - 110 FROM t) AND id > 3
UPDATE t AS x SET note = o.label FROM (VALUES (1, 'p'), (1, 'p'), (2, 'q')) o (id, label) WHERE o.id = x.id RETURNING x.note, o.id
SELECT id FROM t WHERE n = 8
SELECT id FROM t WHERE n = 3
SELECT id FROM t WHERE code IN ('a', 'z')
DELETE FROM t WHERE n = 3 AND id > 113 RETURNING *
DELETE FROM t USING t other WHERE t.id = other.id + 110 AND other.code = 'z' RETURNING t.id, other.id
SELECT * FROM t WHERE n >= 0
INSERT INTO t VALUES (1, 'q'), (20, 'z'), (21, 'w'), (21, 'v') ON CONFLICT DO NOTHING RETURNING id
INSERT INTO t VALUES (22, 'z') ON CONFLICT (id) DO NOTHING
INSERT INTO t VALUES (1, 'k', 5), (23, 'l', 5) ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n, code = excluded.code RETURNING *
INSERT INTO t VALUES (24, 'l') ON CONFLICT ON CONSTRAINT t_code_key DO UPDATE SET id = excluded.id WHERE t.n = 5
INSERT INTO t VALUES (25, 'l') ON CONFLICT (code) DO UPDATE SET id = excluded.id WHERE t.n = 6
INSERT INTO t VALUES (30), (30) ON CONFLICT (id) DO UPDATE SET n = 0
INSERT INTO t VALUES (30) ON CONFLICT (n) DO NOTHING
SELECT * FROM t
DELETE FROM t
SELECT count(*) FROM t WHERE n >= 0

CREATE TABLE heap (a int, b text)
CREATE INDEX ON heap (b)
INSERT INTO heap VALUES (5, 'x'), (5, 'x'), (NULL, 'y'), (2, NULL), (9, 'z')
INSERT INTO heap DEFAULT VALUES
INSERT INTO heap SELECT * FROM heap
UPDATE heap SET b = b || a WHERE b = 'x'
DELETE FROM heap WHERE b = 'y'
SELECT * FROM heap
SELECT * FROM heap WHERE b > 'x'
SELECT * FROM heap WHERE a = 9 FOR UPDATE
SELECT count(*) FROM heap FOR UPDATE

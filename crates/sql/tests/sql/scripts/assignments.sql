CREATE TABLE t (id int PRIMARY KEY, a int[], m varchar(2)[], j jsonb, n int DEFAULT 5)
INSERT INTO t VALUES (1, '{1,2,3}', '{{a,b},{c,d}}', '{"a": [1, {"b": 2}], "s": 1}'), (2, NULL, '{}', NULL)
UPDATE t SET (n, id) = (SELECT count(*), t.id + 10 FROM t u WHERE u.id <= t.id) RETURNING id, n
UPDATE t SET (n, a[1]) = (SELECT 1, 2 WHERE false) RETURNING n, a
UPDATE t SET (n, id) = (SELECT 1, id FROM t)
UPDATE t SET (n, id) = (SELECT 1)
UPDATE t SET (n, id) = ROW(DEFAULT, id - 10) RETURNING id, n
UPDATE t SET a[2] = '7', a[5] = a[2], a[-1] = 0.6 RETURNING a
UPDATE t SET a[1] = 1, a = NULL
UPDATE t SET a[1] = DEFAULT
UPDATE t SET a[NULL] = 1
UPDATE t SET a[1][1] = 1
UPDATE t SET a[1] = true
UPDATE t SET n[1] = 1
UPDATE t SET a[2000000000] = 1
UPDATE t SET a[0:1] = '{8,9,10}', a[4:] = ARRAY[4, 5] RETURNING a
UPDATE t SET a[7:8] = NULL RETURNING a
UPDATE t SET a[1:3] = '{1}'
UPDATE t SET a[3:1] = '{1}'
UPDATE t SET m[:1] = '{x,y}'
UPDATE t SET m[2][1] = 'x' RETURNING m
UPDATE t SET m[2][1] = 'long'
UPDATE t SET m[3][1] = 'x'
UPDATE t SET m[2][2:2] = '{p,q}', m[1:1] = '{r,s}' WHERE id = 1 RETURNING m
UPDATE t SET j['a'][1]['c'] = '3', j['new'][2]['k'] = 'true', j['z'] = NULL RETURNING j
UPDATE t SET j['a'][-1] = '0', j['a'][4] = to_jsonb(id) RETURNING j
UPDATE t SET j['a'][-9] = '0'
UPDATE t SET j['a']['x'] = '0'
UPDATE t SET j['s']['x'] = '0' WHERE id = 1
UPDATE t SET j[NULL] = '0'
UPDATE t SET j['a'] = 1
UPDATE t SET j[1:2] = '0'
UPDATE t SET j = NULL
UPDATE t SET j[id] = '0' RETURNING j
-- Changes in WITH see one snapshot, and run whether they are read or not.
CREATE TABLE w (id int PRIMARY KEY, n int UNIQUE)
INSERT INTO w VALUES (1, 1), (2, 2), (3, 3)
WITH gone AS (DELETE FROM w WHERE id = 1 RETURNING *) INSERT INTO w SELECT id, n + 10 FROM gone RETURNING *
WITH more AS (INSERT INTO w VALUES (4, 4)) SELECT count(*) FROM w
WITH u AS (UPDATE w SET n = n + 100 WHERE id < 3) UPDATE w SET n = -n WHERE id > 1 RETURNING *
SELECT * FROM w
WITH u AS (UPDATE w SET n = n + 100 WHERE id = 2 RETURNING id) DELETE FROM w WHERE id <= (SELECT id FROM u) RETURNING *
WITH u AS (UPDATE w SET n = 0 WHERE id = 2 RETURNING id) INSERT INTO w SELECT id FROM u ON CONFLICT (id) DO UPDATE SET n = 1
SELECT * FROM w WHERE n > -100
-- MERGE.
CREATE TABLE stock (item int PRIMARY KEY, n int NOT NULL DEFAULT 1, id int GENERATED ALWAYS AS IDENTITY)
INSERT INTO stock VALUES (1, 5), (2, 5), (3, 5)
MERGE INTO stock s USING (VALUES (1, -5), (2, 1), (3, 0), (4, 2), (5, -1)) d (item, n) ON s.item = d.item WHEN MATCHED AND s.n + d.n = 0 THEN DELETE WHEN MATCHED AND d.n = 0 THEN DO NOTHING WHEN NOT MATCHED AND n > 0 THEN INSERT VALUES (item, n) WHEN MATCHED THEN UPDATE SET n = s.n + d.n
SELECT * FROM stock
MERGE INTO stock USING (VALUES (2), (2)) d (i) ON item = i WHEN MATCHED THEN UPDATE SET n = 0
MERGE INTO stock USING (VALUES (2, true), (2, false)) d (i, b) ON item = i WHEN MATCHED AND b THEN DELETE WHEN MATCHED THEN UPDATE SET n = 0
MERGE INTO stock USING (VALUES (2), (2)) d (i) ON item = i WHEN MATCHED THEN DO NOTHING
MERGE INTO stock USING (VALUES (9), (9)) d (i) ON item = i WHEN NOT MATCHED THEN INSERT VALUES (i)
MERGE INTO stock USING w ON false WHEN NOT MATCHED THEN INSERT DEFAULT VALUES
MERGE INTO stock USING w ON false WHEN NOT MATCHED THEN INSERT VALUES (item)
MERGE INTO stock USING w ON true WHEN MATCHED THEN DELETE WHEN MATCHED AND w.n > 0 THEN DELETE
WITH d AS (SELECT 7 AS i) MERGE INTO stock USING d ON item = i WHEN NOT MATCHED THEN INSERT (item, id) OVERRIDING SYSTEM VALUE VALUES (i, 70)
SELECT * FROM stock
-- A view of one table can be changed.
CREATE TABLE base (id int PRIMARY KEY, n int DEFAULT 7, hidden text DEFAULT 'h')
CREATE VIEW odd AS SELECT n AS amount, id AS key, n * 2 AS twice FROM base WHERE id % 2 = 1 ORDER BY n
CREATE VIEW large AS SELECT key, amount, twice + (SELECT count(*) FROM w) AS more FROM odd WHERE twice > 10
INSERT INTO odd VALUES (1, 1), (2, 2), (DEFAULT, 3) RETURNING *
INSERT INTO odd VALUES (1, 5, 2)
INSERT INTO odd (hidden) VALUES ('x')
INSERT INTO large (key) SELECT 5 RETURNING large.*
INSERT INTO odd AS o VALUES (4, 1) ON CONFLICT (key) DO UPDATE SET amount = o.twice + excluded.twice RETURNING *
UPDATE large SET amount = more WHERE more > 0 RETURNING *
UPDATE odd SET twice = 1
UPDATE odd o SET amount = base.n FROM base WHERE base.id = o.key + 1
DELETE FROM large WHERE key < 5 RETURNING key
SELECT * FROM base
CREATE VIEW total AS SELECT sum(n) AS n FROM base
UPDATE total SET n = 1
COPY odd TO STDOUT

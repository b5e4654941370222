CREATE TABLE p (id int PRIMARY KEY, code text UNIQUE, n int)
CREATE TABLE c (id int PRIMARY KEY, p bigint REFERENCES p, code varchar(3) REFERENCES p (code) ON UPDATE CASCADE ON DELETE SET NULL)
INSERT INTO p VALUES (1, 'a', 0), (2, 'b', 0), (3, NULL, 0)
INSERT INTO c VALUES (1, 1, 'b'), (2, NULL, NULL), (3, 1, 'a')
INSERT INTO c VALUES (4, 9, NULL)
INSERT INTO c VALUES (4, 5000000000, NULL)
INSERT INTO c VALUES (4, 1, 'z')
UPDATE c SET p = 9 WHERE id = 2
UPDATE c SET p = 3, id = 20 WHERE id = 2
COPY c FROM STDIN
5	2	a
6	7	a
\.
UPDATE p SET n = 1, id = id
UPDATE p SET id = 10 WHERE id = 1
DELETE FROM p WHERE id = 3
UPDATE p SET code = code || 'x' RETURNING *
UPDATE p SET code = code || 'long'
SELECT * FROM c
DELETE FROM p WHERE id = 2 RETURNING *
UPDATE p SET code = NULL
SELECT * FROM c
INSERT INTO c VALUES (1, 7, NULL) ON CONFLICT DO NOTHING
INSERT INTO c VALUES (1, 7, NULL) ON CONFLICT (id) DO UPDATE SET p = excluded.p
INSERT INTO p VALUES (1, 'n', 0) ON CONFLICT (id) DO UPDATE SET id = 8
-- NO ACTION is content if another row takes the key, and RESTRICT is not.
CREATE TABLE q (id int PRIMARY KEY)
CREATE TABLE lenient (q int REFERENCES q)
CREATE TABLE strict (q int REFERENCES q ON UPDATE RESTRICT ON DELETE RESTRICT)
INSERT INTO q VALUES (1), (2), (3)
INSERT INTO lenient VALUES (2)
UPDATE q SET id = id - 1
INSERT INTO strict VALUES (1)
INSERT INTO q VALUES (3)
UPDATE q SET id = id - 1
DELETE FROM q WHERE id = 1
-- Several columns, in another order than the parent's index has them.
CREATE TABLE m (a int, b text, UNIQUE (b, a))
CREATE TABLE simple (a int DEFAULT 0, b text DEFAULT 'none', FOREIGN KEY (a, b) REFERENCES m (a, b) ON DELETE SET DEFAULT ON UPDATE SET NULL)
CREATE TABLE whole (a int, b text, FOREIGN KEY (a, b) REFERENCES m (a, b) MATCH FULL ON DELETE CASCADE ON UPDATE CASCADE)
CREATE TABLE part (a int NOT NULL, b text, FOREIGN KEY (a, b) REFERENCES m (a, b) ON DELETE SET NULL (b) ON UPDATE CASCADE)
CREATE INDEX ON whole (b DESC)
CREATE INDEX ON part (b, a DESC)
INSERT INTO m VALUES (1, 'x'), (2, 'x'), (3, NULL), (4, 'y')
INSERT INTO simple VALUES (1, 'x'), (9, NULL), (4, 'y')
INSERT INTO whole VALUES (1, 'x'), (2, 'x'), (NULL, NULL)
INSERT INTO whole VALUES (3, NULL)
INSERT INTO part VALUES (1, 'x'), (2, 'x')
DELETE FROM m WHERE a = 1
INSERT INTO m VALUES (0, 'none')
DELETE FROM m WHERE a = 1
DELETE FROM m WHERE a = 0
UPDATE m SET b = NULL WHERE a = 2
UPDATE m SET a = a + 10 WHERE a > 0
SELECT * FROM simple
SELECT * FROM whole
SELECT * FROM part
-- Types that differ.
CREATE TABLE amounts (n numeric PRIMARY KEY, t timestamp UNIQUE)
CREATE TABLE counts (n int REFERENCES amounts ON UPDATE CASCADE, d date REFERENCES amounts (t) ON DELETE CASCADE)
CREATE INDEX ON counts (n)
INSERT INTO amounts VALUES (1.00, '2020-01-01'), (2.5, '2020-01-02 12:00')
INSERT INTO counts VALUES (1, '2020-01-01')
INSERT INTO counts VALUES (2, NULL)
INSERT INTO counts VALUES (NULL, '2020-01-02')
UPDATE amounts SET n = 7.5 WHERE n = 1
UPDATE amounts SET n = 7 WHERE n = 1
SELECT * FROM counts
DELETE FROM amounts WHERE n = 2.5
-- A table that references itself is checked when the statement ends.
CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree ON DELETE CASCADE ON UPDATE CASCADE, CHECK (up < 5000))
CREATE INDEX ON tree (up)
INSERT INTO tree SELECT n, nullif(n + 1, 3001) FROM generate_series(1, 3000) n
INSERT INTO tree VALUES (4000, 4000)
UPDATE tree SET id = -id
SELECT count(*), sum(id), sum(up) FROM tree
UPDATE tree SET id = 6000 WHERE id = -7
DELETE FROM tree WHERE id = -2900
SELECT count(*), sum(id), sum(up) FROM tree
-- Two tables in a circle.
CREATE TABLE hen (id int PRIMARY KEY, egg int)
CREATE TABLE egg (id int PRIMARY KEY, hen int REFERENCES hen ON DELETE CASCADE)
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg ON DELETE CASCADE
WITH h AS (INSERT INTO hen VALUES (1, 1), (2, 1), (3, NULL)) INSERT INTO egg VALUES (1, 1), (2, 2)
DELETE FROM egg WHERE id = 1
SELECT * FROM hen FULL JOIN egg USING (id)
-- An action goes through the child's other constraints, generated columns and indexes.
CREATE TABLE g (p int NOT NULL REFERENCES q ON DELETE SET NULL ON UPDATE CASCADE, twice int GENERATED ALWAYS AS (2 * p) STORED UNIQUE)
INSERT INTO g VALUES (3)
DELETE FROM q WHERE id = 3
UPDATE q SET id = 30 WHERE id = 3
SELECT * FROM g WHERE twice = 60
-- A new key is checked against the rows that there are.
CREATE TABLE late (q int)
INSERT INTO late VALUES (1), (NULL), (99)
ALTER TABLE late ADD FOREIGN KEY (q) REFERENCES q
ALTER TABLE late ADD FOREIGN KEY (q) REFERENCES q NOT VALID
UPDATE late SET q = q
INSERT INTO late VALUES (99)

CREATE SCHEMA rekeying
SET search_path = rekeying

-- A row takes the key that a deleted one had, and keeps its children.
CREATE TABLE p (id int PRIMARY KEY, k int UNIQUE)
CREATE TABLE c (n text, k int REFERENCES p (k) ON UPDATE CASCADE ON DELETE CASCADE)
INSERT INTO p VALUES (1, 10), (2, 20)
INSERT INTO c VALUES ('of1', 10), ('of2', 20)
MERGE INTO p USING (VALUES (1, NULL), (2, 10)) s (id, k) ON p.id = s.id WHEN MATCHED AND s.k IS NOT NULL THEN UPDATE SET k = s.k WHEN MATCHED THEN DELETE
SELECT * FROM c ORDER BY n

-- A key that one row has taken does not make its last holder look written.
CREATE TABLE t (id int PRIMARY KEY, n int)
INSERT INTO t VALUES (1, 1), (2, 2)
MERGE INTO t USING (VALUES (1, NULL), (2, 1)) s (id, k) ON t.id = s.id WHEN MATCHED AND s.k IS NOT NULL THEN UPDATE SET id = s.k WHEN MATCHED THEN DELETE
SELECT * FROM t
CREATE TABLE many (id int PRIMARY KEY, n int)
INSERT INTO many SELECT g, g FROM generate_series(3000, 1, -1) g
WITH i AS (INSERT INTO many VALUES (-5, 0)) UPDATE many SET id = id + 1
SELECT count(*), sum(id) FROM many

-- An equal key in another form is passed on.
CREATE TABLE amounts (k numeric PRIMARY KEY)
CREATE TABLE uses (k numeric REFERENCES amounts ON UPDATE CASCADE)
INSERT INTO amounts VALUES (1.0)
INSERT INTO uses VALUES (1.0)
UPDATE amounts SET k = 1.00
SELECT k::text FROM uses
CREATE TABLE holds (k numeric REFERENCES amounts ON UPDATE RESTRICT)
INSERT INTO holds VALUES (1)
UPDATE amounts SET k = k
UPDATE amounts SET k = 1.000

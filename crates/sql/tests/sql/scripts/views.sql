CREATE TABLE t (id int PRIMARY KEY, a varchar(5), b int, unused int)
CREATE TABLE u (id int, c int)
INSERT INTO t VALUES (1, 'x', 10, 0), (2, 'y', 20, 0)
INSERT INTO u VALUES (1, 100), (3, 300)
CREATE VIEW bad AS SELECT nothing FROM t
CREATE VIEW bad AS SELECT id, id FROM t
CREATE VIEW bad (a, b) AS SELECT 1
CREATE VIEW bad AS SELECT $1
CREATE VIEW bad AS WITH gone AS (DELETE FROM t RETURNING id) SELECT * FROM gone
CREATE VIEW t AS SELECT 1
CREATE OR REPLACE VIEW t AS SELECT 1
CREATE VIEW everything AS SELECT * FROM u
CREATE VIEW joined (key) AS SELECT id, a, c, 'literal' AS l FROM t NATURAL LEFT JOIN u ORDER BY b
CREATE VIEW aliased AS SELECT p, r FROM t x (p, q, r) WHERE EXISTS (SELECT FROM u WHERE c = r * 10)
CREATE VIEW stacked AS WITH t AS (SELECT * FROM joined) SELECT key, t.c FROM t WHERE key > 0
CREATE VIEW grouped AS SELECT id, a FROM t GROUP BY id
CREATE RECURSIVE VIEW counted (n) AS SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 3
SELECT * FROM joined
SELECT * FROM stacked JOIN counted ON n = key
WITH t AS (SELECT 1), u AS (SELECT 2) SELECT * FROM joined j (k) WHERE k = 1
SELECT id, (SELECT max(p) FROM aliased WHERE p = id) FROM u
-- A view keeps its meaning.
ALTER TABLE u ADD a text DEFAULT 'new', ADD r int
ALTER TABLE t RENAME a TO renamed
ALTER TABLE t RENAME id TO a
ALTER TABLE u RENAME TO w
ALTER TABLE t DROP unused
ALTER VIEW joined RENAME COLUMN c TO d
ALTER VIEW joined RENAME COLUMN d TO key
CREATE TABLE u (id int, c int)
CREATE SCHEMA s
CREATE TABLE s.t (id int)
SET search_path = s, public
SELECT * FROM everything
SELECT * FROM joined
SELECT * FROM aliased
SELECT * FROM stacked
SELECT * FROM grouped
RESET search_path
-- And keeps what it uses.
ALTER TABLE t DROP b
ALTER TABLE t ALTER b TYPE bigint
ALTER TABLE t DROP CONSTRAINT t_pkey
ALTER TABLE w ALTER r TYPE bigint, DROP a
ALTER TABLE w DROP id
DROP TABLE w
DROP VIEW joined
DROP TABLE joined
DROP VIEW t
DROP VIEW nothing
DROP VIEW IF EXISTS nothing
TRUNCATE joined
CREATE INDEX ON joined (key)
ALTER TABLE joined ADD x int
COMMENT ON COLUMN joined.key IS 'x'
CREATE OR REPLACE VIEW joined AS SELECT 1 AS key
CREATE OR REPLACE VIEW joined AS SELECT 1 AS other, 'a'::varchar(5) AS a, 2 AS d, 'l' AS l
CREATE OR REPLACE VIEW joined AS SELECT 1 AS key, 'a'::varchar(6) AS a, 2 AS d, 'l' AS l
CREATE OR REPLACE VIEW joined AS SELECT 7 AS key, 'a'::varchar(5) AS a, 2 AS d, 'l' AS l, 3 AS more
SELECT * FROM stacked
CREATE TABLE copied (LIKE joined)
SELECT * FROM copied
ALTER TABLE t DROP b CASCADE
SELECT * FROM aliased
SELECT * FROM stacked
CREATE OR REPLACE VIEW joined AS SELECT key, 'a'::varchar(5) AS a, c AS d, 'l' AS l, 3 AS more FROM stacked
SELECT * FROM stacked
ALTER VIEW stacked SET SCHEMA s
DROP VIEW joined CASCADE
SELECT * FROM s.stacked
DROP TABLE w CASCADE
SELECT * FROM everything
CREATE TYPE mood AS ENUM ('ok')
CREATE SEQUENCE numbers
CREATE VIEW literals AS SELECT 'ok'::mood::text AS m, nextval('numbers'), '2020-01-01'::timestamptz AS at
ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'
ALTER TYPE mood SET SCHEMA s
ALTER SEQUENCE numbers SET SCHEMA s
SET TimeZone = 'Asia/Tokyo'
SELECT * FROM literals
DROP TYPE s.mood
DROP SEQUENCE s.numbers
DROP SCHEMA s CASCADE
SELECT * FROM literals
CREATE VIEW truths AS SELECT 't'::boolean, false UNION ALL SELECT 'f'::boolean, true
SELECT * FROM truths

-- What is evaluated, for which rows, and how often.
CREATE TABLE a (id int PRIMARY KEY, x int, s text)
CREATE TABLE b (id int PRIMARY KEY, k int, z int)
INSERT INTO a VALUES (1, 1, '1'), (2, NULL, 'x'), (3, 0, '3'), (-4, 2, NULL)
INSERT INTO b VALUES (1, 1, 0), (2, 1, 5), (3, NULL, 2), (4, 2, 7)

-- A volatile WITH query runs once, even inside another.
CREATE SEQUENCE sq
WITH c AS (WITH r AS (SELECT nextval('sq') x) SELECT * FROM r) SELECT * FROM c a, c b

-- Sets are expanded after DISTINCT ON, if there is an ORDER BY that does not need them.
SELECT DISTINCT ON (k) k, generate_series(1, 2) FROM b ORDER BY k
SELECT DISTINCT ON (k) k, z + generate_series(1, 2) FROM b ORDER BY k DESC, id DESC LIMIT 5
SELECT DISTINCT ON (k) k, generate_series(1, 2) FROM b ORDER BY k FETCH FIRST 3 ROWS WITH TIES
SELECT DISTINCT ON (k) k, generate_series(1, 2) g FROM b ORDER BY k, g DESC
SELECT count(*) FROM (SELECT DISTINCT ON (k) k, generate_series(1, 2) FROM b) q

-- A subquery's conditions guard its other expressions.
SELECT id, (SELECT id FROM a a2 WHERE s ~ '^[0-9]+$' AND s::int = a.id) FROM a
SELECT id, (SELECT count(*) FROM b WHERE b.z > abs(a.id) AND 10 / b.z = a.id) FROM a
SELECT id, (SELECT count(*) FROM b WHERE b.z = a.id AND 10 / b.z = a.id + 3) FROM a
SELECT * FROM a, LATERAL (SELECT sum(10 / z) FROM b WHERE b.id = a.id + 1 GROUP BY k) q
SELECT * FROM a LEFT JOIN LATERAL (SELECT 10 / z FROM b WHERE b.k = a.x AND b.id = a.id + 1) q ON true
SELECT * FROM a WHERE EXISTS (SELECT FROM b WHERE b.id = a.id + 1 GROUP BY k HAVING sum(10 / z) > 0)
SELECT * FROM a WHERE EXISTS (SELECT FROM b WHERE b.id = a.id + 1 GROUP BY k HAVING 10 / sum(z) > 0)
SELECT id FROM b WHERE EXISTS (SELECT FROM a WHERE b.z <> 0 AND a.x = 10 / b.z)
SELECT id, (SELECT count(*) FILTER (WHERE s LIKE 'x\') FROM a WHERE a.x = b.k + 2) FROM b
SELECT sum(10 / z) FILTER (WHERE z <> 0) OVER (ORDER BY id) FROM b

-- An array that all rows share is searched.
SELECT id, x = ANY('{2, 0}'), x = ANY('{2, NULL, 0}'), x = ANY('{}'), x = ANY(NULL::int[]) FROM a
SELECT id, x <> ALL('{2, 0}'), x <> ALL('{2, NULL, 0}'), x <> ALL('{}'), x <> ALL(NULL::int[]) FROM a
SELECT id, x = ANY('{{9, 2}, {5000000000, 1}}'::bigint[]), s::char(3) = ANY('{"x ", 1}'::bpchar[]) FROM a

-- An index serves comparisons at the ends of time.
CREATE TABLE days (day date PRIMARY KEY)
INSERT INTO days VALUES ('4714-11-24 BC'), ('2020-01-01'), ('294276-12-31')
SELECT * FROM days WHERE day >= '4714-11-24 00:00+00 BC'::timestamptz
SELECT * FROM days WHERE day = '4714-11-24 00:00+00 BC'::timestamptz
SELECT * FROM days WHERE day <= '294276-12-31 12:00+00'::timestamptz

CREATE TABLE ward (id int PRIMARY KEY, name text UNIQUE, floor smallint)
CREATE TABLE visit (id bigint PRIMARY KEY, ward int, cost numeric(8, 2), day date)
CREATE INDEX ON visit (ward, day DESC)
INSERT INTO ward VALUES (1, 'north', 1), (2, 'south', 1), (3, 'east', NULL), (4, NULL, 2)
INSERT INTO visit SELECT i, nullif(i % 6, 3), i * 1.25, CASE WHEN i % 7 > 0 THEN DATE '2024-01-01' + i % 5 END FROM generate_series(1, 40) i

-- Access paths
SELECT * FROM visit WHERE id = 7
SELECT * FROM visit WHERE id = 7.5
SELECT * FROM visit WHERE id = NULL
SELECT * FROM ward WHERE id = 9999999999
SELECT * FROM ward WHERE id < 9999999999 AND id > -9999999999
SELECT * FROM ward WHERE name > 'east' ORDER BY name DESC
SELECT * FROM ward WHERE name = repeat('x', 5000) OR name = 'east'
SELECT * FROM ward WHERE name > repeat('f', 5000)
SELECT * FROM visit WHERE id IN (9, 3, 3, NULL, 99) ORDER BY id DESC
SELECT * FROM visit WHERE id > 5 AND id <= 9 AND id <> 7
SELECT * FROM visit WHERE id BETWEEN 9 AND 5
SELECT id FROM visit WHERE ward = 2 AND day > '2024-01-02'
SELECT id FROM visit WHERE ward IN (1, 2) AND day <= '2024-01-03'
SELECT ward, day FROM visit WHERE ward < 3 ORDER BY ward DESC, day LIMIT 9
SELECT day FROM visit WHERE ward = 1 ORDER BY day NULLS FIRST LIMIT 3
SELECT max(day) FROM visit WHERE ward = 1
SELECT min(id) FROM visit WHERE id > 99
SELECT max(ward) FROM visit
SELECT count(*) FROM visit WHERE ward = 4

-- Joins
SELECT w.name, v.id FROM ward w JOIN visit v ON v.ward = w.id AND v.cost > 20
SELECT w.id, v.id FROM ward w LEFT JOIN visit v ON v.ward = w.id AND v.id < 3 AND w.floor = 1
SELECT w.id, v.id FROM ward w RIGHT JOIN visit v ON v.ward = w.id WHERE w.id IS NULL
SELECT w.id, v.id FROM ward w FULL JOIN visit v ON v.ward = w.id AND v.id < 10
SELECT * FROM ward FULL JOIN visit USING (id) WHERE id < 6
SELECT * FROM ward NATURAL JOIN visit
SELECT a.id, b.id FROM ward a, ward b WHERE a.id < b.id
SELECT a.id, b.k FROM ward a LEFT JOIN (SELECT id, 1 AS k FROM visit) b ON b.id = a.id * 15
SELECT a.id, b.id, c.id FROM ward a LEFT JOIN (ward b JOIN ward c ON b.floor = c.id) ON a.id = b.id
SELECT id FROM ward, visit
SELECT * FROM ward, ward
SELECT * FROM ward JOIN visit USING (name)

-- Groups
SELECT ward, count(*), count(day), count(DISTINCT day), sum(cost), avg(id), min(day) FROM visit GROUP BY ward
SELECT ward % 2 AS odd, sum(id) FILTER (WHERE id > 10) + 1 FROM visit GROUP BY odd HAVING count(*) > 7 ORDER BY 1
SELECT ward + 1, (ward + 1) * 2 FROM visit GROUP BY ward + 1 HAVING ward + 1 > 2
SELECT w.name, count(v.id) FROM ward w LEFT JOIN visit v ON v.ward = w.id GROUP BY w.id ORDER BY count(v.id), name
SELECT count(*), sum(id) FROM visit WHERE false
SELECT 1 FROM visit HAVING count(*) > 100
SELECT id FROM visit GROUP BY ward
SELECT id FROM visit WHERE count(*) > 1
SELECT sum(count(*)) FROM visit
SELECT DISTINCT ward, ward FROM visit ORDER BY ward DESC
SELECT DISTINCT ward FROM visit ORDER BY id
SELECT DISTINCT ON (ward) ward, id FROM visit ORDER BY ward, cost DESC
SELECT DISTINCT ON (ward) id FROM visit ORDER BY id

-- Order and limits
SELECT id AS cost FROM visit ORDER BY cost DESC LIMIT 3 OFFSET 2
SELECT id FROM visit ORDER BY -cost, day FETCH FIRST 2 ROWS ONLY
SELECT id FROM visit ORDER BY id LIMIT NULL OFFSET 38
SELECT 10 / (3 - i) FROM generate_series(1, 5) i LIMIT 2
SELECT id FROM visit LIMIT -1
SELECT id FROM visit ORDER BY 2

-- Subqueries
SELECT id, (SELECT max(cost) FROM visit WHERE ward = w.id), (SELECT w.name) FROM ward w
SELECT (SELECT id FROM visit)
SELECT CASE WHEN id > 9 THEN (SELECT id FROM visit) END FROM ward
SELECT id FROM ward w WHERE EXISTS (SELECT 1 FROM visit v WHERE v.ward = w.id AND v.id > 37)
SELECT id FROM ward w WHERE NOT EXISTS (SELECT FROM visit v WHERE v.ward = w.id)
SELECT id FROM ward WHERE id IN (SELECT ward FROM visit)
SELECT id FROM ward WHERE id NOT IN (SELECT ward FROM visit)
SELECT id, floor IN (SELECT ward FROM visit WHERE false), id NOT IN (SELECT ward FROM visit WHERE ward > 1) FROM ward
SELECT id FROM ward w WHERE floor IN (SELECT id FROM visit WHERE ward = w.id)
SELECT id, id > ALL (SELECT floor FROM ward), id <= ANY (SELECT cost FROM visit WHERE id < 3) FROM ward
SELECT id FROM ward a WHERE EXISTS (SELECT FROM visit b WHERE b.ward = a.id AND EXISTS (SELECT FROM ward c WHERE c.id = b.id AND c.floor = a.floor))
SELECT floor, (SELECT count(*) FROM visit WHERE ward = floor) FROM ward GROUP BY floor
SELECT (SELECT id FROM visit WHERE id = w.id) FROM ward w GROUP BY floor
SELECT (SELECT 1, 2)
SELECT * FROM (SELECT ward, count(*) FROM visit GROUP BY 1) s (w) WHERE w > 1 AND count > 6

-- VALUES, WITH and set operations
VALUES (1, 'a'), (2.5, NULL) ORDER BY 1 DESC
VALUES (1), (1, 2)
WITH a AS (SELECT id FROM ward), b (x) AS (SELECT id + 1 FROM a) SELECT * FROM a JOIN b ON id = x
WITH ward AS (SELECT id + 10 AS id FROM ward) SELECT (SELECT min(id) FROM ward)
WITH unused AS (SELECT nothing) SELECT 1
SELECT ward FROM visit UNION SELECT id FROM ward ORDER BY 1
SELECT NULL UNION ALL SELECT 1.5 UNION ALL SELECT '2'
SELECT ward FROM visit INTERSECT ALL SELECT floor FROM ward
SELECT ward FROM visit INTERSECT SELECT floor FROM ward
SELECT floor FROM ward EXCEPT ALL SELECT 1
SELECT ward FROM visit EXCEPT SELECT floor FROM ward
(SELECT id FROM visit ORDER BY id DESC LIMIT 2) UNION ALL (SELECT id FROM ward ORDER BY id LIMIT 1)
SELECT 1 UNION SELECT 1, 2
SELECT 1 UNION SELECT true
-- A volatile WITH query runs once.
WITH r AS (SELECT random() x) SELECT count(DISTINCT (SELECT x FROM r)) FROM generate_series(1, 5) g
-- Terms common to the arms of an OR.
SELECT * FROM (VALUES (1), (2), (NULL)) x (p), (VALUES (1), (2), (NULL)) y (q) WHERE (p = q AND p < 2) OR (q > 5 AND p = q AND p > 0)
SELECT * FROM (VALUES (1), (2), (NULL)) x (p) LEFT JOIN (VALUES (1), (2), (NULL)) y (q) ON (p = q AND p < 2) OR p = q

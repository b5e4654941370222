CREATE TABLE ward (id int PRIMARY KEY, name text, floor smallint, tags text[])
CREATE TABLE visit (id bigint PRIMARY KEY, ward int, cost numeric(8, 2), day date, score float8)
INSERT INTO ward VALUES (1, 'north', 1, '{a,b}'), (2, 'south', 1, '{b}'), (3, 'east', NULL, '{}'), (4, NULL, 2, NULL)
INSERT INTO visit SELECT i, nullif(i % 6, 3), nullif(i % 9, 4) * 1.25, CASE WHEN i % 7 > 0 THEN DATE '2024-01-01' + i % 11 END, i % 5 / 4.0 FROM generate_series(1, 40) i

CREATE INDEX ON visit (ward, day)
SELECT ROW(), ROW(1), (id, name), ROW(w.*, 1), ROW(ROW(1, 'a b'), NULL) FROM ward w
SELECT w::text, to_json(w), row_to_json(w.*), (w).name, (w).* FROM ward w
SELECT json_agg(s) FROM (SELECT id, name AS label FROM ward ORDER BY id) s
SELECT w.id, v::text, s::text, v IS NULL, count(v.*) OVER () FROM ward w LEFT JOIN visit v ON v.id = w.id * 20 LEFT JOIN (SELECT NULL::int AS n) s ON w.id = 1
SELECT (ROW(1, 'a'::text)).f2, (r).f1 FROM (SELECT (id, name) AS r FROM ward) s
SELECT (ROW(1)).f2
SELECT (id).x FROM ward
SELECT id, (name, floor) IS NULL, (name, floor) IS NOT NULL, NOT (w IS NULL), (NULL, NULL) IS NULL FROM ward w
SELECT id, (ward, day) = (1, '2024-01-02'), (ward, day) <> (1, '2024-01-02'), (ward, day) < (2, '2024-01-05'), (ward, day, id) >= (2, '2024-01-03', 2) FROM visit
SELECT id, (name, floor) IS DISTINCT FROM (NULL, 2), (name, floor) IS NOT DISTINCT FROM ('east', NULL), tags::text::json IS DISTINCT FROM NULL FROM ward WHERE id > 2
SELECT a.id, b.id, a = b, a < b FROM ward a, ward b
SELECT id FROM visit WHERE (ward, day) > (2, '2024-01-05') ORDER BY ward, day, id LIMIT 9
SELECT id FROM visit WHERE (ward, day) <= (2, '2024-01-05')
SELECT id FROM visit WHERE (ward, day) > (2, NULL)
SELECT id FROM visit WHERE (ward, day, id) < (2, '2024-01-05', 26) ORDER BY ward DESC, day DESC, id DESC LIMIT 4
SELECT id FROM visit WHERE (ward, id) BETWEEN (1, 20) AND (2, 9)
SELECT id FROM visit WHERE (ward, day) IN ((1, '2024-01-02'), (2, '2024-01-03'), (2, '2024-01-03'), (NULL, '2024-01-04'))
SELECT id, (ward, day) NOT IN ((1, '2024-01-02'), (2, NULL)), (ward, id) IN ((1, id), (2.0, 2)) FROM visit
SELECT id, (ward, id) IN (SELECT floor, id FROM ward), (ward, id) NOT IN (SELECT id, floor FROM ward), (ward, id) < ANY (SELECT floor, id FROM ward), (ward, id) >= ALL (SELECT id, floor FROM ward) FROM visit
SELECT id FROM visit WHERE (ward, cost) IN (SELECT ward, max(cost) FROM visit GROUP BY ward)
SELECT id FROM visit WHERE (id, ward) IN (SELECT id, id FROM ward)
SELECT id, (id, ward) = (SELECT id, floor FROM ward WHERE id = v.id), (1, 2) < (SELECT 1, 3) FROM visit v
SELECT (1, 2) = (1, 2, 3)
SELECT (1, 2) IN (SELECT 1)
SELECT count(DISTINCT (ward, score)) FROM visit
SELECT (floor, name) FROM ward ORDER BY 1

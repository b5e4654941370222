CREATE TABLE ward (id int PRIMARY KEY, name text, floor smallint, tags text[])
CREATE TABLE visit (id bigint PRIMARY KEY, ward int, cost numeric(8, 2), day date, score float8)
INSERT INTO ward VALUES (1, 'north', 1, '{a,b}'), (2, 'south', 1, '{b}'), (3, 'east', NULL, '{}'), (4, NULL, 2, NULL)
INSERT INTO visit SELECT i, nullif(i % 6, 3), nullif(i % 9, 4) * 1.25, CASE WHEN i % 7 > 0 THEN DATE '2024-01-01' + i % 11 END, i % 5 / 4.0 FROM generate_series(1, 40) i

-- In expressions
SELECT id, ARRAY(SELECT v.id FROM visit v WHERE v.ward = w.id ORDER BY v.id DESC LIMIT 3) FROM ward w
SELECT ARRAY(SELECT 1 WHERE false), ARRAY(SELECT ARRAY[id, 2] FROM ward ORDER BY id), ARRAY(SELECT 'x')
SELECT ARRAY(SELECT 1, 2)
SELECT id, (SELECT sum(cost) FROM visit WHERE ward = w.id), (SELECT count(*) FROM visit WHERE ward = w.id) FROM ward w
SELECT id, (SELECT count(*) + 1 FROM visit WHERE ward = w.id AND id > w.floor) FROM ward w
SELECT id, (SELECT count(*) FROM visit WHERE ward = w.id HAVING count(*) > 6) FROM ward w
SELECT id, (SELECT coalesce(max(cost), -1) FROM visit WHERE ward = w.id GROUP BY ward) FROM ward w
SELECT id FROM visit v WHERE cost > (SELECT avg(cost) FROM visit WHERE ward = v.ward)
SELECT id FROM ward w WHERE 0 = (SELECT count(*) FROM visit WHERE ward = w.id)
SELECT id, CASE WHEN id = 3 THEN (SELECT id FROM visit WHERE ward = w.id) END FROM ward w
SELECT id, (SELECT id FROM visit WHERE ward = w.id) FROM ward w
SELECT id, (SELECT sum(1 / (ward - 5)) FROM visit WHERE ward = w.id) FROM ward w
SELECT id, (SELECT name FROM ward WHERE id = v.ward), (SELECT max(id) FROM ward WHERE id < v.ward) FROM visit v
SELECT id, ward IN (SELECT floor FROM ward w WHERE w.id <> v.ward), ward > ALL (SELECT floor FROM ward w WHERE w.id < v.ward) FROM visit v
SELECT id FROM visit WHERE ward NOT IN (SELECT floor FROM ward)
SELECT id FROM visit WHERE ward NOT IN (SELECT floor FROM ward WHERE floor > 0)
SELECT id FROM visit WHERE ward NOT IN (SELECT floor FROM ward WHERE floor > 9)
SELECT id FROM visit WHERE id NOT IN (SELECT id FROM ward)
SELECT id FROM ward w WHERE floor NOT IN (SELECT ward FROM visit WHERE id = w.id + 1)
SELECT id FROM ward w WHERE EXISTS (SELECT FROM visit WHERE ward < w.id AND cost > 9)
SELECT id FROM ward w WHERE NOT EXISTS (SELECT FROM visit v JOIN ward u ON u.id = v.ward AND u.floor = w.id LIMIT 1)
SELECT id FROM ward w WHERE EXISTS (SELECT count(*) FROM visit WHERE ward = w.id)
SELECT id FROM ward w WHERE EXISTS (SELECT FROM visit WHERE ward = w.id GROUP BY day HAVING count(*) > 1)
SELECT id FROM ward w WHERE id = 3 OR EXISTS (SELECT FROM visit v WHERE ward = w.id AND EXISTS (SELECT FROM ward u WHERE u.id = v.id AND u.floor = w.floor))
SELECT id FROM ward w WHERE floor IN (SELECT DISTINCT ward FROM visit WHERE id > w.id ORDER BY 1)
SELECT id FROM ward w WHERE floor IN (SELECT ward + w.id - 1 FROM visit WHERE id = w.id)
SELECT (SELECT count(*) FROM visit WHERE ward = w.floor) AS n, count(*) FROM ward w GROUP BY 1
SELECT x, (SELECT x::text) FROM (VALUES (1.0), (1.00), (1.0)) t (x)
SELECT count(DISTINCT (SELECT random() + w.floor * 0)) FROM ward w WHERE floor = 1

-- Aggregates of an enclosing query
SELECT (SELECT max(w.id)) FROM ward w
SELECT floor, (SELECT count(*) FROM visit WHERE id <= sum(w.id)) FROM ward w GROUP BY floor
SELECT floor FROM ward w GROUP BY floor HAVING EXISTS (SELECT FROM visit WHERE ward = min(w.id))
SELECT (SELECT (SELECT max(w.id) + min(v.id)) FROM visit v) FROM ward w
SELECT id, (SELECT max(w.id)) FROM ward w
SELECT id FROM ward w WHERE id = (SELECT max(w.id))
SELECT sum((SELECT max(w.id))) FROM ward w

-- LATERAL
SELECT w.id, v.* FROM ward w, LATERAL (SELECT id, cost FROM visit WHERE ward = w.id ORDER BY id DESC LIMIT 2) v
SELECT w.id, v.* FROM ward w LEFT JOIN LATERAL (SELECT id, w.name FROM visit WHERE ward = w.id ORDER BY id LIMIT 2) v ON v.id > 2
SELECT w.id, v.* FROM ward w LEFT JOIN LATERAL (SELECT id, 1 AS one FROM visit WHERE ward = w.id AND id < 9) v ON true
SELECT w.id, v.* FROM ward w JOIN LATERAL (SELECT id, id + w.id AS s FROM visit WHERE ward = w.id) v ON v.id < 9
SELECT w.id, n FROM ward w CROSS JOIN LATERAL (SELECT count(*) AS n FROM visit WHERE ward = w.id) v WHERE n < 7
SELECT w.id, t FROM ward w LEFT JOIN unnest(tags) t ON true
SELECT w.id, g, u.id FROM ward w, generate_series(1, w.id) g JOIN ward u ON u.id = g + 2
SELECT * FROM ward w, LATERAL (SELECT * FROM ward u, LATERAL (SELECT w.id + u.id + v.id AS s FROM visit v WHERE v.id = w.id) s WHERE u.id < w.id) x
SELECT w.id, x FROM ward w, LATERAL (SELECT w.id UNION SELECT floor FROM ward) s (x)
SELECT w.id, x FROM ward w, LATERAL (VALUES (w.id), (w.floor)) s (x)
SELECT id, (SELECT count(*) FROM visit v, LATERAL (SELECT FROM ward u WHERE u.id = v.ward AND u.floor = w.floor LIMIT 1) s) FROM ward w
SELECT * FROM ward w RIGHT JOIN LATERAL (SELECT w.id) s ON true
SELECT * FROM ward w, (SELECT w.id) s

-- Functions that return sets
SELECT id, unnest(tags), generate_series(1, id), generate_subscripts(tags, 1) FROM ward
SELECT generate_series(1, generate_series(1, 3)), generate_series(1, 2)
SELECT count(*), sum(a), count(b) FROM (SELECT generate_series(1, 3000) a, generate_series(1, 1500) b) s
SELECT unnest(tags) AS tag, count(*) FROM ward GROUP BY tag
SELECT unnest(array_agg(id)) + 1 FROM ward
SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a']) WITH ORDINALITY
SELECT id, t.* FROM ward, unnest(tags) WITH ORDINALITY t (tag, n)
SELECT * FROM ROWS FROM (generate_series(1, 2), lower('A'), json_each('{"a": 1, "b": 2, "c": 3}')) WITH ORDINALITY
SELECT * FROM jsonb_array_elements('[1, 2]')
SELECT e, e.value FROM jsonb_array_elements('[1, 2]') e
SELECT g, g.x FROM generate_series(1, 2) g (x)
SELECT * FROM jsonb_to_recordset('[{"a": 1, "b": "x"}, {"a": 2}]') AS t (a int, b text)
SELECT * FROM jsonb_to_record('{"a": 1}') AS t (a int)
SELECT * FROM jsonb_to_recordset('[]')
SELECT * FROM generate_series(1, 2) AS t (a int)
SELECT (jsonb_each('{"a": 1, "b": 2}')).*
SELECT (e).key FROM (SELECT jsonb_each('{"a": 1}') AS e) s
SELECT * FROM coalesce(NULL, 2), lower('A') WITH ORDINALITY
SELECT * FROM generate_series(1, generate_series(1, 2))
SELECT CASE WHEN true THEN generate_series(1, 2) END
SELECT sum(generate_series(1, 2))
SELECT count(*) FROM ward HAVING generate_series(1, 2) > 1

-- Names and calls
SELECT public.ward.id, public.ward.* FROM ward
SELECT public.w.id FROM ward w
SELECT j.* FROM (ward JOIN visit USING (id)) j (a, b)
SELECT ward.id FROM (ward JOIN visit USING (id)) j
SELECT j.*, ward.name FROM ward JOIN visit USING (id) AS j
SELECT name COLLATE "C" FROM ward WHERE name OPERATOR(pg_catalog.~) 'th$' COLLATE pg_catalog.default ORDER BY name COLLATE "C" USING >
SELECT id COLLATE "C" FROM ward
SELECT make_interval(days => 1, hours := 2), make_interval(1, secs => 1.5), make_date(day => 3, year => 2020, month => 2)
SELECT make_interval(1, years => 2)
SELECT make_interval(days => 1, 2)
SELECT concat_ws(',', VARIADIC ARRAY['a', 'b']), text(12), int4('7'), date(timestamp '2020-01-02 03:04')
SELECT a[1:2][2], a[2][1], a[:1][2:], a[2:] FROM (SELECT '{{1,2,3},{4,5,6}}'::int[] AS a) s
SELECT j['a'][1], j['a'][-1]['b'], j['z'], j[NULL] FROM (SELECT '{"a": [1, 2, {"b": 3}]}'::jsonb AS j) s
SELECT ('abc'::name)[0], ('abc'::name)[2]

-- Ties and locks
SELECT ward FROM visit ORDER BY ward FETCH FIRST 8 ROWS WITH TIES
SELECT count(*) FROM (SELECT i FROM generate_series(1, 5000) i ORDER BY i / 2500 OFFSET 3 FETCH FIRST 2 ROWS WITH TIES) s
SELECT ward FROM visit ORDER BY ward FETCH FIRST 0 ROWS WITH TIES
SELECT w.id FROM ward w LEFT JOIN visit v ON v.id = w.id FOR UPDATE OF w
SELECT w.id FROM ward w LEFT JOIN visit v ON v.id = w.id FOR UPDATE
SELECT w.id FROM ward w JOIN visit v ON v.id = w.id FOR NO KEY UPDATE OF w NOWAIT FOR KEY SHARE OF v SKIP LOCKED
SELECT * FROM (SELECT id FROM ward ORDER BY id LIMIT 2) s, generate_series(1, 2) FOR UPDATE
SELECT * FROM (SELECT count(*) FROM ward) s FOR UPDATE
SELECT * FROM generate_series(1, 2) g FOR UPDATE OF g
UPDATE visit SET score = 9 WHERE id IN (SELECT id FROM visit WHERE ward = 1 ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED) RETURNING id
SELECT id FROM ward UNION SELECT ward FROM visit ORDER BY id + 1
SELECT jsonb_extract_path_text('{"a": {"b": 1}}', VARIADIC '{a,b}')

CREATE TABLE ward (id int PRIMARY KEY, name text, floor smallint, tags text[])
CREATE TABLE visit (id bigint PRIMARY KEY, ward int, cost numeric(8, 2), day date, score float8)
INSERT INTO ward VALUES (1, 'north', 1, '{a,b}'), (2, 'south', 1, '{b}'), (3, 'east', NULL, '{}'), (4, NULL, 2, NULL)
INSERT INTO visit SELECT i, nullif(i % 6, 3), nullif(i % 9, 4) * 1.25, CASE WHEN i % 7 > 0 THEN DATE '2024-01-01' + i % 11 END, i % 5 / 4.0 FROM generate_series(1, 40) i

-- Order within a group
SELECT ward, array_agg(id ORDER BY cost DESC, id), string_agg(id::text, ',' ORDER BY id DESC) FILTER (WHERE id < 20), count(*) FROM visit GROUP BY ward
SELECT array_agg(DISTINCT ward), array_agg(DISTINCT ward ORDER BY ward DESC), string_agg(DISTINCT day::text, ' '), jsonb_agg(DISTINCT cost) FROM visit
SELECT array_agg(DISTINCT ward ORDER BY id) FROM visit
SELECT json_object_agg(id, name ORDER BY id DESC), array_agg(id ORDER BY 1) FILTER (WHERE false) FROM ward
SELECT ward, percentile_cont(0.5) WITHIN GROUP (ORDER BY score), percentile_disc(ARRAY[0.1, 0.9]) WITHIN GROUP (ORDER BY day DESC), mode() WITHIN GROUP (ORDER BY cost) FROM visit GROUP BY ward
SELECT percentile_cont(score) WITHIN GROUP (ORDER BY id) FROM visit
SELECT percentile_cont(0.5, score) FROM visit
SELECT sum() WITHIN GROUP (ORDER BY id) FROM visit
SELECT lower(name ORDER BY id) FROM ward

-- Keys
SELECT w.id, name, w::text, count(v.id) FROM ward w LEFT JOIN visit v ON v.ward = w.id GROUP BY w.id
SELECT w.name, v::text FROM ward w LEFT JOIN visit v ON v.id = w.id * 20 GROUP BY w.id, v.id
SELECT name FROM ward GROUP BY ROLLUP (id)
SELECT name, floor FROM ward GROUP BY id, ROLLUP (floor)
SELECT ward, day FROM visit GROUP BY (ward, day)
SELECT count(*) FROM visit GROUP BY 1
SELECT generate_series(1, count(*)) g FROM visit GROUP BY g
SELECT generate_series(1, rank() OVER ()) g FROM visit GROUP BY g

-- Sets
SELECT ward, day, count(*), sum(cost), grouping(ward, day) FROM visit GROUP BY ROLLUP (ward, day)
SELECT ward, score, count(DISTINCT day), sum(ward), grouping(score) FROM visit GROUP BY CUBE (ward, score) HAVING grouping(ward) = 1 OR ward = 2
SELECT ward % 2 AS parity, score, array_agg(id ORDER BY id) FROM visit GROUP BY GROUPING SETS ((parity), (parity, score), (), ())
SELECT ward, day, score, count(*) FROM visit GROUP BY ward, ROLLUP ((day, score)), GROUPING SETS (day, ())
SELECT ward, count(*) FROM visit GROUP BY DISTINCT ROLLUP (ward), ROLLUP (ward)
SELECT ward, count(*), count(*) FILTER (WHERE id > 0), array_agg(id) FROM visit WHERE id < 0 GROUP BY ROLLUP (ward)
SELECT ward, count(*) FROM visit WHERE id < 0 GROUP BY GROUPING SETS (ward, day)
SELECT count(*) FROM visit WHERE id < 0 GROUP BY ()
SELECT * FROM (SELECT ward, count(*) FROM visit GROUP BY ROLLUP (ward)) s WHERE ward IS NULL
SELECT ward, grouping(ward), rank() OVER (ORDER BY grouping(ward), ward) FROM visit GROUP BY ROLLUP (ward) ORDER BY grouping(ward) DESC, ward
SELECT ward, (SELECT grouping(v.ward)) FROM visit v GROUP BY ROLLUP (ward)
SELECT grouping(ward) FROM visit GROUP BY ward
SELECT grouping(day) FROM visit GROUP BY ward
SELECT id FROM visit WHERE grouping(id) = 0 GROUP BY id

-- Past memory
SET work_mem = '64kB'
SELECT count(*), max(md5(a::text)) FROM (SELECT array_agg(i ORDER BY -i) a, array_agg(DISTINCT i % 7) FROM generate_series(1, 12000) i GROUP BY i % 3000) s
SELECT md5(string_agg(DISTINCT (i % 7000)::text, '')), sum(i ORDER BY i) FROM generate_series(1, 12000) i
SELECT count(*), sum(n) FROM (SELECT count(*) n FROM generate_series(1, 5000) i GROUP BY CUBE (i, i % 3)) s

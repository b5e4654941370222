CREATE TABLE ward (id int PRIMARY KEY, name text, floor smallint, tags text[])
CREATE TABLE visit (id bigint PRIMARY KEY, ward int, cost numeric(8, 2), day date, score float8)
INSERT INTO ward VALUES (1, 'north', 1, '{a,b}'), (2, 'south', 1, '{b}'), (3, 'east', NULL, '{}'), (4, NULL, 2, NULL)
INSERT INTO visit SELECT i, nullif(i % 6, 3), nullif(i % 9, 4) * 1.25, CASE WHEN i % 7 > 0 THEN DATE '2024-01-01' + i % 11 END, i % 5 / 4.0 FROM generate_series(1, 40) i

SELECT id, row_number() OVER (ORDER BY id DESC), rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w FROM visit WINDOW w AS (PARTITION BY ward ORDER BY score)
SELECT id, ntile(3) OVER w, ntile(50) OVER w, ntile(NULL) OVER w, lag(cost) OVER w, lead(day, 2) OVER w, lag(id, ward, -1) OVER w, lead(ward, -1, 0.5) OVER w FROM visit WINDOW w AS (PARTITION BY id % 3 ORDER BY id)
SELECT id, first_value(cost) OVER w, last_value(cost) OVER w, nth_value(cost, 2) OVER w FROM visit WINDOW p AS (PARTITION BY ward), w AS (p ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW)
SELECT id, count(*) OVER (), sum(cost) OVER (PARTITION BY ward), avg(cost) OVER (ORDER BY day), array_agg(id) FILTER (WHERE id % 2 = 0) OVER (PARTITION BY ward ORDER BY id) FROM visit
SELECT id, sum(id) OVER (w ROWS 2 PRECEDING), count(*) OVER (w ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING), min(id) OVER (w ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING), max(id) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), count(*) OVER (w ROWS BETWEEN 2 FOLLOWING AND 1 FOLLOWING), count(*) OVER (w ROWS BETWEEN 9223372036854775807 PRECEDING AND 1 FOLLOWING) FROM visit WINDOW w AS (PARTITION BY ward ORDER BY id)
SELECT id, sum(id) OVER (w GROUPS 1 PRECEDING), sum(id) OVER (w GROUPS BETWEEN 1 FOLLOWING AND 2 FOLLOWING), sum(id) OVER (w GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP), sum(id) OVER (w RANGE UNBOUNDED PRECEDING EXCLUDE TIES), sum(id) OVER (w RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM visit WINDOW w AS (PARTITION BY id % 2 ORDER BY cost DESC)
SELECT id, sum(id) OVER (ORDER BY ward RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING), sum(id) OVER (ORDER BY cost DESC RANGE BETWEEN 2.5 PRECEDING AND 1 PRECEDING), sum(id) OVER (ORDER BY day NULLS FIRST RANGE BETWEEN '1 day' FOLLOWING AND '3 days' FOLLOWING), sum(id) OVER (ORDER BY score DESC NULLS LAST RANGE 0.25 PRECEDING), sum(id) OVER (ORDER BY ward RANGE BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING) FROM visit
SELECT t, count(*) OVER (ORDER BY t RANGE BETWEEN '2 hours' PRECEDING AND '2 hours' FOLLOWING) FROM (VALUES (time '01:00'), ('02:30'), ('23:00')) s (t)
SELECT ward, sum(cost), sum(sum(cost)) OVER (ORDER BY ward), rank() OVER (ORDER BY count(*) DESC) FROM visit GROUP BY ward
SELECT DISTINCT ward, max(id) OVER (PARTITION BY ward) FROM visit
SELECT * FROM (SELECT id, ward, row_number() OVER (PARTITION BY ward ORDER BY id DESC) n FROM visit) s WHERE n <= 2 AND ward > 1 AND id < 39
SELECT id FROM visit ORDER BY rank() OVER (ORDER BY cost), id LIMIT 5
SELECT id, (SELECT max(s) FROM (SELECT sum(id) OVER (ORDER BY id ROWS w.id PRECEDING) s FROM visit WHERE ward = w.id) x) FROM ward w
SELECT rank() OVER (), generate_series(1, 2)
SELECT count(*) OVER () FROM visit WHERE id < 0

-- Errors
SELECT rank() FROM visit
SELECT lower('a') OVER ()
SELECT row_number(1) OVER ()
SELECT id FROM visit WHERE rank() OVER () = 1
SELECT rank() OVER () FROM visit GROUP BY 1
SELECT count(*) FROM visit HAVING rank() OVER () = 1
SELECT sum(rank() OVER ()) FROM visit
SELECT sum(rank() OVER ()) OVER () FROM visit
SELECT rank() OVER (ORDER BY rank() OVER ()) FROM visit
SELECT rank() OVER (ORDER BY id) FROM visit GROUP BY ward
SELECT count(DISTINCT id) OVER () FROM visit
SELECT rank() OVER w FROM visit
SELECT rank() OVER (w ORDER BY id) FROM visit WINDOW w AS (ORDER BY day)
SELECT rank() OVER (w) FROM visit WINDOW w AS (ROWS 1 PRECEDING)
SELECT count(*) OVER (ROWS -1 PRECEDING) FROM visit
SELECT count(*) OVER (ROWS NULL PRECEDING) FROM visit
SELECT count(*) OVER (ROWS id PRECEDING) FROM visit
SELECT count(*) OVER (GROUPS 1 PRECEDING) FROM visit
SELECT count(*) OVER (RANGE 1 PRECEDING) FROM visit
SELECT count(*) OVER (ORDER BY day RANGE 1 PRECEDING) FROM visit
SELECT count(*) OVER (ORDER BY day RANGE '-1 day' PRECEDING) FROM visit
SELECT count(*) OVER (ORDER BY id RANGE 1.5 PRECEDING) FROM visit
SELECT ntile(0) OVER () FROM visit
SELECT nth_value(id, 0) OVER () FROM visit

-- Long frames, past memory
SET work_mem = '64kB'
SELECT sum(a), sum(b), sum(c), sum(d), sum(e), sum(f) FROM (SELECT sum(i) OVER (w ROWS BETWEEN 1500 PRECEDING AND 700 FOLLOWING) a, count(nullif(i % 3, 0)) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) b, max(i % 997) OVER (w ROWS BETWEEN 60 PRECEDING AND 60 FOLLOWING EXCLUDE CURRENT ROW) c, sum(i) OVER w d, lag(i, 3) OVER w e, ntile(7) OVER w f FROM generate_series(1, 3000) i WINDOW w AS (PARTITION BY i > 2500 ORDER BY i)) s

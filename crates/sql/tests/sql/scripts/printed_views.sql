-- Views read as PostgreSQL prints them.
CREATE SCHEMA other
CREATE TABLE t (id int PRIMARY KEY, name varchar(9), price numeric, tags text[], doc jsonb)
CREATE TABLE other.u (id int, t int, note text)
CREATE VIEW v01 AS SELECT * FROM t WHERE name = 'a' AND price > 1 ORDER BY 2 DESC, price + 1 NULLS FIRST LIMIT 3 OFFSET 1
CREATE VIEW v02 (a, b) AS SELECT name, count(*), sum(DISTINCT price) FILTER (WHERE t.id > 0), string_agg(note, ',' ORDER BY note DESC) FROM t LEFT JOIN other.u ON u.t = t.id GROUP BY name HAVING count(*) > 1
CREATE VIEW v03 AS SELECT id, x.name, note FROM t x JOIN other.u USING (id) CROSS JOIN (SELECT 1 AS one) s, (VALUES (1, 'a'), (2, NULL)) v (n, letter)
CREATE VIEW v04 AS SELECT id, 'a' AS letter FROM t UNION SELECT id, note FROM other.u UNION ALL (SELECT 1, NULL EXCEPT SELECT 2, 'b')
CREATE VIEW v05 AS WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5), s AS MATERIALIZED (SELECT n FROM r) SELECT * FROM s
CREATE VIEW v06 AS SELECT (SELECT max(id) FROM t), ARRAY(SELECT note FROM other.u WHERE u.t = t.id) FROM t WHERE EXISTS (SELECT 1 FROM other.u) AND id NOT IN (SELECT t FROM other.u) OR price > ALL (SELECT 1.5)
CREATE VIEW v07 AS SELECT rank() OVER (PARTITION BY name ORDER BY price DESC), sum(id) OVER w FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND UNBOUNDED FOLLOWING)
CREATE VIEW v08 AS SELECT tag, n, e.* FROM t, unnest(tags) WITH ORDINALITY a (tag, n), jsonb_each(doc) e, generate_series(1, 2) g
CREATE VIEW v09 AS SELECT DISTINCT ON (name) id, CASE WHEN price > 1 THEN 'dear' ELSE name END AS class, lower(name) FROM t ORDER BY name, lower
CREATE VIEW v10 AS SELECT name, id, grouping(name) FROM t GROUP BY ROLLUP (name, (id, price)), GROUPING SETS ((), (id))
CREATE VIEW v11 AS SELECT t.id, l.note FROM t LEFT JOIN LATERAL (SELECT note FROM other.u WHERE u.t = t.id LIMIT 1) l ON true NATURAL JOIN (v01 a JOIN other.u b USING (id))
CREATE VIEW v12 AS VALUES (1, 'a')
CREATE VIEW v13 AS SELECT relname, 'other.u'::regclass FROM pg_class WHERE relkind = 'r'
CREATE VIEW printed AS SELECT relname, pg_get_viewdef(oid) AS plain, pg_get_viewdef(oid, true) AS pretty FROM pg_class WHERE relname ~ '^v\d'
SELECT * FROM printed WHERE relname = 'v01'
SELECT * FROM printed WHERE relname = 'v02'
SELECT * FROM printed WHERE relname = 'v03'
SELECT * FROM printed WHERE relname = 'v04'
SELECT * FROM printed WHERE relname = 'v05'
SELECT * FROM printed WHERE relname = 'v06'
SELECT * FROM printed WHERE relname > 'v06'

-- Names are today's.
ALTER TABLE t RENAME name TO title
ALTER TABLE t ADD later int
ALTER TABLE t RENAME TO u
ALTER TABLE other.u RENAME note TO remark
SET search_path = other
SELECT * FROM public.printed WHERE relname IN ('v01', 'v02', 'v03', 'v06', 'v09', 'v13')

SELECT
SELECT 1, 2147483648, 1.50, 'a', NULL, true, -2147483648, 1e3
SELECT 1 + 2 * 3, 7 / 2, 7 / 2.0, -(3), 'a' || 'b' || 1, 2 ^ 3
SELECT 1 / 0
SELECT 2147483647 + 1
SELECT 'x'::int
SELECT true + 1
SELECT 1::bytea
SELECT nothing
SELECT $1
SELECT *
SELECT '1.555'::numeric(5, 2), 'abcdef'::varchar(3), 'a'::char(3), CAST(1 AS boolean), DATE '2024-02-29' + 1
CREATE TABLE t (a int, b int, s text, f float8, n numeric(6, 2), v varchar(5), c char(3))
INSERT INTO t VALUES (1, 0, 'one', 1.5, 1.25, 'x', 'x'), (2, 2, NULL, 'NaN', 2, 'y ', 'y'), (NULL, 3, 'three', NULL, NULL, NULL, NULL), (4, NULL, '', -0.0, -4, '', '')
SELECT a, a > 1 AND b > 1, a > 1 OR b > 2, NOT (a > 1), a IS NULL, (a > 1) IS NOT TRUE, (a > 1) IS UNKNOWN FROM t
SELECT a, a IS DISTINCT FROM b, a IS NOT DISTINCT FROM NULL, n IS DISTINCT FROM a FROM t
SELECT a, CASE WHEN b = 0 THEN NULL WHEN a > 1 THEN a / b ELSE -1.5 END, CASE a + 1 WHEN 2 THEN 'two' WHEN 3 THEN s END FROM t
SELECT a FROM t WHERE b <> 0 AND a / b = 1
SELECT a, coalesce(a, b, 1 / (b - 3)), nullif(a, 2), nullif(a + 0, n), greatest(a, b, n), least(s, 'p') FROM t
SELECT a, a IN (1, 4), a IN (1, NULL), a NOT IN (1, NULL), a IN (b, 4), a + 1 IN (2.0, 3.5), a IN (1), a IN (4, 9999999999) FROM t
SELECT a, s IN ('one', ''), v IN ('x', 'y'), c IN ('x ', 'y'), f IN (0, 'NaN'), 'x' IN (v, s) FROM t
SELECT a, a BETWEEN 2 AND 4, a + 1 NOT BETWEEN b AND 3, a BETWEEN SYMMETRIC 3 AND 1 FROM t
SELECT a, CASE a * 2 WHEN nullif(b + 2, 0) THEN a + 1 BETWEEN 1 AND 2 ELSE (a - 1) IN (b, 3) END FROM t
SELECT s LIKE 'o%', s NOT ILIKE 'T%', s LIKE 'o!%' ESCAPE '!', length(s), upper(s), substring(s FROM 2 FOR 2) FROM t
SELECT a::text, 1::int8, (a + 1)::float8, CASE WHEN true THEN 1 ELSE a END, (SELECT b FROM t LIMIT 0), EXISTS (SELECT) FROM t
SELECT a FROM t WHERE a
SELECT CASE WHEN true THEN 1 ELSE true END
SELECT a FROM t WHERE 't'
SELECT a FROM t WHERE NULL
SELECT x.a FROM t
SELECT t.z FROM t
SELECT current_date = now()::date, localtimestamp(0) IS NULL, current_schema, current_setting('DateStyle'), current_setting('a.b', true)
SELECT generate_series(1, a) * 2, s FROM t
SELECT * FROM generate_series(5, 1, -2) AS g (n), upper('x')
SELECT 1 WHERE generate_series(1, 2) = 1

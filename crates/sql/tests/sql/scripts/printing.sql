-- Defaults, checks, indexes and keys read as PostgreSQL prints them.
CREATE TYPE mood AS ENUM ('sad', 'it''s fine')
CREATE TABLE d (a serial, b int DEFAULT -1, c bigint DEFAULT 5000000000, d numeric(5, 2) DEFAULT 1.50, e numeric DEFAULT -1.5, f float8 DEFAULT 1e3, g varchar(9) DEFAULT 'it''s', h char(2) DEFAULT 'a', i text DEFAULT 'a' || 1, j bool DEFAULT 't', k date DEFAULT current_date + 1, l timestamp DEFAULT now(), m timestamptz DEFAULT current_timestamp(3), n interval DEFAULT '36 hours', o int[] DEFAULT ARRAY[1, 2], p text[] DEFAULT ARRAY[]::text[], q jsonb DEFAULT '{"b":1,"a":[]}', r mood DEFAULT 'it''s fine', s mood[] DEFAULT '{sad}', t bytea DEFAULT 'ab', u name DEFAULT current_user, v smallint DEFAULT '7', w text DEFAULT 'x'::varchar(3), x int DEFAULT 2 * (3 + 4), y timestamptz DEFAULT '2020-06-01 12:00+02', z numeric DEFAULT 1::numeric(3, 1), generated numeric GENERATED ALWAYS AS (b * d + 1) STORED)
SELECT adnum, pg_get_expr(adbin, adrelid), pg_get_expr(adbin, adrelid, true) FROM pg_attrdef ORDER BY adnum
CREATE TABLE spans (a interval year DEFAULT '1', b interval DEFAULT 2 * interval '2' hour)
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'spans'::regclass
DROP TABLE spans
CREATE TABLE t (i int, s smallint, b bigint, n numeric, f float8, t text, v varchar(9), c char(3), d date, z timestamptz, ok bool, a int[], j jsonb, m mood, "Odd name" int, "order" int)
CREATE VIEW checks AS SELECT conname, pg_get_constraintdef(oid) AS plain, pg_get_constraintdef(oid, true) AS pretty, conkey FROM pg_constraint WHERE conrelid = 't'::regclass
ALTER TABLE t ADD CHECK (i > 0), ADD CHECK (s > 0), ADD CHECK (b <> -1), ADD CHECK (n >= 0), ADD CHECK (f < 1.5), ADD CHECK (t <> ''), ADD CHECK (v <> ''), ADD CHECK (c = 'a'), ADD CHECK (d > '2000-01-01'), ADD CHECK (ok), ADD CHECK (m <> 'sad'), ADD CHECK ("Odd name" < "order")
SELECT * FROM checks
DROP VIEW checks
CREATE VIEW checks AS SELECT conname, pg_get_constraintdef(oid) AS plain, pg_get_constraintdef(oid, true) AS pretty FROM pg_constraint WHERE conrelid = 't'::regclass
ALTER TABLE t ADD CONSTRAINT a1 CHECK (i + 1 - (s - 2) * 3 / (b % 4) > -i), ADD CONSTRAINT a2 CHECK ((i > 0 OR s > 0) AND NOT (ok AND b = 1) OR NOT ok), ADD CONSTRAINT a3 CHECK (i BETWEEN 1 AND 9 AND s NOT BETWEEN 2 AND 3), ADD CONSTRAINT a4 CHECK ((t || v)::varchar = t::varchar(4)), ADD CONSTRAINT a5 CHECK (n * 1.5 + i < f), ADD CONSTRAINT a6 CHECK (i BETWEEN SYMMETRIC 1 AND s)
SELECT * FROM checks WHERE conname ~ '^a' ORDER BY 1
ALTER TABLE t ADD CONSTRAINT b1 CHECK (i IN (1, 2)), ADD CONSTRAINT b2 CHECK (v IN ('a', 'b') AND t NOT IN ('c', 'd')), ADD CONSTRAINT b3 CHECK (m IN ('sad')), ADD CONSTRAINT b4 CHECK (i = ANY (a) OR i <> ALL ('{1}')), ADD CONSTRAINT b5 CHECK (t LIKE 'a%' OR v NOT ILIKE 'b' OR t ~ '^c'), ADD CONSTRAINT b6 CHECK (s IN (1, 2) AND n IN (1, 2.5))
SELECT * FROM checks WHERE conname ~ '^b' ORDER BY 1
ALTER TABLE t ADD CONSTRAINT c1 CHECK (i IS NULL OR s IS NOT NULL), ADD CONSTRAINT c2 CHECK ((i IS NULL) = (ok IS NOT TRUE)), ADD CONSTRAINT c3 CHECK (i IS DISTINCT FROM 1 AND v IS NOT DISTINCT FROM t), ADD CONSTRAINT c4 CHECK (coalesce(v, 'a') > nullif(t, '')), ADD CONSTRAINT c5 CHECK (greatest(i, n, 1) > 0), ADD CONSTRAINT c6 CHECK (CASE WHEN ok THEN i WHEN s > 1 THEN CASE t WHEN 'a' THEN 2 END ELSE b END > 0)
SELECT * FROM checks WHERE conname ~ '^c' ORDER BY 1
ALTER TABLE t ADD CONSTRAINT d1 CHECK (length(v) > 1 AND left(t, 1) = upper(c)), ADD CONSTRAINT d2 CHECK (j ->> 'a' = 'b' AND j ? 'c'), ADD CONSTRAINT d3 CHECK (a[1] > 0 AND a[2:] <> a[:3]), ADD CONSTRAINT d4 CHECK (extract(year FROM d) > 1900), ADD CONSTRAINT d5 CHECK (z < now() + interval '1 day') NOT VALID, ADD CONSTRAINT d6 CHECK (i::text <> t AND a @> ARRAY[s]::int[]) NO INHERIT
SELECT * FROM checks WHERE conname ~ '^d' ORDER BY 1
ALTER TABLE t ADD CONSTRAINT e1 CHECK (trim(t) <> trim(LEADING 'x' FROM v)), ADD CONSTRAINT e2 CHECK (position('a' IN t) > 0 AND substring(t FROM 1 FOR 2) <> substring(t, 3)), ADD CONSTRAINT e3 CHECK (z AT TIME ZONE 'UTC' > '2000-01-01'), ADD CONSTRAINT e4 CHECK (t COLLATE "C" > 'a')
ALTER TABLE t ADD CONSTRAINT e5 CHECK ((z + interval '1' day) AT TIME ZONE 'UTC' > '2000-01-01')
SELECT * FROM checks WHERE conname ~ '^e' ORDER BY 1

CREATE SCHEMA other
CREATE TABLE other.parent (a int, b text, c int, PRIMARY KEY (a, b), UNIQUE NULLS NOT DISTINCT (c) INCLUDE (a), UNIQUE (b) DEFERRABLE) WITH (fillfactor = 70)
CREATE TABLE other.child (a int, b text, c int REFERENCES other.parent (c) ON UPDATE CASCADE ON DELETE SET DEFAULT DEFERRABLE INITIALLY DEFERRED, FOREIGN KEY (b, a) REFERENCES other.parent (b, a) MATCH FULL ON DELETE SET NULL (a))
SELECT conname, pg_get_constraintdef(oid), pg_get_constraintdef(oid, true) FROM pg_constraint WHERE connamespace = 'other'::regnamespace
CREATE INDEX ON t (i DESC, s NULLS FIRST, b DESC NULLS LAST, v varchar_pattern_ops) WITH (fillfactor = 50)
CREATE UNIQUE INDEX ON t (lower(v), (i + 1), (j ->> 'a'), (i::text), coalesce(s, 0), "Odd name") WHERE ok AND m = 'sad'
SELECT schemaname, tablename, indexname, indexdef FROM pg_indexes WHERE schemaname IN ('public', 'other')
SELECT pg_get_indexdef(indexrelid, 0, true), pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid, true) FROM pg_index WHERE indrelid = 't'::regclass
SELECT n, pg_get_indexdef(indexrelid, n, false), pg_get_indexdef(indexrelid, n, true) FROM pg_index, generate_series(1, 7) n WHERE indrelid = 't'::regclass

-- Names are today's, and follow the search path.
ALTER TABLE t RENAME i TO renamed
ALTER TYPE mood RENAME VALUE 'sad' TO 'glum'
ALTER TYPE mood RENAME TO feeling
ALTER SEQUENCE d_a_seq RENAME TO counter
SET search_path = other
SET TimeZone = 'Asia/Tokyo'
SELECT * FROM public.checks WHERE conname IN ('b1', 'b3')
SELECT adnum, pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adnum IN (1, 18, 19, 25)
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f'
SELECT pg_get_indexdef(0), pg_get_constraintdef(0), pg_get_viewdef(0), pg_get_triggerdef(0)

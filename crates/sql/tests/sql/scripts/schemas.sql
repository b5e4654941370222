CREATE SCHEMA a
CREATE SCHEMA a
CREATE SCHEMA IF NOT EXISTS a
CREATE SCHEMA "B c" AUTHORIZATION CURRENT_USER
CREATE SCHEMA pg_mine
CREATE SCHEMA information_schema
CREATE SCHEMA x AUTHORIZATION nobody
CREATE TABLE a.t (v text DEFAULT 'a')
CREATE TABLE "B c".t (v text DEFAULT 'b', id serial)
CREATE TABLE pg_catalog.t (v text)
INSERT INTO a.t DEFAULT VALUES
INSERT INTO "B c".t DEFAULT VALUES
SELECT * FROM t
SELECT * FROM nowhere.t
SET search_path = a, "B c"
SELECT * FROM t
PREPARE which AS SELECT v FROM t
EXECUTE which
SET search_path = missing, "B c", a
EXECUTE which
CREATE TABLE u (n int)
SELECT 'u'::regclass::text, 'a.t'::regclass::text, 't'::regclass::text
SELECT a.t.v, "B c".u.n FROM a.t LEFT JOIN u ON true
SET search_path = ''
CREATE TABLE u (n int)
INSERT INTO "B c".t DEFAULT VALUES RETURNING *
RESET search_path
ALTER SCHEMA a RENAME TO "B c"
ALTER SCHEMA a RENAME TO pg_a
ALTER SCHEMA "B c" RENAME TO b
ALTER SCHEMA b OWNER TO CURRENT_USER
ALTER SCHEMA b OWNER TO nobody
ALTER TABLE b.t SET SCHEMA a
ALTER TABLE b.t SET SCHEMA nowhere
ALTER SEQUENCE b.t_id_seq SET SCHEMA a
ALTER TABLE b.t SET SCHEMA public
INSERT INTO t DEFAULT VALUES RETURNING *, currval('public.t_id_seq')
DROP TABLE nowhere.t
DROP TABLE IF EXISTS nowhere.t
ALTER TABLE nowhere.t RENAME TO x
ALTER TABLE IF EXISTS nowhere.t RENAME TO x
DROP SCHEMA a
DROP SCHEMA nowhere
DROP SCHEMA IF EXISTS nowhere
DROP SCHEMA pg_catalog
CREATE VIEW v AS SELECT * FROM a.t
DROP SCHEMA a, b CASCADE
SELECT * FROM v
BEGIN
DROP SCHEMA public CASCADE
CREATE TABLE t (a int)
ROLLBACK
SELECT count(*) FROM t
DROP SCHEMA public CASCADE
CREATE SCHEMA public
SELECT count(*) FROM t
CREATE TABLE t (a int CONSTRAINT positive CHECK (a > 0) PRIMARY KEY)
COMMENT ON SCHEMA public IS 'mine'
COMMENT ON TABLE t IS 'a table'
COMMENT ON COLUMN public.t.a IS 'a column'
COMMENT ON CONSTRAINT positive ON t IS 'a check'
COMMENT ON INDEX t_pkey IS NULL
COMMENT ON VIEW t IS 'x'
COMMENT ON TABLE nothing IS 'x'
COMMENT ON COLUMN t.nothing IS 'x'
COMMENT ON COLUMN t IS 'x'
COMMENT ON CONSTRAINT nothing ON t IS 'x'
COMMENT ON TYPE nothing IS 'x'
-- Databases
DROP DATABASE nowhere
DROP DATABASE IF EXISTS nowhere
CREATE DATABASE postgres
CREATE DATABASE "schemas one" TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'
ALTER DATABASE "schemas one" RENAME TO "schemas two"
ALTER DATABASE "schemas two" SET TimeZone = 'Asia/Tokyo'
ALTER DATABASE "schemas two" SET TimeZone = 'nowhere'
ALTER DATABASE "schemas two" RESET ALL
ALTER DATABASE "schemas two" OWNER TO CURRENT_USER
COMMENT ON DATABASE "schemas two" IS 'x'
BEGIN
DROP DATABASE "schemas two"
ROLLBACK
DROP DATABASE "schemas one"
DROP DATABASE "schemas two" WITH (FORCE)
-- Temporary tables
INSERT INTO t VALUES (1)
CREATE TEMP TABLE t (b serial)
INSERT INTO t DEFAULT VALUES
SELECT * FROM t, public.t p, pg_temp.t q
CREATE TEMP TABLE public.x (a int)
CREATE TABLE x (a int) ON COMMIT DROP
CREATE TEMP TABLE x (a int REFERENCES public.t)
CREATE VIEW over_temporary AS SELECT * FROM t
SELECT * FROM pg_temp.over_temporary
CREATE VIEW public.v AS SELECT * FROM t
ALTER TABLE t SET SCHEMA public
CREATE TEMP TABLE emptied (a int PRIMARY KEY) ON COMMIT DELETE ROWS
INSERT INTO emptied VALUES (1)
BEGIN
INSERT INTO emptied VALUES (1), (2)
CREATE TEMP TABLE dropped ON COMMIT DROP AS SELECT * FROM emptied
SELECT * FROM emptied NATURAL JOIN dropped
COMMIT
SELECT * FROM emptied
SELECT * FROM dropped
BEGIN READ ONLY
SELECT * FROM emptied
COMMIT
DISCARD TEMP
SELECT * FROM t
SELECT * FROM emptied
SET search_path = pg_temp, public
CREATE TABLE y (a int)
SELECT * FROM pg_temp.y
-- Stored SQL may qualify a column by its schema.
RESET search_path
CREATE TABLE qualified (a int CHECK (public.qualified.a > 0), b text GENERATED ALWAYS AS ('#' || a) STORED)
CREATE VIEW v AS SELECT public.qualified.b FROM qualified
CREATE SCHEMA elsewhere
ALTER TABLE qualified SET SCHEMA elsewhere
INSERT INTO elsewhere.qualified VALUES (0)
INSERT INTO elsewhere.qualified VALUES (1)
SELECT * FROM v
ALTER TABLE elsewhere.qualified ADD c text GENERATED ALWAYS AS ('#' || to_timestamp(a)) STORED

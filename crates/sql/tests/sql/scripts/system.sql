-- The system tables. OIDs differ between the servers, so objects are shown by name.
CREATE SCHEMA app
SET search_path = app
CREATE TYPE mood AS ENUM ('sad', 'glad')
CREATE TABLE parent (id serial PRIMARY KEY, gone int, code varchar(8) NOT NULL UNIQUE, mood mood, price numeric(6, 2) CHECK (price > 0), tags text[], at timestamptz(3), span interval, fixed char(2), ratio real, day date)
ALTER TABLE parent DROP gone
CREATE UNLOGGED TABLE scratch (a int, b int, UNIQUE (a, b), UNIQUE (b) DEFERRABLE)
CREATE TABLE child (id bigint GENERATED ALWAYS AS IDENTITY (START 5), parent int REFERENCES parent ON DELETE CASCADE, twice int GENERATED ALWAYS AS (parent * 2) STORED, note text DEFAULT 'none')
CREATE INDEX by_note ON child (lower(note), parent DESC) INCLUDE (id) WHERE parent > 1
CREATE SEQUENCE tickets AS smallint INCREMENT -2 CYCLE
CREATE VIEW codes AS SELECT DISTINCT code, price FROM parent
COMMENT ON TABLE parent IS 'a table'
COMMENT ON COLUMN parent.code IS 'a column'
COMMENT ON CONSTRAINT parent_pkey ON parent IS 'a key'
COMMENT ON TYPE mood IS 'a type'
COMMENT ON SCHEMA app IS 'a schema'

SELECT relname, tableoid::regclass, relkind, relam, relpersistence, relnatts, relchecks, relhasindex, relhasrules, relhastriggers, relreplident, relacl, reloptions, pg_table_is_visible(oid) FROM pg_class WHERE relnamespace = 'app'::regnamespace
SELECT relname, attname, attnum, format_type(atttypid, atttypmod), attlen, attbyval, attalign, attstorage, attnotnull, atthasdef, attidentity, attgenerated, attisdropped, attcollation FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE relnamespace = 'app'::regnamespace AND attnum > 0
SELECT indexrelid::regclass, indrelid::regclass, indnatts, indnkeyatts, indisunique, indisprimary, indimmediate, indkey, indcollation, indclass, indoption, indexprs IS NULL FROM pg_index WHERE indrelid >= 16384 AND indrelid::regclass::text !~ 'toast'
SELECT conname, contype, condeferrable, conrelid::regclass, conindid::regclass, confrelid::regclass, confupdtype, confdeltype, confmatchtype, connoinherit, conkey, confkey FROM pg_constraint WHERE connamespace = 'app'::regnamespace
SELECT typname, typtype, typcategory, typlen, typelem::regtype, typrelid::regclass, typinput, format_type(oid, NULL), pg_type_is_visible(oid) FROM pg_type WHERE typname IN ('mood', '_mood', 'parent', 'codes', 'int4', '_text', 'name')
SELECT enumtypid::regtype, enumsortorder, enumlabel FROM pg_enum
SELECT seqrelid::regclass, seqtypid::regtype, seqstart, seqincrement, seqmax, seqmin, seqcache, seqcycle FROM pg_sequence
SELECT objid::regclass, refobjid::regclass, refobjsubid, deptype FROM pg_depend JOIN pg_sequence ON seqrelid = objid WHERE refclassid = 'pg_class'::regclass
SELECT classoid::regclass, objsubid, description FROM pg_description WHERE objoid >= 16384
SELECT obj_description('parent'::regclass, 'pg_class'), obj_description('parent'::regclass, 'pg_type'), obj_description('mood'::regtype), col_description('parent'::regclass, 3), col_description('parent'::regclass, 1)
SELECT pg_get_serial_sequence('parent', 'id'), pg_get_serial_sequence('app.child', 'id'), pg_get_serial_sequence('child', 'note')
SELECT pg_get_serial_sequence('child', 'absent')
SELECT pg_get_serial_sequence('absent', 'id')
SELECT nextval('tickets')
SELECT sequencename, data_type, start_value, cycle, last_value FROM pg_sequences
SELECT tablename, tablespace, hasindexes, hastriggers FROM pg_tables WHERE schemaname = 'app'
SELECT viewname FROM pg_views WHERE schemaname = 'app'
SELECT name, setting, unit, vartype FROM pg_settings WHERE name IN ('search_path', 'statement_timeout', 'TimeZone')
SELECT 'pg_class'::regclass::oid, 1249::regclass, 'information_schema.columns'::regclass, to_regclass('columns')
SELECT attname, atttypid, attnotnull FROM pg_attribute WHERE attrelid IN ('pg_class'::regclass, 'pg_roles'::regclass) AND attnum > 0
SELECT * FROM pg_trigger WHERE NOT tgisinternal
SELECT count(*) FROM pg_catalog.pg_policy, pg_inherits

SELECT table_name, table_type, is_insertable_into FROM information_schema.tables WHERE table_schema = 'app' AND table_catalog = current_database()
SELECT table_name, column_name, ordinal_position, column_default, is_nullable, data_type, character_maximum_length, character_octet_length, numeric_precision, numeric_precision_radix, numeric_scale, datetime_precision, interval_type, udt_schema, udt_name, is_identity, identity_generation, identity_start, identity_maximum, identity_cycle, is_generated, generation_expression, is_updatable FROM information_schema.columns WHERE table_schema = 'app'
SELECT table_name, regexp_replace(constraint_name, '^\d+_\d+_', ''), constraint_type, is_deferrable, nulls_distinct FROM information_schema.table_constraints WHERE table_schema = 'app'
SELECT check_clause FROM information_schema.check_constraints WHERE constraint_schema = 'app'
SELECT constraint_name, table_name, column_name, ordinal_position, position_in_unique_constraint FROM information_schema.key_column_usage WHERE table_schema = 'app'
SELECT constraint_name, unique_constraint_schema, unique_constraint_name, match_option, update_rule, delete_rule FROM information_schema.referential_constraints
SELECT table_name, column_name, constraint_name FROM information_schema.constraint_column_usage WHERE table_schema = 'app'
SELECT table_name, constraint_name FROM information_schema.constraint_table_usage WHERE table_schema = 'app'
SELECT sequence_name, data_type, numeric_precision, start_value, minimum_value, increment, cycle_option FROM information_schema.sequences
SELECT view_name, table_name, column_name FROM information_schema.view_column_usage WHERE view_schema = 'app'
SELECT view_name, table_name FROM information_schema.view_table_usage WHERE view_schema = 'app'
SELECT privilege_type, is_grantable, with_hierarchy FROM information_schema.table_privileges WHERE table_name = 'child'
SELECT schema_name FROM information_schema.schemata WHERE schema_name !~ '^pg_t'

-- They follow a transaction's own changes, and cannot be written.
BEGIN
CREATE TEMPORARY TABLE parent (a int)
SELECT relpersistence, pg_table_is_visible(oid), relnamespace = pg_my_temp_schema() FROM pg_class WHERE relname = 'parent'
ROLLBACK
SELECT count(*) FROM pg_class WHERE relname = 'parent'
DROP TABLE pg_class
WITH pg_class AS (SELECT 1) SELECT tablename FROM pg_tables, pg_class WHERE tablename = 'child'
CREATE VIEW mine AS SELECT tablename FROM pg_tables WHERE schemaname = current_schema
SELECT * FROM mine

SELECT current_schema, current_schema(), current_schemas(false), current_schemas(true) @> '{pg_catalog}'
SELECT has_table_privilege('child', 'select, insert'), has_table_privilege(current_user, 'pg_class', 'SELECT'), has_schema_privilege('app', 'USAGE'), has_column_privilege('child', 'note', 'UPDATE'), has_sequence_privilege('tickets', 'USAGE'), has_database_privilege(current_database(), 'CONNECT'), pg_has_role(current_user, 'MEMBER'), has_type_privilege('mood', 'USAGE')
SELECT has_table_privilege('absent', 'SELECT')
SELECT has_table_privilege('child', 'FLY')
SELECT has_column_privilege('child', 'absent', 'SELECT')
SELECT has_schema_privilege('absent', 'USAGE')
SELECT has_sequence_privilege('child', 'USAGE')
SELECT pg_table_is_visible(1), pg_type_is_visible(1), pg_get_userbyid(1), pg_encoding_to_char(6), pg_char_to_encoding('utf-8'), pg_relation_size(1)
INSERT INTO scratch SELECT n, n FROM generate_series(1, 2000) n
SELECT pg_relation_size('scratch') > 16000, pg_indexes_size('scratch') > 16000, pg_total_relation_size('scratch') = pg_table_size('scratch') + pg_indexes_size('scratch'), pg_database_size(current_database()) > pg_relation_size('scratch'), pg_relation_size('codes')
SET search_path = ''
SELECT current_schema, current_schemas(false)
CREATE VIEW app.simple AS SELECT id, id + 1 AS next FROM app.parent
SELECT table_name, is_updatable, is_insertable_into FROM information_schema.views WHERE table_schema = 'app'
SELECT column_name, is_updatable FROM information_schema.columns WHERE table_name = 'simple'
SELECT count(*) FROM information_schema.routines WHERE routine_schema = 'app'
SET search_path = app
SELECT c.relname, count(*) FROM pg_class c JOIN pg_index ON indrelid = c.oid WHERE relname = 'scratch' GROUP BY c.oid
SELECT attname FROM pg_attribute GROUP BY attrelid
SELECT pg_index_column_has_property('by_note'::regclass, n, 'desc') FROM generate_series(1, 4) n
SELECT typname FROM pg_type WHERE typinput = 'array_in(cstring, oid, integer)'::regprocedure AND typelem = 'mood'::regtype
INSERT INTO parent (code) SELECT n FROM generate_series(1, 30) n
ANALYZE parent, pg_class
SELECT reltuples FROM pg_class WHERE oid = 'parent'::regclass

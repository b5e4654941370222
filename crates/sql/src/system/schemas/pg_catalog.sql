CREATE VIEW pg_roles AS
SELECT oid, rolname, rolsuper, rolinherit, rolcreaterole, rolcreatedb, rolcanlogin, rolreplication,
    rolconnlimit, '********' AS rolpassword, rolbypassrls
FROM pg_authid;

CREATE VIEW pg_shadow AS
SELECT rolname AS usename, oid AS usesysid, rolcreatedb AS usecreatedb, rolsuper AS usesuper,
    rolreplication AS userepl, rolbypassrls AS usebypassrls
FROM pg_authid WHERE rolcanlogin;

CREATE VIEW pg_user AS
SELECT usename, usesysid, usecreatedb, usesuper, userepl, usebypassrls, '********' AS passwd
FROM pg_shadow;

CREATE VIEW pg_group AS
SELECT rolname AS groname, oid AS grosysid, '{}'::oid[] AS grolist
FROM pg_authid WHERE NOT rolcanlogin;

CREATE VIEW pg_tables AS
SELECT nspname AS schemaname, relname AS tablename, pg_get_userbyid(relowner) AS tableowner,
    relhasindex AS hasindexes, relhasrules AS hasrules, relhastriggers AS hastriggers,
    relrowsecurity AS rowsecurity
FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r';

CREATE VIEW pg_views AS
SELECT nspname AS schemaname, relname AS viewname, pg_get_userbyid(relowner) AS viewowner,
    pg_get_viewdef(v.oid) AS definition
FROM pg_class v JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'v';

CREATE VIEW pg_indexes AS
SELECT nspname AS schemaname, t.relname AS tablename, i.relname AS indexname,
    pg_get_indexdef(indexrelid) AS indexdef
FROM pg_index
JOIN pg_class i ON i.oid = indexrelid
JOIN pg_class t ON t.oid = indrelid
JOIN pg_namespace n ON n.oid = t.relnamespace;

CREATE VIEW pg_sequences AS
SELECT nspname AS schemaname, relname AS sequencename, pg_get_userbyid(relowner) AS sequenceowner,
    seqtypid AS data_type, seqstart AS start_value, seqmin AS min_value, seqmax AS max_value,
    seqincrement AS increment_by, seqcycle AS cycle, seqcache AS cache_size,
    pg_sequence_last_value(seqrelid) AS last_value
FROM pg_sequence JOIN pg_class s ON s.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace;

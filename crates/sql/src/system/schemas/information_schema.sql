CREATE VIEW information_schema_catalog_name AS
SELECT current_database() AS catalog_name;

CREATE VIEW schemata AS
SELECT current_database() AS catalog_name, nspname AS schema_name,
    pg_get_userbyid(nspowner) AS schema_owner
FROM pg_namespace;

CREATE VIEW enabled_roles AS
SELECT rolname AS role_name FROM pg_authid;

CREATE VIEW collations AS
SELECT current_database() AS collation_catalog, 'pg_catalog' AS collation_schema,
    collname AS collation_name, 'NO PAD' AS pad_attribute
FROM pg_collation;

CREATE VIEW character_sets AS
SELECT 'UTF8' AS character_set_name, 'UCS' AS character_repertoire, 'UTF8' AS form_of_use,
    current_database() AS default_collate_catalog, 'pg_catalog' AS default_collate_schema,
    'C' AS default_collate_name;

CREATE VIEW tables AS
SELECT current_database() AS table_catalog, nspname AS table_schema, relname AS table_name,
    CASE WHEN relpersistence = 't' THEN 'LOCAL TEMPORARY'
        WHEN relkind = 'v' THEN 'VIEW' ELSE 'BASE TABLE' END AS table_type,
    CASE WHEN pg_relation_is_updatable(c.oid, false) > 0 THEN 'YES' ELSE 'NO' END
        AS is_insertable_into,
    'NO' AS is_typed
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'v') AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW table_privileges AS
SELECT pg_get_userbyid(relowner) AS grantor, pg_get_userbyid(relowner) AS grantee,
    current_database() AS table_catalog, nspname AS table_schema, relname AS table_name,
    privilege_type, 'YES' AS is_grantable,
    CASE privilege_type WHEN 'SELECT' THEN 'YES' ELSE 'NO' END AS with_hierarchy
FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace,
    unnest('{INSERT,SELECT,UPDATE,DELETE,TRUNCATE,REFERENCES,TRIGGER}'::text[]) AS privilege_type
WHERE relkind IN ('r', 'v');

CREATE VIEW views AS
SELECT current_database() AS table_catalog, nspname AS table_schema, relname AS table_name,
    pg_get_viewdef(v.oid) AS view_definition, 'NONE' AS check_option, updatable AS is_updatable,
    updatable AS is_insertable_into, 'NO' AS is_trigger_updatable, 'NO' AS is_trigger_deletable,
    'NO' AS is_trigger_insertable_into
FROM (SELECT *, CASE WHEN pg_relation_is_updatable(oid, false) > 0 THEN 'YES' ELSE 'NO' END
    AS updatable FROM pg_class) v
JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind = 'v' AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW view_column_usage AS
SELECT current_database() AS view_catalog, vn.nspname AS view_schema, v.relname AS view_name,
    current_database() AS table_catalog, tn.nspname AS table_schema, t.relname AS table_name,
    attname AS column_name
FROM pg_rewrite r
JOIN pg_depend ON classid = r.tableoid AND objid = r.oid
JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
JOIN pg_class v ON v.oid = ev_class JOIN pg_namespace vn ON vn.oid = v.relnamespace
JOIN pg_class t ON t.oid = refobjid JOIN pg_namespace tn ON tn.oid = t.relnamespace;

CREATE VIEW view_table_usage AS
SELECT DISTINCT current_database() AS view_catalog, vn.nspname AS view_schema,
    v.relname AS view_name, current_database() AS table_catalog, tn.nspname AS table_schema,
    t.relname AS table_name
FROM pg_rewrite r
JOIN pg_depend ON classid = r.tableoid AND objid = r.oid AND deptype = 'n'
JOIN pg_class v ON v.oid = ev_class JOIN pg_namespace vn ON vn.oid = v.relnamespace
JOIN pg_class t ON t.oid = refobjid JOIN pg_namespace tn ON tn.oid = t.relnamespace
WHERE t.relkind IN ('r', 'v');

CREATE VIEW columns AS
SELECT current_database() AS table_catalog, n.nspname AS table_schema, relname AS table_name,
    attname AS column_name, attnum AS ordinal_position,
    CASE attgenerated WHEN '' THEN pg_get_expr(adbin, adrelid) END AS column_default,
    CASE WHEN attnotnull THEN 'NO' ELSE 'YES' END AS is_nullable,
    CASE typcategory WHEN 'A' THEN 'ARRAY' WHEN 'E' THEN 'USER-DEFINED'
        ELSE format_type(atttypid, NULL) END AS data_type,
    _pg_char_max_length(atttypid, atttypmod) AS character_maximum_length,
    _pg_char_octet_length(atttypid, atttypmod) AS character_octet_length,
    _pg_numeric_precision(atttypid, atttypmod) AS numeric_precision,
    _pg_numeric_precision_radix(atttypid, atttypmod) AS numeric_precision_radix,
    _pg_numeric_scale(atttypid, atttypmod) AS numeric_scale,
    _pg_datetime_precision(atttypid, atttypmod) AS datetime_precision,
    CASE WHEN typname = 'interval'
        THEN upper(substring(format_type(atttypid, atttypmod) FROM ' (.+)')) END AS interval_type,
    current_database() AS udt_catalog, tn.nspname AS udt_schema, typname AS udt_name,
    attnum::text AS dtd_identifier, 'NO' AS is_self_referencing,
    CASE attidentity WHEN '' THEN 'NO' ELSE 'YES' END AS is_identity,
    CASE attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END AS identity_generation,
    seqstart AS identity_start, seqincrement AS identity_increment, seqmax AS identity_maximum,
    seqmin AS identity_minimum, CASE WHEN seqcycle THEN 'YES' ELSE 'NO' END AS identity_cycle,
    CASE attgenerated WHEN '' THEN 'NEVER' ELSE 'ALWAYS' END AS is_generated,
    CASE attgenerated WHEN 's' THEN pg_get_expr(adbin, adrelid) END AS generation_expression,
    CASE WHEN pg_column_is_updatable(attrelid, attnum, false) THEN 'YES' ELSE 'NO' END
        AS is_updatable
FROM pg_attribute
JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
JOIN pg_type t ON t.oid = atttypid JOIN pg_namespace tn ON tn.oid = typnamespace
LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
LEFT JOIN (pg_sequence JOIN pg_depend ON objid = seqrelid AND deptype = 'i')
    ON refobjid = attrelid AND refobjsubid = attnum
WHERE relkind IN ('r', 'v') AND attnum > 0 AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW sequences AS
SELECT current_database() AS sequence_catalog, nspname AS sequence_schema, relname AS sequence_name,
    format_type(seqtypid, NULL) AS data_type, 8 * typlen AS numeric_precision,
    2 AS numeric_precision_radix, 0 AS numeric_scale, seqstart AS start_value,
    seqmin AS minimum_value, seqmax AS maximum_value, seqincrement AS increment,
    CASE WHEN seqcycle THEN 'YES' ELSE 'NO' END AS cycle_option
FROM pg_sequence
JOIN pg_type t ON t.oid = seqtypid
JOIN pg_class s ON s.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE seqrelid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'i')
    AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW table_constraints AS
SELECT current_database() AS constraint_catalog, nspname AS constraint_schema,
    conname AS constraint_name, current_database() AS table_catalog, nspname AS table_schema,
    relname AS table_name,
    CASE contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' WHEN 'f' THEN 'FOREIGN KEY'
        ELSE 'CHECK' END AS constraint_type,
    CASE WHEN condeferrable THEN 'YES' ELSE 'NO' END AS is_deferrable,
    CASE WHEN condeferred THEN 'YES' ELSE 'NO' END AS initially_deferred, 'YES' AS enforced,
    CASE WHEN contype <> 'u' THEN NULL WHEN indnullsnotdistinct THEN 'NO' ELSE 'YES'
        END AS nulls_distinct
FROM pg_constraint
JOIN pg_class t ON t.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace
LEFT JOIN pg_index ON indexrelid = conindid
WHERE NOT pg_is_other_temp_schema(n.oid)
UNION ALL
SELECT current_database(), nspname, concat_ws('_', n.oid, t.oid, attnum, 'not_null')::name,
    current_database(), nspname, relname, 'CHECK', 'NO', 'NO', 'YES', NULL
FROM pg_attribute JOIN pg_class t ON t.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE attnotnull AND attnum > 0 AND relkind = 'r' AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW check_constraints AS
SELECT current_database() AS constraint_catalog, nspname AS constraint_schema,
    conname AS constraint_name, substr(pg_get_constraintdef(c.oid), 7) AS check_clause
FROM pg_constraint c JOIN pg_namespace n ON n.oid = connamespace WHERE contype = 'c'
UNION
SELECT current_database(), nspname, concat_ws('_', n.oid, t.oid, attnum, 'not_null')::name,
    concat(attname, ' IS NOT NULL')
FROM pg_attribute JOIN pg_class t ON t.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE attnotnull AND attnum > 0 AND relkind = 'r';

CREATE VIEW key_column_usage AS
SELECT current_database() AS constraint_catalog, nspname AS constraint_schema,
    conname AS constraint_name, current_database() AS table_catalog, nspname AS table_schema,
    relname AS table_name, attname AS column_name, place AS ordinal_position,
    array_position(indkey::int2[], confkey[place]) + 1 AS position_in_unique_constraint
FROM (SELECT *, generate_subscripts(conkey, 1) AS place FROM pg_constraint WHERE contype <> 'c') k
JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[place]
JOIN pg_class t ON t.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace
LEFT JOIN pg_index ON indexrelid = conindid AND contype = 'f'
WHERE NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW referential_constraints AS
WITH rules (code, rule) AS (
    VALUES ('a', 'NO ACTION'), ('r', 'RESTRICT'), ('c', 'CASCADE'), ('n', 'SET NULL'),
        ('d', 'SET DEFAULT'))
SELECT current_database() AS constraint_catalog, fn.nspname AS constraint_schema,
    f.conname AS constraint_name,
    CASE WHEN k.oid IS NOT NULL THEN current_database() END AS unique_constraint_catalog,
    kn.nspname AS unique_constraint_schema, k.conname AS unique_constraint_name,
    CASE f.confmatchtype WHEN 'f' THEN 'FULL' ELSE 'NONE' END AS match_option,
    u.rule AS update_rule, d.rule AS delete_rule
FROM pg_constraint f JOIN pg_namespace fn ON fn.oid = f.connamespace
JOIN rules u ON u.code = f.confupdtype::text JOIN rules d ON d.code = f.confdeltype::text
LEFT JOIN pg_constraint k ON k.conindid = f.conindid AND k.contype IN ('p', 'u')
LEFT JOIN pg_namespace kn ON kn.oid = k.connamespace;

CREATE VIEW constraint_column_usage AS
SELECT current_database() AS table_catalog, tn.nspname AS table_schema, relname AS table_name,
    attname AS column_name, current_database() AS constraint_catalog,
    cn.nspname AS constraint_schema, conname AS constraint_name
FROM (SELECT conname, connamespace, CASE contype WHEN 'f' THEN confrelid ELSE conrelid END AS used,
        unnest(coalesce(confkey, conkey)) AS used_column FROM pg_constraint) k
JOIN pg_namespace cn ON cn.oid = connamespace
JOIN pg_attribute ON attrelid = used AND attnum = used_column
JOIN pg_class t ON t.oid = used JOIN pg_namespace tn ON tn.oid = relnamespace;

CREATE VIEW constraint_table_usage AS
SELECT current_database() AS table_catalog, tn.nspname AS table_schema, relname AS table_name,
    current_database() AS constraint_catalog, cn.nspname AS constraint_schema,
    conname AS constraint_name
FROM pg_constraint JOIN pg_namespace cn ON cn.oid = connamespace
JOIN pg_index ON indexrelid = conindid
JOIN pg_class t ON t.oid = indrelid JOIN pg_namespace tn ON tn.oid = relnamespace;

CREATE VIEW role_table_grants AS
SELECT * FROM information_schema.table_privileges;

CREATE VIEW routines AS
SELECT current_database() AS specific_catalog, 'pg_catalog' AS specific_schema,
    concat(proname, '_', oid) AS specific_name, current_database() AS routine_catalog,
    'pg_catalog' AS routine_schema, proname AS routine_name,
    CASE prokind WHEN 'f' THEN 'FUNCTION' END AS routine_type,
    format_type(prorettype, NULL) AS data_type, 'EXTERNAL' AS routine_body,
    'INTERNAL' AS external_language, 'INVOKER' AS security_type,
    CASE provolatile WHEN 'i' THEN 'YES' ELSE 'NO' END AS is_deterministic
FROM pg_proc;

CREATE VIEW parameters AS
SELECT current_database() AS specific_catalog, 'pg_catalog' AS specific_schema,
    concat(proname, '_', oid) AS specific_name, place AS ordinal_position,
    CASE WHEN place > pronargs THEN 'OUT' ELSE 'IN' END AS parameter_mode, 'NO' AS is_result,
    'NO' AS as_locator, nullif(proargnames[place], '') AS parameter_name,
    format_type(type, NULL) AS data_type
FROM pg_proc,
    unnest(coalesce(proallargtypes, proargtypes::oid[])) WITH ORDINALITY AS p (type, place);

-- Enums in tables, keys and expressions.
CREATE TYPE mood AS ENUM ('sad', 'so so', 'glad')
CREATE TYPE size AS ENUM ('small', 'large')
CREATE TABLE diary (id int PRIMARY KEY, mood mood, past mood[])
CREATE INDEX ON diary (mood)
INSERT INTO diary VALUES (1, 'glad', '{sad,"so so"}'), (2, 'sad', NULL), (3, NULL, '{}'), (4, 'so so', '{glad}')
ALTER TYPE mood ADD VALUE 'low' AFTER 'sad'
INSERT INTO diary VALUES (5, 'low', ARRAY['low'::mood])
INSERT INTO diary VALUES (6, 'cross', NULL)
INSERT INTO diary VALUES (6, 'sad'::text, NULL)
SELECT id, mood::text, past::text[] FROM diary ORDER BY diary.mood, id
SELECT id FROM diary WHERE mood > 'sad' AND mood <= 'so so' ORDER BY id
SELECT id FROM diary WHERE mood IN ('low', 'glad') OR 'sad' = ANY (past) ORDER BY id
SELECT id FROM diary WHERE past @> '{glad}' OR past && ARRAY['low']::mood[] ORDER BY id
SELECT min(mood)::text, max(mood)::text, mode() WITHIN GROUP (ORDER BY mood)::text, json_agg(mood ORDER BY id) FROM diary
SELECT to_json(diary) FROM diary ORDER BY id
SELECT enum_range(NULL::mood)::text, enum_range('low'::mood, NULL)::text, enum_first(NULL::mood)::text
SELECT coalesce(mood, 'sad')::text, CASE mood WHEN 'glad' THEN 1 END, greatest(mood, 'low')::text, mood || '!' FROM diary ORDER BY id
SELECT 'sad'::mood = 'small'::size
SELECT 'sad'::mood = 'sad'::text
SELECT 'sad'::mood::int
SELECT pg_typeof(past)::text, format_type('mood'::regtype, NULL), 'mood[]'::regtype::text FROM diary WHERE id = 1

-- Network addresses and zoned times as keys.
CREATE TABLE hosts (address inet PRIMARY KEY, net cidr, opens timetz(1), flag "char")
INSERT INTO hosts VALUES ('10.1.2.3', '10.1/16', '09:00:00.26+02', 'a'), ('10.0.0.0/8', '10', '07:00Z', ''), ('::1', NULL, '23:00-08', 'xyz'), ('9.9.9.9', '9.9.9.9', NULL, NULL)
INSERT INTO hosts VALUES ('10.1.2.3/32')
INSERT INTO hosts VALUES ('1.1.1.1', '10.1.2.3/8')
SELECT * FROM hosts ORDER BY address
SELECT host(address) FROM hosts WHERE address > '10.0.0.0/8' AND address <> net ORDER BY 1
SELECT address FROM hosts WHERE address <<= net ORDER BY opens, address
SELECT max(opens), min(address), count(DISTINCT net) FROM hosts
SELECT flag, flag = 'a'::varchar, flag::text || '.', flag IN ('a', 'x') FROM hosts ORDER BY address
SELECT pg_typeof(current_time)::text

-- The catalogs' types.
SELECT 'diary'::regclass::text, to_regclass('nothing'), 'public.diary'::regclass = 'DIARY'::regclass
SELECT 'nowhere.diary'::regclass
SELECT to_regclass('nowhere.diary'), to_regtype('nothing'), 'public'::regnamespace
SELECT v, v[0], v[0:0], 2 = ANY (v), array_length(v, 1), v::int[] FROM (SELECT '2 1'::int2vector) AS t(v)
SELECT (information_schema._pg_expandarray('7 8'::int2vector)).*
SELECT ROW(ARRAY[''::void])
SELECT ''::oidvector, cardinality(''::oidvector), ''::oidvector::oid[]::text = '{}'

-- Records and functions with several columns.
SELECT array_agg(d ORDER BY id)::text, json_agg(d ORDER BY id), jsonb_object_agg(id, d) FROM diary AS d
SELECT r::text FROM (SELECT ROW(id % 2, mood IS NULL) FROM diary) AS t(r) GROUP BY r ORDER BY r
SELECT * FROM jsonb_each_text('{"a": null, "b": [1], "c": "x"}')
SELECT * FROM json_to_recordset('[{"a": 1, "b": "2020-01-02"}, {"c": [1.55]}]') AS t(a int, b date, c numeric(2,1)[])
SELECT * FROM jsonb_to_record(NULL) AS t(a int)
SELECT count(*), count(*) FILTER (WHERE catcode = 'R') FROM pg_get_keywords()

-- Aggregates.
SELECT corr(id, id * id), regr_count(id, nullif(id, 2)), covar_samp(id, -id), regr_slope(id, 1) FROM diary
SELECT percentile_cont(ARRAY[0.3, 1]) WITHIN GROUP (ORDER BY id DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY mood)::text FROM diary
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id), regr_count(id, id), corr(id, id) FROM diary WHERE false
SET TIME ZONE 'Asia/Kolkata'
SELECT json_agg(timestamptz '2024-01-31 12:00Z')
SELECT make_interval(days => 2, secs => 1.5), normalize(U&'e\0301', NFC), 'a' IS NFD NORMALIZED

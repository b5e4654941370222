CREATE TABLE t (id int PRIMARY KEY, tags varchar(3)[] UNIQUE, doc json, bin jsonb)
INSERT INTO t VALUES (1, '{a,b}', '{"k": 1}', '{"k": 1}'), (2, ARRAY['c', NULL], '[]', '[]'), (3, NULL, NULL, NULL)
INSERT INTO t VALUES (4, ARRAY['long'])
SELECT ARRAY[id, 2.5], ARRAY[[id], [0]], ARRAY[]::int[], ARRAY['1', id]::text[], (ARRAY[[1, 2], [3, 4]])[2][id] FROM t
SELECT tags[1], tags[id], tags[2:], tags[:id], tags[NULL], unnest(tags), doc ->> 'k' FROM t
SELECT ARRAY[]
SELECT id[1] FROM t
SELECT id, id = ANY ('{1,NULL}'), id > ALL (ARRAY[1, 2]), 'a' = ANY (tags), 'ab' LIKE ANY (ARRAY['a%']) FROM t
SELECT id FROM t WHERE id = ANY ('{3,1,3,NULL,9}') ORDER BY id DESC
SELECT id FROM t WHERE id = ANY (ARRAY[9999999999, 2]) OR id = 1
SELECT id FROM t WHERE id = ANY (NULL::int[])
SELECT id FROM t WHERE id = ANY (1)
SELECT id FROM t WHERE tags = '{a,b}'
SELECT id FROM t WHERE tags IN ('{a,b}', '{}')
SELECT tags, bin, array_agg(id) FROM t GROUP BY 1, 2 ORDER BY bin, tags
SELECT doc FROM t UNION ALL SELECT doc FROM t ORDER BY 1
SELECT DISTINCT doc FROM t
SELECT 1 FROM t GROUP BY doc
SELECT count(DISTINCT doc) FROM t
SELECT doc FROM t EXCEPT SELECT doc FROM t
CREATE INDEX ON t (doc)
SELECT id, tag, n FROM t, unnest(tags) tag, generate_series(1, 2) n WHERE tag <> 'b'
SELECT id, n, twice FROM t JOIN generate_series(1, id) n ON n < 3, LATERAL (SELECT 2 * n WHERE id > 1) s (twice)

CREATE TABLE t (id int PRIMARY KEY, day date)
PREPARE put (int) AS INSERT INTO t VALUES ($1, $2) RETURNING *
PREPARE put AS SELECT 1
EXECUTE put (1, '2024-02-29')
EXECUTE put (1.6 + 1, DATE '2024-02-29' + 1)
EXECUTE put (4, NULL)
EXECUTE put (1, NULL)
EXECUTE put (5)
EXECUTE put (5, true)
EXECUTE put ('five', NULL)
PREPARE wipe AS DELETE FROM t WHERE id > $1
EXECUTE wipe (1)
DEALLOCATE wipe
EXECUTE wipe (1)
DEALLOCATE wipe
PREPARE broken AS SELECT * FROM missing

SELECT set_config('app.user', 'kim', false), current_setting('app.user')
SELECT set_config('app.user', 'lee', true)
SHOW app.user
BEGIN
SELECT set_config('TimeZone', 'Asia/Tokyo', false)
SELECT '2024-01-01 00:00+00'::timestamptz
ROLLBACK
SHOW TimeZone
SELECT set_config('statement_timeout', 'soon', false)
SELECT set_config(NULL, 'a', false)
SET search_path TO "My Schema", public, '$user'
SHOW search_path
SELECT set_config('search_path', 'a,,b', false)
BEGIN
DISCARD ALL
ROLLBACK
DISCARD ALL
SHOW search_path
EXECUTE put (9, NULL)
UNLISTEN *

LOCK t
BEGIN
LOCK t IN ACCESS SHARE MODE
LOCK t IN ROW EXCLUSIVE MODE NOWAIT
LOCK t
INSERT INTO t VALUES (7, NULL)
COMMIT
BEGIN
LOCK missing
ROLLBACK
SELECT * FROM t

SELECT pg_advisory_lock(1), pg_try_advisory_lock(1), pg_advisory_lock_shared(0, 1)
SELECT pg_advisory_unlock(1), pg_advisory_unlock(0, 1), pg_advisory_unlock(1), pg_advisory_unlock(1)
SELECT pg_advisory_unlock_all(), pg_advisory_unlock_shared(0, 1), pg_advisory_xact_lock(2), pg_advisory_unlock(2)

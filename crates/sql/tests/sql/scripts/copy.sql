CREATE TABLE t (a int PRIMARY KEY, b text, c numeric(4, 1) DEFAULT 1)
COPY t FROM STDIN
1	plain	1.25
2	\N	\N
3	tab\there\nline\\ \101\x42 \q é	3
4		4
5	broken\
line	5
\.
COPY t (b, a) FROM STDIN (FORMAT csv, HEADER)
b,a
"x,""y""",6
,7
"",8
"two
lines",9
half"quo,ted",10
\.
COPY t (a, b) FROM STDIN (FORMAT csv, DELIMITER ';', NULL 'none', QUOTE '''', ESCAPE '\')
11;none
12;'none'
13;'it\'s \\ \x'
\.
COPY t (a, b) FROM STDIN
14	x	extra
\.
COPY t FROM STDIN
14	x
\.
COPY t (a) FROM STDIN
14
x
\.
COPY t (a) FROM STDIN
14
1
\.
COPY t (a, b) FROM STDIN
14	\xff
\.
COPY t (a, b) FROM STDIN CSV
14,"open
\.
SELECT * FROM t
COPY t TO STDOUT
COPY t (b, a) TO STDOUT (FORMAT csv, HEADER)
COPY (SELECT b FROM t WHERE a > 5) TO STDOUT (DELIMITER ',', NULL 'nil')
COPY t TO STDOUT (FORMAT nothing)
COPY t TO STDOUT (DELIMITER 'ab')
COPY t TO STDOUT (QUOTE '"')
-- Options that belong to one format or direction.
COPY t TO STDOUT (FORMAT csv, FORCE_QUOTE (b, c), HEADER)
COPY t TO STDOUT CSV FORCE QUOTE *
COPY t (a) TO STDOUT (FORMAT csv, FORCE_QUOTE (b))
COPY t (a) TO STDOUT (FORMAT csv, FORCE_QUOTE (nothing))
COPY t (a, a) TO STDOUT
COPY t TO STDOUT (FORCE_QUOTE (b))
COPY t TO STDOUT (FORMAT csv, FORCE_NULL (b))
COPY t TO STDOUT (FORMAT csv, HEADER MATCH)
COPY t TO STDOUT (FORMAT binary, DELIMITER ',')
COPY t TO STDOUT (FORMAT binary, HEADER)
COPY t TO STDOUT (FORMAT csv, NULL 'a,b')
COPY t TO STDOUT (FORMAT csv, NULL 'a"b')
COPY t TO STDOUT (FORMAT csv, DELIMITER '"')
COPY t TO STDOUT (DELIMITER)
COPY t TO STDOUT (ENCODING 'morse')
COPY t (a) TO STDOUT (ENCODING 'latin1')
CREATE TABLE f (n serial, a text, b text, c text, d text)
COPY f (a, b, c, d) FROM STDIN (FORMAT csv, FORCE_NOT_NULL (b, d), FORCE_NULL (c, d))
,,,
"","","",""
\.
COPY f (a, b) FROM STDIN (FORMAT csv, HEADER MATCH)
a,"b"
matched,
\.
COPY f (a, b) FROM STDIN (FORMAT csv, HEADER MATCH)
b,a
\.
COPY f (a, b) FROM STDIN (HEADER MATCH)
a
\.
COPY f (a, b) FROM STDIN (HEADER MATCH)
\.
COPY f (a) FROM STDIN (ENCODING 'LATIN1')
é€
\.
COPY f (a) FROM STDIN (ENCODING 'windows-1252')
é€
\.
COPY f (a) FROM STDIN (ENCODING 'KOI8R')
é€
\.
COPY f (a) FROM STDIN (ENCODING 'WIN1252')
Á
\.
SELECT a, b, c, d FROM f
-- A row that WHERE skips takes its defaults, and need not meet the constraints.
CREATE TABLE w (n serial, a int CHECK (a > 0))
COPY w (a) FROM STDIN WHERE a > 0 AND w.n < 4
1
-2
3
4
\.
COPY (INSERT INTO w (a) VALUES (5), (6) RETURNING *) TO STDOUT
COPY (UPDATE w SET a = a + 1 WHERE n > 1 RETURNING a) TO STDOUT (FORMAT csv, HEADER)
COPY (DELETE FROM w WHERE n = 1 RETURNING n) TO STDOUT
COPY (DELETE FROM w) TO STDOUT
COPY (SELECT * FROM w FOR UPDATE) TO STDOUT
BEGIN READ ONLY
COPY (DELETE FROM w RETURNING n) TO STDOUT
ROLLBACK

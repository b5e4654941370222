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

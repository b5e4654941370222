CREATE TABLE item (id int PRIMARY KEY, shop int, n int, name text, day date, at timestamp, live bool, tags int[])
CREATE TABLE shop (id int PRIMARY KEY, region int NOT NULL, code text UNIQUE)
CREATE TABLE loose (shop int, n int)
INSERT INTO item SELECT i, nullif(i % 40, 7), nullif(i * 7 % 31, 3), CASE WHEN i % 9 > 0 THEN chr(96 + i % 26 + 1) || i || CASE WHEN i % 5 = 0 THEN '%É' ELSE '' END END, DATE '2024-03-01' + i % 60, TIMESTAMP '2024-03-01' + i * INTERVAL '37 minutes', i % 50 = 0, ARRAY[i % 40, i % 3] FROM generate_series(1, 1500) i
INSERT INTO shop SELECT i, i % 4, CASE WHEN i % 6 > 0 THEN 'c' || i END FROM generate_series(1, 45) i
INSERT INTO loose SELECT nullif(i % 50, 9), i FROM generate_series(1, 300) i
CREATE INDEX ON item (shop)
CREATE INDEX ON item (n DESC, day DESC)
CREATE INDEX ON item (name DESC)
CREATE INDEX ON item (upper(name))
CREATE INDEX ON item (day)
CREATE INDEX ON item (at) WHERE live

-- One table
SELECT id FROM item WHERE shop IS NULL
SELECT id FROM item WHERE shop = 3 OR shop IS NULL
SELECT id FROM item WHERE n IS NULL AND day > '2024-04-20'
SELECT id FROM shop WHERE code IS NULL
SELECT id FROM item WHERE shop = 3 AND id > 700 ORDER BY id DESC LIMIT 4
SELECT id FROM item WHERE shop > 30 ORDER BY shop, id LIMIT 50
SELECT id FROM item ORDER BY shop, n DESC, id LIMIT 45 OFFSET 30
SELECT id FROM item WHERE name LIKE 'b1%'
SELECT id FROM item WHERE name LIKE 'f5\%%' OR name LIKE 'c2'
SELECT id FROM item WHERE upper(name) LIKE 'K1_\%É' ORDER BY upper(name)
SELECT p, (SELECT count(*) FROM item WHERE name LIKE p) FROM (VALUES ('b1%'), ('%0'), (''), (NULL), ('_1%')) s (p)
SELECT id FROM item WHERE upper(name) = 'B27'
SELECT id FROM item WHERE live AND at > '2024-03-20'
SELECT count(*) FROM item WHERE at > '2024-04-07'
SELECT id FROM item WHERE day < TIMESTAMP '2024-03-02 01:00' AND day >= TIMESTAMP '2024-03-01 00:01'
SET TimeZone = 'America/New_York'
SELECT id FROM item WHERE day = TIMESTAMPTZ '2024-03-10 05:00+00'
SELECT id FROM item WHERE live AND at >= TIMESTAMPTZ '2024-03-10 07:00+00' AND at < TIMESTAMPTZ '2024-03-14'
SELECT id FROM item WHERE (n, day) < (1, '2024-03-20') ORDER BY n DESC, day DESC, id LIMIT 30
SELECT id FROM item WHERE (shop, id) >= (39, 1400)
SELECT id FROM item WHERE shop = 3 OR name = 'd3' OR id BETWEEN 40 AND 44
SELECT id FROM item WHERE (shop = 3 AND n = 21) OR (shop = 4 AND n > 20)
SELECT min(shop), max(shop), max(name), min(id) FROM item
SELECT min(n), max(n) FROM item WHERE id < 0
SELECT count(*) FROM item WHERE 1 = 0
SELECT * FROM (SELECT id, shop FROM item UNION ALL SELECT n, shop FROM loose) s WHERE shop = 3 AND id < 100

-- Joins
SELECT i.id, s.code FROM item i LEFT JOIN shop s ON s.id = i.shop AND s.region = 1 ORDER BY i.id DESC LIMIT 12
SELECT s.id, i.id FROM shop s LEFT JOIN item i ON i.shop = s.id AND i.n = 5 ORDER BY s.id, i.id LIMIT 20
SELECT s.id FROM item i JOIN shop s ON s.id = ANY (i.tags) WHERE i.id < 9
SELECT s.id, l.n FROM shop s LEFT JOIN loose l ON l.shop = s.id WHERE s.id = 9
SELECT s.id, l.n FROM shop s FULL JOIN loose l ON l.shop = s.id WHERE l.n < 12
SELECT s.id, c FROM shop s LEFT JOIN (SELECT shop, count(*) c FROM item GROUP BY shop) g ON g.shop = s.id WHERE s.code IN ('c7', 'c8')
SELECT s.id, l.n FROM shop s LEFT JOIN (item i JOIN loose l ON l.n = i.id) ON i.shop = s.id WHERE s.code = 'c7' OR s.code = 'c8'
SELECT s.id, v.twice FROM shop s JOIN (SELECT id, n * 2 AS twice FROM item) v ON v.id = s.id WHERE v.twice > 50
SELECT s.id, v.one FROM shop s LEFT JOIN (SELECT id, 1 AS one FROM item WHERE n > 25) v ON v.id = s.id
SELECT count(*) FROM item i, shop s WHERE s.id = i.shop AND ((s.region = 1 AND i.n = 2) OR (s.region = 2 AND i.n > 28))
SELECT id FROM item i WHERE EXISTS (SELECT FROM loose l WHERE l.shop = i.id AND l.n < 120)
SELECT id FROM shop WHERE id IN (SELECT shop FROM item WHERE n = 4) AND id NOT IN (SELECT n FROM item WHERE shop = shop.id)
SELECT id, (SELECT code FROM shop WHERE id = i.shop AND region > 0), (SELECT count(n) FROM loose WHERE shop = i.shop) FROM item i WHERE id < 50
SELECT id, (SELECT max(n) FROM loose WHERE shop = i.shop) FROM item i ORDER BY n, id LIMIT 5
SELECT id, (SELECT sum(100 / (n - 9)) FROM loose WHERE shop = s.id AND 5 / (n - 59) < 9) FROM shop s

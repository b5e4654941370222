//! The planner's choices, as EXPLAIN shows them.

use crate::harness::Database;

/// Each query is followed by its plan.
const PLANS: &str = "
SELECT s FROM item WHERE shop = 1 AND id = 5000000000
Lookup on item using item_pkey: shop = 1 AND id = 5000000000

SELECT s FROM item WHERE shop IN (2, 1) AND id > 5 AND s <> '' ORDER BY shop DESC, id DESC LIMIT 1
Limit
  -> Filter: (s <> '')
    -> Scan on item using item_pkey backward: shop IN (1, 2) AND id > 5

SELECT max(id) FROM item WHERE shop = 1
Aggregate
  -> Limit
    -> Scan on item using item_pkey backward: shop = 1

UPDATE item SET s = 'y' WHERE s = 'x'
Update on item
  -> Scan on item using item_s_idx: s = 'x'

SELECT name FROM shop, item WHERE item.shop = shop.id AND item.s = 'x' AND item.id = 3 AND item.shop = 4
Lookup Join (Inner)
  -> Filter: (s = 'x')
    -> Lookup on item using item_pkey: shop = 4 AND id = 3
  -> Lookup on shop using shop_pkey: id = shop

SELECT count(*) FROM shop JOIN item ON name = s || '!'
Aggregate
  -> Hash Join (Inner): name = ?column?
    -> Scan on shop
    -> Scan on item

SELECT s FROM item WHERE (shop = 1 AND id = 2 AND s = 'x') OR (id = 2 AND shop = 1)
Lookup on item using item_pkey: shop = 1 AND id = 2

SELECT name FROM shop WHERE id < 9 AND NOT EXISTS (SELECT FROM item WHERE item.shop = shop.id)
Lookup Join (Anti)
  -> Scan on shop using shop_pkey: id < 9
  -> Scan on item using item_pkey: shop = id

SELECT id FROM item WHERE s LIKE '123%' OR shop = 7 AND id = 180
Append
  -> Filter: (s ~~ '123%')
    -> Scan on item using item_s_idx: s LIKE '123%'
  -> Filter: NOT ((s ~~ '123%') IS true)
    -> Lookup on item using item_pkey: shop = 7 AND id = 180

SELECT id FROM item WHERE (s, shop) > ('5', 3) ORDER BY s, shop, id LIMIT 9
Limit
  -> Filter: ((s > '5') OR ((s = '5') AND (shop > 3)))
    -> Scan on item using item_s_idx: (s, shop) >= ('5', 3)

SELECT id FROM item ORDER BY shop, s LIMIT 9
Limit
  -> Partial Sort: shop, s
    -> Scan on item

SELECT id FROM shop WHERE lower(name) = 'x' AND id % 2 = 0
Filter: ((id % 2) = 0)
  -> Scan on shop using shop_lower_idx: lower(name) = 'x'

SELECT s FROM item WHERE (shop, id) IN ((1, 30), (2, 55))
Lookup Join (Inner)
  -> Group: column1, column2
    -> Values: 2 rows
  -> Lookup on item using item_pkey: shop = column1 AND id = column2

DELETE FROM shop WHERE id IN (SELECT id FROM shop LIMIT 2 FOR UPDATE SKIP LOCKED)
Delete on shop
  -> Lookup Join (Inner)
    -> Group: id
      -> Limit
        -> Lock Rows (Exclusive)
          -> Scan on shop
    -> Lookup on shop using shop_pkey: id = id

SELECT name, s FROM item LEFT JOIN shop ON shop.id = shop ORDER BY s DESC LIMIT 9
Limit
  -> Lookup Join (Left)
    -> Scan on item using item_s_idx backward
    -> Lookup on shop using shop_pkey: id = shop

SELECT (SELECT count(*) FROM item WHERE shop = shop.id) FROM shop WHERE id < 3
Lateral Join (Left) for each id
  -> Scan on shop using shop_pkey: id < 3
  -> Group: shop
    -> Scan on item using item_pkey: shop = outer1

SELECT (SELECT count(*) FROM item WHERE id = shop.id) FROM shop
Hash Join (Left): id = id
  -> Scan on shop
  -> Group: id
    -> Scan on item

SELECT (SELECT s FROM item WHERE id = shop.id) FROM shop
Scan on shop
Subquery 1
  -> Hash Join (Inner): ?column? = id, hashed once
    -> Values: 1 rows
    -> Scan on item";

#[test]
fn indexes_serve_lookups_ranges_order_and_joins() {
    let database = Database::new();
    let mut client = database.connect();
    client.run(
        "CREATE TABLE shop (id int PRIMARY KEY, name text);
         CREATE TABLE item (shop smallint, id int, s text, PRIMARY KEY (shop, id));
         CREATE INDEX ON item (s);
         CREATE INDEX ON shop (lower(name)) WHERE id % 2 = 0;
         INSERT INTO shop SELECT i FROM generate_series(1, 200) i;
         INSERT INTO item SELECT i / 25, i, i FROM generate_series(1, 5000) i",
    );
    let mut wrong = String::new();
    for case in PLANS.trim().split("\n\n") {
        let (sql, expected) = case.split_once('\n').unwrap();
        let mut plan = client.run(&format!("EXPLAIN {sql}"));
        assert!(plan.pop().unwrap().starts_with("Store sees: "));
        if plan.join("\n") != expected {
            wrong += &format!("\n{sql}\n{}\n", plan.join("\n"));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_join_is_found_in_the_arms_of_an_or() {
    let database = Database::new();
    let plan = database.connect().run(
        "CREATE TABLE t (k int, n int);
         EXPLAIN SELECT FROM t a, t b WHERE (a.k = b.k AND a.n = 1) OR (a.k = b.k AND b.n = 2)",
    );
    assert!(plan[0].starts_with("Hash Join (Inner): k = k"), "{plan:?}");
}

#[test]
fn semi_and_anti_joins_stop_reading_after_a_match() {
    let database = Database::new();
    let mut client = database.connect();
    client.run(
        "CREATE TABLE b (status int, id int, PRIMARY KEY (status, id));
         INSERT INTO b SELECT i / 5000, i % 5000 FROM generate_series(0, 14999) i",
    );
    for (test, expected) in [("EXISTS", ["0", "2", "1"].as_slice()), ("NOT EXISTS", &["7", "8"])] {
        // Reading as far as a status's last row divides by zero.
        let sql = format!(
            "SELECT s FROM (VALUES (0), (7), (2), (1), (8)) a (s) WHERE {test}
             (SELECT FROM b WHERE status = s AND (id - 300 * s) / sign(4999 - id) > 0)"
        );
        assert!(client.run(&format!("EXPLAIN {sql}"))[0].starts_with("Lookup Join"));
        assert_eq!(client.run(&sql), expected);
    }
}

#[test]
fn explain_analyze_runs_the_statement_and_counts_rows() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t AS SELECT i FROM generate_series(1, 10) i; EXPLAIN DELETE FROM t");
    let plan = client.run("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) DELETE FROM t WHERE i > 7");
    let expected = [
        "Delete on t",
        "  -> Filter: (i > 7)  (actual rows=3 runs=1)",
        "    -> Scan on t  (actual rows=10 runs=1)",
    ];
    assert_eq!(plan[..3], expected);
    assert!(plan[4].starts_with("Execution Time: ") && plan[5].starts_with("Store sees: "));
    assert_eq!(client.run("SELECT count(*) FROM t"), ["7"]);
    client.run("BEGIN READ ONLY; EXPLAIN DELETE FROM t");
    assert_eq!(client.fail("EXPLAIN ANALYZE DELETE FROM t"), "25006");
}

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
  -> Hash Join (Inner): ?column? = name
    -> Scan on item
    -> Scan on shop

SELECT s FROM item WHERE (shop = 1 AND id = 2 AND s = 'x') OR (id = 2 AND shop = 1)
Lookup on item using item_pkey: shop = 1 AND id = 2

SELECT name FROM shop WHERE id < 9 AND NOT EXISTS (SELECT FROM item WHERE item.shop = shop.id)
Lookup Join (Anti)
  -> Scan on shop using shop_pkey: id < 9
  -> Scan on item using item_pkey: shop = id";

#[test]
fn indexes_serve_lookups_ranges_order_and_joins() {
    let database = Database::new();
    let mut client = database.connect();
    client.run(
        "CREATE TABLE shop (id int PRIMARY KEY, name text);
         CREATE TABLE item (shop smallint, id int, s text, PRIMARY KEY (shop, id));
         CREATE INDEX ON item (s);
         INSERT INTO shop SELECT i FROM generate_series(1, 200) i;
         INSERT INTO item SELECT i / 25, i, i FROM generate_series(1, 5000) i",
    );
    for case in PLANS.trim().split("\n\n") {
        let (sql, expected) = case.split_once('\n').unwrap();
        let mut plan = client.run(&format!("EXPLAIN {sql}"));
        assert!(plan.pop().unwrap().starts_with("Store sees: "));
        assert_eq!(plan.join("\n"), expected, "{sql}");
    }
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

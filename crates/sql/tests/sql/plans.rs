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

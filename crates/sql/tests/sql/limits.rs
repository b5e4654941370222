//! Large statements work; those past a limit, or not supported, get a clear error.

use crate::harness::Database;

/// Runs on the stack that Rust gives a new thread.
fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn long_lists_work() {
    on_small_stack(|| {
        let database = Database::new();
        let mut client = database.connect();
        let list =
            |item: fn(i32) -> String, joint| (0..10_000).map(item).collect::<Vec<_>>().join(joint);
        client.run("CREATE TABLE t (a int PRIMARY KEY, b int)");
        client.run(&format!("INSERT INTO t VALUES {}", list(|i| format!("({i}, {i})"), ", ")));
        for condition in [
            format!("a IN ({})", list(|i| (2 * i).to_string(), ", ")),
            format!("b IN ({})", list(|i| (2 * i).to_string(), ", ")),
            list(|i| format!("a = {}", 2 * i), " OR "),
        ] {
            assert_eq!(client.run(&format!("SELECT count(*) FROM t WHERE {condition}")), ["5000"]);
        }
        let pins = list(|i| format!("t.b = {i}"), " AND ");
        assert!(client.run(&format!("SELECT FROM t JOIN t u USING (b) WHERE {pins}")).is_empty());
        let differs = list(|i| format!("b <> {}", 2 * i), " AND ");
        assert_eq!(client.run(&format!("SELECT a FROM t WHERE a < 3 AND {differs}")), ["1"]);
    });
}

#[test]
fn every_depth_either_works_or_is_refused() {
    let shapes: [fn(usize) -> String; 12] = [
        |n| format!("SELECT a{} FROM t", " * a".repeat(n)),
        |n| format!("SELECT {}a{} FROM t", "abs(".repeat(n), ")".repeat(n)),
        |n| format!("SELECT {}a{} FROM t", "CASE a + 0 WHEN 1 THEN ".repeat(n), " END".repeat(n)),
        |n| format!("SELECT 1 FROM t WHERE {}true{}", "(a = 2 OR ".repeat(n), ")".repeat(n)),
        |n| format!("SELECT {}a{} FROM t", "(SELECT ".repeat(n), ")".repeat(n)),
        |n| format!("{}SELECT 1{}", "SELECT a FROM t WHERE a IN (".repeat(n), ")".repeat(n)),
        |n| {
            let rest =
                ") s WHERE a > 0 GROUP BY a HAVING random() < 2 ORDER BY 1 LIMIT 2".repeat(n);
            format!("{}SELECT 1 AS a{rest}", "SELECT DISTINCT a * a AS a FROM (".repeat(n))
        },
        |n| format!("SELECT 1{}", " INTERSECT SELECT 1".repeat(n)),
        |n| format!("SELECT 1 FROM t{}", (0..n).map(|i| format!(", t t{i}")).collect::<String>()),
        |n| {
            format!(
                "SELECT a FROM t{}",
                (0..n).map(|i| format!(" FULL JOIN t t{i} USING (a)")).collect::<String>()
            )
        },
        |n| {
            format!(
                "SELECT a FROM t{}",
                (0..n).map(|i| format!(" LEFT JOIN t t{i} USING (a)")).collect::<String>()
            )
        },
        |n| {
            let chain = (0..n).map(|i| format!(", w{} AS (SELECT a * a AS a FROM w{i})", i + 1));
            format!("WITH w0 AS (TABLE t){} TABLE w{n}", chain.collect::<String>())
        },
    ];
    on_small_stack(move || {
        let database = Database::new();
        let mut client = database.connect();
        client.run("CREATE TABLE t (a int PRIMARY KEY); INSERT INTO t VALUES (1)");
        for shape in shapes {
            assert_eq!(client.run(&shape(40)), ["1"]);
            for levels in [50, 62, 84, 125, 250] {
                match client.run_with(&shape(levels), "") {
                    Ok(answer) => {
                        assert_eq!(answer.rows, ["1"]);
                        client.run(&format!("EXPLAIN {}", shape(levels)));
                    }
                    Err(error) => assert_eq!(error.code.as_str(), "54001", "{}", shape(1)),
                }
            }
            assert_eq!(client.fail(&shape(2_000)), "54001", "{}", shape(1));
        }
    });
}

#[test]
fn a_statement_cannot_grow_exponentially() {
    let database = Database::new();
    let doubling = (0..40).map(|i| format!(", w{} AS (TABLE w{i} UNION ALL TABLE w{i})", i + 1));
    let sql = format!("WITH w0 AS (SELECT 1){} TABLE w40", doubling.collect::<String>());
    assert_eq!(database.connect().fail(&sql), "54001");
    for test in ["< (true, 1)", "IN ((true, i), (false, i))"] {
        let nested = (0..30).fold("i > 0".to_owned(), |inner, _| format!("(({inner}, i) {test})"));
        let sql = format!("SELECT {nested} FROM generate_series(1, 2) i");
        assert_eq!(database.connect().fail(&sql), "54001");
    }
}

#[test]
fn long_arrays_are_searched_and_not_multiplied() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE u (x int, y int, PRIMARY KEY (x, y))");
    client.run("INSERT INTO u SELECT i, i FROM generate_series(1, 5000) i");
    let list = |n, item: fn(i32) -> String| (1..=n).map(item).collect::<Vec<_>>().join(", ");
    let (evens, few) = (list(10_000, |i| (2 * i).to_string()), list(30, |i| i.to_string()));
    let computed = format!("{evens}, (SELECT 1)");
    for (condition, count) in [
        (format!("y = ANY('{{{evens}}}')"), "2500"),
        (format!("y <> ALL('{{{evens}}}')"), "2500"),
        (format!("y <> ALL('{{{evens}, NULL}}')"), "0"),
        (format!("x <= 100 AND y >= ANY('{{{evens}}}')"), "99"),
        (format!("y IN ({computed})"), "2501"),
        (format!("x IN ({computed})"), "2501"),
        (format!("x = ANY(ARRAY(SELECT generate_series(1, 20000))) AND y IN ({few})"), "30"),
    ] {
        assert_eq!(client.run(&format!("SELECT count(*) FROM u WHERE {condition}")), [count]);
    }
    let mut plan = |condition| client.run(&format!("EXPLAIN SELECT FROM u WHERE {condition}"));
    let multiplied = plan(format!("x = ANY('{{1, 2}}') AND y IN ({few})"));
    assert!(multiplied.iter().any(|line| line.contains("Filter")), "{multiplied:?}");
    let listed = plan(format!("x IN ({few}, {few}, (SELECT 1))"));
    assert!(!listed.iter().any(|line| line.contains("Filter")), "{listed:?}");
}

#[test]
fn state_that_cannot_spill_stops_at_the_pool_and_gives_it_back() {
    let database = Database::new();
    let mut client = database.connect();
    let joined =
        |n| format!("SELECT length(string_agg(repeat('x', 200), '')) FROM generate_series(1, {n})");
    for _ in 0..2 {
        assert_eq!(client.fail(&joined(100_000_000)), "53200");
        assert_eq!(client.run(&joined(4_000)), ["800000"]);
    }
}

#[test]
fn a_distinct_aggregate_outgrows_the_pool() {
    let database = Database::new();
    let sql = "SELECT count(DISTINCT i % 150000), count(DISTINCT i / 2) FROM generate_series(1, 200000) i";
    assert_eq!(database.connect().run(sql), ["150000|100001"]);
}

#[test]
fn one_join_key_outgrows_the_pool_on_both_sides() {
    let database = Database::new();
    let rows = "(SELECT i / 20000, i, repeat('x', 200) || i FROM generate_series(1, 20001) i)";
    let sql = format!(
        "SELECT count(s) FROM {rows} a (k, i, s) WHERE EXISTS
         (SELECT FROM {rows} b (k, i, s) WHERE a.k = b.k AND a.s <> b.s)"
    );
    assert_eq!(database.connect().run(&sql), ["20001"]);
}

#[test]
fn a_long_key_is_refused_and_a_long_value_kept() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t (a text UNIQUE, b text)");
    assert_eq!(client.fail("INSERT INTO t VALUES (repeat('x', 1000))"), "54000");
    client.run("INSERT INTO t VALUES ('a', repeat('x', 3000000)), ('b', 'y')");
    assert_eq!(client.fail("CREATE INDEX ON t (b)"), "54000");
    assert_eq!(
        client.run("SELECT length(b) FROM (SELECT b FROM t ORDER BY b) s"),
        ["3000000", "1"]
    );
}

#[test]
fn no_clause_is_ignored() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t (a int PRIMARY KEY)");
    for sql in [
        "CREATE TABLE u (a int) WITH (storage = 'flat')",
        "SELECT * FROM t TABLESAMPLE SYSTEM (1)",
        "SELECT rank(1) WITHIN GROUP (ORDER BY a) FROM t",
        "EXPLAIN (FORMAT JSON) DELETE FROM t",
        "SET DateStyle = 'German'",
        "SET enable_seqscan = off",
    ] {
        assert_eq!(client.fail(sql), "0A000", "{sql}");
    }
}

//! Definitions across sessions and restarts, and in numbers.

use std::time::Instant;

use crate::{concurrency::race, harness::Database};

#[test]
fn definitions_survive_a_restart() {
    let database = Database::new();
    database.connect().run(
        "CREATE SCHEMA s; SET search_path = s; CREATE TYPE mood AS ENUM ('ok');
         CREATE TABLE t (id serial PRIMARY KEY, gone text, m mood DEFAULT 'ok');
         INSERT INTO t (gone) VALUES ('x'); CREATE VIEW v AS SELECT id, m FROM t;
         ALTER TABLE t DROP gone, ADD n numeric DEFAULT 1.5; ALTER TABLE t RENAME m TO renamed;
         ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'; DROP SCHEMA public",
    );
    let database = database.reopen();
    let mut client = database.connect();
    client.run("INSERT INTO s.t (id, n) VALUES (9, 2); CREATE TABLE s.u (a int)");
    assert_eq!(client.run("SELECT * FROM s.t ORDER BY id"), ["1|fine|1.5", "9|fine|2"]);
    assert_eq!(client.run("SELECT m FROM s.v WHERE id = 1"), ["fine"]);
    assert_eq!(client.fail("DROP TABLE s.t"), "2BP01");
    assert_eq!(client.fail("CREATE TABLE t (a int)"), "3F000");
}

#[test]
fn temporary_tables_belong_to_one_session() {
    let database = Database::new();
    let (mut first, mut second) = (database.connect(), database.connect());
    first.run("CREATE TABLE kept (a int); CREATE TEMP VIEW v AS TABLE kept");
    first.run("BEGIN; CREATE TEMP TABLE t AS SELECT 1");
    second.run("CREATE TEMP TABLE t AS SELECT 2");
    first.run("COMMIT");
    assert_eq!([first.run("TABLE t"), second.run("TABLE t")], [["1"], ["2"]]);
    assert_eq!(second.fail("TABLE pg_temp_1.t"), "0A000");
    assert_eq!(second.fail("DROP TABLE kept"), "2BP01");
    drop(first);
    assert_eq!(second.fail("TABLE pg_temp_1.t"), "42P01");
    second.run("DROP TABLE kept");

    drop(second);
    let database = database.reopen();
    let (_, mut second) = (database.connect(), database.connect());
    assert_eq!(second.fail("TABLE t"), "42P01");
    assert_eq!(second.run("SELECT to_regnamespace('pg_temp_2') IS NULL"), ["t"]);
}

#[test]
fn nothing_is_left_depending_on_what_is_dropped() {
    let cases = [
        ("CREATE VIEW v AS SELECT a FROM t", "DROP TABLE t", "2BP01", "42P01"),
        ("CREATE VIEW v AS SELECT a FROM t", "ALTER TABLE t DROP a", "2BP01", "42703"),
        ("CREATE TABLE u (id int REFERENCES t)", "ALTER TABLE t DROP id", "2BP01", "42704"),
        ("CREATE TABLE s.u (a int)", "DROP SCHEMA s", "2BP01", "3F000"),
        ("ALTER TABLE t ADD m mood", "DROP TYPE mood", "2BP01", "42704"),
        ("CREATE TABLE u (a int)", "CREATE SEQUENCE u", "42P07", "42P07"),
    ];
    for (adding, dropping, dropping_fails, adding_fails) in cases {
        for (first, second, code) in
            [(adding, dropping, dropping_fails), (dropping, adding, adding_fails)]
        {
            let database = Database::new();
            let (mut holder, mut waiter) = (database.connect(), database.connect());
            holder.run("CREATE TABLE t (id int PRIMARY KEY, a int); CREATE SCHEMA s; CREATE TYPE mood AS ENUM ()");
            holder.run(&format!("BEGIN; {first}"));
            assert_eq!(race(&mut holder, &mut waiter, second), Err(code), "{first}; {second}");
        }
    }
}

#[test]
fn a_waiting_writer_follows_a_rewritten_table() {
    let database = Database::new();
    let (mut holder, mut waiter) = (database.connect(), database.connect());
    holder.run(
        "CREATE TABLE t (gone int, id int PRIMARY KEY, a int); INSERT INTO t VALUES (0, 1, 1)",
    );
    holder.run("BEGIN; ALTER TABLE t DROP gone, ALTER a TYPE text, ADD b int DEFAULT 5");
    let returned =
        race(&mut holder, &mut waiter, "INSERT INTO t (id, a) VALUES (2, 2) RETURNING id");
    assert_eq!(returned.unwrap(), ["2"]);
    assert_eq!(holder.run("SELECT id, a || '!', b FROM t ORDER BY id"), ["1|1!|5", "2|2!|5"]);
}

#[test]
fn a_transaction_sees_its_own_definitions_and_others() {
    let database = Database::new();
    let (mut own, mut other) = (database.connect(), database.connect());
    own.run("BEGIN ISOLATION LEVEL READ COMMITTED; CREATE TABLE mine AS SELECT 0 AS n");
    // One change is read as a difference, and many by loading afresh.
    for (round, count) in [1, 40].into_iter().enumerate() {
        (0..count).for_each(|i| _ = other.run(&format!("CREATE VIEW v{round}_{i} AS SELECT {i}")));
        assert_eq!(own.run(&format!("SELECT * FROM mine, v{round}_0")), ["0|0"]);
    }
    assert_eq!(other.fail("TABLE mine"), "42P01");
    own.run("COMMIT");
    assert_eq!(other.run("SELECT * FROM mine, v1_39"), ["0|39"]);
}

#[test]
fn a_long_migration_does_not_slow_down() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("BEGIN; CREATE TABLE t0 (id int PRIMARY KEY)");
    // The quickest of many is the least disturbed by other work.
    let mut quickest = |tables: std::ops::Range<usize>| {
        let create = |i: usize| {
            let (start, parent) = (Instant::now(), i - 1);
            client.run(&format!(
                "CREATE TABLE t{i} (id serial PRIMARY KEY, up int REFERENCES t{parent})"
            ));
            start.elapsed()
        };
        tables.map(create).min().unwrap()
    };
    let (early, _, late) = (quickest(1..100), quickest(100..900), quickest(900..1000));
    assert!(late < 5 * early, "{early:?} at first, and {late:?} at last");
    client.run("INSERT INTO t999 DEFAULT VALUES; COMMIT");
    assert_eq!(client.run("TABLE t999"), ["1|NULL"]);
    client.run("DROP SCHEMA public CASCADE");
    assert_eq!(client.fail("TABLE public.t999"), "42P01");
}

#[test]
fn labels_can_be_added_at_one_place_many_times() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("BEGIN; CREATE TYPE step AS ENUM ('first', 'last')");
    (0..80).for_each(|i| _ = client.run(&format!("ALTER TYPE step ADD VALUE '{i}' BEFORE 'last'")));
    client.run("COMMIT");
    assert_eq!(client.run("SELECT enum_range('78'::step, NULL)"), ["{78,79,last}"]);
}

#[test]
fn a_rewrite_can_be_larger_than_memory() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t AS SELECT n AS id, repeat('x', 200) AS pad FROM generate_series(1, 100000) n");
    client.run("ALTER TABLE t ADD PRIMARY KEY (id), ALTER id TYPE text");
    assert_eq!(client.run("SELECT count(*), max(id) FROM t WHERE id >= '9'"), ["11111|99999"]);
}

#[test]
fn definitions_have_limits() {
    let database = Database::new();
    let mut client = database.connect();
    let comment = format!("COMMENT ON SCHEMA public IS '{}'", "x".repeat(9 << 20));
    assert_eq!(client.fail(&comment), "53200");
    client.run("CREATE VIEW v0 AS SELECT 1");
    let stacked = |i| client.run_with(&format!("CREATE VIEW v{i} AS TABLE v{}", i - 1), "").err();
    assert_eq!((1..300).find_map(stacked).unwrap().code.as_str(), "54001");
    assert_eq!(client.run("TABLE v50"), ["1"]);
}

#[test]
fn a_label_is_not_misplaced_after_an_empty_one() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TYPE e AS ENUM ('a', '')");
    client.run("ALTER TYPE e ADD VALUE 'b' AFTER ''");
    assert_eq!(client.fail("ALTER TYPE e ADD VALUE 'c' AFTER ''"), "0A000");
    client.run("ALTER TYPE e ADD VALUE 'c' BEFORE 'b'");
    assert_eq!(
        client.run("SELECT enumlabel FROM pg_enum ORDER BY enumsortorder"),
        ["a", "", "c", "b"]
    );
}

//! Foreign keys, deferred keys and sequences: under concurrency, past memory, and over restarts.

use std::{thread, time::Duration};

use crate::harness::{Client, Database, Pair};

const LEVELS: [&str; 3] = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];

/// Two parents, the second with a child.
fn family(options: &str) -> (Database, Client, Client) {
    let database = Database::new();
    let (mut first, second) = (database.connect(), database.connect());
    first.run(&format!(
        "CREATE TABLE p (id int PRIMARY KEY, n int); INSERT INTO p VALUES (1, 0), (2, 0);
         CREATE TABLE c (id int PRIMARY KEY, p int REFERENCES p {options});
         INSERT INTO c VALUES (2, 2)"
    ));
    (database, first, second)
}

/// Runs `sql` in a transaction of its own, which must wait until `holder` has ended with `end`.
fn waits(
    holder: &mut Client,
    end: &str,
    waiter: &mut Client,
    level: &str,
    sql: &str,
) -> &'static str {
    waiter.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1"));
    let outcome = thread::scope(|scope| {
        let waiting = scope.spawn(|| waiter.run_with(&format!("{sql}; COMMIT"), ""));
        thread::sleep(Duration::from_millis(50));
        assert!(!waiting.is_finished(), "{sql}");
        holder.run(end);
        waiting.join().unwrap()
    });
    waiter.run("ROLLBACK");
    outcome.map_or_else(|error| error.code.as_str(), |_| "ok")
}

#[test]
fn a_child_waits_for_the_delete_of_its_parent() {
    for options in ["", "INITIALLY DEFERRED"] {
        for (level, refusal) in LEVELS.into_iter().zip(["23503", "40001", "23503"]) {
            let (_database, mut first, mut second) = family(options);
            for (end, child, outcome) in [("COMMIT", 1, refusal), ("ROLLBACK", 3, "ok")] {
                first.run("INSERT INTO p VALUES (1, 0) ON CONFLICT DO NOTHING; COMMIT");
                first.run("BEGIN; DELETE FROM p WHERE id = 1");
                let insert = format!("INSERT INTO c VALUES ({child}, 1)");
                assert_eq!(waits(&mut first, end, &mut second, level, &insert), outcome, "{level}");
            }
        }
    }
}

#[test]
fn a_delete_waits_for_a_new_child() {
    let cases = [("", ["23503"; 3], "2"), ("ON DELETE CASCADE", ["ok", "40001", "ok"], "1")];
    for (options, outcomes, children) in cases {
        for (level, outcome) in LEVELS.into_iter().zip(outcomes) {
            let (_database, mut first, mut second) = family(options);
            first.run("BEGIN; INSERT INTO c VALUES (1, 1)");
            let delete = "DELETE FROM p WHERE id = 1";
            assert_eq!(waits(&mut first, "COMMIT", &mut second, level, delete), outcome, "{level}");
            let children = if outcome == "40001" { "2" } else { children };
            assert_eq!(first.run("SELECT count(*) FROM c JOIN p ON p = p.id"), [children]);
            assert_eq!(first.run("SELECT count(*) FROM c"), [children]);
        }
    }
}

#[test]
fn a_delete_waits_for_its_last_child_to_leave() {
    for level in LEVELS {
        let (_database, mut first, mut second) = family("");
        for (end, outcome) in [("ROLLBACK", "23503"), ("COMMIT", "ok")] {
            first.run("BEGIN; DELETE FROM c");
            assert_eq!(waits(&mut first, end, &mut second, level, "DELETE FROM p"), outcome);
        }
    }
}

#[test]
fn a_child_and_its_parents_other_columns_do_not_meet() {
    for level in LEVELS {
        let (_database, mut first, mut second) = family("");
        let begin = format!("BEGIN ISOLATION LEVEL {level}; SET LOCAL lock_timeout = 10");
        first.run(&format!("{begin}; INSERT INTO c VALUES (1, 1)"));
        second.run(&format!("{begin}; UPDATE p SET n = 1, id = id; INSERT INTO c VALUES (3, 1)"));
        first.run("INSERT INTO c VALUES (4, 2)");
        second.run("COMMIT");
        first.run("INSERT INTO c VALUES (5, 2); COMMIT");
    }
}

#[test]
fn one_of_two_deferred_duplicates_wins() {
    let (_database, mut first, mut second) = family("UNIQUE INITIALLY DEFERRED");
    for level in LEVELS {
        first.run("DELETE FROM c; COMMIT; BEGIN; INSERT INTO c VALUES (1, 1)");
        first.run("SET CONSTRAINTS ALL IMMEDIATE");
        let insert = "INSERT INTO c VALUES (3, 1)";
        assert_eq!(waits(&mut first, "COMMIT", &mut second, level, insert), "23505");
    }
}

#[test]
fn no_mix_of_transactions_leaves_an_orphan() {
    for options in
        ["", "ON DELETE CASCADE ON UPDATE CASCADE", "ON DELETE SET NULL INITIALLY DEFERRED"]
    {
        let (database, mut client, _) = family(options);
        let work = |mut client: Client, level: &str| {
            let mut commits = 0;
            for _ in 0..150 {
                let statement = |_| {
                    let [a, b] = [(); 2].map(|()| rand::random_range(0..4));
                    match rand::random_range(0..7) {
                        0 | 1 => format!("INSERT INTO p VALUES ({a}) ON CONFLICT DO NOTHING;"),
                        2 => format!("DELETE FROM p WHERE id = {a};"),
                        3 => format!("UPDATE p SET id = {a} WHERE id = {b};"),
                        4 => format!("DELETE FROM c WHERE p = {a};"),
                        _ => format!(
                            "INSERT INTO c VALUES ({a}, {b}) ON CONFLICT (id) DO UPDATE SET p = {b};"
                        ),
                    }
                };
                let statements: String = (0..2).map(statement).collect();
                match client
                    .run_with(&format!("BEGIN ISOLATION LEVEL {level}; {statements} COMMIT"), "")
                {
                    Ok(_) => commits += 1,
                    Err(error) => {
                        assert!(
                            ["23503", "23505", "40001", "40P01"].contains(&error.code.as_str()),
                            "{error}"
                        );
                        client.run("ROLLBACK");
                    }
                }
                let orphans = "SELECT * FROM c WHERE p NOT IN (SELECT id FROM p) AND p IS NOT NULL";
                assert_eq!(client.run(orphans), [""; 0]);
            }
            assert!(commits > 10);
        };
        client.run("CREATE INDEX ON c (p)");
        thread::scope(|scope| {
            for level in LEVELS.into_iter().chain(LEVELS) {
                let client = database.connect();
                scope.spawn(move || work(client, level));
            }
        });
    }
}

#[test]
fn checks_and_actions_outgrow_memory() {
    let (_database, mut client, _) =
        family("ON UPDATE CASCADE ON DELETE CASCADE INITIALLY DEFERRED");
    let numbers = "FROM generate_series(3, 60000) n";
    client.run(&format!(
        "CREATE INDEX ON c (p); BEGIN; INSERT INTO c SELECT n, n {numbers}; SAVEPOINT a"
    ));
    client.run(&format!("INSERT INTO p SELECT n {numbers} WHERE n <> 40000"));
    assert_eq!(client.fail("SET CONSTRAINTS ALL IMMEDIATE"), "23503");
    client.run(&format!("ROLLBACK TO a; INSERT INTO p SELECT n {numbers}; COMMIT"));
    client.run("UPDATE p SET id = id + 1");
    assert_eq!(client.run("SELECT count(*) FROM c WHERE p = id + 1"), ["59999"]);
    client.run("DELETE FROM p WHERE id > 3");
    assert_eq!(client.run("TABLE c"), ["2|3"]);
}

#[test]
fn updates_that_cascade_in_a_circle_are_stopped() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1), (2)");
    client.run(
        "CREATE TABLE b (id int PRIMARY KEY REFERENCES a ON UPDATE CASCADE); INSERT INTO b TABLE a",
    );
    client.run("ALTER TABLE a ADD FOREIGN KEY (id) REFERENCES b ON UPDATE CASCADE");
    assert_eq!(client.fail("UPDATE a SET id = 3 - id"), "54001");
}

#[test]
fn sessions_share_a_sequence_without_gaps_or_repeats() {
    let database = Database::new();
    database.connect().run("CREATE TABLE t (id serial PRIMARY KEY, n int)");
    thread::scope(|scope| {
        for mut client in [(); 4].map(|()| database.connect()) {
            scope.spawn(move || {
                (0..20)
                    .for_each(|_| _ = client.run("INSERT INTO t (n) SELECT generate_series(1, 9)"))
            });
        }
    });
    assert_eq!(database.connect().run("SELECT count(*), max(id) FROM t"), ["720|720"]);
}

#[test]
fn a_sequence_goes_on_after_a_stop_and_never_back_after_a_crash() {
    let database = Database::new();
    database.connect().run("CREATE SEQUENCE s; SELECT nextval('s'), nextval('s')");
    let database = database.reopen();
    assert_eq!(database.connect().run("SELECT last_value, nextval('s') FROM s"), ["2|3"]);
    // Stopping the storage first leaves only what a crash would.
    database.engine.kv().close().unwrap();
    assert_eq!(database.reopen().connect().run("SELECT nextval('s')"), ["35"]);
}

#[test]
fn a_violation_is_reported_in_postgresqls_words() {
    let mut pair = Pair::new();
    let schema = "CREATE TABLE p (a int, b text, n int CHECK (n > 0), PRIMARY KEY (b, a)); \
        CREATE UNIQUE INDEX ON p (lower(b)); INSERT INTO p VALUES (1, 'x'), (2, 'y'); \
        CREATE TABLE c (i int UNIQUE DEFERRABLE, j text, FOREIGN KEY (i, j) REFERENCES p (a, b) MATCH FULL); \
        INSERT INTO c VALUES (1, 'x')";
    assert_eq!(pair.compare(schema, ""), None);
    for sql in [
        "INSERT INTO c VALUES (2, 'y'), (4, 'x'), (3, 'x')",
        "INSERT INTO c VALUES (2, NULL)",
        "INSERT INTO c VALUES (1, 'x')",
        "DELETE FROM p",
        "UPDATE p SET a = 2, b = 'y'",
        "INSERT INTO p VALUES (3, 'X')",
        "INSERT INTO p VALUES (NULL, 'z')",
        "UPDATE p SET n = 0",
    ] {
        let ours = pair.deadpan.run_with(sql, "").unwrap_err();
        let theirs = pair.postgres.batch_execute(sql).unwrap_err();
        let theirs = theirs.as_db_error().unwrap();
        assert_eq!(ours.message, theirs.message());
        assert_eq!(
            [&ours.detail, &ours.schema, &ours.table, &ours.column, &ours.constraint]
                .map(Option::as_deref),
            [
                theirs.detail(),
                theirs.schema(),
                theirs.table(),
                theirs.column(),
                theirs.constraint()
            ]
        );
    }
}

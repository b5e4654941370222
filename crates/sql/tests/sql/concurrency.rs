//! Sessions that meet: restarts, retries, locks, cancellation and concurrent DDL.

use std::{thread, time::Duration};

use crate::harness::{Client, Database};

fn accounts() -> (Database, Client, Client) {
    let database = Database::new();
    let (mut first, second) = (database.connect(), database.connect());
    first.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)",
    );
    (database, first, second)
}

/// Runs `sql` in `waiter` while `holder` commits. Either order of the two gives the same outcome.
pub fn race(
    holder: &mut Client,
    waiter: &mut Client,
    sql: &str,
) -> Result<Vec<String>, &'static str> {
    thread::scope(|scope| {
        let waiting = scope.spawn(|| waiter.run_with(sql, ""));
        thread::sleep(Duration::from_millis(50));
        holder.run("COMMIT");
        waiting.join().unwrap().map(|answer| answer.rows).map_err(|error| error.code.as_str())
    })
}

#[test]
fn lone_statements_never_fail_or_lose_updates() {
    let (database, mut client, _) = accounts();
    thread::scope(|scope| {
        for id in [1, 2, 1, 2] {
            let mut client = database.connect();
            scope.spawn(move || {
                for _ in 0..25 {
                    // Each reads what the others write.
                    client.run(&format!(
                        "UPDATE t SET n = n + 1 + 0 * (SELECT sum(n) FROM t) WHERE id = {id}"
                    ));
                    client.run(
                        "INSERT INTO t VALUES (4, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1",
                    );
                }
            });
        }
    });
    assert_eq!(client.run("SELECT n FROM t ORDER BY id"), ["50", "50", "0", "100"]);
}

#[test]
fn write_skew_fails_only_when_serializable() {
    for (level, commits) in
        [("SERIALIZABLE", false), ("REPEATABLE READ", true), ("READ COMMITTED", true)]
    {
        let (_database, mut first, mut second) = accounts();
        for (client, id) in [(&mut first, 1), (&mut second, 2)] {
            client.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT sum(n) FROM t; UPDATE t SET n = 1 WHERE id = {id}"));
        }
        first.run("COMMIT");
        let outcome = second.run_with("COMMIT", "").map(drop).map_err(|error| error.code.as_str());
        assert_eq!(outcome, if commits { Ok(()) } else { Err("40001") }, "{level}");
    }
}

#[test]
fn reading_one_column_does_not_conflict_with_writing_another() {
    let (_database, mut first, mut second) = accounts();
    first.run("BEGIN; SELECT id FROM t WHERE id = 1; UPDATE t SET n = 1 WHERE id = 2");
    second.run("UPDATE t SET n = 1 WHERE id = 1");
    assert_eq!(first.run("COMMIT; SELECT sum(n) FROM t"), ["2"]);
}

#[test]
fn row_locks_skip_fail_time_out_and_wait() {
    let (_database, mut first, mut second) = accounts();
    let next = "SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE";
    assert_eq!(first.run(&format!("BEGIN; {next}")), ["1"]);
    assert_eq!(second.run(&format!("{next} SKIP LOCKED")), ["2"]);
    assert_eq!(second.fail(&format!("{next} NOWAIT")), "55P03");
    assert_eq!(second.fail(&format!("SET LOCAL lock_timeout = 10; {next}")), "55P03");
    assert_eq!(second.fail(&format!("SET LOCAL statement_timeout = 10; {next}")), "57014");
    first.run("DELETE FROM t WHERE id = 1");
    assert_eq!(race(&mut first, &mut second, next).unwrap(), ["2"]);
}

#[test]
fn one_of_two_creators_wins() {
    let (_database, mut first, mut second) = accounts();
    first.run("BEGIN; CREATE INDEX u ON t (n)");
    assert_eq!(race(&mut first, &mut second, "CREATE TABLE u ()"), Err("42P07"));
}

#[test]
fn a_waiting_writer_sees_a_new_index() {
    let (_database, mut first, mut second) = accounts();
    first.run("BEGIN; CREATE INDEX ON t (n)");
    race(&mut first, &mut second, "INSERT INTO t VALUES (4, 9)").unwrap();
    assert_eq!(first.run("SELECT id FROM t WHERE n = 9"), ["4"]);
}

#[test]
fn a_runaway_query_is_cancelled() {
    let (_database, mut client, _) = accounts();
    let canceller = client.0.canceller();
    thread::scope(|scope| {
        let running =
            scope.spawn(|| client.fail("SELECT count(*) FROM generate_series(1, 1e15::int8)"));
        while !running.is_finished() {
            canceller.cancel();
            thread::sleep(Duration::from_millis(5));
        }
        assert_eq!(running.join().unwrap(), "57014");
    });
    canceller.cancel();
    assert_eq!(client.run("SELECT 1"), ["1"]);
}

#[test]
fn doing_nothing_on_conflict_locks_no_existing_row() {
    let (_database, mut first, mut second) = accounts();
    let insert = |id| format!("INSERT INTO t VALUES ({id}, 9) ON CONFLICT DO NOTHING");
    first.run(&format!("BEGIN; SET LOCAL lock_timeout = 10; {}", insert(1)));
    second.run(&format!("BEGIN; SET LOCAL lock_timeout = 10; {}", insert(2)));
    first.run(&insert(2));
    second.run(&format!("{}; COMMIT", insert(1)));
    first.run(&insert(4));
    race(&mut first, &mut second, &insert(4)).unwrap();
    assert_eq!(first.run("SELECT n FROM t ORDER BY id"), ["0", "0", "0", "9"]);
}

#[test]
fn a_deadlock_through_a_sequence_is_detected() {
    let (_database, mut first, mut second) = accounts();
    first.run("CREATE TABLE s (id serial, n int)");
    first.run("INSERT INTO s DEFAULT VALUES");
    first.run("BEGIN; SET LOCAL statement_timeout = '20s'; UPDATE t SET n = 1 WHERE id = 1");
    second.run("BEGIN; DROP TABLE s");
    let finish = |client: &mut Client, sql| {
        let outcome = client.run_with(sql, "");
        client.run("ROLLBACK");
        outcome.err().map(|error| error.code.as_str())
    };
    let errors = thread::scope(|scope| {
        let dropper = scope.spawn(|| finish(&mut second, "UPDATE t SET n = 2 WHERE id = 1"));
        let inserter = finish(&mut first, "INSERT INTO s (n) SELECT generate_series(1, 1000)");
        [inserter, dropper.join().unwrap()]
    });
    assert_eq!(errors.into_iter().flatten().collect::<Vec<_>>(), ["40P01"]);
}

#[test]
fn advisory_locks_last_for_their_session_or_transaction() {
    let (_database, mut first, mut second) = accounts();
    first.run(
        "SELECT pg_advisory_lock(7); BEGIN; SELECT pg_advisory_xact_lock(7), pg_advisory_unlock(7)",
    );
    assert_eq!(
        second.run("SELECT pg_try_advisory_lock_shared(7), pg_try_advisory_lock(8)"),
        ["f|t"]
    );
    first.run("UPDATE t SET n = 5 WHERE id = 1");
    let guarded = "BEGIN; SELECT pg_advisory_xact_lock(7); SELECT n FROM t WHERE id = 1";
    assert_eq!(race(&mut first, &mut second, guarded).unwrap(), ["5"]);
    second.run("ROLLBACK");
    assert_eq!(first.run("SELECT pg_try_advisory_lock(7), pg_try_advisory_lock(8)"), ["t|f"]);
    drop(second);
    assert_eq!(first.run("SELECT pg_try_advisory_lock(8)"), ["t"]);
}

#[test]
fn a_table_lock_keeps_writers_out() {
    let (_database, mut first, mut second) = accounts();
    first.run("BEGIN; LOCK t; UPDATE t SET n = 5");
    assert_eq!(second.fail("BEGIN; LOCK t IN ROW EXCLUSIVE MODE NOWAIT"), "55P03");
    let guarded = "ROLLBACK; BEGIN; LOCK t; SELECT sum(n) FROM t";
    assert_eq!(race(&mut first, &mut second, guarded).unwrap(), ["15"]);
}

#[test]
fn row_ids_outlast_the_definitions_of_others() {
    let (_database, mut first, mut second) = accounts();
    first.run("BEGIN; CREATE TABLE u AS SELECT 'old' || g AS v FROM generate_series(1, 3) g");
    first.run("SAVEPOINT s; DELETE FROM u");
    for i in 0..10 {
        second.run(&format!("CREATE TABLE x{i} (i int)"));
        second.run(&format!("INSERT INTO x{i} VALUES (1)"));
    }
    first.run("INSERT INTO u VALUES ('undone'); ROLLBACK TO s");
    first.run("INSERT INTO u VALUES ('new1'), ('new2'); COMMIT");
    assert_eq!(first.run("SELECT v FROM u ORDER BY v"), ["new1", "new2", "old1", "old2", "old3"]);
}

#[test]
fn a_restarted_sequence_is_seen_at_every_level() {
    for level in ["SERIALIZABLE", "REPEATABLE READ", "READ COMMITTED"] {
        let (_database, mut first, mut second) = accounts();
        first.run("CREATE SEQUENCE s");
        second.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1"));
        first.run("ALTER SEQUENCE s RESTART WITH 100");
        second.run("SELECT setval('s', 500)");
        assert_eq!(first.fail("SET LOCAL lock_timeout = 10; ALTER SEQUENCE s RESTART"), "55P03");
        assert_eq!(second.run("COMMIT; SELECT nextval('s')"), ["501"], "{level}");
        first.run("BEGIN; ALTER SEQUENCE s RESTART WITH 7");
        let draw = format!("BEGIN ISOLATION LEVEL {level}; SELECT nextval('s')");
        assert_eq!(race(&mut first, &mut second, &draw).unwrap(), ["7"], "{level}");
    }
}

#[test]
fn a_statement_that_runs_again_takes_an_advisory_lock_once() {
    for level in ["READ COMMITTED", "REPEATABLE READ"] {
        let (_database, mut first, mut second) = accounts();
        second.run(&format!("SET default_transaction_isolation = '{level}'"));
        second.run("SELECT pg_advisory_lock(77)");
        first.run("BEGIN; UPDATE t SET n = 1 WHERE id = 1");
        let update = "WITH l AS MATERIALIZED (SELECT pg_try_advisory_lock(78) AS ok)
            UPDATE t SET n = n + 1 FROM l WHERE ok AND id = 1";
        race(&mut first, &mut second, update).unwrap();
        assert_eq!(second.run("SELECT pg_advisory_unlock(78)"), ["t"]);
        assert_eq!(first.run("SELECT pg_try_advisory_lock(77), pg_try_advisory_lock(78)"), ["f|t"]);
    }
}

#[test]
fn locking_a_table_takes_no_snapshot() {
    let (_database, mut first, mut second) = accounts();
    first.run("CREATE TABLE u (i int)");
    second.run("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK u");
    first.run("BEGIN; INSERT INTO t VALUES (4, 0)");
    race(&mut first, &mut second, "LOCK t").unwrap();
    assert_eq!(second.run("SELECT count(*) FROM t"), ["4"]);
    second.run("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; LOCK u");
    first.run("INSERT INTO t VALUES (5, 0)");
    assert_eq!(second.run("SELECT count(*) FROM t"), ["4"]);
    second.run("COMMIT; BEGIN; LOCK t; COMMIT");
}

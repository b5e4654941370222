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

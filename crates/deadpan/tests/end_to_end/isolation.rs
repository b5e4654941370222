//! The classic anomalies at each level, on Deadpan and on PostgreSQL.

use std::{thread, time::Duration};

use deadpan_oracle::Postgres;

use crate::{raw::*, support::*};

const LEVELS: [&str; 3] = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
const RESET: &str = "DROP TABLE IF EXISTS t;
    CREATE TABLE t (id int PRIMARY KEY, n int, code int UNIQUE);
    CREATE INDEX ON t (n);
    INSERT INTO t VALUES (1, 10, 1), (2, 20, 2)";

/// Each line of a schedule is a step of session `a` or `b`, which are both in a transaction.
/// `a:` waits for its answer and `a&` does not, since it may block. After ` -> ` comes the answer
/// that shows the anomaly. An anomaly occurs if no step fails and all such answers are given.
struct Anomaly {
    name: &'static str,
    /// How many of `LEVELS`, from the weakest, allow it in PostgreSQL.
    allowed_by: usize,
    schedule: &'static str,
}

const ANOMALIES: &[Anomaly] = &[
    Anomaly {
        name: "dirty write",
        allowed_by: 0,
        schedule: "a: UPDATE t SET n = 1 WHERE id = 1
                   b& UPDATE t SET n = 2
                   a: UPDATE t SET n = 1 WHERE id = 2
                   a: COMMIT
                   b: COMMIT
                   a: SELECT count(DISTINCT n) FROM t -> 2",
    },
    Anomaly {
        name: "dirty read",
        allowed_by: 0,
        schedule: "a: UPDATE t SET n = 11 WHERE id = 1
                   b: SELECT n FROM t WHERE id = 1 -> 11",
    },
    Anomaly {
        name: "lost increment",
        allowed_by: 0,
        schedule: "a: UPDATE t SET n = n + 1 WHERE id = 1
                   b& UPDATE t SET n = n + 1 WHERE id = 1
                   a: COMMIT
                   b: COMMIT
                   a: SELECT n FROM t WHERE id = 1 -> 11",
    },
    Anomaly {
        name: "primary key race",
        allowed_by: 0,
        schedule: "a: INSERT INTO t VALUES (3, 30, 3)
                   b& INSERT INTO t VALUES (3, 40, 4)
                   a: COMMIT
                   b: COMMIT",
    },
    Anomaly {
        name: "unique key race",
        allowed_by: 0,
        schedule: "a: INSERT INTO t VALUES (3, 30, 9)
                   b& UPDATE t SET code = 9 WHERE id = 1
                   a: COMMIT
                   b: COMMIT",
    },
    Anomaly {
        name: "lost update",
        allowed_by: 1,
        schedule: "a: SELECT n FROM t WHERE id = 1 -> 10
                   b: SELECT n FROM t WHERE id = 1 -> 10
                   a: UPDATE t SET n = 11 WHERE id = 1
                   b& UPDATE t SET n = 12 WHERE id = 1
                   a: COMMIT
                   b: COMMIT",
    },
    Anomaly {
        name: "read skew",
        allowed_by: 1,
        schedule: "a: SELECT n FROM t WHERE id = 1 -> 10
                   b: UPDATE t SET n = 15
                   b: COMMIT
                   a: SELECT n FROM t WHERE id = 2 -> 15",
    },
    Anomaly {
        name: "phantom",
        allowed_by: 1,
        schedule: "a: SELECT count(*) FROM t WHERE n > 15 -> 1
                   b: INSERT INTO t VALUES (3, 30, 3)
                   b: COMMIT
                   a: SELECT count(*) FROM t WHERE n > 15 -> 2",
    },
    Anomaly {
        name: "write skew",
        allowed_by: 2,
        schedule: "a: SELECT sum(n) FROM t -> 30
                   b: SELECT sum(n) FROM t -> 30
                   a: UPDATE t SET n = 0 WHERE id = 1
                   b: UPDATE t SET n = 0 WHERE id = 2
                   a: COMMIT
                   b: COMMIT",
    },
    Anomaly {
        name: "write skew through an index range",
        allowed_by: 2,
        schedule: "a: SELECT count(*) FROM t WHERE n BETWEEN 30 AND 39 -> 0
                   b: SELECT count(*) FROM t WHERE n BETWEEN 30 AND 39 -> 0
                   a: INSERT INTO t VALUES (3, 31, 3)
                   b: INSERT INTO t VALUES (4, 32, 4)
                   a: COMMIT
                   b: COMMIT",
    },
    Anomaly {
        name: "write skew through absent keys",
        allowed_by: 2,
        schedule: "a: SELECT count(*) FROM t WHERE id = 4 -> 0
                   b: SELECT count(*) FROM t WHERE id = 3 -> 0
                   a: INSERT INTO t VALUES (3, 30, 3)
                   b: INSERT INTO t VALUES (4, 40, 4)
                   a: COMMIT
                   b: COMMIT",
    },
];

fn steps(schedule: &str) -> impl Iterator<Item = (usize, bool, &str, Option<&str>)> {
    schedule.lines().map(|line| {
        let (head, step) = line.trim().split_at(2);
        let (sql, witness) =
            step.split_once(" -> ").map_or((step, None), |(sql, witness)| (sql, Some(witness)));
        (usize::from(head.starts_with('b')), head.ends_with(':'), sql, witness)
    })
}

/// A statement's error code, or its values in a row.
fn answer(session: &mut Raw) -> Result<String, String> {
    let mut answer = Ok(String::new());
    loop {
        match (session.receive().unwrap(), &mut answer) {
            ((b'D', body), Ok(values)) => values.push_str(str::from_utf8(&body[6..]).unwrap()),
            ((b'E', body), _) => answer = Err(summary(b'E', &body).replace("E ERROR ", "")),
            ((b'Z', _), _) => return answer,
            _ => {}
        }
    }
}

/// The answer to each step.
fn play(url: &str, level: &str, schedule: &str) -> Vec<Result<String, String>> {
    let mut sessions = [(); 2].map(|()| (Raw::log_in(url), Vec::new()));
    for (session, sql) in [(0, RESET), (0, "BEGIN"), (1, "BEGIN")] {
        let (raw, _) = &mut sessions[session];
        raw.send(&query(&sql.replace("BEGIN", &format!("BEGIN ISOLATION LEVEL {level}"))));
        answer(raw).unwrap();
    }
    let mut answers = Vec::new();
    let mut collect = |(raw, awaited): &mut (Raw, Vec<usize>)| {
        answers.extend(awaited.drain(..).map(|step| (step, answer(raw))))
    };
    for (step, (session, waits, sql, _)) in steps(schedule).enumerate() {
        let session = &mut sessions[session];
        session.0.send(&query(sql));
        session.1.push(step);
        if waits {
            collect(session);
        } else {
            // Lets it reach the lock. The outcome is the same if it has not.
            thread::sleep(Duration::from_millis(50));
        }
    }
    sessions.iter_mut().for_each(collect);
    answers.sort();
    answers.into_iter().map(|(_, answer)| answer).collect()
}

fn occurs(url: &str, level: &str, Anomaly { name, schedule, .. }: &Anomaly) -> bool {
    let answers = play(url, level, schedule);
    if let Some(Err(code)) = answers.iter().find(|answer| answer.is_err()) {
        assert!(["40001", "23505"].contains(&code.as_str()), "{name} at {level}: {answers:?}");
        return false;
    }
    steps(schedule)
        .zip(answers.iter().flatten())
        .all(|((.., witness), answer)| witness.is_none_or(|witness| witness == answer))
}

/// The levels that allow an anomaly are the control: its schedule does show it.
#[test]
fn each_level_forbids_what_postgres_forbids() {
    let (oracle, (_files, server)) = (Postgres::start().unwrap(), serve(&[]));
    for anomaly in ANOMALIES {
        for (strength, level) in LEVELS.into_iter().enumerate() {
            let occurred = [oracle.url(), &server.url].map(|url| occurs(url, level, anomaly));
            assert_eq!(occurred, [strength < anomaly.allowed_by; 2], "{} at {level}", anomaly.name);
        }
    }
}

#[test]
fn row_locks_are_skipped_or_refused_as_in_postgres() {
    let (oracle, (_files, server)) = (Postgres::start().unwrap(), serve(&[]));
    for level in LEVELS {
        for (held, wanted) in
            [("UPDATE", "UPDATE"), ("UPDATE", "SHARE"), ("SHARE", "UPDATE"), ("SHARE", "SHARE")]
        {
            let schedule = format!(
                "a: SELECT id FROM t WHERE id = 1 FOR {held}
                 b: SELECT id FROM t ORDER BY id FOR {wanted} SKIP LOCKED
                 b: SELECT id FROM t ORDER BY id FOR {wanted} NOWAIT"
            );
            let [theirs, ours] = [oracle.url(), &server.url].map(|url| play(url, level, &schedule));
            assert_eq!(ours, theirs, "{level}: {schedule}");
            assert_eq!(ours[2].is_ok(), (held, wanted) == ("SHARE", "SHARE"));
        }
    }
}

#[test]
fn a_deadlock_has_one_victim() {
    let oracle =
        Postgres::with_settings(&[("fsync", "off"), ("deadlock_timeout", "10ms")]).unwrap();
    let (_files, server) = serve(&[]);
    let schedule = "a: UPDATE t SET n = 1 WHERE id = 1
                    b: UPDATE t SET n = 2 WHERE id = 2
                    a& UPDATE t SET n = 1 WHERE id = 2
                    b& UPDATE t SET n = 2 WHERE id = 1
                    a& COMMIT
                    b& COMMIT";
    for level in LEVELS {
        for url in [oracle.url(), &server.url] {
            let errors: Vec<_> =
                play(url, level, schedule).into_iter().filter_map(Result::err).collect();
            assert_eq!(errors, ["40P01"], "{level}");
        }
    }
}

//! The wire protocol, message by message. Where it can, a test expects what PostgreSQL sends.

use deadpan_oracle::Postgres;
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

use crate::{raw::*, support::*};

const INT4: u32 = 23;
const CANCEL_REQUEST: u32 = 1234 << 16 | 5678;

/// Has each conversation with both servers, on a fresh connection.
fn agrees_with_postgres(conversations: &[&[Vec<u8>]]) {
    let oracle = Postgres::start().unwrap();
    let (_files, server) = serve(&[]);
    let setup = [query(
        "CREATE TABLE t (id int PRIMARY KEY, name text); INSERT INTO t VALUES (1, 'a'), (2, NULL), (3, 'c')",
    )];
    for messages in [&setup[..]].iter().chain(conversations) {
        let [ours, theirs] =
            [&server.url, oracle.url()].map(|url| Raw::log_in(url).converse(messages));
        assert_eq!(ours, theirs, "after {}", messages.concat().escape_ascii());
    }
}

fn run(sql: &str) -> Vec<u8> {
    [parse("", sql, &[]), bind("", ""), execute("", 0)].concat()
}

#[test]
fn simple_queries() {
    agrees_with_postgres(&[
        &[query(""), query(" ; -- nothing"), query("SELECT 1 AS one; SELECT * FROM t ORDER BY id")],
        &[
            query("SELEC 1"),
            query("SELECT 'open"),
            query("SELECT * FROM missing"),
            query("SELECT 1"),
        ],
        &[
            query("INSERT INTO t VALUES (4, 'd'); INSERT INTO t VALUES (1, 'again')"),
            query("SELECT count(*) FROM t"),
        ],
        &[
            query("BEGIN"),
            query("SELECT * FROM missing"),
            query("SELECT 1"),
            query("COMMIT"),
            query("COMMIT"),
        ],
        &[query("DROP TABLE IF EXISTS missing"), query("SET application_name = 'ward'")],
        &[
            message(b'Q', &[b"SELECT '\xff'\0"]),
            message(b'Q', &[b"no end"]),
            message(b'Q', &[b"SELECT 1\0more"]),
        ],
    ]);
}

#[test]
fn extended_queries() {
    let by_id = || parse("s", "SELECT id, name FROM t WHERE id = $1", &[]);
    let all = || parse("", "SELECT id FROM t ORDER BY id", &[]);
    agrees_with_postgres(&[
        &[
            by_id(),
            describe(b'S', "s"),
            bind_with("", "s", &[], &[b"2"], &[]),
            describe(b'P', ""),
            execute("", 0),
            sync(),
        ],
        &[
            by_id(),
            bind_with("", "s", &[1], &[&[0, 0, 0, 3]], &[1, 0]),
            describe(b'P', ""),
            execute("", 0),
            sync(),
        ],
        &[parse("", "SELECT $1 + $2", &[INT4, 0]), describe(b'S', ""), sync()],
        &[parse("", "", &[]), bind("", ""), describe(b'P', ""), execute("", 0), sync()],
        &[
            parse("", "DELETE FROM t WHERE id = 9", &[]),
            describe(b'S', ""),
            bind("", ""),
            execute("", 0),
            sync(),
        ],
        // Portals: in parts, interleaved, and gone with their transaction.
        &[all(), bind("p", ""), execute("p", 2), execute("p", 2), sync(), execute("p", 0), sync()],
        &[all(), bind("p", ""), execute("p", 3), execute("p", 1), sync()],
        &[
            query("BEGIN"),
            all(),
            bind("p", ""),
            bind("q", ""),
            execute("p", 1),
            sync(),
            execute("q", 2),
            execute("p", 0),
            sync(),
        ],
        // Names.
        &[by_id(), by_id(), sync(), close(b'S', "s"), close(b'P', "never"), by_id(), sync()],
        &[
            bind("", "never"),
            sync(),
            describe(b'P', "never"),
            sync(),
            all(),
            bind("p", ""),
            bind("p", ""),
            sync(),
        ],
        &[all(), sync(), query("SELECT 1"), bind("", ""), sync()],
        // A pipeline is one transaction, and an error discards the rest of it.
        &[
            run("INSERT INTO t VALUES (7, 'g')"),
            run("INSERT INTO t VALUES (1, 'x')"),
            query("SELECT 2"),
            sync(),
            run("SELECT count(*) FROM t"),
            sync(),
        ],
        &[
            run("INSERT INTO t VALUES (8, 'h')"),
            bind("", "never"),
            sync(),
            run("SELECT count(*) FROM t"),
            sync(),
        ],
        &[parse("", "SELECT 1; SELECT 2", &[]), sync()],
        // Bad arguments.
        &[by_id(), bind("", "s"), sync(), bind_with("", "s", &[], &[b"x"], &[]), sync()],
        &[
            by_id(),
            bind_with("", "s", &[0, 0], &[b"1"], &[]),
            sync(),
            bind_with("", "s", &[], &[b"1"], &[0, 0, 0]),
            sync(),
        ],
        &[
            by_id(),
            bind_with("", "s", &[2], &[b"1"], &[]),
            sync(),
            bind_with("", "s", &[1], &[b"12345"], &[]),
            sync(),
        ],
        &[
            message(b'B', &[b"\0"]),
            sync(),
            message(b'E', &[b"\0\0"]),
            sync(),
            describe(b'?', ""),
            sync(),
        ],
    ]);
}

#[test]
fn copy() {
    let data = |text: &str| message(b'd', &[text.as_bytes()]);
    let (done, copy_in) = (|| message(b'c', &[]), "COPY t FROM STDIN");
    agrees_with_postgres(&[
        &[query(copy_in), data("4\tcut "), data("anywhere\n5\t"), data("\\N\n"), done()],
        &[run(copy_in), sync(), data("6\tf\n"), done(), sync()],
        &[query(copy_in), data("7\tg\n"), message(b'f', &[b"changed my mind\0"])],
        &[
            query(copy_in),
            data("7\tg\nx\ty\n"),
            data("8\th\n"),
            done(),
            query("SELECT count(*) FROM t"),
        ],
        &[
            query("COPY t TO STDOUT"),
            run("COPY (SELECT name FROM t WHERE id = 4) TO STDOUT (FORMAT csv)"),
            sync(),
        ],
    ]);
}

#[test]
fn flush_sends_what_is_pending() {
    let (_files, server) = serve(&[]);
    let mut raw = Raw::log_in(&server.url);
    raw.send(
        &[parse("", "SELECT 1", &[]), message(b'H', &[]), run("SELECT pg_sleep(3600)")].concat(),
    );
    assert_eq!(raw.reply().unwrap(), "1 ");
}

#[test]
fn broken_framing_ends_only_that_connection() {
    let (_files, server) = serve(&[]);
    let cases: [(&[u8], &str); 4] = [
        (b"?\0\0\0\x04", "E FATAL 08P01"),
        (b"Q\0\0\0\x03", "E FATAL 08P01"),
        (b"Q\x7f\xff\xff\xff", "E FATAL 54000"),
        (b"Q\xff\xff\xff\xff", "E FATAL 54000"),
    ];
    for (bytes, expected) in cases {
        assert_eq!(Raw::log_in(&server.url).last_words(bytes), [expected]);
    }
    connect(&server.url).batch_execute("SELECT 1").unwrap();
}

#[test]
fn garbled_messages_never_panic() {
    let (_files, server) = serve(&[]);
    let samples = [
        parse("s", "SELECT $1::int, $2::numeric", &[INT4]),
        bind_with("p", "s", &[0, 1], &[b"1", &[0, 1, 0, 0, 0, 0, 0, 0, 0, 7]], &[1]),
        describe(b'P', "p"),
        execute("p", 1),
        close(b'S', "s"),
        query("SELECT 1"),
    ];
    let mut rng = SmallRng::seed_from_u64(1);
    let mut messages = Vec::new();
    for _ in 0..500 {
        let mut round = samples.clone();
        let victim = &mut round[rng.random_range(0..samples.len())];
        let mut body = victim[5..].to_vec();
        let at = rng.random_range(0..body.len());
        match rng.random_range(0..3) {
            0 => body.truncate(at),
            1 => body.insert(at, rng.random()),
            _ => body[at] = *[0, 1, 0x7f, 0x80, 0xff].choose(&mut rng).unwrap(),
        }
        *victim = message(victim[0], &[&body]);
        messages.extend([round.concat(), sync(), close(b'S', "s"), sync()]);
    }
    messages.push(query("SELECT 'survived'"));
    let replies = Raw::log_in(&server.url).converse(&messages);
    assert!(replies.iter().any(|reply| reply == "E ERROR 08P01"));
    assert_mentions(&replies[replies.len() - 3], "survived");
}

#[test]
fn deep_nesting_gets_an_answer_or_an_error() {
    let (_files, server) = serve(&[]);
    let mut client = connect(&server.url);
    for outcome in deeply_nested().map(|sql| client.batch_execute(&sql)).filter(Result::is_err) {
        assert_refusal_of_depth(&sqlstate(outcome));
    }
}

#[test]
fn only_the_right_key_cancels() {
    let (_files, server) = serve(&[]);
    let mut sleeper = Raw::log_in(&server.url);
    let cancel = |key: &[u8]| {
        assert!(Raw::connect(server.address).last_words(&opening(CANCEL_REQUEST, key)).is_empty())
    };

    let mut wrong_key = sleeper.cancel_key.clone();
    wrong_key[7] ^= 1;
    sleeper.send(&query("SELECT pg_sleep(0.5)"));
    eventually("the sleep ends", || {
        cancel(&wrong_key);
        sleeper.has_reply()
    });
    assert_eq!([(); 4].map(|()| sleeper.reply().unwrap().remove(0)), ['T', 'D', 'C', 'Z']);

    sleeper.send(&query("SELECT pg_sleep(3600)"));
    eventually("the sleep is cancelled", || {
        cancel(&sleeper.cancel_key);
        sleeper.has_reply()
    });
    let replies = sleeper.converse(&[query("SELECT 'next'")]);
    assert_eq!(replies[1..3], ["E ERROR 57014", "Z I"]);
    assert_mentions(&replies[4], "next");
}

#[test]
fn a_client_that_does_not_read_holds_no_memory_and_no_one_else() {
    let (_files, server) = serve(&["--memory", "16MB"]);
    let mut stalled = Raw::log_in(&server.url);
    stalled.send(&query("SELECT repeat('x', 1000) || n FROM generate_series(1, 100000000) n"));
    eventually("rows arrive", || stalled.has_reply());
    let mut other = connect(&server.url);
    other.batch_execute("SELECT pg_sleep(2)").unwrap();
    assert!(server.peak_memory().unwrap() < (16 + 96) << 20);
    server.stop().unwrap();
}

#[test]
fn an_idle_transaction_times_out() {
    let (_files, server) = serve(&[]);
    let replies = Raw::log_in(&server.url)
        .last_words(&query("SET idle_in_transaction_session_timeout = 50; BEGIN"));
    assert_eq!(replies[2..], ["Z T", "E FATAL 25P03"]);
}

#[test]
fn a_write_sent_with_a_row_limit_is_retried() {
    let (_files, server) = serve(&[]);
    let [mut gate, mut rival] = [(); 2].map(|()| connect(&server.url));
    gate.batch_execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
        .unwrap();
    let lock = |id| format!("SELECT FROM t WHERE id = {id} FOR UPDATE");
    gate.batch_execute(&format!("BEGIN; {}", lock(2))).unwrap();
    rival.batch_execute(&format!("BEGIN; {}", lock(3))).unwrap();
    let (writer, mut probe) = (Raw::log_in(&server.url), connect(&server.url));
    let messages = [parse("", "DELETE FROM t", &[]), bind("", ""), execute("", 1), sync()];
    let replies = std::thread::scope(|scope| {
        let writing = scope.spawn(|| writer.converse(&messages));
        eventually("row 1 is locked", || {
            probe.batch_execute(&format!("{} NOWAIT", lock(1))).is_err()
        });
        // Once past the gate, the writer waits for row 3, which closes a cycle.
        scope.spawn(|| {
            let _ = rival.batch_execute(&lock(1));
            rival.batch_execute("ROLLBACK").unwrap();
        });
        std::thread::sleep(std::time::Duration::from_millis(200));
        gate.batch_execute("ROLLBACK").unwrap();
        writing.join().unwrap()
    });
    assert_mentions(&replies[2], "DELETE 3");
}

//! Stock clients, unchanged: psql, pgbench and a driver.

use std::io::{Read, Write};

use rand::{Rng, SeedableRng, rngs::SmallRng};
use rustix::process::Signal;

use crate::{raw::*, support::*};

#[test]
fn psql_runs_the_example() {
    let (_files, server) = serve(&[]);
    let oracle = deadpan_oracle::Postgres::start().unwrap();
    let [ours, theirs] = [&server.url, oracle.url()]
        .map(|url| psql(url).current_dir(EXAMPLES).args(EXAMPLE_SCRIPTS).succeeds());
    assert_eq!(ours, theirs);
    assert_mentions(
        psql(&server.url).args(["-c", "SELECT 1 FROM WHERE"]).fails(),
        "syntax error at or near",
    );
}

#[test]
fn pgbench_runs_its_built_in_scripts_in_every_mode() {
    let (_files, server) = serve(&[]);
    program("pgbench").args(["-i", &server.url]).succeeds();
    let mut client = connect(&server.url);
    let mut sum = |sql| client.query_one(sql, &[]).unwrap().get::<_, i64>(0);
    assert_eq!(sum("SELECT count(*) FROM pgbench_accounts"), 100_000);

    // Each run empties the history, so the accounts are compared with a running total.
    let mut moved = 0;
    for script in ["tpcb-like", "simple-update", "select-only"] {
        for mode in ["simple", "extended", "prepared"] {
            let report = program("pgbench")
                .args(["-b", script, "-M", mode, "-c8", "-t25", &server.url])
                .succeeds();
            assert_mentions(&report, "number of transactions actually processed: 200/200");
            moved += sum("SELECT coalesce(sum(delta), 0) FROM pgbench_history");
            assert_eq!(
                sum("SELECT sum(abalance) FROM pgbench_accounts"),
                moved,
                "{script}, {mode}"
            );
        }
    }
}

#[test]
fn a_driver_uses_binary_values_portals_and_copy() {
    let (_files, server) = serve(&[]);
    let mut client = connect(&server.url);
    client
        .batch_execute(
            "CREATE TABLE t (id bigint PRIMARY KEY, ok bool, x float8, name text, data bytea)",
        )
        .unwrap();
    let sql = "INSERT INTO t VALUES ($1, $2, $3, $4, $5)";
    client.execute(sql, &[&i64::MIN, &true, &-0.5f64, &"Zo\u{eb}", &None::<Vec<u8>>]).unwrap();
    let row = client.query_one("SELECT * FROM t", &[]).unwrap();
    assert_eq!(
        (row.get(0), row.get(1), row.get(2), row.get(3), row.get(4)),
        (i64::MIN, true, -0.5, "Zo\u{eb}", None::<&[u8]>)
    );

    let lines: String = (0..20_000).map(|id| format!("{id}\tname {id}\n")).collect();
    let mut copy = client.copy_in("COPY t (id, name) FROM STDIN").unwrap();
    copy.write_all(lines.as_bytes()).unwrap();
    assert_eq!(copy.finish().unwrap(), 20_000);
    let mut copied = String::new();
    let sql = "COPY (SELECT id, name FROM t WHERE id >= 0 ORDER BY id) TO STDOUT";
    client.copy_out(sql).unwrap().read_to_string(&mut copied).unwrap();
    assert!(copied == lines);

    let mut transaction = client.transaction().unwrap();
    let portal = transaction.bind("SELECT id FROM t", &[]).unwrap();
    assert_eq!(
        [15_000, 15_000].map(|rows| transaction.query_portal(&portal, rows).unwrap().len()),
        [15_000, 5001]
    );
}

#[test]
fn a_value_of_64_mb_survives_a_restart() {
    let (files, server) = serve(&[]);
    let mut value = vec![0; 64 << 20];
    SmallRng::seed_from_u64(64).fill_bytes(&mut value);
    let mut client = connect(&server.url);
    client.batch_execute("CREATE TABLE scans (id int PRIMARY KEY, image bytea)").unwrap();
    client.execute("INSERT INTO scans VALUES (1, $1)", &[&value]).unwrap();
    server.stop().unwrap();

    let server = files.serve(&[]).unwrap();
    assert!(
        connect(&server.url).query_one("SELECT image FROM scans", &[]).unwrap().get::<_, &[u8]>(0)
            == value
    );
}

#[test]
fn a_message_may_hold_64_mb_in_hex() {
    let (_files, server) = serve(&[]);
    let hex = format!(r"\x{}", "a5".repeat(64 << 20));
    let messages = [
        parse("", "SELECT octet_length($1::text)", &[]),
        bind_with("", "", &[], &[hex.as_bytes()], &[]),
        execute("", 0),
        sync(),
    ];
    assert_mentions(&Raw::log_in(&server.url).converse(&messages)[2], &hex.len().to_string());
}

#[test]
fn a_signal_stops_the_server_cleanly() {
    let files = installation();
    for signal in [Signal::TERM, Signal::INT] {
        let server = files.serve(&[]).unwrap();
        let mut raw = Raw::log_in(&server.url);
        raw.send(&query("BEGIN; CREATE TABLE unfinished (id int)"));
        assert_eq!([(); 3].map(|()| raw.reply().unwrap())[2], "Z T");
        server.signal(signal).unwrap();
        assert_eq!(raw.last_words(b""), ["E FATAL 57P01"]);
        assert_eq!(server.wait().unwrap().0.code(), Some(0));
    }
}

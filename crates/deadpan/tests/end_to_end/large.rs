//! Transactions of ten times `--memory`.

use std::io::Write;

use rand::distr::{Alphanumeric, SampleString};

use crate::support::*;

const MEMORY: u64 = 16 << 20;
const ROW: usize = 960;
const ROWS: i64 = 10 * MEMORY as i64 / ROW as i64;

#[test]
fn a_load_an_update_and_an_index_are_atomic_and_stay_in_memory() {
    let (files, server) = serve(&["--memory", "16MB"]);
    let mut client = connect(&server.url);
    let columns =
        "id int PRIMARY KEY, n int, next int REFERENCES t INITIALLY DEFERRED, filler text";
    client.batch_execute(&format!("CREATE TABLE t ({columns})")).unwrap();
    let mut copy = client.copy_in("COPY t FROM STDIN").unwrap();
    let text = Alphanumeric.sample_string(&mut rand::rng(), 2 * ROW);
    for id in 0..ROWS as usize {
        writeln!(copy, "{id}\t0\t{}\t{}", (id + 1) % ROWS as usize, &text[id % ROW..][..ROW])
            .unwrap();
    }
    copy.finish().unwrap();

    // Only the last row fails.
    let failing = format!("UPDATE t SET n = 7 + 1 / (id - {})", ROWS - 1);
    assert_eq!(sqlstate(client.batch_execute(&failing)), "22012");
    client.batch_execute("UPDATE t SET n = n + id % 2").unwrap();
    client.batch_execute("CREATE INDEX ON t (n)").unwrap();
    assert!(server.peak_memory().unwrap() < MEMORY + (96 << 20));

    drop(server);
    let server = files.serve(&["--memory", "16MB"]).unwrap();
    let counts =
        "SELECT (SELECT count(*) FROM t WHERE n = 1), (SELECT count(*) FROM t WHERE n = 0)";
    let row = connect(&server.url).query_one(counts, &[]).unwrap();
    assert_eq!((row.get::<_, i64>(0), row.get::<_, i64>(1)), (ROWS / 2, ROWS - ROWS / 2));
}

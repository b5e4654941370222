//! The benchmarks run to their end at small sizes, and their consistency checks pass on Deadpan.

use crate::support::*;

const BRIEFLY: [&str; 6] = ["--clients", "8", "--seconds", "2", "--warm-up", "0"];

fn bench(arguments: &[&str]) -> String {
    installation().command("bench").args(arguments).args(BRIEFLY).succeeds()
}

#[test]
fn pgbench_compares_both_systems() {
    let table = bench(&["pgbench", "--accounts", "100k"]);
    let figures = |label| -> Vec<f64> {
        let row = table.lines().find_map(|line| line.strip_prefix(label)).unwrap();
        row.split_whitespace().map(|figure| figure.parse().unwrap()).collect()
    };
    assert_eq!(figures("select-only, per s").len(), 3);
    assert_eq!(figures("TPC-B, failed transactions"), [0.0, 0.0]);
    assert!(figures("peak resident memory, MB")[0] <= 16.0 + 96.0, "{table}");
}

#[test]
fn statements_get_the_same_answers_from_both_systems() {
    let arguments = ["statements", "--orders", "100000", "--shapes", "join of"];
    assert_mentions(installation().command("bench").args(arguments).succeeds(), "three tables");
}

#[test]
fn tpcc_stays_consistent() {
    assert_mentions(
        bench(&["tpcc", "--warehouses", "1", "--only", "deadpan"]),
        "transactions per s",
    );
}

#[test]
fn freehealth_stays_consistent() {
    assert_mentions(
        bench(&["freehealth", "--patients", "1000", "--only", "deadpan"]),
        "transactions per s",
    );
}

#[test]
fn epinions_prints_a_row_for_each_store() {
    let stores = ["--store", "directory,redis-volatile", "--round-trip", "2"];
    let table = bench(&[&["epinions", "--scale", "1"], &stores[..]].concat());
    for setup in ["| directory | 0 | ring | 1 |", "| redis-volatile | 2 | ring | 1 |"] {
        let row = table.lines().find_map(|line| line.strip_prefix(setup)).unwrap();
        let figures: Vec<f64> =
            row.split([' ', '|']).filter_map(|cell| cell.parse().ok()).collect();
        assert!(figures.len() == 12 && figures[0] > 0.0 && figures[4] > 0.0, "{table}");
    }
}

#[test]
fn smallbank_visits_a_server_and_touches_only_its_own_tables() {
    let (_files, server) = serve(&[]);
    let arguments = ["smallbank", "--accounts", "50", "--url", &server.url];
    assert_mentions(bench(&arguments), "transactions per s");

    let mut client = connect(&server.url);
    client.batch_execute("CREATE TABLE savings (id int); INSERT INTO savings VALUES (1)").unwrap();
    assert_mentions(
        installation().command("bench").args(arguments).fails(),
        "\"savings\" already exists",
    );
    assert_eq!(client.execute("SELECT * FROM savings", &[]).unwrap(), 1);
}

//! Stock drivers of other languages. Each program checks its own results, and also runs on
//! PostgreSQL, which shows that it expects the right ones. `scripts/install-clients` sets them up.

use std::process::Command;

use crate::support::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn passes_on_both(program: &str, arguments: &[&str]) {
    let (_files, server) = serve(&[]);
    let oracle = deadpan_oracle::Postgres::start().unwrap();
    for url in [oracle.url(), &server.url] {
        Command::new(program)
            .current_dir(format!("{ROOT}/tests/clients"))
            .args(arguments)
            .arg(url)
            .succeeds();
    }
}

fn python(script: &str) {
    passes_on_both(&format!("{ROOT}/target/clients/venv/bin/python"), &[script]);
}

#[test]
fn psycopg() {
    python("python/psycopg_driver.py");
}

#[test]
fn asyncpg() {
    python("python/asyncpg_driver.py");
}

#[test]
fn jdbc() {
    passes_on_both("java", &["-cp", "/usr/share/java/postgresql.jar", "java/Driver.java"]);
}

#[test]
fn node_postgres() {
    passes_on_both("node", &["node/driver.js"]);
}

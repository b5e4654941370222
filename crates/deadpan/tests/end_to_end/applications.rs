//! Tools and frameworks that lean on the system catalog, each compared with its run on PostgreSQL.

use std::process::Command;

use deadpan_bench::{Installation, Serving};
use deadpan_oracle::Postgres;

use crate::support::*;

const CLIENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/clients");
const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/clients/venv/bin/python");

/// An empty database on each server, with the same name and owner.
struct Pair {
    ours: Serving,
    files: Installation,
    oracle: Postgres,
    theirs: String,
}

impl Pair {
    fn start() -> Pair {
        let (files, ours) = serve(&[]);
        let oracle = Postgres::start().unwrap();
        let role = format!(
            "CREATE USER deadpan SUPERUSER CREATEDB CREATEROLE REPLICATION BYPASSRLS PASSWORD '{}'",
            files.password
        );
        connect(oracle.url()).batch_execute(&role).unwrap();
        let mut pair = Pair { ours, files, oracle, theirs: String::new() };
        pair.theirs = pair.new_oracle_database("deadpan");
        pair
    }

    /// Its URL.
    fn new_oracle_database(&self, name: &str) -> String {
        let create = format!("CREATE DATABASE {name} OWNER deadpan");
        connect(self.oracle.url()).batch_execute(&create).unwrap();
        let (password, port) = (&self.files.password, self.oracle.port());
        format!("postgresql://deadpan:{password}@127.0.0.1:{port}/{name}")
    }

    /// What `run` prints, which must be the same for both.
    #[track_caller]
    fn agree(&self, run: impl Fn(&str) -> String) -> String {
        let ours = run(&self.ours.url);
        assert_same_lines(&ours, &run(&self.theirs));
        ours
    }
}

#[track_caller]
fn assert_same_lines(ours: &str, theirs: &str) {
    let absent = |text: &str, other: &str| -> String {
        let lines = text.lines().filter(|line| !other.lines().any(|known| known == *line));
        lines.flat_map(|line| [line, "\n"]).collect()
    };
    let (extra, missing) = (absent(ours, theirs), absent(theirs, ours));
    assert!(extra == missing, "only from Deadpan:\n{extra}\nonly from PostgreSQL:\n{missing}");
    assert_eq!(ours, theirs);
}

fn script(url: &str, name: &str) -> String {
    psql(url).args(["--file", &format!("{CLIENTS}/sql/{name}")]).succeeds()
}

fn dump(url: &str, options: &[&str]) -> String {
    let dump = program("pg_dump").args(options).arg(url).succeeds();
    // These lines differ from one run, or one server, to the next.
    let varying = ["\\restrict", "\\unrestrict", "-- Dumped "];
    let lines = dump.lines().filter(|line| !varying.iter().any(|start| line.starts_with(start)));
    lines.flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn psql_describes_objects() {
    let pair = Pair::start();
    pair.agree(|url| script(url, "shop.sql"));
    assert_mentions(pair.agree(|url| script(url, "describe.sql")), "Referenced by:");
    for (command, expected) in [(r"\du deadpan", "Superuser"), (r"\l deadpan", "UTF8")] {
        assert_mentions(pair.agree(|url| psql(url).args(["-c", command]).succeeds()), expected);
    }
    // Sizes are Deadpan's own.
    for (command, expected) in [(r"\dt+", "People who buy"), (r"\l+", "pg_default")] {
        assert_mentions(psql(&pair.ours.url).args(["-c", command]).succeeds(), expected);
    }
}

#[test]
fn psql_copiesfiles_in_and_out() {
    let directory = tempfile::tempdir().unwrap();
    let commands = r#"
        CREATE TABLE note (id int PRIMARY KEY, body text);
        \copy (SELECT n, E'a "b",\n' || n FROM generate_series(1, 3) n) TO notes.csv CSV HEADER
        \copy note FROM notes.csv CSV HEADER
        \copy note TO STDOUT
    "#;
    let copied = Pair::start().agree(|url| psql(url).current_dir(&directory).succeeds_on(commands));
    assert_mentions(copied, "3\ta \"b\",\\n3");
}

#[test]
fn dumps_restore_in_both_directions() {
    let pair = Pair::start();
    let source = pair.new_oracle_database("source");
    script(&source, "shop.sql");
    let original = program("pg_dump").arg(&source).succeeds();
    pair.agree(|url| psql(url).succeeds_on(&original));

    let returned = pair.new_oracle_database("returned");
    psql(&returned).succeeds_on(&program("pg_dump").arg(&pair.ours.url).succeeds());
    let expected = dump(&pair.theirs, &[]);
    assert_mentions(&expected, "first@example.com");
    assert_same_lines(&dump(&returned, &[]), &expected);

    for options in [&[][..], &["--clean", "--if-exists", "--column-inserts"], &["--schema=sales"]] {
        pair.agree(|url| dump(url, options));
    }
    let order = "INSERT INTO sales.orders (customer) VALUES (2) RETURNING id, invoice, status";
    pair.agree(|url| psql(url).args(["-c", order, "-c", "TABLE best"]).succeeds());
}

fn run_python(name: &str, url: &str) -> String {
    Command::new(PYTHON).args(["-B", &format!("{CLIENTS}/python/{name}"), url]).succeeds()
}

#[test]
fn sqlalchemy_creates_queries_and_reflects_and_alembic_migrates() {
    let printed = Pair::start().agree(|url| run_python("orm_sqlalchemy.py", url));
    assert_mentions(printed, "CREATE TABLE review");
}

#[test]
fn django_migrates_queries_and_inspects() {
    let printed = Pair::start().agree(|url| run_python("orm_django", url));
    assert_mentions(printed, "class LibraryBook(models.Model)");
}

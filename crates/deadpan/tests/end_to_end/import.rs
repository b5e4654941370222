//! `deadpan import`, with a real database. The import crate tests the kinds of file.

use std::{fs, process::Command};

use deadpan_bench::Installation;

use crate::support::*;

const PARTS: &str = "Parts in stock\n\nPart Id;Code;Label;Made;Mass\n\
    1;007;\"nut\tand\\bolt\";25.03.2021;1,5\n\n2;120;;02.11.2022;1.200,25\n";

fn import(files: &Installation, name: &str, contents: &str) -> Command {
    let path = files.directory().join(name);
    fs::write(&path, contents).unwrap();
    let mut command = files.command("import");
    command.arg(path);
    command
}

/// Enough good rows that some have reached the table before the last, which is `bad`.
fn ending_in(bad: &str) -> String {
    (10..20_000).fold("part_id,made\n".to_owned(), |file, id| file + &format!("{id},2020-01-01\n"))
        + bad
}

#[test]
fn it_creates_a_table_and_then_adds_to_it() {
    let files = installation();
    assert_mentions(import(&files, "parts.csv", PARTS).succeeds(), "Loaded 2 rows into parts.");
    import(&files, "more.jsonl", r#"{"mass": 3, "partId": 3}"#)
        .args(["--table", "parts"])
        .succeeds();
    let rows = files
        .command("sql")
        .args(["--csv", "-c", "SELECT *, mass * 2 AS twice FROM parts"])
        .succeeds();
    let expected = "part_id,code,label,made,mass,twice\n1,007,nut\tand\\bolt,2021-03-25,1.5,3.0\n\
        2,120,,2022-11-02,1200.25,2400.50\n3,,,,3,6\n";
    assert_eq!(rows, expected);
}

#[test]
fn through_a_running_server_it_loads_all_rows_or_none() {
    let (files, server) = serve(&[]);
    let mut client = connect(&server.url);
    client.batch_execute("CREATE TABLE parts (part_id int PRIMARY KEY, made date)").unwrap();
    let mut count = |table: &str| {
        client
            .query_one(&format!("SELECT count(*) FROM {table}"), &[])
            .map(|row| row.get::<_, i64>(0))
    };

    fs::write(files.directory().join("first.csv"), "a\n1\n").unwrap();
    for (bad, expected) in [
        ("\nx,", "line 19993, column part_id: invalid input syntax"),
        ("5,2020-02-30", "line 19992, column made"),
        ("10,", "line 19992: duplicate key"),
    ] {
        let mut command = import(&files, "parts.csv", &ending_in(bad));
        assert_mentions(command.arg(files.directory().join("first.csv")).fails(), expected);
        assert_eq!(count("parts").unwrap(), 0);
    }
    let mut later_fails = import(&files, "first.csv", "a\n1\n");
    later_fails.arg(files.directory().join("parts.csv")).fails();
    assert_eq!(sqlstate(count("first")), "42P01");

    import(&files, "parts.csv", &ending_in("")).succeeds();
    assert_eq!(count("parts").unwrap(), 19_990);

    let elsewhere = || {
        let mut command = import(&files, "first.csv", "a\n1\n");
        command.args(["--database", "other"]);
        command
    };
    assert_mentions(elsewhere().fails(), "3D000");
    client.batch_execute("CREATE DATABASE other").unwrap();
    elsewhere().succeeds();
    assert_eq!(sqlstate(client.batch_execute("TABLE first")), "42P01");
}

#[test]
fn a_file_that_cannot_be_read_creates_no_database() {
    let files = installation();
    assert_mentions(files.command("import").arg("missing.csv").fails(), "missing.csv");
    assert!(!files.state().exists());
}

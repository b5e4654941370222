//! Runs files in SQLite's sqllogictest format on Deadpan and on PostgreSQL. Of the records that
//! PostgreSQL passes, Deadpan must pass 99.9%.
//!
//! `DEADPAN_LOGIC_TESTS=FOLDER` runs the `.test` files in and under a folder, instead of the one
//! here. Add `-- --nocapture` to see the figures.

use std::{
    fs,
    path::{Path, PathBuf},
};

use md5::{Digest, Md5};

use crate::harness::Pair;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sql/logic");

struct Record<'a> {
    sql: String,
    expected: Expected<'a>,
}

enum Expected<'a> {
    Success,
    Failure,
    /// A letter for each column, a way to sort, and the values or one line with their hash.
    Values {
        types: &'a str,
        sort: &'a str,
        values: Vec<&'a str>,
    },
}

/// The records that apply to PostgreSQL.
fn records(text: &str) -> Vec<Record<'_>> {
    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    let mut records = Vec::new();
    for mut block in lines.split(|line| line.trim().is_empty()) {
        let mut applies = true;
        while let Some((first, rest)) = block.split_first() {
            let (sql, values) = match rest.iter().position(|&line| line == "----") {
                Some(rule) => (&rest[..rule], rest[rule + 1..].to_vec()),
                None => (rest, Vec::new()),
            };
            let expected = match first.split_whitespace().collect::<Vec<_>>()[..] {
                [condition @ ("skipif" | "onlyif"), system, ..] => {
                    applies &= (system == "postgresql") == (condition == "onlyif");
                    block = rest;
                    continue;
                }
                _ if !applies => break,
                ["halt", ..] => return records,
                ["hash-threshold", ..] => break,
                ["statement", "ok", ..] => Expected::Success,
                ["statement", "error", ..] => Expected::Failure,
                ["query", types] => Expected::Values { types, sort: "nosort", values },
                ["query", types, sort, ..] => Expected::Values { types, sort, values },
                _ => panic!("not a record: {first}"),
            };
            records.push(Record { sql: sql.join("\n"), expected });
            break;
        }
    }
    records
}

impl Expected<'_> {
    /// `rows` is `None` after an error.
    fn is_met_by(&self, rows: Option<&[String]>) -> bool {
        let (Expected::Values { types, sort, values: expected }, Some(rows)) = (self, rows) else {
            return matches!((self, rows), (Self::Success, Some(_)) | (Self::Failure, None));
        };
        let render = |row: &String| row.split('|').zip(types.chars()).map(rendered).collect();
        let mut rows: Vec<Vec<_>> = rows.iter().map(render).collect();
        if *sort == "rowsort" {
            rows.sort();
        }
        let mut values = rows.concat();
        if *sort == "valuesort" {
            values.sort();
        }
        let hash = Md5::digest(values.iter().flat_map(|value| [value, "\n"]).collect::<String>());
        let hash: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        values == *expected || *expected == [format!("{} values hashing to {hash}", values.len())]
    }
}

fn rendered((value, ty): (&str, char)) -> String {
    let number = || value.parse::<f64>().unwrap_or(f64::from(value == "t"));
    match (value, ty) {
        ("NULL", _) => value.to_owned(),
        (_, 'I') => value.parse::<i64>().unwrap_or(number() as i64).to_string(),
        (_, 'R') => format!("{:.3}", number()),
        ("", _) => "(empty)".to_owned(),
        _ => value.replace(|letter| !(' '..='~').contains(&letter), "@"),
    }
}

#[derive(Default)]
struct Score {
    records: usize,
    /// By PostgreSQL.
    passed: usize,
    /// Those of them that Deadpan fails.
    failures: Vec<String>,
}

impl Score {
    fn add_file(&mut self, text: &str) {
        let mut pair = Pair::new();
        for Record { sql, expected } in records(text) {
            let ours = pair.deadpan.run_with(&sql, "").map(|answer| answer.rows);
            let theirs = pair.ask_postgres(&sql, "").map(|answer| answer.rows);
            self.records += 1;
            if expected.is_met_by(theirs.as_deref().ok()) {
                self.passed += 1;
                if !expected.is_met_by(ours.as_deref().ok()) {
                    self.failures.push(format!("{sql}\n{ours:?}"));
                }
            }
        }
    }
}

fn test_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return path
            .extension()
            .filter(|end| *end == "test")
            .map(|_| path.into())
            .into_iter()
            .collect();
    }
    let mut entries: Vec<_> =
        fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries.iter().flat_map(|entry| test_files(entry)).collect()
}

#[test]
fn records_that_postgresql_passes_pass() {
    let folder = std::env::var("DEADPAN_LOGIC_TESTS").unwrap_or(SAMPLE.into());
    let mut score = Score::default();
    for file in test_files(folder.as_ref()) {
        score.add_file(&String::from_utf8_lossy(&fs::read(file).unwrap()));
    }
    let Score { records, passed, failures } = score;
    failures.iter().for_each(|failure| println!("{failure}\n"));
    let ours = passed - failures.len();
    let share = 100.0 * ours as f64 / passed as f64;
    println!(
        "{records} records: PostgreSQL passes {passed}, and Deadpan {ours} of those ({share:.3}%)"
    );
    assert!(share >= 99.9);
    assert!(folder != SAMPLE || passed == records, "the sample has a wrong answer");
}

#[test]
fn a_failure_counts_only_where_postgresql_passes() {
    let mut score = Score::default();
    score.add_file("query T\nSELECT current_user\n----\npostgres\n\nquery I\nSELECT 1\n----\n2\n");
    assert_eq!((score.records, score.passed, score.failures.len()), (2, 1, 1));
}

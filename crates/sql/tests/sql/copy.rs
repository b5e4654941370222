//! COPY data that is not UTF-8 text, and the place that an error names.

use std::io::{Read, Write};

use deadpan_sql::{Step, types::Result};
use futures_lite::future::block_on;

use crate::harness::{Client, Database, Pair};

const TABLE: &str =
    "CREATE TABLE t (a int PRIMARY KEY, b varchar(4), c numeric(4, 1), d timestamptz[])";

/// The data copied out, or the SQLSTATE and the context.
type Outcome = Result<Vec<u8>, (String, Option<String>)>;

fn ours(client: &mut Client, sql: &str, data: &[u8]) -> Outcome {
    let session = &mut client.0;
    let copied = block_on(async {
        let (mut script, mut out) = (session.script(sql).await?, Vec::new());
        let mut portal = session.next_statement(&mut script).await?.unwrap();
        loop {
            match session.step(&mut portal, usize::MAX).await? {
                Step::CopyIn { binary, .. } => {
                    assert_eq!(binary, sql.contains("binary"));
                    session.copy_data(&mut portal, data).await?;
                }
                Step::CopyOut { binary, .. } => assert_eq!(binary, sql.contains("binary")),
                Step::CopyData { data, .. } => out.extend(data),
                _ => return Result::Ok(out),
            }
        }
    });
    copied
        .map_err(|error: deadpan_sql::types::Error| (error.code.to_string(), error.context.clone()))
}

fn theirs(client: &mut postgres::Client, sql: &str, data: &[u8]) -> Outcome {
    let describe = |error: &postgres::Error| {
        let error = error.as_db_error().unwrap();
        (error.code().code().to_owned(), error.where_().map(String::from))
    };
    let mut out = Vec::new();
    if sql.contains("STDIN") {
        let mut writer = client.copy_in(sql).unwrap();
        writer.write_all(data).unwrap();
        writer.finish().map_err(|error| describe(&error))?;
    } else if let Err(error) = client.copy_out(sql).unwrap().read_to_end(&mut out) {
        return Err(describe(error.get_ref().unwrap().downcast_ref().unwrap()));
    }
    Ok(out)
}

#[track_caller]
fn agree(pair: &mut Pair, sql: &str, data: &[u8]) -> Outcome {
    let outcome = ours(&mut pair.deadpan, sql, data);
    assert_eq!(outcome, theirs(&mut pair.postgres, sql, data), "{sql} of {data:?}");
    outcome
}

#[track_caller]
fn run(pair: &mut Pair, sql: &str) {
    assert_eq!(pair.compare(sql, ""), None);
}

#[test]
fn binary_data_makes_the_round_trip() {
    let (mut pair, out) = (Pair::new(), "COPY t TO STDOUT (FORMAT binary)");
    run(&mut pair, TABLE);
    agree(&mut pair, out, &[]).unwrap();
    run(
        &mut pair,
        "INSERT INTO t SELECT n, nullif(n % 7, 0) || 'é', n / 30.0, \
         ARRAY[to_timestamp(n), NULL] FROM generate_series(1, 5000) n",
    );
    let data = agree(&mut pair, out, &[]).unwrap();
    run(&mut pair, "TRUNCATE t");
    agree(&mut pair, "COPY t FROM STDIN (FORMAT binary)", &data).unwrap();
    assert_eq!(agree(&mut pair, out, &[]).unwrap(), data);
}

#[test]
fn damaged_binary_data_is_refused() {
    let (mut pair, into) = (Pair::new(), "COPY t (a, b) FROM STDIN (FORMAT binary)");
    run(&mut pair, TABLE);
    let data =
        agree(&mut pair, "COPY (VALUES (1, 'abcd')) TO STDOUT (FORMAT binary)", &[]).unwrap();
    let changed = |at: usize, byte| [&data[..at], &[byte], &data[at + 1..]].concat();
    let cuts = [0, 5, 14, 23, 27, 35].map(|length| data[..length].to_vec());
    let changes = [(0, b'X'), (11, 1), (18, 99), (20, 3), (21, 0xFF), (32, 5), (33, 0xFF)];
    let longer = [&data[..], &[0]].concat();
    for damaged in
        cuts.into_iter().chain(changes.map(|(at, byte)| changed(at, byte))).chain([longer])
    {
        let code = |outcome: Outcome| outcome.unwrap_err().0;
        let expected = code(theirs(&mut pair.postgres, into, &damaged));
        assert_eq!(code(ours(&mut pair.deadpan, into, &damaged)), expected, "{damaged:?}");
    }
    agree(&mut pair, into, &data[..data.len() - 2]).unwrap();
    run(&mut pair, "SELECT * FROM t");
}

#[test]
fn single_byte_encodings_agree() {
    let mut pair = Pair::new();
    run(&mut pair, "CREATE TABLE e (s text)");
    for encoding in ["LATIN1", "LATIN2", "LATIN5", "LATIN9", "ISO_8859_7", "WIN1251", "WIN1252"] {
        for byte in (0x80..=0xFF).step_by(if encoding == "WIN1252" { 1 } else { 13 }) {
            _ = agree(&mut pair, &format!("COPY e FROM STDIN (ENCODING '{encoding}')"), &[byte]);
        }
        run(&mut pair, "SELECT * FROM e");
        agree(&mut pair, &format!("COPY e TO STDOUT (ENCODING '{encoding}')"), &[]).unwrap();
        run(&mut pair, "TRUNCATE e");
    }
    agree(&mut pair, "COPY (SELECT '€') TO STDOUT (ENCODING 'LATIN1')", &[]).unwrap_err();
}

#[test]
fn an_error_names_its_line_and_column() {
    let mut pair = Pair::new();
    run(&mut pair, TABLE);
    let long = format!("a,b\n1,{}\n", "é".repeat(80));
    for data in
        ["a,b\n1,x\ny,2\n", "a,b\n1\n", "a,b\n1,2,3\n", "a,c\n", "a,b\n1,\"\n\"\nx,\n", &long]
    {
        let sql = "COPY t (a, b) FROM STDIN (FORMAT csv, HEADER MATCH)";
        agree(&mut pair, sql, data.as_bytes()).unwrap_err();
    }
    let twice = agree(&mut pair, "COPY t (a) FROM STDIN WHERE a > 0", b"0\n1\n1\n");
    assert_eq!(twice.unwrap_err().1.unwrap(), "COPY t, line 3");
}

#[test]
fn a_condition_sees_one_row_at_a_time() {
    let database = Database::new();
    let mut client = database.connect();
    client.run(TABLE);
    assert_eq!(client.fail("COPY t FROM STDIN WHERE a IN (SELECT 1)"), "0A000");
    assert_eq!(client.fail("COPY t FROM STDIN WHERE count(*) > 0"), "42803");
}

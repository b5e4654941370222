//! The library's edges. Its documentation tests the everyday paths.

use std::{io, thread};

use deadpan::{Connection, Database, Options, Result, SqlState, Status};
use deadpan_bench::Installation;

use crate::support::*;

fn open(files: &Installation) -> Database {
    Database::open(&Options { state: files.state(), store: files.store(), ..Options::default() })
        .unwrap()
}

fn code<T>(outcome: Result<T>) -> SqlState {
    outcome.err().expect("it should have failed").code
}

fn count(connection: &mut Connection) -> i64 {
    connection.query_one("SELECT count(*) FROM t", &[]).unwrap().get(0).unwrap()
}

#[test]
fn threads_share_a_statement_and_the_command_reads_their_rows() {
    let files = installation();
    let database = open(&files);
    database.connect().run("CREATE TABLE t (id int PRIMARY KEY)").unwrap();
    let insert = database.connect().prepare("INSERT INTO t VALUES ($1)").unwrap();
    thread::scope(|scope| {
        for id in 0..8 {
            let (mut connection, insert) = (database.connect(), &insert);
            scope.spawn(move || assert_eq!(connection.execute(insert, &[&id]).unwrap(), 1));
        }
    });
    let mut survivor = database.connect();
    database.close().unwrap();
    assert_eq!(code(survivor.run("INSERT INTO t VALUES (9)")), SqlState::ADMIN_SHUTDOWN);
    assert_eq!(
        files.command("sql").args(["--csv", "-c", "SELECT sum(id) FROM t"]).succeeds(),
        "sum\n28\n"
    );
}

#[test]
fn values_are_never_converted_with_loss() {
    let files = installation();
    let mut connection = open(&files).connect();
    let small = connection.prepare("SELECT $1::smallint").unwrap();
    assert_eq!(connection.query_one(&small, &[&7i64]).unwrap().get::<i16>(0).unwrap(), 7);
    assert_eq!(
        connection.query_one(&small, &[&None::<i16>]).unwrap().get::<Option<i16>>(0).unwrap(),
        None
    );
    assert_eq!(code(connection.query(&small, &[&70_000])), SqlState::NUMERIC_VALUE_OUT_OF_RANGE);
    assert_eq!(code(connection.query(&small, &[&1.5])), SqlState::DATATYPE_MISMATCH);
    assert_eq!(code(connection.query(&small, &[])), SqlState::SYNTAX_ERROR);
    assert_eq!(
        code(connection.query("SELECT $1::text", &[&"a\0b"])),
        SqlState::CHARACTER_NOT_IN_REPERTOIRE
    );

    let row = connection.query_one("SELECT 70000, date '2025-01-01', NULL::int", &[]).unwrap();
    assert_eq!(code(row.get::<i16>(0)), SqlState::DATATYPE_MISMATCH);
    assert_eq!(code(row.get::<i64>(1)), SqlState::DATATYPE_MISMATCH);
    assert_eq!(code(row.get::<i64>(2)), SqlState::NULL_VALUE_NOT_ALLOWED);
    assert_eq!(code(row.get::<i64>(3)), SqlState::UNDEFINED_COLUMN);
}

#[test]
fn a_failure_leaves_nothing_behind() {
    struct Broken;
    impl io::Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("unplugged"))
        }
    }

    let files = installation();
    let mut connection = open(&files).connect();
    connection.run("CREATE TABLE t (id int)").unwrap();
    let rows = "1\n".repeat(100_000);
    let error = connection
        .copy_in("COPY t FROM STDIN", io::Read::chain(rows.as_bytes(), Broken))
        .unwrap_err();
    assert_mentions(error.to_string(), "unplugged");

    let mut transaction = connection.transaction().unwrap();
    transaction.run("INSERT INTO t VALUES (1)").unwrap();
    transaction.run("SELECT nonsense").unwrap_err();
    assert_eq!(code(transaction.commit()), SqlState::IN_FAILED_SQL_TRANSACTION);
    assert_eq!((connection.status(), count(&mut connection)), (Status::Idle, 0));
}

#[test]
fn deep_nesting_fits_an_ordinary_thread() {
    let files = installation();
    let mut connection = open(&files).connect();
    thread::spawn(move || {
        for sql in deeply_nested() {
            if let Err(error) = connection.run(&sql) {
                assert_refusal_of_depth(error.code.as_str());
            }
        }
    })
    .join()
    .unwrap();
}

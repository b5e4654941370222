//! Prepared statements, portals, notices, settings and restarts.

use deadpan_sql::{
    Prepared, SUPERUSER, Status, Step,
    types::{Result, Type, Value},
};
use futures_lite::future::block_on;

use crate::harness::{Client, Database};

impl Client {
    fn prepare(&mut self, sql: &str) -> Prepared {
        block_on(self.0.prepare(sql, &[])).unwrap()
    }

    fn execute(&mut self, prepared: &Prepared, arguments: Vec<Value>) -> Result<Vec<String>> {
        let mut portal = block_on(self.0.bind(prepared, arguments))?;
        Ok(self.drain(&mut portal, "")?.rows)
    }
}

#[test]
fn parameter_types_are_inferred() {
    use Type::*;
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t (a smallint, b varchar(4), c date)");
    for (sql, types) in [
        ("INSERT INTO t VALUES ($1, $2, $3)", &[Int2, Varchar, Date][..]),
        ("INSERT INTO t SELECT $2, $1", &[Varchar, Int2]),
        ("UPDATE t SET a = a + $1 WHERE b = $2 RETURNING $3", &[Int2, Text, Text]),
        ("SELECT a FROM t WHERE c IN ($1, $2) AND $3 LIMIT $4", &[Date, Date, Bool, Int8]),
        ("SELECT $1 UNION SELECT 1.5", &[Numeric]),
        ("SELECT a FROM t WHERE c = ANY ($1)", &[Date.array_of()]),
    ] {
        assert_eq!(client.prepare(sql).parameters(), types, "{sql}");
    }
    let error = block_on(client.0.prepare("SELECT $2", &[])).err().unwrap();
    assert_eq!(error.code.as_str(), "42P18");
}

#[test]
fn a_prepared_statement_follows_the_catalog() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t (a int, b int); INSERT INTO t VALUES (2, 1), (1, 2)");
    let select = client.prepare("SELECT a FROM t WHERE b = $1");
    assert_eq!(client.execute(&select, vec![1.into()]).unwrap(), ["2"]);
    client.run("ALTER TABLE t ADD PRIMARY KEY (b)");
    assert_eq!(client.execute(&select, vec![2.into()]).unwrap(), ["1"]);
    client.run("DROP TABLE t; CREATE TABLE t (a text, b int)");
    assert_eq!(client.execute(&select, vec![2.into()]).unwrap_err().code.as_str(), "0A000");
}

#[test]
fn an_error_before_sync_undoes_earlier_statements() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t (a int PRIMARY KEY)");
    let insert = client.prepare("INSERT INTO t VALUES ($1)");
    client.execute(&insert, vec![1.into()]).unwrap();
    block_on(client.0.sync()).unwrap();
    client.execute(&insert, vec![2.into()]).unwrap();
    client.execute(&insert, vec![1.into()]).unwrap_err();
    block_on(client.0.sync()).unwrap();
    assert_eq!(client.run("TABLE t"), ["1"]);
}

#[test]
fn a_portal_keeps_its_snapshot_and_dies_with_its_transaction() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t (a int); INSERT INTO t SELECT generate_series(1, 3000); BEGIN");
    let select = client.prepare("TABLE t");
    let mut portals = [(); 2].map(|()| block_on(client.0.bind(&select, Vec::new())).unwrap());
    for portal in &mut portals {
        assert!(
            matches!(block_on(client.0.step(portal, 2)), Ok(Step::Rows(rows)) if rows.len() == 2)
        );
    }
    client.run("DELETE FROM t");
    assert_eq!(client.drain(&mut portals[0], "").unwrap().rows.len(), 2998);
    assert_eq!(client.0.status(), Status::InTransaction);
    client.run("COMMIT");
    assert_eq!(client.drain(&mut portals[1], "").unwrap_err().code.as_str(), "34000");
}

#[test]
fn notices_and_changed_settings_are_reported_once() {
    let database = Database::new();
    let mut client = database.connect();
    client.0.configure("application_name", "first").unwrap();
    assert!(client.0.take_parameter_changes().contains(&("application_name", "first".into())));
    client.run("SET application_name = second; DROP TABLE IF EXISTS t");
    assert_eq!(client.0.take_parameter_changes(), [("application_name", "second".into())]);
    assert_eq!(client.0.take_notices()[0].message, "table \"t\" does not exist, skipping");
    assert_eq!(client.run("RESET ALL; SHOW application_name"), ["first"]);
    assert!(client.0.take_notices().is_empty());
}

#[test]
fn copy_streams_more_than_memory_holds() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t (a int, b char(500))");
    let data: String = (1..=40_000).map(|i| format!("{i}\tx\r\n")).collect();
    assert_eq!(client.run_with("COPY t FROM STDIN", data.trim_end()).unwrap().count, 40_000);
    let error = client.run_with("COPY t FROM STDIN", &format!("{data}bad\tx")).unwrap_err();
    assert_eq!(error.context.as_deref(), Some("COPY t, line 40001, column a: \"bad\""));
    assert_eq!(client.run("SELECT count(*), sum(a) FROM t"), ["40000|800020000"]);
}

#[test]
fn the_catalog_and_row_ids_survive_a_restart() {
    let database = Database::new();
    block_on(database.engine.set_verifier(SUPERUSER, b"opaque")).unwrap();
    database.connect().run(
        "CREATE TABLE t (a text DEFAULT 'x' CHECK (a <> '')); INSERT INTO t VALUES ('a'), ('b')",
    );
    let database = database.reopen();
    assert_eq!(block_on(database.engine.verifier(SUPERUSER)).unwrap().unwrap(), b"opaque");
    let mut client = database.connect();
    assert_eq!(client.fail("INSERT INTO t VALUES ('')"), "23514");
    client.run("BEGIN; DELETE FROM t; INSERT INTO t VALUES ('undone'); ROLLBACK");
    assert_eq!(client.run("INSERT INTO t DEFAULT VALUES; TABLE t"), ["a", "b", "x"]);
}

#[test]
fn a_serial_column_never_repeats_a_value() {
    let mut database = Database::new();
    database.connect().run("CREATE TABLE t (id serial); CREATE TABLE seen (id int PRIMARY KEY)");
    for _ in 0..2 {
        std::thread::scope(|scope| {
            for mut client in [(); 4].map(|()| database.connect()) {
                scope.spawn(move || {
                    (0..5).for_each(|_| {
                        _ = client.run("INSERT INTO t SELECT FROM generate_series(1, 100)")
                    });
                });
            }
        });
        database.connect().run("INSERT INTO seen TABLE t; DELETE FROM t");
        database = database.reopen();
    }
    assert_eq!(database.connect().run("SELECT count(*), min(id) FROM seen"), ["4000|1"]);
}

#[test]
fn errors_point_at_their_cause() {
    let database = Database::new();
    let mut client = database.connect();
    // Each text is split where the error is.
    for (before, after) in [
        ("SELECT 'é', (1), ((2)) FROM (SELECT 1 + ", ") s WHERE (true)"),
        ("SELECT 1 +", ""),
        ("SELECT 'é', ", "'unfinished"),
        ("SELECT 1; SELECT 'é', abs(", "missing)"),
        ("SELECT 1 + ", "missing(1)"),
        ("SELECT FROM /* é */ ", "missing"),
    ] {
        let error = client.run_with(&format!("{before}{after}"), "").unwrap_err();
        assert_eq!(error.position, Some(before.chars().count() as u32 + 1), "{before}{after}");
    }
}

//! `deadpan sql`, and the options of all commands.

use std::fs;

use deadpan_oracle::Postgres;

use crate::support::*;

const AWKWARD_SCRIPT: &str = r#"
CREATE TABLE t (id int PRIMARY KEY, "a,b" text, n numeric); -- a comment; with a semicolon
INSERT INTO t VALUES (1, 'semi;colon', 1.50), (20, E'two\nlines\tand a tab', NULL), (300, '日本語 "é"', -7);
COPY t FROM STDIN;
4	\N	0
5	bell\007\r	1e3
\.
SELECT * FROM t ORDER BY id; SELECT n, "a,b" AS "two
lines" FROM t ORDER BY id;
SELECT id FROM t WHERE false;
SELECT '', $x$\.$x$ AS dot;
SELECT FROM t;
UPDATE t SET n = 2 WHERE id = 1 RETURNING id;
COPY (SELECT id FROM t ORDER BY id) TO STDOUT;
DROP TABLE t"#;

#[test]
fn output_is_psqls() {
    let (oracle, files) = (Postgres::start().unwrap(), installation());
    for style in [&[][..], &["--csv"], &["--quiet"]] {
        let theirs = psql(oracle.url()).args(style).succeeds_on(AWKWARD_SCRIPT);
        assert_eq!(files.command("sql").args(style).succeeds_on(AWKWARD_SCRIPT), theirs);
    }
    let [ours, theirs] = [files.command("sql"), psql(oracle.url())]
        .map(|mut command| command.current_dir(EXAMPLES).args(EXAMPLE_SCRIPTS).succeeds());
    assert_eq!(ours, theirs);
}

#[test]
fn commands_and_files_run_in_order_until_an_error() {
    let files = installation();
    let script = files.directory().join("script.sql");
    fs::write(&script, "\u{feff}INSERT INTO t VALUES (1);\nINSERT INTO t\n  VALUES (nonsense);\nINSERT INTO t VALUES (2);").unwrap();
    let mut command = files.command("sql");
    command
        .args(["-c", "CREATE TABLE t (id int)", "-f"])
        .arg(&script)
        .args(["-c", "INSERT INTO t VALUES (3)"]);
    let error = command.fails();
    assert_mentions(&error, "script.sql:3: ERROR:  42703: column \"nonsense\" does not exist");

    let arguments =
        ["-q", "--csv", "-c", "COPY t FROM STDIN", "-c", "SELECT id FROM t ORDER BY id"];
    assert_eq!(files.command("sql").args(arguments).succeeds_on("4\n"), "id\n1\n4\n");
}

#[test]
fn what_cannot_be_done_is_refused_before_anything_is_created() {
    let files = installation();
    let cases: [(&[&str], &str); 8] = [
        (&["--store", "ftp://127.0.0.1"], "give a directory, or a URL"),
        (&["--scheme", "tree"], "waffle"),
        (&["--shards", "0"], "--shards must be between"),
        (&["--hardened"], "--hardened is not supported"),
        (&["--tick", "10ms"], "--pace fixed"),
        (&["--memory", "16"], "such as 16MB"),
        (&["--hold", "soon"], "such as 10ms"),
        (&["-f", "missing.sql"], "cannot read missing.sql"),
    ];
    for (options, expected) in cases {
        assert_mentions(
            files.command("sql").current_dir(files.directory()).args(options).fails(),
            expected,
        );
    }
    assert_mentions(
        files.command("sql").env("DEADPAN_HARDENED", "1").fails(),
        "--hardened is not supported",
    );
    assert_mentions(
        files.command("sql").env("DEADPAN_PASSWORD", "").fails(),
        "DEADPAN_PASSWORD is empty",
    );
    assert_eq!(fs::read_dir(files.directory()).unwrap().count(), 0);
}

#[test]
fn a_fixed_pace_announces_its_cost() {
    let (_files, server) = serve(&["--pace", "fixed", "--tick", "10ms", "--batch", "8"]);
    assert_mentions(&server.banner, "8 accesses every 10ms");
    assert_mentions(&server.banner, "A day costs");
    assert_eq!(psql(&server.url).args(["-Atc", "SHOW deadpan.pace"]).succeeds(), "fixed\n");
}

#[test]
fn a_port_in_use_is_named() {
    let (_files, server) = serve(&[]);
    let error = installation().serve(&["--listen", &server.address.to_string()]).err().unwrap();
    assert_mentions(error.to_string(), &format!("cannot listen on {}", server.address));
}

//! Passwords, TLS, start-up parameters and the limits on connections.

use std::process::Command;

use deadpan_bench::{Installation, Serving};
use postgres::{Client, NoTls};

use crate::{raw::*, support::*};

const TLS_REQUEST: u32 = 1234 << 16 | 5679;
const GSS_REQUEST: u32 = 1234 << 16 | 5680;

fn log_in(server: &Serving, user: &str, password: &str) -> Result<Client, postgres::Error> {
    Client::connect(&format!("postgresql://{user}:{password}@{}/deadpan", server.address), NoTls)
}

#[test]
fn an_unknown_user_fails_as_a_wrong_password_does() {
    let (files, server) = serve(&[]);
    for (user, password) in
        [("deadpan", "wrong"), ("nobody", &files.password), (&"n".repeat(1000), "wrong")]
    {
        let error = log_in(&server, user, password).err().unwrap();
        let error = error.as_db_error().unwrap();
        assert_eq!(error.code().code(), "28P01");
        assert_eq!(error.message(), format!("password authentication failed for user \"{user}\""));
    }
    log_in(&server, "deadpan", &files.password).unwrap();
}

#[test]
fn a_random_password_is_shown_once_even_if_sql_made_the_database() {
    let files = installation();
    files.command("sql").env_remove("DEADPAN_PASSWORD").args(["-c", "SELECT 1"]).succeeds();
    let first = files.start(files.command("serve").env_remove("DEADPAN_PASSWORD")).unwrap();
    let shown = first.banner.lines().find(|line| line.starts_with("Password")).unwrap();
    let password = shown.rsplit(' ').next().unwrap().to_owned();
    first.stop().unwrap();

    let second = files.serve(&[]).unwrap();
    assert!(!second.banner.contains("Password"));
    log_in(&second, "deadpan", &password).unwrap();
    assert_eq!(sqlstate(log_in(&second, "deadpan", &files.password)), "28P01");
    second.stop().unwrap();

    let third = files.serve(&["--reset-password"]).unwrap();
    log_in(&third, "deadpan", &files.password).unwrap();
    assert_eq!(sqlstate(log_in(&third, "deadpan", &password)), "28P01");
}

#[test]
fn a_password_given_to_sql_is_kept() {
    let files = installation();
    files.command("sql").args(["-c", "SELECT 1"]).succeeds();
    let server = files.start(files.command("serve").env_remove("DEADPAN_PASSWORD")).unwrap();
    log_in(&server, "deadpan", &files.password).unwrap();
}

#[test]
fn start_up_parameters_are_applied_or_refused() {
    let (_files, server) = serve(&[]);
    let url = &server.url;
    let mut client =
        connect(&format!("{url}?application_name=ward&options=-c%20statement_timeout%3D90s"));
    for (name, expected) in [("application_name", "ward"), ("statement_timeout", "90s")] {
        assert_eq!(
            client.query_one(&format!("SHOW {name}"), &[]).unwrap().get::<_, &str>(0),
            expected
        );
    }
    assert_eq!(sqlstate(Client::connect(&format!("{url}?options=-cnonsense%3D1"), NoTls)), "42704");
    assert_eq!(sqlstate(Client::connect(&format!("{url}_other"), NoTls)), "3D000");
}

#[test]
fn bad_openings_get_clear_errors() {
    let (_files, server) = serve(&[]);
    let hello = opening(VERSION_3_0, b"user\0deadpan\0\0");
    let cases = [
        (b"GET / HTTP/1.1\r\n\r\n".to_vec(), "54000"),
        (vec![0; 8], "08P01"),
        (opening(2 << 16, b""), "0A000"),
        (opening(VERSION_3_0, b"\0"), "28000"),
        (opening(VERSION_3_0, b"user\0deadpan"), "08P01"),
        ([&hello[..], &query("SELECT 1")].concat(), "08P01"),
        ([&hello[..], &message(b'p', &[b"SCRAM-SHA-256\0\0\0\0\x01?"])].concat(), "08P01"),
        ([&hello[..], &message(b'p', &[&[0; 20_000]])].concat(), "54000"),
    ];
    for (bytes, code) in cases {
        let replies = Raw::connect(server.address).last_words(&bytes);
        assert_eq!(replies.last().unwrap(), &format!("E FATAL {code}"), "{}", bytes.escape_ascii());
    }
}

#[test]
fn newer_clients_are_told_what_the_server_speaks() {
    let (_files, server) = serve(&[]);
    let mut raw = Raw::connect(server.address);
    for request in [GSS_REQUEST, TLS_REQUEST] {
        raw.send(&opening(request, b""));
        assert_eq!(raw.byte(), Some(b'N'));
    }
    raw.send(&opening(VERSION_3_0 + 2, b"user\0deadpan\0_pq_.new\0on\0\0"));
    assert_eq!(raw.reply().unwrap(), r"v \x00\x03\x00\x00\x00\x00\x00\x01_pq_.new\x00");
    assert_mentions(raw.reply().unwrap(), "SCRAM-SHA-256");
}

#[test]
fn a_silent_client_is_dropped() {
    let (_files, server) = serve(&["--login-timeout", "100ms"]);
    assert_eq!(Raw::connect(server.address).last_words(b""), ["E FATAL 57014"]);
}

#[test]
fn connections_are_limited() {
    let (_files, server) = serve(&["--max-connections", "1"]);
    let first = connect(&server.url);
    assert_eq!(sqlstate(Client::connect(&server.url, NoTls)), "53300");
    drop(first);
    eventually("the place is free", || Client::connect(&server.url, NoTls).is_ok());
}

/// The paths of a new self-signed certificate for 127.0.0.1 and of its key.
fn certificate(files: &Installation, name: &str) -> [String; 2] {
    let [certificate, key] =
        ["crt", "key"].map(|suffix| format!("{}/{name}.{suffix}", files.directory().display()));
    Command::new("openssl")
        .args(["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"])
        .args(["-subj", "/CN=127.0.0.1", "-out", &certificate, "-keyout", &key])
        .succeeds();
    [certificate, key]
}

#[test]
fn tls_is_verified_bound_and_required() {
    let files = installation();
    let [certificate, key] = certificate(&files, "server");
    let server = files.serve(&["--tls-cert", &certificate, "--tls-key", &key]).unwrap();
    for binding in ["require", "disable"] {
        let url = format!(
            "{}?sslmode=verify-full&sslrootcert={certificate}&channel_binding={binding}",
            server.url
        );
        assert_eq!(
            psql(&url)
                .args(["-Atc", "SELECT length(repeat('x', 9)), repeat('y', 200000)"])
                .succeeds()
                .len(),
            200_003
        );
    }
    assert_eq!(sqlstate(Client::connect(&server.url, NoTls)), "28000");
    let early = [opening(TLS_REQUEST, b""), opening(VERSION_3_0, b"user\0deadpan\0\0")].concat();
    assert_eq!(Raw::connect(server.address).last_words(&early), ["E FATAL 08P01"]);
}

#[test]
fn unusable_tls_files_are_named() {
    let files = installation();
    let ([certificate, key], [_, other_key]) =
        (certificate(&files, "one"), certificate(&files, "other"));
    for (certificate, key, culprit) in [(&certificate, &other_key, &other_key), (&key, &key, &key)]
    {
        let error = files.serve(&["--tls-cert", certificate, "--tls-key", key]).err().unwrap();
        assert_mentions(error.to_string(), &format!("cannot use {culprit} for TLS"));
    }
}

#[test]
fn each_database_has_its_own_tables_and_settings() {
    let (_files, server) = serve(&[]);
    let (mut first, url) = (connect(&server.url), format!("{}_test", server.url));
    first.batch_execute("CREATE DATABASE deadpan_test").unwrap();
    first.batch_execute("ALTER DATABASE deadpan_test SET TimeZone = 'Asia/Tokyo'").unwrap();
    let mut second = connect(&url);
    second.batch_execute("CREATE TABLE t (id int)").unwrap();
    assert_eq!(second.query_one("SHOW TimeZone", &[]).unwrap().get::<_, &str>(0), "Asia/Tokyo");
    assert_eq!(sqlstate(first.batch_execute("TABLE t")), "42P01");

    assert_eq!(sqlstate(first.batch_execute("DROP DATABASE deadpan_test")), "55006");
    first.batch_execute("DROP DATABASE deadpan_test WITH (FORCE)").unwrap();
    assert!(second.batch_execute("TABLE t").is_err());
    assert_eq!(sqlstate(postgres::Client::connect(&url, postgres::NoTls)), "3D000");
}

//! What the store and the state folder hold, and what happens when they are wrong.

use std::{
    fs,
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use deadpan_bench::{Installation, files_under};

use crate::support::*;

const SECRETS: [&str; 4] =
    ["oncology_visits", "diagnosis_code", "carcinoma-of-the-left-lung", "SCRAM-SHA-256"];
const FILL: &str = "CREATE TABLE oncology_visits (id int PRIMARY KEY, diagnosis_code text);
    CREATE INDEX ON oncology_visits (diagnosis_code);
    INSERT INTO oncology_visits SELECT n, 'carcinoma-of-the-left-lung' || n FROM generate_series(1, 5000) n";
const COUNT: [&str; 3] = ["--csv", "-c", "SELECT count(diagnosis_code) FROM oncology_visits"];
const SMALL: [&str; 2] = ["--memory", "16MB"];

fn filled() -> Installation {
    let files = installation();
    files.command("sql").args(SMALL).args(["-c", FILL]).succeeds();
    files
}

fn assert_whole(files: &Installation) {
    assert_eq!(files.command("sql").args(SMALL).args(COUNT).succeeds(), "count\n5000\n");
}

fn contents(directory: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    // A running server has a socket there, and may delete a file after it is listed.
    files_under(directory)
        .unwrap()
        .into_iter()
        .filter_map(|path| Some((path.clone(), fs::read(path).ok()?)))
        .collect()
}

fn restore(directory: &Path, contents: &[(PathBuf, Vec<u8>)]) {
    files_under(directory).unwrap().iter().for_each(|path| fs::remove_file(path).unwrap());
    contents.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
}

/// The secrets that appear in the name or content of any file, the server's log included.
fn exposed(files: &Installation) -> Vec<String> {
    let contents = contents(files.directory());
    let appears = |secret: &&str| {
        let finds = |bytes: &[u8]| memchr::memmem::find(bytes, secret.as_bytes()).is_some();
        contents
            .iter()
            .any(|(path, bytes)| finds(path.as_os_str().as_encoded_bytes()) || finds(bytes))
    };
    SECRETS.into_iter().chain([files.password.as_str()]).filter(appears).map(String::from).collect()
}

#[test]
fn no_name_value_or_password_reaches_a_file() {
    let (files, server) = serve(&SMALL);
    let mut client = connect(&server.url);
    client.batch_execute(FILL).unwrap();
    assert_eq!(
        sqlstate(client.batch_execute("SELECT diagnosis_code::int FROM oncology_visits")),
        "22P02"
    );
    assert_eq!(exposed(&files), [""; 0]);
    server.stop().unwrap();
    assert_eq!(exposed(&files), [""; 0]);

    // The control: the same search finds a plain copy.
    let dump = files
        .command("sql")
        .args(SMALL)
        .args(["-c", "SELECT * FROM oncology_visits LIMIT 1"])
        .succeeds();
    fs::write(files.store().join("oncology_visits"), dump).unwrap();
    assert_eq!(exposed(&files), SECRETS[..3]);
}

fn all_files(files: &Installation) -> [Vec<(PathBuf, Vec<u8>)>; 2] {
    [files.store(), files.state()].map(|directory| contents(&directory))
}

fn once_asleep(files: &Installation) -> [Vec<(PathBuf, Vec<u8>)>; 2] {
    let mut last = all_files(files);
    eventually("nothing changes for two seconds", || {
        thread::sleep(Duration::from_secs(2));
        std::mem::replace(&mut last, all_files(files)) == last
    });
    last
}

#[test]
fn an_idle_server_stops_writing_and_wakes_again() {
    let (files, server) = serve(&["--memory", "16MB", "--hold", "250ms"]);
    let mut client = connect(&server.url);
    client.batch_execute("CREATE TABLE t (id int)").unwrap();
    let last = once_asleep(&files);
    // The control, and a promise: even a statement that needs no page wakes the database.
    client.batch_execute("SELECT 1").unwrap();
    eventually("the store changes", || all_files(&files) != last);
}

#[test]
fn a_wrong_or_missing_key_is_refused_and_harms_nothing() {
    let (files, other) = (filled(), filled());
    for key in [other.state().join("key"), files.directory().join("missing")] {
        assert_mentions(files.command("sql").arg("--key").arg(key).args(COUNT).fails(), "key");
    }
    assert_whole(&files);
}

#[test]
fn a_store_is_never_taken_for_a_new_database() {
    let (files, other) = (filled(), installation());
    assert_mentions(
        other.command("sql").arg("--store").arg(files.store()).args(COUNT).fails(),
        "store",
    );
    assert_whole(&files);
}

#[test]
fn a_second_process_is_refused() {
    let (files, server) = serve(&[]);
    assert_mentions(files.command("sql").args(["-c", "SELECT 1"]).fails(), "in use");
    assert_mentions(files.serve(&[]).err().unwrap().to_string(), "in use");
    connect(&server.url).batch_execute("CREATE TABLE t (id int)").unwrap();
}

fn flip_a_bit_in_every_block(bytes: &mut [u8]) {
    bytes.iter_mut().step_by(512).for_each(|byte| *byte ^= 1);
}

fn damage_in_place(files: &Installation) {
    for (path, mut bytes) in contents(&files.store()) {
        flip_a_bit_in_every_block(&mut bytes);
        let _ = fs::File::options()
            .write(true)
            .open(path)
            .and_then(|file| file.write_all_at(&bytes, 0));
    }
}

#[test]
fn a_damaged_or_stale_store_is_refused_until_it_is_put_back() {
    let files = filled();
    let stale = contents(&files.store());
    files
        .command("sql")
        .args(SMALL)
        .args(["-c", "UPDATE oncology_visits SET id = 0 WHERE id = 1"])
        .succeeds();
    let whole = contents(&files.store());
    let (mut altered, mut truncated) = (whole.clone(), whole.clone());
    altered.iter_mut().for_each(|(_, bytes)| flip_a_bit_in_every_block(bytes));
    truncated.iter_mut().for_each(|(_, bytes)| bytes.clear());

    for damaged in [altered, truncated, stale, Vec::new()] {
        restore(&files.store(), &damaged);
        assert_mentions(files.command("sql").args(SMALL).args(COUNT).fails(), "XX001");
    }
    restore(&files.store(), &whole);
    assert_whole(&files);
}

#[test]
fn damage_under_a_running_server_stops_it() {
    let files = filled();
    let server = files.serve(&SMALL).unwrap();
    let (mut client, bystander) = (connect(&server.url), crate::raw::Raw::log_in(&server.url));
    let mut outcome = Ok(());
    eventually("the server notices", || {
        damage_in_place(&files);
        outcome = client
            .batch_execute("UPDATE oncology_visits SET diagnosis_code = diagnosis_code || '.'");
        outcome.is_err()
    });
    assert_eq!(bystander.last_words(b""), ["E FATAL XX001"]);
    let (status, log) = server.wait().unwrap();
    assert_eq!(status.code(), Some(1));
    assert_mentions(log, "XX001");
}

#[test]
fn verify_needs_a_database_and_creates_none() {
    let files = installation();
    assert_mentions(files.command("verify").fails(), "there is no database");
    assert_eq!(fs::read_dir(files.directory()).unwrap().count(), 0);
}

#[test]
fn verify_works_with_a_server_without_one_and_after_a_kill() {
    let files = installation();
    let state = files.directory().join("longer than a socket's path may be ".repeat(4));
    let server =
        files.start(files.command("serve").args(SMALL).arg("--state").arg(&state)).unwrap();
    connect(&server.url).batch_execute(FILL).unwrap();
    assert_eq!(state.join("control").metadata().unwrap().mode() & 0o777, 0o600);
    let verify = || {
        let mut command = files.command("verify");
        command.args(SMALL).arg("--state").arg(&state).current_dir(files.directory());
        command
    };
    assert_mentions(verify().env_remove("DEADPAN_STORE").succeeds(), "The store is whole");
    drop(server);
    assert_mentions(verify().succeeds(), "The store is whole");
}

#[test]
fn verify_reports_damage_with_a_server_and_without() {
    let files = filled();
    let server = files.serve(&["--memory", "16MB", "--hold", "250ms"]).unwrap();
    // Or its own ticks might find the damage first.
    once_asleep(&files);
    damage_in_place(&files);
    assert_mentions(files.command("verify").args(SMALL).fails(), "XX001");
    assert_eq!(server.wait().unwrap().0.code(), Some(1));
    assert_mentions(files.command("verify").args(SMALL).fails(), "XX001");
}

/// A limit on the size of files stands in for a full disk, which would take privileges to make.
#[test]
fn a_store_that_cannot_grow_stops_the_server_and_loses_nothing() {
    let files = filled();
    let largest = contents(&files.store()).iter().map(|(_, bytes)| bytes.len()).max().unwrap();
    let serve = files.command("serve");
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        r#"trap '' XFSZ; ulimit -f "$1"; shift; exec "$@""#,
        "sh",
        &largest.div_ceil(512).to_string(),
    ]);
    limited.arg(serve.get_program()).args(serve.get_args()).args(SMALL).env_clear();
    limited.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let server = files.start(&mut limited).unwrap();

    let mut client = connect(&server.url);
    client.batch_execute("CREATE TABLE scans (image text)").unwrap();
    let insert = "INSERT INTO scans SELECT repeat('x', 10000) FROM generate_series(1, 50)";
    let acknowledged = (0..1000).take_while(|_| client.batch_execute(insert).is_ok()).count();
    assert!(acknowledged < 1000, "the store never reached the limit");
    let (status, log) = server.wait().unwrap();
    assert_eq!(status.code(), Some(1));
    assert_mentions(log, "File too large");

    assert_whole(&files);
    // The insert that failed may have been committed, but only whole.
    let sql = format!("SELECT count(*) - 50 * {acknowledged} IN (0, 50) AS kept FROM scans");
    assert_eq!(
        files.command("sql").args(SMALL).args(["--csv", "-c", &sql]).succeeds(),
        "kept\nt\n"
    );
}

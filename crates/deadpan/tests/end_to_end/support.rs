//! What the tests share.

use std::{
    io::Write,
    process::{Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use deadpan_bench::{Installation, Serving};
use postgres::{Client, NoTls};

/// How long to wait for what should take a moment, before calling it a hang.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
pub const EXAMPLE_SCRIPTS: [&str; 4] = ["-f", "clinic.sql", "-f", "ward_costs.sql"];

pub fn installation() -> Installation {
    Installation::new(env!("CARGO_BIN_EXE_deadpan")).unwrap()
}

/// A server on a new database. Bind the pair in this order, so that the server is dropped first.
pub fn serve(options: &[&str]) -> (Installation, Serving) {
    let installation = installation();
    let server = installation.serve(options).unwrap();
    (installation, server)
}

pub fn connect(url: &str) -> Client {
    Client::connect(url, NoTls).unwrap()
}

pub fn sqlstate<T>(outcome: Result<T, postgres::Error>) -> String {
    let error = outcome.err().expect("it should have failed");
    error.code().unwrap_or_else(|| panic!("no SQLSTATE in {error:?}")).code().into()
}

/// One of PostgreSQL's programs, with none of the user's settings.
pub fn program(name: &str) -> Command {
    let mut command = Command::new(deadpan_oracle::program(name).unwrap());
    command
        .env_clear()
        .env("HOME", "/nonexistent")
        .env("PGCLIENTENCODING", "UTF8")
        .stdin(Stdio::null());
    command
}

pub fn psql(url: &str) -> Command {
    let mut command = program("psql");
    command.args(["--no-psqlrc", "--no-password", "--set=ON_ERROR_STOP=1", "--dbname", url]);
    command
}

pub trait Run {
    /// Its standard output. It must succeed.
    fn succeeds(&mut self) -> String {
        self.succeeds_on("")
    }

    fn succeeds_on(&mut self, input: &str) -> String;

    /// Its standard error. It must exit by itself with a failure, and not from a panic.
    fn fails(&mut self) -> String;
}

impl Run for Command {
    fn succeeds_on(&mut self, input: &str) -> String {
        let mut child = self
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        assert!(
            status.success(),
            "{self:?} ended with {status}: {}",
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8(stdout).unwrap()
    }

    fn fails(&mut self) -> String {
        let Output { status, stderr, .. } = self.output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1..=3)), "{self:?} ended with {status}: {stderr}");
        stderr
    }
}

#[track_caller]
pub fn assert_mentions(text: impl AsRef<str>, expected: &str) {
    assert!(text.as_ref().contains(expected), "no {expected:?} in: {}", text.as_ref());
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// Statements from modestly to absurdly deep.
pub fn deeply_nested() -> impl Iterator<Item = String> {
    [30, 100, 300, 900, 3000, 200_000].into_iter().flat_map(|depth| {
        [("(", ")"), ("1 + ", ""), ("(SELECT ", ")"), ("abs(", ")")]
            .map(|(open, close)| format!("SELECT {}1{}", open.repeat(depth), close.repeat(depth)))
    })
}

/// "Statement too complex", or the syntax error that PostgreSQL's grammar gives when it is full.
#[track_caller]
pub fn assert_refusal_of_depth(code: &str) {
    assert!(["54001", "42601"].contains(&code), "{code}");
}

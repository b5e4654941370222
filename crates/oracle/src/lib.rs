//! A temporary, real PostgreSQL server: the oracle for answers and the baseline for speed.
//!
//! ```
//! let oracle = deadpan_oracle::Postgres::start()?;
//! let mut client = postgres::Client::connect(oracle.url(), postgres::NoTls)?;
//! assert_eq!(client.query_one("SELECT 6 * 7", &[])?.get::<_, i32>(0), 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::{
    fs::{self, File, Permissions},
    io::{Error, Result},
    net::{Ipv4Addr, TcpListener},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

/// Where Debian and Ubuntu install each major version.
const INSTALLATIONS: &str = "/usr/lib/postgresql";
/// The version whose behaviour Deadpan follows.
const PREFERRED_VERSION: u32 = 15;
/// Another process may take a free port before the server binds it.
const PORT_ATTEMPTS: usize = 3;

/// The path of one of PostgreSQL's programs, such as `psql` or `pgbench`: version 15's if it is
/// installed, otherwise the newest's.
pub fn program(name: &str) -> Result<PathBuf> {
    let path = |version: &u32| PathBuf::from(format!("{INSTALLATIONS}/{version}/bin/{name}"));
    fs::read_dir(INSTALLATIONS)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|version| path(version).exists())
        .max_by_key(|&version| (version == PREFERRED_VERSION, version))
        .map(|version| path(&version))
        .ok_or_else(|| {
            Error::other(format!(
                "{name} is not under {INSTALLATIONS}: run `sudo apt-get install postgresql`"
            ))
        })
}

/// A server on 127.0.0.1 with UTF-8, collation C and time zone UTC. It stops and its files go when
/// this is dropped or the process ends, so it may live in a `static`.
pub struct Postgres {
    server: Child,
    janitor: Child,
    url: String,
    port: u16,
    _directory: TempDir,
}

impl Postgres {
    /// A quick server for tests, which does not sync its writes.
    pub fn start() -> Result<Postgres> {
        Postgres::with_settings(&[("fsync", "off")])
    }

    /// A server with PostgreSQL's defaults (so it is durable), changed by `settings`.
    pub fn with_settings(settings: &[(&str, &str)]) -> Result<Postgres> {
        let directory = tempfile::Builder::new()
            .prefix("deadpan-postgres-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let cluster = Cluster::new(directory.path())?;
        let password = format!("{:032x}", rand::random::<u128>());
        cluster.initialise(&password)?;
        for _ in 0..PORT_ATTEMPTS {
            let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
            if let Some(server) = cluster.launch(port, settings)? {
                return Ok(Postgres {
                    janitor: spawn_janitor(&server, "QUIT", directory.path())?,
                    server,
                    url: format!("postgresql://postgres:{password}@127.0.0.1:{port}/postgres"),
                    port,
                    _directory: directory,
                });
            }
        }
        Err(Error::other(format!(
            "PostgreSQL did not start:\n{}",
            fs::read_to_string(cluster.log())?
        )))
    }

    /// A connection string for the superuser, which `psql`, `pgbench` and drivers accept.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.janitor.kill();
        let _ = self.janitor.wait();
        // An immediate shutdown: the data is about to be deleted.
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}

/// A process that cleans up when its input closes, as it does if we end without running `drop`.
pub fn spawn_janitor(server: &Child, signal: &str, directory: &Path) -> Result<Child> {
    Command::new("sh")
        .args(["-c", r#"read -r _; kill "-$1" "$2"; sleep 1; rm -rf "$3""#, "janitor", signal])
        .arg(server.id().to_string())
        .arg(directory)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

struct Cluster<'a> {
    directory: &'a Path,
    /// The user and group to switch to, since PostgreSQL refuses to run as root.
    owner: Option<(u32, u32)>,
}

impl<'a> Cluster<'a> {
    fn new(directory: &'a Path) -> Result<Self> {
        let id = |flag| {
            output(Command::new("id").args([flag, "postgres"]))?
                .trim()
                .parse()
                .map_err(Error::other)
        };
        let owner = if geteuid().is_root() { Some((id("-u")?, id("-g")?)) } else { None };
        let cluster = Cluster { directory, owner };
        cluster.hand_over(directory)?;
        Ok(cluster)
    }

    fn hand_over(&self, path: &Path) -> Result<()> {
        self.owner.map_or(Ok(()), |(user, group)| chown(path, Some(user), Some(group)))
    }

    fn log(&self) -> PathBuf {
        self.directory.join("log")
    }

    fn command(&self, name: &str) -> Result<Command> {
        let mut command = Command::new(program(name)?);
        command.current_dir(self.directory).env_clear().env("TZ", "UTC").args(["-D", "data"]);
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        Ok(command)
    }

    fn initialise(&self, password: &str) -> Result<()> {
        let password_file = self.directory.join("password");
        fs::write(&password_file, password)?;
        self.hand_over(&password_file)?;
        output(
            self.command("initdb")?
                .args(["--username=postgres", "--auth=password", "--pwfile=password"])
                .args(["--encoding=UTF8", "--locale=C", "--no-sync"]),
        )
        .map(drop)
    }

    /// Returns the server once it accepts connections, or `None` if it exits first.
    fn launch(&self, port: u16, settings: &[(&str, &str)]) -> Result<Option<Child>> {
        let mut server = self
            .command("postgres")?
            .args(["-h", "127.0.0.1", "-p", &port.to_string()])
            .args(["--unix_socket_directories=", "--timezone=UTC"])
            .args(settings.iter().map(|(name, value)| format!("--{name}={value}")))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(self.log())?)
            .spawn()?;
        while server.try_wait()?.is_none() {
            let status = fs::read_to_string(self.directory.join("data/postmaster.pid"));
            if status.is_ok_and(|status| status.lines().any(|line| line.trim() == "ready")) {
                return Ok(Some(server));
            }
            thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        let cause = String::from_utf8_lossy(&output.stderr);
        return Err(Error::other(format!("{} failed: {cause}", command.get_program().display())));
    }
    String::from_utf8(output.stdout).map_err(Error::other)
}

#[cfg(test)]
mod tests {
    use postgres::{Client, NoTls};

    use super::*;

    #[test]
    fn applies_settings_and_stops_on_drop() {
        let oracle = Postgres::with_settings(&[("work_mem", "7MB")]).unwrap();
        let mut client = Client::connect(oracle.url(), NoTls).unwrap();
        for (name, expected) in
            [("work_mem", "7MB"), ("timezone", "UTC"), ("server_encoding", "UTF8")]
        {
            let row = client.query_one("SELECT current_setting($1)", &[&name]).unwrap();
            assert_eq!(row.get::<_, &str>(0), expected);
        }
        drop(oracle);
        assert!(client.batch_execute("SELECT 1").is_err());
    }

    #[test]
    fn a_bad_setting_is_named() {
        let error = Postgres::with_settings(&[("no_such_setting", "1")]).err().unwrap();
        assert!(error.to_string().contains("no_such_setting"), "{error}");
    }
}

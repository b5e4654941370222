//! A temporary Deadpan database, driven through the real binary. The end-to-end tests use it too.

use std::{
    env, fs,
    io::{self, BufRead, BufReader},
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use deadpan_servers::StoreServer;
use deadpan_store::Traffic;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// A state folder and a store, deleted on drop.
pub struct Installation {
    binary: PathBuf,
    directory: TempDir,
    pub password: String,
    /// The variables that put the store on a server.
    remote: Vec<(String, String)>,
}

impl Installation {
    pub fn new(binary: impl Into<PathBuf>) -> io::Result<Installation> {
        let directory = tempfile::Builder::new().prefix("deadpan-").tempdir()?;
        Ok(Installation {
            binary: binary.into(),
            directory,
            password: format!("{:032x}", rand::random::<u128>()),
            remote: Vec::new(),
        })
    }

    /// From now on the store is this server, and not a folder.
    pub fn keep_on(&mut self, server: &dyn StoreServer, prefix: &str) {
        self.remote = server.variables();
        self.remote.push(("DEADPAN_STORE".into(), server.url(prefix)));
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn state(&self) -> PathBuf {
        self.directory().join("state")
    }

    pub fn store(&self) -> PathBuf {
        self.directory().join("store")
    }

    /// `deadpan SUBCOMMAND` on this database, with none of the caller's `DEADPAN_*` and `AWS_*`
    /// variables.
    pub fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.binary);
        for (name, _) in env::vars_os() {
            if ["DEADPAN_", "AWS_"].iter().any(|ours| name.to_string_lossy().starts_with(ours)) {
                command.env_remove(name);
            }
        }
        command.arg(subcommand).stdin(Stdio::null());
        command.env("DEADPAN_STATE", self.state()).env("DEADPAN_STORE", self.store());
        command.env("DEADPAN_LISTEN", "127.0.0.1:0").env("DEADPAN_PASSWORD", &self.password);
        command.env("NO_COLOR", "1").env("NO_PROXY", "127.0.0.1").envs(self.remote.clone());
        command
    }

    /// Starts `deadpan serve` on a free port.
    pub fn serve(&self, options: &[&str]) -> Result<Serving> {
        self.start(self.command("serve").args(options))
    }

    /// Starts a `serve` command, and waits until it is ready. Fails with its message if it exits.
    pub fn start(&self, command: &mut Command) -> Result<Serving> {
        let (log, log_path) = tempfile::NamedTempFile::new_in(self.directory())?.keep()?;
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn()?;
        let mut banner = String::new();
        for line in BufReader::new(child.stdout.take().context("no pipe from the server")?).lines()
        {
            let line = line?;
            banner += &format!("{line}\n");
            if let Some(place) = line.trim().strip_prefix("psql postgresql://deadpan@") {
                let address = place.trim_end_matches("/deadpan").parse()?;
                let url = format!("postgresql://deadpan:{}@{place}", self.password);
                return Ok(Serving { child, log_path, address, url, banner });
            }
        }
        bail!("the server ended with {}: {}", child.wait()?, fs::read_to_string(log_path)?)
    }

    /// The total length of the store's files.
    pub fn store_size(&self) -> io::Result<u64> {
        files_under(&self.store())?.iter().map(|file| Ok(file.metadata()?.len())).sum()
    }
}

/// Every file in a directory, at any depth, in order.
pub fn files_under(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(files_under(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}

/// A running server. Dropping it is `kill -9`.
pub struct Serving {
    child: Child,
    log_path: PathBuf,
    pub address: SocketAddr,
    /// A connection string with the password.
    pub url: String,
    /// What it printed on starting.
    pub banner: String,
}

impl Serving {
    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Waits for it to end, and returns its status and standard error.
    pub fn wait(mut self) -> io::Result<(ExitStatus, String)> {
        Ok((self.child.wait()?, self.log()?))
    }

    /// Its standard error so far.
    pub fn log(&self) -> io::Result<String> {
        fs::read_to_string(&self.log_path)
    }

    /// What it has asked of its store, which it logs on SIGUSR1.
    pub fn traffic(&self) -> Result<Traffic> {
        let seen = self.log()?.len();
        self.signal(Signal::USR1)?;
        for _ in 0..10_000 {
            if let Some((_, report)) = self.log()?[seen..].split_once("store traffic") {
                let counts = report.split([' ', '=', '\n']).filter_map(|word| word.parse().ok());
                if let [requests, bytes_read, bytes_written, ..] = Vec::from_iter(counts)[..] {
                    return Ok(Traffic { requests, bytes_read, bytes_written });
                }
            }
            thread::sleep(Duration::from_millis(2));
        }
        bail!("the server does not report its traffic")
    }

    /// Sends SIGTERM, and fails unless it stops cleanly.
    pub fn stop(self) -> Result<()> {
        self.signal(Signal::TERM)?;
        match self.wait()? {
            (status, _) if status.success() => Ok(()),
            (status, log) => bail!("the server ended with {status}: {log}"),
        }
    }

    /// The most memory that has been resident at once, in bytes.
    pub fn peak_memory(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("the server is not running")?.trim().parse::<u64>()? << 10)
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

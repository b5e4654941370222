//! A server's process and files.

use std::{
    fs::{self, File},
    net::{Ipv4Addr, TcpListener},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Daemon {
    pub(crate) command: Command,
    directory: TempDir,
    /// The server and its janitor.
    running: Option<[Child; 2]>,
}

impl Daemon {
    /// Not started yet. It will run in a new directory, with an empty environment.
    pub(crate) fn new(program: &Path) -> Result<Daemon> {
        let directory = tempfile::Builder::new().prefix("deadpan-server-").tempdir()?;
        let log = File::create(directory.path().join("log"))?;
        let mut command = Command::new(program);
        command.current_dir(&directory).env_clear().env("HOME", directory.path());
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        Ok(Daemon { command, directory, running: None })
    }

    pub(crate) fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Does nothing if it is running.
    pub fn start(&mut self) -> Result<()> {
        if self.running.is_none() {
            let server = self.command.spawn()?;
            let janitor = deadpan_oracle::spawn_janitor(&server, "KILL", self.directory())?;
            self.running = Some([server, janitor]);
        }
        Ok(())
    }

    pub fn kill(&mut self) {
        for mut child in self.running.take().into_iter().flatten().rev() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// While frozen, it keeps its connections and answers nothing.
    pub fn freeze(&self, frozen: bool) -> Result<()> {
        let [server, _] = self.running.as_ref().context("the server is not running")?;
        Ok(kill_process(Pid::from_child(server), if frozen { Signal::STOP } else { Signal::CONT })?)
    }

    /// Tries until `probe` succeeds. A failure comes with the server's log.
    pub(crate) fn await_success(&self, mut probe: impl FnMut() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        while let Err(error) = probe() {
            if start.elapsed() > PATIENCE {
                let log = fs::read_to_string(self.directory().join("log"))?;
                return Err(error.context(format!("the server did not start:\n{log}")));
            }
            thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Below the ports of outgoing connections, which could take it while its server restarts.
pub fn free_port() -> Result<u16> {
    const PORTS: std::ops::Range<u32> = 12_000..32_000;
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| rand::random_range(PORTS).into());
    PORTS
        .map(|_| (PORTS.start + NEXT.fetch_add(1, Relaxed) % PORTS.len() as u32) as u16)
        .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
        .context("no port is free")
}

/// The first of `names` on the `PATH`, or else where `scripts/install-servers` puts programs.
pub(crate) fn program(names: &[&str], remedy: &str) -> Result<std::path::PathBuf> {
    let (path, running) = (std::env::var_os("PATH").unwrap_or_default(), std::env::current_exe()?);
    let built = running.ancestors().skip(2).take(2).map(|target| target.join("servers/bin"));
    std::env::split_paths(&path)
        .chain(built)
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .find(|program| program.is_file())
        .with_context(|| format!("{} is not installed: {remedy}", names[0]))
}

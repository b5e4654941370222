//! How a command reaches the running server: a socket in the state folder, for its owner only.
//!
//! The command sends one line that names the protocol's version and the job. The server answers
//! with a [`Report`] per line, until the job ends or the command goes away. Or it says that it is
//! ready, and the socket then carries a [session](crate::session).

use std::{
    fmt,
    fs::{self, File, Permissions},
    io::{self, BufRead, ErrorKind, Read, Write},
    os::{
        fd::AsRawFd,
        unix::{
            fs::{MetadataExt, PermissionsExt},
            net::UnixStream as BlockingStream,
        },
    },
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use deadpan::Database;
use deadpan_kv::Verification;
use deadpan_server::STACK_SIZE;
use deadpan_sql::storage_error;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{fatal, session::Remote};

pub const REPORT_INTERVAL: Duration = Duration::from_millis(50);
const VERIFY: &str = "1 verify\n";
const SESSION: &str = "1 session\n";
const READY: &str = "ready\n";
const STOPPED: &str = "the server stopped first; see its output";
const OTHER_VERSION: &str = "the server is another version of Deadpan; use that one";
const MAX_REQUEST: u64 = 1000;
/// How long running jobs have to report that the database has stopped.
const FAREWELL: Duration = Duration::from_secs(1);

/// How far a job has got, in bytes.
pub enum Report {
    Running { done: u64, total: u64 },
    Finished { total: u64 },
    Failed(String),
}

impl Report {
    pub fn of(verification: &Verification) -> Report {
        match (verification.is_finished(), verification.progress()) {
            (Ok(false), (done, total)) => Report::Running { done, total },
            (Ok(true), (_, total)) => Report::Finished { total },
            (Err(error), _) => Report::Failed(fatal(storage_error(error.into())).to_string()),
        }
    }

    fn parse(line: &str) -> Option<Report> {
        Some(match line.split_once(' ')? {
            ("running", counts) => {
                let (done, total) = counts.split_once(' ')?;
                Report::Running { done: done.parse().ok()?, total: total.parse().ok()? }
            }
            ("finished", total) => Report::Finished { total: total.parse().ok()? },
            ("failed", cause) => Report::Failed(cause.into()),
            _ => return None,
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Report::Running { done, total } => write!(f, "running {done} {total}"),
            Report::Finished { total } => write!(f, "finished {total}"),
            Report::Failed(cause) => write!(f, "failed {}", cause.replace('\n', " ")),
        }
    }
}

/// Names the socket through the open folder, because a socket's path may have only 107 bytes.
fn socket_path(state: &File) -> PathBuf {
    format!("/proc/self/fd/{}/control", state.as_raw_fd()).into()
}

/// Asks the running server for a job. `None` if no server is running.
fn request(state: &Path, job: &str) -> Result<Option<BlockingStream>> {
    let connected =
        File::open(state).and_then(|state| BlockingStream::connect(socket_path(&state)));
    let mut stream = match connected {
        Ok(stream) => stream,
        // A killed server leaves its socket behind.
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
        {
            return Ok(None);
        }
        Err(error) => bail!("cannot reach a server through {}: {error}", state.display()),
    };
    stream.write_all(job.as_bytes())?;
    Ok(Some(stream))
}

/// The socket for a [`Remote`] session of the superuser, if a server is running.
pub fn request_session(state: &Path) -> Result<Option<BlockingStream>> {
    let Some(mut stream) = request(state, SESSION)? else { return Ok(None) };
    let mut answer = [0; READY.len()];
    stream.read_exact(&mut answer).context(STOPPED)?;
    ensure!(answer == READY.as_bytes(), OTHER_VERSION);
    Ok(Some(stream))
}

/// Has the running server, if there is one, verify its store, and returns a source of its reports.
pub fn request_verify(state: &Path) -> Result<Option<impl FnMut() -> Result<Report> + use<>>> {
    let Some(stream) = request(state, VERIFY)? else { return Ok(None) };
    let mut lines = io::BufReader::new(stream).lines();
    Ok(Some(move || {
        let line = lines.next().and_then(Result::ok).context(STOPPED)?;
        Report::parse(&line).context(OTHER_VERSION)
    }))
}

/// The server's socket file, removed on drop.
pub struct Socket(File);

impl Socket {
    /// The caller must have the database open, which shows that any socket there is a leftover.
    /// The future serves requests until the database stops.
    pub fn bind(
        state: &Path,
        database: Database,
    ) -> io::Result<(Socket, impl Future<Output = ()> + use<>)> {
        let socket = Socket(File::open(state)?);
        let path = socket_path(&socket.0);
        let _ = fs::remove_file(&path);
        let listener = UnixListener::bind(&path)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        let owner = fs::metadata(&path)?.uid();
        Ok((socket, listen(listener, owner, database)))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = fs::remove_file(socket_path(&self.0));
    }
}

async fn listen(listener: UnixListener, owner: u32, database: Database) {
    let mut jobs = JoinSet::new();
    loop {
        tokio::select! {
            _ = database.engine().kv().stopped() => break,
            Some(_) = jobs.join_next() => {}
            accepted = listener.accept() => match accepted {
                // Another user may have connected just before the socket's mode was set.
                Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| [owner, 0].contains(&peer.uid())) => {
                    jobs.spawn(answer(stream, database.clone()));
                }
                _ => sleep(REPORT_INTERVAL).await,
            },
        }
    }
    let _ = timeout(FAREWELL, async { while jobs.join_next().await.is_some() {} }).await;
}

async fn answer(mut stream: UnixStream, database: Database) -> io::Result<()> {
    let mut request = String::new();
    BufReader::new((&mut stream).take(MAX_REQUEST)).read_line(&mut request).await?;
    if request == SESSION {
        stream.write_all(READY.as_bytes()).await?;
        let stream = stream.into_std()?;
        stream.set_nonblocking(false)?;
        let serve = move || Remote::serve(stream, &database);
        return thread::Builder::new().stack_size(STACK_SIZE).spawn(serve).map(drop);
    }
    let verification = (request == VERIFY).then(|| database.engine().kv().verify());
    loop {
        let unknown = || Report::Failed("the running server does not know this request".into());
        let report = verification.as_ref().map_or_else(unknown, Report::of);
        stream.write_all(format!("{report}\n").as_bytes()).await?;
        let Report::Running { .. } = report else { return Ok(()) };
        sleep(REPORT_INTERVAL).await;
    }
}

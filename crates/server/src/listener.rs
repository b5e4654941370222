//! Accepts connections, gives each a task, and ends them all when the server stops.

use std::{io, net::SocketAddr, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use deadpan_sql::Engine;
use deadpan_types::{Error, error};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::Runtime,
    sync::oneshot,
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{
    login::{Gate, Tls},
    query::Connection,
    sessions::Sessions,
    wire::{Failure, Wire},
};

/// Parsing and planning recurse. Only the pages that they touch become resident.
pub const STACK_SIZE: usize = 64 << 20;
/// Sockets beyond `max_connections`, for logins and cancel requests. Further ones wait in the backlog.
const SPARE_SOCKETS: usize = 256;
const BACKLOG: u32 = 1024;
/// How long a client has to take its last error.
const FAREWELL: Duration = Duration::from_secs(1);
/// The pause after a failed `accept`, which usually means that file descriptors have run out.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// A runtime whose workers can run the deepest statement that the engine accepts.
pub fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .thread_name("sql")
        .thread_stack_size(STACK_SIZE)
        .enable_all()
        .build()
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{0} is not a loopback address, so it needs TLS: pass --tls-cert and --tls-key")]
    NeedsTls(SocketAddr),
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Listen(SocketAddr, io::Error),
    #[error("cannot use {0} for TLS: {1}")]
    Tls(PathBuf, String),
}

pub struct Config {
    address: SocketAddr,
    tls: Option<Tls>,
    pub max_connections: usize,
    /// The time from connecting to having logged in.
    pub login_timeout: Duration,
}

impl Config {
    pub const DEFAULT_MAX_CONNECTIONS: usize = 500;
    pub const DEFAULT_LOGIN_TIMEOUT: Duration = Duration::from_secs(30);

    /// With `tls`, every login must use it. Without, the address must be a loopback one.
    pub fn new(address: SocketAddr, tls: Option<Tls>) -> Result<Config, SetupError> {
        if tls.is_none() && !address.ip().to_canonical().is_loopback() {
            return Err(SetupError::NeedsTls(address));
        }
        Ok(Config {
            address,
            tls,
            max_connections: Config::DEFAULT_MAX_CONNECTIONS,
            login_timeout: Config::DEFAULT_LOGIN_TIMEOUT,
        })
    }
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    config: Config,
}

impl Server {
    /// Starts to listen. Call it within the [`runtime`].
    pub fn bind(config: Config) -> Result<Server, SetupError> {
        let listen = || {
            let socket =
                if config.address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            // Accepted sockets inherit both. Keep-alives free the locks of a client that has vanished.
            socket.set_nodelay(true)?;
            socket.set_keepalive(true)?;
            socket.bind(config.address)?;
            Ok((socket.local_addr()?, socket.listen(BACKLOG)?))
        };
        let (address, listener) =
            listen().map_err(|error| SetupError::Listen(config.address, error))?;
        Ok(Server { listener, address, config })
    }

    /// The address, with the port that the system chose if it was zero.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` gives a reason. Sends that to every client, rolls back their
    /// transactions, and returns it.
    pub async fn run(self, engine: Engine, stop: impl Future<Output = Error>) -> Error {
        let Server { listener, config, .. } = self;
        let gate = Arc::new(Gate::new(engine, config.tls, Sessions::new(config.max_connections)));
        let max_sockets = config.max_connections.saturating_add(SPARE_SOCKETS);
        let mut tasks = JoinSet::new();
        // One channel per connection, since each polls its own on every round trip.
        let mut stoppers: Vec<oneshot::Sender<Error>> = Vec::new();
        let mut stop = pin!(stop);
        let reason = loop {
            tokio::select! {
                reason = &mut stop => break reason,
                Some(_) = tasks.join_next() => stoppers.retain(|stopper| !stopper.is_closed()),
                accepted = listener.accept(), if tasks.len() < max_sockets => match accepted {
                    Ok((socket, _)) => {
                        let (stopper, stopped) = oneshot::channel();
                        stoppers.push(stopper);
                        tasks.spawn(attend(socket, gate.clone(), config.login_timeout, stopped));
                    }
                    Err(error) => {
                        tracing::warn!("cannot accept a connection: {error}");
                        sleep(ACCEPT_RETRY).await;
                    }
                },
            }
        };
        drop(listener);
        for stopper in stoppers {
            let _ = stopper.send(reason.clone());
        }
        while tasks.join_next().await.is_some() {}
        reason
    }
}

/// One connection, from its first byte to its last.
async fn attend(
    socket: TcpStream,
    gate: Arc<Gate>,
    login_timeout: Duration,
    stopped: oneshot::Receiver<Error>,
) {
    let mut wire = Wire::new(Box::new(socket));
    let converse = async {
        let (session, _seat) = timeout(login_timeout, gate.log_in(&mut wire))
            .await
            .map_err(|_| error!(QUERY_CANCELED, "canceling authentication due to timeout"))??;
        Connection::new(&mut wire, session).run().await
    };
    let outcome = tokio::select! {
        biased;
        Ok(reason) = stopped => Err(Failure::Fatal(reason)),
        outcome = converse => outcome,
    };
    if let Err(Failure::Error(error) | Failure::Fatal(error)) = outcome {
        let _ = timeout(FAREWELL, wire.close_with(&error)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_go_without_tls() {
        let allowed = |address: &str| Config::new(address.parse().unwrap(), None).is_ok();
        assert!(
            ["127.0.0.1:5433", "127.8.0.1:5433", "[::1]:5433", "[::ffff:127.0.0.1]:5433"]
                .into_iter()
                .all(allowed)
        );
        assert!(!["0.0.0.0:5433", "[::]:5433", "192.0.2.1:5433"].into_iter().any(allowed));
    }
}

//! `deadpan serve`.

use std::{
    io::{self, Write},
    net::{SocketAddr, ToSocketAddrs},
    num::NonZeroUsize,
    path::PathBuf,
    time::Duration,
};

use anyhow::Result;
use clap::builder::FalseyValueParser;
use deadpan::{Database, Pace, SqlState};
use deadpan_kv::Traffic;
use deadpan_server::{Config, Server, Tls};
use deadpan_sql::{DATABASE, SUPERUSER, storage_error};
use deadpan_types::error;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    control, fatal,
    options::DatabaseOptions,
    password,
    units::{format_size, parse_duration},
};

#[derive(clap::Args)]
pub struct Args {
    /// Any address but a loopback one needs TLS
    #[arg(long, env = "DEADPAN_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:5433", value_parser = resolve)]
    listen: SocketAddr,
    /// The certificate chain, in PEM; with it, every login must use TLS
    #[arg(long, env = "DEADPAN_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "DEADPAN_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The most clients at once [default: 500]
    #[arg(long, env = "DEADPAN_MAX_CONNECTIONS", value_name = "N")]
    max_connections: Option<NonZeroUsize>,
    /// The time that a client has to log in [default: 30s]
    #[arg(long, env = "DEADPAN_LOGIN_TIMEOUT", value_name = "DURATION", value_parser = parse_duration)]
    login_timeout: Option<Duration>,
    /// Replace the password with DEADPAN_PASSWORD, or with a random one
    #[arg(long, env = "DEADPAN_RESET_PASSWORD", value_parser = FalseyValueParser::new())]
    reset_password: bool,
    #[command(flatten)]
    database: DatabaseOptions,
}

fn resolve(address: &str) -> io::Result<SocketAddr> {
    address.to_socket_addrs()?.next().ok_or_else(|| io::Error::other("the host has no address"))
}

pub fn run(args: Args) -> Result<()> {
    let tls = args
        .tls_cert
        .zip(args.tls_key)
        .map(|(certificate, key)| Tls::load(&certificate, &key))
        .transpose()?;
    let mut config = Config::new(args.listen, tls)?;
    config.max_connections = args.max_connections.map_or(config.max_connections, NonZeroUsize::get);
    config.login_timeout = args.login_timeout.unwrap_or(config.login_timeout);
    let given_password = password::given()?;

    let runtime = deadpan_server::runtime()?;
    let _context = runtime.enter();
    // Caught from here on, so that a signal during recovery also ends in a clean stop.
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut inquiry = signal(SignalKind::user_defined1())?;
    let state = args.database.state.clone();
    let database = args.database.open()?;
    let engine = database.engine().clone();
    let control = control::Socket::bind(&state, database.clone()).inspect_err(|error| {
        tracing::warn!("`deadpan verify` and `deadpan import` will not reach this server: {error}")
    });
    let (socket, jobs) = control.map(|(socket, jobs)| (socket, runtime.spawn(jobs))).ok().unzip();
    let server = Server::bind(config)?;
    settle_password(&database, given_password, args.reset_password)?;
    announce(&database, server.address())?;

    let reason = runtime.block_on(server.run(engine.clone(), async {
        loop {
            tokio::select! {
                biased;
                fault = engine.kv().stopped() => return storage_error(fault),
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = inquiry.recv() => log_traffic(engine.kv().traffic()),
            }
        }
        // Or a session whose commit awaits an absent store would hold up the stop.
        engine.kv().stop_waiting_for_store();
        error!(ADMIN_SHUTDOWN, "terminating connection due to administrator command")
    }));
    // Before the database is closed, or it might be the next server's socket that is removed.
    drop(socket);
    let outcome =
        if reason.code == SqlState::ADMIN_SHUTDOWN { database.close() } else { Err(reason) };
    if let Some(jobs) = jobs {
        runtime.block_on(jobs)?;
    }
    outcome.map_err(fatal)
}

fn log_traffic(Traffic { requests, bytes_read, bytes_written }: Traffic) {
    tracing::info!(requests, bytes_read, bytes_written, "store traffic since the start:");
}

fn settle_password(database: &Database, given: Option<String>, reset: bool) -> Result<()> {
    let stored = if reset { None } else { password::stored(database)? };
    match (stored, given) {
        (None, Some(given)) => password::store(database, &given)?,
        (None, None) => {
            let random = password::random();
            password::store(database, &random)?;
            writeln!(io::stdout(), "Password for {SUPERUSER} (shown only this once): {random}")?;
        }
        (Some(stored), Some(given)) if !stored.accepts(&given)? => {
            tracing::warn!(
                "DEADPAN_PASSWORD is not this database's password; --reset-password would make it so"
            );
        }
        (Some(_), _) => {}
    }
    Ok(())
}

fn announce(database: &Database, address: SocketAddr) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let kv = database.engine().kv();
    if let Pace::Fixed { tick, batch } = kv.pace() {
        let cost = kv.daily_cost();
        let (read, written) = (format_size(cost.bytes_read), format_size(cost.bytes_written));
        writeln!(out, "Fixed pace: {} accesses every {tick:?}.", batch * kv.shards())?;
        writeln!(
            out,
            "A day costs {read} read, {written} written and {} requests, busy or not.",
            cost.requests
        )?;
        if tick < 2 * kv.round_trip() {
            let trip = kv.round_trip();
            tracing::warn!(
                "ticks will be late and fewer: each takes two round trips of {trip:.1?}"
            );
        }
    }
    writeln!(
        out,
        "Listening on {address}. Connect with:\n  psql postgresql://{SUPERUSER}@{address}/{DATABASE}"
    )
}

//! The options of every command that opens a database.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::{ValueEnum, builder::FalseyValueParser};
use deadpan::{Database, Options, Pace};

use crate::{
    fatal,
    units::{parse_duration, parse_size},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Database")]
pub struct DatabaseOptions {
    /// Trusted and small: holds the key and the freshness anchor
    #[arg(long, env = "DEADPAN_STATE", value_name = "DIR", default_value = "deadpan-state")]
    pub state: PathBuf,
    /// The master key, made on first use [default: `key` in the state folder]
    #[arg(long, env = "DEADPAN_KEY", value_name = "FILE")]
    key: Option<PathBuf>,
    /// Untrusted: the directory that holds the data
    #[arg(long, env = "DEADPAN_STORE", value_name = "DIR", default_value = "deadpan-store")]
    store: PathBuf,
    /// All trusted memory that holds data
    #[arg(long, env = "DEADPAN_MEMORY", value_name = "SIZE", default_value = "1GB", value_parser = parse_size)]
    memory: u64,
    /// What the store may learn about load
    #[arg(long, env = "DEADPAN_PACE", default_value = "adaptive")]
    pace: PaceKind,
    /// The time between the ticks of a fixed pace
    #[arg(long, env = "DEADPAN_TICK", value_name = "DURATION", value_parser = parse_duration)]
    tick: Option<Duration>,
    /// The page accesses in each tick of a fixed pace
    #[arg(long, env = "DEADPAN_BATCH", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    batch: Option<u32>,
    /// The shortest stay in a gear before an adaptive pace shifts down or sleeps [default: 10s]
    #[arg(long, env = "DEADPAN_HOLD", value_name = "DURATION", value_parser = parse_duration)]
    hold: Option<Duration>,
    /// Room to reserve, so that the store sees no growth below it
    #[arg(long, env = "DEADPAN_CAPACITY", value_name = "SIZE", value_parser = parse_size)]
    capacity: Option<u64>,

    // Read only to be refused: a protection that was asked for must not be dropped in silence.
    #[arg(long, env = "DEADPAN_SCHEME", hide = true, default_value = "ring")]
    scheme: String,
    #[arg(long, env = "DEADPAN_SHARDS", hide = true, default_value_t = 1)]
    shards: u32,
    #[arg(long, env = "DEADPAN_ETCD", hide = true)]
    etcd: Option<String>,
    #[arg(long, env = "DEADPAN_HARDENED", hide = true, value_parser = FalseyValueParser::new())]
    hardened: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum PaceKind {
    /// The store sees roughly how busy the database is
    Adaptive,
    /// The store sees the same traffic whatever happens
    Fixed,
}

impl DatabaseOptions {
    pub fn open(self) -> Result<Database> {
        self.refuse_unsupported()?;
        let pace = self.pace()?;
        let DatabaseOptions { state, key, store, memory, capacity, .. } = self;
        Database::open(&Options {
            state,
            key,
            store,
            memory,
            pace,
            capacity: capacity.unwrap_or(0),
        })
        .map_err(fatal)
    }

    pub fn open_existing(self) -> Result<Database> {
        ensure!(
            self.state.join("anchor").try_exists()?,
            "there is no database with the state folder {}: give the right one with --state",
            self.state.display()
        );
        self.open()
    }

    fn refuse_unsupported(&self) -> Result<()> {
        if let Some((scheme, _)) = self.store.to_string_lossy().split_once("://") {
            anyhow::bail!("{scheme}:// stores are not supported: give --store a directory");
        }
        ensure!(
            self.scheme == "ring",
            "--scheme {} is not supported: the only scheme is ring",
            self.scheme
        );
        ensure!(
            self.shards == 1,
            "--shards {} is not supported: a database has one shard",
            self.shards
        );
        ensure!(
            self.etcd.is_none(),
            "--etcd is not supported: the anchor is kept in the state folder"
        );
        ensure!(
            !self.hardened,
            "--hardened is not supported: run Deadpan only on a host that you trust"
        );
        Ok(())
    }

    fn pace(&self) -> Result<Pace> {
        match self.pace {
            PaceKind::Adaptive => {
                ensure!(
                    self.tick.is_none() && self.batch.is_none(),
                    "--tick and --batch need --pace fixed"
                );
                Ok(Pace::Adaptive { hold: self.hold.unwrap_or(Pace::DEFAULT_HOLD) })
            }
            PaceKind::Fixed => {
                if self.hold.is_some() {
                    tracing::warn!("--hold has no effect with --pace fixed");
                }
                let tick = self.tick.unwrap_or(Pace::DEFAULT_TICK);
                Ok(Pace::Fixed { tick, batch: self.batch.unwrap_or(Pace::DEFAULT_BATCH) })
            }
        }
    }
}

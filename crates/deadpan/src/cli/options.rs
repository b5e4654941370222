//! The options of every command that opens a database.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::{ValueEnum, builder::FalseyValueParser};
use deadpan::{Database, Gear, Options, Overrides, Pace, SchemeKind};
use deadpan_sql::storage_error;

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
    /// Untrusted: a directory, redis://HOST:PORT, redis+cluster://HOST:PORT,... or s3://BUCKET/PREFIX
    #[arg(
        long,
        env = "DEADPAN_STORE",
        hide_env_values = true,
        value_name = "URL",
        default_value = "deadpan-store"
    )]
    store: PathBuf,
    /// All trusted memory that holds data
    #[arg(long, env = "DEADPAN_MEMORY", value_name = "SIZE", default_value = "1GB", value_parser = parse_size)]
    memory: u64,
    /// What the store may learn about load
    #[arg(long, env = "DEADPAN_PACE", default_value = "adaptive")]
    pace: PaceKind,
    /// The time between the ticks of a fixed pace [default: by store]
    #[arg(long, env = "DEADPAN_TICK", value_name = "DURATION", value_parser = parse_duration)]
    tick: Option<Duration>,
    /// The page accesses in each tick of a fixed pace, on each shard [default: by store]
    #[arg(long, env = "DEADPAN_BATCH", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    batch: Option<u32>,
    /// The shortest stay in a gear before an adaptive pace shifts down or sleeps [default: 10s]
    #[arg(long, env = "DEADPAN_HOLD", value_name = "DURATION", value_parser = parse_duration)]
    hold: Option<Duration>,
    /// Room to reserve, so that the store sees no growth below it
    #[arg(long, env = "DEADPAN_CAPACITY", value_name = "SIZE", value_parser = parse_size)]
    capacity: Option<u64>,
    /// ring, path, circuit or waffle; chosen at creation and remembered [default: ring]
    #[arg(long, env = "DEADPAN_SCHEME", value_name = "NAME")]
    scheme: Option<SchemeKind>,
    /// How many ORAMs share the work; chosen at creation and remembered [default: 1]
    #[arg(long, env = "DEADPAN_SHARDS", value_name = "N")]
    shards: Option<u32>,
    /// Accept a Redis that may drop acknowledged writes, or that hides its settings
    #[arg(long, env = "DEADPAN_ALLOW_UNSAFE_REDIS", value_parser = FalseyValueParser::new())]
    allow_unsafe_redis: bool,
    /// Without AWS keys, take credentials from the machine's or container's metadata service
    #[arg(long, env = "DEADPAN_AWS_INSTANCE_CREDENTIALS", value_parser = FalseyValueParser::new())]
    aws_instance_credentials: bool,
    /// Use a remote store that a crashed process marked as in use with another state folder
    #[arg(long, env = "DEADPAN_TAKE_OVER", value_parser = FalseyValueParser::new())]
    take_over: bool,

    // Read only to be refused: a protection that was asked for must not be dropped in silence.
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
        let overrides = Overrides {
            allow_unsafe_redis: self.allow_unsafe_redis,
            aws_instance_credentials: self.aws_instance_credentials,
            take_over: self.take_over,
        };
        let (capacity, is_new) = (self.capacity.unwrap_or(0), !self.exists()?);
        let DatabaseOptions { state, key, store, memory, scheme, shards, .. } = self;
        let options =
            Options { state, key, store, memory, pace, capacity, scheme, shards, overrides };
        let database = Database::open(&options).map_err(fatal)?;
        if is_new && let Some(warning) = database.engine().kv().scheme().warning() {
            tracing::warn!("this database has a weaker guarantee: {warning}");
        }
        Ok(database)
    }

    fn exists(&self) -> Result<bool> {
        Ok(self.state.join("anchor").try_exists()?)
    }

    pub fn open_existing(self) -> Result<Database> {
        ensure!(
            self.exists()?,
            "there is no database with the state folder {}: give the right one with --state",
            self.state.display()
        );
        self.open()
    }

    fn refuse_unsupported(&self) -> Result<()> {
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
                let Gear { tick, batch } =
                    Options::fixed_gear_for(&self.store).map_err(|e| fatal(storage_error(e)))?;
                Ok(Pace::Fixed {
                    tick: self.tick.unwrap_or(tick),
                    batch: self.batch.unwrap_or(batch),
                })
            }
        }
    }
}

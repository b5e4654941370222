//! Runs a workload on each of several stores, schemes and shard counts, and prints a row for each.

use std::{env, thread, time::Duration};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use deadpan_pager::SchemeKind;
use deadpan_servers::{DURABLE, Redis, Seaweed, StoreServer};
use postgres::{Client, NoTls};

use super::{Workload, check, drive, figures};
use crate::{
    Installation, Serving,
    contest::{Figure, Load, default_memory, timed_load},
    dataset::Dataset,
};

const PREFIX: &str = "bench";
const SECONDS_PER_DAY: f64 = 86_400.0;

#[derive(clap::Args)]
pub struct Args<W: clap::Args> {
    #[command(flatten)]
    workload: W,
    /// The stores to start on 127.0.0.1
    #[arg(long, value_delimiter = ',', default_value = "redis,redis-volatile")]
    store: Vec<StoreKind>,
    /// Any of ring, path, circuit and waffle
    #[arg(long, value_delimiter = ',', default_value = "ring")]
    scheme: Vec<SchemeKind>,
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "1")]
    shards: Vec<u32>,
    /// Milliseconds to add to each round trip between Deadpan and a store that is not a directory
    #[arg(long, value_name = "MS", value_delimiter = ',', default_value = "0", value_parser = clap::value_parser!(u64).range(..=1000))]
    round_trip: Vec<u64>,
    /// Deadpan's --memory [default: an eighth of the rows, at least 16MB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    #[command(flatten)]
    load: Load,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum StoreKind {
    Directory,
    /// Redis that syncs every write
    Redis,
    /// Redis with persistence off
    RedisVolatile,
    /// Three primaries that sync every write
    RedisCluster,
    /// SeaweedFS
    S3,
}

#[derive(Clone, Copy)]
struct Setup {
    store: StoreKind,
    round_trip: u64,
    scheme: SchemeKind,
    shards: u32,
}

impl StoreKind {
    fn start(self, delay: Duration) -> Result<Option<Box<dyn StoreServer>>> {
        Ok(Some(match self {
            StoreKind::Directory => return Ok(None),
            StoreKind::Redis => Box::new(Redis::start(&DURABLE, delay)?),
            StoreKind::RedisVolatile => Box::new(Redis::start(&[], delay)?),
            StoreKind::RedisCluster => Box::new(Redis::cluster(&DURABLE, delay, false)?),
            StoreKind::S3 => Box::new(Seaweed::start(delay)?),
        }))
    }
}

pub fn run<W: Workload>(args: Args<W>) -> Result<()> {
    let mut setups = Vec::new();
    for &store in &args.store {
        let round_trips = if store == StoreKind::Directory { &[0] } else { &args.round_trip[..] };
        for &round_trip in round_trips {
            for &scheme in &args.scheme {
                let setup = |&shards| Setup { store, round_trip, scheme, shards };
                setups.extend(args.shards.iter().map(setup));
            }
        }
    }
    let dataset = args.workload.dataset()?;
    let memory = args.memory.clone().unwrap_or_else(|| default_memory(&dataset));
    let (title, megabytes) = (args.workload.title(), dataset.bytes >> 20);
    println!("{title}, {}, {megabytes} MB of rows, {memory} of memory\n", args.load);
    for (index, setup @ Setup { store, round_trip, scheme, shards }) in setups.iter().enumerate() {
        let figures = measure(&args, &dataset, &memory, *setup)?;
        if index == 0 {
            let labels: String =
                figures.iter().map(|figure| format!(" {} |", figure.label)).collect();
            println!("| store | added round trip, ms | scheme | shards |{labels}");
            println!("|{}", " --- |".repeat(4 + figures.len()));
        }
        let store = store.to_possible_value().map(|value| value.get_name().to_owned());
        let values: String = figures.iter().map(|figure| format!(" {figure} |")).collect();
        println!("| {} | {round_trip} | {scheme} | {shards} |{values}", store.unwrap_or_default());
    }
    Ok(())
}

fn measure<W: Workload>(
    args: &Args<W>,
    dataset: &Dataset,
    memory: &str,
    Setup { store: kind, round_trip, scheme, shards }: Setup,
) -> Result<Vec<Figure>> {
    let store = kind.start(Duration::from_millis(round_trip))?;
    let mut installation = Installation::new(env::current_exe()?)?;
    if let Some(store) = &store {
        installation.keep_on(store.as_ref(), PREFIX);
    }
    let (scheme, shards) = (scheme.to_string(), shards.to_string());
    let mut options = vec!["--memory", memory, "--scheme", &scheme, "--shards", &shards];
    options.extend((kind == StoreKind::RedisVolatile).then_some("--allow-unsafe-redis"));
    let server = installation.serve(&options)?;
    let outcome = load_and_drive(args, dataset, &server).and_then(|mut figures| {
        // While in service, when the store also holds what recovery would need.
        let stored = match &store {
            Some(store) => store.objects(PREFIX)?.values().sum(),
            None => installation.store_size()?,
        };
        figures.push(Figure::new(
            "stored size / rows' size",
            stored as f64 / dataset.bytes as f64,
            2,
        ));
        figures.push(Figure::new(
            "peak resident memory, MB",
            (server.peak_memory()? >> 20) as f64,
            0,
        ));
        Ok(figures)
    });
    // If the server failed, its own message says more than a client's.
    server.stop()?;
    outcome
}

fn load_and_drive<W: Workload>(
    &Args { workload, ref load, .. }: &Args<W>,
    dataset: &Dataset,
    server: &Serving,
) -> Result<Vec<Figure>> {
    let mut client = Client::connect(&server.url, NoTls)?;
    dataset.create(&mut client)?;
    let loading = timed_load(&mut client, dataset)?;
    let [warm_up, length] = [load.warm_up, load.seconds].map(|s| Duration::from_secs(s.into()));
    let (tally, traffic) = thread::scope(|scope| {
        let traffic = scope.spawn(|| {
            thread::sleep(warm_up);
            let before = server.traffic()?;
            thread::sleep(length);
            anyhow::Ok((before, server.traffic()?))
        });
        (drive(workload, &server.url, load.clients, warm_up, length), traffic.join())
    });
    let (tally, (before, after)) = (tally?, traffic.map_err(|_| anyhow!("sampling failed"))??);
    check(workload, &server.url, tally.change)?;

    let (ended, days) = (tally.latencies.len() as f64, length.as_secs_f64() / SECONDS_PER_DAY);
    let requests = (after.requests - before.requests) as f64;
    let read = (after.bytes_read - before.bytes_read) as f64;
    let written = (after.bytes_written - before.bytes_written) as f64;
    let mut figures = figures(tally, length)?;
    figures.extend([
        Figure::new("requests each", requests / ended, 1),
        Figure::new("kB read each", read / ended / 1024.0, 0),
        Figure::new("kB written each", written / ended / 1024.0, 0),
        Figure::new("million requests a day", requests / days / 1e6, 0),
        Figure::new("TB moved a day", (read + written) / days / (1u64 << 40) as f64, 1),
        loading,
    ]);
    Ok(figures)
}

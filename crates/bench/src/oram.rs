//! The storage engine alone: random page reads and commits, each logged, anchored and checkpointed.
//!
//! Ticks run back to back and full, so this is the most that any pace could carry.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use deadpan_pager::{
    Commit, Devices, Keep, PAGE, Pace, Page, Purpose, SchemeKind, Settings, Ticker,
};
use deadpan_store::{AnchorFile, Directory, Operation, Recorder, SLOT, Trace};
use rand::RngExt;

use crate::files_under;

const MB: u64 = 1 << 20;
const LOAD_BATCH: u32 = 256;

#[derive(clap::Args)]
pub struct Args {
    /// ring, path, circuit or waffle
    #[arg(long, value_name = "NAME", default_value_t)]
    scheme: SchemeKind,
    /// Megabytes of pages
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    megabytes: u32,
    /// The --memory of each run, in megabytes
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "128,48")]
    memory: Vec<u32>,
    /// The accesses in a tick
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "256,64", value_parser = clap::value_parser!(u32).range(2..=256))]
    batch: Vec<u32>,
    /// The length of each timed run
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let pages = (u64::from(args.megabytes) * MB / PAGE as u64) as u32;
    println!("{}, {} MB of random pages, half reads and half commits", args.scheme, args.megabytes);
    println!("memory  batch  accesses/s  reads  KiB read  KiB written  space  recovery s");
    for &memory in &args.memory {
        let folder = tempfile::Builder::new().prefix("deadpan-").tempdir()?;
        let trace = Trace::default();
        let open = || open(folder.path(), args.scheme, u64::from(memory) * MB, &trace);
        let mut ticker = open()?;
        load(&mut ticker, pages, &trace)?;
        for &batch in &args.batch {
            let length = Duration::from_secs(args.seconds.into());
            let Measured { accesses, seconds, reads, read, written } =
                measure(&mut ticker, pages, batch, length, &trace)?;

            drop(ticker);
            let crashed = Instant::now();
            ticker = open()?;
            let recovery = crashed.elapsed().as_secs_f64();

            let files = files_under(&folder.path().join("store"))?;
            let stored: u64 = files.iter().flat_map(|file| file.metadata()).map(|m| m.len()).sum();
            let space = stored as f64 / (f64::from(pages) * PAGE as f64);
            let each = |bytes| bytes as f64 / SLOT as f64 / accesses as f64;
            println!(
                "{memory:>4}MB {batch:>6} {:>11.0} {:>6.1} {:>9.1} {:>12.1} {space:>5.2}x {recovery:>11.2}",
                accesses as f64 / seconds,
                reads as f64 / accesses as f64,
                each(read),
                each(written),
            );
        }
    }
    Ok(())
}

fn open(folder: &Path, scheme: SchemeKind, memory: u64, trace: &Trace) -> Result<Ticker> {
    let state = folder.join("state");
    let store = Box::new(Directory::open(&folder.join("store"))?);
    let store = Box::new(Recorder { store, trace: trace.clone() });
    let devices = Devices::new(AnchorFile::open(&state)?, &state.join("key"), store)?;
    let pace = Pace::Adaptive { hold: Pace::DEFAULT_HOLD };
    let mut ticker = Ticker::open(
        devices,
        Settings { memory, capacity: 0, pace, scheme: Some(scheme), shards: None },
    )?;
    ticker.overlap_syncs()?;
    Ok(ticker)
}

fn random_page() -> Page {
    let mut bytes = [0; PAGE];
    rand::fill(&mut bytes);
    Page::new(&bytes)
}

/// Grows the database from empty, and lets eviction carry the pages down to the leaves.
fn load(ticker: &mut Ticker, pages: u32, trace: &Trace) -> Result<()> {
    let pager = ticker.pager().clone();
    for _ in 0..pages.div_ceil(LOAD_BATCH - 1) {
        let runs = pager.allocate(LOAD_BATCH - 1, LOAD_BATCH, Purpose::Growing);
        let ids = runs.map_err(|_| anyhow!("--memory is too small for this many pages"))?;
        let ids = || ids.iter().cloned().flatten();
        let pages = ids().map(|id| (id, random_page(), Keep::Briefly)).collect();
        pager.commit(Commit { pages, claimed: ids().collect(), ..Commit::default() })?;
        ticker.tick(LOAD_BATCH, || ())?;
        trace.take();
    }
    for _ in 0..pages / LOAD_BATCH / 4 {
        ticker.tick(LOAD_BATCH, || ())?;
        trace.take();
    }
    Ok(())
}

#[derive(Default)]
struct Measured {
    accesses: u64,
    seconds: f64,
    /// Requests, and then bytes.
    reads: u64,
    read: usize,
    written: usize,
}

fn measure(
    ticker: &mut Ticker,
    pages: u32,
    batch: u32,
    length: Duration,
    trace: &Trace,
) -> Result<Measured> {
    let (pager, mut rng) = (ticker.pager().clone(), rand::rng());
    let mut measured = Measured::default();
    trace.take();
    let start = Instant::now();
    while start.elapsed() < length {
        let mut any_page = || rng.random_range(1..=pages);
        let writes = (0..batch / 2).map(|_| (any_page(), random_page(), Keep::Briefly)).collect();
        pager.commit(Commit { pages: writes, ..Commit::default() })?;
        let tries = std::iter::repeat_with(any_page).take(4 * batch as usize);
        let misses = tries.filter(|id| pager.get(*id).is_none());
        let misses: Vec<_> = misses.take(batch.div_ceil(2) as usize).collect();
        let _wanted = pager.fetch(&misses, Keep::Briefly);
        measured.accesses += ticker.tick(batch, || ())?.carried;
        for request in trace.take() {
            match request.operation {
                Operation::Read => {
                    measured.reads += 1;
                    measured.read += request.length;
                }
                Operation::Write | Operation::Sync => measured.written += request.length,
            }
        }
    }
    Ok(Measured { seconds: start.elapsed().as_secs_f64(), ..measured })
}

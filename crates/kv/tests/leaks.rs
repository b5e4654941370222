//! What the store sees at a fixed pace, under workloads that it must not be able to tell apart.
//!
//! The checks use only the recorded requests. Each has a planted bug that it must catch.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
    pin::Pin,
    task::{Context, Waker},
    time::Duration,
};

use deadpan_kv::{Bytes, Columns, Direction, Isolation, KeyRange, Kv, Pace, Result, Tree, Write};
use deadpan_pager::{Devices, Settings, Ticker};
use deadpan_store::{
    Area, MasterKey, Operation, Recorder, Request, SLOT, Trace,
    planted::{self, Bug},
    simulated::Machine,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const BATCH: u32 = 16;
/// A page each, and about twice what the cache holds.
const ROWS: u32 = 20_000;
const LOAD_TICKS: usize = 2400;
const TICKS: usize = 2048;
const TICKS_PER_EVICTION: usize = 128 / BATCH as usize;
/// No share of an eviction is this long, so a longer read is of a bucket that ran out of dummies.
const WHOLE_BUCKET: usize = 300 * SLOT;
const TABLE: Tree = Tree::CATALOG;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Workload {
    Idle,
    HotRowReads,
    HotRowWrites,
    HotSetWrites,
    UniformReads,
    UniformWrites,
    Scans,
    AbortedLoads,
}

use Workload::*;

fn key(row: u32) -> Bytes {
    row.to_be_bytes().to_vec().into()
}

fn puts(rows: Range<u32>) -> Vec<Write> {
    let value = Bytes::from(vec![1; 900]);
    rows.map(|row| Write::Put { key: key(row), value: value.clone(), changed: Columns::ALL })
        .collect()
}

async fn client(kv: &Kv, workload: Workload, seed: u64) -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    loop {
        let txn = kv.begin(Isolation::ReadCommitted);
        let view = txn.statement()?;
        let row = match workload {
            HotRowReads | HotRowWrites => 7,
            HotSetWrites => rng.random_range(0..300),
            _ => rng.random_range(0..ROWS),
        };
        match workload {
            Idle => return Ok(()),
            HotRowReads | UniformReads => {
                assert_eq!(view.get(TABLE, &[key(row)], Columns::ALL).await?.len(), 1);
            }
            HotRowWrites | HotSetWrites | UniformWrites => {
                while txn.write(TABLE, puts(row..row + 1)).await.is_err() {
                    txn.restart_statement()?;
                }
            }
            Scans => {
                let mut cursor =
                    view.scan(TABLE, vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
                while !cursor.next(1024).await?.is_empty() {}
            }
            AbortedLoads => {
                let tree = txn.create_tree(None)?;
                txn.write(tree, puts(0..2000)).await?;
                for _tick in 0..100 {
                    futures_lite::future::yield_now().await;
                }
                continue;
            }
        }
        txn.commit().await?;
        futures_lite::future::yield_now().await;
    }
}

/// The requests of each tick.
struct Observed {
    loading: Vec<Vec<Request>>,
    working: Vec<Vec<Request>>,
}

fn observe(workload: Workload) -> Observed {
    let (machine, trace) = (Machine::new(workload as u64), Trace::default());
    let devices = Devices {
        store: Box::new(Recorder { store: Box::new(machine.clone()), trace: trace.clone() }),
        anchor: Box::new(machine.clone()),
        entropy: Box::new(machine),
        key: MasterKey::new(&[7; 32]),
    };
    let pace = Pace::Fixed { tick: Duration::from_millis(1), batch: BATCH };
    let settings =
        Settings { memory: 16 << 20, capacity: 24 << 20, pace, scheme: None, shards: None };
    let mut ticker = Ticker::open(devices, settings).unwrap();
    let kv = &Kv::stepped_by(&ticker);
    let mut run = |mut tasks: Vec<Pin<Box<dyn Future<Output = Result<()>> + '_>>>, ticks| {
        let context = &mut Context::from_waker(Waker::noop());
        let requests = (0..ticks).map(|_| {
            tasks.retain_mut(|task| task.as_mut().poll(context).map(Result::unwrap).is_pending());
            ticker.tick(BATCH, || ()).unwrap();
            trace.take()
        });
        requests.collect()
    };
    let load = async {
        let txn = kv.begin(Isolation::Serializable);
        for first in (0..ROWS).step_by(1000) {
            txn.write(TABLE, puts(first..first + 1000)).await?;
        }
        txn.commit().await
    };
    let loading = run(vec![Box::pin(load)], LOAD_TICKS);
    assert_eq!(kv.commits(), 1);
    let clients = if workload == AbortedLoads { 1 } else { 24 };
    let working =
        run((0..clients).map(|seed| Box::pin(client(kv, workload, seed)) as _).collect(), TICKS);
    Observed { loading, working }
}

fn is_path_read(request: &Request) -> bool {
    request.operation == Operation::Read
        && (request.length == SLOT || request.length > WHOLE_BUCKET)
}

impl Observed {
    /// Each tick's path reads as a count for each level, and its other requests as they are.
    fn shape(&self) -> Vec<([usize; 2], Vec<Request>)> {
        let mut exhausted = 0;
        let shape = self.working.iter().map(|tick| {
            let (paths, rest): (Vec<Request>, _) = tick.iter().partition(|r| is_path_read(r));
            let counts = [Area::Inner, Area::Leaves].map(|area| {
                let reads = || paths.iter().filter(|read| read.area == area);
                // One read of a whole bucket serves all the accesses that pass through it.
                let whole = reads().any(|read| read.length > SLOT);
                exhausted += usize::from(whole);
                reads().count().max(if whole { BATCH as usize } else { 0 })
            });
            (counts, rest)
        });
        let shape = shape.collect();
        assert!(exhausted < TICKS / 100, "{exhausted} ticks read a whole bucket");
        shape
    }

    /// For each tick, the buckets of `area` that it read: their place in the sweep, and how many
    /// buckets had been completed since. With the number of buckets in the level.
    fn buckets_read(&self, area: Area) -> (Vec<Vec<(usize, usize)>>, usize) {
        let written = |tick: &[Request]| {
            let writes = tick.iter().filter(|r| r.area == area && r.operation == Operation::Write);
            writes.map(|request| request.length).sum::<usize>()
        };
        let bucket: usize = self.working[..TICKS_PER_EVICTION].iter().map(|t| written(t)).sum();
        // The level is one stream of writes, and the working ticks start at a bucket's start.
        let before: usize = self.loading.iter().map(|tick| written(tick)).sum();
        let mut position = before.next_multiple_of(bucket) - before;
        let (mut positions, mut read_once, mut ticks) =
            (BTreeMap::new(), HashSet::new(), Vec::new());
        let mut newest = 0;
        for (number, tick) in self.loading.iter().chain(&self.working).enumerate() {
            if number % TICKS_PER_EVICTION == 0 {
                newest = position / bucket;
            }
            let mut reads = Vec::new();
            for request in tick.iter().filter(|request| request.area == area) {
                if request.operation == Operation::Write {
                    for offset in (request.offset..).step_by(SLOT).take(request.length / SLOT) {
                        positions.insert(offset, position);
                        position += SLOT;
                    }
                } else if is_path_read(request) {
                    let at = positions[&request.offset];
                    assert!(request.length > SLOT || read_once.insert(at), "a slot was read twice");
                    reads.push((at / bucket, newest.saturating_sub(at / bucket + 1)));
                }
            }
            ticks.push(reads);
        }
        let ticks = ticks.split_off(LOAD_TICKS);
        let buckets = ticks.iter().flatten().map(|(_, age)| age + 1).max().unwrap();
        assert!(buckets.is_power_of_two() && buckets >= 8, "{buckets} buckets");
        let in_sweep =
            |reads: Vec<(usize, usize)>| reads.iter().map(|(n, age)| (n % buckets, *age)).collect();
        (ticks.into_iter().map(in_sweep).collect(), buckets)
    }

    /// In standard deviations, at the worst level: how uneven the paths are, how they lean towards
    /// the sweep, and how often one tick's paths come again in the next two.
    fn deviations(&self) -> [f64; 3] {
        let levels = [Area::Inner, Area::Leaves].map(|area| {
            let (ticks, buckets) = self.buckets_read(area);
            let reads = || ticks.iter().flatten();
            let (mut pairs, mut repeats) = (0.0, 0.0);
            for [first, second, later] in ticks.array_windows() {
                let earlier = first.iter().chain(second);
                for (a, b) in earlier.flat_map(|a| later.iter().map(move |b| (a, b))) {
                    pairs += 1.0;
                    repeats += f64::from(a.0 == b.0);
                }
            }
            let expected = pairs / buckets as f64;
            [
                chi_squared(reads().map(|(place, _)| *place), buckets),
                chi_squared(reads().map(|(_, age)| *age), buckets),
                (repeats - expected).abs() / expected.sqrt(),
            ]
        });
        std::array::from_fn(|check| levels[0][check].max(levels[1][check]))
    }
}

/// The excess over a uniform draw, in standard deviations.
fn chi_squared(draws: impl Iterator<Item = usize>, kinds: usize) -> f64 {
    let mut counts = vec![0.0; kinds];
    draws.for_each(|draw| counts[draw] += 1.0);
    let (expected, freedom) = (counts.iter().sum::<f64>() / kinds as f64, (kinds - 1) as f64);
    let statistic: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    (statistic - freedom) / (2.0 * freedom).sqrt()
}

const SUSPICIOUS: f64 = 5.0;

#[test]
fn every_workload_looks_like_an_idle_server() {
    let idle = observe(Idle).shape();
    assert!(idle.iter().all(|(path_reads, _)| *path_reads == [BATCH as usize; 2]));
    for workload in
        [HotRowReads, HotRowWrites, HotSetWrites, UniformReads, UniformWrites, Scans, AbortedLoads]
    {
        let observed = observe(workload);
        assert!(observed.shape() == idle, "{workload:?} has another shape");
        let deviations = observed.deviations();
        assert!(deviations.iter().all(|d| *d < SUSPICIOUS), "{workload:?}: {deviations:?}");
    }
}

#[test]
fn ticks_without_padding_are_caught() {
    planted::with(Bug::NoPadding, || {
        assert!(observe(Idle).shape() != observe(UniformReads).shape())
    });
}

#[test]
fn a_page_that_keeps_its_path_is_caught() {
    let [uneven, _, repeats] = planted::with(Bug::NoRemap, || observe(HotRowWrites)).deviations();
    assert!(uneven > SUSPICIOUS && repeats > SUSPICIOUS, "{uneven}, {repeats}");
}

#[test]
fn a_cache_that_depends_on_positions_is_caught() {
    let [_, sweep, _] = planted::with(Bug::TopAsCache, || observe(HotSetWrites)).deviations();
    assert!(sweep > SUSPICIOUS, "{sweep}");
}

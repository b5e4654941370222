//! Ring ORAM: the same requests under every workload, apart from where its uniform paths land.

use std::collections::{BTreeMap, HashSet};

use deadpan_pager::SchemeKind;
use deadpan_store::{
    Area, Operation, Request, SLOT,
    planted::{self, Bug},
};

use crate::{
    BATCH, LOAD_TICKS, Observed, TICKS,
    Workload::{self, *},
};

const TICKS_PER_EVICTION: usize = 128 / BATCH as usize;
/// No share of an eviction is this long, so a longer read is of a bucket that ran out of dummies.
const WHOLE_BUCKET: usize = 300 * SLOT;

fn observe(workload: Workload) -> Observed {
    crate::observe(SchemeKind::Ring, workload)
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

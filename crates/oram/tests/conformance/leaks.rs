//! Workloads that the store must not be able to tell apart. Each check has a control that it catches.

use std::collections::HashMap;

use deadpan_oram::{Goal, SchemeKind};
use deadpan_store::{
    SLOT,
    planted::{self, Bug},
};

use crate::{
    for_schemes,
    harness::{Checked, Op, Request, Workload, reads, round_trips, writes},
};

const FLAT: Goal = Goal { capacity: 8192, batch: 8, memory: 1 << 20 };
const RECURSIVE: Goal = Goal { capacity: 8192, batch: 8, memory: 120 << 10 };
/// The trace is cut into stretches, whose scatter says how much of a difference is chance.
const STRETCHES: usize = 24;
const TICKS_PER_STRETCH: u32 = 48;
const SUSPICIOUS: f64 = 6.0;

/// What the store can count in a stretch.
#[derive(Default)]
struct Counts {
    /// Round trips, reads, slots read, writes, slots written, and a snapshot's two sizes.
    sizes: [f64; 7],
    /// Reads, by the logarithm of the ticks since the slot was written.
    ages: [f64; 12],
}

fn observe(kind: SchemeKind, goal: Goal, workload: Workload, padded: bool) -> Vec<Counts> {
    let mut oram = Checked::new(kind, goal, workload as u64);
    oram.fill(goal);
    let (mut written_at, mut now) = (HashMap::new(), 0);
    let stretch = |_| {
        let mut counts = Counts::default();
        for _ in 0..TICKS_PER_STRETCH {
            now += 1;
            let mut ops = workload.ops(now, goal, &mut oram.rng);
            ops.retain(|op| padded || !matches!(op, Op::Dummy));
            let requests: Vec<Request> = oram.tick(&ops, goal);
            counts.sizes[0] += round_trips(&requests) as f64;
            for span in writes(&requests) {
                counts.sizes[3] += 1.0;
                counts.sizes[4] += f64::from(span.count);
                written_at.insert(span.bucket, now);
            }
            for span in reads(&requests) {
                counts.sizes[1] += 1.0;
                counts.sizes[2] += f64::from(span.count);
                let age = now - written_at.get(&span.bucket).unwrap_or(&0);
                counts.ages[(age + 1).ilog2() as usize] += 1.0;
            }
        }
        let snapshot = oram.snapshot();
        counts.sizes[5] = f64::from(snapshot.page_room);
        // The metadata lists the live segments. In Waffle their number follows from the ages.
        if kind != SchemeKind::Waffle {
            counts.sizes[6] = (snapshot.metadata.len() / SLOT) as f64;
        }
        counts
    };
    (0..STRETCHES).map(stretch).collect()
}

/// The largest difference between the means of a count, in standard errors.
fn difference<const N: usize>(a: &[Counts], b: &[Counts], part: fn(&Counts) -> [f64; N]) -> f64 {
    let of_count = |index: usize| {
        let gaps: Vec<_> = a.iter().zip(b).map(|(a, b)| part(a)[index] - part(b)[index]).collect();
        let mean = gaps.iter().sum::<f64>() / STRETCHES as f64;
        let scatter = gaps.iter().map(|gap| (gap - mean).powi(2)).sum::<f64>() / STRETCHES as f64;
        // Counts are whole numbers, so a difference of one may be rounding.
        mean.abs() / ((scatter + 1.0) / STRETCHES as f64).sqrt()
    };
    (0..N).map(of_count).fold(0.0, f64::max)
}

fn goals(kind: SchemeKind) -> &'static [Goal] {
    match kind {
        SchemeKind::Path | SchemeKind::Circuit => &[FLAT, RECURSIVE],
        SchemeKind::Ring | SchemeKind::Waffle => &[FLAT],
    }
}

for_schemes!(every_workload_looks_idle);
fn every_workload_looks_idle(kind: SchemeKind) {
    for &goal in goals(kind) {
        let idle = observe(kind, goal, Workload::Idle, true);
        for workload in Workload::BUSY {
            let busy = observe(kind, goal, workload, true);
            let sizes = difference(&idle, &busy, |counts| counts.sizes);
            assert!(sizes < SUSPICIOUS, "{workload:?} has other sizes: {sizes}, {goal:?}");
            // Waffle does show ages. Its own tests check what it promises of them.
            let ages = difference(&idle, &busy, |counts| counts.ages);
            assert!(
                ages < SUSPICIOUS || kind == SchemeKind::Waffle,
                "{workload:?}: {ages}, {goal:?}"
            );
        }
    }
}

for_schemes!(ticks_without_padding_are_caught);
fn ticks_without_padding_are_caught(kind: SchemeKind) {
    let [idle, busy] =
        [Workload::Idle, Workload::Scan].map(|load| observe(kind, FLAT, load, false));
    assert!(difference(&idle, &busy, |counts| counts.sizes) > SUSPICIOUS);
}

for_schemes!(a_page_that_keeps_its_path_is_caught: ring = Ring, path = Path, circuit = Circuit);
fn a_page_that_keeps_its_path_is_caught(kind: SchemeKind) {
    for &goal in goals(kind) {
        let observe =
            |workload| planted::with(Bug::NoRemap, || observe(kind, goal, workload, true));
        let ages =
            difference(&observe(Workload::Idle), &observe(Workload::HotPage), |counts| counts.ages);
        assert!(ages > SUSPICIOUS, "{ages}, {goal:?}");
    }
}

/// How much more uneven the buckets that are read are than a uniform draw, in standard deviations.
/// With ample memory they are all leaves, and the first tag in a header says which.
fn unevenness(kind: SchemeKind, workload: Workload) -> f64 {
    let goal = Goal { memory: 64 << 20, ..FLAT };
    let mut oram = Checked::new(kind, goal, workload as u64);
    oram.fill(goal);
    let mut counts = [0.0_f64; 32];
    for tick in 0..2000 {
        let ops = workload.ops(tick, goal, &mut oram.rng);
        for span in reads(&oram.tick(&ops, goal)) {
            let tag = u32::from_le_bytes(*oram.store.slots(span)[0].first_chunk().unwrap());
            counts[tag as usize >> 27] += f64::from(tag != 0);
        }
    }
    let expected = counts.iter().sum::<f64>() / 32.0;
    let statistic: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    (statistic - 31.0) / 62.0_f64.sqrt()
}

for_schemes!(paths_are_uniform: path = Path, circuit = Circuit);
fn paths_are_uniform(kind: SchemeKind) {
    for workload in Workload::BUSY.into_iter().chain([Workload::Idle]) {
        let unevenness = unevenness(kind, workload);
        assert!(unevenness < SUSPICIOUS, "{workload:?}: {unevenness}");
    }
    let control = planted::with(Bug::NoRemap, || unevenness(kind, Workload::HotSet));
    assert!(control > SUSPICIOUS, "{control}");
}

//! Path ORAM, Circuit ORAM and Waffle, which keep what they write in logs.
//!
//! A tree's requests vary with its random paths, so workloads are compared by their statistics.

use std::collections::HashMap;

use deadpan_pager::{PAGE, SchemeKind};
use deadpan_store::{
    Area, Operation, Request, SLOT,
    planted::{self, Bug},
};

use crate::{BATCH, CAPACITY, LOAD_TICKS, Observed, TICKS, Workload::*, observe};

/// The ticks are cut into stretches, whose scatter says how much of a difference is chance.
const STRETCHES: usize = 32;
const SUSPICIOUS: f64 = 6.0;

type Counts = [[f64; 16]; STRETCHES];

fn slots(request: &Request) -> impl Iterator<Item = u64> {
    (request.offset..).step_by(SLOT).take(request.length / SLOT)
}

impl Observed {
    /// For reads and for writes to each area, the requests and their slots.
    fn sizes(&self) -> Counts {
        let mut counts = Counts::default();
        for (number, tick) in self.working.iter().enumerate() {
            for request in tick.iter().filter(|request| request.operation != Operation::Sync) {
                let kind = match request.operation {
                    Operation::Read => Area::ALL.len(),
                    _ => request.area as usize,
                };
                let counts = &mut counts[number * STRETCHES / TICKS];
                counts[2 * kind] += 1.0;
                counts[2 * kind + 1] += (request.length / SLOT) as f64;
            }
        }
        counts
    }

    /// The reads, by the logarithm of the ticks since their slots were written. Also the longest
    /// that any slot went unread. No slot may be read twice.
    fn ages(&self) -> (Counts, usize) {
        let (mut counts, mut unread, mut longest) = (Counts::default(), HashMap::new(), 0);
        for (now, tick) in self.loading.iter().chain(&self.working).enumerate() {
            for request in tick.iter().filter(|request| request.area == Area::Leaves) {
                if request.operation == Operation::Write {
                    unread.extend(slots(request).map(|slot| (slot, now)));
                } else if request.operation == Operation::Read {
                    let ages =
                        slots(request).map(|slot| now - unread.remove(&slot).expect("read once"));
                    let age = ages.fold(0, usize::max);
                    longest = longest.max(age);
                    if let Some(number) = now.checked_sub(LOAD_TICKS) {
                        counts[number * STRETCHES / TICKS][(age + 1).ilog2() as usize] += 1.0;
                    }
                }
            }
        }
        (counts, unread.values().map(|at| LOAD_TICKS + TICKS - at).fold(longest, usize::max))
    }
}

/// The largest difference between the means of a count, in standard errors.
fn difference(a: &Counts, b: &Counts) -> f64 {
    let of_count = |index: usize| {
        let gaps = || a.iter().zip(b).map(|(a, b)| a[index] - b[index]);
        let mean = gaps().sum::<f64>() / STRETCHES as f64;
        let scatter = gaps().map(|gap| (gap - mean).powi(2)).sum::<f64>() / STRETCHES as f64;
        mean.abs() / ((scatter + 1.0) / STRETCHES as f64).sqrt()
    };
    (0..a[0].len()).map(of_count).fold(0.0, f64::max)
}

fn a_tree_always_looks_idle(scheme: SchemeKind) {
    let idle = observe(scheme, Idle);
    let deviations = |busy: Observed| {
        [difference(&idle.sizes(), &busy.sizes()), difference(&idle.ages().0, &busy.ages().0)]
    };
    for workload in [HotRowWrites, UniformWrites, Scans, AbortedLoads] {
        let deviations = deviations(observe(scheme, workload));
        assert!(deviations.iter().all(|d| *d < SUSPICIOUS), "{workload:?}: {deviations:?}");
    }
    let [_, ages] = deviations(planted::with(Bug::NoRemap, || observe(scheme, HotSetWrites)));
    assert!(ages > SUSPICIOUS, "pages that keep their paths were not caught: {ages}");
    let [sizes, _] = deviations(planted::with(Bug::NoPadding, || observe(scheme, Idle)));
    assert!(sizes > SUSPICIOUS, "ticks without padding were not caught: {sizes}");
}

#[test]
fn path_always_looks_idle() {
    a_tree_always_looks_idle(SchemeKind::Path);
}

#[test]
fn circuit_always_looks_idle() {
    a_tree_always_looks_idle(SchemeKind::Circuit);
}

#[test]
fn waffle_keeps_its_batches_and_its_alpha() {
    // Capacities are rounded up by less than a quarter.
    let alpha = CAPACITY as usize * 5 / 4 / PAGE / BATCH as usize;
    let observe = |workload| observe(SchemeKind::Waffle, workload);
    let shape = |observed: &Observed| -> Vec<Vec<(Operation, usize)>> {
        let shape = |tick: &Vec<Request>| {
            let objects =
                tick.iter().filter(|r| r.area == Area::Leaves && r.operation != Operation::Sync);
            objects.map(|request| (request.operation, request.length)).collect()
        };
        observed.working.iter().map(shape).collect()
    };
    let idle = shape(&observe(Idle));
    for workload in [HotRowWrites, HotSetWrites, UniformReads, UniformWrites, Scans, AbortedLoads] {
        let busy = observe(workload);
        assert!(shape(&busy) == idle, "{workload:?} has another shape");
        assert!(busy.ages().1 <= alpha, "{workload:?} left an object for {}", busy.ages().1);
    }
    assert!(shape(&planted::with(Bug::NoPadding, || observe(HotRowReads))) != idle);
    assert!(planted::with(Bug::NeglectOldest, || observe(HotSetWrites)).ages().1 > alpha);
}

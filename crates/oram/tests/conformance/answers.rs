//! Right answers through growth, changes of memory and recovery, at the cost that was promised.

use deadpan_oram::{Goal, SchemeKind};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{
    for_schemes,
    harness::{Checked, Op, Workload, reads, round_trips, writes},
};

const AMPLE: u64 = 8 << 20;
/// Too little for a position map of more than 12,800 pages.
const SCARCE: u64 = 300 << 10;

for_schemes!(pages_survive_growth_and_changes_of_memory);
fn pages_survive_growth_and_changes_of_memory(kind: SchemeKind) {
    let mut goal = Goal { capacity: 4096, batch: 64, memory: AMPLE };
    let mut oram = Checked::new(kind, goal, 1);
    // Every access is to a new page: the fastest growth that there can be.
    for first in (0..24_000).step_by(63) {
        while goal.capacity < first + 63 {
            goal.capacity += goal.capacity / 4;
        }
        goal.memory = if first < 10_000 { AMPLE } else { SCARCE };
        oram.mixed_tick(first..first + 63, goal);
    }
    // The second stay ends in the middle of a change of shape.
    for (memory, accesses) in [(AMPLE, 5000), (SCARCE, 100), (1 << 20, 5000), (0, 2000), (AMPLE, 1)]
    {
        goal.memory = memory;
        oram.random_ticks(accesses, goal);
    }
    oram.fill(goal);
}

for_schemes!(capacity_may_leap_and_ticks_may_be_huge);
fn capacity_may_leap_and_ticks_may_be_huge(kind: SchemeKind) {
    let mut oram = Checked::new(kind, Goal { capacity: 4096, batch: 4, memory: AMPLE }, 2);
    let goal = Goal { capacity: 40_000, batch: 4096, memory: 64 << 20 };
    for _ in 0..2 {
        for first in (0..36_000).step_by(4095) {
            oram.mixed_tick((first..first + 4095).map(|id| goal.capacity - 1 - id), goal);
        }
    }
}

for_schemes!(a_page_may_be_accessed_many_times_in_a_tick);
fn a_page_may_be_accessed_many_times_in_a_tick(kind: SchemeKind) {
    for memory in [AMPLE, SCARCE] {
        let goal = Goal { capacity: 20_000, batch: 32, memory };
        let mut oram = Checked::new(kind, goal, 3);
        for _ in 0..200 {
            let first = oram.rng.random_range(0..2000);
            oram.mixed_tick((0..31).map(|index| first + index % 5), goal);
        }
    }
}

for_schemes!(replay_from_a_snapshot_repeats_every_request);
fn replay_from_a_snapshot_repeats_every_request(kind: SchemeKind) {
    let mut goal = Goal { capacity: 16_000, batch: 16, memory: AMPLE };
    let mut oram = Checked::new(kind, goal, 4);
    oram.random_ticks(4000, goal);
    // Each snapshot after the first is taken while the scheme follows a new goal.
    for (capacity, memory) in [(20_000, AMPLE), (20_000, SCARCE), (25_000, SCARCE), (25_000, AMPLE)]
    {
        let (mut replayed, mut careless) = (oram.restored(), oram.restored());
        careless.rng = ChaCha8Rng::seed_from_u64(0);
        goal = Goal { capacity, memory, ..goal };
        let run = |oram: &mut Checked| {
            let rng = &mut ChaCha8Rng::seed_from_u64(capacity.into());
            let ticks = (0..160)
                .flat_map(|tick| oram.tick(&Workload::UniformWrites.ops(tick, goal, rng), goal));
            let requests: Vec<_> = ticks.collect();
            (
                Vec::from_iter(reads(&requests)),
                Vec::from_iter(writes(&requests)),
                oram.snapshot().metadata,
            )
        };
        for copy in [&mut oram, &mut replayed, &mut careless] {
            copy.tick(&[Op::Dummy], goal);
        }
        let original = run(&mut oram);
        assert!(run(&mut replayed) == original);
        assert!(run(&mut careless) != original, "the coins decide nothing");
    }
}

for_schemes!(traffic_and_space_are_as_stated);
fn traffic_and_space_are_as_stated(kind: SchemeKind) {
    let goal = Goal { capacity: 16_384, batch: 16, memory: 3 << 20 };
    let mut oram = Checked::new(kind, goal, 5);
    oram.fill(goal);
    let (mut read, mut written, mut largest) = (0, 0, 0);
    for tick in 0..2000 {
        let requests = oram.tick(&Workload::HotSet.ops(tick, goal, &mut oram.rng.clone()), goal);
        read += reads(&requests).map(|span| span.count).sum::<u32>();
        written += writes(&requests).map(|span| span.count).sum::<u32>();
        largest = largest.max(oram.store.size());
    }
    let (stated, accesses) = (kind.traffic(goal), f64::from(2000 * goal.batch));
    let shares = [f64::from(read) / stated.slots_read, f64::from(written) / stated.slots_written];
    let shares = shares.map(|total| total / accesses);
    assert!(shares.iter().all(|share| (0.85..1.05).contains(share)), "{shares:?} of {stated:?}");
    let most = if matches!(kind, SchemeKind::Ring | SchemeKind::Waffle) { 2.6 } else { 7.0 };
    let space = f64::from(largest) / f64::from(goal.capacity);
    assert!(space < most, "{space} times the capacity");
}

for_schemes!(the_position_map_leaves_memory_and_returns: path = Path, circuit = Circuit);
fn the_position_map_leaves_memory_and_returns(kind: SchemeKind) {
    let mut goal = Goal { capacity: 1 << 16, batch: 2, memory: AMPLE };
    let mut oram = Checked::new(kind, goal, 6);
    for (memory, trips) in [(AMPLE, 1), (1000 << 10, 2), (AMPLE, 1)] {
        goal.memory = memory;
        oram.random_ticks(4000, goal);
        let most = (0..50).map(|_| round_trips(&oram.tick(&[Op::Dummy], goal))).max();
        let holds_map = oram.snapshot().metadata.len() > 4 * goal.capacity as usize;
        assert_eq!((most, holds_map), (Some(trips), trips == 1));
    }
}

for_schemes!(recursion_holds_far_more_than_ring: path = Path, circuit = Circuit);
fn recursion_holds_far_more_than_ring(kind: SchemeKind) {
    for (memory, factor) in [(11 << 20, 5), (176 << 20, 8)] {
        let largest = |kind: SchemeKind| {
            let steps = std::iter::successors(Some(4096), |step| Some(step + step / 4));
            let fits = |capacity: &u32| {
                kind.memory(Goal { capacity: *capacity, batch: 256, memory }) <= memory
            };
            steps.take_while(fits).last().unwrap()
        };
        let (ring, recursive) = (largest(SchemeKind::Ring), largest(kind));
        assert!(recursive >= factor * ring, "{recursive} pages against {ring}");
    }
}

for_schemes!(the_top_stays_well_within_its_room: path = Path, circuit = Circuit);
fn the_top_stays_well_within_its_room(kind: SchemeKind) {
    // Going round all the pages keeps the most of them waiting.
    let goal = Goal { capacity: 16_384, batch: 64, memory: 4 << 20 };
    let mut oram = Checked::new(kind, goal, 7);
    for tick in 0..768 {
        let ops = Workload::Scan.ops(tick, goal, &mut oram.rng);
        oram.tick(&ops, goal);
        oram.snapshot();
    }
    assert!((0.1..0.6).contains(&oram.fullest), "the top reached {}", oram.fullest);
}

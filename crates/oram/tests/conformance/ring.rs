//! Ring ORAM's levels, top and dummies, at sizes where they are under strain.

use deadpan_oram::{Goal, SchemeKind};
use rand::RngExt;

use crate::harness::{Checked, Op};

#[test]
fn pages_survive_growth_and_changes_of_memory() {
    let mut goal = Goal { capacity: 4096, batch: 256, memory: 1 << 30 };
    let mut oram = Checked::new(SchemeKind::Ring, goal, 1);
    // Every access is to a new page: the fastest growth that there can be.
    for first in (0..110_000).step_by(255) {
        while goal.capacity < first + 255 {
            goal.capacity += goal.capacity / 4;
        }
        goal.memory = if first < 40_000 { 1 << 30 } else { 0 };
        oram.mixed_tick(first..first + 255, goal);
    }
    for (memory, levels) in [(0, 3..=4), (1 << 30, 2..=2), (0, 3..=4)] {
        goal.memory = memory;
        oram.random_ticks(150_000, goal);
        oram.tick(&[Op::Dummy], goal);
        let reads = oram.planned.len();
        assert!(levels.contains(&reads), "{reads} levels");
    }
    assert!((0.5..0.95).contains(&oram.fullest), "the top reached {}", oram.fullest);
}

#[test]
fn an_exhausted_bucket_is_fetched_whole() {
    // Buckets sized for ticks of one access run out of dummies under these.
    let goal = Goal { capacity: 4096, batch: 1, memory: 0 };
    let mut oram = Checked::new(SchemeKind::Ring, goal, 1);
    let mut whole_reads = 0;
    for _ in 0..12 {
        let ids: Vec<_> = (0..1500).map(|_| oram.rng.random_range(0..4096)).collect();
        oram.mixed_tick(ids, goal);
        whole_reads += oram.planned.iter().filter(|span| span.count > 1).count();
    }
    assert!(whole_reads > 50);
}

//! Waffle's bounds, on its recorded requests.

use std::collections::HashMap;

use deadpan_oram::{
    Goal, NO_PAGE, PageSlot, SchemeKind,
    waffle::{self, Bounds},
};
use deadpan_store::planted::{self, Bug};

use crate::harness::{Checked, Workload, reads, writes};

const GOAL: Goal = Goal { capacity: 10_000, batch: 8, memory: 4 << 20 };

/// The longest stay of an object in the store, and the shortest of a page in memory. Every tick
/// must read twice its batch, and no object twice.
fn observe(workload: Workload) -> Bounds {
    let mut oram = Checked::new(SchemeKind::Waffle, GOAL, workload as u64);
    let (mut written_at, mut read_at) = (HashMap::new(), HashMap::new());
    let mut seen = Bounds { alpha: 0, beta: u32::MAX };
    let (loading, ticks) = (GOAL.capacity / GOAL.batch / 2, 4000);
    for now in 0..ticks {
        let workload = if now < loading { Workload::Scan } else { workload };
        let ops = workload.ops(now, GOAL, &mut oram.rng);
        let requests = oram.tick(&ops, GOAL);
        // The first tick's requests include those that created the store.
        for span in writes(&requests) {
            written_at.extend((0..span.count).map(|slot| ((span.bucket, slot), now)));
        }
        assert_eq!(reads(&requests).count() as u32, 2 * GOAL.batch);
        assert!(reads(&requests).is_sorted_by_key(|span| (span.bucket, span.first)));
        for span in reads(&requests) {
            let written = written_at.remove(&(span.bucket, span.first)).expect("read only once");
            seen.alpha = seen.alpha.max(now - written);
            read_at.insert(oram.store.slots(span)[0].page_id(), now);
        }
        read_at.remove(&NO_PAGE);
        for slot in writes(&requests).flat_map(|span| oram.store.slots(span)) {
            if let Some(read) = read_at.remove(&slot.page_id()) {
                seen.beta = seen.beta.min(now - read);
            }
        }
    }
    seen.alpha = written_at.values().map(|written| ticks - written).fold(seen.alpha, u32::max);
    seen
}

#[test]
fn objects_stay_at_most_alpha_in_the_store_and_pages_at_least_beta_in_memory() {
    let bounds = waffle::bounds(GOAL);
    assert_eq!(bounds, Bounds { alpha: 1225, beta: 8 });
    for workload in Workload::BUSY.into_iter().chain([Workload::Idle]) {
        let seen = observe(workload);
        assert!(seen.alpha <= bounds.alpha && seen.beta >= bounds.beta, "{workload:?}: {seen:?}");
    }
}

#[test]
fn padding_with_the_newest_objects_is_caught() {
    let seen = planted::with(Bug::NeglectOldest, || observe(Workload::HotSet));
    assert!(seen.alpha > waffle::bounds(GOAL).alpha);
}

#[test]
fn a_cache_that_drops_the_newest_page_is_caught() {
    let seen = planted::with(Bug::EvictNewest, || observe(Workload::UniformReads));
    assert!(seen.beta < waffle::bounds(GOAL).beta);
}

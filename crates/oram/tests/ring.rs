//! Ring ORAM against a plain map, while it grows, changes shape and is restored from snapshots.

use std::collections::HashMap;

use deadpan_oram::{
    Access, BucketId, BucketKind, Buckets, Goal, PAGE, PageBytes, Scheme, Span, ring::Ring,
};
use deadpan_store::{Result, Slot};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

/// Unsealed buckets that insist on being written whole before they are read.
#[derive(Default)]
struct Plain {
    buckets: HashMap<BucketId, (u32, Vec<Slot>)>,
}

impl Buckets for Plain {
    fn create(&mut self, bucket: BucketId, _: BucketKind, slots: u32) -> Result<()> {
        assert!(self.buckets.insert(bucket, (slots, Vec::with_capacity(slots as usize))).is_none());
        Ok(())
    }

    fn append(&mut self, bucket: BucketId, slots: &[&Slot]) -> Result<()> {
        self.buckets.get_mut(&bucket).unwrap().1.extend(slots.iter().copied());
        Ok(())
    }

    fn fetch(&mut self, spans: &[Span], mut into: &mut [Slot]) -> Result<()> {
        for span in spans {
            let (size, slots) = &self.buckets[&span.bucket];
            assert_eq!(*size as usize, slots.len());
            let into = into.split_off_mut(..span.count as usize).unwrap();
            into.copy_from_slice(&slots[span.first as usize..][..span.count as usize]);
        }
        Ok(())
    }

    fn retire(&mut self, bucket: BucketId) {
        self.buckets.remove(&bucket).unwrap();
    }
}

struct Checked {
    ring: Ring,
    store: Plain,
    model: HashMap<u32, u64>,
    rng: ChaCha8Rng,
    /// The fullest that the top has been, as a share of its bound.
    fullest: f64,
    whole_reads: usize,
}

fn page(stamp: u64) -> PageBytes {
    let mut page = [0; PAGE];
    page[PAGE - 8..].copy_from_slice(&stamp.to_le_bytes());
    page
}

impl Checked {
    fn new(goal: Goal) -> Checked {
        let mut store = Plain::default();
        let ring = Ring::create(goal, &mut store).unwrap();
        let rng = ChaCha8Rng::seed_from_u64(1);
        Checked { ring, store, model: HashMap::new(), rng, fullest: 0.0, whole_reads: 0 }
    }

    fn tick(&mut self, ids: &[u32], goal: Goal) {
        let stamps: Vec<Option<u64>> =
            ids.iter().map(|_| self.rng.random::<bool>().then(|| self.rng.random())).collect();
        let pages: Vec<_> = stamps.iter().map(|stamp| stamp.map(page)).collect();
        let real = ids.iter().zip(&pages).map(|(id, page)| match page {
            Some(page) => Access::Write(*id, page),
            None => Access::Read(*id),
        });
        let accesses: Vec<_> = real.chain([Access::Dummy]).collect();

        let reads = self.ring.plan(&accesses, &self.rng.random(), goal).unwrap();
        self.whole_reads += reads.iter().filter(|span| span.count > 1).count();
        self.ring.share(&mut self.store).unwrap();
        let mut answered = 0;
        let mut found = |index: usize, old: &PageBytes| {
            let expected = self.model.entry(ids[index]).or_default();
            assert!(*old == page(*expected), "page {} is wrong", ids[index]);
            *expected = stamps[index].unwrap_or(*expected);
            answered += 1;
        };
        self.ring.exchange(&accesses, &mut self.store, &mut found).unwrap();
        assert_eq!(answered, ids.len());

        if self.rng.random_ratio(1, 12) {
            let snapshot = self.ring.snapshot(&mut self.store).unwrap();
            self.fullest =
                self.fullest.max(snapshot.pages.len() as f64 / f64::from(snapshot.page_room));
            self.ring = Ring::restore(&snapshot.metadata, snapshot.pages).unwrap();
        }
        self.ring.evict(&mut self.store).unwrap();
    }

    fn random_ticks(&mut self, accesses: u32, goal: Goal) {
        let mut left = accesses;
        while left > 0 {
            let size = left.min(*[3, 63, 255].choose(&mut self.rng).unwrap());
            let ids: Vec<_> = (0..size).map(|_| self.rng.random_range(0..goal.capacity)).collect();
            self.tick(&ids, goal);
            left -= size;
        }
    }
}

#[test]
fn pages_survive_growth_and_changes_of_memory() {
    let mut goal = Goal { capacity: 4096, batch: 256, memory: 1 << 30 };
    let mut oram = Checked::new(goal);
    // Every access is to a new page: the fastest growth that there can be.
    for first in (0..110_000).step_by(255) {
        while goal.capacity < first + 255 {
            goal.capacity += goal.capacity / 4;
        }
        goal.memory = if first < 40_000 { 1 << 30 } else { 0 };
        oram.tick(&Vec::from_iter(first..first + 255), goal);
    }
    for (memory, levels) in [(0, 3..=4), (1 << 30, 2..=2), (0, 3..=4)] {
        goal.memory = memory;
        oram.random_ticks(150_000, goal);
        let reads = oram.ring.plan(&[Access::Dummy], &[0; 32], goal).unwrap().len();
        assert!(levels.contains(&reads), "{reads} levels");
    }
    assert!((0.5..0.95).contains(&oram.fullest), "the top reached {}", oram.fullest);
}

#[test]
fn an_exhausted_bucket_is_fetched_whole() {
    // Buckets sized for ticks of one access run out of dummies under these.
    let goal = Goal { capacity: 4096, batch: 1, memory: 0 };
    let mut oram = Checked::new(goal);
    for _ in 0..12 {
        let ids: Vec<_> = (0..1500).map(|_| oram.rng.random_range(0..4096)).collect();
        oram.tick(&ids, goal);
    }
    assert!(oram.whole_reads > 50);
}

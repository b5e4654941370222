//! Runs a scheme over unsealed buckets, and checks every answer against a plain map.

use std::{collections::HashMap, sync::Arc};

use deadpan_oram::{
    Access, BucketId, BucketKind, Buckets, Goal, PAGE, PageBytes, PageId, Scheme, SchemeKind,
    Snapshot, Span,
};
use deadpan_store::{BLOCK_SLOTS, Result, Slot};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Write(Span),
    Fetch(Vec<Span>),
    Retire(BucketId),
}

/// Buckets that insist on being written once, and whole, before they are read.
#[derive(Clone, Default)]
pub struct Plain {
    buckets: HashMap<BucketId, (u32, Arc<Vec<Slot>>)>,
    /// The lowest name that has not been used.
    fresh: BucketId,
    /// Retired during the latest tick.
    retired: Vec<BucketId>,
    requests: Vec<Request>,
}

impl Plain {
    pub fn slots(&self, span: Span) -> &[Slot] {
        &self.buckets[&span.bucket].1[span.first as usize..][..span.count as usize]
    }

    pub fn size(&self) -> u32 {
        self.buckets.values().map(|(slots, _)| slots).sum()
    }
}

impl Buckets for Plain {
    fn create(&mut self, bucket: BucketId, _: BucketKind, slots: u32) -> Result<()> {
        assert!(bucket >= self.fresh && slots.is_multiple_of(BLOCK_SLOTS));
        self.fresh = bucket + 1;
        self.buckets.insert(bucket, (slots, Vec::with_capacity(slots as usize).into()));
        Ok(())
    }

    fn append(&mut self, bucket: BucketId, slots: &[&Slot]) -> Result<()> {
        let written = Arc::make_mut(&mut self.buckets.get_mut(&bucket).unwrap().1);
        let span = Span { bucket, first: written.len() as u32, count: slots.len() as u32 };
        written.extend(slots.iter().copied());
        self.requests.push(Request::Write(span));
        Ok(())
    }

    fn fetch(&mut self, spans: &[Span], mut into: &mut [Slot]) -> Result<()> {
        for span in spans {
            let (size, slots) = &self.buckets[&span.bucket];
            assert!(*size as usize == slots.len() && !self.retired.contains(&span.bucket));
            into.split_off_mut(..span.count as usize).unwrap().copy_from_slice(self.slots(*span));
        }
        self.requests.push(Request::Fetch(spans.to_vec()));
        Ok(())
    }

    fn retire(&mut self, bucket: BucketId) {
        self.retired.push(bucket);
        self.requests.push(Request::Retire(bucket));
    }
}

#[derive(Clone, Copy)]
pub enum Op {
    Dummy,
    Read(PageId),
    Write(PageId),
}

pub struct Checked {
    kind: SchemeKind,
    pub scheme: Box<dyn Scheme>,
    pub store: Plain,
    model: HashMap<PageId, u64>,
    pub rng: ChaCha8Rng,
    /// The reads of the latest tick's plan.
    pub planned: Vec<Span>,
    /// The fullest that a snapshot has been, as a share of its room for pages.
    pub fullest: f64,
}

fn page(stamp: u64) -> PageBytes {
    let mut page = [0; PAGE];
    page[..8].copy_from_slice(&stamp.to_be_bytes());
    page[PAGE - 8..].copy_from_slice(&stamp.to_le_bytes());
    page
}

impl Checked {
    pub fn new(kind: SchemeKind, goal: Goal, seed: u64) -> Checked {
        let mut store = Plain::default();
        let scheme = kind.create(goal, &mut store).unwrap();
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Checked {
            kind,
            scheme,
            store,
            model: HashMap::new(),
            rng,
            planned: Vec::new(),
            fullest: 0.0,
        }
    }

    /// Returns the requests since the last tick.
    pub fn tick(&mut self, ops: &[Op], goal: Goal) -> Vec<Request> {
        for bucket in std::mem::take(&mut self.store.retired) {
            self.store.buckets.remove(&bucket).unwrap();
        }
        let stamps: Vec<u64> = ops.iter().map(|_| self.rng.random()).collect();
        let pages: Vec<_> = stamps.iter().copied().map(page).collect();
        let accesses = ops.iter().zip(&pages).map(|(op, page)| match *op {
            Op::Dummy => Access::Dummy,
            Op::Read(id) => Access::Read(id),
            Op::Write(id) => Access::Write(id, page),
        });
        let accesses: Vec<_> = accesses.collect();

        self.scheme.evict(&mut self.store).unwrap();
        self.planned = self.scheme.plan(&accesses, &self.rng.random(), goal).unwrap().to_vec();
        self.scheme.share(&mut self.store).unwrap();
        let before = self.store.requests.len();
        let mut real = ops.iter().enumerate().filter(|(_, op)| !matches!(op, Op::Dummy));
        let mut found = |index: usize, old: &PageBytes| {
            let Some((next, op @ (Op::Read(id) | Op::Write(id)))) = real.next() else { panic!() };
            let expected = self.model.entry(*id).or_default();
            assert!(index == next && *old == page(*expected), "page {id} is wrong");
            if let Op::Write(_) = op {
                *expected = stamps[index];
            }
        };
        self.scheme.exchange(&accesses, &mut self.store, &mut found).unwrap();
        assert!(real.next().is_none(), "an access was not answered");
        let planned = Request::Fetch(self.planned.clone());
        assert!(self.planned.is_empty() || self.store.requests[before] == planned);
        std::mem::take(&mut self.store.requests)
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let snapshot = self.scheme.snapshot(&mut self.store).unwrap();
        let full = snapshot.pages.len() as f64 / f64::from(snapshot.page_room);
        assert!(full <= 1.0);
        self.fullest = self.fullest.max(full);
        snapshot
    }

    /// A copy that has only what recovery would have.
    pub fn restored(&mut self) -> Checked {
        let Snapshot { metadata, pages, .. } = self.snapshot();
        Checked {
            scheme: self.kind.restore(&metadata, pages).unwrap(),
            store: self.store.clone(),
            model: self.model.clone(),
            rng: self.rng.clone(),
            planned: Vec::new(),
            ..*self
        }
    }

    /// Reads or writes each page, adds a dummy, and now and then goes on from a snapshot.
    pub fn mixed_tick(&mut self, ids: impl IntoIterator<Item = PageId>, goal: Goal) {
        let op = |id| if self.rng.random() { Op::Write(id) } else { Op::Read(id) };
        let ops: Vec<_> = ids.into_iter().map(op).chain([Op::Dummy]).collect();
        self.tick(&ops, goal);
        if self.rng.random_ratio(1, 12) {
            let Snapshot { metadata, pages, .. } = self.snapshot();
            self.scheme = self.kind.restore(&metadata, pages).unwrap();
        }
    }

    pub fn random_ticks(&mut self, accesses: u32, goal: Goal) {
        let mut left = accesses;
        while left > 0 {
            let size = left.min(*[3, 63, 255].choose(&mut self.rng).unwrap()).min(goal.batch - 1);
            let ids: Vec<_> = (0..size).map(|_| self.rng.random_range(0..goal.capacity)).collect();
            self.mixed_tick(ids, goal);
            left -= size;
        }
    }

    /// Writes every page, in full ticks.
    pub fn fill(&mut self, goal: Goal) {
        for first in (0..goal.capacity).step_by(goal.batch as usize) {
            let ops = (first..first + goal.batch).map(|id| Op::Write(id % goal.capacity));
            self.tick(&Vec::from_iter(ops), goal);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    Idle,
    HotPage,
    HotSet,
    UniformReads,
    UniformWrites,
    Scan,
}

impl Workload {
    pub const BUSY: [Workload; 5] =
        [Self::HotPage, Self::HotSet, Self::UniformReads, Self::UniformWrites, Self::Scan];

    pub fn ops(self, tick: u32, goal: Goal, rng: &mut ChaCha8Rng) -> Vec<Op> {
        let op = |index| match self {
            Self::Idle => Op::Dummy,
            Self::HotPage => Op::Write(7),
            Self::HotSet => Op::Write(rng.random_range(0..300)),
            Self::UniformReads => Op::Read(rng.random_range(0..goal.capacity)),
            Self::UniformWrites => Op::Write(rng.random_range(0..goal.capacity)),
            Self::Scan => Op::Read((tick * goal.batch + index) % goal.capacity),
        };
        (0..goal.batch).map(op).collect()
    }
}

pub fn reads(requests: &[Request]) -> impl Iterator<Item = Span> {
    let spans = requests.iter().flat_map(|request| match request {
        Request::Fetch(spans) => spans.as_slice(),
        _ => &[],
    });
    spans.copied()
}

pub fn writes(requests: &[Request]) -> impl Iterator<Item = Span> {
    requests.iter().filter_map(|request| match request {
        Request::Write(span) => Some(*span),
        _ => None,
    })
}

pub fn round_trips(requests: &[Request]) -> usize {
    requests.iter().filter(|request| matches!(request, Request::Fetch(_))).count()
}

//! Oblivious RAM: reads and writes pages without showing the store which, or whether.
//!
//! A [`Scheme`] has no I/O, clock or randomness of its own. Every choice it makes follows from
//! its state and the ticks it is given, so running logged ticks again from a snapshot rebuilds it
//! exactly and repeats its requests.

mod coins;
mod kind;
pub mod ring;

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{PAYLOAD, Result, Seed, Slot};

pub use self::kind::{SchemeKind, Traffic};

/// Bytes in a page: a slot's payload, less the page's number.
pub const PAGE: usize = PAYLOAD - size_of::<PageId>();

pub type PageId = u32;
pub type PageBytes = [u8; PAGE];

/// The page number of a slot that holds no page.
pub const NO_PAGE: PageId = PageId::MAX;

/// Reads and writes the page number and the page that a slot carries.
pub trait PageSlot {
    fn page_id(&self) -> PageId;
    fn page(&self) -> &PageBytes;
    fn set_page(&mut self, id: PageId, page: &PageBytes);
}

impl PageSlot for Slot {
    fn page_id(&self) -> PageId {
        PageId::from_le_bytes([self[PAGE], self[PAGE + 1], self[PAGE + 2], self[PAGE + 3]])
    }

    fn page(&self) -> &PageBytes {
        &self.as_chunks().0[0]
    }

    fn set_page(&mut self, id: PageId, page: &PageBytes) {
        self[..PAGE].copy_from_slice(page);
        self[PAGE..PAYLOAD].copy_from_slice(&id.to_le_bytes());
    }
}

/// One access of a tick. The store cannot tell the three apart.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    Dummy,
    Read(PageId),
    Write(PageId, &'a PageBytes),
}

/// The public sizes that a scheme shapes itself to, a little at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Goal {
    /// Page numbers stay below this. It never falls.
    pub capacity: u32,
    /// The most accesses that a tick may have.
    pub batch: u32,
    /// Bytes of trusted memory that the scheme may use.
    pub memory: u64,
}

/// Names one version of one bucket. Never reused.
pub type BucketId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BucketKind {
    Inner,
    Leaf,
}

/// Consecutive slots of a bucket. All of it is public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize)]
pub struct Span {
    pub bucket: BucketId,
    pub first: u32,
    pub count: u32,
}

/// Where a scheme keeps its buckets. Only authenticated slots come back.
pub trait Buckets {
    fn create(&mut self, bucket: BucketId, kind: BucketKind, slots: u32) -> Result<()>;

    /// Writes the bucket's next slots.
    fn append(&mut self, bucket: BucketId, slots: &[&Slot]) -> Result<()>;

    /// Reads the spans in one round trip, end to end.
    fn fetch(&mut self, spans: &[Span], into: &mut [Slot]) -> Result<()>;

    /// The bucket will not be read again, except by recovery.
    fn retire(&mut self, bucket: BucketId);
}

/// A scheme's trusted state at one moment. Both sizes are public.
pub struct Snapshot {
    pub metadata: Vec<u8>,
    /// The pages held in memory, those to be evicted soonest first. At most `page_room` of them.
    pub pages: Vec<(PageId, Arc<PageBytes>)>,
    pub page_room: u32,
}

/// Each tick is [`Scheme::plan`], [`Scheme::share`], [`Scheme::exchange`] and [`Scheme::evict`].
pub trait Scheme: Send {
    /// Chooses the tick's reads, which must be logged before they are sent.
    fn plan(&mut self, accesses: &[Access<'_>], coins: &Seed, goal: Goal) -> Result<&[Span]>;

    /// Does the tick's share of eviction. It reveals nothing, so it need not wait for the log.
    fn share(&mut self, buckets: &mut dyn Buckets) -> Result<()>;

    /// Makes the planned reads. Gives `found` the index of each real access and what its page held
    /// before; a page never written holds zeros.
    fn exchange(
        &mut self,
        accesses: &[Access<'_>],
        buckets: &mut dyn Buckets,
        found: &mut dyn FnMut(usize, &PageBytes),
    ) -> Result<()>;

    /// Whether a [`Scheme::snapshot`] before the next [`Scheme::evict`] needs no extra writes.
    fn at_rest(&self) -> bool;

    /// Starts the evictions that are due.
    fn evict(&mut self, buckets: &mut dyn Buckets) -> Result<()>;

    fn snapshot(&mut self, buckets: &mut dyn Buckets) -> Result<Snapshot>;
}

//! Oblivious RAM: reads and writes pages without showing the store which, or whether.
//!
//! A [`Scheme`] has no I/O, clock or randomness of its own. Every choice it makes follows from
//! its state and the ticks it is given, so running logged ticks again from a snapshot rebuilds it
//! exactly and repeats its requests.

mod coins;
mod kind;
mod log;
pub mod ring;
mod tree;
pub mod waffle;

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{Error, PAYLOAD, Result, SLOT, Seed, Slot};

pub use self::kind::{SchemeKind, Traffic};

/// Bytes in a page: a slot's payload, less the page's number.
pub const PAGE: usize = PAYLOAD - size_of::<PageId>();

/// What a page costs in trusted memory, with its place in a map.
const BYTES_PER_HELD_PAGE: u64 = SLOT as u64 + 48;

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

impl Access<'_> {
    /// `None` for a dummy.
    fn page(&self, goal: Goal) -> Result<Option<PageId>> {
        match *self {
            Access::Dummy => Ok(None),
            Access::Read(id) | Access::Write(id, _) if id < goal.capacity => Ok(Some(id)),
            _ => Err(Error::Internal("a page number is past the capacity")),
        }
    }

    /// Returns what the page held before.
    fn apply(&self, page: &mut Arc<PageBytes>) -> Arc<PageBytes> {
        match self {
            Access::Write(_, new) => std::mem::replace(page, Arc::new(**new)),
            _ => page.clone(),
        }
    }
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
    /// Part of a log. There may be very many.
    Segment,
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
    /// The pages held in memory, at most `page_room` of them. Their order is part of the state.
    pub pages: Vec<(PageId, Arc<PageBytes>)>,
    pub page_room: u32,
}

/// Each tick is [`Scheme::plan`], [`Scheme::share`], [`Scheme::exchange`] and [`Scheme::evict`].
pub trait Scheme: Send {
    /// Chooses the tick's first reads, which must be logged before they are sent.
    fn plan(&mut self, accesses: &[Access<'_>], coins: &Seed, goal: Goal) -> Result<&[Span]>;

    /// Does the tick's share of eviction. It reveals nothing, so it need not wait for the log.
    fn share(&mut self, _: &mut dyn Buckets) -> Result<()> {
        Ok(())
    }

    /// Makes the planned reads, and any requests that follow from them. Gives `found` the index of
    /// each real access and what its page held before; a page never written holds zeros.
    fn exchange(
        &mut self,
        accesses: &[Access<'_>],
        buckets: &mut dyn Buckets,
        found: &mut dyn FnMut(usize, &PageBytes),
    ) -> Result<()>;

    /// Whether a [`Scheme::snapshot`] before the next [`Scheme::evict`] is as cheap as it gets.
    fn at_rest(&self) -> bool {
        true
    }

    /// Starts the evictions that are due.
    fn evict(&mut self, _: &mut dyn Buckets) -> Result<()> {
        Ok(())
    }

    fn snapshot(&mut self, buckets: &mut dyn Buckets) -> Result<Snapshot>;
}

/// Into a buffer of just the right size, since a position map can be much of the memory budget.
fn encode(state: &impl BorshSerialize) -> Result<Vec<u8>> {
    let encoded = borsh::object_length(state).and_then(|length| {
        let mut bytes = Vec::with_capacity(length);
        state.serialize(&mut bytes).map(|()| bytes)
    });
    encoded.map_err(|_| Error::Internal("encoding failed"))
}

fn decode<T: BorshDeserialize>(metadata: &[u8]) -> Result<T> {
    borsh::from_slice(metadata).map_err(|_| Error::Internal("a checkpoint cannot be decoded"))
}

//! Keeps the ORAM's buckets as sealed objects.

use deadpan_oram::{BucketId, BucketKind, Buckets, Span};
use deadpan_store::{Area, Error, Fetch, Object, Pointer, Result, Slot, Vault};
use foldhash::HashMap;

use super::space::{SavedSpace, Space};

const UNKNOWN_BUCKET: Error = Error::Internal("the ORAM named an unknown bucket");

pub(super) struct Storage {
    pub vault: Vault,
    pub space: Space,
    buckets: HashMap<BucketId, Object>,
    /// Whole objects that only recovery needs, oldest first.
    retired: Vec<Pointer>,
    /// How many of them were retired before the latest snapshot.
    draining: usize,
    pub releases: u64,
}

impl Storage {
    pub fn new(vault: Vault, space: Space, pointers: &[(BucketId, Pointer)]) -> Result<Storage> {
        let opened = pointers.iter().map(|(id, pointer)| Ok((*id, vault.open(*pointer)?)));
        let buckets = opened.collect::<Result<_>>()?;
        Ok(Storage { vault, space, buckets, retired: Vec::new(), draining: 0, releases: 0 })
    }

    /// Keeps an object until a checkpoint of a later snapshot is anchored.
    pub fn keep_for_recovery(&mut self, pointer: Pointer) {
        self.space.retire(pointer.extent);
        self.retired.push(pointer);
    }

    pub fn snapshot(&mut self) -> Vec<SavedSpace> {
        self.draining = self.retired.len();
        self.space.snapshot()
    }

    /// The latest snapshot's checkpoint has been anchored.
    pub fn release(&mut self) {
        self.vault.delete(self.retired.drain(..std::mem::take(&mut self.draining)));
        self.space.release();
        self.releases += 1;
    }

    /// Every whole object that service or recovery could read, the first to be freed first.
    pub fn needed(&self) -> Vec<Pointer> {
        let whole = self.pointers().into_iter().filter(|(id, _)| self.buckets[id].unwritten() == 0);
        self.retired.iter().copied().chain(whole.map(|(_, pointer)| pointer)).collect()
    }

    /// In a fixed order.
    pub fn pointers(&self) -> Vec<(BucketId, Pointer)> {
        let mut pointers: Vec<_> = self.buckets.iter().map(|(id, o)| (*id, o.pointer())).collect();
        pointers.sort_unstable_by_key(|(id, _)| *id);
        pointers
    }
}

impl Buckets for Storage {
    fn create(&mut self, bucket: BucketId, kind: BucketKind, slots: u32) -> Result<()> {
        let area = match kind {
            BucketKind::Inner => Area::Inner,
            BucketKind::Leaf | BucketKind::Segment => Area::Leaves,
        };
        self.buckets.insert(bucket, self.vault.create(self.space.allocate(area, slots))?);
        Ok(())
    }

    fn append(&mut self, bucket: BucketId, slots: &[&Slot]) -> Result<()> {
        self.vault.append(self.buckets.get_mut(&bucket).ok_or(UNKNOWN_BUCKET)?, slots)
    }

    fn fetch(&mut self, spans: &[Span], mut buffer: &mut [Slot]) -> Result<()> {
        let mut fetches = Vec::with_capacity(spans.len());
        for span in spans {
            let object = self.buckets.get(&span.bucket).ok_or(UNKNOWN_BUCKET)?;
            let into = buffer.split_off_mut(..span.count as usize);
            let into = into.ok_or(Error::Internal("a read does not fit its buffer"))?;
            fetches.push(Fetch { object, first: span.first, into });
        }
        self.vault.fetch(&mut fetches)
    }

    fn retire(&mut self, bucket: BucketId) {
        if let Some(object) = self.buckets.remove(&bucket) {
            self.keep_for_recovery(object.pointer());
        }
    }
}

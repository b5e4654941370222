//! Keeps the ORAM's buckets as sealed objects.

use std::collections::hash_map::Entry;

use deadpan_oram::{BucketId, BucketKind, Buckets, SchemeKind, Span};
use deadpan_store::{Area, Error, Fetch, Object, Pointer, Result, Slot, Vault};
use foldhash::HashMap;

use super::space::{SavedSpace, Space};

const UNKNOWN_BUCKET: Error = Error::Internal("the ORAM named an unknown bucket");

pub(super) struct Storage {
    pub vault: Vault,
    pub space: Space,
    /// With their keys, which take about a kilobyte each.
    buckets: HashMap<BucketId, Object>,
    /// Whole buckets whose keys are derived for each read.
    keyless: HashMap<BucketId, Pointer>,
    keeps_keys: bool,
    /// Whole objects that only recovery needs, oldest first.
    retired: Vec<Pointer>,
    /// How many of them were retired before the latest snapshot.
    draining: usize,
    pub releases: u64,
}

impl Storage {
    pub fn new(
        vault: Vault,
        space: Space,
        kind: SchemeKind,
        pointers: &[(BucketId, Pointer)],
    ) -> Result<Storage> {
        let keeps_keys = kind.budgets_for_keys();
        let (keyed, keyless) = pointers.split_at(if keeps_keys { pointers.len() } else { 0 });
        let opened = keyed.iter().map(|(id, pointer)| Ok((*id, vault.open(*pointer)?)));
        Ok(Storage {
            buckets: opened.collect::<Result<_>>()?,
            keyless: keyless.iter().copied().collect(),
            keeps_keys,
            vault,
            space,
            retired: Vec::new(),
            draining: 0,
            releases: 0,
        })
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
        let is_whole =
            |id: &BucketId| self.buckets.get(id).is_none_or(|object| object.unwritten() == 0);
        let whole = self.pointers().into_iter().filter(|(id, _)| is_whole(id));
        self.retired.iter().copied().chain(whole.map(|(_, pointer)| pointer)).collect()
    }

    /// In a fixed order.
    pub fn pointers(&self) -> Vec<(BucketId, Pointer)> {
        let mut pointers: Vec<_> = self.buckets.iter().map(|(id, o)| (*id, o.pointer())).collect();
        pointers.extend(self.keyless.iter().map(|(id, pointer)| (*id, *pointer)));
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
        let object = self.buckets.get_mut(&bucket).ok_or(UNKNOWN_BUCKET)?;
        self.vault.append(object, slots)?;
        if !self.keeps_keys && object.unwritten() == 0 {
            self.keyless.insert(bucket, object.pointer());
            self.buckets.remove(&bucket);
        }
        Ok(())
    }

    fn fetch(&mut self, spans: &[Span], mut buffer: &mut [Slot]) -> Result<()> {
        let mut opened = HashMap::default();
        for span in spans {
            if let Some(pointer) = self.keyless.get(&span.bucket)
                && let Entry::Vacant(entry) = opened.entry(span.bucket)
            {
                entry.insert(self.vault.open(*pointer)?);
            }
        }
        let mut fetches = Vec::with_capacity(spans.len());
        for span in spans {
            let object = self.buckets.get(&span.bucket).or_else(|| opened.get(&span.bucket));
            let object = object.ok_or(UNKNOWN_BUCKET)?;
            let into = buffer.split_off_mut(..span.count as usize);
            let into = into.ok_or(Error::Internal("a read does not fit its buffer"))?;
            fetches.push(Fetch { object, first: span.first, into });
        }
        self.vault.fetch(&mut fetches)
    }

    fn retire(&mut self, bucket: BucketId) {
        let keyed = self.buckets.remove(&bucket).map(|object| object.pointer());
        if let Some(pointer) = keyed.or_else(|| self.keyless.remove(&bucket)) {
            self.keep_for_recovery(pointer);
        }
    }
}

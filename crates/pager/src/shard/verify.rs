//! Authenticates every object that service or recovery could need, while ticks go on.
//!
//! # Leaks
//! That it is happening. Objects are read whole and in a public order, so no slot stands out.

use deadpan_store::{Fetch, Pointer, Result, SLOT, Slot};

use super::storage::Storage;

const CHUNK: u32 = 256;

pub(crate) struct Sweep {
    /// The next is last. Each comes with how many of its slots have been checked.
    objects: Vec<(Pointer, u32)>,
    slots_left: u64,
    /// The storage's count of releases when `objects` was last pruned.
    releases: u64,
    chunk: Vec<Slot>,
}

impl Sweep {
    pub(super) fn new(storage: &Storage) -> Sweep {
        let objects: Vec<_> =
            storage.needed().into_iter().rev().map(|pointer| (pointer, 0)).collect();
        Sweep {
            slots_left: slots_left(&objects),
            objects,
            releases: storage.releases,
            chunk: Vec::new(),
        }
    }

    pub fn bytes_left(&self) -> u64 {
        self.slots_left * SLOT as u64
    }

    /// Checks up to `slots` more.
    pub(super) fn advance(&mut self, storage: &mut Storage, mut slots: u32) -> Result<()> {
        if std::mem::replace(&mut self.releases, storage.releases) != storage.releases {
            // What is no longer needed may have been overwritten.
            let needed = storage.needed();
            let salts: foldhash::HashSet<_> = needed.iter().map(|pointer| &pointer.salt).collect();
            self.objects.retain(|(pointer, _)| salts.contains(&pointer.salt));
            self.slots_left = slots_left(&self.objects);
        }
        while slots > 0
            && let Some((pointer, done)) = self.objects.last_mut()
        {
            let count = (pointer.extent.slots() - *done).min(slots).min(CHUNK);
            self.chunk.resize(count as usize, [0; SLOT]);
            let object = &storage.vault.open(*pointer)?;
            storage.vault.fetch(&mut [Fetch { object, first: *done, into: &mut self.chunk }])?;
            (*done, slots) = (*done + count, slots - count);
            self.slots_left -= u64::from(count);
            self.objects.pop_if(|(pointer, done)| *done == pointer.extent.slots());
        }
        Ok(())
    }
}

fn slots_left(objects: &[(Pointer, u32)]) -> u64 {
    objects.iter().map(|(pointer, done)| u64::from(pointer.extent.slots() - done)).sum()
}

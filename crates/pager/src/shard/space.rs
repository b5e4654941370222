//! Decides where in the store each object goes, and when its place may be used again.
//!
//! # Invariant
//! A place is reused only after a checkpoint that does not need it has been anchored. Objects are
//! retired in the order they were written, so first fit walks each area like a circular log that
//! can also grow. Replay makes the same calls, and gets the same places.

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{Area, BLOCK_SLOTS, Extent};
use rangemap::RangeSet;

#[derive(Default)]
pub(super) struct Space([AreaSpace; Area::ALL.len()]);

#[derive(Default)]
struct AreaSpace {
    end: u32,
    free: RangeSet<u32>,
    /// Retired before the latest snapshot: only the checkpoint before that needs them.
    draining: RangeSet<u32>,
    /// Retired since the latest snapshot.
    retired: RangeSet<u32>,
}

/// One area's space just after a snapshot.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct SavedSpace {
    end: u32,
    free: Vec<std::ops::Range<u32>>,
    draining: Vec<std::ops::Range<u32>>,
}

impl Space {
    pub fn allocate(&mut self, area: Area, slots: u32) -> Extent {
        let blocks = slots.div_ceil(BLOCK_SLOTS);
        let space = &mut self.0[area as usize];
        let fits =
            space.free.iter().find(|hole| hole.len() >= blocks as usize || hole.end == space.end);
        let start = fits.map_or(space.end, |hole| hole.start);
        space.free.remove(start..start + blocks);
        space.end = space.end.max(start + blocks);
        Extent { area, start, blocks }
    }

    pub fn retire(&mut self, Extent { area, start, blocks }: Extent) {
        self.0[area as usize].retired.insert(start..start + blocks);
    }

    pub fn snapshot(&mut self) -> Vec<SavedSpace> {
        let save = |space: &mut AreaSpace| {
            space.draining.extend(std::mem::take(&mut space.retired));
            let list = |set: &RangeSet<u32>| set.iter().cloned().collect();
            SavedSpace { end: space.end, free: list(&space.free), draining: list(&space.draining) }
        };
        self.0.iter_mut().map(save).collect()
    }

    pub fn restore(saved: Vec<SavedSpace>) -> Space {
        let mut restored = Space::default();
        for (space, SavedSpace { end, free, draining }) in restored.0.iter_mut().zip(saved) {
            space.end = end;
            space.free.extend(free);
            space.draining.extend(draining);
        }
        restored
    }

    /// The latest snapshot's checkpoint has been anchored.
    pub fn release(&mut self) {
        for space in &mut self.0 {
            space.free.extend(std::mem::take(&mut space.draining));
        }
    }
}

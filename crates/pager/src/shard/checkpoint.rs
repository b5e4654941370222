//! A snapshot of all trusted state, written a share at a time while ticks go on.
//!
//! # Leaks
//! Its size, which follows from the geometry: the ORAM's top and the staging area are padded to
//! their bounds.

use std::{
    collections::VecDeque,
    io::{Cursor, Read},
    sync::Arc,
};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_oram::{
    BucketId, Goal, NO_PAGE, PAGE, PageBytes, PageId, PageSlot, SchemeKind, Snapshot,
};
use deadpan_store::{
    Area, BLOCK_SLOTS, Error, Fetch, Object, PAYLOAD, Pointer, Result, SLOT, Slot, Vault,
};

use super::{decode, encode, space::SavedSpace, staging::Staging, storage::Storage};
use crate::{PageSet, budget};

const CHUNK: u32 = 256;

type Pages = Vec<(PageId, Arc<PageBytes>)>;

/// A checkpoint is the top's pages, then the staged pages, then metadata.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) struct Checkpoint {
    pub pointer: Pointer,
    top_slots: u32,
    undo_slots: u32,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Metadata {
    /// Records logged before the snapshot.
    pub ticks: u64,
    pub goal: Goal,
    pub space: Vec<SavedSpace>,
    pub buckets: Vec<(BucketId, Pointer)>,
    used: Vec<u8>,
    flipped: Vec<u8>,
    scheme_bytes: u64,
}

pub(super) struct Writer {
    pub checkpoint: Checkpoint,
    object: Object,
    pages: VecDeque<(PageId, Arc<PageBytes>)>,
    metadata: Box<dyn Read + Send>,
    slots_per_four_accesses: u32,
    /// Quarters of a slot that are due.
    credit: u32,
    chunk: Vec<Slot>,
}

impl Writer {
    pub fn start(
        ticks: u64,
        goal: Goal,
        kind: SchemeKind,
        scheme: Snapshot,
        staging: &Staging,
        storage: &mut Storage,
    ) -> Result<Writer> {
        let metadata = encode(&Metadata {
            ticks,
            goal,
            space: storage.snapshot(),
            buckets: storage.pointers(),
            used: staging.used.clone(),
            flipped: staging.flipped_bits(),
            scheme_bytes: scheme.metadata.len() as u64,
        })?;
        let (top_slots, undo_slots) =
            (scheme.page_room, budget::staging_pages(kind, goal.capacity));
        if staging.undo.len() > undo_slots as usize {
            return Err(Error::Internal("the staging area overflowed"));
        }
        let padding = (NO_PAGE, Arc::new([0; PAGE]));
        let mut pages = scheme.pages;
        pages.resize(top_slots as usize, padding.clone());
        pages.extend(staging.undo.iter().map(|(id, page)| (*id, page.clone())));
        pages.resize((top_slots + undo_slots) as usize, padding);

        let slots = pages.len() + (metadata.len() + scheme.metadata.len()).div_ceil(PAYLOAD);
        let extent = storage.space.allocate(Area::Checkpoints, slots as u32);
        let object = storage.vault.create(extent)?;
        let metadata = Cursor::new(metadata).chain(Cursor::new(scheme.metadata));
        Ok(Writer {
            checkpoint: Checkpoint { pointer: object.pointer(), top_slots, undo_slots },
            object,
            pages: pages.into(),
            metadata: Box::new(metadata.chain(std::io::repeat(0))),
            slots_per_four_accesses: kind.checkpoint_slots_per_four_accesses(),
            credit: 0,
            chunk: Vec::new(),
        })
    }

    /// Writes the share for a tick of `accesses`. Says whether the checkpoint is now whole.
    pub fn write_share(&mut self, accesses: u32, vault: &mut Vault) -> Result<bool> {
        self.credit += accesses * self.slots_per_four_accesses;
        let blocks = self.credit / (4 * BLOCK_SLOTS);
        self.credit %= 4 * BLOCK_SLOTS;
        self.write(blocks * BLOCK_SLOTS, vault)?;
        Ok(self.object.unwritten() == 0)
    }

    pub fn write_rest(&mut self, vault: &mut Vault) -> Result<()> {
        self.write(u32::MAX, vault)
    }

    fn write(&mut self, slots: u32, vault: &mut Vault) -> Result<()> {
        let mut left = slots.min(self.object.unwritten());
        while left > 0 {
            self.chunk.resize(left.min(CHUNK) as usize, [0; SLOT]);
            for slot in &mut self.chunk {
                match self.pages.pop_front() {
                    Some((id, page)) => slot.set_page(id, &page),
                    None => (self.metadata.read_exact(&mut slot[..PAYLOAD]))
                        .map_err(|_| Error::Internal("a checkpoint's metadata ran out"))?,
                }
            }
            vault.append(&mut self.object, &Vec::from_iter(&self.chunk))?;
            left -= self.chunk.len() as u32;
        }
        Ok(())
    }
}

pub(super) struct Loaded {
    pub metadata: Metadata,
    pub staging: Staging,
    pub top: Pages,
    pub scheme: Vec<u8>,
}

impl Checkpoint {
    pub fn load(self, vault: &mut Vault) -> Result<Loaded> {
        let (mut top, mut undo, mut bytes) = (Pages::new(), Pages::new(), Vec::new());
        let (object, slots) = (&vault.open(self.pointer)?, self.pointer.extent.slots());
        let page_slots = self.top_slots + self.undo_slots;
        bytes.reserve_exact(slots.saturating_sub(page_slots) as usize * PAYLOAD);
        let mut chunk = Vec::new();
        for first in (0..slots).step_by(CHUNK as usize) {
            chunk.resize(CHUNK.min(slots - first) as usize, [0; SLOT]);
            vault.fetch(&mut [Fetch { object, first, into: &mut chunk }])?;
            for (index, slot) in (first..).zip(&chunk) {
                if index >= page_slots {
                    bytes.extend_from_slice(&slot[..PAYLOAD]);
                } else if slot.page_id() != NO_PAGE {
                    let section = if index < self.top_slots { &mut top } else { &mut undo };
                    section.push((slot.page_id(), Arc::new(*slot.page())));
                }
            }
        }

        let mut rest = bytes.as_slice();
        let mut metadata: Metadata = decode(&mut rest)?;
        bytes.drain(..bytes.len() - rest.len());
        bytes.truncate(metadata.scheme_bytes as usize);
        let staging = Staging {
            used: std::mem::take(&mut metadata.used),
            flipped: PageSet::from_lsb0_bytes(0, &metadata.flipped),
            undo: undo.into_iter().collect(),
        };
        Ok(Loaded { metadata, staging, top, scheme: bytes })
    }
}

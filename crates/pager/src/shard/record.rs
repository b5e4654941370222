//! The log record: all of one tick's inputs.
//!
//! # Leaks
//! Its size, which follows from the batch alone. Every slot has room for a page.

use std::ops::RangeInclusive;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_oram::{Access, Goal, NO_PAGE, PAGE, PageBytes, PageId, PageSlot};
use deadpan_store::{BLOCK_SLOTS, Fetch, PAYLOAD, Pointer, Result, SLOT, Seed, Slot, Vault};

use super::{decode, encode};

/// What a slot of a tick is used for.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) enum Kind {
    Dummy,
    Read,
    /// Overwrites a page that committed data refers to. Undone if no mark follows.
    Write,
    /// Writes a page that no committed data refers to yet.
    Fresh,
    /// Ranges of pages that change between free and used. Undone if no mark follows.
    Flips,
}

/// How many ranges a [`Kind::Flips`] slot holds.
pub(crate) const FLIPS_PER_SLOT: usize = PAGE / 8;

/// One shard's work in one tick.
#[derive(Default)]
pub(crate) struct Batch {
    pub kinds: Vec<Kind>,
    pub slots: Vec<Slot>,
    /// The slots before this index complete their commits, if any commit is whole in this tick.
    pub mark: Option<u32>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.kinds.clear();
        self.slots.clear();
        self.mark = None;
    }

    /// Says that every commit logged so far is whole.
    pub fn set_mark(&mut self) {
        self.mark = Some(self.kinds.len() as u32);
    }

    pub fn is_unmarked(&self, index: usize) -> bool {
        self.mark.is_none_or(|mark| index >= mark as usize)
    }

    pub fn push(&mut self, kind: Kind, id: PageId, page: &PageBytes) {
        self.kinds.push(kind);
        self.slots.push_mut([0; SLOT]).set_page(id, page);
    }

    pub fn push_dummy(&mut self) {
        self.push(Kind::Dummy, NO_PAGE, &[0; PAGE]);
    }

    /// Takes up to [`FLIPS_PER_SLOT`] ranges. Their count stands in the place of a page number.
    pub fn push_flips(&mut self, ranges: impl Iterator<Item = RangeInclusive<PageId>>) {
        let (mut page, mut count) = ([0; PAGE], 0);
        for (bytes, range) in page.as_chunks_mut().0.iter_mut().zip(ranges) {
            *bytes = (u64::from(*range.end()) << 32 | u64::from(*range.start())).to_le_bytes();
            count += 1;
        }
        self.push(Kind::Flips, count, &page);
    }

    pub fn flips(&self, index: usize) -> impl Iterator<Item = RangeInclusive<PageId>> {
        let slot = &self.slots[index];
        let words = slot.page().as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes));
        words.take(slot.page_id() as usize).map(|word| word as u32..=(word >> 32) as u32)
    }

    pub fn page_id(&self, index: usize) -> PageId {
        self.slots[index].page_id()
    }

    pub fn accesses(&self) -> Vec<Access<'_>> {
        let accesses = self.kinds.iter().zip(&self.slots).map(|(kind, slot)| match kind {
            Kind::Dummy | Kind::Flips => Access::Dummy,
            Kind::Read => Access::Read(slot.page_id()),
            Kind::Write | Kind::Fresh => Access::Write(slot.page_id(), slot.page()),
        });
        accesses.collect()
    }
}

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) struct Header {
    /// Chains the log backwards from the anchor. For the first record, any pointer.
    pub previous: Pointer,
    pub goal: Goal,
    pub coins: Seed,
    /// Of the reads that this tick sends.
    pub digest: Seed,
    /// The first record of a run: what was staged before it is abandoned.
    pub restarted: bool,
    /// This record's anchor is the first to name the latest checkpoint.
    pub checkpointed: bool,
}

/// A record is this front, which is its header padded to make whole blocks, then the batch's slots.
pub(super) fn front(header: &Header, batch: &Batch) -> Result<Vec<Slot>> {
    // An encoded `Option` would be longer when there is a mark.
    let mark = (batch.mark.is_some(), batch.mark.unwrap_or(0));
    let bytes = encode(&(header, mark, &batch.kinds))?;
    let total = bytes.len().div_ceil(PAYLOAD) + batch.slots.len();
    let mut front =
        vec![[0; SLOT]; total.next_multiple_of(BLOCK_SLOTS as usize) - batch.slots.len()];
    for (slot, part) in front.iter_mut().zip(bytes.chunks(PAYLOAD)) {
        slot[..part.len()].copy_from_slice(part);
    }
    Ok(front)
}

fn read_slots(vault: &mut Vault, pointer: Pointer, count: u32) -> Result<Vec<Slot>> {
    let mut slots = vec![[0; SLOT]; count as usize];
    let object = &vault.open(pointer)?;
    vault.fetch(&mut [Fetch { object, first: 0, into: &mut slots }])?;
    Ok(slots)
}

pub(super) fn read_header(vault: &mut Vault, pointer: Pointer) -> Result<Header> {
    decode(&mut read_slots(vault, pointer, 1)?.as_flattened())
}

pub(super) fn read(vault: &mut Vault, pointer: Pointer) -> Result<(Header, Batch)> {
    let mut slots = read_slots(vault, pointer, pointer.extent.slots())?;
    let payloads: Vec<&[u8]> = slots.iter().map(|slot| &slot[..PAYLOAD]).collect();
    let (header, (marked, mark), kinds): (_, (bool, _), Vec<Kind>) =
        decode(&mut payloads.concat().as_slice())?;
    slots.drain(..slots.len().saturating_sub(kinds.len()));
    Ok((header, Batch { kinds, slots, mark: marked.then_some(mark) }))
}

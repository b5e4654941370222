//! Seals what goes to the store and authenticates what comes back.
//!
//! # Invariant
//! Each object has its own key, derived from the database's identity, the object's place and a
//! fresh random salt. A slot's nonce is its index, and an object can only be appended to by the
//! process that created it, so no nonce is used twice. A slot from any other database, place,
//! index or version fails to open.
//!
//! # Leaks
//! The place and length of each request.

use aws_lc_rs::aead::{Aad, LessSafeKey, Nonce};
use borsh::{BorshDeserialize, BorshSerialize};

use crate::{
    Area, BLOCK_SLOTS, Entropy, Error, Extent, MasterKey, PAYLOAD, Read, Result, Seed, Slot, Store,
    planted::{self, Bug},
};

/// All that trusted metadata must remember to read an object, and to know it for the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Pointer {
    pub extent: Extent,
    pub salt: Seed,
}

/// An array of sealed slots, written once from front to back.
pub struct Object {
    pointer: Pointer,
    key: LessSafeKey,
    written: u32,
}

impl Object {
    pub fn pointer(&self) -> Pointer {
        self.pointer
    }

    pub fn unwritten(&self) -> u32 {
        self.pointer.extent.slots() - self.written
    }
}

/// Consecutive slots of one object. Once fetched, each starts with its [`PAYLOAD`].
pub struct Fetch<'a> {
    pub object: &'a Object,
    pub first: u32,
    pub into: &'a mut [Slot],
}

pub struct Vault {
    store: Box<dyn Store>,
    entropy: Box<dyn Entropy>,
    key: MasterKey,
    database: Seed,
}

impl Vault {
    pub fn new(
        store: Box<dyn Store>,
        entropy: Box<dyn Entropy>,
        key: MasterKey,
        database: Seed,
    ) -> Vault {
        Vault { store, entropy, key, database }
    }

    pub fn entropy(&mut self) -> Result<Seed> {
        self.entropy.draw()
    }

    /// A new, unwritten object with a key that has never been used.
    pub fn create(&mut self, extent: Extent) -> Result<Object> {
        let salt =
            if planted::has(Bug::ConstantSalt) { Seed::default() } else { self.entropy.draw()? };
        Ok(Object { written: 0, ..self.open(Pointer { extent, salt })? })
    }

    /// An existing object, for reading only.
    pub fn open(&self, pointer: Pointer) -> Result<Object> {
        let Extent { area, start, blocks } = pointer.extent;
        let key = self.key.derive(&[
            &self.database,
            &[area as u8],
            &start.to_le_bytes(),
            &blocks.to_le_bytes(),
            &pointer.salt,
        ])?;
        Ok(Object { pointer, key, written: pointer.extent.slots() })
    }

    /// Seals `slots` in place and writes them as the object's next blocks.
    pub fn append(&mut self, object: &mut Object, slots: &mut [Slot]) -> Result<()> {
        let (first, count) = (object.written, slots.len() as u32);
        if count > object.unwritten() || !count.is_multiple_of(BLOCK_SLOTS) {
            return Err(Error::Internal("a write does not fit its object"));
        }
        object.written += count;
        for (index, slot) in (first..).zip(slots.iter_mut()) {
            let (payload, tag) = slot.split_at_mut(PAYLOAD);
            let sealed = object.key.seal_in_place_separate_tag(nonce(index), Aad::empty(), payload);
            tag.copy_from_slice(sealed.map_err(|_| Error::Internal("sealing failed"))?.as_ref());
        }
        let extent = object.pointer.extent;
        self.store.write(extent.area, extent.offset_of(first), slots.as_flattened())
    }

    /// Reads in one batch, and authenticates every slot, whatever it holds.
    pub fn fetch(&mut self, fetches: &mut [Fetch<'_>]) -> Result<()> {
        let mut reads: Vec<Read<'_>> = fetches
            .iter_mut()
            .map(|fetch| {
                let extent = fetch.object.pointer.extent;
                let offset = extent.offset_of(fetch.first);
                Read { area: extent.area, offset, into: fetch.into.as_flattened_mut() }
            })
            .collect();
        self.store.read(&mut reads)?;
        for Fetch { object, first, into } in fetches {
            for (index, slot) in (*first..).zip(into.iter_mut()) {
                object.key.open_in_place(nonce(index), Aad::empty(), slot).map_err(|_| {
                    let extent = object.pointer.extent;
                    let (area, offset) = (extent.area.name(), extent.offset_of(index));
                    Error::Corrupt(format!("\"{area}\" fails authentication at byte {offset}"))
                })?;
            }
        }
        Ok(())
    }

    pub fn sync(&mut self, area: Area) -> Result<()> {
        self.store.sync(area)
    }

    pub fn holds_data(&mut self) -> Result<bool> {
        self.store.holds_data()
    }
}

fn nonce(index: u32) -> Nonce {
    let mut nonce = [0; 12];
    nonce[..4].copy_from_slice(&index.to_le_bytes());
    Nonce::assume_unique_for_key(nonce)
}

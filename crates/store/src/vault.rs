//! Seals what goes to the store and authenticates what comes back.
//!
//! # Invariant
//! Each object has its own key, derived from the database's identity, the object's shard and place,
//! and a fresh random salt. A slot's nonce is its index, and an object can only be appended to by
//! the process that created it, so no nonce is used twice. A slot from any other database, shard,
//! place, index or version fails to open.
//!
//! # Leaks
//! The place and length of each request.

use std::sync::Arc;

use aws_lc_rs::aead::{Aad, LessSafeKey, Nonce};
use borsh::{BorshDeserialize, BorshSerialize};
use parking_lot::Mutex;

use crate::{
    Address, Area, BLOCK_SLOTS, Entropy, Error, Extent, MasterKey, PAYLOAD, Read, Result, SLOT,
    Seed, Slot, Store,
    planted::{self, Bug},
};

/// Slots sealed and written at a time: few enough to stay in a core's cache.
const CHUNK: usize = 256;

/// All that trusted metadata must remember to read an object, and to know it for the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Pointer {
    pub extent: Extent,
    pub run: u32,
    pub salt: Seed,
}

impl Pointer {
    /// The version shows half of the salt, which is no secret: it only has to be new.
    fn address(&self) -> Address {
        let version = u128::from_le_bytes(self.salt.as_chunks().0[0]);
        Address { extent: self.extent, run: self.run, version }
    }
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

    /// Seals the object's next blocks into `buffer`, for a [`Journal`](crate::Journal) to write.
    pub fn seal(&mut self, slots: &[&Slot], mut buffer: Vec<Slot>) -> Result<Sealed> {
        let (first, count) = (self.written, slots.len() as u32);
        if count > self.unwritten() || !count.is_multiple_of(BLOCK_SLOTS) {
            return Err(Error::Internal("a write does not fit its object"));
        }
        self.written += count;
        if buffer.len() < slots.len() {
            buffer.resize(slots.len(), [0; SLOT]);
        }
        for ((index, slot), sealed) in (first..).zip(slots).zip(&mut buffer) {
            let (plain, (sealed, tag)) = (&slot[..PAYLOAD], sealed.split_at_mut(PAYLOAD));
            self.key
                .seal_out_of_place_scatter(nonce(index), Aad::empty(), plain, sealed, &[], tag)
                .map_err(|_| Error::Internal("sealing failed"))?;
        }
        Ok(Sealed { object: self.pointer.address(), first, buffer, count: slots.len() })
    }
}

/// Consecutive slots of one object. Once fetched, each starts with its [`PAYLOAD`].
pub struct Fetch<'a> {
    pub object: &'a Object,
    pub first: u32,
    pub into: &'a mut [Slot],
}

/// Slots that are ready for the store, and where they go.
pub struct Sealed {
    pub(crate) object: Address,
    first: u32,
    buffer: Vec<Slot>,
    count: usize,
}

impl Sealed {
    pub(crate) fn write_to(&self, store: &dyn Store) -> Result<()> {
        store.write(&self.object, self.first, self.buffer[..self.count].as_flattened())
    }

    pub fn into_buffer(self) -> Vec<Slot> {
        self.buffer
    }
}

pub struct Vault {
    pub(crate) store: Arc<dyn Store>,
    entropy: Arc<Mutex<Box<dyn Entropy>>>,
    key: Arc<MasterKey>,
    database: Seed,
    run: u32,
    shard: u8,
    buffer: Vec<Slot>,
}

impl Vault {
    pub fn new(
        store: Box<dyn Store>,
        entropy: Box<dyn Entropy>,
        key: MasterKey,
        database: Seed,
        run: u32,
    ) -> Vault {
        let (entropy, key) = (Arc::new(Mutex::new(entropy)), Arc::new(key));
        Vault { store: store.into(), entropy, key, database, run, shard: 0, buffer: Vec::new() }
    }

    /// The vault of a further shard of the same database. This one is shard zero's.
    pub fn shard(&self, index: u8) -> Result<Vault> {
        Ok(Vault {
            store: self.store.shard(index)?.into(),
            entropy: self.entropy.clone(),
            key: self.key.clone(),
            database: self.database,
            run: self.run,
            shard: index,
            buffer: Vec::new(),
        })
    }

    pub fn entropy(&mut self) -> Result<Seed> {
        self.entropy.lock().draw()
    }

    /// A new, unwritten object with a key that has never been used.
    pub fn create(&mut self, extent: Extent) -> Result<Object> {
        let salt = if planted::has(Bug::ConstantSalt) { Seed::default() } else { self.entropy()? };
        Ok(Object { written: 0, ..self.open(Pointer { extent, run: self.run, salt })? })
    }

    /// An existing object, for reading only.
    pub fn open(&self, pointer: Pointer) -> Result<Object> {
        let Extent { area, start, blocks } = pointer.extent;
        let key = self.key.derive(&[
            &self.database,
            &[self.shard, area as u8],
            &start.to_le_bytes(),
            &blocks.to_le_bytes(),
            &pointer.salt,
        ])?;
        Ok(Object { pointer, key, written: pointer.extent.slots() })
    }

    /// Seals the payloads of `slots` and writes them as the object's next blocks.
    pub fn append(&mut self, object: &mut Object, slots: &[&Slot]) -> Result<()> {
        for chunk in slots.chunks(CHUNK) {
            let sealed = object.seal(chunk, std::mem::take(&mut self.buffer))?;
            sealed.write_to(self.store.as_ref())?;
            self.buffer = sealed.into_buffer();
        }
        Ok(())
    }

    /// Reads in one batch, and authenticates every slot, whatever it holds.
    pub fn fetch(&mut self, fetches: &mut [Fetch<'_>]) -> Result<()> {
        let mut reads: Vec<Read<'_>> = fetches
            .iter_mut()
            .map(|Fetch { object, first, into }| Read {
                object: object.pointer.address(),
                first: *first,
                into: into.as_flattened_mut(),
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

    pub fn delete(&mut self, objects: impl Iterator<Item = Pointer>) {
        self.store.delete(&Vec::from_iter(objects.map(|object| object.address())));
    }

    /// Deletes every object of an earlier run that is not `needed`.
    pub fn sweep(&mut self, needed: impl Iterator<Item = Pointer>) -> Result<()> {
        self.store.sweep(self.run, &Vec::from_iter(needed.map(|object| object.address())))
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

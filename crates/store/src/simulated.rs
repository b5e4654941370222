//! A store, an anchor and entropy in memory, which fail on request and replay from a seed.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Address, Anchor, Area, BLOCK_SLOTS, Entropy, Error, Read, Result, SLOT, Seed, Store};

const BLOCK: usize = BLOCK_SLOTS as usize * SLOT;
const SECTOR: usize = 512;

type Block = Arc<[u8; BLOCK]>;
/// An area of a shard.
type File = (u8, Area);
type Place = (File, u64);

/// What goes wrong at the chosen I/O step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// This step and all later ones fail, until [`Machine::restart`].
    Crash,
    /// Writes to the store fail from here on, the first of them half done.
    DiskFull,
    /// The next read is answered with one bit flipped.
    FlippedReply,
    /// The next read is answered with the slot beside the one asked for.
    MisplacedReply,
}

/// A copy of the store's contents, to roll it back to.
#[derive(Clone)]
pub struct Image(BTreeMap<Place, Block>);

/// One machine's disks and entropy. Clones share them.
#[derive(Clone)]
pub struct Machine {
    state: Arc<Mutex<State>>,
    /// Which shard this is as a [`Store`].
    shard: u8,
}

struct State {
    rng: ChaCha8Rng,
    durable: BTreeMap<Place, Block>,
    unsynced: BTreeMap<Place, Block>,
    anchor: Option<Vec<u8>>,
    steps: u64,
    fault: Option<(u64, Fault)>,
    bad_replies: u64,
}

impl Machine {
    pub fn new(seed: u64) -> Machine {
        let state = State {
            rng: ChaCha8Rng::seed_from_u64(seed),
            durable: BTreeMap::new(),
            unsynced: BTreeMap::new(),
            anchor: None,
            steps: 0,
            fault: None,
            bad_replies: 0,
        };
        Machine { state: Arc::new(Mutex::new(state)), shard: 0 }
    }

    /// How many reads, writes, syncs and anchor updates there have been.
    pub fn steps(&self) -> u64 {
        self.state.lock().steps
    }

    pub fn bad_replies(&self) -> u64 {
        self.state.lock().bad_replies
    }

    /// Lets `steps` more I/O steps succeed.
    pub fn fail_after(&self, steps: u64, fault: Fault) {
        let mut state = self.state.lock();
        state.fault = Some((state.steps + steps, fault));
    }

    /// Loses power: each unsynced block is kept, lost or torn. Clears any fault.
    pub fn restart(&self) {
        let state = &mut *self.state.lock();
        state.fault = None;
        for (address, block) in std::mem::take(&mut state.unsynced) {
            let kept = match state.rng.random_range(0..3) {
                0 => continue,
                1 => BLOCK,
                _ => state.rng.random_range(1..BLOCK / SECTOR) * SECTOR,
            };
            let old = state.durable.entry(address).or_insert_with(|| Arc::new([0; BLOCK]));
            Arc::make_mut(old)[..kept].copy_from_slice(&block[..kept]);
        }
    }

    pub fn image(&self) -> Image {
        let state = self.state.lock();
        let mut blocks = state.durable.clone();
        blocks.extend(state.unsynced.clone());
        Image(blocks)
    }

    /// Replaces the store's contents. The anchor, which is trusted, stays.
    pub fn restore(&self, image: &Image) {
        let mut state = self.state.lock();
        state.unsynced.clear();
        state.durable = image.0.clone();
    }

    /// Replaces one shard's contents, and leaves the others as they are.
    pub fn restore_shard(&self, image: &Image, shard: u8) {
        let mut mixed = self.image().0;
        mixed.retain(|((of, _), _), _| *of != shard);
        mixed.extend(image.0.clone().into_iter().filter(|(((of, _), _), _)| *of == shard));
        self.restore(&Image(mixed));
    }

    pub fn stored_bytes(&self) -> u64 {
        (self.image().0.len() * BLOCK) as u64
    }
}

impl State {
    /// Counts a step, and returns the fault that is due, unless that is a crash.
    fn step(&mut self) -> Result<Option<Fault>> {
        self.steps += 1;
        match self.fault.filter(|(after, _)| self.steps > *after) {
            Some((_, Fault::Crash)) => Err(Error::Io("simulated crash".into())),
            due => Ok(due.map(|(_, fault)| fault)),
        }
    }

    fn copy_out(&self, file: File, offset: u64, into: &mut [u8]) -> Result<()> {
        for (at, slot) in (offset..).step_by(SLOT).zip(into.chunks_mut(SLOT)) {
            let address = (file, at / BLOCK as u64);
            let block = self.unsynced.get(&address).or_else(|| self.durable.get(&address));
            let block = block.ok_or_else(|| Error::Corrupt("a block is missing".into()))?;
            slot.copy_from_slice(&block[at as usize % BLOCK..][..SLOT]);
        }
        Ok(())
    }
}

impl Store for Machine {
    fn read(&self, reads: &mut [Read<'_>]) -> Result<()> {
        let mut state = self.state.lock();
        let fault = state.step()?;
        for read in reads.iter_mut() {
            state.copy_out((self.shard, read.area()), read.offset(), read.into)?;
        }
        if let Some(fault @ (Fault::FlippedReply | Fault::MisplacedReply)) = fault {
            (state.fault, state.bad_replies) = (None, state.bad_replies + 1);
            let read = &mut reads[state.rng.random_range(0..reads.len())];
            if fault == Fault::FlippedReply {
                read.into[state.rng.random_range(0..read.into.len())] ^= 1;
            } else {
                state.copy_out(
                    (self.shard, read.area()),
                    read.offset() ^ SLOT as u64,
                    &mut read.into[..SLOT],
                )?;
            }
        }
        Ok(())
    }

    fn write(&self, object: &Address, first: u32, bytes: &[u8]) -> Result<()> {
        let (area, offset) = (object.extent.area, object.extent.offset_of(first));
        let (blocks, rest) = bytes.as_chunks::<BLOCK>();
        if !rest.is_empty() || !offset.is_multiple_of(BLOCK as u64) {
            return Err(Error::Internal("a write is not aligned to blocks"));
        }
        let mut state = self.state.lock();
        let full = state.step()? == Some(Fault::DiskFull);
        let blocks = if full { &blocks[..blocks.len() / 2] } else { blocks };
        for (number, block) in (offset / BLOCK as u64..).zip(blocks) {
            state.unsynced.insert(((self.shard, area), number), Arc::new(*block));
        }
        if full { Err(Error::DiskFull("simulated".into())) } else { Ok(()) }
    }

    fn sync(&self, area: Area) -> Result<()> {
        let state = &mut *self.state.lock();
        state.step()?;
        let file = (self.shard, area);
        state.durable.extend(state.unsynced.extract_if((file, 0)..(file, u64::MAX), |_, _| true));
        Ok(())
    }

    fn holds_data(&self) -> Result<bool> {
        Ok(self.image().0.keys().any(|((_, area), _)| *area != Area::Label))
    }

    fn shard(&self, index: u8) -> Result<Box<dyn Store>> {
        Ok(Box::new(Machine { shard: index, ..self.clone() }))
    }
}

impl Anchor for Machine {
    fn load(&mut self) -> Result<Option<Vec<u8>>> {
        Ok(self.state.lock().anchor.clone())
    }

    fn save(&mut self, value: &[u8]) -> Result<()> {
        let mut state = self.state.lock();
        let outcome = state.step();
        // An update that is interrupted may have happened or not.
        if outcome.is_ok() || state.rng.random() {
            state.anchor = Some(value.to_vec());
        }
        outcome.map(drop)
    }
}

impl Entropy for Machine {
    fn draw(&mut self) -> Result<Seed> {
        Ok(self.state.lock().rng.random())
    }
}

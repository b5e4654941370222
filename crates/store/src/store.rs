//! What an untrusted store must do, and how its contents are addressed.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Result;

/// The unit of sealing and of reading, in bytes.
pub const SLOT: usize = 1024;
/// The plaintext bytes of a slot. The rest is its authentication tag.
pub const PAYLOAD: usize = SLOT - 16;
/// Slots in the unit of writing, 4 KiB, so that a torn write harms no neighbour.
pub const BLOCK_SLOTS: u32 = 4;

pub type Slot = [u8; SLOT];

/// A separately addressed part of the store.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub enum Area {
    /// Marks the store as one database's while that is being created.
    Label,
    Log,
    Checkpoints,
    /// The buckets of the ORAM's inner levels.
    Inner,
    Leaves,
}

impl Area {
    pub const ALL: [Area; 5] =
        [Area::Label, Area::Log, Area::Checkpoints, Area::Inner, Area::Leaves];

    pub fn name(self) -> &'static str {
        match self {
            Area::Label => "label",
            Area::Log => "log",
            Area::Checkpoints => "checkpoints",
            Area::Inner => "inner",
            Area::Leaves => "leaves",
        }
    }
}

/// A run of whole blocks in one area.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Extent {
    pub area: Area,
    pub start: u32,
    pub blocks: u32,
}

impl Extent {
    pub fn slots(&self) -> u32 {
        self.blocks * BLOCK_SLOTS
    }

    /// The byte offset, in the area, of one of this extent's slots.
    pub fn offset_of(&self, slot: u32) -> u64 {
        (u64::from(self.start) * u64::from(BLOCK_SLOTS) + u64::from(slot)) * SLOT as u64
    }
}

/// How a store finds an object. One that writes in place goes by the extent, which a later object
/// takes over. Any other makes a name of the run and the version, which are never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub extent: Extent,
    /// Which start of the database wrote it.
    pub run: u32,
    pub version: u128,
}

/// Consecutive slots of an object that has been written to its end.
pub struct Read<'a> {
    pub object: Address,
    pub first: u32,
    pub into: &'a mut [u8],
}

impl Read<'_> {
    pub fn area(&self) -> Area {
        self.object.extent.area
    }

    /// In bytes, from the start of the area.
    pub fn offset(&self) -> u64 {
        self.object.extent.offset_of(self.first)
    }
}

/// Storage that sees only sealed bytes and is believed about nothing.
pub trait Store: Send + Sync {
    /// Fills every buffer. Data that is not there is [`Corrupt`](crate::Error::Corrupt).
    fn read(&self, reads: &mut [Read<'_>]) -> Result<()>;

    /// Writes an object's next blocks, from its slot `first` on.
    fn write(&self, object: &Address, first: u32, bytes: &[u8]) -> Result<()>;

    /// Makes the area's finished objects durable.
    fn sync(&self, area: Area) -> Result<()>;

    /// Lets go of objects that nothing needs any more, finished or not. It need not wait.
    fn delete(&self, _objects: &[Address]) {}

    /// Deletes whatever the runs before `run` left behind, except what is `needed`.
    fn sweep(&self, _run: u32, _needed: &[Address]) -> Result<()> {
        Ok(())
    }

    /// Whether every request waits for a network, so that even small ones are worth overlapping.
    fn is_distant(&self) -> bool {
        false
    }

    /// Whether there is anything here but a label, in any shard.
    fn holds_data(&self) -> Result<bool>;

    /// A further set of areas, for the shard with this index. The store itself is shard zero.
    fn shard(&self, index: u8) -> Result<Box<dyn Store>>;
}

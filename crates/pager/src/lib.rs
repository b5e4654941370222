//! Pages that are simply read and committed, over a store that sees only ticks.
//!
//! - [`Pager`] is the front: a cache, an allocator, and queues of reads and commits.
//! - [`Ticker`] turns those queues into ticks of a fixed size, each logged, anchored and then run
//!   through the ORAM of every shard. It needs no clock or thread, so a simulation can step it.
//! - [`Driver`] is the thread that steps it on the grid that a [`Pace`] sets.

mod batcher;
mod budget;
mod devices;
mod driver;
mod front;
mod gears;
mod ladder;
mod placement;
mod shard;
mod ticker;

pub use budget::Shares;
pub use deadpan_oram::{PAGE, PageBytes, PageId, SchemeKind};
pub use deadpan_store::{Error, Result};
pub use devices::Devices;
pub use driver::Driver;
pub use front::{Commit, CommitNumber, Fetch, Full, Keep, Page, Pager, Purpose, Verification};
pub use gears::{Gear, Gearbox, Load, Pace};
pub use ladder::Ladder;
pub use roaring::RoaringBitmap as PageSet;
pub use shard::Cost;
pub use ticker::{Settings, Ticker};

//! The trust boundary. Nothing else in Deadpan does storage I/O.
//!
//! Above it, data is arrays of equal [slots](SLOT). A [`Vault`] seals each slot on its way to an
//! untrusted [`Store`] and authenticates it on its way back. The [`Anchor`] and the [`MasterKey`]
//! are the only state kept on the trusted side.

mod anchor;
mod directory;
mod entropy;
mod error;
mod files;
mod journal;
mod key;
mod meter;
pub mod planted;
mod priority;
mod recorder;
#[cfg(feature = "testing")]
pub mod simulated;
mod store;
mod vault;

pub use anchor::{Anchor, AnchorFile};
pub use directory::Directory;
pub use entropy::{Entropy, Seed, SystemEntropy};
pub use error::{Error, Result};
pub use journal::Journal;
pub use key::MasterKey;
pub use meter::{Meter, Traffic};
pub use priority::claim_punctuality;
pub use recorder::{Operation, Recorder, Request, Trace};
pub use store::{Address, Area, BLOCK_SLOTS, Extent, PAYLOAD, Read, SLOT, Slot, Store};
pub use vault::{Fetch, Object, Pointer, Sealed, Vault};

//! What objects are called: `SHARD/AREA/RUN-VERSION-PART`.
//!
//! # Invariant
//! No name is used for two contents. A version is random, and replay draws new ones, so a write
//! that arrives late from a replaced process lands on a name that nothing points to.

use deadpan_store::{Address, Area, SLOT};

/// A longer object is cut into parts, so that it need not be held in memory. Any bucket of Ring
/// ORAM fits one, and one fits a size class of Redis's allocator.
pub(crate) const PART_BYTES: usize = 1276 * SLOT;

pub(crate) const OWNER: &str = "owner";
/// The one name that is written over: a new database's label must displace an abandoned one.
pub(crate) const LABEL: &str = "label";

pub(crate) fn folder(shard: u8) -> String {
    format!("{shard}/")
}

pub(crate) fn part(shard: u8, object: &Address, part: usize) -> String {
    let Address { extent, run, version } = object;
    match extent.area {
        Area::Label => LABEL.into(),
        area => format!("{shard}/{}/{run}-{version:032x}-{part}", area.name()),
    }
}

pub(crate) fn parts(shard: u8, object: &Address) -> impl Iterator<Item = String> {
    (0..length(object).div_ceil(PART_BYTES)).map(move |index| part(shard, object, index))
}

pub(crate) fn length(object: &Address) -> usize {
    object.extent.slots() as usize * SLOT
}

/// The run and version in a name. `None` for any name that [`part`] would not make.
pub(crate) fn parse(name: &str) -> Option<(u32, u128)> {
    let [_, area, object] = name.split('/').collect::<Vec<_>>()[..] else { return None };
    let [run, version, part] = object.split('-').collect::<Vec<_>>()[..] else { return None };
    let ours = Area::ALL.iter().any(|known| known.name() == area)
        && version.len() == 32
        && part.parse::<u32>().is_ok();
    ours.then_some((run.parse().ok()?, u128::from_str_radix(version, 16).ok()?))
}

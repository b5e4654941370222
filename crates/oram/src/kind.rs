//! The schemes by name, and what each costs.

use std::{fmt, str::FromStr, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::Result;

use crate::{
    Buckets, Goal, PageBytes, PageId, Scheme,
    ring::{self, Ring},
    tree::{self, Eviction, TreeOram},
    waffle::{self, Waffle},
};

/// Chosen when a database is created. The encoding is part of the storage format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum SchemeKind {
    #[default]
    Ring,
    Path,
    Circuit,
    Waffle,
}

/// What one access asks of the store on average, apart from the log and checkpoints.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub slots_read: f64,
    pub slots_written: f64,
    pub requests: f64,
}

impl SchemeKind {
    pub const ALL: [SchemeKind; 4] = [Self::Ring, Self::Path, Self::Circuit, Self::Waffle];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ring => "ring",
            Self::Path => "path",
            Self::Circuit => "circuit",
            Self::Waffle => "waffle",
        }
    }

    /// What to tell whoever creates a database with this scheme.
    pub fn warning(self) -> Option<&'static str> {
        (self == Self::Waffle).then_some(
            "waffle hides less than the other schemes: the store can tell how many pages are \
             fetched and how long ago each was written, and must not be able to send queries",
        )
    }

    /// An empty scheme.
    pub fn create(self, goal: Goal, buckets: &mut dyn Buckets) -> Result<Box<dyn Scheme>> {
        match self {
            Self::Ring => Ok(Box::new(Ring::create(goal, buckets)?)),
            Self::Path => Ok(Box::new(TreeOram::create(Eviction::Path, goal))),
            Self::Circuit => Ok(Box::new(TreeOram::create(Eviction::Circuit, goal))),
            Self::Waffle => Ok(Box::new(Waffle::create(goal, buckets)?)),
        }
    }

    /// Rebuilds a snapshot, given its pages in order. Call [`Scheme::evict`] before the next tick.
    pub fn restore(
        self,
        metadata: &[u8],
        pages: Vec<(PageId, Arc<PageBytes>)>,
    ) -> Result<Box<dyn Scheme>> {
        match self {
            Self::Ring => Ok(Box::new(Ring::restore(metadata, pages)?)),
            Self::Path | Self::Circuit => Ok(Box::new(TreeOram::restore(metadata, pages)?)),
            Self::Waffle => Ok(Box::new(Waffle::restore(metadata, pages)?)),
        }
    }

    /// The trusted memory used for `goal`. More than `goal.memory` if that is too little.
    pub fn memory(self, goal: Goal) -> u64 {
        match self {
            Self::Ring => ring::memory(goal),
            Self::Path => tree::memory(goal, Eviction::Path),
            Self::Circuit => tree::memory(goal, Eviction::Circuit),
            Self::Waffle => waffle::memory(goal),
        }
    }

    /// Whether [`SchemeKind::memory`] allows for a key schedule for every bucket. Otherwise it
    /// allows for a pointer, and the key must be derived when it is needed.
    pub fn budgets_for_keys(self) -> bool {
        self == Self::Ring
    }

    /// Whether the position map moves to the store when memory is short.
    pub fn is_recursive(self) -> bool {
        matches!(self, Self::Path | Self::Circuit)
    }

    /// The most pages that it can address, however much memory there is.
    pub fn max_capacity(self) -> u32 {
        if self == Self::Waffle { 1 << 30 } else { 1 << 31 }
    }

    pub fn traffic(self, goal: Goal) -> Traffic {
        match self {
            Self::Ring => ring::traffic(goal),
            Self::Path => tree::traffic(goal, Eviction::Path),
            Self::Circuit => tree::traffic(goal, Eviction::Circuit),
            Self::Waffle => waffle::TRAFFIC,
        }
    }

    /// The slots of a checkpoint to write for every four accesses.
    ///
    /// More than one an access lets go of a snapshot's pages before eviction does. The store keeps
    /// all that is written during two checkpoints, so a scheme that writes more takes them faster.
    pub fn checkpoint_slots_per_four_accesses(self) -> u32 {
        match self {
            Self::Ring | Self::Waffle => 5,
            Self::Path => 12,
            Self::Circuit => 36,
        }
    }
}

impl fmt::Display for SchemeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for SchemeKind {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<SchemeKind, String> {
        let known = Self::ALL.into_iter().find(|kind| kind.name() == name);
        known.ok_or_else(|| "the schemes are ring, path, circuit and waffle".into())
    }
}

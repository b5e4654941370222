//! A request to check the whole store, and its progress.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::*},
};

use deadpan_store::Result;

use super::Pager;

#[derive(Default)]
pub(crate) struct Progress {
    pub checked: AtomicU64,
    pub total: AtomicU64,
    pub finished: AtomicBool,
}

/// Runs between ticks until it is finished or dropped.
pub struct Verification {
    pub(super) pager: Pager,
    pub(super) progress: Arc<Progress>,
}

impl Verification {
    /// The bytes checked so far, and in all. The total is zero until it has started.
    pub fn progress(&self) -> (u64, u64) {
        (self.progress.checked.load(Relaxed), self.progress.total.load(Relaxed))
    }

    /// Whether everything has been found whole. Damage is an error, and stops service.
    pub fn is_finished(&self) -> Result<bool> {
        if self.progress.finished.load(Acquire) {
            Ok(true)
        } else {
            self.pager.check().map(|()| false)
        }
    }
}

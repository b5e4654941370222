//! The memory that all operators share.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use deadpan_types::{Error, Result, error};

pub struct Pool {
    free: AtomicUsize,
    size: usize,
}

impl Pool {
    pub fn new(size: usize) -> Pool {
        Pool { free: AtomicUsize::new(size), size }
    }

    /// The default `work_mem`: a query's few largest operators can each have this at once.
    pub fn default_share(&self) -> usize {
        self.size / 4
    }

    /// An empty reservation for an operator that should spill past `share` bytes.
    pub fn reservation(&self, share: usize) -> Reservation<'_> {
        Reservation { pool: self, held: 0, share }
    }
}

/// Bytes taken from the pool, and returned on drop.
pub struct Reservation<'a> {
    pool: &'a Pool,
    held: usize,
    share: usize,
}

impl Reservation<'_> {
    /// Resizes, unless that passes the share or the pool is short. Then the operator should spill.
    pub fn fits(&mut self, bytes: usize) -> bool {
        bytes <= self.share && self.resize(bytes)
    }

    /// Resizes for state that cannot spill, past the share if need be.
    pub fn require(&mut self, bytes: usize) -> Result<()> {
        if self.resize(bytes) { Ok(()) } else { Err(out_of_memory()) }
    }

    pub fn release(&mut self) {
        self.resize(0);
    }

    pub fn held(&self) -> usize {
        self.held
    }

    fn resize(&mut self, bytes: usize) -> bool {
        if bytes > self.held {
            let take = |free: usize| free.checked_sub(bytes - self.held);
            if self.pool.free.try_update(Relaxed, Relaxed, take).is_err() {
                return false;
            }
        } else if bytes < self.held {
            self.pool.free.fetch_add(self.held - bytes, Relaxed);
        }
        self.held = bytes;
        true
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

fn out_of_memory() -> Error {
    error!(OUT_OF_MEMORY, "out of memory for running queries")
        .with_hint("Run fewer large queries at once, or restart with a larger --memory.")
}

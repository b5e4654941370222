//! Runs a correlated plan for many rows at once, so that their reads share ticks.

use std::sync::atomic::Ordering::Relaxed;

use deadpan_types::Result;
use futures_util::future::try_join_all;

use super::{BATCH_ROWS, Env};

const MAX_RUNS: usize = 256;
/// Each run holds batches that the pool does not count, so only light runs go together.
const ROWS_PER_WAVE: usize = 32 * BATCH_ROWS;

/// Learns how many runs make a wave.
#[derive(Clone, Copy)]
pub struct Waves {
    pub size: usize,
}

impl Default for Waves {
    fn default() -> Waves {
        Waves { size: 1 }
    }
}

impl Waves {
    pub async fn run<T, F>(&mut self, env: Env<'_, '_>, runs: Vec<F>) -> Result<Vec<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let before = env.state.work.load(Relaxed);
        let results = try_join_all(runs).await?;
        if !results.is_empty() {
            let work = env.state.work.load(Relaxed).wrapping_sub(before).max(1);
            self.size =
                (ROWS_PER_WAVE * results.len() / work).clamp(1, MAX_RUNS.min(16 * self.size));
        }
        Ok(results)
    }
}

//! Has every shard take the same step: one after another, or all at once on threads.

use deadpan_store::{Error, Result};
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::shard::Shard;

pub(super) struct Crew {
    shards: Vec<Box<dyn Shard>>,
    /// For all shards but the first, which stays on the caller's thread.
    threads: Option<ThreadPool>,
}

impl Crew {
    pub fn new(shards: Vec<Box<dyn Shard>>) -> Crew {
        Crew { shards, threads: None }
    }

    /// A thread for each shard and not for each core, since shards also wait for the store. The
    /// threads have the caller's priority.
    pub fn spawn_threads(&mut self) -> Result<()> {
        if let others @ 1.. = self.shards.len() - 1 {
            let pool = ThreadPoolBuilder::new().num_threads(others);
            let pool = pool.thread_name(|index| format!("shard {}", index + 1)).build();
            self.threads =
                Some(pool.map_err(|cause| Error::Io(format!("cannot start a thread: {cause}")))?);
        }
        Ok(())
    }

    /// Returns when no shard is at work any more, even if one has failed.
    pub fn each<T: Send>(
        &mut self,
        step: impl Fn(usize, &mut dyn Shard) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let shards = self.shards.iter_mut().enumerate();
        let Some(threads) = &self.threads else {
            return shards.map(|(index, shard)| step(index, shard.as_mut())).collect();
        };
        let mut outcomes: Vec<_> = (0..shards.len()).map(|_| None).collect();
        threads.in_place_scope(|scope| {
            for ((index, shard), outcome) in shards.zip(&mut outcomes).rev() {
                let step = &step;
                let mut work = move || *outcome = Some(step(index, shard.as_mut()));
                if index == 0 { work() } else { scope.spawn(move |_| work()) }
            }
        });
        outcomes.into_iter().flatten().collect()
    }
}

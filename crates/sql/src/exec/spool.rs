//! Holds a result back until its statement has finished writing.

use deadpan_types::{Batch, Result};
use futures_lite::{StreamExt, stream};

use super::{Env, Rows, sort::RowSorter};
use crate::memory::Reservation;

pub struct Spool<'a, 'r> {
    env: Env<'a, 'r>,
    memory: Reservation<'r>,
    batches: Vec<Batch>,
    /// The rows that did not fit. With no keys, the stable sort keeps their order.
    overflow: Option<Box<RowSorter<'a, 'r>>>,
}

impl<'a, 'r> Spool<'a, 'r> {
    pub fn new(env: Env<'a, 'r>) -> Self {
        Spool { env, memory: env.reservation(), batches: Vec::new(), overflow: None }
    }

    pub async fn push(&mut self, batch: Batch) -> Result<()> {
        if self.overflow.is_none() && self.memory.fits(self.memory.held() + batch.byte_size()) {
            self.batches.push(batch);
            return Ok(());
        }
        let overflow = self.overflow.get_or_insert_with(|| {
            let types: Vec<_> = batch.columns().iter().map(|column| column.ty()).collect();
            Box::new(RowSorter::new(self.env, &types, Vec::new(), None))
        });
        Box::pin(overflow.push(&batch)).await
    }

    /// The memory stays reserved until the spool is dropped.
    pub fn drain(&mut self) -> Rows<'a> {
        let held = stream::iter(std::mem::take(&mut self.batches).into_iter().map(Ok));
        match self.overflow.take() {
            Some(overflow) => Box::pin(held.chain(overflow.finish())),
            None => Box::pin(held),
        }
    }
}

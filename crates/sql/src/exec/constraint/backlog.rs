//! Rows that wait to be looked at, in no order. A clone is a savepoint, and costs almost nothing.

use std::sync::Arc;

use deadpan_kv::{Kv, ScratchReader};
use deadpan_types::{
    Batch, Column, Error, Result,
    row::{decode_batch, encode_batch},
};
use imbl::Vector;

use crate::{error::IntoSql, exec::BATCH_ROWS};

/// More than this is written out.
const HELD_BYTES: usize = 64 << 10;
/// What holding a batch costs besides its bytes.
const OVERHEAD: usize = 48;

/// Encoded batches, each after its length.
#[derive(Clone, Default)]
pub struct Backlog {
    held: Vector<Arc<[u8]>>,
    held_bytes: usize,
    spilled: Vector<Arc<ScratchReader>>,
}

impl Backlog {
    pub async fn push(&mut self, kv: &Kv, rows: &Batch) -> Result<()> {
        let mut bytes = vec![0; size_of::<usize>()];
        encode_batch(rows, &mut bytes);
        let length = bytes.len() - size_of::<usize>();
        bytes[..size_of::<usize>()].copy_from_slice(&length.to_le_bytes());
        self.held_bytes += bytes.len() + OVERHEAD;
        self.held.push_back(bytes.into());
        self.spill(kv).await
    }

    pub async fn append(&mut self, kv: &Kv, other: Backlog) -> Result<()> {
        self.held.extend(other.held);
        self.held_bytes += other.held_bytes;
        self.spilled.extend(other.spilled);
        self.spill(kv).await
    }

    async fn spill(&mut self, kv: &Kv) -> Result<()> {
        if self.held_bytes > HELD_BYTES {
            let (bytes, mut writer) = (self.take_held(), kv.scratch());
            let written = Box::pin(async move {
                writer.write(&bytes).await?;
                writer.finish().await
            });
            self.spilled.push_back(Arc::new(written.await.sql()?));
        }
        Ok(())
    }

    fn take_held(&mut self) -> Vec<u8> {
        self.held_bytes = 0;
        std::mem::take(&mut self.held).iter().flat_map(|part| part.iter().copied()).collect()
    }

    /// Removes some of the rows, and returns them in full batches. There are none only at the end.
    pub async fn take(&mut self) -> Result<Vec<Batch>> {
        let bytes = match self.spilled.pop_front() {
            Some(stream) => stream.contents().await.sql()?,
            None => self.take_held(),
        };
        let (mut rest, mut groups) = (&bytes[..], Vec::<(usize, Vec<Batch>)>::new());
        while let Some((length, after)) = rest.split_first_chunk() {
            let parts = after.split_at_checked(usize::from_le_bytes(*length));
            let (encoded, after) =
                parts.ok_or_else(|| Error::internal("a spilled batch is cut short"))?;
            let batch = decode_batch(encoded)?;
            match groups.last_mut() {
                Some((rows, group))
                    if *rows + batch.len() <= BATCH_ROWS && types(&group[0]) == types(&batch) =>
                {
                    *rows += batch.len();
                    group.push(batch);
                }
                _ => groups.push((batch.len(), vec![batch])),
            }
            rest = after;
        }
        Ok(groups.into_iter().map(|(_, group)| Batch::concat(&types(&group[0]), &group)).collect())
    }
}

fn types(batch: &Batch) -> Vec<deadpan_types::Type> {
    batch.columns().iter().map(Column::ty).collect()
}

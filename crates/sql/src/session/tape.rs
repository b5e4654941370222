//! A cursor's whole result, to be read in any order and after its transaction has ended.

use deadpan_kv::{Kv, ScratchReader};
use deadpan_types::{Batch, Result, Type, row};

use crate::{error::IntoSql, exec::BATCH_BYTES};

/// Holds about two batches in memory, and the rest in scratch pages.
#[derive(Default)]
pub struct Tape {
    /// Each with the number of rows up to its end.
    blocks: Vec<(u64, ScratchReader)>,
    /// The rows after the last block.
    tail: Option<Batch>,
    /// The block that was read last, by its first row.
    loaded: Option<(u64, Batch)>,
}

impl Tape {
    pub fn len(&self) -> u64 {
        self.start_of(self.blocks.len()) + self.tail.as_ref().map_or(0, Batch::len) as u64
    }

    pub async fn push(&mut self, kv: &Kv, mut rows: Batch) -> Result<()> {
        let end = self.len() + rows.len() as u64;
        if let Some(tail) = self.tail.take() {
            let types: Vec<Type> = rows.columns().iter().map(|column| column.ty()).collect();
            rows = Batch::concat(&types, &[tail, rows]);
        }
        if rows.byte_size() + rows.len() < BATCH_BYTES {
            self.tail = Some(rows);
            return Ok(());
        }
        let (mut bytes, mut block) = (Vec::new(), kv.scratch());
        row::encode_batch(&rows, &mut bytes);
        block.write(&bytes).await.sql()?;
        self.blocks.push((end, block.finish().await.sql()?));
        Ok(())
    }

    /// From 1 to `limit` rows, starting at one that exists.
    pub async fn read(&mut self, row: u64, limit: usize, backward: bool) -> Result<Batch> {
        let index = self.blocks.partition_point(|(end, _)| *end <= row);
        let start = self.start_of(index);
        if let Some((_, block)) = self.blocks.get_mut(index)
            && self.loaded.as_ref().is_none_or(|(first, _)| *first != start)
        {
            let mut bytes = Vec::new();
            block.read(usize::MAX, &mut bytes).await.sql()?;
            block.rewind();
            self.loaded = Some((start, row::decode_batch(&bytes)?));
        }
        let rows = match index < self.blocks.len() {
            true => self.loaded.as_ref().map(|(_, rows)| rows),
            false => self.tail.as_ref(),
        };
        let (rows, at) = (rows.expect("the row exists"), (row - start) as usize);
        Ok(match backward {
            true => rows.take(&(0..=at as u32).rev().take(limit).collect::<Vec<_>>()),
            false => rows.slice(at..rows.len().min(at.saturating_add(limit))),
        })
    }

    fn start_of(&self, block: usize) -> u64 {
        self.blocks[..block].last().map_or(0, |(end, _)| *end)
    }
}

//! Rows that are written once and then read in any order, as often as needed.

use std::ops::Range;

use deadpan_kv::ScratchReader;
use deadpan_types::{Batch, Result, Type, row::RowCodec};
use futures_util::lock::Mutex;

use super::{BATCH_BYTES, BATCH_ROWS, Env, Output, Run};
use crate::{error::IntoSql, memory::Reservation};

pub struct Tape<'r> {
    run: &'r Run,
    memory: Reservation<'r>,
    types: Vec<Type>,
    /// Each with the number of rows up to its end.
    chunks: Vec<(usize, Chunk)>,
    /// Rows that do not fill a chunk yet.
    tail: Gathered,
}

enum Chunk {
    Held(Batch),
    /// Each row's length as a little-endian `u32`, then the row.
    Spilled(Box<Mutex<ScratchReader>>),
}

/// Small batches, on their way to being one.
#[derive(Default)]
pub struct Gathered {
    batches: Vec<Batch>,
    rows: usize,
    bytes: usize,
}

impl Gathered {
    pub fn has_room_for(&self, batch: &Batch) -> bool {
        self.rows == 0 || self.rows + batch.len() <= BATCH_ROWS && self.bytes < BATCH_BYTES
    }

    pub fn push(&mut self, batch: Batch) {
        (self.rows, self.bytes) = (self.rows + batch.len(), self.bytes + batch.byte_size());
        self.batches.push(batch);
    }

    pub fn take(&mut self, types: &[Type]) -> Batch {
        Batch::concat(types, &std::mem::take(self).batches)
    }
}

impl<'r> Tape<'r> {
    pub fn new(env: Env<'_, 'r>, types: &[Type]) -> Self {
        let (run, memory, types) = (env.state.run, env.reservation(), types.to_vec());
        Tape { run, memory, types, chunks: Vec::new(), tail: Gathered::default() }
    }

    pub async fn push(&mut self, batch: Batch) -> Result<()> {
        if !self.tail.has_room_for(&batch) {
            self.seal().await?;
        }
        self.tail.push(batch);
        Ok(())
    }

    /// Makes all that was pushed readable.
    pub async fn seal(&mut self) -> Result<()> {
        let batch = self.tail.take(&self.types);
        if batch.is_empty() {
            return Ok(());
        }
        let end = self.len() + batch.len();
        let chunk = match self.memory.fits(self.memory.held() + batch.byte_size()) {
            true => Chunk::Held(batch),
            false => Chunk::Spilled(Box::new(Mutex::new(Box::pin(self.spill(&batch)).await?))),
        };
        self.chunks.push((end, chunk));
        Ok(())
    }

    fn codec(&self) -> RowCodec {
        RowCodec::new(self.types.iter().map(|&ty| ty.into()))
    }

    async fn spill(&self, batch: &Batch) -> Result<ScratchReader> {
        let (codec, mut bytes, mut encoded) = (self.codec(), Vec::new(), Vec::new());
        for row in 0..batch.len() {
            encoded.clear();
            codec.encode(batch.columns(), row, &mut encoded);
            bytes.extend((encoded.len() as u32).to_le_bytes());
            bytes.extend_from_slice(&encoded);
        }
        let mut writer = self.run.engine.kv.scratch();
        writer.write(&bytes).await.sql()?;
        writer.finish().await.sql()
    }

    async fn load(&self, reader: &Mutex<ScratchReader>) -> Result<Batch> {
        let (mut reader, mut bytes) = (reader.lock().await, Vec::new());
        reader.rewind();
        reader.read(usize::MAX, &mut bytes).await.sql()?;
        reader.rewind();
        let mut rest = &bytes[..];
        let rows = std::iter::from_fn(|| {
            let (length, tail) = rest.split_first_chunk()?;
            let row;
            (row, rest) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some(row)
        });
        self.codec().decode(rows, &Vec::from_iter(0..self.types.len()))
    }

    /// The number of readable rows.
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |chunk| chunk.0)
    }

    /// The batch that has the row, with the numbers of its rows.
    pub async fn batch_with(&self, row: usize) -> Result<(Range<usize>, Batch)> {
        let (end, chunk) = &self.chunks[self.chunks.partition_point(|chunk| chunk.0 <= row)];
        let batch = match chunk {
            Chunk::Held(batch) => batch.clone(),
            Chunk::Spilled(reader) => Box::pin(self.load(reader)).await?,
        };
        Ok((end - batch.len()..*end, batch))
    }

    pub async fn play(&self, env: Env<'_, '_>, out: &Output) -> Result<()> {
        let mut next = 0;
        while next < self.len() {
            let (rows, batch) = self.batch_with(next).await?;
            next = rows.end;
            env.pause(rows.len()).await;
            out.emit(batch).await;
        }
        Ok(())
    }
}

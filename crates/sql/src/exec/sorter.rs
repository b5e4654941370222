//! A stable external merge sort of byte keys with values. It spills to scratch pages.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
    ops::Range,
};

use deadpan_kv::{ScratchReader, ScratchWriter};
use deadpan_types::{Result, error};

use super::{BATCH_BYTES, BATCH_ROWS, Env};
use crate::{catalog::Pairs, error::IntoSql, memory::Reservation};

/// The least and most that is read from a run at once. Storage reads as much again ahead.
const READ_SIZES: Range<usize> = 8 << 10..256 << 10;
const MAX_FAN_IN: usize = 64;
/// In a run, a record is its key's length and its value's, as little-endian `u32`s, then both.
const HEADER: usize = 8;

pub struct Sorter<'a, 'r> {
    env: Env<'a, 'r>,
    memory: Reservation<'r>,
    buffer: Buffer,
    runs: Vec<ScratchReader>,
    /// How many of the first records are wanted.
    limit: usize,
    /// No key from this one on can be among them.
    cutoff: Option<Vec<u8>>,
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    records: Vec<Record>,
}

struct Record {
    /// The key's first bytes, which settle most comparisons.
    prefix: u64,
    start: usize,
    key_len: u32,
    value_len: u32,
}

impl Record {
    fn key<'b>(&self, bytes: &'b [u8]) -> &'b [u8] {
        &bytes[self.start..][..self.key_len as usize]
    }

    fn value<'b>(&self, bytes: &'b [u8]) -> &'b [u8] {
        &bytes[self.start + self.key_len as usize..][..self.value_len as usize]
    }
}

impl Buffer {
    fn push(&mut self, key: &[u8], value: impl FnOnce(&mut Vec<u8>)) {
        let mut prefix = [0; 8];
        let known = key.len().min(prefix.len());
        prefix[..known].copy_from_slice(&key[..known]);
        let start = self.bytes.len();
        self.bytes.extend_from_slice(key);
        value(&mut self.bytes);
        let (key_len, value_len) =
            (key.len() as u32, (self.bytes.len() - start - key.len()) as u32);
        self.records.push(Record { prefix: u64::from_be_bytes(prefix), start, key_len, value_len });
    }

    fn sort(&mut self, limit: usize) {
        let bytes = &self.bytes;
        self.records.sort_unstable_by(|a, b| {
            let by_key = || a.key(bytes).cmp(b.key(bytes)).then(a.start.cmp(&b.start));
            a.prefix.cmp(&b.prefix).then_with(by_key)
        });
        self.records.truncate(limit);
    }

    fn byte_size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.records[..])
    }
}

impl<'a, 'r> Sorter<'a, 'r> {
    pub fn new(env: Env<'a, 'r>, limit: Option<usize>) -> Self {
        let (memory, limit) = (env.reservation(), limit.unwrap_or(usize::MAX));
        Sorter { env, memory, buffer: Buffer::default(), runs: Vec::new(), limit, cutoff: None }
    }

    /// `value` appends the record's value. Call [`Sorter::settle`] after each batch of records.
    pub fn push(&mut self, key: &[u8], value: impl FnOnce(&mut Vec<u8>)) {
        if self.cutoff.as_deref().is_none_or(|cutoff| key < cutoff) {
            self.buffer.push(key, value);
        }
    }

    /// Brings memory back within bounds.
    pub async fn settle(&mut self) -> Result<()> {
        if self.buffer.records.len() / 2 > self.limit {
            self.buffer.sort(self.limit);
            let old = std::mem::take(&mut self.buffer);
            for record in &old.records {
                self.buffer
                    .push(record.key(&old.bytes), |out| out.extend(record.value(&old.bytes)));
            }
            self.cutoff = old.records.last().map(|last| last.key(&old.bytes).to_vec());
        }
        if self.memory.fits(self.buffer.byte_size()) { Ok(()) } else { self.spill().await }
    }

    async fn spill(&mut self) -> Result<()> {
        self.buffer.sort(self.limit);
        let source = Source::Memory { buffer: std::mem::take(&mut self.buffer), done: 0 };
        self.runs.push(write_run(self.env, source).await?);
        self.memory.release();
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Sorted<'a, 'r>> {
        if self.runs.is_empty() {
            self.buffer.sort(self.limit);
            let source = Source::Memory { buffer: self.buffer, done: 0 };
            return Ok(Sorted { env: self.env, source, _memory: self.memory });
        }
        self.spill().await?;
        // Half a share, since whatever reads the result needs memory too.
        let mut budget = (self.env.settings.work_mem / 2).min(2 * READ_SIZES.end * self.runs.len());
        while budget > 4 * READ_SIZES.start && !self.memory.fits(budget) {
            budget /= 2;
        }
        budget = budget.max(4 * READ_SIZES.start);
        self.memory.require(budget)?;
        let fan_in = (budget / (2 * READ_SIZES.start)).min(MAX_FAN_IN);
        let mut runs = self.runs;
        while runs.len() > fan_in {
            let mut merged = Vec::new();
            while !runs.is_empty() {
                let group = runs.drain(..fan_in.min(runs.len())).collect();
                merged.push(write_run(self.env, Source::merge(group, budget).await?).await?);
            }
            runs = merged;
        }
        Ok(Sorted {
            env: self.env,
            source: Source::merge(runs, budget).await?,
            _memory: self.memory,
        })
    }
}

pub struct Sorted<'a, 'r> {
    env: Env<'a, 'r>,
    source: Source,
    _memory: Reservation<'r>,
}

impl Sorted<'_, '_> {
    pub async fn next(&mut self) -> Result<Option<Pairs>> {
        self.source.next(self.env).await
    }
}

enum Source {
    Memory { buffer: Buffer, done: usize },
    Merge(BinaryHeap<Reverse<RunReader>>),
}

impl Source {
    async fn merge(runs: Vec<ScratchReader>, budget: usize) -> Result<Source> {
        let read_size = (budget / (2 * runs.len())).clamp(READ_SIZES.start, READ_SIZES.end);
        let mut heap = BinaryHeap::new();
        for (rank, run) in runs.into_iter().enumerate() {
            let mut reader =
                RunReader { run, rank, read_size, bytes: Vec::new(), key: 0..0, end: 0 };
            if reader.advance().await? {
                heap.push(Reverse(reader));
            }
        }
        Ok(Source::Merge(heap))
    }

    async fn next(&mut self, env: Env<'_, '_>) -> Result<Option<Pairs>> {
        let mut pairs = Pairs::default();
        while pairs.len() < BATCH_ROWS && pairs.byte_size() < BATCH_BYTES {
            match self {
                Source::Memory { buffer, done } => {
                    let Some(record) = buffer.records.get(*done) else { break };
                    pairs.push_slices(record.key(&buffer.bytes), record.value(&buffer.bytes));
                    *done += 1;
                }
                Source::Merge(heap) => {
                    let Some(mut least) = heap.peek_mut() else { break };
                    let reader = &mut least.0;
                    pairs.push_slices(reader.key(), &reader.bytes[reader.key.end..reader.end]);
                    if !reader.advance().await? {
                        PeekMut::pop(least);
                    }
                }
            }
        }
        env.pause(pairs.len()).await;
        Ok((pairs.len() > 0).then_some(pairs))
    }
}

async fn write_run(env: Env<'_, '_>, mut source: Source) -> Result<ScratchReader> {
    let (mut run, mut bytes): (ScratchWriter, _) = (env.engine.kv.scratch(), Vec::new());
    while let Some(pairs) = source.next(env).await? {
        bytes.clear();
        for i in 0..pairs.len() {
            let parts = [pairs.key(i), pairs.value(i)];
            parts.iter().for_each(|part| bytes.extend((part.len() as u32).to_le_bytes()));
            parts.iter().for_each(|part| bytes.extend_from_slice(part));
        }
        run.write(&bytes).await.sql()?;
    }
    run.finish().await.sql()
}

/// A run, at one of its records.
struct RunReader {
    run: ScratchReader,
    /// Earlier runs win ties.
    rank: usize,
    read_size: usize,
    bytes: Vec<u8>,
    key: Range<usize>,
    end: usize,
}

impl RunReader {
    fn key(&self) -> &[u8] {
        &self.bytes[self.key.clone()]
    }

    /// Moves to the next record, if there is one.
    async fn advance(&mut self) -> Result<bool> {
        loop {
            let rest = &self.bytes[self.end..];
            let mut needed = HEADER;
            if let ([key_len, value_len, ..], _) = rest.as_chunks() {
                let key_end = HEADER + u32::from_le_bytes(*key_len) as usize;
                needed = key_end + u32::from_le_bytes(*value_len) as usize;
                if rest.len() >= needed {
                    self.key = self.end + HEADER..self.end + key_end;
                    self.end += needed;
                    return Ok(true);
                }
            }
            self.bytes.drain(..self.end);
            (self.key, self.end) = (0..0, 0);
            let len = self.read_size.max(needed - self.bytes.len());
            if self.run.read(len, &mut self.bytes).await.sql()? == 0 {
                let whole = self.bytes.is_empty().then_some(false);
                return whole.ok_or_else(|| error!(DATA_CORRUPTED, "a sorted run is cut short"));
            }
        }
    }
}

impl Ord for RunReader {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.key(), self.rank).cmp(&(other.key(), other.rank))
    }
}

impl PartialOrd for RunReader {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for RunReader {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl Eq for RunReader {}

//! Sorting of rows: for ORDER BY, and for joins and groups that outgrow memory.

use deadpan_types::{
    Batch, Result, Type,
    key::{Keys, SortOrder},
    row::RowCodec,
};
use futures_lite::StreamExt;

use super::{Env, Rows, generate, sorter::Sorter};

/// Each row's encoded key.
pub fn keys_of(batch: &Batch, columns: &[usize]) -> Keys {
    sort_keys(batch, columns.iter().map(|&at| (at, SortOrder::ASC)))
}

fn sort_keys(batch: &Batch, order: impl Iterator<Item = (usize, SortOrder)>) -> Keys {
    let columns: Vec<_> = order.map(|(at, order)| (batch.column(at), order)).collect();
    let mut keys = Keys::default();
    keys.extend(&[], &columns, batch.len());
    keys
}

pub fn ascending(columns: &[usize]) -> Vec<(usize, SortOrder)> {
    columns.iter().map(|&at| (at, SortOrder::ASC)).collect()
}

/// With a limit, at least that many of the first rows are right, and the rest may be missing.
pub fn sort<'a>(
    env: Env<'a, '_>,
    mut input: Rows<'a>,
    types: &'a [Type],
    order: Vec<(usize, SortOrder)>,
    limit: Option<usize>,
) -> Rows<'a> {
    generate(move |out| async move {
        let mut sorter = RowSorter::new(env, types, order, limit);
        while let Some(batch) = input.try_next().await? {
            sorter.push(&batch).await?;
        }
        drop(input);
        out.emit_all(sorter.finish()).await
    })
}

pub struct RowSorter<'a, 'r> {
    sorter: Sorter<'a, 'r>,
    codec: RowCodec,
    width: usize,
    order: Vec<(usize, SortOrder)>,
}

impl<'a, 'r> RowSorter<'a, 'r> {
    pub fn new(
        env: Env<'a, 'r>,
        types: &[Type],
        order: Vec<(usize, SortOrder)>,
        limit: Option<usize>,
    ) -> Self {
        let codec = RowCodec::new(types.iter().map(|&ty| ty.into()));
        RowSorter { sorter: Sorter::new(env, limit), codec, width: types.len(), order }
    }

    pub async fn push(&mut self, batch: &Batch) -> Result<()> {
        for (row, key) in sort_keys(batch, self.order.iter().copied()).iter().enumerate() {
            self.sorter.push(key, |out| self.codec.encode(batch.columns(), row, out));
        }
        self.sorter.settle().await
    }

    pub fn finish(self) -> Rows<'a> {
        generate(move |out| async move {
            let all: Vec<_> = (0..self.width).collect();
            let mut sorted = self.sorter.finish().await?;
            while let Some(pairs) = sorted.next().await? {
                let batch = self.codec.decode((0..pairs.len()).map(|i| pairs.value(i)), &all)?;
                out.emit(batch).await;
            }
            Ok(())
        })
    }
}

/// Rows in ascending key order, which can be read up to a chosen key.
pub struct KeyedRows<'a> {
    rows: Rows<'a>,
    keys: &'a [usize],
    unread: Option<Batch>,
}

impl<'a> KeyedRows<'a> {
    pub fn new(rows: Rows<'a>, keys: &'a [usize]) -> Self {
        KeyedRows { rows, keys, unread: None }
    }

    /// The next rows, if their keys are at most `last`. With no `last`, they need not be sorted.
    pub async fn next(&mut self, last: Option<&[u8]>) -> Result<Option<Batch>> {
        let batch = match self.unread.take() {
            None => self.rows.try_next().await?,
            unread => unread,
        };
        let (Some(rows), Some(last)) = (&batch, last) else { return Ok(batch) };
        let within = keys_of(rows, self.keys).iter().take_while(|&key| key <= last).count();
        if within == rows.len() {
            return Ok(batch);
        }
        self.unread = Some(rows.slice(within..rows.len()));
        Ok((within > 0).then(|| rows.slice(0..within)))
    }

    pub fn last_key(&self, batch: &Batch) -> Vec<u8> {
        keys_of(&batch.slice(batch.len() - 1..batch.len()), self.keys).get(0).to_vec()
    }
}

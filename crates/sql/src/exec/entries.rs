//! Which rows an index holds, and under which keys.

use std::borrow::Cow;

use deadpan_kv::Bytes;
use deadpan_types::{Batch, Context, Result};

use super::{Env, subset};
use crate::{
    catalog::{Index, Pairs, Table},
    change::IndexRules,
    system::print::Printer,
};

/// The rows of a batch that have entries in one index.
pub struct Indexed<'a> {
    index: &'a Index,
    /// The table's columns, then the index's expressions.
    rows: Cow<'a, Batch>,
    /// Where each was in the batch, if some may be left out.
    origins: Option<Vec<u32>>,
}

impl<'a> Indexed<'a> {
    /// The first columns of `rows` are the table's.
    pub async fn new(
        env: Env<'_, '_>,
        table: &Table,
        index: &'a Index,
        rules: &IndexRules,
        rows: &'a Batch,
    ) -> Result<Self> {
        if index.is_plain() {
            return Ok(Indexed { index, rows: Cow::Borrowed(rows), origins: None });
        }
        let rows = Batch::new(rows.columns()[..table.columns.len()].to_vec(), rows.len());
        // The expressions may fail on the rows that the predicate leaves out.
        let origins = Box::pin(env.passing(rules.predicate.as_slice(), &rows)).await?;
        let mut rows = subset(rows, &origins);
        if !rows.is_empty() {
            let computed = Box::pin(env.evaluate_all(&rules.expressions, &rows)).await?;
            computed.into_columns().into_iter().for_each(|column| rows.push_column(column));
        }
        Ok(Indexed { index, rows: Cow::Owned(rows), origins: Some(origins) })
    }

    /// The row of the batch that entry `i` is for.
    pub fn origin(&self, i: usize) -> usize {
        self.origins.as_ref().map_or(i, |origins| origins[i] as usize)
    }

    /// A secondary index's entries. `row_key` takes a row of the batch.
    pub fn entries<'k>(&self, row_key: impl Fn(usize) -> &'k [u8]) -> Pairs {
        self.index.entries(&self.rows, |i| row_key(self.origin(i)))
    }

    /// Each key that no other row may have, with its row in the batch.
    pub fn unique_keys(&self) -> impl Iterator<Item = (usize, Bytes)> {
        let unique = (0..self.rows.len()).filter(|&i| self.index.excludes_others(&self.rows, i));
        unique.map(|i| {
            let mut key = Vec::new();
            self.index.encode_columns(&self.rows, i, &mut key);
            (self.origin(i), key.into())
        })
    }

    /// The key's columns, for some of the entries.
    pub fn values(&self, entries: &[u32]) -> Batch {
        let columns = self.index.columns.iter().map(|&(at, _)| self.rows.column(at).take(entries));
        Batch::new(columns.collect(), entries.len())
    }
}

/// `Key (a, b)=(1, 2)`, for a row of an index's key columns.
pub fn describe_key(env: Env, table: &Table, index: &Index, values: &Batch, row: usize) -> String {
    let printer = Printer { catalog: &env.catalog, context: &env.context, table, pretty: true };
    let name = |number| printer.index_column(index, number).unwrap_or_default();
    let names: Vec<_> = (1..=index.columns.len()).map(name).collect();
    format!("Key ({})=({})", names.join(", "), describe(values, row, usize::MAX, &env.context))
}

/// The row's values, each cut to `limit` bytes.
pub fn describe(rows: &Batch, row: usize, limit: usize, context: &Context) -> String {
    let texts =
        rows.columns().iter().map(|column| match column.ty().to_text(column.get(row), context) {
            _ if column.is_null(row) => "null".to_owned(),
            long if long.len() > limit => {
                format!("{}...", &long[..long.floor_char_boundary(limit)])
            }
            short => short,
        });
    texts.collect::<Vec<_>>().join(", ")
}

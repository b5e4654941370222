//! Rows, held as columns.

use std::ops::Range;

use super::select::kept_rows;
use crate::{Column, Type, ValueRef};

/// Columns of one length. There may be rows without any column, as `count(*)` needs.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    columns: Vec<Column>,
    len: usize,
}

impl Batch {
    pub fn new(columns: Vec<Column>, len: usize) -> Batch {
        debug_assert!(columns.iter().all(|column| column.len() == len));
        Batch { columns, len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn column(&self, index: usize) -> &Column {
        &self.columns[index]
    }

    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    pub fn push_column(&mut self, column: Column) {
        debug_assert_eq!(column.len(), self.len);
        self.columns.push(column);
    }

    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = ValueRef<'_>> {
        self.columns.iter().map(move |column| column.get(row))
    }

    pub fn take(&self, rows: &[u32]) -> Batch {
        Batch::new(self.columns.iter().map(|column| column.take(rows)).collect(), rows.len())
    }

    pub fn filter(&self, keep: &[bool]) -> Batch {
        self.take(&kept_rows(keep))
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        let columns = self.columns.iter().map(|column| column.slice(rows.clone()));
        Batch::new(columns.collect(), rows.len())
    }

    pub fn concat(types: &[Type], parts: &[Batch]) -> Batch {
        let columns = types
            .iter()
            .enumerate()
            .map(|(index, &ty)| Column::concat(ty, parts.iter().map(|part| part.column(index))));
        Batch::new(columns.collect(), parts.iter().map(Batch::len).sum())
    }

    /// As [`Column::interleave`]. There must be at least one source.
    pub fn interleave(sources: &[Batch], picks: &[(u32, u32)]) -> Batch {
        let columns = sources[0].columns.iter().enumerate().map(|(index, first)| {
            Column::pick(first.ty(), picks, |source| sources[source].column(index))
        });
        Batch::new(columns.collect(), picks.len())
    }

    pub fn byte_size(&self) -> usize {
        self.columns.iter().map(Column::byte_size).sum()
    }
}

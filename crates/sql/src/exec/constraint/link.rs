//! A foreign key between its two tables, and how each side's rows are found from the other's keys.
//!
//! A batch of keys starts with a column for each of the foreign key's, in its order, of a type that
//! shares keys with the parent's column.

use deadpan_kv::{Bytes, Columns, Cursor, Direction, Entries, KeyRange, Lookup, Tree, View};
use deadpan_types::{
    Batch, Cast, CastContext, Column, Context, Error, Result, Type, ValueRef, key,
};

use super::{count_nulls, distinct, identities, select};
use crate::{
    catalog::{Catalog, ForeignKey, Index, IndexKind, Table},
    error::IntoSql,
    exec::{BATCH_ROWS, Env, key_table::KeyTable},
};

pub struct Link<'a> {
    pub key: &'a ForeignKey,
    pub child: &'a Table,
    pub parent: &'a Table,
    pub child_columns: Vec<usize>,
    pub parent_columns: Vec<usize>,
    parent_index: &'a Index,
}

fn broken(key: &ForeignKey) -> Error {
    Error::internal(format!("foreign key \"{}\" does not fit what it references", key.name))
}

impl<'a> Link<'a> {
    pub fn new(child: &'a Table, key: &'a ForeignKey, parent: &'a Table) -> Result<Self> {
        Ok(Link {
            key,
            child,
            parent,
            child_columns: child.positions(&key.columns),
            parent_columns: parent.positions(&key.referenced_columns),
            parent_index: parent.index(key.referenced_index).ok_or_else(|| broken(key))?,
        })
    }

    pub fn of(catalog: &'a Catalog, child: &'a Table, key: &'a ForeignKey) -> Result<Self> {
        Link::new(
            child,
            key,
            catalog.table_by_oid(key.referenced_table).ok_or_else(|| broken(key))?,
        )
    }

    pub fn width(&self) -> usize {
        self.child_columns.len()
    }

    /// Children's values as keys.
    fn comparable(&self, values: Batch, context: &Context) -> Result<Batch> {
        let convert = |(column, &at): (&Column, &usize)| match self.parent.columns[at].ty.ty {
            ty if ty.shares_keys(column.ty()) => Ok(column.clone()),
            ty => Cast::find(column.ty(), ty, CastContext::Implicit)
                .ok_or_else(|| broken(self.key))?
                .apply(column, context),
        };
        let columns = values.columns().iter().zip(&self.parent_columns).map(convert);
        Ok(Batch::new(columns.collect::<Result<_>>()?, values.len()))
    }

    /// The distinct keys that need parents, from children's values. Under MATCH FULL, one that is
    /// partly NULL needs a parent and can have none.
    pub fn wanted_keys(&self, values: Batch, context: &Context) -> Result<Batch> {
        let exempting = if self.key.match_full { self.width() } else { 1 };
        Ok(distinct(self.comparable(values, context)?, |keys, row| {
            count_nulls(keys, row) < exempting
        }))
    }

    pub fn parent_tree(&self) -> Tree {
        self.parent.tree(self.parent_index)
    }

    pub fn parent_key(&self, keys: &Batch, row: usize) -> Bytes {
        prefix(&self.parent_index.columns, &self.parent_columns, keys, row)
    }

    /// The rows of `keys` that no parent has. `encoded` has each one's [`Link::parent_key`].
    pub async fn unmatched(
        &self,
        view: &View,
        keys: &Batch,
        encoded: &[Bytes],
    ) -> Result<Vec<u32>> {
        let mut matched = vec![false; keys.len()];
        let found = view.find(self.parent_tree(), encoded, Columns::of([])).await.sql()?;
        found.sources().for_each(|row| matched[row] = count_nulls(keys, row) == 0);
        Ok((0..keys.len() as u32).filter(|&row| !matched[row as usize]).collect())
    }

    /// The child's index that starts with the most of the key's columns, and how many.
    fn child_index(&self) -> Option<(&'a Index, usize)> {
        let serves = |&&(at, _): &&(usize, _)| {
            let pair = self.child_columns.iter().position(|&column| column == at);
            let parents = pair.map(|pair| self.parent.columns[self.parent_columns[pair]].ty.ty);
            parents.is_some_and(|ty| ty.shares_keys(self.child.columns[at].ty.ty))
        };
        let whole = self.child.indexes.iter().filter(|index| index.predicate.is_none());
        let usable = whole.map(|index| (index, index.columns.iter().take_while(serves).count()));
        // Of equals the first wins, which may be the one that holds the rows.
        usable.filter(|&(_, columns)| columns > 0).rev().max_by_key(|&(_, columns)| columns)
    }
}

/// The start of an index's key. The columns of `values` are the table's at `positions`.
pub fn prefix(
    index: &[(usize, key::SortOrder)],
    positions: &[usize],
    values: &Batch,
    row: usize,
) -> Bytes {
    let mut key = Vec::new();
    for &(at, order) in index {
        if let Some(column) = positions.iter().position(|&position| position == at) {
            key::encode(
                values.column(column).ty(),
                values.column(column).get(row),
                order,
                &mut key,
            );
        }
    }
    key.into()
}

/// The children that have one of a batch of keys.
pub struct Children<'a, 'r> {
    env: Env<'a, 'r>,
    link: &'a Link<'a>,
    view: View,
    wanted: KeyTable,
    /// For each of the wanted keys, its row in the batch.
    origins: Vec<u32>,
    /// What the cursor reads, unless that is the rows.
    secondary: Option<&'a Index>,
    cursor: Cursor,
    fetched: Option<Lookup>,
}

impl<'a, 'r> Children<'a, 'r> {
    pub fn new(env: Env<'a, 'r>, link: &'a Link<'a>, view: View, keys: &Batch) -> Self {
        let (mut wanted, all) = (KeyTable::default(), identities(&select(keys, 0..link.width())));
        let is_first = |&row: &u32| wanted.insert(all.get(row as usize)).1;
        let origins: Vec<_> = (0..keys.len() as u32).filter(is_first).collect();
        let (index, child) = (link.child_index(), link.child);
        let (tree, ranges) = match index {
            None => (child.rows(), vec![KeyRange::ALL]),
            Some((index, columns)) => {
                let start = |row| prefix(&index.columns[..columns], &link.child_columns, keys, row);
                let mut starts: Vec<_> = (0..keys.len()).map(start).collect();
                starts.sort_unstable();
                starts.dedup();
                (child.tree(index), starts.into_iter().map(KeyRange::prefix).collect())
            }
        };
        let cursor = view.scan(tree, ranges, Direction::Forward, Columns::ALL);
        let secondary =
            index.map(|(index, _)| index).filter(|index| index.kind != IndexKind::Primary);
        Children { env, link, view, wanted, origins, secondary, cursor, fetched: None }
    }

    /// Some of them, as old rows, with the row of the batch that has each one's key.
    pub async fn next(&mut self) -> Result<Option<(Batch, Vec<u32>)>> {
        let (link, codec) = (self.link, &self.link.child.codec);
        while let Some(stored) = self.candidates().await? {
            self.env.pause(stored.len()).await;
            let values = (0..stored.len()).map(|i| stored.value(i));
            let keys =
                link.comparable(codec.decode(values, &link.child_columns)?, &self.env.context)?;
            let found = |(i, key)| Some((i, self.origins[self.wanted.find(key)? as usize]));
            let (rows, origins): (Vec<usize>, Vec<u32>) =
                identities(&keys).iter().enumerate().filter_map(found).unzip();
            if !rows.is_empty() {
                let all: Vec<_> = (0..link.child.columns.len()).collect();
                let mut old = codec.decode(rows.iter().map(|&i| stored.value(i)), &all)?;
                let row_keys = rows.iter().map(|&i| ValueRef::Bytes(stored.key(i)));
                old.push_column(Column::from_values(Type::Bytea, row_keys));
                return Ok(Some((old, origins)));
            }
        }
        Ok(None)
    }

    async fn candidates(&mut self) -> Result<Option<Entries>> {
        let child = self.link.child;
        loop {
            if let Some(rows) = self.fetched.as_mut().filter(|rows| rows.remaining() > 0) {
                return rows.next().await.sql().map(Some);
            }
            let entries = self.cursor.next(BATCH_ROWS).await.sql()?;
            let Some(index) = self.secondary.filter(|_| !entries.is_empty()) else {
                return Ok(Some(entries).filter(|rows| !rows.is_empty()));
            };
            let keys =
                (0..entries.len()).map(|i| child.row_key(index, entries.key(i), entries.value(i)));
            let keys = keys.collect::<Result<Vec<_>>>()?;
            self.fetched = Some(self.view.find(child.rows(), &keys, Columns::ALL).await.sql()?);
        }
    }
}

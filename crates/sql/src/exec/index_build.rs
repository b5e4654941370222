//! Reads whole tables to build indexes and to check new constraints.
//!
//! The caller holds the table's exclusive lock, so nothing here needs validating at commit.

use deadpan_kv::{self as kv, Columns, Cursor, Direction, Entries, KeyRange, Tree, Write};
use deadpan_types::{Batch, Column, Error, Result, bail, error};

use super::{BATCH_ROWS, Env, entries::describe_key, sorter::Sorter};
use crate::{
    catalog::{Index, IndexKind, Pairs, Table, TableDefinition},
    error::IntoSql,
    expr::Expr,
};

/// A table's rows. Only the wanted columns are decoded; the others read as NULL.
struct Reader<'a, 'r> {
    env: Env<'a, 'r>,
    table: &'a Table,
    wanted: Vec<usize>,
    cursor: Cursor,
}

impl<'a, 'r> Reader<'a, 'r> {
    fn new(env: Env<'a, 'r>, table: &'a Table, index: Option<&Index>) -> Self {
        let wanted =
            (0..table.columns.len()).filter(|&at| index.is_none_or(|i| i.covers(at))).collect();
        let view = env.txn.latest().untracked();
        let cursor = view.scan(table.rows(), vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
        Reader { env, table, wanted, cursor }
    }

    async fn next(&mut self) -> Result<Option<(Entries, Batch)>> {
        let entries = self.cursor.next(4 * BATCH_ROWS).await.sql()?;
        self.env.pause(entries.len()).await;
        if entries.is_empty() {
            return Ok(None);
        }
        let len = entries.len();
        let decoded = self.table.codec.decode((0..len).map(|i| entries.value(i)), &self.wanted)?;
        let mut columns: Vec<_> =
            self.table.columns.iter().map(|c| Column::nulls(c.ty.ty, len)).collect();
        for (&at, column) in self.wanted.iter().zip(decoded.into_columns()) {
            columns[at] = column;
        }
        Ok(Some((entries, Batch::new(columns, len))))
    }
}

/// Fills a secondary index's empty tree.
pub async fn build(env: Env<'_, '_>, table: &Table, index: &Index) -> Result<()> {
    let (mut reader, mut sorter) = (Reader::new(env, table, Some(index)), Sorter::new(env, None));
    while let Some((stored, rows)) = reader.next().await? {
        let entries = index.entries(&rows, |row| stored.key(row));
        for i in 0..entries.len() {
            sorter.push(entries.key(i), |out| out.extend_from_slice(entries.value(i)));
        }
        sorter.settle().await?;
    }
    let Some(row_key) = load(env, table.tree(index), sorter).await? else { return Ok(()) };
    let row =
        env.txn.latest().untracked().get(table.rows(), &[row_key], Columns::ALL).await.sql()?;
    Err(duplicated(env, table, index, (0..row.len()).map(|i| row.value(i))))
}

/// Clusters a table on its new primary key. Moves it to new trees unless it is in place already.
pub async fn cluster(env: Env<'_, '_>, table: &Table, primary: &Index) -> Result<TableDefinition> {
    let mut clustered = TableDefinition::clone(table);
    primary.columns.iter().for_each(|&(at, _)| clustered.columns[at].not_null = true);
    let moves = !is_clustered(env, table, primary).await?;
    if moves {
        let tree = env.txn.create_tree(None).sql()?;
        (clustered.number, clustered.root) = (tree.table, tree.root);
        move_rows(env, table, primary, tree).await?;
        for index in &mut clustered.indexes {
            index.root = env.txn.create_tree(Some(tree.table)).sql()?.root;
        }
    }
    clustered
        .indexes
        .insert(0, Index { kind: IndexKind::Primary, root: clustered.root, ..primary.clone() });
    if moves {
        for tree in table.trees() {
            env.txn.drop_tree(tree).await.sql()?;
        }
        let moved = Table::new(clustered.clone());
        for index in moved.secondary() {
            build(env, &moved, index).await?;
        }
    }
    Ok(clustered)
}

async fn is_clustered(env: Env<'_, '_>, table: &Table, primary: &Index) -> Result<bool> {
    let row_ids = env.engine.catalogs.row_ids(table, &env.txn).await?;
    if matches!(primary.columns[..], [(0, _)]) && row_ids.mirror_first_column() {
        return Ok(true);
    }
    let (mut reader, mut key) = (Reader::new(env, table, Some(primary)), Vec::new());
    while let Some((stored, rows)) = reader.next().await? {
        for row in 0..rows.len() {
            key.clear();
            primary.encode_columns(&rows, row, &mut key);
            if key != stored.key(row) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Rows that come in ascending order go straight to the new tree. Only the others are sorted.
async fn move_rows(env: Env<'_, '_>, table: &Table, primary: &Index, to: Tree) -> Result<()> {
    let (mut reader, mut sorter) = (Reader::new(env, table, Some(primary)), Sorter::new(env, None));
    let (mut key, mut highest) = (Vec::new(), Vec::new());
    while let Some((stored, rows)) = reader.next().await? {
        let mut ascending = Pairs::default();
        if let Some(&(at, _)) = primary.columns.iter().find(|&&(at, _)| rows.column(at).has_nulls())
        {
            let (column, table) = (&table.columns[at].name, &table.name);
            bail!(
                NOT_NULL_VIOLATION,
                "column \"{column}\" of relation \"{table}\" contains null values"
            );
        }
        for row in 0..rows.len() {
            key.clear();
            primary.encode_columns(&rows, row, &mut key);
            if key > highest {
                ascending.push_slices(&key, stored.value(row));
                std::mem::swap(&mut key, &mut highest);
            } else {
                sorter.push(&key, |out| out.extend_from_slice(stored.value(row)));
            }
        }
        let writes = ascending.into_bytes().map(|(key, value)| Write::Create { key, value });
        env.txn.write(to, writes.collect()).await.sql()?;
        sorter.settle().await?;
    }
    match load(env, to, sorter).await? {
        Some(row) => Err(duplicated(env, table, primary, [&row[..]])),
        None => Ok(()),
    }
}

/// Writes the records in key order. Stops at a repeated key, and returns its value.
async fn load(env: Env<'_, '_>, tree: Tree, sorter: Sorter<'_, '_>) -> Result<Option<Vec<u8>>> {
    let mut sorted = sorter.finish().await?;
    while let Some(pairs) = sorted.next().await? {
        let pairs: Vec<_> = pairs.into_bytes().collect();
        let writes = pairs.iter().cloned().map(|(key, value)| Write::Insert { key, value });
        match env.txn.write(tree, writes.collect()).await {
            Err(kv::Error::Duplicate(at)) => return Ok(Some(pairs[at].1.to_vec())),
            outcome => outcome.sql()?,
        }
    }
    Ok(None)
}

fn duplicated<'a>(
    env: Env,
    table: &Table,
    index: &Index,
    row: impl IntoIterator<Item = &'a [u8]>,
) -> Error {
    let error = error!(UNIQUE_VIOLATION, "could not create unique index \"{}\"", index.name);
    let error = error.with_table(&table.name).with_constraint(&index.name);
    match table.codec.decode(row, &index.columns.iter().map(|&(at, _)| at).collect::<Vec<_>>()) {
        Ok(row) if !row.is_empty() => error
            .with_detail(format!("{} is duplicated.", describe_key(env, table, index, &row, 0))),
        _ => error,
    }
}

pub async fn validate_check(
    env: Env<'_, '_>,
    table: &Table,
    name: &str,
    condition: &Expr,
) -> Result<()> {
    let mut reader = Reader::new(env, table, None);
    while let Some((_, rows)) = reader.next().await? {
        if !env.evaluate(condition, &rows).await?.not().true_rows().is_empty() {
            let table = &table.name;
            bail!(
                CHECK_VIOLATION,
                "check constraint \"{name}\" of relation \"{table}\" is violated by some row"
            );
        }
    }
    Ok(())
}

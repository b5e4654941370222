//! Reads whole tables: to build indexes, to check new constraints, and to rewrite the rows.
//!
//! The caller holds the table's exclusive lock, so nothing here needs validating at commit.

use std::sync::Arc;

use deadpan_kv::{self as kv, Columns, Cursor, Direction, Entries, KeyRange, Tree, Write};
use deadpan_types::{Batch, Column, Error, Result, error, key};

use super::{Definer, vanished};
use crate::{
    bind::Usage,
    catalog::{Check, Deferral, Index, IndexKind, Pairs, Table, TableDefinition},
    change::IndexRules,
    error::IntoSql,
    exec::{
        BATCH_ROWS, Env, State,
        entries::{Indexed, describe_key},
        sorter::Sorter,
    },
    expr::{Expr, Op},
};

/// A table's rows. Only the wanted columns are decoded; the others read as NULL.
struct Reader<'a, 'r> {
    env: Env<'a, 'r>,
    table: &'a Table,
    wanted: Vec<usize>,
    cursor: Cursor,
}

impl<'a, 'r> Reader<'a, 'r> {
    fn new(env: Env<'a, 'r>, table: &'a Table, is_wanted: impl Fn(usize) -> bool) -> Self {
        let wanted = (0..table.columns.len()).filter(|&at| is_wanted(at)).collect();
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

/// Fills an empty tree, in order of key.
struct Loader<'a, 'r> {
    env: Env<'a, 'r>,
    tree: Tree,
    /// Set if pairs mostly come in order. Those that do then go straight in, without being sorted.
    highest: Option<Vec<u8>>,
    sorter: Sorter<'a, 'r>,
}

impl<'a, 'r> Loader<'a, 'r> {
    fn new(env: Env<'a, 'r>, tree: Tree, mostly_ascending: bool) -> Self {
        Loader {
            env,
            tree,
            highest: mostly_ascending.then(Vec::new),
            sorter: Sorter::new(env, None),
        }
    }

    async fn push(&mut self, pairs: &Pairs) -> Result<()> {
        let mut ascending = Pairs::default();
        for (key, value) in (0..pairs.len()).map(|i| (pairs.key(i), pairs.value(i))) {
            if let Some(highest) = self.highest.as_mut().filter(|highest| *key > ***highest) {
                ascending.push_slices(key, value);
                key.clone_into(highest);
            } else {
                self.sorter.push(key, |out| out.extend_from_slice(value));
            }
        }
        let writes = ascending.into_bytes().map(|(key, value)| Write::Create { key, value });
        self.env.txn.write(self.tree, writes.collect()).await.sql()?;
        self.sorter.settle().await
    }

    /// Stops at a repeated key, and returns its value.
    async fn finish(self) -> Result<Option<Vec<u8>>> {
        let mut sorted = self.sorter.finish().await?;
        while let Some(pairs) = sorted.next().await? {
            let pairs: Vec<_> = pairs.into_bytes().collect();
            let writes = pairs.iter().cloned().map(|(key, value)| Write::Insert { key, value });
            match self.env.txn.write(self.tree, writes.collect()).await {
                Err(kv::Error::Duplicate(at)) => return Ok(Some(pairs[at].1.to_vec())),
                outcome => outcome.sql()?,
            }
        }
        Ok(None)
    }
}

fn reads(expr: &Expr, at: usize) -> bool {
    expr.any(&mut |part| part.op == Op::Input(at))
}

impl Definer<'_> {
    /// Makes a secondary index's tree, fills it, and returns its root.
    pub(super) async fn build(&self, table: &Arc<Table>, index: &Index) -> Result<u32> {
        let (txn, run) = (self.editor.txn, self.run());
        let rules = self.bind(|binder| binder.index_rules(table, index))?;
        let fill = async |index: &Index| {
            let tree = txn.create_tree(Some(table.number)).sql()?;
            fill(Env::new(&State::new(&run)), tree, table, index, &rules).await.map(|()| tree)
        };
        if index.deferral() != Deferral::NotDeferrable {
            // Its own layout lets duplicates in, so a stricter copy looks for them.
            let strict = fill(&Index { constraint: None, ..index.clone() }).await?;
            txn.drop_tree(strict).await.sql()?;
        }
        Ok(fill(index).await?.root)
    }

    /// Whether the rows' ids happen to be their new primary key, so that they need not move.
    pub(super) async fn is_clustered(&self, table: &Table, primary: &Index) -> Result<bool> {
        let row_ids = self.statement.row_ids(table).await?;
        if matches!(primary.columns[..], [(0, _)]) && row_ids.mirror_first_column() {
            return Ok(true);
        }
        let run = self.run();
        let state = State::new(&run);
        let (mut reader, mut key) =
            (Reader::new(Env::new(&state), table, |at| primary.covers(at)), vec![]);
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

    /// Moves a table to new trees, laid out as `new` says, which has the same columns. `values`
    /// compute them from the old ones, if any change.
    pub(super) async fn rewrite(
        &self,
        old: &Table,
        mut new: TableDefinition,
        values: Option<&[Expr]>,
    ) -> Result<TableDefinition> {
        let txn = self.editor.txn;
        let tree = txn.create_tree(None).sql()?;
        (new.number, new.root, new.incarnation) = (tree.table, tree.root, self.random());
        if values.is_some() {
            new.columns.iter_mut().for_each(|column| column.missing = None);
        }
        let (moved, run) = (Arc::new(Table::new(new.clone())), self.run());
        move_rows(Env::new(&State::new(&run)), old, &moved, values).await?;
        for tree in old.trees() {
            txn.drop_tree(tree).await.sql()?;
        }
        for index in &mut new.indexes {
            index.root = match index.kind {
                IndexKind::Primary => tree.root,
                _ => self.build(&moved, index).await?,
            };
        }
        Ok(new)
    }

    pub(super) async fn validate_check(&self, table: &Arc<Table>, check: &Check) -> Result<()> {
        let condition = self.bind(|b| b.over_row(table, &check.condition, Usage::Check))?;
        if self.any_row(table, condition.negate()).await? {
            let (check, table) = (&check.name, &table.name);
            let error = error!(
                CHECK_VIOLATION,
                "check constraint \"{check}\" of relation \"{table}\" is violated by some row"
            );
            return Err(error.with_table(table).with_constraint(check));
        }
        Ok(())
    }

    pub(super) async fn validate_not_null(&self, table: &Table, at: usize) -> Result<()> {
        let is_null = Expr::leaf(Op::Input(at), table.columns[at].ty.ty).null_test();
        if self.any_row(table, is_null).await? { Err(has_nulls(table, at)) } else { Ok(()) }
    }

    async fn any_row(&self, table: &Table, condition: Expr) -> Result<bool> {
        let run = self.run();
        let state = State::new(&run);
        let mut reader = Reader::new(Env::new(&state), table, |at| reads(&condition, at));
        while let Some((_, rows)) = reader.next().await? {
            if !Env::new(&state).evaluate(&condition, &rows).await?.true_rows().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

async fn fill(
    env: Env<'_, '_>,
    tree: Tree,
    table: &Table,
    index: &Index,
    rules: &IndexRules,
) -> Result<()> {
    let exprs = || rules.expressions.iter().chain(&rules.predicate);
    let mut reader =
        Reader::new(env, table, |at| index.covers(at) || exprs().any(|e| reads(e, at)));
    let mut loader = Loader::new(env, tree, false);
    while let Some((stored, rows)) = reader.next().await? {
        let entries =
            Indexed::new(env, table, index, rules, &rows).await?.entries(|row| stored.key(row));
        loader.push(&entries).await?;
    }
    let Some(row_key) = loader.finish().await? else { return Ok(()) };
    let row =
        env.txn.latest().untracked().get(table.rows(), &[row_key], Columns::ALL).await.sql()?;
    let row = if row.is_empty() { Err(vanished()) } else { Ok(row.value(0)) }?;
    Err(duplicated(env, table, index, rules, row).await?)
}

async fn move_rows(
    env: Env<'_, '_>,
    old: &Table,
    new: &Table,
    values: Option<&[Expr]>,
) -> Result<()> {
    let primary = new.primary();
    let is_wanted = |at| values.is_some() || primary.is_some_and(|primary| primary.covers(at));
    let (mut reader, mut loader) =
        (Reader::new(env, old, is_wanted), Loader::new(env, new.rows(), true));
    let (mut row_id, mut key, mut value) = (0, Vec::new(), Vec::new());
    while let Some((stored, mut rows)) = reader.next().await? {
        if let Some(values) = values {
            rows = env.evaluate_all(values, &rows).await?;
        }
        let is_broken = |&at: &usize| new.columns[at].not_null && rows.column(at).has_nulls();
        if let Some(at) = reader.wanted.iter().copied().find(is_broken) {
            return Err(has_nulls(new, at));
        }
        let mut pairs = Pairs::default();
        for row in 0..rows.len() {
            key.clear();
            value.clear();
            row_id += 1;
            match primary {
                Some(primary) => primary.encode_columns(&rows, row, &mut key),
                None => key::encode_int(row_id, &mut key),
            }
            match values {
                Some(_) => new.codec.encode(rows.columns(), row, &mut value),
                None => value.extend_from_slice(stored.value(row)),
            }
            pairs.push_slices(&key, &value);
        }
        loader.push(&pairs).await?;
    }
    match loader.finish().await?.zip(primary) {
        Some((row, primary)) => {
            Err(duplicated(env, new, primary, &IndexRules::default(), &row).await?)
        }
        None => Ok(()),
    }
}

fn has_nulls(table: &Table, at: usize) -> Error {
    let (column, table) = (&table.columns[at].name, &table.name);
    error!(NOT_NULL_VIOLATION, "column \"{column}\" of relation \"{table}\" contains null values")
        .with_table(table)
        .with_column(column)
}

async fn duplicated(
    env: Env<'_, '_>,
    table: &Table,
    index: &Index,
    rules: &IndexRules,
    row: &[u8],
) -> Result<Error> {
    let row = table.codec.decode([row], &Vec::from_iter(0..table.columns.len()))?;
    let values = Indexed::new(env, table, index, rules, &row).await?.values(&[0]);
    Ok(error!(UNIQUE_VIOLATION, "could not create unique index \"{}\"", index.name)
        .with_detail(format!("{} is duplicated.", describe_key(env, table, index, &values, 0)))
        .with_table(&table.name)
        .with_constraint(&index.name))
}

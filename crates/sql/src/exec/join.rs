//! Joins. Both methods find candidate pairs, and [`Matches`] does the rest.

use deadpan_types::{Batch, Column, NULL_ROW, Result, Type};
use futures_lite::{StreamExt, stream};

use super::{
    Demand, Env, Output, Rows, generate,
    key_table::KeyTable,
    rows_per_batch,
    scan::Probe,
    sort::{KeyedRows, ascending, keys_of, sort},
    subset,
};
use crate::{
    expr::Expr,
    logical::JoinKind,
    plan::{HashJoin, LookupJoin},
};

/// Skipping a shorter run of one row's matches costs more than reading it.
const LONG_RUN: usize = 128;

/// The joining of one batch of left rows.
struct Matches<'j, 'r> {
    env: Env<'j, 'r>,
    kind: JoinKind,
    conditions: &'j [Expr],
    left: &'j Batch,
    matched: Vec<bool>,
}

impl<'j, 'r> Matches<'j, 'r> {
    fn new(env: Env<'j, 'r>, kind: JoinKind, conditions: &'j [Expr], left: &'j Batch) -> Self {
        Matches { env, kind, conditions, left, matched: vec![false; left.len()] }
    }

    fn returns_pairs(&self) -> bool {
        !matches!(self.kind, JoinKind::Semi | JoinKind::Anti)
    }

    /// Tests each right row against its left row, and returns which passed.
    async fn test(&mut self, left_rows: &[u32], right: Batch, out: &Output) -> Result<Vec<u32>> {
        let mut pairs = self.left.take(left_rows);
        right.into_columns().into_iter().for_each(|column| pairs.push_column(column));
        let passed = self.env.passing(self.conditions, &pairs).await?;
        passed.iter().for_each(|&pair| self.matched[left_rows[pair as usize] as usize] = true);
        self.env.pause(pairs.len()).await;
        if self.returns_pairs() {
            out.emit(subset(pairs, &passed)).await;
        }
        Ok(passed)
    }

    /// The left row that ends the pairs with a long run, if it needs no more matches.
    fn needlessly_probed(&self, left_rows: &[u32]) -> Option<u32> {
        let &last = left_rows.last()?;
        let is_long = left_rows[left_rows.len().saturating_sub(LONG_RUN)] == last;
        (!self.returns_pairs() && is_long && self.matched[last as usize]).then_some(last)
    }

    /// Emits what depends on whether a left row matched at all.
    async fn finish(self, right_types: &[Type], out: &Output) {
        let wanted = match self.kind {
            JoinKind::Inner | JoinKind::Right => return,
            kind => kind == JoinKind::Semi,
        };
        let mut rows =
            self.left.filter(&self.matched.iter().map(|&m| m == wanted).collect::<Vec<_>>());
        if self.returns_pairs() {
            right_types.iter().for_each(|&ty| rows.push_column(Column::nulls(ty, rows.len())));
        }
        out.emit(rows).await;
    }
}

/// `types` are those of the result.
pub fn lookup_join<'a>(
    env: Env<'a, '_>,
    join: &'a LookupJoin,
    types: &'a [Type],
    demand: Demand,
) -> Rows<'a> {
    let mut input = env.open(&join.left, demand.at_least());
    generate(move |out| async move {
        while let Some(left) = input.try_next().await? {
            let mut matches = Matches::new(env, join.kind, &join.conditions, &left);
            let mut probe = Probe::start(env, &join.access, &left, Demand::ALL).await?;
            let mut first_probed = 0;
            while let Some((right, mut left_rows)) = probe.next().await? {
                left_rows.iter_mut().for_each(|row| *row += first_probed);
                matches.test(&left_rows, right, &out).await?;
                // Left rows are probed in order, so a new probe can start after this one.
                if let Some(row) = matches.needlessly_probed(&left_rows) {
                    first_probed = row + 1;
                    let rest = left.slice(first_probed as usize..left.len());
                    if rest.is_empty() {
                        break;
                    }
                    probe = Probe::start(env, &join.access, &rest, Demand::ALL).await?;
                }
            }
            matches.finish(&types[join.left.types.len()..], &out).await;
        }
        Ok(())
    })
}

/// If the right side outgrows memory, sorts both sides and joins one range of keys at a time.
pub fn hash_join<'a>(env: Env<'a, '_>, join: &'a HashJoin) -> Rows<'a> {
    generate(move |out| async move {
        let (mut memory, mut held) = (env.reservation(), Vec::new());
        let mut right = env.open(&join.right, Demand::ALL);
        let mut overflowed = false;
        while !overflowed && let Some(batch) = right.try_next().await? {
            overflowed = !memory.fits(memory.held() + table_size(&batch));
            held.push(batch);
        }
        let left = env.open(&join.left, Demand::ALL);
        if !overflowed {
            drop(right);
            let mut left = KeyedRows::new(left, &join.left_keys);
            return Table::new(join, held).join(env, &mut left, None, &out).await;
        }
        memory.release();
        let sorted =
            |rows, types, keys| KeyedRows::new(sort(env, rows, types, ascending(keys), None), keys);
        let right: Rows = Box::pin(stream::iter(held.into_iter().map(Ok)).chain(right));
        let mut right = sorted(right, &join.right.types, &join.right_keys);
        let mut left = sorted(left, &join.left.types, &join.left_keys);
        while let Some(batch) = right.next(None).await? {
            let last = right.last_key(&batch);
            let can_match = !has_null(&batch, &join.right_keys, batch.len() - 1);
            let mut held = vec![batch];
            while can_match && let Some(batch) = right.next(Some(&last)).await? {
                memory.require(memory.held() + table_size(&batch))?;
                held.push(batch);
            }
            Table::new(join, held).join(env, &mut left, Some(&last), &out).await?;
            memory.release();
        }
        Table::new(join, Vec::new()).join(env, &mut left, None, &out).await
    })
}

/// Covers the rows, their copy while they are concatenated, and their hash table entries.
fn table_size(batch: &Batch) -> usize {
    2 * batch.byte_size() + 32 * batch.len()
}

fn has_null(batch: &Batch, keys: &[usize], row: usize) -> bool {
    keys.iter().any(|&at| batch.column(at).is_null(row))
}

/// Right rows, chained by key.
struct Table<'a> {
    join: &'a HashJoin,
    rows: Batch,
    keys: KeyTable,
    /// The first row with each key, and the next after each row; `NULL_ROW` ends a chain.
    first: Vec<u32>,
    next: Vec<u32>,
    matched: Vec<bool>,
}

impl<'a> Table<'a> {
    fn new(join: &'a HashJoin, batches: Vec<Batch>) -> Self {
        let rows = Batch::concat(&join.right.types, &batches);
        drop(batches);
        let (mut keys, mut first, mut next) =
            (KeyTable::default(), Vec::new(), vec![NULL_ROW; rows.len()]);
        let encoded = keys_of(&rows, &join.right_keys);
        for row in (0..rows.len()).rev().filter(|&row| !has_null(&rows, &join.right_keys, row)) {
            let key = keys.insert(encoded.get(row)).0 as usize;
            first.resize(keys.len(), NULL_ROW);
            next[row] = std::mem::replace(&mut first[key], row as u32);
        }
        Table { join, matched: vec![false; rows.len()], rows, keys, first, next }
    }

    /// Joins the left rows with keys up to `last`.
    async fn join(
        mut self,
        env: Env<'_, '_>,
        left: &mut KeyedRows<'_>,
        last: Option<&[u8]>,
        out: &Output,
    ) -> Result<()> {
        let needs_matches =
            matches!(self.join.kind, JoinKind::Inner | JoinKind::Semi | JoinKind::Right);
        if needs_matches && self.rows.is_empty() {
            return Ok(());
        }
        while let Some(batch) = left.next(last).await? {
            self.probe(env, &batch, out).await?;
        }
        if matches!(self.join.kind, JoinKind::Right | JoinKind::Full) {
            let unmatched: Vec<_> =
                (0..self.rows.len() as u32).filter(|&row| !self.matched[row as usize]).collect();
            for rows in unmatched.chunks(rows_per_batch(self.rows.byte_size(), self.rows.len())) {
                let nulls = self.join.left.types.iter().map(|&ty| Column::nulls(ty, rows.len()));
                let columns = nulls.chain(self.rows.take(rows).into_columns()).collect();
                out.emit(Batch::new(columns, rows.len())).await;
            }
        }
        Ok(())
    }

    async fn probe(&mut self, env: Env<'_, '_>, left: &Batch, out: &Output) -> Result<()> {
        let join = self.join;
        let mut matches = Matches::new(env, join.kind, &join.conditions, left);
        let pair_size =
            left.byte_size() / left.len() + self.rows.byte_size() / self.rows.len().max(1);
        let (size, keys) = (rows_per_batch(pair_size, 1), keys_of(left, &join.left_keys));
        let (mut left_rows, mut right_rows) = (Vec::new(), Vec::new());
        for row in 0..left.len() {
            let mut right =
                self.keys.find(keys.get(row)).map_or(NULL_ROW, |key| self.first[key as usize]);
            if !matches.returns_pairs() && join.conditions.is_empty() {
                matches.matched[row] = right != NULL_ROW;
                continue;
            }
            while right != NULL_ROW && (matches.returns_pairs() || !matches.matched[row]) {
                left_rows.push(row as u32);
                right_rows.push(right);
                right = self.next[right as usize];
                if left_rows.len() == size {
                    self.flush(&mut matches, &mut left_rows, &mut right_rows, out).await?;
                }
            }
        }
        self.flush(&mut matches, &mut left_rows, &mut right_rows, out).await?;
        matches.finish(&join.right.types, out).await;
        Ok(())
    }

    async fn flush(
        &mut self,
        matches: &mut Matches<'_, '_>,
        left_rows: &mut Vec<u32>,
        right_rows: &mut Vec<u32>,
        out: &Output,
    ) -> Result<()> {
        for pair in matches.test(left_rows, self.rows.take(right_rows), out).await? {
            self.matched[right_rows[pair as usize] as usize] = true;
        }
        left_rows.clear();
        right_rows.clear();
        Ok(())
    }
}

//! Hash joins. The table holds whichever side fits in memory. If neither does, both are sorted and
//! joined one range of keys at a time.

use deadpan_types::{Batch, NULL_ROW, Result};
use futures_lite::{StreamExt, stream};

use super::{
    Demand, Env, Output, Rows, generate,
    join::{Matches, Role},
    key_table::KeyTable,
    rows_per_batch,
    sort::{KeyedRows, ascending, keys_of, sort},
    tape::Tape,
};
use crate::{
    memory::Reservation,
    plan::{HashJoin, Plan},
};

/// The table of a right side that is the same in every run, or `None` if it is too large.
pub type KeptTable<'r> = Option<(Table, Reservation<'r>)>;

#[derive(Clone, Copy)]
struct Side<'a> {
    join: &'a HashJoin,
    role: Role,
}

impl<'a> Side<'a> {
    fn opposite(self) -> Self {
        Side { role: self.role.opposite(), ..self }
    }

    fn plan(self) -> &'a Plan {
        if self.role.is_left { &self.join.left } else { &self.join.right }
    }

    fn keys(self) -> &'a [usize] {
        if self.role.is_left { &self.join.left_keys } else { &self.join.right_keys }
    }

    fn open(self, env: Env<'a, '_>, demand: Demand) -> KeyedRows<'a> {
        KeyedRows::new(env.open(self.plan(), demand), self.keys())
    }

    /// Its table, or else its rows again from the first.
    async fn hash(
        self,
        env: Env<'a, '_>,
        memory: &mut Reservation<'_>,
    ) -> Result<Result<Table, Rows<'a>>> {
        let (mut rows, mut held) = (env.open(self.plan(), Demand::ALL), Vec::new());
        while let Some(batch) = rows.try_next().await? {
            let fits = memory.fits(memory.held() + table_size(&batch));
            held.push(batch);
            if !fits {
                return Ok(Err(Box::pin(stream::iter(held.into_iter().map(Ok)).chain(rows))));
            }
        }
        Ok(Ok(Table::new(self, held)))
    }
}

pub fn hash_join<'a>(env: Env<'a, '_>, join: &'a HashJoin, demand: Demand) -> Rows<'a> {
    generate(move |out| async move {
        let right = Side { join, role: Role { kind: join.kind, is_left: false } };
        let (tables, key, demand) =
            (&env.state.tables, std::ptr::from_ref(join).addr(), demand.at_least());
        // A table that is used once is not worth keeping.
        if join.keeps_right && !tables.is_first_use(key) {
            let hash = || async move {
                let mut memory = env.reservation();
                Ok(right.hash(env, &mut memory).await?.ok().map(|table| (table, memory)))
            };
            if let Some((table, _)) = &*tables.get(key, hash).await? {
                return table
                    .join(env, right, &mut right.opposite().open(env, demand), None, &out)
                    .await;
            }
        }
        let first = if join.hashes_left { right.opposite() } else { right };
        let (second, mut memory) = (first.opposite(), env.reservation());
        match first.hash(env, &mut memory).await? {
            Ok(table) => table.join(env, first, &mut second.open(env, demand), None, &out).await,
            Err(rows) => Box::pin(overflowed(env, first, rows, memory, &out)).await,
        }
    })
}

/// `held` covers the rows of the first side that were read before it proved too large.
async fn overflowed<'a>(
    env: Env<'a, '_>,
    first: Side<'a>,
    rows: Rows<'a>,
    mut held: Reservation<'_>,
    out: &Output,
) -> Result<()> {
    // Without a table, those rows take less than half as much.
    held.fits(held.held() / 2);
    let (second, mut memory) = (first.opposite(), env.reservation());
    let other_rows = match second.hash(env, &mut memory).await? {
        Ok(table) => {
            return table
                .join(env, second, &mut KeyedRows::new(rows, first.keys()), None, out)
                .await;
        }
        Err(other_rows) => other_rows,
    };
    held.release();
    memory.release();
    let sorted = |side: Side<'a>, rows| {
        let sorted = sort(env, rows, &side.plan().types, ascending(side.keys()), None);
        KeyedRows::new(sorted, side.keys())
    };
    let (own, other) = (sorted(first, rows), sorted(second, other_rows));
    match first.role.is_left {
        true => by_ranges(env, first, own, other, out).await,
        false => by_ranges(env, second, other, own, out).await,
    }
}

/// Hashes the sorted left rows a range of keys at a time.
async fn by_ranges<'a>(
    env: Env<'a, '_>,
    side: Side<'a>,
    mut left: KeyedRows<'a>,
    mut right: KeyedRows<'a>,
    out: &Output,
) -> Result<()> {
    let (mut memory, other) = (env.reservation(), side.opposite());
    // Rows with one key can be hashed in parts, unless a right row's fate depends on all of them.
    let may_divide = other.role.returns_alone().is_none();
    while let Some(batch) = left.next(None).await? {
        let last = left.last_key(&batch);
        let can_match = !has_null(&batch, side.keys(), batch.len() - 1);
        let (mut batches, mut tape) = (vec![batch], None);
        while can_match && let Some(batch) = left.next(Some(&last)).await? {
            let size = memory.held() + table_size(&batch);
            if !may_divide {
                memory.require(size)?;
            } else if !memory.fits(size) {
                let tape = match &mut tape {
                    Some(tape) => tape,
                    none => none.insert(record(env, other, &mut right, &last).await?),
                };
                let part = Table::new(side, std::mem::take(&mut batches));
                part.join(env, side, &mut replay(env, other, tape), None, out).await?;
                memory.release();
            }
            batches.push(batch);
        }
        let table = Table::new(side, batches);
        match &tape {
            Some(tape) => table.join(env, side, &mut replay(env, other, tape), None, out).await?,
            None => table.join(env, side, &mut right, Some(&last), out).await?,
        }
        memory.release();
    }
    Table::new(side, Vec::new()).join(env, side, &mut right, None, out).await
}

async fn record<'r>(
    env: Env<'_, 'r>,
    side: Side<'_>,
    rows: &mut KeyedRows<'_>,
    last: &[u8],
) -> Result<Tape<'r>> {
    let mut tape = Tape::new(env, &side.plan().types);
    while let Some(batch) = rows.next(Some(last)).await? {
        tape.push(batch).await?;
    }
    tape.seal().await?;
    Ok(tape)
}

fn replay<'a, 'r>(env: Env<'a, 'r>, side: Side<'a>, tape: &'a Tape<'r>) -> KeyedRows<'a> {
    KeyedRows::new(generate(move |out| async move { tape.play(env, &out).await }), side.keys())
}

/// Covers the rows, their copy while they are concatenated, and their hash table entries.
fn table_size(batch: &Batch) -> usize {
    2 * batch.byte_size() + 32 * batch.len()
}

fn has_null(batch: &Batch, keys: &[usize], row: usize) -> bool {
    keys.iter().any(|&at| batch.column(at).is_null(row))
}

/// One side's rows, chained by key.
pub struct Table {
    rows: Batch,
    row_size: usize,
    keys: KeyTable,
    /// The first row with each key, and the next after each row; `NULL_ROW` ends a chain.
    first: Vec<u32>,
    next: Vec<u32>,
}

impl Table {
    fn new(side: Side, batches: Vec<Batch>) -> Table {
        let rows = Batch::concat(&side.plan().types, &batches);
        drop(batches);
        let (mut keys, mut first, mut next) =
            (KeyTable::default(), Vec::new(), vec![NULL_ROW; rows.len()]);
        let encoded = keys_of(&rows, side.keys());
        for row in (0..rows.len()).rev().filter(|&row| !has_null(&rows, side.keys(), row)) {
            let key = keys.insert(encoded.get(row)).0 as usize;
            first.resize(keys.len(), NULL_ROW);
            next[row] = std::mem::replace(&mut first[key], row as u32);
        }
        Table { row_size: rows.byte_size() / rows.len().max(1), rows, keys, first, next }
    }

    /// Joins the other side's rows with keys up to `last`.
    async fn join(
        &self,
        env: Env<'_, '_>,
        side: Side<'_>,
        probing: &mut KeyedRows<'_>,
        last: Option<&[u8]>,
        out: &Output,
    ) -> Result<()> {
        if self.rows.is_empty() && side.role.opposite().returns_alone() != Some(false) {
            return Ok(());
        }
        let alone = side.role.returns_alone();
        let mut pass = Pass {
            table: self,
            side,
            matched: alone.map_or_else(Vec::new, |_| vec![false; self.rows.len()]),
            unmatched: (alone.is_some() && !side.role.returns_pairs()).then(|| self.first.clone()),
            match_count: 0,
            pairs: Default::default(),
        };
        while !pass.is_settled()
            && let Some(batch) = probing.next(last).await?
        {
            pass.probe(env, &batch, out).await?;
        }
        let returned = (0..).zip(&pass.matched).filter(|&(_, &matched)| Some(matched) == alone);
        let returned: Vec<u32> = returned.map(|(row, _)| row).collect();
        for rows in returned.chunks(rows_per_batch(self.row_size, 1)) {
            out.emit(side.role.alone(self.rows.take(rows), &side.opposite().plan().types)).await;
        }
        Ok(())
    }
}

/// One use of a table.
struct Pass<'a> {
    table: &'a Table,
    side: Side<'a>,
    /// Empty unless the table's rows are returned on their own.
    matched: Vec<bool>,
    match_count: usize,
    /// If one match settles a row of the table, the first row in each chain that may lack one.
    unmatched: Option<Vec<u32>>,
    /// Probing rows, and the table's rows to test them against.
    pairs: (Vec<u32>, Vec<u32>),
}

impl Pass<'_> {
    /// Whether no further probing row can change the result.
    fn is_settled(&self) -> bool {
        self.unmatched.is_some() && self.match_count == self.matched.len()
    }

    async fn probe(&mut self, env: Env<'_, '_>, batch: &Batch, out: &Output) -> Result<()> {
        let (table, probing, conditions) =
            (self.table, self.side.opposite(), &self.side.join.conditions);
        let mut matches = Matches::new(env, probing.role, conditions, batch);
        let needs_one = probing.role.is_left && !probing.role.returns_pairs();
        let size = rows_per_batch(batch.byte_size() / batch.len() + table.row_size, 1);
        for (row, key) in keys_of(batch, probing.keys()).iter().enumerate() {
            let Some(key) = table.keys.find(key) else { continue };
            if needs_one && conditions.is_empty() {
                matches.matched[row] = true;
                continue;
            }
            let mut candidate = self.chain(key as usize);
            while candidate != NULL_ROW && !(needs_one && matches.matched[row]) {
                self.pairs.0.push(row as u32);
                self.pairs.1.push(candidate);
                candidate = table.next[candidate as usize];
                if self.pairs.0.len() == size {
                    self.flush(&mut matches, out).await?;
                }
            }
        }
        self.flush(&mut matches, out).await?;
        matches.finish(&self.side.plan().types, out).await;
        Ok(())
    }

    /// The first row with the key that is worth testing.
    fn chain(&mut self, key: usize) -> u32 {
        let Some(unmatched) = &mut self.unmatched else { return self.table.first[key] };
        while unmatched[key] != NULL_ROW && self.matched[unmatched[key] as usize] {
            unmatched[key] = self.table.next[unmatched[key] as usize];
        }
        unmatched[key]
    }

    async fn flush(&mut self, matches: &mut Matches<'_, '_>, out: &Output) -> Result<()> {
        let (probing, candidates) = &mut self.pairs;
        for pair in matches.test(probing, self.table.rows.take(candidates), out).await? {
            if let Some(matched) = self.matched.get_mut(candidates[pair as usize] as usize) {
                self.match_count += usize::from(!std::mem::replace(matched, true));
            }
        }
        probing.clear();
        candidates.clear();
        Ok(())
    }
}

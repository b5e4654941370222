//! Joins that read their right side for each left row. All joins find candidate pairs, and leave
//! the rest to [`Matches`].

use deadpan_types::{Batch, Column, NULL_ROW, Result, Type, Value};
use futures_lite::StreamExt;

use super::{
    Demand, Env, Output, Rows, generate, scan::Probe, subset, tape::Gathered, waves::Waves,
};
use crate::{
    expr::Expr,
    logical::JoinKind,
    plan::{LateralJoin, LookupJoin},
};

/// Skipping a shorter run of one row's matches costs more than reading it.
const LONG_RUN: usize = 128;

/// One input's part in a join.
#[derive(Clone, Copy)]
pub struct Role {
    pub kind: JoinKind,
    pub is_left: bool,
}

impl Role {
    pub fn opposite(self) -> Role {
        Role { is_left: !self.is_left, ..self }
    }

    pub fn returns_pairs(self) -> bool {
        !matches!(self.kind, JoinKind::Semi | JoinKind::Anti)
    }

    /// Whether it is the rows with a match, or those without, that are returned on their own.
    pub fn returns_alone(self) -> Option<bool> {
        match (self.kind, self.is_left) {
            (JoinKind::Semi, true) => Some(true),
            (JoinKind::Anti | JoinKind::Left, true)
            | (JoinKind::Right, false)
            | (JoinKind::Full, _) => Some(false),
            _ => None,
        }
    }

    /// Puts this input's columns and the other's in the order of the result.
    fn pair(self, own: Batch, other: Batch) -> Batch {
        let (mut left, right) = if self.is_left { (own, other) } else { (other, own) };
        right.into_columns().into_iter().for_each(|column| left.push_column(column));
        left
    }

    pub fn alone(self, rows: Batch, other: &[Type]) -> Batch {
        if !self.returns_pairs() {
            return rows;
        }
        let nulls = other.iter().map(|&ty| Column::nulls(ty, rows.len()));
        let nulls = Batch::new(nulls.collect(), rows.len());
        self.pair(rows, nulls)
    }
}

/// The joining of one batch of probing rows.
pub struct Matches<'j, 'r> {
    env: Env<'j, 'r>,
    role: Role,
    conditions: &'j [Expr],
    rows: &'j Batch,
    pub matched: Vec<bool>,
    /// How many of the rows are done with.
    settled: usize,
}

impl<'j, 'r> Matches<'j, 'r> {
    pub fn new(env: Env<'j, 'r>, role: Role, conditions: &'j [Expr], rows: &'j Batch) -> Self {
        Matches { env, role, conditions, rows, matched: vec![false; rows.len()], settled: 0 }
    }

    /// Tests each found row against its probing row, and returns which passed. Probing rows come in
    /// order, and the result keeps it.
    pub async fn test(&mut self, rows: &[u32], found: Batch, out: &Output) -> Result<Vec<u32>> {
        let pairs = self.role.pair(self.rows.take(rows), found.clone());
        let passed = self.env.passing(self.conditions, &pairs).await?;
        passed.iter().for_each(|&pair| self.matched[rows[pair as usize] as usize] = true);
        self.env.pause(pairs.len()).await;
        if self.role.returns_pairs() {
            let padded = self.with_unmatched(rows, &found, &passed);
            out.emit(padded.unwrap_or_else(|| subset(pairs, &passed))).await;
        }
        Ok(passed)
    }

    /// For an outer join: the pairs, and among them the earlier rows that found no match, if any.
    fn with_unmatched(&mut self, rows: &[u32], found: &Batch, passed: &[u32]) -> Option<Batch> {
        let end = self.role.returns_alone().and(rows.last()).map(|&last| last as usize)?;
        let earlier = std::mem::replace(&mut self.settled, end)..end;
        let mut picks: Vec<_> =
            earlier.filter(|&row| !self.matched[row]).map(|row| (row as u32, NULL_ROW)).collect();
        if picks.is_empty() {
            return None;
        }
        picks.extend(passed.iter().map(|&pair| (rows[pair as usize], pair)));
        picks.sort();
        let (own, other): (Vec<_>, Vec<_>) = picks.into_iter().unzip();
        Some(self.role.pair(self.rows.take(&own), found.take(&other)))
    }

    /// The left row that ends the pairs with a long run, if it needs no more matches.
    fn needlessly_probed(&self, left_rows: &[u32]) -> Option<u32> {
        let &last = left_rows.last()?;
        let is_long = left_rows[left_rows.len().saturating_sub(LONG_RUN)] == last;
        (!self.role.returns_pairs() && is_long && self.matched[last as usize]).then_some(last)
    }

    /// Emits what depends on whether a probing row matched at all.
    pub async fn finish(self, found_types: &[Type], out: &Output) {
        if let Some(wanted) = self.role.returns_alone() {
            let rest = (self.settled..self.rows.len()).filter(|&row| self.matched[row] == wanted);
            let rest: Vec<_> = rest.map(|row| row as u32).collect();
            out.emit(self.role.alone(subset(self.rows.clone(), &rest), found_types)).await;
        }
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
    let role = Role { kind: join.kind, is_left: true };
    generate(move |out| async move {
        while let Some(left) = input.try_next().await? {
            let mut matches = Matches::new(env, role, &join.conditions, &left);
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

/// Runs the right side for each left row, in [`Waves`].
pub fn lateral_join<'a>(env: Env<'a, '_>, join: &'a LateralJoin, demand: Demand) -> Rows<'a> {
    /// Reads far enough to see the end of a short result.
    async fn start(mut rows: Rows<'_>) -> Result<Rows<'_>> {
        let mut first = Vec::from_iter(rows.try_next().await?);
        first.extend(rows.try_next().await?);
        Ok(Box::pin(futures_lite::stream::iter(first.into_iter().map(Ok)).chain(rows)))
    }
    let mut input = env.open(&join.left, demand.at_least());
    let (role, types) = (Role { kind: join.kind, is_left: true }, &join.right.types);
    generate(move |out| async move {
        let mut waves = Waves::default();
        while let Some(left) = input.try_next().await? {
            let args = env.evaluate_all(&join.args, &left).await?;
            let mut done = 0;
            while done < left.len() {
                let rows =
                    done..left.len().min(done + if join.is_volatile { 1 } else { waves.size });
                let values = |row| args.row(row).map(Value::from).collect();
                let outers: Vec<Vec<Value>> = rows.clone().map(values).collect();
                let mut runs = Vec::new();
                for outer in &outers {
                    runs.push(start(Env { outer, ..env }.open(&join.right, Demand::ALL)));
                }
                done = rows.end;
                let left = left.slice(rows);
                let mut matches = Matches::new(env, role, &join.conditions, &left);
                let (mut found, mut origins) = (Gathered::default(), Vec::new());
                for (row, mut right) in (0..).zip(waves.run(env, runs).await?) {
                    while let Some(batch) = right.try_next().await? {
                        if !found.has_room_for(&batch) {
                            matches
                                .test(&std::mem::take(&mut origins), found.take(types), &out)
                                .await?;
                        }
                        origins.resize(origins.len() + batch.len(), row);
                        found.push(batch);
                    }
                }
                matches.test(&origins, found.take(types), &out).await?;
                matches.finish(types, &out).await;
            }
        }
        Ok(())
    })
}

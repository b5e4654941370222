//! Subqueries that did not become joins.
//!
//! A correlated one runs in [`Waves`], and its answers are remembered as far as memory allows.

use std::sync::Arc;

use deadpan_types::{Batch, Column, ColumnBuilder, Result, Value, ValueRef, bail, key::Keys};
use futures_lite::StreamExt;
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;

use super::{Demand, Env, Rows, key_table::KeyTable, once::Once, sort::keys_of, waves::Waves};
use crate::{
    expr::{Expr, SubqueryTest},
    memory::Reservation,
};

#[derive(Default)]
pub struct Answers<'r> {
    uncorrelated: Once<Answer<'r>>,
    correlated: Mutex<Option<HashMap<usize, Memo<'r>>>>,
}

/// One subquery's answers, by their outer values.
struct Memo<'r> {
    answers: HashMap<Vec<Value>, Arc<Answer<'r>>>,
    memory: Reservation<'r>,
    waves: Waves,
}

enum Answer<'r> {
    Value(Value),
    Rows(Box<Candidates<'r>>),
}

/// The rows that ANY compares with.
struct Candidates<'r> {
    /// For equality, the keys of the rows that have no NULL.
    keys: Option<KeyTable>,
    /// Those rows, which a tested NULL has to be compared with.
    keyed: Vec<Batch>,
    others: Vec<Batch>,
    memory: Reservation<'r>,
}

impl<'r> Memo<'r> {
    fn insert(&mut self, outer: Vec<Value>, answer: Arc<Answer<'r>>) {
        const PER_ENTRY: usize = 160;
        let values = outer.iter().map(|value| size_of::<Value>() + value.heap_size());
        let size = PER_ENTRY
            + values.sum::<usize>()
            + match &*answer {
                Answer::Value(value) => value.heap_size(),
                Answer::Rows(rows) => size_of::<Candidates>() + rows.memory.held(),
            };
        if !self.memory.fits(self.memory.held() + size) {
            self.answers = HashMap::new();
            self.memory.release();
        }
        self.answers.insert(outer, answer);
    }
}

impl<'r> Env<'_, 'r> {
    pub(super) async fn subquery(
        self,
        index: usize,
        test: &SubqueryTest,
        expr: &Expr,
        batch: &Batch,
    ) -> Result<Column> {
        let mut outer = self.evaluate_all(&expr.args, batch).await?.into_columns();
        let tested = Batch::new(outer.split_off(outer.len() - test.width()), batch.len());
        if outer.is_empty() {
            let answers = &self.state.subqueries.uncorrelated;
            let answer = answers.get(index, || self.answer(index, test, &[])).await?;
            return self.apply_answer(&answer, test, expr, &tested).await;
        }
        let (mut results, is_volatile) =
            (ColumnBuilder::new(expr.ty, batch.len()), expr.is_volatile());
        let outer_of = |row| outer.iter().map(|column| column.value(row)).collect::<Vec<_>>();
        while results.len() < batch.len() {
            let answers = match is_volatile {
                true => vec![Arc::new(self.answer(index, test, &outer_of(results.len())).await?)],
                false => self.wave(index, test, (results.len()..batch.len()).map(outer_of)).await?,
            };
            for answer in answers {
                if let Answer::Value(value) = &*answer {
                    results.push(value.as_ref());
                } else {
                    let row = tested.slice(results.len()..results.len() + 1);
                    results.append(&self.apply_answer(&answer, test, expr, &row).await?);
                }
            }
        }
        Ok(results.finish())
    }

    fn with_memo<T>(self, index: usize, access: impl FnOnce(&mut Memo<'r>) -> T) -> T {
        let run = self.state.run;
        let mut memos = self.state.subqueries.correlated.lock();
        access(memos.get_or_insert_default().entry(index).or_insert_with(|| Memo {
            answers: HashMap::new(),
            memory: run.engine.memory.reservation(run.settings.work_mem / 4),
            waves: Waves::default(),
        }))
    }

    /// The answers for as many of the first rows as one wave settles.
    async fn wave(
        self,
        index: usize,
        test: &SubqueryTest,
        rows: impl Iterator<Item = Vec<Value>>,
    ) -> Result<Vec<Arc<Answer<'r>>>> {
        let (mut known, mut missing, mut asked) = (Vec::new(), Vec::new(), HashSet::new());
        let mut waves = self.with_memo(index, |memo| {
            for outer in rows {
                let answer = memo.answers.get(&outer).cloned();
                if answer.is_none() && !asked.contains(&outer) {
                    if missing.len() == memo.waves.size {
                        break;
                    }
                    asked.insert(outer.clone());
                    missing.push(outer.clone());
                }
                known.push(answer.ok_or(outer));
            }
            memo.waves
        });
        let runs = missing.iter().map(|outer| self.answer(index, test, outer)).collect();
        let found = waves.run(self, runs).await?;
        let found: HashMap<_, _> =
            missing.into_iter().zip(found.into_iter().map(Arc::new)).collect();
        let answers =
            known.into_iter().map(|known| known.unwrap_or_else(|outer| found[&outer].clone()));
        let answers = answers.collect();
        self.with_memo(index, |memo| {
            memo.waves = waves;
            found.into_iter().for_each(|(outer, answer)| memo.insert(outer, answer));
        });
        Ok(answers)
    }

    async fn answer(
        self,
        index: usize,
        test: &SubqueryTest,
        outer: &[Value],
    ) -> Result<Answer<'r>> {
        let plan = self.state.run.compiled.subqueries[index].as_ref();
        let plan = plan.expect("a subquery in use is planned");
        let open = |demand| Env { outer, ..self }.open(plan, demand);
        self.pause(0).await;
        Ok(match test {
            SubqueryTest::Exists => {
                let first = open(Demand { rows: 1, is_limit: true }).try_next().await?;
                Answer::Value(first.is_some().into())
            }
            SubqueryTest::Scalar => {
                Answer::Value(only_value(open(Demand { rows: 2, is_limit: true })).await?)
            }
            SubqueryTest::Any { .. } => {
                let keys = test.is_equality().then(KeyTable::default);
                let memory = self.reservation();
                let mut rows = Candidates { keys, keyed: Vec::new(), others: Vec::new(), memory };
                let mut input = open(Demand::ALL);
                while let Some(batch) = input.try_next().await? {
                    rows.add(batch)?;
                }
                Answer::Rows(Box::new(rows))
            }
        })
    }

    async fn apply_answer(
        self,
        answer: &Answer<'_>,
        test: &SubqueryTest,
        expr: &Expr,
        tested: &Batch,
    ) -> Result<Column> {
        let (rows, condition) = match (answer, test) {
            (Answer::Value(value), _) => {
                return Ok(Column::constant(expr.ty, value.clone(), tested.len()));
            }
            (Answer::Rows(rows), SubqueryTest::Any { condition, .. }) => (rows, condition),
            (Answer::Rows(_), _) => unreachable!("only ANY collects rows"),
        };
        let keys = rows.keys.as_ref().map(|keys| (keys, all_keys(tested)));
        let mut results = ColumnBuilder::new(expr.ty, tested.len());
        for row in 0..tested.len() {
            let has_null = tested.row(row).any(|value| value.is_null());
            let is_found =
                keys.as_ref().is_some_and(|(set, keys)| set.find(keys.get(row)).is_some());
            let mut truth = Some(is_found);
            for candidates in rows.others.iter().chain(rows.keyed.iter().filter(|_| has_null)) {
                // With keys, no row that is left can give more than NULL.
                if truth == Some(true) || truth.is_none() && keys.is_some() {
                    break;
                }
                let repeat = |c: &Column| Column::constant(c.ty(), c.value(row), candidates.len());
                let pairs =
                    tested.columns().iter().map(repeat).chain(candidates.columns().iter().cloned());
                let outcomes = self
                    .evaluate(condition, &Batch::new(pairs.collect(), candidates.len()))
                    .await?;
                truth = match outcomes.iter().any(|outcome| outcome == ValueRef::Bool(true)) {
                    true => Some(true),
                    false => truth.filter(|_| !outcomes.has_nulls()),
                };
                self.pause(candidates.len()).await;
            }
            results.push(truth.map_or(ValueRef::Null, ValueRef::Bool));
        }
        Ok(results.finish())
    }
}

impl Candidates<'_> {
    fn add(&mut self, batch: Batch) -> Result<()> {
        let Some(keys) = &mut self.keys else {
            self.memory.require(self.memory.held() + batch.byte_size())?;
            self.others.push(batch);
            return Ok(());
        };
        let (keyed, others): (Vec<u32>, Vec<u32>) =
            (0..batch.len() as u32).partition(|&row| !batch.row(row as usize).any(|v| v.is_null()));
        let (mut size, encoded) = (self.memory.held() - keys.byte_size(), all_keys(&batch));
        let keyed =
            keyed.into_iter().filter(|&row| keys.insert(encoded.get(row as usize)).1).collect();
        // With one column, any row of a kind compares with NULL as the rest of that kind do.
        let is_narrow = batch.columns().len() == 1;
        for (kept, rows) in [(&mut self.keyed, keyed), (&mut self.others, others)] {
            if !rows.is_empty() && (!is_narrow || kept.is_empty()) {
                let rows = batch.take(if is_narrow { &rows[..1] } else { &rows });
                size += rows.byte_size();
                kept.push(rows);
            }
        }
        self.memory.require(size + keys.byte_size())
    }
}

fn all_keys(batch: &Batch) -> Keys {
    keys_of(batch, &Vec::from_iter(0..batch.columns().len()))
}

async fn only_value(mut rows: Rows<'_>) -> Result<Value> {
    let Some(first) = rows.try_next().await? else { return Ok(Value::Null) };
    if first.len() > 1 || rows.try_next().await?.is_some() {
        bail!(
            CARDINALITY_VIOLATION,
            "more than one row returned by a subquery used as an expression"
        );
    }
    Ok(first.column(0).value(0))
}

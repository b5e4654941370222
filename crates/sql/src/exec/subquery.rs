//! Subqueries that did not become joins. One runs again only when its outer values change.

use std::sync::Arc;

use deadpan_types::{
    Batch, Column, ColumnBuilder, Comparison, Function, Result, Value, ValueRef, bail,
    key::{self, SortOrder},
};
use futures_lite::StreamExt;
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::{Demand, Env, key_table::KeyTable};
use crate::{
    expr::{Expr, SubqueryTest},
    memory::Reservation,
};

/// Each subquery's latest answer.
pub type Answers<'r> = Mutex<HashMap<usize, Arc<Answer<'r>>>>;

pub struct Answer<'r> {
    outer: Vec<Value>,
    rows: Collected,
    _memory: Reservation<'r>,
}

enum Collected {
    Value(Value),
    /// For `= ANY`: the keys of the values, and whether one was NULL.
    Set(KeyTable, bool),
    List(Vec<Column>),
}

impl<'r> Env<'_, 'r> {
    pub(super) async fn subquery(
        self,
        index: usize,
        test: &SubqueryTest,
        expr: &Expr,
        batch: &Batch,
    ) -> Result<Column> {
        let args = self.evaluate_all(&expr.args, batch).await?;
        let is_any = matches!(test, SubqueryTest::Any { .. });
        let (outer, tested) = args.columns().split_at(expr.args.len() - usize::from(is_any));
        let reusable = outer.is_empty() || !expr.is_volatile();
        let mut latest = self.state.subqueries.lock().remove(&index);
        let mut results = ColumnBuilder::new(expr.ty, batch.len());
        for row in 0..batch.len() {
            let values: Vec<_> = outer.iter().map(|column| column.value(row)).collect();
            let known = latest.take().filter(|answer| reusable && answer.outer == values);
            let answer = match known {
                Some(answer) => answer,
                None => Arc::new(self.answer(index, test, values).await?),
            };
            match (&answer.rows, test) {
                (Collected::Value(value), _) => results.push(value.as_ref()),
                (Collected::Set(set, has_null), _) => {
                    results.push(contains(set, *has_null, &tested[0], row))
                }
                (Collected::List(list), SubqueryTest::Any { operator, negated }) => {
                    let truth =
                        self.holds_for_any(operator, *negated, &tested[0], row, list).await?;
                    results.push(truth.map_or(ValueRef::Null, ValueRef::Bool));
                }
                (Collected::List(_), _) => unreachable!("only ANY collects a list"),
            }
            latest = Some(answer);
        }
        self.state.subqueries.lock().extend(latest.map(|answer| (index, answer)));
        Ok(results.finish())
    }

    async fn answer(
        self,
        index: usize,
        test: &SubqueryTest,
        outer: Vec<Value>,
    ) -> Result<Answer<'r>> {
        let plan = self.state.run.compiled.subqueries[index]
            .as_ref()
            .expect("a subquery in use is planned");
        let demand = match test {
            SubqueryTest::Exists => Demand { rows: 1, is_limit: true },
            SubqueryTest::Scalar => Demand { rows: 2, is_limit: true },
            SubqueryTest::Any { .. } => Demand::ALL,
        };
        let mut memory = self.reservation();
        let mut input = Env { outer: &outer, ..self }.open(plan, demand);
        let rows = match test {
            SubqueryTest::Exists => Collected::Value(input.try_next().await?.is_some().into()),
            SubqueryTest::Scalar => {
                let first = input.try_next().await?;
                if first.as_ref().is_some_and(|rows| rows.len() > 1)
                    || input.try_next().await?.is_some()
                {
                    bail!(
                        CARDINALITY_VIOLATION,
                        "more than one row returned by a subquery used as an expression"
                    );
                }
                Collected::Value(first.map(|rows| rows.column(0).value(0)).unwrap_or_default())
            }
            SubqueryTest::Any { operator, negated: false }
                if operator.comparison() == Some(Comparison::Eq) =>
            {
                let (mut set, mut has_null) = (KeyTable::default(), false);
                while let Some(batch) = input.try_next().await? {
                    has_null |= batch.column(0).has_nulls();
                    for key in super::sort::keys_of(&batch, &[0]).iter() {
                        set.insert(key);
                    }
                    memory.require(set.byte_size())?;
                }
                Collected::Set(set, has_null)
            }
            SubqueryTest::Any { .. } => {
                let mut list = Vec::new();
                while let Some(batch) = input.try_next().await? {
                    memory.require(memory.held() + batch.byte_size())?;
                    list.extend(batch.into_columns());
                }
                Collected::List(list)
            }
        };
        drop(input);
        self.pause(0).await;
        Ok(Answer { outer, rows, _memory: memory })
    }

    async fn holds_for_any(
        self,
        operator: &Function,
        negated: bool,
        tested: &Column,
        row: usize,
        list: &[Column],
    ) -> Result<Option<bool>> {
        let mut truth = Some(false);
        for values in list {
            let left = Column::constant(tested.ty(), tested.value(row), values.len());
            let results = operator.call(&[left, values.clone()], values.len(), &self.context)?;
            if results.iter().any(|result| result.as_bool() == Some(!negated)) {
                return Ok(Some(true));
            }
            truth = truth.filter(|_| !results.has_nulls());
            self.pause(values.len()).await;
        }
        Ok(truth)
    }
}

fn contains(set: &KeyTable, has_null: bool, tested: &Column, row: usize) -> ValueRef<'static> {
    let mut key = Vec::new();
    key::encode(tested.ty(), tested.get(row), SortOrder::ASC, &mut key);
    match set.find(&key) {
        _ if set.len() == 0 => ValueRef::Bool(false),
        _ if tested.is_null(row) => ValueRef::Null,
        None if has_null => ValueRef::Null,
        found => ValueRef::Bool(found.is_some()),
    }
}

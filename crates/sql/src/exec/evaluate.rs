//! Expressions over batches. A branch is evaluated only for the rows that take it.

use std::pin::Pin;

use deadpan_types::{Batch, Column, Function, Result, Type, Value, ValueRef, array, record};

use super::{Env, subset};
use crate::{
    expr::{ArrayOp, Expr, Op, RecordOp},
    routines::share_sequence,
};

/// The rows of a batch that still lack a result, and the results so far.
struct Undecided {
    batch: Batch,
    /// Each remaining row's place in the whole batch.
    rows: Vec<u32>,
    results: Vec<(Vec<u32>, Column)>,
}

impl Undecided {
    fn new(batch: &Batch) -> Undecided {
        Undecided {
            batch: batch.clone(),
            rows: (0..batch.len() as u32).collect(),
            results: Vec::new(),
        }
    }

    /// Gives some of the remaining rows, in order, their results.
    fn decide(&mut self, decided: &[u32], results: Column) {
        if decided.is_empty() {
            return;
        }
        self.results.push((decided.iter().map(|&i| self.rows[i as usize]).collect(), results));
        let mut decided = decided.iter().peekable();
        let rest: Vec<_> =
            (0..self.rows.len() as u32).filter(|i| decided.next_if_eq(&i).is_none()).collect();
        self.rows = rest.iter().map(|&i| self.rows[i as usize]).collect();
        self.batch = self.batch.take(&rest);
    }

    fn finish(self, ty: Type, len: usize) -> Column {
        Column::scatter(ty, len, &self.results)
    }
}

impl Env<'_, '_> {
    pub(super) async fn evaluate(self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let constant = |value: &Value| Ok(Column::constant(expr.ty, value.clone(), batch.len()));
        match &expr.op {
            Op::Constant(value) => constant(value),
            Op::Parameter(i) => constant(&self.arguments[*i]),
            Op::Outer(i) => constant(&self.outer[*i]),
            Op::Input(position) => Ok(batch.column(*position).clone()),
            Op::Shared => Ok(batch.column(batch.columns().len() - 1).clone()),
            _ => self.compound(expr, batch).await,
        }
    }

    pub(super) async fn evaluate_all(self, exprs: &[Expr], batch: &Batch) -> Result<Batch> {
        let mut columns = Vec::with_capacity(exprs.len());
        for expr in exprs {
            columns.push(self.evaluate(expr, batch).await?);
        }
        Ok(Batch::new(columns, batch.len()))
    }

    /// Like [`Env::evaluate_all`], but a row at a time where sequences would show the difference.
    pub(super) async fn evaluate_rows(self, exprs: &[Expr], batch: &Batch) -> Result<Batch> {
        if batch.len() < 2 || !share_sequence(exprs) {
            return self.evaluate_all(exprs, batch).await;
        }
        let mut rows = Vec::with_capacity(batch.len());
        for row in 0..batch.len() {
            rows.push(self.evaluate_all(exprs, &batch.slice(row..row + 1)).await?);
        }
        Ok(Batch::concat(&exprs.iter().map(|expr| expr.ty).collect::<Vec<_>>(), &rows))
    }

    /// The rows for which all the conditions hold.
    pub(super) async fn passing(self, conditions: &[Expr], batch: &Batch) -> Result<Vec<u32>> {
        let mut rows: Vec<u32> = (0..batch.len() as u32).collect();
        for condition in conditions {
            if rows.is_empty() {
                break;
            }
            rows = match rows.len() == batch.len() {
                true => self.evaluate(condition, batch).await?.true_rows(),
                false => {
                    let kept = self.evaluate(condition, &batch.take(&rows)).await?.true_rows();
                    kept.into_iter().map(|i| rows[i as usize]).collect()
                }
            };
        }
        Ok(rows)
    }

    pub(super) async fn filter(self, conditions: &[Expr], batch: Batch) -> Result<Batch> {
        let rows = self.passing(conditions, &batch).await?;
        Ok(subset(batch, &rows))
    }

    /// Each kind has its own future, so that a deep expression costs little stack.
    fn compound<'e>(
        self,
        expr: &'e Expr,
        batch: &'e Batch,
    ) -> Pin<Box<dyn Future<Output = Result<Column>> + Send + 'e>>
    where
        Self: 'e,
    {
        match &expr.op {
            Op::And => Box::pin(self.connective(&expr.args, false, batch)),
            Op::Or => Box::pin(self.connective(&expr.args, true, batch)),
            Op::Case => Box::pin(self.case(expr, batch)),
            Op::Coalesce => Box::pin(self.coalesce(expr, batch)),
            Op::In => Box::pin(async move {
                let values = self.evaluate(&expr.args[0], batch).await?;
                Ok(array::among(&values, &expr.args[1..], list_item))
            }),
            Op::Array(ArrayOp::Quantify { operator, all }) => {
                Box::pin(self.quantify(operator, *all, &expr.args, batch))
            }
            Op::Let => Box::pin(async move {
                let mut extended = batch.clone();
                extended.push_column(self.evaluate(&expr.args[0], batch).await?);
                self.evaluate(&expr.args[1], &extended).await
            }),
            Op::Subquery { index, test, .. } => Box::pin(self.subquery(*index, test, expr, batch)),
            Op::Routine(routine) => Box::pin(async move {
                routine.call(&self, &self.evaluate_all(&expr.args, batch).await?).await
            }),
            _ => Box::pin(
                async move { self.apply(expr, &self.evaluate_all(&expr.args, batch).await?) },
            ),
        }
    }

    fn apply(self, expr: &Expr, args: &Batch) -> Result<Column> {
        match &expr.op {
            Op::Array(ArrayOp::Construct) => array::construct(expr.ty, args.columns(), args.len()),
            Op::Array(ArrayOp::Subscript) => array::subscript(args.column(0), &args.columns()[1..]),
            Op::Array(ArrayOp::Slice) => array::slice(args.column(0), &args.columns()[1..]),
            Op::Record(RecordOp::Construct(names)) => {
                record::construct(names, args.columns(), args.len())
            }
            Op::Record(RecordOp::Field(index)) => record::field(args.column(0), *index, expr.ty),
            Op::Record(RecordOp::AllNull(null)) => Ok(record::test_nulls(args.column(0), *null)),
            Op::Call(function) => function.call(args.columns(), args.len(), &self.context),
            Op::Cast(cast) => cast.apply(args.column(0), &self.context),
            Op::Not => Ok(args.column(0).not()),
            Op::Is(None) => Ok(args.column(0).test(|value| value.is_null())),
            Op::Is(truth) => Ok(args.column(0).test(|value| value.as_bool() == *truth)),
            Op::Distinct(equal) => self.is_distinct(equal, args),
            _ => unreachable!("the planner resolves columns, and the rest are handled above"),
        }
    }

    /// Pauses between a few rows where each must be compared with all of a large array.
    async fn quantify(
        self,
        operator: &Function,
        all: bool,
        args: &[Expr],
        batch: &Batch,
    ) -> Result<Column> {
        const LARGE_BYTES: usize = 4096;
        const FEW_ROWS: usize = 32;
        let args = self.evaluate_all(args, batch).await?;
        let (rows, arrays) = (args.len(), args.column(1));
        let size = arrays.as_constant().map_or(0, |_| arrays.byte_size());
        let is_slow = size > LARGE_BYTES && !array::tests_membership(operator, all);
        let (step, mut parts) = (if is_slow { FEW_ROWS } else { rows.max(1) }, Vec::new());
        for start in (0..rows).step_by(step) {
            let part = args.slice(start..rows.min(start + step));
            let (left, arrays) = (part.column(0), part.column(1));
            parts.push(array::quantify(operator, all, left, arrays, &self.context)?);
            self.pause(size).await;
        }
        Ok(Column::concat(Type::Bool, &parts))
    }

    fn is_distinct(self, equal: &Function, args: &Batch) -> Result<Column> {
        let equal = equal.call(args.columns(), args.len(), &self.context)?;
        let distinct = |row| match equal.get(row).as_bool() {
            Some(equal) => !equal,
            None => args.column(0).is_null(row) != args.column(1).is_null(row),
        };
        Ok(Column::from_bools((0..args.len()).map(distinct).collect()))
    }

    /// AND, which one false term decides, or OR, which one true term does.
    async fn connective(self, terms: &[Expr], decisive: bool, batch: &Batch) -> Result<Column> {
        let mut undecided = Undecided::new(batch);
        let mut saw_null = vec![false; batch.len()];
        for term in terms {
            if undecided.rows.is_empty() {
                break;
            }
            let values = self.evaluate(term, &undecided.batch).await?;
            if values.has_nulls() {
                let nulls = values.rows_where(|value| value.is_null());
                nulls
                    .into_iter()
                    .for_each(|i| saw_null[undecided.rows[i as usize] as usize] = true);
            }
            let decided = if decisive { values.true_rows() } else { values.not().true_rows() };
            undecided
                .decide(&decided, Column::constant(Type::Bool, decisive.into(), decided.len()));
            self.pause(values.len() / 16).await;
        }
        undecided.rows.retain(|&row| !saw_null[row as usize]);
        let rest = std::mem::take(&mut undecided.rows);
        let result = Column::constant(Type::Bool, (!decisive).into(), rest.len());
        undecided.results.push((rest, result));
        Ok(undecided.finish(Type::Bool, batch.len()))
    }

    async fn case(self, case: &Expr, batch: &Batch) -> Result<Column> {
        let mut undecided = Undecided::new(batch);
        for arm in case.args.chunks(2) {
            let (conditions, result) = arm.split_at(arm.len() - 1);
            let chosen = self.passing(conditions, &undecided.batch).await?;
            if !chosen.is_empty() {
                let rows = subset(undecided.batch.clone(), &chosen);
                undecided.decide(&chosen, self.evaluate(&result[0], &rows).await?);
            }
        }
        Ok(undecided.finish(case.ty, batch.len()))
    }

    async fn coalesce(self, coalesce: &Expr, batch: &Batch) -> Result<Column> {
        let mut undecided = Undecided::new(batch);
        for arg in &coalesce.args {
            if undecided.rows.is_empty() {
                break;
            }
            let values = self.evaluate(arg, &undecided.batch).await?;
            if values.len() == batch.len() && !values.has_nulls() {
                return Ok(values);
            }
            let present = values.rows_where(|value| !value.is_null());
            undecided.decide(&present, values.take(&present));
        }
        Ok(undecided.finish(coalesce.ty, batch.len()))
    }
}

fn list_item(expr: &Expr) -> ValueRef<'_> {
    expr.as_constant().map_or(ValueRef::Null, Value::as_ref)
}

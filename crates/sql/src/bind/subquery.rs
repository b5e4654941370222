//! Subqueries in expressions.

use deadpan_syntax::ast;
use deadpan_types::{Result, Type, bail};

use super::{
    Binder, BoundQuery, aggregate::aggregate, array::predicate, row::record, scope::ScopeColumn,
};
use crate::{
    expr::{ArrayOp, ColumnId, Expr, Op, SubqueryTest},
    logical::{AggregateCall, Query, Rel},
};

impl Binder<'_> {
    pub(super) fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let (BoundQuery { query, .. }, outer) = self.closed_query(query)?;
        let ty = self.only_column(&query)?.ty;
        Ok(Expr::new(self.subquery(query, SubqueryTest::Scalar), outer, ty))
    }

    /// Each column of a subquery that gives at most one row.
    pub(super) fn row_subquery(&mut self, query: &ast::Query) -> Result<Vec<Expr>> {
        let (BoundQuery { query, .. }, outer) = self.closed_query(query)?;
        let columns = query.output.iter().map(|&id| ScopeColumn::new("", self.column(id)));
        let (row, mut computed) = (record(columns.collect()), Vec::new());
        let output = vec![self.materialize(row, "row", ColumnId(0), &mut computed)];
        let row =
            self.subquery(Query { rel: query.rel.map(computed), output }, SubqueryTest::Scalar);
        let fields = self.all_fields(Expr::new(row, outer, Type::Record))?;
        Ok(fields.into_iter().map(|field| field.expr).collect())
    }

    /// `ARRAY(query)`.
    pub(super) fn array_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let (BoundQuery { query, .. }, outer) = self.closed_query(query)?;
        let args = vec![self.only_column(&query)?];
        let function = aggregate("array_agg", &args)?;
        let (id, ty) = (self.new_column("array", function.result()), function.result());
        let rel = query.rel.aggregate(Vec::new(), vec![(id, AggregateCall::new(function, args))]);
        let rows = self.subquery(Query { rel, output: vec![id] }, SubqueryTest::Scalar);
        let empty = Expr::leaf(Op::Array(ArrayOp::Construct), ty);
        Ok(Expr::new(Op::Coalesce, vec![Expr::new(rows, outer, ty), empty], ty))
    }

    fn only_column(&self, query: &Query) -> Result<Expr> {
        let [column] = query.output[..] else {
            bail!(SYNTAX_ERROR, "subquery must return only one column");
        };
        Ok(self.column(column))
    }

    pub(super) fn exists(&mut self, query: &ast::Query) -> Result<Expr> {
        let (bound, outer) = self.closed_query(query)?;
        let query = Query { rel: bound.query.rel, output: Vec::new() };
        Ok(Expr::boolean(self.subquery(query, SubqueryTest::Exists), outer))
    }

    pub(super) fn quantified(
        &mut self,
        value: &ast::Expr,
        operator: &str,
        all: bool,
        query: &ast::Query,
    ) -> Result<Expr> {
        let (BoundQuery { query, .. }, mut args) = self.closed_query(query)?;
        let values = match value {
            ast::Expr::Row(items) => self.row_items(items)?,
            _ => vec![self.expr(value)?],
        };
        let width = values.len();
        if width != query.output.len() {
            let count = if query.output.len() < width { "few" } else { "many" };
            bail!(SYNTAX_ERROR, "subquery has too {count} columns");
        }
        // `<> ALL` is `NOT IN`, which can use a hash table.
        let (name, negated) = if all && operator == "<>" { ("=", false) } else { (operator, all) };
        let (mut left, mut right) = (Vec::new(), Vec::new());
        for (at, (value, &column)) in values.into_iter().zip(&query.output).enumerate() {
            let operator = predicate(name, value.ty, self.column(column).ty)?;
            args.push(self.coerce(value, operator.arguments()[0])?);
            left.push(Expr::leaf(Op::Input(at), operator.arguments()[0]));
            right.push(Expr::leaf(Op::Input(width + at), operator.arguments()[1]));
        }
        let query = self.coerce_output(query, &right.iter().map(|r| r.ty).collect::<Vec<_>>())?;
        let condition = self.compare_rows(left, name, right)?;
        let condition = Box::new(if negated { condition.negate() } else { condition });
        let any = Expr::boolean(self.subquery(query, SubqueryTest::Any { condition, width }), args);
        Ok(if all { any.negate() } else { any })
    }

    /// Whether the left sides of the equalities match any of the rows.
    pub(super) fn among_rows(&mut self, equalities: &[Expr], rows: Vec<Vec<Expr>>) -> Expr {
        let (width, mut tested, mut columns, mut terms) =
            (equalities.len(), vec![], vec![], vec![]);
        for (at, Expr { op, args, .. }) in equalities.iter().enumerate() {
            let inputs = [at, width + at].into_iter().zip(args);
            let inputs = inputs.map(|(input, arg)| Expr::leaf(Op::Input(input), arg.ty));
            terms.push(Expr::boolean(op.clone(), inputs.collect()));
            tested.push(args[0].clone());
            columns.push(self.new_column(&format!("column{}", at + 1), args[1].ty));
        }
        let query = Query { output: columns.clone(), rel: Rel::Values { columns, rows } };
        let condition = Box::new(Expr::boolean(Op::And, terms));
        Expr::boolean(self.subquery(query, SubqueryTest::Any { condition, width }), tested)
    }

    fn closed_query(&mut self, query: &ast::Query) -> Result<(BoundQuery, Vec<Expr>)> {
        let first = self.next_column();
        let mut bound = self.query(query, &[])?;
        let outer = self.close(&mut bound.query.rel, first);
        Ok((bound, outer))
    }

    /// Turns the columns from before `first` into outer values, and returns them.
    pub(super) fn close(&self, rel: &mut Rel, first: ColumnId) -> Vec<Expr> {
        let mut outer: Vec<Expr> = Vec::new();
        rel.for_each_expr(&mut |expr| {
            expr.replace(&mut |part| {
                part.as_column().filter(|&id| self.is_outer(id, first))?;
                let slot = outer.iter().position(|known| known == part).unwrap_or_else(|| {
                    outer.push(part.clone());
                    outer.len() - 1
                });
                Some(Expr::leaf(Op::Outer(slot), part.ty))
            });
        });
        outer
    }

    fn subquery(&mut self, mut query: Query, test: SubqueryTest) -> Op {
        let volatile = query.rel.is_volatile();
        self.found.subqueries.push(query);
        Op::Subquery { index: self.found.subqueries.len() - 1, test, volatile }
    }
}

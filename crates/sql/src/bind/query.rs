//! Whole queries: VALUES, set operations and LIMIT.

use deadpan_syntax::ast::{self, Body, SetOperator};
use deadpan_types::{Error, Result, Type, Typmod, Value, bail, common_type, key::SortOrder};

use super::{Binder, BoundQuery, aggregate::aggregate, expand::expanded, scope::Scope};
use crate::{
    expr::{ColumnId, Expr, Op},
    logical::{AggregateCall, Field, Query, Rel},
};

pub fn sort_order(order: ast::Order) -> SortOrder {
    SortOrder { descending: order.descending, nulls_first: order.nulls_first }
}

impl Binder<'_> {
    /// `hints` are the types for result columns that are untyped literals; the default is text.
    pub fn query(&mut self, query: &ast::Query, hints: &[Type]) -> Result<BoundQuery> {
        self.count_relation()?;
        let levels = if matches!(query.body, Body::SetOperation { .. }) { 2 } else { 4 };
        self.nested(levels, |binder| {
            binder.with(&query.with, |binder| {
                let bound = binder.body(query, hints)?;
                binder.limit(bound, query)
            })
        })
    }

    fn body(&mut self, query: &ast::Query, hints: &[Type]) -> Result<BoundQuery> {
        let first = self.next_column();
        let bound = match &query.body {
            Body::Select(select) => return self.select(select, query, hints),
            _ if !query.locking.is_empty() => {
                return Err(Error::unsupported(
                    "FOR UPDATE or FOR SHARE with VALUES or a set operation",
                ));
            }
            Body::Values(rows) => self.values(rows)?,
            Body::SetOperation { operator, all, left, right } => {
                let (left, right) = (self.set_operand(left)?, self.set_operand(right)?);
                self.combine(*operator, *all, left, right)?
            }
        };
        self.ordered(bound, first, query)
    }

    /// Applies the ORDER BY of VALUES or a set operation, whose first column is `first`.
    pub(super) fn ordered(
        &mut self,
        bound: BoundQuery,
        first: ColumnId,
        query: &ast::Query,
    ) -> Result<BoundQuery> {
        if query.order_by.is_empty() {
            return Ok(bound);
        }
        let is_reference =
            |key: &ast::Expr| matches!(key, ast::Expr::Column { .. } | ast::Expr::Literal(_));
        if matches!(query.body, Body::SetOperation { .. })
            && !query.order_by.iter().all(|key| is_reference(&key.0))
        {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "a set operation can be ordered only by its output columns"
            );
        }
        let all = ast::Select { items: vec![ast::SelectItem::All(None)], ..Default::default() };
        let from = self.derived_item(bound, "*", None)?;
        self.select_from(from, first, &all, query, &[])
    }

    pub(super) fn limit(
        &mut self,
        mut bound: BoundQuery,
        query: &ast::Query,
    ) -> Result<BoundQuery> {
        let mut count = |count: &Option<ast::Expr>, clause| {
            let Some(count) = count else { return Ok(None) };
            let count = self.without_from(clause, |binder| binder.expr(count))?;
            self.require(count, Type::Int8, clause).map(Some)
        };
        let (limit, offset) = (count(&query.limit, "LIMIT")?, count(&query.offset, "OFFSET")?);
        if query.with_ties && limit.as_ref().and_then(Expr::as_constant) == Some(&Value::Null) {
            bail!(INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "row count cannot be null in WITH TIES");
        }
        if limit.is_some() || offset.is_some() {
            let ties = if query.with_ties { sort_columns(&bound.query.rel) } else { Vec::new() };
            bound.query.rel = Rel::Limit { input: Box::new(bound.query.rel), limit, offset, ties };
        }
        Ok(bound)
    }

    fn values(&mut self, rows: &[Vec<ast::Expr>]) -> Result<BoundQuery> {
        let (width, written) = (values_width(rows)?, rows);
        let rows: Vec<Vec<Expr>> = self
            .without_from("VALUES", |binder| rows.iter().map(|row| binder.exprs(row)).collect())?;
        let types = (0..width).map(|i| common_type("VALUES", rows.iter().map(|row| row[i].ty)));
        let types = types.collect::<Result<Vec<_>>>()?;
        let mut fields = Vec::new();
        for (i, &ty) in types.iter().enumerate() {
            // A modifier survives only if every row has it.
            let first = self.typmod(&written[0][i])?;
            let has_it = |(row, bound): (&Vec<_>, &Vec<Expr>)| {
                bound[i].ty == ty && self.typmod(&row[i]) == Ok(first)
            };
            let is_shared = first != Typmod::NONE && written.iter().zip(&rows).all(has_it);
            fields.push(Field {
                name: format!("column{}", i + 1),
                ty,
                typmod: if is_shared { first } else { Typmod::NONE },
            });
        }
        let rows =
            rows.into_iter().map(|row| self.coerce_all(row, &types)).collect::<Result<_>>()?;
        let columns = self.columns_for(&fields);
        let rel = Rel::Values { columns: columns.clone(), rows };
        Ok(BoundQuery { query: Query { rel, output: columns }, fields })
    }

    pub(super) fn columns_for(&mut self, fields: &[Field]) -> Vec<ColumnId> {
        fields.iter().map(|field| self.new_column(&field.name, field.ty)).collect()
    }

    /// The column that holds the expression's value, adding it to `computed` if need be. Columns
    /// before `first` belong to enclosing queries, so they are not part of any row here.
    pub(super) fn materialize(
        &mut self,
        expr: Expr,
        name: &str,
        first: ColumnId,
        computed: &mut Vec<(ColumnId, Expr)>,
    ) -> ColumnId {
        expr.as_column().filter(|&id| !self.is_outer(id, first)).unwrap_or_else(|| {
            let id = self.new_column(name, expr.ty);
            self.note_fields(id, self.fields_of(&expr));
            computed.push((id, expr));
            id
        })
    }

    pub(super) fn coerce_output(&mut self, query: Query, types: &[Type]) -> Result<Query> {
        let Query { mut rel, mut output } = query;
        let mut computed = Vec::new();
        for (id, &ty) in output.iter_mut().zip(types) {
            let column = self.column(*id);
            if column.ty == Type::Unknown
                && let Some(literal) = literal_mut(&mut rel, *id)
            {
                *literal = self.coerce(literal.clone(), ty)?;
                self.found.columns[id.0 as usize].1 = ty;
                continue;
            }
            let value = self.coerce(column, ty)?;
            *id = self.materialize(value, "?column?", ColumnId(0), &mut computed);
        }
        Ok(Query { rel: rel.map(computed), output })
    }

    pub(super) fn combine(
        &mut self,
        operator: SetOperator,
        all: bool,
        left: BoundQuery,
        right: BoundQuery,
    ) -> Result<BoundQuery> {
        let construct = format!("{operator:?}").to_uppercase();
        if left.fields.len() != right.fields.len() {
            bail!(SYNTAX_ERROR, "each {construct} query must have the same number of columns");
        }
        let mut fields = left.fields;
        for (field, other) in fields.iter_mut().zip(&right.fields) {
            if (field.ty, field.typmod) != (other.ty, other.typmod) {
                field.typmod = Typmod::NONE;
            }
            field.ty = common_type(&construct, [field.ty, other.ty])?;
        }
        let types: Vec<_> = fields.iter().map(|field| field.ty).collect();
        let inputs =
            vec![self.coerce_output(left.query, &types)?, self.coerce_output(right.query, &types)?];
        let output = self.columns_for(&fields);
        if !(all && operator == SetOperator::Union) {
            self.require_order(output.iter().copied())?;
        }
        let rel = match operator {
            SetOperator::Union if all => Rel::Union { inputs, columns: output.clone() },
            SetOperator::Union => {
                self.distinct(Rel::Union { inputs, columns: output.clone() }, &output)
            }
            _ => self.by_counting(operator, all, inputs, &output)?,
        };
        Ok(BoundQuery { query: Query { rel, output }, fields })
    }

    /// A plain SELECT's untyped literals take their type from the other side.
    pub(super) fn set_operand(&mut self, query: &ast::Query) -> Result<BoundQuery> {
        let hints = match &query.body {
            Body::Select(select) if query.limit.is_none() && query.offset.is_none() => {
                vec![Type::Unknown; select.items.len()]
            }
            _ => Vec::new(),
        };
        self.query(query, &hints)
    }

    pub(super) fn distinct(&self, input: Rel, columns: &[ColumnId]) -> Rel {
        let mut keys: Vec<_> = columns.iter().map(|&id| (id, self.column(id))).collect();
        keys.sort_by_key(|key| key.0);
        keys.dedup_by_key(|key| key.0);
        match keys.is_empty() {
            true => input.limit(Some(Expr::constant(1, Type::Int8)), None),
            false => input.aggregate(keys, Vec::new()),
        }
    }

    /// INTERSECT and EXCEPT: counts each row on either side, then repeats it as often as is due.
    fn by_counting(
        &mut self,
        operator: SetOperator,
        all: bool,
        mut inputs: Vec<Query>,
        output: &[ColumnId],
    ) -> Result<Rel> {
        for (input, is_left) in inputs.iter_mut().zip([true, false]) {
            let id = self.new_column("left", Type::Bool);
            input.rel.rewrite(|rel| rel.map(vec![(id, Expr::constant(is_left, Type::Bool))]));
            input.output.push(id);
        }
        let side = self.new_column("left", Type::Bool);
        let union = Rel::Union { inputs, columns: [output, &[side]].concat() };
        let mut calls = Vec::new();
        for filter in [self.column(side), self.column(side).negate()] {
            let count = AggregateCall::new(aggregate("count", &[])?, Vec::new());
            let call = AggregateCall { filter: Some(filter), ..count };
            calls.push((self.new_column("count", Type::Int8), call));
        }
        let one = Expr::constant(1, Type::Int8);
        let counts = calls.iter().map(|(id, _)| self.column(*id)).collect::<Vec<_>>();
        let keys = output.iter().map(|&id| (id, self.column(id))).collect();
        let ((), level) = self.in_level(Scope::default(), side, None, |binder| {
            let mut counts = counts;
            if !all {
                for count in &mut counts {
                    *count = binder.function("least", vec![count.clone(), one.clone()])?;
                }
            }
            let copies = match operator {
                SetOperator::Intersect => binder.function("least", counts)?,
                _ => binder.binary(counts[0].clone(), "-", counts[1].clone())?,
            };
            binder.function("generate_series", vec![one, copies]).map(drop)
        })?;
        Ok(expanded(union.aggregate(keys, calls), level.expansions))
    }
}

/// The keys of the ORDER BY that ends a query.
fn sort_columns(rel: &Rel) -> Vec<ColumnId> {
    match rel {
        Rel::Sort { keys, .. } => keys.iter().map(|key| key.0).collect(),
        _ => rel.inputs().into_iter().flat_map(sort_columns).collect(),
    }
}

/// The untyped literal or parameter that a SELECT gives as the column.
fn literal_mut(rel: &mut Rel, column: ColumnId) -> Option<&mut Expr> {
    match rel {
        Rel::Map { columns, .. } => {
            let (_, expr) = columns.iter_mut().find(|(id, _)| *id == column)?;
            matches!(expr.op, Op::Constant(_) | Op::Parameter(_)).then_some(expr)
        }
        _ => None,
    }
}

pub fn values_width(rows: &[Vec<ast::Expr>]) -> Result<usize> {
    let width = rows.first().map_or(0, Vec::len);
    if rows.iter().any(|row| row.len() != width) {
        bail!(SYNTAX_ERROR, "VALUES lists must all be the same length");
    }
    Ok(width)
}

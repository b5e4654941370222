//! Expressions other than function calls.

use deadpan_syntax::ast::{self, Literal};
use deadpan_types::{
    CastContext, Category, Result, Type, Value, bail, common_type, resolve_operator,
};

use super::Binder;
use crate::expr::{ArrayOp, Expr, Op};

/// A longer IN list is searched as an array, rather than compared item by item.
const MAX_ALTERNATIVES: usize = 32;

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.nested(1, |binder| binder.dispatch(expr)).map_err(|error| match expr {
            ast::Expr::Column { location, .. } => self.located(error, *location),
            ast::Expr::Call(call) => self.located(error, call.location),
            _ => error,
        })
    }

    pub(super) fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn condition(&mut self, expr: &ast::Expr, construct: &str) -> Result<Expr> {
        let bound = self.expr(expr)?;
        self.require(bound, Type::Bool, construct)
    }

    /// The terms of an optional WHERE clause.
    pub(super) fn filter(&mut self, filter: Option<&ast::Expr>) -> Result<Vec<Expr>> {
        let Some(filter) = filter else { return Ok(Vec::new()) };
        Ok(self.in_clause("WHERE", |binder| binder.condition(filter, "WHERE"))?.conjuncts())
    }

    fn dispatch(&mut self, expr: &ast::Expr) -> Result<Expr> {
        use ast::Expr as E;
        match expr {
            E::Literal(value) => literal(value),
            E::Parameter(index) => self.parameter(*index),
            E::Column { table, name, .. } => {
                self.scope_column(table.as_ref(), name).map(|column| column.expr)
            }
            E::AllColumns(table) => self.scope_table(table).map(|table| self.whole_row(table)),
            E::Row(items) => self.row(items),
            E::Field(record, name) => self.field(record, name),
            E::AllFields(_) => {
                bail!(FEATURE_NOT_SUPPORTED, "row expansion via \"*\" is not supported here")
            }
            E::Collate(value, _) => self.collated(value),
            E::Default => bail!(SYNTAX_ERROR, "DEFAULT is not allowed in this context"),
            E::Operator { name, left, right } => self.operator(name, left.as_deref(), right),
            E::And(terms) => self.connective(Op::And, terms, "AND"),
            E::Or(terms) => self.connective(Op::Or, terms, "OR"),
            E::Not(term) => self.condition(term, "NOT").map(Expr::negate),
            E::IsNull(value) => self.null_test(value, true),
            E::IsNotNull(value) => self.null_test(value, false),
            E::Is(value, truth) => {
                self.connective(Op::Is(*truth), std::slice::from_ref(value), "IS")
            }
            E::IsDistinct(left, right) => self.is_distinct(left, right),
            E::Between { value, low, high, symmetric } => {
                self.between(value, low, high, *symmetric)
            }
            E::InList(value, items) => match &**value {
                E::Row(row) => self.row_in_list(row, items),
                _ => self.in_list(value, items),
            },
            E::Case { operand, arms, otherwise } => {
                let case = self.case(operand.as_deref(), arms, otherwise.as_deref());
                case.and_then(|case| self.refuse_sets(case, "CASE"))
            }
            E::Coalesce(args) => {
                let first = self.exprs(args).and_then(|args| self.coalesce(args));
                first.and_then(|first| self.refuse_sets(first, "COALESCE"))
            }
            E::NullIf(left, right) => self.null_if(left, right),
            E::Extreme { greatest, arguments } => {
                let name = if *greatest { "greatest" } else { "least" };
                self.exprs(arguments).and_then(|args| self.function(name, args))
            }
            E::Cast(value, ty) => self.explicit_cast(value, ty),
            E::Array(items) => self.array(items, None),
            E::Subscript { array, subscripts, is_slice } => {
                self.subscript(array, subscripts, *is_slice)
            }
            E::QuantifiedArray { value, operator, all, array } => {
                self.quantified_array(value, operator, *all, array)
            }
            E::Call(call) => self.call(call),
            E::Keyword { name, precision } => self.keyword(name, *precision),
            E::Subquery(query) => self.scalar_subquery(query),
            E::ArrayQuery(query) => self.array_subquery(query),
            E::Grouping(args) => self.grouping(args),
            E::Exists(query) => self.exists(query),
            E::Quantified { value, operator, all, query } => {
                self.quantified(value, operator, *all, query)
            }
        }
    }

    fn parameter(&mut self, index: usize) -> Result<Expr> {
        if !self.infers_parameters {
            bail!(UNDEFINED_PARAMETER, "there is no parameter ${}", index + 1);
        }
        if index >= self.parameters.len() {
            self.parameters.resize(index + 1, Type::Unknown);
        }
        Ok(Expr::leaf(Op::Parameter(index), self.parameters[index]))
    }

    fn operator(
        &mut self,
        name: &str,
        left: Option<&ast::Expr>,
        right: &ast::Expr,
    ) -> Result<Expr> {
        if let Some(ast::Expr::Row(left)) = left
            && let Some(right) = self.comparable_row(right)?
        {
            return self.row_items(left).and_then(|left| self.compare_rows(left, name, right));
        }
        let left = left.map(|left| self.expr(left)).transpose()?;
        let right = self.expr(right)?;
        match left {
            Some(left) => self.binary(left, name, right),
            None => self.apply(resolve_operator(name, None, right.ty)?, vec![right]),
        }
    }

    /// The fields of what a row constructor is compared with, if it is compared field by field.
    fn comparable_row(&mut self, expr: &ast::Expr) -> Result<Option<Vec<Expr>>> {
        match expr {
            ast::Expr::Row(items) => self.row_items(items).map(Some),
            ast::Expr::Subquery(query) => self.row_subquery(query).map(Some),
            _ => Ok(None),
        }
    }

    /// Every collation that is accepted orders as `C` does.
    fn collated(&mut self, value: &ast::Expr) -> Result<Expr> {
        let value = self.expr(value)?;
        if !matches!(value.ty.base().category(), Category::String | Category::Unknown) {
            bail!(DATATYPE_MISMATCH, "collations are not supported by type {}", value.ty);
        }
        Ok(value)
    }

    fn explicit_cast(&mut self, value: &ast::Expr, to: &ast::TypeName) -> Result<Expr> {
        let to = self.column_type(to)?;
        let value = match value {
            ast::Expr::Array(items) if to.ty.element().is_some() => {
                self.array(items, Some(to.ty))?
            }
            _ => self.expr(value)?,
        };
        self.cast(value, to, CastContext::Explicit)
    }

    fn connective(&mut self, op: Op, terms: &[ast::Expr], name: &str) -> Result<Expr> {
        let terms = terms.iter().map(|term| self.condition(term, name));
        Ok(Expr::boolean(op, terms.collect::<Result<_>>()?))
    }

    /// Lets `body` use a value many times while it is evaluated once. Plain values are just
    /// copied, which leaves columns visible to the planner.
    fn sharing(
        &mut self,
        value: Expr,
        body: impl FnOnce(&mut Self, Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        if value.unlabelled().args.is_empty() && !value.is_volatile() {
            return body(self, value);
        }
        let body = body(self, Expr::leaf(Op::Shared, value.ty))?;
        let ty = body.ty;
        Ok(Expr::new(Op::Let, vec![value, body], ty))
    }

    fn is_distinct(&mut self, left: &ast::Expr, right: &ast::Expr) -> Result<Expr> {
        use ast::Expr::{Literal as Constant, Row};
        match (left, right) {
            (Row(left), Row(right)) => self.rows_are_distinct(left, right),
            // This needs no equality operator.
            (Constant(Literal::Null), value) | (value, Constant(Literal::Null)) => {
                let value = self.expr(value).and_then(|value| self.typed(value))?;
                Ok(value.null_test().negate())
            }
            _ => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.distinct_from(left, right)
            }
        }
    }

    pub(super) fn distinct_from(&mut self, left: Expr, right: Expr) -> Result<Expr> {
        let equal = resolve_operator("=", Some(left.ty), right.ty)?;
        let args = self.coerce_all(vec![left, right], equal.arguments())?;
        Ok(Expr::boolean(Op::Distinct(equal), args))
    }

    fn between(
        &mut self,
        value: &ast::Expr,
        low: &ast::Expr,
        high: &ast::Expr,
        symmetric: bool,
    ) -> Result<Expr> {
        if matches!(value, ast::Expr::Row(_)) && !symmetric {
            self.count_relation()?;
            let above = self.operator(">=", Some(value), low)?;
            return Ok(Expr::boolean(
                Op::And,
                vec![above, self.operator("<=", Some(value), high)?],
            ));
        }
        let value = self.expr(value)?;
        self.sharing(value, |binder, value| {
            let mut within = |low, high| -> Result<Expr> {
                let (low, high) = (binder.expr(low)?, binder.expr(high)?);
                let above = binder.binary(value.clone(), ">=", low)?;
                Ok(Expr::boolean(Op::And, vec![above, binder.binary(value.clone(), "<=", high)?]))
            };
            if !symmetric {
                return within(low, high);
            }
            let either = vec![within(low, high)?, within(high, low)?];
            // The bounds are bound twice, so nesting in them would grow exponentially.
            binder.count_relation()?;
            Ok(Expr::boolean(Op::Or, either))
        })
    }

    fn in_list(&mut self, value: &ast::Expr, items: &[ast::Expr]) -> Result<Expr> {
        let (mut value, mut items) = (self.expr(value)?, self.exprs(items)?);
        let types = [value.ty].into_iter().chain(items.iter().map(|item| item.ty));
        if items.len() > 1
            && items.iter().all(|item| item.reads_only(|_| false))
            && let Ok(ty) = common_type("IN", types)
        {
            items = items.into_iter().map(|item| self.coerce(item, ty)).collect::<Result<_>>()?;
            let equal = resolve_operator("=", Some(value.ty), ty)?;
            let is_long = items.len() > MAX_ALTERNATIVES
                && ty.element().is_none()
                && ty.array_of().exists()
                && !items.iter().any(Expr::is_volatile);
            if let [left, right] = *equal.arguments()
                && equal.comparison().is_some()
                && (is_long || items.iter().all(|item| item.as_constant().is_some()))
            {
                value = self.coerce(value, left)?;
                items = items.into_iter().map(|i| self.coerce(i, right)).collect::<Result<_>>()?;
                if let Some(mut sorted) = constants(&items) {
                    sorted.sort_by(|a, b| right.compare(a.as_ref(), b.as_ref()));
                    let sorted = sorted.into_iter().map(|item| Expr::constant(item, right));
                    return Ok(Expr::boolean(Op::In, [value].into_iter().chain(sorted).collect()));
                }
                if is_long {
                    let array = Expr::new(Op::Array(ArrayOp::Construct), items, right.array_of());
                    let any = ArrayOp::Quantify { operator: equal, all: false };
                    return Ok(Expr::boolean(Op::Array(any), vec![value, array]));
                }
            }
        }
        self.sharing(value, |binder, value| {
            let tests = items.into_iter().map(|item| binder.binary(value.clone(), "=", item));
            Ok(Expr::boolean(Op::Or, tests.collect::<Result<_>>()?))
        })
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        arms: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let bind = |binder: &mut Self, operand: Option<Expr>| {
            let (mut conditions, mut results) = (Vec::new(), Vec::new());
            for (when, then) in arms {
                let when = binder.expr(when)?;
                conditions.push(match &operand {
                    Some(operand) => binder.binary(operand.clone(), "=", when)?,
                    None => binder.require(when, Type::Bool, "CASE/WHEN")?,
                });
                results.push(binder.expr(then)?);
            }
            // PostgreSQL lets the ELSE branch lead in choosing the type.
            results
                .insert(0, binder.expr(otherwise.unwrap_or(&ast::Expr::Literal(Literal::Null)))?);
            let (mut results, ty) = binder.unify(results, "CASE")?;
            let otherwise = results.remove(0);
            let arms = conditions.into_iter().zip(results).flat_map(<[Expr; 2]>::from);
            Ok(Expr::new(Op::Case, arms.chain([otherwise]).collect(), ty))
        };
        let Some(operand) = operand else { return bind(self, None) };
        let operand = self.expr(operand).and_then(|operand| self.typed(operand))?;
        self.sharing(operand, |binder, operand| bind(binder, Some(operand)))
    }

    pub(super) fn coalesce(&mut self, args: Vec<Expr>) -> Result<Expr> {
        let (args, ty) = self.unify(args, "COALESCE")?;
        Ok(Expr::new(Op::Coalesce, args, ty))
    }

    fn null_if(&mut self, left: &ast::Expr, right: &ast::Expr) -> Result<Expr> {
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        let equal = resolve_operator("=", Some(left.ty), right.ty)?;
        let ty = equal.arguments()[0];
        let left = self.coerce(left, ty)?;
        self.sharing(left, |binder, left| {
            let same = binder.apply(equal, vec![left.clone(), right])?;
            Ok(Expr::new(Op::Case, vec![same, Expr::constant(Value::Null, ty), left], ty))
        })
    }
}

fn literal(literal: &Literal) -> Result<Expr> {
    Ok(match literal {
        Literal::Null => Expr::constant(Value::Null, Type::Unknown),
        Literal::Bool(value) => Expr::constant(*value, Type::Bool),
        Literal::Integer(value) => Expr::constant(*value, Type::Int4),
        Literal::String(text) => Expr::constant(text.as_str(), Type::Unknown),
        Literal::Number(text) => {
            let (ty, value) = Value::number_literal(text)?;
            Expr::constant(value, ty)
        }
    })
}

fn constants(exprs: &[Expr]) -> Option<Vec<Value>> {
    exprs.iter().map(|expr| expr.as_constant().cloned()).collect()
}

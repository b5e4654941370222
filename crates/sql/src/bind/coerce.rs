//! Casts, parameter inference and constant folding.

use deadpan_types::{
    Cast, CastContext, Column, ColumnType, Function, Result, Type, Typmod, Volatility, bail,
    common_type, error, resolve_operator,
};

use super::Binder;
use crate::{
    catalog::TableColumn,
    expr::{Expr, Op},
};

impl Binder<'_> {
    /// `None` if there is no such cast.
    fn try_cast(
        &mut self,
        mut expr: Expr,
        to: ColumnType,
        how: CastContext,
    ) -> Result<Option<Expr>> {
        if let (Op::Parameter(i), Type::Unknown) = (&expr.op, expr.ty) {
            let inferred = &mut self.parameters[*i];
            if ![Type::Unknown, to.ty].contains(inferred) {
                bail!(AMBIGUOUS_PARAMETER, "inconsistent types deduced for parameter ${}", i + 1);
            }
            (*inferred, expr.ty) = (to.ty, to.ty);
        }
        if expr.ty == to.ty && to.typmod == Typmod::NONE {
            return Ok(Some(expr));
        }
        let Some(cast) = Cast::find(expr.ty, to, how) else { return Ok(None) };
        if let Some(value) = expr.as_constant() {
            let is_literal = expr.ty == Type::Unknown;
            if is_literal || cast.volatility() == Volatility::Immutable {
                match cast.apply_value(value.as_ref(), &self.context) {
                    Ok(value) => return Ok(Some(Expr::constant(value, to.ty))),
                    Err(error) if is_literal => return Err(error),
                    // It may be in a branch that is never taken.
                    Err(_) => {}
                }
            }
        }
        Ok(Some(Expr::new(Op::Cast(cast), vec![expr], to.ty)))
    }

    pub(super) fn cast(&mut self, expr: Expr, to: ColumnType, how: CastContext) -> Result<Expr> {
        let from = expr.ty;
        let cast = self.try_cast(expr, to, how)?;
        cast.ok_or_else(|| error!(CANNOT_COERCE, "cannot cast type {from} to {}", to.ty))
    }

    pub(super) fn coerce(&mut self, expr: Expr, to: Type) -> Result<Expr> {
        self.cast(expr, to.into(), CastContext::Implicit)
    }

    /// Gives a literal or parameter that nothing has typed the type `text`.
    pub(super) fn typed(&mut self, expr: Expr) -> Result<Expr> {
        if expr.ty == Type::Unknown { self.coerce(expr, Type::Text) } else { Ok(expr) }
    }

    /// For an argument of `construct`, which takes one type only.
    pub(super) fn require(&mut self, expr: Expr, to: Type, construct: &str) -> Result<Expr> {
        let from = expr.ty;
        self.try_cast(expr, to.into(), CastContext::Assignment)?.ok_or_else(|| {
            error!(DATATYPE_MISMATCH, "argument of {construct} must be type {to}, not type {from}")
        })
    }

    pub(super) fn assign(&mut self, expr: Expr, column: &TableColumn) -> Result<Expr> {
        let (from, name, to) = (expr.ty, &column.name, column.ty.ty);
        self.try_cast(expr, column.ty, CastContext::Assignment)?.ok_or_else(|| {
            error!(
                DATATYPE_MISMATCH,
                "column \"{name}\" is of type {to} but expression is of type {from}"
            )
            .with_hint("You will need to rewrite or cast the expression.")
        })
    }

    /// Brings the expressions to their common type.
    pub(super) fn unify(&mut self, exprs: Vec<Expr>, construct: &str) -> Result<(Vec<Expr>, Type)> {
        let ty = common_type(construct, exprs.iter().map(|expr| expr.ty))?;
        Ok((exprs.into_iter().map(|expr| self.coerce(expr, ty)).collect::<Result<_>>()?, ty))
    }

    pub(super) fn coerce_all(&mut self, args: Vec<Expr>, types: &[Type]) -> Result<Vec<Expr>> {
        args.into_iter().zip(types).map(|(arg, &ty)| self.coerce(arg, ty)).collect()
    }

    pub(super) fn apply(&mut self, function: Function, args: Vec<Expr>) -> Result<Expr> {
        let (args, ty) = (self.coerce_all(args, function.arguments())?, function.result());
        let constant = |arg: &Expr| Some(Column::constant(arg.ty, arg.as_constant()?.clone(), 1));
        if function.volatility() == Volatility::Immutable
            && let Some(constants) = args.iter().map(constant).collect::<Option<Vec<_>>>()
            && let Ok(result) = function.call(&constants, 1, &self.context)
        {
            return Ok(Expr::constant(result.value(0), ty));
        }
        Ok(Expr::new(Op::Call(function), args, ty))
    }

    pub(super) fn binary(&mut self, left: Expr, operator: &str, right: Expr) -> Result<Expr> {
        self.apply(resolve_operator(operator, Some(left.ty), right.ty)?, vec![left, right])
    }
}

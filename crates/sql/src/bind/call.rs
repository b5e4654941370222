//! Calls of functions: what kind each is, and which argument goes where.

use deadpan_syntax::ast;
use deadpan_types::{
    CastContext, ColumnType, Error, Result, Routine, SqlState, Type, array, bail, error,
    is_aggregate, named_parameters, resolve_function,
};

use super::{Binder, window::window_function};
use crate::{
    expr::{ArrayOp, Expr, Op},
    routines::Routine as SessionRoutine,
};

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &ast::Call) -> Result<Expr> {
        let name = &call.name;
        match &call.over {
            Some(over) => return self.window_call(call, over),
            None if is_aggregate(name) => return self.aggregate_call(call),
            None if window_function(name).is_none() => {}
            None if call.within_group => {
                return Err(Error::unsupported("a hypothetical-set aggregate"));
            }
            None => bail!(WRONG_OBJECT_TYPE, "window function {name} requires an OVER clause"),
        }
        let args = self.arguments(call)?;
        let value = self.function_or_cast(name, args)?;
        if call.star || call.distinct || call.filter.is_some() || !call.order_by.is_empty() {
            bail!(WRONG_OBJECT_TYPE, "{name} is not an aggregate function");
        }
        Ok(value)
    }

    /// In the order of the function's parameters.
    fn arguments(&mut self, call: &ast::Call) -> Result<Vec<Expr>> {
        let mut args = self.exprs(&call.arguments)?;
        if call.variadic {
            let array = match args.pop() {
                Some(literal) if literal.ty == Type::Unknown => {
                    Some(self.coerce(literal, Type::Text.array_of())?)
                }
                typed => typed,
            };
            let items = array.and_then(array_items);
            args.extend(
                items.ok_or_else(|| {
                    Error::unsupported("VARIADIC with an array of unknown length")
                })?,
            );
        }
        if call.argument_names.is_empty() {
            return Ok(args);
        }
        let undefined =
            || error!(UNDEFINED_FUNCTION, "function {} has no such parameters", call.name);
        let values = args.split_off(args.len().saturating_sub(call.argument_names.len()));
        let mut named: Vec<_> = call.argument_names.iter().zip(values).collect();
        for &(parameter, default) in named_parameters(&call.name).iter().skip(args.len()) {
            args.push(match named.iter().position(|(name, _)| *name == parameter) {
                Some(given) => named.remove(given).1,
                None => Expr::constant(default.ok_or_else(undefined)?, Type::Unknown),
            });
        }
        if named.is_empty() { Ok(args) } else { Err(undefined()) }
    }

    /// A type's name can be called to cast to it.
    fn function_or_cast(&mut self, name: &str, mut args: Vec<Expr>) -> Result<Expr> {
        let (1, Ok(ty)) = (args.len(), Type::from_name(name)) else {
            return self.function(name, args);
        };
        match self.function(name, args.clone()) {
            Err(error) if error.code == SqlState::UNDEFINED_FUNCTION => {
                let cast = self.cast(args.remove(0), ty.into(), CastContext::Explicit);
                cast.map_err(|own| if own.code == SqlState::CANNOT_COERCE { error } else { own })
            }
            called => called,
        }
    }

    pub(super) fn function(&mut self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        if let Some(routine) = SessionRoutine::find(name, &types) {
            let args = self.coerce_all(args, routine.arguments)?;
            return Ok(Expr::new(Op::Routine(routine), args, routine.result));
        }
        match (name, &args[..]) {
            ("pg_typeof", [value]) => Ok(Expr::constant(i64::from(value.ty.oid()), Type::Regtype)),
            _ => match resolve_function(name, &types)? {
                Routine::Scalar(function) => self.apply(function, args),
                Routine::Set(function) => self.expand(function, args),
                Routine::Aggregate(_) => {
                    bail!(WRONG_OBJECT_TYPE, "{name} is an aggregate function")
                }
            },
        }
    }

    pub fn keyword(&mut self, name: &str, precision: Option<i32>) -> Result<Expr> {
        let (function, ty) = match name {
            "current_catalog" => ("current_database", Type::Name),
            "current_role" | "user" => ("current_user", Type::Name),
            "current_date" => ("now", Type::Date),
            "current_timestamp" => ("now", Type::Timestamptz),
            "localtimestamp" => ("now", Type::Timestamp),
            "current_time" => ("now", Type::Timetz),
            "localtime" => ("now", Type::Time),
            _ => (name, Type::Name),
        };
        let value = self.function(function, Vec::new())?;
        let ty = ColumnType::new(ty, ty.typmod(precision.as_slice())?);
        self.cast(value, ty, CastContext::Explicit)
    }
}

/// The elements of a one-dimensional array that is written out.
fn array_items(array: Expr) -> Option<Vec<Expr>> {
    let element = array.ty.element()?;
    match array.op {
        Op::Array(ArrayOp::Construct) if array.args.iter().all(|item| item.ty == element) => {
            Some(array.args)
        }
        Op::Constant(value) if !value.is_null() => {
            let items = array::elements(array.ty, value.as_ref());
            Some(items.iter().map(|item| Expr::constant(item, element)).collect())
        }
        _ => None,
    }
}

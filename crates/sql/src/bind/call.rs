//! Calls of scalar, aggregate and set-returning functions.

use deadpan_syntax::ast;
use deadpan_types::{
    Aggregate, CastContext, ColumnType, Error, Result, Routine, SetFunction, Type, bail,
    is_aggregate, resolve_function,
};

use super::{Binder, require_order};
use crate::{
    expr::{ColumnId, ColumnSet, Expr, Op},
    logical::{AggregateCall, Rel},
    routines::Routine as SessionRoutine,
};

/// A call of a set-returning function.
#[derive(PartialEq)]
pub struct Expansion {
    pub function: SetFunction,
    pub args: Vec<Expr>,
    pub column: ColumnId,
}

impl Expansion {
    pub fn over(self, input: Rel) -> Rel {
        let Expansion { function, args, column } = self;
        Rel::Expand { input: Box::new(input), function, args, column }
    }
}

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &ast::Call) -> Result<Expr> {
        if is_aggregate(&call.name) {
            return self.aggregate_call(call);
        }
        if call.star || call.distinct || call.filter.is_some() {
            bail!(WRONG_OBJECT_TYPE, "{} is not an aggregate function", call.name);
        }
        let args = self.exprs(&call.arguments)?;
        self.function(&call.name, args)
    }

    pub(super) fn function(&mut self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        if let Some(routine) = SessionRoutine::find(name, &types) {
            let args = self.coerce_all(args, routine.arguments)?;
            return Ok(Expr::new(Op::Routine(routine), args, routine.result));
        }
        match (name, &args[..]) {
            ("current_schema", []) => Ok(Expr::constant("public", Type::Name)),
            ("pg_typeof", [value]) => Ok(Expr::constant(value.ty.to_string().as_str(), Type::Text)),
            _ => match resolve(name, &args)? {
                Routine::Scalar(function) => self.apply(function, args),
                Routine::Set(function) => self.expand(function, args),
                Routine::Aggregate(_) => {
                    bail!(WRONG_OBJECT_TYPE, "{name} is an aggregate function")
                }
            },
        }
    }

    pub(super) fn keyword(&mut self, name: &str, precision: Option<i32>) -> Result<Expr> {
        let (function, ty) = match name {
            "current_catalog" => ("current_database", Type::Name),
            "current_role" | "user" => ("current_user", Type::Name),
            "current_date" => ("now", Type::Date),
            "current_timestamp" => ("now", Type::Timestamptz),
            "localtimestamp" => ("now", Type::Timestamp),
            "localtime" => ("now", Type::Time),
            _ => (name, Type::Name),
        };
        let value = self.function(function, Vec::new())?;
        let ty = ColumnType::new(ty, ty.typmod(precision.as_slice())?);
        self.cast(value, ty, CastContext::Explicit)
    }

    fn expand(&mut self, function: SetFunction, args: Vec<Expr>) -> Result<Expr> {
        if let Some(clause) = self.level().clause {
            bail!(FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in {clause}");
        }
        let args = self.coerce_all(args, function.arguments())?;
        let column = match &self.level().expansion {
            Some(same) if same.function == function && same.args == args => same.column,
            Some(_) => return Err(Error::unsupported("more than one set-returning function")),
            None => self.new_column(function.name(), function.result()),
        };
        self.level().expansion = Some(Expansion { function, args, column });
        Ok(self.column(column))
    }

    fn aggregate_call(&mut self, call: &ast::Call) -> Result<Expr> {
        let (args, filter) = self.in_clause("an aggregate's arguments", |binder| {
            let filter = call.filter.as_ref().map(|filter| binder.condition(filter, "FILTER"));
            Ok((binder.exprs(&call.arguments)?, filter.transpose()?))
        })?;
        let mut read = ColumnSet::new();
        args.iter().chain(&filter).for_each(|expr| expr.add_columns_to(&mut read));
        if read.last().is_some_and(|&newest| newest < self.level().first_column) {
            return Err(Error::unsupported("an aggregate of an enclosing query's columns"));
        }
        if let Some(clause) = self.level().clause {
            bail!(GROUPING_ERROR, "aggregate functions are not allowed in {clause}");
        }
        let function = aggregate(&call.name, &args)?;
        if args.is_empty() && !call.star {
            bail!(
                WRONG_OBJECT_TYPE,
                "{}(*) must be used to call a parameterless aggregate function",
                call.name
            );
        }
        let args = self.coerce_all(args, function.arguments())?;
        if call.distinct {
            args.iter().try_for_each(|arg| require_order(arg.ty))?;
        }
        let call = AggregateCall { function, args, distinct: call.distinct, filter };
        let column = match self.level().aggregates.iter().find(|(_, known)| *known == call) {
            Some(&(column, _)) => column,
            None => {
                let column = self.new_column(call.function.name(), call.function.result());
                self.level().aggregates.push((column, call));
                column
            }
        };
        Ok(self.column(column))
    }
}

fn resolve(name: &str, args: &[Expr]) -> Result<Routine> {
    resolve_function(name, &args.iter().map(|arg| arg.ty).collect::<Vec<_>>())
}

pub fn aggregate(name: &str, args: &[Expr]) -> Result<Aggregate> {
    match resolve(name, args)? {
        Routine::Aggregate(function) => Ok(function),
        _ => bail!(WRONG_OBJECT_TYPE, "{name} is not an aggregate function"),
    }
}

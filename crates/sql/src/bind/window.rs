//! Window definitions, and calls of window functions.

use deadpan_syntax::ast::{self, Over};
use deadpan_types::{
    CastContext, Error, Result, SqlState, Type, Value, bail, common_type, error, is_aggregate,
    key::SortOrder,
};

use super::{Binder, require_order};
use crate::{
    expr::{ColumnId, Expr},
    logical::{Frame, FrameBound, FrameUnit, Rel, WindowCall, WindowFunction},
};

const FUNCTIONS: [(&str, WindowFunction); 11] = [
    ("row_number", WindowFunction::RowNumber),
    ("rank", WindowFunction::Rank),
    ("dense_rank", WindowFunction::DenseRank),
    ("percent_rank", WindowFunction::PercentRank),
    ("cume_dist", WindowFunction::CumeDist),
    ("ntile", WindowFunction::Ntile),
    ("lag", WindowFunction::Lag),
    ("lead", WindowFunction::Lead),
    ("first_value", WindowFunction::FirstValue),
    ("last_value", WindowFunction::LastValue),
    ("nth_value", WindowFunction::NthValue),
];

pub fn window_function(name: &str) -> Option<WindowFunction> {
    FUNCTIONS.into_iter().find_map(|(known, function)| (known == name).then_some(function))
}

#[derive(Clone)]
pub struct Definition {
    partition: Vec<Expr>,
    order: Vec<(Expr, SortOrder)>,
    frame: Option<Frame>,
}

/// The calls that share a partitioning and an order.
pub struct Window {
    partition: Vec<Expr>,
    order: Vec<(Expr, SortOrder)>,
    pub calls: Vec<(ColumnId, WindowCall)>,
}

impl Window {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.partition.iter_mut().chain(self.order.iter_mut().map(|key| &mut key.0));
        keys.chain(self.calls.iter_mut().flat_map(|call| call.1.exprs_mut()))
    }
}

impl Binder<'_> {
    /// The WINDOW clause.
    pub(super) fn name_windows(&mut self, windows: &[(String, ast::Window)]) -> Result<()> {
        for (name, window) in windows {
            self.count_relation()?;
            if self.named_window(name).is_ok() {
                bail!(WINDOWING_ERROR, "window \"{name}\" is already defined");
            }
            let definition = self.definition(window)?;
            self.level().named_windows.push((name.clone(), definition));
        }
        Ok(())
    }

    fn named_window(&mut self, name: &str) -> Result<Definition> {
        let found = self.level().named_windows.iter().find(|known| known.0 == name);
        let found = found.map(|known| known.1.clone());
        found.ok_or_else(|| error!(UNDEFINED_OBJECT, "window \"{name}\" does not exist"))
    }

    fn definition(&mut self, window: &ast::Window) -> Result<Definition> {
        let (mut partition, mut order) = self.without_windows("window definitions", |binder| {
            let partition = binder.exprs(&window.partition_by)?;
            let partition = partition.into_iter().map(|key| binder.typed(key));
            Ok((partition.collect::<Result<Vec<_>>>()?, binder.sort_keys(&window.order_by)?))
        })?;
        partition.iter().try_for_each(|key| require_order(key.ty))?;
        if let Some(name) = &window.base {
            let base = self.named_window(name)?;
            if !partition.is_empty() || !order.is_empty() && !base.order.is_empty() {
                bail!(WINDOWING_ERROR, "cannot override a clause of window \"{name}\"");
            }
            if base.frame.is_some() {
                bail!(
                    WINDOWING_ERROR,
                    "cannot copy window \"{name}\" because it has a frame clause"
                );
            }
            partition = base.partition;
            order.extend(base.order);
        }
        let frame = window.frame.as_ref().map(|frame| self.frame(frame, &order)).transpose()?;
        Ok(Definition { partition, order, frame })
    }

    fn frame(&mut self, frame: &ast::Frame, order: &[(Expr, SortOrder)]) -> Result<Frame> {
        let (unit, exclusion) = (frame.unit, frame.exclusion);
        if unit == FrameUnit::Groups && order.is_empty() {
            bail!(WINDOWING_ERROR, "GROUPS mode requires an ORDER BY clause");
        }
        let start = self.frame_bound(&frame.start, unit, order)?;
        Ok(Frame { unit, start, end: self.frame_bound(&frame.end, unit, order)?, exclusion })
    }

    fn frame_bound(
        &mut self,
        bound: &ast::FrameBound,
        unit: FrameUnit,
        order: &[(Expr, SortOrder)],
    ) -> Result<FrameBound> {
        let (offset, following) = match bound {
            ast::FrameBound::Unbounded => return Ok(FrameBound::Unbounded),
            ast::FrameBound::CurrentRow => return Ok(FrameBound::CurrentRow),
            ast::FrameBound::Preceding(offset) => (offset, false),
            ast::FrameBound::Following(offset) => (offset, true),
        };
        let offset = self.in_clause("a window frame", |binder| binder.expr(offset))?;
        let first = self.level().first_column;
        if !offset.reads_only(|id| self.is_outer(id, first)) {
            bail!(INVALID_COLUMN_REFERENCE, "a frame's offset must not contain variables");
        }
        if unit != FrameUnit::Range {
            let offset = self.require(offset, Type::Int8, "ROWS or GROUPS")?;
            return Ok(FrameBound::Offset { offset, following, range: Vec::new() });
        }
        let [(key, order)] = order else {
            bail!(WINDOWING_ERROR, "RANGE with an offset requires exactly one ORDER BY column");
        };
        // The key is moved in a type where that neither overflows nor wraps around.
        let (wide, offset_type) = match key.ty {
            ty if ty.is_integer() => (Type::Numeric, Type::Int8),
            Type::Numeric => (Type::Numeric, Type::Numeric),
            Type::Float4 | Type::Float8 => (Type::Float8, Type::Float8),
            Type::Date | Type::Timestamp => (Type::Timestamp, Type::Interval),
            Type::Timestamptz => (Type::Timestamptz, Type::Interval),
            Type::Time | Type::Interval => (Type::Interval, Type::Interval),
            ty => return Err(Error::unsupported(format!("RANGE with an offset on type {ty}"))),
        };
        let given = offset.ty;
        if common_type("RANGE", [offset_type, given]) != Ok(offset_type) {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "RANGE on type {} with an offset of type {given} is not supported",
                key.ty
            );
        }
        let offset = self.coerce(offset, offset_type)?;
        let key = self.cast(key.clone(), wide.into(), CastContext::Explicit)?;
        let operator = if following == order.descending { "-" } else { "+" };
        let moved = self.binary(key.clone(), operator, offset.clone())?;
        Ok(FrameBound::Offset { offset, following, range: vec![key, moved] })
    }

    pub(super) fn window_call(&mut self, call: &ast::Call, over: &Over) -> Result<Expr> {
        if let Some(clause) = self.level().restriction() {
            let error = error!(WINDOWING_ERROR, "window functions are not allowed in {clause}");
            if clause == "an aggregate's arguments" {
                bail!(GROUPING_ERROR, "{error}");
            }
            return Err(error);
        }
        if call.distinct || !call.order_by.is_empty() {
            return Err(Error::unsupported("DISTINCT or an ordering in a window function's call"));
        }
        let args =
            self.without_windows("a window function's arguments", |b| b.exprs(&call.arguments))?;
        let filter = call
            .filter
            .as_ref()
            .map(|filter| self.in_clause("FILTER", |b| b.condition(filter, "FILTER")));
        let filter = filter.transpose()?;
        let (function, mut args, ty) = self.resolve_window_function(call, args)?;
        if let Some(filter) = filter.as_ref().filter(|filter| !filter.is_volatile()) {
            for arg in args.iter_mut().filter(|arg| !arg.cannot_fail()) {
                *arg = arg.clone().only_if(filter.clone());
            }
        }
        let Definition { partition, order, frame } = match over {
            Over::Named(name) => self.named_window(name)?,
            Over::Window(window) => self.definition(window)?,
        };
        let bound = WindowCall { function, args, filter, frame: frame.unwrap_or(Frame::DEFAULT) };
        let is_same = |known: &Window| known.partition == partition && known.order == order;
        let position = match self.level().windows.iter().position(is_same) {
            Some(position) => position,
            None => {
                self.count_relation()?;
                self.level().windows.push(Window { partition, order, calls: Vec::new() });
                self.level().windows.len() - 1
            }
        };
        let known = self.level().windows[position].calls.iter().find(|known| known.1 == bound);
        let column = known.map(|known| known.0).unwrap_or_else(|| {
            let column = self.new_column(&call.name, ty);
            self.level().windows[position].calls.push((column, bound));
            column
        });
        Ok(self.column(column))
    }

    fn resolve_window_function(
        &mut self,
        call: &ast::Call,
        mut args: Vec<Expr>,
    ) -> Result<(WindowFunction, Vec<Expr>, Type)> {
        use WindowFunction::*;
        let name = &call.name;
        let Some(function) = window_function(name) else {
            if !is_aggregate(name) {
                self.function(name, args)?;
                bail!(
                    WRONG_OBJECT_TYPE,
                    "{name} is not a window function nor an aggregate function"
                );
            }
            let (function, args) = self.resolve_aggregate(call, args)?;
            let ty = function.result();
            return Ok((Aggregate(function), args, ty));
        };
        if call.filter.is_some() {
            return Err(Error::unsupported(
                "FILTER for a window function that is not an aggregate",
            ));
        }
        let given: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        let undefined = || {
            let types: Vec<_> = given.iter().map(Type::to_string).collect();
            error!(UNDEFINED_FUNCTION, "function {name}({}) does not exist", types.join(", "))
        };
        let (parameters, ty) = match (&function, &given[..]) {
            (RowNumber | Rank | DenseRank, []) => (vec![], Type::Int8),
            (PercentRank | CumeDist, []) => (vec![], Type::Float8),
            (Ntile, [_]) => (vec![Type::Int4], Type::Int4),
            (Lag | Lead, &[value, _, default]) => {
                let ty = common_type(name, [value, default]).map_err(|_| undefined())?;
                (vec![ty, Type::Int4, ty], ty)
            }
            (Lag | Lead | FirstValue | LastValue | NthValue, [Type::Unknown, ..]) => {
                bail!(
                    DATATYPE_MISMATCH,
                    "could not determine polymorphic type because input has type unknown"
                )
            }
            (Lag | Lead, &[ty] | &[ty, _]) => {
                args.resize(2, Expr::constant(1, Type::Int4));
                args.push(Expr::constant(Value::Null, ty));
                (vec![ty, Type::Int4, ty], ty)
            }
            (FirstValue | LastValue, &[ty]) => (vec![ty], ty),
            (NthValue, &[ty, _]) => (vec![ty, Type::Int4], ty),
            _ => return Err(undefined()),
        };
        match self.coerce_all(args, &parameters) {
            Ok(args) if call.argument_names.is_empty() && !call.variadic => {
                Ok((function, args, ty))
            }
            Err(error) if error.code != SqlState::CANNOT_COERCE => Err(error),
            _ => Err(undefined()),
        }
    }

    /// `first` is the query's first column.
    pub(super) fn stack_windows(
        &mut self,
        mut rel: Rel,
        windows: Vec<Window>,
        first: ColumnId,
    ) -> Rel {
        for Window { partition, order, calls } in windows {
            let mut computed = Vec::new();
            let mut column = |key| self.materialize(key, "?column?", first, &mut computed);
            let partition = partition.into_iter().map(&mut column).collect();
            let order = order.into_iter().map(|(key, order)| (column(key), order)).collect();
            rel = Rel::Window { input: Box::new(rel.map(computed)), partition, order, calls };
        }
        rel
    }
}

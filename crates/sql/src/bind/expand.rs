//! Set-returning functions, in a select list or in FROM.

use deadpan_syntax::ast;
use deadpan_types::{ColumnType, Error, Result, SetFunction, Type, bail};

use super::{
    Binder,
    from::aliased,
    naming::column_name,
    row::RecordField,
    scope::{Scope, ScopeColumn, ScopeTable},
};
use crate::{
    expr::{ColumnId, Expr},
    logical::{Expansion, Rel},
};

/// Calls run in step with each other, after those whose results they take.
pub fn expanded(mut rel: Rel, mut pending: Vec<Expansion>) -> Rel {
    while !pending.is_empty() {
        let columns: Vec<_> = pending.iter().map(|call| call.column).collect();
        let is_ready = |call: &mut Expansion| {
            call.args.iter().all(|arg| arg.reads_only(|id| !columns.contains(&id)))
        };
        let calls = pending.extract_if(.., is_ready).collect();
        rel = Rel::Expand { input: Box::new(rel), calls, ordinality: None };
    }
    rel
}

impl Binder<'_> {
    pub(super) fn expand(&mut self, function: SetFunction, args: Vec<Expr>) -> Result<Expr> {
        if let Some(clause) = self.level().restriction().filter(|&clause| clause != "GROUP BY") {
            bail!(FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in {clause}");
        }
        let args = self.coerce_all(args, function.arguments())?;
        let is_same = |known: &&Expansion| known.function == function && known.args == args;
        let is_repeatable = !args.iter().any(Expr::is_volatile);
        let known = self.level().expansions.iter().find(is_same).map(|known| known.column);
        let column = known.filter(|_| is_repeatable).unwrap_or_else(|| {
            let column = self.new_column(function.name(), function.result());
            self.note_fields(column, output_fields(&function));
            self.level().expansions.push(Expansion { function, args, column });
            column
        });
        Ok(self.column(column))
    }

    /// For a construct that evaluates its parts only on some condition.
    pub(super) fn refuse_sets(&mut self, expr: Expr, construct: &str) -> Result<Expr> {
        let sets = &self.level().expansions;
        if !sets.is_empty() && !expr.reads_only(|id| sets.iter().all(|set| set.column != id)) {
            bail!(FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in {construct}");
        }
        Ok(expr)
    }

    pub(super) fn functions_item(
        &mut self,
        functions: &[ast::TableFunction],
        ordinality: bool,
        alias: Option<&ast::Alias>,
    ) -> Result<(Rel, Scope)> {
        let functions: Vec<_> = functions.iter().flat_map(split_unnest).collect();
        let name_of = |call| column_name(call).map_or("?column?", |(name, _)| name);
        let (first, mut calls, mut columns) = (self.next_column(), Vec::new(), Vec::new());
        for function in &functions {
            let (value, mut set) = self.table_function(function)?;
            let value = match &set {
                // Beside other calls, a plain function is a set of one.
                None if functions.len() > 1 || ordinality => {
                    let only;
                    (only, set) = self.singleton(value)?;
                    only
                }
                _ => value,
            };
            let own_name = set.as_ref().and_then(|set| set.function.columns().first());
            let name = match (own_name, alias) {
                (Some((name, _)), _) => name,
                (None, Some(alias)) if functions.len() == 1 => &alias.name,
                _ => name_of(&function.call),
            };
            match self.fields_of(&value) {
                Some(_) => columns.extend(self.all_fields(value)?),
                None => columns.push(ScopeColumn::new(name, value)),
            }
            calls.extend(set);
        }
        let ordinality = ordinality.then(|| self.new_column("ordinality", Type::Int8));
        columns.extend(ordinality.map(|id| ScopeColumn::new("ordinality", self.column(id))));
        let mut computed = Vec::new();
        for column in &mut columns {
            let id = self.materialize(column.expr.clone(), &column.name, first, &mut computed);
            column.expr = self.column(id);
        }
        let rel = match calls.is_empty() {
            true => Rel::unit(),
            false => Rel::Expand { input: Box::new(Rel::unit()), calls, ordinality },
        };
        let mut table = ScopeTable::new(name_of(&functions[0].call), columns);
        table.is_scalar = table.columns.len() == 1;
        Ok((rel.map(computed), aliased(table, alias)?))
    }

    /// The function's value, and its call if it returns a set.
    fn table_function(
        &mut self,
        function: &ast::TableFunction,
    ) -> Result<(Expr, Option<Expansion>)> {
        let (value, mut level) =
            self.in_level(Scope::default(), self.next_column(), None, |b| b.expr(&function.call))?;
        if !level.aggregates.is_empty() {
            bail!(GROUPING_ERROR, "aggregate functions are not allowed in functions in FROM");
        }
        if !level.windows.is_empty() {
            bail!(WINDOWING_ERROR, "window functions are not allowed in functions in FROM");
        }
        let mut set = level.expansions.pop_if(|set| Some(set.column) == value.as_column());
        if !level.expansions.is_empty() {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "set-returning functions must appear at top level of FROM"
            );
        }
        match &mut set {
            Some(set) if set.function.needs_columns() && !function.columns.is_empty() => {
                let define = |(name, ty): &(String, _)| Ok((name.clone(), self.column_type(ty)?));
                let columns: Result<Vec<(String, ColumnType)>> =
                    function.columns.iter().map(define).collect();
                set.function = set.function.clone().with_columns(columns?);
                self.note_fields(set.column, output_fields(&set.function));
            }
            _ if !function.columns.is_empty()
                && value.ty == Type::Record
                && self.fields_of(&value).is_none() =>
            {
                return Err(Error::unsupported("a column definition list for this function"));
            }
            _ if !function.columns.is_empty() => {
                bail!(
                    SYNTAX_ERROR,
                    "a column definition list is only allowed for functions returning \"record\""
                );
            }
            _ if value.ty == Type::Record && self.fields_of(&value).is_none() => {
                bail!(
                    SYNTAX_ERROR,
                    "a column definition list is required for functions returning \"record\""
                );
            }
            _ => {}
        }
        Ok((self.typed(value)?, set))
    }

    /// The value on the first row of a set that has one row, and NULL after that.
    fn singleton(&mut self, value: Expr) -> Result<(Expr, Option<Expansion>)> {
        let one = Expr::constant(1, Type::Int4);
        let (row, mut level) = self.in_level(Scope::default(), ColumnId(0), None, |binder| {
            binder.function("generate_series", vec![one.clone(), one])
        })?;
        Ok((value.only_if(row.null_test().negate()), level.expansions.pop()))
    }
}

fn output_fields(function: &SetFunction) -> Option<Vec<RecordField>> {
    let field = |(name, ty): &(String, ColumnType)| RecordField::new(name, ty.ty, ty.typmod);
    let fields: Vec<_> = function.columns().iter().map(field).collect();
    (function.result() == Type::Record && !fields.is_empty()).then_some(fields)
}

/// In FROM, `unnest(a, b)` means `unnest(a), unnest(b)`.
pub fn split_unnest(function: &ast::TableFunction) -> Vec<ast::TableFunction> {
    match &function.call {
        ast::Expr::Call(call) if call.name == "unnest" && call.arguments.len() > 1 => {
            let alone = |array: &ast::Expr| {
                let call = ast::Call { arguments: vec![array.clone()], ..ast::Call::clone(call) };
                ast::TableFunction { call: ast::Expr::Call(Box::new(call)), ..function.clone() }
            };
            call.arguments.iter().map(alone).collect()
        }
        _ => vec![function.clone()],
    }
}

//! FROM clauses.

use deadpan_syntax::ast::{self, FromItem, JoinCondition};
use deadpan_types::{Error, Result, Typmod, bail, common_type};

use super::{
    Binder, BoundQuery,
    scope::{Scope, ScopeColumn, ScopeTable, find_column},
};
use crate::{
    expr::{ColumnId, Expr},
    logical::{JoinKind, Rel, TableRef},
};

impl Binder<'_> {
    /// Joins the items to `start`. `first` is the query's first column.
    pub(super) fn join_items(
        &mut self,
        mut joined: Option<(Rel, Scope)>,
        items: &[FromItem],
        first: ColumnId,
    ) -> Result<(Rel, Scope)> {
        for item in items {
            joined = Some(match joined {
                None => self.item(item, first)?,
                Some((left, scope)) => {
                    let (mut scope, right, right_scope) = self.item_after(scope, item, first)?;
                    scope.extend(right_scope)?;
                    (joined_to(left, JoinKind::Inner, right, Vec::new())?, scope)
                }
            });
        }
        Ok(joined.unwrap_or_else(|| (Rel::unit(), Scope::default())))
    }

    /// Binds an item that follows others, which a function or a LATERAL subquery can see.
    fn item_after(
        &mut self,
        before: Scope,
        item: &FromItem,
        first: ColumnId,
    ) -> Result<(Scope, Rel, Scope)> {
        if !is_lateral(item) {
            let (rel, scope) = self.item(item, first)?;
            return Ok((before, rel, scope));
        }
        let volatile_ctes = self.volatile_ctes;
        let ((rel, scope), level) =
            self.in_level(before, first, Some("FROM"), |binder| binder.item(item, first))?;
        if !matches!(item, FromItem::Function { .. }) {
            self.refuse_repeated_ctes(volatile_ctes)?;
        }
        Ok((level.scope, rel, scope))
    }

    fn item(&mut self, item: &FromItem, first: ColumnId) -> Result<(Rel, Scope)> {
        self.count_relation()?;
        match item {
            FromItem::Table { name, alias } => self.named_item(name, alias.as_ref()),
            FromItem::Subquery { query, alias, .. } => {
                let bound = self.query(query, &[])?;
                self.derived_item(bound, &alias.name, Some(alias))
            }
            FromItem::Function { call, alias } => self.function_item(call, alias.as_ref()),
            FromItem::Join(join) => self.nested(1, |binder| binder.join(join, first)),
        }
    }

    fn named_item(&mut self, name: &ast::Name, alias: Option<&ast::Alias>) -> Result<(Rel, Scope)> {
        if name.schema.is_none()
            && let Some(bound) = self.cte(&name.name)?
        {
            return self.derived_item(bound, &name.name, alias);
        }
        let table = self.table_ref(self.catalog.table(name)?);
        self.found.tables.push(table.table.clone());
        let scope = aliased(self.stored_table(&table, &name.name), alias)?;
        Ok((Rel::Scan(table), scope))
    }

    pub(super) fn stored_table(&self, table: &TableRef, name: &str) -> ScopeTable {
        let column = |(id, column): (ColumnId, &crate::catalog::TableColumn)| ScopeColumn {
            name: self.found.columns[id.0 as usize].0.clone(),
            expr: self.column(id),
            typmod: column.ty.typmod,
        };
        let columns = table.columns().into_iter().zip(&table.table.columns).map(column).collect();
        ScopeTable { name: name.into(), columns, stored: Some(table.clone()), nullable: false }
    }

    pub(super) fn derived_item(
        &self,
        bound: BoundQuery,
        name: &str,
        alias: Option<&ast::Alias>,
    ) -> Result<(Rel, Scope)> {
        let columns = bound.fields.into_iter().zip(bound.query.output).map(|(field, id)| {
            ScopeColumn { name: field.name.into(), expr: self.column(id), typmod: field.typmod }
        });
        let table = ScopeTable {
            name: name.into(),
            columns: columns.collect(),
            stored: None,
            nullable: false,
        };
        Ok((bound.query.rel, aliased(table, alias)?))
    }

    fn function_item(
        &mut self,
        call: &ast::Call,
        alias: Option<&ast::Alias>,
    ) -> Result<(Rel, Scope)> {
        let first = self.next_column();
        let (value, level) = self.in_level(Scope::default(), first, None, |b| b.call(call))?;
        if !level.aggregates.is_empty() {
            bail!(GROUPING_ERROR, "aggregate functions are not allowed in functions in FROM");
        }
        let name = alias.map_or(&call.name, |alias| &alias.name);
        let rel = level.expansion.map_or_else(Rel::unit, |expansion| expansion.over(Rel::unit()));
        let mut computed = Vec::new();
        let id = self.materialize(value, name, first, &mut computed);
        let column =
            ScopeColumn { name: name.as_str().into(), expr: self.column(id), typmod: Typmod::NONE };
        let table =
            ScopeTable { name: name.clone(), columns: vec![column], stored: None, nullable: false };
        Ok((rel.map(computed), aliased(table, alias)?))
    }

    fn join(&mut self, join: &ast::Join, first: ColumnId) -> Result<(Rel, Scope)> {
        let (left, scope) = self.item(&join.left, first)?;
        let (mut scope, right, mut right_scope) = self.item_after(scope, &join.right, first)?;
        let (kind, left_nullable, right_nullable) = match join.kind {
            ast::JoinKind::Inner => (JoinKind::Inner, false, false),
            ast::JoinKind::Left => (JoinKind::Left, false, true),
            ast::JoinKind::Right => (JoinKind::Right, true, false),
            ast::JoinKind::Full => (JoinKind::Full, true, true),
        };
        scope.tables.iter_mut().for_each(|table| table.nullable |= left_nullable);
        right_scope.tables.iter_mut().for_each(|table| table.nullable |= right_nullable);
        let shared = match &join.condition {
            JoinCondition::On(_) => Vec::new(),
            JoinCondition::Using(names) => names.clone(),
            JoinCondition::Natural => {
                let on_right = |name: &&str| right_scope.columns.iter().any(|c| *c.name == **name);
                scope.columns.iter().map(|c| &*c.name).filter(on_right).map(String::from).collect()
            }
        };
        let (mut merged, mut conditions) = (Vec::new(), Vec::new());
        for name in &shared {
            if merged.iter().any(|column: &ScopeColumn| *column.name == **name) {
                bail!(
                    DUPLICATE_COLUMN,
                    "column name \"{name}\" appears more than once in USING clause"
                );
            }
            let left = take_column(&mut scope, name, "left")?;
            let right = take_column(&mut right_scope, name, "right")?;
            merged.push(self.merged_column(kind, left.clone(), right.clone())?);
            conditions.push(self.binary(left.expr, "=", right.expr)?);
        }
        scope.columns.splice(0..0, merged);
        scope.extend(right_scope)?;
        if let JoinCondition::On(on) = &join.condition {
            let (on, level) = self
                .in_level(scope, first, Some("JOIN conditions"), |b| b.condition(on, "JOIN/ON"))?;
            (conditions, scope) = (on.conjuncts(), level.scope);
        }
        Ok((joined_to(left, kind, right, conditions)?, scope))
    }

    /// The one column that stands for both sides of a USING join.
    fn merged_column(
        &mut self,
        kind: JoinKind,
        left: ScopeColumn,
        right: ScopeColumn,
    ) -> Result<ScopeColumn> {
        let ty = common_type("JOIN/USING", [left.expr.ty, right.expr.ty])?;
        let same = left.expr.ty == right.expr.ty && left.typmod == right.typmod;
        let expr: Expr = match kind {
            JoinKind::Full => self.coalesce(vec![left.expr, right.expr])?,
            JoinKind::Right => self.coerce(right.expr, ty)?,
            JoinKind::Inner if left.expr.ty != ty && right.expr.ty == ty => right.expr,
            _ => self.coerce(left.expr, ty)?,
        };
        Ok(ScopeColumn {
            name: left.name,
            expr,
            typmod: if same { left.typmod } else { Typmod::NONE },
        })
    }
}

fn is_lateral(item: &FromItem) -> bool {
    match item {
        FromItem::Table { .. } => false,
        FromItem::Function { .. } => true,
        FromItem::Subquery { lateral, .. } => *lateral,
        FromItem::Join(join) => is_lateral(&join.left) || is_lateral(&join.right),
    }
}

/// A right side that reads the left's columns is stacked on it, in place of its own single row.
fn joined_to(left: Rel, kind: JoinKind, mut right: Rel, conditions: Vec<Expr>) -> Result<Rel> {
    fn single_row(rel: &mut Rel) -> Option<&mut Rel> {
        if matches!(rel, Rel::Values { columns, rows } if columns.is_empty() && rows.len() == 1) {
            return Some(rel);
        }
        match rel {
            Rel::Map { input, .. } | Rel::Expand { input, .. } | Rel::Filter { input, .. } => {
                single_row(input)
            }

            _ => None,
        }
    }
    let on_left = left.columns();
    if !right.any_expr(|expr| !expr.reads_only(|id| !on_left.contains(&id))) {
        return Ok(left.join(kind, right, conditions));
    }
    match single_row(&mut right).filter(|_| kind == JoinKind::Inner) {
        Some(row) => *row = left,
        None => {
            return Err(Error::unsupported("this form of lateral reference"));
        }
    }
    Ok(right.filter(conditions))
}

fn take_column(scope: &mut Scope, name: &str, side: &str) -> Result<ScopeColumn> {
    let Some(position) = find_column(&scope.columns, name)? else {
        bail!(
            UNDEFINED_COLUMN,
            "column \"{name}\" specified in USING clause does not exist in {side} table"
        );
    };
    Ok(scope.columns.remove(position))
}

fn aliased(mut table: ScopeTable, alias: Option<&ast::Alias>) -> Result<Scope> {
    if let Some(alias) = alias {
        check_alias(alias, table.columns.len())?;
        table.name.clone_from(&alias.name);
        for (column, name) in table.columns.iter_mut().zip(&alias.columns) {
            column.name = name.as_str().into();
        }
    }
    Ok(Scope::of(table))
}

pub fn check_alias(alias: &ast::Alias, available: usize) -> Result<()> {
    let (name, specified) = (&alias.name, alias.columns.len());
    if specified > available {
        bail!(
            INVALID_COLUMN_REFERENCE,
            "table \"{name}\" has {available} columns available but {specified} columns specified"
        );
    }
    Ok(())
}

//! FROM clauses.

use deadpan_syntax::ast::{self, FromItem, JoinCondition};
use deadpan_types::{Result, Type, Typmod, bail, common_type};
use hashbrown::HashMap;

use super::{
    Binder, BoundQuery,
    lock::Lockable,
    scope::{Scope, ScopeColumn, ScopeTable, find_column},
};
use crate::{
    catalog::Oid,
    change::IndexRules,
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
                    let right_first = self.next_column();
                    let (mut scope, right, right_scope) = self.item_after(scope, item, first)?;
                    scope.extend(right_scope)?;
                    (self.joined(left, JoinKind::Inner, right, right_first, Vec::new())?, scope)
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
        let ((rel, scope), level) =
            self.in_level(before, first, Some("FROM"), |binder| binder.item(item, first))?;
        Ok((level.scope, rel, scope))
    }

    fn item(&mut self, item: &FromItem, first: ColumnId) -> Result<(Rel, Scope)> {
        self.count_relation()?;
        match item {
            FromItem::Table { name, alias, location } => self
                .named_item(name, alias.as_ref())
                .map_err(|error| self.located(error, *location)),
            FromItem::Subquery { query, alias, .. } => {
                let bound = self.query(query, &[])?;
                self.derived_item(bound, &alias.name, Some(alias))
            }
            FromItem::Functions { functions, ordinality, alias } => {
                self.functions_item(functions, *ordinality, alias.as_ref())
            }
            FromItem::Join(join) => self.nested(1, |binder| binder.join(join, first)),
        }
    }

    fn named_item(&mut self, name: &ast::Name, alias: Option<&ast::Alias>) -> Result<(Rel, Scope)> {
        if name.schema.is_none()
            && let Some(bound) = self.cte(&name.name)?
        {
            let (rel, mut scope) = self.derived_item(bound, &name.name, alias)?;
            scope.tables[0].lockable = Lockable::Nothing;
            return Ok((rel, scope));
        }
        let (rel, mut table) = self.catalog_item(name)?;
        table.schema = name.schema.clone().or(table.schema);
        Ok((rel, aliased(table, alias)?))
    }

    /// The partial and expression indexes of the tables that the statement reads.
    pub fn special_indexes(&mut self) -> Result<HashMap<Oid, IndexRules>> {
        let mut rules = HashMap::new();
        for at in 0..self.found.tables.len() {
            let table = self.found.tables[at].clone();
            for index in table.indexes.iter().filter(|index| !index.is_plain()) {
                if !rules.contains_key(&index.oid) {
                    rules.insert(index.oid, self.index_rules(&table, index)?);
                }
            }
        }
        Ok(rules)
    }

    pub(super) fn stored_table(&self, table: &TableRef, name: &str) -> ScopeTable {
        let column = |(id, column): (ColumnId, &crate::catalog::TableColumn)| ScopeColumn {
            name: self.found.columns[id.0 as usize].0.clone(),
            expr: self.column(id),
            typmod: column.ty.typmod,
        };
        let columns = table.columns().into_iter().zip(&table.table.columns).map(column).collect();
        ScopeTable {
            schema: self.catalog.schema(table.table.parent).map(|schema| schema.name.clone()),
            stored: Some(table.clone()),
            lockable: Lockable::Tables(vec![table.clone()]),
            ..ScopeTable::new(name, columns)
        }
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
        let lockable = Lockable::of(&bound.query.rel);
        let table = ScopeTable { lockable, ..ScopeTable::new(name, columns.collect()) };
        Ok((bound.query.rel, aliased(table, alias)?))
    }

    /// For a side of an outer join that may be filled with NULLs.
    fn make_nullable(&mut self, rel: &mut Rel, scope: &mut Scope) {
        let mut marker = None;
        for table in scope.tables.iter_mut().filter(|table| table.present.is_none()) {
            table.present = Some(match &table.stored {
                Some(stored) => stored.key(),
                None => *marker.get_or_insert_with(|| self.new_column("present", Type::Bool)),
            });
        }
        let marker = marker.map(|id| (id, Expr::constant(true, Type::Bool)));
        rel.rewrite(|rel| rel.map(marker.into_iter().collect()));
    }

    fn join(&mut self, join: &ast::Join, first: ColumnId) -> Result<(Rel, Scope)> {
        let (mut left, scope) = self.item(&join.left, first)?;
        let right_first = self.next_column();
        let (mut scope, mut right, mut right_scope) = self.item_after(scope, &join.right, first)?;
        let kind = match join.kind {
            ast::JoinKind::Inner => JoinKind::Inner,
            ast::JoinKind::Left => JoinKind::Left,
            ast::JoinKind::Right => JoinKind::Right,
            ast::JoinKind::Full => JoinKind::Full,
        };
        if matches!(kind, JoinKind::Right | JoinKind::Full) {
            self.make_nullable(&mut left, &mut scope);
        }
        if matches!(kind, JoinKind::Left | JoinKind::Full) {
            self.make_nullable(&mut right, &mut right_scope);
        }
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
            self.use_columns(&[left.clone(), right.clone()]);
            merged.push(self.merged_column(kind, left.clone(), right.clone())?);
            conditions.push(self.binary(left.expr, "=", right.expr)?);
        }
        scope.extend(right_scope)?;
        if let Some(name) = &join.using_alias {
            let tables = vec![ScopeTable::new(name, merged.clone())];
            scope.extend(Scope { tables, columns: Vec::new() })?;
        }
        scope.columns.splice(0..0, merged);
        if let JoinCondition::On(on) = &join.condition {
            let (on, level) = self
                .in_level(scope, first, Some("JOIN conditions"), |b| b.condition(on, "JOIN/ON"))?;
            (conditions, scope) = (on.conjuncts(), level.scope);
        }
        let rel = self.joined(left, kind, right, right_first, conditions)?;
        if let Some(alias) = &join.alias {
            let table = ScopeTable::new(&alias.name, scope.columns);
            scope = aliased(ScopeTable { lockable: Lockable::of(&rel), ..table }, Some(alias))?;
        }
        Ok((rel, scope))
    }

    /// `right_first` is the right side's first column.
    fn joined(
        &self,
        left: Rel,
        kind: JoinKind,
        mut right: Rel,
        right_first: ColumnId,
        conditions: Vec<Expr>,
    ) -> Result<Rel> {
        let on_left = left.columns();
        if !right.any_expr(|expr| !expr.reads_only(|id| !on_left.contains(&id))) {
            return Ok(left.join(kind, right, conditions));
        }
        if matches!(kind, JoinKind::Right | JoinKind::Full) {
            bail!(INVALID_COLUMN_REFERENCE, "a lateral reference requires an INNER or LEFT join");
        }
        // What only computes from one row is stacked on the left side, in place of that row.
        if let Some(row) = single_row(&mut right).filter(|_| kind == JoinKind::Inner) {
            *row = left;
            return Ok(right.filter(conditions));
        }
        let args = self.close(&mut right, right_first);
        Ok(Rel::Lateral { kind, left: Box::new(left), right: Box::new(right), args, conditions })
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
        FromItem::Functions { .. } => true,
        FromItem::Subquery { lateral, .. } => *lateral,
        FromItem::Join(join) => is_lateral(&join.left) || is_lateral(&join.right),
    }
}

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

fn take_column(scope: &mut Scope, name: &str, side: &str) -> Result<ScopeColumn> {
    let Some(position) = find_column(&scope.columns, name)? else {
        bail!(
            UNDEFINED_COLUMN,
            "column \"{name}\" specified in USING clause does not exist in {side} table"
        );
    };
    Ok(scope.columns.remove(position))
}

pub fn aliased(mut table: ScopeTable, alias: Option<&ast::Alias>) -> Result<Scope> {
    if let Some(alias) = alias {
        check_alias(alias, table.columns.len())?;
        (table.name, table.schema) = (alias.name.clone(), None);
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

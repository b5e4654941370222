//! INSERT, UPDATE, DELETE and COPY FROM, with defaults and checks.

use std::sync::Arc;

use deadpan_syntax::ast::{self, Arbiter, Body};
use deadpan_types::{Result, bail, key::SortOrder};

use super::{Binder, query::values_width, scope::Scope};
use crate::{
    catalog::{ColumnDefault, Table, TableColumn},
    change::{Assignment, Change, ChangeKind, NewRow, OnConflict},
    expr::{ColumnId, ColumnSet, Expr, Op, resolved},
    logical::{Field, Query, Rel, TableRef},
};

/// A change, with the description of what it returns.
pub type BoundChange = (Change<Query>, Vec<Field>);

impl Binder<'_> {
    pub fn insert(&mut self, insert: &ast::Insert) -> Result<BoundChange> {
        self.with(&insert.with, |binder| binder.insert_body(insert))
    }

    fn insert_body(&mut self, insert: &ast::Insert) -> Result<BoundChange> {
        let table = self.catalog.table(&insert.target.table)?;
        let mut targets = target_columns(table, &insert.columns)?;
        let check_width = |width: usize| match width {
            _ if width > targets.len() => {
                bail!(SYNTAX_ERROR, "INSERT has more expressions than target columns")
            }
            _ if width < insert.columns.len() => {
                bail!(SYNTAX_ERROR, "INSERT has more target columns than expressions")
            }
            _ => Ok(()),
        };
        // VALUES are cast one by one, so that each row may have its own types and DEFAULT.
        let (source, cast) = match &insert.source {
            None => (Query { rel: Rel::unit(), output: Vec::new() }, true),
            Some(ast::Query {
                body: Body::Values(rows),
                with,
                order_by,
                limit: None,
                offset: None,
                locking,
                ..
            }) if with.is_empty() && locking.is_empty() && order_by.is_empty() => {
                check_width(values_width(rows)?)?;
                (self.insert_values(table, &targets[..values_width(rows)?], rows)?, true)
            }
            Some(query) => {
                let hints: Vec<_> = targets.iter().map(|&at| table.columns[at].ty.ty).collect();
                let source = self.query(query, &hints)?.query;
                check_width(source.output.len())?;
                (source, false)
            }
        };
        targets.truncate(source.output.len());
        let mut given = Vec::new();
        for (i, (&id, &at)) in source.output.iter().zip(&targets).enumerate() {
            let value = Expr::leaf(Op::Input(i), self.column(id).ty);
            given.push((
                at,
                if cast { value } else { self.given_value(value, &table.columns[at])? },
            ));
        }
        let row = self.inserted_row(table, given)?;
        let (target, scope) = self.target(&insert.target)?;
        let on_conflict = match &insert.on_conflict {
            Some(clause) => Some(Box::new(self.on_conflict(clause, &insert.target)?)),
            None => None,
        };
        let (returning, fields) = self.returning(&insert.returning, scope, target.first)?;
        let returning = resolved(returning, &target.columns());
        let kind = ChangeKind::Insert { row, on_conflict };
        Ok((Change { table: table.clone(), source, kind, returning }, fields))
    }

    fn insert_values(
        &mut self,
        table: &Table,
        targets: &[usize],
        rows: &[Vec<ast::Expr>],
    ) -> Result<Query> {
        let rows = self.without_from("VALUES", |binder| {
            let mut bind_row = |row: &Vec<ast::Expr>| -> Result<Vec<Expr>> {
                let values = row.iter().zip(targets);
                values
                    .map(|(value, &at)| binder.assigned_value(value, &table.columns[at]))
                    .collect()
            };
            rows.iter().map(&mut bind_row).collect()
        })?;
        let column =
            |&at: &usize| self.new_column(&table.columns[at].name, table.columns[at].ty.ty);
        let columns: Vec<_> = targets.iter().map(column).collect();
        Ok(Query { output: columns.clone(), rel: Rel::Values { columns, rows } })
    }

    /// The table, the positions of the columns that the data gives, and how they become rows.
    pub fn copy_from(
        &mut self,
        name: &ast::Name,
        columns: &[String],
    ) -> Result<(Arc<Table>, Vec<usize>, NewRow)> {
        let table = self.catalog.table(name)?;
        let targets = target_columns(table, columns)?;
        let input =
            |(i, &at): (usize, &usize)| (at, Expr::leaf(Op::Input(i), table.columns[at].ty.ty));
        let row = self.inserted_row(table, targets.iter().enumerate().map(input).collect())?;
        Ok((table.clone(), targets, row))
    }

    fn inserted_row(&mut self, table: &Arc<Table>, given: Vec<(usize, Expr)>) -> Result<NewRow> {
        let mut values = vec![None; table.columns.len()];
        given.into_iter().for_each(|(at, value)| values[at] = Some(value));
        let values = values.into_iter().zip(&table.columns);
        let values =
            values.map(|(value, column)| value.map_or_else(|| self.default_value(column), Ok));
        Ok(NewRow { values: values.collect::<Result<_>>()?, checks: self.checks(table)? })
    }

    pub fn update(&mut self, update: &ast::Update) -> Result<BoundChange> {
        self.with(&update.with, |binder| {
            let (target, filter) = (&update.target, update.filter.as_ref());
            binder.modify(
                target,
                &update.from,
                filter,
                Some(&update.assignments),
                &update.returning,
            )
        })
    }

    pub fn delete(&mut self, delete: &ast::Delete) -> Result<BoundChange> {
        self.with(&delete.with, |binder| {
            binder.modify(
                &delete.target,
                &delete.using,
                delete.filter.as_ref(),
                None,
                &delete.returning,
            )
        })
    }

    fn modify(
        &mut self,
        target: &ast::Target,
        from: &[ast::FromItem],
        filter: Option<&ast::Expr>,
        assignments: Option<&[(String, ast::Expr)]>,
        returning: &[ast::SelectItem],
    ) -> Result<BoundChange> {
        let (target, scope) = self.target(target)?;
        self.found.tables.push(target.table.clone());
        let (rel, scope) =
            self.join_items(Some((Rel::Scan(target.clone()), scope)), from, target.first)?;
        let ((filter, assignment), level) =
            self.in_level(scope, target.first, Some("UPDATE"), |b| {
                let filter = b.filter(filter)?;
                Ok((filter, assignments.map(|list| b.assignment(&target, list)).transpose()?))
            })?;
        let (returning, fields) = self.returning(returning, level.scope, target.first)?;
        let mut rel = rel.filter(filter);
        if !from.is_empty() {
            // A row that joins more than once is changed once.
            rel = rel.sort(vec![(target.key(), SortOrder::ASC)], 1);
        }
        let mut read = ColumnSet::new();
        let values = assignment.iter().flat_map(|assignment| &assignment.row.values);
        values.chain(&returning).for_each(|expr| expr.add_columns_to(&mut read));
        let mut output = target.columns();
        output.push(target.key());
        output.extend(read.into_iter().filter(|&id| id > target.key()));
        let returning = resolved(returning, &[&target.columns(), &output[..]].concat());
        let kind =
            assignment.map_or(ChangeKind::Delete, |a| ChangeKind::Update(a.resolved(&output)));
        Ok((Change { table: target.table, source: Query { rel, output }, kind, returning }, fields))
    }

    fn target(&mut self, target: &ast::Target) -> Result<(TableRef, Scope)> {
        let table = self.table_ref(self.catalog.table(&target.table)?);
        let name = target.alias.as_ref().unwrap_or(&target.table.name);
        let scope = Scope::of(self.stored_table(&table, name));
        Ok((table, scope))
    }

    /// The new row's values still name columns by id.
    fn assignment(
        &mut self,
        target: &TableRef,
        list: &[(String, ast::Expr)],
    ) -> Result<Assignment> {
        let mut values: Vec<_> = target.columns().into_iter().map(|id| self.column(id)).collect();
        let mut assigned = Vec::new();
        for (name, value) in list {
            let at = target.table.column(name)?;
            if assigned.contains(&at) {
                bail!(SYNTAX_ERROR, "multiple assignments to same column \"{name}\"");
            }
            assigned.push(at);
            values[at] = self.assigned_value(value, &target.table.columns[at])?;
        }
        Ok(Assignment { row: NewRow { values, checks: self.checks(&target.table)? }, assigned })
    }

    fn on_conflict(
        &mut self,
        clause: &ast::OnConflict,
        target: &ast::Target,
    ) -> Result<OnConflict> {
        let (existing, mut scope) = self.target(target)?;
        let arbiters = arbiters(&existing.table, &clause.arbiter)?;
        if clause.assignments.is_empty() {
            return Ok(OnConflict { arbiters, update: None });
        }
        let proposed = self.table_ref(&existing.table);
        scope.extend(Scope::of(self.stored_table(&proposed, "excluded")))?;
        let ((assignment, filter), _) =
            self.in_level(scope, existing.first, Some("UPDATE"), |b| {
                Ok((
                    b.assignment(&existing, &clause.assignments)?,
                    b.filter(clause.filter.as_ref())?,
                ))
            })?;
        let layout = [existing.columns(), vec![existing.key()], proposed.columns()].concat();
        let update = (assignment.resolved(&layout), resolved(filter, &layout));
        Ok(OnConflict { arbiters, update: Some(update) })
    }

    fn returning(
        &mut self,
        items: &[ast::SelectItem],
        scope: Scope,
        first: ColumnId,
    ) -> Result<(Vec<Expr>, Vec<Field>)> {
        let (items, _) =
            self.in_level(scope, first, Some("RETURNING"), |b| b.select_list(items, &[], false))?;
        Ok(items.into_iter().map(|item| (item.expr.clone(), item.field())).unzip())
    }

    fn assigned_value(&mut self, value: &ast::Expr, column: &TableColumn) -> Result<Expr> {
        match value {
            ast::Expr::Default => self.default_value(column),
            _ => self.expr(value).and_then(|value| self.given_value(value, column)),
        }
    }

    fn given_value(&mut self, value: Expr, column: &TableColumn) -> Result<Expr> {
        if matches!(column.default, ColumnDefault::Sequence { always: true, .. }) {
            bail!(GENERATED_ALWAYS, "column \"{}\" can only be set to DEFAULT", column.name);
        }
        self.assign(value, column)
    }
}

impl Assignment {
    fn resolved(mut self, layout: &[ColumnId]) -> Assignment {
        self.row.values = resolved(self.row.values, layout);
        self
    }
}

fn target_columns(table: &Table, names: &[String]) -> Result<Vec<usize>> {
    if names.is_empty() {
        return Ok((0..table.columns.len()).collect());
    }
    let mut positions = Vec::new();
    for name in names {
        let position = table.column(name)?;
        if positions.contains(&position) {
            bail!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once");
        }
        positions.push(position);
    }
    Ok(positions)
}

fn arbiters(table: &Table, arbiter: &Arbiter) -> Result<Vec<usize>> {
    let columns = match arbiter {
        Arbiter::Columns(names) => names.iter().map(|n| table.column(n)).collect::<Result<_>>()?,
        _ => Vec::new(),
    };
    let matches = |&i: &usize| {
        let index = &table.indexes[i];
        match arbiter {
            Arbiter::Any => index.is_unique(),
            Arbiter::Constraint(name) => index.is_constraint() && index.name == *name,
            Arbiter::Columns(_) => {
                index.is_unique()
                    && columns.iter().all(|&at| index.covers(at))
                    && index.columns.iter().all(|(at, _)| columns.contains(at))
            }
        }
    };
    let found: Vec<_> = (0..table.indexes.len()).filter(matches).collect();
    match arbiter {
        Arbiter::Constraint(name) if found.is_empty() => {
            bail!(
                UNDEFINED_OBJECT,
                "constraint \"{name}\" for table \"{}\" does not exist",
                table.name
            )
        }
        Arbiter::Columns(_) if found.is_empty() => bail!(
            INVALID_COLUMN_REFERENCE,
            "there is no unique or exclusion constraint matching the ON CONFLICT specification"
        ),
        _ => Ok(found),
    }
}

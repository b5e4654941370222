//! CREATE TABLE, from a list of columns or from a query.

use std::sync::Arc;

use deadpan_syntax::ast::{self, ConstraintKind, Kind, Statement, TableElement};
use deadpan_types::{Result, bail};
use futures_lite::StreamExt;

use super::{
    Definer,
    column::{check_columns, check_generated, check_name, new_column},
    constraint::in_order,
    like::Model,
    options,
    view::named_columns,
};
use crate::{
    catalog::{Header, OnCommit, TableColumn, TableDefinition},
    error::IntoSql,
    exec::{Env, Event, Run, State, write::Writer},
    plan::compile,
};

impl Definer<'_> {
    pub(super) async fn create_table(&mut self, create: &ast::CreateTable) -> Result<()> {
        let Some(header) = self.new_relation(&create.table.relation).await? else { return Ok(()) };
        let (mut columns, mut defaults, mut models) = (Vec::new(), Vec::new(), Vec::new());
        for element in &create.elements {
            match element {
                TableElement::Column(new) => {
                    let ty = self.declared_type(&new.ty, new.collated)?;
                    defaults.extend(new.default.as_ref().map(|default| (columns.len(), default)));
                    columns.push(new_column(0, new.name.clone(), ty, new.not_null));
                }
                TableElement::Like(name, including) => {
                    let (copied, model) = self.columns_like(name, *including)?;
                    models.extend(model.map(|table| Model {
                        table,
                        first: columns.len(),
                        including: *including,
                    }));
                    columns.extend(copied);
                }
            }
        }
        let mut table = self.empty_table(header, &create.table, columns)?;
        let oid = table.oid;
        for &(at, default) in &defaults {
            table.columns[at].default = self.define_default(oid, at, default)?;
        }
        for model in &models {
            self.defaults_like(&mut table, model)?;
        }
        check_generated(&table)?;
        self.editor.save(table)?;
        let constraints = merged(in_order(create.constraints.iter().cloned()))?;
        let first_foreign =
            constraints.partition_point(|c| !matches!(c.kind, ConstraintKind::ForeignKey(_)));
        for constraint in &constraints[..first_foreign] {
            self.add_constraint(oid, constraint).await?;
        }
        for model in &models {
            self.constraints_like(oid, model).await?;
        }
        for constraint in &constraints[first_foreign..] {
            self.add_constraint(oid, constraint).await?;
        }
        Ok(())
    }

    fn empty_table(
        &mut self,
        header: Header,
        new: &ast::NewTable,
        mut columns: Vec<TableColumn>,
    ) -> Result<TableDefinition> {
        if new.on_commit.is_some() && !self.catalog().is_temporary(header.parent) {
            bail!(INVALID_TABLE_DEFINITION, "ON COMMIT can only be used on temporary tables");
        }
        if new.on_commit.is_some_and(|action| action != ast::OnCommit::PreserveRows) {
            self.statement.session.temporaries.act_on_commit();
        }
        check_columns(columns.iter().map(|column| (column.name.as_str(), column.ty)))?;
        for (attnum, column) in (1..).zip(&mut columns) {
            check_name(&column.name)?;
            column.attnum = attnum;
        }
        let tree = self.editor.txn.create_tree(None).sql()?;
        let table = TableDefinition {
            header,
            number: tree.table,
            root: tree.root,
            incarnation: self.random(),
            columns,
            dropped: Vec::new(),
            indexes: Vec::new(),
            checks: Vec::new(),
            foreign_keys: Vec::new(),
            on_commit: match new.on_commit {
                Some(ast::OnCommit::Drop) => OnCommit::Drop,
                Some(ast::OnCommit::DeleteRows) => OnCommit::DeleteRows,
                Some(ast::OnCommit::PreserveRows) | None => OnCommit::PreserveRows,
            },
            unlogged: new.relation.persistence == ast::Persistence::Unlogged,
            options: options::set(Vec::new(), &new.options, Kind::Table)?,
        };
        self.editor.save(table.clone()).map(|()| table)
    }

    /// Returns the number of rows, if it runs the query.
    pub(super) async fn create_table_as(
        &mut self,
        create: &ast::CreateTableAs,
    ) -> Result<Option<u64>> {
        let Some(header) = self.new_relation(&create.table.relation).await? else {
            return Ok(None);
        };
        // The query must not see the new table, whose name may hide one that it reads.
        let (Run { catalog, view, context, compiled, .. }, oid) = (self.statement, header.oid);
        let query = Statement::Query(Box::new(create.query.clone()));
        let compiled =
            Box::pin(compile(&query, Some(&compiled.parameters), catalog, view, context)).await?;
        let columns =
            named_columns(compiled.fields.as_deref().unwrap_or_default(), &create.columns)?;
        let columns = columns.into_iter().map(|(name, ty)| new_column(0, name, ty, false));
        self.empty_table(header, &create.table, columns.collect())?;
        if !create.with_data {
            return Ok(None);
        }
        let (table, run, mut count) = (self.table(oid)?, self.run(), 0);
        let (state, rules) = (State::new(&run), self.bind(|binder| binder.rules(&table, true))?);
        let mut writer = Writer::new(Env::new(&state), &table, &rules, false);
        let mut events = Run { compiled: Arc::new(compiled), ..self.statement.clone() }.start();
        while let Some(event) = events.try_next().await? {
            if let Event::Rows(rows) = event {
                writer.insert(&rows).await?;
                count += rows.len() as u64;
            }
        }
        writer.finish().await.map(|()| Some(count))
    }
}

/// In a new table a repeated UNIQUE makes no second index, and there are no old rows to excuse.
fn merged(constraints: Vec<ast::Constraint>) -> Result<Vec<ast::Constraint>> {
    let mut merged: Vec<ast::Constraint> = Vec::new();
    for new in constraints {
        let repeats = |old: &&mut ast::Constraint| match (&old.kind, &new.kind) {
            (ConstraintKind::Key(a), ConstraintKind::Key(b)) => {
                (&a.columns, &a.included, a.nulls_not_distinct, old.deferral, false)
                    == (&b.columns, &b.included, b.nulls_not_distinct, new.deferral, b.primary)
            }
            _ => false,
        };
        match merged.iter_mut().find(repeats) {
            _ if matches!(new.kind, ConstraintKind::KeyOfIndex { .. }) => {
                bail!(FEATURE_NOT_SUPPORTED, "cannot use an existing index in CREATE TABLE")
            }
            Some(old) => old.name = old.name.take().or(new.name),
            None => merged.push(ast::Constraint { not_valid: false, ..new }),
        }
    }
    Ok(merged)
}

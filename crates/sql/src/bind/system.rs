//! System relations in FROM.

use std::{borrow::Cow, pin::Pin, sync::Arc};

use deadpan_syntax::ast;
use deadpan_types::{Batch, CastContext, Result, Type, Value};

use super::{
    Binder,
    scope::{ScopeColumn, ScopeTable},
    stored::Pinning,
};
use crate::{
    exec::Run,
    expr::{ColumnId, Expr, Op},
    logical::{Rel, Source},
    routines::ESTIMATED_ROWS,
    system::SystemRelation,
};

#[derive(Debug)]
struct SystemTable {
    relation: &'static SystemRelation,
    rows: usize,
}

impl Source for SystemTable {
    fn name(&self) -> &str {
        self.relation.name
    }

    fn estimate(&self) -> f64 {
        self.rows as f64
    }

    fn rows<'a>(
        &'a self,
        run: &'a Run,
    ) -> Pin<Box<dyn Future<Output = Result<Batch>> + Send + 'a>> {
        Box::pin(async { Ok(self.relation.rows_for(run)) })
    }
}

impl Binder<'_> {
    pub(super) fn system_item(
        &mut self,
        relation: &'static SystemRelation,
    ) -> Result<(Rel, ScopeTable)> {
        let (mut rel, mut ids) = match relation.query()? {
            Some(query) => self.system_view(relation, query)?,
            None => {
                let columns = relation.columns.iter();
                let columns: Vec<_> = columns.map(|c| self.new_column(c.name, c.ty)).collect();
                let source =
                    Arc::new(SystemTable { relation, rows: relation.rows_in(self.catalog).len() });
                (Rel::Computed { source, columns: columns.clone() }, columns)
            }
        };
        // Only a query that asks for this estimate pays for sampling the tables.
        if let Some(at) = relation.columns.iter().position(|column| column.name == "reltuples") {
            let estimate =
                Expr::new(Op::Routine(&ESTIMATED_ROWS), vec![self.column(ids[0])], Type::Float4);
            ids[at] = self.new_column("reltuples", Type::Float4);
            rel = rel.map(vec![(ids[at], estimate)]);
        }
        let key = relation.columns.iter().zip(&ids).filter(|(column, _)| column.in_key);
        let key = key.map(|(_, &id)| id).collect();
        let columns = relation.columns.iter().zip(ids).map(|(c, id)| self.plain_column(c.name, id));
        let mut table = ScopeTable { key, ..ScopeTable::new(relation.name, columns.collect()) };
        table.schema = self.catalog.schema(relation.schema).map(|schema| schema.name.clone());
        if !relation.is_view {
            let id = self.new_column("tableoid", Type::Oid);
            rel = rel.map(vec![(id, Expr::constant(i64::from(relation.oid), Type::Oid))]);
            table.hidden.push(self.plain_column("tableoid", id));
        }
        Ok((rel, table))
    }

    fn plain_column(&self, name: &str, id: ColumnId) -> ScopeColumn {
        ScopeColumn::new(name, self.column(id))
    }

    /// Gives the query's columns their declared order and types.
    fn system_view(
        &mut self,
        view: &SystemRelation,
        query: &ast::Query,
    ) -> Result<(Rel, Vec<ColumnId>)> {
        let context = Cow::Borrowed(self.session);
        let bound = self.apart(context, Pinning::Live, |binder| binder.query(query, &[]))?;
        let (mut ids, mut computed) = (Vec::new(), Vec::new());
        for column in &view.columns {
            let value = match bound.fields.iter().position(|field| field.name == column.name) {
                Some(at) => self.column(bound.query.output[at]),
                None => Expr::constant(Value::Null, column.ty),
            };
            let value = self.cast(value, column.ty.into(), CastContext::Explicit)?;
            ids.push(self.materialize(value, column.name, ColumnId(0), &mut computed));
        }
        Ok((bound.query.rel.map(computed), ids))
    }
}

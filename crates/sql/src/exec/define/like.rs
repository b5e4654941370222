//! What `CREATE TABLE ... (LIKE other)` copies.

use std::sync::Arc;

use deadpan_syntax::ast::{self, Including, Kind, Name};
use deadpan_types::{Error, Result, SqlState, bail};

use super::{Definer, column::new_column, index::KeyKind};
use crate::catalog::{
    Check, ColumnDefault, Index, Oid, Relation, StoredExpr, Table, TableColumn, TableDefinition,
};

pub struct Model {
    pub table: Arc<Table>,
    /// The position of its first column in the new table.
    pub first: usize,
    pub including: Including,
}

impl Model {
    fn moved(&self, stored: &StoredExpr, to: &TableDefinition) -> StoredExpr {
        let attnum =
            |old| self.table.position(old).map_or(old, |at| to.columns[self.first + at].attnum);
        stored.moved(self.table.oid, to.oid, attnum)
    }

    fn comment(&self, comment: &Option<String>) -> Option<String> {
        comment.clone().filter(|_| self.including.comments)
    }
}

impl Definer<'_> {
    /// Also gives the relation, if it is a table and so has more to copy.
    pub(super) fn columns_like(
        &self,
        name: &Name,
        including: Including,
    ) -> Result<(Vec<TableColumn>, Option<Arc<Table>>)> {
        self.find(Kind::Table, name).map_err(|error| match error.code {
            SqlState::INSUFFICIENT_PRIVILEGE => Error::unsupported("LIKE with a system catalog"),
            _ => error,
        })?;
        let column = |name: &String, ty, not_null, comment: &Option<String>| TableColumn {
            comment: comment.clone().filter(|_| including.comments),
            ..new_column(0, name.clone(), ty, not_null)
        };
        match self.catalog().relation(name)? {
            Relation::View(view) => Ok((
                view.columns.iter().map(|c| column(&c.name, c.ty, false, &c.comment)).collect(),
                None,
            )),
            Relation::Table(table) => {
                let columns =
                    table.columns.iter().map(|c| column(&c.name, c.ty, c.not_null, &c.comment));
                Ok((columns.collect(), Some(table.clone())))
            }
            _ => bail!(WRONG_OBJECT_TYPE, "relation \"{name}\" is invalid in LIKE clause"),
        }
    }

    pub(super) fn defaults_like(
        &mut self,
        table: &mut TableDefinition,
        model: &Model,
    ) -> Result<()> {
        for (at, column) in (model.first..).zip(&model.table.columns) {
            table.columns[at].default = match &column.default {
                ColumnDefault::Expression { value, .. } if model.including.defaults => {
                    ColumnDefault::Expression { oid: self.editor.new_oid()?, value: value.clone() }
                }
                ColumnDefault::Generated { value, .. } if model.including.generated => {
                    ColumnDefault::Generated {
                        oid: self.editor.new_oid()?,
                        value: model.moved(value, table),
                    }
                }
                &ColumnDefault::Sequence { sequence, always } if model.including.identity => {
                    let identity =
                        ast::Identity { always, options: self.sequence_options(sequence)? };
                    self.define_default(
                        table.oid,
                        at,
                        &ast::ColumnDefault::Identity(identity.into()),
                    )?
                }
                _ => continue,
            };
        }
        Ok(())
    }

    fn sequence_options(&self, oid: Oid) -> Result<ast::SequenceOptions> {
        let (sequence, text) = (self.sequence_draft(oid)?, |number: i64| Some(number.to_string()));
        Ok(ast::SequenceOptions {
            increment: text(sequence.increment),
            min: Some(text(sequence.min)),
            max: Some(text(sequence.max)),
            start: text(sequence.start),
            cache: text(sequence.cache),
            cycle: Some(sequence.cycle),
            ..Default::default()
        })
    }

    pub(super) async fn constraints_like(&mut self, oid: Oid, model: &Model) -> Result<()> {
        let table = self.table(oid)?;
        for old in model.table.checks.iter().filter(|_| model.including.constraints) {
            let check = Check {
                oid: self.editor.new_oid()?,
                condition: model.moved(&old.condition, &table),
                validated: true,
                comment: model.comment(&old.comment),
                ..old.clone()
            };
            self.add_check(oid, check).await?;
        }
        for old in model.table.indexes.iter().filter(|_| model.including.indexes) {
            let mut index = Index {
                oid: self.editor.new_oid()?,
                name: String::new(),
                comment: model.comment(&old.comment),
                ..old.clone()
            };
            let width = model.table.columns.len();
            index.renumber(|at| {
                if at < width { model.first + at } else { at - width + table.columns.len() }
            });
            let stored =
                index.expressions.iter_mut().map(|(key, _)| key).chain(&mut index.predicate);
            stored.for_each(|stored| *stored = model.moved(stored, &table));
            let key = KeyKind { primary: old.is_primary_key(), deferral: old.deferral() };
            self.add_index(oid, index, old.is_constraint().then_some(key)).await?;
        }
        Ok(())
    }
}

//! Views.

use deadpan_syntax::{
    ast::{CreateView, NewRelation, Persistence},
    parse_query,
};
use deadpan_types::{ColumnType, Result, bail, error};

use super::{Definer, column::check_columns, vanished};
use crate::{
    bind::record,
    catalog::{Oid, Space, View, ViewColumn},
    error::IntoSql,
    logical::Field,
};

/// A query's columns, the first of which take the given names.
pub fn named_columns(fields: &[Field], names: &[String]) -> Result<Vec<(String, ColumnType)>> {
    if names.len() > fields.len() {
        bail!(SYNTAX_ERROR, "too many column names were specified");
    }
    let names = names.iter().chain(fields[names.len()..].iter().map(|field| &field.name));
    let columns =
        names.zip(fields).map(|(name, f)| (name.clone(), ColumnType::new(f.ty, f.typmod)));
    let columns: Vec<_> = columns.collect();
    check_columns(columns.iter().map(|(name, ty)| (name.as_str(), *ty))).map(|()| columns)
}

impl Definer<'_> {
    pub(super) async fn create_view(&mut self, create: &CreateView) -> Result<()> {
        let (query, name) = (parse_query(&create.query.0).sql()?, &create.relation.name);
        let (fields, pins) = record(self.catalog(), &self.context(), |b| b.view_query(&query))?;
        let column = |(name, ty)| ViewColumn { name, ty, comment: None };
        let mut columns: Vec<_> =
            named_columns(&fields, &create.columns)?.into_iter().map(column).collect();
        let mut used = pins.columns.keys().filter_map(|&oid| self.catalog().get(oid));
        let persistence = match create.relation.persistence {
            Persistence::Unlogged => bail!(SYNTAX_ERROR, "views cannot be unlogged"),
            Persistence::Permanent if used.any(|used| self.catalog().is_temporary(used.parent)) => {
                self.notify(format!("view \"{}\" will be a temporary view", name.name));
                Persistence::Temporary
            }
            declared => declared,
        };
        let schema = self.schema_for(name, persistence).await?;
        let header = match self.catalog().named(schema, Space::Relation, &name.name) {
            Some(oid) if create.replace => {
                let not_a_view = || error!(WRONG_OBJECT_TYPE, "\"{}\" is not a view", name.name);
                let old = self.catalog().view(oid).ok_or_else(not_a_view)?;
                keep_columns(old, &mut columns)?;
                old.header.clone()
            }
            _ => {
                let relation = NewRelation { persistence, ..create.relation.clone() };
                self.new_relation(&relation).await?.ok_or_else(vanished)?
            }
        };
        self.editor.save(View { header, columns, query: self.stored(&create.query.0, pins) })
    }

    /// The view, and the position of one of its columns.
    pub(super) fn view_column(&self, oid: Oid, name: &str) -> Result<(View, usize)> {
        let view = View::clone(self.catalog().view(oid).ok_or_else(vanished)?);
        let Some(at) = view.columns.iter().position(|column| column.name == name) else {
            bail!(
                UNDEFINED_COLUMN,
                "column \"{name}\" of relation \"{}\" does not exist",
                view.name
            );
        };
        Ok((view, at))
    }
}

/// What reads a view relies on its columns, so a new definition can only add more.
fn keep_columns(view: &View, columns: &mut [ViewColumn]) -> Result<()> {
    if columns.len() < view.columns.len() {
        bail!(INVALID_TABLE_DEFINITION, "cannot drop columns from view");
    }
    for (old, new) in view.columns.iter().zip(columns) {
        let (name, new_name) = (&old.name, &new.name);
        if name != new_name {
            bail!(
                INVALID_TABLE_DEFINITION,
                "cannot change name of view column \"{name}\" to \"{new_name}\""
            );
        }
        if old.ty != new.ty {
            bail!(INVALID_TABLE_DEFINITION, "cannot change data type of view column \"{name}\"");
        }
        new.comment.clone_from(&old.comment);
    }
    Ok(())
}

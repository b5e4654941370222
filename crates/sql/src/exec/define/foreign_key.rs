//! Defines foreign keys.

use deadpan_syntax::ast::{self, Kind};
use deadpan_types::{Cast, CastContext, Category, Error, Result, bail, error};

use super::{
    Definer,
    constraint::{deferral, no_constraint},
    repeated,
};
use crate::{
    catalog::{
        Attnum, ColumnDefault, Deferral, ForeignKey, Index, IndexKind, KeyAction, Oid, Table,
    },
    exec::{Env, State, constraint},
};

fn action(declared: ast::KeyAction) -> KeyAction {
    match declared {
        ast::KeyAction::NoAction => KeyAction::NoAction,
        ast::KeyAction::Restrict => KeyAction::Restrict,
        ast::KeyAction::Cascade => KeyAction::Cascade,
        ast::KeyAction::SetNull => KeyAction::SetNull,
        ast::KeyAction::SetDefault => KeyAction::SetDefault,
    }
}

fn attnums(table: &Table, names: &[String]) -> Result<Vec<Attnum>> {
    names.iter().map(|name| Ok(table.columns[table.column(name)?].attnum)).collect()
}

impl Definer<'_> {
    pub(super) async fn add_foreign_key(
        &mut self,
        child: &Table,
        constraint: &ast::Constraint,
        new: &ast::ForeignKey,
    ) -> Result<()> {
        let parent = self.lock(self.require(Kind::Table, &new.table)?).await?;
        let [is_temporary, to_temporary] =
            [child, &parent].map(|t| self.catalog().is_temporary(t.parent));
        if is_temporary != to_temporary || parent.unlogged && !child.unlogged {
            bail!(
                INVALID_TABLE_DEFINITION,
                "a foreign key may reference only a table that lasts as long as its own"
            );
        }
        let columns = attnums(child, &new.columns)?;
        let (index, referenced_columns) = referenced_key(&parent, &new.referenced)?;
        let key = ForeignKey {
            oid: self.editor.new_oid()?,
            name: self.constraint_name(child, constraint.name.as_ref(), &new.columns, "fkey"),
            columns,
            referenced_table: parent.oid,
            referenced_columns,
            referenced_index: index.oid,
            match_full: new.match_full,
            on_update: action(new.on_update),
            on_delete: action(new.on_delete),
            set_on_delete: attnums(child, &new.set_on_delete)?,
            deferral: deferral(constraint.deferral),
            validated: !constraint.not_valid,
            comment: None,
        };
        check_actions(child, &key)?;
        check_types(child, &key, &parent)?;
        if key.validated {
            self.validate_foreign_key(child, &key).await?;
        }
        let mut table = self.draft(child.oid)?;
        table.foreign_keys.push(key);
        self.editor.save(table)
    }

    pub(super) async fn validate_foreign_key(&self, child: &Table, key: &ForeignKey) -> Result<()> {
        let (parent, run) = (self.lock(key.referenced_table).await?, self.run());
        constraint::validate(Env::new(&State::new(&run)), child, key, &parent).await
    }

    pub(super) async fn set_deferral(
        &mut self,
        oid: Oid,
        name: &str,
        to: ast::Deferral,
    ) -> Result<()> {
        let mut table = self.draft(oid)?;
        table.constraint(name).ok_or_else(|| no_constraint(&table, name))?;
        let Some(key) = table.foreign_keys.iter_mut().find(|key| key.name == name) else {
            bail!(WRONG_OBJECT_TYPE, "constraint \"{name}\" is not a foreign key constraint");
        };
        key.deferral = deferral(to);
        self.lock(key.referenced_table).await?;
        self.editor.save(table)
    }
}

/// The unique index on the named columns, or else the primary key, and the columns' numbers.
fn referenced_key<'a>(parent: &'a Table, names: &[String]) -> Result<(&'a Index, Vec<Attnum>)> {
    let numbers = |index: &Index| -> Vec<_> {
        index.columns.iter().map(|&(at, _)| parent.columns[at].attnum).collect()
    };
    let (wanted, table) = (attnums(parent, names)?, &parent.name);
    if repeated(&wanted).is_some() {
        bail!(
            INVALID_FOREIGN_KEY,
            "foreign key referenced-columns list must not contain duplicates"
        );
    }
    let fits = |index: &&Index| match wanted.len() {
        0 => index.is_primary_key(),
        width => {
            let is_key = index.kind != IndexKind::Plain && index.is_plain();
            is_key
                && index.columns.len() == width
                && wanted.iter().all(|c| numbers(index).contains(c))
        }
    };
    match parent.indexes.iter().filter(fits).min_by_key(|index| (!index.is_unique(), index.oid)) {
        Some(index) if index.deferral() != Deferral::NotDeferrable => bail!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "cannot use a deferrable key for referenced table \"{table}\""
        ),
        Some(index) if wanted.is_empty() => Ok((index, numbers(index))),
        Some(index) => Ok((index, wanted)),
        None if wanted.is_empty() => {
            bail!(UNDEFINED_OBJECT, "there is no primary key for referenced table \"{table}\"")
        }
        None => bail!(
            INVALID_FOREIGN_KEY,
            "there is no unique constraint matching given keys for referenced table \"{table}\""
        ),
    }
}

fn check_actions(child: &Table, key: &ForeignKey) -> Result<()> {
    if key.set_on_delete.iter().any(|column| !key.columns.contains(column)) {
        bail!(INVALID_COLUMN_REFERENCE, "columns in ON DELETE SET must be part of the foreign key");
    }
    let sets = |action| matches!(action, KeyAction::SetNull | KeyAction::SetDefault);
    let is_generated =
        |&at: &usize| matches!(child.columns[at].default, ColumnDefault::Generated { .. });
    if (sets(key.on_delete) || sets(key.on_update) || key.on_update == KeyAction::Cascade)
        && child.positions(&key.columns).iter().any(is_generated)
    {
        bail!(
            SYNTAX_ERROR,
            "invalid action for foreign key constraint containing generated column"
        );
    }
    Ok(())
}

pub fn check_types(child: &Table, key: &ForeignKey, parent: &Table) -> Result<()> {
    if key.columns.len() != key.referenced_columns.len() {
        bail!(
            INVALID_FOREIGN_KEY,
            "number of referencing and referenced columns for foreign key disagree"
        );
    }
    let pairs =
        child.positions(&key.columns).into_iter().zip(parent.positions(&key.referenced_columns));
    for (own, other) in pairs.map(|(own, other)| (&child.columns[own], &parent.columns[other])) {
        let (from, to) = (own.ty.ty, other.ty.ty);
        let converts =
            from.element().is_none() && Cast::find(from, to, CastContext::Implicit).is_some();
        if from.shares_keys(to) || converts {
            continue;
        }
        if [from, to].iter().all(|ty| ty.category() == Category::DateTime) {
            return Err(Error::unsupported(format!("a foreign key from {from} to {to}")));
        }
        let error = error!(
            DATATYPE_MISMATCH,
            "foreign key constraint \"{}\" cannot be implemented", key.name
        );
        return Err(error.with_detail(format!(
            "Key columns \"{}\" and \"{}\" are of incompatible types: {from} and {to}.",
            own.name, other.name
        )));
    }
    Ok(())
}

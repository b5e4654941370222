//! ALTER COLUMN ... TYPE.

use std::sync::Arc;

use deadpan_syntax::ast::{self, Retype};
use deadpan_types::{ColumnType, Error, Result, SqlState, Type, Typmod, bail, error};

use super::{
    Definer,
    column::{check_columns, unchanged},
    foreign_key::check_types,
    index::operator_class,
    is_immutable, repeated,
};
use crate::{
    bind::Usage,
    catalog::{Attnum, ColumnDefault, Oid, StoredExpr, Table, TableColumn, TableDefinition},
    expr::{Expr, Op},
};

/// Whether every stored value and key of the one type is already one of the other.
fn is_contained(old: ColumnType, new: ColumnType) -> bool {
    match (old.ty, new.ty) {
        _ if old == new => true,
        (from, to) if from.is_integer() && to.is_integer() => from.typlen() <= to.typlen(),
        (Type::Text | Type::Varchar, Type::Text | Type::Varchar) => {
            new.typmod == Typmod::NONE || old.typmod != Typmod::NONE && old.typmod.0 <= new.typmod.0
        }
        _ => false,
    }
}

/// Words a failed assignment for this statement.
fn uncastable(what: &str, column: &TableColumn) -> impl FnOnce(Error) -> Error {
    let message =
        format!("{what} \"{}\" cannot be cast automatically to type {}", column.name, column.ty.ty);
    move |error| match error.code {
        SqlState::DATATYPE_MISMATCH => Error::new(error.code, message),
        _ => error,
    }
}

impl Definer<'_> {
    /// All of a statement's changes are made at once, since each reads the old row.
    pub(super) async fn retype(&mut self, oid: Oid, changes: &[&Retype]) -> Result<()> {
        if let Some(name) = repeated(changes.iter().map(|change| &change.column)) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot alter type of column \"{name}\" twice");
        }
        self.editor.freeze_dependents(vec![oid]).await?;
        let (old, mut table) = (self.table(oid)?, self.draft(oid)?);
        let (mut values, mut changed, mut rewrites) = (unchanged(&old), Vec::new(), false);
        for change in changes {
            let at = old.column(&change.column)?;
            let (before, column) = (&old.columns[at], &mut table.columns[at]);
            column.ty = self.declared_type(&change.ty, change.collated)?;
            check_columns([(column.name.as_str(), column.ty)].into_iter())?;
            values[at] = self.conversion(&old, column, change)?;
            self.require_unread(&old, column.attnum)?;
            self.retype_default(&old, before.ty, column)?;
            rewrites |=
                !(is_contained(before.ty, column.ty) && only_casts(&values[at], at, column.ty));
            changed.push(column.attnum);
        }
        let is_changed =
            |stored: &StoredExpr| changed.iter().any(|&column| stored.reads(oid, column));
        rewrites |= table.indexes.iter().any(|index| index.stored().any(is_changed));
        self.retype_indexes(&mut table)?;
        if rewrites {
            table = self.rewrite(&old, table, Some(&values)).await?;
        }
        self.editor.save(table)?;
        let table = self.table(oid)?;
        self.bind(|binder| binder.checks(&table))?;
        for check in
            table.checks.iter().filter(|check| check.validated && is_changed(&check.condition))
        {
            self.validate_check(&table, check).await?;
        }
        self.recheck_foreign_keys(&table, &changed, rewrites).await
    }

    fn conversion(&self, old: &Arc<Table>, column: &TableColumn, change: &Retype) -> Result<Expr> {
        let Some(using) = &change.using else {
            let own = deadpan_types::quote_identifier(&column.name);
            let cast = self.store_expr(Some(old), &own, Usage::Conversion(column));
            let hinted =
                |e| uncastable("column", column)(e).with_hint("You might need to specify USING.");
            return cast.map(|(value, _)| value).map_err(hinted);
        };
        if matches!(column.default, ColumnDefault::Generated { .. }) {
            bail!(
                INVALID_COLUMN_DEFINITION,
                "cannot specify USING when altering type of generated column"
            );
        }
        let cast = self.store_expr(Some(old), &using.0, Usage::Conversion(column));
        cast.map(|(value, _)| value)
            .map_err(uncastable("result of USING clause for column", column))
    }

    /// Views and generated columns were typed by what they read.
    fn require_unread(&self, table: &Table, column: Attnum) -> Result<()> {
        let catalog = self.catalog();
        let readers =
            catalog.dependents(table.oid).filter(|known| known.referenced.column == column);
        let mut readers = readers.filter_map(|known| catalog.holder(known.dependent.oid));
        let (kind, name) = match table.generated().find(|(_, value)| value.reads(table.oid, column))
        {
            Some((generated, _)) => ("generated column", &generated.name),
            None => match readers.find(|reader| catalog.view(reader.oid).is_some()) {
                Some(view) => ("view", &view.name),
                None => return Ok(()),
            },
        };
        let error = error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used by a {kind}");
        Err(error.with_detail(format!("The {kind} \"{name}\" depends on it.")))
    }

    fn retype_default(
        &mut self,
        table: &Arc<Table>,
        old: ColumnType,
        column: &mut TableColumn,
    ) -> Result<()> {
        if let ColumnDefault::Expression { value, .. } = &mut column.default
            && matches!(value.parsed()?, ast::Expr::Literal(ast::Literal::String(_)))
        {
            // The literal was read as the old type, and must go on being that.
            let ty = ColumnType::from(old.ty).spell(&self.context());
            let (_, cast) = self.store_expr(None, &format!("NULL::{ty}"), Usage::IndexKey)?;
            *value = value.followed_by(&format!("::{ty}"), &cast.pins);
        }
        let bound = match &column.default {
            ColumnDefault::Sequence { sequence, .. } => {
                return self.retype_sequence(*sequence, column.ty.ty);
            }
            ColumnDefault::Generated { value, .. } => {
                self.bind(|b| b.over_row(table, value, Usage::Generated(column)))
            }
            _ => self.bind(|binder| binder.default_value(column)),
        };
        bound.map(drop).map_err(uncastable("default for column", column))
    }

    fn retype_indexes(&self, table: &mut TableDefinition) -> Result<()> {
        let typed = Arc::new(Table::new(table.clone()));
        for index in &mut table.indexes {
            let (keys, predicate) = self.bind(|binder| binder.index_exprs(&typed, index))?;
            if !keys.iter().chain(&predicate).all(is_immutable) {
                bail!(INVALID_OBJECT_DEFINITION, "functions in an index must be marked IMMUTABLE");
            }
            index.expressions.iter_mut().zip(keys).for_each(|((_, ty), key)| *ty = key.ty.into());
            for (&(at, _), class) in index.columns.iter().zip(&index.classes) {
                operator_class(class.as_deref(), typed.key_type(index, at))?;
            }
        }
        Ok(())
    }

    async fn recheck_foreign_keys(
        &self,
        table: &Arc<Table>,
        changed: &[Attnum],
        rewritten: bool,
    ) -> Result<()> {
        let touches = |columns: &[Attnum]| columns.iter().any(|column| changed.contains(column));
        let mut keys = self.catalog().referencing(table.oid);
        keys.retain(|(_, key)| touches(&key.referenced_columns));
        keys.extend(
            table.foreign_keys.iter().filter(|key| touches(&key.columns)).map(|key| (table, key)),
        );
        for (child, key) in keys {
            let (child, parent) =
                (self.lock(child.oid).await?, self.lock(key.referenced_table).await?);
            check_types(&child, key, &parent)?;
            if rewritten && key.validated {
                self.validate_foreign_key(&child, key).await?;
            }
        }
        Ok(())
    }
}

/// Whether the conversion is just the column, cast to the new type.
fn only_casts(value: &Expr, at: usize, to: ColumnType) -> bool {
    match &value.op {
        Op::Cast(cast) => cast.target() == to && only_casts(&value.args[0], at, to),
        op => *op == Op::Input(at),
    }
}

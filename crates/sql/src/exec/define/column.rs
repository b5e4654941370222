//! Defines, adds, changes and drops columns.

use deadpan_syntax::ast::{self, ColumnAlteration, ColumnDefinition};
use deadpan_types::{
    Category, ColumnType, Error, Names, ObjectKind, Result, Value, bail, error, row::RowCodec,
};

use super::{Definer, is_immutable, removal::Behavior, repeated, vanished};
use crate::{
    bind::Usage,
    catalog::{Attnum, ColumnDefault, Oid, Table, TableColumn, TableDefinition},
    exec::{Env, State, unit},
    expr::{Expr, Op},
};

/// Dropped columns count too, as in PostgreSQL.
const MAX_COLUMNS: usize = 1600;
const SYSTEM_COLUMNS: [&str; 6] = ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"];

pub fn check_columns<'a>(
    columns: impl Iterator<Item = (&'a str, ColumnType)> + Clone,
) -> Result<()> {
    check_count(columns.clone().count())?;
    if let Some(name) = repeated(columns.clone().map(|(name, _)| name)) {
        bail!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once");
    }
    match columns.into_iter().find(|(_, ty)| ty.ty.is_pseudo()) {
        Some((name, ty)) => {
            bail!(INVALID_TABLE_DEFINITION, "column \"{name}\" has pseudo-type {}", ty.ty)
        }
        None => Ok(()),
    }
}

fn check_count(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        bail!(TOO_MANY_COLUMNS, "tables can have at most {MAX_COLUMNS} columns");
    }
    Ok(())
}

pub fn check_name(name: &str) -> Result<()> {
    if SYSTEM_COLUMNS.contains(&name) {
        bail!(DUPLICATE_COLUMN, "column name \"{name}\" conflicts with a system column name");
    }
    Ok(())
}

pub fn column_exists(relation: &str, name: &str) -> Error {
    error!(DUPLICATE_COLUMN, "column \"{name}\" of relation \"{relation}\" already exists")
}

pub fn new_column(attnum: Attnum, name: String, ty: ColumnType, not_null: bool) -> TableColumn {
    let default = ColumnDefault::Null;
    TableColumn { attnum, name, ty, not_null, default, missing: None, comment: None }
}

/// Expressions that copy each of a table's columns.
pub fn unchanged(table: &Table) -> Vec<Expr> {
    table.columns.iter().enumerate().map(|(at, c)| Expr::leaf(Op::Input(at), c.ty.ty)).collect()
}

impl Definer<'_> {
    pub(super) fn declared_type(&self, name: &ast::TypeName, collated: bool) -> Result<ColumnType> {
        let ty = self.column_type(name)?;
        if collated && ty.ty.base().category() != Category::String {
            bail!(DATATYPE_MISMATCH, "collations are not supported by type {}", ty.ty);
        }
        Ok(ty)
    }

    /// What a column's declared default becomes. The table has the column already.
    pub(super) fn define_default(
        &mut self,
        table: Oid,
        at: usize,
        declared: &ast::ColumnDefault,
    ) -> Result<ColumnDefault> {
        let (table, oid) = (self.table(table)?, self.editor.new_oid()?);
        let column = &table.columns[at];
        let text = match declared {
            ast::ColumnDefault::Expression(sql) if sql.0 == "NULL" => {
                return Ok(ColumnDefault::Null);
            }
            ast::ColumnDefault::Expression(sql) => sql.0.clone(),
            ast::ColumnDefault::Serial => {
                let sequence = self.create_column_sequence(&table, column, None)?;
                let name =
                    self.catalog().name(ObjectKind::Relation, sequence).ok_or_else(vanished)?;
                format!("nextval('{}'::regclass)", name.to_string().replace('\'', "''"))
            }
            ast::ColumnDefault::Identity(identity) => {
                let ast::Identity { always, options } = &**identity;
                let sequence = self.create_column_sequence(&table, column, Some(options))?;
                return Ok(ColumnDefault::Sequence { sequence, always: *always });
            }
            ast::ColumnDefault::Generated(sql) => {
                let (bound, value) =
                    self.store_expr(Some(&table), &sql.0, Usage::Generated(column))?;
                if !is_immutable(&bound) {
                    bail!(INVALID_OBJECT_DEFINITION, "generation expression is not immutable");
                }
                return Ok(ColumnDefault::Generated { oid, value });
            }
        };
        let (_, value) = self.store_expr(None, &text, Usage::Default(column))?;
        Ok(ColumnDefault::Expression { oid, value })
    }

    /// Says whether it did, which it may not after IF NOT EXISTS.
    pub(super) async fn add_column(
        &mut self,
        oid: Oid,
        new: &ColumnDefinition,
        if_not_exists: bool,
    ) -> Result<bool> {
        let mut table = self.draft(oid)?;
        if table.find_column(&new.name).is_some() {
            return self
                .skip_or_fail(if_not_exists, column_exists(&table.name, &new.name))
                .map(|()| false);
        }
        let (at, ty) = (table.columns.len(), self.declared_type(&new.ty, new.collated)?);
        let count = at + table.dropped.len() + 1;
        check_name(&new.name)?;
        check_count(count)?;
        check_columns([(new.name.as_str(), ty)].into_iter())?;
        table.push_column(new_column(count as Attnum, new.name.clone(), ty, new.not_null));
        self.editor.save(table.clone())?;
        if let Some(declared) = &new.default {
            table.columns[at].default = self.define_default(oid, at, declared)?;
            check_generated(&table)?;
            table = self.fill_column(table, at).await?;
            self.editor.save(table)?;
        }
        let table = self.table(oid)?;
        if new.not_null && table.columns[at].missing.is_none() {
            self.validate_not_null(&table, at).await?;
        }
        Ok(true)
    }

    /// Gives the existing rows the new column's default. Only one that varies needs a rewrite.
    async fn fill_column(&self, mut table: TableDefinition, at: usize) -> Result<TableDefinition> {
        let (old, column) = (self.table(table.oid)?, &table.columns[at]);
        let value = self.bind(|binder| match &column.default {
            ColumnDefault::Generated { value, .. } => {
                binder.over_row(&old, value, Usage::Generated(column))
            }
            _ => binder.default_value(column),
        })?;
        if value.is_volatile() || matches!(column.default, ColumnDefault::Generated { .. }) {
            let mut values = unchanged(&old);
            values[at] = value;
            return self.rewrite(&old, table, Some(&values)).await;
        }
        let run = self.run();
        let value = Env::new(&State::new(&run)).evaluate(&value, &unit()).await?.value(0);
        if value != Value::Null {
            let mut row = Vec::new();
            RowCodec::new([column.ty]).encode_values(&[value], &mut row);
            table.columns[at].missing = Some(row);
        }
        Ok(table)
    }

    pub(super) async fn drop_column(
        &mut self,
        oid: Oid,
        name: &str,
        if_exists: bool,
        cascade: bool,
    ) -> Result<()> {
        let table = self.table(oid)?;
        match table.column(name) {
            Ok(at) => {
                self.drop(vec![table.address(table.columns[at].attnum)], Behavior::of(cascade))
                    .await
            }
            Err(error) => self.skip_or_fail(if_exists, error),
        }
    }

    pub(super) async fn alter_column(
        &mut self,
        oid: Oid,
        name: &str,
        action: &ColumnAlteration,
    ) -> Result<()> {
        use {ColumnAlteration::*, ColumnDefault as Is};
        let (old, mut table) = (self.table(oid)?, self.draft(oid)?);
        let at = table.column(name)?;
        let column = &mut table.columns[at];
        let it = format!("column \"{name}\" of relation \"{}\"", old.name);
        let unready = |state: &str| error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{it} {state}");
        match (action, &mut column.default) {
            (SetDefault(_) | DropDefault | DropNotNull, Is::Sequence { .. }) => {
                bail!(SYNTAX_ERROR, "{it} is an identity column")
            }
            (SetDefault(_) | DropDefault, Is::Generated { .. }) => {
                bail!(SYNTAX_ERROR, "{it} is a generated column")
            }
            (SetDefault(sql), default) => {
                *default =
                    self.define_default(oid, at, &ast::ColumnDefault::Expression(sql.clone()))?;
            }
            (DropDefault, default) | (DropExpression { .. }, default @ Is::Generated { .. }) => {
                *default = Is::Null;
            }
            (DropExpression { if_exists }, _) => {
                return self.skip_or_fail(*if_exists, unready("is not a stored generated column"));
            }
            (SetNotNull, _) if column.not_null => return Ok(()),
            (SetNotNull, _) => {
                self.validate_not_null(&old, at).await?;
                column.not_null = true;
            }
            (DropNotNull, _) if old.indexes.iter().any(|i| i.is_primary_key() && i.covers(at)) => {
                bail!(INVALID_TABLE_DEFINITION, "column \"{name}\" is in a primary key")
            }
            (DropNotNull, _) => column.not_null = false,
            (AddIdentity(_), _) if !column.not_null => {
                return Err(unready("must be declared NOT NULL before identity can be added"));
            }
            (AddIdentity(identity), default @ Is::Null) => {
                *default = self.define_default(
                    oid,
                    at,
                    &ast::ColumnDefault::Identity(identity.clone().into()),
                )?;
            }
            (AddIdentity(_), Is::Sequence { .. }) => {
                return Err(unready("is already an identity column"));
            }
            (AddIdentity(_), _) => return Err(unready("already has a default value")),
            (SetIdentity { always: new, options }, Is::Sequence { sequence, always }) => {
                *always = new.unwrap_or(*always);
                self.alter_sequence(*sequence, options).await?;
            }
            (DropIdentity { .. }, &mut Is::Sequence { sequence, .. }) => {
                column.default = Is::Null;
                let mut free = self.sequence_draft(sequence)?;
                free.is_identity = false;
                self.editor.save(free)?;
                self.editor.save(table)?;
                return self.drop(vec![sequence.into()], Behavior::Restrict).await;
            }
            (SetIdentity { .. } | DropIdentity { .. }, _) => {
                let skips = matches!(action, DropIdentity { if_exists: true });
                return self.skip_or_fail(skips, unready("is not an identity column"));
            }
        }
        self.editor.save(table)
    }
}

/// No generated column may read one.
pub fn check_generated(table: &TableDefinition) -> Result<()> {
    let generated: Vec<_> = table.generated().collect();
    for (_, value) in &generated {
        if let Some((read, _)) =
            generated.iter().find(|(read, _)| value.reads(table.oid, read.attnum))
        {
            bail!(
                INVALID_OBJECT_DEFINITION,
                "cannot use generated column \"{}\" in column generation expression",
                read.name
            );
        }
    }
    Ok(())
}

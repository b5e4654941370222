//! Stored SQL: pins its names when it is defined, and binds it by them afterwards.

use std::{borrow::Cow, mem, sync::Arc};

use deadpan_syntax::ast;
use deadpan_types::{Context, Error, Result, SqlState, Type, Typmod, Value, bail};
use hashbrown::HashMap;

use super::{
    Binder,
    scope::{Scope, ScopeColumn, ScopeTable},
};
use crate::{
    catalog::{
        Address, Attnum, Catalog, ColumnDefault, Index, Oid, Pins, Recorder, Stored, StoredExpr,
        Table, TableColumn,
    },
    expr::{ColumnId, ColumnSet, Expr},
    logical::{CommonTable, Field},
};

/// Where the meaning of names comes from, and where it goes.
#[derive(Default)]
pub enum Pinning {
    #[default]
    Live,
    Recording(Arc<Recorder>, HashMap<ColumnId, Address>),
    Replaying(Arc<Pins>),
}

/// What an expression over one row is for.
#[derive(Clone, Copy)]
pub enum Usage<'a> {
    Default(&'a TableColumn),
    Generated(&'a TableColumn),
    /// To a column's new type.
    Conversion(&'a TableColumn),
    Check,
    IndexKey,
    Predicate,
}

impl Usage<'_> {
    fn place(self) -> &'static str {
        match self {
            Usage::Default(_) => "DEFAULT expressions",
            Usage::Generated(_) => "column generation expressions",
            Usage::Conversion(_) => "transform expressions",
            Usage::Check => "check constraints",
            Usage::IndexKey => "index expressions",
            Usage::Predicate => "index predicates",
        }
    }
}

/// A place in stored text is not one in the text that the client sent.
fn unplaced(mut error: Error) -> Error {
    error.position = None;
    error
}

/// Binds something that is to be stored, and gives its pins too.
pub fn record<T>(
    catalog: &Catalog,
    context: &Context,
    bind: impl FnOnce(&mut Binder) -> Result<T>,
) -> Result<(T, Pins)> {
    let recorder = Arc::new(Recorder::new(context.names.clone()));
    let mut binder = Binder::new(catalog, context, None);
    binder.context.to_mut().names = recorder.clone();
    binder.pinning = Pinning::Recording(recorder.clone(), HashMap::new());
    let bound = bind(&mut binder).map_err(unplaced)?;
    Ok((bound, mem::take(&mut recorder.pins())))
}

impl<'a> Binder<'a> {
    /// Binds in the stored SQL's own context, where nothing of the statement is in scope.
    pub(super) fn replay<S, T>(
        &mut self,
        stored: &Stored<S>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let context = Cow::Owned(stored.context(self.session)?);
        self.apart(context, Pinning::Replaying(stored.pins.clone()), bind)
    }

    pub(super) fn apart<T>(
        &mut self,
        context: Cow<'a, Context>,
        pinning: Pinning,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let context = mem::replace(&mut self.context, context);
        let pinning = mem::replace(&mut self.pinning, pinning);
        let (levels, ctes) = (mem::take(&mut self.levels), mem::take(&mut self.ctes));
        let bound = bind(self).map_err(unplaced);
        (self.context, self.pinning, self.levels, self.ctes) = (context, pinning, levels, ctes);
        bound
    }

    /// Gives a relation the schema and columns that stored SQL knew it by, or notes them.
    pub(super) fn pin_columns(
        &mut self,
        relation: Oid,
        attnums: impl Iterator<Item = Attnum>,
        ScopeTable { columns, schema, .. }: &mut ScopeTable,
    ) {
        match &mut self.pinning {
            Pinning::Live => {}
            Pinning::Recording(recorder, addresses) => {
                let mut names = Vec::new();
                for (column, scoped) in attnums.zip(columns) {
                    let address = Address { oid: relation, column };
                    addresses.extend(scoped.expr.as_column().map(|id| (id, address)));
                    names.push((column, scoped.name.to_string()));
                }
                let mut pins = recorder.pins();
                pins.columns.insert(relation, names);
                pins.schemas.extend(schema.clone().map(|schema| (relation, schema)));
            }
            Pinning::Replaying(pins) => {
                *schema = pins.schemas.get(&relation).cloned();
                let mut present: HashMap<_, _> = attnums.zip(mem::take(columns)).collect();
                for (attnum, name) in pins.columns.get(&relation).into_iter().flatten() {
                    // One that could be dropped is not used, but a list of aliases still counts it.
                    let unused = (Expr::constant(Value::Null, Type::Text), Typmod::NONE);
                    let (expr, typmod) =
                        present.remove(attnum).map_or(unused, |c| (c.expr, c.typmod));
                    columns.push(ScopeColumn { name: name.as_str().into(), expr, typmod });
                }
            }
        }
    }

    /// Notes that SQL which is to be stored names these columns.
    pub(super) fn note_use(&self, value: &Expr) {
        if let Pinning::Recording(recorder, addresses) = &self.pinning {
            let mut read = ColumnSet::new();
            value.add_columns_to(&mut read);
            recorder.pins().uses.extend(read.iter().filter_map(|id| addresses.get(id)));
        }
    }

    /// Notes that SQL which is to be stored needs an object that it does not name.
    pub(super) fn note_reliance(&self, object: Oid) {
        if let Pinning::Recording(recorder, _) = &self.pinning {
            recorder.pins().uses.insert(object.into());
        }
    }

    /// The columns of a view that is being defined.
    pub fn view_query(&mut self, query: &ast::Query) -> Result<Vec<Field>> {
        let fields = self.query(query, &[])?.fields;
        if self.found.common.iter().any(|with| matches!(with.table, CommonTable::Change(_))) {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "views must not contain data-modifying statements in WITH"
            );
        }
        Ok(fields)
    }

    /// An expression over a table's columns, which it reads by position.
    pub fn row_expr(
        &mut self,
        table: Option<&Arc<Table>>,
        expr: &ast::Expr,
        usage: Usage,
    ) -> Result<Expr> {
        let row = table.map(|table| self.table_ref(table));
        let scope = row.as_ref().map(|row| self.stored_table(row, &row.table.name));
        let scope = table.zip(scope).map(|(table, scope)| self.pinned_row(table, scope));
        let bound =
            self.in_level(scope.unwrap_or_default(), ColumnId(0), Some(usage.place()), |b| {
                b.expr(expr)
            });
        let value = match (bound, usage) {
            (Err(error), Usage::Default(_)) if error.code == SqlState::UNDEFINED_COLUMN => {
                bail!(FEATURE_NOT_SUPPORTED, "cannot use column reference in DEFAULT expression")
            }
            (bound, _) => bound?.0,
        };
        if value.has_subquery() {
            bail!(FEATURE_NOT_SUPPORTED, "cannot use subquery in {}", usage.place());
        }
        self.note_use(&value);
        let value = match usage {
            Usage::Default(column) | Usage::Generated(column) | Usage::Conversion(column) => {
                self.assign(value, column)?
            }
            Usage::Check => self.require(value, Type::Bool, "CHECK")?,
            Usage::Predicate => self.require(value, Type::Bool, "WHERE")?,
            Usage::IndexKey => self.typed(value)?,
        };
        Ok(value.resolved(&row.map(|row| row.columns()).unwrap_or_default()))
    }

    fn pinned_row(&mut self, table: &Table, mut scope: ScopeTable) -> Scope {
        self.pin_columns(table.oid, table.columns.iter().map(|c| c.attnum), &mut scope);
        match &self.pinning {
            Pinning::Live => {}
            Pinning::Recording(recorder, _) => recorder.pins().row_name.clone_from(&table.name),
            Pinning::Replaying(pins) => scope.name.clone_from(&pins.row_name),
        }
        Scope::of(scope)
    }

    pub fn over_row(
        &mut self,
        table: &Arc<Table>,
        stored: &StoredExpr,
        usage: Usage,
    ) -> Result<Expr> {
        self.replay(stored, |binder| binder.row_expr(Some(table), stored.parsed()?, usage))
    }

    /// NULL for a generated column, whose value comes once the others are known.
    pub fn default_value(&mut self, column: &TableColumn) -> Result<Expr> {
        match &column.default {
            ColumnDefault::Null | ColumnDefault::Generated { .. } => {
                Ok(Expr::constant(Value::Null, column.ty.ty))
            }
            ColumnDefault::Expression { value, .. } => {
                self.replay(value, |b| b.row_expr(None, value.parsed()?, Usage::Default(column)))
            }
            ColumnDefault::Sequence { sequence, .. } => {
                let sequence = Expr::constant(i64::from(*sequence), Type::Regclass);
                self.function("nextval", vec![sequence])
                    .and_then(|value| self.assign(value, column))
            }
        }
    }

    /// The positions of the table's generated columns, and their values.
    pub fn generated(&mut self, table: &Arc<Table>) -> Result<Vec<(usize, Expr)>> {
        let mut values = Vec::new();
        for (at, column) in table.columns.iter().enumerate() {
            if let ColumnDefault::Generated { value, .. } = &column.default {
                values.push((at, self.over_row(table, value, Usage::Generated(column))?));
            }
        }
        Ok(values)
    }

    pub fn checks(&mut self, table: &Arc<Table>) -> Result<Vec<Expr>> {
        table.checks.iter().map(|c| self.over_row(table, &c.condition, Usage::Check)).collect()
    }

    /// The index's expressions and its predicate.
    pub fn index_exprs(
        &mut self,
        table: &Arc<Table>,
        index: &Index,
    ) -> Result<(Vec<Expr>, Option<Expr>)> {
        let keys = index.expressions.iter();
        let keys = keys.map(|(key, _)| self.over_row(table, key, Usage::IndexKey));
        let keys = keys.collect::<Result<_>>()?;
        let predicate = index.predicate.as_ref();
        let predicate = predicate.map(|stored| self.over_row(table, stored, Usage::Predicate));
        Ok((keys, predicate.transpose()?))
    }
}

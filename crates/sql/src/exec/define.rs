//! CREATE, ALTER, DROP and TRUNCATE.

use std::sync::Arc;

use deadpan_kv::LockMode;
use deadpan_syntax::ast::{self, ConstraintKind, Definition, Name, Setting};
use deadpan_types::{Error, Result, SqlState, bail, error, key::SortOrder};

use super::{Env, Run, index_build};
use crate::{
    Notice, Severity,
    bind::{Binder, Usage, record, sort_order},
    catalog::*,
    error::IntoSql,
    expr::Expr,
};

/// PostgreSQL's limits.
const MAX_COLUMNS: usize = 1600;
const MAX_INDEX_COLUMNS: usize = 32;
const MAX_NAME_BYTES: usize = 63;

struct Definer<'a, 'r> {
    env: Env<'a, 'r>,
    editor: Editor<'r>,
    notices: Vec<Notice>,
}

pub async fn define(env: Env<'_, '_>, definition: &Definition) -> Result<Vec<Notice>> {
    let run = env.state.run;
    let editor = Editor { engine: &run.engine, txn: &run.txn, catalog: run.catalog.clone() };
    let mut definer = Definer { env, editor, notices: Vec::new() };
    match definition {
        Definition::CreateTable(create) => definer.create_table(create).await?,
        Definition::CreateIndex(create) => definer.create_index(create).await?,
        Definition::AddConstraints { table, if_exists, constraints } => {
            definer.alter_table(table, *if_exists, constraints).await?;
        }
        Definition::DropTables { names, if_exists } => {
            definer.drop_tables(names, *if_exists).await?
        }
        Definition::DropIndexes { names, if_exists } => {
            definer.drop_indexes(names, *if_exists).await?
        }
        Definition::Truncate(names) => definer.truncate(names).await?,
    }
    Ok(definer.notices)
}

impl<'r> Definer<'_, 'r> {
    fn find_table(&self, name: &Name) -> Result<Option<&'r Arc<Table>>> {
        let catalog = &self.env.state.run.catalog;
        catalog.find_relation(name)?.map(|_| catalog.table(name)).transpose()
    }

    fn find_index(&self, name: &Name) -> Result<Option<&'r Arc<Table>>> {
        match self.env.state.run.catalog.find_relation(name)? {
            Some(Relation::Index(table, _)) => Ok(Some(table)),
            Some(_) => bail!(WRONG_OBJECT_TYPE, "\"{name}\" is not an index"),
            None => Ok(None),
        }
    }

    /// With IF EXISTS or IF NOT EXISTS, the error is only a notice.
    fn skip_or_fail(&mut self, skip: bool, mut error: Error) -> Result<()> {
        if !skip {
            return Err(error);
        }
        error.message.push_str(", skipping");
        if error.code != SqlState::DUPLICATE_TABLE {
            error.code = SqlState::SUCCESSFUL_COMPLETION;
        }
        self.notices.push(Notice::new(Severity::Notice, &error));
        Ok(())
    }

    async fn lock(&self, table: &Table) -> Result<TableDefinition> {
        self.env.txn.lock_table(table.number, LockMode::Exclusive).await.sql()?;
        Ok(TableDefinition::clone(table))
    }

    fn binder(&self) -> Binder<'_> {
        Binder::new(&self.env.catalog, &self.env.context, None)
    }

    fn stored(
        &self,
        table: Option<&Arc<Table>>,
        text: &str,
        usage: Usage,
    ) -> Result<(Expr, StoredExpr)> {
        let expr = deadpan_syntax::parse_expression(text).sql()?;
        let Run { catalog, context, settings, .. } = &*self.env;
        let (bound, pins) = record(catalog, context, |b| b.row_expr(table, &expr, usage))?;
        Ok((bound, Stored::new(text, &settings.time_zone_text, context.transaction_time, pins)))
    }

    fn header(&self, parent: Oid, name: &str) -> Result<Header> {
        let (oid, owner) = (self.editor.new_oid()?, SUPERUSER_OID);
        Ok(Header { oid, parent, name: name.into(), owner, comment: None })
    }

    fn has_relation(&self, schema: Oid, name: &str) -> bool {
        self.editor.catalog.named(schema, Space::Relation, name).is_some()
    }

    async fn create_table(&mut self, create: &ast::CreateTable) -> Result<()> {
        let schema =
            self.env.catalog.require_schema(create.name.schema.as_deref().unwrap_or("public"))?;
        let name = &create.name.name;
        let header = self.header(schema, name)?;
        if self.has_relation(schema, name) {
            return self.skip_or_fail(create.if_not_exists, already_exists(Space::Relation, name));
        }
        check_options(&create.options, true)?;
        if create.columns.len() > MAX_COLUMNS {
            bail!(TOO_MANY_COLUMNS, "tables can have at most {MAX_COLUMNS} columns");
        }
        let mut columns: Vec<TableColumn> = Vec::new();
        for column in &create.columns {
            if columns.iter().any(|earlier| earlier.name == column.name) {
                bail!(DUPLICATE_COLUMN, "column \"{}\" specified more than once", column.name);
            }
            columns.push(self.column(&header, columns.len() as Attnum + 1, column).await?);
        }
        let tree = self.env.txn.create_tree(None).sql()?;
        let mut table = TableDefinition {
            header,
            dropped: Vec::new(),
            foreign_keys: Vec::new(),
            on_commit: OnCommit::PreserveRows,
            unlogged: false,
            options: Vec::new(),
            number: tree.table,
            root: tree.root,
            incarnation: self.env.engine.environment.random(),
            columns,
            indexes: Vec::new(),
            checks: Vec::new(),
        };
        self.add_constraints(&mut table, &create.constraints).await?;
        self.editor.save(table).await
    }

    async fn column(
        &mut self,
        table: &Header,
        attnum: Attnum,
        definition: &ast::ColumnDefinition,
    ) -> Result<TableColumn> {
        let (name, ty) = (definition.name.clone(), self.binder().column_type(&definition.ty)?);
        let mut column = TableColumn {
            attnum,
            name,
            ty,
            not_null: definition.not_null,
            default: ColumnDefault::Null,
            missing: None,
            comment: None,
        };
        column.default = match (definition.identity, &definition.default) {
            (Some(_), _) if !ty.ty.is_integer() => {
                bail!(INVALID_PARAMETER_VALUE, "an identity column must have an integer type")
            }
            (Some(identity), _) => {
                let name = choose_name(&table.name, &[&column.name], "seq", |name| {
                    self.has_relation(table.parent, name)
                });
                let sequence = Sequence {
                    header: self.header(table.parent, &name)?,
                    counter: self.env.engine.environment.random(),
                    first: 1,
                    ty: ty.ty,
                    start: 1,
                    increment: 1,
                    min: 1,
                    max: i64::MAX >> (64 - 8 * ty.ty.typlen()),
                    cache: 1,
                    cycle: false,
                    owned_by: Some(table.address(attnum)),
                    is_identity: true,
                };
                let (oid, always) = (sequence.oid, identity == ast::Identity::Always);
                self.editor.save(sequence).await?;
                ColumnDefault::Sequence { sequence: oid, always }
            }
            (None, Some(default)) => ColumnDefault::Expression {
                oid: self.editor.new_oid()?,
                value: self.stored(None, &default.0, Usage::Default(&column))?.1,
            },
            (None, None) => ColumnDefault::Null,
        };
        Ok(column)
    }

    async fn create_index(&mut self, create: &ast::CreateIndex) -> Result<()> {
        let old = self.env.state.run.catalog.table(&create.table)?;
        if let Some(name) = create.name.as_ref().filter(|name| self.has_relation(old.parent, name))
        {
            return self.skip_or_fail(create.if_not_exists, already_exists(Space::Relation, name));
        }
        check_options(&create.options, false)?;
        let mut table = self.lock(old).await?;
        let kind = if create.unique { IndexKind::Unique } else { IndexKind::Plain };
        let columns: Vec<_> =
            create.columns.iter().map(|(name, order)| (name, sort_order(*order))).collect();
        self.add_index(&mut table, create.name.as_ref(), kind, &columns).await?;
        self.editor.save(table).await
    }

    async fn alter_table(
        &mut self,
        name: &Name,
        if_exists: bool,
        constraints: &[ast::Constraint],
    ) -> Result<()> {
        let Some(old) = self.find_table(name)? else {
            return self.skip_or_fail(
                if_exists,
                error!(UNDEFINED_TABLE, "relation \"{}\" does not exist", name.name),
            );
        };
        let mut table = self.lock(old).await?;
        self.add_constraints(&mut table, constraints).await?;
        self.editor.save(table).await
    }

    async fn add_constraints(
        &self,
        table: &mut TableDefinition,
        constraints: &[ast::Constraint],
    ) -> Result<()> {
        // The primary key goes first, since the other indexes point to it.
        let mut constraints: Vec<_> = constraints.iter().collect();
        constraints
            .sort_by_key(|constraint| !matches!(constraint.kind, ConstraintKind::PrimaryKey(_)));
        for constraint in constraints {
            let name = constraint.name.as_ref();
            if let Some(name) = name.filter(|name| has_constraint(table, name)) {
                bail!(
                    DUPLICATE_OBJECT,
                    "constraint \"{name}\" for relation \"{}\" already exists",
                    table.name
                );
            }
            let (kind, columns) = match &constraint.kind {
                ConstraintKind::PrimaryKey(columns) => (IndexKind::Primary, columns),
                ConstraintKind::Unique(columns) => (IndexKind::UniqueConstraint, columns),
                ConstraintKind::Check(condition) => {
                    self.add_check(table, name, &condition.0).await?;
                    continue;
                }
            };
            if let Some(twice) = (1..columns.len()).find(|&i| columns[..i].contains(&columns[i])) {
                bail!(
                    DUPLICATE_COLUMN,
                    "column \"{}\" appears twice in a constraint",
                    columns[twice]
                );
            }
            let columns: Vec<_> = columns.iter().map(|name| (name, SortOrder::ASC)).collect();
            self.add_index(table, name, kind, &columns).await?;
        }
        Ok(())
    }

    async fn add_index(
        &self,
        table: &mut TableDefinition,
        name: Option<&String>,
        kind: IndexKind,
        columns: &[(&String, SortOrder)],
    ) -> Result<()> {
        if columns.len() > MAX_INDEX_COLUMNS {
            bail!(TOO_MANY_COLUMNS, "cannot use more than {MAX_INDEX_COLUMNS} columns in an index");
        }
        if kind == IndexKind::Primary && table.primary().is_some() {
            bail!(
                INVALID_TABLE_DEFINITION,
                "multiple primary keys for table \"{}\" are not allowed",
                table.name
            );
        }
        let is_taken = |name: &str| {
            self.has_relation(table.parent, name)
                || table.name == name
                || table.indexes.iter().any(|i| i.name == name)
        };
        let names: Vec<_> = columns.iter().map(|(name, _)| name.as_str()).collect();
        let name = match (name, kind) {
            (Some(name), _) if is_taken(name) => return Err(already_exists(Space::Relation, name)),
            (Some(name), _) => name.clone(),
            (None, IndexKind::Primary) => choose_name(&table.name, &[], "pkey", is_taken),
            (None, IndexKind::UniqueConstraint) => {
                choose_name(&table.name, &names, "key", is_taken)
            }
            (None, _) => choose_name(&table.name, &names, "idx", is_taken),
        };
        let columns = columns.iter().map(|&(name, order)| Ok((table.column(name)?, order)));
        let mut index = Index {
            oid: self.editor.new_oid()?,
            name,
            kind,
            root: table.root,
            classes: vec![None; columns.len()],
            columns: columns.collect::<Result<_>>()?,
            expressions: Vec::new(),
            included: Vec::new(),
            predicate: None,
            nulls_not_distinct: false,
            constraint: None,
            options: Vec::new(),
            comment: None,
        };
        if matches!(kind, IndexKind::Primary | IndexKind::UniqueConstraint) {
            let (oid, deferral) = (self.editor.new_oid()?, Deferral::NotDeferrable);
            index.constraint = Some(KeyConstraint { oid, deferral, comment: None });
        }
        let mut types = index.columns.iter().map(|&(at, _)| table.columns[at].ty.ty);
        if let Some(ty) = types.find(|ty| !ty.is_ordered()) {
            bail!(UNDEFINED_OBJECT, "data type {ty} has no order, so it cannot be indexed");
        }
        let before = Table::new(table.clone());
        if kind == IndexKind::Primary {
            *table = index_build::cluster(self.env, &before, &index).await?;
        } else {
            index.root = self.env.txn.create_tree(Some(table.number)).sql()?.root;
            index_build::build(self.env, &before, &index).await?;
            table.indexes.push(index);
        }
        Ok(())
    }

    async fn add_check(
        &self,
        table: &mut TableDefinition,
        name: Option<&String>,
        text: &str,
    ) -> Result<()> {
        let checked = Arc::new(Table::new(table.clone()));
        let (condition, stored) = self.stored(Some(&checked), text, Usage::Check)?;
        let mut check = Check {
            oid: self.editor.new_oid()?,
            name: String::new(),
            condition: stored,
            validated: true,
            no_inherit: false,
            comment: None,
        };
        // PostgreSQL names a check after its column, if it has just one.
        let reads = |at: &usize| check.condition.reads(table.oid, table.columns[*at].attnum);
        let read: Vec<_> =
            (0..table.columns.len()).filter(reads).map(|at| &*table.columns[at].name).collect();
        let columns = if read.len() == 1 { &read[..] } else { &[] };
        let chosen =
            || choose_name(&table.name, columns, "check", |name| has_constraint(table, name));
        check.name = name.cloned().unwrap_or_else(chosen);
        index_build::validate_check(self.env, &checked, &check.name, &condition).await?;
        table.checks.push(check);
        // PostgreSQL tests checks in order of name.
        table.checks.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }

    async fn drop_tables(&mut self, names: &[Name], if_exists: bool) -> Result<()> {
        let mut dropped = Vec::new();
        for name in names {
            match self.find_table(name)? {
                None => self.skip_or_fail(
                    if_exists,
                    error!(UNDEFINED_TABLE, "table \"{}\" does not exist", name.name),
                )?,
                Some(table) if dropped.contains(&table.root) => {}
                Some(table) => {
                    dropped.push(table.root);
                    self.drop_table(table).await?;
                }
            }
        }
        Ok(())
    }

    async fn drop_table(&mut self, table: &Table) -> Result<()> {
        for tree in table.trees() {
            self.env.txn.drop_tree(tree).await.sql()?;
        }
        for column in &table.columns {
            if let ColumnDefault::Sequence { sequence, .. } = column.default {
                self.editor.remove(sequence).await?;
            }
        }
        self.editor.remove(table.oid).await
    }

    async fn drop_indexes(&mut self, names: &[Name], if_exists: bool) -> Result<()> {
        let mut tables: Vec<&Arc<Table>> = Vec::new();
        for name in names {
            match self.find_index(name)? {
                None => self.skip_or_fail(
                    if_exists,
                    error!(UNDEFINED_OBJECT, "index \"{}\" does not exist", name.name),
                )?,
                Some(table) if tables.iter().any(|known| known.root == table.root) => {}
                Some(table) => tables.push(table),
            }
        }
        let is_named = |index: &Index| names.iter().any(|name| name.name == index.name);
        for old in tables {
            let mut table = self.lock(old).await?;
            let dropped: Vec<_> = table.indexes.extract_if(.., |index| is_named(index)).collect();
            for index in dropped {
                if index.is_constraint() {
                    let (index, table) = (&index.name, &old.name);
                    bail!(
                        DEPENDENT_OBJECTS_STILL_EXIST,
                        "cannot drop index {index} because constraint {index} on table {table} requires it"
                    );
                }
                self.env.txn.drop_tree(old.tree(&index)).await.sql()?;
            }
            self.editor.save(table).await?;
        }
        Ok(())
    }

    async fn truncate(&mut self, names: &[Name]) -> Result<()> {
        for name in names {
            let old = self.env.state.run.catalog.table(name)?;
            for tree in old.trees() {
                self.env.txn.clear_tree(tree).await.sql()?;
            }
            if old.primary().is_none() {
                let incarnation = self.env.engine.environment.random();
                let table = TableDefinition { incarnation, ..TableDefinition::clone(old) };
                self.editor.save(table).await?;
            }
        }
        Ok(())
    }
}

fn has_constraint(table: &TableDefinition, name: &str) -> bool {
    table.checks.iter().any(|check| check.name == name)
        || table.indexes.iter().any(|index| index.is_constraint() && index.name == name)
}

/// PostgreSQL's name for an unnamed index or constraint: the longer part is cut to fit, and a
/// number makes it unique.
fn choose_name(
    table: &str,
    columns: &[&str],
    label: &str,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let (mut table, mut columns) = (table.to_owned(), columns.join("_"));
    let mut suffix = label.to_owned();
    for number in 1.. {
        let separators = if columns.is_empty() { 1 } else { 2 };
        while table.len() + columns.len() + suffix.len() + separators > MAX_NAME_BYTES {
            if table.len() > columns.len() {
                table.pop()
            } else {
                columns.pop()
            };
        }
        if !is_taken(&joined(&table, &columns, &suffix)) {
            break;
        }
        suffix = format!("{label}{number}");
    }
    joined(&table, &columns, &suffix)
}

fn joined(table: &str, columns: &str, suffix: &str) -> String {
    if columns.is_empty() {
        format!("{table}_{suffix}")
    } else {
        format!("{table}_{columns}_{suffix}")
    }
}

/// `fillfactor` leaves room for PostgreSQL's dead row versions, which Deadpan's pages never hold.
fn check_options(options: &[Setting], is_table: bool) -> Result<()> {
    for Setting { name, value } in options {
        match (name.as_str(), value.as_deref().unwrap_or("true")) {
            ("fillfactor", value) if value.parse().is_ok_and(|n: i32| (10..=100).contains(&n)) => {}
            ("storage", "indexed") if is_table => {}
            ("storage", "flat" | "both") if is_table => {
                return Err(Error::unsupported("flat storage"));
            }
            ("fillfactor" | "storage", value) => {
                bail!(INVALID_PARAMETER_VALUE, "invalid value for option \"{name}\": {value}");
            }
            _ => return Err(Error::unsupported(format!("the storage parameter \"{name}\""))),
        }
    }
    Ok(())
}

//! Drops objects, their parts and columns, with all that depends on them.

use std::collections::{BTreeMap, BTreeSet};

use deadpan_syntax::ast::{Kind, Name};
use deadpan_types::{Error, Names, ObjectKind, Result, SqlState, bail, error};

use super::{Definer, naming::is_absence};
use crate::{
    Notice, Severity,
    catalog::{
        Address, Catalog, ColumnDefault, DependencyKind, Object, Oid, Table, TableDefinition,
    },
    error::IntoSql,
};

/// The most dependents that a message lists.
const LISTED: usize = 100;

/// What to do about dependents that are not mere parts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Behavior {
    Restrict,
    Cascade,
    /// Cascades without a notice.
    Quiet,
}

impl Behavior {
    pub fn of(cascade: bool) -> Behavior {
        if cascade { Behavior::Cascade } else { Behavior::Restrict }
    }
}

/// All that must go, each with what it was found to depend on if it takes CASCADE.
struct Doomed(BTreeMap<Address, Option<Address>>);

impl Doomed {
    fn find(catalog: &Catalog, targets: &[Address]) -> Doomed {
        let mut doomed: BTreeMap<_, _> = targets.iter().map(|&target| (target, None)).collect();
        let mut pending = targets.to_vec();
        while let Some(gone) = pending.pop() {
            let dependents = catalog.dependents(gone.oid);
            for found in dependents.filter(|d| gone.column == 0 || d.referenced == gone) {
                let (dependent, cause) = match found.kind {
                    DependencyKind::Normal => (whole(catalog, found.dependent), Some(gone)),
                    _ => (found.dependent, None),
                };
                let known = doomed.entry(dependent).or_insert_with(|| {
                    pending.push(dependent);
                    cause
                });
                *known = known.filter(|_| cause.is_some());
            }
        }
        Doomed(doomed)
    }

    fn has(&self, address: impl Into<Address>) -> bool {
        self.0.contains_key(&address.into())
    }

    /// Those that take CASCADE, and why.
    fn cascaded(&self) -> impl Iterator<Item = (Address, Address)> {
        let cascaded = self.0.iter().filter_map(|(&address, &cause)| Some((address, cause?)));
        cascaded.filter(|(address, _)| address.column == 0 || !self.has(address.oid))
    }

    fn holders(&self, catalog: &Catalog) -> BTreeSet<Oid> {
        self.0.keys().filter_map(|address| Some(catalog.holder(address.oid)?.oid)).collect()
    }
}

/// What cannot go without the address: a view without its rule or a column, or a generated column
/// without its expression.
fn whole(catalog: &Catalog, address: Address) -> Address {
    match catalog.holder(address.oid) {
        Some(Object::View(view)) => view.oid.into(),
        Some(Object::Table(table)) => {
            let generated = table.columns.iter().find(|column| {
                matches!(column.default, ColumnDefault::Generated { oid, .. } if oid == address.oid)
            });
            generated.map_or(address, |column| table.address(column.attnum))
        }
        _ => address,
    }
}

/// What the address is an inseparable part of.
fn owner(catalog: &Catalog, address: Address) -> Option<Address> {
    let dependencies = catalog.holder(address.oid)?.dependencies().into_iter();
    let mut own = dependencies.filter(|known| known.dependent == address);
    own.find(|known| known.kind == DependencyKind::Internal).map(|known| known.referenced)
}

fn describe(catalog: &Catalog, Address { oid, column }: Address) -> String {
    let Some(holder) = catalog.holder(oid) else { return format!("object {oid}") };
    let name = |oid| {
        let found = [ObjectKind::Relation, ObjectKind::Type].map(|kind| catalog.name(kind, oid));
        found.into_iter().flatten().next().map_or(holder.name.clone(), |name| name.to_string())
    };
    let whole = format!("{} {}", holder.kind(), name(holder.oid));
    let Object::Table(table) = holder else { return whole };
    let defaulted = |at: &usize| table.columns[*at].default.stored().is_some_and(|d| d.0 == oid);
    if let Some(at) = table.position(column) {
        format!("column {} of {whole}", table.columns[at].name)
    } else if let Some(at) = (0..table.columns.len()).find(defaulted) {
        format!("default value for column {} of {whole}", table.columns[at].name)
    } else if let Some(constraint) = table.constraints().find(|found| found.oid() == oid) {
        format!("constraint {} on {whole}", constraint.name())
    } else if oid != table.oid {
        format!("index {}", name(oid))
    } else {
        whole
    }
}

fn listed(lines: &[String]) -> String {
    match lines.split_at_checked(LISTED) {
        Some((first, rest @ [_, ..])) => {
            format!("{}\nand {} other objects", first.join("\n"), rest.len())
        }
        _ => lines.join("\n"),
    }
}

impl Definer<'_> {
    pub(super) async fn drop_named(
        &mut self,
        kind: Kind,
        names: &[Name],
        if_exists: bool,
        cascade: bool,
    ) -> Result<()> {
        let mut targets = Vec::new();
        for name in names {
            match self.find(kind, name) {
                Ok(found) if kind == Kind::Type && found.kind != kind => bail!(
                    DEPENDENT_OBJECTS_STILL_EXIST,
                    "cannot drop type {name} because {} {name} requires it",
                    found.kind.noun()
                ),
                Ok(found) if self.require_user_schema(found.oid).is_err() => bail!(
                    DEPENDENT_OBJECTS_STILL_EXIST,
                    "cannot drop schema {name} because it is required by the database system"
                ),
                Ok(found) => targets.push(found.expect(kind, name)?.into()),
                Err(mut error) => {
                    if error.code == SqlState::UNDEFINED_TABLE {
                        let code = if kind == Kind::Index {
                            SqlState::UNDEFINED_OBJECT
                        } else {
                            error.code
                        };
                        let message = format!("{} \"{}\" does not exist", kind.noun(), name.name);
                        error = Error::new(code, message);
                    }
                    self.skip_or_fail(if_exists && is_absence(&error), error)?;
                }
            }
        }
        self.drop(targets, Behavior::of(cascade)).await
    }

    pub(super) async fn drop(&mut self, targets: Vec<Address>, behavior: Behavior) -> Result<()> {
        let catalog = self.editor.catalog.clone();
        let doomed = Doomed::find(&catalog, &targets);
        let holders = doomed.holders(&catalog);
        self.editor.freeze_dependents(holders.iter().copied().collect()).await?;
        for &target in &targets {
            if let Some(owner) = owner(&catalog, target).filter(|&owner| !doomed.has(owner)) {
                let [target, owner] = [target, owner].map(|address| describe(&catalog, address));
                return Err(error!(
                    DEPENDENT_OBJECTS_STILL_EXIST,
                    "cannot drop {target} because {owner} requires it"
                )
                .with_hint(format!("You can drop {owner} instead.")));
            }
        }
        self.report(&doomed, &targets, behavior)?;
        for table in holders.iter().filter_map(|&oid| catalog.table_by_oid(oid)) {
            if doomed.has(table.oid) {
                self.take(table.oid).await?
            } else {
                self.lock(table.oid).await?
            };
            for key in table.foreign_keys.iter().filter(|key| doomed.has(key.oid)) {
                self.lock(key.referenced_table).await?;
            }
        }
        // Dependents mostly have higher OIDs. The order is free, as none of them is bound again.
        for &oid in holders.iter().rev() {
            match catalog.table_by_oid(oid) {
                Some(table) if !doomed.has(oid) => self.drop_parts(table, &doomed).await?,
                table => {
                    for tree in table.map(|table| table.trees()).unwrap_or_default() {
                        self.editor.txn.drop_tree(tree).await.sql()?;
                    }
                    self.editor.remove(oid)?;
                }
            }
        }
        Ok(())
    }

    fn report(&mut self, doomed: &Doomed, targets: &[Address], behavior: Behavior) -> Result<()> {
        let describe = |address| describe(self.catalog(), address);
        let line = |(dependent, cause)| match behavior {
            Behavior::Restrict => format!("{} depends on {}", describe(dependent), describe(cause)),
            _ => format!("drop cascades to {}", describe(dependent)),
        };
        let lines: Vec<_> =
            doomed.cascaded().filter(|_| behavior != Behavior::Quiet).map(line).collect();
        let notice = match (&lines[..], behavior) {
            ([], _) => return Ok(()),
            (_, Behavior::Restrict) => {
                let message = match targets {
                    &[one] => {
                        format!("cannot drop {} because other objects depend on it", describe(one))
                    }
                    _ => {
                        "cannot drop desired object(s) because other objects depend on them".into()
                    }
                };
                return Err(Error::new(SqlState::DEPENDENT_OBJECTS_STILL_EXIST, message)
                    .with_detail(listed(&lines))
                    .with_hint("Use DROP ... CASCADE to drop the dependent objects too."));
            }
            ([one], _) => error!(SUCCESSFUL_COMPLETION, "{one}"),
            _ => error!(SUCCESSFUL_COMPLETION, "drop cascades to {} other objects", lines.len())
                .with_detail(listed(&lines)),
        };
        self.notices.push(Notice::new(Severity::Notice, &notice));
        Ok(())
    }

    async fn drop_parts(&mut self, old: &Table, doomed: &Doomed) -> Result<()> {
        let mut table = TableDefinition::clone(old);
        table.checks.retain(|check| !doomed.has(check.oid));
        table.foreign_keys.retain(|key| !doomed.has(key.oid));
        for column in &mut table.columns {
            if column.default.stored().is_some_and(|(oid, _)| doomed.has(oid)) {
                column.default = ColumnDefault::Null;
            }
        }
        for index in old.secondary().iter().filter(|index| doomed.has(index.oid)) {
            self.editor.txn.drop_tree(old.tree(index)).await.sql()?;
            table.indexes.retain(|other| other.oid != index.oid);
        }
        if old.primary().is_some_and(|primary| doomed.has(primary.oid)) {
            let keyed = Table::new(table.clone());
            table.indexes.remove(0);
            table = self.rewrite(&keyed, table, None).await?;
        }
        for at in (0..old.columns.len()).rev() {
            if doomed.has(old.address(old.columns[at].attnum)) {
                table.remove_column(at);
            }
        }
        let first = |table: &TableDefinition| table.columns.first().map(|column| column.attnum);
        self.editor.save(table)?;
        let table = self.table(old.oid)?;
        if table.primary().is_none() && first(&table) != first(old) {
            self.statement.row_ids(&table).await?.first_column_changed();
        }
        Ok(())
    }
}

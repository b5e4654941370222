//! The checks that wait for the end of a transaction, and SET CONSTRAINTS.

use deadpan_syntax::ast::{Name, SetConstraints};
use deadpan_types::{Result, bail};

use super::{Agenda, Duty, Task, check::check, deferral};
use crate::{
    catalog::{Catalog, Constraint, Deferral, Object, Oid, Table},
    exec::Env,
};

#[derive(Clone, Default)]
pub struct Deferred {
    pub(super) pending: Agenda,
    timing: Timing,
    /// As it was before the first SET CONSTRAINTS directly within the innermost savepoint.
    earlier: Option<Timing>,
}

/// Whether SET CONSTRAINTS ALL deferred, and what it was told since about single ones.
#[derive(Clone, Default)]
struct Timing {
    all: Option<bool>,
    each: Vec<(Oid, bool)>,
}

impl Deferred {
    pub fn has_checks(&self) -> bool {
        !self.pending.0.is_empty()
    }

    pub fn savepoint(&mut self) -> Deferred {
        Deferred { earlier: self.earlier.take(), ..self.clone() }
    }

    /// As in PostgreSQL, an outer savepoint does not take over undoing its SET CONSTRAINTS.
    pub fn release(&mut self, savepoint: &Deferred) {
        self.earlier.clone_from(&savepoint.earlier);
    }

    /// `inner` are the savepoints that are open within it, the outermost first.
    pub fn roll_back<'a>(
        &mut self,
        savepoint: &Deferred,
        mut inner: impl Iterator<Item = &'a Deferred>,
    ) {
        self.pending = savepoint.pending.clone();
        if let Some(timing) = inner.find_map(|inner| inner.earlier.clone()).or(self.earlier.take())
        {
            self.timing = timing;
        }
    }

    pub(super) fn defers(&self, catalog: &Catalog, task: &Task) -> bool {
        let declared = task.resolve(catalog).map(|(_, constraint)| deferral(constraint));
        let set =
            self.timing.each.iter().find(|(oid, _)| *oid == task.constraint).map(|&(_, on)| on);
        task.duty != Duty::FindNoChildren
            && declared != Some(Deferral::NotDeferrable)
            && set.or(self.timing.all).unwrap_or(declared == Some(Deferral::InitiallyDeferred))
    }

    /// A table cannot be redefined while writes to it have yet to be checked.
    pub fn require_none_for(&self, catalog: &Catalog, table: &Table, command: &str) -> Result<()> {
        let written = |task: &Task| match (task.duty, task.resolve(catalog)?) {
            (Duty::FindNoOrphans, (_, Constraint::Foreign(key))) => Some(key.referenced_table),
            // Most of these find nothing, and PostgreSQL does not wait for such.
            (Duty::FindNoDuplicates, _) => None,
            (_, (owner, _)) => Some(owner.oid),
        };
        if self.pending.0.iter().any(|task| written(task) == Some(table.oid)) {
            bail!(
                OBJECT_IN_USE,
                "cannot {command} \"{}\" because it has pending trigger events",
                table.name
            );
        }
        Ok(())
    }
}

/// Changes the constraints' timing, and makes the checks that then no longer wait.
pub async fn set_constraints(env: Env<'_, '_>, set: &SetConstraints) -> Result<()> {
    let mut deferred = env.session.deferred.lock().clone();
    deferred.earlier.get_or_insert_with(|| deferred.timing.clone());
    if set.names.is_empty() {
        deferred.timing = Timing { all: Some(set.deferred), each: Vec::new() };
    }
    for name in &set.names {
        for constraint in named(&env.catalog, name)? {
            if set.deferred && deferral(constraint) == Deferral::NotDeferrable {
                bail!(WRONG_OBJECT_TYPE, "constraint \"{}\" is not deferrable", name.name);
            }
            deferred.timing.each.retain(|(oid, _)| *oid != constraint.oid());
            deferred.timing.each.push((constraint.oid(), set.deferred));
        }
    }
    for task in std::mem::take(&mut deferred.pending.0) {
        match deferred.defers(&env.catalog, &task) {
            true => deferred.pending.0.push(task),
            false => check(env, &task, task.duty).await?,
        }
    }
    *env.session.deferred.lock() = deferred;
    Ok(())
}

/// All the constraints with the name, in the first schema that has any.
fn named<'a>(catalog: &'a Catalog, name: &Name) -> Result<Vec<Constraint<'a>>> {
    let given = name.schema.as_ref().map(|schema| catalog.require_schema(schema)).transpose()?;
    let path = catalog.temporary_schema().into_iter().chain(catalog.path().iter().copied());
    for schema in given.map_or_else(|| path.collect(), |schema| vec![schema]) {
        let constraint = |object: &'a Object| match object {
            Object::Table(table) => table.constraint(&name.name),
            _ => None,
        };
        let found: Vec<_> = catalog.children(schema).filter_map(constraint).collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    bail!(UNDEFINED_OBJECT, "constraint \"{}\" does not exist", name.name)
}

//! FOR UPDATE and FOR SHARE.

use deadpan_kv::{LockMode, Wait};
use deadpan_syntax::ast::{self, LockWait};
use deadpan_types::{Error, Result, bail};

use super::{Binder, scope::Scope};
use crate::logical::{JoinKind, Rel, TableRef};

/// What locking a FROM item means.
#[derive(Clone)]
pub enum Lockable {
    Tables(Vec<TableRef>),
    /// A function or WITH query: a clause passes over it, and may not name it.
    Nothing,
    /// Its rows are not those of tables.
    Refused,
}

impl Lockable {
    /// For a subquery or a view.
    pub fn of(rel: &Rel) -> Lockable {
        tables(rel).map_or(Lockable::Refused, Lockable::Tables)
    }
}

fn tables(rel: &Rel) -> Option<Vec<TableRef>> {
    match rel {
        Rel::Scan(table) => Some(vec![table.clone()]),
        Rel::Aggregate { .. } | Rel::Window { .. } | Rel::Unique { .. } | Rel::Union { .. } => None,
        Rel::Recursive { .. } => Some(Vec::new()),
        Rel::Join { kind, left, right, .. } | Rel::Lateral { kind, left, right, .. } => {
            let (left, right) = (tables(left)?, tables(right)?);
            let nullable = match kind {
                JoinKind::Left => right.len(),
                JoinKind::Right => left.len(),
                JoinKind::Full => left.len() + right.len(),
                _ => 0,
            };
            (nullable == 0).then(|| [left, right].concat())
        }
        _ => rel.inputs().pop().map_or(Some(Vec::new()), tables),
    }
}

impl Binder<'_> {
    pub(super) fn lock(
        &mut self,
        mut rel: Rel,
        clauses: &[ast::Locking],
        scope: &Scope,
    ) -> Result<Rel> {
        for name in clauses.iter().flat_map(|clause| &clause.tables) {
            match scope.tables.iter().find(|table| table.name == *name).map(|t| &t.lockable) {
                None => bail!(
                    UNDEFINED_TABLE,
                    "relation \"{name}\" in locking clause not found in FROM clause"
                ),
                Some(Lockable::Nothing) => {
                    return Err(Error::unsupported("locking a function or a WITH query"));
                }
                Some(_) => {}
            }
        }
        for table in &scope.tables {
            let applies = |c: &&ast::Locking| c.tables.is_empty() || c.tables.contains(&table.name);
            let clauses: Vec<_> = clauses.iter().filter(applies).collect();
            let tables = match &table.lockable {
                _ if clauses.is_empty() => continue,
                Lockable::Nothing => continue,
                Lockable::Tables(tables) if tables.is_empty() => continue,
                Lockable::Tables(tables) if table.present.is_none() => tables.clone(),
                _ => {
                    return Err(Error::unsupported(
                        "locking grouped rows or the nullable side of an outer join",
                    ));
                }
            };
            // Where several clauses apply, the strictest wins.
            let exclusive = clauses.iter().any(|clause| clause.exclusive);
            let mode = if exclusive { LockMode::Exclusive } else { LockMode::Shared };
            let asks = |wait| clauses.iter().any(|clause| clause.wait == wait);
            let wait = match (asks(LockWait::NoWait), asks(LockWait::SkipLocked)) {
                (true, _) => Wait::Fail,
                (_, true) => Wait::Skip,
                _ => Wait::Block,
            };
            match &mut rel {
                Rel::Lock { tables: locked, mode: same_mode, wait: same_wait, .. }
                    if (*same_mode, *same_wait) == (mode, wait) =>
                {
                    locked.extend(tables)
                }
                _ => rel = Rel::Lock { input: Box::new(rel), tables, mode, wait },
            }
            self.found.locks_rows = true;
        }
        Ok(rel)
    }
}

//! ON CONFLICT.

use deadpan_syntax::ast::{self, Arbiter};
use deadpan_types::{Result, bail};

use super::{Target, resolve};
use crate::{
    bind::Binder,
    catalog::{Constraint, IndexKind},
    change::OnConflict,
    expr::{Expr, Op, resolved},
    implication::implies,
};

impl Binder<'_> {
    pub(super) fn on_conflict(
        &mut self,
        clause: &ast::OnConflict,
        name: &ast::Target,
    ) -> Result<OnConflict> {
        let (target, scope) = self.target(name)?;
        let existing = &target.stored;
        let (mut arbiters, level) =
            self.in_level(scope, existing.first, Some("index expressions"), |b| {
                b.arbiters(&target, &clause.arbiter)
            })?;
        arbiters.sort_by_key(|&at| existing.table.indexes[at].oid);
        if clause.assignments.is_empty() {
            return Ok(OnConflict { arbiters, update: None });
        }
        let excluded = ast::Target { table: name.table.clone(), alias: Some("excluded".into()) };
        let (mut scope, (proposed, proposed_scope)) = (level.scope, self.target(&excluded)?);
        scope.extend(proposed_scope)?;
        let ((mut assignment, filter), _) =
            self.in_level(scope, existing.first, Some("UPDATE"), |b| {
                Ok((b.assignment(&target, &clause.assignments)?, b.filter(clause.filter.as_ref())?))
            })?;
        let layout = [existing.columns(), vec![existing.key()], proposed.stored.columns()].concat();
        resolve(&mut assignment.values, &layout);
        Ok(OnConflict { arbiters, update: Some((assignment, resolved(filter, &layout))) })
    }

    fn arbiters(&mut self, target: &Target, arbiter: &Arbiter) -> Result<Vec<usize>> {
        let table = &target.stored.table;
        let unique =
            (0..table.indexes.len()).filter(|&at| table.indexes[at].kind != IndexKind::Plain);
        let (keys, condition) = match arbiter {
            Arbiter::Any => return Ok(unique.collect()),
            Arbiter::Inferred { keys, condition } => (keys, condition),
            Arbiter::Constraint(name) => match table.constraint(name) {
                Some(Constraint::Key(index, _)) => {
                    return Ok(unique.filter(|&at| table.indexes[at].oid == index.oid).collect());
                }
                Some(_) => bail!(
                    WRONG_OBJECT_TYPE,
                    "constraint in ON CONFLICT clause has no associated index"
                ),
                None => bail!(
                    UNDEFINED_OBJECT,
                    "constraint \"{name}\" for table \"{}\" does not exist",
                    table.name
                ),
            },
        };
        let (layout, mut found) = (target.stored.columns(), Vec::new());
        let keys = keys.iter().map(|key| self.expr(key).and_then(|key| self.typed(key)));
        let keys = resolved(keys.collect::<Result<_>>()?, &layout);
        let conditions = resolved(self.filter(condition.as_ref())?, &layout);
        for at in unique {
            let (index, width) = (&table.indexes[at], table.columns.len());
            let rules = self.index_rules(table, index)?;
            let key = |&(at, _): &(usize, _)| match table.columns.get(at) {
                Some(column) => Expr::leaf(Op::Input(at), column.ty.ty),
                None => rules.expressions[at - width].clone(),
            };
            let own: Vec<_> = index.columns.iter().map(key).collect();
            if own.iter().all(|key| keys.contains(key))
                && keys.iter().all(|key| own.contains(key))
                && rules.predicate.is_none_or(|predicate| implies(&conditions, &predicate))
            {
                found.push(at);
            }
        }
        if found.is_empty() {
            bail!(
                INVALID_COLUMN_REFERENCE,
                "there is no unique or exclusion constraint matching the ON CONFLICT specification"
            );
        }
        Ok(found)
    }
}

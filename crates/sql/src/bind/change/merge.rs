//! MERGE.

use std::slice;

use deadpan_syntax::ast::{self, MergeAction};
use deadpan_types::{Result, bail};

use super::{BoundChange, Target, old_rows_and, resolve};
use crate::{
    bind::Binder,
    change::{Arm, Change, ChangeKind, Edit},
    logical::{JoinKind, Query},
};

impl Binder<'_> {
    pub fn merge(&mut self, merge: &ast::Merge) -> Result<BoundChange> {
        self.with(&merge.with, |binder| binder.merge_body(merge))
    }

    fn merge_body(&mut self, merge: &ast::Merge) -> Result<BoundChange> {
        for (i, clause) in merge.clauses.iter().enumerate() {
            let earlier = &merge.clauses[..i];
            if earlier
                .iter()
                .any(|other| other.matched == clause.matched && other.condition.is_none())
            {
                bail!(
                    SYNTAX_ERROR,
                    "unreachable WHEN clause specified after unconditional WHEN clause"
                );
            }
        }
        // A row that has no match cannot see the target, so the source's scope comes alone first.
        let first = self.next_column();
        let (source, scope) = self.join_items(None, slice::from_ref(&merge.source), first)?;
        let (target, mut both) = self.target(&merge.target)?;
        let (mut arms, level) =
            self.in_level(scope, first, Some("MERGE"), |b| b.arms(&target, merge, false))?;
        both.extend(level.scope)?;
        let ((conditions, matched), _) = self.in_level(both, first, Some("MERGE"), |b| {
            Ok((b.filter(Some(&merge.condition))?, b.arms(&target, merge, true)?))
        })?;
        let kind = if arms.is_empty() { JoinKind::Inner } else { JoinKind::Left };
        // A delete or an update may give up a key that an insert takes.
        arms.splice(..0, matched);
        let mut exprs: Vec<_> = arms.iter_mut().flat_map(Arm::exprs_mut).collect();
        let output = old_rows_and(&target.stored, exprs.iter().flat_map(|exprs| exprs.iter()));
        exprs.iter_mut().for_each(|exprs| resolve(exprs, &output));
        let change = Change {
            table: target.stored.table.clone(),
            rules: self.rules(&target.stored.table, true)?,
            source: Query { rel: source.join(kind, self.rows_of(&target), conditions), output },
            kind: ChangeKind::Merge(arms),
            returning: Vec::new(),
        };
        Ok((change, Vec::new()))
    }

    fn arms(&mut self, target: &Target, merge: &ast::Merge, matched: bool) -> Result<Vec<Arm>> {
        let mut arms = Vec::new();
        for clause in merge.clauses.iter().filter(|clause| clause.matched == matched) {
            let is_unmatched = self.column(target.stored.key()).null_test();
            let mut conditions = vec![if matched { is_unmatched.negate() } else { is_unmatched }];
            conditions.extend(self.filter(clause.condition.as_ref())?);
            let edit = match &clause.action {
                MergeAction::Nothing => None,
                MergeAction::Delete => Some(Edit::Delete),
                MergeAction::Update(list) => Some(Edit::Update(self.assignment(target, list)?)),
                MergeAction::Insert { columns, values, overriding } => {
                    let positions = target.filled(columns, values.len())?;
                    let given = self.inserted_values(target, &positions, values, *overriding)?;
                    let given = positions.into_iter().zip(given).collect();
                    let values = self.with_defaults(&target.stored.table, given)?;
                    Some(Edit::Insert { values, on_conflict: None })
                }
            };
            arms.push(Arm { conditions, edit });
        }
        Ok(arms)
    }
}

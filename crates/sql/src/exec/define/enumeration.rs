//! Enum types.

use deadpan_syntax::ast::{Name, Persistence};
use deadpan_types::{EnumLabel, Error, Result, bail, error};

use super::{Definer, naming::MAX_NAME_BYTES, vanished};
use crate::catalog::{Enum, Oid};

/// The distance between ranks at first. Rows hold ranks, so none can ever change.
const GAP: i64 = 1 << 40;

impl Definer<'_> {
    pub(super) async fn create_enum(&mut self, name: &Name, labels: &[String]) -> Result<()> {
        let schema = self.schema_for(name, Persistence::Permanent).await?;
        let mut ty = Enum { header: self.header(schema, &name.name)?, labels: Vec::new() };
        if let Some(label) = super::repeated(labels) {
            bail!(UNIQUE_VIOLATION, "enum label \"{label}\" is given more than once");
        }
        for (i, label) in (0..).zip(labels) {
            ty.labels.push(self.label(label, i * GAP)?);
        }
        self.editor.save(ty)
    }

    fn label(&self, label: &str, rank: i64) -> Result<EnumLabel> {
        if label.len() > MAX_NAME_BYTES {
            let error = error!(INVALID_NAME, "invalid enum label \"{label}\"");
            return Err(
                error.with_detail(format!("Labels must be {MAX_NAME_BYTES} bytes or less."))
            );
        }
        Ok(EnumLabel { oid: self.editor.new_oid()?, rank, label: label.into() })
    }

    fn enum_draft(&self, oid: Oid) -> Result<Enum> {
        self.catalog().enumeration(oid).map(|ty| Enum::clone(ty)).ok_or_else(vanished)
    }

    pub(super) fn add_label(
        &mut self,
        oid: Oid,
        label: &str,
        place: Option<&(String, bool)>,
        if_not_exists: bool,
    ) -> Result<()> {
        let mut ty = self.enum_draft(oid)?;
        if ty.position(label).is_some() {
            return self.skip_or_fail(if_not_exists, duplicate(label));
        }
        let at = match place {
            Some((neighbour, after)) => position(&ty, neighbour)? + usize::from(*after),
            // The parser's tree does not tell AFTER '' from no place at all.
            None if ty.position("").is_some_and(|empty| empty + 1 < ty.labels.len()) => {
                let error = Error::unsupported(
                    "ADD VALUE without a non-empty neighbour, in an enum with an empty label",
                );
                return Err(error.with_hint("Name a neighbour with BEFORE or AFTER."));
            }
            None => ty.labels.len(),
        };
        let Some(rank) = rank_between(ty.labels[..at].last(), ty.labels.get(at)) else {
            bail!(PROGRAM_LIMIT_EXCEEDED, "too many labels have been added at this place");
        };
        ty.labels.insert(at, self.label(label, rank)?);
        self.editor.save(ty)
    }

    pub(super) fn rename_label(&mut self, oid: Oid, from: &str, to: &str) -> Result<()> {
        let mut ty = self.enum_draft(oid)?;
        let (renamed, at) = (self.label(to, 0)?, position(&ty, from)?);
        if ty.position(to).is_some() {
            return Err(duplicate(to));
        }
        ty.labels[at].label = renamed.label;
        self.editor.save(ty)
    }
}

/// Labels tend to be added in runs, so the rank is near the newer neighbour's. That leaves most of
/// the room on the side where the run goes on.
fn rank_between(before: Option<&EnumLabel>, after: Option<&EnumLabel>) -> Option<i64> {
    match (before, after) {
        (None, None) => Some(0),
        (Some(last), None) => last.rank.checked_add(GAP),
        (None, Some(first)) => first.rank.checked_sub(GAP),
        (Some(low), Some(high)) => {
            let step = ((high.rank - low.rank) / 4).max(1);
            let rank = if low.oid > high.oid { low.rank + step } else { high.rank - step };
            (low.rank < rank && rank < high.rank).then_some(rank)
        }
    }
}

fn position(ty: &Enum, label: &str) -> Result<usize> {
    let missing = || error!(INVALID_PARAMETER_VALUE, "\"{label}\" is not an existing enum label");
    ty.position(label).ok_or_else(missing)
}

fn duplicate(label: &str) -> Error {
    error!(DUPLICATE_OBJECT, "enum label \"{label}\" already exists")
}

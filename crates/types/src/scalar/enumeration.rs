//! Enums. A value is its label's rank, so only input and output need the catalog.

use super::text::append;
use crate::{Context, EnumLabel, Result, Type};

pub fn labels(ty: Type, context: &Context) -> Result<&[EnumLabel]> {
    let oid = ty.oid();
    let missing = || error!(UNDEFINED_OBJECT, "type with OID {oid} does not exist");
    context.names.enum_labels(oid).ok_or_else(missing)
}

pub fn parse(ty: Type, input: &str, context: &Context) -> Result<i64> {
    match labels(ty, context)?.iter().find(|known| known.label == input) {
        Some(known) => Ok(known.rank),
        None => {
            bail!(INVALID_TEXT_REPRESENTATION, "invalid input value for enum {ty}: \"{input}\"")
        }
    }
}

/// A value whose type was dropped while a cursor held it has only its rank to show.
pub fn write(ty: Type, rank: i64, context: &Context, out: &mut Vec<u8>) {
    let labels = context.names.enum_labels(ty.oid()).unwrap_or_default();
    match labels.binary_search_by_key(&rank, |known| known.rank) {
        Ok(at) => out.extend(labels[at].label.bytes()),
        Err(_) => append(out, format_args!("{rank}")),
    }
}

//! The `reg*` types: OIDs that are read and written as the names of their objects.

pub mod identifier;
mod routine;
mod type_name;

use super::integer;
use crate::{Context, Error, ObjectKind, Result, Type};
use identifier::qualified_name;
pub use type_name::format_type;

impl Type {
    /// What a `reg*` type refers to.
    pub(crate) fn referent(self) -> Option<ObjectKind> {
        Some(match self {
            Type::Regclass => ObjectKind::Relation,
            Type::Regtype => ObjectKind::Type,
            Type::Regproc | Type::Regprocedure => ObjectKind::Procedure,
            Type::Regoper | Type::Regoperator => ObjectKind::Operator,
            Type::Regnamespace => ObjectKind::Schema,
            Type::Regrole => ObjectKind::Role,
            Type::Regcollation => ObjectKind::Collation,
            Type::Regconfig => ObjectKind::TextSearchConfig,
            _ => return None,
        })
    }
}

pub fn parse(ty: Type, input: &str, context: &Context) -> Result<i64> {
    if input == "-" && ty.referent() != Some(ObjectKind::Operator) {
        return Ok(0);
    }
    if !input.is_empty() && input.bytes().all(|byte| byte.is_ascii_digit()) {
        return integer::parse(Type::Oid, input);
    }
    find(ty, input, context)?.map(i64::from).ok_or_else(|| missing(ty, input))
}

/// The object with this name, if there is one.
pub fn find(ty: Type, input: &str, context: &Context) -> Result<Option<u32>> {
    match ty.referent() {
        Some(ObjectKind::Type) => type_name::find(input, context),
        Some(ObjectKind::Procedure | ObjectKind::Operator) => routine::find(ty, input, context),
        Some(kind) => {
            let (schema, name) = qualified_name(input)?;
            if schema.is_some() && matches!(kind, ObjectKind::Schema | ObjectKind::Role) {
                bail!(INVALID_NAME, "invalid name syntax");
            }
            context.names.find(kind, schema.as_deref(), &name)
        }
        None => Ok(None),
    }
}

fn missing(ty: Type, input: &str) -> Error {
    let name = identifier::split(input).map_or(input.to_owned(), |parts| parts.join("."));
    match ty {
        Type::Regclass => error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist"),
        Type::Regnamespace => error!(INVALID_SCHEMA_NAME, "schema \"{name}\" does not exist"),
        Type::Regtype => error!(UNDEFINED_OBJECT, "type \"{name}\" does not exist"),
        Type::Regrole => error!(UNDEFINED_OBJECT, "role \"{name}\" does not exist"),
        Type::Regcollation => {
            error!(UNDEFINED_OBJECT, "collation \"{name}\" for encoding \"UTF8\" does not exist")
        }
        Type::Regconfig => {
            error!(UNDEFINED_OBJECT, "text search configuration \"{name}\" does not exist")
        }
        Type::Regoper | Type::Regoperator => {
            error!(UNDEFINED_FUNCTION, "operator does not exist: {input}")
        }
        _ => error!(UNDEFINED_FUNCTION, "function \"{input}\" does not exist"),
    }
}

/// The object's name, or its number if there is no such object.
pub fn spell(ty: Type, oid: u32, context: &Context) -> String {
    let name = ty.referent().and_then(|kind| match kind {
        _ if oid == 0 => (kind != ObjectKind::Operator).then(|| "-".to_owned()),
        ObjectKind::Type => format_type(oid, None, &*context.names),
        ObjectKind::Procedure | ObjectKind::Operator => routine::spell(ty, oid, context),
        _ => context.names.name(kind, oid).map(|name| name.to_string()),
    });
    name.unwrap_or_else(|| oid.to_string())
}

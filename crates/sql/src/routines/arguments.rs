//! Reading the arguments of strict routines, which are never NULL.

use deadpan_types::{Result, Type, Value, ValueRef, error};

use crate::{catalog::Oid, exec::Run};

pub fn oid(argument: ValueRef) -> Oid {
    argument.as_int().unwrap_or_default() as Oid
}

pub fn text(argument: ValueRef<'_>) -> &str {
    argument.as_str().unwrap_or_default()
}

/// An OID, or else the name of an object that exists, as the `reg*` type `kind` reads it.
pub fn identify(run: &Run, kind: Type, argument: ValueRef) -> Result<Oid> {
    match argument {
        ValueRef::Text(name) => Ok(oid(kind.parse_text(name, &run.context)?.as_ref())),
        _ => Ok(oid(argument)),
    }
}

/// An OID, or else the name of a database that exists.
pub fn database(run: &Run, argument: ValueRef) -> Result<Oid> {
    let ValueRef::Text(name) = argument else { return Ok(oid(argument)) };
    let found = run.catalog.find_database(name).map(|database| database.oid);
    found.ok_or_else(|| error!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist"))
}

/// The body of a routine about a kind of object that Deadpan does not have.
pub fn nothing(_: &Run, _: &[ValueRef]) -> Result<Value> {
    Ok(Value::Null)
}

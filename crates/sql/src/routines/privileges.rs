//! Questions about roles and privileges. The one role that can log in is a superuser, so the answer
//! is yes for every object that exists.

use deadpan_types::{
    Error, ObjectKind, Result,
    Type::{Bool, Int2, Name, Oid, Regclass, Regprocedure, Regtype, Text},
    Value, ValueRef, bail, error,
};

use super::{
    Routine,
    arguments::{database, identify, oid, text},
};
use crate::{
    catalog::{self, SUPERUSER_OID},
    exec::Run,
    system,
};

/// Each function takes an optional role, an object by name or OID, and a list of privileges.
macro_rules! inquiries {
    ($($name:literal $([$column:ident])? $exists:ident, $privileges:expr;)+) => {&[$(
        inquiries!(@ $name [Text $(, $column)?] 0 $exists, $privileges),
        inquiries!(@ $name [Oid $(, $column)?] 0 $exists, $privileges),
        inquiries!(@ $name [Name, Text $(, $column)?] 1 $exists, $privileges),
        inquiries!(@ $name [Name, Oid $(, $column)?] 1 $exists, $privileges),
        inquiries!(@ $name [Oid, Text $(, $column)?] 1 $exists, $privileges),
        inquiries!(@ $name [Oid, Oid $(, $column)?] 1 $exists, $privileges),
    )+]};
    (@ $name:literal [$($ty:ident),+] $roles:literal $exists:expr, $privileges:expr) => {
        Routine::new($name, &[$($ty,)+ Text], Bool, |run, arguments| {
            inquire(run, arguments.split_at($roles), $exists, $privileges)
        })
    };
}

const ON_COLUMNS: &[&str] = &["SELECT", "INSERT", "UPDATE", "REFERENCES"];
const ON_TABLES: &[&str] =
    &["SELECT", "INSERT", "UPDATE", "REFERENCES", "DELETE", "TRUNCATE", "TRIGGER"];

pub const INQUIRIES: &[Routine] = inquiries! {
    "has_table_privilege" relation_exists, ON_TABLES;
    "has_any_column_privilege" relation_exists, ON_COLUMNS;
    "has_column_privilege" [Text] column_exists, ON_COLUMNS;
    "has_column_privilege" [Int2] column_exists, ON_COLUMNS;
    "has_sequence_privilege" sequence_exists, &["USAGE", "SELECT", "UPDATE"];
    "has_schema_privilege" schema_exists, &["USAGE", "CREATE"];
    "has_database_privilege" database_exists, &["CREATE", "CONNECT", "TEMPORARY", "TEMP"];
    "has_type_privilege" type_exists, &["USAGE"];
    "has_function_privilege" function_exists, &["EXECUTE"];
    "pg_has_role" role_exists, &["USAGE", "MEMBER"];
};

pub const ROUTINES: &[Routine] =
    &[Routine::new("pg_get_userbyid", &[Oid], Name, |run, arguments| {
        let role = oid(arguments[0]);
        Ok(run
            .catalog
            .role_name(role)
            .map_or_else(|| format!("unknown (OID={role})").into(), Value::from))
    })];

fn inquire(
    run: &Run,
    (roles, arguments): (&[ValueRef], &[ValueRef]),
    exists: fn(&Run, &[ValueRef]) -> Result<bool>,
    known: &[&str],
) -> Result<Value> {
    if let Some(&asked) = roles.first()
        && role(run, asked)? != SUPERUSER_OID
    {
        return Err(Error::unsupported("asking for the privileges of another role"));
    }
    let exists = exists(run, arguments)?;
    for asked in text(arguments[arguments.len() - 1]).split(',').map(str::trim) {
        let privilege = asked.to_uppercase();
        let privilege = privilege.trim_end_matches(" WITH GRANT OPTION");
        if !known.contains(&privilege.trim_end_matches(" WITH ADMIN OPTION")) {
            bail!(INVALID_PARAMETER_VALUE, "unrecognized privilege type: \"{asked}\"");
        }
    }
    Ok(exists.then_some(true).into())
}

fn role(run: &Run, argument: ValueRef) -> Result<catalog::Oid> {
    argument.as_str().map_or(Ok(oid(argument)), |name| run.catalog.role(name))
}

fn role_exists(run: &Run, object: &[ValueRef]) -> Result<bool> {
    Ok(run.catalog.role_name(role(run, object[0])?).is_some())
}

fn relation_exists(run: &Run, object: &[ValueRef]) -> Result<bool> {
    Ok(run.context.names.name(ObjectKind::Relation, identify(run, Regclass, object[0])?).is_some())
}

fn column_exists(run: &Run, object: &[ValueRef]) -> Result<bool> {
    let columns = system::columns_of(&run.catalog, identify(run, Regclass, object[0])?);
    match object[1] {
        ValueRef::Text(name) => {
            let found = columns.iter().any(|column| column.1 == name).then_some(true);
            found.ok_or_else(|| error!(UNDEFINED_COLUMN, "column \"{name}\" does not exist"))
        }
        attnum => Ok(columns.iter().any(|column| ValueRef::Int(column.0.into()) == attnum)),
    }
}

fn sequence_exists(run: &Run, object: &[ValueRef]) -> Result<bool> {
    let oid = identify(run, Regclass, object[0])?;
    match run.context.names.name(ObjectKind::Relation, oid) {
        Some(other) if run.catalog.sequence(oid).is_none() => {
            bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a sequence", other.name)
        }
        found => Ok(found.is_some()),
    }
}

fn schema_exists(run: &Run, object: &[ValueRef]) -> Result<bool> {
    match object[0] {
        ValueRef::Text(name) => run.catalog.require_schema(name).map(|_| true),
        schema => Ok(run.catalog.schema(oid(schema)).is_some()),
    }
}

fn database_exists(run: &Run, object: &[ValueRef]) -> Result<bool> {
    Ok(run.catalog.database(database(run, object[0])?).is_some())
}

fn type_exists(run: &Run, object: &[ValueRef]) -> Result<bool> {
    Ok(system::lists(&run.catalog, "pg_type", identify(run, Regtype, object[0])?))
}

fn function_exists(run: &Run, object: &[ValueRef]) -> Result<bool> {
    Ok(system::lists(&run.catalog, "pg_proc", identify(run, Regprocedure, object[0])?))
}

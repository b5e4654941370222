//! Roles, databases and schemas, and every object's comment and dependencies.

use super::{access::DEFAULT_TABLESPACE, contents, visible_schemas};
use crate::{
    catalog::{
        Address, Attnum, Catalog, Constraint, Database, DependencyKind, Object, Oid, PG_CATALOG,
        ROLES, SUPERUSER_OID,
    },
    system::rows::{Rows, list},
};

pub const UTF8: i64 = 6;

const PG_TYPE: Oid = 1247;
const PG_CLASS: Oid = 1259;
const PG_DATABASE: Oid = 1262;
const PG_ATTRDEF: Oid = 2604;
const PG_CONSTRAINT: Oid = 2606;
const PG_NAMESPACE: Oid = 2615;
const PG_REWRITE: Oid = 2618;

/// Passwords are not shown.
pub fn roles(out: &mut Rows) {
    const POWERS: [&str; 6] = [
        "rolsuper",
        "rolcreaterole",
        "rolcreatedb",
        "rolcanlogin",
        "rolreplication",
        "rolbypassrls",
    ];
    for (oid, name) in ROLES {
        out.add()
            .set("oid", oid)
            .set("rolname", name)
            .set("rolinherit", true)
            .set("rolconnlimit", -1);
        for power in POWERS {
            out.set(power, oid == SUPERUSER_OID);
        }
    }
}

fn all_databases(catalog: &Catalog) -> impl Iterator<Item = &Database> {
    catalog.children(0).filter_map(|object| match object {
        Object::Database(database) => Some(&**database),
        _ => None,
    })
}

pub fn databases(catalog: &Catalog, out: &mut Rows) {
    for database in all_databases(catalog) {
        out.add()
            .set("oid", database.oid)
            .set("datname", &database.name)
            .set("datdba", database.owner)
            .set("encoding", UTF8)
            .set("datlocprovider", 'c')
            .set("datallowconn", true)
            .set("datconnlimit", -1)
            .set("dattablespace", DEFAULT_TABLESPACE)
            .set("datcollate", "C")
            .set("datctype", "C");
    }
}

pub fn database_settings(catalog: &Catalog, out: &mut Rows) {
    for database in all_databases(catalog).filter(|database| !database.settings.is_empty()) {
        let settings = database.settings.iter().map(|(name, value)| format!("{name}={value}"));
        out.add().set("setdatabase", database.oid).set("setconfig", list(settings));
    }
}

/// Everyone may use the schemas that a database starts with.
fn schema_privileges(catalog: &Catalog, schema: &Object) -> Option<Vec<String>> {
    let owner = catalog.role_name(schema.owner)?;
    (schema.parent == 0 || schema.name == "public")
        .then(|| vec![format!("{owner}=UC/{owner}"), format!("=U/{owner}")])
}

pub fn schemas(catalog: &Catalog, out: &mut Rows) {
    for schema in visible_schemas(catalog) {
        out.add()
            .set("oid", schema.oid)
            .set("nspname", &schema.name)
            .set("nspowner", schema.owner)
            .set("nspacl", schema_privileges(catalog, schema));
    }
}

/// Without this, pg_dump would take the privileges on `pg_catalog` for a user's grants.
pub fn initial_privileges(catalog: &Catalog, out: &mut Rows) {
    out.add()
        .set("objoid", PG_CATALOG)
        .set("classoid", PG_NAMESPACE)
        .set("privtype", 'i')
        .set("initprivs", catalog.get(PG_CATALOG).and_then(|own| schema_privileges(catalog, own)));
}

/// The system table that lists an object or a part of one.
pub fn class_of(catalog: &Catalog, oid: Oid) -> Option<Oid> {
    Some(match catalog.holder(oid)? {
        _ if catalog.relation_by_oid(oid).is_some() => PG_CLASS,
        Object::Database(_) => PG_DATABASE,
        Object::Schema(_) => PG_NAMESPACE,
        Object::Enum(_) => PG_TYPE,
        Object::Table(table) if table.constraints().any(|each| each.oid() == oid) => PG_CONSTRAINT,
        Object::Table(_) => PG_ATTRDEF,
        Object::View(_) | Object::Sequence(_) => PG_REWRITE,
    })
}

/// The comments on an object, its columns and its parts.
fn comments(object: &Object) -> Vec<(Address, &String)> {
    let mut all = vec![(object.oid.into(), &object.comment)];
    match object {
        Object::Table(table) => {
            all.extend(table.columns.iter().map(|own| (table.address(own.attnum), &own.comment)));
            all.extend(table.indexes.iter().map(|index| (index.oid.into(), &index.comment)));
            all.extend(table.constraints().map(|constraint| match constraint {
                Constraint::Key(_, key) => (key.oid.into(), &key.comment),
                Constraint::Check(check) => (check.oid.into(), &check.comment),
                Constraint::Foreign(key) => (key.oid.into(), &key.comment),
            }));
        }
        Object::View(view) => {
            all.extend(view.numbered_columns().map(|(at, own)| (view.address(at), &own.comment)));
        }
        _ => {}
    }
    all.into_iter().filter_map(|(address, comment)| Some((address, comment.as_ref()?))).collect()
}

pub fn comment(catalog: &Catalog, oid: Oid, column: Attnum) -> Option<&str> {
    let mut all = comments(catalog.holder(oid)?).into_iter();
    all.find(|(address, _)| *address == Address { oid, column }).map(|(_, text)| text.as_str())
}

pub fn descriptions(catalog: &Catalog, out: &mut Rows) {
    for (address, text) in visible_schemas(catalog).chain(contents(catalog)).flat_map(comments) {
        out.add()
            .set("objoid", address.oid)
            .set("classoid", class_of(catalog, address.oid))
            .set("objsubid", address.column)
            .set("description", text);
    }
}

pub fn shared_descriptions(catalog: &Catalog, out: &mut Rows) {
    for database in all_databases(catalog) {
        if let Some(text) = &database.comment {
            out.add()
                .set("objoid", database.oid)
                .set("classoid", PG_DATABASE)
                .set("description", text);
        }
    }
}

pub fn dependencies(catalog: &Catalog, out: &mut Rows) {
    for dependency in contents(catalog).flat_map(Object::dependencies) {
        let kind = match dependency.kind {
            DependencyKind::Normal => 'n',
            DependencyKind::Auto => 'a',
            DependencyKind::Internal => 'i',
        };
        let (dependent, referenced) = (dependency.dependent, dependency.referenced);
        let Some(class) = class_of(catalog, referenced.oid) else { continue };
        out.add()
            .set("classid", class_of(catalog, dependent.oid))
            .set("objid", dependent.oid)
            .set("objsubid", dependent.column)
            .set("refclassid", class)
            .set("refobjid", referenced.oid)
            .set("refobjsubid", referenced.column)
            .set("deptype", kind);
    }
}

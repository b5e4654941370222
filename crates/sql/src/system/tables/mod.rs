//! The rows of the system tables.

mod access;
mod constraints;
mod objects;
mod relations;
mod session;
mod types;

use std::sync::Arc;

pub use access::DEFAULT_TABLESPACE;
use deadpan_types::{Batch, ValueRef};
use hashbrown::HashMap;
pub use objects::{UTF8, class_of, comment};
use parking_lot::Mutex;
pub use relations::columns_of;

use super::{SystemRelation, rows::Rows};
use crate::{
    catalog::{Catalog, Object, Oid, PG_CATALOG, Table},
    exec::Run,
};

/// The tables that have been computed from one version of the catalog, by database and OID.
#[derive(Clone, Default)]
pub struct Cache(Arc<Mutex<HashMap<(Oid, Oid), Batch>>>);

impl SystemRelation {
    /// Its rows, unless it has a query.
    pub fn rows_for(&'static self, run: &Run) -> Batch {
        let mut rows = Rows::new(self);
        match self.name {
            "pg_settings" => session::settings(run, &mut rows),
            _ => return self.rows_in(&run.catalog),
        }
        rows.finish()
    }

    /// Those of its rows that do not depend on the session.
    pub fn rows_in(&'static self, catalog: &Catalog) -> Batch {
        let mut cache = catalog.system.0.lock();
        cache.entry((catalog.database, self.oid)).or_insert_with(|| self.compute(catalog)).clone()
    }

    fn compute(&'static self, catalog: &Catalog) -> Batch {
        let mut rows = Rows::new(self);
        let out = &mut rows;
        match self.name {
            "pg_am" => access::methods(out),
            "pg_attrdef" => relations::defaults(catalog, out),
            "pg_attribute" => relations::attributes(catalog, out),
            "pg_authid" => objects::roles(out),
            "pg_cast" => types::casts(out),
            "pg_class" => relations::classes(catalog, out),
            "pg_collation" => access::collations(out),
            "pg_constraint" => constraints::constraints(catalog, out),
            "pg_database" => objects::databases(catalog, out),
            "pg_db_role_setting" => objects::database_settings(catalog, out),
            "pg_depend" => objects::dependencies(catalog, out),
            "pg_description" => objects::descriptions(catalog, out),
            "pg_enum" => types::labels(catalog, out),
            "pg_index" => constraints::indexes(catalog, out),
            "pg_init_privs" => objects::initial_privileges(catalog, out),
            "pg_language" => types::languages(out),
            "pg_namespace" => objects::schemas(catalog, out),
            "pg_opclass" => access::operator_classes(out),
            "pg_operator" => types::operators(out),
            "pg_opfamily" => access::operator_families(out),
            "pg_proc" => types::procedures(out),
            "pg_rewrite" => relations::rules(catalog, out),
            "pg_sequence" => relations::sequences(catalog, out),
            "pg_shdescription" => objects::shared_descriptions(catalog, out),
            "pg_tablespace" => access::tablespaces(out),
            "pg_type" => types::types(catalog, out),
            _ => {}
        }
        rows.finish()
    }
}

/// The system's schemas, then the current database's.
fn visible_schemas(catalog: &Catalog) -> impl Iterator<Item = &Object> {
    let all = catalog.children(0).chain(catalog.children(catalog.database));
    all.filter(|object| matches!(object, Object::Schema(_)))
}

/// What the current database's schemas hold.
fn contents(catalog: &Catalog) -> impl Iterator<Item = &Object> {
    catalog.children(catalog.database).flat_map(|schema| catalog.children(schema.oid))
}

/// Whether a table of `pg_catalog`, whose first column is `oid`, has the object.
pub fn lists(catalog: &Catalog, table: &str, object: Oid) -> bool {
    let rows = super::relation(PG_CATALOG, table).map(|table| table.rows_in(catalog));
    rows.is_some_and(|rows| rows.column(0).iter().any(|oid| oid == ValueRef::Int(object.into())))
}

fn tables(catalog: &Catalog) -> impl Iterator<Item = &Arc<Table>> {
    contents(catalog).filter_map(|object| match object {
        Object::Table(table) => Some(table),
        _ => None,
    })
}

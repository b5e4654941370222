//! Finds the objects that a statement names, and the schemas and names of new ones.

use deadpan_syntax::ast::{Kind, Name, NewRelation, Persistence, Role};
use deadpan_types::{Error, Result, SqlState, Type, bail, error};

use super::Definer;
use crate::catalog::{FIRST_USER_OID, Header, Object, Oid, Space, already_exists};

pub const MAX_NAME_BYTES: usize = 63;

/// An object or an index.
#[derive(Clone, Copy)]
pub struct Found {
    pub oid: Oid,
    pub kind: Kind,
}

impl Found {
    pub fn expect(self, kind: Kind, name: &Name) -> Result<Oid> {
        if self.kind != kind {
            let article = if kind == Kind::Index { "an" } else { "a" };
            bail!(WRONG_OBJECT_TYPE, "\"{}\" is not {article} {}", name.name, kind.noun());
        }
        Ok(self.oid)
    }
}

/// Whether it is an error that IF EXISTS forgives.
pub fn is_absence(error: &Error) -> bool {
    use SqlState as S;
    [S::UNDEFINED_TABLE, S::UNDEFINED_OBJECT, S::INVALID_SCHEMA_NAME, S::INVALID_CATALOG_NAME]
        .contains(&error.code)
}

impl Definer<'_> {
    /// For a kind of relation, it finds a relation of any kind.
    pub(super) fn find(&self, kind: Kind, name: &Name) -> Result<Found> {
        let (catalog, schema) = (self.catalog(), name.schema.as_deref());
        schema.map(|schema| catalog.require_schema(schema)).transpose()?;
        let oid = match kind {
            Kind::Database => catalog.named(0, Space::Database, &name.name).ok_or_else(|| {
                error!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist")
            })?,
            Kind::Schema => catalog.require_schema(&name.name)?,
            Kind::Type if self.is_built_in_type(name) => {
                bail!(
                    DEPENDENT_OBJECTS_STILL_EXIST,
                    "type {name} is required by the database system"
                )
            }
            Kind::Type => catalog
                .search(Space::Type, schema, &name.name)
                .ok_or_else(|| error!(UNDEFINED_OBJECT, "type \"{name}\" does not exist"))?,
            _ => match catalog.relation(name)?.oid() {
                ..FIRST_USER_OID => {
                    bail!(
                        INSUFFICIENT_PRIVILEGE,
                        "permission denied: \"{name}\" is a system catalog"
                    )
                }
                oid => oid,
            },
        };
        let kind = match catalog.get(oid) {
            Some(Object::Database(_)) => Kind::Database,
            Some(Object::Schema(_)) => Kind::Schema,
            Some(Object::Table(_)) => Kind::Table,
            Some(Object::View(_)) => Kind::View,
            Some(Object::Sequence(_)) => Kind::Sequence,
            Some(Object::Enum(_)) => Kind::Type,
            None => Kind::Index,
        };
        Ok(Found { oid, kind })
    }

    fn is_built_in_type(&self, name: &Name) -> bool {
        name.schema.as_deref().is_none_or(|schema| schema == "pg_catalog")
            && Type::from_name(&name.name).is_ok()
    }

    pub(super) fn require(&self, kind: Kind, name: &Name) -> Result<Oid> {
        self.find(kind, name)?.expect(kind, name)
    }

    pub(super) fn role(&self, role: &Role) -> Result<Oid> {
        self.catalog().role(match role {
            Role::Named(name) => name,
            Role::Current => &self.statement.settings.user,
        })
    }

    pub(super) fn header(&self, parent: Oid, name: &str) -> Result<Header> {
        let (oid, owner) = (self.editor.new_oid()?, self.role(&Role::Current)?);
        Ok(Header { oid, parent, name: name.into(), owner, comment: None })
    }

    /// `None` if IF NOT EXISTS finds that it does.
    pub(super) async fn new_relation(&mut self, new: &NewRelation) -> Result<Option<Header>> {
        let (schema, name) = (self.schema_for(&new.name, new.persistence).await?, &new.name.name);
        if self.has_relation(schema, name) {
            self.skip_or_fail(new.if_not_exists, already_exists(Space::Relation, name))?;
            return Ok(None);
        }
        self.header(schema, name).map(Some)
    }

    pub(super) fn has_relation(&self, schema: Oid, name: &str) -> bool {
        self.catalog().named(schema, Space::Relation, name).is_some()
    }

    /// The schema to create something in.
    pub(super) async fn schema_for(
        &mut self,
        name: &Name,
        persistence: Persistence,
    ) -> Result<Oid> {
        let (catalog, settings) = (self.editor.catalog.clone(), &self.statement.settings);
        let mut path = settings.search_path.iter().map(|name| match name.as_str() {
            "$user" => &*settings.user,
            name => name,
        });
        let chosen = match name.schema.as_deref() {
            Some(schema) => Some(schema),
            None if persistence == Persistence::Temporary => Some("pg_temp"),
            None => path.find(|&name| name == "pg_temp" || catalog.find_schema(name).is_some()),
        };
        let schema = match chosen {
            None => bail!(INVALID_SCHEMA_NAME, "no schema has been selected to create in"),
            Some("pg_temp") => self.temporary_schema().await?,
            Some(schema) => catalog.require_schema(schema)?,
        };
        let is_own = self.catalog().temporary_schema() == Some(schema);
        let refusal = match persistence {
            Persistence::Temporary if !is_own => "a temporary relation in a non-temporary schema",
            Persistence::Unlogged if is_own => "an unlogged relation in a temporary schema",
            _ if !is_own && catalog.is_temporary(schema) => "relations in other sessions' schemas",
            _ => return self.require_user_schema(schema),
        };
        bail!(INVALID_TABLE_DEFINITION, "cannot create {refusal}")
    }

    pub(super) fn require_user_schema(&self, oid: Oid) -> Result<Oid> {
        match self.catalog().schema(oid) {
            Some(schema) if schema.parent == 0 => {
                bail!(INSUFFICIENT_PRIVILEGE, "permission denied for schema {}", schema.name)
            }
            _ => Ok(oid),
        }
    }
}

/// PostgreSQL's name for an unnamed index, constraint or sequence: the longer part is cut to fit,
/// and a number makes it unique.
pub fn choose_name(
    table: &str,
    columns: &[impl AsRef<str>],
    label: &str,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let columns = columns.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("_");
    let candidate = |number: u32| {
        let suffix = if number == 0 { label.to_owned() } else { format!("{label}{number}") };
        let room = MAX_NAME_BYTES - suffix.len() - if columns.is_empty() { 1 } else { 2 };
        let for_columns = columns.len().min(room.saturating_sub(table.len()).max(room / 2));
        let table = &table[..table.floor_char_boundary(room - for_columns)];
        match &columns[..columns.floor_char_boundary(for_columns)] {
            "" => format!("{table}_{suffix}"),
            columns => format!("{table}_{columns}_{suffix}"),
        }
    };
    (0..).map(candidate).find(|name| !is_taken(name)).expect("a catalog is finite")
}

//! How one session's names resolve: through its database, search path and temporary schema.

use std::{ops::Deref, sync::Arc};

use deadpan_syntax::ast::Name;
use deadpan_types::{EnumLabel, Error, Names, ObjectKind, ObjectName, Result, bail, error};

use super::{temporary::TemporarySchemas, *};
use crate::{settings::Settings, system};

pub const COLLATIONS: [(Oid, &str); 3] = [(100, "default"), (950, "C"), (951, "POSIX")];

pub struct Catalog {
    /// Differs between any two catalogs of one engine. A plan is good for one.
    pub id: u64,
    pub database: Oid,
    pub(super) objects: Arc<Objects>,
    pub(super) settings: Arc<Settings>,
    /// The schemas on the search path that exist.
    path: Vec<Oid>,
    /// `path`, with the temporary schema and `pg_catalog` first unless it places them.
    searched: Vec<Oid>,
    temporary: Option<Oid>,
}

#[derive(Clone, Copy, Debug)]
pub enum Relation<'a> {
    Table(&'a Arc<Table>),
    View(&'a Arc<View>),
    Sequence(&'a Arc<Sequence>),
    Index(&'a Arc<Table>, &'a Index),
}

impl<'a> Relation<'a> {
    /// An index has its table's.
    pub fn header(self) -> &'a Header {
        match self {
            Relation::Table(table) | Relation::Index(table, _) => table,
            Relation::View(view) => view,
            Relation::Sequence(sequence) => sequence,
        }
    }

    pub fn oid(self) -> Oid {
        if let Relation::Index(_, index) = self { index.oid } else { self.header().oid }
    }

    pub fn name(self) -> &'a str {
        if let Relation::Index(_, index) = self { &index.name } else { &self.header().name }
    }

    pub fn schema(self) -> Oid {
        self.header().parent
    }
}

impl Objects {
    pub fn relation_by_oid(&self, oid: Oid) -> Option<Relation<'_>> {
        match self.holder(oid)? {
            Object::Table(table) if table.oid != oid => {
                table.index(oid).map(|index| Relation::Index(table, index))
            }
            Object::Table(table) => Some(Relation::Table(table)),
            Object::View(view) if view.oid == oid => Some(Relation::View(view)),
            Object::Sequence(sequence) => Some(Relation::Sequence(sequence)),
            _ => None,
        }
    }
}

impl Deref for Catalog {
    type Target = Objects;

    fn deref(&self) -> &Objects {
        &self.objects
    }
}

impl Catalog {
    pub(super) fn new(
        id: u64,
        objects: Arc<Objects>,
        settings: Arc<Settings>,
        temporaries: &TemporarySchemas,
    ) -> Result<Catalog> {
        let Some(database) = objects.find_database(&settings.database).map(|found| found.oid)
        else {
            bail!(INVALID_CATALOG_NAME, "database \"{}\" does not exist", settings.database);
        };
        let temporary = objects
            .named(database, Space::Schema, &Schema::temporary_name(settings.backend))
            .filter(|&schema| temporaries.is_owned(schema));
        let (mut path, mut searched) = (Vec::new(), Vec::new());
        let mut catalog =
            Catalog { id, database, objects, settings, path: vec![], searched: vec![], temporary };
        for name in catalog.settings.search_path.iter() {
            let name = if name == "$user" { &*catalog.settings.user } else { name };
            path.extend(catalog.find_schema(name).filter(|schema| !path.contains(schema)));
        }
        searched.extend(temporary.into_iter().chain([PG_CATALOG]).filter(|s| !path.contains(s)));
        searched.extend(&path);
        (catalog.path, catalog.searched) = (path, searched);
        Ok(catalog)
    }

    pub fn path(&self) -> &[Oid] {
        &self.path
    }

    pub fn searched(&self) -> &[Oid] {
        &self.searched
    }

    /// It is made with the session's first temporary object.
    pub fn temporary_schema(&self) -> Option<Oid> {
        self.temporary
    }

    pub fn find_schema(&self, name: &str) -> Option<Oid> {
        if name == "pg_temp" {
            return self.temporary;
        }
        [self.database, 0].into_iter().find_map(|parent| self.named(parent, Space::Schema, name))
    }

    pub fn require_schema(&self, name: &str) -> Result<Oid> {
        let missing = || error!(INVALID_SCHEMA_NAME, "schema \"{name}\" does not exist");
        self.find_schema(name).ok_or_else(missing)
    }

    /// Looks in the named schema, or else along the search path.
    pub fn search(&self, space: Space, schema: Option<&str>, name: &str) -> Option<Oid> {
        let find = |schema| self.named(schema, space, name);
        match schema {
            Some(schema) => find(self.find_schema(schema)?),
            None => self.searched.iter().copied().find_map(find),
        }
    }

    pub fn is_system(&self, name: &Name) -> bool {
        let found = self.search(Space::Relation, name.schema.as_deref(), &name.name);
        found.and_then(system::relation_by_oid).is_some()
    }

    pub fn find_relation(&self, name: &Name) -> Result<Option<Relation<'_>>> {
        let found = self.search(Space::Relation, name.schema.as_deref(), &name.name);
        if found.and_then(system::relation_by_oid).is_some() {
            bail!(
                INSUFFICIENT_PRIVILEGE,
                "permission denied: \"{}\" is a system catalog",
                name.name
            );
        }
        let Some(relation) = found.and_then(|oid| self.relation_by_oid(oid)) else {
            return Ok(None);
        };
        if self.is_temporary(relation.schema()) && self.temporary != Some(relation.schema()) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot access temporary tables of other sessions");
        }
        Ok(Some(relation))
    }

    pub fn relation(&self, name: &Name) -> Result<Relation<'_>> {
        self.find_relation(name)?.ok_or_else(|| no_relation(name))
    }

    pub fn table(&self, name: &Name) -> Result<&Arc<Table>> {
        match self.relation(name)? {
            Relation::Table(table) => Ok(table),
            _ => bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a table", name.name),
        }
    }

    pub fn is_temporary(&self, schema: Oid) -> bool {
        schema >= FIRST_USER_OID && self.schema(schema).is_some_and(|found| found.is_temporary())
    }

    /// The name as it must be written now, which is with its schema unless the path finds it.
    fn spelling(&self, space: Space, schema: Oid, name: &str, oid: Oid) -> Option<ObjectName> {
        let is_visible = self.search(space, None, name) == Some(oid);
        let schema = if is_visible { None } else { Some(self.schema(schema)?.name.clone()) };
        Some(ObjectName { schema, name: name.into() })
    }
}

fn no_relation(name: &Name) -> Error {
    if system::is_unsupported(name) {
        return Error::unsupported(format_args!("the system relation \"{name}\""));
    }
    error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist")
}

impl Names for Catalog {
    fn enum_labels(&self, oid: Oid) -> Option<&[EnumLabel]> {
        Some(&self.enumeration(oid)?.labels)
    }

    fn find(&self, kind: ObjectKind, schema: Option<&str>, name: &str) -> Result<Option<Oid>> {
        let in_schema = schema.map(|schema| self.require_schema(schema)).transpose()?;
        Ok(match kind {
            ObjectKind::Relation => self.search(Space::Relation, schema, name),
            ObjectKind::Type => {
                let found = self.search(Space::Type, schema, name);
                found.filter(|&oid| self.enumeration(oid).is_some())
            }
            ObjectKind::Schema => self.find_schema(name),
            ObjectKind::Role => self.role(name).ok(),
            ObjectKind::Collation if in_schema.is_none_or(|schema| schema == PG_CATALOG) => {
                COLLATIONS.iter().find(|known| known.1 == name).map(|known| known.0)
            }
            _ => None,
        })
    }

    fn name(&self, kind: ObjectKind, oid: Oid) -> Option<ObjectName> {
        let name = match kind {
            ObjectKind::Relation => {
                let (schema, name) = match self.relation_by_oid(oid) {
                    Some(relation) => (relation.schema(), relation.name()),
                    None => system::relation_by_oid(oid).map(|found| (found.schema, found.name))?,
                };
                return self.spelling(Space::Relation, schema, name, oid);
            }
            ObjectKind::Type => {
                let ty = match self.get(oid & !1)? {
                    Object::Enum(ty) if ty.oid == oid => &ty.header,
                    holder @ (Object::Table(_) | Object::View(_)) if holder.oid != oid => holder,
                    _ => return None,
                };
                return self.spelling(Space::Type, ty.parent, &ty.name, ty.oid);
            }
            ObjectKind::Schema => &self.schema(oid)?.name,
            ObjectKind::Role => self.role_name(oid)?,
            ObjectKind::Collation => COLLATIONS.iter().find(|known| known.0 == oid)?.1,
            _ => return None,
        };
        Some(ObjectName { schema: None, name: name.into() })
    }
}

//! The system relations' names, OIDs and columns, which are PostgreSQL's.

use std::sync::{LazyLock, OnceLock};

use deadpan_syntax::ast::{Name, Query, Statement};
use deadpan_types::{Error, Result, Type};
use hashbrown::HashMap;

use crate::{
    catalog::{INFORMATION_SCHEMA, Oid, PG_CATALOG},
    error::IntoSql,
};

#[derive(Debug)]
pub struct SystemRelation {
    pub oid: Oid,
    pub schema: Oid,
    pub name: &'static str,
    pub is_view: bool,
    pub columns: Vec<SystemColumn>,
    /// A view's query, if it has one.
    pub sql: Option<&'static str>,
    parsed: OnceLock<Query>,
}

#[derive(Debug)]
pub struct SystemColumn {
    pub name: &'static str,
    pub ty: Type,
    pub not_null: bool,
    pub in_key: bool,
}

/// In order of OID.
static RELATIONS: LazyLock<Vec<SystemRelation>> = LazyLock::new(|| {
    let catalog = declare(
        PG_CATALOG,
        include_str!("schemas/pg_catalog.txt"),
        include_str!("schemas/pg_catalog.sql"),
    );
    let information = declare(
        INFORMATION_SCHEMA,
        include_str!("schemas/information_schema.txt"),
        include_str!("schemas/information_schema.sql"),
    );
    let mut relations: Vec<_> = catalog.chain(information).collect();
    relations.sort_by_key(|relation| relation.oid);
    relations
});

pub fn relations() -> &'static [SystemRelation] {
    &RELATIONS
}

pub fn relation(schema: Oid, name: &str) -> Option<&'static SystemRelation> {
    static BY_NAME: LazyLock<HashMap<&str, &SystemRelation>> =
        LazyLock::new(|| relations().iter().map(|relation| (relation.name, relation)).collect());
    BY_NAME.get(name).copied().filter(|relation| relation.schema == schema)
}

pub fn relation_by_oid(oid: Oid) -> Option<&'static SystemRelation> {
    relations().binary_search_by_key(&oid, |relation| relation.oid).ok().map(|at| &RELATIONS[at])
}

/// Whether PostgreSQL has a system relation of this name, which Deadpan lacks.
pub fn is_unsupported(name: &Name) -> bool {
    let schema = if name.name.starts_with("pg_") { "pg_catalog" } else { "information_schema" };
    name.schema.as_deref().unwrap_or("pg_catalog") == schema
        && include_str!("schemas/unsupported.txt")
            .split_whitespace()
            .any(|known| known == name.name)
}

impl SystemRelation {
    /// A view's query gives its columns by name, and leaves out those that are always NULL.
    pub fn query(&self) -> Result<Option<&Query>> {
        let Some(sql) = self.sql else { return Ok(None) };
        if self.parsed.get().is_none() {
            let parsed = deadpan_syntax::parse(sql).sql()?.pop().transpose().sql()?;
            let Some(Statement::Query(query)) = parsed else {
                return Err(Error::internal("a system view is not a query"));
            };
            self.parsed.get_or_init(|| *query);
        }
        Ok(self.parsed.get())
    }
}

/// Each paragraph of `declarations` is a kind, a name, an OID, and columns written `name:type`.
/// In a table, `*` marks those of the primary key and `?` those that may be NULL.
fn declare(
    schema: Oid,
    declarations: &'static str,
    views: &'static str,
) -> impl Iterator<Item = SystemRelation> {
    declarations.split("\n\n").map(move |paragraph| {
        let mut words = paragraph.split_whitespace();
        let [kind, name, oid] = [(); 3].map(|()| words.next().expect("a heading"));
        let is_view = kind == "view";
        let column = |word: &'static str| {
            let (name, ty) =
                word.trim_end_matches(['?', '*']).split_once(':').expect("a typed column");
            let ty = Type::from_name(ty).expect("a built-in type");
            SystemColumn {
                name,
                ty,
                not_null: !is_view && !word.ends_with('?'),
                in_key: word.ends_with('*'),
            }
        };
        let definition = views.split_once(&format!("CREATE VIEW {name} AS\n"));
        SystemRelation {
            oid: oid.parse().expect("an OID"),
            schema,
            name,
            is_view,
            columns: words.map(column).collect(),
            sql: definition.and_then(|(_, rest)| rest.split(";\n").next()),
            parsed: OnceLock::new(),
        }
    })
}

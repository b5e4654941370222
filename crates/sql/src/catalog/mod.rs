//! Tables and indexes: their definitions, and how their rows become keys and values.

mod cache;
mod layout;
mod sequence;
mod stored;

use std::{collections::BTreeMap, ops::Deref, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
pub use cache::Catalogs;
use deadpan_kv::Tree;
use deadpan_syntax::ast::Name;
use deadpan_types::{ColumnType, Error, Result, bail, error, key::SortOrder, row::RowCodec};
pub use layout::{Pairs, RowIds};
pub use sequence::{Sequences, drop_sequence};
pub use stored::{store_role, store_table};

/// One version of the catalog.
#[derive(Default)]
pub struct Catalog {
    /// Differs between any two catalogs of one engine. A plan is good for one.
    pub id: u64,
    tables: BTreeMap<String, Arc<Table>>,
    /// The table of each index.
    indexes: BTreeMap<String, String>,
    verifiers: BTreeMap<String, Vec<u8>>,
    /// Made when a sequence is first used.
    pub sequence_marks: Option<Tree>,
}

#[derive(Debug)]
pub struct Table {
    definition: TableDefinition,
    pub codec: RowCodec,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct TableDefinition {
    pub name: String,
    /// The table's number in `deadpan_kv`.
    pub number: u32,
    /// The root of the tree that holds the rows.
    pub root: u32,
    /// Drawn at creation and at each TRUNCATE. Names the table's row id counter.
    pub incarnation: u64,
    pub columns: Vec<TableColumn>,
    /// The primary key, if there is one, comes first. Its root is the table's.
    pub indexes: Vec<Index>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct TableColumn {
    pub name: String,
    pub ty: ColumnType,
    pub not_null: bool,
    pub default: ColumnDefault,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum ColumnDefault {
    Null,
    Expression(StoredExpr),
    /// With `always`, INSERT and UPDATE may give no other value.
    Sequence {
        id: u64,
        always: bool,
    },
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Index {
    pub name: String,
    pub kind: IndexKind,
    pub root: u32,
    pub columns: Vec<(usize, SortOrder)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum IndexKind {
    Primary,
    UniqueConstraint,
    Unique,
    Plain,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Check {
    pub name: String,
    pub condition: StoredExpr,
}

/// SQL text, with what gave literals such as `'2020-01-01'` and `'now'` their meaning.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct StoredExpr {
    pub text: String,
    /// As it was given to `SET TimeZone`.
    pub time_zone: String,
    pub transaction_time: i64,
}

impl Catalog {
    pub fn find_table(&self, name: &Name) -> Result<Option<&Arc<Table>>> {
        let Some(name) = user_relation(name)? else { return Ok(None) };
        if self.indexes.contains_key(name) {
            bail!(WRONG_OBJECT_TYPE, "\"{name}\" is not a table");
        }
        Ok(self.tables.get(name))
    }

    pub fn table(&self, name: &Name) -> Result<&Arc<Table>> {
        self.find_table(name)?.ok_or_else(|| match &name.schema {
            None if name.name.starts_with("pg_") => system_catalog(),
            None => error!(UNDEFINED_TABLE, "relation \"{}\" does not exist", name.name),
            Some(schema) => {
                error!(UNDEFINED_TABLE, "relation \"{schema}.{}\" does not exist", name.name)
            }
        })
    }

    /// The table that has the index.
    pub fn find_index(&self, name: &Name) -> Result<Option<&Arc<Table>>> {
        let Some(name) = user_relation(name)? else { return Ok(None) };
        if self.tables.contains_key(name) {
            bail!(WRONG_OBJECT_TYPE, "\"{name}\" is not an index");
        }
        Ok(self.indexes.get(name).and_then(|table| self.tables.get(table)))
    }

    /// Whether a table or an index has the name.
    pub fn has_relation(&self, name: &str) -> bool {
        self.tables.contains_key(name) || self.indexes.contains_key(name)
    }

    pub fn verifier(&self, role: &str) -> Option<&[u8]> {
        self.verifiers.get(role).map(Vec::as_slice)
    }
}

/// The name within `public`, the only schema; `None` if it names a schema that does not exist.
pub fn user_relation(name: &Name) -> Result<Option<&str>> {
    match name.schema.as_deref() {
        None | Some("public") => Ok(Some(&name.name)),
        Some("pg_catalog" | "information_schema") => Err(system_catalog()),
        Some("pg_temp") => Err(Error::unsupported("a temporary table")),
        Some(_) => Ok(None),
    }
}

fn system_catalog() -> Error {
    Error::unsupported("the system catalog")
}

impl Table {
    pub fn new(definition: TableDefinition) -> Table {
        Table { codec: RowCodec::new(definition.columns.iter().map(|c| c.ty)), definition }
    }
}

impl Deref for Table {
    type Target = TableDefinition;

    fn deref(&self) -> &TableDefinition {
        &self.definition
    }
}

impl TableDefinition {
    pub fn rows(&self) -> Tree {
        Tree { root: self.root, table: self.number }
    }

    pub fn tree(&self, index: &Index) -> Tree {
        Tree { root: index.root, table: self.number }
    }

    /// The secondary indexes' trees, then the rows'.
    pub fn trees(&self) -> Vec<Tree> {
        self.secondary().iter().map(|index| self.tree(index)).chain([self.rows()]).collect()
    }

    pub fn primary(&self) -> Option<&Index> {
        self.indexes.first().filter(|index| index.kind == IndexKind::Primary)
    }

    pub fn secondary(&self) -> &[Index] {
        &self.indexes[usize::from(self.primary().is_some())..]
    }

    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        self.find_column(name).ok_or_else(|| {
            error!(
                UNDEFINED_COLUMN,
                "column \"{name}\" of relation \"{}\" does not exist", self.name
            )
        })
    }
}

impl Index {
    pub fn is_unique(&self) -> bool {
        self.kind != IndexKind::Plain
    }

    pub fn is_constraint(&self) -> bool {
        matches!(self.kind, IndexKind::Primary | IndexKind::UniqueConstraint)
    }

    pub fn covers(&self, column: usize) -> bool {
        self.columns.iter().any(|&(position, _)| position == column)
    }
}

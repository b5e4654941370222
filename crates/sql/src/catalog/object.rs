//! The objects that are stored whole, each under its OID.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_types::{ColumnType, EnumLabel, Type};

use super::{Address, Attnum, Oid, StoredQuery, Table, TableDefinition};

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Object {
    Database(Arc<Database>),
    Schema(Arc<Schema>),
    Table(Arc<Table>),
    View(Arc<View>),
    Sequence(Arc<Sequence>),
    Enum(Arc<Enum>),
}

/// What every object has. Each dereferences to its header.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Header {
    /// Even. The next is that of an enum's array type, or of a relation's row type.
    pub oid: Oid,
    /// The schema. A schema's is its database; 0 for what all databases share.
    pub parent: Oid,
    pub name: String,
    pub owner: Oid,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Database {
    pub header: Header,
    /// From `ALTER DATABASE ... SET`: what its sessions start with.
    pub settings: Vec<(String, String)>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Schema {
    pub header: Header,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct View {
    pub header: Header,
    /// Numbered from 1, without gaps.
    pub columns: Vec<ViewColumn>,
    pub query: StoredQuery,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct ViewColumn {
    pub name: String,
    pub ty: ColumnType,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Sequence {
    pub header: Header,
    /// Names its state, which is kept outside transactions. A restart draws a new one, so that it
    /// can be rolled back.
    pub counter: u64,
    /// The first value that this counter gives.
    pub first: i64,
    pub ty: Type,
    pub start: i64,
    pub increment: i64,
    pub min: i64,
    pub max: i64,
    pub cache: i64,
    pub cycle: bool,
    /// The column that it is dropped with.
    pub owned_by: Option<Address>,
    /// Whether that is an identity column, of which it is a part.
    pub is_identity: bool,
    /// Declared so. It is as durable as any other.
    pub unlogged: bool,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Enum {
    pub header: Header,
    /// In order of rank. Ranks are far apart, so that a label can be added between two.
    pub labels: Vec<EnumLabel>,
}

macro_rules! headed {
    ($($object:ty),+) => {$(
        impl Deref for $object {
            type Target = Header;

            fn deref(&self) -> &Header {
                &self.header
            }
        }

        impl DerefMut for $object {
            fn deref_mut(&mut self) -> &mut Header {
                &mut self.header
            }
        }
    )+};
}

headed!(Database, Schema, TableDefinition, View, Sequence, Enum);

macro_rules! objects {
    ($($kind:ident),+) => {$(
        impl From<$kind> for Object {
            fn from(object: $kind) -> Object {
                Object::$kind(Arc::new(object))
            }
        }
    )+};
}

objects!(Database, Schema, View, Sequence, Enum);

impl From<TableDefinition> for Object {
    fn from(definition: TableDefinition) -> Object {
        Object::Table(Arc::new(Table::new(definition)))
    }
}

impl Deref for Object {
    type Target = Header;

    fn deref(&self) -> &Header {
        match self {
            Object::Database(database) => database,
            Object::Schema(schema) => schema,
            Object::Table(table) => table,
            Object::View(view) => view,
            Object::Sequence(sequence) => sequence,
            Object::Enum(ty) => ty,
        }
    }
}

impl Object {
    /// As messages name it.
    pub fn kind(&self) -> &'static str {
        match self {
            Object::Database(_) => "database",
            Object::Schema(_) => "schema",
            Object::Table(_) => "table",
            Object::View(_) => "view",
            Object::Sequence(_) => "sequence",
            Object::Enum(_) => "type",
        }
    }

    pub fn with_header(&self, header: Header) -> Object {
        match self {
            Object::Database(old) => Database { header, ..Database::clone(old) }.into(),
            Object::Schema(_) => Schema { header }.into(),
            Object::Table(old) => TableDefinition { header, ..TableDefinition::clone(old) }.into(),
            Object::View(old) => View { header, ..View::clone(old) }.into(),
            Object::Sequence(old) => Sequence { header, ..Sequence::clone(old) }.into(),
            Object::Enum(old) => Enum { header, ..Enum::clone(old) }.into(),
        }
    }
}

impl Schema {
    const TEMPORARY: &str = "pg_temp_";

    pub fn temporary_name(backend: u32) -> String {
        format!("{}{backend}", Self::TEMPORARY)
    }

    /// Users cannot give a schema such a name.
    pub fn is_temporary(&self) -> bool {
        self.name.starts_with(Self::TEMPORARY)
    }
}

impl View {
    /// The OID of its row in `pg_rewrite`.
    pub fn rule(&self) -> Oid {
        self.oid + 2
    }

    pub fn numbered_columns(&self) -> impl Iterator<Item = (Attnum, &ViewColumn)> {
        (1..).zip(&self.columns)
    }
}

impl Enum {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.labels.iter().position(|label| label.label == name)
    }
}

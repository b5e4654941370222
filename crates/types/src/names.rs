//! The names that only a catalog knows: those of users' objects, and the labels of enums.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Result, quote_identifier};

/// Looks up what is not built in. Built-in types, functions and operators are never asked for.
pub trait Names: Send + Sync {
    /// The labels of an enum type, in ascending order of rank.
    fn enum_labels(&self, oid: u32) -> Option<&[EnumLabel]>;

    /// The OID of an object, which is looked for on the search path if it has no schema. A schema
    /// that does not exist is an error.
    fn find(&self, kind: ObjectKind, schema: Option<&str>, name: &str) -> Result<Option<u32>>;

    fn name(&self, kind: ObjectKind, oid: u32) -> Option<ObjectName>;
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct EnumLabel {
    pub oid: u32,
    /// The label's value. Ranks leave gaps, so that a new label changes no stored value.
    pub rank: i64,
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    Relation,
    Type,
    Procedure,
    Operator,
    Schema,
    Role,
    Collation,
    TextSearchConfig,
}

/// `Display` quotes it as SQL needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectName {
    /// `None` if the search path finds the object.
    pub schema: Option<String>,
    pub name: String,
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(schema) = &self.schema {
            write!(f, "{}.", quote_identifier(schema))?;
        }
        f.write_str(&quote_identifier(&self.name))
    }
}

/// An empty catalog.
pub(crate) struct NoNames;

impl Names for NoNames {
    fn enum_labels(&self, _: u32) -> Option<&[EnumLabel]> {
        None
    }

    fn find(&self, _: ObjectKind, _: Option<&str>, _: &str) -> Result<Option<u32>> {
        Ok(None)
    }

    fn name(&self, _: ObjectKind, _: u32) -> Option<ObjectName> {
        None
    }
}

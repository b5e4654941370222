//! Statements that change the catalog.

use super::*;

/// A statement that takes table locks to change the catalog or whole tables.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    CreateTable(CreateTable),
    CreateIndex(CreateIndex),
    AddConstraints { table: Name, if_exists: bool, constraints: Vec<Constraint> },
    DropTables { names: Vec<Name>, if_exists: bool },
    DropIndexes { names: Vec<Name>, if_exists: bool },
    Truncate(Vec<Name>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub name: Name,
    pub if_not_exists: bool,
    pub columns: Vec<ColumnDefinition>,
    /// Column constraints too, but for NOT NULL and DEFAULT.
    pub constraints: Vec<Constraint>,
    pub options: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    pub name: String,
    pub ty: TypeName,
    pub not_null: bool,
    pub default: Option<StoredExpr>,
    /// Set for the serial types too.
    pub identity: Option<Identity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    Always,
    ByDefault,
}

/// An expression as canonical SQL text, which is how the catalog keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredExpr(pub String);

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub name: Option<String>,
    pub kind: ConstraintKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConstraintKind {
    PrimaryKey(Vec<String>),
    Unique(Vec<String>),
    Check(StoredExpr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateIndex {
    pub name: Option<String>,
    pub table: Name,
    pub unique: bool,
    pub if_not_exists: bool,
    pub columns: Vec<(String, Order)>,
    pub options: Vec<Setting>,
}

//! COPY.

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub struct CopyFrom {
    pub table: Name,
    pub columns: Vec<String>,
    pub filter: Option<Expr>,
    pub options: Vec<CopyOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopyTo {
    pub source: CopySource,
    pub options: Vec<CopyOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CopySource {
    Table { name: Name, columns: Vec<String> },
    Statement(Statement),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CopyOption {
    pub name: String,
    pub value: CopyArgument,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CopyArgument {
    None,
    Word(String),
    Columns(Vec<String>),
    AllColumns,
}

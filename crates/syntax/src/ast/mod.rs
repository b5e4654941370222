//! The syntax tree. Names are already folded to lower case, unless they were quoted.

mod change;
mod copy;
mod definition;
mod expression;
mod query;
mod utility;

pub use change::*;
pub use copy::*;
pub use definition::*;
pub use expression::*;
pub use query::*;
pub use utility::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
    SetConstraints(SetConstraints),
    CopyFrom(Box<CopyFrom>),
    CopyTo(Box<CopyTo>),
    Explain(Box<Statement>, ExplainOptions),
    Define(Definition),
    Transaction(Transaction),
    Utility(Utility),
}

impl Statement {
    /// Whether it is planned and run, rather than handled by the session.
    pub fn is_planned(&self) -> bool {
        !matches!(self, Statement::Transaction(_) | Statement::Utility(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub schema: Option<String>,
    pub name: String,
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// An option such as `fillfactor = 90` or `HEADER`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: String,
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeName {
    pub schema: Option<String>,
    pub name: String,
    pub modifiers: Vec<i32>,
    pub is_array: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Order {
    pub const ASCENDING: Order = Order { descending: false, nulls_first: false };
}

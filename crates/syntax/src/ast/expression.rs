//! Expressions.

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Integer(i32),
    /// Digits that are not an `i32`.
    Number(String),
    String(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Literal),
    /// `$1` is 0.
    Parameter(usize),
    Column {
        table: Option<String>,
        name: String,
    },
    /// The keyword `DEFAULT` in INSERT and UPDATE.
    Default,
    /// `LIKE` is the operator `~~`, as in PostgreSQL.
    Operator {
        name: String,
        left: Option<Box<Expr>>,
        right: Box<Expr>,
    },
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull(Box<Expr>),
    /// `IS TRUE`, `IS FALSE`, or `IS UNKNOWN` for `None`.
    Is(Box<Expr>, Option<bool>),
    IsDistinct(Box<Expr>, Box<Expr>),
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        symmetric: bool,
    },
    InList(Box<Expr>, Vec<Expr>),
    Case {
        operand: Option<Box<Expr>>,
        arms: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Coalesce(Vec<Expr>),
    NullIf(Box<Expr>, Box<Expr>),
    Extreme {
        greatest: bool,
        arguments: Vec<Expr>,
    },
    Cast(Box<Expr>, TypeName),
    Call(Box<Call>),
    /// A function without parentheses, such as `current_timestamp`.
    Keyword {
        name: &'static str,
        precision: Option<i32>,
    },
    Array(Vec<Expr>),
    /// A slice has two subscripts: its bounds in the first dimension.
    Subscript {
        array: Box<Expr>,
        subscripts: Vec<Expr>,
        is_slice: bool,
    },
    /// `value operator ANY (array)`, or `ALL`.
    QuantifiedArray {
        value: Box<Expr>,
        operator: String,
        all: bool,
        array: Box<Expr>,
    },
    Subquery(Box<Query>),
    Exists(Box<Query>),
    /// `value operator ANY (query)`, or `ALL`. `IN` is `= ANY`.
    Quantified {
        value: Box<Expr>,
        operator: String,
        all: bool,
        query: Box<Query>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Expr>,
    /// `count(*)`.
    pub star: bool,
    pub distinct: bool,
    pub filter: Option<Expr>,
}

//! Expressions.

use super::*;

/// A byte offset in the text. Trees that differ only in these are equal.
#[derive(Clone, Copy)]
pub struct Location(pub i32);

/// Equal trees print alike.
impl std::fmt::Debug for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("_")
    }
}

impl PartialEq for Location {
    fn eq(&self, _: &Location) -> bool {
        true
    }
}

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
        table: Option<Name>,
        name: String,
        location: Location,
    },
    /// `table.*`, where it is not a whole item of a select list.
    AllColumns(Name),
    Row(Vec<Expr>),
    /// `(record).name`.
    Field(Box<Expr>, String),
    /// `(record).*`.
    AllFields(Box<Expr>),
    Collate(Box<Expr>, String),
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
    /// Of a row, this is not the negation of `IsNull`.
    IsNotNull(Box<Expr>),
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
    /// `ARRAY(query)`.
    ArrayQuery(Box<Query>),
    /// A slice has two subscripts for each dimension: its bounds.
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
    Grouping(Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Expr>,
    /// The names of the last arguments, as in `days => 1`.
    pub argument_names: Vec<String>,
    /// Whether the last argument is marked `VARIADIC`.
    pub variadic: bool,
    /// Whether it has the standard's own syntax, as `TRIM(BOTH FROM x)` does.
    pub sql_syntax: bool,
    /// `count(*)`.
    pub star: bool,
    pub distinct: bool,
    pub order_by: Vec<(Expr, Order)>,
    pub within_group: bool,
    pub filter: Option<Expr>,
    pub over: Option<Over>,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Over {
    Named(String),
    Window(Box<Window>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// The named window that this one adds to.
    pub base: Option<String>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<(Expr, Order)>,
    pub frame: Option<Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
    pub exclusion: Option<Exclusion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBound {
    Unbounded,
    CurrentRow,
    Preceding(Expr),
    Following(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    CurrentRow,
    Group,
    Ties,
}

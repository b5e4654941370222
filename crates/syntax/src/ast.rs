//! The syntax tree. Names are already folded to lower case, unless they were quoted.

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    CopyFrom {
        table: Name,
        columns: Vec<String>,
        options: Vec<Setting>,
    },
    CopyTo {
        query: Box<Query>,
        options: Vec<Setting>,
    },
    Explain(Box<Statement>),
    Define(Definition),
    Transaction(Transaction),
    /// `value` is `None` for `DEFAULT` and `RESET`.
    Set {
        name: String,
        value: Option<Vec<String>>,
        local: bool,
        reset: bool,
    },
    ResetAll,
    Show(String),
    Vacuum(Vec<Name>),
    Analyze(Vec<Name>),
}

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub schema: Option<String>,
    pub name: String,
}

/// An option such as `fillfactor = 90` or `HEADER`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: String,
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transaction {
    /// `start` is true for the spelling `START TRANSACTION`.
    Begin {
        modes: Vec<Mode>,
        start: bool,
    },
    Commit {
        chain: bool,
    },
    Rollback {
        chain: bool,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    SetModes(Vec<Mode>),
    SetDefaultModes(Vec<Mode>),
}

/// A transaction mode, as the setting that it stands for, such as `transaction_isolation`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mode {
    pub setting: String,
    pub value: String,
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeName {
    pub name: String,
    pub modifiers: Vec<i32>,
    pub is_array: bool,
}

/// The table that a statement changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub table: Name,
    pub alias: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub with: Vec<Cte>,
    pub target: Target,
    pub columns: Vec<String>,
    /// `None` for `DEFAULT VALUES`.
    pub source: Option<Query>,
    pub on_conflict: Option<OnConflict>,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OnConflict {
    pub arbiter: Arbiter,
    /// Empty for `DO NOTHING`.
    pub assignments: Vec<(String, Expr)>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arbiter {
    Any,
    Columns(Vec<String>),
    Constraint(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub with: Vec<Cte>,
    pub target: Target,
    pub assignments: Vec<(String, Expr)>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub with: Vec<Cte>,
    pub target: Target,
    pub using: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: Body,
    pub order_by: Vec<(Expr, Order)>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub locking: Option<Locking>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cte {
    pub alias: Alias,
    pub query: Query,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    SetOperation { operator: SetOperator, all: bool, left: Box<Query>, right: Box<Query> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub distinct: bool,
    pub distinct_on: Vec<Expr>,
    pub items: Vec<SelectItem>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectItem {
    /// `*` or `table.*`.
    All(Option<String>),
    Expr(Expr, Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Order {
    pub const ASCENDING: Order = Order { descending: false, nulls_first: false };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locking {
    pub exclusive: bool,
    /// Empty for all tables.
    pub tables: Vec<String>,
    pub wait: LockWait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockWait {
    Block,
    NoWait,
    SkipLocked,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FromItem {
    Table { name: Name, alias: Option<Alias> },
    Subquery { query: Box<Query>, alias: Alias, lateral: bool },
    Function { call: Box<Call>, alias: Option<Alias> },
    Join(Box<Join>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: FromItem,
    pub right: FromItem,
    pub condition: JoinCondition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinCondition {
    On(Expr),
    /// Empty for a cross join.
    Using(Vec<String>),
    Natural,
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

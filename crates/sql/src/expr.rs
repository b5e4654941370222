//! Typed expressions, shared by logical and physical plans.

use std::{collections::BTreeSet, sync::Arc};

use deadpan_types::{Cast, CastContext, Comparison, Function, Type, Value, Volatility};

use crate::routines::Routine;

/// Names one column of one relation, uniquely within a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(pub u32);

pub type ColumnSet = BTreeSet<ColumnId>;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Constant(Value),
    Parameter(usize),
    /// In a subquery, one of the values that the enclosing query passes in.
    Outer(usize),
    /// In logical plans only.
    Column(ColumnId),
    /// In physical plans only: a position in the input batch.
    Input(usize),
    Call(Function),
    Cast(Cast),
    Routine(&'static Routine),
    Array(ArrayOp),
    Record(RecordOp),
    And,
    Or,
    Not,
    /// `IS TRUE`, `IS FALSE`, or `IS NULL` for `None`.
    Is(Option<bool>),
    /// `IS DISTINCT FROM`, with the equality operator.
    Distinct(Function),
    /// Whether the first argument is among the others, which are sorted constants, NULL last.
    In,
    /// Conditions and results in turn, then the result if none holds.
    Case,
    Coalesce,
    /// Evaluates its first argument once, for its second to use as [`Op::Shared`].
    Let,
    /// The value of the nearest enclosing [`Op::Let`].
    Shared,
    /// The arguments are the subquery's outer values, then for `Any` the values that are tested.
    Subquery {
        index: usize,
        test: SubqueryTest,
        volatile: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum SubqueryTest {
    Scalar,
    Exists,
    /// Whether the condition holds for any row. Its inputs are the tested values, then the row.
    Any {
        condition: Box<Expr>,
        width: usize,
    },
}

impl SubqueryTest {
    /// How many values are tested.
    pub fn width(&self) -> usize {
        if let SubqueryTest::Any { width, .. } = self { *width } else { 0 }
    }

    /// Whether it is `IN`, which holds where keys are equal.
    pub fn is_equality(&self) -> bool {
        let is_equality =
            |term: &&Expr| matches!(term.as_comparison(), Some((_, Comparison::Eq, _)));
        matches!(self, SubqueryTest::Any { condition, .. } if condition.terms().iter().all(is_equality))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum RecordOp {
    /// With the fields' names.
    Construct(Arc<[Arc<str>]>),
    Field(usize),
    /// Whether every field is NULL, or for `false` whether none is.
    AllNull(bool),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ArrayOp {
    Construct,
    Subscript,
    Slice,
    /// Whether the operator holds between a value and any, or all, of an array's elements.
    Quantify {
        operator: Function,
        all: bool,
    },
}

impl Expr {
    pub fn new(op: Op, args: Vec<Expr>, ty: Type) -> Expr {
        Expr { op, args, ty }
    }

    pub fn leaf(op: Op, ty: Type) -> Expr {
        Expr::new(op, Vec::new(), ty)
    }

    pub fn constant(value: impl Into<Value>, ty: Type) -> Expr {
        Expr::leaf(Op::Constant(value.into()), ty)
    }

    pub fn column(id: ColumnId, ty: Type) -> Expr {
        Expr::leaf(Op::Column(id), ty)
    }

    pub fn boolean(op: Op, args: Vec<Expr>) -> Expr {
        Expr::new(op, args, Type::Bool)
    }

    pub fn negate(self) -> Expr {
        Expr::boolean(Op::Not, vec![self])
    }

    pub fn null_test(self) -> Expr {
        Expr::boolean(Op::Is(None), vec![self])
    }

    /// NULL unless the condition holds.
    pub fn only_if(self, condition: Expr) -> Expr {
        let ty = self.ty;
        Expr::new(Op::Case, vec![condition, self, Expr::constant(Value::Null, ty)], ty)
    }

    pub fn as_input(&self) -> Option<usize> {
        if let Op::Input(position) = self.op { Some(position) } else { None }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Op::Constant(value) = &self.op { Some(value) } else { None }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        if let Op::Column(id) = self.op { Some(id) } else { None }
    }

    /// Looks through casts that keep a value's key.
    pub fn unlabelled(&self) -> &Expr {
        match &self.op {
            Op::Cast(cast) if cast.is_relabel() => self.args[0].unlabelled(),
            _ => self,
        }
    }

    pub fn as_comparison(&self) -> Option<(&Expr, Comparison, &Expr)> {
        match (&self.op, &self.args[..]) {
            (Op::Call(function), [left, right]) => Some((left, function.comparison()?, right)),
            _ => None,
        }
    }

    /// The sides of an equality between columns that pass the test and columns that do not.
    pub fn as_join_key(&self, is_own: impl Fn(ColumnId) -> bool) -> Option<(&Expr, &Expr)> {
        let (a, Comparison::Eq, b) = self.as_comparison()? else { return None };
        let reads =
            |side: &Expr, own| side.reads_columns() && side.reads_only(|id| is_own(id) == own);
        [(a, b), (b, a)]
            .into_iter()
            .find(|(a, b)| reads(a, true) && reads(b, false) && !self.is_volatile())
    }

    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    /// Replaces each outermost part for which `replacement` gives one.
    pub fn replace(&mut self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) {
        match replacement(self) {
            Some(new) => *self = new,
            None => self.args.iter_mut().for_each(|arg| arg.replace(replacement)),
        }
    }

    pub fn add_columns_to(&self, set: &mut ColumnSet) {
        set.extend(self.as_column());
        self.args.iter().for_each(|arg| arg.add_columns_to(set));
    }

    /// Whether every column that it reads passes the test.
    pub fn reads_only(&self, test: impl Fn(ColumnId) -> bool) -> bool {
        !self.any(&mut |expr| expr.as_column().is_some_and(|id| !test(id)))
    }

    pub fn reads_columns(&self) -> bool {
        !self.reads_only(|_| false)
    }

    /// Whether no row of ordinary size can make it fail, so that it may see rows that it need not.
    pub fn cannot_fail(&self) -> bool {
        let is_safe = match &self.op {
            Op::Call(function) => {
                let is_exact =
                    self.ty == Type::Numeric && ["+", "-", "*"].contains(&function.name());
                let is_whole = |pattern: &str| !pattern.ends_with('\\');
                let is_match = function.name().ends_with("~~")
                    && self.args[1].as_constant().and_then(Value::as_str).is_some_and(is_whole);
                let is_case = ["lower", "upper"].contains(&function.name());
                function.comparison().is_some() || is_exact || is_match || is_case
            }
            Op::Cast(cast) => {
                cast.is_relabel()
                    || self.ty != Type::Regclass
                        && Cast::find(cast.source(), cast.target(), CastContext::Implicit).is_some()
            }
            Op::Constant(_) | Op::Parameter(_) | Op::Outer(_) | Op::Column(_) => true,
            Op::And | Op::Or | Op::Not | Op::Is(_) | Op::In | Op::Case | Op::Coalesce => true,
            _ => false,
        };
        let is_fixed = || !self.reads_columns() && !self.is_correlated() && !self.is_volatile();
        is_safe && self.args.iter().all(Expr::cannot_fail) || is_fixed()
    }

    /// Whether two evaluations on one row may differ. Such an expression is never moved or copied.
    pub fn is_volatile(&self) -> bool {
        self.any(&mut |expr| match &expr.op {
            Op::Call(function) => function.volatility() == Volatility::Volatile,
            Op::Routine(routine) => routine.volatility == Volatility::Volatile,
            // Without outer values, a subquery runs once.
            Op::Subquery { volatile, .. } => *volatile && !expr.args.is_empty(),
            _ => false,
        })
    }

    /// Whether it uses an outer value.
    pub fn is_correlated(&self) -> bool {
        self.any(&mut |part| matches!(part.op, Op::Outer(_)))
    }

    pub fn has_correlated_subquery(&self) -> bool {
        self.any(&mut |part| matches!(&part.op, Op::Subquery { test, .. } if part.args.len() > test.width()))
    }

    pub fn has_subquery(&self) -> bool {
        self.any(&mut |part| matches!(part.op, Op::Subquery { .. }))
    }

    /// The terms of a conjunction.
    pub fn conjuncts(self) -> Vec<Expr> {
        match self.op {
            Op::And => self.args.into_iter().flat_map(Expr::conjuncts).collect(),
            Op::Constant(Value::Bool(true)) => Vec::new(),
            Op::Or => self.factored(),
            _ => vec![self],
        }
    }

    /// Turns `(a AND b) OR (a AND c)` into `a` and `b OR c`, so that `a` can serve a join or index.
    fn factored(self) -> Vec<Expr> {
        /// Keeps the search linear in the size of the expression.
        const MAX_CANDIDATES: usize = 64;
        let arms: Vec<_> = self.args.iter().map(Expr::terms).collect();
        let [first, others @ ..] = &arms[..] else { return vec![self] };
        let is_common = |term: &&Expr| {
            !others.is_empty() && others.iter().all(|arm| arm.contains(term)) && !term.is_volatile()
        };
        let common: Vec<_> = first.iter().copied().take(MAX_CANDIDATES).filter(is_common).collect();
        if common.is_empty() {
            return vec![self];
        }
        // An arm with nothing left is true, and then so is the whole disjunction.
        let remainder = |arm: &Vec<&Expr>| {
            let mut rest: Vec<_> =
                arm.iter().copied().filter(|term| !common.contains(term)).cloned().collect();
            if rest.len() > 1 { Some(Expr::boolean(Op::And, rest)) } else { rest.pop() }
        };
        let rest: Option<Vec<_>> = arms.iter().map(remainder).collect();
        common.into_iter().cloned().chain(rest.map(|arms| Expr::boolean(Op::Or, arms))).collect()
    }

    pub fn terms(&self) -> Vec<&Expr> {
        if self.op == Op::And {
            self.args.iter().flat_map(Expr::terms).collect()
        } else {
            vec![self]
        }
    }

    /// Turns column ids into positions in `layout`, which must hold them all.
    pub fn resolved(mut self, layout: &[ColumnId]) -> Expr {
        self.replace(&mut |expr| {
            Some(Expr::leaf(Op::Input(position(layout, expr.as_column()?)), expr.ty))
        });
        self
    }
}

pub fn position(layout: &[ColumnId], id: ColumnId) -> usize {
    layout.iter().position(|&column| column == id).expect("a plan provides the columns it needs")
}

pub fn resolved(exprs: Vec<Expr>, layout: &[ColumnId]) -> Vec<Expr> {
    exprs.into_iter().map(|expr| expr.resolved(layout)).collect()
}

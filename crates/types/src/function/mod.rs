//! Operators, functions and aggregates: resolved once from their argument types, then run over
//! columns.

mod aggregate;
mod builtin;
mod call;
pub(crate) mod registry;
mod resolve;

use std::any::Any;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use crate::scalar::array::{MAX_ELEMENTS, check_count};
use crate::{Column, ColumnType, Context, Result, Type, Value};
pub use builtin::quote_identifier;
use call::{Call, SetCall};
use registry::{Body, Overload, Parameter};
pub use resolve::{
    is_aggregate, is_set_returning, named_parameters, resolve_function, resolve_operator,
};

/// How far a result is settled by the arguments: always, within a statement, or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Volatility {
    Immutable,
    Stable,
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Comparison {
    /// The comparison that says the same with its operands exchanged.
    pub fn flip(self) -> Comparison {
        match self {
            Comparison::Lt => Comparison::Gt,
            Comparison::Le => Comparison::Ge,
            Comparison::Gt => Comparison::Lt,
            Comparison::Ge => Comparison::Le,
            symmetric => symmetric,
        }
    }

    #[inline]
    pub fn holds(self, order: Ordering) -> bool {
        // One bit each for less, equal and greater, so that a kernel's loop has no branch.
        let outcomes = match self {
            Comparison::Lt => 0b001,
            Comparison::Eq => 0b010,
            Comparison::Le => 0b011,
            Comparison::Gt => 0b100,
            Comparison::Ne => 0b101,
            Comparison::Ge => 0b110,
        };
        outcomes >> (order as i8 + 1) & 1 == 1
    }
}

/// What a function's name turned out to mean.
#[derive(Clone, Debug)]
pub enum Routine {
    Scalar(Function),
    Aggregate(Aggregate),
    Set(SetFunction),
}

/// An overload, with the types that it takes and gives in one call.
#[derive(Clone)]
struct Instance {
    overload: &'static Overload,
    arguments: Vec<Type>,
    result: Type,
    columns: Vec<(String, ColumnType)>,
}

impl PartialEq for Instance {
    fn eq(&self, other: &Instance) -> bool {
        std::ptr::eq(self.overload, other.overload)
            && self.arguments == other.arguments
            && self.columns == other.columns
    }
}

impl Eq for Instance {}

impl Hash for Instance {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.overload.name, &self.arguments).hash(state);
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{:?}", self.overload.name, self.arguments)
    }
}

macro_rules! routines {
    ($($(#[$doc:meta])* $routine:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $routine(Instance);

        impl $routine {
            pub fn name(&self) -> &'static str {
                &self.0.overload.name
            }

            /// The types to which the arguments must first be cast, implicitly.
            pub fn arguments(&self) -> &[Type] {
                &self.0.arguments
            }

            pub fn result(&self) -> Type {
                self.0.result
            }
        }
    )+};
}

routines! {
    /// An operator, or a function with one result for each row.
    Function,
    /// A function with one result for each group of rows.
    Aggregate,
    /// A function with any number of results for each row.
    SetFunction,
}

impl Function {
    pub fn volatility(&self) -> Volatility {
        self.0.overload.volatility
    }

    /// Whether any NULL argument makes the result NULL.
    pub fn is_strict(&self) -> bool {
        self.0.overload.strict
    }

    /// The two arguments of a comparison [share keys](Type::shares_keys), so it can use an index.
    pub fn comparison(&self) -> Option<Comparison> {
        self.0.overload.comparison
    }

    /// Every argument has `rows` rows.
    pub fn call(&self, arguments: &[Column], rows: usize, context: &Context) -> Result<Column> {
        let Instance { overload, result, .. } = self.0;
        let Body::Scalar(kernel) = overload.body else {
            unreachable!("resolved as a scalar function")
        };
        kernel(&Call { overload, arguments, rows, result, context })
    }
}

impl Aggregate {
    /// Whether it is called with `WITHIN GROUP`, which gives its last argument. The rows of each
    /// group must then come in that clause's order.
    pub fn is_ordered_set(&self) -> bool {
        self.0.overload.is_ordered_set
    }

    pub fn accumulator(&self, context: &Context) -> Box<dyn Accumulator> {
        let Body::Aggregate(start) = self.0.overload.body else {
            unreachable!("resolved as an aggregate")
        };
        start(aggregate::Start { result: self.0.result, context: context.clone() })
    }
}

impl SetFunction {
    /// The named output columns. If the result is a record, they are its fields.
    pub fn columns(&self) -> &[(String, ColumnType)] {
        &self.0.columns
    }

    /// Whether the caller must say what the fields of its records are.
    pub fn needs_columns(&self) -> bool {
        self.0.overload.result == Parameter::Is(Type::Record) && self.0.overload.columns.is_empty()
    }

    #[must_use]
    pub fn with_columns(self, columns: Vec<(String, ColumnType)>) -> SetFunction {
        SetFunction(Instance { columns, ..self.0 })
    }

    /// The results for one row of arguments, computed as they are asked for.
    pub fn call(&self, arguments: &[Value], context: &Context) -> Result<Box<dyn RowSet>> {
        let Body::Set(start) = self.0.overload.body else {
            unreachable!("resolved as a set function")
        };
        let values = if self.0.overload.strict && arguments.iter().any(Value::is_null) {
            Box::new(std::iter::empty())
        } else {
            let Instance { arguments: types, result, columns, .. } = &self.0;
            start(&SetCall { arguments, types, result: *result, columns, context })?
        };
        Ok(Box::new(Results { ty: self.0.result, values }))
    }
}

/// The states of all groups for one call of an aggregate.
pub trait Accumulator: Any + Send {
    /// Row `i` belongs to group `groups[i]`, which is below `group_count`. The count never shrinks.
    fn update(&mut self, arguments: &[Column], groups: &[u32], group_count: usize) -> Result<()>;

    /// Whether it can [`merge`](Self::merge), with exactly the results that `update` would give.
    fn merges(&self) -> bool;

    /// For each pair, adds to the first group here the later rows that the second has in `other`,
    /// which is of the same aggregate.
    fn merge(
        &mut self,
        other: &dyn Accumulator,
        pairs: &[(u32, u32)],
        group_count: usize,
    ) -> Result<()>;

    /// The results of these groups so far. One that was never updated has the result for no rows.
    fn finish(&self, groups: Range<usize>) -> Result<Column>;

    fn byte_size(&self) -> usize;
}

/// The results of one call of a set-returning function.
pub trait RowSet: Send {
    /// From 1 to `limit` values, or `None` at the end.
    fn next_column(&mut self, limit: usize) -> Result<Option<Column>>;
}

type Values = Box<dyn Iterator<Item = Result<Value>> + Send>;

/// Results that are computed at once, since they borrow from the arguments.
fn listed(values: impl IntoIterator<Item = Result<Value>>) -> Result<Values> {
    let values = values.into_iter().take(MAX_ELEMENTS + 1).collect::<Result<Vec<_>>>()?;
    check_count(values.len())?;
    Ok(Box::new(values.into_iter().map(Ok)))
}

struct Results {
    ty: Type,
    values: Values,
}

impl RowSet for Results {
    fn next_column(&mut self, limit: usize) -> Result<Option<Column>> {
        let mut builder = crate::ColumnBuilder::new(self.ty, 0);
        for value in self.values.by_ref().take(limit) {
            builder.push(value?.as_ref());
        }
        Ok((!builder.is_empty()).then(|| builder.finish()))
    }
}

//! Functions that need the running statement: its catalog, its settings or its session. All others
//! are in `deadpan_types`.

mod advisory;
mod arguments;
mod definitions;
mod modifiers;
mod objects;
mod privileges;
mod sequence;
mod session;
mod sizes;

use std::{fmt, pin::Pin};

use deadpan_types::{
    Batch, Cast, CastContext, Column, ColumnBuilder, Result, Type, Value, ValueRef, Volatility,
};

pub use self::sequence::{Drawn, share_sequence};
pub use self::sizes::ESTIMATED_ROWS;
use crate::exec::Run;

/// Of overloads that fit a call equally well, the first listed is chosen.
const ROUTINES: &[&[Routine]] = &[
    advisory::ON_ONE_KEY,
    advisory::ON_TWO_KEYS,
    advisory::ON_ALL,
    definitions::ROUTINES,
    modifiers::ROUTINES,
    objects::ROUTINES,
    privileges::INQUIRIES,
    privileges::ROUTINES,
    sizes::ROUTINES,
    sequence::ROUTINES,
    session::ROUTINES,
];

pub type Pending<'a> = Pin<Box<dyn Future<Output = Result<Value>> + Send + 'a>>;

pub struct Routine {
    pub name: &'static str,
    pub arguments: &'static [Type],
    pub result: Type,
    pub volatility: Volatility,
    /// Whether a NULL argument gives NULL, without a call.
    strict: bool,
    body: Body,
}

/// Computes one row.
enum Body {
    Ready(fn(&Run, &[ValueRef]) -> Result<Value>),
    Waiting(for<'a> fn(&'a Run, &'a [ValueRef<'a>]) -> Pending<'a>),
}

impl Routine {
    /// Stable and strict, unless changed below.
    pub const fn new(
        name: &'static str,
        arguments: &'static [Type],
        result: Type,
        body: fn(&Run, &[ValueRef]) -> Result<Value>,
    ) -> Routine {
        let (volatility, body) = (Volatility::Stable, Body::Ready(body));
        Routine { name, arguments, result, volatility, strict: true, body }
    }

    /// Volatile and strict, and may wait for a lock, a tick or the clock.
    pub const fn waiting(
        name: &'static str,
        arguments: &'static [Type],
        result: Type,
        body: for<'a> fn(&'a Run, &'a [ValueRef<'a>]) -> Pending<'a>,
    ) -> Routine {
        let (volatility, body) = (Volatility::Volatile, Body::Waiting(body));
        Routine { name, arguments, result, volatility, strict: true, body }
    }

    pub const fn volatile(self) -> Routine {
        Routine { volatility: Volatility::Volatile, ..self }
    }

    pub const fn stable(self) -> Routine {
        Routine { volatility: Volatility::Stable, ..self }
    }

    pub const fn called_on_null(self) -> Routine {
        Routine { strict: false, ..self }
    }

    pub fn all() -> impl Iterator<Item = &'static Routine> {
        ROUTINES.iter().copied().flatten()
    }

    /// The overload that needs the fewest implicit casts.
    pub fn find(name: &str, given: &[Type]) -> Option<&'static Routine> {
        let casts = |routine: &Routine| {
            let pairs = given.iter().zip(routine.arguments).filter(|(from, to)| from != to);
            let cast = |(&from, &to): (&Type, &Type)| Cast::find(from, to, CastContext::Implicit);
            pairs.map(|pair| cast(pair).map(|_| 1_usize)).sum::<Option<usize>>()
        };
        Routine::all()
            .filter(|routine| routine.name == name && routine.arguments.len() == given.len())
            .filter_map(|routine| Some((casts(routine)?, routine)))
            .min_by_key(|(casts, _)| *casts)
            .map(|(_, routine)| routine)
    }

    pub async fn call(&self, run: &Run, arguments: &Batch) -> Result<Column> {
        let (mut results, mut values) = (ColumnBuilder::new(self.result, arguments.len()), vec![]);
        for row in 0..arguments.len() {
            values.clear();
            values.extend(arguments.row(row));
            let result = match self.body {
                _ if self.strict && values.iter().any(|value| value.is_null()) => Value::Null,
                Body::Ready(body) => body(run, &values)?,
                Body::Waiting(body) => body(run, &values).await?,
            };
            results.push(result.as_ref());
        }
        Ok(results.finish())
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Routine) -> bool {
        (self.name, self.arguments) == (other.name, other.arguments)
    }
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

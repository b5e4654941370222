//! The table of overloads.
//!
//! Each is declared by a signature such as `left(text, int4) text`. Several names before the
//! parenthesis are synonyms, and the last parameter may repeat, as in `any...`. The result may be a
//! list of named columns, as in `(key text, value json)`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Accumulator, Call, Comparison, SetCall, Values, Volatility, aggregate, builtin};
use crate::{Column, Result, Type};

pub type Kernel = fn(&Call) -> Result<Column>;
type StartAggregate = fn(aggregate::Start) -> Box<dyn Accumulator>;
type StartSet = fn(&SetCall) -> Result<Values>;

#[derive(Clone, Copy)]
pub enum Body {
    Scalar(Kernel),
    Aggregate(StartAggregate),
    Set(StartSet),
    /// PostgreSQL has this overload, and we do not.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Is(Type),
    /// Takes each argument as the type that it has.
    Any,
    /// `Element`, `NonArray`, `Enum` and `Array` all stand for one type, or its arrays, without casts.
    Element,
    NonArray,
    Enum,
    Array,
    /// These two stand for the common type of their arguments, or its arrays.
    Compatible,
    CompatibleArray,
}

/// The name and OID of each pseudo-type that stands for other types.
pub const POLYMORPHIC: [(Parameter, &str, u32); 7] = [
    (Parameter::Any, "any", 2276),
    (Parameter::Element, "anyelement", 2283),
    (Parameter::NonArray, "anynonarray", 2776),
    (Parameter::Enum, "anyenum", 3500),
    (Parameter::Array, "anyarray", 2277),
    (Parameter::Compatible, "anycompatible", 5077),
    (Parameter::CompatibleArray, "anycompatiblearray", 5078),
];

impl Parameter {
    fn parse(name: &str) -> Parameter {
        match POLYMORPHIC.iter().find(|(_, known, _)| *known == name) {
            Some(&(parameter, ..)) => parameter,
            None => Parameter::Is(Type::from_name(name).expect("signatures name known types")),
        }
    }

    pub fn oid(self) -> u32 {
        match self {
            Parameter::Is(ty) => ty.oid(),
            _ => POLYMORPHIC.iter().find(|(known, ..)| *known == self).map_or(0, |&(.., oid)| oid),
        }
    }
}

pub struct Overload {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    pub result: Parameter,
    pub columns: Vec<(String, Parameter)>,
    pub body: Body,
    pub is_ordered_set: bool,
    pub volatility: Volatility,
    pub strict: bool,
    pub comparison: Option<Comparison>,
}

impl Overload {
    pub fn takes(&self, count: usize) -> bool {
        count == self.parameters.len() || self.variadic && count > self.parameters.len()
    }

    pub fn parameter(&self, position: usize) -> Parameter {
        self.parameters[position.min(self.parameters.len() - 1)]
    }

    pub fn stable(&mut self) -> &mut Overload {
        self.volatility = Volatility::Stable;
        self
    }

    pub fn volatile(&mut self) {
        self.volatility = Volatility::Volatile;
    }

    /// The kernel also sees rows with NULL arguments.
    pub fn lenient(&mut self) {
        self.strict = false;
    }
}

#[derive(Default)]
pub struct Registry {
    overloads: Vec<Overload>,
    by_name: HashMap<String, Vec<usize>>,
}

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    builtin::register(&mut registry);
    aggregate::register(&mut registry);
    registry
});

pub fn overloads(name: &str) -> impl Iterator<Item = &'static Overload> + Clone + use<> {
    REGISTRY.by_name.get(name).into_iter().flatten().map(|&index| &REGISTRY.overloads[index])
}

pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = REGISTRY.by_name.keys().map(String::as_str).collect();
    names.sort_unstable();
    names
}

impl Registry {
    /// Declares a function or operator. It is strict, and immutable unless it has a `timestamptz`
    /// in its signature, which usually brings in the session's zone.
    pub fn scalar(&mut self, signature: &str, kernel: Kernel) -> &mut Overload {
        let overload = self.add(signature, Body::Scalar(kernel));
        if signature.contains("timestamptz") { overload.stable() } else { overload }
    }

    pub fn aggregate(&mut self, signature: &str, start: StartAggregate) {
        self.add(signature, Body::Aggregate(start));
    }

    /// Declares an aggregate whose last argument comes from `WITHIN GROUP`.
    pub fn ordered_set(&mut self, signature: &str, start: StartAggregate) {
        self.add(signature, Body::Aggregate(start)).is_ordered_set = true;
    }

    pub fn set(&mut self, signature: &str, start: StartSet) -> &mut Overload {
        self.add(signature, Body::Set(start))
    }

    pub fn refuse(&mut self, signature: &str) {
        self.add(signature, Body::Refused);
    }

    fn add(&mut self, signature: &str, body: Body) -> &mut Overload {
        let (names, rest) = signature.split_once('(').expect("a signature has parameters");
        let (parameters, result) = rest.split_once(") ").expect("a signature has a result");
        let columns =
            result.trim_matches(['(', ')']).split(", ").filter_map(|column| column.split_once(' '));
        let columns: Vec<_> =
            columns.map(|(name, ty)| (name.to_owned(), Parameter::parse(ty))).collect();
        let index = self.overloads.len();
        for name in names.split(' ') {
            self.by_name.entry(name.to_owned()).or_default().push(index);
        }
        self.overloads.push(Overload {
            name: names.split(' ').next().unwrap_or(names).to_owned(),
            parameters: parameters
                .trim_end_matches('.')
                .split_terminator(", ")
                .map(Parameter::parse)
                .collect(),
            variadic: parameters.ends_with("..."),
            result: match columns[..] {
                [] => Parameter::parse(result),
                [(_, only)] => only,
                _ => Parameter::Is(Type::Record),
            },
            columns,
            body,
            is_ordered_set: false,
            volatility: Volatility::Immutable,
            strict: true,
            comparison: None,
        });
        &mut self.overloads[index]
    }
}

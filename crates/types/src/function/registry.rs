//! The table of overloads.
//!
//! Each is declared by a signature such as `left(text, int4) text`. Several names before the
//! parenthesis are synonyms, and the last parameter may repeat, as in `any...`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Accumulator, Call, Comparison, Values, Volatility, aggregate, builtin};
use crate::{Column, Context, Result, Type, Value};

pub type Kernel = fn(&Call) -> Result<Column>;
type StartAggregate = fn(Type) -> Box<dyn Accumulator>;
type StartSet = fn(Type, &[Value], &Context) -> Result<Values>;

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
    /// `Element`, `NonArray` and `Array` all stand for one type, or its arrays, without casts.
    Element,
    NonArray,
    Array,
    /// These two stand for the common type of their arguments, or its arrays.
    Compatible,
    CompatibleArray,
}

impl Parameter {
    fn parse(name: &str) -> Parameter {
        match name {
            "any" => Parameter::Any,
            "anyelement" => Parameter::Element,
            "anynonarray" => Parameter::NonArray,
            "anyarray" => Parameter::Array,
            "anycompatible" => Parameter::Compatible,
            "anycompatiblearray" => Parameter::CompatibleArray,
            _ => Parameter::Is(Type::from_name(name).expect("signatures name known types")),
        }
    }
}

pub struct Overload {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    pub result: Parameter,
    pub body: Body,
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

#[cfg(test)]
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

    pub fn set(&mut self, signature: &str, start: StartSet) -> &mut Overload {
        self.add(signature, Body::Set(start))
    }

    pub fn refuse(&mut self, signature: &str) {
        self.add(signature, Body::Refused);
    }

    fn add(&mut self, signature: &str, body: Body) -> &mut Overload {
        let (names, rest) = signature.split_once('(').expect("a signature has parameters");
        let (parameters, result) = rest.split_once(") ").expect("a signature has a result");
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
            result: Parameter::parse(result),
            body,
            volatility: Volatility::Immutable,
            strict: true,
            comparison: None,
        });
        &mut self.overloads[index]
    }
}

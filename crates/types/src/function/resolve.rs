//! Chooses among overloads by PostgreSQL's rules (its manual's chapter on type conversion).

use super::registry::{Body, Overload, Parameter, overloads};
use super::{Aggregate, Function, Instance, Routine, SetFunction};
use crate::cast::is_implicit;
use crate::{Category, Error, Result, SqlState, Type, common_type};

/// Resolves an infix operator, or a prefix one if there is no left operand.
pub fn resolve_operator(name: &str, left: Option<Type>, right: Type) -> Result<Function> {
    let both = [left.unwrap_or(right), right];
    let given = &both[usize::from(left.is_none())..];
    // An unknown operand is first assumed to have the type of the other.
    let assumed = match *given {
        [Type::Unknown, ty] | [ty, Type::Unknown] => &[ty, ty],
        _ => given,
    };
    let chosen = choose(name, assumed, given).map_err(|failure| {
        let left = left.map(|left| format!("{left} ")).unwrap_or_default();
        failure.explain(|problem| format!("operator {problem}: {left}{name} {right}"))
    });
    chosen.map(Function)
}

/// `count(*)` is `count` with no arguments.
pub fn resolve_function(name: &str, arguments: &[Type]) -> Result<Routine> {
    if let "greatest" | "least" = name {
        common_type(&name.to_uppercase(), arguments.iter().copied())?.require_order()?;
    }
    let instance = choose(name, arguments, arguments).map_err(|failure| {
        let types = arguments.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        failure.explain(|problem| format!("function {name}({types}) {problem}"))
    })?;
    Ok(match instance.overload.body {
        Body::Aggregate(_) => Routine::Aggregate(Aggregate(instance)),
        Body::Set(_) => Routine::Set(SetFunction(instance)),
        _ => Routine::Scalar(Function(instance)),
    })
}

enum Failure {
    Undefined,
    Ambiguous,
    Untyped,
    Unsupported,
}

impl Failure {
    fn explain(self, describe: impl Fn(&str) -> String) -> Error {
        let (code, problem) = match self {
            Failure::Undefined => (SqlState::UNDEFINED_FUNCTION, "does not exist"),
            Failure::Ambiguous => (SqlState::AMBIGUOUS_FUNCTION, "is not unique"),
            Failure::Untyped => {
                (SqlState::DATATYPE_MISMATCH, "cannot determine its polymorphic type")
            }
            Failure::Unsupported => {
                return Error::new(SqlState::FEATURE_NOT_SUPPORTED, describe("is not supported"));
            }
        };
        Error::new(code, describe(problem))
            .with_hint("Check the name and the argument types; an explicit cast may be needed.")
    }
}

fn choose(name: &str, assumed: &[Type], given: &[Type]) -> Result<Instance, Failure> {
    if overloads(name).next().is_none()
        && include_str!("unsupported.txt").split_whitespace().any(|known| known == name)
    {
        return Err(Failure::Unsupported);
    }
    let instance = exact_match(name, assumed).map_or_else(|| best_match(name, given), Ok)?;
    match instance.overload.body {
        Body::Refused => Err(Failure::Unsupported),
        _ if instance.arguments.iter().any(|ty| ty.base() == Type::Unknown) => {
            Err(Failure::Untyped)
        }
        _ if !instance.result.exists() => Err(Failure::Undefined),
        _ => Ok(instance),
    }
}

/// The names by which a function's arguments may be given, each with its default as a literal.
pub fn named_parameters(function: &str) -> &'static [(&'static str, Option<&'static str>)] {
    const ZERO: Option<&str> = Some("0");
    macro_rules! required {
        ($($name:literal)+) => { &[$(($name, None)),+] };
    }
    match function {
        "make_interval" => &[
            ("years", ZERO),
            ("months", ZERO),
            ("weeks", ZERO),
            ("days", ZERO),
            ("hours", ZERO),
            ("mins", ZERO),
            ("secs", ZERO),
        ],
        "make_date" => required!("year" "month" "day"),
        "make_time" => required!("hour" "min" "sec"),
        "make_timestamp" | "make_timestamptz" => {
            required!("year" "month" "mday" "hour" "min" "sec")
        }
        "jsonb_set" => &[
            ("jsonb_in", None),
            ("path", None),
            ("replacement", None),
            ("create_if_missing", Some("true")),
        ],
        "jsonb_insert" => &[
            ("jsonb_in", None),
            ("path", None),
            ("replacement", None),
            ("insert_after", Some("false")),
        ],
        "jsonb_set_lax" => &[
            ("jsonb_in", None),
            ("path", None),
            ("replacement", None),
            ("create_if_missing", Some("true")),
            ("null_value_treatment", Some("use_json_null")),
        ],
        "parse_ident" => &[("str", None), ("strict", Some("true"))],
        _ => &[],
    }
}

pub fn is_aggregate(name: &str) -> bool {
    overloads(name).any(|overload| matches!(overload.body, Body::Aggregate(_)))
}

pub fn is_set_returning(name: &str) -> bool {
    overloads(name).any(|overload| matches!(overload.body, Body::Set(_)))
}

fn exact_match(name: &str, given: &[Type]) -> Option<Instance> {
    let declared = given.iter().map(|&ty| Parameter::Is(ty));
    let overload = overloads(name)
        .find(|overload| overload.parameters.iter().copied().eq(declared.clone()))?;
    instantiate(overload, given)
}

/// Settles the types of a call, if the arguments can be cast to them implicitly.
fn instantiate(overload: &'static Overload, given: &[Type]) -> Option<Instance> {
    if !overload.takes(given.len()) {
        return None;
    }
    let pairs =
        || given.iter().enumerate().map(|(position, &ty)| (overload.parameter(position), ty));
    let mut element = Type::Unknown;
    let mut compatible = Vec::new();
    for (parameter, ty) in pairs().filter(|&(_, ty)| ty != Type::Unknown) {
        let implied = match parameter {
            Parameter::Is(declared) if !is_implicit(ty, declared) => return None,
            Parameter::Is(_) | Parameter::Any => continue,
            Parameter::NonArray if ty.element().is_some() => return None,
            Parameter::Array | Parameter::CompatibleArray => ty.element()?,
            _ => ty,
        };
        if let Parameter::Compatible | Parameter::CompatibleArray = parameter {
            compatible.push(implied);
        } else if ![Type::Unknown, implied].contains(&std::mem::replace(&mut element, implied)) {
            return None;
        }
    }
    if overload.parameters.contains(&Parameter::Enum) && element.category() != Category::Enum {
        return None;
    }
    let compatible = common_type("argument", compatible).ok()?;
    if compatible.element().is_some() && overload.parameters.contains(&Parameter::CompatibleArray) {
        return None;
    }
    let settle = |parameter, given| match parameter {
        Parameter::Is(ty) => ty,
        Parameter::Any if given == Type::Unknown => Type::Text,
        Parameter::Any => given,
        Parameter::Element | Parameter::NonArray | Parameter::Enum => element,
        Parameter::Array => element.array_of(),
        Parameter::Compatible => compatible,
        Parameter::CompatibleArray => compatible.array_of(),
    };
    Some(Instance {
        overload,
        arguments: pairs().map(|(parameter, ty)| settle(parameter, ty)).collect(),
        result: settle(overload.result, Type::Unknown),
        columns: (overload.columns.iter())
            .map(|(name, ty)| (name.clone(), settle(*ty, Type::Unknown).into()))
            .collect(),
    })
}

fn best_match(name: &str, given: &[Type]) -> Result<Instance, Failure> {
    let mut candidates: Vec<_> =
        overloads(name).filter_map(|overload| instantiate(overload, given)).collect();
    if candidates.is_empty() {
        return Err(Failure::Undefined);
    }
    let is_unknown = |position: &usize| given[*position] == Type::Unknown;
    let known = || (0..given.len()).filter(|position| !is_unknown(position));

    let mut keep_most = |matches: fn(Type, Type) -> bool| {
        let score = |candidate: &Instance| {
            known()
                .filter(|&at| declared(candidate, at).is_some_and(|ty| matches(ty, given[at])))
                .count()
        };
        let best = candidates.iter().map(score).max();
        candidates.retain(|candidate| Some(score(candidate)) == best);
    };
    keep_most(|declared, given| declared == given);
    keep_most(|declared, given| {
        declared == given || declared.is_preferred() && declared.category() == given.category()
    });

    let wishes: Option<Vec<_>> = (0..given.len())
        .filter(is_unknown)
        .map(|position| Wish::at(position, &candidates))
        .collect();
    if let Some(wishes) = wishes {
        let suits = |candidate: &Instance| wishes.iter().all(|wish| wish.is_met_by(candidate));
        if candidates.iter().any(suits) {
            candidates.retain(suits);
        }
    }

    // The last resort: if the known arguments have one type, assume it of the unknown ones too.
    if candidates.len() > 1
        && let Some(ty) = known().next().map(|position| given[position])
        && known().all(|position| given[position] == ty)
    {
        candidates
            .retain(|candidate| instantiate(candidate.overload, &vec![ty; given.len()]).is_some());
    }
    <[_; 1]>::try_from(candidates).map(|[only]| only).or(Err(Failure::Ambiguous))
}

/// The type that a candidate declares at a position, unless that is polymorphic.
fn declared(candidate: &Instance, position: usize) -> Option<Type> {
    if let Parameter::Is(ty) = candidate.overload.parameter(position) { Some(ty) } else { None }
}

/// What an unknown argument should become: a string if it can, and a preferred type if it can.
struct Wish {
    position: usize,
    category: Option<Category>,
    preferred: bool,
}

impl Wish {
    /// `None` if the candidates disagree on the category.
    fn at(position: usize, candidates: &[Instance]) -> Option<Wish> {
        let types = || candidates.iter().map(|candidate| declared(candidate, position));
        let categories = || types().map(|ty| ty.map(Type::category));
        let category = match categories().find(|&category| category == Some(Category::String)) {
            Some(string) => string,
            None => {
                categories().next().filter(|&first| categories().all(|other| other == first))?
            }
        };
        let preferred =
            types().flatten().any(|ty| Some(ty.category()) == category && ty.is_preferred());
        Some(Wish { position, category, preferred })
    }

    fn is_met_by(&self, candidate: &Instance) -> bool {
        let ty = declared(candidate, self.position);
        ty.map(Type::category) == self.category
            && (!self.preferred || ty.is_some_and(Type::is_preferred))
    }
}

//! What is built in, as `pg_type`, `pg_proc`, `pg_operator` and `pg_cast` list it.
//!
//! Types have PostgreSQL's OIDs. Those of the rest are numbered here, and may change with a release.

use std::sync::LazyLock;

use crate::cast::declared_context;
use crate::function::registry::{self, Body, Overload, POLYMORPHIC, Parameter};
use crate::{CastContext, Category, Type, Volatility};

const FIRST_PROCEDURE: u32 = 10_000;
const FIRST_OPERATOR: u32 = 13_000;
const FIRST_CAST: u32 = 15_000;
const DEFAULT_COLLATION: u32 = 100;
const C_COLLATION: u32 = 950;
const CSTRING: u32 = 2275;
const INTERNAL: u32 = 2281;

#[derive(Clone, Debug)]
pub struct TypeEntry {
    pub oid: u32,
    pub name: &'static str,
    pub len: i16,
    pub by_value: bool,
    pub is_pseudo: bool,
    /// `typcategory`, `typalign` and `typstorage`.
    pub category: char,
    pub alignment: char,
    pub storage: char,
    pub is_preferred: bool,
    /// These three are OIDs, or 0.
    pub element: u32,
    pub array: u32,
    pub collation: u32,
    /// What the names of its functions have before `in`, `out`, `recv` and `send`.
    io_prefix: String,
}

impl TypeEntry {
    /// The entry of any type. That of an enum lacks its true name.
    pub fn of(ty: Type) -> TypeEntry {
        use Type::*;
        let is_array = matches!(ty, Array(_));
        let is_wide = matches!(ty.base(), Record | Timetz | Interval) || ty.base().typlen() == 8;
        let io_prefix = match ty {
            Array(_) => "array_".to_owned(),
            Enum(_) => "enum_".to_owned(),
            Json | Jsonb | PgNodeTree | Inet | Cidr | Numeric | Uuid | Record | Void | Interval => {
                format!("{}_", ty.name())
            }
            _ if ty.category() == Category::DateTime => format!("{}_", ty.name()),
            _ => ty.name().to_owned(),
        };
        TypeEntry {
            oid: ty.oid(),
            name: ty.name(),
            len: ty.typlen(),
            by_value: matches!(ty.typlen(), 1 | 2 | 4 | 8),
            is_pseudo: ty.is_pseudo(),
            category: if ty.base() == Record { 'P' } else { ty.category() as u8 as char },
            alignment: match ty {
                _ if is_wide => 'd',
                Bool | Char | Name | Uuid | Unknown => 'c',
                Int2 | Tid => 's',
                _ => 'i',
            },
            storage: match ty {
                Numeric | Inet | Cidr => 'm',
                _ if ty.typlen() != -1 || ty.is_vector() => 'p',
                _ => 'x',
            },
            is_preferred: ty.is_preferred(),
            element: if ty == Name { Char.oid() } else { ty.element().map_or(0, Type::oid) },
            array: if is_array { 0 } else { ty.array_of().oid() },
            collation: match ty.base() {
                Name => C_COLLATION,
                Text | Varchar | Bpchar | PgNodeTree => DEFAULT_COLLATION,
                _ => 0,
            },
            io_prefix,
        }
    }

    /// The OIDs of `typinput`, `typoutput`, `typreceive` and `typsend`.
    pub fn io_functions(&self) -> [u32; 4] {
        IO_SUFFIXES.map(|suffix| {
            let is_named = |p: &&Procedure| p.name.strip_prefix(&self.io_prefix) == Some(suffix);
            procedures().iter().find(is_named).map_or(0, |procedure| procedure.oid)
        })
    }
}

const IO_SUFFIXES: [&str; 4] = ["in", "out", "recv", "send"];

/// The built-in types, with those that occur only in signatures.
pub fn types() -> &'static [TypeEntry] {
    static TYPES: LazyLock<Vec<TypeEntry>> = LazyLock::new(|| {
        let polymorphic = POLYMORPHIC.iter().map(|&(_, name, oid)| (name, oid));
        let pseudo = polymorphic.chain([("cstring", CSTRING), ("internal", INTERNAL)]);
        let pseudo = pseudo.map(|(name, oid)| {
            let is_array = name.ends_with("array") && name != "anynonarray";
            let like = TypeEntry::of(if is_array { Type::Record } else { Type::Void });
            TypeEntry { oid, name, array: 0, io_prefix: format!("{name}_"), ..like }
        });
        Type::all().map(TypeEntry::of).chain(pseudo).collect()
    });
    &TYPES
}

/// A function or aggregate. Its types are OIDs.
#[derive(Clone, Debug)]
pub struct Procedure {
    pub oid: u32,
    pub name: String,
    pub arguments: Vec<u32>,
    pub result: u32,
    /// The named output columns.
    pub columns: Vec<(&'static str, u32)>,
    pub is_aggregate: bool,
    pub returns_set: bool,
    /// Whether the last argument repeats.
    pub is_variadic: bool,
    pub is_strict: bool,
    pub volatility: Volatility,
}

/// The functions that can be called, and the types' input and output functions, which cannot.
pub fn procedures() -> &'static [Procedure] {
    static PROCEDURES: LazyLock<Vec<Procedure>> = LazyLock::new(|| {
        let callable = implemented(false).map(|(name, overload)| Procedure {
            oid: 0,
            name: name.to_owned(),
            arguments: overload.parameters.iter().map(|parameter| parameter.oid()).collect(),
            result: overload.result.oid(),
            columns: overload.columns.iter().map(|(name, ty)| (name.as_str(), ty.oid())).collect(),
            is_aggregate: matches!(overload.body, Body::Aggregate(_)),
            returns_set: matches!(overload.body, Body::Set(_)),
            is_variadic: overload.variadic,
            is_strict: overload.strict,
            volatility: overload.volatility,
        });
        let own = types().iter().filter(|ty| ty.io_prefix != "array_");
        let own = own.map(|ty| (ty.io_prefix.as_str(), ty.oid));
        let shared = [("array_", Parameter::Array.oid()), ("enum_", Parameter::Enum.oid())];
        let all = callable.chain(own.chain(shared).flat_map(io_procedures));
        all.zip(FIRST_PROCEDURE..).map(|(procedure, oid)| Procedure { oid, ..procedure }).collect()
    });
    &PROCEDURES
}

fn io_procedures((prefix, ty): (&str, u32)) -> impl Iterator<Item = Procedure> {
    let shapes = [(CSTRING, ty), (ty, CSTRING), (INTERNAL, ty), (ty, Type::Bytea.oid())];
    IO_SUFFIXES.into_iter().zip(shapes).map(move |(suffix, (argument, result))| Procedure {
        oid: 0,
        name: format!("{prefix}{suffix}"),
        // Arrays are read with their element type and its modifier.
        arguments: match (prefix, suffix) {
            ("array_", "in" | "recv") => vec![argument, Type::Oid.oid(), Type::Int4.oid()],
            _ => vec![argument],
        },
        result,
        columns: Vec::new(),
        is_aggregate: false,
        returns_set: false,
        is_variadic: false,
        is_strict: true,
        volatility: Volatility::Stable,
    })
}

/// An operator. Its types are OIDs, of which `left` is 0 for a prefix operator.
#[derive(Clone, Debug)]
pub struct Operator {
    pub oid: u32,
    pub name: &'static str,
    pub left: u32,
    pub right: u32,
    pub result: u32,
}

pub fn operators() -> &'static [Operator] {
    static OPERATORS: LazyLock<Vec<Operator>> = LazyLock::new(|| {
        // The parser reads `!=` as `<>`.
        let listed = implemented(true).filter(|&(name, _)| name != "!=").zip(FIRST_OPERATOR..);
        let operator = |((name, overload), oid): ((_, &Overload), _)| {
            let mut operands = overload.parameters.iter().rev().map(|operand| operand.oid());
            let [right, left] = [operands.next(), operands.next()].map(Option::unwrap_or_default);
            Operator { oid, name, left, right, result: overload.result.oid() }
        };
        listed.map(operator).collect()
    });
    &OPERATORS
}

fn implemented(operators: bool) -> impl Iterator<Item = (&'static str, &'static Overload)> {
    let names = registry::names().into_iter();
    names
        .filter(move |name| name.contains(char::is_alphabetic) != operators)
        .flat_map(|name| registry::overloads(name).map(move |overload| (name, overload)))
        .filter(|(_, overload)| !matches!(overload.body, Body::Refused))
}

#[derive(Clone, Debug)]
pub struct CastEntry {
    pub oid: u32,
    pub source: Type,
    pub target: Type,
    pub context: CastContext,
}

/// The casts between built-in types, but for those of arrays and those through the text forms.
pub fn casts() -> impl Iterator<Item = CastEntry> {
    let pairs = Type::all().flat_map(|source| Type::all().map(move |target| (source, target)));
    pairs
        .filter(|(source, target)| source != target)
        .filter_map(|(source, target)| Some((source, target, declared_context(source, target)?)))
        .zip(FIRST_CAST..)
        .map(|((source, target, context), oid)| CastEntry { oid, source, target, context })
}

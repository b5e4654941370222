//! What `information_schema` says of a type and its modifier. Clients call these too.

use deadpan_types::{
    Type::{self, *},
    ValueRef,
};

use super::{Routine, arguments::oid};

/// What PostgreSQL adds to the modifiers of its variable-length types.
const HEADER: i64 = 4;
const LOW_BITS: i64 = 0xFFFF;

macro_rules! facts {
    ($($name:literal: |$ty:ident, $typmod:pat_param| $fact:expr;)+) => {&[$(
        Routine::new($name, &[Oid, Int4], Int4, |_, arguments| {
            Ok(modified_type(arguments).and_then(|($ty, $typmod)| -> Option<i64> { $fact }).into())
        }),
    )+]};
}

pub const ROUTINES: &[Routine] = facts! {
    "_pg_char_max_length": |ty, typmod| length(ty, typmod);
    "_pg_char_octet_length": |ty, typmod| {
        matches!(ty, Text | Varchar | Bpchar).then(|| length(ty, typmod).map_or(1 << 30, |n| 4 * n))
    };
    "_pg_numeric_precision": |ty, typmod| match ty {
        Int2 | Int4 | Int8 => Some(8 * i64::from(ty.typlen())),
        Float4 => Some(f32::MANTISSA_DIGITS.into()),
        Float8 => Some(f64::MANTISSA_DIGITS.into()),
        Numeric => Some((typmod? - HEADER) >> 16),
        _ => None,
    };
    "_pg_numeric_precision_radix": |ty, _| match ty {
        Int2 | Int4 | Int8 | Float4 | Float8 => Some(2),
        _ => (ty == Numeric).then_some(10),
    };
    "_pg_numeric_scale": |ty, typmod| match ty {
        Numeric => Some((typmod? - HEADER) & LOW_BITS),
        _ => ty.is_integer().then_some(0),
    };
    "_pg_datetime_precision": |ty, typmod| match ty {
        Time | Timetz | Timestamp | Timestamptz | Interval => {
            Some(typmod.map_or(6, |typmod| (typmod & LOW_BITS).min(6)))
        }
        _ => (ty == Date).then_some(0),
    };
};

fn modified_type(arguments: &[ValueRef]) -> Option<(Type, Option<i64>)> {
    Some((Type::from_oid(oid(arguments[0]))?, arguments[1].as_int().filter(|&typmod| typmod >= 0)))
}

fn length(ty: Type, typmod: Option<i64>) -> Option<i64> {
    typmod.filter(|_| matches!(ty, Varchar | Bpchar)).map(|typmod| typmod - HEADER)
}

//! Single values, owned and borrowed.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{Interval, Numeric, Result, Type};

/// A value's representation; its [`Type`] is known from elsewhere.
///
/// Equality is structural (1.0 differs from 1.00, NaN equals NaN), as comparing expressions needs.
/// SQL's is [`Type::compare`].
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// The integers and `oid`; `date` in days, and the timestamps in microseconds, from
    /// 2000-01-01; `time` in microseconds from midnight; an enum's rank; `timetz` and `tid`, packed.
    Int(i64),
    /// `float8`, and `float4` widened exactly.
    Float(f64),
    Numeric(Numeric),
    /// The string types and `unknown`. A `bpchar` keeps its padding.
    Text(Arc<str>),
    /// `bytea`, `uuid`, arrays, records and network addresses.
    Bytes(Arc<[u8]>),
    Interval(Interval),
}

/// A borrowed [`Value`].
#[derive(Clone, Copy, Debug)]
pub enum ValueRef<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Numeric(&'a Numeric),
    Text(&'a str),
    Bytes(&'a [u8]),
    Interval(Interval),
}

/// Accessors that give `None` for NULL and for other representations.
macro_rules! accessors {
    ($($name:ident: $variant:ident -> $owned:ty, $borrowed:ty;)+) => {
        impl Value {$(
            #[inline]
            pub fn $name(&self) -> Option<$owned> {
                self.as_ref().$name()
            }
        )+}

        impl<'a> ValueRef<'a> {$(
            #[inline]
            pub fn $name(self) -> Option<$borrowed> {
                if let ValueRef::$variant(value) = self { Some(value) } else { None }
            }
        )+}
    };
}

accessors! {
    as_bool: Bool -> bool, bool;
    as_int: Int -> i64, i64;
    as_float: Float -> f64, f64;
    as_numeric: Numeric -> &Numeric, &'a Numeric;
    as_str: Text -> &str, &'a str;
    as_bytes: Bytes -> &[u8], &'a [u8];
    as_interval: Interval -> Interval, Interval;
}

impl Value {
    #[inline]
    pub fn as_ref(&self) -> ValueRef<'_> {
        match self {
            Value::Null => ValueRef::Null,
            Value::Bool(value) => ValueRef::Bool(*value),
            Value::Int(value) => ValueRef::Int(*value),
            Value::Float(value) => ValueRef::Float(*value),
            Value::Numeric(value) => ValueRef::Numeric(value),
            Value::Text(value) => ValueRef::Text(value),
            Value::Bytes(value) => ValueRef::Bytes(value),
            Value::Interval(value) => ValueRef::Interval(*value),
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The bytes held outside the value itself.
    pub fn heap_size(&self) -> usize {
        match self {
            Value::Numeric(value) => value.heap_size(),
            Value::Text(value) => value.len(),
            Value::Bytes(value) => value.len(),
            _ => 0,
        }
    }

    /// Types a numeric literal: `int4` if it fits, else `int8`, else `numeric`.
    pub fn number_literal(text: &str) -> Result<(Type, Value)> {
        Ok(match text.parse::<i64>() {
            Ok(value) if i32::try_from(value).is_ok() => (Type::Int4, value.into()),
            Ok(value) => (Type::Int8, value.into()),
            Err(_) => (Type::Numeric, text.parse::<Numeric>()?.into()),
        })
    }
}

impl ValueRef<'_> {
    #[inline]
    pub fn to_value(self) -> Value {
        match self {
            ValueRef::Null => Value::Null,
            ValueRef::Bool(value) => value.into(),
            ValueRef::Int(value) => value.into(),
            ValueRef::Float(value) => value.into(),
            ValueRef::Numeric(value) => value.clone().into(),
            ValueRef::Text(value) => value.into(),
            ValueRef::Bytes(value) => value.into(),
            ValueRef::Interval(value) => value.into(),
        }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, ValueRef::Null)
    }
}

impl PartialEq for ValueRef<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        use ValueRef::*;
        match (*self, *other) {
            (Null, Null) => true,
            (Bool(a), Bool(b)) => a == b,
            (Int(a), Int(b)) => a == b,
            (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
            (Numeric(a), Numeric(b)) => a.scale() == b.scale() && a == b,
            (Text(a), Text(b)) => a == b,
            (Bytes(a), Bytes(b)) => a == b,
            (Interval(a), Interval(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for ValueRef<'_> {}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.as_ref() == other.as_ref()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::Null => {}
            Value::Bool(value) => value.hash(state),
            Value::Int(value) => value.hash(state),
            Value::Float(value) => value.to_bits().hash(state),
            Value::Numeric(value) => value.to_string().hash(state),
            Value::Text(value) => value.hash(state),
            Value::Bytes(value) => value.hash(state),
            Value::Interval(value) => value.hash(state),
        }
    }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident),+) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Value {
                Value::$variant(value.into())
            }
        }
    )+};
}

conversions!(
    bool => Bool, i32 => Int, u32 => Int, i64 => Int, f64 => Float, Numeric => Numeric, &str => Text,
    String => Text, &[u8] => Bytes, Vec<u8> => Bytes, Interval => Interval
);

impl From<ValueRef<'_>> for Value {
    fn from(value: ValueRef) -> Value {
        value.to_value()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Null, Into::into)
    }
}

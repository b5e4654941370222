//! Between Rust's values and SQL's.

use deadpan_types::{
    Cast, CastContext, Context, Interval, Numeric, Result, Type, Value, ValueRef, bail, check_text,
};

/// A statement's argument. It must cast implicitly to the parameter's type, or be a narrower form of
/// the same kind of number. A string is read as an SQL literal is, so it serves for any type.
pub trait ToSql {
    fn to_sql(&self) -> (Type, Value);
}

/// A type that a column can be read as. `String` gives the text form of any type.
pub trait FromSql: Sized {
    /// `None` if `Self` cannot hold the value.
    fn from_sql(ty: Type, value: ValueRef, context: &Context) -> Option<Self>;
}

pub(crate) fn argument(given: &dyn ToSql, wanted: Type, context: &Context) -> Result<Value> {
    let (ty, value) = given.to_sql();
    if let Some(text) = value.as_str() {
        check_text(text.as_bytes())?;
    }
    let narrows =
        ty.is_integer() && wanted.is_integer() || (ty, wanted) == (Type::Float8, Type::Float4);
    match Cast::find(
        ty,
        wanted,
        if narrows { CastContext::Assignment } else { CastContext::Implicit },
    ) {
        Some(cast) => cast.apply_value(value.as_ref(), context),
        None => bail!(
            DATATYPE_MISMATCH,
            "an argument of type {ty} was given for a parameter of type {wanted}"
        ),
    }
}

macro_rules! to_sql {
    ($($rust:ty: $sql:ident, $value:expr;)*) => {$(
        impl ToSql for $rust {
            fn to_sql(&self) -> (Type, Value) {
                let value: fn(&$rust) -> Value = $value;
                (Type::$sql, value(self))
            }
        }
    )*};
}

to_sql! {
    bool: Bool, |&value| Value::Bool(value);
    i16: Int2, |&value| Value::Int(value.into());
    i32: Int4, |&value| Value::Int(value.into());
    i64: Int8, |&value| Value::Int(value);
    f32: Float4, |&value| Value::Float(value.into());
    f64: Float8, |&value| Value::Float(value);
    Numeric: Numeric, |value| value.clone().into();
    Interval: Interval, |&value| value.into();
    str: Unknown, |value| value.into();
    String: Unknown, |value| value.as_str().into();
    [u8]: Bytea, |value| ValueRef::Bytes(value).to_value();
    Vec<u8>: Bytea, |value| ValueRef::Bytes(value).to_value();
}

impl<T: ToSql + ?Sized> ToSql for &T {
    fn to_sql(&self) -> (Type, Value) {
        T::to_sql(self)
    }
}

impl<T: ToSql> ToSql for Option<T> {
    fn to_sql(&self) -> (Type, Value) {
        self.as_ref().map_or((Type::Unknown, Value::Null), T::to_sql)
    }
}

macro_rules! from_sql {
    ($($rust:ty: $pattern:pat => $value:expr;)*) => {$(
        impl FromSql for $rust {
            fn from_sql(ty: Type, value: ValueRef, _: &Context) -> Option<Self> {
                match (ty, value) {
                    $pattern => Some($value),
                    _ => None,
                }
            }
        }
    )*};
}

from_sql! {
    bool: (_, ValueRef::Bool(value)) => value;
    i16: (Type::Int2 | Type::Int4 | Type::Int8, ValueRef::Int(value)) => value.try_into().ok()?;
    i32: (Type::Int2 | Type::Int4 | Type::Int8, ValueRef::Int(value)) => value.try_into().ok()?;
    i64: (Type::Int2 | Type::Int4 | Type::Int8, ValueRef::Int(value)) => value;
    f32: (Type::Float4, ValueRef::Float(value)) => value as f32;
    f64: (_, ValueRef::Float(value)) => value;
    Numeric: (_, ValueRef::Numeric(value)) => value.clone();
    Interval: (_, ValueRef::Interval(value)) => value;
    Vec<u8>: (_, ValueRef::Bytes(value)) => value.to_vec();
}

impl FromSql for String {
    fn from_sql(ty: Type, value: ValueRef, context: &Context) -> Option<String> {
        (!value.is_null()).then(|| ty.to_text(value, context))
    }
}

impl<T: FromSql> FromSql for Option<T> {
    fn from_sql(ty: Type, value: ValueRef, context: &Context) -> Option<Option<T>> {
        if value.is_null() { Some(None) } else { T::from_sql(ty, value, context).map(Some) }
    }
}

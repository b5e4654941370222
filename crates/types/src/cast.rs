//! Conversions between types, and where PostgreSQL applies each unasked.

use std::slice;

use crate::column::{Input, Output, map_rows};
use crate::scalar::array::Array;
use crate::scalar::datetime::{self, DAY, ZonedTime};
use crate::scalar::json::Node;
use crate::scalar::network::Network;
use crate::scalar::{float, integer, internal, text};
use crate::{Category, Column, ColumnType, Context, Interval, Numeric, Result, Type, Value};
use crate::{ValueRef, Volatility};

/// Where a cast may be applied. Each context allows the casts of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CastContext {
    Implicit,
    Assignment,
    Explicit,
}

/// The first context that allows a cast, if any does.
fn needed_context(from: Type, to: Type) -> Option<CastContext> {
    match (from, to) {
        _ if !to.exists() => None,
        _ if from == to || from == Type::Unknown => Some(CastContext::Implicit),
        (_, Type::Array(_)) if from.element().is_some() => needed_context(from.base(), to.base()),
        // Any type converts to and from strings, by its text form.
        _ => declared_context(from, to)
            .or((to.category() == Category::String).then_some(CastContext::Assignment))
            .or((from.category() == Category::String).then_some(CastContext::Explicit)),
    }
}

/// As [`needed_context`], for the casts that `pg_cast` lists.
pub(crate) fn declared_context(from: Type, to: Type) -> Option<CastContext> {
    use CastContext::*;
    use Type::*;
    let rank =
        |ty| [Int2, Int4, Int8, Numeric, Float4, Float8].iter().position(|&number| number == ty);
    if let (Some(from), Some(to)) = (rank(from), rank(to)) {
        return Some(if from <= to { Implicit } else { Assignment });
    }
    Some(match (from, to) {
        (Int2 | Int4 | Int8 | Oid, _) if to.key_family() == Oid => Implicit,
        (_, Oid) if from.key_family() == Oid => Implicit,
        (_, Int4 | Int8) if from.key_family() == Oid => Assignment,
        _ if from.referent().is_some() && from.referent() == to.referent() => Implicit,
        (Text | Varchar | Bpchar, Text | Varchar | Bpchar | Name) => Implicit,
        (Name | Char | PgNodeTree, Text) | (Text | Varchar, Regclass) | (Cidr, Inet) => Implicit,
        (Date, Timestamp | Timestamptz) | (Timestamp, Timestamptz) => Implicit,
        (Time, Interval | Timetz) => Implicit,
        (Timestamp | Timestamptz, Date | Time | Timestamp) => Assignment,
        (Interval | Timetz, Time) | (Timestamptz, Timetz) => Assignment,
        (Bool | Name | Char | Inet | Cidr, Text | Varchar | Bpchar) => Assignment,
        (Text | Varchar | Bpchar, Char) | (Inet, Cidr) | (Json, Jsonb) | (Jsonb, Json) => {
            Assignment
        }
        (Jsonb, Bool | Int2 | Int4 | Int8 | Float4 | Float8 | Numeric) => Explicit,
        (Int4, Bool | Char) | (Bool | Char, Int4) => Explicit,
        _ => return None,
    })
}

pub(crate) fn is_implicit(from: Type, to: Type) -> bool {
    needed_context(from, to) == Some(CastContext::Implicit)
}

/// A conversion, followed by the target's type modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cast {
    from: Type,
    to: ColumnType,
    /// Cuts a string that is too long, instead of refusing it.
    truncates: bool,
}

impl Cast {
    /// `None` if PostgreSQL has no such cast in this context.
    pub fn find(from: Type, to: impl Into<ColumnType>, how: CastContext) -> Option<Cast> {
        let to = to.into();
        let truncates = how == CastContext::Explicit && to.typmod.0 >= 0;
        (needed_context(from, to.ty)? <= how).then_some(Cast { from, to, truncates })
    }

    fn between(from: Type, to: Type) -> Cast {
        Cast { from, to: to.into(), truncates: false }
    }

    pub fn source(&self) -> Type {
        self.from
    }

    pub fn target(&self) -> ColumnType {
        self.to
    }

    /// Stable where the result depends on the session's time zone, clock or catalog.
    pub fn volatility(&self) -> Volatility {
        let (from, to) = (self.from.base(), self.to.ty.base());
        let parses_time = !matches!(from.category(), Category::DateTime | Category::Timespan)
            && to.category() == Category::DateTime;
        let crosses_zones = (from == Type::Timestamptz) != (to == Type::Timestamptz)
            || (from, to) == (Type::Time, Type::Timetz);
        let is_text = |ty: Type| matches!(ty.category(), Category::String | Category::Unknown);
        let is_named =
            |ty: Type| matches!(ty, Type::Enum(_) | Type::Record) || ty.referent().is_some();
        let uses_names = is_text(from) && is_named(to) || is_named(from) && is_text(to);
        if parses_time || crosses_zones || uses_names {
            Volatility::Stable
        } else {
            Volatility::Immutable
        }
    }

    /// Whether values and their keys pass unchanged, so that an index on the input serves the output.
    pub fn is_relabel(&self) -> bool {
        self.keeps_values() && self.to.typmod.0 < 0 && self.from.shares_keys(self.to.ty)
    }

    fn keeps_values(&self) -> bool {
        use Type::*;
        let (from, to) = (as_number(self.from), as_number(self.to.ty));
        from == to
            || from.is_vector() && to == from.base().array_of()
            || matches!(
                (from, to),
                (Int2, Int4)
                    | (Int2 | Int4 | Oid, Int8)
                    | (Float4, Float8)
                    | (Cidr, Inet)
                    | (Unknown | Text | Varchar | Name, Text | Varchar | Bpchar)
            )
    }

    pub fn apply(&self, input: &Column, context: &Context) -> Result<Column> {
        let converted = self.convert(input, context)?;
        if self.to.typmod.0 < 0 {
            return Ok(converted);
        }
        let how = if self.truncates { CastContext::Explicit } else { CastContext::Assignment };
        self.map(&converted, |value: ValueRef| self.to.coerce(value.to_value(), how))
    }

    pub fn apply_value(&self, input: ValueRef, context: &Context) -> Result<Value> {
        Ok(self.apply(&Column::constant(self.from, input.to_value(), 1), context)?.value(0))
    }

    fn map<'a, A: Input<'a>, R: Output>(
        &self,
        input: &'a Column,
        convert: impl Fn(A) -> Result<R>,
    ) -> Result<Column> {
        let (read, uniform) = (A::reader(input), input.as_constant().is_some());
        map_rows(self.to.ty, input.len(), slice::from_ref(input), uniform, |row| convert(read(row)))
    }

    fn convert(&self, input: &Column, context: &Context) -> Result<Column> {
        use Type::{Bool, Float4, Float8, Int2, Int4, Int8, Oid};
        let (from, to) = (self.from, self.to.ty);
        match (as_number(from), as_number(to)) {
            _ if self.keeps_values() => Ok(input.relabel(to)),
            (Oid, Int4) => self.map(input, |n: i64| Ok(i64::from(n as i32))),
            (Int2 | Int4, Oid) => self.map(input, |n: i64| Ok(i64::from(n as u32))),
            (Int4, Bool) => self.map(input, |n: i64| Ok(n != 0)),
            (Bool, Int4) => self.map(input, |b: bool| Ok(i64::from(b))),
            (Int4 | Int8, Int2 | Int4 | Oid) => {
                self.map(input, |n: i64| integer::check(as_number(to), Some(n)))
            }
            (Int2 | Int4 | Int8, Float4) => self.map(input, |n: i64| Ok(f64::from(n as f32))),
            (Int2 | Int4 | Int8, Float8) => self.map(input, |n: i64| Ok(n as f64)),
            (Int2 | Int4 | Int8, Type::Numeric) => self.map(input, |n: i64| Ok(Numeric::from(n))),
            (Float4 | Float8, Int2 | Int4 | Int8) => {
                self.map(input, |x: f64| integer::check(to, integer::from_float(x)))
            }
            (Float8, Float4) => {
                self.map(input, |x: f64| float::check(to, x, x.is_infinite(), x == 0.0))
            }
            (Float4 | Float8, Type::Numeric) => {
                self.map(input, |x: f64| Numeric::from_float(from, x))
            }
            (Type::Numeric, Int2 | Int4 | Int8) => self.map(input, |n: &Numeric| n.to_int(to)),
            (Type::Numeric, Float4) => {
                self.map(input, |n: &Numeric| float::parse(to, &n.to_string()))
            }
            (Type::Numeric, Float8) => self.map(input, |n: &Numeric| match n.to_f64() {
                x if x.is_normal() => Ok(x),
                _ => float::parse(to, &n.to_string()),
            }),
            (Type::Time, Type::Interval) => {
                self.map(input, |time: i64| Ok(Interval::from_micros(time)))
            }
            (Type::Interval, Type::Time) => {
                self.map(input, |i: Interval| Ok(i.micros.rem_euclid(DAY)))
            }
            (Type::Time, Type::Timetz) => self.map(input, |time| {
                ZonedTime::on_day(context.today(), time, &context.time_zone).value()
            }),
            (Type::Timetz, Type::Time) => self.map(input, |time| Ok(ZonedTime::of(time).time)),
            (Type::Timestamptz, Type::Timetz) => self.map(input, |at| {
                let is_finite = !datetime::is_infinite(from, at);
                is_finite.then(|| ZonedTime::at(at, &context.time_zone).value()).transpose()
            }),
            (Type::Char, Int4) => self.map(input, |c| Ok(i64::from(internal::char_byte(c) as i8))),
            (Int4, Type::Char) => self.map(input, |n: i64| {
                let byte = integer::check(to, i8::try_from(n).ok().map(i64::from))?;
                Ok(internal::char_from_byte(byte as u8))
            }),
            (Type::Inet, Type::Cidr) => {
                self.map(input, |address| Ok(Network::of(address).without_host().encode()))
            }
            _ if from.category() == Category::DateTime && to.category() == Category::DateTime => {
                self.map(input, |value: i64| datetime::convert(from, to, value, &context.time_zone))
            }
            (Bool | Type::Inet, Type::Text | Type::Varchar | Type::Bpchar) => {
                self.map(input, |value| Ok(cast_to_text(from, value, context)))
            }
            (Type::Bpchar, Type::Text | Type::Varchar) => {
                self.map(input, |s: &str| Ok(text::unpad(s)))
            }
            (Type::Bpchar, Type::Name) => {
                self.map(input, |s: &str| Ok(text::unpad(text::clip_name(s))))
            }
            (Type::Jsonb, Bool | Int2 | Int4 | Int8 | Float4 | Float8 | Type::Numeric) => {
                self.map(input, |document| match Node::open(document)? {
                    Node::Bool(value) if to == Bool => Ok(value.into()),
                    Node::Number(number) if to != Bool => Cast::between(Type::Numeric, to)
                        .apply_value(ValueRef::Numeric(&number.parse()?), context),
                    other => bail!(
                        INVALID_PARAMETER_VALUE,
                        "cannot cast jsonb {} to type {to}",
                        other.kind()
                    ),
                })
            }
            (_, Type::Array(_)) if from.element().is_some() => self.map(input, |array| {
                let cast = Cast::between(from.base(), to.base());
                Array::of(from, array)
                    .try_map(|value| cast.apply_value(value.as_ref(), context))?
                    .encode(to.base())
            }),
            (Type::Unknown, _) => self.map(input, |s: &str| self.to.parse(s, context)),
            _ => self.map(input, |value: ValueRef| {
                to.parse_text(&from.to_text(value, context), context)
            }),
        }
    }
}

/// The text form, except that a boolean is spelled out and an address always has its prefix.
pub(crate) fn cast_to_text(ty: Type, value: ValueRef, context: &Context) -> String {
    match value {
        ValueRef::Bool(value) => value.to_string(),
        ValueRef::Bytes(address) if ty == Type::Inet => Network::of(address).to_string(),
        _ => ty.to_text(value, context),
    }
}

/// A `reg*` type converts to and from numbers as `oid` does.
fn as_number(ty: Type) -> Type {
    if ty.referent().is_some() { Type::Oid } else { ty }
}

/// The one type for the branches of a UNION, CASE, COALESCE, IN or VALUES, which `construct` names.
pub fn common_type(construct: &str, types: impl IntoIterator<Item = Type>) -> Result<Type> {
    let mut distinct = Vec::new();
    let mut common = Type::Unknown;
    for ty in types.into_iter().filter(|&ty| ty != Type::Unknown) {
        if common != Type::Unknown && common.category() != ty.category() {
            bail!(DATATYPE_MISMATCH, "{construct} types {common} and {ty} cannot be matched");
        }
        if !common.is_preferred() && is_implicit(common, ty) && !is_implicit(ty, common) {
            common = ty;
        }
        if !distinct.contains(&ty) {
            distinct.push(ty);
        }
    }
    if let Some(ty) = distinct.into_iter().find(|&ty| !is_implicit(ty, common)) {
        bail!(CANNOT_COERCE, "{construct} could not convert type {ty} to {common}");
    }
    Ok(if common == Type::Unknown { Type::Text } else { common })
}

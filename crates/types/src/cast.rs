//! Conversions between types, and where PostgreSQL applies each unasked.

use std::slice;

use crate::column::{Input, Output, map_rows};
use crate::scalar::array::Array;
use crate::scalar::datetime::{self, DAY};
use crate::scalar::json::Node;
use crate::scalar::{float, integer, text};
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
    use CastContext::*;
    use Type::*;
    let rank =
        |ty| [Int2, Int4, Int8, Numeric, Float4, Float8].iter().position(|&number| number == ty);
    if let (Some(from), Some(to)) = (rank(from), rank(to)) {
        return Some(if from <= to { Implicit } else { Assignment });
    }
    Some(match (from, to) {
        _ if from == to => Implicit,
        (Unknown, _) | (Int2 | Int4 | Int8, Oid) => Implicit,
        (Text | Varchar | Bpchar, Text | Varchar | Bpchar | Name) | (Name, Text) => Implicit,
        (Date, Timestamp | Timestamptz) | (Timestamp, Timestamptz) | (Time, Interval) => Implicit,
        (Timestamp | Timestamptz, Date | Time | Timestamp) | (Interval, Time) => Assignment,
        (Oid, Int4 | Int8) | (Json, Jsonb) | (Jsonb, Json) => Assignment,
        (Jsonb, Bool | Int2 | Int4 | Int8 | Float4 | Float8 | Numeric) => Explicit,
        (Type::Array(_), Type::Array(_)) => return needed_context(from.base(), to.base()),
        (Int4, Bool) | (Bool, Int4) => Explicit,
        _ if to.category() == Category::String => Assignment,
        _ if from.category() == Category::String => Explicit,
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

    /// Stable where the result depends on the session's time zone or clock.
    pub fn volatility(&self) -> Volatility {
        let (from, to) = (self.from.base(), self.to.ty.base());
        let parses_time = !matches!(from.category(), Category::DateTime | Category::Timespan)
            && to.category() == Category::DateTime;
        let crosses_zones = (from == Type::Timestamptz) != (to == Type::Timestamptz);
        if parses_time || crosses_zones { Volatility::Stable } else { Volatility::Immutable }
    }

    /// Whether values and their keys pass unchanged, so that an index on the input serves the output.
    pub fn is_relabel(&self) -> bool {
        self.keeps_values() && self.to.typmod.0 < 0 && self.from.shares_keys(self.to.ty)
    }

    fn keeps_values(&self) -> bool {
        use Type::*;
        self.from == self.to.ty
            || matches!(
                (self.from, self.to.ty),
                (Int2, Int4)
                    | (Int2 | Int4 | Oid, Int8)
                    | (Float4, Float8)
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
        match (from, to) {
            _ if self.keeps_values() => Ok(input.relabel(to)),
            (Oid, Int4) => self.map(input, |n: i64| Ok(i64::from(n as i32))),
            (Int2 | Int4, Oid) => self.map(input, |n: i64| Ok(i64::from(n as u32))),
            (Int4, Bool) => self.map(input, |n: i64| Ok(n != 0)),
            (Bool, Int4) => self.map(input, |b: bool| Ok(i64::from(b))),
            (Int4 | Int8, Int2 | Int4 | Oid) => {
                self.map(input, |n: i64| integer::check(to, Some(n)))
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
            _ if from.category() == Category::DateTime && to.category() == Category::DateTime => {
                self.map(input, |value: i64| datetime::convert(from, to, value, &context.time_zone))
            }
            (Bool, Type::Text | Type::Varchar | Type::Bpchar) => {
                self.map(input, |b: bool| Ok(if b { "true" } else { "false" }))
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
            (Type::Array(_), Type::Array(_)) => self.map(input, |array| {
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

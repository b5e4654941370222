//! Type modifiers: the lengths and precisions in `varchar(10)` and `numeric(8,2)`.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::scalar::array::Array;
use crate::scalar::datetime::{self, IntervalFields, ZonedTime};
use crate::scalar::text;
use crate::{CastContext, ColumnBuilder, Context, Result, Type, Value};

/// PostgreSQL's `atttypmod`, as RowDescription carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Typmod(pub i32);

/// What PostgreSQL adds to the modifiers of its variable-length types.
const HEADER: i32 = 4;
const MAX_LENGTH: i32 = 10 * 1024 * 1024;
const MAX_PRECISION: i32 = 1000;
const MAX_SECOND_DIGITS: i32 = 6;
const ALL_SECOND_DIGITS: i32 = 0xFFFF;

impl Typmod {
    pub const NONE: Typmod = Typmod(-1);

    /// The length of a `varchar` or `bpchar`.
    pub(crate) fn length(self) -> Option<usize> {
        (self.0 >= HEADER).then(|| (self.0 - HEADER) as usize)
    }

    fn precision_and_scale(self) -> (i32, i32) {
        let bits = self.0 - HEADER;
        // The scale is a signed 11-bit field.
        (bits >> 16, (bits << 21) >> 21)
    }

    fn interval(self) -> (IntervalFields, Option<i32>) {
        let digits = self.0 & ALL_SECOND_DIGITS;
        (IntervalFields(self.0 >> 16), (digits != ALL_SECOND_DIGITS).then_some(digits))
    }
}

impl Default for Typmod {
    fn default() -> Typmod {
        Typmod::NONE
    }
}

impl Type {
    /// Checks the numbers that the parser found after the type's name.
    pub fn typmod(self, arguments: &[i32]) -> Result<Typmod> {
        use Type::*;
        let second_digits = |digits: i32| match digits {
            ..0 => bail!(INVALID_PARAMETER_VALUE, "{self} precision must not be negative"),
            _ => Result::<i32>::Ok(digits.min(MAX_SECOND_DIGITS)),
        };
        Ok(Typmod(match (self, arguments) {
            (_, []) => -1,
            (Type::Array(_), _) => return self.base().typmod(arguments),
            (Varchar | Bpchar, &[length]) => {
                let name = if self == Varchar { "varchar" } else { "char" };
                if length < 1 {
                    bail!(INVALID_PARAMETER_VALUE, "length for type {name} must be at least 1");
                }
                if length > MAX_LENGTH {
                    bail!(
                        INVALID_PARAMETER_VALUE,
                        "length for type {name} cannot exceed {MAX_LENGTH}"
                    );
                }
                length + HEADER
            }
            (Numeric, &[precision]) => return self.typmod(&[precision, 0]),
            (Numeric, &[precision, scale]) => {
                if !(1..=MAX_PRECISION).contains(&precision) {
                    bail!(
                        INVALID_PARAMETER_VALUE,
                        "NUMERIC precision {precision} must be between 1 and 1000"
                    );
                }
                if !(-MAX_PRECISION..=MAX_PRECISION).contains(&scale) {
                    bail!(
                        INVALID_PARAMETER_VALUE,
                        "NUMERIC scale {scale} must be between -1000 and 1000"
                    );
                }
                (precision << 16 | scale & 0x7FF) + HEADER
            }
            (Time | Timetz | Timestamp | Timestamptz, &[digits]) => second_digits(digits)?,
            (Interval, &[fields]) if IntervalFields(fields) == IntervalFields::ALL => -1,
            (Interval, &[fields]) if IntervalFields(fields).name().is_some() => {
                fields << 16 | ALL_SECOND_DIGITS
            }
            (Interval, &[fields, digits]) if IntervalFields(fields).name().is_some() => {
                fields << 16 | second_digits(digits)?
            }
            (
                Varchar | Bpchar | Numeric | Time | Timetz | Timestamp | Timestamptz | Interval,
                _,
            ) => {
                bail!(INVALID_PARAMETER_VALUE, "invalid type modifier")
            }
            _ => bail!(SYNTAX_ERROR, "type modifier is not allowed for type \"{}\"", self.name()),
        }))
    }
}

/// A type with its modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct ColumnType {
    pub ty: Type,
    pub typmod: Typmod,
}

impl ColumnType {
    pub fn new(ty: Type, typmod: Typmod) -> ColumnType {
        ColumnType { ty, typmod }
    }

    /// Pads, rounds or checks a value of the type so that it fits the modifier.
    pub fn coerce(self, value: Value, how: CastContext) -> Result<Value> {
        if self.typmod.0 < 0 {
            return Ok(value);
        }
        Ok(match value {
            Value::Text(ref string) => match self.fit(string, how)? {
                (kept, 0) if kept.len() == string.len() => value,
                (kept, padding) => text::padded(kept, padding).into(),
            },
            Value::Numeric(number) => {
                let (precision, scale) = self.typmod.precision_and_scale();
                number.fit(precision, scale)?.into()
            }
            Value::Int(value) if self.ty == Type::Timetz => {
                let ZonedTime { time, offset } = ZonedTime::of(value);
                ZonedTime { time: datetime::round_seconds(time, self.typmod.0), offset }
                    .value()?
                    .into()
            }
            Value::Int(micros) => {
                datetime::check(self.ty, datetime::round_seconds(micros, self.typmod.0))?.into()
            }
            Value::Interval(interval) => {
                let (fields, digits) = self.typmod.interval();
                interval.fit(fields, digits).into()
            }
            Value::Bytes(_) => {
                let element = ColumnType::new(self.ty.base(), self.typmod);
                let array = Array::of(self.ty, value.as_ref())
                    .try_map(|value| element.coerce(value, how))?;
                array.encode(element.ty)?.into()
            }
            value => value,
        })
    }

    /// Parses, coerces as an assignment does, and pushes. Strings need no allocation.
    pub fn parse_into(self, text: &str, context: &Context, out: &mut ColumnBuilder) -> Result<()> {
        if let Type::Text | Type::Varchar | Type::Bpchar = self.ty {
            let (kept, padding) = self.fit(text::check_str(text)?, CastContext::Assignment)?;
            out.push_padded(kept, padding);
        } else {
            out.push(self.coerce(self.parse(text, context)?, CastContext::Assignment)?.as_ref());
        }
        Ok(())
    }

    /// Text input. An interval's modifier says what unit a bare number has.
    pub(crate) fn parse(self, text: &str, context: &Context) -> Result<Value> {
        if self.ty == Type::Interval && self.typmod.0 >= 0 {
            return Ok(crate::Interval::parse(text, self.typmod.interval().0)?.into());
        }
        self.ty.parse_text(text, context)
    }

    /// The part of a string that fits, and the number of blanks to put after it.
    fn fit(self, string: &str, how: CastContext) -> Result<(&str, usize)> {
        let Some(length) = self.typmod.length() else { return Ok((string, 0)) };
        let (kept, excess) = string.split_at(text::char_offset(string, length));
        if how != CastContext::Explicit && !text::unpad(excess).is_empty() {
            bail!(STRING_DATA_RIGHT_TRUNCATION, "value too long for type {self}");
        }
        Ok((kept, if self.ty == Type::Bpchar { length - kept.chars().count() } else { 0 }))
    }
}

impl From<Type> for ColumnType {
    fn from(ty: Type) -> ColumnType {
        ColumnType::new(ty, Typmod::NONE)
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ColumnType { ty, typmod } = *self;
        match ty {
            _ if typmod.0 < 0 => write!(f, "{ty}"),
            Type::Array(_) => write!(f, "{}[]", ColumnType::new(ty.base(), typmod)),
            Type::Numeric if typmod.0 >= HEADER => {
                let (precision, scale) = typmod.precision_and_scale();
                write!(f, "{ty}({precision},{scale})")
            }
            Type::Time => write!(f, "time({}) without time zone", typmod.0),
            Type::Timetz => write!(f, "time({}) with time zone", typmod.0),
            Type::Timestamp => write!(f, "timestamp({}) without time zone", typmod.0),
            Type::Timestamptz => write!(f, "timestamp({}) with time zone", typmod.0),
            Type::Interval => {
                let (fields, digits) = typmod.interval();
                write!(f, "{ty}{}", fields.name().unwrap_or_default())?;
                digits.map_or(Ok(()), |digits| write!(f, "({digits})"))
            }
            Type::Varchar | Type::Bpchar if typmod.0 > HEADER => {
                write!(f, "{ty}({})", typmod.0 - HEADER)
            }
            _ => write!(f, "{ty}"),
        }
    }
}

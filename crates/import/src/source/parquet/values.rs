//! Parquet's types and values as SQL has them.

use std::fmt::Write;

use deadpan_types::Type;
use jiff::civil::{self, Time};
use jiff::{SignedDuration, Span};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::record::Field;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use crate::{Error, Result};

pub fn type_of(column: &ColumnDescriptor) -> Result<Type> {
    use ConvertedType::*;
    Ok(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(LogicalType::Timestamp(kind)), ..) if kind.is_adjusted_to_u_t_c => Type::Timestamptz,
        (Some(LogicalType::Timestamp(_)), ..) | (.., Physical::INT96) => Type::Timestamp,
        (_, TIMESTAMP_MILLIS | TIMESTAMP_MICROS, _) => Type::Timestamptz,
        (Some(LogicalType::Time(_)), ..) | (_, TIME_MILLIS | TIME_MICROS, _) => Type::Time,
        (Some(LogicalType::Uuid), ..) => Type::Uuid,
        (Some(LogicalType::Unknown), ..) | (_, UTF8 | ENUM, _) => Type::Text,
        (Some(LogicalType::Float16), ..) | (.., Physical::FLOAT) => Type::Float4,
        (_, INTERVAL, _) => {
            return Err(Error::new(
                "Parquet's INTERVAL type is not supported: write it as a string",
            ));
        }
        (_, DATE, _) => Type::Date,
        (_, JSON, _) => Type::Jsonb,
        (_, DECIMAL | UINT_64, _) => Type::Numeric,
        (_, INT_8 | INT_16 | UINT_8, _) => Type::Int2,
        (_, UINT_32, _) | (.., Physical::INT64) => Type::Int8,
        (.., Physical::INT32) => Type::Int4,
        (.., Physical::BOOLEAN) => Type::Bool,
        (.., Physical::DOUBLE) => Type::Float8,
        (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Type::Bytea,
    })
}

/// The library takes nanoseconds for plain numbers. SQL has no finer unit than the microsecond.
pub fn from_int64(column: &ColumnDescPtr, ty: Type, value: i64) -> Field {
    let unit = match column.logical_type_ref() {
        Some(LogicalType::Timestamp(kind)) => Some(&kind.unit),
        Some(LogicalType::Time(kind)) => Some(&kind.unit),
        _ => None,
    };
    match unit {
        Some(TimeUnit::NANOS) if ty == Type::Time => Field::TimeMicros(value / 1000),
        Some(TimeUnit::NANOS) => Field::TimestampMicros(value.div_euclid(1000)),
        _ => Field::convert_int64(column, value),
    }
}

/// Writes a plain value, which is not NULL.
pub fn write(value: &Field, ty: Type, out: &mut String) -> Result<()> {
    const EPOCH: civil::Date = civil::date(1970, 1, 1);
    let out_of_range = || Error::new("the date or time is outside the years 1 to 9999");
    let in_era = |year: i16| if year > 0 { Ok(()) } else { Err(out_of_range()) };
    let timestamp = |since_epoch: SignedDuration| {
        let at = EPOCH.at(0, 0, 0, 0).checked_add(since_epoch).map_err(|_| out_of_range())?;
        in_era(at.year())
            .map(|()| format!("{at}{}", if ty == Type::Timestamptz { "Z" } else { "" }))
    };
    let time = |since_midnight: SignedDuration| {
        Time::MIN.checked_add(since_midnight).map_err(|_| out_of_range())
    };
    _ = match value {
        Field::Str(text) => out.write_str(text),
        Field::Float16(number) => write!(out, "{:?}", number.to_f32()),
        Field::Float(number) => write!(out, "{number:?}"),
        Field::Double(number) => write!(out, "{number:?}"),
        Field::Decimal(_) => out.write_str(&decimal(&value.to_string())),
        Field::Bytes(bytes) if ty == Type::Uuid && bytes.len() == 16 => {
            let groups =
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes.data()[range]));
            out.write_str(&groups.join("-"))
        }
        Field::Bytes(bytes) => write!(out, "\\x{}", hex::encode(bytes.data())),
        Field::Date(days) => {
            let date = Span::new().try_days(*days).and_then(|days| EPOCH.checked_add(days));
            let date = date.map_err(|_| out_of_range())?;
            in_era(date.year())?;
            write!(out, "{date}")
        }
        Field::TimeMillis(millis) => {
            write!(out, "{}", time(SignedDuration::from_millis((*millis).into()))?)
        }
        Field::TimeMicros(micros) => write!(out, "{}", time(SignedDuration::from_micros(*micros))?),
        Field::TimestampMillis(millis) => {
            out.write_str(&timestamp(SignedDuration::from_millis(*millis))?)
        }
        Field::TimestampMicros(micros) => {
            out.write_str(&timestamp(SignedDuration::from_micros(*micros))?)
        }
        integer_or_boolean => write!(out, "{integer_or_boolean}"),
    };
    Ok(())
}

/// Puts a digit on both sides of the point, as JSON needs, or drops the point.
fn decimal(text: &str) -> String {
    let text = text.trim_end_matches('.');
    match text.split_once('.') {
        Some((sign @ ("" | "-"), fraction)) => format!("{sign}0.{fraction}"),
        _ => text.to_owned(),
    }
}

pub fn write_json(value: &Field, out: &mut String) -> Result<()> {
    let is_finite = match *value {
        Field::Float16(number) => number.is_finite(),
        Field::Float(number) => number.is_finite(),
        Field::Double(number) => number.is_finite(),
        _ => true,
    };
    match value {
        Field::Null => *out += "null",
        Field::ListInternal(list) => {
            enclose("[]", list.elements().iter().map(|item| Ok((None, item))), out)?
        }
        Field::Group(row) => enclose(
            "{}",
            row.get_column_iter().map(|(name, value)| Ok((Some(name.clone()), value))),
            out,
        )?,
        Field::MapInternal(map) => {
            enclose(
                "{}",
                map.entries().iter().map(|(key, value)| Ok((Some(text_of(key)?), value))),
                out,
            )?;
        }
        Field::Str(_)
        | Field::Bytes(_)
        | Field::Date(_)
        | Field::TimeMillis(_)
        | Field::TimeMicros(_)
        | Field::TimestampMillis(_)
        | Field::TimestampMicros(_) => quote(&text_of(value)?, out),
        _ if is_finite => write(value, Type::Jsonb, out)?,
        _ => quote(&text_of(value)?, out),
    }
    Ok(())
}

fn text_of(value: &Field) -> Result<String> {
    let mut text = String::new();
    write(value, Type::Text, &mut text).map(|()| text)
}

fn quote(text: &str, out: &mut String) {
    *out += &serde_json::Value::from(text).to_string();
}

fn enclose<'a>(
    brackets: &str,
    parts: impl Iterator<Item = Result<(Option<String>, &'a Field)>>,
    out: &mut String,
) -> Result<()> {
    *out += &brackets[..1];
    for (index, part) in parts.enumerate() {
        let (key, value) = part?;
        out.extend((index > 0).then_some(','));
        if let Some(key) = key {
            quote(&key, out);
            out.push(':');
        }
        write_json(value, out)?;
    }
    *out += &brackets[1..];
    Ok(())
}

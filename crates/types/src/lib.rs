//! Values as PostgreSQL 15 defines them, with no knowledge of storage or of the parser.
//!
//! A [`Type`] gives meaning to a [`Value`], of which there are only a few representations: dates
//! are integers, and UUIDs are bytes. A [`Column`] holds many values of one type. Casts, operators,
//! functions and aggregates are resolved once, when a statement is planned, and then run over
//! whole columns. [`key`] and [`row`] are the stored forms.
//!
//! # Differences from PostgreSQL
//! What is not implemented is refused with `0A000`. Beyond that:
//! - Collation is `C`, `DateStyle` is `ISO, MDY` and `IntervalStyle` is `postgres`.
//! - A computed string has at most 128 MB, an array 4,194,304 elements and a `jsonb` 100 levels.
//! - Only the common abbreviations of time zones are known.
//! - `differential/departures.rs` lists corners where PostgreSQL overflows or rounds wrongly.
//!
//! # Leaks
//! Nothing here is constant-time, and error messages quote values, so they must go only to the
//! client that ran the statement.

#[macro_use]
mod error;

pub mod array;
mod cast;
mod column;
mod context;
#[cfg(test)]
mod differential;
mod encoding;
mod function;
pub mod listing;
mod names;
pub mod record;
mod scalar;
mod sqlstate;
mod ty;
mod value;

pub use cast::{Cast, CastContext, common_type};
pub use column::{Batch, Column, ColumnBuilder, NULL_ROW};
pub use context::{Context, Environment};
pub use encoding::{key, row};
pub use error::{Error, ErrorFields, Result};
pub use function::{
    Accumulator, Aggregate, Comparison, Function, Routine, RowSet, SetFunction, Volatility,
    is_aggregate, is_set_returning, named_parameters, quote_identifier, resolve_function,
    resolve_operator,
};
pub use names::{EnumLabel, Names, ObjectKind, ObjectName};
pub use scalar::datetime::{Interval, TimeZone};
pub use scalar::numeric::Numeric;
pub use scalar::reference::identifier::split as split_name;
pub use scalar::text::{MAX_NAME_BYTES, MAX_VALUE_BYTES, check_text};
pub use sqlstate::SqlState;
pub use ty::{Category, ColumnType, Element, Type, Typmod};
pub use value::{Value, ValueRef};

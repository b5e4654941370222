//! What a kernel is given, and the adapters that let it be written for one row.

use super::Volatility;
use super::registry::Overload;
use crate::column::{Input, Output, map_rows};
use crate::scalar::array::Array;
use crate::scalar::record;
use crate::{Column, ColumnType, Context, Result, TimeZone, Type, Value};

pub struct Call<'a> {
    pub overload: &'static Overload,
    pub arguments: &'a [Column],
    pub rows: usize,
    pub result: Type,
    pub context: &'a Context,
}

macro_rules! adapters {
    ($($name:ident($($index:literal $input:ident $reader:ident),+);)+) => {$(
        pub fn $name<$($input: Input<'a>,)+ R: Output>(
            &self,
            mut compute: impl FnMut($($input),+) -> Result<R>,
        ) -> Result<Column> {
            $(let $reader = $input::reader(&self.arguments[$index]);)+
            self.each(|row| compute($($reader(row)),+))
        }
    )+};
}

impl<'a> Call<'a> {
    /// Computes each row by its index. A strict function is not asked about a row with a NULL, and
    /// one that is not volatile is asked only once if its arguments are constants.
    pub fn each<R: Output>(&self, compute: impl FnMut(usize) -> Result<R>) -> Result<Column> {
        let strict = if self.overload.strict { self.arguments } else { &[] };
        let uniform = self.rows == 1
            || self.overload.volatility != Volatility::Volatile
                && self.arguments.iter().all(|argument| argument.as_constant().is_some());
        map_rows(self.result, self.rows, strict, uniform, compute)
    }

    adapters! {
        map1(0 A a);
        map2(0 A a, 1 B b);
        map3(0 A a, 1 B b, 2 C c);
        map4(0 A a, 1 B b, 2 C c, 3 D d);
    }

    pub fn ty(&self, argument: usize) -> Type {
        self.arguments[argument].ty()
    }

    /// A string argument, unless it is NULL or was left out.
    pub fn text(&self, argument: usize, row: usize) -> Option<&'a str> {
        self.arguments.get(argument)?.get(row).as_str()
    }

    /// The session's zone, if values of this type are read in it.
    pub fn zone_for(&self, ty: Type) -> Option<&'a TimeZone> {
        (ty == Type::Timestamptz).then_some(&self.context.time_zone)
    }
}

/// One call of a set-returning function.
pub struct SetCall<'a> {
    pub arguments: &'a [Value],
    pub types: &'a [Type],
    pub result: Type,
    pub columns: &'a [(String, ColumnType)],
    pub context: &'a Context,
}

impl<'a> SetCall<'a> {
    /// A string argument, which is empty if it is NULL or was left out.
    pub fn text(&self, argument: usize) -> &'a str {
        self.arguments.get(argument).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn array(&self, argument: usize) -> Array {
        Array::of(self.types[argument], self.arguments[argument].as_ref())
    }

    /// The record with these values in the output columns.
    pub fn row(&self, values: impl AsRef<[Value]>) -> Result<Value> {
        let fields = self.columns.iter().zip(values.as_ref());
        let fields =
            fields.map(|((name, column), value)| (name.as_str(), column.ty, value.as_ref()));
        record::encode(fields).map(Value::from)
    }
}

//! The ordered-set aggregates. Their last argument arrives sorted, and any other is a fraction.

use super::{Row, State, grouped};
use crate::function::registry::Registry;
use crate::scalar::array::Array;
use crate::{Result, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    r.ordered_set("mode(anyelement) anyelement", |c| {
        grouped(c, |s: &Mode, _, _| Ok(s.best.0.clone()))
    });
    for signature in ["(float8, anyelement) anyelement", "(_float8, anynonarray) anyarray"] {
        r.ordered_set(&format!("percentile_disc{signature}"), |c| {
            grouped(c, |s: &Sorted, _, ty| s.at_fractions(ty, discrete))
        });
    }
    for ty in ["float8", "interval"] {
        for array in ["", "_"] {
            r.ordered_set(&format!("percentile_cont({array}float8, {ty}) {array}{ty}"), |c| {
                grouped(c, |s: &Sorted, _, ty| s.at_fractions(ty, continuous))
            });
        }
    }
}

/// A value, and how often it came in a row.
type Run = (Value, i64);

#[derive(Default)]
struct Mode {
    best: Run,
    current: Run,
}

impl State for Mode {
    type Item<'a> = ValueRef<'a>;

    fn add(&mut self, item: ValueRef, row: Row) -> Result<()> {
        if row.arguments[0].ty().compare(item, self.current.0.as_ref()).is_ne() {
            self.current = (item.to_value(), 0);
        }
        self.current.1 += 1;
        if self.current.1 > self.best.1 {
            self.best = self.current.clone();
        }
        Ok(())
    }

    fn heap_size(&self) -> usize {
        self.best.0.heap_size() + self.current.0.heap_size()
    }
}

#[derive(Default)]
struct Sorted {
    fractions: Value,
    values: Vec<Value>,
    heap: usize,
}

impl State for Sorted {
    type Item<'a> = ValueRef<'a>;

    fn add(&mut self, fractions: ValueRef, row: Row) -> Result<()> {
        if row.count == 1 {
            self.fractions = fractions.to_value();
            self.heap = self.fractions.heap_size();
        }
        let value = row.arguments[1].value(row.index);
        self.heap += value.heap_size();
        self.values.extend((!value.is_null()).then_some(value));
        Ok(())
    }

    fn heap_size(&self) -> usize {
        self.values.capacity() * size_of::<Value>() + self.heap
    }
}

impl Sorted {
    fn at_fractions(&self, ty: Type, pick: fn(&[Value], f64) -> Result<Value>) -> Result<Value> {
        let at = |fraction: Value| match fraction.as_float() {
            Some(fraction) if !(0.0..=1.0).contains(&fraction) => {
                bail!(
                    NUMERIC_VALUE_OUT_OF_RANGE,
                    "percentile value {fraction} is not between 0 and 1"
                )
            }
            Some(fraction) if !self.values.is_empty() => pick(&self.values, fraction),
            _ => Ok(Value::Null),
        };
        match self.fractions.as_ref() {
            ValueRef::Bytes(_) if self.values.is_empty() => Ok(Value::Null),
            array @ ValueRef::Bytes(_) => {
                let results = Array::of(Type::Float8.array_of(), array).try_map(at)?;
                Ok(results.encode(ty.base())?.into())
            }
            fraction => at(fraction.to_value()),
        }
    }
}

fn discrete(values: &[Value], fraction: f64) -> Result<Value> {
    Ok(values[((fraction * values.len() as f64).ceil() as usize).saturating_sub(1)].clone())
}

fn continuous(values: &[Value], fraction: f64) -> Result<Value> {
    let position = fraction * (values.len() - 1) as f64;
    let part = position.fract();
    Ok(match (&values[position as usize], &values[position.ceil() as usize]) {
        (Value::Float(low), Value::Float(high)) if part > 0.0 => (low + part * (high - low)).into(),
        (Value::Interval(low), Value::Interval(high)) if part > 0.0 => {
            high.sub(*low)?.scale(|field| field * part)?.add(*low)?.into()
        }
        (exact, _) => exact.clone(),
    })
}

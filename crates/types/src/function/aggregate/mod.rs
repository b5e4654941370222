//! Aggregates. Each is a [`State`] for one group, which [`Grouped`] keeps for many.

mod collect;

use std::cmp::Ordering;
use std::ops::Range;

use super::Accumulator;
use super::registry::Registry;
use crate::column::Input;

use crate::scalar::{float, integer};
use crate::{Column, ColumnBuilder, Interval, Numeric, Result, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    r.aggregate("count() int8", |_| Box::new(Count::default()));
    r.aggregate("count(any) int8", |_| Box::new(Count::default()));

    for (ty, sum) in [("int2", "int8"), ("int4", "int8"), ("int8", "numeric")] {
        r.aggregate(&format!("sum({ty}) {sum}"), |ty| grouped(ty, IntSum::sum));
        r.aggregate(&format!("avg({ty}) numeric"), |ty| grouped(ty, IntSum::average));
        r.aggregate(&format!("bit_and({ty}) {ty}"), |ty| {
            grouped(ty, |s: &Bits, _, _| Ok((!s.clear).into()))
        });
        r.aggregate(&format!("bit_xor({ty}) {ty}"), |ty| {
            grouped(ty, |s: &Bits, _, _| Ok(s.odd.into()))
        });
        r.aggregate(&format!("bit_or({ty}) {ty}"), |ty| {
            grouped(ty, |s: &Bits, _, _| Ok(s.set.into()))
        });
    }
    r.aggregate("sum(numeric) numeric", |ty| {
        grouped(ty, |s: &NumericSum, _, _| Ok(s.0.clone().into()))
    });
    r.aggregate("avg(numeric) numeric", |ty| {
        grouped(ty, |s: &NumericSum, n, _| Ok(s.0.div(&n.into())?.into()))
    });
    r.aggregate("sum(interval) interval", |ty| grouped(ty, |s: &IntervalSum, _, _| Ok(s.0.into())));
    r.aggregate("avg(interval) interval", |ty| {
        grouped(ty, |s: &IntervalSum, n, _| Ok(s.0.scale(|part| part / n as f64)?.into()))
    });
    for ty in ["float4", "float8"] {
        r.aggregate(&format!("sum({ty}) {ty}"), |ty| {
            grouped(ty, |s: &FloatSum, _, _| Ok(s.0.into()))
        });
        r.aggregate(&format!("avg({ty}) float8"), |ty| {
            grouped(ty, |s: &FloatMoments, n, _| Ok((s.sum / n as f64).into()))
        });
    }

    register_spread::<true, false>(r, "var_samp variance");
    register_spread::<false, false>(r, "var_pop");
    register_spread::<true, true>(r, "stddev_samp stddev");
    register_spread::<false, true>(r, "stddev_pop");

    let ordered = "int2 int4 int8 float4 float8 numeric oid text bpchar date time timestamp timestamptz interval anyarray";
    for ty in ordered.split(' ') {
        r.aggregate(&format!("min({ty}) {ty}"), |ty| grouped(ty, Extreme::<false>::value));
        r.aggregate(&format!("max({ty}) {ty}"), |ty| grouped(ty, Extreme::<true>::value));
    }
    r.aggregate("bool_and every(bool) bool", |ty| grouped(ty, Extreme::<false>::value));
    r.aggregate("bool_or(bool) bool", |ty| grouped(ty, Extreme::<true>::value));

    collect::register(r);
}

fn register_spread<const SAMPLE: bool, const ROOT: bool>(r: &mut Registry, names: &str) {
    for ty in ["int2", "int4", "int8", "numeric"] {
        r.aggregate(&format!("{names}({ty}) numeric"), |ty| {
            grouped(ty, ExactMoments::spread::<SAMPLE, ROOT>)
        });
    }
    for ty in ["float4", "float8"] {
        r.aggregate(&format!("{names}({ty}) float8"), |ty| {
            grouped(ty, FloatMoments::spread::<SAMPLE, ROOT>)
        });
    }
}

#[derive(Default)]
struct Count(Vec<i64>);

impl Accumulator for Count {
    fn update(&mut self, arguments: &[Column], groups: &[u32], group_count: usize) -> Result<()> {
        self.0.resize(group_count, 0);
        let nullable = arguments.first().filter(|column| column.has_nulls());
        for (row, &group) in groups.iter().enumerate() {
            self.0[group as usize] +=
                i64::from(!nullable.is_some_and(|column| column.is_null(row)));
        }
        Ok(())
    }

    fn finish(&self, groups: Range<usize>) -> Result<Column> {
        let counts = groups.map(|group| ValueRef::Int(self.0.get(group).copied().unwrap_or(0)));
        Ok(Column::from_values(Type::Int8, counts))
    }

    fn byte_size(&self) -> usize {
        self.0.capacity() * size_of::<i64>()
    }
}

/// Where a value came from, for the states that need more than the value.
struct Row<'a> {
    arguments: &'a [Column],
    index: usize,
    /// How many values the state has been given, with this one.
    count: i64,
}

/// What is kept for one group.
trait State: Default + Send + 'static {
    type Item<'a>: Input<'a>;
    /// Whether it also sees the rows whose first argument is NULL.
    const TAKES_NULLS: bool = false;

    fn add(&mut self, item: Self::Item<'_>, row: Row) -> Result<()>;

    fn heap_size(&self) -> usize {
        0
    }
}

/// Gives the result from a state, its count of values, which is not zero, and the result's type.
type Finish<S> = fn(&S, i64, Type) -> Result<Value>;

struct Grouped<S> {
    states: Vec<(S, i64)>,
    heap: usize,
    result: Type,
    finish: Finish<S>,
}

fn grouped<S: State>(result: Type, finish: Finish<S>) -> Box<dyn Accumulator> {
    Box::new(Grouped { states: Vec::new(), heap: 0, result, finish })
}

impl<S: State> Accumulator for Grouped<S> {
    fn update(&mut self, arguments: &[Column], groups: &[u32], group_count: usize) -> Result<()> {
        self.states.resize_with(group_count, Default::default);
        let column = &arguments[0];
        let (read, has_nulls) = (S::Item::reader(column), !S::TAKES_NULLS && column.has_nulls());
        for (index, &group) in groups.iter().enumerate() {
            if has_nulls && column.is_null(index) {
                continue;
            }
            let (state, count) = &mut self.states[group as usize];
            *count += 1;
            let before = state.heap_size();
            state.add(read(index), Row { arguments, index, count: *count })?;
            self.heap = self.heap + state.heap_size() - before;
        }
        Ok(())
    }

    fn finish(&self, groups: Range<usize>) -> Result<Column> {
        let mut results = ColumnBuilder::new(self.result, groups.len());
        for group in groups {
            match self.states.get(group) {
                None | Some((_, 0)) => results.push_null(),
                Some((state, count)) => {
                    results.push((self.finish)(state, *count, self.result)?.as_ref())
                }
            }
        }
        Ok(results.finish())
    }

    fn byte_size(&self) -> usize {
        self.states.capacity() * size_of::<(S, i64)>() + self.heap
    }
}

#[derive(Default)]
struct IntSum(i128);

impl State for IntSum {
    type Item<'a> = i64;

    fn add(&mut self, item: i64, _: Row) -> Result<()> {
        self.0 += i128::from(item);
        Ok(())
    }
}

impl IntSum {
    fn sum(&self, _: i64, ty: Type) -> Result<Value> {
        Ok(match ty {
            Type::Numeric => Numeric::small(self.0, 0).into(),
            _ => integer::check(ty, self.0.try_into().ok())?.into(),
        })
    }

    fn average(&self, count: i64, _: Type) -> Result<Value> {
        Ok(Numeric::small(self.0, 0).map(|sum| sum.div(&count.into())).transpose()?.into())
    }
}

/// The bits that some value has set, that some value has clear, and that an odd number have set.
#[derive(Default)]
struct Bits {
    set: i64,
    clear: i64,
    odd: i64,
}

impl State for Bits {
    type Item<'a> = i64;

    fn add(&mut self, item: i64, _: Row) -> Result<()> {
        self.set |= item;
        self.clear |= !item;
        self.odd ^= item;
        Ok(())
    }
}

#[derive(Default)]
struct NumericSum(Numeric);

impl State for NumericSum {
    type Item<'a> = &'a Numeric;

    #[inline]
    fn add(&mut self, item: &Numeric, _: Row) -> Result<()> {
        self.0 = self.0.add(item)?;
        Ok(())
    }

    fn heap_size(&self) -> usize {
        self.0.heap_size()
    }
}

#[derive(Default)]
struct IntervalSum(Interval);

impl State for IntervalSum {
    type Item<'a> = Interval;

    fn add(&mut self, item: Interval, _: Row) -> Result<()> {
        self.0 = self.0.add(item)?;
        Ok(())
    }
}

#[derive(Default)]
struct FloatSum(f64);

impl State for FloatSum {
    type Item<'a> = f64;

    fn add(&mut self, item: f64, row: Row) -> Result<()> {
        self.0 =
            if row.count == 1 { item } else { float::add(row.arguments[0].ty(), self.0, item)? };
        Ok(())
    }
}

/// The sum, and the sum of squared distances from the mean by the Youngs-Cramer method, which
/// PostgreSQL also uses and which decides the last digits.
#[derive(Default)]
struct FloatMoments {
    sum: f64,
    squares: f64,
}

impl State for FloatMoments {
    type Item<'a> = f64;

    fn add(&mut self, item: f64, row: Row) -> Result<()> {
        let count = row.count as f64;
        self.sum = float::add(Type::Float8, self.sum, item)?;
        if !self.sum.is_finite() {
            self.squares = f64::NAN;
        } else if row.count > 1 {
            let distance = item * count - self.sum;
            let squares = self.squares + distance * distance / (count * (count - 1.0));
            self.squares = float::check(Type::Float8, squares, false, true)?;
        }
        Ok(())
    }
}

impl FloatMoments {
    fn spread<const SAMPLE: bool, const ROOT: bool>(&self, count: i64, _: Type) -> Result<Value> {
        let freedom = count - i64::from(SAMPLE);
        let variance = self.squares / freedom as f64;
        Ok((freedom > 0).then(|| if ROOT { variance.sqrt() } else { variance }).into())
    }
}

#[derive(Default)]
struct ExactMoments {
    sum: Numeric,
    squares: Numeric,
}

impl State for ExactMoments {
    type Item<'a> = ValueRef<'a>;

    fn add(&mut self, item: ValueRef, _: Row) -> Result<()> {
        let item =
            item.as_numeric().cloned().or(item.as_int().map(Numeric::from)).unwrap_or_default();
        self.sum = self.sum.add(&item)?;
        self.squares = self.squares.add(&item.mul(&item)?)?;
        Ok(())
    }

    fn heap_size(&self) -> usize {
        self.sum.heap_size() + self.squares.heap_size()
    }
}

impl ExactMoments {
    fn spread<const SAMPLE: bool, const ROOT: bool>(&self, count: i64, _: Type) -> Result<Value> {
        let freedom = count - i64::from(SAMPLE);
        if freedom == 0 {
            return Ok(Value::Null);
        }
        let count = Numeric::from(count);
        let numerator = count.mul(&self.squares)?.sub(&self.sum.mul(&self.sum)?)?;
        if numerator.is_zero() {
            return Ok(Numeric::ZERO.into());
        }
        let variance = numerator.div(&count.mul(&freedom.into())?)?;
        Ok(if ROOT { variance.sqrt_to(variance.scale())? } else { variance }.into())
    }
}

#[derive(Default)]
struct Extreme<const MAX: bool>(Value);

impl<const MAX: bool> State for Extreme<MAX> {
    type Item<'a> = ValueRef<'a>;

    #[inline]
    fn add(&mut self, item: ValueRef, row: Row) -> Result<()> {
        let ty = row.arguments[0].ty();
        let order = if row.count == 1 {
            Ordering::Equal
        } else {
            ty.require_order()?.compare(item, self.0.as_ref())
        };
        // Equal values can differ in form. PostgreSQL keeps the first string but the last number.
        let replaces = if order.is_eq() { item.as_str().is_none() } else { order.is_gt() == MAX };
        if replaces || row.count == 1 {
            self.0 = item.to_value();
        }
        Ok(())
    }

    fn heap_size(&self) -> usize {
        self.0.heap_size()
    }
}

impl<const MAX: bool> Extreme<MAX> {
    fn value(&self, _: i64, _: Type) -> Result<Value> {
        Ok(self.0.clone())
    }
}

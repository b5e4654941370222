//! Aggregates. Each is a [`State`] for one group, which [`Grouped`] keeps for many.

mod collect;
mod ordered;
mod statistics;

use std::any::Any;
use std::cmp::Ordering;
use std::ops::Range;

use super::Accumulator;
use super::registry::Registry;
use crate::column::Input;
use crate::scalar::{float, integer};
use crate::{
    Column, ColumnBuilder, Context, Error, Interval, Numeric, Result, Type, Value, ValueRef,
};

pub fn register(r: &mut Registry) {
    r.aggregate("count() int8", |_| Box::new(Count::default()));
    r.aggregate("count(any) int8", |_| Box::new(Count::default()));
    r.aggregate("regr_count(float8, float8) int8", |_| Box::new(Count::default()));

    for (ty, sum) in [("int2", "int8"), ("int4", "int8"), ("int8", "numeric")] {
        r.aggregate(&format!("sum({ty}) {sum}"), |c| grouped(c, IntSum::sum));
        r.aggregate(&format!("avg({ty}) numeric"), |c| grouped(c, IntSum::average));
        r.aggregate(&format!("bit_and({ty}) {ty}"), |c| {
            grouped(c, |s: &Bits, _, _| Ok((!s.clear).into()))
        });
        r.aggregate(&format!("bit_xor({ty}) {ty}"), |c| {
            grouped(c, |s: &Bits, _, _| Ok(s.odd.into()))
        });
        r.aggregate(&format!("bit_or({ty}) {ty}"), |c| {
            grouped(c, |s: &Bits, _, _| Ok(s.set.into()))
        });
    }
    r.aggregate("sum(numeric) numeric", |c| {
        grouped(c, |s: &NumericSum, _, _| Ok(s.0.clone().into()))
    });
    r.aggregate("avg(numeric) numeric", |c| {
        grouped(c, |s: &NumericSum, n, _| Ok(s.0.div(&n.into())?.into()))
    });
    r.aggregate("sum(interval) interval", |c| grouped(c, |s: &IntervalSum, _, _| Ok(s.0.into())));
    r.aggregate("avg(interval) interval", |c| {
        grouped(c, |s: &IntervalSum, n, _| Ok(s.0.scale(|part| part / n as f64)?.into()))
    });
    for ty in ["float4", "float8"] {
        r.aggregate(&format!("sum({ty}) {ty}"), |c| {
            grouped(c, |s: &FloatSum, _, _| Ok(s.0.into()))
        });
    }

    let ordered = "int2 int4 int8 float4 float8 numeric oid text bpchar date time timestamp timestamptz timetz interval inet tid anyenum anyarray";
    for ty in ordered.split(' ') {
        r.aggregate(&format!("min({ty}) {ty}"), |c| grouped(c, Extreme::<false>::value));
        r.aggregate(&format!("max({ty}) {ty}"), |c| grouped(c, Extreme::<true>::value));
    }
    r.aggregate("bool_and every(bool) bool", |c| grouped(c, Extreme::<false>::value));
    r.aggregate("bool_or(bool) bool", |c| grouped(c, Extreme::<true>::value));

    collect::register(r);
    ordered::register(r);
    statistics::register(r);
}

/// Counts the rows in which no argument is NULL.
#[derive(Default)]
struct Count(Vec<i64>);

impl Accumulator for Count {
    fn update(&mut self, arguments: &[Column], groups: &[u32], group_count: usize) -> Result<()> {
        self.0.resize(group_count, 0);
        let has_nulls = arguments.iter().any(Column::has_nulls);
        for (row, &group) in groups.iter().enumerate() {
            self.0[group as usize] +=
                i64::from(!has_nulls || arguments.iter().all(|column| !column.is_null(row)));
        }
        Ok(())
    }

    fn merges(&self) -> bool {
        true
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        pairs: &[(u32, u32)],
        group_count: usize,
    ) -> Result<()> {
        self.0.resize(group_count, 0);
        let Count(counts) = same_kind(other)?;
        for &(into, from) in pairs {
            self.0[into as usize] += counts.get(from as usize).unwrap_or(&0);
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

fn same_kind<A: Accumulator>(other: &dyn Accumulator) -> Result<&A> {
    (other as &dyn Any)
        .downcast_ref()
        .ok_or_else(|| Error::internal("unlike aggregates are merged"))
}

/// Where a value came from, for the states that need more than the value.
struct Row<'a> {
    arguments: &'a [Column],
    index: usize,
    /// How many values the state has been given, with this one.
    count: i64,
    context: &'a Context,
}

/// What is kept for one group.
trait State: Default + Send + 'static {
    type Item<'a>: Input<'a>;
    /// Whether it also sees the rows whose first argument is NULL.
    const TAKES_NULLS: bool = false;
    const MERGE: Option<Merge<Self>> = None;

    fn add(&mut self, item: Self::Item<'_>, row: Row) -> Result<()>;

    fn heap_size(&self) -> usize {
        0
    }
}

/// Adds to a state one of later rows, which is not empty. It is told the result's type.
type Merge<S> = fn(&mut S, &S, Type) -> Result<()>;

/// Gives the result from a state, its count of values, which is not zero, and the result's type.
type Finish<S> = fn(&S, i64, Type) -> Result<Value>;

struct Grouped<S> {
    states: Vec<(S, i64)>,
    heap: usize,
    result: Type,
    context: Context,
    finish: Finish<S>,
}

/// What an accumulator starts from.
pub struct Start {
    pub result: Type,
    pub context: Context,
}

fn grouped<S: State>(Start { result, context }: Start, finish: Finish<S>) -> Box<dyn Accumulator> {
    Box::new(Grouped { states: Vec::new(), heap: 0, result, context, finish })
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
            state.add(
                read(index),
                Row { arguments, index, count: *count, context: &self.context },
            )?;
            self.heap = self.heap + state.heap_size() - before;
        }
        Ok(())
    }

    fn merges(&self) -> bool {
        S::MERGE.is_some()
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        pairs: &[(u32, u32)],
        group_count: usize,
    ) -> Result<()> {
        let merge = S::MERGE.ok_or_else(|| Error::internal("this aggregate cannot be merged"))?;
        self.states.resize_with(group_count, Default::default);
        let other: &Self = same_kind(other)?;
        for &(into, from) in pairs {
            if let Some((later, more @ 1..)) = other.states.get(from as usize) {
                let (state, count) = &mut self.states[into as usize];
                *count += more;
                let before = state.heap_size();
                merge(state, later, self.result)?;
                self.heap = self.heap + state.heap_size() - before;
            }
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
    const MERGE: Option<Merge<Self>> = Some(|sum, later, _| {
        sum.0 += later.0;
        Ok(())
    });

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
    const MERGE: Option<Merge<Self>> = Some(|a, b, _| {
        *a = Bits { set: a.set | b.set, clear: a.clear | b.clear, odd: a.odd ^ b.odd };
        Ok(())
    });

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
    const MERGE: Option<Merge<Self>> =
        Some(|sum, later, _| sum.0.add(&later.0).map(|total| sum.0 = total));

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
    const MERGE: Option<Merge<Self>> =
        Some(|sum, later, _| sum.0.add(later.0).map(|total| sum.0 = total));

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

#[derive(Default)]
struct Extreme<const MAX: bool>(Value);

impl<const MAX: bool> State for Extreme<MAX> {
    type Item<'a> = ValueRef<'a>;
    const MERGE: Option<Merge<Self>> = Some(|best, later, ty| best.consider(later.0.as_ref(), ty));

    #[inline]
    fn add(&mut self, item: ValueRef, row: Row) -> Result<()> {
        self.consider(item, row.arguments[0].ty())
    }

    fn heap_size(&self) -> usize {
        self.0.heap_size()
    }
}

impl<const MAX: bool> Extreme<MAX> {
    #[inline]
    fn consider(&mut self, item: ValueRef, ty: Type) -> Result<()> {
        let replaces = self.0.is_null()
            || match ty.require_order()?.compare(item, self.0.as_ref()) {
                // Equal values can differ in form. PostgreSQL keeps the first string but the last number.
                Ordering::Equal => item.as_str().is_none(),
                order => order.is_gt() == MAX,
            };
        if replaces {
            self.0 = item.to_value();
        }
        Ok(())
    }

    fn value(&self, _: i64, _: Type) -> Result<Value> {
        Ok(self.0.clone())
    }
}

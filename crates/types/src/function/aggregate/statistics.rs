//! Means of floats, spreads, and regressions of one variable on another.

use super::{Merge, Row, State, grouped};
use crate::function::registry::Registry;
use crate::scalar::float;
use crate::{Numeric, Result, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    for ty in ["float4", "float8"] {
        r.aggregate(&format!("avg({ty}) float8"), |c| {
            grouped(c, |s: &FloatMoments, n, _| Ok((s.sum / n as f64).into()))
        });
    }
    register_spread::<true, false>(r, "var_samp variance");
    register_spread::<false, false>(r, "var_pop");
    register_spread::<true, true>(r, "stddev_samp stddev");
    register_spread::<false, true>(r, "stddev_pop");

    macro_rules! regressions {
        ($($name:literal: |$s:ident, $n:pat_param| $result:expr;)+) => {$(
            r.aggregate(concat!($name, "(float8, float8) float8"), |c| {
                grouped(c, |$s: &Regression, _, _| {
                    let $n = $s.count as f64;
                    Ok($result.filter(|_| $s.count > 0).into())
                })
            });
        )+};
    }
    regressions! {
        "regr_avgx": |s, n| Some(s.x.sum / n);
        "regr_avgy": |s, n| Some(s.y.sum / n);
        "regr_sxx": |s, _| Some(s.x.squares);
        "regr_syy": |s, _| Some(s.y.squares);
        "regr_sxy": |s, _| Some(s.products);
        "covar_pop": |s, n| Some(s.products / n);
        "covar_samp": |s, n| (n > 1.0).then(|| s.products / (n - 1.0));
        "regr_slope": |s, _| s.spread_of_x().map(|xx| s.products / xx);
        "regr_intercept": |s, n| s.spread_of_x().map(|xx| (s.y.sum - s.x.sum * s.products / xx) / n);
        "corr": |s, _| {
            let xx = s.spread_of_x().filter(|_| s.y.squares != 0.0);
            xx.map(|xx| s.products / (xx * s.y.squares).sqrt())
        };
        "regr_r2": |s, _| s.spread_of_x().map(|xx| match s.y.squares {
            0.0 => 1.0,
            yy => s.products * s.products / (xx * yy),
        });
    }
}

fn register_spread<const SAMPLE: bool, const ROOT: bool>(r: &mut Registry, names: &str) {
    for ty in ["int2", "int4", "int8", "numeric"] {
        r.aggregate(&format!("{names}({ty}) numeric"), |c| {
            grouped(c, ExactMoments::spread::<SAMPLE, ROOT>)
        });
    }
    for ty in ["float4", "float8"] {
        r.aggregate(&format!("{names}({ty}) float8"), |c| {
            grouped(c, FloatMoments::spread::<SAMPLE, ROOT>)
        });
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
        self.include(item, row.count as f64, |square, pairs| square / pairs)
    }
}

impl FloatMoments {
    /// A regression divides by way of the reciprocal, which rounds differently.
    fn include(&mut self, item: f64, count: f64, divide: fn(f64, f64) -> f64) -> Result<()> {
        self.sum = float::add(Type::Float8, self.sum, item)?;
        if !self.sum.is_finite() {
            self.squares = f64::NAN;
        } else if count > 1.0 {
            let distance = item * count - self.sum;
            let squares = self.squares + divide(distance * distance, count * (count - 1.0));
            self.squares = float::check(Type::Float8, squares, false, true)?;
        }
        Ok(())
    }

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
    const MERGE: Option<Merge<Self>> = Some(|a, b, _| {
        *a = ExactMoments { sum: a.sum.add(&b.sum)?, squares: a.squares.add(&b.squares)? };
        Ok(())
    });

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

/// The moments of the rows that have both variables.
#[derive(Default)]
struct Regression {
    count: i64,
    x: FloatMoments,
    y: FloatMoments,
    /// The sum of the products of the distances from the two means.
    products: f64,
}

impl State for Regression {
    type Item<'a> = f64;

    fn add(&mut self, y: f64, row: Row) -> Result<()> {
        let Some(x) = row.arguments[1].get(row.index).as_float() else { return Ok(()) };
        self.count += 1;
        let count = self.count as f64;
        let divide = |product, pairs: f64| product * pairs.recip();
        self.x.include(x, count, divide)?;
        self.y.include(y, count, divide)?;
        if !self.x.sum.is_finite() || !self.y.sum.is_finite() {
            self.products = f64::NAN;
        } else if count > 1.0 {
            let product = (x * count - self.x.sum) * (y * count - self.y.sum);
            let products = self.products + divide(product, count * (count - 1.0));
            self.products = float::check(Type::Float8, products, false, true)?;
        }
        Ok(())
    }
}

impl Regression {
    /// `None` for a vertical line.
    fn spread_of_x(&self) -> Option<f64> {
        (self.x.squares != 0.0).then_some(self.x.squares)
    }
}

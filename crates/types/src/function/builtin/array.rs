//! Array operators and functions.

use std::collections::HashSet;

use super::string::split;
use crate::function::registry::Registry;
use crate::function::{Call, SetCall, Values, listed};
use crate::key::{self, SortOrder};
use crate::scalar::array::{Array, Dimension, check_count, volume};
use crate::scalar::text;
use crate::{Column, Error, Result, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    r.scalar("cardinality(anyarray) int4", |c| {
        c.each(|row| Ok(array(c, 0, row).elements.len() as i64))
    });
    r.scalar("array_ndims(anyarray) int4", |c| {
        c.each(|row| Ok(shape(c, row).map(|a| a.dimensions.len() as i64)))
    });
    r.scalar("array_dims(anyarray) text", |c| c.each(|row| Ok(shape(c, row).map(|a| a.bounds()))));
    r.scalar("array_length(anyarray, int4) int4", |c| measure(c, |dimension| dimension.len as i64));
    r.scalar("array_lower(anyarray, int4) int4", |c| measure(c, |dimension| dimension.lower));
    r.scalar("array_upper(anyarray, int4) int4", |c| measure(c, Dimension::upper));

    let (list, item) = ("anycompatiblearray", "anycompatible");
    r.scalar(&format!("array_append ||({list}, {item}) {list}"), |c| insert(c, 0)).lenient();
    r.scalar(&format!("array_prepend ||({item}, {list}) {list}"), |c| insert(c, 1)).lenient();
    r.scalar(&format!("array_cat ||({list}, {list}) {list}"), concatenate).lenient();
    for start in ["", ", int4"] {
        r.scalar(&format!("array_position({list}, {item}{start}) int4"), position).lenient();
    }
    r.scalar(&format!("array_positions({list}, {item}) _int4"), |c| {
        search(c, |array, is_match, _| {
            let positions = (array.dimensions.first().map_or(1, |dimension| dimension.lower)..)
                .zip(flat(&array, "searching")?);
            Ok(Array::collect(
                Type::Int4,
                positions.filter(|(_, element)| is_match(element)).map(|(at, _)| at),
            )?
            .into())
        })
    })
    .lenient();
    r.scalar(&format!("array_remove({list}, {item}) {list}"), |c| {
        search(c, |mut array, is_match, _| {
            flat(&array, "removing elements")?;
            array.elements.retain(|element| !is_match(element));
            Ok(relisted(array).encode(c.result.base())?.into())
        })
    })
    .lenient();
    r.scalar(&format!("array_replace({list}, {item}, {item}) {list}"), |c| {
        search(c, |array, is_match, row| {
            let replaced = array
                .try_map(|old| Ok(if is_match(&old) { c.arguments[2].value(row) } else { old }));
            Ok(replaced?.encode(c.result.base())?.into())
        })
    })
    .lenient();

    r.scalar("@>(anyarray, anyarray) bool", |c| look_up(c, 0, true));
    r.scalar("<@(anyarray, anyarray) bool", |c| look_up(c, 1, true));
    r.scalar("&&(anyarray, anyarray) bool", |c| look_up(c, 0, false));

    for null in ["", ", text"] {
        r.scalar(&format!("array_to_string(anyarray, text{null}) text"), join).stable().lenient();
        r.scalar(&format!("string_to_array(text, text{null}) _text"), split_string).lenient();
        r.set(&format!("string_to_table(text, text{null}) text"), |c| {
            let [delimiter, null] = [1, 2].map(|at| c.arguments.get(at).and_then(Value::as_str));
            listed(parts(c.text(0), delimiter, null).map(|part| Ok(part.into())))
        })
        .lenient();
    }
    r.scalar("array_fill(anynonarray, _int4) anyarray", fill).lenient();
    r.scalar("array_fill(anynonarray, _int4, _int4) anyarray", fill).lenient();
    r.scalar("trim_array(anyarray, int4) anyarray", trim);
    r.scalar(&format!("width_bucket({item}, {list}) int4"), bucket);
    r.set("unnest(anyarray) anyelement", |c| Ok(Box::new(c.array(0).elements.into_iter().map(Ok))));
    r.set("generate_subscripts(anyarray, int4) int4", subscripts);
    r.set("generate_subscripts(anyarray, int4, bool) int4", subscripts);
}

fn subscripts(c: &SetCall) -> Result<Values> {
    let dimensions = Array::dimensions_of(c.arguments[0].as_ref());
    let found = dimension(&dimensions, c.arguments[1].as_int().unwrap_or(0));
    let all = found.into_iter().flat_map(|d| d.lower..=d.upper()).map(|index| Ok(index.into()));
    let is_reversed = c.arguments.get(2) == Some(&Value::Bool(true));
    Ok(if is_reversed { Box::new(all.rev()) } else { Box::new(all) })
}

fn array(c: &Call, argument: usize, row: usize) -> Array {
    Array::of(c.ty(argument), c.arguments[argument].get(row))
}

/// The first argument, unless it is empty and so has no shape.
fn shape(c: &Call, row: usize) -> Option<Array> {
    Some(array(c, 0, row)).filter(|array| !array.elements.is_empty())
}

fn dimension(dimensions: &[Dimension], number: i64) -> Option<Dimension> {
    dimensions.get(usize::try_from(number - 1).ok()?).copied()
}

fn measure(c: &Call, read: fn(Dimension) -> i64) -> Result<Column> {
    c.map2(|array, number| Ok(dimension(&Array::dimensions_of(array), number).map(read)))
}

fn flat<'a>(array: &'a Array, action: &str) -> Result<&'a [Value]> {
    if array.dimensions.len() > 1 {
        return Err(Error::unsupported(format_args!("{action} in a multidimensional array")));
    }
    Ok(&array.elements)
}

/// Gives a list whose elements have changed its new length, and keeps its lower bound.
fn relisted(array: Array) -> Array {
    let lower = array.dimensions.first().map_or(1, |dimension| dimension.lower);
    Array { dimensions: vec![Dimension { lower, len: array.elements.len() }], ..array }
}

/// Adds one argument to the other, which is the array, on the side where it stands.
fn insert(c: &Call, list: usize) -> Result<Column> {
    c.each(|row| {
        let mut array = array(c, list, row);
        if array.dimensions.len() > 1 {
            bail!(DATA_EXCEPTION, "argument must be empty or one-dimensional array");
        }
        let at = if list == 0 { array.elements.len() } else { 0 };
        array.elements.insert(at, c.arguments[1 - list].value(row));
        relisted(array).encode(c.result.base())
    })
}

fn concatenate(c: &Call) -> Result<Column> {
    c.each(|row| {
        let (left, right) = (array(c, 0, row), array(c, 1, row));
        if right.elements.is_empty() && !c.arguments[0].is_null(row) {
            return Ok(c.arguments[0].value(row));
        }
        if left.elements.is_empty() {
            return Ok(c.arguments[1].value(row));
        }
        let (mut outer, inner) = match left.dimensions.len() >= right.dimensions.len() {
            true => (left.dimensions, right.dimensions),
            false => (right.dimensions, left.dimensions),
        };
        outer[0].len += match &outer[1..] {
            rows if *rows == inner[1..] => inner[0].len,
            rows if *rows == inner => 1,
            _ => bail!(ARRAY_SUBSCRIPT_ERROR, "cannot concatenate incompatible arrays"),
        };
        let elements = [left.elements, right.elements].concat();
        Ok(Array { dimensions: outer, elements }.encode(c.result.base())?.into())
    })
}

/// Runs a function of an array, a test for its second argument, and the row.
fn search(
    c: &Call,
    compute: impl Fn(Array, &dyn Fn(&Value) -> bool, usize) -> Result<Value>,
) -> Result<Column> {
    c.each(|row| {
        if c.arguments[0].is_null(row) {
            return Ok(Value::Null);
        }
        let (ty, wanted) = (c.ty(1).require_order()?, c.arguments[1].get(row));
        compute(array(c, 0, row), &|element| ty.compare(element.as_ref(), wanted).is_eq(), row)
    })
}

/// Whether the argument `outer` has all, or any, of the other's elements. NULL is never found.
fn look_up(c: &Call, outer: usize, all: bool) -> Result<Column> {
    c.each(|row| {
        let ty = c.ty(0).base().require_order()?;
        let key = |element: &Value| {
            let mut key = Vec::new();
            key::encode(ty, element.as_ref(), SortOrder::ASC, &mut key);
            key
        };
        let present: HashSet<_> =
            array(c, outer, row).elements.iter().filter(|e| !e.is_null()).map(key).collect();
        Ok(array(c, 1 - outer, row)
            .elements
            .iter()
            .any(|element| present.contains(&key(element)) != all)
            != all)
    })
}

fn join(c: &Call) -> Result<Column> {
    c.each(|row| {
        let Some(separator) = c.text(1, row).filter(|_| !c.arguments[0].is_null(row)) else {
            return Ok(None);
        };
        let text = |element: Value| match element.as_ref() {
            ValueRef::Null => c.text(2, row).map(str::to_owned),
            element => Some(c.ty(0).base().to_text(element, c.context)),
        };
        text::join(array(c, 0, row).elements.into_iter().filter_map(text), separator).map(Some)
    })
}

/// Splits at a delimiter or, without one, into characters. A part that equals `null` is NULL.
fn parts<'a>(
    text: &'a str,
    delimiter: Option<&'a str>,
    null: Option<&'a str>,
) -> impl Iterator<Item = Option<&'a str>> {
    let parts: Box<dyn Iterator<Item = &str>> = match delimiter {
        Some(delimiter) if !text.is_empty() => Box::new(split(text, delimiter)),
        _ => Box::new(text.split_inclusive(|_| true)),
    };
    parts.map(move |part| Some(part).filter(|&part| Some(part) != null))
}

fn split_string(c: &Call) -> Result<Column> {
    c.each(|row| {
        let split = |text| Array::collect(Type::Text, parts(text, c.text(1, row), c.text(2, row)));
        c.text(0, row).map(split).transpose()
    })
}

fn position(c: &Call) -> Result<Column> {
    search(c, |array, is_match, row| {
        let Some(first) = array.dimensions.first() else { return Ok(Value::Null) };
        let mut positions = (first.lower..).zip(flat(&array, "searching")?);
        let Some(start) =
            c.arguments.get(2).map_or(Some(first.lower), |start| start.get(row).as_int())
        else {
            bail!(NULL_VALUE_NOT_ALLOWED, "initial position must not be null");
        };
        Ok(positions
            .find(|(at, element)| *at >= start && is_match(element))
            .map(|(at, _)| at)
            .into())
    })
}

/// An array of one value, with the given lengths and perhaps lower bounds.
fn fill(c: &Call) -> Result<Column> {
    c.each(|row| {
        let numbers = |argument: usize| {
            let Array { dimensions, elements } = array(c, argument, row);
            if dimensions.len() > 1 {
                bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
            }
            let numbers = elements.iter().map(Value::as_int).collect::<Option<Vec<_>>>();
            let numbers = numbers.filter(|_| !c.arguments[argument].is_null(row));
            numbers.ok_or_else(|| {
                error!(NULL_VALUE_NOT_ALLOWED, "dimensions and bounds cannot be null")
            })
        };
        let lengths = numbers(1)?;
        let lowers = if c.arguments.len() > 2 { numbers(2)? } else { vec![1; lengths.len()] };
        if lowers.len() != lengths.len() {
            bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
        }
        // A negative length becomes one that is too large.
        let dimension = |(lower, len)| Dimension { lower, len: len as usize };
        let dimensions: Vec<_> = lowers.into_iter().zip(lengths).map(dimension).collect();
        check_count(volume(&dimensions))?;
        let elements = vec![c.arguments[0].value(row); volume(&dimensions)];
        Array { dimensions, elements }.encode(c.result.base())
    })
}

/// Drops the last elements, or the last rows of several dimensions.
fn trim(c: &Call) -> Result<Column> {
    c.map2(|array, dropped: i64| {
        let Array { mut dimensions, mut elements } = Array::of(c.result, array);
        let len = dimensions.first().map_or(0, |first| first.len);
        let Some(kept) = usize::try_from(dropped).ok().and_then(|dropped| len.checked_sub(dropped))
        else {
            bail!(ARRAY_SUBSCRIPT_ERROR, "number of elements to trim must be between 0 and {len}");
        };
        for (depth, dimension) in dimensions.iter_mut().enumerate() {
            *dimension = Dimension::from_one(if depth == 0 { kept } else { dimension.len });
        }
        elements.truncate(volume(&dimensions));
        Array { dimensions, elements }.encode(c.result.base())
    })
}

/// How many of the ascending thresholds a value has reached.
fn bucket(c: &Call) -> Result<Column> {
    c.map2(|value: ValueRef, thresholds| {
        let (ty, thresholds) = (c.ty(0).require_order()?, Array::of(c.ty(1), thresholds));
        if thresholds.dimensions.len() > 1 {
            bail!(ARRAY_SUBSCRIPT_ERROR, "thresholds must be one-dimensional array");
        }
        if thresholds.elements.iter().any(Value::is_null) {
            bail!(NULL_VALUE_NOT_ALLOWED, "thresholds array must not contain NULLs");
        }
        Ok(thresholds.elements.partition_point(|next| ty.compare(next.as_ref(), value).is_le())
            as i64)
    })
}

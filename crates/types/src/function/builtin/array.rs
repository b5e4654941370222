//! Array operators and functions.

use std::collections::HashSet;

use super::string::split;
use crate::function::registry::Registry;
use crate::function::{Call, SetCall, Values};
use crate::key::{self, SortOrder};
use crate::scalar::array::{Array, Dimension};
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
    r.scalar(&format!("array_position({list}, {item}) int4"), |c| {
        search(c, |array, is_match, _| {
            let found = flat(&array, "searching")?.iter().position(is_match);
            Ok(found.map(|at| array.dimensions[0].lower + at as i64).into())
        })
    })
    .lenient();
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
    }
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

fn split_string(c: &Call) -> Result<Column> {
    c.each(|row| {
        let Some(text) = c.text(0, row) else { return Ok(None) };
        let parts: &mut dyn Iterator<Item = &str> = match c.text(1, row) {
            Some(delimiter) if !text.is_empty() => &mut split(text, delimiter),
            _ => &mut text.split_inclusive(|_| true),
        };
        let null = c.text(2, row);
        Array::collect(Type::Text, parts.map(|part| Some(part).filter(|&part| Some(part) != null)))
            .map(Some)
    })
}

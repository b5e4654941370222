//! Assignment through subscripts: `a[1] = x`, `a[1:2] = y` and `j['key'] = z`.

use super::json::{position, step_index};
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::array::{Array, Dimension, check_count, volume};
use crate::scalar::json::{self, Node};
use crate::scalar::text::check_size;
use crate::{Column, Error, Result, Type, Value};

pub fn register(r: &mut Registry) {
    r.scalar("array_set_element(anyarray, _int4, anyelement) anyarray", set_element).lenient();
    // Each dimension has two bounds. An omitted one is the extreme `int4`.
    r.scalar("array_set_slice(anyarray, _int4, anyarray) anyarray", set_slice).lenient();
    // The last argument is what a NULL document counts as.
    r.scalar("jsonb_set_element(jsonb, _text, jsonb, jsonb) jsonb", set_in_document).lenient();
}

fn argument(c: &Call, at: usize, row: usize) -> Array {
    Array::of(c.ty(at), c.arguments[at].get(row))
}

fn subscripts(c: &Call, row: usize) -> Result<Vec<Value>> {
    let subscripts = argument(c, 1, row).elements;
    if subscripts.iter().any(Value::is_null) {
        bail!(NULL_VALUE_NOT_ALLOWED, "subscript in assignment must not be null");
    }
    Ok(subscripts)
}

fn wrong_count() -> Error {
    error!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts")
}

fn set_element(c: &Call) -> Result<Column> {
    c.each(|row| {
        let (array, subscripts) = (argument(c, 0, row), subscripts(c, row)?);
        let region: Vec<_> = subscripts
            .iter()
            .filter_map(Value::as_int)
            .map(|lower| Dimension { lower, len: 1 })
            .collect();
        overwrite(array, &region, vec![c.arguments[2].value(row)])?.encode(c.result.base())
    })
}

fn set_slice(c: &Call) -> Result<Column> {
    c.each(|row| {
        let (array, bounds) = (argument(c, 0, row), subscripts(c, row)?);
        if c.arguments[2].is_null(row) {
            return array.encode(c.result.base());
        }
        let bounds: Vec<_> = bounds.iter().filter_map(Value::as_int).collect();
        let mut region = Vec::new();
        for (i, &[lower, upper]) in bounds.as_chunks().0.iter().enumerate() {
            let whole = array.dimensions.get(i);
            let given = |bound: i64, omitted: i32| Some(bound).filter(|&n| n != i64::from(omitted));
            let lower = given(lower, i32::MIN).or(whole.map(|whole| whole.lower));
            let upper = given(upper, i32::MAX).or(whole.map(|whole| whole.upper()));
            let Some((lower, upper)) = lower.zip(upper) else {
                bail!(ARRAY_SUBSCRIPT_ERROR, "array slice subscript must provide both boundaries");
            };
            if upper < lower {
                bail!(ARRAY_SUBSCRIPT_ERROR, "upper bound cannot be less than lower bound");
            }
            region.push(Dimension { lower, len: (upper - lower + 1) as usize });
        }
        region.extend(array.dimensions.iter().skip(region.len()));
        overwrite(array, &region, argument(c, 2, row).elements)?.encode(c.result.base())
    })
}

/// Fills a region with the first of the values. An empty array, or one of one dimension, grows.
fn overwrite(mut array: Array, region: &[Dimension], mut values: Vec<Value>) -> Result<Array> {
    if values.len() < volume(region) {
        bail!(ARRAY_SUBSCRIPT_ERROR, "source array too small");
    }
    values.truncate(volume(region));
    match (&mut array.dimensions[..], region) {
        ([], _) => return Ok(Array { dimensions: region.to_vec(), elements: values }),
        (whole, _) if whole.len() != region.len() => return Err(wrong_count()),
        ([whole], [part]) => {
            let lower = whole.lower.min(part.lower);
            let len = (whole.upper().max(part.upper()) - lower + 1) as usize;
            check_count(len)?;
            array.elements.splice(..0, vec![Value::Null; (whole.lower - lower) as usize]);
            array.elements.resize(len, Value::Null);
            *whole = Dimension { lower, len };
        }
        _ => {}
    }
    let mut offsets = vec![0];
    for (whole, part) in array.dimensions.iter().zip(region) {
        if part.lower < whole.lower || part.upper() > whole.upper() {
            bail!(ARRAY_SUBSCRIPT_ERROR, "array subscript out of range");
        }
        let first = |outer: usize| outer * whole.len + (part.lower - whole.lower) as usize;
        offsets =
            offsets.into_iter().flat_map(|outer| first(outer)..first(outer) + part.len).collect();
    }
    offsets.into_iter().zip(values).for_each(|(offset, value)| array.elements[offset] = value);
    Ok(array)
}

fn set_in_document(c: &Call) -> Result<Column> {
    c.each(|row| {
        let path = subscripts(c, row)?;
        let path: Vec<_> = path.iter().filter_map(Value::as_str).collect();
        json::descend(path.len().saturating_sub(1))?;
        let (document, new) = (c.text(0, row).or(c.text(3, row)), c.text(2, row).unwrap_or("null"));
        // Parsing again checks the depth of the result.
        json::parse(Type::Jsonb, &set_at(document, &path, new)?)
    })
}

/// Makes the containers that are missing on the way, and pads arrays with nulls.
fn set_at(document: Option<&str>, path: &[&str], new: &str) -> Result<String> {
    let Some((&step, rest)) = path.split_first() else { return Ok(new.to_owned()) };
    let empty = if step_index(step).is_some() { "[]" } else { "{}" };
    match Node::open(document.unwrap_or(empty))? {
        Node::Object(mut members) => {
            let old =
                members.iter().position(|(key, _)| key == step).map(|at| members.remove(at).1);
            let value = set_at(old, rest, new)?;
            members.push((step.to_owned(), &value));
            Ok(json::object(members))
        }
        Node::Array(mut items) => {
            let index = step_index(step).ok_or_else(|| {
                error!(INVALID_TEXT_REPRESENTATION, "path element is not an integer: \"{step}\"")
            })?;
            let at = match position(index, items.len()) {
                None if index < 0 && document.is_some() => {
                    bail!(INVALID_PARAMETER_VALUE, "path element is out of range: {index}")
                }
                at => at.unwrap_or(index.max(0) as usize),
            };
            check_size(at * size_of::<&str>())?;
            let value = set_at(items.get(at).copied(), rest, new)?;
            items.resize(items.len().max(at + 1), "null");
            items[at] = &value;
            Ok(json::array(items))
        }
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot replace existing key"),
    }
}

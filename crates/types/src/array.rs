//! The array expressions that have syntax of their own, over whole columns.

use crate::column::map_rows;
use crate::scalar::array::{Array, Dimension};
use crate::scalar::internal::as_vector;
use crate::{Column, Comparison, Context, Function, Result, Type, Value, ValueRef};

/// One value of an array or vector type, with one dimension.
pub fn list(ty: Type, values: impl IntoIterator<Item = impl Into<Value>>) -> Result<Value> {
    let elements = values.into_iter().map(Into::into).collect();
    let array = if ty.is_vector() { as_vector(elements) } else { Array::list(elements) };
    Ok(array.encode(ty.base())?.into())
}

/// `ARRAY[...]` of type `ty`. The items all have its element type, or all have `ty` itself.
pub fn construct(ty: Type, items: &[Column], rows: usize) -> Result<Column> {
    ty.require_existence()?;
    let uniform = items.iter().all(|item| item.as_constant().is_some());
    map_rows(ty, rows, &[], uniform, |row| {
        if items.first().is_some_and(|item| item.ty() == ty) {
            Array::stack(items.iter().map(|item| Array::of(ty, item.get(row))))?.encode(ty.base())
        } else {
            Array::collect(ty.base(), items.iter().map(|item| item.value(row)))
        }
    })
}

/// `arrays[i][j]`, with integer subscripts. It is NULL outside the bounds.
pub fn subscript(arrays: &Column, subscripts: &[Column]) -> Result<Column> {
    map_rows(arrays.ty().base(), arrays.len(), subscripts, false, |row| {
        let array = Array::of(arrays.ty(), arrays.get(row));
        let step = |offset: usize, (dimension, index): (&Dimension, &Column)| {
            let index = usize::try_from(index.get(row).as_int()? - dimension.lower).ok()?;
            (index < dimension.len).then_some(offset * dimension.len + index)
        };
        let offset = array.dimensions.iter().zip(subscripts).try_fold(0, step);
        let offset = offset.filter(|_| array.dimensions.len() == subscripts.len());
        Ok(offset.and_then(|offset| array.elements.get(offset)).cloned())
    })
}

/// `arrays[lower:upper][lower:upper]`, with the bounds in that order. An omitted bound is the
/// extreme `int4`.
pub fn slice(arrays: &Column, bounds: &[Column]) -> Result<Column> {
    let (ty, strict) = (arrays.ty(), [std::slice::from_ref(arrays), bounds].concat());
    map_rows(ty.base().array_of(), arrays.len(), &strict, false, |row| {
        let Array { mut dimensions, mut elements } = Array::of(ty, arrays.get(row));
        if bounds.len() > 2 * dimensions.len() {
            elements.clear();
        }
        for (depth, [lower, upper]) in (0..dimensions.len()).zip(bounds.as_chunks().0) {
            let Dimension { lower: first, len } = dimensions[depth];
            let offset = |bound: &Column, past: i64| {
                (bound.get(row).as_int().unwrap_or(0) - first + past).clamp(0, len as i64) as usize
            };
            let kept = offset(lower, 0)..offset(upper, 1);
            let stride: usize = dimensions[depth + 1..].iter().map(|inner| inner.len).product();
            let mut indexes = (0..).map(|at| at / stride % len);
            elements.retain(|_| indexes.next().is_some_and(|index| kept.contains(&index)));
            dimensions[depth].len = kept.len();
        }
        dimensions.iter_mut().for_each(|dimension| dimension.lower = 1);
        Array { dimensions, elements }.encode(ty.base())
    })
}

/// The elements of one array, such as the keys that `= ANY` looks up in an index. NULL has none.
pub fn elements(ty: Type, array: ValueRef) -> Column {
    Column::from_values(ty.base(), Array::of(ty, array).elements.iter().map(Value::as_ref))
}

/// Whether it is `= ANY` or `<> ALL`, which can search an array that many rows share.
pub fn tests_membership(operator: &Function, all: bool) -> bool {
    // Comparing records can fail.
    operator.comparison() == Some(if all { Comparison::Ne } else { Comparison::Eq })
        && operator.arguments()[1] != Type::Record
}

/// `values IN (sorted)`, where NULLs sort last.
pub fn among<T>(values: &Column, sorted: &[T], item: impl Fn(&T) -> ValueRef) -> Column {
    let has_null = sorted.last().is_some_and(|last| item(last).is_null());
    let search = |value| sorted.binary_search_by(|own| values.ty().compare(item(own), value));
    let outcomes = values.iter().map(|value| match search(value) {
        _ if value.is_null() && !sorted.is_empty() => ValueRef::Null,
        Ok(_) => ValueRef::Bool(true),
        Err(_) if has_null => ValueRef::Null,
        Err(_) => ValueRef::Bool(false),
    });
    Column::from_values(Type::Bool, outcomes)
}

/// `left operator ANY (arrays)`, or `ALL`. The operator's second argument is the element type.
pub fn quantify(
    operator: &Function,
    all: bool,
    left: &Column,
    arrays: &Column,
    context: &Context,
) -> Result<Column> {
    if let Some(array) = arrays.as_constant().filter(|array| !array.is_null())
        && left.len() > 1
        && tests_membership(operator, all)
    {
        let mut sorted = Array::of(arrays.ty(), array.as_ref()).elements;
        sorted.sort_unstable_by(|a, b| left.ty().compare(a.as_ref(), b.as_ref()));
        let found = among(left, &sorted, Value::as_ref);
        return Ok(if all { found.not() } else { found });
    }
    let shared = arrays.as_constant().map(|array| elements(arrays.ty(), array.as_ref()));
    map_rows(Type::Bool, left.len(), std::slice::from_ref(arrays), false, |row| {
        let right = shared.clone().unwrap_or_else(|| elements(arrays.ty(), arrays.get(row)));
        let len = right.len();
        let outcomes = operator.call(
            &[Column::constant(left.ty(), left.value(row), len), right],
            len,
            context,
        )?;
        let is_settled = outcomes.iter().any(|outcome| outcome == ValueRef::Bool(!all));
        Ok(if is_settled { Some(!all) } else { (!outcomes.has_nulls()).then_some(all) })
    })
}

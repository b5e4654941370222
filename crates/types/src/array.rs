//! The array expressions that have syntax of their own, over whole columns.

use crate::column::map_rows;
use crate::scalar::array::{Array, Dimension};
use crate::{Column, Context, Function, Result, Type, Value, ValueRef};

/// `ARRAY[...]` of type `ty`. The items all have its element type, or all have `ty` itself.
pub fn construct(ty: Type, items: &[Column], rows: usize) -> Result<Column> {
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

/// `arrays[lower:upper]` along the first dimension. An omitted bound is the extreme `int4`.
pub fn slice(arrays: &Column, lower: &Column, upper: &Column) -> Result<Column> {
    let (ty, strict) = (arrays.ty(), [arrays, lower, upper].map(Column::clone));
    map_rows(ty, arrays.len(), &strict, false, |row| {
        let Array { dimensions, elements } = Array::of(ty, arrays.get(row));
        let mut sliced = Array::default();
        if let Some(first) = dimensions.first() {
            let offset = |bound: &Column, past: i64| {
                (bound.get(row).as_int().unwrap_or(0) - first.lower + past)
                    .clamp(0, first.len as i64) as usize
            };
            let (kept, stride) = (offset(lower, 0)..offset(upper, 1), elements.len() / first.len);
            sliced.elements =
                elements.get(kept.start * stride..kept.end * stride).unwrap_or_default().to_vec();
            sliced.dimensions =
                dimensions.iter().map(|dimension| Dimension::from_one(dimension.len)).collect();
            sliced.dimensions[0].len = kept.len();
        }
        sliced.encode(ty.base())
    })
}

/// The elements of one array, such as the keys that `= ANY` looks up in an index. NULL has none.
pub fn elements(ty: Type, array: ValueRef) -> Column {
    Column::from_values(ty.base(), Array::of(ty, array).elements.iter().map(Value::as_ref))
}

/// `left operator ANY (arrays)`, or `ALL`. The operator's second argument is the element type.
pub fn quantify(
    operator: &Function,
    all: bool,
    left: &Column,
    arrays: &Column,
    context: &Context,
) -> Result<Column> {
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

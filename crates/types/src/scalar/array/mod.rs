//! Arrays. A value holds one as bytes, in the compact form that rows store.

mod forms;

use crate::encoding::value::{Reader, put_signed, put_unsigned, put_value};
use crate::key::{self, SortOrder};
use crate::scalar::text::check_size;
use crate::{Result, Type, Value, ValueRef};

const MAX_DIMENSIONS: usize = 6;
/// Bounds the memory that an array takes once it is decoded.
pub const MAX_ELEMENTS: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub lower: i64,
    pub len: usize,
}

impl Dimension {
    pub fn from_one(len: usize) -> Dimension {
        Dimension { lower: 1, len }
    }

    pub fn upper(self) -> i64 {
        self.lower + self.len as i64 - 1
    }
}

/// The elements are in row-major order. An array without any has no dimensions.
#[derive(Clone, Debug, Default)]
pub struct Array {
    pub dimensions: Vec<Dimension>,
    pub elements: Vec<Value>,
}

pub fn check_count(elements: usize) -> Result<()> {
    if elements > MAX_ELEMENTS {
        bail!(PROGRAM_LIMIT_EXCEEDED, "array size exceeds the maximum allowed ({MAX_ELEMENTS})");
    }
    Ok(())
}

pub fn check_depth(dimensions: usize) -> Result<()> {
    if dimensions > MAX_DIMENSIONS {
        bail!(
            PROGRAM_LIMIT_EXCEEDED,
            "number of array dimensions exceeds the maximum allowed ({MAX_DIMENSIONS})"
        );
    }
    Ok(())
}

/// The number of elements that these dimensions hold.
pub fn volume(dimensions: &[Dimension]) -> usize {
    let lengths = dimensions.iter().map(|dimension| dimension.len);
    lengths.reduce(usize::saturating_mul).unwrap_or(0)
}

impl Array {
    pub fn list(elements: Vec<Value>) -> Array {
        Array { dimensions: vec![Dimension::from_one(elements.len())], elements }
    }

    /// A one-dimensional array of at most [`MAX_ELEMENTS`], encoded.
    pub fn collect<T: Into<Value>>(
        element: Type,
        values: impl Iterator<Item = T>,
    ) -> Result<Vec<u8>> {
        Array::list(values.take(MAX_ELEMENTS + 1).map(Into::into).collect()).encode(element)
    }

    /// Makes arrays of one shape the rows of another. A missing one counts as empty.
    pub fn stack(rows: impl Iterator<Item = Array>) -> Result<Array> {
        let mut stacked = Array::list(Vec::new());
        for row in rows {
            if stacked.dimensions[0].len == 0 {
                stacked.dimensions.extend(&row.dimensions);
            } else if stacked.dimensions[1..] != row.dimensions {
                bail!(
                    ARRAY_SUBSCRIPT_ERROR,
                    "multidimensional arrays must have sub-arrays with matching dimensions"
                );
            }
            stacked.dimensions[0].len += 1;
            stacked.elements.extend(row.elements);
            check_count(stacked.elements.len())?;
        }
        Ok(stacked)
    }

    /// The dimensions, then each element after a byte that says whether it is there.
    pub fn encode(&self, element: Type) -> Result<Vec<u8>> {
        let dimensions = if self.elements.is_empty() { &[][..] } else { &self.dimensions };
        check_depth(dimensions.len())?;
        check_count(self.elements.len())?;
        let mut out = vec![dimensions.len() as u8];
        for dimension in dimensions {
            if i32::try_from(dimension.lower).and(i32::try_from(dimension.upper() + 1)).is_err() {
                bail!(
                    PROGRAM_LIMIT_EXCEEDED,
                    "array lower bound is too large: {}",
                    dimension.lower
                );
            }
            put_signed(dimension.lower, &mut out);
            put_unsigned(dimension.len as u64, &mut out);
        }
        for value in &self.elements {
            out.push((!value.is_null()).into());
            put_value(element.into(), value.as_ref(), &mut out);
            check_size(out.len())?;
        }
        Ok(out)
    }

    fn read_dimensions(reader: &mut Reader) -> Result<Vec<Dimension>> {
        let depth = reader.unsigned()? as usize;
        check_depth(depth)?;
        let dimension = |_| {
            let (lower, len) = (reader.signed()? as i32, reader.unsigned()? as u32);
            Ok(Dimension { lower: lower.into(), len: len.max(1) as usize })
        };
        (0..depth).map(dimension).collect()
    }

    pub fn dimensions_of(value: ValueRef) -> Vec<Dimension> {
        Array::read_dimensions(&mut Reader(value.as_bytes().unwrap_or_default()))
            .unwrap_or_default()
    }

    pub fn decode(element: Type, bytes: &[u8]) -> Result<Array> {
        let mut reader = Reader(bytes);
        let mut array =
            Array { dimensions: Array::read_dimensions(&mut reader)?, elements: Vec::new() };
        check_count(volume(&array.dimensions))?;
        for _ in 0..volume(&array.dimensions) {
            array.elements.push(match reader.unsigned()? {
                0 => Value::Null,
                _ => reader.value(element.into(), |value, _| value.to_value())?,
            });
        }
        Ok(array)
    }

    /// Opens a value of an array type, in which NULL counts as empty. Its bytes were either
    /// encoded here or checked when their row was decoded.
    pub fn of(ty: Type, value: ValueRef) -> Array {
        let decode =
            |bytes| Array::decode(ty.base(), bytes).expect("an array value is well formed");
        value.as_bytes().map(decode).unwrap_or_default()
    }

    pub fn try_map(mut self, mut convert: impl FnMut(Value) -> Result<Value>) -> Result<Array> {
        for element in &mut self.elements {
            *element = convert(std::mem::take(element))?;
        }
        Ok(self)
    }

    /// Visits the elements, each with the number of sub-arrays that open before it and close after it.
    pub fn nested(&self) -> impl Iterator<Item = (usize, &Value, usize)> {
        let boundaries = |index: usize| {
            let sizes = (0..self.dimensions.len()).map(|depth| volume(&self.dimensions[depth..]));
            sizes.filter(|&size| index.is_multiple_of(size)).count()
        };
        self.elements
            .iter()
            .enumerate()
            .map(move |(index, value)| (boundaries(index), value, boundaries(index + 1)))
    }

    /// Bytes in the order of arrays: by their elements, and then by their shapes.
    pub fn sort_key(&self, element: Type) -> Vec<u8> {
        let mut out = Vec::new();
        self.elements
            .iter()
            .for_each(|value| key::encode(element, value.as_ref(), SortOrder::ASC, &mut out));
        // No element's field starts with a zero.
        out.extend([0, self.dimensions.len() as u8]);
        self.dimensions
            .iter()
            .for_each(|dimension| key::encode_int(dimension.len as i64, &mut out));
        self.dimensions.iter().for_each(|dimension| key::encode_int(dimension.lower, &mut out));
        out
    }

    /// The bounds, as in `[1:2][0:3]`.
    pub fn bounds(&self) -> String {
        self.dimensions
            .iter()
            .map(|dimension| format!("[{}:{}]", dimension.lower, dimension.upper()))
            .collect()
    }
}

//! The expressions on records that have syntax of their own, over whole columns.

use crate::column::map_rows;
use crate::scalar::record::{self, Record};
use crate::{Column, Result, Type};

/// `ROW(...)`, or a whole row of a table.
pub fn construct(names: &[impl AsRef<str>], fields: &[Column], rows: usize) -> Result<Column> {
    let uniform = fields.iter().all(|field| field.as_constant().is_some());
    map_rows(Type::Record, rows, &[], uniform, |row| {
        let named = names.iter().zip(fields);
        record::encode(named.map(|(name, field)| (name.as_ref(), field.ty(), field.get(row))))
    })
}

/// One field of each record, which must have the type `ty`.
pub fn field(records: &Column, index: usize, ty: Type) -> Result<Column> {
    let uniform = records.as_constant().is_some();
    map_rows(ty, records.len(), std::slice::from_ref(records), uniform, |row| {
        match Record::of(records.get(row)).fields.into_iter().nth(index) {
            Some(field) if field.ty == ty => Ok(field.value),
            _ => bail!(DATATYPE_MISMATCH, "field {} of the record is not of type {ty}", index + 1),
        }
    })
}

/// `IS NULL` if `null`, which holds if all fields are NULL, or else `IS NOT NULL`, if none is.
pub fn test_nulls(records: &Column, null: bool) -> Column {
    records.test(|record| match record.is_null() {
        true => null,
        false => Record::of(record).fields.iter().all(|field| field.value.is_null() == null),
    })
}

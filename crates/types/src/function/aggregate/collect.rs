//! The aggregates that gather their input into a string, an array or a JSON document.

use super::{Row, State, grouped};
use crate::function::registry::Registry;
use crate::scalar::array::{Array, check_count};
use crate::scalar::json;
use crate::scalar::text::{check_size, check_text};
use crate::{Result, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    r.aggregate("string_agg(text, text) text", |c| grouped(c, Joined::value));
    r.aggregate("string_agg(bytea, bytea) bytea", |c| grouped(c, Joined::value));
    r.aggregate("array_agg(anynonarray) anyarray", |c| {
        grouped(c, |s: &Listed, _, ty| {
            Ok(Array::collect(ty.base(), s.values.iter().cloned())?.into())
        })
    });
    r.aggregate("array_agg(anyarray) anyarray", |c| grouped(c, Listed::stacked));
    for ty in ["json", "jsonb"] {
        r.aggregate(&format!("{ty}_agg(anyelement) {ty}"), |c| {
            grouped(c, |s: &Document, _, ty| Ok(json::parse(ty, &format!("[{}]", s.0))?.into()))
        });
        r.aggregate(&format!("{ty}_object_agg(any, any) {ty}"), |c| {
            grouped(c, |s: &Document, _, ty| Ok(json::parse(ty, &format!("{{ {} }}", s.0))?.into()))
        });
    }
}

#[derive(Default)]
struct Joined(Vec<u8>);

impl State for Joined {
    type Item<'a> = ValueRef<'a>;

    fn add(&mut self, item: ValueRef, row: Row) -> Result<()> {
        let ty = row.arguments[0].ty();
        if row.count > 1 {
            ty.write_binary(row.arguments[1].get(row.index), row.context, &mut self.0);
        }
        ty.write_binary(item, row.context, &mut self.0);
        check_size(self.0.len())
    }

    fn heap_size(&self) -> usize {
        self.0.capacity()
    }
}

impl Joined {
    fn value(&self, _: i64, ty: Type) -> Result<Value> {
        Ok(if ty == Type::Bytea { self.0[..].into() } else { check_text(&self.0)?.into() })
    }
}

#[derive(Default)]
struct Listed {
    values: Vec<Value>,
    heap: usize,
}

impl State for Listed {
    type Item<'a> = ValueRef<'a>;
    const TAKES_NULLS: bool = true;

    fn add(&mut self, item: ValueRef, _: Row) -> Result<()> {
        let value = item.to_value();
        self.heap += value.heap_size();
        self.values.push(value);
        check_count(self.values.len())
    }

    fn heap_size(&self) -> usize {
        self.values.capacity() * size_of::<Value>() + self.heap
    }
}

impl Listed {
    fn stacked(&self, _: i64, ty: Type) -> Result<Value> {
        let rows = self.values.iter().take_while(|row| !row.is_null());
        let stacked = Array::stack(rows.map(|row| Array::of(ty, row.as_ref())))?;
        if stacked.dimensions[0].len > 0 && stacked.elements.is_empty() {
            bail!(ARRAY_SUBSCRIPT_ERROR, "cannot accumulate empty arrays");
        }
        if stacked.dimensions[0].len < self.values.len() {
            bail!(NULL_VALUE_NOT_ALLOWED, "cannot accumulate null arrays");
        }
        Ok(stacked.encode(ty.base())?.into())
    }
}

/// The inside of a JSON array or, with two arguments, of an object.
#[derive(Default)]
struct Document(String);

impl State for Document {
    type Item<'a> = ValueRef<'a>;
    const TAKES_NULLS: bool = true;

    fn add(&mut self, item: ValueRef, row: Row) -> Result<()> {
        let (ty, context) = (row.arguments[0].ty(), row.context);
        if row.count > 1 {
            let breaks_line = (ty.element().is_some() || ty == Type::Record) && !item.is_null();
            self.0 += if breaks_line { ", \n " } else { ", " };
        }
        self.0 += &match row.arguments.get(1) {
            Some(values) => {
                let value = json::from_value(values.ty(), values.get(row.index), context);
                format!("{} : {value}", json::quote(&json::key_from_value(ty, item, context)?))
            }
            None => json::from_value(ty, item, context),
        };
        check_size(self.0.len())
    }

    fn heap_size(&self) -> usize {
        self.0.capacity()
    }
}

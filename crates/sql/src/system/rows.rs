//! Writing a system table's rows, by the names of their columns.

use deadpan_types::{Batch, Column, Type, Value, array};

use super::declared::{SystemColumn, SystemRelation};

pub struct Rows {
    relation: &'static SystemRelation,
    blank: Vec<Value>,
    /// Row after row.
    cells: Vec<Value>,
}

impl Rows {
    pub fn new(relation: &'static SystemRelation) -> Rows {
        Rows { relation, blank: relation.columns.iter().map(blank).collect(), cells: Vec::new() }
    }

    /// Starts a row. A column that is not set is NULL if it can be, and else zero, false or empty.
    pub fn add(&mut self) -> &mut Rows {
        self.cells.extend_from_slice(&self.blank);
        self
    }

    /// Sets a column of the newest row.
    pub fn set(&mut self, name: &str, value: impl Cell) -> &mut Rows {
        let columns = &self.relation.columns;
        let at = columns.iter().position(|column| column.name == name).expect("a declared column");
        let row = self.cells.len() - columns.len();
        self.cells[row + at] = value.value(columns[at].ty);
        self
    }

    pub fn finish(self) -> Batch {
        let width = self.blank.len();
        let len = self.cells.len() / width;
        let column = |(at, column): (usize, &SystemColumn)| {
            let values = self.cells.iter().skip(at).step_by(width);
            match values.clone().next() {
                Some(first) if values.clone().all(|value| value == first) => {
                    Column::constant(column.ty, first.clone(), len)
                }
                _ => Column::from_values(column.ty, values.map(Value::as_ref)),
            }
        };
        Batch::new(self.relation.columns.iter().enumerate().map(column).collect(), len)
    }
}

fn blank(column: &SystemColumn) -> Value {
    match column.ty {
        _ if !column.not_null => Value::Null,
        Type::Bool => false.into(),
        Type::Float4 => 0.0.into(),
        Type::Char | Type::Name | Type::Text | Type::PgNodeTree => "".into(),
        ty if ty.element().is_some() => Vec::<i32>::new().value(ty),
        _ => 0.into(),
    }
}

/// What a column can be set to.
pub trait Cell {
    fn value(self, ty: Type) -> Value;
}

macro_rules! cells {
    ($($source:ty: |$cell:ident| $value:expr;)+) => {$(
        impl Cell for $source {
            fn value(self, _: Type) -> Value {
                let $cell = self;
                $value.into()
            }
        }
    )+};
}

cells! {
    bool: |flag| flag;
    i16: |number| i64::from(number);
    i32: |number| number;
    i64: |number| number;
    u32: |number| i64::from(number);
    usize: |count| count as i64;
    f64: |number| number;
    char: |code| code.to_string();
    &str: |text| text;
    &String: |text| text.as_str();
    String: |text| text;
    Type: |ty| i64::from(ty.oid());
}

impl<T: Cell> Cell for Option<T> {
    fn value(self, ty: Type) -> Value {
        self.map_or(Value::Null, |cell| cell.value(ty))
    }
}

impl<T: Cell> Cell for Vec<T> {
    fn value(self, ty: Type) -> Value {
        let elements = self.into_iter().map(|element| element.value(ty.base()));
        array::list(ty, elements)
            .expect("the catalog's lists are far shorter than an array's limit")
    }
}

/// A list, which is NULL if it is empty.
pub fn list<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

//! What each object needs in order to exist, as in `pg_depend`.

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_types::Type;

use super::{Attnum, ColumnDefault, Header, Index, Object, Oid, Pins, Table};

/// An object, a part of one such as an index, or a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Address {
    pub oid: Oid,
    /// 0 for the whole.
    pub column: Attnum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub referenced: Address,
    pub dependent: Address,
    pub kind: DependencyKind,
}

/// What becomes of the dependent when the referenced is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DependencyKind {
    /// It takes CASCADE.
    Normal,
    /// It goes too.
    Auto,
    /// It goes too, and cannot go alone.
    Internal,
}

use DependencyKind::*;

impl From<Oid> for Address {
    fn from(oid: Oid) -> Address {
        Address { oid, column: 0 }
    }
}

impl Header {
    pub fn address(&self, column: Attnum) -> Address {
        Address { oid: self.oid, column }
    }
}

#[derive(Default)]
struct List(Vec<Dependency>);

impl Object {
    /// Its own, and those of its columns and parts.
    pub fn dependencies(&self) -> Vec<Dependency> {
        let mut list = List::default();
        match self {
            Object::Database(_) => {}
            Object::Schema(_) if self.parent == 0 => {}
            Object::Schema(_) => list.add(self.oid, Auto, self.parent),
            _ => list.add(self.oid, Normal, self.parent),
        }
        match self {
            Object::Table(table) => list.table(table),
            Object::View(view) => {
                list.add(view.rule(), Internal, view.oid);
                list.uses(view.rule(), &view.query.pins, view.oid, None);
                for (attnum, column) in view.numbered_columns() {
                    list.of_type(view.address(attnum), column.ty.ty);
                }
            }
            Object::Sequence(sequence) => {
                let kind = if sequence.is_identity { Internal } else { Auto };
                sequence.owned_by.into_iter().for_each(|column| list.add(self.oid, kind, column));
            }
            Object::Database(_) | Object::Schema(_) | Object::Enum(_) => {}
        }
        list.0.sort_unstable();
        list.0.dedup();
        list.0
    }
}

impl List {
    fn add(&mut self, dependent: impl Into<Address>, kind: DependencyKind, on: impl Into<Address>) {
        self.0.push(Dependency { referenced: on.into(), dependent: dependent.into(), kind });
    }

    fn of_type(&mut self, column: Address, ty: Type) {
        if let Type::Enum(oid) = ty.base() {
            self.add(column, Normal, oid);
        }
    }

    /// What stored SQL uses. `own` is the kind of its dependencies on the relation `holder`.
    fn uses(&mut self, dependent: Oid, pins: &Pins, holder: Oid, own: Option<DependencyKind>) {
        for &used in &pins.uses {
            let kind = if used.oid == holder { own } else { Some(Normal) };
            kind.into_iter().for_each(|kind| self.add(dependent, kind, used));
        }
    }

    /// Makes a part go with its table, if it has no column to go with.
    fn anchor(&mut self, part: Oid, table: &Table) {
        let mut own = self.0.iter().rev().take_while(|known| known.dependent.oid == part);
        if !own.any(|known| known.referenced.oid == table.oid) {
            self.add(part, Auto, table.oid);
        }
    }

    fn table(&mut self, table: &Table) {
        for column in &table.columns {
            let address = table.address(column.attnum);
            self.of_type(address, column.ty.ty);
            if let Some((oid, value)) = column.default.stored() {
                let is_generated = matches!(column.default, ColumnDefault::Generated { .. });
                self.add(oid, if is_generated { Internal } else { Auto }, address);
                self.uses(oid, &value.pins, table.oid, Some(Normal));
            }
        }
        table.indexes.iter().for_each(|index| self.index(table, index));
        for check in &table.checks {
            self.uses(check.oid, &check.condition.pins, table.oid, Some(Auto));
            self.anchor(check.oid, table);
        }
        for key in &table.foreign_keys {
            key.columns.iter().for_each(|&own| self.add(key.oid, Auto, table.address(own)));
            for &column in &key.referenced_columns {
                self.add(key.oid, Normal, Address { oid: key.referenced_table, column });
            }
            self.add(key.oid, Normal, key.referenced_index);
        }
    }

    fn index(&mut self, table: &Table, index: &Index) {
        let owner = index.constraint.as_ref().map_or(index.oid, |key| key.oid);
        if owner != index.oid {
            self.add(index.oid, Internal, owner);
        }
        let positions = index.columns.iter().map(|(at, _)| at).chain(&index.included);
        for column in positions.filter_map(|&at| table.columns.get(at)) {
            self.add(owner, Auto, table.address(column.attnum));
        }
        index.stored().for_each(|expr| self.uses(owner, &expr.pins, table.oid, Some(Auto)));
        self.anchor(owner, table);
    }
}

//! Tables, with their columns, indexes and constraints.

use std::{io, ops::Deref};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_kv::Tree;
use deadpan_types::{ColumnType, Result, Type, error, key::SortOrder, row::RowCodec};

use super::{Attnum, Header, Oid, StoredExpr};

#[derive(Clone, Debug)]
pub struct Table {
    definition: TableDefinition,
    /// Works by position, and hides added and dropped columns.
    pub codec: RowCodec,
    pub statistics: crate::statistics::Cache,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct TableDefinition {
    pub header: Header,
    /// The table's number in `deadpan_kv`.
    pub number: u32,
    /// The root of the tree that holds the rows.
    pub root: u32,
    /// Drawn whenever the rows are replaced. Names the table's row id counter.
    pub incarnation: u64,
    /// In order of attnum. A column's index here is its position.
    pub columns: Vec<TableColumn>,
    /// In order too. Older rows still hold values for these.
    pub dropped: Vec<(Attnum, ColumnType)>,
    /// An index of kind `Primary` comes first. Its root is the table's.
    pub indexes: Vec<Index>,
    /// In order of name, which is how PostgreSQL tests them.
    pub checks: Vec<Check>,
    pub foreign_keys: Vec<ForeignKey>,
    pub on_commit: OnCommit,
    /// Declared so. It is as durable as any other.
    pub unlogged: bool,
    /// Storage parameters, as `name=value`.
    pub options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum OnCommit {
    PreserveRows,
    DeleteRows,
    Drop,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct TableColumn {
    pub attnum: Attnum,
    pub name: String,
    pub ty: ColumnType,
    pub not_null: bool,
    pub default: ColumnDefault,
    /// Its value in rows from before it was added, as a row of one column. `None` is NULL.
    pub missing: Option<Vec<u8>>,
    pub comment: Option<String>,
}

/// `oid` is that of the row in `pg_attrdef`.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum ColumnDefault {
    Null,
    /// A serial column's is a call of `nextval`.
    Expression {
        oid: Oid,
        value: StoredExpr,
    },
    /// An identity column. With `always`, INSERT and UPDATE may give no other value.
    Sequence {
        sequence: Oid,
        always: bool,
    },
    /// Computed from the row's other columns, none of which is generated.
    Generated {
        oid: Oid,
        value: StoredExpr,
    },
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Index {
    pub oid: Oid,
    /// Also its constraint's.
    pub name: String,
    pub kind: IndexKind,
    pub root: u32,
    /// The key, as positions in a row of the table's columns followed by `expressions`.
    pub columns: Vec<(usize, SortOrder)>,
    pub expressions: Vec<(StoredExpr, ColumnType)>,
    /// For each key column, its operator class unless that is the default. All order alike.
    pub classes: Vec<Option<String>>,
    /// The positions of the INCLUDE columns. Entries do not hold them.
    pub included: Vec<usize>,
    /// Only rows for which it is true have entries.
    pub predicate: Option<StoredExpr>,
    pub nulls_not_distinct: bool,
    /// Set unless the kind is `Unique` or `Plain`.
    pub constraint: Option<KeyConstraint>,
    pub options: Vec<String>,
    pub comment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum IndexKind {
    /// The key that the rows are stored under.
    Primary,
    /// A primary key that may hold duplicates for a while, and so is a secondary index.
    DeferrablePrimary,
    UniqueConstraint,
    Unique,
    Plain,
}

/// The PRIMARY KEY or UNIQUE constraint that an index enforces.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct KeyConstraint {
    pub oid: Oid,
    pub deferral: Deferral,
    pub comment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Deferral {
    NotDeferrable,
    InitiallyImmediate,
    InitiallyDeferred,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Check {
    pub oid: Oid,
    pub name: String,
    pub condition: StoredExpr,
    /// False after NOT VALID: older rows may break it.
    pub validated: bool,
    pub no_inherit: bool,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct ForeignKey {
    pub oid: Oid,
    pub name: String,
    pub columns: Vec<Attnum>,
    pub referenced_table: Oid,
    /// Paired with `columns`. The index has the same ones, in any order.
    pub referenced_columns: Vec<Attnum>,
    /// Unique, not deferrable, not partial, and on plain columns.
    pub referenced_index: Oid,
    pub match_full: bool,
    pub on_update: KeyAction,
    pub on_delete: KeyAction,
    /// What `ON DELETE SET NULL` or `SET DEFAULT` sets. Empty for all of `columns`.
    pub set_on_delete: Vec<Attnum>,
    pub deferral: Deferral,
    pub validated: bool,
    pub comment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum KeyAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

#[derive(Clone, Copy, Debug)]
pub enum Constraint<'a> {
    Key(&'a Index, &'a KeyConstraint),
    Check(&'a Check),
    Foreign(&'a ForeignKey),
}

impl Table {
    pub fn new(definition: TableDefinition) -> Table {
        let mut codec = RowCodec::new(definition.columns.iter().map(|column| column.ty));
        for (at, column) in definition.columns.iter().enumerate() {
            let decode = |row| RowCodec::new([column.ty]).decode([row], &[0]).ok();
            if let Some(missing) = column.missing.as_deref().and_then(decode) {
                codec = codec.with_missing(at, missing.column(0).value(0));
            }
        }
        let dropped = definition.dropped.iter().map(|&(attnum, ty)| (attnum as usize - 1, ty));
        Table { codec: codec.with_dropped(dropped), statistics: Default::default(), definition }
    }
}

impl Deref for Table {
    type Target = TableDefinition;

    fn deref(&self) -> &TableDefinition {
        &self.definition
    }
}

impl BorshSerialize for Table {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        self.definition.serialize(writer)
    }
}

impl BorshDeserialize for Table {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Table> {
        TableDefinition::deserialize_reader(reader).map(Table::new)
    }
}

impl TableDefinition {
    pub fn rows(&self) -> Tree {
        Tree { root: self.root, table: self.number }
    }

    pub fn tree(&self, index: &Index) -> Tree {
        Tree { root: index.root, table: self.number }
    }

    /// The secondary indexes' trees, then the rows'.
    pub fn trees(&self) -> Vec<Tree> {
        self.secondary().iter().map(|index| self.tree(index)).chain([self.rows()]).collect()
    }

    /// The key that the rows are stored under, unless that is a row id.
    pub fn primary(&self) -> Option<&Index> {
        self.indexes.first().filter(|index| index.kind == IndexKind::Primary)
    }

    pub fn secondary(&self) -> &[Index] {
        &self.indexes[usize::from(self.primary().is_some())..]
    }

    pub fn index(&self, oid: Oid) -> Option<&Index> {
        self.indexes.iter().find(|index| index.oid == oid)
    }

    /// The type at one of the positions in `index.columns`.
    pub fn key_type(&self, index: &Index, at: usize) -> Type {
        match self.columns.get(at) {
            Some(column) => column.ty.ty,
            None => index.expressions[at - self.columns.len()].1.ty,
        }
    }

    pub fn constraints(&self) -> impl Iterator<Item = Constraint<'_>> {
        let keys = self.indexes.iter();
        let keys =
            keys.filter_map(|index| Some(Constraint::Key(index, index.constraint.as_ref()?)));
        keys.chain(self.checks.iter().map(Constraint::Check))
            .chain(self.foreign_keys.iter().map(Constraint::Foreign))
    }

    pub fn constraint(&self, name: &str) -> Option<Constraint<'_>> {
        self.constraints().find(|constraint| constraint.name() == name)
    }

    /// A constraint's name and comment, to change.
    pub fn constraint_mut(&mut self, name: &str) -> Option<(&mut String, &mut Option<String>)> {
        let keys = self.indexes.iter_mut();
        let keys = keys
            .filter_map(|index| Some((&mut index.name, &mut index.constraint.as_mut()?.comment)));
        keys.chain(self.checks.iter_mut().map(|check| (&mut check.name, &mut check.comment)))
            .chain(self.foreign_keys.iter_mut().map(|key| (&mut key.name, &mut key.comment)))
            .find(|(own, _)| *own == name)
    }

    pub fn sort_checks(&mut self) {
        self.checks.sort_by(|a, b| a.name.cmp(&b.name));
    }

    pub fn generated(&self) -> impl Iterator<Item = (&TableColumn, &StoredExpr)> {
        self.columns.iter().filter_map(|column| match &column.default {
            ColumnDefault::Generated { value, .. } => Some((column, value)),
            _ => None,
        })
    }

    pub fn push_column(&mut self, column: TableColumn) {
        let added = self.columns.len();
        self.columns.push(column);
        self.indexes
            .iter_mut()
            .for_each(|index| index.renumber(|at| at + usize::from(at >= added)));
    }

    /// No index may have the column.
    pub fn remove_column(&mut self, removed: usize) {
        let column = self.columns.remove(removed);
        self.dropped.push((column.attnum, column.ty));
        self.dropped.sort_by_key(|&(attnum, _)| attnum);
        self.indexes
            .iter_mut()
            .for_each(|index| index.renumber(|at| at - usize::from(at > removed)));
    }

    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        self.find_column(name).ok_or_else(|| {
            error!(
                UNDEFINED_COLUMN,
                "column \"{name}\" of relation \"{}\" does not exist", self.name
            )
        })
    }

    /// `None` for a dropped column.
    pub fn position(&self, attnum: Attnum) -> Option<usize> {
        self.columns.binary_search_by_key(&attnum, |column| column.attnum).ok()
    }

    /// The positions of a constraint's columns, which cannot have been dropped.
    pub fn positions(&self, attnums: &[Attnum]) -> Vec<usize> {
        attnums.iter().filter_map(|&attnum| self.position(attnum)).collect()
    }

    /// The OIDs of its indexes, constraints and defaults.
    pub fn parts(&self) -> impl Iterator<Item = Oid> {
        let defaults = self.columns.iter().filter_map(|column| Some(column.default.stored()?.0));
        let indexes = self.indexes.iter().map(|index| index.oid);
        defaults.chain(indexes).chain(self.constraints().map(Constraint::oid))
    }
}

impl ColumnDefault {
    pub fn stored(&self) -> Option<(Oid, &StoredExpr)> {
        match self {
            Self::Expression { oid, value } | Self::Generated { oid, value } => Some((*oid, value)),
            Self::Null | Self::Sequence { .. } => None,
        }
    }
}

impl Index {
    /// Whether it never holds duplicates, as a deferrable one may.
    pub fn is_unique(&self) -> bool {
        self.kind != IndexKind::Plain && self.deferral() == Deferral::NotDeferrable
    }

    pub fn is_primary_key(&self) -> bool {
        matches!(self.kind, IndexKind::Primary | IndexKind::DeferrablePrimary)
    }

    pub fn is_constraint(&self) -> bool {
        self.constraint.is_some()
    }

    pub fn deferral(&self) -> Deferral {
        self.constraint.as_ref().map_or(Deferral::NotDeferrable, |key| key.deferral)
    }

    /// Whether its key is columns of the table, and it has an entry for every row.
    pub fn is_plain(&self) -> bool {
        self.expressions.is_empty() && self.predicate.is_none()
    }

    /// Whether the column itself is part of the key.
    pub fn covers(&self, column: usize) -> bool {
        self.columns.iter().any(|&(position, _)| position == column)
    }

    /// Follows columns to their new positions.
    pub fn renumber(&mut self, position: impl Fn(usize) -> usize) {
        let positions = self.columns.iter_mut().map(|(at, _)| at).chain(&mut self.included);
        positions.for_each(|at| *at = position(*at));
    }

    /// Its expressions, then its predicate.
    pub fn stored(&self) -> impl Iterator<Item = &StoredExpr> {
        self.expressions.iter().map(|(expr, _)| expr).chain(&self.predicate)
    }
}

impl<'a> Constraint<'a> {
    pub fn oid(self) -> Oid {
        match self {
            Constraint::Key(_, key) => key.oid,
            Constraint::Check(check) => check.oid,
            Constraint::Foreign(key) => key.oid,
        }
    }

    pub fn name(self) -> &'a str {
        match self {
            Constraint::Key(index, _) => &index.name,
            Constraint::Check(check) => &check.name,
            Constraint::Foreign(key) => &key.name,
        }
    }
}

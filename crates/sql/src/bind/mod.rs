//! Resolves names and types: a syntax tree in, a logical plan out.

mod aggregate;
mod array;
mod call;
mod change;
mod coerce;
mod common;
mod copy;
mod expand;
mod expression;
mod from;
mod group;
mod lock;
mod naming;
mod query;
mod relation;
mod row;
mod scope;
mod select;
mod sequence;
mod stored;
mod subquery;
mod system;
mod window;

use std::{borrow::Cow, sync::Arc};

pub use copy::{CopyFrom, result_format};
use deadpan_syntax::{MAX_DEPTH, ast::Location};
use deadpan_types::{Context, Error, Result, Type, bail};
pub use expand::split_unnest;
use hashbrown::HashMap;
pub use naming::column_name;
pub use query::sort_order;
use scope::Level;
pub use stored::{Usage, record};

use crate::{
    catalog::{Catalog, Oid, Table},
    error::too_deep,
    expr::{ColumnId, Expr},
    logical::{CommonTable, Field, Query, TableRef},
    stack,
};

/// The most FROM items and subqueries in one statement, counting a WITH query at each use.
const MAX_RELATIONS: usize = 1_000;

pub struct Binder<'a> {
    catalog: &'a Catalog,
    session: &'a Context,
    /// The session's, except within stored SQL.
    context: Cow<'a, Context>,
    pinning: stored::Pinning,
    /// The views that are being expanded.
    views: Vec<Oid>,
    /// `Unknown` until inferred.
    parameters: Vec<Type>,
    /// False where no values for parameters can be given.
    infers_parameters: bool,
    /// The enclosing queries, innermost last.
    levels: Vec<Level>,
    /// The WITH queries in scope, innermost last.
    ctes: Vec<common::Cte>,
    /// The positions of those that are being bound, innermost last.
    open_ctes: Vec<usize>,
    /// Each reference to a recursion's work table.
    work_tables: Vec<ColumnId>,
    /// See [`Binder::origin`].
    origins: HashMap<ColumnId, ColumnId>,
    /// The fields of the columns that are records, where they are known.
    records: HashMap<ColumnId, Vec<row::RecordField>>,
    depth: usize,
    /// How many parts of expressions row comparisons have copied.
    copied: usize,
    found: Found,
}

/// What binding learns about a statement, beside its logical plan.
#[derive(Default)]
pub struct Found {
    /// By column id.
    pub columns: Vec<(Arc<str>, Type)>,
    pub subqueries: Vec<Query>,
    pub common: Vec<Common>,
    /// Each use of a table.
    pub tables: Vec<Arc<Table>>,
    pub locks_rows: bool,
    /// The deepest nesting that was met.
    deepest: usize,
    /// Queries and FROM items.
    pub relations: usize,
}

/// A WITH query that was bound once.
pub struct Common {
    pub table: CommonTable<Query>,
    /// Whether it must run once and as written, even if it has one use.
    pub runs_once: bool,
    pub uses: usize,
}

impl Found {
    /// How deeply later passes may recurse. Each relation can add a few operators to a plan.
    pub fn levels(&self) -> usize {
        self.deepest + 4 * self.relations
    }
}

/// A query with its result's description.
pub struct BoundQuery {
    pub query: Query,
    pub fields: Vec<Field>,
}

impl<'a> Binder<'a> {
    /// `parameters` is `None` where a statement cannot have any.
    pub fn new(catalog: &'a Catalog, context: &'a Context, parameters: Option<&[Type]>) -> Self {
        Binder {
            catalog,
            session: context,
            context: Cow::Borrowed(context),
            pinning: stored::Pinning::Live,
            views: Vec::new(),
            parameters: parameters.unwrap_or_default().to_vec(),
            infers_parameters: parameters.is_some(),
            levels: Vec::new(),
            ctes: Vec::new(),
            open_ctes: Vec::new(),
            work_tables: Vec::new(),
            origins: HashMap::new(),
            records: HashMap::new(),
            depth: 0,
            copied: 0,
            found: Found::default(),
        }
    }

    /// The parameters' types, and the rest.
    pub fn finish(self) -> Result<(Vec<Type>, Found)> {
        if let Some(i) = self.parameters.iter().position(|&ty| ty == Type::Unknown) {
            bail!(INDETERMINATE_DATATYPE, "could not determine data type of parameter ${}", i + 1);
        }
        Ok((self.parameters, self.found))
    }

    fn new_column(&mut self, name: &str, ty: Type) -> ColumnId {
        self.found.columns.push((name.into(), ty));
        ColumnId(self.found.columns.len() as u32 - 1)
    }

    /// Every column made from now on has this id or a later one.
    fn next_column(&self) -> ColumnId {
        ColumnId(self.found.columns.len() as u32)
    }

    fn column(&self, id: ColumnId) -> Expr {
        Expr::column(id, self.found.columns[id.0 as usize].1)
    }

    fn table_ref(&mut self, table: &Arc<Table>) -> TableRef {
        let first = self.next_column();
        for column in &table.columns {
            self.new_column(&column.name, column.ty.ty);
        }
        self.new_column("row key", Type::Bytea);
        TableRef { table: table.clone(), first }
    }

    /// Checks that the columns can be sorted or grouped.
    fn require_order(&self, columns: impl IntoIterator<Item = ColumnId>) -> Result<()> {
        columns.into_iter().try_for_each(|id| require_order(self.column(id).ty))
    }

    /// The position counts bytes, until the session turns it into characters. Stored SQL has none.
    fn located(&self, error: Error, location: Location) -> Error {
        match (&self.pinning, u32::try_from(location.0)) {
            (stored::Pinning::Live, Ok(offset)) => error.with_position(offset + 1),
            _ => error,
        }
    }

    fn count_relation(&mut self) -> Result<()> {
        self.found.relations += 1;
        if self.found.relations > MAX_RELATIONS {
            bail!(STATEMENT_TOO_COMPLEX, "statement has more than {MAX_RELATIONS} relations");
        }
        Ok(())
    }

    /// The parser limits the depth of the text, but WITH queries and defaults are expanded here.
    fn nested<T>(&mut self, levels: usize, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += levels;
        self.found.deepest = self.found.deepest.max(self.depth);
        let bound = match self.depth > MAX_DEPTH + 8 {
            true => Err(too_deep()),
            false => stack::with_room(levels, || bind(self)),
        };
        self.depth -= levels;
        bound
    }
}

fn require_order(ty: Type) -> Result<()> {
    if !ty.is_ordered() {
        bail!(UNDEFINED_FUNCTION, "could not identify an equality operator for type {ty}");
    }
    Ok(())
}

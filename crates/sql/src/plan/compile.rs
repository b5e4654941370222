//! From a statement's syntax tree to something that can be run many times.

use std::sync::Arc;

use deadpan_kv::View;
use deadpan_syntax::ast::{CopySource, CopyTo, Definition, SetConstraints, Statement};
use deadpan_types::{Context, Error, Result, Type, Typmod};
use hashbrown::HashMap;

use super::{Plan, common::Parts, explain::explain, planner::Planner};
use crate::{
    bind::{Binder, CopyFrom, Found, result_format},
    catalog::Catalog,
    change::Change,
    copy::Format,
    error::IntoSql,
    logical::{CommonTable, Field, Query},
    stack,
};

pub struct Compiled {
    pub action: Action<Plan>,
    /// `None` where a subquery became a join.
    pub subqueries: Vec<Option<Plan>>,
    /// `None` where a WITH query is not read, or became part of another plan.
    pub common: Vec<Option<CommonTable<Plan>>>,
    pub parameters: Vec<Type>,
    /// `None` if it returns no rows.
    pub fields: Option<Arc<[Field]>>,
    pub locks_rows: bool,
    /// How deeply running it may recurse.
    pub levels: usize,
    /// The catalog that it is good for.
    pub catalog: u64,
}

/// What a statement does, with its query as `S`: logical, then physical.
pub enum Action<S> {
    Query(S),
    Change(Change<S>),
    CopyFrom(Box<CopyFrom>),
    CopyTo {
        /// A query, or a change that returns rows.
        source: Box<Action<S>>,
        format: Format,
    },
    SetConstraints(SetConstraints),
    Define(Definition),
    /// The lines that EXPLAIN prints.
    Explained(Vec<String>),
}

impl<S> Action<S> {
    fn map<T>(self, convert: impl FnOnce(S) -> T) -> Action<T> {
        match self {
            Action::Query(query) => Action::Query(convert(query)),
            Action::Change(change) => Action::Change(change.map(convert)),
            Action::CopyTo { source, format } => {
                Action::CopyTo { source: Box::new(source.map(convert)), format }
            }
            Action::CopyFrom(copy) => Action::CopyFrom(copy),
            Action::SetConstraints(set) => Action::SetConstraints(set),
            Action::Define(definition) => Action::Define(definition),
            Action::Explained(lines) => Action::Explained(lines),
        }
    }
}

impl Compiled {
    /// The command's name, and whether its tag has a row count.
    pub fn command(&self) -> (&'static str, bool) {
        match &self.action {
            Action::Query(_) => ("SELECT", true),
            Action::Change(change) => (change.command(), true),
            Action::CopyFrom(_) | Action::CopyTo { .. } => ("COPY", true),
            Action::SetConstraints(_) => ("SET CONSTRAINTS", false),
            Action::Explained(_) => ("EXPLAIN", false),
            Action::Define(Definition::CreateTableAs(create)) if create.with_data => {
                ("SELECT", true)
            }
            Action::Define(definition) => (definition.tag(), false),
        }
    }

    pub fn writes(&self) -> bool {
        self.locks_rows
            || self.changes().next().is_some()
            || match &self.action {
                // A read-only transaction may clear temporary tables.
                Action::Define(definition) => !matches!(definition, Definition::Clear(_)),
                action => matches!(action, Action::CopyFrom(_)),
            }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change<Plan>> {
        let action = match &self.action {
            Action::CopyTo { source, .. } => source,
            action => action,
        };
        let in_with = self.common.iter().filter_map(|table| match table {
            Some(CommonTable::Change(change)) => Some(change),
            _ => None,
        });
        in_with.chain(if let Action::Change(change) = action { Some(change) } else { None })
    }
}

/// `parameters` is `None` for a simple query, and otherwise has `Unknown` for types to infer.
pub async fn compile(
    statement: &Statement,
    parameters: Option<&[Type]>,
    catalog: &Catalog,
    view: &View,
    context: &Context,
) -> Result<Compiled> {
    let (statement, explains) = match statement {
        Statement::Explain(inner) => (&**inner, true),
        other => (other, false),
    };
    let (action, fields, (parameters, found)) = {
        let mut binder = Binder::new(catalog, context, parameters);
        let (action, fields) = bind(&mut binder, statement)?;
        (action, fields, binder.finish()?)
    };
    let sizes = table_sizes(&found, view).await?;
    let (levels, locks_rows, fields) = (found.levels(), found.locks_rows, fields.map(Arc::from));
    Ok(stack::with_room(levels, || {
        let mut planner = Planner::new(found, sizes);
        let action = action.map(|query| planner.root(query));
        let (Parts { subqueries, common }, catalog) = (planner.parts(), catalog.id);
        let compiled = Compiled {
            action,
            subqueries,
            common,
            parameters,
            fields,
            locks_rows,
            levels,
            catalog,
        };
        if !explains {
            return compiled;
        }
        let field = Field { name: "QUERY PLAN".into(), ty: Type::Text, typmod: Typmod::NONE };
        let action = Action::Explained(explain(&compiled, planner.names(), context));
        Compiled {
            action,
            fields: Some([field].into()),
            locks_rows: false,
            common: Vec::new(),
            ..compiled
        }
    }))
}

fn bind(binder: &mut Binder, statement: &Statement) -> Result<(Action<Query>, Option<Vec<Field>>)> {
    let (change, fields) = match statement {
        Statement::Insert(insert) => binder.insert(insert)?,
        Statement::Update(update) => binder.update(update)?,
        Statement::Delete(delete) => binder.delete(delete)?,
        Statement::Merge(merge) => binder.merge(merge)?,
        Statement::SetConstraints(set) => return Ok((Action::SetConstraints(set.clone()), None)),
        Statement::Query(query) => {
            let bound = binder.query(query, &[])?;
            return Ok((Action::Query(bound.query), Some(bound.fields)));
        }
        Statement::CopyFrom(copy) => {
            return Ok((Action::CopyFrom(Box::new(binder.copy_in(copy)?)), None));
        }
        Statement::CopyTo(copy) => return Ok((bind_copy_out(binder, copy)?, None)),
        Statement::Define(definition) => {
            if let Definition::CreateTableAs(create) = definition {
                // Only for its parameters' types. It is planned when it runs.
                binder.query(&create.query, &[])?;
            }
            return Ok((Action::Define(definition.clone()), None));
        }
        _ => return Err(Error::internal("the session runs this statement itself")),
    };
    Ok((Action::Change(change), (!fields.is_empty()).then_some(fields)))
}

fn bind_copy_out(binder: &mut Binder, copy: &CopyTo) -> Result<Action<Query>> {
    let (source, format) = match &copy.source {
        CopySource::Table { name, columns } => {
            let (query, format) = binder.copy_table_out(name, columns, &copy.options)?;
            (Action::Query(query), format)
        }
        CopySource::Statement(statement) => {
            let (source, fields) = bind(binder, statement)?;
            (source, result_format(fields, &copy.options)?)
        }
    };
    Ok(Action::CopyTo { source: Box::new(source), format })
}

/// Row counts by table root. Each may cost a tick, so they are fetched only to order joins.
async fn table_sizes(found: &Found, view: &View) -> Result<HashMap<u32, f64>> {
    let mut sizes = HashMap::new();
    if found.tables.len() > 1 {
        for table in &found.tables {
            if !sizes.contains_key(&table.root) {
                sizes.insert(table.root, view.estimate(table.rows()).await.sql()? as f64);
            }
        }
    }
    Ok(sizes)
}

//! From a statement's syntax tree to something that can be run many times.

use std::sync::Arc;

use deadpan_kv::View;
use deadpan_syntax::ast::{CopySource, CopyTo, Definition, SetConstraints, Statement};
use deadpan_types::{Context, Error, Result, Type, Typmod, bail};

use super::{
    Plan,
    common::Parts,
    explain::Explanation,
    planner::{Facts, Planner},
};
use crate::{
    bind::{Binder, CopyFrom, Found, result_format},
    catalog::{Catalog, Table},
    change::Change,
    copy::Format,
    error::IntoSql,
    logical::{CommonTable, Field, Query},
    stack,
    statistics::Statistics,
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
    /// What its choices rest on.
    pub statistics: Vec<(Arc<Table>, Arc<Statistics>)>,
    /// If it is to be shown rather than just run.
    pub explanation: Option<Box<Explanation>>,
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
        }
    }
}

impl Compiled {
    /// Whether the catalog is the same, and no table has clearly changed size.
    pub async fn suits(&self, catalog: &Catalog, view: &View) -> Result<bool> {
        if self.catalog != catalog.id {
            return Ok(false);
        }
        for (table, statistics) in &self.statistics {
            if !statistics.suits(Box::pin(view.magnitude(table.rows())).await.sql()?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The command's name, and whether its tag has a row count.
    pub fn command(&self) -> (&'static str, bool) {
        match &self.action {
            _ if self.explanation.is_some() => ("EXPLAIN", false),
            Action::Query(_) => ("SELECT", true),
            Action::Change(change) => (change.command(), true),
            Action::CopyFrom(_) | Action::CopyTo { .. } => ("COPY", true),
            Action::SetConstraints(_) => ("SET CONSTRAINTS", false),
            Action::Define(Definition::CreateTableAs(create)) if create.with_data => {
                ("SELECT", true)
            }
            Action::Define(definition) => (definition.tag(), false),
        }
    }

    pub fn writes(&self) -> bool {
        if self.explanation.as_ref().is_some_and(|explanation| !explanation.options.analyze) {
            return false;
        }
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
    let (statement, options) = match statement {
        Statement::Explain(inner, options) => (&**inner, Some(*options)),
        other => (other, None),
    };
    let start = options.map(|_| context.now());
    let (action, mut fields, indexes, (parameters, found)) = {
        let mut binder = Binder::new(catalog, context, parameters);
        let (action, fields) = bind(&mut binder, statement)?;
        (action, fields, binder.special_indexes()?, binder.finish()?)
    };
    if let Some(options) = options {
        if !matches!(action, Action::Query(_) | Action::Change(_)) {
            return Err(Error::unsupported("EXPLAIN of this statement"));
        }
        if options.timing && !options.analyze {
            bail!(INVALID_PARAMETER_VALUE, "EXPLAIN option TIMING requires ANALYZE");
        }
        fields =
            Some(vec![Field { name: "QUERY PLAN".into(), ty: Type::Text, typmod: Typmod::NONE }]);
    }
    let statistics = statistics(&found, view, options.is_some_and(|options| options.costs)).await?;
    let (levels, locks_rows, fields) = (found.levels(), found.locks_rows, fields.map(Arc::from));
    Ok(stack::with_room(levels, || {
        let by_table = statistics.iter().map(|(table, known)| (table.oid, known.clone()));
        let mut planner =
            Planner::new(found, Facts { statistics: by_table.collect(), indexes }, context);
        let action = action.map(|query| planner.root(query));
        let (Parts { subqueries, common }, catalog) = (planner.parts(), catalog.id);
        let explanation = options.zip(start).map(|(options, start)| {
            Box::new(Explanation {
                options,
                names: planner.names(),
                planning_micros: context.now() - start,
            })
        });
        Compiled {
            action,
            subqueries,
            common,
            parameters,
            fields,
            locks_rows,
            levels,
            catalog,
            statistics,
            explanation,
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

/// They may cost ticks, so they are fetched only where there is a choice to make, or to be shown.
async fn statistics(
    found: &Found,
    view: &View,
    are_shown: bool,
) -> Result<Vec<(Arc<Table>, Arc<Statistics>)>> {
    let mut all: Vec<(Arc<Table>, _)> = Vec::new();
    for table in &found.tables {
        let has_choice =
            found.relations > 2 || found.tables.len() > 1 || !table.secondary().is_empty();
        if (has_choice || are_shown) && all.iter().all(|(known, _)| known.oid != table.oid) {
            all.push((table.clone(), Statistics::of(table, view).await?));
        }
    }
    Ok(all)
}

//! WITH queries.
//!
//! Each is bound where it is first used. A cheap or correlated one is bound again at each use, so
//! that the planner sees through it. The rest become [`CommonTable`]s.

use std::rc::Rc;

use deadpan_syntax::ast::{self, Body, SetOperator, Statement};
use deadpan_types::{Error, Result, Type, Typmod, bail, common_type};

use super::{Binder, BoundQuery, Common, from::check_alias};
use crate::{
    expr::ColumnId,
    logical::{CommonTable, Field, JoinKind, Query, Rel},
};

pub struct Cte {
    definition: Rc<ast::Cte>,
    /// How many levels, and how many WITH queries, its definition sees.
    levels: usize,
    ctes: usize,
    state: State,
}

/// With its index, if it became a [`CommonTable`].
type Bound = (BoundQuery, Option<usize>);

enum State {
    Unused,
    /// Being bound, in a place where it may not refer to itself.
    Binding,
    /// Its recursive term is being bound.
    Recursing {
        id: ColumnId,
        fields: Vec<Field>,
    },
    Inlined,
    Common {
        index: usize,
        fields: Vec<Field>,
    },
}

impl Binder<'_> {
    pub(super) fn with<T>(
        &mut self,
        ctes: &[ast::Cte],
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.ctes.len();
        for (i, cte) in ctes.iter().enumerate() {
            self.count_relation()?;
            let name = &cte.alias.name;
            if ctes[..i].iter().any(|earlier| earlier.alias.name == *name) {
                bail!(DUPLICATE_ALIAS, "WITH query name \"{name}\" specified more than once");
            }
            self.ctes.push(Cte {
                definition: Rc::new(cte.clone()),
                levels: self.levels.len(),
                ctes: outer + if cte.recursive { ctes.len() } else { i },
                state: State::Unused,
            });
        }
        let bound = bind(self)?;
        // One that nothing uses must still be valid, and may change data or type parameters.
        for position in outer..self.ctes.len() {
            if matches!(self.ctes[position].state, State::Unused) {
                self.bind_cte(position)?;
            }
        }
        self.ctes.truncate(outer);
        Ok(bound)
    }

    pub(super) fn cte(&mut self, name: &str) -> Result<Option<BoundQuery>> {
        let found = self.ctes.iter().rposition(|cte| cte.definition.alias.name == name);
        let Some(position) = found else { return Ok(None) };
        let Cte { state, ctes: siblings, .. } = &self.ctes[position];
        let mut within = self.open_ctes.iter().rev().take_while(|&&open| open != position);
        if matches!(state, State::Binding | State::Recursing { .. })
            && within.any(|open| open < siblings)
        {
            return Err(Error::unsupported("mutual recursion between WITH queries"));
        }
        let bound = match state {
            State::Unused | State::Inlined => self.bind_cte(position)?,
            State::Binding => bail!(
                INVALID_RECURSION,
                "recursive query \"{name}\" does not have the form non-recursive-term UNION [ALL] recursive-term"
            ),
            &State::Recursing { id, ref fields } => {
                self.work_tables.push(id);
                self.leaf(fields.clone(), |columns| Rel::WorkTable { id, columns })
            }
            &State::Common { index, ref fields } => {
                self.leaf(fields.clone(), |columns| Rel::Common { index, columns })
            }
        };
        if let State::Common { index, fields } = &self.ctes[position].state {
            let common = &mut self.found.common[*index];
            if fields.is_empty() && matches!(common.table, CommonTable::Change(_)) {
                bail!(
                    FEATURE_NOT_SUPPORTED,
                    "WITH query \"{name}\" does not have a RETURNING clause"
                );
            }
            common.uses += 1;
        }
        Ok(Some(bound))
    }

    fn leaf(&mut self, fields: Vec<Field>, rel: impl FnOnce(Vec<ColumnId>) -> Rel) -> BoundQuery {
        let output = self.columns_for(&fields);
        BoundQuery { query: Query { rel: rel(output.clone()), output }, fields }
    }

    /// Binds it in the scope of its definition.
    fn bind_cte(&mut self, position: usize) -> Result<BoundQuery> {
        let cte = &mut self.ctes[position];
        let is_again = matches!(std::mem::replace(&mut cte.state, State::Binding), State::Inlined);
        let (definition, levels, ctes) = (cte.definition.clone(), cte.levels, cte.ctes);
        let (later_levels, later_ctes) = (self.levels.split_off(levels), self.ctes.split_off(ctes));
        self.open_ctes.push(position);
        let bound = self.nested(1, |binder| binder.cte_body(&definition, position, is_again));
        self.open_ctes.pop();
        self.levels.extend(later_levels);
        self.ctes.truncate(ctes);
        self.ctes.extend(later_ctes);
        let (bound, index) = bound?;
        self.ctes[position].state = match index {
            Some(index) => State::Common { index, fields: bound.fields.clone() },
            None => State::Inlined,
        };
        Ok(bound)
    }

    fn cte_body(&mut self, cte: &ast::Cte, position: usize, is_again: bool) -> Result<Bound> {
        let (change, fields) = match &cte.statement {
            Statement::Query(query) => return self.cte_query(cte, query, position, is_again),
            Statement::Insert(insert) => self.insert(insert)?,
            Statement::Update(update) => self.update(update)?,
            Statement::Delete(delete) => self.delete(delete)?,
            _ => return Err(Error::unsupported("this statement in WITH")),
        };
        let index = self.add_common(CommonTable::Change(change), true);
        let fields = renamed(fields, &cte.alias)?;
        Ok((self.leaf(fields, |columns| Rel::Common { index, columns }), Some(index)))
    }

    fn cte_query(
        &mut self,
        cte: &ast::Cte,
        query: &ast::Query,
        position: usize,
        is_again: bool,
    ) -> Result<Bound> {
        let (first, work_tables) = (self.next_column(), self.work_tables.len());
        let earlier = self.found.common.len();
        let BoundQuery { mut query, fields } = match &query.body {
            Body::SetOperation { operator: SetOperator::Union, all, left, right }
                if cte.recursive =>
            {
                self.with(&query.with, |binder| {
                    binder.recursive(&cte.alias, position, query, *all, [left, right])
                })?
            }
            _ => self.query(query, &[])?,
        };
        let fields = renamed(fields, &cte.alias)?;
        // Binding it again would also make new copies of the WITH queries inside it.
        let is_volatile = query.rel.is_volatile()
            || self.found.common[earlier..].iter_mut().any(|inner| match &mut inner.table {
                CommonTable::Query(inner) => inner.rel.is_volatile(),
                CommonTable::Change(_) => false,
            });
        let is_correlated = self.work_tables[work_tables..].iter().any(|&id| id < first)
            || query.rel.any_expr(|expr| !expr.reads_only(|id| !self.is_outer(id, first)));
        if is_correlated && is_volatile && is_again {
            return Err(Error::unsupported("a volatile, correlated WITH query that is used twice"));
        }
        let runs_once = cte.materialized == Some(true) || is_volatile;
        if is_correlated || !runs_once && (cte.materialized.is_some() || is_cheap(&mut query.rel)) {
            return Ok((BoundQuery { query, fields }, None));
        }
        let output = query.output.clone();
        let index = self.add_common(CommonTable::Query(query), runs_once);
        let rel = Rel::Common { index, columns: output.clone() };
        Ok((BoundQuery { query: Query { rel, output }, fields }, Some(index)))
    }

    fn add_common(&mut self, table: CommonTable<Query>, runs_once: bool) -> usize {
        self.found.common.push(Common { table, runs_once, uses: 0 });
        self.found.common.len() - 1
    }

    /// A UNION in a RECURSIVE list, which need not refer to itself.
    fn recursive(
        &mut self,
        alias: &ast::Alias,
        position: usize,
        union: &ast::Query,
        all: bool,
        [left, right]: [&ast::Query; 2],
    ) -> Result<BoundQuery> {
        let (name, id) = (&alias.name, self.new_column("work table", Type::Bool));
        let initial = self.set_operand(left)?;
        let mut fields = renamed(initial.fields.clone(), alias)?;
        for field in &mut fields {
            field.ty = common_type("UNION", [field.ty])?;
        }
        self.ctes[position].state = State::Recursing { id, fields: fields.clone() };
        let step = self.set_operand(right)?;
        self.ctes[position].state = State::Binding;
        let uses = self.work_tables.iter().filter(|&&used| used == id).count();
        if uses == 0 {
            let bound = self.combine(SetOperator::Union, all, initial, step)?;
            let bound = self.ordered(bound, id, union)?;
            return self.limit(bound, union);
        }
        if !union.order_by.is_empty()
            || union.limit.is_some()
            || union.offset.is_some()
            || !union.locking.is_empty()
        {
            return Err(Error::unsupported(
                "ORDER BY, LIMIT, OFFSET or locking in a recursive query",
            ));
        }
        if let Some(place) = misplaced(&step.query.rel, id, uses) {
            bail!(
                INVALID_RECURSION,
                "recursive reference to query \"{name}\" must not appear {place}"
            );
        }
        if fields.len() != step.fields.len() {
            bail!(SYNTAX_ERROR, "each UNION query must have the same number of columns");
        }
        for (number, (own, other)) in (1..).zip(fields.iter().zip(&step.fields)) {
            let overall = common_type("UNION", [own.ty, other.ty])?;
            if overall != own.ty || ![other.typmod, Typmod::NONE].contains(&own.typmod) {
                bail!(
                    DATATYPE_MISMATCH,
                    "recursive query \"{name}\" column {number} has type {} in non-recursive term but type {overall} overall",
                    own.ty
                );
            }
        }
        let types: Vec<_> = fields.iter().map(|field| field.ty).collect();
        let initial = Box::new(self.coerce_output(initial.query, &types)?);
        let step = Box::new(self.coerce_output(step.query, &types)?);
        let distinct = !all;
        let bound =
            self.leaf(fields, |columns| Rel::Recursive { id, initial, step, distinct, columns });
        if distinct {
            self.require_order(bound.query.output.iter().copied())?;
        }
        Ok(bound)
    }
}

fn renamed(mut fields: Vec<Field>, alias: &ast::Alias) -> Result<Vec<Field>> {
    check_alias(alias, fields.len())?;
    for (field, name) in fields.iter_mut().zip(&alias.columns) {
        field.name.clone_from(name);
    }
    Ok(fields)
}

/// Whether it only picks from one table, so that each use can go through that table's indexes.
fn is_cheap(rel: &mut Rel) -> bool {
    let does_more = |rel: &Rel| {
        !matches!(rel, Rel::Scan(_) | Rel::Common { .. } | Rel::Filter { .. } | Rel::Map { .. })
    };
    !rel.any(&does_more) && !rel.any_expr(|expr| expr.has_subquery())
}

/// Where a recursive term reads its work table, if that would not be monotonic.
fn misplaced(term: &Rel, id: ColumnId, uses: usize) -> Option<&'static str> {
    let reads =
        |rel: &Rel| rel.any(&|rel| matches!(rel, Rel::WorkTable { id: read, .. } if *read == id));
    let in_outer_join = |rel: &Rel| match rel {
        Rel::Join { kind, left, right, .. } | Rel::Lateral { kind, left, right, .. } => {
            matches!(kind, JoinKind::Right | JoinKind::Full) && reads(left)
                || matches!(kind, JoinKind::Left | JoinKind::Full) && reads(right)
        }
        _ => false,
    };
    let in_aggregate =
        |rel: &Rel| matches!(rel, Rel::Aggregate { calls, .. } if !calls.is_empty() && reads(rel));
    match () {
        _ if !reads(term) => Some("within a subquery"),
        _ if uses > 1 => Some("more than once"),
        _ if term.any(&in_outer_join) => Some("within an outer join"),
        _ if term.any(&in_aggregate) => Some("within an aggregate, INTERSECT or EXCEPT"),
        _ => None,
    }
}

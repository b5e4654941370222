//! Walks a logical plan from the top, pushing down conditions, needed columns and wanted order.

use std::{collections::BTreeMap, sync::Arc};

use deadpan_types::{Context, Type, Value, key::SortOrder};
use hashbrown::HashMap;

use super::{
    Node, Plan, Recursion,
    common::Subquery,
    estimate::{ROW, row_count},
    simplify::{Place, substituted},
};
use crate::{
    bind::{Common, Found},
    catalog::Oid,
    change::IndexRules,
    expr::{ColumnId, ColumnSet, Expr, Op, position, resolved},
    logical::{Query, Rel, TableRef},
    statistics::Statistics,
};

/// What is assumed of a set-returning function, a WITH query, a work table or an unknown limit.
const SOME_ROWS: f64 = 50.0;

pub struct Planner {
    columns: Vec<(Arc<str>, Type)>,
    pub(super) facts: Facts,
    pub(super) context: Context,
    /// The uses of tables that have been met, by their first columns.
    pub(super) tables: BTreeMap<ColumnId, TableRef>,
    pub(super) subqueries: Vec<Subquery>,
    /// Taken when planned.
    pub(super) common: Vec<Option<Common>>,
    /// Those that are read, and may not be planned yet.
    pub(super) common_reads: Vec<usize>,
    /// Whether what is being planned may run many times.
    pub(super) repeats: bool,
    /// Whether a join's inputs are also planned to run for each probing row.
    pub(super) tries_lateral: bool,
}

/// What the planner knows beyond the catalog.
pub struct Facts {
    /// By table.
    pub statistics: HashMap<Oid, Arc<Statistics>>,
    /// For partial and expression indexes.
    pub indexes: HashMap<Oid, IndexRules>,
}

/// What the consumer would like, but can do without.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    pub order: &'a [(Expr, SortOrder)],
    /// How many rows it will take.
    pub rows: f64,
}

impl Goal<'_> {
    pub const NONE: Goal<'static> = Goal { order: &[], rows: f64::INFINITY };
}

impl Planner {
    pub fn new(found: Found, facts: Facts, context: &Context) -> Planner {
        let subquery = |query| Subquery { query, is_joined: false, is_called: false };
        Planner {
            columns: found.columns,
            facts,
            context: context.clone(),
            tables: BTreeMap::new(),
            subqueries: found.subqueries.into_iter().map(subquery).collect(),
            common: found.common.into_iter().map(Some).collect(),
            common_reads: Vec::new(),
            repeats: false,
            tries_lateral: true,
        }
    }

    /// The columns' names, by id.
    pub fn names(&self) -> Vec<Arc<str>> {
        self.columns.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Plans a query that is not part of another.
    pub fn root(&mut self, mut query: Query) -> Plan {
        self.simplify(&mut query.rel, Place { repeats: self.repeats, is_limited: false });
        let plan = self.query(query, Vec::new());
        self.note_references(&plan);
        plan
    }

    /// A plan whose columns are exactly the query's.
    fn query(&mut self, query: Query, filters: Vec<Expr>) -> Plan {
        let needed = query.output.iter().copied().collect();
        let plan = self.plan(query.rel, filters, &needed, Goal::NONE);
        self.project(plan, query.output, Vec::new())
    }

    pub(super) fn ty(&self, id: ColumnId) -> Type {
        self.columns[id.0 as usize].1
    }

    pub(super) fn new_column(&mut self, ty: Type) -> ColumnId {
        self.columns.push(("?column?".into(), ty));
        ColumnId(self.columns.len() as u32 - 1)
    }

    /// It is taken to cost what its inputs do, and a little for each row.
    pub(super) fn node(&self, node: Node, columns: Vec<ColumnId>, rows: f64) -> Plan {
        let (types, rows) = (columns.iter().map(|&id| self.ty(id)).collect(), row_count(rows));
        let cost = rows * ROW
            + node.inputs().iter().map(|input| input.cost + input.rows * ROW).sum::<f64>();
        Plan { varies: self.repeats && node.varies(), node, columns, types, rows, cost, ordered: 0 }
    }

    /// The rows of `rel` that pass `filters`, with at least those of its columns that are `needed`.
    pub(super) fn plan(
        &mut self,
        rel: Rel,
        mut filters: Vec<Expr>,
        needed: &ColumnSet,
        goal: Goal,
    ) -> Plan {
        let gates: Vec<_> = filters.extract_if(.., |filter| !filter.reads_columns()).collect();
        let plan = match rel {
            Rel::Scan(table) => self.scan(&table, &filters, needed, goal),
            Rel::Join { .. } => self.joins(rel, filters, needed, goal),
            Rel::Filter { input, conditions } => {
                let (kept, mut pushed): (Vec<_>, Vec<_>) =
                    conditions.into_iter().partition(Expr::is_volatile);
                pushed.extend(filters);
                let input = self.plan(*input, pushed, &with_columns(needed, &kept), goal);
                self.filter(input, kept)
            }
            Rel::Sort { input, keys } => self.sort(*input, &keys, filters, needed, goal),
            other => {
                let (mut pushed, mut kept) = (Vec::new(), Vec::new());
                for filter in filters {
                    match pushed_through(&other, &filter) {
                        Some(below) => pushed.push(below),
                        None => kept.push(filter),
                    }
                }
                let plan = self.operator(other, pushed, &with_columns(needed, &kept), goal);
                self.filtered(plan, kept)
            }
        };
        plan.gate(gates)
    }

    fn operator(&mut self, rel: Rel, filters: Vec<Expr>, needed: &ColumnSet, goal: Goal) -> Plan {
        match rel {
            Rel::Values { columns, rows } => {
                let count = rows.len() as f64;
                self.node(Node::Values(rows), columns, count)
            }
            Rel::Computed { source, columns } => {
                let (wanted, columns) =
                    (0..).zip(columns).filter(|(_, id)| needed.contains(id)).unzip();
                let rows = source.estimate();
                self.node(Node::Computed { source, wanted }, columns, rows)
            }
            Rel::Common { index, columns } => {
                self.node(Node::Common(index), columns, SOME_ROWS * SOME_ROWS)
            }
            Rel::WorkTable { id, columns } => self.node(Node::WorkTable(id), columns, SOME_ROWS),
            Rel::Recursive { id, initial, step, distinct, columns } => {
                let initial = self.query(*initial, Vec::new());
                let step = self.repeated(|planner| planner.query(*step, Vec::new()));
                let (rows, varies) =
                    (initial.rows + 10.0 * step.rows, initial.varies || step.varies_beyond(id));
                let recursion = Box::new(Recursion { id, initial, step, distinct });
                Plan { varies, ..self.node(Node::Recursive(recursion), columns, rows) }
            }
            Rel::Map { input, mut columns } => {
                let below =
                    |(key, order): &(Expr, SortOrder)| Some((substituted(key, &columns)?, *order));
                let order: Vec<_> = goal.order.iter().map_while(below).collect();
                let rows = if order.len() == goal.order.len() { goal.rows } else { f64::INFINITY };
                columns.retain(|(id, expr)| needed.contains(id) || expr.is_volatile());
                let read = with_columns(needed, columns.iter().map(|(_, expr)| expr));
                let input = self.plan(*input, filters, &read, Goal { order: &order, rows });
                self.extend(input, needed, columns)
            }
            Rel::Expand { input, mut calls, ordinality } => {
                let read = with_columns(needed, calls.iter().flat_map(|call| &call.args));
                let input = self.plan(*input, filters, &read, Goal::NONE);
                let rows = input.rows
                    * calls
                        .iter()
                        .map(|call| self.result_count(call).unwrap_or(SOME_ROWS))
                        .fold(1.0, f64::max);
                for call in &mut calls {
                    call.args = resolved(std::mem::take(&mut call.args), &input.columns);
                }
                let added = calls.iter().map(|call| call.column).chain(ordinality);
                let columns = input.columns.iter().copied().chain(added).collect();
                self.node(Node::Expand { input: Box::new(input), calls }, columns, rows)
            }
            Rel::Lateral { kind, left, mut right, args, conditions } => {
                let (read, is_volatile) =
                    (with_columns(needed, args.iter().chain(&conditions)), right.is_volatile());
                let left = self.plan(*left, filters, &read, goal);
                let right =
                    self.repeated(|planner| planner.plan(*right, Vec::new(), &read, Goal::NONE));
                self.lateral_join(kind, left, right, args, conditions, is_volatile)
            }
            Rel::Window { input, partition, order, calls } => {
                self.window(*input, (partition, order), calls, filters, needed, goal)
            }
            Rel::Aggregate { input, keys, calls } => self.aggregate(*input, keys, calls, filters),
            Rel::Unique { input, keys } => {
                let needed = needed.iter().chain(&keys).copied().collect();
                let input =
                    self.plan(*input, filters, &needed, Goal { rows: f64::INFINITY, ..goal });
                let keys = keys.iter().map(|&id| position(&input.columns, id)).collect();
                input.wrap(|input| Node::Unique { input, keys })
            }
            Rel::Limit { input, limit, offset, ties } => {
                let rows =
                    count_of(&limit).unwrap_or(f64::INFINITY) + count_of(&offset).unwrap_or(0.0);
                let needed = needed.iter().chain(&ties).copied().collect();
                let input = self.plan(*input, filters, &needed, Goal { order: &[], rows });
                self.limit(input, limit, offset, &ties)
            }
            Rel::Union { inputs, columns } => self.union(inputs, columns, &filters, needed),
            Rel::Lock { input, tables, mode, wait } => {
                let needed = needed.iter().copied().chain(tables.iter().map(|t| t.key())).collect();
                let input = self.plan(*input, filters, &needed, goal);
                let located =
                    tables.iter().map(|t| (t.table.clone(), position(&input.columns, t.key())));
                let tables = located.collect();
                Plan {
                    varies: true,
                    ..input.wrap(|input| Node::Lock { input, tables, mode, wait })
                }
            }
            other => self.plan(other, filters, needed, goal),
        }
    }

    fn union(
        &mut self,
        inputs: Vec<Query>,
        columns: Vec<ColumnId>,
        filters: &[Expr],
        needed: &ColumnSet,
    ) -> Plan {
        let mut plans = Vec::new();
        for Query { rel, output } in inputs {
            let own = |(&id, &own): (&ColumnId, &ColumnId)| (id, Expr::column(own, self.ty(own)));
            let renamed: Vec<_> = columns.iter().zip(&output).map(own).collect();
            let filters =
                filters.iter().filter_map(|filter| substituted(filter, &renamed)).collect();
            let output =
                columns.iter().zip(output).filter(|(id, _)| needed.contains(id)).map(|pair| pair.1);
            plans.push(self.query(Query { rel, output: output.collect() }, filters));
        }
        let rows = plans.iter().map(|plan| plan.rows).sum();
        self.node(
            Node::Union(plans),
            columns.into_iter().filter(|id| needed.contains(id)).collect(),
            rows,
        )
    }

    pub(super) fn limit(
        &self,
        input: Plan,
        limit: Option<Expr>,
        offset: Option<Expr>,
        ties: &[ColumnId],
    ) -> Plan {
        let (rows, columns) =
            (input.rows.min(count_of(&limit).unwrap_or(f64::INFINITY)), input.columns.clone());
        let (ties, mut cost) =
            (ties.iter().map(|&id| position(&columns, id)).collect(), input.cost);
        if input.streams() {
            cost = self.cost_for(Goal { order: &[], rows }, 0, cost, input.rows);
        }
        Plan {
            cost,
            ..self.node(Node::Limit { input: Box::new(input), limit, offset, ties }, columns, rows)
        }
    }

    pub(super) fn filter(&self, input: Plan, mut conditions: Vec<Expr>) -> Plan {
        let gates = conditions.extract_if(.., |c| !c.reads_columns() && !c.is_volatile()).collect();
        if conditions.is_empty() {
            return input.gate(gates);
        }
        let (rows, ordered) =
            (input.rows * self.selectivity(&Vec::from_iter(&conditions)), input.ordered);
        let (conditions, columns) = (resolved(conditions, &input.columns), input.columns.clone());
        let (cost, node) = (
            input.cost + input.rows * ROW / 2.0,
            Node::Filter { input: Box::new(input), conditions },
        );
        Plan { ordered, cost, ..self.node(node, columns, rows) }.gate(gates)
    }

    /// Keeps the needed columns, and adds the computed ones.
    pub(super) fn extend(
        &self,
        input: Plan,
        needed: &ColumnSet,
        computed: Vec<(ColumnId, Expr)>,
    ) -> Plan {
        let kept = input.columns.iter().copied().filter(|id| needed.contains(id)).collect();
        self.project(input, kept, computed)
    }

    pub(super) fn project(
        &self,
        input: Plan,
        mut columns: Vec<ColumnId>,
        computed: Vec<(ColumnId, Expr)>,
    ) -> Plan {
        if computed.is_empty() && columns == input.columns {
            return input;
        }
        let kept =
            |&id: &ColumnId| Expr::leaf(Op::Input(position(&input.columns, id)), self.ty(id));
        let mut exprs: Vec<_> = columns.iter().map(kept).collect();
        for (id, expr) in computed {
            columns.push(id);
            exprs.push(expr.resolved(&input.columns));
        }
        let Plan { rows, cost, ordered, .. } = input;
        Plan {
            rows,
            cost,
            ordered,
            ..self.node(Node::Project { input: Box::new(input), exprs }, columns, rows)
        }
    }
}

impl Plan {
    /// Under a node with the same columns, rows and order, and with no expressions.
    pub(super) fn wrap(self, node: impl FnOnce(Box<Plan>) -> Node) -> Plan {
        let Plan { rows, cost, ordered, varies, .. } = self;
        let (columns, types) = (self.columns.clone(), self.types.clone());
        Plan { node: node(Box::new(self)), columns, types, rows, cost, ordered, varies }
    }

    /// Runs only if conditions that read no column hold.
    pub(super) fn gate(self, conditions: Vec<Expr>) -> Plan {
        if conditions.is_empty() {
            return self;
        }
        let varies = self.varies || conditions.iter().any(Expr::is_correlated);
        Plan { varies, ..self.wrap(|input| Node::Gate { input, conditions }) }
    }

    /// Whether its first rows cost no more than their share.
    fn streams(&self) -> bool {
        match &self.node {
            Node::Sort { .. } | Node::Aggregate { .. } | Node::HashJoin(_) | Node::Window(_) => {
                false
            }
            node => node.inputs().first().is_none_or(|input| input.streams()),
        }
    }
}

fn count_of(count: &Option<Expr>) -> Option<f64> {
    match count.as_ref()?.as_constant() {
        Some(count) => Value::as_int(count).map(|count| count.max(1) as f64),
        None => Some(SOME_ROWS),
    }
}

/// The filter to apply to the operator's input instead, if that gives the same result.
fn pushed_through(rel: &Rel, filter: &Expr) -> Option<Expr> {
    let passes = match rel {
        Rel::Map { columns, .. } => return substituted(filter, columns),
        Rel::Union { .. } => !filter.has_subquery(),
        Rel::Expand { calls, ordinality, .. } => filter
            .reads_only(|id| Some(id) != *ordinality && calls.iter().all(|call| call.column != id)),
        Rel::Lateral { left, .. } => {
            let columns = left.columns();
            filter.reads_only(|id| columns.contains(&id))
        }
        Rel::Window { partition: keys, .. } | Rel::Unique { keys, .. } => {
            filter.reads_only(|id| keys.contains(&id))
        }
        Rel::Aggregate { keys, .. } => filter.reads_only(|id| keys.iter().any(|key| key.0 == id)),
        _ => false,
    };
    passes.then(|| filter.clone())
}

pub fn with_columns<'a>(
    needed: &ColumnSet,
    exprs: impl IntoIterator<Item = &'a Expr>,
) -> ColumnSet {
    let mut all = needed.clone();
    exprs.into_iter().for_each(|expr| expr.add_columns_to(&mut all));
    all
}

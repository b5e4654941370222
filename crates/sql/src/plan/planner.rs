//! Walks a logical plan from the top, pushing down conditions, needed columns and wanted order.

use std::sync::Arc;

use deadpan_types::{Type, key::SortOrder};
use hashbrown::HashMap;

use super::{LateralJoin, Node, Plan, Recursion, Window, common::Subquery};
use crate::{
    bind::{Common, Found},
    catalog::Table,
    expr::{ColumnId, ColumnSet, Expr, Op, position, resolved},
    logical::{AggregateCall, Query, Rel},
};

/// The share of rows that a condition is taken to keep.
pub const SELECTIVITY: f64 = 0.25;

pub struct Planner {
    columns: Vec<(Arc<str>, Type)>,
    pub(super) subqueries: Vec<Subquery>,
    /// Taken when planned.
    pub(super) common: Vec<Option<Common>>,
    /// Those that are read, and may not be planned yet.
    pub(super) common_reads: Vec<usize>,
    /// Whether what is being planned may run many times.
    pub(super) repeats: bool,
    sizes: HashMap<u32, f64>,
}

/// What the consumer would like, but can do without.
#[derive(Clone, Copy, Default)]
pub struct Goal<'a> {
    pub order: &'a [(ColumnId, SortOrder)],
    /// Whether the conditions rule out NULL in the sort keys.
    pub no_nulls: bool,
    /// Whether it will stop after a few rows.
    pub limited: bool,
}

impl Planner {
    pub fn new(found: Found, sizes: HashMap<u32, f64>) -> Planner {
        let subquery = |query| Subquery { query, is_joined: false, is_called: false };
        Planner {
            columns: found.columns,
            subqueries: found.subqueries.into_iter().map(subquery).collect(),
            common: found.common.into_iter().map(Some).collect(),
            common_reads: Vec::new(),
            repeats: false,
            sizes,
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| &**name).collect()
    }

    /// Plans a query that is not part of another.
    pub fn root(&mut self, mut query: Query) -> Plan {
        self.inline_common(&mut query.rel, self.repeats);
        let plan = self.query(query);
        self.note_references(&plan);
        plan
    }

    /// A plan whose columns are exactly the query's.
    fn query(&mut self, query: Query) -> Plan {
        let needed = query.output.iter().copied().collect();
        let plan = self.plan(query.rel, Vec::new(), &needed, Goal::default());
        self.project(plan, query.output, Vec::new())
    }

    /// A cached plan outlives the table's present size, so no table is taken to be tiny.
    pub(super) fn size(&self, table: &Table) -> f64 {
        self.sizes.get(&table.root).map_or(1e6, |rows| rows.max(100.0))
    }

    pub(super) fn ty(&self, id: ColumnId) -> Type {
        self.columns[id.0 as usize].1
    }

    pub(super) fn new_column(&mut self, ty: Type) -> ColumnId {
        self.columns.push(("?column?".into(), ty));
        ColumnId(self.columns.len() as u32 - 1)
    }

    pub(super) fn node(&self, node: Node, columns: Vec<ColumnId>, rows: f64) -> Plan {
        let types = columns.iter().map(|&id| self.ty(id)).collect();
        Plan { varies: node.varies(), node, columns, types, rows: rows.max(1.0), ordered: false }
    }

    /// The rows of `rel` that pass `filters`, with at least those of its columns that are `needed`.
    pub(super) fn plan(
        &mut self,
        rel: Rel,
        filters: Vec<Expr>,
        needed: &ColumnSet,
        goal: Goal,
    ) -> Plan {
        match rel {
            Rel::Scan(table) => self.scan(&table, filters, needed, goal).0,
            Rel::Join { kind, left, right, conditions } => {
                self.joins(kind, *left, *right, conditions, filters, needed)
            }
            Rel::Filter { input, conditions } => {
                let (input, conditions) = self.decorrelate(*input, conditions);
                let (kept, mut pushed): (Vec<_>, Vec<_>) =
                    conditions.into_iter().partition(Expr::is_volatile);
                pushed.extend(filters);
                self.plan(input, pushed, &with_columns(needed, &kept), goal).filter(kept)
            }
            Rel::Sort { input, keys } => self.sort(*input, &keys, filters, needed, goal.limited),
            other => {
                let (pushed, kept): (Vec<_>, Vec<_>) =
                    filters.into_iter().partition(|filter| passes_through(&other, filter));
                let plan = self.operator(other, pushed, &with_columns(needed, &kept), goal);
                self.filtered(plan, kept)
            }
        }
    }

    fn operator(&mut self, rel: Rel, filters: Vec<Expr>, needed: &ColumnSet, goal: Goal) -> Plan {
        match rel {
            Rel::Values { columns, rows } => {
                let count = rows.len() as f64;
                self.node(Node::Values(rows), columns, count)
            }
            Rel::Map { input, mut columns } => {
                columns.retain(|(id, expr)| needed.contains(id) || expr.is_volatile());
                let read = with_columns(needed, columns.iter().map(|(_, expr)| expr));
                let input = self.plan(*input, filters, &read, goal);
                self.extend(input, needed, columns)
            }
            Rel::Computed { source, columns } => {
                let (wanted, columns) =
                    (0..).zip(columns).filter(|(_, id)| needed.contains(id)).unzip();
                let rows = source.estimate();
                self.node(Node::Computed { source, wanted }, columns, rows)
            }
            Rel::Common { index, columns } => self.node(Node::Common(index), columns, 1000.0),
            Rel::WorkTable { id, columns } => self.node(Node::WorkTable(id), columns, 10.0),
            Rel::Recursive { id, initial, step, distinct, columns } => {
                let (initial, step) = (self.query(*initial), self.repeated(|p| p.query(*step)));
                let rows = initial.rows + 10.0 * step.rows;
                self.node(
                    Node::Recursive(Box::new(Recursion { id, initial, step, distinct })),
                    columns,
                    rows,
                )
            }
            Rel::Expand { input, mut calls, ordinality } => {
                let read = with_columns(needed, calls.iter().flat_map(|call| &call.args));
                let input = self.plan(*input, filters, &read, Goal::default());
                for call in &mut calls {
                    call.args = resolved(std::mem::take(&mut call.args), &input.columns);
                }
                let added = calls.iter().map(|call| call.column).chain(ordinality);
                let (columns, rows) =
                    (input.columns.iter().copied().chain(added).collect(), input.rows * 100.0);
                self.node(Node::Expand { input: Box::new(input), calls }, columns, rows)
            }
            Rel::Lateral { kind, left, mut right, args, conditions } => {
                let (read, is_volatile) =
                    (with_columns(needed, args.iter().chain(&conditions)), right.is_volatile());
                let left = self.plan(*left, filters, &read, Goal::default());
                let right = self.repeated(|p| p.plan(*right, Vec::new(), &read, Goal::default()));
                let (columns, rows) =
                    ([&left.columns[..], &right.columns].concat(), left.rows * right.rows);
                let (args, conditions) = (resolved(args, &columns), resolved(conditions, &columns));
                let join = LateralJoin { kind, left, right, args, conditions, is_volatile };
                self.node(Node::LateralJoin(Box::new(join)), columns, rows)
            }
            Rel::Window { input, partition, order, calls } => {
                let (results, mut calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
                let read = with_columns(needed, calls.iter().flat_map(|call| call.exprs()));
                let keys =
                    partition.iter().map(|&id| (id, SortOrder::ASC)).chain(order.iter().copied());
                let input =
                    self.plan(input.sort(keys.collect(), 0), filters, &read, Goal::default());
                for expr in calls.iter_mut().flat_map(|call| call.exprs_mut()) {
                    *expr = expr.clone().resolved(&input.columns);
                }
                let partition = partition.iter().map(|&id| position(&input.columns, id)).collect();
                let order = order
                    .iter()
                    .map(|&(id, order)| (position(&input.columns, id), order))
                    .collect();
                let (columns, rows) = ([&input.columns[..], &results].concat(), input.rows);
                self.node(
                    Node::Window(Box::new(Window { input, partition, order, calls })),
                    columns,
                    rows,
                )
            }
            Rel::Aggregate { input, keys, calls } => self.aggregate(*input, keys, calls, filters),
            Rel::Unique { input, keys } => {
                let needed = needed.iter().chain(&keys).copied().collect();
                let input = self.plan(*input, filters, &needed, Goal::default());
                let keys = keys.iter().map(|&id| position(&input.columns, id)).collect();
                input.wrap(|input| Node::Unique { input, keys }).unordered()
            }
            Rel::Limit { input, limit, offset, ties } => {
                let goal = Goal { limited: limit.is_some(), ..Goal::default() };
                let mut input = self.plan(*input, filters, needed, goal);
                if let Some(limit) = &limit {
                    let rows = limit.as_constant().and_then(|limit| limit.as_int());
                    input.rows = input.rows.min(rows.unwrap_or(100).max(1) as f64);
                }
                let ties = ties.iter().map(|&id| position(&input.columns, id)).collect();
                input.wrap(|input| Node::Limit { input, limit, offset, ties }).unordered()
            }
            Rel::Union { inputs, columns } => {
                let inputs: Vec<_> = inputs.into_iter().map(|input| self.query(input)).collect();
                let rows = inputs.iter().map(|input| input.rows).sum();
                self.node(Node::Union(inputs), columns, rows)
            }
            Rel::Lock { input, tables, mode, wait } => {
                let needed = needed.iter().copied().chain(tables.iter().map(|t| t.key())).collect();
                let input = self.plan(*input, filters, &needed, goal);
                let located =
                    tables.iter().map(|t| (t.table.clone(), position(&input.columns, t.key())));
                let tables = located.collect();
                input.wrap(|input| Node::Lock { input, tables, mode, wait })
            }
            other => self.plan(other, filters, needed, goal),
        }
    }

    fn sort(
        &mut self,
        input: Rel,
        keys: &[(ColumnId, SortOrder)],
        filters: Vec<Expr>,
        needed: &ColumnSet,
        limited: bool,
    ) -> Plan {
        let needed = needed.iter().copied().chain(keys.iter().map(|key| key.0)).collect();
        let input =
            self.plan(input, filters, &needed, Goal { order: keys, no_nulls: false, limited });
        if input.ordered {
            return input.unordered();
        }
        let input = self.extend(input, &needed, Vec::new());
        let keys = keys.iter().map(|&(id, order)| (position(&input.columns, id), order)).collect();
        input.wrap(|input| Node::Sort { input, keys })
    }

    fn aggregate(
        &mut self,
        input: Rel,
        keys: Vec<(ColumnId, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
        filters: Vec<Expr>,
    ) -> Plan {
        let (results, mut calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        let key_ids: Vec<_> = keys.iter().map(|key| key.0).collect();
        let mut needed: ColumnSet = key_ids.iter().copied().collect();
        calls
            .iter_mut()
            .flat_map(AggregateCall::exprs_mut)
            .for_each(|e| e.add_columns_to(&mut needed));
        let first_row = if keys.is_empty() { self.extreme_by_index(&input, &calls) } else { None };
        let input = first_row.unwrap_or_else(|| {
            let computed = keys.into_iter().filter(|(id, key)| key.as_column() != Some(*id));
            self.plan(input.map(computed.collect()), filters, &needed, Goal::default())
        });
        for expr in calls.iter_mut().flat_map(AggregateCall::exprs_mut) {
            *expr = expr.clone().resolved(&input.columns);
        }
        let keys = key_ids.iter().map(|&id| position(&input.columns, id)).collect();
        let rows = if key_ids.is_empty() { 1.0 } else { input.rows * SELECTIVITY };
        let node = Node::Aggregate { input: Box::new(input), keys, calls };
        self.node(node, [key_ids, results].concat(), rows)
    }

    /// For a lone `min` or `max` of an indexed column, the one row that has it.
    fn extreme_by_index(&mut self, input: &Rel, calls: &[AggregateCall]) -> Option<Plan> {
        let [AggregateCall { function, args, filter: None, .. }] = calls else { return None };
        let order = match function.name() {
            "min" => SortOrder::ASC,
            "max" => SortOrder::DESC,
            _ => return None,
        };
        let (table, mut filters) = match input {
            Rel::Filter { input, conditions } => (&**input, conditions.clone()),
            other => (other, Vec::new()),
        };
        let (Rel::Scan(table), Some(column)) = (table, args[0].unlabelled().as_column()) else {
            return None;
        };
        if filters.iter().any(Expr::is_volatile) {
            return None;
        }
        if !table.table.columns[table.position(column)?].not_null {
            filters.push(args[0].clone().null_test().negate());
        }
        let goal = Goal { order: &[(column, order)], no_nulls: true, limited: true };
        let (scan, _) = self.scan(table, filters, &[column].into(), goal);
        let limit = Some(Expr::constant(1, Type::Int8));
        scan.ordered.then(|| {
            scan.wrap(|input| Node::Limit { input, limit, offset: None, ties: Vec::new() })
        })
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

    fn project(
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
        let (rows, ordered) = (input.rows, input.ordered);
        Plan {
            ordered,
            ..self.node(Node::Project { input: Box::new(input), exprs }, columns, rows)
        }
    }
}

impl Plan {
    /// Under a node with the same columns.
    fn wrap(self, node: impl FnOnce(Box<Plan>) -> Node) -> Plan {
        let (columns, types) = (self.columns.clone(), self.types.clone());
        let (rows, ordered, node) = (self.rows, self.ordered, node(Box::new(self)));
        Plan { varies: node.varies(), node, columns, types, rows, ordered }
    }

    fn unordered(self) -> Plan {
        Plan { ordered: false, ..self }
    }

    pub(super) fn filter(mut self, conditions: Vec<Expr>) -> Plan {
        if conditions.is_empty() {
            return self;
        }
        self.rows = (self.rows * SELECTIVITY.powi(conditions.len().min(3) as i32)).max(1.0);
        let conditions = resolved(conditions, &self.columns);
        self.wrap(|input| Node::Filter { input, conditions })
    }
}

/// Whether applying the filter to the operator's input gives the same result.
fn passes_through(rel: &Rel, filter: &Expr) -> bool {
    match rel {
        Rel::Map { columns, .. } => filter.reads_only(|id| columns.iter().all(|new| new.0 != id)),
        Rel::Expand { calls, ordinality, .. } => filter
            .reads_only(|id| Some(id) != *ordinality && calls.iter().all(|call| call.column != id)),
        Rel::Lateral { left, .. } => {
            let columns = left.columns();
            filter.reads_only(|id| columns.contains(&id))
        }
        Rel::Window { partition, .. } => filter.reads_only(|id| partition.contains(&id)),
        Rel::Aggregate { keys, .. } => {
            !keys.is_empty() && filter.reads_only(|id| keys.iter().any(|key| key.0 == id))
        }
        _ => false,
    }
}

pub fn with_columns<'a>(
    needed: &ColumnSet,
    exprs: impl IntoIterator<Item = &'a Expr>,
) -> ColumnSet {
    let mut all = needed.clone();
    exprs.into_iter().for_each(|expr| expr.add_columns_to(&mut all));
    all
}

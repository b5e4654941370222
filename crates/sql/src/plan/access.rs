//! Chooses how to reach a table's rows: which index, which keys, which direction.

use deadpan_kv::{Columns, Direction};
use deadpan_types::key::SortOrder;

use super::{
    Access, Bound, Span,
    estimate::{PAGE, ROW, Size, TICK, row_count},
    planner::{Goal, Planner, with_columns},
    restriction::{Restriction, Test, literal_prefix, restrictions},
};
use crate::{
    catalog::{Index, IndexKind},
    exec::BATCH_ROWS,
    expr::{ColumnId, ColumnSet, Expr},
    implication::implies,
    logical::TableRef,
};

/// The most keys or ranges that lists on several columns may multiply out to.
const MAX_COMBINATIONS: usize = 1_000;
/// The same for each row that probes, unless that row brings the list.
const MAX_PROBE_COMBINATIONS: usize = 16;
/// Reading a whole table conflicts with all its writers, so none is taken to be smaller than this.
const MIN_PAGES: f64 = 48.0;
/// A table up to this size is taken to stay in the cache while its rows are fetched.
const CACHED_PAGES: f64 = 256.0;
const ENTRIES_PER_PAGE: f64 = 40.0;

/// A table, and what is known of the rows that are wanted from it.
pub struct Request<'a> {
    table: &'a TableRef,
    conditions: &'a [&'a Expr],
    restrictions: Vec<Restriction<'a>>,
    /// In a join, how many rows probe.
    probes: Option<f64>,
}

/// One way to read a table.
pub struct Path {
    index: Option<usize>,
    key: Vec<(Expr, SortOrder)>,
    /// Positions of the restrictions that fix the key's leading columns, and that narrow the next.
    fixed: Vec<usize>,
    narrowing: Vec<usize>,
    direction: Direction,
    /// How many of the wanted sort keys it gives.
    pub ordered: usize,
    /// For one probe.
    pub rows: f64,
    /// For all its rows, and all probes.
    pub cost: f64,
}

impl<'a> Request<'a> {
    pub fn new(table: &'a TableRef, conditions: &'a [&'a Expr], probes: Option<f64>) -> Self {
        let restrictions = restrictions(conditions, &|id| table.has(id));
        Request { table, conditions, restrictions, probes }
    }

    /// Ignores a pattern that may turn out to start with a wildcard.
    pub fn without_unknown_patterns(mut self) -> Self {
        self.restrictions
            .retain(|r| !matches!(r.test, Test::Like(pattern) if pattern.as_constant().is_none()));
        self
    }

    pub fn used<'p>(&'p self, path: &'p Path) -> impl Iterator<Item = &'p Restriction<'a>> {
        path.fixed.iter().chain(&path.narrowing).map(|&at| &self.restrictions[at])
    }

    fn on<'r>(&'r self, key: &'r Expr) -> impl Iterator<Item = (usize, &'r Restriction<'a>)> {
        self.restrictions.iter().enumerate().filter(move |(_, restriction)| restriction.key == key)
    }

    /// The restrictions that fix the first of the keys.
    fn fixed(&self, keys: &[(Expr, SortOrder)]) -> Vec<usize> {
        let (mut combinations, mut has_array) = (1, false);
        let fix = |(key, _): &(Expr, SortOrder)| {
            let counted = self.on(key).filter_map(|(at, r)| Some((r.count()?, !r.probes(), at)));
            let (count, is_constant, at) = counted.min()?;
            let (is_first, limit) = match self.probes {
                Some(_) => (combinations == 1 && !is_constant, MAX_PROBE_COMBINATIONS),
                None => (combinations == 1, MAX_COMBINATIONS),
            };
            combinations *= count.max(1);
            // An array may be of any length, so nothing may multiply it.
            has_array |= self.restrictions[at].has_array();
            (count == 1 || is_first || combinations <= limit && !has_array).then_some(at)
        };
        keys.iter().map_while(fix).collect()
    }

    fn narrowing(&self, key: &Expr) -> Vec<usize> {
        let edge = |is_lower| {
            let edges = self
                .on(key)
                .filter_map(|(at, r)| Some((at, r.probes(), r.edge(is_lower)?.ties.len())));
            edges
                .min_by_key(|&(_, probes, ties)| std::cmp::Reverse((probes, ties)))
                .map(|edge| edge.0)
        };
        let edges: Vec<_> = edge(true).into_iter().chain(edge(false)).collect();
        let has_prefix = |(_, r): &(usize, &Restriction)| match r.test {
            Test::Like(pattern) => pattern
                .as_constant()
                .is_none_or(|p| !literal_prefix(p.as_str().unwrap_or("")).is_empty()),
            _ => false,
        };
        let not_null = || self.on(key).find(|(_, r)| matches!(r.test, Test::NotNull));
        match edges.is_empty() {
            true => {
                Vec::from_iter(self.on(key).find(has_prefix).or_else(not_null).map(|found| found.0))
            }
            false => edges,
        }
    }

    /// How many of the wanted keys the stored order gives. Fixed columns order nothing.
    fn ordered(
        &self,
        stored: &[(Expr, SortOrder)],
        wanted: &[(Expr, SortOrder)],
        direction: Direction,
    ) -> usize {
        let (table, backward) = (self.table, direction == Direction::Backward);
        let is_fixed = |key: &Expr| self.on(key).any(|(_, r)| r.count() == Some(1));
        let is_never_null = |key: &Expr| {
            let position = key.as_column().and_then(|id| table.position(id));
            position.is_some_and(|at| table.table.columns[at].not_null)
                || self.on(key).any(|(_, r)| !r.allows_null())
        };
        let mut rest = stored.iter().filter(|(key, _)| !is_fixed(key));
        let is_given = |(key, wanted): &&(Expr, SortOrder)| {
            let key = key.unlabelled();
            is_fixed(key)
                || match rest.next() {
                    Some((own, order)) => {
                        own == key
                            && (order.descending != backward) == wanted.descending
                            && ((order.nulls_first != backward) == wanted.nulls_first
                                || is_never_null(key))
                    }
                    // The key has ended with the primary key's columns, so no rows are tied.
                    None => {
                        table.table.primary().is_some()
                            && key.reads_only(|id| table.has(id))
                            && !key.is_volatile()
                    }
                }
        };
        wanted.iter().take_while(is_given).count()
    }

    /// Follows a path: the access, the columns that it gives, and the conditions left to test.
    /// `left` are the columns of the probing rows.
    pub fn follow(
        &self,
        path: &Path,
        left: &[ColumnId],
        needed: &ColumnSet,
    ) -> (Access, Vec<ColumnId>, Vec<Expr>) {
        let (table, resolve) = (self.table, |value: &Expr| value.clone().resolved(left));
        let is_enforced = |at| self.used(path).any(|r| r.condition == at && r.is_exact);
        let rest = self.conditions.iter().enumerate().filter(|&(at, _)| !is_enforced(at));
        let rest: Vec<Expr> = rest.map(|(_, &condition)| condition.clone()).collect();
        let (mut fixed, mut span, next) = (Vec::new(), Span::All, &path.key[path.fixed.len()..]);
        for restriction in self.used(path) {
            match &restriction.test {
                Test::Among(choices) => {
                    fixed.push(choices.iter().map(|c| c.map(|value| resolve(value))).collect())
                }
                Test::Like(pattern) => span = Span::Like(resolve(pattern)),
                Test::NotNull => span = Span::Between([None, None]),
                Test::Bound(edge) => {
                    let continues =
                        |&(&(key, _), (own, order)): &(&(&Expr, &Expr), &(Expr, SortOrder))| {
                            key == own && order.descending == next[0].1.descending
                        };
                    let ties = edge
                        .ties
                        .iter()
                        .zip(&next[1..])
                        .take_while(continues)
                        .map(|(tie, _)| tie.1);
                    let values = [&*edge.value].into_iter().chain(ties).map(resolve).collect();
                    let mut bounds =
                        if let Span::Between(bounds) = span { bounds } else { [None, None] };
                    bounds[usize::from(!edge.is_lower)] =
                        Some(Bound { values, inclusive: edge.inclusive });
                    span = Span::Between(bounds);
                }
            }
        }
        let needed = with_columns(needed, &rest);
        let columns: Vec<_> = needed.range(table.first..=table.key()).copied().collect();
        let wanted: Vec<_> = columns.iter().filter_map(|&id| table.position(id)).collect();
        let access = Access {
            table: table.table.clone(),
            index: path.index,
            key: path.key.clone(),
            is_point: self.is_point(path),
            fixed,
            span,
            direction: path.direction,
            read: Columns::of(wanted.iter().copied()),
            with_key: wanted.len() < columns.len(),
            wanted,
        };
        (access, columns, rest)
    }

    fn is_point(&self, path: &Path) -> bool {
        let index = path.index.map(|at| &self.table.table.indexes[at]);
        index.is_some_and(|index| index.is_unique() && index.columns.len() == path.fixed.len())
            && !self.used(path).any(Restriction::allows_null)
    }
}

impl Planner {
    /// `rows` is how many are expected to pass all the conditions.
    pub(super) fn best_path(&self, request: &Request, goal: Goal, rows: f64) -> Path {
        let table = &request.table.table;
        let by_row_id = table.primary().is_none().then_some(None);
        let indexes = by_row_id.into_iter().chain((0..table.indexes.len()).map(Some));
        let paths = indexes.filter_map(|index| self.path(request, index, goal));
        let priced = paths.map(|path| (self.cost_for(goal, path.ordered, path.cost, rows), path));
        priced.min_by(|a, b| a.0.total_cmp(&b.0)).expect("every table has its rows' tree").1
    }

    /// What it takes to meet the goal, from rows that cost this much in all and come in some order.
    pub(super) fn cost_for(&self, goal: Goal, ordered: usize, cost: f64, rows: f64) -> f64 {
        // Conditions often go with the order, so that wanted rows come later than by chance.
        let early = |wanted: f64| cost.min(2.0 * TICK + cost * 2.0 * wanted / rows);
        match ordered {
            _ if ordered == goal.order.len() => early(goal.rows),
            0 => cost + rows * ROW * 3.0,
            _ => {
                let keys: Vec<_> = goal.order[..ordered].iter().map(|key| &key.0).collect();
                let read = goal.rows + rows / self.group_count(&keys, rows);
                early(read) + rows.min(read) * ROW * 3.0
            }
        }
    }

    /// An expression over a table's columns by position, as one over this use of the table.
    fn instance(&self, table: &TableRef, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.replace(&mut |part| Some(Expr::column(table.column(part.as_input()?), part.ty)));
        expr
    }

    /// What the index's entries are ordered by: its columns, and then the row's key.
    fn index_key(&self, table: &TableRef, index: &Index) -> Vec<(Expr, SortOrder)> {
        let row_key = table.table.primary().filter(|_| index.kind != IndexKind::Primary);
        let columns =
            index.columns.iter().chain(row_key.into_iter().flat_map(|primary| &primary.columns));
        let key = |at: usize| match table.table.columns.get(at) {
            Some(column) => Expr::column(table.column(at), column.ty.ty),
            None => {
                let expressions = &self.facts.indexes[&index.oid].expressions;
                self.instance(table, expressions[at - table.table.columns.len()].unlabelled())
            }
        };
        columns.map(|&(at, order)| (key(at), order)).collect()
    }

    /// `None` for a partial index that may lack some of the rows.
    fn path(&self, request: &Request, index: Option<usize>, goal: Goal) -> Option<Path> {
        let (table, mut share) = (request.table, 1.0);
        let definition = index.map(|position| &table.table.indexes[position]);
        if let Some(special) = definition.filter(|index| !index.is_plain())
            && let Some(predicate) = &self.facts.indexes.get(&special.oid)?.predicate
        {
            let predicate = self.instance(table, predicate);
            share = self.selectivity(&predicate.terms());
            let conditions: Vec<Expr> = request.conditions.iter().copied().cloned().collect();
            implies(&conditions, &predicate).then_some(())?;
        }
        let mut key = definition.map_or_else(Vec::new, |index| self.index_key(table, index));
        let [forward, backward] = [Direction::Forward, Direction::Backward]
            .map(|d| (request.ordered(&key, goal.order, d), d));
        let (ordered, direction) = if backward.0 > forward.0 { backward } else { forward };
        // A unique index holds the row's key only where a column is NULL.
        key.truncate(
            definition
                .filter(|index| index.is_unique())
                .map_or(usize::MAX, |index| index.columns.len()),
        );
        let fixed = request.fixed(&key);
        let narrowing =
            key.get(fixed.len()).map_or_else(Vec::new, |(next, _)| request.narrowing(next));
        let mut path =
            Path { index, key, fixed, narrowing, direction, ordered, rows: 0.0, cost: 0.0 };

        let (used, size) = (Vec::from_iter(request.used(&path)), self.size(&table.table));
        let keys = used.iter().filter_map(|r| r.count()).product::<usize>() as f64;
        let rows = row_count(size.rows * share * self.share(&used));
        let rows = if request.is_point(&path) { keys } else { rows.max(1.5) };
        let is_secondary = definition.is_some_and(|index| index.kind != IndexKind::Primary);
        let whole = if used.is_empty() && share == 1.0 { MIN_PAGES * PAGE } else { 0.0 };
        let cost = read_cost(size, is_secondary, request.probes.unwrap_or(1.0), keys, rows) + whole;
        (path.rows, path.cost) = (rows, cost);
        Some(path)
    }
}

/// `keys` and `rows` are for each probe.
fn read_cost(size: Size, is_secondary: bool, probes: f64, keys: f64, rows: f64) -> f64 {
    let (descents, rows) = (probes * keys, probes * rows);
    let (ticks, pages, handled) = match is_secondary {
        true => (2.0, descents + rows / ENTRIES_PER_PAGE + rows, 2.0 * descents + 4.0 * rows),
        false => (1.0, descents + rows * size.pages / size.rows, 2.0 * descents + rows),
    };
    let pages = if size.pages < CACHED_PAGES { pages.min(2.0 * size.pages) } else { pages };
    ticks * (probes / BATCH_ROWS as f64).ceil() * TICK + pages * PAGE + handled * ROW
}

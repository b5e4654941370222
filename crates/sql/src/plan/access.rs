//! Chooses how to reach a table's rows: which index, which keys, which direction.

use deadpan_kv::{Columns, Direction};
use deadpan_types::{Comparison, key::SortOrder};

use super::{
    Access, Bound, Node, Plan,
    planner::{Goal, Planner, with_columns},
};
use crate::{
    catalog::IndexKind,
    expr::{ArrayOp, ColumnId, ColumnSet, Expr, Op, resolved},
    logical::TableRef,
};

/// The most keys or ranges that IN lists on several columns may multiply out to.
const MAX_COMBINATIONS: usize = 1_000;
/// The length that an array is taken to have. It is too long for two to be multiplied out.
const ARRAY_LENGTH: usize = 32;
/// The cost of a row that must be fetched by its key, where a row in a range costs one.
pub const FETCH_COST: f64 = 4.0;

/// What a condition says of one column.
struct Restriction<'a> {
    column: ColumnId,
    comparison: Comparison,
    /// More than one only for equality with any of them.
    values: Vec<&'a Expr>,
    /// How many values there are, counting an array of them as several.
    count: usize,
}

/// One way to read a table.
pub struct Path {
    index: Option<usize>,
    /// Positions of the conditions that fix the index's leading columns, and that bound the next.
    equal: Vec<usize>,
    lower: Option<usize>,
    upper: Option<usize>,
    /// The direction that gives the wanted order.
    direction: Option<Direction>,
    pub rows: f64,
    pub cost: f64,
}

impl Path {
    /// The conditions that it enforces.
    pub fn uses(&self) -> impl Iterator<Item = usize> {
        self.equal.iter().copied().chain(self.lower).chain(self.upper)
    }
}

/// `left` are the columns of the row that probes the table in a join.
fn restriction<'a>(condition: &'a Expr, left: &[ColumnId]) -> Option<Restriction<'a>> {
    let is_known = |value: &Expr| value.reads_only(|id| left.contains(&id)) && !value.is_volatile();
    let own_column = |side: &Expr| side.unlabelled().as_column().filter(|id| !left.contains(id));
    match &condition.op {
        // A batch of left rows times a list could be large, so joins do not use lists.
        Op::In if left.is_empty() => Some(Restriction {
            column: own_column(&condition.args[0])?,
            comparison: Comparison::Eq,
            values: condition.args[1..].iter().collect(),
            count: condition.args.len() - 1,
        }),
        Op::Array(ArrayOp::Quantify { operator, all: false }) if left.is_empty() => {
            Some(Restriction {
                column: own_column(&condition.args[0]).filter(|_| is_known(&condition.args[1]))?,
                comparison: operator
                    .comparison()
                    .filter(|&comparison| comparison == Comparison::Eq)?,
                values: vec![&condition.args[1]],
                count: ARRAY_LENGTH,
            })
        }
        Op::Or if left.is_empty() || condition.args.len() == 1 => {
            let mut terms = condition.args.iter().map(|term| restriction(term, left));
            let mut all = terms.next()?.filter(|first| first.comparison == Comparison::Eq)?;
            for term in terms {
                let same =
                    |t: &Restriction| (t.column, t.comparison) == (all.column, all.comparison);
                let term = term.filter(same)?;
                all.values.extend(term.values);
                all.count += term.count;
            }
            Some(all)
        }
        _ => {
            let (a, comparison, b) = condition.as_comparison()?;
            [(a, comparison, b), (b, comparison.flip(), a)].into_iter().find_map(
                |(a, comparison, b)| {
                    let column = own_column(a).filter(|_| is_known(b))?;
                    Some(Restriction { column, comparison, values: vec![b], count: 1 })
                },
            )
        }
    }
}

impl Planner {
    /// A filtered scan, and its cost.
    pub(super) fn scan(
        &mut self,
        table: &TableRef,
        filters: Vec<Expr>,
        needed: &ColumnSet,
        goal: Goal,
    ) -> (Plan, f64) {
        let path = self.best_path(table, &filters.iter().collect::<Vec<_>>(), &[], goal);
        let (access, columns, rest) = access(table, &path, filters, &[], needed);
        let ordered = path.direction.is_some();
        let plan = Plan { ordered, ..self.node(Node::Scan(access), columns, path.rows) };
        (self.filtered(plan, rest), path.cost)
    }

    pub(super) fn best_path(
        &self,
        table: &TableRef,
        conditions: &[&Expr],
        left: &[ColumnId],
        goal: Goal,
    ) -> Path {
        let restrictions: Vec<_> = conditions.iter().map(|c| restriction(c, left)).collect();
        let by_row_id = table.table.primary().is_none().then_some(None);
        let indexes = by_row_id.into_iter().chain(
            (0..table.table.indexes.len())
                .filter(|&at| table.table.indexes[at].is_plain())
                .map(Some),
        );
        let paths = indexes.map(|index| self.path(table, index, &restrictions, goal));
        paths.min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("every table has its rows' tree")
    }

    fn path(
        &self,
        table: &TableRef,
        index: Option<usize>,
        restrictions: &[Option<Restriction>],
        goal: Goal,
    ) -> Path {
        let definition = index.map(|position| &table.table.indexes[position]);
        let columns = definition.map_or(&[][..], |index| &index.columns);
        let on = |at: usize, comparisons: &'static [Comparison]| {
            let restrictions =
                restrictions.iter().enumerate().filter_map(|(i, r)| Some((i, r.as_ref()?)));
            restrictions.filter(move |(_, r)| {
                r.column == table.column(at) && comparisons.contains(&r.comparison)
            })
        };
        let (mut equal, mut combinations, mut rows) = (Vec::new(), 1, self.size(&table.table));
        let (mut lower, mut upper) = (None, None);
        for &(at, _) in columns {
            let shortest = on(at, &[Comparison::Eq]).map(|(i, r)| (r.count, i)).min();
            match shortest {
                Some((n, i))
                    if n == 1 || combinations == 1 || n * combinations <= MAX_COMBINATIONS =>
                {
                    equal.push(i);
                    combinations *= n;
                    rows *= 0.025;
                }
                _ => {
                    lower = on(at, &[Comparison::Gt, Comparison::Ge]).next().map(|(i, _)| i);
                    upper = on(at, &[Comparison::Lt, Comparison::Le]).next().map(|(i, _)| i);
                    rows *= [1.0, 0.2, 0.02][lower.iter().chain(&upper).count()];
                    break;
                }
            }
        }
        let is_point = definition.is_some_and(|i| i.is_unique() && equal.len() == columns.len());
        let keys = combinations as f64;
        rows = if is_point { keys } else { (rows.max(2.0) * keys).min(self.size(&table.table)) };
        let is_fixed = |column| {
            let mut all = restrictions.iter().flatten();
            all.any(|r| r.column == column && r.comparison == Comparison::Eq && r.count == 1)
        };
        let direction = direction(table, columns, goal, is_fixed);
        let mut path = Path { index, equal, lower, upper, direction, rows, cost: 0.0 };
        let is_secondary = definition.is_some_and(|index| index.kind != IndexKind::Primary);
        let per_row = if is_secondary { FETCH_COST } else { 1.0 };
        let rows_read = match path.direction {
            Some(_) if goal.limited && path.uses().count() == restrictions.len() => rows.min(10.0),
            Some(_) if goal.limited => rows * 0.2,
            _ => rows,
        };
        let sorting = if goal.order.is_empty() || path.direction.is_some() { 0.0 } else { rows };
        path.cost = rows_read * per_row + sorting;
        path
    }
}

/// The direction in which an index gives the wanted order. Fixed columns order nothing.
fn direction(
    table: &TableRef,
    index: &[(usize, SortOrder)],
    goal: Goal,
    is_fixed: impl Fn(ColumnId) -> bool,
) -> Option<Direction> {
    if goal.order.is_empty() {
        return None;
    }
    let serves = |backward: bool| {
        let mut stored = index.iter().filter(|&&(at, _)| !is_fixed(table.column(at)));
        goal.order.iter().filter(|key| !is_fixed(key.0)).all(|&(column, wanted)| {
            stored.next().is_some_and(|&(at, order)| {
                let no_nulls = goal.no_nulls || table.table.columns[at].not_null;
                table.column(at) == column
                    && (order.descending != backward) == wanted.descending
                    && (no_nulls || (order.nulls_first != backward) == wanted.nulls_first)
            })
        })
    };
    [Direction::Forward, Direction::Backward]
        .into_iter()
        .find(|&d| serves(d == Direction::Backward))
}

/// Follows a path: the access, the columns that it gives, and the conditions left to test.
pub fn access(
    table: &TableRef,
    path: &Path,
    conditions: Vec<Expr>,
    left: &[ColumnId],
    needed: &ColumnSet,
) -> (Access, Vec<ColumnId>, Vec<Expr>) {
    let restriction = |i: usize| restriction(&conditions[i], left).expect("the path uses it");
    let values = |i| resolved(restriction(i).values.into_iter().cloned().collect(), left);
    let bound = |i| Bound {
        value: values(i).remove(0),
        inclusive: matches!(restriction(i).comparison, Comparison::Ge | Comparison::Le),
    };
    let equal = path.equal.iter().map(|&i| values(i)).collect();
    let (lower, upper) = (path.lower.map(bound), path.upper.map(bound));
    let unused =
        conditions.into_iter().enumerate().filter(|&(i, _)| path.uses().all(|used| used != i));
    let rest: Vec<_> = unused.map(|(_, condition)| condition).collect();
    let needed = with_columns(needed, &rest);
    let columns: Vec<_> = needed.range(table.first..=table.key()).copied().collect();
    let wanted: Vec<_> = columns.iter().filter_map(|&id| table.position(id)).collect();
    let access = Access {
        table: table.table.clone(),
        index: path.index,
        equal,
        lower,
        upper,
        direction: path.direction.unwrap_or(Direction::Forward),
        read: Columns::of(wanted.iter().copied()),
        with_key: wanted.len() < columns.len(),
        wanted,
    };
    (access, columns, rest)
}

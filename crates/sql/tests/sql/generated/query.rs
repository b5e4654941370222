//! Queries. Each gives columns of the kinds that are asked for.

use super::{
    Generator, Relation,
    expression::Kind::{self, Integer, List},
};

/// The columns `x0`, `x1` and so on.
pub fn numbered(name: String, kinds: &[Kind]) -> Relation {
    Relation {
        name,
        columns: kinds.iter().enumerate().map(|(i, &kind)| (format!("x{i}"), kind)).collect(),
    }
}

impl Relation {
    pub fn names(&self) -> String {
        self.columns.iter().map(|column| column.0.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// As in `q (x0, x1)`.
    pub fn heading(&self) -> String {
        format!("{} ({})", self.name, self.names())
    }
}

impl Generator {
    pub(super) fn query(&mut self, kinds: &[Kind], depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        self.scoped(|g| match g.below(if depth == 0 { 8 } else { 19 }) {
            0..=4 => g.select(kinds, depth),
            5 => g.total(kinds, depth),
            6 => {
                let (query, order) = (g.select(kinds, depth), g.order(1..=kinds.len()));
                match g.below(3) {
                    0 => format!("{query} ORDER BY {order} OFFSET 1 FETCH FIRST 2 ROWS WITH TIES"),
                    _ => format!("{query} ORDER BY {order} LIMIT {}", g.below(6)),
                }
            }
            7..=10 => g.grouped(kinds, depth),
            11..=13 => g.windowed(kinds, inner),
            14 => {
                let (operator, all) =
                    (g.pick(&["UNION", "INTERSECT", "EXCEPT"]), g.pick(&["", "ALL"]));
                format!("({}) {operator} {all} ({})", g.query(kinds, inner), g.query(kinds, inner))
            }
            15 => {
                let (item, order) = (g.derived(kinds, inner), g.order(1..=kinds.len()));
                format!("SELECT DISTINCT ON (x0) * FROM {item} ORDER BY {order}")
            }
            16 => {
                format!("VALUES {}", g.list(0..3, |g, _| format!("({})", g.values(kinds, inner))))
            }
            _ => {
                let with = if g.one_in(3) { g.recursive() } else { g.common(inner) };
                format!("WITH {with} {}", g.select(kinds, depth))
            }
        })
    }

    /// A query that can be given an ORDER BY.
    pub(super) fn operand(&mut self, kinds: &[Kind], depth: usize) -> String {
        self.scoped(|g| if g.one_in(4) { g.grouped(kinds, depth) } else { g.select(kinds, depth) })
    }

    pub(super) fn values(&mut self, kinds: &[Kind], depth: usize) -> String {
        self.list(kinds, |g, &kind| g.value(kind, depth))
    }

    pub(super) fn order(&mut self, keys: impl IntoIterator<Item = impl ToString>) -> String {
        let directions = ["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"];
        self.list(keys, |g, key| key.to_string() + g.pick(&directions))
    }

    fn select(&mut self, kinds: &[Kind], depth: usize) -> String {
        let (rest, distinct) = (self.source(depth), self.pick(&["", "", "", "DISTINCT "]));
        format!("SELECT {distinct}{} {rest}", self.values(kinds, depth))
    }

    /// One row.
    pub(super) fn total(&mut self, kinds: &[Kind], depth: usize) -> String {
        self.scoped(|g| {
            let (first, rest) = (g.scope.len(), g.source(depth));
            format!("SELECT {} {rest}", g.list(kinds, |g, &kind| g.aggregate(kind, first, None)))
        })
    }

    fn grouped(&mut self, kinds: &[Kind], depth: usize) -> String {
        let (first, rest) = (self.scope.len(), self.source(depth));
        let [a, b] = [kinds[0], Integer].map(|kind| self.column(kind, first));
        let (groups, has_sets) = match self.below(8) {
            0 => (format!("ROLLUP ({a}, {b})"), true),
            1 => (format!("CUBE ({a}, {b})"), true),
            2 => (format!("GROUPING SETS (({a}), ({b}, {a}), (), ({a}))"), true),
            3 => (format!("{b}, ROLLUP ({a})"), true),
            4 => (format!("{a}, {b}"), false),
            _ => (a.clone(), false),
        };
        // A constant is not a fit key: an integer would be a position.
        if a.contains("::") || b.contains("::") {
            return format!(
                "SELECT {} {rest}",
                self.list(kinds, |g, &kind| g.aggregate(kind, first, None))
            );
        }
        let items = self.list(kinds.iter().enumerate(), |g, (i, &kind)| match (i, kind) {
            (0, _) => a.clone(),
            (_, Integer) if has_sets && g.one_in(3) => format!("GROUPING({a}, {b})"),
            _ => g.aggregate(kind, first, None),
        });
        let having = match self.one_in(4) {
            true => {
                format!(" HAVING {} {} 1", self.aggregate(Integer, first, None), self.comparison())
            }
            false => String::new(),
        };
        format!("SELECT {items} {rest} GROUP BY {groups}{having}")
    }

    fn windowed(&mut self, kinds: &[Kind], depth: usize) -> String {
        let (first, all) = (self.scope.len(), [&[Integer, Integer], kinds].concat());
        let item = self.derived(&all, depth);
        let items =
            self.list(kinds.iter().enumerate(), |g, (i, &kind)| match i == 0 && kinds.len() > 1 {
                true => "x2".to_owned(),
                false => g.window_call(kind, first, all.len(), kinds.len() > 2),
            });
        format!("SELECT {items} FROM {item}")
    }

    /// Calls that tell peers apart need a total order, and all of a query's need the same one.
    fn window_call(
        &mut self,
        kind: Kind,
        first: usize,
        width: usize,
        is_one_of_several: bool,
    ) -> String {
        let partition = self.pick(&["", "PARTITION BY x1 "]);
        let (value, exclusion) = (
            self.column(kind, first),
            self.pick(&["", "", " EXCLUDE TIES", " EXCLUDE GROUP", " EXCLUDE CURRENT ROW"]),
        );
        let bounds = [
            "UNBOUNDED PRECEDING",
            "2 PRECEDING",
            "1 PRECEDING",
            "CURRENT ROW",
            "1 FOLLOWING",
            "UNBOUNDED FOLLOWING",
        ];
        let start = self.below(bounds.len() - 1);
        let frame = format!(
            "BETWEEN {} AND {}{exclusion}",
            bounds[start],
            self.pick(&bounds[start.max(1)..])
        );
        if is_one_of_several || self.one_in(2) {
            let window = match self.below(4) {
                0 => format!("({partition})"),
                1 => format!("({partition}ORDER BY {})", self.order(["x0", "x2"])),
                _ => format!(
                    "({partition}ORDER BY {} {} {frame})",
                    self.order(["x0"]),
                    self.pick(&["RANGE", "GROUPS"])
                ),
            };
            return match kind == Integer && self.one_in(3) {
                true => format!("{}() OVER {window}", self.pick(&["rank", "dense_rank"])),
                false => self.aggregate(kind, first, Some(&window)),
            };
        }
        let order = self.order((0..width).map(|i| format!("x{i}")));
        let window = format!("({partition}ORDER BY {order} ROWS {frame})");
        let call = match (kind, self.below(8)) {
            (Integer, 0) => self.pick(&["row_number()", "ntile(3)"]).to_owned(),
            (_, 1) => format!("lag({value})"),
            (_, 2) => format!("lead({value}, 2, {})", self.constant(kind)),
            (_, 3) => format!("{}({value})", self.pick(&["first_value", "last_value"])),
            (_, 4) => format!("nth_value({value}, 2)"),
            _ => return self.aggregate(kind, first, Some(&window)),
        };
        format!("{call} OVER {window}")
    }

    fn common(&mut self, depth: usize) -> String {
        let kinds = [vec![Integer], self.kinds()].concat();
        let (table, query) = (numbered(self.name("w"), &kinds), self.query(&kinds, depth));
        self.views.extend([table.clone(), table.clone(), table.clone()]);
        format!(
            "{} AS {} ({query})",
            table.heading(),
            self.pick(&["", "MATERIALIZED", "NOT MATERIALIZED"])
        )
    }

    /// Walks along a table's references.
    fn recursive(&mut self) -> String {
        let (walk, table) = (numbered(self.name("w"), &[Integer, Integer]), self.table().name);
        self.views.extend([walk.clone(), walk.clone(), walk.clone()]);
        let start = format!("SELECT id::bigint, 0 FROM {table} WHERE id {} 3", self.comparison());
        let step = format!(
            "SELECT r::bigint, x1 + 1 FROM {} JOIN {table} ON id = x0 WHERE x1 < 2",
            walk.name
        );
        format!(
            "RECURSIVE {} AS ({start} UNION {} {step})",
            walk.heading(),
            self.pick(&["", "ALL"])
        )
    }

    /// FROM and WHERE. The items stay in scope.
    fn source(&mut self, depth: usize) -> String {
        let (first, inner) = (self.scope.len(), depth.saturating_sub(1));
        let mut from = self.item(inner, first);
        for _ in 0..self.below(depth + 2).min(2) {
            let (kind, own) =
                (self.pick(&["", "", "LEFT", "LEFT", "RIGHT", "FULL"]), self.scope.len());
            let (left, is_lateral) =
                (self.column(Integer, first), ["", "LEFT"].contains(&kind) && self.one_in(3));
            let item = if is_lateral { self.lateral(inner) } else { self.item(inner, first) };
            from += &format!(" {kind} JOIN {item} ON {left} = {}", self.column(Integer, own));
            if self.one_in(3) {
                from += &format!(" AND {}", self.condition(if kind == "FULL" { 0 } else { inner }));
            }
        }
        match self.one_in(4) {
            true => format!("FROM {from}"),
            false => format!("FROM {from} WHERE {}", self.condition(depth)),
        }
    }

    /// It cannot see the items from `first` on, which are beside it.
    pub(super) fn item(&mut self, depth: usize, first: usize) -> String {
        if depth > 0 && self.one_in(3) {
            let (beside, kinds) =
                (self.scope.split_off(first), [vec![Integer], self.kinds()].concat());
            let item = self.derived(&kinds, depth - 1);
            self.scope.splice(first..first, beside);
            return item;
        }
        let (relation, alias) =
            (self.pick(&[&self.tables[..], &self.views].concat()), self.name("q"));
        self.scope.push(Relation { name: alias.clone(), columns: relation.columns });
        format!("{} {alias}", relation.name)
    }

    fn lateral(&mut self, depth: usize) -> String {
        let call = match self.below(4) {
            0 => format!("unnest({})", self.value(List, 0)),
            1 => format!("generate_series(1, {} % 4)", self.value(Integer, 0)),
            _ => {
                let kinds = [vec![Integer], self.kinds()].concat();
                return format!("LATERAL {}", self.derived(&kinds, depth));
            }
        };
        let item = numbered(self.name("q"), &[Integer, Integer]);
        format!("{call} WITH ORDINALITY {}", self.scope.push_mut(item).heading())
    }

    pub(super) fn derived(&mut self, kinds: &[Kind], depth: usize) -> String {
        let (query, item) = (self.query(kinds, depth), numbered(self.name("q"), kinds));
        format!("({query}) {}", self.scope.push_mut(item).heading())
    }
}

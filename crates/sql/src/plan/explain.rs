//! Plans as text.

use std::sync::Arc;

use deadpan_kv::Direction;
use deadpan_syntax::ast::ExplainOptions;
use deadpan_types::{Context, Value, key::SortOrder};
use hashbrown::HashMap;

use super::{Access, Action, Bound, Choice, Compiled, Node, Plan, Span};
use crate::{
    catalog::IndexKind,
    change::Change,
    expr::{ArrayOp, ColumnId, Expr, Op, SubqueryTest},
    logical::CommonTable,
};

const STORE_SEES: &str =
    "Store sees: only the pace's padded ticks; not which tables or rows, nor reads from writes";

pub struct Explanation {
    pub options: ExplainOptions,
    /// By column id.
    pub names: Vec<Arc<str>>,
    pub planning_micros: i64,
}

/// What each operator did, by its address.
#[derive(Default)]
pub struct Measurements(HashMap<usize, Measurement>);

/// Totals over all runs.
#[derive(Default)]
pub struct Measurement {
    pub runs: usize,
    pub rows: usize,
    pub micros: i64,
}

impl Measurements {
    pub fn of(&mut self, plan: &Plan) -> &mut Measurement {
        self.0.entry(std::ptr::from_ref(plan).addr()).or_default()
    }
}

struct Printer<'a> {
    names: &'a [Arc<str>],
    options: ExplainOptions,
    measurements: &'a Measurements,
    context: &'a Context,
    lines: Vec<String>,
}

impl Explanation {
    pub fn lines(
        &self,
        compiled: &Compiled,
        measurements: &Measurements,
        micros: i64,
        context: &Context,
    ) -> Vec<String> {
        let Explanation { options, ref names, planning_micros } = *self;
        let mut printer = Printer { names, options, measurements, context, lines: Vec::new() };
        match &compiled.action {
            Action::Query(plan) => printer.plan(plan, 0),
            Action::Change(change) => printer.change(change, 0),
            _ => {}
        }
        for (number, plan) in (1..).zip(&compiled.subqueries) {
            if let Some(plan) = plan {
                printer.line(0, format!("Subquery {number}"));
                printer.plan(plan, 1);
            }
        }
        for (number, table) in (1..).zip(&compiled.common) {
            if let Some(table) = table {
                printer.line(0, format!("With {number}"));
                match table {
                    CommonTable::Query(plan) => printer.plan(plan, 1),
                    CommonTable::Change(change) => printer.change(change, 1),
                }
            }
        }
        if options.summary {
            printer.line(0, format!("Planning Time: {}", milliseconds(planning_micros)));
            printer.lines.extend(
                options.analyze.then(|| format!("Execution Time: {}", milliseconds(micros))),
            );
        }
        printer.line(0, STORE_SEES.into());
        printer.lines
    }
}

fn milliseconds(micros: i64) -> String {
    format!("{:.3} ms", micros as f64 / 1e3)
}

impl Printer<'_> {
    fn change(&mut self, change: &Change<Plan>, depth: usize) {
        let (first, rest) = change.command().split_at(1);
        self.line(depth, format!("{first}{} on {}", rest.to_lowercase(), change.table.name));
        self.plan(&change.source, depth + 1);
    }

    fn line(&mut self, depth: usize, text: String) {
        let arrow = if depth > 0 { "-> " } else { "" };
        self.lines.push(format!("{}{arrow}{text}", "  ".repeat(depth)));
    }

    fn plan(&mut self, plan: &Plan, depth: usize) {
        if let Node::Project { input, .. } = &plan.node {
            return self.plan(input, depth);
        }
        self.line(depth, self.operator(plan) + &self.figures(plan));
        plan.node.inputs().into_iter().for_each(|input| self.plan(input, depth + 1));
        if let Node::LookupJoin(join) = &plan.node {
            self.line(depth + 1, self.access(&join.access, &join.left.columns));
        }
    }

    fn figures(&self, plan: &Plan) -> String {
        let mut text = String::new();
        if self.options.costs {
            text += &format!("  (cost={:.1} rows={:.0})", plan.cost, plan.rows);
        }
        match self.measurements.0.get(&std::ptr::from_ref(plan).addr()) {
            Some(Measurement { runs, rows, micros }) => {
                let time = self.options.timing.then(|| format!(" time={}", milliseconds(*micros)));
                text += &format!("  (actual rows={rows} runs={runs}{})", time.unwrap_or_default());
            }
            None if self.options.analyze => text += "  (never executed)",
            None => {}
        }
        if self.options.verbose {
            text +=
                &format!("  (output: {})", self.keys(plan, &Vec::from_iter(0..plan.columns.len())));
        }
        text
    }

    fn operator(&self, plan: &Plan) -> String {
        let pair = |left: &Plan, right: &Plan| [&left.columns[..], &right.columns].concat();
        match &plan.node {
            Node::Project { .. } => "Project".into(),
            Node::Scan(access) => self.access(access, &[]),
            Node::Values(rows) => format!("Values: {} rows", rows.len()),
            Node::Computed { source, .. } => format!("Scan on {}", source.name()),
            Node::Common(index) => format!("Scan on With {}", index + 1),
            Node::WorkTable(_) => "Scan on the work table".into(),
            Node::Recursive(_) => "Recursive Union".into(),
            Node::Window(_) => "Window".into(),
            Node::Expand { calls, .. } => {
                format!(
                    "Expand: {}",
                    Vec::from_iter(calls.iter().map(|call| call.function.name())).join(", ")
                )
            }
            Node::Filter { input, conditions } => {
                format!("Filter: {}", self.list(conditions, &input.columns, " AND "))
            }
            Node::Gate { conditions, .. } => {
                format!("Only if: {}", self.list(conditions, &[], " AND "))
            }
            Node::LookupJoin(join) => {
                format!(
                    "Lookup Join ({:?}){}",
                    join.kind,
                    self.join_filter(&join.conditions, &join.pair_columns)
                )
            }
            Node::LateralJoin(join) => {
                let filter = self.join_filter(&join.conditions, &pair(&join.left, &join.right));
                format!(
                    "Lateral Join ({:?}) for each {}{filter}",
                    join.kind,
                    self.list(&join.args, &join.left.columns, ", ")
                )
            }
            Node::HashJoin(join) => {
                let key = |(&left, &right): (&usize, &usize)| {
                    format!(
                        "{} = {}",
                        self.name(&join.left.columns, left),
                        self.name(&join.right.columns, right)
                    )
                };
                let method =
                    match Vec::from_iter(join.left_keys.iter().zip(&join.right_keys).map(key)) {
                        keys if keys.is_empty() => format!("Nested Loop ({:?})", join.kind),
                        keys => format!("Hash Join ({:?}): {}", join.kind, keys.join(" AND ")),
                    };
                let kept = if join.keeps_right { ", hashed once" } else { "" };
                method + kept + &self.join_filter(&join.conditions, &pair(&join.left, &join.right))
            }
            Node::Aggregate { keys, .. } if keys.is_empty() => "Aggregate".into(),
            Node::Aggregate { input, keys, .. } => format!("Group: {}", self.keys(input, keys)),
            Node::Unique { input, keys } => format!("Unique: {}", self.keys(input, keys)),
            Node::Sort { input, keys, presorted } => {
                let key = |&(at, order): &(usize, SortOrder)| {
                    format!(
                        "{}{}",
                        self.name(&input.columns, at),
                        if order.descending { " DESC" } else { "" }
                    )
                };
                let method = if *presorted > 0 { "Partial Sort" } else { "Sort" };
                format!("{method}: {}", Vec::from_iter(keys.iter().map(key)).join(", "))
            }
            Node::Limit { .. } => "Limit".into(),
            Node::Union(_) => "Append".into(),
            Node::Lock { mode, .. } => format!("Lock Rows ({mode:?})"),
        }
    }

    fn access(&self, access: &Access, left: &[ColumnId]) -> String {
        let table = &access.table;
        let Some(index) = access.index() else { return format!("Scan on {}", table.name) };
        let keys: Vec<_> = access.key.iter().map(|(key, _)| self.expr(key, &[])).collect();
        let choice = |choice: &Choice<Expr>| match choice {
            Choice::Value(value) => self.expr(value, left),
            Choice::Element(array) => format!("ANY {}", self.expr(array, left)),
            Choice::Null => "NULL".into(),
        };
        let fixed = keys.iter().zip(&access.fixed).map(|(key, choices)| match &choices[..] {
            [Choice::Null] => format!("{key} IS NULL"),
            [only] => format!("{key} = {}", choice(only)),
            _ => format!("{key} IN ({})", Vec::from_iter(choices.iter().map(choice)).join(", ")),
        });
        let (mut terms, next) = (Vec::from_iter(fixed), &keys[access.fixed.len()..]);
        match &access.span {
            Span::All => {}
            Span::Like(pattern) => {
                terms.push(format!("{} LIKE {}", next[0], self.expr(pattern, left)))
            }
            Span::Between([None, None]) => terms.push(format!("{} IS NOT NULL", next[0])),
            Span::Between(bounds) => {
                for (sign, bound) in [">", "<"].into_iter().zip(bounds) {
                    let Some(Bound { values, inclusive }) = bound else { continue };
                    let sides = [next[..values.len()].join(", "), self.list(values, left, ", ")];
                    let [key, value] =
                        sides.map(|side| if values.len() > 1 { format!("({side})") } else { side });
                    terms
                        .push(format!("{key} {sign}{} {value}", if *inclusive { "=" } else { "" }));
                }
            }
        }
        let mut text =
            format!("{} on {}", if access.is_point { "Lookup" } else { "Scan" }, table.name);
        if !terms.is_empty() || index.kind != IndexKind::Primary {
            text += &format!(" using {}", index.name);
        }
        if access.direction == Direction::Backward {
            text += " backward";
        }
        if terms.is_empty() { text } else { format!("{text}: {}", terms.join(" AND ")) }
    }

    fn join_filter(&self, conditions: &[Expr], columns: &[ColumnId]) -> String {
        match conditions {
            [] => String::new(),
            _ => format!(", filter: {}", self.list(conditions, columns, " AND ")),
        }
    }

    fn name(&self, columns: &[ColumnId], position: usize) -> &str {
        &self.names[columns[position].0 as usize]
    }

    fn keys(&self, input: &Plan, keys: &[usize]) -> String {
        keys.iter().map(|&at| self.name(&input.columns, at)).collect::<Vec<_>>().join(", ")
    }

    fn list(&self, exprs: &[Expr], columns: &[ColumnId], separator: &str) -> String {
        exprs.iter().map(|expr| self.expr(expr, columns)).collect::<Vec<_>>().join(separator)
    }

    fn expr(&self, expr: &Expr, columns: &[ColumnId]) -> String {
        let args = |separator: &str| self.list(&expr.args, columns, separator);
        match &expr.op {
            Op::Constant(Value::Null) => "NULL".into(),
            Op::Constant(value) => {
                let text = expr.ty.to_text(value.as_ref(), self.context);
                if expr.ty.is_integer() { text } else { format!("'{}'", text.replace('\'', "''")) }
            }
            Op::Parameter(i) => format!("${}", i + 1),
            Op::Outer(i) => format!("outer{}", i + 1),
            Op::Column(id) => self.names[id.0 as usize].to_string(),
            Op::Input(at) => self.name(columns, *at).into(),
            Op::Call(function) => match function.name() {
                name if expr.args.len() == 2 && !name.starts_with(char::is_alphabetic) => {
                    format!("({})", args(&format!(" {name} ")))
                }
                name => format!("{name}({})", args(", ")),
            },
            Op::Cast(cast) if cast.is_relabel() => args(""),
            Op::Cast(cast) => format!("{}::{}", args(""), cast.target()),
            Op::And => format!("({})", args(" AND ")),
            Op::Or => format!("({})", args(" OR ")),
            Op::Not => format!("NOT {}", args("")),
            Op::Is(None) => format!("({} IS NULL)", args("")),
            Op::Is(Some(truth)) => format!("({} IS {truth})", args("")),
            Op::Distinct(_) => format!("({})", args(" IS DISTINCT FROM ")),
            Op::In => {
                format!(
                    "({} IN ({}))",
                    self.expr(&expr.args[0], columns),
                    self.list(&expr.args[1..], columns, ", ")
                )
            }
            Op::Subquery { index, test, .. } => {
                let test = match test {
                    SubqueryTest::Scalar => "",
                    SubqueryTest::Exists => "EXISTS ",
                    SubqueryTest::Any { .. } => "ANY ",
                };
                format!("{test}Subquery {}({})", index + 1, args(", "))
            }
            Op::Array(ArrayOp::Quantify { operator, all }) => {
                let quantifier = if *all { "ALL" } else { "ANY" };
                format!("({})", args(&format!(" {} {quantifier} ", operator.name())))
            }
            Op::Array(ArrayOp::Construct) => format!("ARRAY[{}]", args(", ")),
            Op::Array(op) => format!("{op:?}({})", args(", ")),
            Op::Record(op) => format!("{op:?}({})", args(", ")),
            Op::Shared => "it".into(),
            Op::Routine(routine) => format!("{}({})", routine.name, args(", ")),
            Op::Case | Op::Coalesce | Op::Let => format!("{:?}({})", expr.op, args(", ")),
        }
    }
}

//! Plans as text.

use deadpan_kv::Direction;
use deadpan_types::{Context, Value};

use super::{Access, Action, Compiled, Node, Plan};
use crate::{
    catalog::IndexKind,
    change::Change,
    expr::{ArrayOp, ColumnId, Expr, Op, SubqueryTest},
    logical::CommonTable,
};

const STORE_SEES: &str =
    "Store sees: only the pace's padded ticks; not which tables or rows, nor reads from writes";

struct Printer<'a> {
    /// By column id.
    names: Vec<&'a str>,
    context: &'a Context,
    lines: Vec<String>,
}

pub fn explain(compiled: &Compiled, names: Vec<&str>, context: &Context) -> Vec<String> {
    let mut printer = Printer { names, context, lines: Vec::new() };
    match &compiled.action {
        Action::Query(plan) => printer.plan(plan, 0),
        Action::Change(change) => {
            let (first, rest) = compiled.command().0.split_at(1);
            printer.line(0, format!("{first}{} on {}", rest.to_lowercase(), change.table.name));
            printer.plan(&change.source, 1);
        }
        _ => {}
    }
    for (index, plan) in compiled.subqueries.iter().enumerate() {
        if let Some(plan) = plan {
            printer.line(0, format!("Subquery {}", index + 1));
            printer.plan(plan, 1);
        }
    }
    for (index, table) in compiled.common.iter().enumerate() {
        if let Some(CommonTable::Query(plan) | CommonTable::Change(Change { source: plan, .. })) =
            table
        {
            printer.line(0, format!("With {}", index + 1));
            printer.plan(plan, 1);
        }
    }
    printer.line(0, STORE_SEES.into());
    printer.lines
}

impl Printer<'_> {
    fn line(&mut self, depth: usize, text: String) {
        let arrow = if depth > 0 { "-> " } else { "" };
        self.lines.push(format!("{}{arrow}{text}", "  ".repeat(depth)));
    }

    fn plan(&mut self, plan: &Plan, depth: usize) {
        let (text, inputs): (String, Vec<&Plan>) = match &plan.node {
            Node::Project { input, .. } => return self.plan(input, depth),
            Node::Scan(access) => (self.access(access, &[]), vec![]),
            Node::Values(rows) => (format!("Values: {} rows", rows.len()), vec![]),
            Node::Computed { source, .. } => (format!("Scan on {}", source.name()), vec![]),
            Node::Common(index) => (format!("Scan on With {}", index + 1), vec![]),
            Node::WorkTable(_) => ("Scan on the work table".into(), vec![]),
            Node::Recursive(_) => ("Recursive Union".into(), plan.node.inputs()),
            Node::Window(_) => ("Window".into(), plan.node.inputs()),
            Node::LateralJoin(join) => {
                (format!("Lateral Join ({:?})", join.kind), plan.node.inputs())
            }
            Node::Expand { input, calls } => {
                let names: Vec<_> = calls.iter().map(|call| call.function.name()).collect();
                (format!("Expand: {}", names.join(", ")), vec![input])
            }
            Node::Filter { input, conditions } => {
                (format!("Filter: {}", self.list(conditions, &input.columns, " AND ")), vec![input])
            }
            Node::LookupJoin(join) => {
                let filter = self.join_filter(&join.conditions, &join.pair_columns);
                self.line(depth, format!("Lookup Join ({:?}){filter}", join.kind));
                self.plan(&join.left, depth + 1);
                return self.line(depth + 1, self.access(&join.access, &join.left.columns));
            }
            Node::HashJoin(join) => {
                let keys = join.left_keys.iter().zip(&join.right_keys).map(|(&left, &right)| {
                    format!(
                        "{} = {}",
                        self.name(&join.left.columns, left),
                        self.name(&join.right.columns, right)
                    )
                });
                let method = match join.left_keys.len() {
                    0 => format!("Nested Loop ({:?})", join.kind),
                    _ => format!(
                        "Hash Join ({:?}): {}",
                        join.kind,
                        keys.collect::<Vec<_>>().join(" AND ")
                    ),
                };
                let columns = [&join.left.columns[..], &join.right.columns].concat();
                (
                    method + &self.join_filter(&join.conditions, &columns),
                    vec![&join.left, &join.right],
                )
            }
            Node::Aggregate { input, keys, .. } if keys.is_empty() => {
                ("Aggregate".into(), vec![input])
            }
            Node::Aggregate { input, keys, .. } => {
                (format!("Group: {}", self.keys(input, keys)), vec![input])
            }
            Node::Unique { input, keys } => {
                (format!("Unique: {}", self.keys(input, keys)), vec![input])
            }
            Node::Sort { input, keys } => {
                let keys = keys.iter().map(|&(at, order)| {
                    format!(
                        "{}{}",
                        self.name(&input.columns, at),
                        if order.descending { " DESC" } else { "" }
                    )
                });
                (format!("Sort: {}", keys.collect::<Vec<_>>().join(", ")), vec![input])
            }
            Node::Limit { input, .. } => ("Limit".into(), vec![input]),
            Node::Union(inputs) => ("Append".into(), inputs.iter().collect()),
            Node::Lock { input, mode, .. } => (format!("Lock Rows ({mode:?})"), vec![input]),
        };
        self.line(depth, text);
        inputs.into_iter().for_each(|input| self.plan(input, depth + 1));
    }

    fn access(&self, access: &Access, left: &[ColumnId]) -> String {
        let table = &access.table;
        let Some(index) = access.index() else { return format!("Scan on {}", table.name) };
        let column = |i: usize| &table.columns[index.columns[i].0].name;
        let equal = access.equal.iter().enumerate().map(|(i, values)| match &values[..] {
            [array] if access.is_list(i, array) => {
                format!("{} = ANY {}", column(i), self.expr(array, left))
            }
            [value] => format!("{} = {}", column(i), self.expr(value, left)),
            _ => format!("{} IN ({})", column(i), self.list(values, left, ", ")),
        });
        let bounds =
            [(">", &access.lower), ("<", &access.upper)].into_iter().filter_map(|(sign, bound)| {
                let (bound, column) = (bound.as_ref()?, column(access.equal.len()));
                Some(format!(
                    "{column} {sign}{} {}",
                    if bound.inclusive { "=" } else { "" },
                    self.expr(&bound.value, left)
                ))
            });
        let terms: Vec<_> = equal.chain(bounds).collect();
        let mut text =
            format!("{} on {}", if access.is_point() { "Lookup" } else { "Scan" }, table.name);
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
        self.names[columns[position].0 as usize]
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
            Op::Column(id) => self.names[id.0 as usize].into(),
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

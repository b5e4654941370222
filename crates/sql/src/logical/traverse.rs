//! What a relation provides and what it contains.

use super::{JoinKind, Rel};
use crate::expr::{ColumnSet, Expr, Op};

impl Rel {
    pub fn columns(&self) -> ColumnSet {
        let mut set = ColumnSet::new();
        self.add_columns_to(&mut set);
        set
    }

    fn add_columns_to(&self, set: &mut ColumnSet) {
        match self {
            Rel::Scan(table) => set.extend(table.columns().into_iter().chain([table.key()])),
            Rel::Values { columns, .. }
            | Rel::Computed { columns, .. }
            | Rel::Common { columns, .. }
            | Rel::WorkTable { columns, .. }
            | Rel::Union { columns, .. }
            | Rel::Recursive { columns, .. } => return set.extend(columns),
            Rel::Aggregate { keys, calls, .. } => {
                return set.extend(keys.iter().map(|key| key.0).chain(calls.iter().map(|c| c.0)));
            }
            Rel::Join { kind: JoinKind::Semi | JoinKind::Anti, left, .. } => {
                return left.add_columns_to(set);
            }
            Rel::Expand { calls, ordinality, .. } => {
                set.extend(calls.iter().map(|call| call.column).chain(*ordinality));
            }
            Rel::Map { columns, .. } => set.extend(columns.iter().map(|column| column.0)),
            Rel::Window { calls, .. } => set.extend(calls.iter().map(|call| call.0)),
            _ => {}
        }
        self.inputs().into_iter().for_each(|input| input.add_columns_to(set));
    }

    /// Visits the expressions of this operator alone.
    pub fn for_own_exprs(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        match self {
            Rel::Values { rows, .. } => rows.iter_mut().flatten().for_each(visit),
            Rel::Expand { calls, .. } => {
                calls.iter_mut().flat_map(|call| &mut call.args).for_each(visit);
            }
            Rel::Filter { conditions, .. } | Rel::Join { conditions, .. } => {
                conditions.iter_mut().for_each(visit);
            }
            Rel::Lateral { args, conditions, .. } => {
                args.iter_mut().chain(conditions).for_each(visit);
            }
            Rel::Map { columns, .. } => columns.iter_mut().for_each(|(_, expr)| visit(expr)),
            Rel::Aggregate { keys, calls, .. } => {
                keys.iter_mut().for_each(|(_, expr)| visit(expr));
                calls.iter_mut().flat_map(|(_, call)| call.exprs_mut()).for_each(visit);
            }
            Rel::Window { calls, .. } => {
                calls.iter_mut().flat_map(|(_, call)| call.exprs_mut()).for_each(visit);
            }
            Rel::Limit { limit, offset, .. } => limit.iter_mut().chain(offset).for_each(visit),
            _ => {}
        }
    }

    /// Visits every expression here and below that shares this one's outer values.
    pub fn for_each_expr(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        match self {
            Rel::Lateral { left, .. } => left.for_each_expr(visit),
            _ => self.inputs_mut().into_iter().for_each(|input| input.for_each_expr(visit)),
        }
        self.for_own_exprs(visit);
    }

    /// Whether any such expression passes the test.
    pub fn any_expr(&mut self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.for_each_expr(&mut |expr| found |= test(expr));
        found
    }

    /// Whether any operator here or below passes the test.
    pub fn any(&self, test: &impl Fn(&Rel) -> bool) -> bool {
        test(self) || self.inputs().into_iter().any(|input| input.any(test))
    }

    /// Whether it matters how often it runs.
    pub fn is_volatile(&mut self) -> bool {
        let mut found = matches!(self, Rel::Lock { .. });
        self.for_own_exprs(&mut |expr| {
            found |= expr.is_volatile()
                || expr.any(&mut |part| matches!(part.op, Op::Subquery { volatile: true, .. }));
        });
        found || self.inputs_mut().into_iter().any(Rel::is_volatile)
    }
}

macro_rules! inputs {
    ($name:ident $($mutable:ident)?) => {
        impl Rel {
            pub fn $name(&$($mutable)? self) -> Vec<&$($mutable)? Rel> {
                match self {
                    Rel::Scan(_)
                    | Rel::Values { .. }
                    | Rel::Computed { .. }
                    | Rel::Common { .. }
                    | Rel::WorkTable { .. } => Vec::new(),
                    Rel::Expand { input, .. }
                    | Rel::Filter { input, .. }
                    | Rel::Map { input, .. }
                    | Rel::Aggregate { input, .. }
                    | Rel::Window { input, .. }
                    | Rel::Sort { input, .. }
                    | Rel::Unique { input, .. }
                    | Rel::Limit { input, .. }
                    | Rel::Lock { input, .. } => vec![input],
                    Rel::Join { left, right, .. } | Rel::Lateral { left, right, .. } => {
                        vec![left, right]
                    }
                    Rel::Recursive { initial, step, .. } => {
                        vec![&$($mutable)? initial.rel, &$($mutable)? step.rel]
                    }
                    Rel::Union { inputs, .. } => {
                        inputs.into_iter().map(|input| &$($mutable)? input.rel).collect()
                    }
                }
            }
        }
    };
}

inputs!(inputs);
inputs!(inputs_mut mut);

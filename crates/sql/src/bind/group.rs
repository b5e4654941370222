//! GROUP BY, with grouping sets.

use deadpan_syntax::ast::{self, Grouping};
use deadpan_types::{Result, Type, bail};

use super::{
    Binder,
    expand::expanded,
    naming::output_reference,
    scope::ScopeTable,
    scope::{Level, ScopeColumn, find_column},
    select::check_width,
};
use crate::{
    expr::{ColumnId, ColumnSet, Expr, Op},
    logical::{AggregateCall, Expansion, JoinKind, Rel, TableRef},
};

// PostgreSQL's limits.
const MAX_SETS: usize = 4096;
const MAX_CUBE_ELEMENTS: usize = 12;
const MAX_GROUPING_ARGUMENTS: usize = 31;

/// Positions among the keys.
type Set = Vec<usize>;

pub struct GroupBy {
    keys: Vec<Expr>,
    /// There is one, with all the keys, unless the clause says otherwise.
    sets: Vec<Set>,
}

impl Binder<'_> {
    /// `items` is the select list.
    pub(super) fn group_by(
        &mut self,
        select: &ast::Select,
        items: &[ScopeColumn],
    ) -> Result<GroupBy> {
        let (mut keys, mut sets) = (Vec::new(), vec![Set::new()]);
        for grouping in &select.group_by {
            let choices = self.sets(grouping, items, &mut keys)?;
            check_set_count(sets.len() * choices.len())?;
            let combined = |set: &Set| {
                choices.iter().map(|more| [&set[..], more].concat()).collect::<Vec<_>>()
            };
            sets = sets.iter().flat_map(combined).collect();
        }
        for set in &mut sets {
            set.sort_unstable();
            set.dedup();
        }
        if select.distinct_sets {
            sets.sort_unstable();
            sets.dedup();
        }
        Ok(GroupBy { keys, sets })
    }

    fn sets(
        &mut self,
        grouping: &Grouping,
        items: &[ScopeColumn],
        keys: &mut Vec<Expr>,
    ) -> Result<Vec<Set>> {
        let mut elements = |elements: &[Vec<ast::Expr>]| -> Result<Vec<Set>> {
            check_set_count(elements.len())?;
            elements.iter().map(|element| self.key_set(element, items, keys)).collect()
        };
        Ok(match grouping {
            Grouping::Keys(list) => elements(std::slice::from_ref(list))?,
            Grouping::Rollup(list) => {
                let elements = elements(list)?;
                (0..=elements.len()).rev().map(|kept| elements[..kept].concat()).collect()
            }
            Grouping::Cube(list) if list.len() > MAX_CUBE_ELEMENTS => {
                bail!(TOO_MANY_COLUMNS, "CUBE is limited to {MAX_CUBE_ELEMENTS} elements")
            }
            Grouping::Cube(list) => {
                elements(list)?.iter().fold(vec![Set::new()], |sets, element| {
                    sets.into_iter().flat_map(|set| [[&set[..], element].concat(), set]).collect()
                })
            }
            Grouping::Sets(list) => {
                let mut sets = Vec::new();
                for grouping in list {
                    sets.extend(self.sets(grouping, items, keys)?);
                    check_set_count(sets.len())?;
                }
                sets
            }
        })
    }

    fn key_set(
        &mut self,
        list: &[ast::Expr],
        items: &[ScopeColumn],
        keys: &mut Vec<Expr>,
    ) -> Result<Set> {
        let position = |key| {
            let key = self.group_key(key, items)?;
            check_width(keys.len())?;
            Ok(keys.iter().position(|known| *known == key).unwrap_or_else(|| {
                keys.push(key);
                keys.len() - 1
            }))
        };
        list.iter().map(position).collect()
    }

    fn group_key(&mut self, key: &ast::Expr, items: &[ScopeColumn]) -> Result<Expr> {
        // Unlike in ORDER BY, an input column hides an output column of the same name.
        let is_input = match key {
            ast::Expr::Column { table: None, name, .. } => {
                find_column(&self.level().scope.columns, name)?.is_some()
            }
            _ => false,
        };
        if !is_input && let Some(position) = output_reference(key, items, "GROUP BY")? {
            return Ok(items[position].expr.clone());
        }
        self.in_clause("GROUP BY", |binder| binder.expr(key)).and_then(|key| self.typed(key))
    }

    /// `GROUPING(...)`.
    pub(super) fn grouping(&mut self, args: &[ast::Expr]) -> Result<Expr> {
        if args.len() > MAX_GROUPING_ARGUMENTS {
            bail!(
                TOO_MANY_ARGUMENTS,
                "GROUPING must have at most {MAX_GROUPING_ARGUMENTS} arguments"
            );
        }
        let (args, mut read) = (self.exprs(args)?, ColumnSet::new());
        args.iter().for_each(|arg| arg.add_columns_to(&mut read));
        let (depth, origin) = self.owner(&read, "grouping operations")?;
        let groupings = &self.levels[depth].groupings;
        let known = groupings.iter().find(|known| known.1 == args).map(|known| known.0);
        let column = known.unwrap_or_else(|| {
            let column = self.new_column("grouping", Type::Int4);
            self.levels[depth].groupings.push((column, args));
            column
        });
        self.origins.extend(origin.map(|origin| (column, origin)));
        Ok(self.column(column))
    }

    /// Adds the aggregation, and rewrites the expressions that come after it to read its keys.
    pub(super) fn group<'e>(
        &mut self,
        input: Rel,
        GroupBy { keys, sets }: GroupBy,
        later: impl Iterator<Item = &'e mut Expr>,
        level: &'e mut Level,
    ) -> Result<Rel> {
        let input = expanded(input, take_sets_read_by(&keys, level)?);
        let first = level.first_column;
        let is_always = |key: usize| sets.iter().all(|set| set.contains(&key));
        let mut keys: Vec<(ColumnId, Expr)> = (keys.into_iter().enumerate())
            .map(|(at, key)| {
                let own = key.as_column().filter(|&id| is_always(at) && !self.is_outer(id, first));
                (own.unwrap_or_else(|| self.column_like(&key)), key)
            })
            .collect();
        self.require_order(keys.iter().map(|key| key.0))?;
        let masks = masks(&keys, &sets, &level.groupings)?;

        // Grouping by a table's primary key fixes all of its columns.
        let is_grouped = |table: &&TableRef| {
            let is_key = |&(at, _): &(usize, _)| keys.iter().any(|key| key.0 == table.column(at));
            table.table.primary().is_some_and(|primary| primary.columns.iter().all(is_key))
        };
        let stored = level.scope.tables.iter().filter_map(|table| table.stored.as_ref());
        let fixed: Vec<_> = stored.filter(is_grouped).collect();
        let has_key = |table: &&ScopeTable| {
            !table.key.is_empty() && table.key.iter().all(|id| keys.iter().any(|key| key.0 == *id))
        };
        let keyed = level.scope.tables.iter().filter(has_key).flat_map(|table| &table.columns);
        let keyed: Vec<_> = keyed.filter_map(|column| column.expr.as_column()).collect();
        let (inputs, mut dependent, mut ungrouped) = (input.columns(), Vec::new(), None);
        let mut use_keys = |part: &Expr| {
            if let Some((id, _)) = keys.iter().find(|(_, key)| key == part) {
                return Some(Expr::column(*id, part.ty));
            }
            let id = part.as_column().filter(|id| inputs.contains(id))?;
            match fixed.iter().find(|table| (table.first..=table.key()).contains(&id)) {
                _ if dependent.contains(part) => {}
                None if keyed.contains(&id) => dependent.push(part.clone()),
                None => _ = ungrouped.get_or_insert(id),
                Some(table) => {
                    let key = table.table.primary().and_then(|primary| primary.constraint.as_ref());
                    key.into_iter().for_each(|key| self.note_reliance(key.oid));
                    dependent.push(part.clone());
                }
            }
            None
        };
        let mut direct_args: Vec<_> =
            level.aggregates.iter().flat_map(|c| direct_args(&c.1)).cloned().collect();
        direct_args.iter_mut().for_each(|expr| expr.replace(&mut use_keys));
        let windows = level.windows.iter_mut().flat_map(|window| window.exprs_mut());
        let set_args = level.expansions.iter_mut().flat_map(|expansion| &mut expansion.args);
        later.chain(windows).chain(set_args).for_each(|expr| expr.replace(&mut use_keys));
        if let Some(id) = ungrouped {
            let named = level.scope.tables.iter().find_map(|table| {
                let column = table.columns.iter().find(|c| c.expr.as_column() == Some(id))?;
                Some(format!("{}.{}", table.name, column.name))
            });
            bail!(
                GROUPING_ERROR,
                "column \"{}\" must appear in the GROUP BY clause or be used in an aggregate function",
                named.as_deref().unwrap_or(&self.found.columns[id.0 as usize].0)
            );
        }

        let mut calls = std::mem::take(&mut level.aggregates);
        let input = match sets.len() {
            1 => input,
            _ => self.for_each_set(input, &sets, &masks, &mut keys, &mut calls),
        };
        keys.extend(dependent.into_iter().filter_map(|column| Some((column.as_column()?, column))));
        let constants = masks.into_iter().filter(|_| sets.len() == 1);
        let constants = constants.map(|(id, mut values)| (id, values.remove(0))).collect();
        Ok(input.aggregate(keys, calls).map(constants))
    }

    fn column_like(&mut self, expr: &Expr) -> ColumnId {
        let name = expr.as_column().map(|id| self.found.columns[id.0 as usize].0.clone());
        let id = self.new_column(name.as_deref().unwrap_or("?column?"), expr.ty);
        self.note_fields(id, self.fields_of(expr));
        id
    }

    /// Repeats each row for each set, with NULL for the keys that are not in that set.
    fn for_each_set(
        &mut self,
        input: Rel,
        sets: &[Set],
        masks: &[(ColumnId, Vec<Expr>)],
        keys: &mut Vec<(ColumnId, Expr)>,
        calls: &mut [(ColumnId, AggregateCall)],
    ) -> Rel {
        let mut facts = masks.to_vec();
        let mut fact = |binder: &mut Self, name, values: Vec<Expr>| {
            let id = binder.new_column(name, values[0].ty);
            facts.push((id, values));
            binder.column(id)
        };
        let flags = |test: &dyn Fn(&Set) -> bool| {
            sets.iter().map(|set| Expr::constant(test(set), Type::Bool)).collect()
        };
        let mut computed = Vec::new();
        for (at, (id, key)) in keys.iter_mut().enumerate() {
            if key.as_column() != Some(*id) {
                let value = self.materialize(key.clone(), "?column?", ColumnId(0), &mut computed);
                *key =
                    self.column(value).only_if(fact(self, "in set", flags(&|s| s.contains(&at))));
            }
        }
        let numbers = (0..sets.len() as i32).map(|n| Expr::constant(n, Type::Int4)).collect();
        let number = fact(self, "set", numbers);
        let own_keys = masks.iter().map(|mask| mask.0).chain(number.as_column());
        keys.extend(own_keys.map(|id| (id, self.column(id))));

        // An empty set has a group even if there are no rows.
        let (mut kind, mut conditions) = (JoinKind::Inner, Vec::new());
        if sets.iter().any(Set::is_empty) {
            let present = Expr::constant(true, Type::Bool);
            let present = self.materialize(present, "present", ColumnId(0), &mut computed);
            let (present, is_empty) =
                (self.column(present), fact(self, "empty", flags(&Set::is_empty)));
            for (_, call) in calls {
                let terms = [present.clone()].into_iter().chain(call.filter.take());
                call.filter = Some(Expr::boolean(Op::And, terms.collect()));
            }
            (kind, conditions) =
                (JoinKind::Right, vec![Expr::boolean(Op::Or, vec![present, is_empty])]);
        }
        let row = |set: usize| facts.iter().map(|fact| fact.1[set].clone()).collect();
        let (columns, rows) = (facts.iter().map(|fact| fact.0).collect(), (0..sets.len()).map(row));
        let sets = Rel::Values { columns, rows: rows.collect() };
        input.map(computed).join(kind, sets, Vec::new()).filter(conditions)
    }
}

fn check_set_count(count: usize) -> Result<()> {
    if count > MAX_SETS {
        bail!(STATEMENT_TOO_COMPLEX, "too many grouping sets present (maximum {MAX_SETS})");
    }
    Ok(())
}

/// The arguments of an ordered-set aggregate that have one value in a group.
fn direct_args(call: &AggregateCall) -> &[Expr] {
    if call.function.is_ordered_set() { &call.args[..call.args.len() - 1] } else { &[] }
}

/// Removes the calls of set-returning functions that must run before the keys are computed.
fn take_sets_read_by(keys: &[Expr], level: &mut Level) -> Result<Vec<Expansion>> {
    let mut read = ColumnSet::new();
    keys.iter().for_each(|key| key.add_columns_to(&mut read));
    for call in level.expansions.iter().rev() {
        if read.contains(&call.column) {
            call.args.iter().for_each(|arg| arg.add_columns_to(&mut read));
        }
    }
    if read.iter().any(|&id| level.is_aggregate(id)) {
        bail!(GROUPING_ERROR, "aggregate functions are not allowed in GROUP BY");
    }
    if read.iter().any(|&id| level.is_window(id)) {
        bail!(WINDOWING_ERROR, "window functions are not allowed in GROUP BY");
    }
    Ok(level.expansions.extract_if(.., |call| read.contains(&call.column)).collect())
}

/// The value of each `GROUPING` in each set.
fn masks(
    keys: &[(ColumnId, Expr)],
    sets: &[Set],
    groupings: &[(ColumnId, Vec<Expr>)],
) -> Result<Vec<(ColumnId, Vec<Expr>)>> {
    let values = |(id, args): &(ColumnId, Vec<Expr>)| {
        let position = |arg| keys.iter().position(|(_, key)| key == arg);
        let Some(positions) = args.iter().map(position).collect::<Option<Vec<_>>>() else {
            bail!(
                GROUPING_ERROR,
                "arguments to GROUPING must be grouping expressions of the associated query level"
            );
        };
        let mask = |set: &Set| {
            positions.iter().fold(0, |mask, at| 2 * mask + i32::from(!set.contains(at)))
        };
        Ok((*id, sets.iter().map(|set| Expr::constant(mask(set), Type::Int4)).collect()))
    };
    groupings.iter().map(values).collect()
}

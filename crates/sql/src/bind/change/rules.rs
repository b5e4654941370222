//! What a table's definition adds to the statements that change it.

use std::sync::Arc;

use deadpan_types::{Result, Value};

use super::assignment::with_generated;
use crate::{
    bind::Binder,
    catalog::{ForeignKey, Index, KeyAction, Table},
    change::{Edit, IndexRules, Rules},
    expr::{Expr, Op},
};

impl Binder<'_> {
    pub fn rules(&mut self, table: &Arc<Table>, for_new_rows: bool) -> Result<Rules> {
        let indexes = table.indexes.iter().map(|index| self.index_rules(table, index));
        let mut rules = Rules { indexes: indexes.collect::<Result<_>>()?, ..Rules::default() };
        if for_new_rows {
            (rules.generated, rules.checks) = (self.generated(table)?, self.checks(table)?);
        }
        Ok(rules)
    }

    pub fn index_rules(&mut self, table: &Arc<Table>, index: &Index) -> Result<IndexRules> {
        let (expressions, predicate) = self.index_exprs(table, index)?;
        Ok(IndexRules { expressions, predicate })
    }

    /// What happens to a child when its parent is deleted, or else given a new key. The edit is
    /// over the child's old row, followed by that key.
    pub fn key_action(
        &mut self,
        child: &Arc<Table>,
        key: &ForeignKey,
        parent: &Table,
        deleted: bool,
    ) -> Result<(Rules, Edit)> {
        let action = if deleted { key.on_delete } else { key.on_update };
        if deleted && action == KeyAction::Cascade {
            return Ok((self.rules(child, false)?, Edit::Delete));
        }
        let is_listed = deleted && !key.set_on_delete.is_empty();
        let assigned = child.positions(if is_listed { &key.set_on_delete } else { &key.columns });
        let input = |at, table: &Table, column: usize| {
            Expr::leaf(Op::Input(at), table.columns[column].ty.ty)
        };
        let (width, referenced) = (child.columns.len(), parent.positions(&key.referenced_columns));
        let mut values: Vec<_> = (0..width).map(|at| input(at, child, at)).collect();
        for (i, &at) in assigned.iter().enumerate() {
            let column = &child.columns[at];
            values[at] = match action {
                KeyAction::Cascade => {
                    self.assign(input(width + 1 + i, parent, referenced[i]), column)?
                }
                KeyAction::SetDefault => self.default_value(column)?,
                _ => Expr::constant(Value::Null, column.ty.ty),
            };
        }
        Ok((self.rules(child, true)?, Edit::Update(with_generated(child, values, assigned))))
    }
}

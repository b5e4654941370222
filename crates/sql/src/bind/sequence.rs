//! A sequence as a relation of one row.

use std::{pin::Pin, sync::Arc};

use deadpan_types::{Batch, Column, Result, Value};

use super::{
    Binder,
    scope::{ScopeColumn, ScopeTable},
};
use crate::{
    catalog::{Position, Sequence},
    exec::Run,
    logical::{Rel, Source},
};

impl Binder<'_> {
    pub(super) fn sequence_item(
        &mut self,
        sequence: &Arc<Sequence>,
        name: &str,
    ) -> (Rel, ScopeTable) {
        let ids = Sequence::COLUMNS.map(|(name, ty)| self.new_column(name, ty));
        let columns = Sequence::COLUMNS
            .iter()
            .zip(ids)
            .map(|((name, _), id)| ScopeColumn::new(name, self.column(id)));
        let mut table = ScopeTable::new(name, columns.collect());
        table.schema = self.catalog.schema(sequence.parent).map(|schema| schema.name.clone());
        (Rel::Computed { source: sequence.clone(), columns: ids.into() }, table)
    }
}

impl Source for Sequence {
    fn name(&self) -> &str {
        &self.header.name
    }

    fn estimate(&self) -> f64 {
        1.0
    }

    fn rows<'a>(
        &'a self,
        run: &'a Run,
    ) -> Pin<Box<dyn Future<Output = Result<Batch>> + Send + 'a>> {
        Box::pin(async move {
            let Position { last_value, is_called } =
                run.engine.sequences.position(&run.engine, self).await?;
            let values = [last_value.into(), Value::Int(0), is_called.into()];
            let columns = Sequence::COLUMNS
                .iter()
                .zip(values)
                .map(|(&(_, ty), value)| Column::constant(ty, value, 1));
            Ok(Batch::new(columns.collect(), 1))
        })
    }
}

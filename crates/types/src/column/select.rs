//! Making columns from the rows of others.

use std::ops::Range;

use super::Repr;
use crate::{Column, ColumnBuilder, Type, ValueRef};

/// Selects NULL instead of a row, as an outer join does for a row without a match.
pub const NULL_ROW: u32 = u32::MAX;

pub(super) fn kept_rows(keep: &[bool]) -> Vec<u32> {
    (0..).zip(keep).filter_map(|(row, &keep)| keep.then_some(row)).collect()
}

impl Column {
    pub fn take(&self, rows: &[u32]) -> Column {
        let dense = !rows.contains(&NULL_ROW);
        match &self.repr {
            Repr::Constant(value) if dense => Column::constant(self.ty, value.clone(), rows.len()),
            Repr::Vector(vector) if dense && rows.len() > 1 => {
                Column::from_vector(self.ty, vector.take(rows))
            }
            _ => {
                let get =
                    |&row| if row == NULL_ROW { ValueRef::Null } else { self.get(row as usize) };
                Column::from_values(self.ty, rows.iter().map(get))
            }
        }
    }

    pub fn filter(&self, keep: &[bool]) -> Column {
        self.take(&kept_rows(keep))
    }

    pub fn slice(&self, rows: Range<usize>) -> Column {
        if rows == (0..self.len) || self.as_constant().is_some() {
            return Column { len: rows.len(), ..self.clone() };
        }
        Column::from_values(self.ty, rows.map(|row| self.get(row)))
    }

    pub fn concat<'a>(ty: Type, parts: impl IntoIterator<Item = &'a Column>) -> Column {
        let parts: Vec<_> = parts.into_iter().collect();
        if let [only] = parts[..] {
            return only.relabel(ty);
        }
        let mut builder = ColumnBuilder::new(ty, parts.iter().map(|part| part.len).sum());
        parts.into_iter().for_each(|part| builder.append(part));
        builder.finish()
    }

    /// Each pick is a source and a row of it. The source [`NULL_ROW`] gives NULL.
    pub fn interleave(ty: Type, sources: &[&Column], picks: &[(u32, u32)]) -> Column {
        Column::pick(ty, picks, |source| sources[source])
    }

    /// Sends each part's values to the rows listed with it. Other rows are NULL.
    pub fn scatter(ty: Type, len: usize, parts: &[(Vec<u32>, Column)]) -> Column {
        let mut picks = vec![(NULL_ROW, 0); len];
        for (part, (rows, _)) in (0..).zip(parts) {
            for (index, &row) in (0..).zip(rows) {
                picks[row as usize] = (part, index);
            }
        }
        Column::pick(ty, &picks, |part| &parts[part].1)
    }

    pub(super) fn pick<'a>(
        ty: Type,
        picks: &[(u32, u32)],
        source: impl Fn(usize) -> &'a Column,
    ) -> Column {
        let values = picks.iter().map(|&(index, row)| match index {
            NULL_ROW => ValueRef::Null,
            _ => source(index as usize).get(row as usize),
        });
        Column::from_values(ty, values)
    }
}

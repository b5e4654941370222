use std::{fmt, sync::Arc};

use deadpan_sql::Field;
use deadpan_types::{Batch, Context, Result, bail, error};

use crate::FromSql;

/// One row of a result.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let (state, store) = (folder.path().join("state"), folder.path().join("store"));
/// # let database = deadpan::Database::open(&deadpan::Options { state, store, ..Default::default() })?;
/// let row = database.connect().query_one("SELECT 7 AS n, NULL::text, date '2024-02-28' + 1", &[])?;
/// assert_eq!(row.get::<i64>("n")?, 7);
/// assert_eq!(row.get::<Option<String>>(1)?, None);
/// assert_eq!(row.get::<String>(2)?, "2024-02-29");
/// assert!(row.get::<bool>("n").is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Row {
    rows: Arc<Rows>,
    index: usize,
}

/// What the rows of one batch share.
struct Rows {
    fields: Arc<[Field]>,
    batch: Batch,
    context: Context,
}

impl Row {
    pub(crate) fn all_of(
        batch: Batch,
        fields: Arc<[Field]>,
        context: Context,
    ) -> impl Iterator<Item = Row> {
        let rows = Arc::new(Rows { fields, batch, context });
        (0..rows.batch.len()).map(move |index| Row { rows: rows.clone(), index })
    }

    pub fn columns(&self) -> &[Field] {
        &self.rows.fields
    }

    /// A column's value, by its position from zero or by its name. Fails if `T` cannot hold it.
    pub fn get<T: FromSql>(&self, column: impl ColumnIndex) -> Result<T> {
        let position = column.position(self.columns())?;
        let Field { name, ty, .. } = &self.columns()[position];
        let value = self.rows.batch.column(position).get(self.index);
        T::from_sql(*ty, value, &self.rows.context).ok_or_else(|| {
            let wanted = std::any::type_name::<T>();
            if value.is_null() {
                error!(
                    NULL_VALUE_NOT_ALLOWED,
                    "column \"{name}\" is NULL; read it as Option<{wanted}>"
                )
            } else {
                error!(DATATYPE_MISMATCH, "the {ty} in column \"{name}\" does not fit {wanted}")
            }
        })
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names = self.columns().iter().map(|field| &field.name);
        formatter.debug_map().entries(names.zip(self.rows.batch.row(self.index))).finish()
    }
}

/// A column's position or name.
pub trait ColumnIndex {
    fn position(self, columns: &[Field]) -> Result<usize>;
}

impl ColumnIndex for usize {
    fn position(self, columns: &[Field]) -> Result<usize> {
        if self >= columns.len() {
            bail!(
                UNDEFINED_COLUMN,
                "there is no column {self} among the result's {}",
                columns.len()
            );
        }
        Ok(self)
    }
}

impl ColumnIndex for &str {
    fn position(self, columns: &[Field]) -> Result<usize> {
        let position = columns.iter().position(|field| field.name == self);
        position.ok_or_else(|| error!(UNDEFINED_COLUMN, "the result has no column \"{self}\""))
    }
}

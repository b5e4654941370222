//! What an import needs of a database, in a form that can cross a socket.

use std::io::Read;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_types::{ErrorFields, Type};

/// The names and types of the columns of a table or a result.
pub type Columns = Vec<(String, Type)>;

/// A session of the database. Dropping it must roll back its transaction.
pub trait Session {
    /// Runs one statement, which reads `data` if it is a `COPY`, and returns its result's columns.
    fn execute(&mut self, sql: &str, data: &mut dyn Read) -> Result<Columns, Refusal>;
}

/// A statement's error.
#[derive(Debug, BorshSerialize, BorshDeserialize)]
pub struct Refusal {
    pub(crate) code: String,
    pub(crate) message: String,
    pub(crate) detail: Option<String>,
    pub(crate) context: Option<String>,
    pub(crate) column: Option<String>,
}

impl From<deadpan_types::Error> for Refusal {
    fn from(error: deadpan_types::Error) -> Refusal {
        let ErrorFields { code, message, detail, context, column, .. } = ErrorFields::clone(&error);
        Refusal { code: code.to_string(), message, detail, context, column }
    }
}

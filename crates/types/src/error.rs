//! The error that a client sees.

use std::fmt::{self, Display};
use std::ops::{Deref, DerefMut};

use crate::scalar::reference::format_type;
use crate::scalar::text::split_while;
use crate::ty::ENUM_STAND_IN;
use crate::{Names, SqlState};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Makes an [`Error`] from the name of a [`SqlState`] and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Error::new($crate::SqlState::$code, format!($($message)+))
    };
}

/// Returns early with an [`error!`].
#[macro_export]
macro_rules! bail {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::SqlState::$code, format!($($message)+)).into())
    };
}

/// A PostgreSQL error report, boxed so that a `Result` stays small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<ErrorFields>);

/// The fields of the protocol's ErrorResponse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ErrorFields {
    pub code: SqlState,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    /// A character position in the statement, counted from 1.
    pub position: Option<u32>,
    pub context: Option<String>,
    pub schema: Option<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    pub constraint: Option<String>,
    /// PostgreSQL's name for the code that failed, where drivers act on it.
    pub routine: Option<String>,
}

macro_rules! setters {
    ($($setter:ident: $field:ident),+) => {$(
        #[must_use]
        pub fn $setter(mut self, $field: impl Into<String>) -> Error {
            self.$field = Some($field.into());
            self
        }
    )+};
}

impl Error {
    #[cold]
    pub fn new(code: SqlState, message: impl Into<String>) -> Error {
        Error(Box::new(ErrorFields {
            code,
            message: message.into(),
            detail: None,
            hint: None,
            position: None,
            context: None,
            schema: None,
            table: None,
            column: None,
            constraint: None,
            routine: None,
        }))
    }

    /// Valid PostgreSQL that Deadpan does not do.
    pub fn unsupported(what: impl Display) -> Error {
        error!(FEATURE_NOT_SUPPORTED, "{what} is not supported")
    }

    pub fn internal(message: impl Into<String>) -> Error {
        Error::new(SqlState::INTERNAL_ERROR, message)
    }

    setters!(
        with_detail: detail,
        with_hint: hint,
        with_context: context,
        with_schema: schema,
        with_table: table,
        with_column: column,
        with_constraint: constraint,
        with_routine: routine
    );

    /// Keeps a position that is already set, since the innermost one is the most exact.
    #[must_use]
    pub fn with_position(mut self, position: u32) -> Error {
        self.position.get_or_insert(position);
        self
    }

    /// Names the enum types, for which [`Type`](crate::Type)'s `Display` has only a stand-in.
    #[must_use]
    pub fn with_type_names(mut self, names: &dyn Names) -> Error {
        let ErrorFields { message, detail, hint, .. } = &mut *self;
        for text in [Some(message), detail.as_mut(), hint.as_mut()].into_iter().flatten() {
            let mut parts = text.split(ENUM_STAND_IN);
            let mut named = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                let (oid, rest) = split_while(part, u8::is_ascii_digit);
                match oid.parse().ok().and_then(|oid| format_type(oid, None, names)) {
                    Some(name) => named.extend([&name, rest]),
                    None => named.extend([ENUM_STAND_IN, part]),
                }
            }
            *text = named;
        }
        self
    }

    pub(crate) fn invalid_input(ty: impl Display, text: &str) -> Error {
        error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type {ty}: \"{text}\"")
    }

    pub(crate) fn invalid_binary(ty: impl Display) -> Error {
        error!(INVALID_BINARY_REPRESENTATION, "incorrect binary data format for type {ty}")
    }

    pub(crate) fn division_by_zero() -> Error {
        error!(DIVISION_BY_ZERO, "division by zero")
    }
}

impl Deref for Error {
    type Target = ErrorFields;

    fn deref(&self) -> &ErrorFields {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut ErrorFields {
        &mut self.0
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

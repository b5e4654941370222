//! Printed expressions, with what decides their casts and parentheses.

use deadpan_types::Type;

/// Stands for a line break until the text is finished, so that indenting leaves strings alone.
pub const BREAK: char = '\0';

#[derive(Clone)]
pub struct Term {
    pub text: String,
    /// `Unknown` also where it has not been worked out. No casts are then shown around the term.
    pub ty: Type,
    pub shape: Shape,
    /// What it was before an implicit cast.
    pub uncast: Option<Box<Term>>,
}

#[derive(Clone, PartialEq)]
pub enum Shape {
    /// A string or NULL that nothing has typed yet.
    Literal(Option<String>),
    Constant,
    /// With its name.
    Column(String),
    Call,
    /// Anything else that never needs parentheses.
    Closed,
    /// With its rank, if it is arithmetic.
    Operation(Option<u8>),
    Logical(Connective),
    /// It needs parentheses wherever it is an operand.
    Open,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Connective {
    Or,
    And,
    Not,
}

/// Where an operand stands.
#[derive(Clone, Copy)]
pub enum Place {
    Arithmetic { rank: u8, is_left: bool },
    Logical(Connective),
    Other,
}

impl Term {
    pub fn new(text: impl Into<String>, ty: Type, shape: Shape) -> Term {
        Term { text: text.into(), ty, shape, uncast: None }
    }

    pub fn as_written(&self) -> &Term {
        self.uncast.as_deref().map_or(self, Term::as_written)
    }

    pub fn is_opaque(&self) -> bool {
        self.ty == Type::Unknown && !matches!(self.shape, Shape::Literal(_))
    }

    /// Whether it reads the same there without parentheses.
    pub fn stands_in(&self, place: Place) -> bool {
        match (&self.shape, place) {
            (Shape::Operation(Some(own)), Place::Arithmetic { rank, is_left }) => {
                *own > rank || (*own == rank && is_left)
            }
            (Shape::Operation(_), place) => matches!(place, Place::Logical(_)),
            (Shape::Logical(own), Place::Logical(outer)) => {
                *own >= outer && outer != Connective::Not
            }
            (Shape::Logical(_) | Shape::Open, _) => false,
            _ => true,
        }
    }
}

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn commas(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    items.into_iter().map(Into::into).collect::<Vec<String>>().join(", ")
}

impl From<Term> for String {
    fn from(term: Term) -> String {
        term.text
    }
}

pub fn when(condition: bool, clause: &str) -> &str {
    if condition { clause } else { "" }
}

pub fn enclosed(needed: bool, text: &str) -> String {
    if needed { format!("({text})") } else { text.into() }
}

/// Moves every line but the first to the right.
pub fn indented(text: &str, columns: usize) -> String {
    text.replace(BREAK, &format!("{BREAK}{:columns$}", ""))
}

pub fn finished(text: &str) -> String {
    let lines: Vec<_> = text.split(BREAK).map(|line| line.trim_end_matches(' ')).collect();
    lines.join("\n")
}

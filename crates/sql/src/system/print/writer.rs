//! The state of printing one piece of stored SQL, and the rules for constants and casts.

use std::cell::Cell;

use deadpan_syntax::ast::Literal;
use deadpan_types::{
    Cast, CastContext, Category, ColumnType, Context, Error, Result, Type, Typmod, Value, ValueRef,
    bail, common_type, resolve_operator,
};

use super::{
    from::Scope,
    query::Cte,
    term::{Place, Shape, Term, enclosed, quoted},
};
use crate::{
    bind::Binder,
    catalog::{Catalog, Pins, Stored},
};

pub struct Writer<'a> {
    pub catalog: &'a Catalog,
    /// Writes names and values as the session reads them now.
    pub context: &'a Context,
    /// Reads them as they were meant.
    pub pinned: Context,
    pub pins: &'a Pins,
    /// Unless set, every operation is in parentheses.
    pub pretty: bool,
    /// The enclosing queries and the WITH queries, innermost last.
    pub scopes: Vec<Scope>,
    pub ctes: Vec<Cte>,
    repeated: Cell<usize>,
}

pub fn unprintable() -> Error {
    Error::unsupported("printing this definition")
}

/// An interval's fields decide how a literal is read. Other modifiers apply afterwards.
pub fn for_reading(ty: ColumnType) -> ColumnType {
    if ty.ty == Type::Interval { ty } else { ty.ty.into() }
}

impl<'a> Writer<'a> {
    pub fn new<T>(
        catalog: &'a Catalog,
        context: &'a Context,
        stored: &'a Stored<T>,
        pretty: bool,
    ) -> Result<Self> {
        let (pinned, pins) = (stored.context(context)?, &*stored.pins);
        Ok(Writer {
            catalog,
            context,
            pinned,
            pins,
            pretty,
            scopes: Vec::new(),
            ctes: Vec::new(),
            repeated: Cell::new(0),
        })
    }

    pub fn binder(&self) -> Binder<'_> {
        Binder::new(self.catalog, &self.pinned, None)
    }

    /// A copy of a term that was written once. Nested copies could grow exponentially.
    pub fn repeat(&self, term: &Term) -> Result<Term> {
        const MAX_REPEATED_BYTES: usize = 16 << 20;
        self.repeated.set(self.repeated.get() + term.text.len());
        if self.repeated.get() > MAX_REPEATED_BYTES {
            bail!(PROGRAM_LIMIT_EXCEEDED, "the definition is too long to print");
        }
        Ok(term.clone())
    }

    pub fn operation(&self, text: &str, ty: Type, shape: Shape) -> Term {
        Term::new(enclosed(!self.pretty, text), ty, shape)
    }

    pub fn operand(&self, term: &Term, place: Place) -> String {
        enclosed(self.pretty && !term.stands_in(place), &term.text)
    }

    pub fn literal(&self, literal: &Literal) -> Result<Term> {
        Ok(match literal {
            Literal::Null => Term::new("NULL", Type::Unknown, Shape::Literal(None)),
            Literal::String(text) => {
                Term::new(quoted(text), Type::Unknown, Shape::Literal(Some(text.clone())))
            }
            Literal::Bool(value) => self.constant(&(*value).into(), Type::Bool.into()),
            Literal::Integer(value) => self.constant(&(*value).into(), Type::Int4.into()),
            Literal::Number(digits) => {
                let (ty, value) = Value::number_literal(digits)?;
                self.constant(&value, ty.into())
            }
        })
    }

    /// Labelled with its type, unless it would be read back as that type anyway.
    fn constant(&self, value: &Value, of: ColumnType) -> Term {
        let label = of.spell(self.context);
        let text = match value {
            Value::Null => format!("NULL::{label}"),
            Value::Bool(value) => value.to_string(),
            _ => {
                let text = of.ty.to_text(value.as_ref(), self.context);
                let is_digits = text.starts_with(|first: char| first.is_ascii_digit());
                match of.ty {
                    Type::Int4 if is_digits => text,
                    Type::Numeric if is_digits && text.contains('.') => {
                        if of.typmod == Typmod::NONE { text } else { format!("{text}::{label}") }
                    }
                    _ => format!("{}::{label}", quoted(&text)),
                }
            }
        };
        Term::new(text, of.ty, Shape::Constant)
    }

    pub fn cast(&self, term: Term, to: ColumnType) -> Result<Term> {
        if let Shape::Literal(text) = &term.shape {
            let read = Cast::find(Type::Unknown, for_reading(to), CastContext::Explicit)
                .ok_or_else(unprintable)?;
            let value =
                text.as_ref().map(|text| read.apply_value(ValueRef::Text(text), &self.pinned));
            return Ok(self.constant(&value.transpose()?.unwrap_or_default(), to));
        }
        if term.ty == to.ty && to.typmod == Typmod::NONE {
            return Ok(term);
        }
        // PostgreSQL counts a cast as a call, unless it goes by the text form or changes nothing.
        let is_textual = |ty: Type| matches!(ty.category(), Category::String | Category::Array);
        let is_relabel =
            Cast::find(term.ty, to, CastContext::Explicit).is_some_and(|c| c.is_relabel());
        let is_call =
            to.typmod != Typmod::NONE || !(is_relabel || is_textual(term.ty) || is_textual(to.ty));
        let shape =
            if is_call || term.stands_in(Place::Other) { Shape::Closed } else { Shape::Open };
        let value = enclosed(!self.pretty, &self.operand(term.as_written(), Place::Other));
        Ok(Term::new(format!("{value}::{}", to.spell(self.context)), to.ty, shape))
    }

    /// An implicit cast, where both types are known.
    pub fn coerce(&self, term: Term, to: Type) -> Result<Term> {
        if term.is_opaque() || term.ty == to || to.is_pseudo() {
            return Ok(term);
        }
        let uncast = (term.ty != Type::Unknown).then(|| Box::new(term.clone()));
        Ok(Term { uncast, ..self.cast(term, to.into())? })
    }

    /// Gives a literal that nothing has typed the type `text`.
    pub fn typed(&self, term: Term) -> Result<Term> {
        if term.ty == Type::Unknown { self.coerce(term, Type::Text) } else { Ok(term) }
    }

    pub fn common_type<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Type {
        let types = terms.into_iter().map(|term| (!term.is_opaque()).then_some(term.ty));
        let types: Option<Vec<_>> = types.collect();
        types.and_then(|types| common_type("a list", types).ok()).unwrap_or(Type::Unknown)
    }

    pub fn unify(&self, terms: Vec<Term>) -> Result<(Vec<Term>, Type)> {
        let ty = self.common_type(&terms);
        Ok((terms.into_iter().map(|term| self.coerce(term, ty)).collect::<Result<_>>()?, ty))
    }

    /// The types of an operator's left and right arguments, and of its result.
    pub fn operands(&self, left: Option<&Term>, name: &str, right: &Term) -> [Type; 3] {
        let is_opaque = left.is_some_and(Term::is_opaque) || right.is_opaque();
        match resolve_operator(name, left.map(|left| left.ty), right.ty) {
            Ok(operator) if !is_opaque => {
                let types = operator.arguments();
                [types[0], types[types.len() - 1], operator.result()]
            }
            _ => [Type::Unknown; 3],
        }
    }
}

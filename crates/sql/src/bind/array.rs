//! Array constructors, subscripts, and ANY or ALL over an array.

use deadpan_syntax::ast;
use deadpan_types::{CastContext, Category, Function, Result, Type, bail, resolve_operator};

use super::Binder;
use crate::expr::{ArrayOp, Expr, Op};

const MAX_DIMENSIONS: usize = 6;

impl Binder<'_> {
    /// `cast` is the array type that the constructor is cast to, which then types its items.
    pub(super) fn array(&mut self, items: &[ast::Expr], cast: Option<Type>) -> Result<Expr> {
        let mut bind = |item: &ast::Expr| match item {
            ast::Expr::Array(items) => self.nested(1, |binder| binder.array(items, cast)),
            _ => self.expr(item),
        };
        let items = items.iter().map(&mut bind).collect::<Result<Vec<_>>>()?;
        let (items, ty) = match cast {
            Some(array) => {
                let is_nested = items.iter().any(|item| item.ty.element().is_some());
                let ty = if is_nested { array } else { array.base() };
                let items =
                    items.into_iter().map(|item| self.cast(item, ty.into(), CastContext::Explicit));
                (items.collect::<Result<_>>()?, ty)
            }
            None if items.is_empty() => {
                bail!(INDETERMINATE_DATATYPE, "cannot determine type of empty array")
            }
            None => self.unify(items, "ARRAY")?,
        };
        Ok(Expr::new(Op::Array(ArrayOp::Construct), items, ty.array_of()))
    }

    /// A slice has two subscripts for each dimension, its bounds.
    pub(super) fn subscript(
        &mut self,
        array: &ast::Expr,
        subscripts: &[ast::Expr],
        is_slice: bool,
    ) -> Result<Expr> {
        let array = self.expr(array)?;
        let (op, ty) = match array.ty.element() {
            Some(_) if is_slice => (ArrayOp::Slice, array.ty.base().array_of()),
            Some(element) => (ArrayOp::Subscript, element),
            None if array.ty == Type::Jsonb && !is_slice => {
                return self.json_path(array, subscripts);
            }
            None if array.ty == Type::Name && subscripts.len() == 1 => {
                return self.letter(array, &subscripts[0]);
            }
            None => bail!(DATATYPE_MISMATCH, "cannot subscript type {}", array.ty),
        };
        if subscripts.len() > MAX_DIMENSIONS * if is_slice { 2 } else { 1 } {
            bail!(
                PROGRAM_LIMIT_EXCEEDED,
                "number of array dimensions exceeds the maximum allowed ({MAX_DIMENSIONS})"
            );
        }
        let mut args = vec![array];
        for subscript in subscripts {
            let subscript = self.expr(subscript)?;
            args.push(self.require(subscript, Type::Int4, "a subscript")?);
        }
        Ok(Expr::new(Op::Array(op), args, ty))
    }

    fn json_path(&mut self, document: Expr, subscripts: &[ast::Expr]) -> Result<Expr> {
        let mut path = Vec::new();
        for step in self.exprs(subscripts)? {
            let step = self.typed(step)?;
            if !matches!(step.ty, Type::Int2 | Type::Int4) && step.ty.category() != Category::String
            {
                bail!(DATATYPE_MISMATCH, "subscript type {} is not supported", step.ty);
            }
            path.push(self.cast(step, Type::Text.into(), CastContext::Explicit)?);
        }
        let path = Expr::new(Op::Array(ArrayOp::Construct), path, Type::Text.array_of());
        self.binary(document, "#>", path)
    }

    /// A `name` can be read as an array of `"char"` that starts at 0.
    fn letter(&mut self, name: Expr, subscript: &ast::Expr) -> Result<Expr> {
        let (subscript, one) = (self.expr(subscript)?, Expr::constant(1, Type::Int4));
        let subscript = self.require(subscript, Type::Int4, "a subscript")?;
        let position = self.binary(subscript, "+", one.clone())?;
        let letter = self.function("substr", vec![name, position, one])?;
        self.cast(letter, Type::Char.into(), CastContext::Explicit)
    }

    pub(super) fn quantified_array(
        &mut self,
        value: &ast::Expr,
        operator: &str,
        all: bool,
        array: &ast::Expr,
    ) -> Result<Expr> {
        let (value, array) = (self.expr(value)?, self.expr(array)?);
        if array.ty != Type::Unknown && array.ty.element().is_none() {
            bail!(WRONG_OBJECT_TYPE, "op ANY/ALL (array) requires array on right side");
        }
        let operator = predicate(operator, value.ty, array.ty.base())?;
        let (left, element) = (operator.arguments()[0], operator.arguments()[1]);
        if element.element().is_some() {
            bail!(UNDEFINED_OBJECT, "could not find array type for data type {element}");
        }
        let args = self.coerce_all(vec![value, array], &[left, element.array_of()])?;
        Ok(Expr::boolean(Op::Array(ArrayOp::Quantify { operator, all }), args))
    }
}

/// An operator for ANY or ALL.
pub fn predicate(name: &str, left: Type, right: Type) -> Result<Function> {
    let operator = resolve_operator(name, Some(left), right)?;
    if operator.result() != Type::Bool {
        bail!(WRONG_OBJECT_TYPE, "operator {name} must return type boolean");
    }
    Ok(operator)
}

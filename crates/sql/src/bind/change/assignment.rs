//! The SET list of an update.

use deadpan_syntax::ast::{self, Assigned, Subscript};
use deadpan_types::{CastContext, Category, ColumnType, Result, Type, bail};

use super::Target;
use crate::{
    bind::Binder,
    catalog::{ColumnDefault, Table, TableColumn},
    change::Assignment,
    expr::{ArrayOp, Expr, Op},
};

/// What is assigned. `None` is DEFAULT.
type Given = Option<Expr>;

impl Binder<'_> {
    /// The new row's values still name columns by id.
    pub(super) fn assignment(
        &mut self,
        target: &Target,
        list: &[ast::Assignment],
    ) -> Result<Assignment> {
        let mut values: Vec<_> =
            target.stored.columns().into_iter().map(|id| self.column(id)).collect();
        let (mut assigned, mut in_parts) = (Vec::new(), Vec::new());
        for (Assigned { column: name, subscripts }, given) in self.given_values(list)? {
            let at = target.position(name)?;
            if !assigned.contains(&at) {
                assigned.push(at);
            } else if subscripts.is_empty() || !in_parts.contains(&at) {
                bail!(SYNTAX_ERROR, "multiple assignments to same column \"{name}\"");
            }
            let column = target.column(at);
            values[at] = match given {
                None if subscripts.is_empty() => self.default_value(column)?,
                None => bail!(FEATURE_NOT_SUPPORTED, "cannot set an array element to DEFAULT"),
                Some(value) if subscripts.is_empty() => self.given_value(value, column, None)?,
                Some(part) => {
                    in_parts.push(at);
                    // Each part nests the whole once more.
                    let whole = values[at].clone();
                    let depth = in_parts.iter().filter(|&&other| other == at).count();
                    let value =
                        self.nested(2 * depth, |b| b.with_part(whole, column, subscripts, part))?;
                    self.given_value(value, column, None)?
                }
            };
        }
        Ok(with_generated(&target.stored.table, values, assigned))
    }

    fn given_values<'l>(
        &mut self,
        list: &'l [ast::Assignment],
    ) -> Result<Vec<(&'l Assigned, Given)>> {
        let mut given = Vec::new();
        for assignment in list {
            match assignment {
                ast::Assignment::Value(assigned, ast::Expr::Default) => {
                    given.push((assigned, None))
                }
                ast::Assignment::Value(assigned, value) => {
                    given.push((assigned, Some(self.expr(value)?)))
                }
                ast::Assignment::Subquery(assigned, query) => {
                    let values = self.row_subquery(query)?;
                    if values.len() != assigned.len() {
                        bail!(SYNTAX_ERROR, "number of columns does not match number of values");
                    }
                    // Each column evaluates the subquery for itself.
                    if values.len() > 1 && values[0].is_volatile() {
                        bail!(
                            FEATURE_NOT_SUPPORTED,
                            "cannot assign a volatile, correlated subquery to several columns"
                        );
                    }
                    given.extend(assigned.iter().zip(values.into_iter().map(Some)));
                }
            }
        }
        Ok(given)
    }

    /// An array or a `jsonb`, with a part replaced.
    fn with_part(
        &mut self,
        whole: Expr,
        column: &TableColumn,
        subscripts: &[Subscript],
        part: Expr,
    ) -> Result<Expr> {
        let is_slice = subscripts.iter().any(|subscript| matches!(subscript, Subscript::Slice(..)));
        let part_type = match whole.ty.element() {
            Some(element) if !is_slice => element,
            None if whole.ty != Type::Jsonb || is_slice => {
                bail!(DATATYPE_MISMATCH, "cannot subscript type {} in this way", whole.ty)
            }
            _ => whole.ty,
        };
        let ty = ColumnType::new(part_type, column.ty.typmod);
        let part = self.assign(part, &TableColumn { ty, ..column.clone() })?;
        if whole.ty == Type::Jsonb {
            return self.with_json_part(whole, subscripts, part);
        }
        let mut bounds = Vec::new();
        for subscript in subscripts {
            let given = match subscript {
                Subscript::Index(index) if is_slice => vec![(None, 1), (Some(index), 0)],
                Subscript::Index(index) => vec![(Some(index), 0)],
                Subscript::Slice(from, to) => {
                    vec![(from.as_ref(), i32::MIN), (to.as_ref(), i32::MAX)]
                }
            };
            for (bound, omitted) in given {
                let bound =
                    bound.map_or(Ok(Expr::constant(omitted, Type::Int4)), |b| self.expr(b))?;
                bounds.push(self.require(bound, Type::Int4, "a subscript")?);
            }
        }
        let function = if is_slice { "array_set_slice" } else { "array_set_element" };
        self.function(function, vec![whole, list(bounds, Type::Int4), part])
    }

    fn with_json_part(
        &mut self,
        whole: Expr,
        subscripts: &[Subscript],
        part: Expr,
    ) -> Result<Expr> {
        let (mut path, mut empty) = (Vec::new(), None);
        for subscript in subscripts {
            let Subscript::Index(step) = subscript else { continue };
            let step = self.expr(step).and_then(|step| self.typed(step))?;
            let is_index = matches!(step.ty, Type::Int2 | Type::Int4);
            if !is_index && step.ty.category() != Category::String {
                bail!(DATATYPE_MISMATCH, "subscript type {} is not supported", step.ty);
            }
            empty.get_or_insert(if is_index { "[]" } else { "{}" });
            path.push(self.cast(step, Type::Text.into(), CastContext::Explicit)?);
        }
        let empty = Expr::constant(empty.unwrap_or("{}"), Type::Jsonb);
        self.function("jsonb_set_element", vec![whole, list(path, Type::Text), part, empty])
    }
}

fn list(items: Vec<Expr>, element: Type) -> Expr {
    Expr::new(Op::Array(ArrayOp::Construct), items, element.array_of())
}

/// Counts as assigned the generated columns that read an assigned one.
pub fn with_generated(table: &Table, values: Vec<Expr>, mut assigned: Vec<usize>) -> Assignment {
    for (at, column) in table.columns.iter().enumerate() {
        if let ColumnDefault::Generated { value, .. } = &column.default
            && assigned.iter().any(|&other| value.reads(table.oid, table.columns[other].attnum))
        {
            assigned.push(at);
        }
    }
    Assignment { values, assigned }
}

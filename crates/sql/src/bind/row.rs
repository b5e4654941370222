//! Row constructors, their comparisons, and the fields of records.

use std::sync::Arc;

use deadpan_syntax::ast;
use deadpan_types::{Comparison, Error, Result, Type, Typmod, bail, error};

use super::{
    Binder,
    scope::{ScopeColumn, ScopeTable},
    select::check_width,
};
use crate::expr::{ColumnId, Expr, Op, RecordOp, SubqueryTest};

/// Row comparisons copy their fields, so nested ones grow exponentially.
const MAX_COPIED: usize = 1_000_000;

/// What binding knows about a field. A record's type says nothing of its fields.
#[derive(Clone)]
pub struct RecordField {
    name: Arc<str>,
    ty: Type,
    typmod: Typmod,
}

impl RecordField {
    pub fn new(name: &str, ty: Type, typmod: Typmod) -> RecordField {
        RecordField { name: name.into(), ty, typmod }
    }
}

pub fn record(columns: Vec<ScopeColumn>) -> Expr {
    let (names, fields): (Vec<_>, _) = columns.into_iter().map(|c| (c.name, c.expr)).unzip();
    Expr::new(Op::Record(RecordOp::Construct(names.into())), fields, Type::Record)
}

fn field(record: Expr, index: usize, ty: Type) -> Expr {
    match record.op {
        Op::Record(RecordOp::Construct(_)) => record.args[index].clone(),
        _ => Expr::new(Op::Record(RecordOp::Field(index)), vec![record], ty),
    }
}

impl Binder<'_> {
    pub(super) fn note_fields(&mut self, column: ColumnId, fields: Option<Vec<RecordField>>) {
        self.records.extend(fields.map(|fields| (column, fields)));
    }

    pub(super) fn fields_of(&self, record: &Expr) -> Option<Vec<RecordField>> {
        match &record.op {
            _ if record.ty != Type::Record => None,
            Op::Record(RecordOp::Construct(names)) => {
                let fields = names.iter().zip(&record.args);
                Some(
                    fields
                        .map(|(name, arg)| RecordField::new(name, arg.ty, Typmod::NONE))
                        .collect(),
                )
            }
            Op::Column(id) => self.records.get(id).cloned(),
            Op::Subquery { index, test: SubqueryTest::Scalar, .. } => {
                self.records.get(&self.found.subqueries[*index].output[0]).cloned()
            }
            Op::Case if record.args.len() == 3 && record.args[2].as_constant().is_some() => {
                self.fields_of(&record.args[1])
            }
            _ => None,
        }
    }

    pub(super) fn whole_row(&self, table: &ScopeTable) -> Expr {
        let columns = self.use_columns(&table.columns);
        match (&columns[..], table.present) {
            ([only], _) if table.is_scalar => only.expr.clone(),
            (_, Some(present)) => {
                record(columns).only_if(self.column(present).null_test().negate())
            }
            (_, None) => record(columns),
        }
    }

    /// The items of a row constructor, with each `*` expanded.
    pub(super) fn row_items(&mut self, items: &[ast::Expr]) -> Result<Vec<Expr>> {
        let mut fields = Vec::new();
        for item in items {
            match self.starred(item)? {
                Some(columns) => fields.extend(columns.into_iter().map(|column| column.expr)),
                None => fields.push(self.expr(item)?),
            }
            check_width(fields.len())?;
        }
        Ok(fields)
    }

    /// The columns that `table.*` or `(record).*` stands for.
    pub(super) fn starred(&mut self, item: &ast::Expr) -> Result<Option<Vec<ScopeColumn>>> {
        Ok(Some(match item {
            ast::Expr::AllColumns(table) => self.table_columns(table)?,
            ast::Expr::AllFields(record) => self.expr(record).and_then(|r| self.all_fields(r))?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn row(&mut self, items: &[ast::Expr]) -> Result<Expr> {
        let mut columns = Vec::new();
        for (number, item) in (1..).zip(self.row_items(items)?) {
            columns.push(ScopeColumn::new(&format!("f{number}"), self.typed(item)?));
        }
        Ok(record(columns))
    }

    pub(super) fn all_fields(&mut self, record: Expr) -> Result<Vec<ScopeColumn>> {
        let Some(fields) = self.fields_of(&record) else {
            bail!(
                WRONG_OBJECT_TYPE,
                "type {} is not composite, or its fields are not known",
                record.ty
            );
        };
        let column = |(index, RecordField { name, ty, typmod })| ScopeColumn {
            name,
            expr: field(record.clone(), index, ty),
            typmod,
        };
        Ok(fields.into_iter().enumerate().map(column).collect())
    }

    pub(super) fn field(&mut self, record: &ast::Expr, name: &str) -> Result<Expr> {
        let record = self.expr(record)?;
        if record.ty != Type::Record {
            bail!(
                WRONG_OBJECT_TYPE,
                "column notation .{name} applied to type {}, which is not a composite type",
                record.ty
            );
        }
        let Some(fields) = self.fields_of(&record) else {
            return Err(Error::unsupported("a field of a record whose fields are not known"));
        };
        let index = fields.iter().position(|field| *field.name == *name).ok_or_else(|| {
            error!(UNDEFINED_COLUMN, "could not identify column \"{name}\" in record data type")
        })?;
        Ok(field(record, index, fields[index].ty))
    }

    pub(super) fn null_test(&mut self, value: &ast::Expr, is_null: bool) -> Result<Expr> {
        let value = self.expr(value).and_then(|value| self.typed(value))?;
        Ok(match value.ty {
            Type::Record => Expr::boolean(Op::Record(RecordOp::AllNull(is_null)), vec![value]),
            _ if is_null => value.null_test(),
            _ => value.null_test().negate(),
        })
    }

    /// Plain columns and values cost nothing, so that a list of them may be of any length.
    fn count_copies<'e>(&mut self, fields: impl IntoIterator<Item = &'e Expr>) -> Result<()> {
        let mut is_too_many = |part: &Expr| {
            self.copied += part.args.len();
            self.copied > MAX_COPIED
        };
        if fields.into_iter().any(|field| field.any(&mut is_too_many)) {
            bail!(STATEMENT_TOO_COMPLEX, "row comparisons expand to more than {MAX_COPIED} terms");
        }
        Ok(())
    }

    /// Compares two rows field by field. Unlike between records, a NULL makes the result unknown.
    pub(super) fn compare_rows(
        &mut self,
        left: Vec<Expr>,
        operator: &str,
        right: Vec<Expr>,
    ) -> Result<Expr> {
        let pairs = pair_up(left, right)?;
        let mut tests = Vec::new();
        for (left, right) in &pairs {
            tests.push(self.binary(left.clone(), operator, right.clone())?);
        }
        if let Some(test) = tests.iter().find(|test| test.ty != Type::Bool) {
            bail!(
                DATATYPE_MISMATCH,
                "row comparison operator must yield type boolean, not type {}",
                test.ty
            );
        }
        let strict = match operator {
            _ if tests.len() == 1 => return Ok(tests.remove(0)),
            "=" => return Ok(Expr::boolean(Op::And, tests)),
            "<>" => return Ok(Expr::boolean(Op::Or, tests)),
            "<" | "<=" => "<",
            ">" | ">=" => ">",
            _ => return Err(Error::unsupported(format!("comparing rows with {operator}"))),
        };
        if tests.iter().any(Expr::is_volatile) {
            return Err(Error::unsupported("ordering rows that have volatile fields"));
        }
        self.count_copies(pairs.iter().flat_map(|(left, right)| [left, right]))?;
        self.nested(2 * pairs.len(), |binder| {
            let mut result = tests.remove(tests.len() - 1);
            for (left, right) in pairs.into_iter().rev().skip(1) {
                let tied = vec![binder.binary(left.clone(), "=", right.clone())?, result];
                let arms = vec![binder.binary(left, strict, right)?, Expr::boolean(Op::And, tied)];
                result = Expr::boolean(Op::Or, arms);
            }
            Ok(result)
        })
    }

    pub(super) fn rows_are_distinct(
        &mut self,
        left: &[ast::Expr],
        right: &[ast::Expr],
    ) -> Result<Expr> {
        let pairs = pair_up(self.row_items(left)?, self.row_items(right)?)?;
        let tests = pairs.into_iter().map(|(left, right)| self.distinct_from(left, right));
        Ok(Expr::boolean(Op::Or, tests.collect::<Result<_>>()?))
    }

    pub(super) fn row_in_list(&mut self, row: &[ast::Expr], items: &[ast::Expr]) -> Result<Expr> {
        let (mut tests, fields) = (Vec::new(), self.row_items(row)?);
        for item in items {
            self.count_copies(&fields)?;
            tests.push(match item {
                ast::Expr::Row(item) => {
                    let item = self.row_items(item)?;
                    self.compare_rows(fields.clone(), "=", item)?
                }
                _ => {
                    let (row, item) = (self.row(row)?, self.expr(item)?);
                    self.binary(row, "=", item)?
                }
            });
        }
        match as_table(&tests) {
            Some((operators, rows)) => Ok(self.among_rows(operators, rows)),
            None if tests.len() > 1 && fields.iter().any(Expr::is_volatile) => {
                Err(Error::unsupported("IN with a row that has volatile fields"))
            }
            None => Ok(Expr::boolean(Op::Or, tests)),
        }
    }
}

fn pair_up(left: Vec<Expr>, right: Vec<Expr>) -> Result<Vec<(Expr, Expr)>> {
    if left.len() != right.len() {
        bail!(SYNTAX_ERROR, "unequal number of entries in row expressions");
    }
    if left.is_empty() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot compare rows of zero length");
    }
    Ok(left.into_iter().zip(right).collect())
}

/// If the tests differ only in the values that they compare with: one test's terms, and each
/// test's values. Such a list can be hashed, or looked up in an index.
fn as_table(tests: &[Expr]) -> Option<(&[Expr], Vec<Vec<Expr>>)> {
    let [model, _, ..] = tests else { return None };
    let value = |(term, model): (&Expr, &Expr)| {
        let (tested, Comparison::Eq, value) = term.as_comparison()? else { return None };
        let is_known =
            !value.any(&mut |part| matches!(part.op, Op::Column(_) | Op::Subquery { .. }));
        (is_known && term.op == model.op && *tested == model.args[0]).then(|| value.clone())
    };
    let values = |test: &Expr| match test.op {
        Op::And => test.args.iter().zip(&model.args).map(value).collect(),
        _ => None,
    };
    Some((&model.args, tests.iter().map(values).collect::<Option<_>>()?))
}

//! Definitions as SQL, spelt as PostgreSQL spells them.

mod call;
mod expression;
mod from;
mod query;
mod term;
mod writer;

use std::fmt;

use deadpan_types::{
    ColumnType, Context, Result, Type, ValueRef, key::SortOrder, quote_identifier,
};
use query::Wanted;
use term::{Shape, Term, commas, enclosed, finished, when};
use writer::{Writer, for_reading};

use crate::catalog::{
    Attnum, Catalog, Constraint, Deferral, ForeignKey, Header, Index, IndexKind, KeyAction, Oid,
    StoredExpr, Table, View,
};

/// What a `pg_node_tree` holds here: not an expression, but where the catalog keeps one.
#[derive(Clone, Copy)]
pub enum Reference {
    Default(Oid),
    Check(Oid),
    /// The expressions among an index's keys.
    Keys(Oid),
    Predicate(Oid),
}

impl Reference {
    /// The default, constraint or index that has the expression.
    pub fn part(self) -> Oid {
        let (Self::Default(oid) | Self::Check(oid) | Self::Keys(oid) | Self::Predicate(oid)) = self;
        oid
    }

    pub fn parse(text: &str) -> Option<Reference> {
        let (kind, oid) = text.strip_prefix('{')?.strip_suffix('}')?.split_once(' ')?;
        let kind = match kind {
            "DEFAULT" => Reference::Default,
            "CHECK" => Reference::Check,
            "KEYS" => Reference::Keys,
            "PREDICATE" => Reference::Predicate,
            _ => return None,
        };
        oid.parse().ok().map(kind)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reference::Default(oid) => write!(f, "{{DEFAULT {oid}}}"),
            Reference::Check(oid) => write!(f, "{{CHECK {oid}}}"),
            Reference::Keys(oid) => write!(f, "{{KEYS {oid}}}"),
            Reference::Predicate(oid) => write!(f, "{{PREDICATE {oid}}}"),
        }
    }
}

/// Prints the parts of one table.
pub struct Printer<'a> {
    pub catalog: &'a Catalog,
    pub context: &'a Context,
    pub table: &'a Table,
    /// Whether to leave out the parentheses and schemas that can be left out.
    pub pretty: bool,
}

/// With its schema, always.
pub fn qualified(catalog: &Catalog, object: &Header) -> String {
    let schema = match catalog.schema(object.parent) {
        Some(schema) if catalog.temporary_schema() != Some(schema.oid) => &schema.name,
        _ => "pg_temp",
    };
    format!("{}.{}", quote_identifier(schema), quote_identifier(&object.name))
}

/// A view's query, with its semicolon.
pub fn view(catalog: &Catalog, context: &Context, view: &View, pretty: bool) -> Result<String> {
    let (names, types): (Vec<_>, Vec<_>) =
        view.columns.iter().map(|own| (&*own.name, own.ty.ty)).unzip();
    let wanted = Wanted { names: &names, types: Some(&types), ..Wanted::PLAIN };
    let printed =
        Writer::new(catalog, context, &view.query, pretty)?.query(view.query.parsed()?, wanted)?;
    Ok(finished(&printed.text) + ";")
}

impl Printer<'_> {
    pub fn referenced(&self, reference: Reference) -> Result<Option<String>> {
        let table = self.table;
        let found: Vec<(&StoredExpr, ColumnType)> = match reference {
            Reference::Default(oid) => Vec::from_iter(table.columns.iter().find_map(|column| {
                let (_, value) = column.default.stored().filter(|default| default.0 == oid)?;
                Some((value, column.ty))
            })),
            Reference::Check(oid) => {
                let check = table.checks.iter().filter(|check| check.oid == oid);
                check.map(|check| (&check.condition, Type::Bool.into())).collect()
            }
            Reference::Keys(oid) => {
                let keys = table.index(oid).into_iter().flat_map(|index| &index.expressions);
                keys.map(|(key, ty)| (key, *ty)).collect()
            }
            Reference::Predicate(oid) => {
                let predicate = table.index(oid).and_then(|index| index.predicate.as_ref());
                Vec::from_iter(predicate.map(|predicate| (predicate, Type::Bool.into())))
            }
        };
        let printed = found.into_iter().map(|(stored, ty)| self.expression(stored, ty));
        let printed = printed.collect::<Result<Vec<_>>>()?;
        Ok((!printed.is_empty()).then(|| commas(printed)))
    }

    fn expression(&self, stored: &StoredExpr, ty: ColumnType) -> Result<String> {
        Ok(finished(&self.term(stored, ty)?.text))
    }

    fn term(&self, stored: &StoredExpr, ty: ColumnType) -> Result<Term> {
        let mut writer = Writer::new(self.catalog, self.context, stored, self.pretty)?;
        writer.see_row(self.table.oid);
        let term = writer.term(stored.parsed()?)?;
        match term.shape {
            Shape::Literal(_) => writer.cast(term, for_reading(ty)),
            _ => Ok(term),
        }
    }

    /// With its schema, if the search path does not lead to it.
    fn relation(&self, relation: &Header) -> String {
        Type::Regclass.to_text(ValueRef::Int(relation.oid.into()), self.context)
    }

    fn columns(&self, positions: impl IntoIterator<Item = usize>) -> String {
        commas(positions.into_iter().map(|at| quote_identifier(&self.table.columns[at].name)))
    }

    pub fn index(&self, index: &Index) -> Result<String> {
        let key = |(&(at, order), class): (&(usize, SortOrder), &Option<String>)| {
            let class = class.as_ref().map(|class| format!(" {class}")).unwrap_or_default();
            Ok(self.key(index, at)? + &class + call::direction(order.descending, order.nulls_first))
        };
        let keys = index.columns.iter().zip(&index.classes).map(key).collect::<Result<Vec<_>>>()?;
        let mut sql = format!(
            "CREATE {}INDEX {} ON {} USING btree ({}){}{}",
            when(index.kind != IndexKind::Plain, "UNIQUE "),
            quote_identifier(&index.name),
            if self.pretty {
                self.relation(self.table)
            } else {
                qualified(self.catalog, self.table)
            },
            commas(keys),
            self.included(index),
            when(index.nulls_not_distinct, " NULLS NOT DISTINCT"),
        );
        if !index.options.is_empty() {
            let options = index.options.iter().filter_map(|option| option.split_once('='));
            let options = options.map(|(name, value)| format!("{name}={}", term::quoted(value)));
            sql += &format!(" WITH ({})", commas(options));
        }
        if let Some(predicate) = &index.predicate {
            sql += &format!(" WHERE {}", self.expression(predicate, Type::Bool.into())?);
        }
        Ok(sql)
    }

    /// Counting from 1. It is empty if there is no such column.
    pub fn index_column(&self, index: &Index, number: usize) -> Result<String> {
        let mut positions = index.columns.iter().map(|(at, _)| at).chain(&index.included);
        let position = positions.nth(number.wrapping_sub(1));
        position.map_or(Ok(String::new()), |&at| self.key(index, at))
    }

    fn key(&self, index: &Index, at: usize) -> Result<String> {
        let Some(expression) = at.checked_sub(self.table.columns.len()) else {
            return Ok(self.columns([at]));
        };
        let (stored, ty) = &index.expressions[expression];
        let term = self.term(stored, *ty)?;
        Ok(finished(&enclosed(term.shape != Shape::Call, &term.text)))
    }

    fn included(&self, index: &Index) -> String {
        let columns = self.columns(index.included.iter().copied());
        if columns.is_empty() { columns } else { format!(" INCLUDE ({columns})") }
    }

    pub fn constraint(&self, constraint: Constraint) -> Result<String> {
        Ok(match constraint {
            Constraint::Key(index, key) => format!(
                "{}{} ({}){}{}",
                if index.is_primary_key() { "PRIMARY KEY" } else { "UNIQUE" },
                when(index.nulls_not_distinct, " NULLS NOT DISTINCT"),
                self.columns(index.columns.iter().map(|&(at, _)| at)),
                self.included(index),
                deferral(key.deferral),
            ),
            Constraint::Check(check) => format!(
                "CHECK ({}){}{}",
                self.expression(&check.condition, Type::Bool.into())?,
                when(check.no_inherit, " NO INHERIT"),
                when(!check.validated, " NOT VALID"),
            ),
            Constraint::Foreign(key) => self.foreign_key(key),
        })
    }

    fn foreign_key(&self, key: &ForeignKey) -> String {
        let names = |table: &Table, attnums: &[Attnum]| {
            Printer { table, ..*self }.columns(table.positions(attnums))
        };
        let mut sql = format!("FOREIGN KEY ({})", names(self.table, &key.columns));
        if let Some(parent) = self.catalog.table_by_oid(key.referenced_table) {
            let columns = names(parent, &key.referenced_columns);
            sql += &format!(" REFERENCES {}({columns})", self.relation(parent));
        }
        sql += when(key.match_full, " MATCH FULL");
        for (event, action) in [("UPDATE", key.on_update), ("DELETE", key.on_delete)] {
            let action = match action {
                KeyAction::NoAction => continue,
                KeyAction::Restrict => "RESTRICT",
                KeyAction::Cascade => "CASCADE",
                KeyAction::SetNull => "SET NULL",
                KeyAction::SetDefault => "SET DEFAULT",
            };
            sql += &format!(" ON {event} {action}");
        }
        if !key.set_on_delete.is_empty() {
            sql += &format!(" ({})", names(self.table, &key.set_on_delete));
        }
        sql + deferral(key.deferral) + when(!key.validated, " NOT VALID")
    }
}

fn deferral(deferral: Deferral) -> &'static str {
    match deferral {
        Deferral::NotDeferrable => "",
        Deferral::InitiallyImmediate => " DEFERRABLE",
        Deferral::InitiallyDeferred => " DEFERRABLE INITIALLY DEFERRED",
    }
}

//! The names of output columns, and references to them.

use deadpan_syntax::ast::{self, Literal, SelectItem};
use deadpan_types::{Result, bail};

use super::scope::ScopeColumn;

/// The output column that a key names by its number or its name, if it does.
pub fn output_reference(
    key: &ast::Expr,
    items: &[ScopeColumn],
    clause: &str,
) -> Result<Option<usize>> {
    match key {
        ast::Expr::Literal(Literal::Integer(n)) if (1..=items.len() as i32).contains(n) => {
            Ok(Some(*n as usize - 1))
        }
        ast::Expr::Literal(Literal::Integer(n)) => {
            bail!(INVALID_COLUMN_REFERENCE, "{clause} position {n} is not in select list")
        }
        ast::Expr::Literal(_) => bail!(SYNTAX_ERROR, "non-integer constant in {clause}"),
        ast::Expr::Column { table: None, name, .. } => {
            let mut named = (0..items.len()).filter(|&i| *items[i].name == **name);
            let first = named.next();
            if first.is_some_and(|first| named.any(|i| items[i].expr != items[first].expr)) {
                bail!(AMBIGUOUS_COLUMN, "{clause} \"{name}\" is ambiguous");
            }
            Ok(first)
        }
        _ => Ok(None),
    }
}

/// The name that PostgreSQL gives an unlabelled column, and whether it survives a cast.
pub fn column_name(expr: &ast::Expr) -> Option<(&str, bool)> {
    use ast::Expr as E;
    let strong = |expr| column_name(expr).filter(|&(_, strong)| strong);
    let name = match expr {
        E::Cast(value, ty) => return strong(value).or(Some((&ty.name, false))),
        E::Case { otherwise, .. } => {
            return otherwise.as_deref().and_then(strong).or(Some(("case", false)));
        }
        E::Column { name, .. } | E::Field(_, name) => name,
        E::AllColumns(table) => &table.name,
        E::Call(call) => &call.name,
        E::Keyword { name, .. } => *name,
        E::Subscript { array: value, .. } | E::Collate(value, _) => return column_name(value),
        E::Array(_) | E::ArrayQuery(_) => "array",
        E::Row(_) => "row",
        E::Grouping(_) => "grouping",
        E::Coalesce(_) => "coalesce",
        E::NullIf(..) => "nullif",
        E::Extreme { greatest: true, .. } => "greatest",
        E::Extreme { greatest: false, .. } => "least",
        E::Exists(_) => "exists",
        E::Subquery(query) => first_column_name(query).unwrap_or("?column?"),
        _ => return None,
    };
    Some((name, true))
}

fn first_column_name(query: &ast::Query) -> Option<&str> {
    match &query.body {
        ast::Body::Values(_) => Some("column1"),
        ast::Body::SetOperation { left, .. } => first_column_name(left),
        ast::Body::Select(select) => match select.items.first()? {
            SelectItem::Expr(expr, alias) => {
                alias.as_deref().or_else(|| Some(column_name(expr)?.0))
            }
            SelectItem::All(_) => None,
        },
    }
}

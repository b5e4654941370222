//! pg_query's tree to ours. Nothing else knows pg_query's types.

mod change;
mod definition;
mod expression;
mod query;
mod utility;

use pg_query::{Node, NodeEnum, protobuf as pg};

use crate::{Error, MAX_DEPTH, Result, ast::*};

/// How far down the tree a node is.
#[derive(Clone, Copy, Default)]
struct Depth(usize);

impl Depth {
    fn down(self, levels: usize) -> Result<Depth> {
        let depth = self.0 + levels;
        if depth > MAX_DEPTH { Err(Error::TooDeep) } else { Ok(Depth(depth)) }
    }
}

pub fn statement(node: Option<Box<Node>>) -> Result<Statement> {
    let top = Depth::default();
    Ok(match required(node)? {
        NodeEnum::SelectStmt(mut s) => match definition::select_into(&mut s)? {
            Some(definition) => Statement::Define(definition),
            None => Statement::Query(Box::new(query::query(*s, top)?)),
        },
        NodeEnum::InsertStmt(s) => Statement::Insert(Box::new(change::insert(*s)?)),
        NodeEnum::UpdateStmt(s) => Statement::Update(Box::new(change::update(*s)?)),
        NodeEnum::DeleteStmt(s) => Statement::Delete(Box::new(change::delete(*s)?)),
        NodeEnum::MergeStmt(s) => Statement::Merge(Box::new(change::merge(*s)?)),
        NodeEnum::ConstraintsSetStmt(s) => Statement::SetConstraints(change::set_constraints(s)?),
        NodeEnum::CopyStmt(s) => change::copy(*s)?,
        NodeEnum::ExplainStmt(s) => utility::explain(*s)?,
        other => utility::statement(other)?,
    })
}

pub fn only_expression(tree: pg::ParseResult) -> Result<Expr> {
    if let Statement::Query(query) = statement(tree.stmts.into_iter().next().and_then(|s| s.stmt))?
        && let Body::Select(mut select) = query.body
        && let Some(SelectItem::Expr(expr, _)) = select.items.pop()
    {
        return Ok(expr);
    }
    syntax("expected an expression")
}

fn unsupported<T>(feature: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(feature.into()))
}

fn syntax<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Syntax(message.into()))
}

fn refuse(present: bool, feature: &str) -> Result<()> {
    if present { unsupported(feature) } else { Ok(()) }
}

/// For a part that the grammar always supplies.
fn present<T>(part: Option<T>) -> Result<T> {
    part.map_or_else(|| syntax("incomplete statement"), Ok)
}

fn required(node: Option<Box<Node>>) -> Result<NodeEnum> {
    present(node.and_then(|node| node.node))
}

fn each<T>(nodes: Vec<Node>, mut convert: impl FnMut(NodeEnum) -> Result<T>) -> Result<Vec<T>> {
    let mut converted = Vec::with_capacity(nodes.len());
    for node in nodes {
        converted.push(convert(present(node.node)?)?);
    }
    Ok(converted)
}

/// Unwraps the one kind of node that is supported in some place.
macro_rules! only {
    ($node:expr, $kind:ident, $otherwise:expr) => {
        match $node {
            NodeEnum::$kind(inner) => inner,
            _ => return unsupported($otherwise),
        }
    };
}
use only;

fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

fn strings(nodes: Vec<Node>) -> Result<Vec<String>> {
    each(nodes, |node| Ok(only!(node, String, "this form of name").sval))
}

fn dotted_name(nodes: Vec<Node>) -> Result<Name> {
    let mut parts = strings(nodes)?;
    refuse(parts.len() > 2, "a name qualified by its database")?;
    Ok(Name { name: present(parts.pop())?, schema: parts.pop() })
}

/// The name of a function or an operator, all of which are in `pg_catalog`.
fn built_in_name(nodes: Vec<Node>) -> Result<String> {
    Ok(match dotted_name(nodes)? {
        Name { schema: Some(schema), name } if schema != home_of(&name) => {
            format!("{schema}.{name}")
        }
        Name { name, .. } => name,
    })
}

fn home_of(built_in: &str) -> &'static str {
    let is_standard = built_in.starts_with("_pg_");
    if is_standard { "information_schema" } else { "pg_catalog" }
}

fn table_name(table: Option<pg::RangeVar>) -> Result<Name> {
    let table = present(table)?;
    refuse(!table.catalogname.is_empty(), "a name qualified by its database")?;
    Ok(Name { schema: non_empty(table.schemaname), name: table.relname })
}

fn type_name(ty: Option<pg::TypeName>) -> Result<TypeName> {
    let ty = present(ty)?;

    refuse(ty.setof || ty.pct_type, "this form of type")?;
    let modifiers = each(ty.typmods, |node| match node {
        NodeEnum::AConst(pg::AConst { val: Some(pg::a_const::Val::Ival(n)), .. }) => Ok(n.ival),
        _ => syntax("type modifiers must be integers"),
    })?;
    let Name { schema, name } = dotted_name(ty.names)?;
    Ok(TypeName { schema, name, modifiers, is_array: !ty.array_bounds.is_empty() })
}

fn order(direction: pg::SortByDir, nulls: pg::SortByNulls) -> Result<Order> {
    refuse(direction == pg::SortByDir::SortbyUsing, "ORDER BY ... USING")?;
    let descending = direction == pg::SortByDir::SortbyDesc;
    let nulls_first = match nulls {
        pg::SortByNulls::SortbyNullsFirst => true,
        pg::SortByNulls::SortbyNullsLast => false,
        _ => descending,
    };
    Ok(Order { descending, nulls_first })
}

fn settings(nodes: Vec<Node>) -> Result<Vec<Setting>> {
    each(nodes, |node| {
        let option = only!(node, DefElem, "this option");
        refuse(!option.defnamespace.is_empty(), "a qualified option")?;
        let value =
            option.arg.and_then(|arg| arg.node).map(|arg| option_value(arg, &option.defname));
        Ok(Setting { value: value.transpose()?, name: option.defname })
    })
}

fn option_value(node: NodeEnum, option: &str) -> Result<String> {
    use pg::a_const::Val;
    Ok(match node {
        NodeEnum::String(s) | NodeEnum::AConst(pg::AConst { val: Some(Val::Sval(s)), .. }) => {
            s.sval
        }
        NodeEnum::Float(f) | NodeEnum::AConst(pg::AConst { val: Some(Val::Fval(f)), .. }) => f.fval,
        NodeEnum::Integer(n) | NodeEnum::AConst(pg::AConst { val: Some(Val::Ival(n)), .. }) => {
            n.ival.to_string()
        }
        NodeEnum::Boolean(b) => b.boolval.to_string(),
        NodeEnum::TypeName(word) => strings(word.names)?.join("."),
        _ => return unsupported(format!("this use of \"{option}\"")),
    })
}

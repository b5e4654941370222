use super::{
    expression::{self, expr, list, optional},
    *,
};

/// A subquery costs later passes several times the stack that an expression does.
const SUBQUERY_LEVELS: usize = 4;

pub fn nested(node: Option<Box<Node>>, depth: Depth) -> Result<Query> {
    let select = only!(required(node)?, SelectStmt, "a data-modifying statement here");
    query(*select, depth.down(SUBQUERY_LEVELS)?)
}

pub fn query(mut s: pg::SelectStmt, depth: Depth) -> Result<Query> {
    use std::mem::take;
    refuse(s.into_clause.is_some(), "SELECT INTO")?;
    refuse(!s.window_clause.is_empty(), "WINDOW")?;
    refuse(s.limit_option() == pg::LimitOption::WithTies, "WITH TIES")?;
    refuse(s.locking_clause.len() > 1, "more than one locking clause")?;
    Ok(Query {
        with: with(s.with_clause.take(), depth)?,
        order_by: each(take(&mut s.sort_clause), |node| {
            let key = only!(node, SortBy, "this form of ORDER BY");
            let order = order(key.sortby_dir(), key.sortby_nulls())?;
            Ok((expr(required(key.node)?, depth)?, order))
        })?,
        limit: optional(s.limit_count.take(), depth)?,
        offset: optional(s.limit_offset.take(), depth)?,
        locking: each(take(&mut s.locking_clause), locking)?.pop(),
        body: body(s, depth)?,
    })
}

fn body(s: pg::SelectStmt, depth: Depth) -> Result<Body> {
    let operator = match s.op() {
        pg::SetOperation::SetopUnion => SetOperator::Union,
        pg::SetOperation::SetopIntersect => SetOperator::Intersect,
        pg::SetOperation::SetopExcept => SetOperator::Except,
        _ if s.values_lists.is_empty() => return Ok(Body::Select(Box::new(select(s, depth)?))),
        _ => {
            let row = |node| list(only!(node, List, "this form of VALUES").items, depth);
            return each(s.values_lists, row).map(Body::Values);
        }
    };
    let side = |side: Option<Box<_>>| query(*present(side)?, depth.down(2)?).map(Box::new);
    Ok(Body::SetOperation { operator, all: s.all, left: side(s.larg)?, right: side(s.rarg)? })
}

fn select(s: pg::SelectStmt, depth: Depth) -> Result<Select> {
    refuse(s.group_distinct, "GROUP BY DISTINCT")?;
    // Plain DISTINCT is a list of one empty node.
    let distinct = s.distinct_clause.first().is_some_and(|first| first.node.is_none());
    Ok(Select {
        distinct,
        distinct_on: if distinct { Vec::new() } else { list(s.distinct_clause, depth)? },
        items: select_items(s.target_list, depth)?,
        from: from_items(s.from_clause, depth)?,
        filter: optional(s.where_clause, depth)?,
        group_by: list(s.group_clause, depth)?,
        having: optional(s.having_clause, depth)?,
    })
}

pub fn with(clause: Option<pg::WithClause>, depth: Depth) -> Result<Vec<Cte>> {
    let Some(clause) = clause else { return Ok(Vec::new()) };
    refuse(clause.recursive, "WITH RECURSIVE")?;
    each(clause.ctes, |node| {
        let cte = only!(node, CommonTableExpr, "this form of WITH");
        refuse(cte.search_clause.is_some() || cte.cycle_clause.is_some(), "SEARCH or CYCLE")?;
        let alias = Alias { name: cte.ctename, columns: strings(cte.aliascolnames)? };
        Ok(Cte { alias, query: nested(cte.ctequery, depth)? })
    })
}

pub fn select_items(nodes: Vec<Node>, depth: Depth) -> Result<Vec<SelectItem>> {
    let is_star = |field: &Node| matches!(field.node, Some(NodeEnum::AStar(_)));
    each(nodes, |node| {
        let target = only!(node, ResTarget, "this form of output column");
        match required(target.val)? {
            NodeEnum::ColumnRef(mut column) if column.fields.last().is_some_and(is_star) => {
                column.fields.pop();
                refuse(column.fields.len() > 1, "a column qualified by its schema")?;
                Ok(SelectItem::All(strings(column.fields)?.pop()))
            }
            value => Ok(SelectItem::Expr(expr(value, depth)?, non_empty(target.name))),
        }
    })
}

pub fn from_items(nodes: Vec<Node>, depth: Depth) -> Result<Vec<FromItem>> {
    // A list of n items becomes n - 1 nested joins.
    let depth = depth.down(nodes.len().saturating_sub(1))?;
    each(nodes, |node| from_item(node, depth))
}

fn from_item(node: NodeEnum, depth: Depth) -> Result<FromItem> {
    match node {
        NodeEnum::RangeVar(mut table) => Ok(FromItem::Table {
            alias: alias(table.alias.take())?,
            name: table_name(Some(table))?,
        }),
        NodeEnum::RangeSubselect(item) => match alias(item.alias)? {
            Some(alias) => {
                let query = Box::new(nested(item.subquery, depth)?);
                Ok(FromItem::Subquery { query, alias, lateral: item.lateral })
            }
            None => syntax("subquery in FROM must have an alias"),
        },
        NodeEnum::RangeFunction(item) => function(item, depth),
        NodeEnum::JoinExpr(item) => join(*item, depth.down(1)?),
        _ => unsupported("this kind of FROM item"),
    }
}

fn function(mut item: pg::RangeFunction, depth: Depth) -> Result<FromItem> {
    refuse(item.ordinality, "WITH ORDINALITY")?;
    refuse(item.is_rowsfrom, "ROWS FROM")?;
    refuse(!item.coldeflist.is_empty(), "a column definition list")?;
    let pair = present(item.functions.pop().and_then(|node| node.node))?;
    let first = only!(pair, List, "this function in FROM").items.into_iter().next();
    let call = only!(present(first.and_then(|node| node.node))?, FuncCall, "this function in FROM");
    Ok(FromItem::Function { call: expression::call(*call, depth)?, alias: alias(item.alias)? })
}

fn join(item: pg::JoinExpr, depth: Depth) -> Result<FromItem> {
    refuse(item.alias.is_some() || item.join_using_alias.is_some(), "an alias for a join")?;
    let kind = match item.jointype() {
        pg::JoinType::JoinLeft => JoinKind::Left,
        pg::JoinType::JoinRight => JoinKind::Right,
        pg::JoinType::JoinFull => JoinKind::Full,
        _ => JoinKind::Inner,
    };
    let condition = match optional(item.quals, depth)? {
        Some(condition) => JoinCondition::On(condition),
        None if item.is_natural => JoinCondition::Natural,
        None => JoinCondition::Using(strings(item.using_clause)?),
    };
    let left = from_item(required(item.larg)?, depth)?;
    let right = from_item(required(item.rarg)?, depth)?;
    Ok(FromItem::Join(Box::new(Join { kind, left, right, condition })))
}

fn alias(alias: Option<pg::Alias>) -> Result<Option<Alias>> {
    alias.map(|a| Ok(Alias { name: a.aliasname, columns: strings(a.colnames)? })).transpose()
}

fn locking(node: NodeEnum) -> Result<Locking> {
    use pg::LockClauseStrength::*;
    let clause = only!(node, LockingClause, "this locking clause");
    Ok(Locking {
        exclusive: matches!(clause.strength(), LcsForupdate | LcsFornokeyupdate),
        wait: match clause.wait_policy() {
            pg::LockWaitPolicy::LockWaitSkip => LockWait::SkipLocked,
            pg::LockWaitPolicy::LockWaitError => LockWait::NoWait,
            _ => LockWait::Block,
        },
        tables: each(clause.locked_rels, |node| {
            match table_name(Some(only!(node, RangeVar, "this locking clause")))? {
                Name { schema: None, name } => Ok(name),
                _ => syntax("FOR UPDATE must specify unqualified relation names"),
            }
        })?,
    })
}

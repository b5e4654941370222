pub mod window;

use super::{
    expression::{expr, list, optional},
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
    if s.into_clause.is_some() {
        return syntax("SELECT ... INTO is not allowed here");
    }
    Ok(Query {
        with: with(s.with_clause.take(), depth)?,
        order_by: sort_keys(take(&mut s.sort_clause), depth)?,
        with_ties: s.limit_option() == pg::LimitOption::WithTies,
        limit: optional(s.limit_count.take(), depth)?,
        offset: optional(s.limit_offset.take(), depth)?,
        locking: each(take(&mut s.locking_clause), locking)?,
        body: body(s, depth)?,
    })
}

pub fn sort_keys(nodes: Vec<Node>, depth: Depth) -> Result<Vec<(Expr, Order)>> {
    each(nodes, |node| {
        let key = only!(node, SortBy, "this form of ORDER BY");
        let (direction, nulls) = (key.sortby_dir(), key.sortby_nulls());
        let direction = match strings(key.use_op)?.last().map(String::as_str) {
            Some("<") => pg::SortByDir::SortbyAsc,
            Some(">") => pg::SortByDir::SortbyDesc,
            _ => direction,
        };
        Ok((expr(required(key.node)?, depth)?, order(direction, nulls)?))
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
    // Plain DISTINCT is a list of one empty node.
    let distinct = s.distinct_clause.first().is_some_and(|first| first.node.is_none());
    Ok(Select {
        distinct,
        distinct_on: if distinct { Vec::new() } else { list(s.distinct_clause, depth)? },
        items: select_items(s.target_list, depth)?,
        from: from_items(s.from_clause, depth)?,
        filter: optional(s.where_clause, depth)?,
        group_by: each(s.group_clause, |node| grouping(node, depth))?,
        distinct_sets: s.group_distinct,
        having: optional(s.having_clause, depth)?,
        windows: each(s.window_clause, |node| {
            let definition = only!(node, WindowDef, "this form of WINDOW");
            Ok((definition.name.clone(), window::window(*definition, depth)?))
        })?,
    })
}

fn grouping(node: NodeEnum, depth: Depth) -> Result<Grouping> {
    use pg::GroupingSetKind::*;
    let NodeEnum::GroupingSet(set) = node else { return keys(node, depth).map(Grouping::Keys) };
    let (kind, depth) = (set.kind(), depth.down(1)?);
    Ok(match kind {
        GroupingSetRollup => Grouping::Rollup(each(set.content, |node| keys(node, depth))?),
        GroupingSetCube => Grouping::Cube(each(set.content, |node| keys(node, depth))?),
        GroupingSetSets => Grouping::Sets(each(set.content, |node| grouping(node, depth))?),
        _ => Grouping::Keys(list(set.content, depth)?),
    })
}

/// In GROUP BY, `(a, b)` is two keys and not a row.
fn keys(node: NodeEnum, depth: Depth) -> Result<Vec<Expr>> {
    match node {
        NodeEnum::RowExpr(row) if row.row_format() != pg::CoercionForm::CoerceExplicitCall => {
            Ok(each(row.args, |node| keys(node, depth.down(1)?))?.concat())
        }
        key => Ok(vec![expr(key, depth)?]),
    }
}

pub fn with(clause: Option<pg::WithClause>, depth: Depth) -> Result<Vec<Cte>> {
    let Some(clause) = clause else { return Ok(Vec::new()) };
    each(clause.ctes, |node| {
        let cte = only!(node, CommonTableExpr, "this form of WITH");
        refuse(cte.search_clause.is_some() || cte.cycle_clause.is_some(), "SEARCH or CYCLE")?;
        Ok(Cte {
            recursive: clause.recursive,
            materialized: match cte.ctematerialized() {
                pg::CteMaterialize::Always => Some(true),
                pg::CteMaterialize::Never => Some(false),
                _ => None,
            },
            alias: Alias { name: cte.ctename, columns: strings(cte.aliascolnames)? },
            statement: common_statement(cte.ctequery, depth)?,
        })
    })
}

fn common_statement(node: Option<Box<Node>>, depth: Depth) -> Result<Statement> {
    /// The WITH clause of a statement that changes data.
    fn clause_of_change(node: &Option<Box<Node>>) -> Option<&Option<pg::WithClause>> {
        match node.as_ref()?.node.as_ref()? {
            NodeEnum::InsertStmt(s) => Some(&s.with_clause),
            NodeEnum::UpdateStmt(s) => Some(&s.with_clause),
            NodeEnum::DeleteStmt(s) => Some(&s.with_clause),
            _ => None,
        }
    }
    let Some(inner) = clause_of_change(&node) else {
        return Ok(Statement::Query(Box::new(nested(node, depth)?)));
    };
    let nests_change = inner.iter().flat_map(|clause| &clause.ctes).any(|cte| {
        matches!(&cte.node, Some(NodeEnum::CommonTableExpr(cte)) if clause_of_change(&cte.ctequery).is_some())
    });
    refuse(depth.0 > 0 || nests_change, "a data-modifying WITH below the top level")?;
    statement(node)
}

pub fn select_items(nodes: Vec<Node>, depth: Depth) -> Result<Vec<SelectItem>> {
    let is_star = |fields: &[Node]| matches!(fields, [Node { node: Some(NodeEnum::AStar(_)) }]);
    each(nodes, |node| {
        let target = only!(node, ResTarget, "this form of output column");
        Ok(match required(target.val)? {
            NodeEnum::ColumnRef(column) if is_star(&column.fields) => SelectItem::All(None),
            value => match expr(value, depth)? {
                Expr::AllColumns(table) => SelectItem::All(Some(table)),
                value => SelectItem::Expr(value, non_empty(target.name)),
            },
        })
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
            location: Location(table.location),
            name: table_name(Some(table))?,
        }),
        NodeEnum::RangeSubselect(item) => match alias(item.alias)? {
            Some(alias) => {
                let query = Box::new(nested(item.subquery, depth)?);
                Ok(FromItem::Subquery { query, alias, lateral: item.lateral })
            }
            None => syntax("subquery in FROM must have an alias"),
        },
        NodeEnum::RangeFunction(item) => functions(item, depth),
        NodeEnum::JoinExpr(item) => join(*item, depth.down(1)?),
        _ => unsupported("this kind of FROM item"),
    }
}

fn functions(item: pg::RangeFunction, depth: Depth) -> Result<FromItem> {
    let mut functions = each(item.functions, |node| {
        let mut parts = only!(node, List, "this function in FROM").items.into_iter();
        let call = expr(present(parts.next().and_then(|part| part.node))?, depth)?;
        let columns = match parts.next().and_then(|part| part.node) {
            Some(NodeEnum::List(list)) => column_definitions(list.items)?,
            _ => Vec::new(),
        };
        Ok(TableFunction { call, columns })
    })?;
    match &mut functions[..] {
        _ if item.coldeflist.is_empty() => {}
        [only] if only.columns.is_empty() && !item.ordinality => {
            only.columns = column_definitions(item.coldeflist)?;
        }
        _ => return syntax("a column definition list must go inside ROWS FROM() here"),
    }
    Ok(FromItem::Functions { functions, ordinality: item.ordinality, alias: alias(item.alias)? })
}

fn column_definitions(nodes: Vec<Node>) -> Result<Vec<(String, TypeName)>> {
    each(nodes, |node| {
        let column = only!(node, ColumnDef, "this column definition");
        column.coll_clause.map(|clause| expression::collation(clause.collname)).transpose()?;
        Ok((column.colname, type_name(column.type_name)?))
    })
}

fn join(item: pg::JoinExpr, depth: Depth) -> Result<FromItem> {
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
    let (alias, using_alias) = (alias(item.alias)?, item.join_using_alias.map(|a| a.aliasname));
    Ok(FromItem::Join(Box::new(Join { kind, left, right, condition, alias, using_alias })))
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

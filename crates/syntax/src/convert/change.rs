//! INSERT, UPDATE, DELETE and COPY.

use super::{
    expression::{expr, optional},
    query::{from_items, nested, select_items, with},
    *,
};

const TOP: Depth = Depth(0);

pub fn insert(s: pg::InsertStmt) -> Result<Insert> {
    refuse(s.r#override() != pg::OverridingKind::OverridingNotSet, "OVERRIDING")?;
    Ok(Insert {
        with: with(s.with_clause, TOP)?,
        target: target(s.relation)?,
        columns: each(s.cols, |node| Ok(assigned_column(node)?.name))?,
        source: s.select_stmt.map(|source| nested(Some(source), TOP)).transpose()?,
        on_conflict: s.on_conflict_clause.map(|clause| on_conflict(*clause)).transpose()?,
        returning: returning(s.returning_clause)?,
    })
}

fn on_conflict(clause: pg::OnConflictClause) -> Result<OnConflict> {
    let arbiter = match clause.infer {
        None if clause.target_list.is_empty() => Arbiter::Any,
        None => {
            return syntax(
                "ON CONFLICT DO UPDATE requires inference specification or constraint name",
            );
        }
        Some(infer) if !infer.conname.is_empty() => Arbiter::Constraint(infer.conname),
        Some(infer) => {
            refuse(infer.where_clause.is_some(), "a partial index")?;
            Arbiter::Columns(each(infer.index_elems, |node| Ok(definition::index_column(node)?.0))?)
        }
    };
    Ok(OnConflict {
        arbiter,
        assignments: assignments(clause.target_list)?,
        filter: optional(clause.where_clause, TOP)?,
    })
}

pub fn update(s: pg::UpdateStmt) -> Result<Update> {
    Ok(Update {
        with: with(s.with_clause, TOP)?,
        target: target(s.relation)?,
        assignments: assignments(s.target_list)?,
        from: from_items(s.from_clause, TOP)?,
        filter: optional(s.where_clause, TOP)?,
        returning: returning(s.returning_clause)?,
    })
}

pub fn delete(s: pg::DeleteStmt) -> Result<Delete> {
    Ok(Delete {
        with: with(s.with_clause, TOP)?,
        target: target(s.relation)?,
        using: from_items(s.using_clause, TOP)?,
        filter: optional(s.where_clause, TOP)?,
        returning: returning(s.returning_clause)?,
    })
}

pub fn copy(s: pg::CopyStmt) -> Result<Statement> {
    refuse(s.is_program || !s.filename.is_empty(), "COPY with a server file or program")?;
    let (options, columns) = (each(s.options, copy_option)?, strings(s.attlist)?);
    if s.is_from {
        let (table, filter) = (table_name(s.relation)?, optional(s.where_clause, TOP)?);
        return Ok(Statement::CopyFrom(Box::new(CopyFrom { table, columns, filter, options })));
    }
    let source = match s.query {
        None => CopySource::Table { name: table_name(s.relation)?, columns },
        query => CopySource::Statement(statement(query)?),
    };
    Ok(Statement::CopyTo(Box::new(CopyTo { source, options })))
}

fn copy_option(node: NodeEnum) -> Result<CopyOption> {
    let option = only!(node, DefElem, "this option");
    let value = match option.arg.and_then(|arg| arg.node) {
        None => CopyArgument::None,
        Some(NodeEnum::AStar(_)) => CopyArgument::AllColumns,
        Some(NodeEnum::List(names)) => CopyArgument::Columns(strings(names.items)?),
        Some(word) => CopyArgument::Word(option_value(word, &option.defname)?),
    };
    Ok(CopyOption { name: option.defname, value })
}

fn target(mut table: Option<pg::RangeVar>) -> Result<Target> {
    let alias = table.as_mut().and_then(|table| table.alias.take()).map(|alias| alias.aliasname);
    Ok(Target { table: table_name(table)?, alias })
}

fn assigned_column(node: NodeEnum) -> Result<pg::ResTarget> {
    let column = only!(node, ResTarget, "this form of assignment");
    refuse(!column.indirection.is_empty(), "assignment to part of a column")?;
    Ok(*column)
}

fn assignments(nodes: Vec<Node>) -> Result<Vec<(String, Expr)>> {
    each(nodes, |node| {
        let column = assigned_column(node)?;
        let value = match required(column.val)? {
            NodeEnum::MultiAssignRef(multiple) => {
                let row = only!(required(multiple.source)?, RowExpr, "assignment from a subquery");
                if row.args.len() != multiple.ncolumns as usize {
                    return syntax("number of columns does not match number of values");
                }
                present(row.args.into_iter().nth(multiple.colno as usize - 1).and_then(|n| n.node))?
            }
            value => value,
        };
        Ok((column.name, expr(value, TOP)?))
    })
}

fn returning(clause: Option<pg::ReturningClause>) -> Result<Vec<SelectItem>> {
    let Some(clause) = clause else { return Ok(Vec::new()) };
    refuse(!clause.options.is_empty(), "RETURNING WITH")?;
    select_items(clause.exprs, TOP)
}

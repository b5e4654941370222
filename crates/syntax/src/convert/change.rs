//! INSERT, UPDATE, DELETE, MERGE, COPY and SET CONSTRAINTS.

use super::{
    expression::{expr, optional},
    query::{from_items, nested, select_items, with},
    *,
};

const TOP: Depth = Depth(0);

pub fn insert(s: pg::InsertStmt) -> Result<Insert> {
    Ok(Insert {
        overriding: overriding(s.r#override()),
        with: with(s.with_clause, TOP)?,
        target: target(s.relation)?,
        columns: inserted_columns(s.cols)?,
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
        Some(infer) => Arbiter::Inferred {
            keys: each(infer.index_elems, inferred_key)?,
            condition: optional(infer.where_clause, TOP)?,
        },
    };
    Ok(OnConflict {
        arbiter,
        assignments: assignments(clause.target_list)?,
        filter: optional(clause.where_clause, TOP)?,
    })
}

fn inferred_key(node: NodeEnum) -> Result<Expr> {
    let key = only!(node, IndexElem, "this form of ON CONFLICT");
    let is_ordered = key.ordering() != pg::SortByDir::SortbyDefault
        || key.nulls_ordering() != pg::SortByNulls::SortbyNullsDefault;
    refuse(is_ordered, "an order in ON CONFLICT")?;
    refuse(!key.collation.is_empty(), "a collation in ON CONFLICT")?;
    refuse(!key.opclass.is_empty(), "an operator class in ON CONFLICT")?;
    let pg::IndexElem { name, expr: value, .. } = *key;
    let column = || {
        let fields = vec![Node { node: Some(NodeEnum::String(pg::String { sval: name })) }];
        NodeEnum::ColumnRef(pg::ColumnRef { fields, location: 0 })
    };
    expr(value.and_then(|value| value.node).unwrap_or_else(column), TOP)
}

fn overriding(kind: pg::OverridingKind) -> Option<Overriding> {
    match kind {
        pg::OverridingKind::OverridingSystemValue => Some(Overriding::SystemValue),
        pg::OverridingKind::OverridingUserValue => Some(Overriding::UserValue),
        _ => None,
    }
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

pub fn merge(s: pg::MergeStmt) -> Result<Merge> {
    refuse(s.returning_clause.is_some(), "MERGE ... RETURNING")?;
    Ok(Merge {
        with: with(s.with_clause, TOP)?,
        target: target(s.relation)?,
        source: present(from_items(vec![*present(s.source_relation)?], TOP)?.pop())?,
        condition: expr(required(s.join_condition)?, TOP)?,
        clauses: each(s.merge_when_clauses, merge_clause)?,
    })
}

fn merge_clause(node: NodeEnum) -> Result<MergeClause> {
    let clause = only!(node, MergeWhenClause, "this form of MERGE");
    let matched = match clause.match_kind() {
        pg::MergeMatchKind::MergeWhenMatched => true,
        pg::MergeMatchKind::MergeWhenNotMatchedByTarget => false,
        _ => return unsupported("WHEN NOT MATCHED BY SOURCE"),
    };
    let action = match clause.command_type() {
        pg::CmdType::CmdInsert => MergeAction::Insert {
            overriding: overriding(clause.r#override()),
            columns: inserted_columns(clause.target_list)?,
            values: each(clause.values, |value| expr(value, TOP))?,
        },
        pg::CmdType::CmdUpdate => MergeAction::Update(assignments(clause.target_list)?),
        pg::CmdType::CmdDelete => MergeAction::Delete,
        _ => MergeAction::Nothing,
    };
    Ok(MergeClause { matched, condition: optional(clause.condition, TOP)?, action })
}

pub fn set_constraints(s: pg::ConstraintsSetStmt) -> Result<SetConstraints> {
    let name = |node| table_name(Some(only!(node, RangeVar, "this form of name")));
    Ok(SetConstraints { names: each(s.constraints, name)?, deferred: s.deferred })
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

fn inserted_columns(nodes: Vec<Node>) -> Result<Vec<String>> {
    each(nodes, |node| {
        let column = only!(node, ResTarget, "this form of column");
        refuse(!column.indirection.is_empty(), "inserting into part of a column")?;
        Ok(column.name)
    })
}

fn subscript(node: NodeEnum) -> Result<Subscript> {
    let bounds = only!(node, AIndices, "assignment to a field");
    let (lower, upper) = (optional(bounds.lidx, TOP)?, optional(bounds.uidx, TOP)?);
    Ok(if bounds.is_slice {
        Subscript::Slice(lower, upper)
    } else {
        Subscript::Index(present(upper)?)
    })
}

fn assignments(nodes: Vec<Node>) -> Result<Vec<Assignment>> {
    let (mut list, mut several) = (Vec::new(), Vec::new());
    for node in nodes {
        let item = only!(present(node.node)?, ResTarget, "this form of assignment");
        let assigned =
            Assigned { column: item.name, subscripts: each(item.indirection, subscript)? };
        match required(item.val)? {
            // In `(a, b) = source`, each column has a copy of the source.
            NodeEnum::MultiAssignRef(part) => {
                several.push(assigned);
                if part.colno == part.ncolumns {
                    list.extend(row_assignments(
                        std::mem::take(&mut several),
                        required(part.source)?,
                    )?);
                }
            }
            value => list.push(Assignment::Value(assigned, expr(value, TOP)?)),
        }
    }
    Ok(list)
}

fn row_assignments(columns: Vec<Assigned>, source: NodeEnum) -> Result<Vec<Assignment>> {
    if let NodeEnum::RowExpr(row) = source {
        if row.args.len() != columns.len() {
            return syntax("number of columns does not match number of values");
        }
        let values = each(row.args, |value| expr(value, TOP))?;
        return Ok(columns
            .into_iter()
            .zip(values)
            .map(|(a, value)| Assignment::Value(a, value))
            .collect());
    }
    match expr(source, TOP)? {
        Expr::Subquery(query) => Ok(vec![Assignment::Subquery(columns, query)]),
        _ => unsupported("assigning to several columns from anything but a row or a subquery"),
    }
}

fn returning(clause: Option<pg::ReturningClause>) -> Result<Vec<SelectItem>> {
    let Some(clause) = clause else { return Ok(Vec::new()) };
    refuse(!clause.options.is_empty(), "RETURNING WITH")?;
    select_items(clause.exprs, TOP)
}

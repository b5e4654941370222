//! CREATE, ALTER, DROP and TRUNCATE.

use pg::ConstrType;

use super::{expression::stored, *};

pub fn create_table(s: pg::CreateStmt) -> Result<Definition> {
    refuse(s.partspec.is_some() || s.partbound.is_some(), "partitioning")?;
    refuse(!s.inh_relations.is_empty(), "INHERITS")?;
    refuse(s.of_typename.is_some(), "a typed table")?;
    refuse(s.oncommit() != pg::OnCommitAction::OncommitNoop, "ON COMMIT")?;
    refuse(!s.tablespacename.is_empty(), "TABLESPACE")?;
    refuse(!s.access_method.is_empty(), "a table access method")?;
    let (mut columns, mut constraints) = (Vec::new(), Vec::new());
    for element in s.table_elts {
        match present(element.node)? {
            NodeEnum::ColumnDef(definition) => columns.push(column(*definition, &mut constraints)?),
            NodeEnum::Constraint(c) => constraints.push(constraint(*c, None)?),
            _ => return unsupported("CREATE TABLE ... LIKE"),
        }
    }
    Ok(Definition::CreateTable(CreateTable {
        name: table_name(s.relation)?,
        if_not_exists: s.if_not_exists,
        columns,
        constraints,
        options: settings(s.options)?,
    }))
}

fn column(c: pg::ColumnDef, constraints: &mut Vec<Constraint>) -> Result<ColumnDefinition> {
    refuse(c.coll_clause.is_some(), "COLLATE on a column")?;
    refuse(!c.compression.is_empty() || !c.storage_name.is_empty(), "a column's storage mode")?;
    refuse(!c.fdwoptions.is_empty(), "OPTIONS on a column")?;
    let name = c.colname;
    let mut ty = type_name(c.type_name)?;
    let serial = serial_type(&ty.name);
    let mut identity = serial.map(|_| Identity::ByDefault);
    ty.name = serial.map_or(ty.name, String::from);
    let (mut not_null, mut default, mut defaults) = (None, None, usize::from(serial.is_some()));
    for node in c.constraints {
        let item = only!(present(node.node)?, Constraint, "this column constraint");
        match item.contype() {
            kind @ (ConstrType::ConstrNull | ConstrType::ConstrNotnull) => {
                let wanted = kind == ConstrType::ConstrNotnull;
                if not_null.replace(wanted) == Some(!wanted) {
                    return conflicting_nulls(&name);
                }
            }
            ConstrType::ConstrDefault => {
                (default, defaults) = (Some(stored(item.raw_expr)?), defaults + 1);
            }
            ConstrType::ConstrIdentity => {
                refuse(!item.options.is_empty(), "an identity column's sequence options")?;
                let kind =
                    if item.generated_when == "a" { Identity::Always } else { Identity::ByDefault };
                (identity, defaults) = (Some(kind), defaults + 1);
            }
            ConstrType::ConstrAttrNotDeferrable | ConstrType::ConstrAttrImmediate => {}
            _ => constraints.push(constraint(*item, Some(&name))?),
        }
    }
    if defaults > 1 {
        return syntax(format!("multiple default values specified for column \"{name}\""));
    }
    if identity.is_some() && not_null == Some(false) {
        return conflicting_nulls(&name);
    }
    let not_null = not_null.unwrap_or(identity.is_some());
    Ok(ColumnDefinition { name, ty, not_null, default, identity })
}

fn conflicting_nulls<T>(column: &str) -> Result<T> {
    syntax(format!("conflicting NULL/NOT NULL declarations for column \"{column}\""))
}

fn serial_type(name: &str) -> Option<&'static str> {
    match name {
        "smallserial" | "serial2" => Some("int2"),
        "serial" | "serial4" => Some("int4"),
        "bigserial" | "serial8" => Some("int8"),
        _ => None,
    }
}

fn constraint(c: pg::Constraint, column: Option<&str>) -> Result<Constraint> {
    refuse(c.deferrable || c.initdeferred, "a deferrable constraint")?;
    refuse(c.skip_validation, "NOT VALID")?;
    refuse(c.is_no_inherit, "NO INHERIT")?;
    refuse(c.nulls_not_distinct, "NULLS NOT DISTINCT")?;
    refuse(c.without_overlaps, "WITHOUT OVERLAPS")?;
    refuse(!c.including.is_empty(), "INCLUDE")?;
    refuse(!c.options.is_empty(), "WITH on a constraint")?;
    refuse(!c.indexname.is_empty() || !c.indexspace.is_empty(), "USING INDEX")?;
    let columns = |keys| column.map_or_else(|| strings(keys), |name| Ok(vec![name.to_owned()]));
    let kind = match c.contype() {
        ConstrType::ConstrPrimary => ConstraintKind::PrimaryKey(columns(c.keys)?),
        ConstrType::ConstrUnique => ConstraintKind::Unique(columns(c.keys)?),
        ConstrType::ConstrCheck => ConstraintKind::Check(stored(c.raw_expr)?),
        ConstrType::ConstrForeign => return unsupported("a foreign key"),

        ConstrType::ConstrGenerated => return unsupported("a generated column"),
        _ => return unsupported("this kind of constraint"),
    };
    Ok(Constraint { name: non_empty(c.conname), kind })
}

pub fn create_index(s: pg::IndexStmt) -> Result<Definition> {
    refuse(s.access_method != "btree", &format!("an index using {}", s.access_method))?;
    refuse(s.where_clause.is_some(), "a partial index")?;
    refuse(s.concurrent, "CONCURRENTLY")?;
    refuse(s.nulls_not_distinct, "NULLS NOT DISTINCT")?;
    refuse(!s.index_including_params.is_empty(), "INCLUDE")?;
    refuse(!s.table_space.is_empty(), "TABLESPACE")?;
    Ok(Definition::CreateIndex(CreateIndex {
        name: non_empty(s.idxname),
        table: table_name(s.relation)?,
        unique: s.unique,
        if_not_exists: s.if_not_exists,
        columns: each(s.index_params, index_column)?,
        options: settings(s.options)?,
    }))
}

pub fn index_column(node: NodeEnum) -> Result<(String, Order)> {
    let column = only!(node, IndexElem, "this form of index column");
    refuse(column.expr.is_some(), "an index on an expression")?;
    refuse(!column.collation.is_empty(), "COLLATE in an index")?;
    refuse(!column.opclass.is_empty(), "an operator class")?;
    let order = order(column.ordering(), column.nulls_ordering())?;
    Ok((column.name, order))
}

pub fn alter_table(s: pg::AlterTableStmt) -> Result<Definition> {
    const OTHER: &str = "this form of ALTER";
    refuse(s.objtype() != pg::ObjectType::ObjectTable, OTHER)?;
    let constraints = each(s.cmds, |node| {
        let command = only!(node, AlterTableCmd, OTHER);
        refuse(command.subtype() != pg::AlterTableType::AtAddConstraint, OTHER)?;
        constraint(*only!(required(command.def)?, Constraint, OTHER), None)
    })?;
    let table = table_name(s.relation)?;
    Ok(Definition::AddConstraints { table, if_exists: s.missing_ok, constraints })
}

/// Nothing can depend on a table or an index, so CASCADE and RESTRICT agree.
pub fn drop(s: pg::DropStmt) -> Result<Definition> {
    const OTHER: &str = "this form of DROP";
    refuse(s.concurrent, "CONCURRENTLY")?;
    let (kind, if_exists) = (s.remove_type(), s.missing_ok);
    let names = each(s.objects, |node| dotted_name(only!(node, List, OTHER).items))?;
    match kind {
        pg::ObjectType::ObjectTable => Ok(Definition::DropTables { names, if_exists }),
        pg::ObjectType::ObjectIndex => Ok(Definition::DropIndexes { names, if_exists }),
        _ => unsupported(OTHER),
    }
}

pub fn truncate(s: pg::TruncateStmt) -> Result<Definition> {
    refuse(s.restart_seqs, "RESTART IDENTITY")?;
    let name = |node| table_name(Some(only!(node, RangeVar, "this form of TRUNCATE")));
    each(s.relations, name).map(Definition::Truncate)
}

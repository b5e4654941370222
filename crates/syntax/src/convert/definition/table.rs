//! Tables, columns, constraints and indexes.

use pg::ConstrType;

use super::*;

pub fn create_table(s: pg::CreateStmt) -> Result<Definition> {
    refuse(s.partspec.is_some() || s.partbound.is_some(), "partitioning")?;
    refuse(!s.inh_relations.is_empty(), "INHERITS")?;
    refuse(s.of_typename.is_some(), "a typed table")?;
    placement(&s.tablespacename, &s.access_method)?;
    let table = NewTable {
        on_commit: on_commit(s.oncommit()),
        relation: new_relation(s.relation, s.if_not_exists)?,
        options: settings(s.options)?,
    };
    let (mut elements, mut constraints) = (Vec::new(), Vec::new());
    for element in s.table_elts {
        match present(element.node)? {
            NodeEnum::ColumnDef(c) => {
                elements.push(TableElement::Column(column(*c, &mut constraints)?));
            }
            NodeEnum::TableLikeClause(clause) => elements.push(like(clause)?),
            other => constraints.push(constraint(*only!(other, Constraint, "this element"), None)?),
        }
    }
    Ok(Definition::CreateTable(Box::new(CreateTable { table, elements, constraints })))
}

fn placement(tablespace: &str, access_method: &str) -> Result<()> {
    refuse(!["", "pg_default"].contains(&tablespace), "TABLESPACE")?;
    refuse(!["", "heap"].contains(&access_method), "a table access method")
}

fn on_commit(action: pg::OnCommitAction) -> Option<OnCommit> {
    match action {
        pg::OnCommitAction::OncommitPreserveRows => Some(OnCommit::PreserveRows),
        pg::OnCommitAction::OncommitDeleteRows => Some(OnCommit::DeleteRows),
        pg::OnCommitAction::OncommitDrop => Some(OnCommit::Drop),
        _ => None,
    }
}

fn like(clause: pg::TableLikeClause) -> Result<TableElement> {
    use pg::TableLikeOption::*;
    // The enumeration numbers the bits from 1.
    let has = |option: pg::TableLikeOption| clause.options >> (option as u32 - 1) & 1 == 1;
    let including = Including {
        comments: has(CreateTableLikeComments),
        constraints: has(CreateTableLikeConstraints),
        defaults: has(CreateTableLikeDefaults),
        generated: has(CreateTableLikeGenerated),
        identity: has(CreateTableLikeIdentity),
        indexes: has(CreateTableLikeIndexes),
    };
    Ok(TableElement::Like(table_name(clause.relation)?, including))
}

pub fn create_table_as(s: pg::CreateTableAsStmt) -> Result<Definition> {
    refuse(s.objtype() == ObjectType::ObjectMatview, "a materialized view")?;
    let select = only!(required(s.query)?, SelectStmt, "CREATE TABLE AS EXECUTE");
    table_as(*present(s.into)?, s.if_not_exists, *select)
}

/// Takes the INTO clause, which belongs to the first operand of any set operation.
pub fn select_into(select: &mut pg::SelectStmt) -> Result<Option<Definition>> {
    let mut first = &mut *select;
    while first.larg.is_some() {
        first = present(first.larg.as_deref_mut())?;
    }
    let Some(into) = first.into_clause.take() else { return Ok(None) };
    table_as(*into, false, std::mem::take(select)).map(Some)
}

fn table_as(
    into: pg::IntoClause,
    if_not_exists: bool,
    select: pg::SelectStmt,
) -> Result<Definition> {
    placement(&into.table_space_name, &into.access_method)?;
    Ok(Definition::CreateTableAs(Box::new(CreateTableAs {
        table: NewTable {
            on_commit: on_commit(into.on_commit()),
            relation: new_relation(into.rel, if_not_exists)?,
            options: settings(into.options)?,
        },
        columns: strings(into.col_names)?,
        query: query::query(select, Depth::default())?,
        with_data: !into.skip_data,
    })))
}

/// Whether there is a collation.
pub fn collation(name: Vec<Node>) -> Result<bool> {
    if name.is_empty() {
        return Ok(false);
    }
    match built_in_name(name)?.as_str() {
        "C" | "POSIX" | "default" => Ok(true),
        other => unsupported(format!("collation \"{other}\"")),
    }
}

pub fn column(
    c: pg::ColumnDef,
    constraints: &mut Vec<Constraint>,
) -> Result<Box<ColumnDefinition>> {
    refuse(!c.compression.is_empty() || !c.storage_name.is_empty(), "a column's storage mode")?;
    refuse(!c.fdwoptions.is_empty(), "OPTIONS on a column")?;
    let (name, mut ty) = (c.colname, type_name(c.type_name)?);
    let (mut not_null, mut defaults) = (None, Vec::new());
    if let Some(integer) = serial_type(&ty.name).filter(|_| ty.schema.is_none()) {
        refuse(ty.is_array, "an array of serial")?;
        ty.name = integer.into();
        defaults.push(ColumnDefault::Serial);
    }
    let mut items = each(c.constraints, |node| Ok(*only!(node, Constraint, "this constraint")))?;
    apply_attributes(&mut items)?;
    for item in items {
        match item.contype() {
            kind @ (ConstrType::ConstrNull | ConstrType::ConstrNotnull) => {
                let wanted = kind == ConstrType::ConstrNotnull;
                if not_null.replace(wanted) == Some(!wanted) {
                    return conflicting_nulls(&name);
                }
            }
            ConstrType::ConstrDefault => {
                defaults.push(ColumnDefault::Expression(stored(item.raw_expr)?));
            }
            ConstrType::ConstrIdentity => {
                defaults.push(ColumnDefault::Identity(sequence::identity(item)?.into()));
            }
            ConstrType::ConstrGenerated if item.generated_kind != "s" => {
                return syntax("a generated column must be STORED");
            }
            ConstrType::ConstrGenerated => {
                defaults.push(ColumnDefault::Generated(stored(item.raw_expr)?));
            }
            _ => constraints.push(constraint(item, Some(&name))?),
        }
    }
    if defaults.len() > 1 {
        return syntax(format!("multiple default values specified for column \"{name}\""));
    }
    let default = defaults.pop();
    let counts = matches!(default, Some(ColumnDefault::Serial | ColumnDefault::Identity(_)));
    if counts && not_null == Some(false) {
        return conflicting_nulls(&name);
    }
    let collated = collation(c.coll_clause.map(|clause| clause.collname).unwrap_or_default())?;
    Ok(Box::new(ColumnDefinition {
        name,
        ty,
        collated,
        not_null: not_null.unwrap_or(counts),
        default,
    }))
}

/// On a column, DEFERRABLE and the like are items of their own, after their constraint.
fn apply_attributes(items: &mut Vec<pg::Constraint>) -> Result<()> {
    use ConstrType::*;
    let (mut deferrable, mut deferred) = (None, None);
    for item in std::mem::take(items) {
        match item.contype() {
            kind @ (ConstrAttrDeferrable | ConstrAttrNotDeferrable) => {
                sequence::once(&mut deferrable, kind == ConstrAttrDeferrable)?;
            }
            kind @ (ConstrAttrDeferred | ConstrAttrImmediate) => {
                sequence::once(&mut deferred, kind == ConstrAttrDeferred)?;
            }
            _ => {
                (deferrable, deferred) = (None, None);
                items.push(item);
                continue;
            }
        }
        let is_key = |c: &&mut pg::Constraint| {
            matches!(c.contype(), ConstrPrimary | ConstrUnique | ConstrForeign)
        };
        let Some(key) = items.last_mut().filter(is_key) else {
            return syntax("misplaced DEFERRABLE or INITIALLY clause");
        };
        key.initdeferred = deferred == Some(true);
        key.deferrable = deferrable.unwrap_or(key.initdeferred);
        if key.initdeferred && !key.deferrable {
            return syntax("constraint declared INITIALLY DEFERRED must be DEFERRABLE");
        }
    }
    Ok(())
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

pub fn constraint(c: pg::Constraint, column: Option<&str>) -> Result<Constraint> {
    use ConstrType::*;
    refuse(c.without_overlaps || c.fk_with_period || c.pk_with_period, "a temporal key")?;
    placement(&c.indexspace, "")?;
    let columns = |keys| column.map_or_else(|| strings(keys), |name| Ok(vec![name.to_owned()]));
    let primary = c.contype() == ConstrPrimary;
    let kind = match c.contype() {
        ConstrCheck | ConstrForeign if !c.is_enforced => return unsupported("NOT ENFORCED"),
        ConstrPrimary | ConstrUnique if !c.indexname.is_empty() => {
            ConstraintKind::KeyOfIndex { primary, index: c.indexname }
        }
        ConstrPrimary | ConstrUnique => ConstraintKind::Key(Key {
            primary,
            columns: columns(c.keys)?,
            included: strings(c.including)?,
            nulls_not_distinct: c.nulls_not_distinct,
            options: settings(c.options)?,
        }),
        ConstrCheck => {
            ConstraintKind::Check { condition: stored(c.raw_expr)?, no_inherit: c.is_no_inherit }
        }
        ConstrForeign => ConstraintKind::ForeignKey(ForeignKey {
            columns: columns(c.fk_attrs)?,
            table: table_name(c.pktable)?,
            referenced: strings(c.pk_attrs)?,
            match_full: c.fk_matchtype == "f",
            on_update: key_action(&c.fk_upd_action),
            on_delete: key_action(&c.fk_del_action),
            set_on_delete: strings(c.fk_del_set_cols)?,
        }),
        ConstrExclusion => return unsupported("an exclusion constraint"),
        _ => return unsupported("this kind of constraint"),
    };
    let deferral = Deferral { deferrable: c.deferrable, initially_deferred: c.initdeferred };
    Ok(Constraint { name: non_empty(c.conname), kind, deferral, not_valid: c.skip_validation })
}

fn key_action(code: &str) -> KeyAction {
    match code {
        "r" => KeyAction::Restrict,
        "c" => KeyAction::Cascade,
        "n" => KeyAction::SetNull,
        "d" => KeyAction::SetDefault,
        _ => KeyAction::NoAction,
    }
}

pub fn create_index(s: pg::IndexStmt) -> Result<Definition> {
    refuse(s.access_method != "btree", &format!("an index using {}", s.access_method))?;
    placement(&s.table_space, "")?;
    let included = each(s.index_including_params, |node| match index_column(node)? {
        IndexColumn { key: IndexKey::Column(name), class: None, order: Order::ASCENDING } => {
            Ok(name)
        }
        _ => unsupported("anything but a column's name in INCLUDE"),
    })?;
    Ok(Definition::CreateIndex(Box::new(CreateIndex {
        name: non_empty(s.idxname),
        table: table_name(s.relation)?,
        unique: s.unique,
        if_not_exists: s.if_not_exists,
        concurrently: s.concurrent,
        columns: each(s.index_params, index_column)?,
        included,
        nulls_not_distinct: s.nulls_not_distinct,
        predicate: s.where_clause.map(|predicate| stored(Some(predicate))).transpose()?,
        options: settings(s.options)?,
    })))
}

fn index_column(node: NodeEnum) -> Result<IndexColumn> {
    let column = *only!(node, IndexElem, "this form of index column");
    refuse(!column.opclassopts.is_empty(), "an operator class with options")?;
    let order = order(column.ordering(), column.nulls_ordering())?;
    collation(column.collation)?;
    let class = (!column.opclass.is_empty()).then(|| built_in_name(column.opclass)).transpose()?;
    let key = match column.expr {
        None => IndexKey::Column(column.name),
        Some(expression) => IndexKey::Expression(stored(Some(expression))?),
    };
    Ok(IndexColumn { key, class, order })
}

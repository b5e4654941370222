//! CREATE, ALTER, DROP, COMMENT and TRUNCATE.

mod alter;
mod sequence;
mod table;

use pg::ObjectType;
pub use table::select_into;

use super::*;

/// Any statement that is not of another kind.
pub fn definition(node: NodeEnum) -> Result<Definition> {
    use NodeEnum::*;
    match node {
        CreatedbStmt(s) => {
            Ok(Definition::CreateDatabase { name: s.dbname, options: settings(s.options)? })
        }
        AlterDatabaseSetStmt(s) => set_in_database(s),
        DropdbStmt(s) => Ok(Definition::DropDatabase {
            force: flags(s.options, "force")?,
            name: s.dbname,
            if_exists: s.missing_ok,
        }),
        CreateSchemaStmt(s) => {
            refuse(!s.schema_elts.is_empty(), "CREATE SCHEMA with its objects")?;
            Ok(Definition::CreateSchema {
                name: non_empty(s.schemaname),
                owner: s.authrole.map(role),
                if_not_exists: s.if_not_exists,
            })
        }
        CreateStmt(s) => table::create_table(s),
        CreateTableAsStmt(s) => table::create_table_as(*s),
        IndexStmt(s) => table::create_index(*s),
        ViewStmt(s) => create_view(*s),
        CreateSeqStmt(s) => Ok(Definition::CreateSequence {
            relation: new_relation(s.sequence, s.if_not_exists)?,
            options: Box::new(sequence::options(s.options)?),
        }),
        CreateEnumStmt(s) => {
            Ok(Definition::CreateEnum { name: dotted_name(s.type_name)?, labels: strings(s.vals)? })
        }
        AlterTableStmt(s) => alter::table(s),
        AlterSeqStmt(s) => alter::sequence(s),
        AlterEnumStmt(s) => alter::enumeration(s),
        RenameStmt(s) => alter::rename(*s),
        AlterObjectSchemaStmt(s) => alter::set_schema(*s),
        AlterOwnerStmt(s) => alter::set_owner(*s),
        DropStmt(s) => drop(s),
        CommentStmt(s) => comment(*s),
        TruncateStmt(s) => Ok(Definition::Truncate {
            cascade: s.behavior() == pg::DropBehavior::DropCascade,
            restart_identity: s.restart_seqs,
            names: each(s.relations, |node| {
                table_name(Some(only!(node, RangeVar, "this form of TRUNCATE")))
            })?,
        }),
        ReindexStmt(s) => reindex(s),
        CompositeTypeStmt(_) => unsupported("a composite type"),
        CreateRangeStmt(_) => unsupported("a range type"),
        CreateDomainStmt(_) => unsupported("CREATE DOMAIN"),
        CreateFunctionStmt(_) => unsupported("CREATE FUNCTION"),
        CreateTrigStmt(_) => unsupported("CREATE TRIGGER"),
        CreateExtensionStmt(_) => unsupported("CREATE EXTENSION"),
        CreateRoleStmt(_) => unsupported("CREATE ROLE"),
        GrantStmt(_) | GrantRoleStmt(_) => unsupported("GRANT or REVOKE"),
        _ => unsupported("this kind of statement"),
    }
}

/// Whether the list has the one option that it may have.
fn flags(options: Vec<Node>, allowed: &str) -> Result<bool> {
    let options = settings(options)?;
    match options.iter().find(|option| option.name != allowed) {
        Some(other) => unsupported(format!("the option \"{}\"", other.name)),
        None => Ok(!options.is_empty()),
    }
}

fn role(role: pg::RoleSpec) -> Role {
    match role.roletype() {
        pg::RoleSpecType::RolespecCstring => Role::Named(role.rolename),
        pg::RoleSpecType::RolespecPublic => Role::Named("public".into()),
        _ => Role::Current,
    }
}

fn kind(kind: ObjectType) -> Result<Kind> {
    Ok(match kind {
        ObjectType::ObjectDatabase => Kind::Database,
        ObjectType::ObjectSchema => Kind::Schema,
        ObjectType::ObjectTable => Kind::Table,
        ObjectType::ObjectView => Kind::View,
        ObjectType::ObjectSequence => Kind::Sequence,
        ObjectType::ObjectIndex => Kind::Index,
        ObjectType::ObjectType => Kind::Type,
        other => {
            let name = other.as_str_name().trim_start_matches("OBJECT_").replace('_', " ");
            return unsupported(format!("an object of the kind {name}"));
        }
    })
}

fn object_name(node: NodeEnum) -> Result<Name> {
    match node {
        NodeEnum::String(name) => Ok(Name { schema: None, name: name.sval }),
        NodeEnum::List(parts) => dotted_name(parts.items),
        NodeEnum::TypeName(ty) if ty.array_bounds.is_empty() => dotted_name(ty.names),
        _ => unsupported("this form of name"),
    }
}

/// A relation's name, and the name of something in it.
fn member_name(mut parts: Vec<Node>) -> Result<(Name, String)> {
    if parts.len() < 2 {
        return syntax("column name must be qualified");
    }
    let member = strings(parts.split_off(parts.len() - 1))?.pop();
    Ok((dotted_name(parts)?, present(member)?))
}

fn new_relation(relation: Option<pg::RangeVar>, if_not_exists: bool) -> Result<NewRelation> {
    let relation = present(relation)?;
    let persistence = match relation.relpersistence.as_str() {
        "t" => Persistence::Temporary,
        "u" => Persistence::Unlogged,
        _ => Persistence::Permanent,
    };
    Ok(NewRelation { name: table_name(Some(relation))?, persistence, if_not_exists })
}

/// Checks that the query is supported, and prints it.
fn query_text(select: pg::SelectStmt) -> Result<String> {
    let meant = query::query(select.clone(), Depth::default())?;
    let node = NodeEnum::SelectStmt(Box::new(select));
    let text = node.deparse(Default::default()).map_err(crate::parser_error)?;
    // A slip of the printer would silently change what is stored.
    let is_same = |read: Query| read == meant || gist(&read) == gist(&meant);
    refuse(!crate::parse_query(&text).is_ok_and(is_same), "storing this form of SQL")?;
    Ok(text)
}

/// The tree, with `'t'::boolean` as `true`, which is how the printer writes it.
fn gist(query: &Query) -> String {
    let (schema, name) = (Some("pg_catalog".into()), "bool".into());
    let boolean = TypeName { schema, name, modifiers: Vec::new(), is_array: false };
    [("t", true), ("f", false)].into_iter().fold(format!("{query:?}"), |tree, (letter, value)| {
        let cast =
            Expr::Cast(Expr::Literal(Literal::String(letter.into())).into(), boolean.clone());
        tree.replace(&format!("{cast:?}"), &format!("{:?}", Expr::Literal(Literal::Bool(value))))
    })
}

/// The output column `'t'::boolean` is named `bool`, but would have no name once printed as `true`.
fn label_booleans(select: &mut pg::SelectStmt) {
    if let Some(first) = &mut select.larg {
        label_booleans(first);
    }
    for item in &mut select.target_list {
        if let Some(NodeEnum::ResTarget(target)) = &mut item.node
            && target.name.is_empty()
            && let Ok(Some(Expr::Cast(value, ty))) =
                expression::optional(target.val.clone(), Depth::default())
            && matches!(*value, Expr::Literal(_))
            && ty.name == "bool"
        {
            target.name = "bool".into();
        }
    }
}

fn stored(expression: Option<Box<Node>>) -> Result<Sql> {
    let target = pg::ResTarget { val: expression, ..Default::default() };
    let text = query_text(pg::SelectStmt {
        target_list: vec![Node { node: Some(NodeEnum::ResTarget(Box::new(target))) }],
        limit_option: pg::LimitOption::Default.into(),
        op: pg::SetOperation::SetopNone.into(),
        ..Default::default()
    })?;
    Ok(Sql(present(text.strip_prefix("SELECT "))?.to_owned()))
}

fn create_view(s: pg::ViewStmt) -> Result<Definition> {
    refuse(s.with_check_option() != pg::ViewCheckOption::NoCheckOption, "WITH CHECK OPTION")?;
    refuse(!s.options.is_empty(), "WITH on a view")?;
    let mut select = only!(required(s.query)?, SelectStmt, "this form of view");
    label_booleans(&mut select);
    Ok(Definition::CreateView(Box::new(CreateView {
        relation: new_relation(s.view, false)?,
        replace: s.replace,
        columns: strings(s.aliases)?,
        query: Sql(query_text(*select)?),
    })))
}

fn set_in_database(s: pg::AlterDatabaseSetStmt) -> Result<Definition> {
    use pg::VariableSetKind::*;
    let set = present(s.setstmt)?;
    let value = match set.kind() {
        VarSetValue => Some(each(set.args, |value| option_value(value, &set.name))?),
        VarSetDefault | VarReset | VarResetAll => None,
        _ => return unsupported("this form of ALTER DATABASE"),
    };
    Ok(Definition::SetInDatabase { database: s.dbname, name: non_empty(set.name), value })
}

fn drop(s: pg::DropStmt) -> Result<Definition> {
    let cascade = s.behavior() == pg::DropBehavior::DropCascade;
    refuse(s.concurrent && s.objects.len() > 1, "DROP INDEX CONCURRENTLY of several indexes")?;
    refuse(s.concurrent && cascade, "DROP INDEX CONCURRENTLY with CASCADE")?;
    Ok(Definition::Drop {
        kind: kind(s.remove_type())?,
        names: each(s.objects, object_name)?,
        if_exists: s.missing_ok,
        cascade,
        concurrently: s.concurrent,
    })
}

fn comment(s: pg::CommentStmt) -> Result<Definition> {
    let member = |node| member_name(only!(node, List, "this form of COMMENT").items);
    let on = match (s.objtype(), required(s.object)?) {
        (ObjectType::ObjectColumn, node) => {
            member(node).map(|(relation, name)| Commented::Column(relation, name))?
        }
        (ObjectType::ObjectTabconstraint, node) => {
            member(node).map(|(relation, name)| Commented::Constraint(relation, name))?
        }
        (other, node) => Commented::Object(kind(other)?, object_name(node)?),
    };
    Ok(Definition::Comment { on, text: non_empty(s.comment) })
}

fn reindex(s: pg::ReindexStmt) -> Result<Definition> {
    use pg::ReindexObjectType::*;
    let (kind, bare) = (s.kind(), Name { schema: None, name: s.name });
    flags(s.params, "concurrently")?;
    let (kind, name) = match kind {
        ReindexObjectIndex => (Kind::Index, table_name(s.relation)?),
        ReindexObjectTable => (Kind::Table, table_name(s.relation)?),
        ReindexObjectSchema => (Kind::Schema, bare),
        _ => (Kind::Database, bare),
    };
    Ok(Definition::Reindex { kind, name })
}

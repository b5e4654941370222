//! Functions about the search path, objects' visibility and properties, and encodings.

use deadpan_syntax::ast;
use deadpan_types::{
    Error, ObjectKind, Result,
    Type::{self, Bool, Int2, Int4, Name, Oid, Regclass, Text},
    Value, ValueRef, array,
};

use super::{
    Routine,
    arguments::{nothing, oid, text},
};
use crate::{
    bind::Binder,
    catalog::{self, Object, Relation, Space},
    exec::Run,
    system,
};

const NAMES: Type = Type::Array(deadpan_types::Element::Name);

const ENCODINGS: [(i64, &str); 3] = [(0, "SQL_ASCII"), (system::UTF8, "UTF8"), (8, "LATIN1")];

pub const ROUTINES: &[Routine] = &[
    Routine::new("current_schema", &[], Name, |run, _| {
        Ok(schema_names(run, run.catalog.path()).next().into())
    }),
    Routine::new("current_schemas", &[Bool], NAMES, |run, arguments| {
        let is_all = arguments[0] == ValueRef::Bool(true);
        let path = if is_all { run.catalog.searched() } else { run.catalog.path() };
        array::list(NAMES, schema_names(run, path))
    }),
    Routine::new("pg_my_temp_schema", &[], Oid, |run, _| {
        Ok(Value::Int(run.catalog.temporary_schema().unwrap_or(0).into()))
    }),
    Routine::new("pg_is_other_temp_schema", &[Oid], Bool, |run, arguments| {
        let (catalog, schema) = (&run.catalog, oid(arguments[0]));
        Ok((catalog.is_temporary(schema) && catalog.temporary_schema() != Some(schema)).into())
    }),
    Routine::new("pg_table_is_visible", &[Oid], Bool, |run, arguments| {
        Ok(is_visible(run, ObjectKind::Relation, oid(arguments[0])).into())
    }),
    Routine::new("pg_type_is_visible", &[Oid], Bool, type_is_visible),
    Routine::new("pg_collation_is_visible", &[Oid], Bool, |run, arguments| {
        Ok(is_visible(run, ObjectKind::Collation, oid(arguments[0])).into())
    }),
    Routine::new("pg_function_is_visible", &[Oid], Bool, |run, a| built_in(run, "pg_proc", a[0])),
    Routine::new("pg_operator_is_visible", &[Oid], Bool, |run, a| {
        built_in(run, "pg_operator", a[0])
    }),
    Routine::new("pg_opclass_is_visible", &[Oid], Bool, |run, a| built_in(run, "pg_opclass", a[0])),
    Routine::new("pg_opfamily_is_visible", &[Oid], Bool, |run, a| {
        built_in(run, "pg_opfamily", a[0])
    }),
    Routine::new("pg_conversion_is_visible", &[Oid], Bool, nothing),
    Routine::new("pg_statistics_obj_is_visible", &[Oid], Bool, nothing),
    Routine::new("pg_ts_config_is_visible", &[Oid], Bool, nothing),
    Routine::new("pg_ts_dict_is_visible", &[Oid], Bool, nothing),
    Routine::new("pg_ts_parser_is_visible", &[Oid], Bool, nothing),
    Routine::new("pg_ts_template_is_visible", &[Oid], Bool, nothing),
    Routine::new("pg_relation_is_publishable", &[Regclass], Bool, |run, arguments| {
        let relation = run.catalog.relation_by_oid(oid(arguments[0]));
        let is_lasting =
            |table: &catalog::Table| !table.unlogged && !run.catalog.is_temporary(table.parent);
        Ok(relation
            .map(|found| matches!(found, Relation::Table(table) if is_lasting(table)))
            .into())
    }),
    Routine::new("pg_relation_is_updatable", &[Regclass, Bool], Int4, |run, arguments| {
        const UPDATE: i32 = 4;
        const INSERT: i32 = 8;
        const DELETE: i32 = 16;
        let events = match assignable_columns(run, oid(arguments[0])) {
            None => UPDATE | INSERT | DELETE,
            Some(columns) if columns.contains(&true) => UPDATE | INSERT | DELETE,
            Some(columns) => {
                if columns.is_empty() {
                    0
                } else {
                    DELETE
                }
            }
        };
        Ok(events.into())
    }),
    Routine::new("pg_column_is_updatable", &[Regclass, Int2, Bool], Bool, |run, arguments| {
        let at = (arguments[1].as_int().unwrap_or_default() as usize).wrapping_sub(1);
        let columns = assignable_columns(run, oid(arguments[0]));
        Ok(columns.is_none_or(|columns| columns.get(at) == Some(&true)).into())
    }),
    Routine::new("pg_index_column_has_property", &[Regclass, Int4, Text], Bool, key_has_property),
    Routine::new("pg_tablespace_location", &[Oid], Text, |_, _| Ok("".into())),
    Routine::new("pg_encoding_to_char", &[Int4], Name, |_, arguments| {
        let found = ENCODINGS.iter().find(|known| ValueRef::Int(known.0) == arguments[0]);
        Ok(found.ok_or_else(|| Error::unsupported("this encoding"))?.1.into())
    }),
    Routine::new("pg_char_to_encoding", &[Name], Int4, |_, arguments| {
        let name = text(arguments[0]).replace('-', "");
        let found = ENCODINGS.iter().find(|known| known.1.eq_ignore_ascii_case(&name));
        Ok(found.ok_or_else(|| Error::unsupported("this encoding"))?.0.into())
    }),
];

fn schema_names<'a>(run: &'a Run, path: &[catalog::Oid]) -> impl Iterator<Item = &'a str> {
    path.iter().filter_map(|&oid| Some(run.catalog.schema(oid)?.name.as_str()))
}

/// `None` for a table, all of whose columns are.
fn assignable_columns(run: &Run, relation: catalog::Oid) -> Option<Vec<bool>> {
    let catalog = &run.catalog;
    match catalog.get(relation) {
        Some(Object::Table(_)) => None,
        Some(Object::View(view)) => {
            let schema = catalog.schema(view.parent).map(|schema| schema.name.clone());
            let name = ast::Name { schema, name: view.name.clone() };
            Some(Binder::new(catalog, &run.context, None).assignable_columns(name))
        }
        _ => Some(Vec::new()),
    }
}

fn key_has_property(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let Some(Relation::Index(_, index)) = run.catalog.relation_by_oid(oid(arguments[0])) else {
        return Ok(Value::Null);
    };
    let at = (arguments[1].as_int().unwrap_or_default() as usize).wrapping_sub(1);
    let Some((_, order)) = index.columns.get(at) else { return Ok(Value::Null) };
    Ok(match text(arguments[2]).to_lowercase().as_str() {
        "asc" => (!order.descending).into(),
        "desc" => order.descending.into(),
        "nulls_first" => order.nulls_first.into(),
        "nulls_last" => (!order.nulls_first).into(),
        "orderable" | "search_array" | "search_nulls" | "returnable" => true.into(),
        "distance_orderable" => false.into(),
        _ => Value::Null,
    })
}

fn is_visible(run: &Run, kind: ObjectKind, oid: catalog::Oid) -> Option<bool> {
    Some(run.context.names.name(kind, oid)?.schema.is_none())
}

fn type_is_visible(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let ty = oid(arguments[0]);
    // An enum's array type and a relation's row type come right after their objects.
    match run.catalog.get(ty & !1) {
        Some(object @ (Object::Enum(_) | Object::Table(_) | Object::View(_))) => {
            Ok((run.catalog.search(Space::Type, None, &object.name) == Some(object.oid)).into())
        }
        _ => built_in(run, "pg_type", arguments[0]),
    }
}

/// What is built in is always visible.
fn built_in(run: &Run, table: &str, object: ValueRef) -> Result<Value> {
    Ok(system::lists(&run.catalog, table, oid(object)).then_some(true).into())
}

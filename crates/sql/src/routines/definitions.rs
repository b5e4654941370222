//! Functions that print an object's definition or its comment. An unknown OID gives NULL.

use deadpan_types::{
    Result,
    Type::{Bool, Int4, Name, Oid, PgNodeTree, Regclass, Regtype, Text},
    Value, ValueRef, bail, listing,
};

use super::{
    Routine,
    arguments::{identify, nothing, oid, text},
};
use crate::{
    catalog::{Object, Relation, Table},
    exec::Run,
    system::{
        self,
        print::{self, Printer, Reference, qualified},
    },
};

pub const ROUTINES: &[Routine] = &[
    Routine::new("pg_get_expr", &[PgNodeTree, Oid], Text, expression),
    Routine::new("pg_get_expr", &[PgNodeTree, Oid, Bool], Text, expression),
    Routine::new("pg_get_indexdef", &[Oid], Text, index),
    Routine::new("pg_get_indexdef", &[Oid, Int4, Bool], Text, index),
    Routine::new("pg_get_constraintdef", &[Oid], Text, constraint),
    Routine::new("pg_get_constraintdef", &[Oid, Bool], Text, constraint),
    Routine::new("pg_get_viewdef", &[Text], Text, view),
    Routine::new("pg_get_viewdef", &[Text, Bool], Text, view),
    Routine::new("pg_get_viewdef", &[Oid], Text, view),
    Routine::new("pg_get_viewdef", &[Oid, Bool], Text, view),
    Routine::new("pg_get_viewdef", &[Oid, Int4], Text, view),
    Routine::new("pg_get_ruledef", &[Oid], Text, rule),
    Routine::new("pg_get_ruledef", &[Oid, Bool], Text, rule),
    Routine::new("pg_get_serial_sequence", &[Text, Text], Text, serial_sequence),
    Routine::new("pg_get_function_arguments", &[Oid], Text, function_arguments),
    Routine::new("pg_get_function_identity_arguments", &[Oid], Text, function_arguments),
    Routine::new("pg_get_function_result", &[Oid], Text, function_result),
    Routine::new("pg_get_function_sqlbody", &[Oid], Text, nothing),
    Routine::new("pg_get_partkeydef", &[Oid], Text, nothing),
    Routine::new("pg_get_partition_constraintdef", &[Oid], Text, nothing),
    Routine::new("pg_get_statisticsobjdef", &[Oid], Text, nothing),
    Routine::new("pg_get_statisticsobjdef_columns", &[Oid], Text, nothing),
    Routine::new("pg_get_triggerdef", &[Oid], Text, nothing),
    Routine::new("pg_get_triggerdef", &[Oid, Bool], Text, nothing),
    Routine::new("obj_description", &[Oid], Text, description),
    Routine::new("obj_description", &[Oid, Name], Text, description),
    Routine::new("shobj_description", &[Oid, Name], Text, description),
    Routine::new("col_description", &[Oid, Int4], Text, |run, arguments| {
        let column = arguments[1].as_int().and_then(|attnum| attnum.try_into().ok());
        Ok(column.and_then(|at| system::comment(&run.catalog, oid(arguments[0]), at)).into())
    }),
];

fn printer<'a>(run: &'a Run, table: &'a Table, arguments: &[ValueRef]) -> Printer<'a> {
    let pretty = arguments.last() == Some(&ValueRef::Bool(true));
    Printer { catalog: &run.catalog, context: &run.context, table, pretty }
}

fn expression(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let Some(reference) = Reference::parse(text(arguments[0])) else { return Ok(Value::Null) };
    let Some(table) = run.catalog.table_of(reference.part()) else { return Ok(Value::Null) };
    Ok(printer(run, table, arguments).referenced(reference)?.into())
}

fn index(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let Some(Relation::Index(table, index)) = run.catalog.relation_by_oid(oid(arguments[0])) else {
        return Ok(Value::Null);
    };
    let printer = printer(run, table, arguments);
    Ok(match arguments.get(1).and_then(|column| column.as_int()) {
        None | Some(0) => printer.index(index)?.into(),
        Some(column) => printer.index_column(index, column as usize)?.into(),
    })
}

fn constraint(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let wanted = oid(arguments[0]);
    let Some(table) = run.catalog.table_of(wanted) else { return Ok(Value::Null) };
    let found = table.constraints().find(|constraint| constraint.oid() == wanted);
    Ok(found.map(|found| printer(run, table, arguments).constraint(found)).transpose()?.into())
}

fn view(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let oid = identify(run, Regclass, arguments[0])?;
    let Some(view) = run.catalog.view(oid) else {
        let sql = system::relation_by_oid(oid).and_then(|view| view.sql);
        return Ok(sql.map(|sql| format!(" {sql};")).into());
    };
    let pretty = arguments.get(1).is_some_and(|option| *option != ValueRef::Bool(false));
    Ok(print::view(&run.catalog, &run.context, view, pretty)?.into())
}

fn rule(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let rule = oid(arguments[0]);
    Ok(match run.catalog.holder(rule) {
        Some(Object::View(view)) if view.rule() == rule => {
            let pretty = arguments.get(1) == Some(&ValueRef::Bool(true));
            let query = print::view(&run.catalog, &run.context, view, pretty)?;
            let name = qualified(&run.catalog, view);
            format!("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO {name} DO INSTEAD {query}").into()
        }
        _ => Value::Null,
    })
}

fn serial_sequence(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let (catalog, name) = (&run.catalog, text(arguments[1]));
    let Some(table) = catalog.table_by_oid(identify(run, Regclass, arguments[0])?) else {
        bail!(
            UNDEFINED_COLUMN,
            "column \"{name}\" of relation \"{}\" does not exist",
            text(arguments[0])
        );
    };
    let column = Some(table.address(table.columns[table.column(name)?].attnum));
    let dependents = catalog.dependents(table.oid);
    let mut sequences = dependents.filter_map(|known| catalog.sequence(known.dependent.oid));
    let owned = sequences.find(|sequence| sequence.owned_by == column);
    Ok(owned.map(|sequence| qualified(catalog, sequence)).into())
}

fn procedure(argument: ValueRef) -> Option<&'static listing::Procedure> {
    let all = listing::procedures();
    all.binary_search_by_key(&oid(argument), |procedure| procedure.oid).ok().map(|at| &all[at])
}

fn type_name(run: &Run, oid: u32) -> String {
    Regtype.to_text(ValueRef::Int(oid.into()), &run.context)
}

fn function_arguments(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let Some(procedure) = procedure(arguments[0]) else { return Ok(Value::Null) };
    let mut listed: Vec<_> = procedure.arguments.iter().map(|&ty| type_name(run, ty)).collect();
    if let Some(last) = listed.last_mut().filter(|_| procedure.is_variadic) {
        last.insert_str(0, "VARIADIC ");
    }
    let outputs = procedure.columns.iter();
    listed.extend(outputs.map(|&(name, ty)| format!("OUT {name} {}", type_name(run, ty))));
    Ok(listed.join(", ").into())
}

fn function_result(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let Some(procedure) = procedure(arguments[0]) else { return Ok(Value::Null) };
    let prefix = if procedure.returns_set { "SETOF " } else { "" };
    Ok(format!("{prefix}{}", type_name(run, procedure.result)).into())
}

/// The second argument, if there is one, names the system table that must list the object.
fn description(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let object = oid(arguments[0]);
    let class = system::class_of(&run.catalog, object).and_then(system::relation_by_oid);
    let is_listed = arguments.get(1).is_none_or(|name| name.as_str() == class.map(|c| c.name));
    Ok(system::comment(&run.catalog, object, 0).filter(|_| is_listed).into())
}

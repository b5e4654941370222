//! The bytes that objects' pages take, before the store's own padding.

use deadpan_kv::Tree;
use deadpan_types::{
    Result,
    Type::{Float4, Int8, Name, Oid, Regclass, Text},
    Value, ValueRef, bail,
};

use super::{
    Pending, Routine,
    arguments::{database, oid},
};
use crate::{
    catalog::{Object, Relation},
    error::IntoSql,
    exec::Run,
    statistics::Statistics,
    system,
};

pub const ROUTINES: &[Routine] = &[
    Routine::waiting("pg_relation_size", &[Regclass], Int8, own_size),
    Routine::waiting("pg_relation_size", &[Regclass, Text], Int8, |run, arguments| match arguments
        [1]
    .as_str()
    {
        Some("main") => own_size(run, arguments),
        Some("fsm" | "vm" | "init") => relation_size(run, arguments, |_| Vec::new()),
        _ => Box::pin(async { bail!(INVALID_PARAMETER_VALUE, "invalid fork name") }),
    }),
    Routine::waiting("pg_table_size", &[Regclass], Int8, own_size),
    Routine::waiting("pg_indexes_size", &[Regclass], Int8, |run, arguments| {
        relation_size(run, arguments, index_trees)
    }),
    Routine::waiting("pg_total_relation_size", &[Regclass], Int8, |run, arguments| {
        relation_size(run, arguments, |found| [own_tree(found), index_trees(found)].concat())
    }),
    Routine::waiting("pg_database_size", &[Name], Int8, database_size),
    Routine::waiting("pg_database_size", &[Oid], Int8, database_size),
    Routine::waiting("pg_tablespace_size", &[Oid], Int8, |run, arguments| {
        let holds_all = oid(arguments[0]) == system::DEFAULT_TABLESPACE;
        Box::pin(total(run, trees_of(run.catalog.all().filter(|_| holds_all))))
    }),
];

/// `pg_class.reltuples`, which is -1 where it is not known.
pub static ESTIMATED_ROWS: Routine =
    Routine::waiting("reltuples", &[Oid], Float4, |run, arguments| {
        Box::pin(async move {
            let Some(table) = run.catalog.table_by_oid(oid(arguments[0])) else {
                return Ok((-1.0).into());
            };
            Ok(f64::from(Statistics::of(table, &run.view).await?.rows.round() as f32).into())
        })
    })
    .stable();

/// A primary key has none: the rows are stored in its order.
fn own_tree(relation: Relation) -> Vec<Tree> {
    match relation {
        Relation::Table(table) => vec![table.rows()],
        Relation::Index(table, index) if index.root != table.root => vec![table.tree(index)],
        _ => Vec::new(),
    }
}

fn index_trees(relation: Relation) -> Vec<Tree> {
    let Relation::Table(table) = relation else { return Vec::new() };
    table.secondary().iter().map(|index| table.tree(index)).collect()
}

fn own_size<'a>(run: &'a Run, arguments: &'a [ValueRef]) -> Pending<'a> {
    relation_size(run, arguments, own_tree)
}

fn relation_size<'a>(
    run: &'a Run,
    arguments: &[ValueRef],
    trees: fn(Relation) -> Vec<Tree>,
) -> Pending<'a> {
    let oid = oid(arguments[0]);
    Box::pin(async move {
        match run.catalog.relation_by_oid(oid) {
            Some(relation) => total(run, trees(relation)).await,
            None => Ok(system::relation_by_oid(oid).map(|_| 0).into()),
        }
    })
}

fn database_size<'a>(run: &'a Run, arguments: &'a [ValueRef]) -> Pending<'a> {
    Box::pin(async move {
        let catalog = &run.catalog;
        let database = database(run, arguments[0])?;
        let objects = catalog.children(database).flat_map(|schema| catalog.children(schema.oid));
        let trees = trees_of(objects);
        if catalog.database(database).is_some() { total(run, trees).await } else { Ok(Value::Null) }
    })
}

fn trees_of<'a>(objects: impl Iterator<Item = &'a Object>) -> Vec<Tree> {
    let trees = objects.flat_map(|object| match object {
        Object::Table(table) => table.trees(),
        _ => Vec::new(),
    });
    trees.collect()
}

async fn total(run: &Run, trees: Vec<Tree>) -> Result<Value> {
    let mut bytes = 0;
    for tree in trees {
        bytes += run.view.size(tree).await.sql()? as i64;
    }
    Ok(bytes.into())
}

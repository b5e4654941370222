//! Relations and their columns.

use deadpan_syntax::ast;
use deadpan_types::{ColumnType, Type, listing::TypeEntry};

use super::{
    access::{BTREE, HEAP},
    contents, tables,
    types::row_type,
};
use crate::{
    catalog::{
        Attnum, Catalog, ColumnDefault, Deferral, Header, Index, Object, Oid, SUPERUSER_OID,
        Sequence, Table,
    },
    system::{
        declared::{relation_by_oid, relations},
        print::Reference,
        rows::{Rows, list},
    },
};

pub fn classes(catalog: &Catalog, out: &mut Rows) {
    for relation in relations() {
        class(out, relation.oid, relation.name, if relation.is_view { 'v' } else { 'r' })
            .set("relnamespace", relation.schema)
            .set("relowner", SUPERUSER_OID)
            .set("relam", if relation.is_view { 0 } else { HEAP })
            .set("relnatts", relation.columns.len());
    }
    for object in contents(catalog) {
        match object {
            Object::Table(table) => table_and_indexes(catalog, table, out),
            Object::View(view) => {
                place(class(out, view.oid, &view.name, 'v'), catalog, view)
                    .set("reltype", row_type(view.oid))
                    .set("relnatts", view.columns.len())
                    .set("relhasrules", true);
            }
            Object::Sequence(sequence) => {
                place(
                    class(out, sequence.oid, &sequence.name, 'S')
                        .set("relpersistence", persistence(sequence.unlogged)),
                    catalog,
                    sequence,
                )
                .set("relnatts", Sequence::COLUMNS.len());
            }
            _ => {}
        }
    }
}

fn class<'r>(out: &'r mut Rows, oid: Oid, name: &str, kind: char) -> &'r mut Rows {
    out.add()
        .set("oid", oid)
        .set("relname", name)
        .set("relkind", kind)
        .set("relpersistence", 'p')
        .set("relispopulated", true)
        .set("relreplident", 'n')
}

fn place<'r>(row: &'r mut Rows, catalog: &Catalog, header: &Header) -> &'r mut Rows {
    if catalog.schema(header.parent).is_some_and(|schema| schema.is_temporary()) {
        row.set("relpersistence", 't');
    }
    row.set("relnamespace", header.parent).set("relowner", header.owner)
}

fn persistence(unlogged: bool) -> char {
    if unlogged { 'u' } else { 'p' }
}

fn table_and_indexes(catalog: &Catalog, table: &Table, out: &mut Rows) {
    let persistence = persistence(table.unlogged);
    // PostgreSQL checks these keys with triggers, and clients look for them only under this flag.
    let has_triggers = !table.foreign_keys.is_empty()
        || !catalog.referencing(table.oid).is_empty()
        || table.indexes.iter().any(|index| index.deferral() != Deferral::NotDeferrable);
    class(out, table.oid, &table.name, 'r').set("relpersistence", persistence);
    place(out, catalog, table)
        .set("reltype", row_type(table.oid))
        .set("relam", HEAP)
        .set("relhasindex", !table.indexes.is_empty())
        .set("relnatts", table.columns.len() + table.dropped.len())
        .set("relchecks", table.checks.len())
        .set("relhastriggers", has_triggers)
        .set("relreplident", 'd')
        .set("reloptions", list(&table.options));
    for index in &table.indexes {
        class(out, index.oid, &index.name, 'i').set("relpersistence", persistence);
        place(out, catalog, table)
            .set("relam", BTREE)
            .set("relnatts", index.columns.len() + index.included.len())
            .set("reloptions", list(&index.options));
    }
}

/// The live columns of any relation that can be read.
pub fn columns_of(catalog: &Catalog, relation: Oid) -> Vec<(Attnum, &str, Type)> {
    match catalog.get(relation) {
        Some(Object::Table(table)) => {
            table.columns.iter().map(|own| (own.attnum, &*own.name, own.ty.ty)).collect()
        }
        Some(Object::View(view)) => {
            view.numbered_columns().map(|(at, own)| (at, &*own.name, own.ty.ty)).collect()
        }
        Some(Object::Sequence(_)) => {
            (1..).zip(Sequence::COLUMNS).map(|(at, (name, ty))| (at, name, ty)).collect()
        }
        _ => {
            let columns = relation_by_oid(relation).into_iter().flat_map(|found| &found.columns);
            (1..).zip(columns).map(|(at, own)| (at, own.name, own.ty)).collect()
        }
    }
}

pub fn attributes(catalog: &Catalog, out: &mut Rows) {
    for relation in relations() {
        for (attnum, column) in (1..).zip(&relation.columns) {
            attribute(out, relation.oid, attnum, column.name, column.ty.into())
                .set("attnotnull", column.not_null);
        }
    }
    for object in contents(catalog) {
        match object {
            Object::Table(table) => {
                table_attributes(table, out);
                table.indexes.iter().for_each(|index| index_attributes(table, index, out));
            }
            Object::View(view) => {
                for (attnum, column) in view.numbered_columns() {
                    attribute(out, view.oid, attnum, &column.name, column.ty);
                }
            }
            Object::Sequence(sequence) => {
                for (attnum, (name, ty)) in (1..).zip(Sequence::COLUMNS) {
                    attribute(out, sequence.oid, attnum, name, ty.into()).set("attnotnull", true);
                }
            }
            _ => {}
        }
    }
}

fn attribute<'r>(
    out: &'r mut Rows,
    relation: Oid,
    attnum: Attnum,
    name: &str,
    ColumnType { ty, typmod }: ColumnType,
) -> &'r mut Rows {
    let TypeEntry { by_value, alignment, storage, collation, .. } = TypeEntry::of(ty);
    out.add()
        .set("attrelid", relation)
        .set("attname", name)
        .set("atttypid", ty)
        .set("attstattarget", -1)
        .set("attlen", ty.typlen())
        .set("attnum", attnum)
        .set("attndims", i32::from(matches!(ty, Type::Array(_))))
        .set("attcacheoff", -1)
        .set("atttypmod", typmod.0)
        .set("attbyval", by_value)
        .set("attalign", alignment)
        .set("attstorage", storage)
        .set("attislocal", true)
        .set("attcollation", collation)
}

fn table_attributes(table: &Table, out: &mut Rows) {
    for column in &table.columns {
        let row = attribute(out, table.oid, column.attnum, &column.name, column.ty)
            .set("attnotnull", column.not_null)
            .set("atthasdef", column.default.stored().is_some());
        match column.default {
            ColumnDefault::Sequence { always: true, .. } => row.set("attidentity", 'a'),
            ColumnDefault::Sequence { always: false, .. } => row.set("attidentity", 'd'),
            ColumnDefault::Generated { .. } => row.set("attgenerated", 's'),
            _ => row,
        };
    }
    for &(attnum, ty) in &table.dropped {
        attribute(out, table.oid, attnum, &format!("........pg.dropped.{attnum}........"), ty)
            .set("atttypid", 0)
            .set("attstattarget", 0)
            .set("attisdropped", true);
    }
}

fn index_attributes(table: &Table, index: &Index, out: &mut Rows) {
    let positions = index.columns.iter().map(|(at, _)| at).chain(&index.included);
    for (attnum, &at) in (1..).zip(positions) {
        match table.columns.get(at) {
            Some(column) => attribute(out, index.oid, attnum, &column.name, column.ty),
            None => {
                let (expression, ty) = &index.expressions[at - table.columns.len()];
                let name = match expression.parsed() {
                    Ok(ast::Expr::Call(call)) => &call.name,
                    _ => "expr",
                };
                attribute(out, index.oid, attnum, name, *ty)
            }
        };
    }
}

pub fn defaults(catalog: &Catalog, out: &mut Rows) {
    for table in tables(catalog) {
        for column in &table.columns {
            if let Some((oid, _)) = column.default.stored() {
                out.add()
                    .set("oid", oid)
                    .set("adrelid", table.oid)
                    .set("adnum", column.attnum)
                    .set("adbin", Reference::Default(oid).to_string());
            }
        }
    }
}

pub fn sequences(catalog: &Catalog, out: &mut Rows) {
    for object in contents(catalog) {
        if let Object::Sequence(sequence) = object {
            out.add()
                .set("seqrelid", sequence.oid)
                .set("seqtypid", sequence.ty)
                .set("seqstart", sequence.start)
                .set("seqincrement", sequence.increment)
                .set("seqmax", sequence.max)
                .set("seqmin", sequence.min)
                .set("seqcache", sequence.cache)
                .set("seqcycle", sequence.cycle);
        }
    }
}

/// The only rules are those that define views.
pub fn rules(catalog: &Catalog, out: &mut Rows) {
    for object in contents(catalog) {
        if let Object::View(view) = object {
            out.add()
                .set("oid", view.rule())
                .set("rulename", "_RETURN")
                .set("ev_class", view.oid)
                .set("ev_type", '1')
                .set("ev_enabled", 'O')
                .set("is_instead", true);
        }
    }
}

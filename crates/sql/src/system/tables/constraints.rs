//! Indexes and constraints.

use deadpan_types::{key::SortOrder, listing::TypeEntry};

use super::{access::operator_class, tables};
use crate::{
    catalog::{Attnum, Catalog, Constraint, Deferral, Index, IndexKind, KeyAction, Table},
    system::{
        print::Reference,
        rows::{Rows, list},
    },
};

pub fn indexes(catalog: &Catalog, out: &mut Rows) {
    for table in tables(catalog) {
        for index in &table.indexes {
            let types = || index.columns.iter().map(|&(at, _)| table.key_type(index, at));
            let classes = types().zip(&index.classes);
            let classes = classes.map(|(ty, name)| operator_class(ty, name.as_deref()));
            let option = |(_, order): &(usize, SortOrder)| {
                i16::from(order.descending) | i16::from(order.nulls_first) << 1
            };
            let included = index.included.iter().map(|&at| table.columns[at].attnum);
            let keys = (!index.expressions.is_empty()).then_some(Reference::Keys(index.oid));
            let predicate = index.predicate.as_ref().map(|_| Reference::Predicate(index.oid));
            out.add()
                .set("indexrelid", index.oid)
                .set("indrelid", table.oid)
                .set("indnatts", index.columns.len() + index.included.len())
                .set("indnkeyatts", index.columns.len())
                .set("indisunique", index.kind != IndexKind::Plain)
                .set("indnullsnotdistinct", index.nulls_not_distinct)
                .set("indisprimary", index.is_primary_key())
                .set("indimmediate", index.deferral() == Deferral::NotDeferrable)
                .set("indisvalid", true)
                .set("indisready", true)
                .set("indislive", true)
                .set("indkey", list(key_attnums(table, index).chain(included)))
                .set("indcollation", list(types().map(|ty| TypeEntry::of(ty).collation)))
                .set("indclass", list(classes))
                .set("indoption", list(index.columns.iter().map(option)))
                .set("indexprs", keys.map(|keys| keys.to_string()))
                .set("indpred", predicate.map(|predicate| predicate.to_string()));
        }
    }
}

/// 0 for an expression.
fn key_attnums(table: &Table, index: &Index) -> impl Iterator<Item = Attnum> {
    index.columns.iter().map(|&(at, _)| table.columns.get(at).map_or(0, |column| column.attnum))
}

pub fn constraints(catalog: &Catalog, out: &mut Rows) {
    for table in tables(catalog) {
        table.constraints().for_each(|each| constraint(table, each, out.add()));
    }
}

fn constraint(table: &Table, constraint: Constraint, row: &mut Rows) {
    row.set("oid", constraint.oid())
        .set("conname", constraint.name())
        .set("connamespace", table.parent)
        .set("convalidated", true)
        .set("conrelid", table.oid)
        .set("confupdtype", ' ')
        .set("confdeltype", ' ')
        .set("confmatchtype", ' ')
        .set("conislocal", true)
        .set("connoinherit", true);
    match constraint {
        Constraint::Key(index, key) => defer(row, key.deferral)
            .set("contype", if index.is_primary_key() { 'p' } else { 'u' })
            .set("conindid", index.oid)
            .set("conkey", list(key_attnums(table, index))),
        Constraint::Check(check) => {
            let attnums = table.columns.iter().map(|column| column.attnum);
            row.set("contype", 'c')
                .set("convalidated", check.validated)
                .set("connoinherit", check.no_inherit)
                .set("conkey", list(attnums.filter(|&at| check.condition.reads(table.oid, at))))
                .set("conbin", Reference::Check(check.oid).to_string())
        }
        Constraint::Foreign(key) => defer(row, key.deferral)
            .set("contype", 'f')
            .set("convalidated", key.validated)
            .set("conindid", key.referenced_index)
            .set("confrelid", key.referenced_table)
            .set("confupdtype", action_code(key.on_update))
            .set("confdeltype", action_code(key.on_delete))
            .set("confmatchtype", if key.match_full { 'f' } else { 's' })
            .set("conkey", key.columns.clone())
            .set("confkey", key.referenced_columns.clone())
            .set("confdelsetcols", list(key.set_on_delete.clone())),
    };
}

fn defer(row: &mut Rows, deferral: Deferral) -> &mut Rows {
    row.set("condeferrable", deferral != Deferral::NotDeferrable)
        .set("condeferred", deferral == Deferral::InitiallyDeferred)
}

fn action_code(action: KeyAction) -> char {
    match action {
        KeyAction::NoAction => 'a',
        KeyAction::Restrict => 'r',
        KeyAction::Cascade => 'c',
        KeyAction::SetNull => 'n',
        KeyAction::SetDefault => 'd',
    }
}

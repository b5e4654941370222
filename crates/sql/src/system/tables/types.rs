//! Types, and the built-in functions, operators and casts on them.

use deadpan_types::{
    CastContext, Type, Volatility,
    listing::{self, Procedure, TypeEntry},
};

use super::contents;
use crate::{
    catalog::{Catalog, Header, Object, Oid, PG_CATALOG, SUPERUSER_OID},
    system::rows::{Rows, list},
};

const INTERNAL_LANGUAGE: Oid = 12;

/// The type of a table's or a view's rows.
pub fn row_type(relation: Oid) -> Oid {
    relation + 1
}

pub fn types(catalog: &Catalog, out: &mut Rows) {
    for entry in listing::types() {
        add_type(out, entry, entry.io_functions());
    }
    // Finding a type's functions is a search, so each kind's are found once.
    let any_enum = Type::Enum(0);
    let [of_enums, of_arrays, of_rows] =
        [any_enum, any_enum.array_of(), Type::Record].map(|ty| TypeEntry::of(ty).io_functions());
    let record = TypeEntry::of(Type::Record);
    for object in contents(catalog) {
        match object {
            Object::Enum(_) => {
                let ty = Type::Enum(object.oid);
                named(add_type(out, &TypeEntry::of(ty), of_enums), object).set("typtype", 'e');
                named(add_type(out, &TypeEntry::of(ty.array_of()), of_arrays), object)
                    .set("typname", format!("_{}", object.name));
            }
            Object::Table(_) | Object::View(_) => {
                named(add_type(out, &record, of_rows), object)
                    .set("oid", row_type(object.oid))
                    .set("typtype", 'c')
                    .set("typcategory", 'C')
                    .set("typarray", 0)
                    .set("typrelid", object.oid);
            }
            _ => {}
        }
    }
}

fn add_type<'r>(out: &'r mut Rows, entry: &TypeEntry, functions: [Oid; 4]) -> &'r mut Rows {
    let [input, output, receive, send] = functions;
    out.add()
        .set("oid", entry.oid)
        .set("typname", entry.name)
        .set("typnamespace", PG_CATALOG)
        .set("typowner", SUPERUSER_OID)
        .set("typlen", entry.len)
        .set("typbyval", entry.by_value)
        .set("typtype", if entry.is_pseudo { 'p' } else { 'b' })
        .set("typcategory", entry.category)
        .set("typispreferred", entry.is_preferred)
        .set("typisdefined", true)
        .set("typdelim", ',')
        .set("typelem", entry.element)
        .set("typarray", entry.array)
        .set("typinput", input)
        .set("typoutput", output)
        .set("typreceive", receive)
        .set("typsend", send)
        .set("typalign", entry.alignment)
        .set("typstorage", entry.storage)
        .set("typtypmod", -1)
        .set("typcollation", entry.collation)
}

fn named<'r>(row: &'r mut Rows, object: &Header) -> &'r mut Rows {
    row.set("typname", &object.name)
        .set("typnamespace", object.parent)
        .set("typowner", object.owner)
}

pub fn labels(catalog: &Catalog, out: &mut Rows) {
    for object in contents(catalog) {
        let Object::Enum(ty) = object else { continue };
        for (place, label) in (1..).zip(&ty.labels) {
            out.add()
                .set("oid", label.oid)
                .set("enumtypid", ty.oid)
                .set("enumsortorder", f64::from(place))
                .set("enumlabel", &label.label);
        }
    }
}

pub fn languages(out: &mut Rows) {
    out.add()
        .set("oid", INTERNAL_LANGUAGE)
        .set("lanname", "internal")
        .set("lanowner", SUPERUSER_OID);
}

pub fn procedures(out: &mut Rows) {
    for procedure in listing::procedures() {
        let Procedure { arguments, columns, .. } = procedure;
        let volatility = match procedure.volatility {
            Volatility::Immutable => 'i',
            Volatility::Stable => 's',
            Volatility::Volatile => 'v',
        };
        out.add()
            .set("oid", procedure.oid)
            .set("proname", &procedure.name)
            .set("pronamespace", PG_CATALOG)
            .set("proowner", SUPERUSER_OID)
            .set("prolang", INTERNAL_LANGUAGE)
            .set("procost", 1.0)
            .set("provariadic", *arguments.last().filter(|_| procedure.is_variadic).unwrap_or(&0))
            .set("prokind", if procedure.is_aggregate { 'a' } else { 'f' })
            .set("proisstrict", procedure.is_strict)
            .set("proretset", procedure.returns_set)
            .set("provolatile", volatility)
            .set("proparallel", 'u')
            .set("pronargs", arguments.len())
            .set("prorettype", procedure.result)
            .set("proargtypes", arguments.clone())
            .set("prosrc", &procedure.name);
        if !columns.is_empty() {
            let inputs = arguments.iter().map(|&ty| ("", ty, 'i'));
            let all = inputs.chain(columns.iter().map(|&(name, ty)| (name, ty, 'o')));
            out.set("proargnames", list(all.clone().map(|each| each.0)))
                .set("proallargtypes", list(all.clone().map(|each| each.1)))
                .set("proargmodes", list(all.map(|each| each.2)));
        }
    }
}

pub fn operators(out: &mut Rows) {
    for operator in listing::operators() {
        out.add()
            .set("oid", operator.oid)
            .set("oprname", operator.name)
            .set("oprnamespace", PG_CATALOG)
            .set("oprowner", SUPERUSER_OID)
            .set("oprkind", if operator.left == 0 { 'l' } else { 'b' })
            .set("oprleft", operator.left)
            .set("oprright", operator.right)
            .set("oprresult", operator.result);
    }
}

pub fn casts(out: &mut Rows) {
    for cast in listing::casts() {
        let context = match cast.context {
            CastContext::Implicit => 'i',
            CastContext::Assignment => 'a',
            CastContext::Explicit => 'e',
        };
        out.add()
            .set("oid", cast.oid)
            .set("castsource", cast.source)
            .set("casttarget", cast.target)
            .set("castcontext", context)
            .set("castmethod", 'f');
    }
}

//! Access methods, operator classes, collations and tablespaces, all of which are fixed.

use deadpan_types::{Category, Type};

use crate::{
    catalog::{COLLATIONS, Oid, PG_CATALOG, SUPERUSER_OID},
    system::rows::Rows,
};

pub const HEAP: Oid = 2;
pub const BTREE: Oid = 403;
pub const DEFAULT_TABLESPACE: Oid = 1663;
const ANY_ARRAY: Oid = 2277;
const ANY_ENUM: Oid = 3500;

/// Each operator family's OID and name, with its classes' OIDs, names and types. The first class
/// listed for a type is its default.
type Family = (Oid, &'static str, &'static [(Oid, &'static str, Oid)]);

#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    (397, "array_ops", &[(10000, "array_ops", ANY_ARRAY)]),
    (424, "bool_ops", &[(10003, "bool_ops", 16)]),
    (426, "bpchar_ops", &[(10004, "bpchar_ops", 1042)]),
    (428, "bytea_ops", &[(10006, "bytea_ops", 17)]),
    (429, "char_ops", &[(10007, "char_ops", 18)]),
    (434, "datetime_ops", &[
        (3122, "date_ops", 1082), (3127, "timestamptz_ops", 1184), (3128, "timestamp_ops", 1114),
    ]),
    (1970, "float_ops", &[(10012, "float4_ops", 700), (3123, "float8_ops", 701)]),
    (1974, "network_ops", &[(10015, "inet_ops", 869), (10009, "cidr_ops", 869)]),
    (1976, "integer_ops", &[
        (1979, "int2_ops", 21), (1978, "int4_ops", 23), (3124, "int8_ops", 20),
    ]),
    (1982, "interval_ops", &[(10022, "interval_ops", 1186)]),
    (1988, "numeric_ops", &[(3125, "numeric_ops", 1700)]),
    (1989, "oid_ops", &[(1981, "oid_ops", 26)]),
    (1994, "text_ops", &[
        (3126, "text_ops", 25), (10044, "varchar_ops", 25), (10028, "name_ops", 19),
    ]),
    (1996, "time_ops", &[(10038, "time_ops", 1083)]),
    (2000, "timetz_ops", &[(10041, "timetz_ops", 1266)]),
    (2095, "text_pattern_ops", &[
        (4217, "text_pattern_ops", 25), (4218, "varchar_pattern_ops", 25),
    ]),
    (2097, "bpchar_pattern_ops", &[(4219, "bpchar_pattern_ops", 1042)]),
    (2968, "uuid_ops", &[(10065, "uuid_ops", 2950)]),
    (3522, "enum_ops", &[(10069, "enum_ops", ANY_ENUM)]),
    (4033, "jsonb_ops", &[(10088, "jsonb_ops", 3802)]),
];

fn classes() -> impl Iterator<Item = &'static (Oid, &'static str, Oid)> {
    FAMILIES.iter().flat_map(|(_, _, classes)| *classes)
}

fn default_class(input: Oid) -> Option<Oid> {
    classes().find(|class| class.2 == input).map(|class| class.0)
}

/// The class of an index's column.
pub fn operator_class(ty: Type, name: Option<&str>) -> Oid {
    let named = classes().find(|class| Some(class.1) == name).map(|class| class.0);
    let input = match ty {
        Type::Varchar => Type::Text.oid(),
        Type::Cidr => Type::Inet.oid(),
        Type::Enum(_) => ANY_ENUM,
        _ if ty.category() == Category::Array => ANY_ARRAY,
        _ => ty.oid(),
    };
    named.or(default_class(input)).or(default_class(Type::Oid.oid())).unwrap_or_default()
}

pub fn methods(out: &mut Rows) {
    for (oid, name, kind) in [(HEAP, "heap", 't'), (BTREE, "btree", 'i')] {
        out.add().set("oid", oid).set("amname", name).set("amtype", kind);
    }
}

pub fn operator_classes(out: &mut Rows) {
    for &(family, _, classes) in FAMILIES {
        for &(oid, name, input) in classes {
            out.add()
                .set("oid", oid)
                .set("opcmethod", BTREE)
                .set("opcname", name)
                .set("opcnamespace", PG_CATALOG)
                .set("opcowner", SUPERUSER_OID)
                .set("opcfamily", family)
                .set("opcintype", input)
                .set("opcdefault", default_class(input) == Some(oid));
        }
    }
}

pub fn operator_families(out: &mut Rows) {
    for &(oid, name, _) in FAMILIES {
        out.add()
            .set("oid", oid)
            .set("opfmethod", BTREE)
            .set("opfname", name)
            .set("opfnamespace", PG_CATALOG)
            .set("opfowner", SUPERUSER_OID);
    }
}

pub fn collations(out: &mut Rows) {
    for (oid, name) in COLLATIONS {
        let locale = (name != "default").then_some(name);
        out.add()
            .set("oid", oid)
            .set("collname", name)
            .set("collnamespace", PG_CATALOG)
            .set("collowner", SUPERUSER_OID)
            .set("collprovider", if locale.is_some() { 'c' } else { 'd' })
            .set("collisdeterministic", true)
            .set("collencoding", -1)
            .set("collcollate", locale)
            .set("collctype", locale);
    }
}

pub fn tablespaces(out: &mut Rows) {
    for (oid, name) in [(DEFAULT_TABLESPACE, "pg_default"), (1664, "pg_global")] {
        out.add().set("oid", oid).set("spcname", name).set("spcowner", SUPERUSER_OID);
    }
}

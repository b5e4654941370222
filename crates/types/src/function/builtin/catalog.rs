//! Functions on enums, and on the types that the system catalogs use.

use super::format::keywords;
use crate::function::registry::Registry;
use crate::function::{Call, SetCall, Values, listed};
use crate::scalar::array::Array;
use crate::scalar::internal::{PRIVILEGES, split_aclitem};
use crate::scalar::{enumeration, reference};
use crate::{Column, EnumLabel, Result, SqlState, Type, Typmod, Value, ValueRef};

pub fn register(r: &mut Registry) {
    r.scalar("enum_first(anyenum) anyenum", |c| end_label(c, <[_]>::first)).stable().lenient();
    r.scalar("enum_last(anyenum) anyenum", |c| end_label(c, <[_]>::last)).stable().lenient();
    r.scalar("enum_range(anyenum) anyarray", enum_range).stable().lenient();
    r.scalar("enum_range(anyenum, anyenum) anyarray", enum_range).stable().lenient();

    for ty in Type::all().filter(|&ty| ty.referent().is_some() && ty != Type::Regconfig) {
        r.scalar(&format!("to_{ty}(text) {ty}"), to_reference).stable();
    }
    r.scalar("format_type(oid, int4) text", |c| {
        c.map2(|oid: ValueRef, typmod: ValueRef| {
            let typmod = typmod.as_int().map(|typmod| Typmod(typmod.max(-1) as i32));
            Ok(oid.as_int().map(|oid| format_type(c, oid, typmod)))
        })
    })
    .stable()
    .lenient();
    r.scalar("oidvectortypes(oidvector) text", |c| {
        c.map1(|oids| {
            let oids = Array::of(c.ty(0), oids).elements;
            let names = oids.iter().filter_map(Value::as_int).map(|oid| format_type(c, oid, None));
            Ok(names.collect::<Vec<_>>().join(", "))
        })
    })
    .stable();

    r.scalar("acldefault(char, oid) _aclitem", default_privileges).stable();
    let columns = "grantor oid, grantee oid, privilege_type text, is_grantable bool";
    r.set(&format!("aclexplode(_aclitem) ({columns})"), explode_privileges).stable();
    r.set("pg_options_to_table(_text) (option_name text, option_value text)", |c| {
        listed(c.array(0).elements.iter().filter_map(Value::as_str).map(|option| {
            let (name, value) = option.split_once('=').unzip();
            c.row([name.unwrap_or(option).into(), value.into()])
        }))
    });
    r.set("_pg_expandarray(anyarray) (x anyelement, n int4)", |c| {
        listed(c.array(0).elements.into_iter().zip(1..).map(|(x, n)| c.row([x, Value::Int(n)])))
    });
    // No table is a partition.
    r.set("pg_partition_ancestors(regclass) (relid regclass)", |_| listed([])).stable();
    let columns = "word text, catcode char, barelabel bool, catdesc text, baredesc text";
    r.set(&format!("pg_get_keywords() ({columns})"), list_keywords);
}

fn end_label(c: &Call, end: fn(&[EnumLabel]) -> Option<&EnumLabel>) -> Result<Column> {
    c.each(|_| match end(enumeration::labels(c.result, c.context)?) {
        Some(label) => Ok(label.rank),
        None => bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "enum {} contains no values", c.result),
    })
}

fn enum_range(c: &Call) -> Result<Column> {
    c.each(|row| {
        let [first, last] = match c.arguments {
            [first, last] => [first, last].map(|bound| bound.get(row).as_int()),
            _ => [None; 2],
        };
        let wanted = first.unwrap_or(i64::MIN)..=last.unwrap_or(i64::MAX);
        let ranks = enumeration::labels(c.ty(0), c.context)?.iter().map(|label| label.rank);
        Array::collect(c.ty(0), ranks.filter(|rank| wanted.contains(rank)))
    })
}

fn to_reference(c: &Call) -> Result<Column> {
    const NOT_FOUND: [SqlState; 2] = [SqlState::INVALID_SCHEMA_NAME, SqlState::AMBIGUOUS_FUNCTION];
    c.map1(|name| match reference::find(c.result, name, c.context) {
        Err(error) if NOT_FOUND.contains(&error.code) => Ok(None),
        found => Ok(found?.map(i64::from)),
    })
}

fn format_type(c: &Call, oid: i64, typmod: Option<Typmod>) -> String {
    let name = reference::format_type(oid as u32, typmod, &*c.context.names);
    name.unwrap_or_else(|| if oid == 0 { "-" } else { "???" }.to_owned())
}

/// What everyone, and what its owner, may do with a new object of some kind.
fn default_privileges(c: &Call) -> Result<Column> {
    c.map2(|kind: &str, owner: i64| {
        let (public, own) = match kind {
            "c" => ("", ""),
            "r" => ("", "arwdDxt"),
            "s" => ("", "rwU"),
            "d" => ("Tc", "CTc"),
            "f" => ("X", "X"),
            "l" | "T" => ("U", "U"),
            "L" => ("", "rw"),
            "n" => ("", "UC"),
            "p" => ("", "sA"),
            "t" => ("", "C"),
            "F" | "S" => ("", "U"),
            _ => bail!(INTERNAL_ERROR, "unrecognized object type abbreviation: {kind}"),
        };
        let owner = reference::spell(Type::Regrole, owner as u32, c.context);
        let grants = [("", public), (&owner, own)].into_iter().filter(|(_, what)| !what.is_empty());
        Array::collect(Type::Aclitem, grants.map(|(who, what)| format!("{who}={what}/{owner}")))
    })
}

fn explode_privileges(c: &SetCall) -> Result<Values> {
    let role = |name: &str| match name {
        "" => Ok(0),
        _ => reference::parse(Type::Regrole, name, c.context),
    };
    let mut rows = Vec::new();
    for item in c.array(0).elements.iter().filter_map(Value::as_str) {
        let [grantee, letters, grantor] = split_aclitem(item)?;
        let (grantee, grantor) = (role(grantee)?, role(grantor)?);
        for (letter, name) in PRIVILEGES {
            if let Some((_, after)) = letters.split_once(letter) {
                let is_grantable = after.starts_with('*');
                rows.push(c.row([
                    grantor.into(),
                    grantee.into(),
                    name.into(),
                    is_grantable.into(),
                ]));
            }
        }
    }
    listed(rows)
}

fn list_keywords(c: &SetCall) -> Result<Values> {
    listed(keywords().map(|(word, class, is_bare)| {
        let described = match class {
            "U" => "unreserved",
            "C" => "unreserved (cannot be function or type name)",
            "T" => "reserved (can be function or type name)",
            _ => "reserved",
        };
        let label = if is_bare { "can be bare label" } else { "requires AS" };
        c.row([word.into(), class.into(), is_bare.into(), described.into(), label.into()])
    }))
}

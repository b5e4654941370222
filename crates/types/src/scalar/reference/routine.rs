//! The names of functions and operators, with or without their arguments' types.

use std::sync::LazyLock;

use super::identifier::{may_be_built_in, qualified_name};
use super::{format_type, parse};
use crate::{Context, ObjectKind, Result, Type, listing, quote_identifier};

/// An OID, a name, and the OIDs of the arguments' types.
type Signature = (u32, &'static str, Vec<u32>);

/// The built-in objects that `ty` refers to.
fn built_in(ty: Type) -> &'static [Signature] {
    static OPERATORS: LazyLock<Vec<Signature>> = LazyLock::new(|| {
        listing::operators().iter().map(|o| (o.oid, o.name, vec![o.left, o.right])).collect()
    });
    static PROCEDURES: LazyLock<Vec<Signature>> = LazyLock::new(|| {
        listing::procedures().iter().map(|p| (p.oid, &*p.name, p.arguments.clone())).collect()
    });
    if ty.referent() == Some(ObjectKind::Operator) { &OPERATORS } else { &PROCEDURES }
}

fn has_arguments(ty: Type) -> bool {
    matches!(ty, Type::Regprocedure | Type::Regoperator)
}

pub fn find(ty: Type, input: &str, context: &Context) -> Result<Option<u32>> {
    let (name, arguments) = match has_arguments(ty) {
        true => split_call(input, context).map(|(name, arguments)| (name, Some(arguments)))?,
        false => (input, None),
    };
    let (schema, name) = qualified_name(name)?;
    let mut found = built_in(ty).iter().filter(|(_, known, types)| {
        may_be_built_in(schema.as_deref())
            && *known == name
            && arguments.as_ref().is_none_or(|arguments| arguments == types)
    });
    match (found.next(), found.next(), ty.referent()) {
        (Some(_), Some(_), _) => {
            bail!(AMBIGUOUS_FUNCTION, "more than one routine named \"{input}\"")
        }
        (None, _, Some(kind)) => context.names.find(kind, schema.as_deref(), &name),
        (only, ..) => Ok(only.map(|&(oid, ..)| oid)),
    }
}

fn split_call<'a>(input: &'a str, context: &Context) -> Result<(&'a str, Vec<u32>)> {
    let Some((name, list)) = input.trim_end().strip_suffix(')').and_then(|s| s.split_once('('))
    else {
        bail!(INVALID_TEXT_REPRESENTATION, "expected a list of argument types in parentheses");
    };
    let mut depth = 0;
    let separates = |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    let oid = |name: &str| match name.eq_ignore_ascii_case("none") {
        true => Ok(0),
        false => parse(Type::Regtype, name, context).map(|oid| oid as u32),
    };
    let names = list.trim().split_terminator(separates);
    Ok((name, names.map(str::trim).map(oid).collect::<Result<_>>()?))
}

pub fn spell(ty: Type, oid: u32, context: &Context) -> Option<String> {
    let (all, kind) = (built_in(ty), ty.referent()?);
    let Some((_, name, arguments)) = all.iter().find(|(known, ..)| *known == oid) else {
        return context.names.name(kind, oid).map(|name| name.to_string());
    };
    let spelled =
        if kind == ObjectKind::Operator { (*name).into() } else { quote_identifier(name) };
    if has_arguments(ty) {
        let type_name = |&oid| format_type(oid, None, &*context.names).unwrap_or("NONE".into());
        let types: Vec<_> = arguments.iter().map(type_name).collect();
        return Some(format!("{spelled}({})", types.join(",")));
    }
    let is_overloaded = all.iter().any(|(other, same, _)| same == name && *other != oid);
    Some(format!("{}{spelled}", if is_overloaded { "pg_catalog." } else { "" }))
}

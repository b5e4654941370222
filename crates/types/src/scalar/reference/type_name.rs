//! The names of types, as SQL spells them.

use super::identifier::{may_be_built_in, qualified_name};
use crate::{ColumnType, Context, Names, ObjectKind, Result, Type, Typmod, listing};

/// `format_type`. `None` if there is no such type.
pub fn format_type(oid: u32, typmod: Option<Typmod>, names: &dyn Names) -> Option<String> {
    let user_type = |oid| names.name(ObjectKind::Type, oid).map(|name| name.to_string());
    let Some(ty) = Type::from_oid(oid) else {
        let pseudo = listing::types().iter().find(|pseudo| pseudo.oid == oid);
        return pseudo.map(|pseudo| crate::quote_identifier(pseudo.name).into_owned());
    };
    let brackets = if let Type::Array(_) = ty { "[]" } else { "" };
    match ty.base() {
        Type::Enum(element) if names.enum_labels(element).is_some() => {
            Some(user_type(element)? + brackets)
        }
        Type::Enum(_) => user_type(oid),
        // `character` alone would be read back as `character(1)`.
        Type::Bpchar if typmod == Some(Typmod::NONE) => Some(format!("bpchar{brackets}")),
        _ => Some(ColumnType::new(ty, typmod.unwrap_or_default()).to_string()),
    }
}

impl ColumnType {
    /// The type as SQL must spell it in this session.
    pub fn spell(self, context: &Context) -> String {
        format_type(self.ty.oid(), Some(self.typmod), &*context.names)
            .unwrap_or_else(|| self.to_string())
    }
}

pub fn find(input: &str, context: &Context) -> Result<Option<u32>> {
    let (element, is_array) = without_brackets(input.trim());
    let (words, modifier) = without_modifier(element);
    let oid = match standard_type(&words.to_ascii_lowercase(), modifier) {
        Some(ty) => Some(ty.oid()),
        None => {
            let starts_well = words.starts_with(|c: char| c.is_alphabetic() || "_\"".contains(c));
            let (schema, name) = qualified_name(&words)
                .ok()
                .filter(|_| starts_well)
                .ok_or_else(|| error!(SYNTAX_ERROR, "invalid type name \"{input}\""))?;
            let built_in = listing::types().iter().find(|known| known.name == name);
            match built_in.filter(|_| may_be_built_in(schema.as_deref())) {
                Some(known) => Some(known.oid),
                None => context.names.find(ObjectKind::Type, schema.as_deref(), &name)?,
            }
        }
    };
    let array = |oid| Type::from_oid(oid).map(|ty| ty.array_of().oid()).filter(|&oid| oid != 0);
    Ok(if is_array { oid.and_then(array) } else { oid })
}

fn without_brackets(name: &str) -> (&str, bool) {
    let unquoted = name.rfind('"').unwrap_or(0);
    let tail = name[unquoted..].to_ascii_lowercase();
    let keyword = tail.find(" array").filter(|_| tail.ends_with(']') || tail.ends_with(" array"));
    match keyword.or(tail.find('[').filter(|_| tail.ends_with(']'))) {
        Some(at) => (&name[..unquoted + at], true),
        None => (name, false),
    }
}

fn without_modifier(name: &str) -> (String, &str) {
    let split = || {
        let (before, rest) = name.rsplit_once('(')?;
        let (modifier, after) = rest.split_once(')').filter(|_| !rest.contains('"'))?;
        Some((format!("{before} {after}"), modifier))
    };
    split().unwrap_or((name.to_owned(), ""))
}

/// The types whose names are keywords.
fn standard_type(words: &str, modifier: &str) -> Option<Type> {
    let words: Vec<_> = words.split_whitespace().collect();
    Some(match words[..] {
        ["int"] => Type::Int4,
        ["dec" | "decimal"] => Type::Numeric,
        ["float"] if modifier.trim().parse().is_ok_and(|bits: u8| bits <= 24) => Type::Float4,
        ["float"] => Type::Float8,
        ["char" | "nchar"] | ["national", "char" | "character"] => Type::Bpchar,
        ["char" | "nchar", "varying"] | ["national", "char" | "character", "varying"] => {
            Type::Varchar
        }
        ["interval", ..] => Type::Interval,
        _ => return Type::all().find(|ty| ty.to_string() == words.join(" ") && *ty != Type::Char),
    })
}

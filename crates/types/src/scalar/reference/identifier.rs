//! Reads names that are written inside strings, as in `'public."Item"'`.

use crate::scalar::text::{clip_name, is_space};
use crate::{Error, Result};

/// Splits off a name, which ends at a blank or where `ends` says unless it is in quotes.
pub fn next(text: &str, ends: impl Fn(char) -> bool) -> Option<(String, &str)> {
    let mut rest = text.trim_start_matches(is_space);
    let mut name = String::new();
    if rest.starts_with('"') {
        // A doubled quote ends one quoted part and starts the next.
        while let Some(quoted) = rest.strip_prefix('"') {
            let part;
            (part, rest) = quoted.split_once('"')?;
            name.extend([part, if rest.starts_with('"') { "\"" } else { "" }]);
        }
    } else {
        let plain;
        (plain, rest) = rest.split_at(rest.find(|c| is_space(c) || ends(c)).unwrap_or(rest.len()));
        name = plain.to_ascii_lowercase();
    }
    (!name.is_empty()).then(|| (name, rest.trim_start_matches(is_space)))
}

/// The parts of a dotted name.
pub fn split(mut text: &str) -> Option<Vec<String>> {
    let mut parts = Vec::new();
    loop {
        let (name, rest) = next(text, |c| c == '.')?;
        parts.push(clip_name(&name).to_owned());
        if rest.is_empty() {
            return Some(parts);
        }
        text = rest.strip_prefix('.')?;
    }
}

/// A name, with its schema if it has one.
pub fn qualified_name(text: &str) -> Result<(Option<String>, String)> {
    match split(text).as_deref() {
        Some([name]) => Ok((None, name.clone())),
        Some([schema, name]) => Ok((Some(schema.clone()), name.clone())),
        Some([_, _, _]) => Err(Error::unsupported("a name that includes its database")),
        Some(_) => bail!(SYNTAX_ERROR, "improper qualified name (too many dotted names): {text}"),
        None => bail!(INVALID_NAME, "invalid name syntax"),
    }
}

/// Whether a name with this schema, or with none, can mean a built-in object.
pub fn may_be_built_in(schema: Option<&str>) -> bool {
    matches!(schema, None | Some("pg_catalog"))
}

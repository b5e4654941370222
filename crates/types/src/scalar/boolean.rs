//! `boolean` input.

use super::text::trim_space;
use crate::{Error, Result, Type};

/// Accepts any prefix of a word that no other word shares.
pub fn parse(input: &str) -> Result<bool> {
    const WORDS: [(&str, &str); 4] = [("true", "false"), ("yes", "no"), ("on", "off"), ("1", "0")];
    let text = trim_space(input);
    let starts = |word: &str| word.get(..text.len()).is_some_and(|s| s.eq_ignore_ascii_case(text));
    let pair = WORDS.iter().find(|(yes, no)| starts(yes) != starts(no));
    pair.map(|(yes, _)| starts(yes)).ok_or_else(|| Error::invalid_input(Type::Bool, input))
}

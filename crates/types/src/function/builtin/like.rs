//! `LIKE` and `ILIKE`.

use std::borrow::Cow;

use memchr::memmem::Finder;

use crate::function::Call;
use crate::function::registry::Registry;
use crate::{Column, Result};

pub fn register(r: &mut Registry) {
    for ty in ["text", "bpchar", "name"] {
        r.scalar(&format!("~~({ty}, text) bool"), like::<false, true>);
        r.scalar(&format!("!~~({ty}, text) bool"), like::<false, false>);
        r.scalar(&format!("~~*({ty}, text) bool"), like::<true, true>);
        r.scalar(&format!("!~~*({ty}, text) bool"), like::<true, false>);
    }
    r.scalar("like_escape(text, text) text", |c| c.map2(with_backslashes));
}

/// The character after `ESCAPE`, if there is one.
pub fn escape_character(escape: &str) -> Result<Option<char>> {
    if escape.chars().nth(1).is_some() {
        bail!(INVALID_ESCAPE_SEQUENCE, "invalid escape string: it must be empty or one character");
    }
    Ok(escape.chars().next())
}

/// Rewrites a pattern so that its escape character is the backslash.
fn with_backslashes(pattern: &str, escape: &str) -> Result<String> {
    let escape = escape_character(escape)?;
    let mut rewritten = String::with_capacity(pattern.len());
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        if Some(c) == escape {
            rewritten.push('\\');
            rewritten.extend(chars.next());
        } else {
            rewritten.extend((c == '\\').then_some(c).into_iter().chain([c]));
        }
    }
    Ok(rewritten)
}

fn like<const FOLD: bool, const WANTED: bool>(c: &Call) -> Result<Column> {
    // In collation C, only ASCII letters have case.
    let fold =
        |text| if FOLD { Cow::Owned(str::to_ascii_lowercase(text)) } else { Cow::Borrowed(text) };
    let mut last = None;
    c.map2(|text: &str, source: &str| {
        let (_, pattern) = match &mut last {
            Some(entry @ (_, _)) if std::ptr::eq(entry.0, source) || entry.0 == source => entry,
            last => last.insert((source, Pattern::new(&fold(source))?)),
        };
        Ok(Pattern::matches(pattern, &fold(text)) == WANTED)
    })
}

/// A pattern, as the stretches between its `%` signs. Each has a fixed number of characters, so
/// taking the first place where it fits is never wrong and nothing backtracks.
struct Pattern(Vec<Stretch>);

/// Literal pieces, with one arbitrary character between each and the next.
struct Stretch {
    pieces: Vec<String>,
    first_piece: Finder<'static>,
}

impl Pattern {
    fn new(source: &str) -> Result<Pattern> {
        let mut stretches = Vec::new();
        let (mut pieces, mut piece) = (Vec::new(), String::new());
        let mut chars = source.chars();
        loop {
            match chars.next() {
                Some('\\') => piece.push(chars.next().ok_or_else(|| {
                    error!(
                        INVALID_ESCAPE_SEQUENCE,
                        "LIKE pattern must not end with escape character"
                    )
                })?),
                Some('_') => pieces.push(std::mem::take(&mut piece)),
                end @ (Some('%') | None) => {
                    pieces.push(std::mem::take(&mut piece));
                    let first_piece = Finder::new(&pieces[0]).into_owned();
                    stretches.push(Stretch { pieces: std::mem::take(&mut pieces), first_piece });
                    if end.is_none() {
                        return Ok(Pattern(stretches));
                    }
                }
                Some(c) => piece.push(c),
            }
        }
    }

    fn matches(&self, text: &str) -> bool {
        match &self.0[..] {
            [first, middle @ .., last] => {
                let inside = first.strip_prefix(text).and_then(|rest| last.strip_suffix(rest));
                inside
                    .and_then(|inside| {
                        middle.iter().try_fold(inside, |rest, next| next.skip_past(rest))
                    })
                    .is_some()
            }
            whole => whole[0].strip_prefix(text) == Some(""),
        }
    }
}

impl Stretch {
    /// Worth asking first: `memcmp` is very slow on an empty string's dangling pointer.
    fn is_empty(&self) -> bool {
        matches!(&self.pieces[..], [only] if only.is_empty())
    }

    fn strip_prefix<'a>(&self, text: &'a str) -> Option<&'a str> {
        if self.is_empty() {
            return Some(text);
        }
        let rest = text.strip_prefix(&self.pieces[0])?;
        self.pieces[1..]
            .iter()
            .try_fold(rest, |rest, piece| rest.strip_prefix(|_| true)?.strip_prefix(piece))
    }

    fn strip_suffix<'a>(&self, text: &'a str) -> Option<&'a str> {
        if self.is_empty() {
            return Some(text);
        }
        let mut others = self.pieces[1..].iter().rev();
        let rest = others
            .try_fold(text, |rest, piece| rest.strip_suffix(piece)?.strip_suffix(|_| true))?;
        rest.strip_suffix(&self.pieces[0])
    }

    fn skip_past<'a>(&self, mut text: &'a str) -> Option<&'a str> {
        loop {
            text = &text[self.first_piece.find(text.as_bytes())?..];
            if let Some(rest) = self.strip_prefix(text) {
                return Some(rest);
            }
            text = text.strip_prefix(|_| true)?;
        }
    }
}

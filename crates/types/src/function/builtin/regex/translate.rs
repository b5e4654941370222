//! Translates PostgreSQL's regular expressions, and `SIMILAR TO` patterns into those.
//!
//! Back references and look-around are refused: without them, matching takes linear time.

use std::str::Chars;

use crate::function::builtin::like::escape_character;
use crate::scalar::text::{is_space, split_while};
use crate::{Error, Result};

const MAX_DEPTH: usize = 50;
/// The engine's tree of a pattern is many times its size.
const MAX_PATTERN_BYTES: usize = 100_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags {
    pub global: bool,
    pub ignore_case: bool,
    /// `.` and negated classes stop at a newline.
    dot_stops: bool,
    /// `^` and `$` also match at a newline.
    multi_line: bool,
    literal: bool,
    expanded: bool,
}

impl Flags {
    pub fn with(mut self, letters: &str) -> Result<Flags> {
        for letter in letters.chars() {
            match letter {
                'g' => self.global = true,
                'i' | 'c' => self.ignore_case = letter == 'i',
                'x' | 't' => self.expanded = letter == 'x',
                'q' => self.literal = true,
                'n' | 'm' | 'p' | 'w' | 's' => {
                    self.dot_stops = matches!(letter, 'n' | 'm' | 'p');
                    self.multi_line = matches!(letter, 'n' | 'm' | 'w');
                }
                'b' | 'e' => {
                    return Err(Error::unsupported("a basic or extended regular expression"));
                }
                _ => bail!(
                    INVALID_PARAMETER_VALUE,
                    "invalid regular expression option: \"{letter}\""
                ),
            }
        }
        Ok(self)
    }
}

pub fn invalid(why: impl std::fmt::Display) -> Error {
    error!(INVALID_REGULAR_EXPRESSION, "invalid regular expression: {why}")
}

/// A pattern in the syntax of Rust's engine.
pub struct Translation {
    pub pattern: String,
    /// Whether the whole match is the longest possible or the shortest.
    pub longest: Option<bool>,
    /// Whether PostgreSQL's preference for long or short groups could differ from the engine's
    /// preference for early choices. It cannot among plain runs of characters.
    pub intricate: bool,
    flags: Flags,
}

enum Escape {
    Char(char),
    Class(&'static str),
    Assertion(&'static str),
}

pub fn translate(mut source: &str, mut flags: Flags) -> Result<Translation> {
    if source.len() > MAX_PATTERN_BYTES {
        return Err(invalid("it is too complex"));
    }
    if let Some(rest) = source.strip_prefix("***=").filter(|_| !flags.literal) {
        (source, flags.literal) = (rest, true);
    }
    if let Some(options) = source.strip_prefix("(?").filter(|_| !flags.literal)
        && let (letters, rest) = split_while(options, u8::is_ascii_alphabetic)
        && let Some(rest) = rest.strip_prefix(')')
    {
        (source, flags) = (rest, flags.with(letters).map_err(invalid)?);
    }
    let modes = [("(?s)", !flags.dot_stops), ("(?m)", flags.multi_line)];
    let pattern = modes.iter().filter(|(_, on)| *on).map(|(mode, _)| *mode).collect();
    let mut out = Translation { pattern, longest: None, intricate: false, flags };
    out.longest = out.alternatives(&mut source.chars(), 0)?;
    Ok(out)
}

fn eat(chars: &mut Chars, prefix: &str) -> bool {
    chars.as_str().strip_prefix(prefix).map(|rest| *chars = rest.chars()).is_some()
}

fn is_quantifier(first: char, rest: &str) -> bool {
    matches!(first, '*' | '+' | '?')
        || first == '{' && rest.starts_with(|c: char| c.is_ascii_digit())
}

impl Translation {
    /// Translates up to the parenthesis that closes a group, and gives the group's preference:
    /// longest if it has alternatives, and otherwise that of its first piece that has one.
    fn alternatives(&mut self, chars: &mut Chars, depth: usize) -> Result<Option<bool>> {
        if depth > MAX_DEPTH {
            return Err(invalid("it is too complex"));
        }
        let mut longest = None;
        loop {
            self.skip_blanks(chars);
            let piece = match chars.next() {
                None if depth == 0 => return Ok(longest),
                Some(c) if self.flags.literal => {
                    self.class(&[(c, c)], "", false);
                    None
                }
                Some(')') if depth > 0 => return Ok(longest),
                None | Some(')') => return Err(invalid("parentheses () not balanced")),
                Some('|') => {
                    self.pattern.push('|');
                    self.intricate = true;
                    longest = Some(true);
                    None
                }
                Some(first) => self.piece(first, chars, depth)?,
            };
            self.intricate |= depth > 0 && piece.zip(longest).is_some_and(|(a, b)| a != b);
            longest = longest.or(piece);
        }
    }

    fn skip_blanks(&self, chars: &mut Chars) {
        if !self.flags.expanded || self.flags.literal {
            return;
        }
        loop {
            *chars = chars.as_str().trim_start_matches(is_space).chars();
            if !eat(chars, "#") {
                break;
            }
            chars.find(|&c| c == '\n');
        }
    }

    /// Translates an atom and its quantifier, and gives their preference.
    fn piece(&mut self, first: char, chars: &mut Chars, depth: usize) -> Result<Option<bool>> {
        let mut longest = None;
        match first {
            _ if is_quantifier(first, chars.as_str()) => {
                return Err(invalid("quantifier operand invalid"));
            }
            '(' if ["?=", "?!", "?<=", "?<!"].iter().any(|start| eat(chars, start)) => {
                return Err(Error::unsupported("look-around in a regular expression"));
            }
            '(' => {
                self.pattern += if eat(chars, "?:") { "(?:" } else { "(" };
                longest = self.alternatives(chars, depth + 1)?;
                self.pattern.push(')');
            }
            '^' | '$' => {
                self.pattern.push(first);
                return Ok(None);
            }
            '.' => self.pattern.push(first),
            '[' => self.bracket(chars)?,
            '\\' => match escape(chars)? {
                Escape::Char(c) => self.class(&[(c, c)], "", false),
                Escape::Class(text) | Escape::Assertion(text) => self.pattern += text,
            },
            c => self.class(&[(c, c)], "", false),
        }
        self.skip_blanks(chars);
        let mut ahead = chars.clone();
        if let Some(next) = ahead.next().filter(|&next| is_quantifier(next, ahead.as_str())) {
            *chars = ahead;
            self.intricate |= first == '(';
            longest = self.quantifier(next, chars)?.or(longest);
        }
        Ok(longest)
    }

    /// An exact count has no preference of its own.
    fn quantifier(&mut self, first: char, chars: &mut Chars) -> Result<Option<bool>> {
        self.pattern.push(first);
        let mut is_exact = false;
        if first == '{' {
            let (bounds, rest) =
                chars.as_str().split_once('}').ok_or_else(|| invalid("braces not balanced"))?;
            if bounds.split_terminator(',').any(|bound| bound.parse::<u8>().is_err()) {
                return Err(invalid("invalid repetition count(s)"));
            }
            self.pattern.extend([bounds, "}"]);
            (*chars, is_exact) = (rest.chars(), !bounds.contains(','));
        }
        let lazy = eat(chars, "?");
        self.pattern.extend(lazy.then_some('?'));
        Ok((!is_exact).then_some(!lazy))
    }

    fn bracket(&mut self, chars: &mut Chars) -> Result<()> {
        let unbalanced = || invalid("brackets [] not balanced");
        let member = |chars: &mut Chars| match chars.next().ok_or_else(unbalanced)? {
            '\\' => escape(chars),
            c => Ok(Escape::Char(c)),
        };
        let negated = eat(chars, "^");
        let (mut ranges, mut classes) = (Vec::new(), String::new());
        while ranges.is_empty() && classes.is_empty() || !eat(chars, "]") {
            if eat(chars, "[.") || eat(chars, "[=") {
                return Err(Error::unsupported("a collating element in a regular expression"));
            }
            if eat(chars, "[:") {
                const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
                let (name, rest) = chars.as_str().split_once(":]").ok_or_else(unbalanced)?;
                if !NAMES.split(' ').any(|known| known == name) {
                    return Err(invalid("invalid character class"));
                }
                let folds = self.flags.ignore_case && matches!(name, "lower" | "upper");
                classes.extend(["[:", if folds { "alpha" } else { name }, ":]"]);
                *chars = rest.chars();
                continue;
            }
            match member(chars)? {
                Escape::Char(first) if !chars.as_str().starts_with("-]") && eat(chars, "-") => {
                    match member(chars)? {
                        Escape::Char(last) if first <= last => ranges.push((first, last)),
                        _ => return Err(invalid("invalid character range")),
                    }
                }
                Escape::Char(c) => ranges.push((c, c)),
                Escape::Class(class) => classes += class,
                Escape::Assertion(_) => return Err(invalid("invalid escape \\ sequence")),
            }
        }
        self.class(&ranges, &classes, negated);
        Ok(())
    }

    /// Case is folded here, because the engine would also fold letters outside ASCII.
    fn class(&mut self, ranges: &[(char, char)], classes: &str, negated: bool) {
        self.pattern.extend([if negated { "[^" } else { "[" }, classes]);
        if negated && self.flags.dot_stops {
            self.pattern += "\\n";
        }
        for &(first, last) in ranges {
            self.pattern += &format!("{}-{}", first.escape_unicode(), last.escape_unicode());
            if self.flags.ignore_case {
                let letters = (first..=last.min('z')).filter(char::is_ascii_alphabetic);
                self.pattern.extend(letters.map(|letter| char::from(letter as u8 ^ 0x20)));
            }
        }
        self.pattern.push(']');
    }
}

fn escape(chars: &mut Chars) -> Result<Escape> {
    let unknown = || invalid("invalid escape \\ sequence");
    Ok(match chars.next().ok_or_else(unknown)? {
        'd' => Escape::Class("[[:digit:]]"),
        's' => Escape::Class("[[:space:]]"),
        'w' => Escape::Class("[[:word:]]"),
        'D' => Escape::Class("[[:^digit:]]"),
        'S' => Escape::Class("[[:^space:]]"),
        'W' => Escape::Class("[[:^word:]]"),
        'A' => Escape::Assertion(r"\A"),
        'Z' => Escape::Assertion(r"\z"),
        'm' => Escape::Assertion(r"(?-u:\b{start})"),
        'M' => Escape::Assertion(r"(?-u:\b{end})"),
        'y' => Escape::Assertion(r"(?-u:\b)"),
        'Y' => Escape::Assertion(r"(?-u:\B)"),
        'a' => Escape::Char('\x07'),
        'b' => Escape::Char('\x08'),
        'B' => Escape::Char('\\'),
        'e' => Escape::Char('\x1B'),
        'f' => Escape::Char('\x0C'),
        'n' => Escape::Char('\n'),
        'r' => Escape::Char('\r'),
        't' => Escape::Char('\t'),
        'v' => Escape::Char('\x0B'),
        kind @ ('x' | 'u' | 'U') => {
            let available = split_while(chars.as_str(), u8::is_ascii_hexdigit).0.len();
            let width = if kind == 'x' {
                available
            } else if kind == 'u' {
                4
            } else {
                8
            };
            let (digits, rest) = chars.as_str().split_at_checked(width).ok_or_else(unknown)?;
            *chars = rest.chars();
            Escape::Char(
                u32::from_str_radix(digits, 16)
                    .ok()
                    .and_then(char::from_u32)
                    .ok_or_else(unknown)?,
            )
        }
        '0'..='9' | 'c' => {
            return Err(Error::unsupported(
                "a back reference, octal or control escape in a regular expression",
            ));
        }
        c if c.is_ascii_alphabetic() => return Err(unknown()),
        c => Escape::Char(c),
    })
}

/// The regular expression for a `SIMILAR TO` pattern.
pub fn from_similar(pattern: &str, escape: &str) -> Result<String> {
    const SEPARATORS: [&str; 2] = ["){1,1}?(", "){1,1}(?:"];
    let escape = escape_character(escape)?;
    let mut separators = SEPARATORS.iter();
    let mut regex = String::from("^(?:");
    let mut in_bracket = false;
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            _ if Some(c) == escape => match chars.next() {
                Some('"') if !in_bracket => {
                    regex += separators.next().ok_or_else(|| {
                        error!(
                            INVALID_USE_OF_ESCAPE_CHARACTER,
                            "SQL regular expression may not contain more than two escape-double-quote separators"
                        )
                    })?;
                }
                escaped => regex.extend(escaped.into_iter().flat_map(|c| ['\\', c])),
            },
            '\\' => regex += "\\\\",
            _ if in_bracket || c == '[' => {
                regex.push(c);
                in_bracket = c != ']';
            }
            '%' => regex += ".*",
            '_' => regex.push('.'),
            '(' => regex += "(?:",
            '.' | '^' | '$' => regex.extend(['\\', c]),
            _ => regex.push(c),
        }
    }
    Ok(regex + ")$")
}

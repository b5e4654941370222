//! The templates through which `to_char` writes numbers and `to_number` reads them.

use std::iter::repeat_n;

use crate::scalar::numeric::Rounding;
use crate::scalar::text::{ordinal_suffix, roman, split_sign};
use crate::{Error, Numeric, Result};

const MAX_PLACES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Nine,
    Zero,
    Point,
    Separator,
    /// `S` and `PR`, which are written next to the digits.
    AnchoredSign,
    Brackets,
    /// `MI`, `PL` and `SG`, which are written where they stand.
    Sign {
        minus: bool,
        plus: bool,
    },
    Currency,
    Ordinal {
        upper: bool,
    },
    Roman {
        upper: bool,
    },
    Literal(char),
}

pub struct NumberTemplate {
    parts: Vec<Part>,
    /// `FM`: no padding.
    compact: bool,
}

/// The keyword at the start of a template, in either case, and its length.
fn keyword(text: &str) -> Result<Option<(Option<Part>, usize)>> {
    let upper = text.starts_with(|c: char| c.is_ascii_uppercase());
    let keywords = [
        ("9", Some(Part::Nine)),
        ("0", Some(Part::Zero)),
        (".", Some(Part::Point)),
        ("d", Some(Part::Point)),
        (",", Some(Part::Separator)),
        ("g", Some(Part::Separator)),
        ("sg", Some(Part::Sign { minus: true, plus: true })),
        ("mi", Some(Part::Sign { minus: true, plus: false })),
        ("pl", Some(Part::Sign { minus: false, plus: true })),
        ("pr", Some(Part::Brackets)),
        ("l", Some(Part::Currency)),
        ("th", Some(Part::Ordinal { upper })),
        ("rn", Some(Part::Roman { upper })),
        ("s", Some(Part::AnchoredSign)),
        ("fm", None),
    ];
    let starts =
        |word: &str| text.starts_with(word) || text.starts_with(&word.to_ascii_uppercase());
    if let Some(word) = ["b", "c", "eeee", "sp", "v"].into_iter().find(|word| starts(word)) {
        return Err(Error::unsupported(format_args!("the number pattern {}", &text[..word.len()])));
    }
    Ok(keywords.into_iter().find(|(word, _)| starts(word)).map(|(word, part)| (part, word.len())))
}

fn is_digit(part: &Part) -> bool {
    matches!(part, Part::Nine | Part::Zero)
}

impl NumberTemplate {
    pub fn new(source: &str) -> Result<NumberTemplate> {
        let mut template = NumberTemplate { parts: Vec::new(), compact: false };
        let (mut text, mut quoted) = (source, false);
        while !text.is_empty() {
            if !quoted && let Some((part, len)) = keyword(text)? {
                template.compact |= part.is_none();
                template.parts.extend(part);
                text = &text[len..];
                continue;
            }
            let mut chars = text.chars();
            match chars.next() {
                Some('"') => quoted = !quoted,
                Some('\\') if text.len() > 1 && (quoted || text[1..].starts_with('"')) => {
                    template.parts.extend(chars.next().map(Part::Literal));
                }
                literal => template.parts.extend(literal.map(Part::Literal)),
            }
            text = chars.as_str();
        }
        if !template.is_usual() {
            return Err(Error::unsupported(format_args!("the number template \"{source}\"")));
        }
        Ok(template)
    }

    /// Whether it has one kind of sign, outside its digits, and at most one point, before a digit.
    fn is_usual(&self) -> bool {
        let parts = &self.parts;
        let is_sign =
            |part: &&Part| matches!(part, Part::AnchoredSign | Part::Brackets | Part::Sign { .. });
        let is_place = |part: &Part| is_digit(part) || *part == Part::Point;
        let (Some(first), Some(last)) =
            (parts.iter().position(is_place), parts.iter().rposition(is_place))
        else {
            return matches!(parts[..], [Part::Roman { .. }])
                || parts.iter().all(|part| matches!(part, Part::Literal(_)));
        };
        last - first < MAX_PLACES
            && is_digit(&parts[last])
            && parts.iter().filter(is_sign).count() <= 1
            && !parts[first..last].iter().any(|part| is_sign(&part))
            && !parts[..first].contains(&Part::Brackets)
            && !parts.iter().any(|part| matches!(part, Part::Roman { .. }))
            && !self
                .fraction()
                .iter()
                .skip(1)
                .any(|part| matches!(part, Part::Point | Part::Separator))
    }

    /// The parts from the point on.
    fn fraction(&self) -> &[Part] {
        &self.parts[self.parts.iter().take_while(|&&part| part != Part::Point).count()..]
    }

    /// The numbers of digits before and after the point.
    fn places(&self) -> (usize, usize) {
        let digits = |parts: &[Part]| parts.iter().filter(|part| is_digit(part)).count();
        (digits(&self.parts) - digits(self.fraction()), digits(self.fraction()))
    }

    pub fn exact(&self, number: &Numeric) -> Result<String> {
        let rounded = number.round(self.places().1 as i32, Rounding::Nearest)?;
        if rounded.is_finite() { Ok(self.write(&rounded.to_string())) } else { Err(not_finite()) }
    }

    pub fn inexact(&self, number: f64, reliable_digits: usize) -> Result<String> {
        if !number.is_finite() {
            return Err(not_finite());
        }
        let scale = self.places().1;
        if scale > reliable_digits.saturating_sub(format!("{:.0}", number.abs()).len()) {
            return Err(Error::unsupported("a template with more digits than its float has"));
        }
        Ok(self.write(&format!("{number:.scale$}")))
    }

    /// What is written just before the first digit and just after the last.
    fn anchored_signs(&self, negative: bool) -> (&'static str, &'static str) {
        let (sign, blank) = (if negative { "-" } else { "+" }, if self.compact { "" } else { " " });
        let mut has_digits = false;
        for part in &self.parts {
            match part {
                Part::AnchoredSign if has_digits => return ("", sign),
                Part::AnchoredSign => return (sign, ""),
                Part::Brackets => return if negative { ("<", ">") } else { (blank, blank) },
                Part::Sign { minus: true, .. } => return ("", ""),
                _ => has_digits |= is_digit(part),
            }
        }
        (if negative { sign } else { blank }, "")
    }

    /// Lays out a number that already has the template's scale.
    fn write(&self, number: &str) -> String {
        let (negative, digits) = split_sign(number);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let (places, scale) = self.places();
        let fits = whole.len() <= places;
        let overflow = "#".repeat(places.max(scale));
        let (whole, fraction) =
            if fits { (whole, fraction) } else { (&overflow[..places], &overflow[..scale]) };
        let zeros = self.fraction().iter().filter(|part| is_digit(part)).zip(1..);
        let required =
            zeros.filter(|(part, _)| **part == Part::Zero).last().map_or(0, |(_, at)| at);
        let kept =
            if self.compact { fraction.trim_end_matches('0').len().max(required) } else { scale };
        // A lone zero before a fraction is written only where the template has a 0.
        let whole = if whole == "0" && kept > 0 { "" } else { whole };

        let mut digits = repeat_n(None, places - whole.len())
            .chain(whole.chars().chain(fraction[..kept].chars()).map(Some));
        let blank = (!self.compact).then_some(' ');
        let (before, after) = self.anchored_signs(negative);
        let (mut out, mut started, mut remaining) = (String::new(), false, places + scale);
        for &part in &self.parts {
            let place = match part {
                Part::Nine | Part::Zero => {
                    remaining -= 1;
                    digits
                        .next()
                        .and_then(|digit| digit.or((started || part == Part::Zero).then_some('0')))
                }
                Part::Point => Some('.'),
                Part::Separator => started.then_some(','),
                _ => {
                    out += &self.ornament(part, number, fits);
                    continue;
                }
            };
            if place.is_some() && !std::mem::replace(&mut started, true) {
                out += before;
            }
            out.extend(place.or(blank));
            out += if remaining == 0 && is_digit(&part) { after } else { "" };
        }
        out
    }

    /// What a part that holds no digit adds.
    fn ornament(&self, part: Part, number: &str, fits: bool) -> String {
        let negative = number.starts_with('-');
        let in_case = |text: &str, upper| {
            if upper { text.to_ascii_uppercase() } else { text.to_ascii_lowercase() }
        };
        match part {
            Part::Sign { minus: true, .. } if negative => "-".into(),
            Part::Sign { plus: true, .. } if !negative => "+".into(),
            Part::Sign { .. } if !self.compact => " ".into(),
            // The locale `C` has no currency symbol.
            Part::Currency => " ".into(),
            Part::Ordinal { upper } if fits && !negative && self.fraction().is_empty() => {
                let last_two = number[number.len().saturating_sub(2)..].parse().unwrap_or(0);
                in_case(ordinal_suffix(last_two), upper)
            }
            Part::Roman { upper } => {
                let numeral = number
                    .parse()
                    .ok()
                    .filter(|n| (1..4000).contains(n))
                    .map_or("#".repeat(15), roman);
                format!("{:>1$}", in_case(&numeral, upper), if self.compact { 0 } else { 15 })
            }
            Part::Literal(c) => c.into(),
            _ => String::new(),
        }
    }

    /// Reads a number. Each part of the template takes about one character, whatever that is.
    pub fn read(&self, input: &str) -> Result<Numeric> {
        let (places, scale) = self.places();
        let has = |test: fn(&Part) -> bool| self.parts.iter().any(test);
        let is_sign = |c: &char| matches!(c, '-' | '+');
        let is_decoration = |c: &char| !c.is_ascii_digit() && !".,+-".contains(*c);
        let mut chars = input.chars().peekable();
        let (mut sign, mut digits) = (None, String::new());
        for part in &self.parts {
            match *part {
                Part::Nine | Part::Zero | Part::Point => {
                    chars.next_if_eq(&' ');
                    if sign.is_none() && is_digit(part) && matches!(&*digits, "" | ".") {
                        sign = chars.next_if(|c| {
                            is_sign(c) || *c == '<' && has(|part| *part == Part::Brackets)
                        });
                    }
                    let decimals = digits.split_once('.').map(|(_, decimals)| decimals.len());
                    let next = chars.next();
                    let taken = next.filter(|&c| match decimals {
                        Some(count) => c.is_ascii_digit() && count < scale,
                        None => c.is_ascii_digit() || c == '.' && scale > 0,
                    });
                    digits.extend(taken);
                    if sign.is_none() && !matches!(&*digits, "" | ".") {
                        sign = match taken {
                            Some(_) => chars
                                .next_if(|c| is_sign(c) && has(|part| *part == Part::AnchoredSign)),
                            None => next.filter(|c| {
                                is_sign(c) && has(|part| matches!(part, Part::Sign { .. }))
                            }),
                        };
                    }
                }
                Part::Separator if self.compact => {}
                Part::Separator => _ = chars.next_if_eq(&','),
                Part::Sign { minus, plus } => {
                    match chars.next_if(|&c| minus && c == '-' || plus && c == '+') {
                        None => _ = chars.next_if(is_decoration),
                        found => sign = found,
                    }
                }
                Part::Currency => _ = chars.next_if(is_decoration),
                Part::Literal(_) => _ = chars.next(),
                Part::AnchoredSign | Part::Brackets => {}
                Part::Ordinal { .. } | Part::Roman { .. } => {
                    return Err(Error::unsupported("reading an ordinal or a Roman numeral"));
                }
            }
        }
        let sign = if matches!(sign, Some('-' | '<')) { "-" } else { " " };
        let number: Numeric = format!("{sign}{digits}").parse()?;
        number.fit(places as i32 + number.scale(), number.scale())
    }
}

fn not_finite() -> Error {
    Error::unsupported("to_char of NaN or infinity")
}

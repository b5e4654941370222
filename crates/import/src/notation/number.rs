//! Numbers, with either decimal mark, and perhaps with their digits in groups.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::split_digits;
use crate::Decimal;

/// A telephone number with its country code has at least this many digits.
const TELEPHONE_DIGITS: usize = 7;

#[derive(Clone, Copy, Debug, Default)]
pub struct Number<'a> {
    negative: bool,
    /// The digits before the decimal mark, with what separates their groups; or a word such as `NaN`.
    whole: &'a str,
    fraction: Option<&'a str>,
    exponent: Option<&'a str>,
    /// It is more likely a name or a code, unless it stands among numbers: `Nan`, `(2)`, `1E5`.
    pub is_doubtful: bool,
    /// Something would be lost in a number: its leading zeros, or the plus of a telephone number.
    pub is_code: bool,
}

/// The text with plain digits, blanks and signs in place of wide and typographic ones.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_variant = |c| matches!(c, '\u{A0}' | '\u{2009}' | '\u{202F}' | '’' | '−' | '＋'..='９');
    if text.is_ascii() || !text.chars().all(|c| c.is_ascii() || is_variant(c)) {
        return text.into();
    }
    text.nfkc().collect::<String>().replace('−', "-").replace('’', "'").into()
}

/// Whether it is a number with either decimal mark.
pub fn is_number(text: &str) -> bool {
    let text = plain(text);
    [Decimal::Point, Decimal::Comma]
        .into_iter()
        .any(|decimal| Number::read(&text, decimal).is_some_and(|n| !n.is_doubtful))
}

/// Whether it is like `61.5 kg`, `12%` or `$5`.
pub fn is_measure(text: &str) -> bool {
    let is_symbol = |c| "$€£¥% ".contains(c);
    let worded = text
        .rsplit_once(' ')
        .filter(|(_, unit)| unit.len() <= 4 && unit.starts_with(char::is_alphabetic));
    let number = worded.map_or(text, |(number, _)| number).trim_matches(is_symbol);
    number.len() < text.len() && number.ends_with(|c: char| c.is_ascii_digit()) && is_number(number)
}

impl<'a> Number<'a> {
    /// Reads [`plain`] text.
    pub fn read(text: &'a str, decimal: Decimal) -> Option<Number<'a>> {
        let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        let accounting = bracketed.or(text.strip_suffix('-'));
        let unsigned = accounting.or(text.strip_prefix(['-', '+'])).unwrap_or(text);
        let negative = accounting.is_some() || text.starts_with('-');
        if ["nan", "inf", "infinity"].iter().any(|word| unsigned.eq_ignore_ascii_case(word)) {
            let is_valid = unsigned.len() == text.len() || !unsigned.starts_with(['n', 'N']);
            return is_valid.then(|| Number {
                negative,
                whole: unsigned,
                is_doubtful: true,
                ..Number::default()
            });
        }
        let (mark, other_mark) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
        let (whole, rest) = split_groups(unsigned, other_mark)?;
        let (fraction, rest) = rest
            .strip_prefix(mark)
            .map(split_digits)
            .map_or((None, rest), |(digits, rest)| (Some(digits), rest));
        let exponent = rest.strip_prefix(['e', 'E']);
        let is_complete =
            rest.is_empty() || exponent.is_some_and(|exponent| exponent.parse::<i16>().is_ok());
        if !is_complete || fraction.unwrap_or(whole).is_empty() {
            return None;
        }
        let is_bare = fraction.is_none()
            && !exponent.is_some_and(|exponent| exponent.starts_with(['+', '-']));
        Some(Number {
            negative,
            whole,
            fraction,
            exponent,
            is_doubtful: is_bare && (accounting.is_some() || exponent.is_some()),
            is_code: whole.len() > 1 && whole.starts_with('0')
                || is_bare && text.starts_with('+') && whole.len() >= TELEPHONE_DIGITS,
        })
    }

    pub fn has_fraction(&self) -> bool {
        self.fraction.is_some()
    }

    /// Whether it is a `bigint`, perhaps with the `.0` that data frames add to one.
    pub fn is_integer(&self) -> bool {
        let fits = || self.digits().collect::<String>().parse::<i64>().is_ok();
        matches!((self.fraction, self.exponent), (None | Some("0"), None))
            && !self.whole.starts_with(char::is_alphabetic)
            && (self.whole.len() < 19 || fits())
    }

    fn digits(&self) -> impl Iterator<Item = char> {
        self.whole.chars().filter(char::is_ascii_alphanumeric)
    }

    /// Writes it as SQL does. For an integer column, a fraction of only zeros is left off.
    pub fn write(&self, as_integer: bool, out: &mut String) {
        out.extend(self.negative.then_some('-').into_iter().chain(self.digits()));
        let is_needless = |digits: &&str| {
            as_integer && !self.whole.is_empty() && digits.bytes().all(|digit| digit == b'0')
        };
        if let Some(fraction) = self.fraction.filter(|digits| !is_needless(digits)) {
            out.extend([".", fraction]);
        }
        if let Some(exponent) = self.exponent {
            out.extend(["e", exponent]);
        }
    }
}

/// Splits after digits that may be in groups of three or, as in India, of two and a last of three.
fn split_groups(text: &str, mark: char) -> Option<(&str, &str)> {
    let (first, mut rest) = split_digits(text);
    let Some(separator) = rest.chars().next().filter(|&c| c == mark || c == ' ' || c == '\'')
    else {
        return Some((first, rest));
    };
    let mut last = first;
    while let Some(after) = rest.strip_prefix(separator) {
        (last, rest) = split_digits(after);
        if last.len() != 3 && (last.len(), separator) != (2, ',') {
            return None;
        }
    }
    let is_grouped = (1..=3).contains(&first.len()) && !first.starts_with('0') && last.len() == 3;
    is_grouped.then(|| text.split_at(text.len() - rest.len()))
}

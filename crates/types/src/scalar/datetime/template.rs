//! The templates of `to_char`, `to_date` and `to_timestamp`, and output through them.

use super::calendar::{DAY_NAMES, MONTH_NAMES};
use super::{Date, FIRST_DAY, HOUR, MINUTE, SECOND, TimeZone, write_offset};
use crate::scalar::text::written;
use crate::{Error, Result};

/// Longer patterns come before those that they start with.
const PATTERNS: &str = "A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 \
    HH12 HH IDDD ID IW IYYY IYY IY I J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ \
    TM US WW W Y,YYY YYYY YYY YY Y";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Upper,
    Lower,
    Capitalized,
}

impl Case {
    fn of(spelling: &str, pattern: &str) -> Option<Case> {
        let is_name = matches!(pattern, "DAY" | "DY" | "MONTH" | "MON");
        let cases = [Case::Upper, Case::Lower, Case::Capitalized];
        cases[..2 + usize::from(is_name)]
            .iter()
            .copied()
            .find(|case| case.apply(pattern) == spelling)
    }

    fn apply(self, text: &str) -> String {
        match self {
            Case::Upper => text.to_ascii_uppercase(),
            Case::Lower => text.to_ascii_lowercase(),
            Case::Capitalized => text[..1].to_ascii_uppercase() + &text[1..].to_ascii_lowercase(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    /// In upper case.
    pub pattern: &'static str,
    case: Case,
    /// After `FM`: no padding.
    pub compact: bool,
    /// Before `TH`.
    pub ordinal: Option<bool>,
}

#[derive(Clone, Copy)]
pub(super) enum Part {
    Field(Field),
    Literal(char),
}

pub struct Template(pub(super) Vec<Part>);

pub(super) fn refuse(pattern: &str) -> Error {
    Error::unsupported(format_args!("the template pattern {pattern} in this use"))
}

impl Template {
    pub fn new(mut text: &str) -> Template {
        let mut parts = Vec::new();
        let mut quoted = false;
        while !text.is_empty() {
            let unprefixed =
                text.strip_prefix("FM").or(text.strip_prefix("fm")).filter(|_| !quoted);
            text = unprefixed.unwrap_or(text);
            let mut patterns = PATTERNS.split(' ').filter(|_| !quoted);
            if let Some((pattern, case)) =
                patterns.find_map(|p| Some((p, Case::of(text.get(..p.len())?, p)?)))
            {
                text = &text[pattern.len()..];
                let ordinal =
                    matches!(text.get(..2), Some("TH" | "th")).then(|| text.starts_with('T'));
                text = &text[if ordinal.is_some() { 2 } else { 0 }..];
                parts.push(Part::Field(Field {
                    pattern,
                    case,
                    compact: unprefixed.is_some(),
                    ordinal,
                }));
                continue;
            }
            let mut chars = text.chars();
            match chars.next() {
                Some('"') => quoted = !quoted,
                Some('\\') if text.len() > 1 && (quoted || text[1..].starts_with('"')) => {
                    parts.extend(chars.next().map(Part::Literal));
                }
                literal => parts.extend(literal.map(Part::Literal)),
            }
            text = chars.as_str();
        }
        Template(parts)
    }

    /// Writes a finite timestamp, which is read in `zone` if it has one.
    pub fn format_timestamp(&self, value: i64, zone: Option<&TimeZone>) -> Result<String> {
        let offset = zone.map_or(0, |zone| zone.offset_at(value));
        let (date, time) = Date::split(value + offset);
        self.format(|field| {
            let of_zone = || match field.pattern {
                "TZ" => Some(
                    field
                        .case
                        .apply(&zone.map(|zone| zone.abbreviation(value)).unwrap_or_default()),
                ),
                "TZH" => Some(written(|out| write_offset(offset, out))[..3].to_owned()),
                "TZM" => Some(format!("{:02}", offset.abs() % HOUR / MINUTE)),
                "OF" if !field.compact => {
                    Some(written(|out| write_offset(offset - offset % MINUTE, out)))
                }
                _ => None,
            };
            field.of_clock(time).or_else(|| field.of_date(date)).or_else(of_zone)
        })
    }

    /// Writes the days and the time of an interval.
    pub fn format_duration(&self, days: i64, micros: i64) -> Result<String> {
        self.format(|field| match field.pattern {
            _ if days < 0 || micros < 0 => None,
            "DD" => Some(field.number(days, 2)),
            _ => field.of_clock(micros),
        })
    }

    fn format(&self, write: impl Fn(Field) -> Option<String>) -> Result<String> {
        let part = |part: &Part| match *part {
            Part::Literal(c) => Ok(c.to_string()),
            Part::Field(field) => write(field).ok_or_else(|| refuse(field.pattern)),
        };
        self.0.iter().map(part).collect()
    }
}

impl Field {
    fn number(self, value: i64, width: usize) -> String {
        let suffix = match (value % 100, value % 10) {
            _ if self.ordinal.is_none() => "",
            (11..=13, _) | (_, 0 | 4..) => "th",
            (_, 1) => "st",
            (_, 2) => "nd",
            _ => "rd",
        };
        let case = if self.ordinal == Some(true) { Case::Upper } else { Case::Lower };
        format!("{value:00$}{1}", if self.compact { 0 } else { width }, case.apply(suffix))
    }

    fn name(self, name: &str) -> String {
        match self.pattern {
            "MON" | "DY" => self.case.apply(&name[..3]),
            _ => format!(
                "{:1$}",
                self.case.apply(name),
                if self.compact { 0 } else { "September".len() }
            ),
        }
    }

    /// One of two abbreviations, with dots if the pattern has them.
    fn either(self, [first, second]: [&str; 2], is_second: bool) -> String {
        let dotted = self.case.apply(if is_second { second } else { first });
        if self.pattern.contains('.') { dotted } else { dotted.replace('.', "") }
    }

    fn of_clock(self, time: i64) -> Option<String> {
        let fraction = |digits: u32| {
            Field { compact: false, ..self }
                .number(time % SECOND / 10i64.pow(6 - digits), digits as usize)
        };
        Some(match self.pattern {
            "HH24" => self.number(time / HOUR, 2),
            "HH12" | "HH" => self.number((time / HOUR + 11) % 12 + 1, 2),
            "MI" => self.number(time % HOUR / MINUTE, 2),
            "SS" => self.number(time % MINUTE / SECOND, 2),
            "SSSS" | "SSSSS" => self.number(time / SECOND, 0),
            "MS" => fraction(3),
            "US" => fraction(6),
            "AM" | "PM" | "A.M." | "P.M." => self.either(["A.M.", "P.M."], time / HOUR % 24 >= 12),
            "FX" => String::new(),
            pattern => fraction(pattern.strip_prefix("FF")?.parse().ok()?),
        })
    }

    fn of_date(self, date: Date) -> Option<String> {
        let year = |date: Date| match self.pattern.len() {
            4 => self.number(date.era_year().abs(), 4),
            digits => self.number(date.era_year().abs() % 10i64.pow(digits as u32), digits),
        };
        Some(match self.pattern {
            "YYYY" | "YYY" | "YY" | "Y" => year(date),
            "IYYY" | "IYY" | "IY" | "I" => year(date.iso_thursday()),
            "AD" | "BC" | "A.D." | "B.C." => self.either(["A.D.", "B.C."], date.year <= 0),
            "Q" => self.number((date.month + 2) / 3, 1),
            "MM" => self.number(date.month, 2),
            "MONTH" | "MON" => self.name(MONTH_NAMES[date.month as usize - 1]),
            "DAY" | "DY" => self.name(DAY_NAMES[date.iso_weekday() as usize % 7]),
            "DDD" => self.number(date.day_of_year(), 3),
            "IDDD" => self.number(7 * (date.iso_week() - 1) + date.iso_weekday(), 3),
            "DD" => self.number(date.day, 2),
            "D" => self.number(date.iso_weekday() % 7 + 1, 1),
            "ID" => self.number(date.iso_weekday(), 1),
            "W" => self.number((date.day + 6) / 7, 1),
            "WW" => self.number((date.day_of_year() + 6) / 7, 2),
            "IW" => self.number(date.iso_week(), 2),
            "J" => self.number(date.days() - FIRST_DAY, 0),
            _ => return None,
        })
    }
}

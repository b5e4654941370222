//! The templates of `to_char`, `to_date` and `to_timestamp`, and output through them.

use super::calendar::{DAY_NAMES, MONTH_NAMES};
use super::{Date, FIRST_DAY, HOUR, Interval, MINUTE, SECOND, TimeZone, write_offset};
use crate::scalar::text::{ordinal_suffix, roman, written};
use crate::{Error, Result};

/// Longer patterns come before those that they start with.
const PATTERNS: &str = "A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 \
    HH12 HH IDDD ID IW IYYY IYY IY I J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ \
    US WW W Y,YYY YYYY YYY YY Y";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Upper,
    Lower,
    Capitalized,
}

fn is_name(pattern: &str) -> bool {
    matches!(pattern, "DAY" | "DY" | "MONTH" | "MON")
}

impl Case {
    fn of(spelling: &str, pattern: &str) -> Option<Case> {
        let cases = [Case::Upper, Case::Lower, Case::Capitalized];
        cases[..2 + usize::from(is_name(pattern))]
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
            let prefix = ["FM", "fm", "TM", "tm"]
                .into_iter()
                .find(|prefix| !quoted && text.starts_with(prefix));
            text = &text[prefix.map_or(0, str::len)..];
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
                    // `TM` asks for names in the locale's language, which is English, and unpadded.
                    compact: prefix
                        .is_some_and(|prefix| prefix.starts_with(['F', 'f']) || is_name(pattern)),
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

    pub fn format_interval(&self, interval: Interval) -> Result<String> {
        let (months, days, _) = interval.parts();
        self.format(|field| match field.pattern {
            "YYYY" => Some(field.signed(months / 12, 4)),
            "YY" => Some(field.signed(months / 12 % 100, 2)),
            "MM" => Some(field.signed(months % 12, 2)),
            "DDD" => Some(field.number(30 * months + days, 3)),
            "DD" => Some(field.number(days, 2)),
            _ => field.of_clock(interval.micros),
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
        let suffix = self.ordinal.map_or("", |_| ordinal_suffix(value));
        let case = if self.ordinal == Some(true) { Case::Upper } else { Case::Lower };
        format!("{value:00$}{1}", if self.compact { 0 } else { width }, case.apply(suffix))
    }

    /// A number whose minus sign does not count toward its width.
    fn signed(self, value: i64, width: usize) -> String {
        self.number(value, width + usize::from(value < 0))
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
            "HH24" => self.signed(time / HOUR, 2),
            "HH12" | "HH" => match time / HOUR % 12 {
                0 => self.number(12, 2 + usize::from(time <= -HOUR)),
                hour => self.signed(hour, 2),
            },
            "MI" => self.signed(time % HOUR / MINUTE, 2),
            "SS" => self.signed(time % MINUTE / SECOND, 2),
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
            "Y,YYY" => {
                let year = date.era_year().abs();
                format!(
                    "{},{}",
                    year / 1000,
                    Field { compact: false, ..self }.number(year % 1000, 3)
                )
            }
            "CC" => self.signed((date.era_year().abs() + 99) / 100 * date.era_year().signum(), 2),
            "RM" => format!(
                "{:1$}",
                self.case.apply(&roman(date.month as usize)),
                if self.compact { 0 } else { 4 }
            ),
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

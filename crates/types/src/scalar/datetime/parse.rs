//! Date, time and timestamp input, with `DateStyle` at its default of month before day.

use super::tokens::{self, Parsed, Refusal, Token, digits, fraction_micros, split_fraction};
use super::{
    DAY, Date, FIRST_DAY, HOUR, MINUTE, SECOND, TimeZone, UNIX_EPOCH, ZonedTime, in_range, infinity,
};
use crate::scalar::text::split_while;
use crate::{Context, Result, Type};

pub fn parse(ty: Type, input: &str, context: &Context) -> Result<i64> {
    let lower = input.to_ascii_lowercase();
    let value = read(ty, &lower, context).map_err(|refusal| refusal.explain(ty, input))?;
    value.ok_or_else(|| error!(DATETIME_FIELD_OVERFLOW, "{}: \"{input}\"", super::out_of_range(ty)))
}

/// Gives `None` for a value outside the type's range.
fn read(ty: Type, text: &str, context: &Context) -> Parsed<Option<i64>> {
    let tokens = tokens::tokenize(text)?;
    let time_only = matches!(ty, Type::Time | Type::Timetz);
    match tokens[..] {
        _ if time_only => {}
        [Token::Word("infinity")] => return Ok(Some(infinity(ty, false))),
        [Token::Signed(true, "infinity")] => return Ok(Some(infinity(ty, true))),
        [Token::Word("epoch")] if ty == Type::Date => return Ok(Some(UNIX_EPOCH / DAY)),
        [Token::Word("epoch")] => return Ok(Some(UNIX_EPOCH)),
        _ => {}
    }
    let mut fields = Fields { time_only, ..Fields::default() };
    let mut previous = None;
    for token in tokens {
        fields.take(token, previous, context)?;
        previous = Some(token);
    }
    if let Some(Token::Word("t" | "j")) = previous {
        return Err(Refusal::Syntax);
    }
    let time = fields.time_of_day()?;
    if time_only {
        fields.clock.ok_or(Refusal::Syntax)?;
        let midnight = if fields.has_date_part() { fields.date()?.at(0) } else { None };
        let zoned = match (&fields.zone, midnight) {
            (Some(Zone::Named(zone)), None) if !zone.is_fixed() => return Err(Refusal::Syntax),
            _ if ty == Type::Time => return Ok(Some(time)),
            (Some(Zone::Named(zone)), _) => ZonedTime::on_day(midnight.unwrap_or(0), time, zone),
            (Some(Zone::Offset(offset)), _) => ZonedTime { time, offset: *offset },
            (None, _) => {
                ZonedTime::on_day(midnight.unwrap_or(context.today()), time, &context.time_zone)
            }
        };
        return zoned.value().map(Some).map_err(Refusal::Other);
    }
    let date = fields.date()?;
    let value = match (ty, fields.zone) {
        (Type::Date, _) => Some(date.days()),
        (Type::Timestamp, _) => date.at(time),
        (_, Some(Zone::Offset(offset))) => date.at(time - offset),
        (_, Some(Zone::Named(zone))) => date.at(time).and_then(|local| zone.to_utc(local)),
        (_, None) => date.at(time).and_then(|local| context.time_zone.to_utc(local)),
    };
    Ok(value.filter(|&value| in_range(ty, value)))
}

enum Zone {
    Offset(i64),
    Named(TimeZone),
}

#[derive(Default)]
struct Fields {
    time_only: bool,
    year: Option<i64>,
    /// The year had at most two digits.
    short_year: bool,
    month: Option<i64>,
    month_is_named: bool,
    day: Option<i64>,
    day_of_year: Option<i64>,
    /// It is allowed once, and ignored.
    weekday: Option<()>,
    /// Hours, and microseconds after them.
    clock: Option<(i64, i64)>,
    afternoon: Option<bool>,
    before_christ: Option<bool>,
    zone: Option<Zone>,
}

/// Fills a field, which may be given only once.
fn set<T>(field: &mut Option<T>, value: T) -> Parsed<()> {
    field.replace(value).map_or(Ok(()), |_| Err(Refusal::Syntax))
}

fn small_number(text: &str) -> Parsed<i64> {
    Some(digits(text)?).filter(|&value| value <= i32::MAX.into()).ok_or(Refusal::FieldRange)
}

impl Fields {
    fn has_date_part(&self) -> bool {
        self.year.or(self.month).or(self.day).is_some()
    }

    fn has_date(&self) -> bool {
        self.year.and(self.month).and(self.day).is_some()
    }

    fn take(&mut self, token: Token, previous: Option<Token>, context: &Context) -> Parsed<()> {
        let past_date =
            self.month.and(self.day).is_some() || self.time_only && self.clock.is_some();
        match token {
            Token::Word(_) | Token::Signed(..) if previous == Some(Token::Word("t")) => {
                Err(Refusal::Syntax)
            }
            Token::Number(text) if previous == Some(Token::Word("j")) => {
                self.set_date(Date::from_days(FIRST_DAY + small_number(text)?))
            }
            _ if previous == Some(Token::Word("j")) => Err(Refusal::Syntax),
            Token::Time(text) => set(&mut self.clock, tokens::clock(text, false)?),
            Token::Signed(negative, text) => self.offset(negative, text),
            Token::Word(word) => self.word(word, context),
            Token::Joined(text) if past_date && text.as_bytes()[0].is_ascii_digit() => {
                let (time, offset) = text.split_once('-').ok_or(Refusal::Syntax)?;
                self.offset(true, offset)?;
                self.packed(time)
            }
            Token::Joined(name) if past_date => {
                set(&mut self.zone, Zone::Named(TimeZone::find(name).map_err(Refusal::Other)?))
            }
            Token::Joined(text) => self.joined_date(text),
            Token::Number(text) if self.time_only => self.packed(text),
            Token::Number(text) if text.contains('.') && !self.has_date_part() => {
                self.joined_date(text)
            }
            Token::Number(text) if text.contains('.') => self.packed(text),
            Token::Number(text)
                if text.len() >= 6 && !(self.has_date_part() && self.clock.is_some()) =>
            {
                self.packed(text)
            }
            Token::Number(text) => self.number(text),
        }
    }

    fn set_date(&mut self, date: Date) -> Parsed<()> {
        set(&mut self.year, date.era_year().abs())?;
        if date.year <= 0 {
            set(&mut self.before_christ, true)?;
        }
        set(&mut self.month, date.month)?;
        set(&mut self.day, date.day)
    }

    fn word(&mut self, word: &str, context: &Context) -> Parsed<()> {
        let now = || context.time_zone.to_local(context.transaction_time);
        match word {
            "today" | "tomorrow" | "yesterday" if self.time_only => Err(Refusal::Syntax),
            "t" if self.has_date() == self.time_only => Err(Refusal::Syntax),
            "t" | "j" | "at" | "on" => Ok(()),
            "am" | "pm" => set(&mut self.afternoon, word == "pm"),
            "ad" | "bc" => set(&mut self.before_christ, word == "bc"),
            "allballs" => set(&mut self.clock, (0, 0)).and(set(&mut self.zone, Zone::Offset(0))),
            "today" => self.set_date(Date::split(now()).0),
            "tomorrow" => self.set_date(Date::split(now() + DAY).0),
            "yesterday" => self.set_date(Date::split(now() - DAY).0),
            "now" => {
                let (date, time) = Date::split(now());
                self.set_date(date)?;
                set(&mut self.zone, Zone::Offset(now() - context.transaction_time))?;
                set(&mut self.clock, (time / HOUR, time % HOUR))
            }
            _ if tokens::is_weekday(word) && !self.time_only => set(&mut self.weekday, ()),
            _ => match tokens::month(word) {
                Some(month) => self.named_month(month),
                None => {
                    set(&mut self.zone, Zone::Named(TimeZone::find(word).or(Err(Refusal::Syntax))?))
                }
            },
        }
    }

    fn named_month(&mut self, month: i64) -> Parsed<()> {
        // The number that was taken for the month was the day.
        if !self.month_is_named && self.day.is_none() {
            self.day = self.month.take_if(|day| (1..=31).contains(day));
        }
        self.month_is_named = true;
        set(&mut self.month, month)
    }

    fn offset(&mut self, negative: bool, text: &str) -> Parsed<()> {
        let mut parts = text.splitn(3, ':').map(digits);
        let mut next = || parts.next().unwrap_or(Ok(0));
        let (hours, minutes, seconds) = match next()? {
            packed if text.len() > 2 && !text.contains(':') => (packed / 100, packed % 100, 0),
            hours => (hours, next()?, next()?),
        };
        if hours > 15 || minutes > 59 || seconds > 59 {
            return Err(Refusal::OffsetRange);
        }
        let offset = hours * HOUR + minutes * MINUTE + seconds * SECOND;
        set(&mut self.zone, Zone::Offset(if negative { -offset } else { offset }))
    }

    fn joined_date(&mut self, text: &str) -> Parsed<()> {
        // Only a zone may come before such a date.
        let is_first = !self.has_date_part()
            && self.clock.is_none()
            && self.afternoon.or(self.before_christ).is_none()
            && self.weekday.is_none();
        let parts =
            || text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
        let is_number = |part: &&str| part.as_bytes()[0].is_ascii_digit();
        for name in parts().filter(|part| !is_number(part)) {
            self.named_month(tokens::month(name).ok_or(Refusal::Syntax)?)?;
        }
        for number in parts().filter(is_number) {
            if self.has_date() {
                return Err(Refusal::Syntax);
            }
            self.number(number)?;
        }
        if self.has_date() && is_first { Ok(()) } else { Err(Refusal::Syntax) }
    }

    /// Decides what a lone number is from the fields already seen.
    fn number(&mut self, text: &str) -> Parsed<()> {
        let value = small_number(text)?;
        let long = text.len() >= 3;
        match (self.year, self.month, self.day) {
            (Some(_), None, None) if text.len() == 3 && (1..=366).contains(&value) => {
                (self.month, self.day, self.day_of_year) = (Some(1), Some(1), Some(value));
            }
            (None, None, None) if long => self.year = Some(value),
            (None, Some(_), None) if long && self.month_is_named => self.year = Some(value),
            (None, None, _) | (Some(_), None, None) => self.month = Some(value),
            (Some(day), Some(_), None) if long && self.month_is_named && self.short_year => {
                (self.year, self.short_year, self.day) = (Some(value), false, Some(day));
            }
            (_, Some(_), None) => self.day = Some(value),
            (None, Some(_), Some(_)) => (self.year, self.short_year) = (Some(value), !long),
            (Some(_), Some(_), Some(_)) => self.packed(text)?,
            (Some(_), None, Some(_)) => return Err(Refusal::Syntax),
        }
        Ok(())
    }

    /// Reads `yyyymmdd`, `hhmmss` or `hhmm`.
    fn packed(&mut self, text: &str) -> Parsed<()> {
        let (whole, fraction) = split_fraction(text)?;
        let value = digits(split_while(whole, u8::is_ascii_digit).0)?;
        let pairs = |value: i64| (value / 10_000, value / 100 % 100, value % 100);
        if whole == text && whole.len() >= 6 && !self.has_date() && !self.time_only {
            let (year, month, day) = pairs(value);
            self.short_year = whole.len() == 6;
            set(&mut self.year, year.min(i32::MAX.into()))?;
            return set(&mut self.month, month).and(set(&mut self.day, day));
        }
        let (hours, minutes, seconds) = match whole.len() {
            6 => pairs(value),
            4 => pairs(value * 100),
            _ => return Err(Refusal::Syntax),
        };
        if minutes > 59 || seconds > 60 {
            return Err(Refusal::FieldRange);
        }
        set(
            &mut self.clock,
            (hours, minutes * MINUTE + seconds * SECOND + fraction_micros(fraction)),
        )
    }

    fn time_of_day(&self) -> Parsed<i64> {
        let (hours, rest) = self.clock.unwrap_or_default();
        let hours = match self.afternoon {
            Some(afternoon) if hours <= 12 => hours % 12 + 12 * i64::from(afternoon),
            None if hours <= 24 => hours,
            _ => return Err(Refusal::FieldRange),
        };
        Some(hours * HOUR + rest).filter(|&time| time <= DAY).ok_or(Refusal::FieldRange)
    }

    fn date(&self) -> Parsed<Date> {
        let outside =
            |field: Option<i64>, last| field.is_some_and(|value| !(1..=last).contains(&value));
        if outside(self.month, 12) || outside(self.day, 31) {
            return Err(Refusal::FieldRange);
        }
        let (Some(year), Some(month), Some(day)) = (self.year, self.month, self.day) else {
            return Err(Refusal::Syntax);
        };
        let year = match year {
            1.. if self.before_christ == Some(true) => 1 - year,
            _ if self.short_year && self.before_christ != Some(true) => {
                year + if year < 70 { 2000 } else { 1900 }
            }
            1.. => year,
            _ => return Err(Refusal::FieldRange),
        };
        let date = Some(Date { year, month, day }).filter(|date| date.is_valid());
        let date = date.ok_or(Refusal::FieldRange)?;
        Ok(self.day_of_year.map_or(date, |day| Date::from_days(date.days() + day - 1)))
    }
}

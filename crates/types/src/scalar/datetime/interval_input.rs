//! Interval input: PostgreSQL's own forms, the SQL standard's, and ISO 8601 durations.

use super::interval::MONTH_DAYS;
use super::tokens::{self, Parsed, Refusal, Token, digits, split_fraction};
use super::{DAY, HOUR, Interval, IntervalFields, Unit};
use crate::scalar::text::split_while;
use crate::{Result, Type};

impl Interval {
    /// A number without a unit counts the last of `fields`.
    pub(crate) fn parse(input: &str, fields: IntervalFields) -> Result<Interval> {
        let sum = match input.strip_prefix('P') {
            Some(duration) => read_iso(duration),
            None => read_fields(&input.to_ascii_lowercase(), fields),
        };
        let sum = sum.map_err(|refusal| refusal.explain(Type::Interval, input))?;
        Interval::new(
            i64::from(sum.years) * 12 + i64::from(sum.months),
            sum.days.into(),
            sum.micros.into(),
        )
    }
}

#[derive(Default)]
struct Sum {
    years: i32,
    months: i32,
    days: i32,
    micros: i64,
}

fn add<T: Copy + Into<i128> + TryFrom<i128>>(total: &mut T, count: i64, each: i64) -> Parsed<()> {
    let sum = (*total).into() + i128::from(count) * i128::from(each);
    *total = sum.try_into().or(Err(Refusal::IntervalRange))?;
    Ok(())
}

impl Sum {
    fn add(&mut self, unit: Unit, negative: bool, (whole, fraction): (&str, f64)) -> Parsed<()> {
        let sign = if negative { -1 } else { 1 };
        let (whole, fraction) = (digits(whole)? * sign, fraction * sign as f64);
        match (unit, unit.months(), unit.micros()) {
            (Unit::Quarter, ..) => Err(Refusal::Syntax),
            (Unit::Month, ..) => {
                add(&mut self.months, whole, 1)?;
                self.add_days(fraction * MONTH_DAYS as f64)
            }
            (_, Some(months), _) => {
                add(&mut self.years, whole, months / 12)?;
                add(&mut self.months, (fraction * months as f64).round_ties_even() as i64, 1)
            }
            (Unit::Day | Unit::Week, ..) => {
                let days = if unit == Unit::Week { 7 } else { 1 };
                add(&mut self.days, whole, days)?;
                self.add_days(fraction * days as f64)
            }
            (_, _, Some(micros)) => {
                add(&mut self.micros, whole, micros)?;
                self.add_micros(fraction * micros as f64)
            }
            _ => Err(Refusal::Syntax),
        }
    }

    fn add_days(&mut self, days: f64) -> Parsed<()> {
        add(&mut self.days, days as i64, 1)?;
        self.add_micros(days.fract() * DAY as f64)
    }

    fn add_micros(&mut self, micros: f64) -> Parsed<()> {
        add(&mut self.micros, (micros.trunc() + micros.fract().round_ties_even()) as i64, 1)
    }

    fn add_clock(&mut self, negative: bool, text: &str, minutes_first: bool) -> Parsed<()> {
        // PostgreSQL would drop the time that a fraction of a day has added.
        if self.micros != 0 {
            return Err(Refusal::Syntax);
        }
        let (hours, rest) = tokens::clock(text, minutes_first)?;
        let sign = if negative { -1 } else { 1 };
        add(&mut self.micros, hours, sign * HOUR)?;
        add(&mut self.micros, rest, sign)
    }
}

/// Reads from the right, since a unit follows its number.
fn read_fields(text: &str, fields: IntervalFields) -> Parsed<Sum> {
    let mut sum = Sum::default();
    let mut unit = fields.last();
    let mut ago = false;
    let mut seen = Vec::new();
    let mut once = |units: &[Unit]| {
        let repeated = units.iter().any(|unit| seen.contains(unit));
        seen.extend_from_slice(units);
        if repeated { Err(Refusal::Syntax) } else { Ok(()) }
    };
    for token in tokens::tokenize(text)?.into_iter().rev() {
        let (negative, text) = match token {
            Token::Word("ago") => {
                // A number cannot come just before it.
                (ago, unit) = (true, Unit::Epoch);
                continue;
            }
            Token::Word(word) => {
                unit = Unit::find(word).ok_or(Refusal::Syntax)?;
                continue;
            }
            Token::Signed(negative, text) => (negative, text),
            Token::Number(text) | Token::Time(text) | Token::Joined(text) => (false, text),
        };
        if text.contains(':') {
            sum.add_clock(
                negative,
                text,
                fields.0 == IntervalFields::MINUTE | IntervalFields::SECOND,
            )?;
            once(&[Unit::Hour, Unit::Minute, Unit::Second, Unit::Millisecond, Unit::Microsecond])?;
            unit = Unit::Day;
        } else if let Some((years, months)) = text.split_once('-') {
            let months =
                Some(digits(months)?).filter(|&months| months < 12).ok_or(Refusal::FieldRange)?;
            let sign = if negative { -1 } else { 1 };
            add(&mut sum.months, digits(years)?, 12 * sign)?;
            add(&mut sum.months, months, sign)?;
            unit = Unit::Month;
            once(&[unit])?;
        } else {
            let number = split_fraction(text)?;
            sum.add(unit, negative, number)?;
            once(&[unit])?;
            if unit == Unit::Second && number.1 != 0.0 {
                once(&[Unit::Millisecond, Unit::Microsecond])?;
            }
            if unit == Unit::Hour {
                unit = Unit::Day;
            }
        }
    }
    if seen.is_empty() {
        return Err(Refusal::Syntax);
    }
    if !ago {
        return Ok(sum);
    }
    let mut negated = Sum::default();
    add(&mut negated.years, sum.years.into(), -1)?;
    add(&mut negated.months, sum.months.into(), -1)?;
    add(&mut negated.days, sum.days.into(), -1)?;
    add(&mut negated.micros, sum.micros, -1)?;
    Ok(negated)
}

/// Reads what follows the `P` of `P1Y2M3DT4H5M6S` or `P0001-02-03T04:05:06`.
fn read_iso(text: &str) -> Parsed<Sum> {
    use Unit::*;
    if text.is_empty() {
        return Err(Refusal::Syntax);
    }
    let (date, time) = text.split_once('T').unwrap_or((text, ""));
    let mut sum = Sum::default();
    read_iso_half(&mut sum, date, '-', &[('Y', Year), ('M', Month), ('D', Day), ('W', Week)])?;
    read_iso_half(&mut sum, time, ':', &[('H', Hour), ('M', Minute), ('S', Second)])?;
    Ok(sum)
}

/// Here PostgreSQL takes the fraction from the whole number as a float, with its rounding.
fn iso_number(text: &str) -> Parsed<(&str, f64)> {
    Ok((split_fraction(text)?.0, text.parse::<f64>().or(Err(Refusal::Syntax))?.fract()))
}

fn read_iso_half(sum: &mut Sum, mut text: &str, joint: char, units: &[(char, Unit)]) -> Parsed<()> {
    if (text.contains(joint) || (1..=4).contains(&text.len()))
        && !text.contains(char::is_alphabetic)
    {
        let mut parts = text.splitn(3, joint).zip(units);
        return parts
            .try_for_each(|(number, &(_, unit))| sum.add(unit, false, iso_number(number)?));
    }
    while !text.is_empty() {
        let (negative, unsigned) =
            text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let (number, rest) = split_while(unsigned, |&byte| byte.is_ascii_digit() || byte == b'.');
        let unit = units.iter().find(|(letter, _)| rest.starts_with(*letter));
        sum.add(unit.ok_or(Refusal::Syntax)?.1, negative, iso_number(number)?)?;
        text = &rest[1..];
    }
    Ok(())
}

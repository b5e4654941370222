//! Sizes in bytes, as people write them.

use crate::function::registry::Registry;
use crate::scalar::numeric::Rounding;
use crate::scalar::text::trim_space;
use crate::{Numeric, Result, Type};

const UNITS: [&str; 6] = ["bytes", "kB", "MB", "GB", "TB", "PB"];

pub fn register(r: &mut Registry) {
    r.scalar("pg_size_pretty(int8) text", |c| c.map1(|bytes: i64| pretty(&bytes.into())));
    r.scalar("pg_size_pretty(numeric) text", |c| c.map1(pretty));
    r.scalar("pg_size_bytes(text) int8", |c| c.map1(parse));
}

fn unit(power: usize) -> Numeric {
    (1 << (10 * power)).into()
}

/// Uses the smallest unit in which the size rounds to less than 10,240.
fn pretty(bytes: &Numeric) -> Result<String> {
    let (mut size, mut power) = (bytes.clone(), 0);
    while size.abs()? >= 10_240.into() && power + 1 < UNITS.len() {
        power += 1;
        size = bytes.div_to(&unit(power), 0, Rounding::Nearest)?;
    }
    Ok(format!("{size} {}", UNITS[power]))
}

fn parse(input: &str) -> Result<i64> {
    let invalid = || error!(INVALID_PARAMETER_VALUE, "invalid size: \"{input}\"");
    let text = trim_space(input);
    let (number, name) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let power = UNITS.iter().position(|unit| name.is_empty() || unit.eq_ignore_ascii_case(name));
    let number = number.parse().ok().filter(Numeric::is_finite).ok_or_else(invalid)?;
    number.mul(&unit(power.ok_or_else(invalid)?))?.to_int(Type::Int8)
}

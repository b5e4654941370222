//! Sizes and durations as people write them.

use std::time::Duration;

const SIZE_UNITS: [&str; 5] = ["B", "kB", "MB", "GB", "TB"];

/// Reads `16MB` or `2GB`. Units are powers of 1024, as in PostgreSQL.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = SIZE_UNITS.iter().position(|known| known.eq_ignore_ascii_case(unit.trim_start()));
    let size = || number.parse::<u64>().ok()?.checked_mul(1 << (10 * power?));
    size().ok_or("write a whole number and a unit, such as 16MB or 2GB")
}

pub fn format_size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog(1024) as usize).min(SIZE_UNITS.len() - 1);
    format!("{:.1} {}", bytes as f64 / (1u64 << (10 * power)) as f64, SIZE_UNITS[power])
}

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let duration =
        text.parse::<jiff::SignedDuration>().ok().filter(|duration| duration.is_positive());
    duration
        .map(|duration| duration.unsigned_abs())
        .ok_or("write a positive number and a unit, such as 10ms or 2s")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_need_a_unit_and_must_fit() {
        assert_eq!(parse_size("16MB"), Ok(16 << 20));
        assert_eq!(parse_size("2 gb"), Ok(2 << 30));
        for wrong in ["", "16", "MB", "-1MB", "1.5GB", "99999999TB"] {
            assert!(parse_size(wrong).is_err(), "{wrong}");
        }
        assert_eq!(format_size(3 << 29), "1.5 GB");
    }

    #[test]
    fn durations_need_a_unit_and_must_be_positive() {
        assert_eq!(parse_duration("10ms"), Ok(Duration::from_millis(10)));
        assert_eq!(parse_duration("1.5s"), Ok(Duration::from_millis(1500)));
        for wrong in ["", "10", "0s", "-1s"] {
            assert!(parse_duration(wrong).is_err(), "{wrong}");
        }
    }
}

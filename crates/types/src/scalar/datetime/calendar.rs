//! The proleptic Gregorian calendar.

use super::DAY;

pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const DAY_NAMES: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The calendar, weekdays included, repeats every 400 years.
pub const CYCLE_DAYS: i64 = 146_097;
/// Counting years from March puts the leap day last. This is 2000-03-01, the start of a cycle.
const CYCLE_START: i64 = 60;

/// Year 0 is 1 BC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Date {
    /// From days since 2000-01-01.
    pub fn from_days(days: i64) -> Date {
        let days = days - CYCLE_START;
        let (cycle, day) = (days.div_euclid(CYCLE_DAYS), days.rem_euclid(CYCLE_DAYS));
        let year = (day - day / 1460 + day / 36_524 - day / (CYCLE_DAYS - 1)) / 365;
        let day = day - (365 * year + year / 4 - year / 100);
        let month = (5 * day + 2) / 153;
        Date {
            year: 2000 + 400 * cycle + year + i64::from(month >= 10),
            month: (month + 2) % 12 + 1,
            day: day - (153 * month + 2) / 5 + 1,
        }
    }

    pub fn days(self) -> i64 {
        let year = self.year - 2000 - i64::from(self.month <= 2);
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        CYCLE_START + 365 * year + leap_days + (153 * ((self.month + 9) % 12) + 2) / 5 + self.day
            - 1
    }

    /// The date of a timestamp, and its time of day.
    pub fn split(timestamp: i64) -> (Date, i64) {
        (Date::from_days(timestamp.div_euclid(DAY)), timestamp.rem_euclid(DAY))
    }

    /// The timestamp at this time of day, unless it overflows.
    pub fn at(self, time: i64) -> Option<i64> {
        self.days().checked_mul(DAY)?.checked_add(time)
    }

    pub fn new_year(year: i64) -> Date {
        Date { year, month: 1, day: 1 }
    }

    pub fn is_valid(self) -> bool {
        (1..=12).contains(&self.month) && (1..=self.days_in_month()).contains(&self.day)
    }

    pub fn days_in_month(self) -> i64 {
        match self.month {
            2 => {
                28 + i64::from(self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0))
            }
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }

    /// A day past the end of the new month becomes its last.
    pub fn add_months(self, months: i64) -> Date {
        let months = self.year * 12 + self.month - 1 + months;
        let date = Date { year: months.div_euclid(12), month: months.rem_euclid(12) + 1, ..self };
        Date { day: date.day.min(date.days_in_month()), ..date }
    }

    /// The year as people count it, in which 1 BC is -1.
    pub fn era_year(self) -> i64 {
        if self.year > 0 { self.year } else { self.year - 1 }
    }

    pub fn day_of_year(self) -> i64 {
        self.days() - Date::new_year(self.year).days() + 1
    }

    /// From 1 for Monday to 7 for Sunday.
    pub fn iso_weekday(self) -> i64 {
        (self.days() + 5).rem_euclid(7) + 1
    }

    /// The Thursday of this week, whose year is the week's ISO year.
    pub fn iso_thursday(self) -> Date {
        Date::from_days(self.days() + 4 - self.iso_weekday())
    }

    pub fn iso_week(self) -> i64 {
        (self.iso_thursday().day_of_year() + 6) / 7
    }
}

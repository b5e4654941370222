//! The scalar and set-returning functions and the operators, by subject.

mod arithmetic;
mod binary;
mod comparison;
mod datetime;
mod format;
mod like;
mod math;
mod regex;
mod regex_syntax;
mod series;
mod string;

use super::registry::Registry;
pub use format::quote_identifier;

pub fn register(r: &mut Registry) {
    arithmetic::register(r);
    binary::register(r);
    comparison::register(r);
    datetime::register(r);
    format::register(r);
    like::register(r);
    math::register(r);
    regex::register(r);
    series::register(r);
    string::register(r);
}

//! The scalar and set-returning functions and the operators, by subject.

mod arithmetic;
mod array;
mod binary;
mod catalog;
mod comparison;
mod datetime;
mod format;
mod json;
mod json_record;
mod jsonb;
mod like;
mod math;
mod network;
mod refused;
mod regex;
mod series;
mod string;
mod to_char;

use super::registry::Registry;
pub use format::quote_identifier;

pub fn register(r: &mut Registry) {
    arithmetic::register(r);
    array::register(r);
    binary::register(r);
    catalog::register(r);
    comparison::register(r);
    datetime::register(r);
    format::register(r);
    json::register(r);
    json_record::register(r);
    jsonb::register(r);
    like::register(r);
    math::register(r);
    network::register(r);
    regex::register(r);
    series::register(r);
    string::register(r);
    to_char::register(r);
    refused::register(r);
}

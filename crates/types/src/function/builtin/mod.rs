//! The scalar and set-returning functions and the operators, by subject.

mod arithmetic;
mod array;
mod assign;
mod binary;
mod catalog;
mod comparison;
mod datetime;
mod degrees;
mod format;
mod json;
mod json_record;
mod jsonb;
mod like;
mod math;
mod network;
mod number_template;
mod refused;
mod regex;
mod series;
mod size;
mod string;
mod to_char;
mod unicode;
mod zoned_time;

use super::registry::Registry;
pub use format::quote_identifier;

pub fn register(r: &mut Registry) {
    arithmetic::register(r);
    array::register(r);
    assign::register(r);
    binary::register(r);
    catalog::register(r);
    comparison::register(r);
    datetime::register(r);
    degrees::register(r);
    format::register(r);
    json::register(r);
    json_record::register(r);
    jsonb::register(r);
    like::register(r);
    math::register(r);
    network::register(r);
    regex::register(r);
    series::register(r);
    size::register(r);
    string::register(r);
    to_char::register(r);
    unicode::register(r);
    zoned_time::register(r);
    refused::register(r);
}

//! The scalar and set-returning functions and the operators, by subject.

mod arithmetic;
mod comparison;
mod datetime;
mod like;
mod series;

use super::registry::Registry;

pub fn register(r: &mut Registry) {
    arithmetic::register(r);
    comparison::register(r);
    datetime::register(r);
    like::register(r);
    series::register(r);
}

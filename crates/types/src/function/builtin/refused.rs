//! PostgreSQL's other overloads of names that we have. They take part in resolution, so that a
//! call which means one of them is refused instead of running another.

use crate::function::registry::Registry;

pub fn register(r: &mut Registry) {
    for signature in [
        "~~ !~~(bytea, bytea) bool",
        "like_escape btrim ltrim rtrim(bytea, bytea) bytea",
        "length(bytea, name) int4",
        "overlay(bytea, bytea, int4) bytea",
        "overlay(bytea, bytea, int4, int4) bytea",
        "@@ ~<~ ~<=~ ~>~ ~>=~(text, text) bool",
        "~<~ ~<=~ ~>~ ~>=~(bpchar, bpchar) bool",
        "gcd lcm(numeric, numeric) numeric",
        "width_bucket(float8, float8, float8, int4) int4",
        "width_bucket(anycompatible, anycompatiblearray) int4",
        "make_timestamptz(int4, int4, int4, int4, int4, float8, text) timestamptz",
        "timezone(text, time) time",
        "timezone(interval, time) time",
        "regexp_count(text, text, int4) int4",
        "regexp_count(text, text, int4, text) int4",
        "regexp_replace(text, text, text, int4) text",
        "regexp_replace(text, text, text, int4, int4) text",
        "regexp_replace(text, text, text, int4, int4, text) text",
        "array_position(anycompatiblearray, anycompatible, int4) int4",
    ] {
        r.refuse(signature);
    }
}

//! Where we knowingly differ from PostgreSQL 15.

/// Whether a difference is one of them. An outcome is a SQLSTATE, or a type and a value.
pub fn is_known(expression: &str, ours: &str, theirs: &str) -> bool {
    let has = |text| expression.contains(text);
    let both_fail = !ours.contains(' ') && !theirs.contains(' ');
    [
        // PostgreSQL overflows without noticing, or treats an infinity as a date.
        ours == "22008" && (has("\"make_interval\"") || has("\"age\"") && has("infinity")),
        has("\"right\"") && has("-2147483648"),
        // It rounds the quotient, which puts a value beside a bound in the wrong bucket.
        has("\"width_bucket\"")
            && ["12345678901234567890", "1701411834", "9223372036", "1e-40"].into_iter().any(has),
        // It does not look at the other arguments of an infinity.
        ours == "22023" && has("\"date_trunc\"") && has("infinity"),
        // The last digit comes from its C library, which does not round correctly.
        has("\"cbrt\"") || has("||/"),
        // It also has overloads for types that we lack.
        theirs == "42725"
            && ["\"age\"(NULL)", "\"trunc\"(NULL)", "&&", "@>", "<@", "?|"]
                .iter()
                .any(|call| has(call)),
        // The input is wrong in two ways, and we notice the other first.
        both_fail && (has("regexp_") || expression.ends_with("::\"time\"")),
        // A stated limit.
        ours == "54000" && (has("\"pow") || has(" ^ ")),
        // There is no array of arrays: it blames the type, and we the function.
        ours == "42883" && theirs == "42704",
        // It reads a year and month as 20:24 in zone -01, and refuses what version 17 accepts.
        expression == "'2024-01'::\"time\"" || has("'{{}}'"),
    ]
    .contains(&true)
}

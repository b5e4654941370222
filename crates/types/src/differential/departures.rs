//! Where we knowingly differ from PostgreSQL 15.

/// Whether a difference is one of them. An outcome is a SQLSTATE, or a type and a value.
pub fn is_known(expression: &str, ours: &str, theirs: &str) -> bool {
    let has = |text| expression.contains(text);
    let both_fail = !ours.contains(' ') && !theirs.contains(' ');
    let is_time = expression.ends_with("::\"time\"") || expression.ends_with("::\"timetz\"");
    [
        // PostgreSQL overflows without noticing, or treats an infinity as a date.
        ours == "22008" && (has("\"make_interval\"") || has("\"age\"") && has("infinity")),
        has("\"right\"") && has("-2147483648"),
        has("\"inet\" - '-9223372036854775808'")
            || (has("'RN'") || has("rn'")) && theirs == "22003",
        // It takes what it would not read back, or anything at all.
        ours == "22009" && has("\"timezone\"") || ours == "22P02" && has("xid\""),
        // These are meant for the catalogs' own lists, which are flat and have no NULLs.
        has("_pg_expandarray('{{") || has("pg_options_to_table") && theirs == "22004",
        // It cannot sort these, and does not take a vector for an array of its elements.
        theirs == "42883"
            && (has("xid") || has("aclitem"))
            && (has("least") || has("greatest") || has("WITHIN")),
        has("vector\"") && (has("array_fill") || has("array_agg") || has("percentile_disc")),
        has("percentile_disc(NULL) WITHIN GROUP (ORDER BY NULL::\"_"),
        // Its functions and roles have other OIDs, and it reads no number in a cast from a string.
        has("regproc") && expression.matches("::").count() == 2 && ours.contains(' '),
        theirs == "regrole <postgres>" || theirs == "42P01" && ours.starts_with("regclass"),
        // It runs its parser on the name of a type.
        ours == "42704" && theirs == "42601" && has("regtype"),
        // It makes a NUL of the empty `"char"`.
        expression.starts_with("''::\"char\"::\"bpchar\"("),
        // It rounds the quotient, which puts a value beside a bound in the wrong bucket.
        has("\"width_bucket\"")
            && ["12345678901234567890", "1701411834", "1.7e308", "9223372036", "1e-40"]
                .into_iter()
                .any(has),
        // It does not look at the other arguments of an infinity.
        ours == "22023" && has("\"date_trunc\"") && has("infinity"),
        // The last digit comes from its C library, which does not round correctly.
        has("\"cbrt\"") || has("||/"),
        // It also has overloads for types that we lack.
        theirs == "42725"
            && [
                "\"age\"(NULL)",
                "\"trunc\"(NULL)",
                "\"bit_count\"(NULL)",
                "_bit\"(NULL,",
                "&&",
                "@>",
                "<@",
                "?|",
            ]
            .iter()
            .any(|call| has(call)),
        // The input is wrong in two ways, and we notice the other first.
        both_fail && (has("regexp_") || has("array_fill") || has("make_timestamptz") || is_time),
        ours == "22004" && has("\"array_position\"") && theirs == "integer NULL",
        // A stated limit.
        ours == "54000" && (has("\"pow") || has(" ^ ")),
        // There is no array of arrays: it blames the type, and we the function.
        ours == "42883" && theirs == "42704",
        // It reads a year and month as 20:24 in zone -01, and refuses what version 17 accepts.
        is_time && has("'2024-01'") || has("'{{}}'"),
    ]
    .contains(&true)
}

//! Every line of `scripts/*.sql` must have the same outcome as on PostgreSQL: the same columns,
//! rows and count, or the same SQLSTATE. COPY data follows its line, up to `\.`.

use crate::harness::Pair;

fn check(script: &str) {
    let (mut pair, mut lines, mut differences) = (Pair::new(), script.lines(), Vec::new());
    while let Some(sql) = lines.find(|line| !line.is_empty() && !line.starts_with("--")) {
        let mut data = String::new();
        if sql.contains("FROM STDIN") {
            data.extend(
                lines.by_ref().take_while(|&line| line != "\\.").flat_map(|line| [line, "\n"]),
            );
        }
        differences.extend(pair.compare(sql, &data));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

macro_rules! scripts {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("scripts/", stringify!($name), ".sql")));
        }
    )*};
}

scripts! {
    alterations
    access
    arrays
    assignments
    changes
    copy
    cursors
    deferred
    definitions
    dependencies
    expressions
    foreign_keys
    groups
    guards
    pgbench
    printed_views
    printing
    queries
    rows
    schemas
    sequences
    sessions
    spilling
    subqueries
    system
    transactions
    types
    upserts
    views
    warehouse
    windows
    with
}

#[test]
fn a_difference_is_noticed() {
    let mut pair = Pair::new();
    assert!(pair.compare("SELECT current_user", "").is_some());
    assert!(pair.compare("SELECT point(1, 2)", "").is_some());
}

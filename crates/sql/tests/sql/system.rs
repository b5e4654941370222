//! The system catalog: what scripts cannot say.

use crate::harness::{Database, Pair};

#[test]
fn every_relation_can_be_read_and_has_the_columns_of_its_namesake() {
    let mut pair = Pair::new();
    let relations = pair.deadpan.run("SELECT oid::regclass FROM pg_class");
    assert!(relations.len() > 90);
    for relation in relations {
        pair.deadpan.run(&format!("SELECT * FROM {relation}"));
        let columns = format!(
            "SELECT attname, attnotnull FROM pg_attribute
             WHERE attrelid = '{relation}'::regclass AND attnum > 0 ORDER BY attnum"
        );
        assert_eq!(pair.compare(&columns, ""), None);
    }
}

/// Makes a view of each query in the scripts, and runs its printed definition.
#[test]
fn a_printed_view_means_what_its_query_meant() {
    let scripts = [
        include_str!("scripts/arrays.sql"),
        include_str!("scripts/expressions.sql"),
        include_str!("scripts/groups.sql"),
        include_str!("scripts/queries.sql"),
        include_str!("scripts/rows.sql"),
        include_str!("scripts/subqueries.sql"),
        include_str!("scripts/windows.sql"),
        include_str!("scripts/with.sql"),
    ];
    let (mut views, mut differences) = (0, Vec::new());
    for script in scripts {
        let database = Database::new();
        let mut client = database.connect();
        for sql in script.lines().filter(|line| !line.contains("random")) {
            let Ok(answer) = client.run_with(sql, "") else { continue };
            let names: Vec<_> = (0..answer.columns.len()).map(|at| format!("c{at}")).collect();
            let create = format!("CREATE VIEW shown ({}) AS {sql}", names.join(", "));
            if client.run_with(&create, "").is_err() {
                continue;
            }
            views += 1;
            let sorted = |mut rows: Vec<String>| {
                rows.sort();
                rows
            };
            let expected = Ok(sorted(client.run("TABLE shown")));
            for pretty in [false, true] {
                let printed =
                    client.run_with(&format!("SELECT pg_get_viewdef('shown', {pretty})"), "");
                let printed = printed.map(|printed| printed.rows.concat());
                let rows = printed.clone().and_then(|printed| client.run_with(&printed, ""));
                let rows =
                    rows.map(|answer| sorted(answer.rows)).map_err(|error| error.to_string());
                if rows != expected {
                    differences.push(format!("{sql}\n{printed:?}\n{:?}\n", rows.err()));
                }
            }
            client.run("DROP VIEW shown");
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(views > 200, "{views}");
}

#[test]
fn large_definitions_print_or_fail_quickly() {
    let database = Database::new();
    let mut client = database.connect();
    client.run("CREATE TABLE t (n int, ok bool)");
    let list: Vec<_> = (0..10_000).map(|n| n.to_string()).collect();
    let doubling =
        (0..60).fold("ok".into(), |inner, _| format!("({inner}) BETWEEN false AND true"));
    for (name, condition) in [
        ("long", format!("n IN ({})", list.join(", "))),
        ("deep", format!("n{} > 0", " + n".repeat(240))),
        ("doubling", doubling),
    ] {
        client.run(&format!("ALTER TABLE t ADD CONSTRAINT {name} CHECK ({condition})"));
    }
    let print = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname";
    assert!(client.run(&format!("{print} = 'long'"))[0].ends_with("9998, 9999])))"));
    assert_eq!(client.run(&format!("{print} = 'deep'"))[0].matches('+').count(), 240);
    assert_eq!(client.fail(&format!("{print} = 'doubling'")), "54000");
}

#[test]
fn a_missing_system_relation_is_unsupported() {
    let database = Database::new();
    let mut client = database.connect();
    assert_eq!(client.fail("TABLE pg_stat_bgwriter"), "0A000");
    assert_eq!(client.fail("TABLE information_schema.sql_features"), "0A000");
    assert_eq!(client.fail("TABLE sql_features"), "42P01");
    assert_eq!(client.fail("DELETE FROM pg_class"), "42501");
}

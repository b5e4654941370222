use deadpan_import::{DateOrder, Decimal};
use deadpan_types::Type;

use crate::support::{Case, loads, refuses};

/// A file with these values, which `;` separates, in the column `v`.
fn file(values: &str) -> String {
    values.split(';').fold("k\tv\n".into(), |file, value| format!("{file}x\t{value}\n"))
}

#[track_caller]
fn check(case: &Case, values: &str, ty: &str, expected: &str) {
    let sent = case.loads(file(values));
    let loaded: Vec<_> = sent.rows.iter().map(|row| &row[2..]).collect();
    assert_eq!((&sent.definition()["k text, v ".len()..], &*loaded.join(";")), (ty, expected));
}

#[test]
fn notations_are_read() {
    for (values, ty, expected) in [
        ("1;-2;+3;−4;(5);6-", "bigint", "1;-2;3;-4;-5;-6"),
        ("1;9223372036854775808", "numeric", "1;9223372036854775808"),
        ("1.50;.5;6.15E+01;NaN;-inf", "numeric", "1.50;.5;6.15e+01;NaN;-inf"),
        ("1.234;5.678", "numeric", "1.234;5.678"),
        ("1,234.5;1,234;12,34,567", "numeric", "1234.5;1234;1234567"),
        ("1.234,5;1.234;0,125", "numeric", "1234.5;1234;0.125"),
        ("1 234;1\u{202F}234\u{202F}567;1’234", "bigint", "1234;1234567;1234"),
        ("True;FALSE", "boolean", "True;FALSE"),
        ("31/01/2024;1/2/2024", "date", "2024-01-31;2024-02-01"),
        ("01/31/2024;1/2/2024", "date", "2024-01-31;2024-01-02"),
        (
            "31.01.2024;2024/2/1;5 Sept 2024;March 3, 2024",
            "date",
            "2024-01-31;2024-02-01;2024-09-05;2024-03-03",
        ),
        ("1/1/2024;2/2/2024", "date", "2024-01-01;2024-02-02"),
        (
            "1/31/2024 12:05 AM;2024-01-31",
            "timestamp without time zone",
            "2024-01-31 00:05;2024-01-31",
        ),
        (
            "2024-01-31T09:15:00.5+0530;2024-01-31 09:15 UTC",
            "timestamp with time zone",
            "2024-01-31 09:15:00.5+0530;2024-01-31 09:15+00",
        ),
    ] {
        check(&Case::default(), values, ty, expected);
    }
}

#[test]
fn what_a_type_would_change_stays_text() {
    for values in [
        "12;007",
        "+4930123456;+12025550100",
        "1E5;2E10",
        "Nan;Inf",
        "123 456 789;987 654 321",
        "192.168.100.200;172.160.100.100",
        "1.2.10;1.3.11",
        "1/2/24;13/2/24",
        "1234-56-78;9876-54-32",
        "2024-01-31 09:15;2024-01-31 09:15Z",
        "yes;no",
    ] {
        check(&Case::default(), values, "text", values);
    }
}

#[test]
fn a_late_stray_value_makes_text_and_a_note() {
    let values = "1;".repeat(50_000) + "n/a";
    let sent = loads(file(&values));
    assert_eq!(sent.definition(), "k text, v text");
    assert!(sent.notes.contains("\"n/a\" on line 50002") && sent.notes.contains("--null"));
    check(&Case::with(|o| o.null = vec!["n/a".into()]), "1;n/a", "bigint", "1;-");
    check(&Case::with(|o| o.text = vec!["V".into()]), "1/2/2024", "text", "1/2/2024");
    assert!(loads(file("5 kg;6.5 kg")).notes.contains("has a unit"));
    assert!(loads("k,due date\nx,45322\n").notes.contains("spreadsheet's date"));
}

#[test]
fn ambiguous_values_need_an_option() {
    refuses(file("1/1/2024;01/02/2024"), &["line 3, column v", "--date-order"]);
    refuses(file("13/1/2024;1/13/2024"), &["line 3, column v", "on line 2"]);
    let day_first = Case::with(|o| o.date_order = Some(DateOrder::DayFirst));
    check(&day_first, "01/02/2024", "date", "2024-02-01");
    day_first.refuses(file("1/13/2024"), &["line 2", "--date-order"]);

    refuses(file("7;1,234"), &["line 3, column v", "--decimal"]);
    refuses("k;v\nx;1.234\n", &["--decimal"]);
    refuses(file("1.5;2,5"), &["line 3", "another decimal mark"]);
    check(&Case::with(|o| o.decimal = Some(Decimal::Comma)), "1,234", "numeric", "1.234");
    check(&Case::with(|o| o.decimal = Some(Decimal::Point)), "1,234", "bigint", "1234");
    assert_eq!(loads("a;b\n1,5;1.234\n").rows, ["1.5|1234"]);
}

#[test]
fn an_existing_column_decides_how_values_are_read() {
    let into = |ty| Case::default().into_table(&[("k", Type::Text), ("v", ty)]);
    assert_eq!(into(Type::Text).loads(file("01/02/2024;1,50")).rows, ["x|01/02/2024", "x|1,50"]);
    assert_eq!(into(Type::Int4).loads(file("007;12.00")).rows, ["x|007", "x|12"]);
    assert_eq!(
        into(Type::Int4.array_of()).loads(file("[1, null];{2}")).rows,
        ["x|{\"1\",NULL}", "x|{2}"]
    );
    into(Type::Date).refuses(file("01/02/2024"), &["--date-order"]);
    into(Type::Date).refuses(file("01/02/24"), &["line 2, column v", "century"]);
    into(Type::Date).refuses(file("01 02 2024"), &["known form"]);
    into(Type::Date).refuses(file("2024-01-31 09:15"), &["time of day"]);
    into(Type::Timestamp).refuses(file("2024-01-31 09:15+01"), &["offset"]);
}

use deadpan_types::Type;

use crate::support::{Case, loads, refuses};

const FIRST: &str =
    r#"{"Id": 1, "code": "007", "day": "2024-01-31", "more": {"a": "}"}, "note": ""}"#;
const SECOND: &str = r#"{"more": "x", "Id": 2, "day": null, "size": 1.250, "code": "12"}"#;

#[test]
fn objects_load_however_they_are_laid_out() {
    for file in [
        format!("{FIRST}\n{SECOND}\n"),
        format!("\u{FEFF}// Exported\r\n{FIRST}\r\n\r\n{SECOND}"),
        format!("[{FIRST},{SECOND}]"),
        format!("[\n{FIRST},\n{}\n]\n", SECOND.replace(", ", ",\n  ")),
    ] {
        let sent = loads(file);
        assert_eq!(
            sent.definition(),
            "id bigint, code text, day date, more jsonb, note text, size numeric"
        );
        assert_eq!(sent.rows, [r#"1|007|2024-01-31|{"a": "}"}||-"#, r#"2|12|-|"x"|-|1.250"#]);
    }
}

#[test]
fn a_bad_object_is_named_by_line() {
    for bad in [r#"{"a": 1,}"#, r#"{"a": "x}"#, r#"{"a": 1"#, "17", r#"{"a": 1, "a": 2}"#] {
        refuses(format!("{FIRST}\n\n{bad}\n{SECOND}\n"), &["line 3"]);
    }
    refuses(format!("[{FIRST},\n"), &["ends within its array"]);
    let skipping = Case::with(|o| o.skip_lines = vec![2]);
    assert_eq!(skipping.loads(format!("{FIRST}\n{{oops\n{SECOND}")).rows.len(), 2);
}

#[test]
fn strings_and_arrays_go_into_typed_columns() {
    let case = Case::default().into_table(&[("n", Type::Numeric), ("tags", Type::Text.array_of())]);
    let sent =
        case.loads("{\"n\": \"1,5\", \"tags\": [\"a b\", null]}\n{\"n\": 1.234}\n{\"n\": \"\"}");
    assert_eq!(sent.rows, ["1.5|{\"a b\",NULL}", "1.234|-", "-|-"]);
}

use deadpan_import::{Encoding, Header, Totals};

use crate::support::{Case, loads, refuses};

const CLEAN: &str = "part_id,code,label,made,mass_kg\n\
    1,007,Écrou à ailettes,2021-03-25,1.5\n\
    2,120,\"Bolt; 3\"\", long\nzinc\",2022-11-02,\n\
    3,031,Größe € 5,2023-01-09,12\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn a_clean_file_gets_types_and_keeps_its_values() {
    let sent = loads(CLEAN);
    assert_eq!(
        sent.definition(),
        "part_id bigint, code text, label text, made date, mass_kg numeric"
    );
    let rows = [
        "1|007|Écrou à ailettes|2021-03-25|1.5",
        "2|120|Bolt; 3\", long\\nzinc|2022-11-02|-",
        "3|031|Größe € 5|2023-01-09|12",
    ];
    assert_eq!(sent.rows, rows);
    assert_eq!(sent.notes, "");
}

#[test]
fn files_as_people_save_them_load_as_the_clean_one_does() {
    let separated = |by: &str| CLEAN.replace(',', by).replace(&format!("{by} long"), ", long");
    let marked = format!("\u{FEFF}{CLEAN}");
    let texts = [
        marked.clone(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        separated("\t"),
        separated("|"),
        separated(" , "),
        separated(";").replace("1.5", "1,5"),
        format!("sep=;\n{}", separated(";")),
        format!("Parts, by mass\n\n{CLEAN}"),
        format!("Parts,,,,\n,,,,\n{CLEAN},,,,\n\n"),
        format!("Printed,2024-01-31\n# Source: stores\n{CLEAN}"),
        format!("Names,,,Facts,Facts\n{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        CLEAN.replace("\n3,", "\n  \n,,,,\n\u{FEFF}part_id,code,label,made,mass_kg\n3,"),
        CLEAN.replace('\n', ",\n").replace("long,", "long"),
        CLEAN.replace("part_id", " Part Id").replace("mass_kg", "MASS (kg)"),
        CLEAN.replace('É', "E\u{301}"),
        CLEAN.replace("\n1,", "\n1.0,").replace("1.5", "１．５"),
    ];
    let encoded = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        encoding_rs::WINDOWS_1252.encode(CLEAN).0.into(),
    ];
    let clean = loads(CLEAN);
    for variant in texts.into_iter().map(String::into_bytes).chain(encoded) {
        let sent = loads(&variant);
        assert_eq!(
            (&sent.statements, &sent.rows),
            (&clean.statements, &clean.rows),
            "{}",
            variant.escape_ascii()
        );
    }
}

#[test]
fn a_bad_row_is_named_by_line_and_column() {
    refuses(CLEAN.replace(",12\n", "\n"), &["line 5, column mass_kg", "4 fields instead of 5"]);
    refuses(CLEAN.replace("1.5", "1,5"), &["line 2, column 6", "6 fields instead of 5"]);
    refuses(CLEAN.replace("2023-01-09", "2023-02-30"), &["line 5, column made", "not a day"]);
    refuses(CLEAN.replace("€", "\0"), &["line 5, column label", "NUL"]);
    refuses(
        [CLEAN.as_bytes(), b"4,1,\xFF,2020-01-01,1\n"].concat(),
        &["line 6", "not valid UTF-8"],
    );
}

#[test]
fn a_quote_that_is_not_closed_swallows_no_rows() {
    refuses("a,b\n1,x\n2,\"y\n3,z\n", &["line 3, column 2", "quote"]);
    refuses("a,b\n1,x\n2,\"y\n3,\"z\"\n", &["line 3, column 2", "quote"]);
    assert_eq!(
        loads("a,b\n1,5\" nail\n2,\"Yes\" she said\n3,\" \"\n").rows,
        ["1|5\" nail", "2|\"Yes\" she said", "3| "]
    );
}

#[test]
fn rows_that_may_not_be_data_need_a_decision() {
    let totalled = "item,cost\nnut,1\nbolt,2\nTotal,3\n";
    refuses(totalled, &["line 4", "--totals"]);
    assert_eq!(Case::with(|o| o.totals = Some(Totals::Skip)).loads(totalled).rows.len(), 2);
    assert_eq!(Case::with(|o| o.totals = Some(Totals::Keep)).loads(totalled).rows.len(), 3);
    assert_eq!(loads("item,cost\nTotal,3\nnut,1\n").rows, ["Total|3", "nut|1"]);

    let with_units = "item,mass\n,kg\nnut,1\nbolt,2\n";
    refuses(with_units, &["line 2, column mass", "--skip-line 2"]);
    assert_eq!(Case::with(|o| o.skip_lines = vec![2]).loads(with_units).rows, ["nut|1", "bolt|2"]);
}

#[test]
fn data_is_not_taken_for_a_header() {
    let bare = "nut,1\nbolt,2\n";
    refuses(bare, &["line 1", "--no-header"]);
    let sent = Case::with(|o| o.header = Header::Absent).loads(bare);
    assert_eq!((sent.definition(), sent.rows.len()), ("column_1 text, column_2 bigint", 2));
    assert_eq!(
        Case::with(|o| o.header = Header::Line(1)).loads(bare).definition(),
        "nut text, \"1\" bigint"
    );
    assert_eq!(
        loads("land,2019,2020\nPeru,1,2\n").definition(),
        "land text, \"2019\" bigint, \"2020\" bigint"
    );
    assert_eq!(loads(",a\n0,x\n1,y\n").definition(), "column_1 bigint, a text");
}

#[test]
fn one_column_keeps_its_commas() {
    assert_eq!(loads("name\nAsh\nBirch, silver\nCedar\n").rows, ["Ash", "Birch, silver", "Cedar"]);
}

#[test]
fn other_encodings_must_be_named() {
    let text = "id,город\n1,Новосибирск\n2,Екатеринбург и область\n";
    let bytes = encoding_rs::WINDOWS_1251.encode(text).0;
    refuses(&bytes, &["--encoding windows-1251"]);
    let sent = Case::with(|o| o.encoding = Encoding::for_label(b"windows-1251")).loads(&bytes);
    assert_eq!(sent.rows[0], "1|Новосибирск");
}

#[test]
fn what_is_no_table_is_refused() {
    refuses("", &["no header"]);
    refuses(b"PK\x03\x04", &["workbook"]);
    refuses(b"\x1F\x8B\x08", &["compressed"]);
    refuses(vec!["a"; 2000].join(","), &["1600 columns"]);
}

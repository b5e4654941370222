use deadpan_types::Type;

use crate::support::{Case, loads};

#[test]
fn names_from_users_stay_names() {
    let sent = loads("Select,\"a\"\"); DROP TABLE t; --\",Größe,a,A,%\nx,x,x,x,x,x\n");
    let columns =
        "\"select\" text, a_drop_table_t text, \"größe\" text, a text, a_2 text, column_6 text";
    assert_eq!(sent.definition(), columns);

    assert_eq!(loads("xmin,ymin\n1,2\n").definition(), "xmin_ bigint, ymin bigint");

    let copy = |case: Case, file| case.files(&[(file, b"a\nx\n")]).unwrap().statements.remove(2);
    assert_eq!(copy(Case::default(), "Ward List (2).CSV"), "COPY ward_list_2 (a) FROM STDIN");
    for (given, spelled) in
        [("Shop.Items", "shop.items"), ("\"Odd\"", "\"Odd\""), ("t; DROP \"x", "\"t; DROP \"\"x\"")]
    {
        let case = Case::with(|o| o.table = Some(given.into()));
        assert_eq!(copy(case, "t.csv"), format!("COPY {spelled} (a) FROM STDIN"));
    }
}

#[test]
fn columns_are_matched_by_name() {
    let table = [
        ("id", Type::Int4),
        ("Full Name", Type::Text),
        ("ward_no", Type::Int4),
        ("note", Type::Text),
    ];
    let sent = Case::default().into_table(&table).loads("wardNo,full name,ID\n1,x,2\n");
    assert_eq!(sent.statements[1], "COPY t (ward_no, \"Full Name\", id) FROM STDIN");
    assert!(sent.notes.contains("lacks: note"));

    let extra = "id,age\n1,2\n";
    Case::default().into_table(&table).refuses(extra, &["column age", "--ignore-extra-columns"]);
    assert_eq!(
        Case::with(|o| o.ignore_extra_columns = true).into_table(&table).loads(extra).rows,
        ["1"]
    );
}

#[test]
fn files_for_one_table_settle_its_types_together() {
    let files: [(_, &[u8]); 2] = [
        ("a.csv", b"n,d,e\n1,2024-01-31,\n"),
        ("b.jsonl", br#"{"e": true, "n": 1.5, "d": "x", "f": 1}"#),
    ];
    let sent = Case::with(|o| o.table = Some("t".into())).files(&files).unwrap();
    assert_eq!(sent.definition(), "n numeric, d text, e boolean, f bigint");
    assert_eq!(sent.rows, ["1|2024-01-31|-", "true|1.5|x|1"]);

    let apart = Case::default().files(&files).unwrap().statements;
    assert!(apart[1].starts_with("CREATE TABLE a") && apart[3].starts_with("CREATE TABLE b"));
}

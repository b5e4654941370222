//! Long lists parse; deep or huge texts are refused without overflowing a small stack.

use deadpan_syntax::{Error, MAX_TOKENS, ast, parse, parse_expression};

fn parse_one(sql: String) -> Result<ast::Statement, Error> {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(move || parse(&sql)?.remove(0)).unwrap().join().unwrap()
}

#[test]
fn long_lists_are_flat() {
    parse_one(format!("SELECT a IN (0{})", ", 1".repeat(10_000))).unwrap();
    parse_one(format!("SELECT a = 0{}", " OR a = 1".repeat(10_000))).unwrap();
    parse_one(format!("VALUES (0, 'a'){}", ", (1, 'b')".repeat(10_000))).unwrap();
    parse_one(format!("SELECT 0{}", "+1".repeat(200))).unwrap();
}

#[test]
fn deep_nesting_is_refused() {
    for levels in [300, 4_000, 100_000] {
        for sql in [
            format!("SELECT 0{}", "+1".repeat(levels)),
            format!("SELECT 0{}", "::int".repeat(levels)),
            format!("SELECT {}true", "NOT ".repeat(levels)),
            format!("SELECT {}1{}", "(SELECT ".repeat(levels), ")".repeat(levels)),
            format!("SELECT 1{}", " UNION SELECT 1".repeat(levels)),
            format!("SELECT FROM t{}", " CROSS JOIN t".repeat(levels)),
            format!("CREATE TABLE t (a int DEFAULT 0{})", "+1".repeat(levels)),
        ] {
            let start = sql[..30].to_owned();
            assert_eq!(parse_one(sql), Err(Error::TooDeep), "{levels} levels of {start}");
        }
    }
}

#[test]
fn tokens_are_limited_but_a_literal_is_one_token() {
    assert_eq!(parse_one(format!("SELECT 0{}", ",1".repeat(MAX_TOKENS))), Err(Error::TooLong));
    parse_one(format!("SELECT '{}'", ",1".repeat(MAX_TOKENS))).unwrap();
}

#[test]
fn an_unsupported_statement_fails_alone() {
    let statements = parse("SELECT 1; CREATE EXTENSION hstore").unwrap();
    assert!(statements[0].is_ok());
    assert_eq!(statements[1], Err(Error::Unsupported("CREATE EXTENSION".into())));
}

#[test]
fn stored_expressions_parse_back() {
    let text = "(a + 1) * -2 > 0 AND \"B c\" NOT IN ('it''s', E'\\\\')";
    let statement = parse_one(format!("CREATE TABLE t (a int CHECK ({text}))")).unwrap();
    let ast::Statement::Define(ast::Definition::CreateTable(table)) = statement else { panic!() };
    let ast::ConstraintKind::Check { condition: stored, .. } = &table.constraints[0].kind else {
        panic!()
    };
    assert_eq!(parse_expression(&stored.0), parse_expression(text));
}

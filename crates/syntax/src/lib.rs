//! SQL text to syntax trees, with PostgreSQL's own grammar.
//!
//! # Invariants
//! A tree holds everything that its text said: a clause with no place in [`ast`] is an error.
//! No tree is deeper than [`MAX_DEPTH`], so later passes may recurse over it.

pub mod ast;
mod convert;

/// The longest SQL text, in bytes.
pub const MAX_STATEMENT_BYTES: usize = 160 << 20;
/// The most tokens in one text.
pub const MAX_TOKENS: usize = 1_000_000;
/// The deepest nesting. An expression, join or set operation counts one level; a subquery, four.
pub const MAX_DEPTH: usize = 256;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// Not PostgreSQL.
    Syntax(String),
    /// Valid PostgreSQL that has no place in the tree. Names the feature.
    Unsupported(String),
    /// Past [`MAX_STATEMENT_BYTES`] or [`MAX_TOKENS`].
    TooLong,
    /// Past [`MAX_DEPTH`].
    TooDeep,
}

/// Parses any number of statements. A text that is not SQL fails whole; an unsupported statement
/// fails alone, so that those before it can run.
pub fn parse(sql: &str) -> Result<Vec<Result<ast::Statement>>> {
    with_raw_tree(sql, |tree| {
        Ok(tree.stmts.into_iter().map(|raw| convert::statement(raw.stmt)).collect())
    })
}

/// Parses an expression that was stored as text by [`ast::Sql`].
pub fn parse_expression(text: &str) -> Result<ast::Expr> {
    with_raw_tree(&format!("SELECT {text}"), convert::only_expression)
}

/// Parses a query that was stored as text.
pub fn parse_query(text: &str) -> Result<ast::Query> {
    match parse(text)?.pop().transpose()? {
        Some(ast::Statement::Query(query)) => Ok(*query),
        _ => Err(Error::Syntax("expected a query".into())),
    }
}

/// The byte offset of the token that a syntax error's message quotes. pg_query does not pass the
/// position on, so this looks for the shortest start of the text that fails in the same way.
pub fn locate(sql: &str, error: &Error) -> Option<usize> {
    /// The search parses the text a few more times.
    const MAX_BYTES: usize = 1 << 20;
    let Error::Syntax(message) = error else { return None };
    if message.ends_with(" at end of input") {
        return Some(sql.len());
    }
    let quoted = message
        .split_once(" at or near \"")?
        .1
        .strip_suffix('"')
        .filter(|_| sql.len() <= MAX_BYTES)?;
    let Ok(tokens) = pg_query::scan_tokens(sql) else {
        return sql.strip_suffix(quoted).map(str::len);
    };
    let tokens = tokens.iter().map(|token| token.start as usize..token.end as usize);
    let candidates: Vec<_> =
        tokens.filter(|token| sql.get(token.clone()) == Some(quoted)).collect();
    let fails = |end| with_raw_tree(&sql[..end], |_| Ok(())).as_ref() == Err(error);
    Some(candidates.get(candidates.partition_point(|token| !fails(token.end)))?.start)
}

/// Decoding and dropping pg_query's tree recurse, so both happen on a stack sized for the text.
fn with_raw_tree<T>(
    sql: &str,
    convert: impl FnOnce(pg_query::protobuf::ParseResult) -> Result<T>,
) -> Result<T> {
    /// pg_query refuses deeper trees itself.
    const MAX_RAW_DEPTH: usize = 5_000;
    const STACK_PER_LEVEL: usize = if cfg!(debug_assertions) { 192 << 10 } else { 12 << 10 };
    /// The most that pg_query's C code allows itself, with a margin.
    const FOREIGN_STACK: usize = 3 << 20;

    // Every level of nesting takes a token, and every token but the last ends at a separator.
    let separators = sql.bytes().filter(|b| b.is_ascii() && !b.is_ascii_alphanumeric()).count();
    check_length(sql, separators)?;
    let stack = (separators + 16).min(MAX_RAW_DEPTH) * STACK_PER_LEVEL;
    let parse = || convert(pg_query::parse(sql, 0).map_err(parser_error)?.protobuf);
    if stacker::remaining_stack().is_some_and(|remaining| remaining >= stack) {
        return parse();
    }
    // On a stack that it cannot measure, pg_query keeps the limit from its last call on this
    // thread. Its initial limit is too low for `MAX_DEPTH`.
    pg_query::parse("", 0).map_err(parser_error)?;
    stacker::grow(stack + FOREIGN_STACK, parse)
}

fn check_length(sql: &str, separators: usize) -> Result<()> {
    // Scanning takes memory for each token, so it is used only where the estimate leaves doubt.
    let too_long = sql.len() > MAX_STATEMENT_BYTES
        || separators > 16 * MAX_TOKENS
        || (2 * separators > MAX_TOKENS
            && pg_query::scan_tokens(sql).map_err(parser_error)?.len() > MAX_TOKENS);
    if too_long { Err(Error::TooLong) } else { Ok(()) }
}

fn parser_error(error: pg_query::Error) -> Error {
    const DEPTH_ERRORS: [&str; 3] =
        ["stack depth limit", "parse tree is nested too deeply", "memory exhausted"];
    match error {
        pg_query::Error::Parse(message) | pg_query::Error::Scan(message) => {
            if DEPTH_ERRORS.iter().any(|start| message.starts_with(start)) {
                Error::TooDeep
            } else {
                Error::Syntax(message)
            }
        }
        pg_query::Error::Conversion(_) => Error::Syntax("SQL text contains a zero byte".into()),
        other => Error::Syntax(other.to_string()),
    }
}

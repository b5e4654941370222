//! Seeded random values and input, for the cases that nobody thought of listing.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::oracle::{Oracle, literal};
use super::{Argument, all_overloads, cases_per_overload, evaluate, sql};
use crate::function::registry::Parameter;
use crate::{Type, is_aggregate, is_set_returning};

/// An endless supply of strings that match a regular expression.
fn matching(pattern: &str) -> impl Iterator<Item = &'static str> + use<> {
    let (strategy, mut runner) =
        (proptest::string::string_regex(pattern).unwrap(), TestRunner::deterministic());
    std::iter::repeat_with(move || &*strategy.new_tree(&mut runner).unwrap().current().leak())
}

const DATE: &str = "(19|20|20|0[1-9])[0-9]{2}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-8])";
const CLOCK: &str = "[01][0-9]:[0-5][0-9]:[0-5][0-9](\\.[0-9]{1,6})?";

fn values(ty: Type) -> Option<impl Iterator<Item = &'static str>> {
    Some(matching(&match ty {
        Type::Int4 => "-?[0-9]{1,2}".into(),
        Type::Float8 => "-?[0-9]{1,3}\\.[0-9]{0,4}".into(),
        Type::Numeric => "-?([0-9]{1,2}|[0-9]{1,22})(\\.([0-9]{1,3}|0{0,9}[0-9]{1,20}))?".into(),
        Type::Date => DATE.into(),
        Type::Time => CLOCK.into(),
        Type::Timestamp | Type::Timestamptz => format!("{DATE} {CLOCK}"),
        Type::Interval => format!("(-?[0-9]{{1,2}} mons )?(-?[0-9]{{1,2}} days )?-?{CLOCK}"),
        _ => return None,
    }))
}

#[test]
fn arithmetic_on_random_values() {
    let mut oracle = Oracle::connect();
    let mut supplies: Vec<_> = Type::all().filter_map(|ty| Some((ty, values(ty)?))).collect();
    let mut units =
        matching("ms|second|hour|day|week|month|quarter|century|epoch|doy|isoyear|julian");
    for (name, overload) in
        all_overloads().filter(|(name, _)| !is_aggregate(name) && !is_set_returning(name))
    {
        for _ in 0..cases_per_overload() / 4 {
            let argument = |parameter: &Parameter| {
                if *parameter == Parameter::Is(Type::Text)
                    && matches!(name, "extract" | "date_part" | "date_trunc")
                {
                    return Some((Type::Text, units.next()));
                }
                let (ty, supply) =
                    supplies.iter_mut().find(|(ty, _)| *parameter == Parameter::Is(*ty))?;
                Some((*ty, supply.next()))
            };
            let Some(row) = overload.parameters.iter().map(argument).collect::<Option<Vec<_>>>()
            else {
                break;
            };
            oracle.expect(sql(name, &row), evaluate(name, &[row], &oracle.context));
        }
    }
    oracle.assert_agrees();
}

/// We may refuse odd input that PostgreSQL makes sense of, but must not read it differently.
#[test]
fn odd_input_that_we_accept_means_the_same() {
    let mut oracle = Oracle::connect();
    let moments = r"(([0-9]{1,2}|[12]|20[0-9]{2}|[01][0-9]0[1-9][01][0-9]|jan|pm|bc|utc|T|J|mon|today)[-/.:+ ]?){1,6}";
    let spans = r"(P|@ )?([-+]?[0-9]{1,2}(\.[0-9]{1,3})?[-: ]?(Y|M|T|D|H|S|day|hour|mon|ms|ago|year)? ?){1,3}";
    let lists = r#"(\[[01]:2\]=)?\{([{},"\\ a]|,|NULL|\{a,b\}){0,7}\}"#;
    for (ty, pattern) in [
        (Type::Timestamptz, moments),
        (Type::Date, moments),
        (Type::Time, moments),
        (Type::Interval, spans),
        (Type::Text.array_of(), lists),
    ] {
        for text in matching(pattern).take(50 * cases_per_overload()) {
            if let Ok(value) = ty.parse_text(text, &oracle.context) {
                oracle.expect(literal(ty, Some(text)), Ok((ty, value)));
            }
        }
    }
    oracle.assert_agrees();
}

#[test]
fn random_patterns_match_alike() {
    let mut oracle = Oracle::connect();
    let piece = r"([ab.]|\[\^a\])([*+?]|[*+]\?|\{1,2\}|\{2\})?";
    let regex =
        format!(r"\^?({piece}|\(({piece}){{1,2}}(\|{piece})?\)[*+?]?){{1,3}}(\|{piece})?\$?");
    let mut texts = matching("[abé]{0,6}");
    let text = |text| (Type::Text, Some(text));
    for (name, pattern, rest) in [
        ("~~", "[ab%%_é]{0,6}", &[][..]),
        ("~", &regex, &[]),
        ("regexp_replace", &regex, &[text(r"<\&>"), text("g")]),
        ("regexp_match", &regex, &[]),
        ("substring", r##"[ab%_]{0,2}(#"[ab%_]{0,3}(#"[ab%_]{0,2})?)?"##, &[text("#")]),
    ] {
        for pattern in matching(pattern).take(4 * cases_per_overload()) {
            let row: Vec<Argument> = [&[(Type::Text, texts.next()), text(pattern)], rest].concat();
            oracle.expect(sql(name, &row), evaluate(name, &[row], &oracle.context));
        }
    }
    oracle.assert_agrees();
}

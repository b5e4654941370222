//! Seeded random values and input, for the cases that nobody thought of listing.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::oracle::{Oracle, literal};
use super::{Argument, all_overloads, cases_per_overload, evaluate, sql};
use crate::function::registry::Parameter;
use crate::row::{decode_batch, encode_batch};
use crate::{Batch, Column, Type, is_aggregate, is_set_returning};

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

fn extremes(ty: Type) -> &'static str {
    match ty {
        Type::Int2 => "-32768|32767|0",
        Type::Int4 => "-2147483648|2147483647|-1|0|1|12|294276|-4714|5874897",
        Type::Int8 => "-9223372036854775808|9223372036854775807|-1",
        Type::Float4 | Type::Float8 => "-?(0|1e-38|3e38|9\\.223372e(12|18)|inf)|NaN",
        Type::Numeric => "-?(0e-16383|1e-16383|9e9999|1\\.0{99}1|1e38|2147483648|0\\.5|inf)",
        Type::Date => "4714-11-24 BC|5874897-12-31|294276-12-31|294277-01-01",
        Type::Time => "00:00|24:00",
        Type::Timestamp | Type::Timestamptz => {
            "(4714-11-24 00:00 BC|294276-12-31 23:59:59\\.999999) Z"
        }
        Type::Interval => "(-?2147483647 mons )?(-?2147483647 days )?-?(9223372036854775807|1) us",
        Type::Json | Type::Jsonb => r#"\[\]|\{"é":\[1e999\]\}|"é"|null"#,
        Type::Array(_) => r"\{\}|\[2147483646:2147483646\]=\{1\}|\[-2147483648:-2147483648\]=\{1\}",
        Type::Bool => "t|f",
        Type::Text => {
            r#"([-+*?%$(){}\[\]\\^|".,: é_#019]|FM|th|YYYY|MS|TZH|DDD|99999999999|x|s){0,6}|week|epoch|julian|hour|UTC[-+]23"#
        }
        _ => "[01]{8}",
    }
}

/// PostgreSQL is not asked here, since it overflows on many of these.
#[test]
fn extreme_arguments_give_an_error_or_a_value_that_can_be_stored() {
    let context = Oracle::connect().context;
    let mut supplies: Vec<_> = Type::all().map(|ty| (ty, matching(extremes(ty)))).collect();
    for (name, overload) in all_overloads() {
        for _ in 0..cases_per_overload() / 2 {
            let argument = |parameter: &Parameter| {
                let wanted = match *parameter {
                    Parameter::Is(ty) => ty,
                    Parameter::Array | Parameter::CompatibleArray => Type::Int4.array_of(),
                    Parameter::Compatible => Type::Int4,
                    _ => Type::Timestamptz,
                };
                (wanted, supplies.iter_mut().find(|(ty, _)| *ty == wanted).unwrap().1.next())
            };
            let row: Vec<_> = overload.parameters.iter().map(argument).collect();
            let rows = vec![row; if is_aggregate(name) { 2 } else { 1 }];
            if let Ok((ty, value)) = evaluate(name, &rows, &context) {
                ty.to_text(value.as_ref(), &context);
                let mut bytes = Vec::new();
                encode_batch(
                    &Batch::new(vec![Column::constant(ty, value.clone(), 1)], 1),
                    &mut bytes,
                );
                let stored = decode_batch(&bytes).map(|batch| batch.column(0).value(0));
                assert_eq!(stored, Ok(value), "{}", sql(name, &rows[0]));
            }
        }
    }
}

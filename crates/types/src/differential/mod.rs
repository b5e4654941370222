//! Compares every type, cast and registered overload with a real PostgreSQL.
//!
//! `DEADPAN_CASES` sets how many combinations of arguments each overload gets.

mod catalog;
mod departures;
mod generated;
mod oracle;
mod samples;

use std::error::Error;

use postgres::types::{FromSql, Type as WireType};
use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::function::registry::{Body, Overload, Parameter, names, overloads};
use crate::*;
use oracle::{MOOD, Oracle, call, is_operator, literal, type_name};

fn seeded() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::ChaCha)
}

fn cases_per_overload() -> usize {
    std::env::var("DEADPAN_CASES").map_or(60, |cases| cases.parse().unwrap())
}

/// The types whose values can be written as literals.
fn known_types() -> impl Iterator<Item = Type> {
    Type::all()
        .filter(|&ty| !ty.is_pseudo() && ty != Type::PgNodeTree)
        .chain([MOOD, MOOD.array_of()])
}

/// Whether PostgreSQL has a binary form for the type, and no OID of its own choice in that.
fn has_binary_form(ty: Type) -> bool {
    ty.base() != Type::Aclitem && ty != MOOD.array_of()
}

/// An argument: its type, and its text unless it is NULL.
type Argument = (Type, Option<&'static str>);

fn sql(name: &str, arguments: &[Argument]) -> String {
    call(name, &arguments.iter().map(|&(ty, text)| literal(ty, text)).collect::<Vec<_>>())
}

fn parse((ty, text): Argument, context: &Context) -> Result<Value> {
    text.map_or(Ok(Value::Null), |text| ty.parse_text(text, context))
}

fn cast(argument: Argument, to: ColumnType, how: CastContext, context: &Context) -> Result<Value> {
    let cast =
        Cast::find(argument.0, to, how).ok_or_else(|| error!(CANNOT_COERCE, "no such cast"))?;
    cast.apply_value(parse(argument, context)?.as_ref(), context)
}

fn resolve(name: &str, types: &[Type]) -> Result<Routine> {
    match *types {
        [left, right] if is_operator(name) => {
            resolve_operator(name, Some(left), right).map(Routine::Scalar)
        }
        [only] if is_operator(name) => resolve_operator(name, None, only).map(Routine::Scalar),
        _ => resolve_function(name, types),
    }
}

/// The columns that hold these rows of arguments, cast to the types that a routine takes.
fn columns(rows: &[Vec<Argument>], types: &[Type], context: &Context) -> Result<Vec<Column>> {
    let column = |(position, &ty): (usize, &Type)| {
        let values =
            rows.iter().map(|row| cast(row[position], ty.into(), CastContext::Implicit, context));
        Ok(Column::from_values(ty, values.collect::<Result<Vec<_>>>()?.iter().map(Value::as_ref)))
    };
    types.iter().enumerate().map(column).collect()
}

/// Calls a routine: an aggregate on all the rows, anything else on the only one.
fn evaluate(name: &str, rows: &[Vec<Argument>], context: &Context) -> Result<(Type, Value)> {
    let types: Vec<_> = rows[0].iter().map(|argument| argument.0).collect();
    match resolve(name, &types)? {
        Routine::Scalar(function) => {
            let result =
                function.call(&columns(rows, function.arguments(), context)?, 1, context)?;
            assert_eq!(result.ty(), function.result());
            Ok((result.ty(), result.value(0)))
        }
        Routine::Aggregate(aggregate) => {
            let mut rows = rows.to_vec();
            if aggregate.is_ordered_set() {
                let ty = types[types.len() - 1].require_order()?;
                let last = |row: &[Argument]| parse(row[row.len() - 1], context).unwrap();
                rows.sort_by(|a, b| ty.compare(last(a).as_ref(), last(b).as_ref()));
            }
            let mut accumulator = aggregate.accumulator(context);
            for (index, chunk) in rows.chunks(2).enumerate() {
                let (arguments, groups) =
                    (columns(chunk, aggregate.arguments(), context)?, vec![1; chunk.len()]);
                if accumulator.merges() && index % 2 == 1 {
                    let mut later = aggregate.accumulator(context);
                    later.update(&arguments, &groups, 2)?;
                    accumulator.merge(&*later, &[(1, 1), (1, 0)], 2)?;
                } else {
                    accumulator.update(&arguments, &groups, 2)?;
                }
            }
            Ok((aggregate.result(), accumulator.finish(0..2)?.value(1)))
        }
        Routine::Set(function) => {
            let arguments: Vec<_> =
                columns(rows, function.arguments(), context)?.iter().map(|c| c.value(0)).collect();
            let first = function.call(&arguments, context)?.next_column(SET_ROWS)?;
            let texts = first.map(|column| {
                column
                    .iter()
                    .map(|value| column.ty().to_text(value, context))
                    .collect::<Vec<_>>()
                    .join(";")
            });
            Ok((Type::Text, texts.into()))
        }
    }
}

const SET_ROWS: usize = 4;

/// Every combination of sample arguments, or a seeded choice of them if they are too many.
fn argument_rows(name: &str, overload: &Overload, rng: &mut impl Rng) -> Vec<Vec<Argument>> {
    let count = overload.parameters.len() + usize::from(overload.variadic);
    let choices = |position| -> Vec<Argument> {
        let types: Vec<Type> = match overload.parameter(position) {
            Parameter::Is(ty) => vec![ty],
            Parameter::Enum => vec![MOOD],
            Parameter::Compatible => vec![Type::Int4, Type::Numeric, Type::Float8],
            Parameter::Array => vec![Type::Int4.array_of(), Type::Text.array_of()],
            Parameter::CompatibleArray => vec![Type::Int4.array_of(), Type::Numeric.array_of()],
            _ => known_types().collect(),
        };
        let of_type = |ty| {
            let subject = if name == "to_char"
                && matches!(overload.parameter(0), Parameter::Is(first) if first.category() == Category::Numeric)
            {
                "number"
            } else {
                name
            };
            let special = samples::special(subject, position, ty);
            let texts = special.unwrap_or_else(|| samples::values(ty));
            texts.into_iter().map(Some).chain([None]).map(move |text| (ty, text))
        };
        types.into_iter().flat_map(of_type).collect()
    };
    let choices: Vec<_> = (0..count).map(choices).collect();
    let total = choices.iter().fold(1usize, |total, choices| total.saturating_mul(choices.len()));
    let wanted = total.min(cases_per_overload());
    let row = |case| {
        let mut code = if wanted == total { case } else { rng.random_range(0..total) };
        let pick = |choices: &Vec<Argument>| {
            let argument = choices[code % choices.len()];
            code /= choices.len();
            argument
        };
        choices.iter().map(pick).collect()
    };
    (0..wanted).map(row).collect()
}

fn all_overloads() -> impl Iterator<Item = (&'static str, &'static Overload)> {
    let all =
        names().into_iter().flat_map(|name| overloads(name).map(move |overload| (name, overload)));
    all.filter(|(name, overload)| {
        overload.volatility != Volatility::Volatile
            && *name != "statement_timestamp"
            && !matches!(overload.body, Body::Refused)
            // These have tests of their own.
            && !overload.parameters.contains(&Parameter::Is(Type::Record))
            && !name.contains("_to_record")
            // PostgreSQL has only syntax for these.
            && !matches!(*name, "array_set_element" | "array_set_slice" | "jsonb_set_element")
    })
}

#[test]
fn the_comparison_catches_a_wrong_value_type_or_error() {
    let mut oracle = Oracle::connect();
    oracle.expect("1 + 1".into(), Ok((Type::Int4, 2.into())));
    oracle.expect("1 + 1".into(), Ok((Type::Int4, 3.into())));
    oracle.expect("1 + 1".into(), Ok((Type::Int8, 2.into())));
    oracle.expect("1 / 0".into(), Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "wrong code")));
    assert_eq!(oracle.differences().len(), 3);
}

#[test]
fn text_input_and_output() {
    let mut oracle = Oracle::connect();
    for ty in known_types() {
        for text in samples::inputs(ty) {
            let ours = ty.parse_text(text, &oracle.context).map(|value| (ty, value));
            oracle.expect(literal(ty, Some(text)), ours);
        }
    }
    oracle.assert_agrees();
}

#[test]
fn random_floats_print_alike() {
    let (mut oracle, mut rng) = (Oracle::connect(), seeded());
    for _ in 0..20 * cases_per_overload() {
        let whole = (rng.next_u64() >> rng.random_range(0..40)) as f64;
        let narrow =
            [f32::from_bits(rng.next_u32()), whole as f32].map(|x| (Type::Float4, x.into()));
        for (ty, value) in [(Type::Float8, f64::from_bits(rng.next_u64())), (Type::Float8, whole)]
            .into_iter()
            .chain(narrow)
        {
            oracle.expect(literal(ty, Some(&format!("{value:e}"))), Ok((ty, value.into())));
        }
    }
    oracle.assert_agrees();
}

struct Raw(Vec<u8>);

impl FromSql<'_> for Raw {
    fn from_sql(_: &WireType, bytes: &[u8]) -> Result<Raw, Box<dyn Error + Sync + Send>> {
        Ok(Raw(bytes.to_vec()))
    }

    fn accepts(_: &WireType) -> bool {
        true
    }
}

#[test]
fn binary_input_and_output() {
    let mut oracle = Oracle::connect();
    for ty in known_types().filter(|&ty| has_binary_form(ty)) {
        for text in samples::values(ty) {
            let expression = literal(ty, Some(text));
            let Raw(theirs) =
                oracle.client.query_one(&format!("SELECT {expression}"), &[]).unwrap().get(0);
            let value = ty.parse_text(text, &oracle.context).unwrap();
            let mut ours = Vec::new();
            ty.write_binary(value.as_ref(), &oracle.context, &mut ours);
            assert_eq!(ours, theirs, "{expression}");
            assert_eq!(ty.parse_binary(&theirs, &oracle.context).unwrap(), value, "{expression}");
        }
    }
}

#[test]
fn casts() {
    let mut oracle = Oracle::connect();
    let modified: [(Type, &[i32]); 13] = [
        (Type::Varchar, &[2]),
        (Type::Bpchar, &[3]),
        (Type::Numeric, &[4, 2]),
        (Type::Numeric, &[50, 45]),
        (Type::Numeric, &[3, -2]),
        (Type::Numeric, &[2, 6]),
        (Type::Numeric, &[0]),
        (Type::Time, &[1]),
        (Type::Timetz, &[0]),
        (Type::Timestamp, &[0]),
        (Type::Timestamptz, &[2]),
        (Type::Int4, &[1]),
        (Type::Bpchar.array_of(), &[2]),
    ];
    for (to, modifiers) in known_types().map(|ty| (ty, &[][..])).chain(modified) {
        let suffix = if modifiers.is_empty() { String::new() } else { format!("{modifiers:?}") };
        let suffix = suffix.replace('[', "(").replace(']', ")");
        for from in known_types() {
            for text in samples::values(from) {
                let ours = to.typmod(modifiers).and_then(|typmod| {
                    cast(
                        (from, Some(text)),
                        ColumnType::new(to, typmod),
                        CastContext::Explicit,
                        &oracle.context,
                    )
                });
                let expression =
                    format!("{}::{}{suffix}", literal(from, Some(text)), type_name(to));
                oracle.expect(expression, ours.map(|value| (to, value)));
            }
        }
    }
    oracle.assert_agrees();
}

#[test]
fn interval_fields() {
    let mut oracle = Oracle::connect();
    for modifiers in [&[4][..], &[6], &[8], &[1032], &[2048], &[6144], &[7176, 1], &[0x7FFF, 0]] {
        let to = ColumnType::new(Type::Interval, Type::Interval.typmod(modifiers).unwrap());
        for text in ["3", "1.75", "2:03", "1 year 2 mons 3 days 04:05:06.789"] {
            let ours =
                cast((Type::Unknown, Some(text)), to, CastContext::Explicit, &oracle.context);
            oracle.expect(format!("'{text}'::{to}"), ours.map(|value| (to.ty, value)));
        }
    }
    oracle.assert_agrees();
}

#[test]
fn cast_contexts() {
    let mut oracle = Oracle::connect();
    for row in oracle
        .client
        .query("SELECT castsource, casttarget, castcontext::text FROM pg_cast", &[])
        .unwrap()
    {
        if let (Some(from), Some(to)) = (Type::from_oid(row.get(0)), Type::from_oid(row.get(1))) {
            let contexts = [
                ("i", CastContext::Implicit),
                ("a", CastContext::Assignment),
                ("e", CastContext::Explicit),
            ];
            let first = contexts.into_iter().find(|&(_, how)| Cast::find(from, to, how).is_some());
            assert_eq!(first.map(|(code, _)| code), Some(row.get(2)), "{from} to {to}");
        }
    }
    for (a, b) in
        known_types().chain([Type::Unknown]).flat_map(|a| known_types().map(move |b| (a, b)))
    {
        let ours = common_type("COALESCE", [a, b]).map(|ty| (ty, Value::Null));
        oracle.expect(format!("coalesce({}, {})", literal(a, None), literal(b, None)), ours);
    }
    oracle.assert_agrees();
}

#[test]
fn overload_resolution() {
    let (mut oracle, mut rng) = (Oracle::connect(), seeded());
    let arrays = [Type::Int4, Type::Int8, Type::Text].map(Type::array_of);
    let types: Vec<_> = known_types().filter(|ty| ty.element().is_none()).chain(arrays).collect();
    for (name, overload) in all_overloads().filter(|(name, _)| !is_set_returning(name)) {
        for _ in 0..cases_per_overload() / 4 {
            let mut choose = |parameter| match (parameter, rng.random_range(0..4)) {
                (_, 0) => Type::Unknown,
                (Parameter::Is(ty), 1) => ty,
                _ => types[rng.random_range(0..types.len())],
            };
            let row: Vec<_> =
                overload.parameters.iter().map(|&parameter| (choose(parameter), None)).collect();
            let ours = evaluate(name, std::slice::from_ref(&row), &oracle.context);
            oracle.expect(sql(name, &row), ours);
        }
    }
    oracle.assert_agrees();
}

#[test]
fn functions_and_operators() {
    let (mut oracle, mut rng) = (Oracle::connect(), seeded());
    for (name, overload) in all_overloads().filter(|(name, _)| !is_aggregate(name)) {
        for row in argument_rows(name, overload, &mut rng) {
            let mut expression = sql(name, &row);
            if is_set_returning(name) {
                expression = format!(
                    "(SELECT string_agg(format('%s', v), ';') FROM (SELECT {expression} LIMIT {SET_ROWS}) AS t(v))"
                );
            }
            let ours = evaluate(name, &[row], &oracle.context);
            oracle.expect(expression, ours);
        }
    }
    oracle.assert_agrees();
}

#[test]
fn aggregates() {
    let (mut oracle, mut rng) = (Oracle::connect(), seeded());
    for (name, overload) in all_overloads().filter(|(name, _)| is_aggregate(name)) {
        let samples = argument_rows(name, overload, &mut rng);
        for _ in 0..cases_per_overload() / 4 {
            let first = &samples[rng.random_range(0..samples.len())];
            let same_types = |row: &&Vec<Argument>| row.iter().zip(first).all(|(a, b)| a.0 == b.0);
            let alike: Vec<_> = samples.iter().filter(same_types).collect();
            let mut rows: Vec<_> = (0..rng.random_range(1..6))
                .map(|_| alike[rng.random_range(0..alike.len())].clone())
                .collect();
            let tuple = |row: &Vec<Argument>| {
                format!(
                    "(0{})",
                    row.iter()
                        .map(|&(ty, text)| format!(", {}", literal(ty, text)))
                        .collect::<String>()
                )
            };
            let mut names: Vec<_> =
                (0..first.len()).map(|position| format!("column{}", position + 2)).collect();
            if overload.is_ordered_set && first.len() > 1 {
                rows.iter_mut().for_each(|row| row[0] = first[0]);
                names[0] = literal(first[0].0, first[0].1);
            }
            let tuples = rows.iter().map(tuple).collect::<Vec<_>>().join(", ");
            let ours = evaluate(name, &rows, &oracle.context);
            oracle.expect(
                format!("(SELECT {} FROM (VALUES {tuples}) AS t)", call(name, &names)),
                ours,
            );
        }
    }
    oracle.assert_agrees();
}

#[test]
fn array_expressions() {
    let mut oracle = Oracle::connect();
    let (context, ty) = (oracle.context.clone(), Type::Int4.array_of());
    let less = resolve_operator("<", Some(Type::Int4), Type::Int4).unwrap();
    let samples =
        |ty| samples::values(ty).into_iter().map(Some).chain([None]).map(move |text| (ty, text));
    let operand = |argument: Argument| {
        (
            literal(argument.0, argument.1),
            Column::constant(argument.0, parse(argument, &context).unwrap(), 1),
        )
    };
    let mut expect = |sql, ours: Result<Column>| {
        oracle.expect(sql, ours.map(|column| (column.ty(), column.value(0))))
    };
    for (a, arrays) in samples(ty).map(operand) {
        for (b, others) in samples(ty).map(operand) {
            expect(format!("ARRAY[{a}, {b}]"), array::construct(ty, &[arrays.clone(), others], 1));
        }
        for (i, first) in samples(Type::Int4).map(operand) {
            expect(
                format!("{i} < ANY ({a})"),
                array::quantify(&less, false, &first, &arrays, &context),
            );
            expect(
                format!("{i} < ALL ({a})"),
                array::quantify(&less, true, &first, &arrays, &context),
            );
            expect(format!("({a})[{i}]"), array::subscript(&arrays, std::slice::from_ref(&first)));
            for (j, second) in samples(Type::Int4).map(operand) {
                let both = [first.clone(), second];
                expect(format!("({a})[{i}:{j}]"), array::slice(&arrays, &both));
                let twice = [both.clone(), both.clone()].concat();
                expect(format!("({a})[{i}:{j}][{i}:{j}]"), array::slice(&arrays, &twice));
                expect(format!("({a})[{i}][{j}]"), array::subscript(&arrays, &both));
                expect(format!("ARRAY[{i}, {j}]"), array::construct(ty, &both, 1));
            }
        }
    }
    oracle.assert_agrees();
}

/// The tests above call each kernel on one row. This ties whole columns, NULLs included, to that.
#[test]
fn columns_give_what_single_rows_give() {
    let (context, mut rng) = (Oracle::connect().context, seeded());
    for (name, overload) in all_overloads() {
        let rows = argument_rows(name, overload, &mut rng);
        let types = |row: &[Argument]| row.iter().map(|argument| argument.0).collect::<Vec<_>>();
        let first = types(&rows[0]);
        let Ok(Routine::Scalar(function)) = resolve(name, &first) else { continue };
        let succeeding = rows.into_iter().filter(|row| types(row) == first).filter_map(|row| {
            evaluate(name, std::slice::from_ref(&row), &context).ok().map(|(_, value)| (row, value))
        });
        let (rows, expected): (Vec<_>, Vec<_>) = succeeding.unzip();
        let arguments = columns(&rows, function.arguments(), &context).unwrap();
        let results = function.call(&arguments, rows.len(), &context).unwrap();
        assert!(results.iter().eq(expected.iter().map(Value::as_ref)), "{function:?}");
    }
}

/// Valid PostgreSQL must work or be refused as unsupported, never be called undefined.
#[test]
fn every_overload_of_a_known_name_is_declared() {
    let query = "
        SELECT proname::text, ARRAY(SELECT unnest(proargtypes)) FROM pg_proc WHERE provariadic = 0
        UNION SELECT oprname::text, array_remove(ARRAY[oprleft, oprright], 0) FROM pg_operator ORDER BY 1";
    let mut missing = Vec::new();
    for row in Oracle::connect().client.query(query, &[]).unwrap() {
        let name: &str = row.get(0);
        let types: Option<Vec<_>> =
            row.get::<_, Vec<u32>>(1).into_iter().map(Type::from_oid).collect();
        let Some(types) = types.filter(|_| is_operator(name) || overloads(name).next().is_some())
        else {
            continue;
        };
        if resolve(name, &types).is_err_and(|error| error.code != SqlState::FEATURE_NOT_SUPPORTED) {
            missing.push(format!(
                "{name}({})",
                types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ")
            ));
        }
    }
    assert!(missing.is_empty(), "{}", missing.join("; "));
}

#[test]
fn no_implemented_name_is_listed_as_unsupported() {
    let listed = include_str!("../function/unsupported.txt").split_whitespace();
    assert_eq!(listed.filter(|name| overloads(name).next().is_some()).collect::<Vec<_>>(), [""; 0]);
}

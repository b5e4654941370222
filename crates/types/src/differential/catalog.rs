//! Enums, records, and what the catalogs list.

use super::oracle::{MOOD, Oracle, literal};
use super::{Argument, Raw, known_types, parse, samples};
use crate::*;

fn constant(argument: Argument, context: &Context) -> Column {
    Column::constant(argument.0, parse(argument, context).unwrap(), 1)
}

/// A record as SQL and as a column.
fn row(fields: &[(String, Column)]) -> (String, Column) {
    let (sql, columns): (Vec<_>, Vec<_>) = fields.iter().cloned().unzip();
    let names: Vec<_> = (1..=fields.len()).map(|number| format!("f{number}")).collect();
    (format!("ROW({})", sql.join(", ")), record::construct(&names, &columns, 1).unwrap())
}

fn call(name: &str, arguments: &[Column], context: &Context) -> Result<(Type, Value)> {
    let types: Vec<_> = arguments.iter().map(Column::ty).collect();
    let Routine::Scalar(function) = super::resolve(name, &types)? else { panic!("{name}") };
    Ok((function.result(), function.call(arguments, 1, context)?.value(0)))
}

#[test]
fn records_of_every_type_are_written_alike() {
    let mut oracle = Oracle::connect();
    let context = oracle.context.clone();
    let field = |ty, text| (literal(ty, text), constant((ty, text), &context));
    for ty in known_types() {
        for text in samples::values(ty) {
            let inner = row(&[field(ty, Some(text)), field(Type::Int4, None)]);
            let (sql, outer) = row(&[inner.clone(), field(ty, Some(text))]);
            for function in ["row_to_json", "to_jsonb", "concat"] {
                let ours = call(function, std::slice::from_ref(&outer), &context);
                oracle.expect(format!("{function}({sql})"), ours);
            }
            assert_eq!(record::field(&outer, 0, Type::Record).unwrap().get(0), inner.1.get(0));
            if super::has_binary_form(ty) && ty != MOOD {
                let query = format!("SELECT {sql}");
                let Raw(theirs) = oracle.client.query_one(&query, &[]).unwrap().get(0);
                let mut ours = Vec::new();
                Type::Record.write_binary(outer.get(0), &context, &mut ours);
                assert_eq!(ours, theirs, "{sql}");
            }
        }
    }
    oracle.assert_agrees();
}

#[test]
fn records_compare_and_sort_alike() {
    let mut oracle = Oracle::connect();
    let context = oracle.context.clone();
    let field = |ty, text| (literal(ty, text), constant((ty, text), &context));
    let mut rows = Vec::new();
    for number in [Some("1"), Some("1.0"), Some("-2"), None] {
        for text in [Some(""), Some("a"), None] {
            rows.push(row(&[field(Type::Numeric, number), field(Type::Text, text)]));
        }
    }
    rows.extend([row(&[field(Type::Numeric, Some("1"))]), row(&[field(Type::Json, Some("1"))])]);
    for ((a, left), (b, right)) in rows.iter().flat_map(|a| rows.iter().map(move |b| (a, b))) {
        let ours = call("<", &[left.clone(), right.clone()], &context);
        if let Ok((_, is_less)) = &ours {
            assert_eq!(*is_less, Type::Record.compare(left.get(0), right.get(0)).is_lt().into());
        }
        oracle.expect(format!("record_lt({a}, {b})"), ours);
    }
    for ((sql, record), (null, test)) in
        rows.iter().flat_map(|row| [(row, (true, "NULL")), (row, (false, "NOT NULL"))])
    {
        let ours = record::test_nulls(record, null).value(0);
        oracle.expect(format!("{sql} IS {test}"), Ok((Type::Bool, ours)));
    }
    oracle.assert_agrees();
}

#[test]
fn deep_records_are_refused() {
    let mut nested = Ok(Column::constant(Type::Text, "\"".into(), 1));
    for _ in 0..30 {
        nested = nested.and_then(|inner| record::construct(&["f1"], &[inner], 1));
    }
    assert_eq!(nested.unwrap_err().code, SqlState::PROGRAM_LIMIT_EXCEEDED);
}

#[test]
fn json_becomes_records_of_the_given_columns() {
    let mut oracle = Oracle::connect();
    let context = oracle.context.clone();
    let Ok(Routine::Set(function)) = resolve_function("jsonb_to_record", &[Type::Jsonb]) else {
        panic!("it is a set function")
    };
    assert!(function.needs_columns());
    let arrays = [Type::Int4, Type::Text].map(Type::array_of);
    for ty in
        [Type::Int4, Type::Numeric, Type::Text, Type::Bool, Type::Json].into_iter().chain(arrays)
    {
        let function = function.clone().with_columns(vec![("a".into(), ty.into())]);
        for part in samples::values(Type::Jsonb) {
            let document = format!("{{\"a\": {part}}}");
            let argument = Type::Jsonb.parse_text(&document, &context).unwrap();
            let records =
                function.call(&[argument], &context).and_then(|mut set| set.next_column(1));
            let ours = records.and_then(|records| record::field(&records.unwrap(), 0, ty));
            oracle.expect(
                format!("(SELECT a FROM jsonb_to_record('{document}') AS t(a {ty}))"),
                ours.map(|column| (ty, column.value(0))),
            );
        }
    }
    oracle.assert_agrees();
}

#[test]
fn errors_name_enum_types() {
    let context = Oracle::connect().context;
    let error = resolve_operator("+", Some(MOOD), MOOD.array_of()).unwrap_err();
    let named = error.with_type_names(&*context.names);
    assert_eq!(named.message, "operator does not exist: mood + mood[]");
}

#[test]
fn types_are_listed_as_in_pg_type() {
    let mut oracle = Oracle::connect();
    for ty in listing::types().iter().filter(|ty| !["cstring", "internal"].contains(&ty.name)) {
        let input =
            Type::Regproc.to_text(ValueRef::Int(ty.io_functions()[0].into()), &oracle.context);
        let listing::TypeEntry { oid, name, len, by_value, category, alignment, storage, .. } = ty;
        let ours = format!(
            "{name} {len} {by_value} {} {category} {alignment} {storage} {} {} {} {} {input}",
            ty.is_pseudo, ty.is_preferred, ty.element, ty.array, ty.collation
        );
        let facts = "typname, typlen, typbyval::text, (typtype = 'p')::text, typcategory, typalign, typstorage, \
            typispreferred::text, typelem, typarray, typcollation, typinput";
        oracle.expect(
            format!("(SELECT concat_ws(' ', {facts}) FROM pg_type WHERE oid = {oid})"),
            Ok((Type::Text, ours.into())),
        );
    }
    oracle.assert_agrees();
}

#[test]
fn listed_objects_have_oids_of_their_own() {
    let procedures = listing::procedures().iter().map(|procedure| procedure.oid);
    let operators = listing::operators().iter().map(|operator| operator.oid);
    let oids: Vec<_> =
        procedures.chain(operators).chain(listing::casts().map(|cast| cast.oid)).collect();
    assert!(oids.is_sorted_by(|a, b| a < b));
    assert!(oids.iter().all(|&oid| Type::from_oid(oid).is_none()));
}

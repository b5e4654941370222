//! Seeded property tests of the stored forms, and of the parsers that face clients.

use std::sync::Arc;

use deadpan_types::key::{self, SortOrder};
use deadpan_types::row::{self, RowCodec};
use deadpan_types::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

struct Still;

impl Environment for Still {
    fn unix_micros(&self) -> i64 {
        0
    }

    fn random(&self) -> u64 {
        0
    }
}

fn context() -> Context {
    Context::new(Arc::new(Still))
}

fn parsed(ty: Type, texts: impl Strategy<Value = String> + 'static) -> BoxedStrategy<Value> {
    texts.prop_map(move |text| ty.parse_text(&text, &context()).unwrap()).boxed()
}

/// Values that are often equal or nearly so, and sometimes extreme.
fn values(ty: Type) -> BoxedStrategy<Value> {
    let present = match ty {
        Type::Bool => any::<bool>().prop_map(Value::Bool).boxed(),
        Type::Int8 => {
            (any::<i64>(), 0..64).prop_map(|(bits, shift)| Value::Int(bits >> shift)).boxed()
        }
        Type::Float8 => {
            prop_oneof![select(&[0.0, -0.0, f64::NAN, -f64::NAN][..]), prop::num::f64::ANY]
                .prop_map(Value::Float)
                .boxed()
        }
        Type::Numeric => {
            parsed(ty, "-?[019]{1,3}(\\.[019]{0,3})?(e-?[0-9]{1,3})?|-?[0-9]{36,42}|NaN|-?inf")
        }
        Type::Text | Type::Bpchar => parsed(ty, "[ a\u{1}é\u{10FFFF}]{0,4}"),
        Type::Bytea => vec(select(&[0, 1, 2, 255][..]), 0..4).prop_map(Value::from).boxed(),
        Type::Uuid => parsed(ty, "[0f]{32}"),
        Type::Timestamp => parsed(ty, "[1-9][0-9]{3}-0[1-9]-1[0-9] 0[0-9]:00|-?infinity"),
        Type::Interval => parsed(ty, "-?[01] mon -?(0|1|30) day -?(0|24|720) hour"),
        Type::Jsonb => {
            parsed(ty, r#"null|true|1\.0{1,2}|"a?"|\[([12](,\[\])?)?\]|\{("[ab]":[12])?\}"#)
        }
        _ => parsed(ty, r"\{((1|2|NULL)(,(1|2|NULL))?)?\}|\{\{[12]\},\{[12]\}\}|\[0:0\]=\{[12]\}"),
    };
    prop_oneof![1 => Just(Value::Null), 7 => present].boxed()
}

fn types() -> impl Strategy<Value = Type> {
    use Type::*;
    select(vec![
        Bool,
        Int8,
        Float8,
        Numeric,
        Text,
        Bpchar,
        Bytea,
        Uuid,
        Timestamp,
        Interval,
        Jsonb,
        Int4.array_of(),
    ])
}

/// Column types, and at least two rows of them.
fn tables() -> impl Strategy<Value = (Vec<Type>, Vec<Vec<Value>>)> {
    vec(types(), 1..11).prop_flat_map(|types| {
        let row: Vec<_> = types.iter().map(|&ty| values(ty)).collect();
        (Just(types), vec(row, 2..6))
    })
}

fn batch_of(types: &[Type], rows: &[Vec<Value>]) -> Batch {
    let column = |(at, &ty): (usize, &Type)| {
        Column::from_values(ty, rows.iter().map(|row| row[at].as_ref()))
    };
    Batch::new(types.iter().enumerate().map(column).collect(), rows.len())
}

fn rows_of(batch: &Batch) -> Vec<Vec<Value>> {
    (0..batch.len()).map(|row| batch.row(row).map(Value::from).collect()).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn keys_compare_as_their_values_do((types, rows) in tables(), descending: bool, nulls_first: bool) {
        let order = SortOrder { descending, nulls_first };
        let batch = batch_of(&types, &rows);
        for (at, (&ty, column)) in types.iter().zip(batch.columns()).enumerate() {
            // A second field checks that the first one ends where it should.
            let next = batch.column((at + 1) % types.len());
            let mut keys = key::Keys::default();
            keys.extend(&[], &[(column, order), (next, SortOrder::ASC)], rows.len());
            for (a, b) in (0..rows.len()).flat_map(|a| (0..rows.len()).map(move |b| (a, b))) {
                let (x, y) = (column.get(a), column.get(b));
                let reversed = if x.is_null() || y.is_null() { nulls_first } else { descending };
                let first = if reversed { ty.compare(y, x) } else { ty.compare(x, y) };
                let expected = first.then(next.ty().compare(next.get(a), next.get(b)));
                prop_assert_eq!(keys.get(a).cmp(keys.get(b)), expected, "{:?} {:?}", x, y);

                let mut alone = Vec::new();
                key::encode(ty, x, order, &mut alone);
                prop_assert_eq!(key::field_len(ty, order, keys.get(a))?, alone.len());
                prop_assert_eq!(matches!(alone[0], 0x00 | 0xFF), x.is_null());
            }
        }
    }

    #[test]
    fn integer_keys_decode(bits: i64, shift in 0..64) {
        let mut bytes = Vec::new();
        key::encode_int(bits >> shift, &mut bytes);
        bytes.push(7);
        prop_assert_eq!(key::decode_int(&bytes)?, (bits >> shift, &[7][..]));
    }

    #[test]
    fn rows_decode_to_the_wanted_columns((types, rows) in tables(), chosen: u16) {
        let codec = RowCodec::new(types.iter().map(|&ty| ty.into()));
        let encode = |row: &Vec<Value>| {
            let mut bytes = Vec::new();
            codec.encode_values(row, &mut bytes);
            bytes
        };
        let stored: Vec<_> = rows.iter().map(encode).collect();
        let wanted: Vec<_> = (0..types.len()).rev().filter(|at| chosen >> at & 1 == 1).collect();
        let expected: Vec<Vec<_>> = rows.iter().map(|row| wanted.iter().map(|&at| row[at].clone()).collect()).collect();
        prop_assert_eq!(rows_of(&codec.decode(stored.iter().map(Vec::as_slice), &wanted)?), expected);

        let all: Vec<_> = (0..types.len()).collect();
        for len in 0..stored[0].len() {
            prop_assert_eq!(codec.decode([&stored[0][..len]], &all).unwrap_err().code, SqlState::DATA_CORRUPTED);
        }
    }

    #[test]
    fn spilled_batches_return_and_damaged_ones_never_panic((types, rows) in tables(), damage in vec(any::<(usize, u8)>(), 8)) {
        let mut bytes = Vec::new();
        row::encode_batch(&batch_of(&types, &rows), &mut bytes);
        prop_assert_eq!(rows_of(&row::decode_batch(&bytes)?), rows);
        for (at, byte) in damage {
            let mut damaged = bytes.clone();
            damaged[at % bytes.len()] = byte;
            match row::decode_batch(&damaged) {
                Err(error) => prop_assert_eq!(error.code, SqlState::DATA_CORRUPTED),
                Ok(batch) => {
                    for column in batch.columns() {
                        key::Keys::default().extend(&[], &[(column, SortOrder::ASC)], batch.len());
                        column.ty().to_text(column.get(0), &context());
                    }
                }
            }
        }
    }

    #[test]
    fn selections_agree_with_plain_vectors((types, rows) in tables(), picks in vec(0u32..7, 0..8)) {
        let batch = batch_of(&types, &rows);
        let picks: Vec<_> = picks.into_iter().map(|row| if (row as usize) < rows.len() { row } else { NULL_ROW }).collect();
        let nulls = vec![Value::Null; types.len()];
        let expected: Vec<_> = picks.iter().map(|&row| rows.get(row as usize).unwrap_or(&nulls).clone()).collect();
        prop_assert_eq!(&rows_of(&batch.take(&picks)), &expected);

        let halves = [batch.slice(0..1), batch.slice(1..rows.len())];
        prop_assert_eq!(&rows_of(&Batch::concat(&types, &halves)), &rows);
        let from_halves = |&row: &u32| if row == 0 || row == NULL_ROW { (row, 0) } else { (1, row - 1) };
        let interleaved = Batch::interleave(&halves, &picks.iter().map(from_halves).collect::<Vec<_>>());
        prop_assert_eq!(rows_of(&interleaved), expected);

        let column = batch.column(0);
        let present = column.rows_where(|value| !value.is_null());
        prop_assert_eq!(&column.test(|value| !value.is_null()).true_rows(), &present);
        let kept = column.filter(&column.iter().map(|value| !value.is_null()).collect::<Vec<_>>());
        prop_assert!(Column::scatter(types[0], rows.len(), &[(present, kept)]).iter().eq(column.iter()));
    }

    /// Whatever a parser accepts must print as something that reads back as an equal value.
    #[test]
    fn odd_input_is_refused_or_survives_printing(
        text in r#"([-+:./ ,{}\[\]"\\=é]|[0-9]{1,4}|[0-9]{9,20}|[eTPjDM]|jan|pm|bc|day|years|ago|utc|null){0,9}"#,
        bytes in vec(select(&[0, 0, 0, 1, 23, 0x40, 0x7F, 0x80, 0xFF][..]), 0..25),
    ) {
        let context = context();
        for ty in Type::all() {
            if let Ok(value) = ty.parse_text(&text, &context) {
                let again = ty.parse_text(&ty.to_text(value.as_ref(), &context), &context)?;
                prop_assert!(ty.compare(value.as_ref(), again.as_ref()).is_eq(), "{}", ty);
            }
            if let Ok(value) = ty.parse_binary(&bytes, &context) {
                let mut written = Vec::new();
                ty.write_binary(value.as_ref(), &context, &mut written);
                prop_assert_eq!(ty.to_text(ty.parse_binary(&written, &context)?.as_ref(), &context), ty.to_text(value.as_ref(), &context));
            }
        }
    }
}

#[test]
fn pgbench_rows_and_keys_are_small() {
    let filler = ColumnType::new(Type::Bpchar, Type::Bpchar.typmod(&[84]).unwrap());
    let codec = RowCodec::new([Type::Int4.into(), Type::Int4.into(), Type::Int4.into(), filler]);
    for (text, size) in [("x".repeat(84), 93), (format!("é{}", " ".repeat(83)), 11)] {
        let row = vec![5_000_000.into(), 50.into(), (-4000).into(), text.into()];
        let mut bytes = Vec::new();
        codec.encode_values(&row, &mut bytes);
        assert_eq!(bytes.len(), size);
        for copies in 1..3 {
            let batch = codec.decode(vec![&bytes[..]; copies], &[0, 1, 2, 3]).unwrap();
            assert_eq!(rows_of(&batch), vec![row.clone(); copies]);
        }
    }
    let mut bytes = Vec::new();
    key::encode_int(10_000_000, &mut bytes);
    assert_eq!(bytes.len(), 4);
}

#[test]
fn rows_stored_before_a_column_was_added_get_its_default() {
    let mut bytes = Vec::new();
    RowCodec::new([Type::Int4.into()]).encode_values(&[1.into()], &mut bytes);
    let wider = RowCodec::new([Type::Int4, Type::Text, Type::Bool].map(Into::into))
        .with_missing(2, true.into());
    let batch = wider.decode([&bytes[..]], &[0, 1, 2]).unwrap();
    assert_eq!(rows_of(&batch), [[1.into(), Value::Null, true.into()]]);
}

#[test]
fn logic_has_three_values() {
    let column = |text: &str| {
        let value = |c| if c == '?' { ValueRef::Null } else { ValueRef::Bool(c == 't') };
        Column::from_values(Type::Bool, text.chars().map(value))
    };
    let (a, b) = (column("tttfff???"), column("tf?tf?tf?"));
    assert!(a.and(&b).iter().eq(column("tf?fff?f?").iter()));
    assert!(a.or(&b).iter().eq(column("ttttf?t??").iter()));
    assert!(a.not().iter().eq(column("fffttt???").iter()));
}

#[test]
fn input_past_a_limit_is_refused() {
    let code = |ty: Type, text: &str| ty.parse_text(text, &context()).unwrap_err().code;
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    assert_eq!(code(Type::Jsonb, &deep), SqlState::STATEMENT_TOO_COMPLEX);
    assert_eq!(code(Type::Int4.array_of(), &"{".repeat(100_000)), SqlState::PROGRAM_LIMIT_EXCEEDED);
    assert_eq!(code(Type::Numeric, &"9".repeat(1_000_000)), SqlState::NUMERIC_VALUE_OUT_OF_RANGE);
    assert_eq!(code(Type::Text, "a\0"), SqlState::CHARACTER_NOT_IN_REPERTOIRE);
    assert_eq!(check_text(b"\xC3").unwrap_err().code, SqlState::CHARACTER_NOT_IN_REPERTOIRE);
}

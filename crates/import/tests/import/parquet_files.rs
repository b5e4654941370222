use std::sync::Arc;

use parquet::data_type::{ByteArrayType, DataType, DoubleType, Int32Type, Int64Type, Int96Type};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use crate::support::{Case, loads};

const SCHEMA: &str = "message parts {
    required int32 Id;
    optional binary label (STRING);
    required int32 made (DATE);
    required int64 price (DECIMAL(10, 2));
    required int64 seen (TIMESTAMP(NANOS, true));
    required int96 sold;
    optional group sizes (LIST) { repeated group list { required double element; } }
}";

fn column<T: DataType>(
    group: &mut SerializedRowGroupWriter<&mut Vec<u8>>,
    values: &[T::T],
    levels: [Option<&[i16]>; 2],
) {
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, levels[0], levels[1]).unwrap();
    column.close().unwrap();
}

/// Two groups of the same two rows.
fn file() -> Vec<u8> {
    let mut bytes = Vec::new();
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let mut writer = SerializedFileWriter::new(&mut bytes, schema, Default::default()).unwrap();
    for _ in 0..2 {
        let mut group = writer.next_row_group().unwrap();
        column::<Int32Type>(&mut group, &[1, 2], [None; 2]);
        column::<ByteArrayType>(&mut group, &["007".into()], [Some(&[0, 1]), None]);
        column::<Int32Type>(&mut group, &[19_782, -1], [None; 2]);
        column::<Int64Type>(&mut group, &[-5, 12_340], [None; 2]);
        column::<Int64Type>(&mut group, &[1_700_000_000_123_456_789, 0], [None; 2]);
        let sold = [1000, 0].map(|nanos| vec![nanos, 0, 2_440_588].into());
        column::<Int96Type>(&mut group, &sold, [None; 2]);
        column::<DoubleType>(&mut group, &[1.5, f64::NAN], [Some(&[2, 2, 0]), Some(&[0, 1, 0])]);
        group.close().unwrap();
    }
    writer.close().unwrap();
    bytes
}

#[test]
fn types_come_from_the_schema() {
    let sent = loads(file());
    let columns = "id integer, label text, made date, price numeric, seen timestamp with time zone, \
        sold timestamp without time zone, sizes jsonb";
    assert_eq!(sent.definition(), columns);
    let rows = [
        "1|-|2024-02-29|-0.05|2023-11-14 22:13:20.123456+00|1970-01-01 00:00:00.000001|[1.5,\"NaN\"]",
        "2|007|1969-12-31|123.40|1970-01-01 00:00:00+00|1970-01-01 00:00:00|-",
    ];
    assert_eq!(sent.rows, [rows, rows].concat());
}

#[test]
fn damage_is_an_error_and_not_a_crash() {
    let (whole, case) = (file(), Case::default());
    case.refuses(&whole[..whole.len() - 1], &["Parquet"]);
    let is_refused = |&at: &usize| {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x15;
        case.files(&[("t.parquet", &damaged)]).is_err()
    };
    assert!((4..whole.len()).step_by(3).filter(is_refused).count() > 100);
}

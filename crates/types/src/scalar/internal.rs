//! The small types that the system catalogs use: `"char"`, `tid`, `aclitem` and the vectors.

use super::array::{Array, Dimension};
use super::integer;
use super::text::{append, is_space};
use crate::{Error, Result, Type, Value};

/// A `"char"` is one byte, held as the character with that code, or as no character for zero.
pub fn char_from_byte(byte: u8) -> String {
    (byte != 0).then_some(char::from(byte)).into_iter().collect()
}

pub fn char_byte(value: &str) -> u8 {
    value.chars().next().map_or(0, |c| c as u8)
}

pub fn parse_char(input: &str) -> String {
    char_from_byte(match *input.as_bytes() {
        [b'\\', a @ b'0'..=b'7', b @ b'0'..=b'7', c @ b'0'..=b'7'] => {
            (a & 7) << 6 | (b & 7) << 3 | c & 7
        }
        [first, ..] => first,
        [] => 0,
    })
}

pub fn write_char(value: &str, out: &mut Vec<u8>) {
    match char_byte(value) {
        0 => {}
        byte @ ..0x80 => out.push(byte),
        byte => append(out, format_args!("\\{byte:o}")),
    }
}

/// A `tid` is held as its block, above the 16 bits of its offset.
pub fn parse_tid(input: &str) -> Result<i64> {
    let parse = || {
        let (block, offset) = input.trim().strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
        let block = integer::parse(Type::Oid, block).ok()?;
        Some(block << 16 | i64::from(offset.trim_start().parse::<u16>().ok()?))
    };
    parse().ok_or_else(|| Error::invalid_input(Type::Tid, input))
}

pub fn write_tid(value: i64, out: &mut Vec<u8>) {
    append(out, format_args!("({},{})", value >> 16, value & 0xFFFF));
}

/// The letter and name of each privilege, in the order in which an `aclitem` lists them.
pub const PRIVILEGES: [(char, &str); 14] = [
    ('a', "INSERT"),
    ('r', "SELECT"),
    ('w', "UPDATE"),
    ('d', "DELETE"),
    ('D', "TRUNCATE"),
    ('x', "REFERENCES"),
    ('t', "TRIGGER"),
    ('X', "EXECUTE"),
    ('U', "USAGE"),
    ('C', "CREATE"),
    ('T', "TEMPORARY"),
    ('c', "CONNECT"),
    ('s', "SET"),
    ('A', "ALTER SYSTEM"),
];

/// The grantee, privileges and grantor of an `aclitem`, which is held as its text.
pub fn split_aclitem(input: &str) -> Result<[&str; 3]> {
    let is_known = |c| c == '*' || PRIVILEGES.iter().any(|&(letter, _)| letter == c);
    let split = || {
        let (grantee, rest) = input.split_once('=')?;
        let (privileges, grantor) = rest.split_once('/')?;
        privileges.chars().all(is_known).then_some([grantee, privileges, grantor])
    };
    split().ok_or_else(|| Error::invalid_input(Type::Aclitem, input))
}

/// An `int2vector` or `oidvector` is held as an array that starts at 0.
pub fn as_vector(elements: Vec<Value>) -> Array {
    Array { dimensions: vec![Dimension { lower: 0, len: elements.len() }], elements }
}

pub fn parse_vector(ty: Type, input: &str) -> Result<Vec<u8>> {
    let numbers = input.split(is_space).filter(|number| !number.is_empty());
    let elements = numbers.map(|number| integer::parse(ty.base(), number).map(Value::Int));
    as_vector(elements.collect::<Result<_>>()?).encode(ty.base())
}

pub fn write_vector(vector: &Array, out: &mut Vec<u8>) {
    for (index, number) in vector.elements.iter().filter_map(Value::as_int).enumerate() {
        out.extend((index > 0).then_some(b' '));
        integer::write(number, out);
    }
}

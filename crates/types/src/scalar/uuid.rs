//! `uuid`'s text form.

use super::bytea::write_hex;
use crate::{Error, Result, Type};

/// PostgreSQL allows braces, and a hyphen after any group of four digits.
pub fn parse(input: &str) -> Result<[u8; 16]> {
    let braced = input.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    let groups = || braced.unwrap_or(input).split('-');
    let mut uuid = [0; 16];
    let well_formed = groups().all(|group| !group.is_empty() && group.len() % 4 == 0)
        && hex::decode_to_slice(groups().collect::<String>(), &mut uuid).is_ok();
    well_formed.then_some(uuid).ok_or_else(|| Error::invalid_input(Type::Uuid, input))
}

pub fn write(uuid: &[u8], out: &mut Vec<u8>) {
    for group in [0..4, 4..6, 6..8, 8..10] {
        write_hex(&uuid[group], out);
        out.push(b'-');
    }
    write_hex(&uuid[10..], out);
}

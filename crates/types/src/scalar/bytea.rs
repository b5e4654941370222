//! `bytea`'s two text forms.

use super::text::append;
use crate::Result;

pub fn parse(input: &str) -> Result<Vec<u8>> {
    input.strip_prefix("\\x").map_or_else(|| unescape(input), parse_hex)
}

/// Reads pairs of hex digits, with white space allowed between pairs.
pub fn parse_hex(input: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(input.len() / 2);
    for run in input.split([' ', '\t', '\n', '\r']) {
        let decoded = hex::decode(run);
        bytes.extend(
            decoded
                .map_err(|e| error!(INVALID_PARAMETER_VALUE, "invalid hexadecimal data: {e}"))?,
        );
    }
    Ok(bytes)
}

pub fn write(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(b"\\x");
    write_hex(bytes, out);
}

pub fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    hex::encode_to_slice(bytes, &mut out[start..]).expect("there are two digits for each byte");
}

pub fn unescape(input: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(input.len());
    let mut rest = input.as_bytes();
    loop {
        let (byte, width) = match *rest {
            [] => return Ok(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', ..] => {
                bail!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bytea")
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[width..];
    }
}

pub fn escape(bytes: &[u8], out: &mut Vec<u8>) {
    for &byte in bytes {
        match byte {
            b'\\' => out.extend_from_slice(b"\\\\"),
            1..0x80 => out.push(byte),
            _ => append(out, format_args!("\\{byte:03o}")),
        }
    }
}

//! Functions on `bytea` and `uuid`, digests, and conversions between bytes and text.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use md5::Md5;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::string::substring_range;
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::bytea;
use crate::scalar::text::{check_text, is_space, written};
use crate::{Column, Error, Result};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);
/// The bytes that one full line of base64 holds.
const BASE64_LINE: usize = 57;

pub fn register(r: &mut Registry) {
    r.scalar("||(bytea, bytea) bytea", |c| c.map2(|a: &[u8], b: &[u8]| Ok([a, b].concat())));
    r.scalar("length octet_length(bytea) int4", |c| c.map1(|bytes: &[u8]| Ok(bytes.len() as i64)));
    r.scalar("bit_length(bytea) int4", |c| c.map1(|bytes: &[u8]| Ok(8 * bytes.len() as i64)));
    r.scalar("substring substr(bytea, int4) bytea", |c| {
        c.map2(|bytes, from| part(bytes, from, None))
    });
    r.scalar("substring substr(bytea, int4, int4) bytea", |c| {
        c.map3(|bytes, from, n| part(bytes, from, Some(n)))
    });
    r.scalar("position(bytea, bytea) int4", |c| {
        c.map2(|bytes, part| Ok(memchr::memmem::find(bytes, part).map_or(0, |at| at as i64 + 1)))
    });
    r.scalar("get_byte(bytea, int4) int4", |c| {
        c.map2(|bytes: &[u8], at| Ok(i64::from(bytes[index(bytes, at)?])))
    });
    r.scalar("set_byte(bytea, int4, int4) bytea", |c| {
        c.map3(|bytes: &[u8], at, byte: i64| {
            let mut changed = bytes.to_vec();
            changed[index(bytes, at)?] = byte as u8;
            Ok(changed)
        })
    });

    r.scalar("encode(bytea, text) text", |c| c.map2(encode));
    r.scalar("decode(text, text) bytea", |c| c.map2(decode));
    r.scalar("convert_to(text, name) bytea", |c| {
        c.map2(|text: &str, name| utf8(name).map(|()| text.as_bytes()))
    });
    r.scalar("convert_from(bytea, name) text", |c| {
        c.map2(|bytes, name| utf8(name).and_then(|()| check_text(bytes)))
    });

    r.scalar("md5(text) text", |c| c.map1(|text: &str| Ok(hex::encode(Md5::digest(text)))));
    r.scalar("md5(bytea) text", |c| c.map1(|bytes: &[u8]| Ok(hex::encode(Md5::digest(bytes)))));
    r.scalar("sha224(bytea) bytea", digest::<Sha224>);
    r.scalar("sha256(bytea) bytea", digest::<Sha256>);
    r.scalar("sha384(bytea) bytea", digest::<Sha384>);
    r.scalar("sha512(bytea) bytea", digest::<Sha512>);

    r.scalar("gen_random_uuid() uuid", |c| {
        c.each(|_| {
            let mut uuid = [(); 2].map(|()| c.context.environment.random().to_be_bytes()).concat();
            // Version 4, variant 1.
            (uuid[6], uuid[8]) = (uuid[6] & 0x0F | 0x40, uuid[8] & 0x3F | 0x80);
            Ok(uuid)
        })
    })
    .volatile();
}

fn digest<D: Digest>(c: &Call) -> Result<Column> {
    c.map1(|bytes: &[u8]| Ok(D::digest(bytes).to_vec()))
}

fn part(bytes: &[u8], from: i64, count: Option<i64>) -> Result<&[u8]> {
    let range = substring_range(from, count)?;
    Ok(bytes.get(range.start..range.end.min(bytes.len())).unwrap_or_default())
}

fn index(bytes: &[u8], at: i64) -> Result<usize> {
    let last = bytes.len() as i64 - 1;
    if !(0..=last).contains(&at) {
        bail!(ARRAY_SUBSCRIPT_ERROR, "index {at} out of valid range, 0..{last}");
    }
    Ok(at as usize)
}

fn utf8(encoding: &str) -> Result<()> {
    match &*encoding.to_ascii_lowercase() {
        "utf8" | "utf-8" | "unicode" => Ok(()),
        _ => Err(Error::unsupported(format_args!("encoding \"{encoding}\""))),
    }
}

fn unknown_format(format: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "unrecognized encoding: \"{format}\"")
}

fn encode(bytes: &[u8], format: &str) -> Result<String> {
    let line =
        |chunk: &[u8]| BASE64.encode(chunk) + if chunk.len() == BASE64_LINE { "\n" } else { "" };
    match &*format.to_ascii_lowercase() {
        "hex" => Ok(hex::encode(bytes)),
        "base64" => Ok(bytes.chunks(BASE64_LINE).map(line).collect()),
        "escape" => Ok(written(|out| bytea::escape(bytes, out))),
        _ => Err(unknown_format(format)),
    }
}

fn decode(text: &str, format: &str) -> Result<Vec<u8>> {
    match &*format.to_ascii_lowercase() {
        "hex" => bytea::parse_hex(text),
        "base64" => BASE64
            .decode(text.replace(is_space, ""))
            .map_err(|cause| error!(INVALID_PARAMETER_VALUE, "invalid base64: {cause}")),
        "escape" => bytea::unescape(text),
        _ => Err(unknown_format(format)),
    }
}

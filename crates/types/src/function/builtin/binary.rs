//! Functions on `bytea` and `uuid`, digests, and conversions between bytes and text.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use md5::Md5;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::string::substring_range;
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::text::{check_str, check_text, is_space, written};
use crate::scalar::{bytea, integer};
use crate::{Column, Error, Result, Type};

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
        c.map2(|bytes: &[u8], at| Ok(i64::from(bytes[index(bytes.len(), at)?])))
    });
    r.scalar("set_byte(bytea, int4, int4) bytea", |c| {
        c.map3(|bytes: &[u8], at, byte: i64| {
            let mut changed = bytes.to_vec();
            changed[index(bytes.len(), at)?] = byte as u8;
            Ok(changed)
        })
    });
    r.scalar("get_bit(bytea, int8) int4", |c| {
        c.map2(|bytes: &[u8], at| {
            index(8 * bytes.len(), at).map(|at| i64::from(bytes[at / 8] >> (at % 8) & 1))
        })
    });
    r.scalar("set_bit(bytea, int8, int4) bytea", |c| {
        c.map3(|bytes: &[u8], at, bit: i64| {
            let (mut changed, at) = (bytes.to_vec(), index(8 * bytes.len(), at)?);
            if !matches!(bit, 0 | 1) {
                bail!(INVALID_PARAMETER_VALUE, "new bit must be 0 or 1");
            }
            changed[at / 8] = bytes[at / 8] & !(1 << (at % 8)) | (bit as u8) << (at % 8);
            Ok(changed)
        })
    });
    r.scalar("bit_count(bytea) int8", |c| {
        c.map1(|bytes: &[u8]| {
            Ok(bytes.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>())
        })
    });
    r.scalar("overlay(bytea, bytea, int4) bytea", |c| {
        c.map3(|bytes, new: &[u8], at| overlay(bytes, new, at, new.len() as i64))
    });
    r.scalar("overlay(bytea, bytea, int4, int4) bytea", |c| c.map4(overlay));
    r.scalar("ltrim(bytea, bytea) bytea", |c| c.map2(|bytes, set| Ok(trim_start(bytes, set))));
    r.scalar("rtrim(bytea, bytea) bytea", |c| c.map2(|bytes, set| Ok(trim_end(bytes, set))));
    r.scalar("btrim(bytea, bytea) bytea", |c| {
        c.map2(|bytes, set| Ok(trim_start(trim_end(bytes, set), set)))
    });

    r.scalar("encode(bytea, text) text", |c| c.map2(encode));
    r.scalar("decode(text, text) bytea", |c| c.map2(decode));
    r.scalar("convert_to(text, name) bytea", |c| c.map2(to_encoding));
    r.scalar("convert_from(bytea, name) text", |c| c.map2(from_encoding));
    r.scalar("convert(bytea, name, name) bytea", |c| {
        c.map3(|bytes, from, to| to_encoding(&from_encoding(bytes, from)?, to))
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

fn index(len: usize, at: i64) -> Result<usize> {
    let last = len as i64 - 1;
    if !(0..=last).contains(&at) {
        bail!(ARRAY_SUBSCRIPT_ERROR, "index {at} out of valid range, 0..{last}");
    }
    Ok(at as usize)
}

fn overlay(bytes: &[u8], new: &[u8], at: i64, count: i64) -> Result<Vec<u8>> {
    let before = part(bytes, 1, Some(at - 1))?;
    let resume = integer::check(Type::Int4, Some(at + count))?;
    Ok([before, new, part(bytes, resume, None)?].concat())
}

fn trim_start<'a>(bytes: &'a [u8], set: &[u8]) -> &'a [u8] {
    &bytes[bytes.iter().take_while(|byte| set.contains(byte)).count()..]
}

fn trim_end<'a>(bytes: &'a [u8], set: &[u8]) -> &'a [u8] {
    &bytes[..bytes.iter().rposition(|byte| !set.contains(byte)).map_or(0, |last| last + 1)]
}

/// Whether an encoding is Latin-1, rather than UTF-8, the only other that is known.
fn is_latin1(encoding: &str) -> Result<bool> {
    match &*encoding.to_ascii_lowercase().replace(['-', '_'], "") {
        "utf8" | "unicode" => Ok(false),
        "latin1" | "iso88591" => Ok(true),
        _ => Err(Error::unsupported(format_args!("encoding \"{encoding}\""))),
    }
}

fn to_encoding(text: &str, encoding: &str) -> Result<Vec<u8>> {
    let byte = |c: char| {
        u8::try_from(c).map_err(|_| {
            error!(UNTRANSLATABLE_CHARACTER, "character \"{c}\" has no equivalent in LATIN1")
        })
    };
    if is_latin1(encoding)? { text.chars().map(byte).collect() } else { Ok(text.into()) }
}

fn from_encoding(bytes: &[u8], encoding: &str) -> Result<String> {
    match is_latin1(encoding)? {
        true => {
            check_str(&bytes.iter().copied().map(char::from).collect::<String>()).map(str::to_owned)
        }
        false => check_text(bytes).map(str::to_owned),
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

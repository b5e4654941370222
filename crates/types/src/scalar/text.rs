//! Strings: UTF-8 without NUL, in collation `C`.

use std::fmt;
use std::io::Write;
use std::iter::repeat_n;

use crate::{Error, Result};

/// The size of the largest value that an expression may produce: a 64 MB `bytea` written in hex.
pub const MAX_VALUE_BYTES: usize = (128 << 20) + 2;
pub const MAX_NAME_BYTES: usize = 63;

/// Turns a client's bytes into text.
pub fn check_text(bytes: &[u8]) -> Result<&str> {
    check_str(str::from_utf8(bytes).map_err(|error| invalid_byte(bytes[error.valid_up_to()]))?)
}

pub fn check_str(text: &str) -> Result<&str> {
    memchr::memchr(0, text.as_bytes()).map_or(Ok(text), |_| Err(invalid_byte(0)))
}

fn invalid_byte(byte: u8) -> Error {
    error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\": {byte:#04x}")
}

/// Refuses to make a value of this many bytes if it is too large.
pub fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_VALUE_BYTES {
        bail!(PROGRAM_LIMIT_EXCEEDED, "requested length too large: the limit is 128 MB");
    }
    Ok(())
}

/// Joins strings, and stops as soon as the result is too large.
pub fn join<T: AsRef<str>>(parts: impl IntoIterator<Item = T>, separator: &str) -> Result<String> {
    let mut joined = String::new();
    for (index, part) in parts.into_iter().enumerate() {
        joined.extend([if index > 0 { separator } else { "" }, part.as_ref()]);
        check_size(joined.len())?;
    }
    Ok(joined)
}

/// A string followed by blanks.
pub fn padded(text: &str, blanks: usize) -> String {
    let mut padded = String::with_capacity(text.len() + blanks);
    padded.push_str(text);
    push_blanks(&mut padded, blanks);
    padded
}

#[inline]
pub fn push_blanks(text: &mut String, count: usize) {
    const BLANKS: &str = "                                                                ";
    text.extend(repeat_n(BLANKS, count / BLANKS.len()));
    text.push_str(&BLANKS[..count % BLANKS.len()]);
}

/// C's `isspace`.
pub fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

pub fn trim_space(text: &str) -> &str {
    text.trim_matches(is_space)
}

/// Splits after the longest prefix of ASCII characters that pass the test.
pub fn split_while(text: &str, test: impl Fn(&u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|byte| byte.is_ascii() && test(byte)).count())
}

/// Splits off a sign, and says whether it is a minus.
pub fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// A `bpchar` without its trailing blanks, which mean nothing.
#[inline]
pub fn unpad(text: &str) -> &str {
    &text[..text.bytes().rposition(|byte| byte != b' ').map_or(0, |last| last + 1)]
}

/// The byte offset after `chars` characters, or the end.
#[inline]
pub fn char_offset(text: &str, chars: usize) -> usize {
    match text.as_bytes().get(..chars) {
        None => text.len(),
        Some(prefix) if prefix.is_ascii() => chars,
        Some(_) => text.char_indices().nth(chars).map_or(text.len(), |(offset, _)| offset),
    }
}

pub fn clip_name(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NAME_BYTES)]
}

/// What a writer of text output produces.
pub fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8(out).expect("text output is UTF-8")
}

/// `write!` for a buffer, which cannot fail.
pub fn append(out: &mut Vec<u8>, text: fmt::Arguments) {
    out.write_fmt(text).expect("writing to memory succeeds");
}

/// What follows a number in English to make it an ordinal.
pub fn ordinal_suffix(number: i64) -> &'static str {
    match (number.abs() % 100, number.abs() % 10) {
        (11..=13, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        _ => "rd",
    }
}

/// The Roman numeral of a number below 4000.
pub fn roman(number: usize) -> String {
    const DIGITS: [&[usize]; 10] = [
        &[],
        &[0],
        &[0, 0],
        &[0, 0, 0],
        &[0, 1],
        &[1],
        &[1, 0],
        &[1, 0, 0],
        &[1, 0, 0, 0],
        &[0, 2],
    ];
    let letters = |power: usize| {
        let digit = DIGITS[number / 10usize.pow(power as u32) % 10];
        digit.iter().filter_map(move |step| "IVXLCDM".chars().nth(2 * power + step))
    };
    (0..4).rev().flat_map(letters).collect()
}

//! Cuts text and CSV data into lines, and lines into fields.

use deadpan_types::{Error, Result, bail, check_text, error};
use memchr::{memchr, memchr2, memchr3};

use super::{ESCAPES, Forced, Lines, Quoting};

impl Lines {
    /// Takes a whole line from the front of `data`; once it has `ended`, an unfinished one too.
    pub(super) fn next_line<'d>(&self, data: &mut &'d [u8], ended: bool) -> Option<&'d [u8]> {
        let line = match self.csv.map_or_else(|| text_line_end(data), |csv| csv_line_end(csv, data))
        {
            Some(end) => &data.split_off(..=end)?[..end],
            None if ended && !data.is_empty() => std::mem::take(data),
            None => return None,
        };
        let is_escaped = |line: &[u8]| self.csv.is_none() && ends_in_escape(line);
        Some(line.strip_suffix(b"\r").filter(|line| !is_escaped(line)).unwrap_or(line))
    }

    /// The first field of `line`, which is `None` for NULL, and what follows its delimiter.
    pub(super) fn first_field<'l: 'f, 'f>(
        &self,
        line: &'l str,
        forced: Forced,
        buffer: &'f mut Vec<u8>,
    ) -> Result<(Option<&'f str>, Option<&'l str>)> {
        let (bytes, special) = (line.as_bytes(), self.csv.map_or(b'\\', |csv| csv.quote));
        let plain = memchr3(self.delimiter, special, b'\r', bytes).unwrap_or(line.len());
        if bytes.get(plain).is_none_or(|&byte| byte == self.delimiter) {
            let field = Some(&line[..plain]).filter(|&text| text != self.null || forced.not_null);
            return Ok((field, line.get(plain + 1..)));
        }
        buffer.clear();
        let end = match self.csv {
            Some(csv) => unquote(bytes, self.delimiter, csv, buffer)?,
            None => unescape(bytes, self.delimiter, buffer)?,
        };
        let is_null = line[..end] == self.null || forced.null && buffer == self.null.as_bytes();
        Ok((if is_null { None } else { Some(check_text(buffer)?) }, line.get(end + 1..)))
    }
}

fn ends_in_escape(text: &[u8]) -> bool {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

fn text_line_end(data: &[u8]) -> Option<usize> {
    let mut start = 0;
    loop {
        let end = start + memchr(b'\n', &data[start..])?;
        if !ends_in_escape(&data[start..end]) {
            return Some(end);
        }
        start = end + 1;
    }
}

fn csv_line_end(csv: Quoting, data: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr2(b'\n', csv.quote, data.get(at..)?)?;
        if data[at] == b'\n' {
            return Some(at);
        }
        // Skips to the closing quote. A doubled quote closes and opens again.
        loop {
            at += 1 + memchr2(csv.quote, csv.escape, data.get(at + 1..)?)?;
            if data[at] == csv.quote {
                break;
            }
            at += usize::from([csv.quote, csv.escape].contains(data.get(at + 1)?));
        }
        at += 1;
    }
}

fn stray_return() -> Error {
    error!(BAD_COPY_FILE_FORMAT, "carriage return found in data").with_hint(
        "End lines with a newline, and escape or quote a carriage return within a field.",
    )
}

/// Decodes a text field, and returns its length in the line.
fn unescape(line: &[u8], delimiter: u8, out: &mut Vec<u8>) -> Result<usize> {
    let mut rest = line;
    loop {
        rest = match rest {
            [] => return Ok(line.len()),
            [byte, ..] if *byte == delimiter => return Ok(line.len() - rest.len()),
            [b'\r', ..] => return Err(stray_return()),
            [b'\\', b'.', ..] => bail!(BAD_COPY_FILE_FORMAT, "end-of-copy marker corrupt"),
            [b'\\', b'0'..=b'7', ..] => numeric_escape(&rest[1..], 8, 3, out),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                numeric_escape(&rest[2..], 16, 2, out)
            }
            [b'\\', letter, rest @ ..] => {
                out.push(
                    ESCAPES
                        .iter()
                        .find(|escape| escape.0 == *letter)
                        .map_or(*letter, |escape| escape.1),
                );
                rest
            }
            [b'\\'] => &[],
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
        };
    }
}

/// Decodes up to `max` digits as one byte, and returns what follows them.
fn numeric_escape<'a>(text: &'a [u8], radix: u32, max: usize, out: &mut Vec<u8>) -> &'a [u8] {
    let digits = text.iter().take(max).map_while(|&byte| char::from(byte).to_digit(radix));
    let (len, value) = digits.fold((0, 0), |(len, value), digit| (len + 1, value * radix + digit));
    out.push(value as u8);
    &text[len..]
}

/// Decodes a CSV field, and returns its length in the line.
fn unquote(line: &[u8], delimiter: u8, csv: Quoting, out: &mut Vec<u8>) -> Result<usize> {
    let (mut at, mut quoted) = (0, false);
    while let Some(&byte) = line.get(at) {
        match line.get(at + 1) {
            Some(&next)
                if quoted && byte == csv.escape && [csv.quote, csv.escape].contains(&next) =>
            {
                out.push(next);
                at += 1;
            }
            _ if byte == csv.quote => quoted = !quoted,
            _ if !quoted && byte == delimiter => break,
            _ if !quoted && byte == b'\r' => return Err(stray_return()),
            _ => out.push(byte),
        }
        at += 1;
    }
    if quoted {
        bail!(BAD_COPY_FILE_FORMAT, "unterminated CSV quoted field");
    }
    Ok(at)
}

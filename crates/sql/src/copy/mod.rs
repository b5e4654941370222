//! COPY's text and CSV formats.

mod parser;

use deadpan_syntax::ast::Setting;
use deadpan_types::{Batch, Context, Error, Result, bail, error};
pub use parser::Parser;

use crate::settings::{is_utf8_name, parse_bool};

/// The letter after a backslash, and the control character that it stands for.
const ESCAPES: [(u8, u8); 6] =
    [(b'b', 0x08), (b'f', 0x0C), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'v', 0x0B)];
/// On a line of its own, ends the data.
const END_MARKER: &[u8] = b"\\.";

pub struct Format {
    pub header: bool,
    delimiter: u8,
    null: String,
    /// `None` for the text format.
    csv: Option<Quoting>,
}

#[derive(Clone, Copy)]
struct Quoting {
    quote: u8,
    escape: u8,
}

impl Format {
    pub fn new(options: &[Setting]) -> Result<Format> {
        const KNOWN: [&str; 8] =
            ["format", "header", "freeze", "delimiter", "null", "quote", "escape", "encoding"];
        for (i, Setting { name, .. }) in options.iter().enumerate() {
            if !KNOWN.contains(&name.as_str()) {
                bail!(SYNTAX_ERROR, "option \"{name}\" not recognized");
            }
            if options[..i].iter().any(|earlier| earlier.name == *name) {
                bail!(SYNTAX_ERROR, "conflicting or redundant options");
            }
        }
        let get = |name: &str| {
            let option = options.iter().find(|option| option.name == name)?;
            Some(option.value.as_deref().unwrap_or("true"))
        };
        let flag = |name| match get(name).unwrap_or("false") {
            "match" => Err(Error::unsupported("HEADER MATCH")),
            value => parse_bool(value)
                .ok_or_else(|| error!(SYNTAX_ERROR, "{name} requires a Boolean value")),
        };
        let byte = |name, default| match get(name).map(str::as_bytes) {
            None => Ok(default),
            Some([b'\r' | b'\n']) => {
                bail!(INVALID_PARAMETER_VALUE, "COPY {name} cannot be newline or carriage return")
            }
            Some(&[byte]) => Ok(byte),
            Some(_) => {
                bail!(FEATURE_NOT_SUPPORTED, "COPY {name} must be a single one-byte character")
            }
        };
        // FREEZE spares PostgreSQL a later vacuum, which Deadpan never needs.
        flag("freeze")?;
        if let Some(encoding) = get("encoding").filter(|name| !is_utf8_name(name)) {
            return Err(Error::unsupported(format!("the encoding \"{encoding}\"")));
        }
        let (csv, delimiter, null) = match get("format").unwrap_or("text") {
            "csv" => {
                let quote = byte("quote", b'"')?;
                (Some(Quoting { quote, escape: byte("escape", quote)? }), b',', "")
            }
            "text" if get("quote").or(get("escape")).is_some() => {
                bail!(FEATURE_NOT_SUPPORTED, "COPY quote and escape are available only in CSV mode")
            }
            "text" => (None, b'\t', "\\N"),
            "binary" => return Err(Error::unsupported("binary COPY")),
            other => bail!(INVALID_PARAMETER_VALUE, "COPY format \"{other}\" not recognized"),
        };
        let (delimiter, null) = (byte("delimiter", delimiter)?, get("null").unwrap_or(null));
        let is_reserved = match csv {
            Some(csv) => delimiter == csv.quote,
            None => matches!(delimiter, b'\\' | b'.' | b'a'..=b'z' | b'0'..=b'9'),
        };
        if is_reserved {
            bail!(INVALID_PARAMETER_VALUE, "COPY delimiter cannot be \"{}\"", delimiter as char);
        }
        if null.bytes().any(|b| {
            [delimiter, b'\r', b'\n'].contains(&b) || csv.is_some_and(|csv| b == csv.quote)
        }) {
            bail!(
                INVALID_PARAMETER_VALUE,
                "COPY null representation cannot hold a delimiter, quote or line end"
            );
        }
        Ok(Format { header: flag("header")?, delimiter, null: null.into(), csv })
    }

    /// The rows as lines, and where each ends.
    pub fn write(&self, rows: &Batch, context: &Context) -> (Vec<u8>, Vec<usize>) {
        let (mut out, mut ends, mut text) =
            (Vec::new(), Vec::with_capacity(rows.len()), Vec::new());
        for row in 0..rows.len() {
            for (i, column) in rows.columns().iter().enumerate() {
                if i > 0 {
                    out.push(self.delimiter);
                }
                text.clear();
                column.ty().write_text(column.get(row), context, &mut text);
                match self.csv {
                    _ if column.is_null(row) => out.extend_from_slice(self.null.as_bytes()),
                    Some(csv) => self.write_csv(csv, &text, rows.columns().len() == 1, &mut out),
                    None => self.write_escaped(&text, &mut out),
                }
            }
            out.push(b'\n');
            ends.push(out.len());
        }
        (out, ends)
    }

    fn write_escaped(&self, text: &[u8], out: &mut Vec<u8>) {
        let is_special = |byte: u8| byte < b' ' || byte == b'\\' || byte == self.delimiter;
        if !text.iter().any(|&byte| is_special(byte)) {
            return out.extend_from_slice(text);
        }
        for &byte in text {
            match ESCAPES.iter().find(|escape| escape.1 == byte) {
                Some(&(letter, _)) => out.extend([b'\\', letter]),
                None if byte == b'\\' || byte == self.delimiter => out.extend([b'\\', byte]),
                None => out.push(byte),
            }
        }
    }

    fn write_csv(&self, csv: Quoting, text: &[u8], is_alone: bool, out: &mut Vec<u8>) {
        let needs_quotes = text == self.null.as_bytes()
            || (is_alone && text == END_MARKER)
            || text.iter().any(|byte| [self.delimiter, csv.quote, b'\r', b'\n'].contains(byte));
        if !needs_quotes {
            return out.extend_from_slice(text);
        }
        out.push(csv.quote);
        for &byte in text {
            if byte == csv.quote || byte == csv.escape {
                out.push(csv.escape);
            }
            out.push(byte);
        }
        out.push(csv.quote);
    }
}

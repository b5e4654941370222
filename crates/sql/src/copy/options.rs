//! From COPY's options to a format.

use deadpan_syntax::ast::{CopyArgument, CopyOption};
use deadpan_types::{Result, bail, error};

use super::{Encoding, Forced, Format, Header, Lines, Quoting};
use crate::settings::parse_bool;

const GENERAL: [&str; 6] = ["format", "header", "freeze", "delimiter", "null", "encoding"];
const CSV_ONLY: [&str; 5] = ["quote", "escape", "force_quote", "force_null", "force_not_null"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    In,
    Out,
}

struct Options<'a>(&'a [CopyOption]);

impl Format {
    /// `names` are the columns that are copied, and `exists` says whether another could have been.
    pub fn new(
        options: &[CopyOption],
        way: Way,
        names: Vec<String>,
        exists: impl Fn(&str) -> bool,
    ) -> Result<Format> {
        let options = Options::new(options)?;
        // FREEZE spares PostgreSQL a later vacuum, which Deadpan never needs.
        options.flag("freeze")?;
        let format = options.word("format")?.unwrap_or("text");
        if !["text", "csv", "binary"].contains(&format) {
            bail!(INVALID_PARAMETER_VALUE, "COPY format \"{format}\" not recognized");
        }
        if format != "csv"
            && let Some(name) = options.first_of(&CSV_ONLY)
        {
            bail!(FEATURE_NOT_SUPPORTED, "COPY {name} available only in CSV mode");
        }
        let header = options.header(way)?;
        let encoding = options.word("encoding")?.map_or(Ok(Encoding::Utf8), Encoding::named)?;
        if format == "binary" {
            if let Some(name) = options.first_of(&["delimiter", "null"]) {
                bail!(SYNTAX_ERROR, "cannot specify {} in BINARY mode", name.to_uppercase());
            } else if header != Header::Absent {
                bail!(FEATURE_NOT_SUPPORTED, "cannot specify HEADER in BINARY mode");
            } else if !matches!(encoding, Encoding::Utf8) {
                bail!(FEATURE_NOT_SUPPORTED, "binary COPY supports only the encoding UTF8");
            }
            return Ok(Format { names, lines: None });
        }
        let quote = options.byte("quote", b'"')?;
        let (csv, delimiter, null) = match format {
            "csv" => (Some(Quoting { quote, escape: options.byte("escape", quote)? }), b',', ""),
            _ => (None, b'\t', "\\N"),
        };
        let lines = Lines {
            header,
            delimiter: options.byte("delimiter", delimiter)?,
            null: options.word("null")?.unwrap_or(null).into(),
            csv,
            forced: options.forced(way, &names, exists)?,
            encoding,
        };
        lines.check_unambiguous()?;
        Ok(Format { names, lines: Some(lines) })
    }
}

impl Lines {
    fn check_unambiguous(&self) -> Result<()> {
        let (delimiter, null) = (self.delimiter, self.null.as_bytes());
        let is_reserved = match self.csv {
            Some(csv) => delimiter == csv.quote,
            None => matches!(delimiter, b'\\' | b'.' | b'a'..=b'z' | b'0'..=b'9'),
        };
        if is_reserved {
            bail!(INVALID_PARAMETER_VALUE, "COPY delimiter cannot be \"{}\"", delimiter as char);
        }
        if self.null.contains(['\r', '\n']) {
            bail!(INVALID_PARAMETER_VALUE, "COPY null representation cannot hold a line end");
        }
        if null.contains(&delimiter) || self.csv.is_some_and(|csv| null.contains(&csv.quote)) {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "COPY null representation cannot hold a delimiter or quote"
            );
        }
        Ok(())
    }
}

impl<'a> Options<'a> {
    fn new(options: &'a [CopyOption]) -> Result<Self> {
        for (i, CopyOption { name, .. }) in options.iter().enumerate() {
            if !GENERAL.contains(&name.as_str()) && !CSV_ONLY.contains(&name.as_str()) {
                bail!(SYNTAX_ERROR, "option \"{name}\" not recognized");
            }
            if options[..i].iter().any(|earlier| earlier.name == *name) {
                bail!(SYNTAX_ERROR, "conflicting or redundant options");
            }
        }
        Ok(Options(options))
    }

    fn get(&self, name: &str) -> Option<&'a CopyArgument> {
        self.0.iter().find(|option| option.name == name).map(|option| &option.value)
    }

    fn first_of(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.get(name).is_some())
    }

    fn word(&self, name: &str) -> Result<Option<&'a str>> {
        match self.get(name) {
            None => Ok(None),
            Some(CopyArgument::Word(word)) => Ok(Some(word)),
            Some(_) => bail!(SYNTAX_ERROR, "{name} requires a parameter"),
        }
    }

    fn flag(&self, name: &str) -> Result<bool> {
        if self.get(name) == Some(&CopyArgument::None) {
            return Ok(true);
        }
        let value = self.word(name)?.map_or(Some(false), parse_bool);
        value.ok_or_else(|| error!(SYNTAX_ERROR, "{name} requires a Boolean value"))
    }

    fn byte(&self, name: &str, default: u8) -> Result<u8> {
        match self.word(name)?.map(str::as_bytes) {
            None => Ok(default),
            Some([b'\r' | b'\n']) => {
                bail!(INVALID_PARAMETER_VALUE, "COPY {name} cannot be newline or carriage return")
            }
            Some(&[byte]) => Ok(byte),
            Some(_) => {
                bail!(FEATURE_NOT_SUPPORTED, "COPY {name} must be a single one-byte character")
            }
        }
    }

    fn header(&self, way: Way) -> Result<Header> {
        match self.get("header") {
            Some(CopyArgument::Word(word)) if word.eq_ignore_ascii_case("match") => match way {
                Way::In => Ok(Header::Checked),
                Way::Out => bail!(FEATURE_NOT_SUPPORTED, "cannot use HEADER MATCH in COPY TO"),
            },
            _ => Ok(if self.flag("header")? { Header::Present } else { Header::Absent }),
        }
    }

    fn forced(
        &self,
        way: Way,
        names: &[String],
        exists: impl Fn(&str) -> bool,
    ) -> Result<Vec<Forced>> {
        let named = |option: &str, only: Way| -> Result<&[String]> {
            let listed = match self.get(option) {
                None => return Ok(&[]),
                Some(CopyArgument::Columns(listed)) => listed,
                Some(CopyArgument::AllColumns) if only == Way::Out => names,
                Some(_) => bail!(
                    INVALID_PARAMETER_VALUE,
                    "argument to option \"{option}\" must be a list of column names"
                ),
            };
            if way != only {
                let command = if only == Way::In { "COPY FROM" } else { "COPY TO" };
                bail!(FEATURE_NOT_SUPPORTED, "COPY {option} only available using {command}");
            }
            match listed.iter().find(|name| !names.contains(name)) {
                Some(name) if exists(name) => bail!(
                    INVALID_COLUMN_REFERENCE,
                    "{} column \"{name}\" not referenced by COPY",
                    option.to_uppercase()
                ),
                Some(name) => bail!(UNDEFINED_COLUMN, "column \"{name}\" does not exist"),
                None => Ok(listed),
            }
        };
        let quote = named("force_quote", Way::Out)?;
        let (null, not_null) = (named("force_null", Way::In)?, named("force_not_null", Way::In)?);
        let forced = |name| Forced {
            quote: quote.contains(name),
            null: null.contains(name),
            not_null: not_null.contains(name),
        };
        Ok(names.iter().map(forced).collect())
    }
}

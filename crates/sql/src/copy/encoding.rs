//! The character sets that COPY data can have: UTF-8, and those with one byte to a character.

use std::borrow::Cow;

use deadpan_types::{Error, Result, bail, check_text, error};

pub enum Encoding {
    Utf8,
    SingleByte {
        name: String,
        /// The character of each byte from 0x80 up, if it has one.
        upper: Vec<Option<char>>,
    },
}

/// The part of ISO 8859 that each of LATIN1 to LATIN10 is.
const LATIN_PARTS: [u8; 10] = [1, 2, 3, 4, 9, 10, 13, 14, 15, 16];
/// How the names of PostgreSQL's encodings with several bytes to a character begin.
const MULTIBYTE: [&str; 8] = ["euc", "sjis", "shiftjis", "big5", "gb", "uhc", "johab", "mule"];

impl Encoding {
    pub fn named(name: &str) -> Result<Encoding> {
        let letters = name.chars().filter(char::is_ascii_alphanumeric);
        let key: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
        if ["utf8", "unicode", "sqlascii"].contains(&key.as_str()) {
            return Ok(Encoding::Utf8);
        }
        if MULTIBYTE.iter().any(|start| key.starts_with(start)) {
            return Err(Error::unsupported(format!("the encoding \"{name}\"")));
        }
        let upper = upper_half(&key).ok_or_else(|| {
            error!(
                INVALID_PARAMETER_VALUE,
                "argument to option \"encoding\" must be a valid encoding name"
            )
        })?;
        Ok(Encoding::SingleByte { name: name.to_uppercase(), upper })
    }

    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
        let Encoding::SingleByte { name, upper } = self else {
            return check_text(bytes).map(Cow::Borrowed);
        };
        let character = |&byte: &u8| {
            match byte.checked_sub(0x80) {
            None => Ok(char::from(byte)),
            Some(at) => upper[usize::from(at)].ok_or_else(|| {
                error!(
                    UNTRANSLATABLE_CHARACTER,
                    "byte 0x{byte:02x} in encoding \"{name}\" has no equivalent in encoding \"UTF8\""
                )
            }),
        }
        };
        let text = bytes.iter().map(character).collect::<Result<String>>()?;
        check_text(text.as_bytes())?;
        Ok(text.into())
    }

    /// Converts the UTF-8 that `data` holds from `start` on.
    pub fn encode(&self, data: &mut Vec<u8>, start: usize) -> Result<()> {
        let Encoding::SingleByte { name, upper } = self else { return Ok(()) };
        for character in String::from_utf8_lossy(&data.split_off(start)).chars() {
            if character.is_ascii() {
                data.push(character as u8);
            } else if let Some(at) = upper.iter().position(|&known| known == Some(character)) {
                data.push(0x80 + at as u8);
            } else {
                bail!(
                    UNTRANSLATABLE_CHARACTER,
                    "character \"{character}\" has no equivalent in encoding \"{name}\""
                );
            }
        }
        Ok(())
    }
}

fn upper_half(key: &str) -> Option<Vec<Option<char>>> {
    let after = |prefix| key.strip_prefix(prefix);
    let iso_part = match after("latin") {
        Some(number) => LATIN_PARTS.get(number.parse::<usize>().ok()?.checked_sub(1)?).copied(),
        None => after("iso8859").and_then(|part| part.parse().ok()),
    };
    let label = match (iso_part, after("windows").or(after("win"))) {
        (Some(part), _) => format!("iso-8859-{part}"),
        (_, Some("866")) => "ibm866".to_owned(),
        (_, Some(page)) => format!("windows-{page}"),
        _ => format!("koi8-{}", after("koi8")?),
    };
    let table = encoding_rs::Encoding::for_label(label.as_bytes())?;
    // The web's tables give Windows' characters for ISO's control codes, and control codes for the
    // bytes that Windows leaves undefined.
    let character = |byte: u8| match byte {
        ..0xA0 if iso_part.is_some() => Some(char::from(byte)),
        _ => {
            let bytes = [byte];
            let text = table.decode_without_bom_handling_and_without_replacement(&bytes)?;
            text.chars().next().filter(|character| !character.is_control())
        }
    };
    Some((0x80..=0xFF).map(character).collect())
}

//! Unicode's normal forms and escapes.

use unicode_normalization::UnicodeNormalization;

use crate::Result;
use crate::function::registry::Registry;

pub fn register(r: &mut Registry) {
    for form in ["", ", text"] {
        r.scalar(&format!("normalize(text{form}) text"), |c| {
            c.each(|row| normalize(c.text(0, row).unwrap_or_default(), c.text(1, row)))
        });
        r.scalar(&format!("is_normalized(text{form}) bool"), |c| {
            c.each(|row| {
                let text = c.text(0, row).unwrap_or_default();
                Ok(normalize(text, c.text(1, row))? == text)
            })
        });
    }
    r.scalar("unistr(text) text", |c| c.map1(unescape));
}

fn normalize(text: &str, form: Option<&str>) -> Result<String> {
    Ok(match form.map(str::to_ascii_uppercase).as_deref() {
        None | Some("NFC") => text.nfc().collect(),
        Some("NFD") => text.nfd().collect(),
        Some("NFKC") => text.nfkc().collect(),
        Some("NFKD") => text.nfkd().collect(),
        Some(other) => bail!(INVALID_PARAMETER_VALUE, "invalid normalization form: {other}"),
    })
}

/// Works in UTF-16, because two escapes may be the halves of one character.
fn unescape(mut text: &str) -> Result<String> {
    let mut units = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (start, end) = match escape.as_bytes().first() {
            Some(b'\\') => {
                units.push(b'\\'.into());
                text = &escape[1..];
                continue;
            }
            Some(b'u') => (1, 5),
            Some(b'+') => (1, 7),
            Some(b'U') => (1, 9),
            _ => (0, 4),
        };
        let digits = escape.get(start..end).filter(|digits| !digits.starts_with('+'));
        let Some(code) = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) else {
            bail!(SYNTAX_ERROR, "invalid Unicode escape");
        };
        match char::from_u32(code) {
            Some(c @ '\u{1}'..) => units.extend(&*c.encode_utf16(&mut [0; 2])),
            None if code <= 0xFFFF => units.push(code as u16),
            _ => bail!(INVALID_PARAMETER_VALUE, "invalid Unicode code point: {code:04X}"),
        }
        text = &escape[end..];
    }
    units.extend(text.encode_utf16());
    String::from_utf16(&units).map_err(|_| error!(SYNTAX_ERROR, "invalid Unicode surrogate pair"))
}

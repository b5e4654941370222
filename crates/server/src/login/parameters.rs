//! The parameters of a start-up message.

use deadpan_types::{Result, bail, error};

use crate::wire::Reader;

#[derive(Default)]
pub struct Parameters<'a> {
    pub user: &'a str,
    pub database: &'a str,
    /// Session settings, to be applied in order.
    pub settings: Vec<(String, String)>,
    /// Protocol extensions that the client asked for, none of which the server has.
    pub extensions: Vec<&'a str>,
}

impl<'a> Parameters<'a> {
    pub fn read(mut reader: Reader<'a>) -> Result<Parameters<'a>> {
        let mut parameters = Parameters::default();
        let mut options = "";
        let mut named = Vec::new();
        loop {
            let name = reader.text()?;
            if name.is_empty() {
                break;
            }
            match (name, reader.text()?) {
                ("user", user) => parameters.user = user,
                ("database", database) => parameters.database = database,
                ("options", value) => options = value,
                ("replication", "false" | "off" | "no" | "0") => {}
                ("replication", _) => {
                    bail!(FEATURE_NOT_SUPPORTED, "replication connections are not supported")
                }
                _ if name.starts_with("_pq_.") => parameters.extensions.push(name),
                (_, value) => named.push((name.into(), value.into())),
            }
        }
        reader.end()?;
        if parameters.user.is_empty() {
            bail!(
                INVALID_AUTHORIZATION_SPECIFICATION,
                "no PostgreSQL user name specified in startup packet"
            );
        }
        if parameters.database.is_empty() {
            parameters.database = parameters.user;
        }
        parameters.settings = settings_in(options)?;
        parameters.settings.append(&mut named);
        Ok(parameters)
    }
}

/// Reads `-c name=value`, `-cname=value` and `--name=value`.
fn settings_in(options: &str) -> Result<Vec<(String, String)>> {
    let mut words = words_in(options).into_iter();
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let setting = match word.split_at_checked(2) {
            Some(("-c", "")) => words.next().unwrap_or_default(),
            Some(("-c" | "--", setting)) => setting.into(),
            _ => bail!(SYNTAX_ERROR, "invalid command-line argument for server process: {word}"),
        };
        let (name, value) = setting
            .split_once('=')
            .ok_or_else(|| error!(SYNTAX_ERROR, "-c {setting} requires a value"))?;
        settings.push((name.replace('-', "_"), value.into()));
    }
    Ok(settings)
}

/// Splits at white space, except after a backslash.
fn words_in(options: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut characters = options.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            _ if character.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_come_in_three_spellings() {
        let settings = settings_in(r" -c a=1  -cb=two\ words --c-d=x\\y=z").unwrap();
        let expected = [("a", "1"), ("b", "two words"), ("c_d", r"x\y=z")];
        assert_eq!(settings, expected.map(|(name, value)| (name.to_owned(), value.to_owned())));
        for wrong in ["-c", "-c a", "-x", "a=1", "\u{20ac}"] {
            assert!(settings_in(wrong).is_err(), "{wrong}");
        }
    }
}

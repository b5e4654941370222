//! Where lines of SQL and of COPY data come from.

use std::io::{self, BufRead, Read};

use rustyline::{DefaultEditor, error::ReadlineError};

/// The same as the server's longest message.
const MAX_LINE: u64 = 256 << 20;

pub enum Input {
    Script {
        reader: Box<dyn BufRead>,
        name: String,
        line_number: usize,
    },
    /// Its history stays in memory: a file would hold values in the clear.
    Terminal(Box<DefaultEditor>),
}

impl Input {
    pub fn script(name: impl Into<String>, reader: impl Read + 'static) -> Input {
        Input::Script {
            reader: Box::new(io::BufReader::new(reader)),
            name: name.into(),
            line_number: 0,
        }
    }

    pub fn terminal() -> rustyline::Result<Input> {
        let config = rustyline::Config::builder().auto_add_history(true).build();
        Ok(Input::Terminal(Box::new(DefaultEditor::with_config(config)?)))
    }

    /// The next line with its ending, or `None` at the end. Ctrl-C gives `ErrorKind::Interrupted`.
    pub fn line(&mut self, prompt: &str) -> io::Result<Option<String>> {
        match self {
            Input::Script { reader, line_number, .. } => {
                let mut line = String::new();
                *line_number += 1;
                match reader.take(MAX_LINE).read_line(&mut line)? as u64 {
                    0 => {
                        *line_number -= 1;
                        Ok(None)
                    }
                    MAX_LINE => Err(io::Error::other(format!(
                        "a line exceeds the limit of {MAX_LINE} bytes"
                    ))),
                    _ if *line_number == 1 && line.starts_with('\u{feff}') => {
                        Ok(Some(line.replacen('\u{feff}', "", 1)))
                    }
                    _ => Ok(Some(line)),
                }
            }
            Input::Terminal(editor) => match editor.readline(prompt) {
                Ok(line) => Ok(Some(line + "\n")),
                Err(ReadlineError::Eof) => Ok(None),
                Err(ReadlineError::Interrupted) => Err(io::ErrorKind::Interrupted.into()),
                Err(error) => Err(io::Error::other(error)),
            },
        }
    }

    /// `file:line: ` to put before a message, once a script has been read from.
    pub fn place(&self) -> String {
        match self {
            Input::Script { name, line_number: line @ 1.., .. } => format!("{name}:{line}: "),
            _ => String::new(),
        }
    }
}

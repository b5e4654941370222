//! Cuts a script into statements at semicolons, as psql does: not within quotes, comments or
//! parentheses. Text arrives a line at a time, because COPY data may follow a statement.

use std::mem;

#[derive(Default, PartialEq)]
enum Within {
    #[default]
    Code,
    Quotes {
        quote: u8,
        backslash_escapes: bool,
    },
    Dollars(String),
    Comment {
        depth: usize,
    },
}

#[derive(Default)]
pub struct Splitter {
    /// The unfinished statement, from its first token.
    pending: String,
    within: Within,
    parentheses: usize,
}

impl Splitter {
    /// Whether the next line would start a statement.
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Takes a line with its ending, and returns the statements that it completes.
    pub fn push(&mut self, mut line: &str) -> Vec<String> {
        let mut statements = Vec::new();
        while !line.is_empty() {
            let in_code = self.within == Within::Code;
            let token;
            (token, line) = line.split_at(self.advance(line));
            let is_blank = in_code && (token.starts_with("--") || token.trim_ascii().is_empty());
            if !(is_blank && self.is_idle()) {
                self.pending.push_str(token);
            }
            if in_code && token == ";" && self.parentheses == 0 {
                statements.push(mem::take(&mut self.pending));
            }
        }
        statements
    }

    /// What is left at the end of the script.
    pub fn finish(&mut self) -> String {
        mem::take(self).pending
    }

    /// Passes over the token at the front of `text`, and returns its length.
    fn advance(&mut self, text: &str) -> usize {
        let character = |at: usize| text.ceil_char_boundary(at + 1);
        let (within, len) = match (&self.within, text.as_bytes()) {
            (Within::Code, [b'-', b'-', ..]) => return text.len(),
            (Within::Code, [b'/', b'*', ..]) => (Within::Comment { depth: 1 }, 2),
            (Within::Code, [b'e' | b'E', b'\'', ..]) => {
                (Within::Quotes { quote: b'\'', backslash_escapes: true }, 2)
            }
            (Within::Code, &[quote @ (b'\'' | b'"'), ..]) => {
                (Within::Quotes { quote, backslash_escapes: false }, 1)
            }
            (Within::Code, [b'$', rest @ ..]) => match rest.iter().position(|&byte| !is_word(byte))
            {
                Some(len) if rest[len] == b'$' && !rest[0].is_ascii_digit() => {
                    (Within::Dollars(text[..len + 2].into()), len + 2)
                }
                _ => return 1,
            },
            (Within::Code, bytes @ &[first, ..]) if is_word(first) => {
                return bytes.iter().take_while(|&&byte| is_word(byte) || byte == b'$').count();
            }
            (Within::Code, [b'(', ..]) => {
                self.parentheses += 1;
                return 1;
            }
            (Within::Code, [b')', ..]) => {
                self.parentheses = self.parentheses.saturating_sub(1);
                return 1;
            }
            (Within::Quotes { backslash_escapes: true, .. }, [b'\\', ..]) => return character(1),
            (Within::Quotes { quote, .. }, [first, second, ..])
                if first == quote && second == quote =>
            {
                return 2;
            }
            (Within::Quotes { quote, .. }, [first, ..]) if first == quote => (Within::Code, 1),
            (Within::Dollars(tag), _) if text.starts_with(tag) => (Within::Code, tag.len()),
            (Within::Comment { depth }, [b'/', b'*', ..]) => {
                (Within::Comment { depth: depth + 1 }, 2)
            }
            (Within::Comment { depth: 1 }, [b'*', b'/', ..]) => (Within::Code, 2),
            (Within::Comment { depth }, [b'*', b'/', ..]) => {
                (Within::Comment { depth: depth - 1 }, 2)
            }
            _ => return character(0),
        };
        self.within = within;
        len
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bare_semicolons_split() {
        let statements = [
            "SELECT ';', 'it''s;\n\u{e9}', \";\"\"\";",
            r"SELECT E'''\';', '\', date'\';",
            "SELECT $$;$$, $a$ $$; $a$, a$b$, $1;",
            "SELECT /* ; /* ; */ ; */ 1 -- ;\n;",
            "SELECT (1;\n2);",
        ];
        let script = format!("-- a comment;\n\n{} SELECT 'open;", statements.join(" "));
        let mut splitter = Splitter::default();
        let split: Vec<_> =
            script.split_inclusive('\n').flat_map(|line| splitter.push(line)).collect();
        assert_eq!(split, statements);
        assert_eq!(splitter.finish(), "SELECT 'open;");
        assert!(splitter.is_idle());
    }
}

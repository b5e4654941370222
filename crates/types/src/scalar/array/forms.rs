//! An array's text and binary forms.

use std::iter::repeat_n;

use super::{Array, Dimension, check_count, check_depth, volume};
use crate::scalar::text::is_space;
use crate::{Context, Error, Result, Type, Value};

struct Parser<'a> {
    input: &'a str,
    rest: &'a str,
    /// The length of the sub-arrays at each depth, once one has ended.
    lengths: Vec<Option<usize>>,
    /// The depth at which the elements are, once one has been seen.
    element_depth: Option<usize>,
    elements: Vec<Option<String>>,
}

impl Parser<'_> {
    fn malformed(&self) -> Error {
        error!(INVALID_TEXT_REPRESENTATION, "malformed array literal: \"{}\"", self.input)
    }

    fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.malformed()) }
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest = self.rest.trim_start_matches(is_space);
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, c: char) -> Result<()> {
        let found = self.eat(c);
        self.require(found)
    }

    fn bounds(&mut self) -> Result<Vec<Dimension>> {
        let mut dimensions = Vec::new();
        while self.eat('[') {
            let (bounds, rest) = self.rest.split_once(']').ok_or_else(|| self.malformed())?;
            let (lower, upper) = bounds.split_once(':').unwrap_or(("1", bounds));
            let (Ok(lower), Ok(upper)) = (lower.parse::<i32>(), upper.parse::<i32>()) else {
                return Err(self.malformed());
            };
            if upper < lower {
                bail!(ARRAY_SUBSCRIPT_ERROR, "upper bound cannot be less than lower bound");
            }
            dimensions
                .push(Dimension { lower: lower.into(), len: upper.abs_diff(lower) as usize + 1 });
            check_depth(dimensions.len())?;
            self.rest = rest;
        }
        if !dimensions.is_empty() {
            self.expect('=')?;
        }
        Ok(dimensions)
    }

    /// Reads what follows an opening brace.
    fn braces(&mut self, depth: usize) -> Result<()> {
        check_depth(depth + 1)?;
        self.lengths.resize(self.lengths.len().max(depth + 1), None);
        let mut len = 0;
        while !self.eat('}') {
            if len > 0 {
                self.expect(',')?;
            }
            if self.eat('{') {
                self.braces(depth + 1)?;
            } else {
                self.element()?;
                let expected = *self.element_depth.get_or_insert(depth);
                self.require(expected == depth)?;
            }
            len += 1;
        }
        let expected = *self.lengths[depth].get_or_insert(len);
        self.require(expected == len)
    }

    fn element(&mut self) -> Result<()> {
        let quoted = self.eat('"');
        let (mut text, mut escaped) = (String::new(), false);
        // Blanks after the last character that was quoted, escaped or not blank are dropped.
        let mut significant = 0;
        let mut chars = self.rest.chars();
        loop {
            self.rest = chars.as_str();
            match chars.next() {
                Some('"') if quoted => {
                    self.rest = chars.as_str();
                    break;
                }
                Some(',' | '}') if !quoted => break,
                Some('{' | '"') if !quoted => return Err(self.malformed()),
                Some('\\') => {
                    text.extend(chars.next());
                    (significant, escaped) = (text.len(), true);
                }
                Some(c) => {
                    text.push(c);
                    significant = if quoted || !is_space(c) { text.len() } else { significant };
                }
                None => return Err(self.malformed()),
            }
        }
        text.truncate(significant);
        self.require(quoted || !text.is_empty())?;
        self.elements
            .push((quoted || escaped || !text.eq_ignore_ascii_case("null")).then_some(text));
        check_count(self.elements.len())
    }
}

impl Array {
    pub fn parse_text(element: Type, input: &str, context: &Context) -> Result<Array> {
        let mut parser = Parser {
            input,
            rest: input,
            lengths: Vec::new(),
            element_depth: None,
            elements: Vec::new(),
        };
        let declared = parser.bounds()?;
        parser.expect('{')?;
        parser.braces(0)?;
        let found: Vec<_> =
            parser.lengths.iter().flatten().map(|&len| Dimension::from_one(len)).collect();
        parser.require(
            parser.rest.chars().all(is_space)
                && volume(&found) == parser.elements.len()
                && (declared.is_empty()
                    || declared.iter().map(|d| d.len).eq(found.iter().map(|d| d.len))),
        )?;
        let parse = |text: Option<String>| {
            text.map_or(Ok(Value::Null), |text| element.parse_text(&text, context))
        };
        let elements = parser.elements.into_iter().map(parse).collect::<Result<_>>()?;
        Ok(Array { dimensions: if declared.is_empty() { found } else { declared }, elements })
    }

    pub fn write_text(&self, element: Type, context: &Context, out: &mut Vec<u8>) {
        if self.elements.is_empty() {
            return out.extend_from_slice(b"{}");
        }
        if self.dimensions.iter().any(|dimension| dimension.lower != 1) {
            out.extend(self.bounds().bytes().chain(*b"="));
        }
        for (opening, value, closing) in self.nested() {
            out.extend(repeat_n(b'{', opening));
            let text = element.to_text(value.as_ref(), context);
            let is_special = |c| is_space(c) || "{},\"\\".contains(c);
            if value.is_null() {
                out.extend_from_slice(b"NULL");
            } else if text.is_empty()
                || text.eq_ignore_ascii_case("null")
                || text.contains(is_special)
            {
                out.extend(
                    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")).bytes(),
                );
            } else {
                out.extend(text.bytes());
            }
            out.extend(repeat_n(b'}', closing).chain(*b","));
        }
        out.pop();
    }

    pub fn parse_binary(element: Type, mut bytes: &[u8], context: &Context) -> Result<Array> {
        let invalid = || Error::invalid_binary(format_args!("{element}[]"));
        let word = |bytes: &mut &[u8]| {
            let (word, rest) = bytes.split_first_chunk().ok_or_else(invalid)?;
            *bytes = rest;
            Result::<i32>::Ok(i32::from_be_bytes(*word))
        };
        let count = |word: i32| usize::try_from(word).map_err(|_| invalid());
        let (depth, _has_nulls, oid) =
            (count(word(&mut bytes)?)?, word(&mut bytes)?, word(&mut bytes)?);
        check_depth(depth)?;
        if oid as u32 != element.oid() {
            bail!(
                DATATYPE_MISMATCH,
                "binary data has array element type {oid} instead of expected {element}"
            );
        }
        let mut array = Array::default();
        for _ in 0..depth {
            let (len, lower) = (count(word(&mut bytes)?)?, word(&mut bytes)?.into());
            array.dimensions.push(Dimension { lower, len });
        }
        check_count(volume(&array.dimensions))?;
        for _ in 0..volume(&array.dimensions) {
            array.elements.push(match word(&mut bytes)? {
                -1 => Value::Null,
                len => element
                    .parse_binary(bytes.split_off(..count(len)?).ok_or_else(invalid)?, context)?,
            });
        }
        if bytes.is_empty() { Ok(array) } else { Err(invalid()) }
    }

    pub fn write_binary(&self, element: Type, context: &Context, out: &mut Vec<u8>) {
        let has_nulls = self.elements.iter().any(Value::is_null);
        let header = [self.dimensions.len() as i32, has_nulls.into(), element.oid() as i32];
        let bounds = self
            .dimensions
            .iter()
            .flat_map(|dimension| [dimension.len as i32, dimension.lower as i32]);
        out.extend(header.into_iter().chain(bounds).flat_map(i32::to_be_bytes));
        self.elements.iter().for_each(|value| element.write_sized(value.as_ref(), context, out));
    }
}

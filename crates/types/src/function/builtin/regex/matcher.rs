//! Finds PostgreSQL's matches with an engine that has Perl's preferences.
//!
//! PostgreSQL takes the longest or the shortest match, and so do we. It also divides a match among
//! the groups by length. Where that could matter and there is more than one way, we refuse.

use std::cell::OnceCell;
use std::iter::successors;

use regex_automata::nfa::thompson::NFA;
use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input, MatchKind, Span, meta};
use regex_syntax::hir::Hir;

use super::ambiguity::{is_unambiguous, may_keep_stale_groups};
use super::translate::{Flags, Translation, invalid, translate};
use crate::scalar::array::Array;
use crate::scalar::text::check_size;
use crate::{Error, Result, Type};

pub struct Regex {
    translation: Translation,
    hir: Hir,
    global: bool,
    /// Finds where a match starts.
    first: meta::Regex,
    /// Finds every place where it could end. Tests for a match never need it.
    all: OnceCell<meta::Regex>,
    nfa: OnceCell<NFA>,
}

impl Regex {
    pub fn new(pattern: &str, flags: &str) -> Result<Regex> {
        let flags = Flags::default().with(flags)?;
        let translation = translate(pattern, flags)?;
        let hir =
            regex_syntax::parse(&translation.pattern).map_err(|_| invalid("it is malformed"))?;
        let first =
            meta::Builder::new().build_from_hir(&hir).map_err(|_| invalid("it is too complex"))?;
        let (all, nfa) = Default::default();
        Ok(Regex { translation, hir, global: flags.global, first, all, nfa })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.first.is_match(text)
    }

    /// For the functions that look only for the first match.
    pub fn once(&self) -> Result<&Regex> {
        if self.global {
            bail!(INVALID_PARAMETER_VALUE, "this function does not support the \"global\" option");
        }
        Ok(self)
    }

    fn groups(&self) -> usize {
        self.first.captures_len() - 1
    }

    fn all(&self) -> &meta::Regex {
        self.all.get_or_init(|| {
            let config = meta::Config::new().match_kind(MatchKind::All).nfa_size_limit(None);
            meta::Builder::new()
                .configure(config)
                .build_from_hir(&self.hir)
                .expect("it compiled before")
        })
    }

    fn find(&self, text: &str, from: usize) -> Option<Span> {
        let start = self.first.find(Input::new(text).range(from..))?.start();
        let shortest = self.translation.longest == Some(false);
        let input = Input::new(text).range(start..).anchored(Anchored::Yes).earliest(shortest);
        Some(Span { start, end: self.all().search_half(&input)?.offset() })
    }

    pub fn matches(&self, text: &str) -> impl Iterator<Item = Span> {
        self.matches_from(text, 0)
    }

    pub fn matches_from(&self, text: &str, offset: usize) -> impl Iterator<Item = Span> {
        successors(self.find(text, offset), move |previous| {
            let step = if previous.is_empty() {
                text[previous.end..].chars().next()?.len_utf8()
            } else {
                0
            };
            self.find(text, previous.end + step)
        })
    }

    fn captures(&self, text: &str, span: Span) -> Result<Captures> {
        let compile = || NFA::compiler().build_from_hir(&self.hir).expect("it compiled before");
        if self.translation.intricate
            && (may_keep_stale_groups(&self.hir)
                || !is_unambiguous(self.nfa.get_or_init(compile), text.as_bytes(), span))
        {
            return Err(Error::unsupported(
                "a regular expression whose groups can match in several ways",
            ));
        }
        let mut captures = self.all().create_captures();
        self.all()
            .search_captures(&Input::new(text).span(span).anchored(Anchored::Yes), &mut captures);
        Ok(captures)
    }

    /// The first group of the first match, or the whole if there are no groups.
    pub fn substring<'a>(&self, text: &'a str) -> Result<Option<&'a str>> {
        let group = self.find(text, 0).map_or(Ok(None), |span| self.group(text, span, 1))?;
        Ok(group.map(|span| &text[span]))
    }

    /// One group of a match. Group 0 is the whole, and so is group 1 if there are none.
    pub fn group(&self, text: &str, span: Span, number: usize) -> Result<Option<Span>> {
        Ok(match (number, self.groups()) {
            (0, _) | (1, 0) => Some(span),
            _ => self.captures(text, span)?.get_group(number),
        })
    }

    /// The first match or, with the flag `g`, all of them.
    pub fn wanted(&self, text: &str) -> impl Iterator<Item = Span> {
        self.matches(text).take(if self.global { usize::MAX } else { 1 })
    }

    /// A `text[]` of the groups of a match, or of the whole if there are none.
    pub fn group_array(&self, text: &str, span: Span) -> Result<Vec<u8>> {
        let captures = self.captures(text, span)?;
        Array::collect(
            Type::Text,
            captures.iter().skip(self.groups().min(1)).map(|group| group.map(|span| &text[span])),
        )
    }

    /// An empty match does not split at either end, or just after another match.
    pub fn split<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let mut from = 0;
        self.matches(text).map(Some).chain([None]).filter_map(move |found| match found {
            Some(span) if span.start == text.len() || span.end <= from => None,
            Some(span) => Some(&text[std::mem::replace(&mut from, span.end)..span.start]),
            None => Some(&text[from..]),
        })
    }

    pub fn replace(
        &self,
        text: &str,
        spans: impl Iterator<Item = Span>,
        replacement: &str,
    ) -> Result<String> {
        let mut result = String::new();
        let mut copied = 0;
        for span in spans {
            result += &text[copied..span.start];
            copied = span.end;
            let captures = OnceCell::new();
            let mut rest = replacement;
            while let Some((literal, escaped)) = rest.split_once('\\') {
                result += literal;
                let (piece, width) = match escaped.as_bytes().first() {
                    Some(digit @ b'1'..=b'9') => {
                        let captures = captures
                            .get_or_init(|| self.captures(text, span))
                            .as_ref()
                            .map_err(Error::clone)?;
                        (
                            captures
                                .get_group((digit - b'0').into())
                                .map_or("", |group| &text[group]),
                            1,
                        )
                    }
                    Some(b'&') => (&text[span], 1),
                    next => ("\\", usize::from(next == Some(&b'\\'))),
                };
                result += piece;
                check_size(result.len())?;
                rest = &escaped[width..];
            }
            result += rest;
            check_size(result.len())?;
        }
        Ok(result + &text[copied..])
    }
}

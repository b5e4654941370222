//! Settles which of two ways of writing a column uses.

use std::fmt;

use crate::error::{Place, shown};

/// A value to show in a message.
#[derive(Clone, Debug)]
pub struct Sample {
    pub place: Place,
    pub text: String,
}

impl Sample {
    pub fn new(text: &str, place: Place) -> Sample {
        const KEPT_BYTES: usize = 100;
        Sample { place, text: text[..text.floor_char_boundary(KEPT_BYTES)].into() }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {}", shown(&self.text), self.place)
    }
}

/// What a column's values say of two readings, which are numbered 0 and 1.
#[derive(Debug, Default)]
pub struct Readings {
    /// For each reading, the first value that only it can read.
    only: [Option<Sample>; 2],
    /// The first value that the two read differently.
    differing: Option<Sample>,
}

pub enum Verdict<'a> {
    Settled(usize),
    /// Both readings fit every value, and differ on this one.
    Open(&'a Sample),
    /// These values, the later one first, need different readings.
    Conflict(&'a Sample, &'a Sample),
    /// This value does not fit the reading that the user chose.
    Excluded(&'a Sample),
}

impl Readings {
    pub fn add(&mut self, fits: [bool; 2], differs: bool, text: &str, place: Place) {
        let slot = match fits {
            [true, true] if differs => &mut self.differing,
            [true, false] => &mut self.only[0],
            [false, true] => &mut self.only[1],
            _ => return,
        };
        slot.get_or_insert_with(|| Sample::new(text, place));
    }

    pub fn verdict(&self, chosen: Option<usize>) -> Verdict<'_> {
        match (chosen, &self.only, &self.differing) {
            (Some(chosen), only, _) => {
                only[1 - chosen].as_ref().map_or(Verdict::Settled(chosen), Verdict::Excluded)
            }
            (_, [Some(a), Some(b)], _) if a.place < b.place => Verdict::Conflict(b, a),
            (_, [Some(a), Some(b)], _) => Verdict::Conflict(a, b),
            (_, [None, None], Some(sample)) => Verdict::Open(sample),
            (_, [_, second], _) => Verdict::Settled(second.is_some().into()),
        }
    }
}

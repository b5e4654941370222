//! The objects in the log that have not been read, and which of them are dummies.

use std::collections::VecDeque;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::planted::{self, Bug};

const WORD: u64 = u64::BITS as u64;

/// Its encoded size depends only on what the store has seen.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Unread {
    words: VecDeque<Word>,
    /// The words that have been dropped from the front.
    dropped: u64,
    /// No word before this has an unread dummy. It counts the dropped ones too.
    dummies_from: u64,
    pub count: u32,
}

/// A bit for each of 64 positions.
#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Word {
    unread: u64,
    dummy: u64,
}

impl Unread {
    /// `position` follows the last that was added.
    pub fn push(&mut self, position: u64, dummy: bool) {
        let index = (position / WORD - self.dropped) as usize;
        self.words.resize_with(index + 1, Word::default);
        self.words[index].unread |= 1 << (position % WORD);
        self.words[index].dummy |= u64::from(dummy) << (position % WORD);
        self.dummies_from = self.dummies_from.min(position / WORD);
        self.count += 1;
    }

    /// Forgets what has been read at the front. Returns a position before which all has been.
    pub fn trim(&mut self) -> u64 {
        while self.words.len() > 1 && self.words.pop_front_if(|word| word.unread == 0).is_some() {
            self.dropped += 1;
        }
        self.dropped * WORD
    }

    /// Marks the object as read. `None` if it was already.
    pub fn take(&mut self, position: u64) -> Option<u64> {
        let word = self.words.get_mut((position / WORD).checked_sub(self.dropped)? as usize)?;
        let bit = 1 << (position % WORD);
        word.unread ^= (word.unread & bit != 0).then_some(bit)?;
        self.count -= 1;
        Some(position)
    }

    pub fn take_oldest(&mut self) -> Option<u64> {
        self.trim();
        let index = match planted::has(Bug::NeglectOldest) {
            true => self.words.iter().rposition(|word| word.unread != 0)?,
            false => 0,
        };
        let bit = lowest_bit(self.words.get(index)?.unread)?;
        self.take((self.dropped + index as u64) * WORD + bit)
    }

    pub fn take_oldest_dummy(&mut self) -> Option<u64> {
        self.dummies_from = self.dummies_from.max(self.dropped);
        loop {
            let word = self.words.get((self.dummies_from - self.dropped) as usize)?;
            match lowest_bit(word.unread & word.dummy) {
                Some(bit) => return self.take(self.dummies_from * WORD + bit),
                None => self.dummies_from += 1,
            }
        }
    }
}

fn lowest_bit(bits: u64) -> Option<u64> {
    (bits != 0).then(|| bits.trailing_zeros().into())
}

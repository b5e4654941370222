//! A B+ tree over pages, read and changed in batches.
//!
//! A reader always sees one unchanging version of the whole tree, so nodes need no fences, latches
//! or sibling links. The root keeps its page number for life, and a page of zeros is an empty tree.

pub mod descend;
mod node;
pub mod overflow;
mod reader;
pub mod rewrite;
pub mod survey;

pub(crate) use node::{Node, fits_in_leaf};
pub(crate) use reader::{Pending, Reader};

/// A value as a leaf holds it: the bytes themselves, or a pointer to [`overflow`] pages.
#[derive(Clone, Copy)]
pub(crate) struct Value<B> {
    pub bytes: B,
    pub overflows: bool,
}

impl<B: AsRef<[u8]>> Value<B> {
    pub fn borrowed(&self) -> Value<&[u8]> {
        Value { bytes: self.bytes.as_ref(), overflows: self.overflows }
    }
}

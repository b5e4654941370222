//! Temporary byte streams in pages. To the store, a spill is ordinary accesses.

use std::collections::VecDeque;

use deadpan_pager::{Fetch, Keep, PAGE, Page, PageBytes, PageId, Pager, Purpose};

use crate::{Result, shared::Unclaimed};

pub struct ScratchWriter {
    owned: Unclaimed,
    pages: Vec<PageId>,
    last: Box<PageBytes>,
    length: usize,
}

impl ScratchWriter {
    pub(crate) fn new(pager: Pager) -> ScratchWriter {
        let last = Box::new([0; PAGE]);
        ScratchWriter { owned: Unclaimed::new(pager), pages: Vec::new(), last, length: 0 }
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let at = self.length % PAGE;
            let (part, rest) = bytes.split_at(bytes.len().min(PAGE - at));
            self.last[at..at + part.len()].copy_from_slice(part);
            (self.length, bytes) = (self.length + part.len(), rest);
            if self.length.is_multiple_of(PAGE) {
                self.write_last().await?;
            }
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<ScratchReader> {
        if !self.length.is_multiple_of(PAGE) {
            self.write_last().await?;
        }
        let ScratchWriter { owned, pages, length, .. } = self;
        Ok(ScratchReader { owned, pages, length, position: 0, ready: VecDeque::new(), ahead: None })
    }

    async fn write_last(&mut self) -> Result<()> {
        let id = self.owned.allocate(Purpose::Growing)?;
        self.pages.push(id);
        self.owned.pager.write_fresh(id, Page::new(&self.last), Keep::Briefly);
        Ok(self.owned.pager.room().await?)
    }
}

pub struct ScratchReader {
    owned: Unclaimed,
    pages: Vec<PageId>,
    length: usize,
    position: usize,
    /// The pages from the one that holds `position`, and the fetch of those after them.
    ready: VecDeque<Page>,
    ahead: Option<Fetch>,
}

impl ScratchReader {
    /// Appends the next `len` bytes to `out`, or fewer at the end, and returns how many. Reads
    /// ahead by as much again, and by enough to fill a tick.
    pub async fn read(&mut self, len: usize, out: &mut Vec<u8>) -> Result<usize> {
        let len = len.min(self.length - self.position);
        let (end, window) = (self.position + len, len.div_ceil(PAGE).clamp(32, 256));
        while self.position < end {
            let Some(page) = self.ready.front() else {
                let fetch = self.ahead.take().unwrap_or_else(|| self.fetch(window));
                self.ready = fetch.await?.into();
                self.ahead = Some(self.fetch(window));
                continue;
            };
            let at = self.position % PAGE;
            let part = &page[at..PAGE.min(at + end - self.position)];
            out.extend_from_slice(part);
            self.position += part.len();
            if self.position.is_multiple_of(PAGE) {
                self.ready.pop_front();
            }
        }
        Ok(len)
    }

    /// The whole stream in one fetch, wherever the reader stands. It is for short ones.
    pub async fn contents(&self) -> Result<Vec<u8>> {
        let pages = self.owned.pager.fetch(&self.pages, Keep::Briefly).await?;
        Ok(pages.iter().flat_map(|page| page.iter().copied()).take(self.length).collect())
    }

    pub fn rewind(&mut self) {
        (self.position, self.ready, self.ahead) = (0, VecDeque::new(), None);
    }

    fn fetch(&self, count: usize) -> Fetch {
        let rest = &self.pages[self.position / PAGE + self.ready.len()..];
        self.owned.pager.fetch(&rest[..count.min(rest.len())], Keep::Briefly)
    }
}

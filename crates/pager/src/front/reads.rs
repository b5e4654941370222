//! Cache misses that wait for a tick. Requests for one page merge.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Arc, Weak},
    task::{Context, Poll, Waker},
};

use deadpan_oram::PageId;
use deadpan_store::{Error, Result};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Keep, Page};
use crate::{
    PAGE,
    placement::Placement,
    shard::{Batch, Kind},
};

/// Requests for more pages than this queue apart, so that scans do not delay point reads.
const SMALL_REQUEST: usize = 8;

/// Pages on their way. They are fetched whether or not this is polled, until it is dropped.
pub struct Fetch(Arc<Mutex<Progress>>);

struct Progress {
    pages: Vec<Option<Page>>,
    missing: usize,
    failure: Option<Error>,
    waker: Option<Waker>,
}

impl Future for Fetch {
    type Output = Result<Vec<Page>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut progress = self.0.lock();
        if let Some(failure) = progress.failure.take() {
            Poll::Ready(Err(failure))
        } else if progress.missing == 0 {
            Poll::Ready(Ok(std::mem::take(&mut progress.pages).into_iter().flatten().collect()))
        } else {
            progress.waker = Some(context.waker().clone());
            Poll::Pending
        }
    }
}

impl Fetch {
    pub(super) fn failed(failure: Error) -> Fetch {
        let failure = Some(failure);
        Fetch(Arc::new(Mutex::new(Progress {
            pages: Vec::new(),
            missing: 0,
            failure,
            waker: None,
        })))
    }
}

/// Who waits for one page, and where it goes in their request.
pub(super) struct Wanted {
    pub keep: Keep,
    by: Vec<(Weak<Mutex<Progress>>, usize)>,
}

impl Wanted {
    pub fn deliver(self, page: Result<&Page, &Error>, wakers: &mut Vec<Waker>) {
        for (progress, index) in self.by {
            let Some(progress) = progress.upgrade() else { continue };
            let mut progress = progress.lock();
            match page {
                Ok(page) => progress.pages[index] = Some(page.clone()),
                Err(failure) => progress.failure = Some(failure.clone()),
            }
            progress.missing -= 1;
            if progress.missing == 0 {
                wakers.extend(progress.waker.take());
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Lane {
    Point,
    Scan,
}

pub(super) struct Reads {
    /// Pages that are queued or in the current tick.
    pub wanted: HashMap<PageId, Wanted>,
    placement: Placement,
    /// For each shard.
    lanes: Vec<[VecDeque<PageId>; 2]>,
}

impl Reads {
    pub fn new(placement: Placement) -> Reads {
        let lanes = vec![Default::default(); placement.shards()];
        Reads { wanted: HashMap::default(), placement, lanes }
    }

    /// Queues each of `ids` whose entry in `pages` is missing.
    pub fn request(&mut self, ids: &[PageId], pages: Vec<Option<Page>>, keep: Keep) -> Fetch {
        let missing = pages.iter().filter(|page| page.is_none()).count();
        let lane = if missing <= SMALL_REQUEST { Lane::Point } else { Lane::Scan };
        Fetch(Arc::new_cyclic(|progress| {
            for (index, &id) in ids.iter().enumerate().filter(|(at, _)| pages[*at].is_none()) {
                let wanted = self.wanted.entry(id).or_insert_with(|| {
                    self.lanes[self.placement.shard_of(id)][lane as usize].push_back(id);
                    Wanted { keep, by: Vec::new() }
                });
                wanted.by.push((progress.clone(), index));
            }
            Mutex::new(Progress { pages, missing, failure: None, waker: None })
        }))
    }

    /// Fills one slot of the shard's batch with the next page that someone still waits for.
    pub fn take(&mut self, shard: usize, lane: Lane, batch: &mut Batch) -> bool {
        while let Some(id) = self.lanes[shard][lane as usize].pop_front() {
            let waiters = self.wanted.get(&id).map_or(&[][..], |wanted| &wanted.by);
            if waiters.iter().any(|(progress, _)| progress.strong_count() > 0) {
                batch.push(Kind::Read, self.placement.local(id), &[0; PAGE]);
                return true;
            }
            self.wanted.remove(&id);
        }
        false
    }

    pub fn waiting(&self) -> usize {
        self.lanes.iter().flatten().map(VecDeque::len).sum()
    }
}

//! Several shards under one pager: what they keep, and what the store sees of them.

mod commits;
mod leaks;
mod settings;

use std::time::Duration;

use deadpan_pager::{
    Commit, CommitNumber, Devices, Keep, PAGE, Pace, Page, PageId, Purpose, Result, SchemeKind,
    Settings, Ticker,
};
use deadpan_store::{MasterKey, Recorder, Trace, simulated::Machine};
use futures_lite::future::{block_on, poll_once};

const BATCH: u32 = 16;

fn settings(scheme: SchemeKind, shards: u32) -> Settings {
    Settings {
        memory: (u64::from(shards) * (6 << 20)).max(16 << 20),
        capacity: 0,
        pace: Pace::Fixed { tick: Duration::from_millis(1), batch: BATCH },
        scheme: Some(scheme),
        shards: Some(shards),
    }
}

fn open(machine: &Machine, trace: &Trace, settings: Settings) -> Result<Ticker> {
    let devices = Devices {
        store: Box::new(Recorder { store: Box::new(machine.clone()), trace: trace.clone() }),
        anchor: Box::new(machine.clone()),
        entropy: Box::new(machine.clone()),
        key: MasterKey::new(&[7; 32]),
    };
    Ticker::open(devices, settings)
}

fn pages(ids: &[PageId], byte: u8) -> Vec<(PageId, Page, Keep)> {
    ids.iter().map(|id| (*id, Page::new(&[byte; PAGE]), Keep::Briefly)).collect()
}

fn overwrite(ticker: &Ticker, ids: &[PageId], byte: u8) -> Result<CommitNumber> {
    ticker.pager().commit(Commit { pages: pages(ids, byte), ..Commit::default() })
}

/// Commits new pages, without waiting.
fn add(ticker: &Ticker, count: u32, byte: u8) -> (Vec<PageId>, CommitNumber) {
    let runs = ticker.pager().allocate(count, count, Purpose::Growing).unwrap();
    let ids: Vec<_> = runs.into_iter().flatten().collect();
    let commit =
        Commit { pages: pages(&ids, byte), claimed: ids.iter().collect(), ..Commit::default() };
    (ids, ticker.pager().commit(commit).unwrap())
}

/// Returns how many ticks it took.
fn settle(ticker: &mut Ticker, commit: CommitNumber, size: u32) -> Result<usize> {
    let mut ticks = 0;
    while !ticker.pager().is_durable(commit) {
        ticker.tick(size, || ())?;
        ticks += 1;
    }
    Ok(ticks)
}

/// The first byte of each page.
fn read(ticker: &mut Ticker, ids: &[PageId]) -> Vec<u8> {
    let mut fetch = ticker.pager().fetch(ids, Keep::Briefly);
    loop {
        if let Some(pages) = block_on(poll_once(&mut fetch)) {
            return pages.unwrap().iter().map(|page| page[0]).collect();
        }
        ticker.tick(BATCH, || ()).unwrap();
    }
}

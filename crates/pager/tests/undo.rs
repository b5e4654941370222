//! Recovery of a commit that was only partly logged.

use deadpan_pager::{Commit, Devices, Keep, PAGE, Pace, Page, PageSet, Purpose, Settings, Ticker};
use deadpan_store::{MasterKey, simulated::Machine};
use futures_lite::future::block_on;

fn open(machine: &Machine) -> Ticker {
    machine.restart();
    let devices = Devices {
        store: Box::new(machine.clone()),
        anchor: Box::new(machine.clone()),
        entropy: Box::new(machine.clone()),
        key: MasterKey::new(&[7; 32]),
    };
    let pace = Pace::Adaptive { hold: Pace::DEFAULT_HOLD };
    Ticker::open(
        devices,
        Settings { memory: 16 << 20, capacity: 0, pace, scheme: None, shards: None },
    )
    .unwrap()
}

fn run(ticker: &mut Ticker, ticks: usize) {
    (0..ticks).for_each(|_| _ = ticker.tick(1, || ()).unwrap());
}

/// Writes and flushes eight new pages, and returns them with the commit that claims them.
fn write_new(ticker: &mut Ticker, byte: u8, descending: bool) -> (Vec<u32>, Commit) {
    let mut ids: Vec<_> =
        ticker.pager().allocate(8, 1, Purpose::Growing).unwrap().remove(0).collect();
    if descending {
        ids.reverse();
    }
    for id in &ids {
        ticker.pager().write_fresh(*id, Page::new(&[byte; PAGE]), Keep::Briefly);
        run(ticker, 2);
    }
    (ids.clone(), Commit { claimed: PageSet::from_iter(ids), ..Commit::default() })
}

#[test]
fn pages_that_undo_frees_are_not_written_back() {
    let machine = Machine::new(0);
    let mut ticker = open(&machine);
    let (ids, claim) = write_new(&mut ticker, 1, false);
    ticker.pager().commit(claim).unwrap();
    let pages = ids.iter().map(|id| (*id, Page::new(&[2; PAGE]), Keep::Briefly)).collect();
    ticker.pager().commit(Commit { pages, ..Commit::default() }).unwrap();
    run(&mut ticker, 8);

    let mut ticker = open(&machine);
    let (reused, claim) = write_new(&mut ticker, 3, true);
    assert!(reused.iter().all(|id| ids.contains(id)));
    ticker.pager().commit(claim).unwrap();
    run(&mut ticker, 20);

    let mut ticker = open(&machine);
    let fetch = ticker.pager().fetch(&ids, Keep::Briefly);
    run(&mut ticker, 8);
    assert!(block_on(fetch).unwrap().iter().all(|page| **page == [3; PAGE]));
}

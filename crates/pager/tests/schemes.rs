//! The schemes over a sealed store: stale buckets, and a database too large for Ring ORAM.

use deadpan_pager::{
    Commit, Devices, Keep, PAGE, Pace, Page, Purpose, Result, SchemeKind, Settings, Ticker,
};
use deadpan_store::{Address, Area, Error, MasterKey, Read, Store, simulated::Machine};
use futures_lite::future::block_on;

fn open(machine: &Machine, scheme: SchemeKind, memory: u64, capacity: u64) -> Result<Ticker> {
    open_on(Box::new(machine.clone()), machine, scheme, memory, capacity)
}

fn open_on(
    store: Box<dyn Store>,
    machine: &Machine,
    scheme: SchemeKind,
    memory: u64,
    capacity: u64,
) -> Result<Ticker> {
    machine.restart();
    let devices = Devices {
        store,
        anchor: Box::new(machine.clone()),
        entropy: Box::new(machine.clone()),
        key: MasterKey::new(&[7; 32]),
    };
    let pace = Pace::Adaptive { hold: Pace::DEFAULT_HOLD };
    Ticker::open(devices, Settings { memory, capacity, pace, scheme: Some(scheme), shards: None })
}

fn run(ticker: &mut Ticker, ticks: usize) {
    (0..ticks).for_each(|_| _ = ticker.tick(32, || ()).unwrap());
}

#[test]
fn a_recursive_map_opens_in_less_memory_than_the_database_was_made_with() {
    let refused = open(&Machine::new(0), SchemeKind::Ring, 16 << 20, 1 << 30);
    assert!(refused.is_err_and(|error| error.to_string().contains("raise --memory")));

    for scheme in [SchemeKind::Path, SchemeKind::Circuit] {
        let machine = Machine::new(0);
        let mut ticker = open(&machine, scheme, 128 << 20, 2 << 30).unwrap();
        // One page in each of many pages of the map.
        let run_of_pages =
            ticker.pager().allocate(2_000_000, 1, Purpose::Growing).unwrap().remove(0);
        let ids: Vec<_> = run_of_pages.step_by(10_007).collect();
        let page = |id: u32| [id as u8; PAGE];
        let pages = ids.iter().map(|id| (*id, Page::new(&page(*id)), Keep::Briefly)).collect();
        let claimed = ids.iter().collect();
        ticker.pager().commit(Commit { pages, claimed, ..Commit::default() }).unwrap();
        run(&mut ticker, 20);

        // Each of these ends in a crash while the map is leaving memory.
        for _ in 0..3 {
            drop(ticker);
            ticker = open(&machine, scheme, 16 << 20, 0).unwrap();
            let fetch = ticker.pager().fetch(&ids, Keep::Briefly);
            run(&mut ticker, 10);
            let pages = block_on(fetch).unwrap();
            assert!(ids.iter().zip(&pages).all(|(id, found)| **found == page(*id)), "{scheme}");
        }
    }
}

/// Answers reads of buckets with what their places held in `past`, where they held anything.
struct Forgetful {
    present: Machine,
    past: Machine,
}

impl Store for Forgetful {
    fn read(&self, reads: &mut [Read<'_>]) -> Result<()> {
        self.present.read(reads)?;
        for Read { object, first, into } in
            reads.iter_mut().filter(|read| read.object.extent.area == Area::Leaves)
        {
            let mut old = vec![0; into.len()];
            if self
                .past
                .read(&mut [Read { object: *object, first: *first, into: &mut old }])
                .is_ok()
            {
                into.copy_from_slice(&old);
            }
        }
        Ok(())
    }

    fn write(&self, object: &Address, first: u32, bytes: &[u8]) -> Result<()> {
        self.present.write(object, first, bytes)
    }

    fn sync(&self, area: Area) -> Result<()> {
        self.present.sync(area)
    }

    fn holds_data(&self) -> Result<bool> {
        self.present.holds_data()
    }

    fn shard(&self, index: u8) -> Result<Box<dyn Store>> {
        self.present.shard(index)
    }
}

/// The ticks are idle, so it is dummy accesses that must notice.
#[test]
fn a_stale_bucket_stops_service() {
    for scheme in SchemeKind::ALL {
        let (present, past) = (Machine::new(0), Machine::new(0));
        let mut ticker = open(&present, scheme, 16 << 20, 0).unwrap();
        run(&mut ticker, 200);
        past.restore(&present.image());
        run(&mut ticker, 200);
        ticker.close().unwrap();

        let serve = |past: Machine| {
            let store = Box::new(Forgetful { present: present.clone(), past });
            let mut ticker = open_on(store, &present, scheme, 16 << 20, 0)?;
            (0..100).try_for_each(|_| ticker.tick(32, || ()).map(drop))
        };
        serve(Machine::new(0)).unwrap();
        let outcome = serve(past);
        let caught =
            matches!(&outcome, Err(Error::Corrupt(why)) if why.contains("fails authentication"));
        assert!(caught, "{scheme}: {outcome:?}");
    }
}

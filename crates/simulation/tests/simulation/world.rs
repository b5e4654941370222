//! Runs clients and ticks in a seeded order, through one life of the process after another.

use std::{
    cell::RefCell,
    pin::Pin,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Wake, Waker},
};

use deadpan_kv::{Direction, Error, Isolation, KeyRange, Kv};
use deadpan_pager::{Devices, Load, Ticker};
use deadpan_store::{
    Error as StoreError, MasterKey, Recorder, Trace,
    simulated::{Fault, Machine},
};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::{
    Verdict,
    client::{self, Client, Shape},
    layout::Layout,
    model::{History, Rows, State, TABLES},
    objects::Server,
    observer::{Keystreams, PathReads, Watched},
};

pub type Task<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

pub struct World {
    pub rng: ChaCha8Rng,
    layout: Layout,
    machine: Machine,
    /// Unused unless the layout has named objects.
    server: Server,
    shape: Shape,
    clients: usize,
    /// The sizes that ticks choose from.
    batches: &'static [u32],
    history: Rc<RefCell<History>>,
    trace: Trace,
    keystreams: Keystreams,
    path_reads: PathReads,
}

impl World {
    pub fn new(seed: u64, layout: Layout) -> World {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (keys, rows, value, transactions) = match rng.random_range(0..16) {
            // Enough to fork trees and to grow the store, by rows and by long values.
            0 => (20_000, 9000, 5000, 3),
            1 => (50, 10, 3 << 20, 8),
            2..7 => (3000, 600, 40_000, 5),
            7..12 => (200, 40, 5000, 12),
            _ => (8, 4, 3000, 12),
        };
        let key_padding = if rows > 1000 { 0 } else { *[0, 20, 390].choose(&mut rng).unwrap() };
        World {
            layout,
            machine: Machine::new(seed),
            server: Server::new(seed),
            shape: Shape { keys, key_padding, rows, value, transactions },
            clients: rng.random_range(1..6),
            batches: [&[1, 3, 4][..], &[4, 12, 32], &[2, 20, 256]].choose(&mut rng).unwrap(),
            history: Rc::new(RefCell::new(History::starting_at(State::default()))),
            trace: Trace::default(),
            keystreams: Keystreams::default(),
            path_reads: PathReads::new(layout),
            rng,
        }
    }

    /// Few I/O steps in a life, so that each can be tried.
    pub fn brief(layout: Layout) -> World {
        let shape =
            Shape { keys: 3000, key_padding: 0, rows: 1500, value: 300_000, transactions: 8 };
        World { shape, clients: 2, batches: &[64, 256], ..World::new(1, layout) }
    }

    /// With the number of I/O steps that come before it.
    pub fn any_fault(&mut self) -> (u64, Fault) {
        let faults = [
            Fault::Crash,
            Fault::Crash,
            Fault::Crash,
            Fault::DiskFull,
            Fault::FlippedReply,
            Fault::MisplacedReply,
        ];
        let horizon = *[300, 1000, 3000].choose(&mut self.rng).unwrap();
        (self.rng.random_range(0..horizon), *faults.choose(&mut self.rng).unwrap())
    }

    pub fn live_with_any_fault(&mut self) -> Verdict {
        let fault = self.any_fault();
        let (before, promised) = (self.machine.image(), self.history.borrow().promised);
        self.live(Some(fault))?;
        if promised == 0 && self.history.borrow().promised > 0 && self.rng.random() {
            let truth = self.machine.image();
            match self.rng.random_range(0..=self.layout.shards) {
                0 => self.machine.restore(&before),
                shard => self.machine.restore_shard(&before, shard as u8 - 1),
            }
            if !matches!(self.open()?, Err(StoreError::Corrupt(_))) {
                return Err("freshness: a rolled-back store was accepted".into());
            }
            self.machine.restore(&truth);
            self.server.lose_the_process();
        }
        Ok(())
    }

    /// Starts, checks what survived, runs the clients, and loses power. Says whether the fault came.
    pub fn live(&mut self, fault: Option<(u64, Fault)>) -> Verdict<bool> {
        self.live_as(fault, World::serve)
    }

    pub fn live_as(
        &mut self,
        fault: Option<(u64, Fault)>,
        serve: impl FnOnce(&mut World, Ticker) -> Verdict<Result<(), StoreError>>,
    ) -> Verdict<bool> {
        let bad_replies = self.machine.bad_replies();
        fault.into_iter().for_each(|(after, fault)| self.machine.fail_after(after, fault));
        let failure = match self.open()? {
            Ok(ticker) => serve(self, ticker)?.err(),
            Err(failure) => Some(failure),
        };
        self.trace.take();
        self.machine.restart();
        self.server.lose_the_process();
        self.server.check()?;
        self.keystreams.check()?;
        let lied = self.machine.bad_replies() > bad_replies;
        match (&failure, fault) {
            // A label that does not match is taken for somebody else's store.
            (Some(StoreError::Corrupt(_) | StoreError::Setup(_)), _) if lied => Ok(true),
            _ if lied => Err(format!("authentication: a bad reply ended in {failure:?}")),
            (Some(StoreError::Io(_)), Some((_, Fault::Crash))) => Ok(true),
            (Some(StoreError::DiskFull(_)), Some((_, Fault::DiskFull))) => Ok(true),
            (Some(failure), _) => Err(format!("recovery: {failure}")),
            (None, _) => Ok(false),
        }
    }

    /// Checks what survived, then drops every table and expects every page back.
    pub fn finish(mut self) -> Verdict {
        let failed = |failure| format!("recovery: {failure}");
        self.server.settle();
        let mut ticker = self.open()?.map_err(failed)?;
        let kv = Kv::stepped_by(&ticker);
        self.batches = &[128];
        self.check_survivors(&mut ticker, &kv)?.map_err(failed)?;
        let drop_all = async {
            let txn = kv.begin(Isolation::Serializable);
            for table in 0..TABLES {
                txn.drop_tree(client::find_table(&txn.statement()?, table).await?.unwrap()).await?;
            }
            txn.commit().await
        };
        self.run_one(&mut ticker, drop_all)?.map_err(failed)?;
        if let pages @ 3.. = ticker.pager().pages_in_use() {
            return Err(format!("space: {pages} pages are in use in an empty database"));
        }
        if self.layout.objects {
            self.server.forget_reads();
            let verification = kv.verify();
            ticker.verify(u32::MAX).map_err(failed)?;
            assert_eq!(verification.is_finished(), Ok(true));
            self.server.settle();
            self.server.check_after_verifying()?;
        }
        self.keystreams.check()
    }

    fn open(&mut self) -> Verdict<Result<Ticker, StoreError>> {
        let store = Box::new(Watched(Box::new(self.machine.clone()), self.keystreams.clone()));
        let store = if self.layout.objects { self.server.connect(store) } else { store };
        let devices = Devices {
            store: Box::new(Recorder { store, trace: self.trace.clone() }),
            anchor: Box::new(self.machine.clone()),
            entropy: Box::new(self.machine.clone()),
            key: MasterKey::new(&[7; 32]),
        };
        let memory = *[16 << 20, 16 << 20, 64 << 20].choose(&mut self.rng).unwrap();
        let opened = Ticker::open(devices, self.layout.settings(memory));
        self.path_reads.in_recovery(self.trace.take())?;
        Ok(opened)
    }

    fn serve(&mut self, mut ticker: Ticker) -> Verdict<Result<(), StoreError>> {
        let kv = Kv::stepped_by(&ticker);
        if let Err(failure) = self.check_survivors(&mut ticker, &kv)? {
            return Ok(Err(failure));
        }
        let clients = (0..self.clients).map(|_| {
            let rng = ChaCha8Rng::seed_from_u64(self.rng.random());
            let client =
                Client { kv: kv.clone(), rng, shape: self.shape, history: self.history.clone() };
            Box::pin(client.run()) as Task<'_, _>
        });
        let clients = clients.collect();
        let _verification = self.rng.random_ratio(1, 4).then(|| kv.verify());
        self.run(&mut ticker, clients)?;
        Ok(if self.rng.random_ratio(1, 3) { ticker.close() } else { ticker.pager().check() })
    }

    /// The database must be as some commit left it, and no older than any that was promised.
    fn check_survivors(&mut self, ticker: &mut Ticker, kv: &Kv) -> Verdict<Result<(), StoreError>> {
        let read_all = async {
            let txn = kv.begin(Isolation::Serializable);
            let (view, mut tables) = (txn.statement()?, Vec::<Rows>::new());
            for table in 0..TABLES {
                let Some(tree) = client::find_table(&view, table).await? else {
                    client::create_table(&txn, table).await?;
                    tables.push(Rows::new());
                    continue;
                };
                let all = vec![KeyRange::ALL];
                tables.extend(
                    client::scan(&view, tree, all, Direction::Forward, usize::MAX, 1024).await?,
                );
            }
            txn.commit().await.map(|()| tables)
        };
        let tables = match self.run_one(ticker, read_all)? {
            Ok(tables) => tables,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut history = self.history.borrow_mut();
        let matches = |state: &&State| (0..TABLES).all(|table| state.all(table) == tables[table]);
        let survivor = history.states[history.promised..].iter().find(matches);
        let survivor =
            survivor.ok_or("durability: no whole, promised commit left this state")?.settled();
        *history = History::starting_at(survivor.clone());
        history.states.resize(kv.commits() as usize + 1, survivor);
        Ok(Ok(()))
    }

    fn run_one<T>(
        &mut self,
        ticker: &mut Ticker,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Verdict<Result<T, StoreError>> {
        let mut outcome = None;
        let task = async {
            outcome = Some(work.await);
            Ok(())
        };
        self.run(ticker, vec![Box::pin(task)])?;
        match (outcome.unwrap(), ticker.pager().check()) {
            (Ok(value), _) => Ok(Ok(value)),
            (Err(_), Err(failure)) => Ok(Err(failure)),
            (Err(error), Ok(())) => Err(format!("unexpected: {error}")),
        }
    }

    fn tick(&mut self, ticker: &mut Ticker) -> Result<Load, StoreError> {
        ticker.pager().check()?;
        let size = *self.batches.choose(&mut self.rng).unwrap();
        let load = ticker.tick(size, || ());
        self.path_reads.in_tick(size, self.trace.take());
        let load = load.and_then(|load| ticker.verify(64).map(|()| load));
        self.trace.take();
        load
    }

    /// Polls woken tasks and runs ticks in random order. A slow store is a long gap between ticks.
    pub fn run(&mut self, ticker: &mut Ticker, tasks: Vec<Task<'_, Verdict>>) -> Verdict {
        let mut tasks: Vec<_> =
            tasks.into_iter().map(|task| (task, Arc::new(Woken(true.into())))).collect();
        let (patience, mut idle_ticks) = (*[3, 30, 300].choose(&mut self.rng).unwrap(), 0);
        while !tasks.is_empty() {
            let woken: Vec<_> = (0..tasks.len()).filter(|i| tasks[*i].1.0.load(Relaxed)).collect();
            match woken.choose(&mut self.rng) {
                Some(&index) if !self.rng.random_ratio(1, patience * 10) => {
                    let (task, woken) = &mut tasks[index];
                    woken.0.store(false, Relaxed);
                    let waker = Waker::from(woken.clone());
                    if let Poll::Ready(verdict) =
                        task.as_mut().poll(&mut Context::from_waker(&waker))
                    {
                        verdict?;
                        drop(tasks.remove(index));
                    }
                    idle_ticks = 0;
                }
                _ => {
                    let load = self.tick(ticker);
                    idle_ticks +=
                        u32::from(woken.is_empty() && !load.is_ok_and(|load| load.carried > 0));
                    if idle_ticks > 3 {
                        return Err("liveness: every client waits, and no tick has work".into());
                    }
                }
            }
        }
        Ok(())
    }
}

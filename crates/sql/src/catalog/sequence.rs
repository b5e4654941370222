//! The counters of sequences. Like PostgreSQL's, they ignore rollbacks.
//!
//! # Invariant
//! A value is handed out only once a mark at or past it is durable, so a crash may skip values but
//! never repeats one. Marks are written by transactions of their own, in a tree that no other
//! transaction touches, so they never wait for a client.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_kv::{
    Bytes, Columns, Direction, Isolation, KeyRange, LockMode, Tree, Txn, View, Write,
};
use deadpan_types::{Result, Type, bail, error};
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;

use super::{Object, Objects, Sequence, stored};
use crate::{engine::Shared, error::IntoSql};

/// Moving a mark costs a tick, so a counter in heavy use sets its marks further and further ahead.
const FIRST_STRIDE: u32 = 32;
const LONGEST_STRIDE: u32 = 32 << 10;
/// Past this many, the counters in memory are saved and forgotten.
const MAX_COUNTERS: usize = 4096;

#[derive(Default)]
pub struct Sequences {
    /// By [`Sequence::counter`].
    counters: Mutex<HashMap<u64, Counter>>,
    has_swept: AtomicBool,
}

/// Where a sequence stands, as `SELECT * FROM` it shows.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Position {
    pub last_value: i64,
    /// Whether that has been handed out. If not, it comes next.
    pub is_called: bool,
}

impl Sequence {
    /// As a relation.
    pub const COLUMNS: [(&str, Type); 3] =
        [("last_value", Type::Int8), ("log_cnt", Type::Int8), ("is_called", Type::Bool)];

    /// Keeps others from altering it until the transaction ends, and returns its newest definition
    /// if that may not be the one in `seen`. A counter has no snapshots, whatever the level.
    pub async fn hold(&self, txn: &Txn, seen: &View) -> Result<Option<Arc<Sequence>>> {
        let key = stored::object_key(self.oid);
        txn.lock_use(key.clone(), LockMode::Shared).await.sql()?;
        let now = txn.current();
        if now.catalog_changes(&seen.catalog_mark()).is_some_and(|keys| !keys.contains(&key)) {
            return Ok(None);
        }
        let newest = Box::pin(stored::reload(&now, Objects::built_in(), vec![key])).await?;
        Ok(newest.sequence(self.oid).cloned())
    }
}

struct Counter {
    position: Position,
    /// Values that the mark covers, if they are taken in these steps.
    covered: u32,
    steps: Steps,
    stride: u32,
}

/// What ALTER SEQUENCE can change under a counter.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Steps {
    increment: i64,
    min: i64,
    max: i64,
}

impl Steps {
    fn of(sequence: &Sequence) -> Steps {
        Steps { increment: sequence.increment, min: sequence.min, max: sequence.max }
    }

    /// How many more fit between a value and the limit.
    fn room_after(self, value: i64) -> i128 {
        let limit = if self.increment > 0 { self.max } else { self.min };
        (i128::from(limit) - i128::from(value)) / i128::from(self.increment)
    }
}

impl Position {
    fn next(self, sequence: &Sequence) -> Result<i64> {
        let (&Sequence { increment, min, max, .. }, name) = (sequence, &sequence.name);
        let (end, limit, other_end) =
            if increment > 0 { ("maximum", max, min) } else { ("minimum", min, max) };
        let within = |next: &i64| if increment > 0 { *next <= max } else { *next >= min };
        match self.last_value.checked_add(increment).filter(within) {
            _ if !self.is_called => Ok(self.last_value),
            Some(next) => Ok(next),
            None if sequence.cycle => Ok(other_end),
            None => bail!(
                SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
                "nextval: reached {end} value of sequence \"{name}\" ({limit})"
            ),
        }
    }
}

impl Sequences {
    pub async fn next(&self, engine: &Shared, sequence: &Sequence) -> Result<i64> {
        loop {
            if let Some(counter) = self.counters.lock().get_mut(&sequence.counter)
                && counter.covers(sequence)
            {
                let last_value = counter.position.next(sequence)?;
                counter.position = Position { last_value, is_called: true };
                counter.covered -= 1;
                return Ok(last_value);
            }
            Box::pin(self.move_mark(engine, sequence)).await?;
        }
    }

    pub async fn position(&self, engine: &Shared, sequence: &Sequence) -> Result<Position> {
        let _turn = self.load(engine, sequence).await?;
        Ok(self.with(sequence, |counter| counter.position))
    }

    pub async fn set(
        &self,
        engine: &Shared,
        sequence: &Sequence,
        position: Position,
    ) -> Result<()> {
        let _turn = self.load(engine, sequence).await?;
        self.with(sequence, |counter| counter.covered = 0);
        write(engine, vec![mark(sequence.counter, position)?]).await?;
        self.with(sequence, |counter| {
            (counter.position, counter.stride) = (position, FIRST_STRIDE)
        });
        Ok(())
    }

    /// Sets the marks back to the true positions, so that the next start skips no values.
    pub async fn save(&self, engine: &Shared) -> Result<()> {
        let _turn = take_turn(engine).await?;
        self.unload(engine).await
    }

    async fn move_mark(&self, engine: &Shared, sequence: &Sequence) -> Result<()> {
        let _turn = self.load(engine, sequence).await?;
        let stalled = self.with(sequence, |counter| {
            counter.covered *= u32::from(counter.covers(sequence));
            (counter.covered == 0).then_some((counter.position, counter.stride))
        });
        let Some((position, stride)) = stalled else { return Ok(()) };
        let (first, steps) = (position.next(sequence)?, Steps::of(sequence));
        let more = steps.room_after(first).clamp(0, i128::from(stride) - 1);
        let last_value = (i128::from(first) + more * i128::from(steps.increment)) as i64;
        write(engine, vec![mark(sequence.counter, Position { last_value, is_called: true })?])
            .await?;
        let (covered, stride) = (more as u32 + 1, LONGEST_STRIDE.min(2 * stride));
        self.with(sequence, |counter| *counter = Counter { position, covered, steps, stride });
        Ok(())
    }

    /// Brings the counter into memory, where it stays for as long as the turn is held.
    async fn load(&self, engine: &Shared, sequence: &Sequence) -> Result<Txn> {
        let turn = take_turn(engine).await?;
        if self.counters.lock().contains_key(&sequence.counter) {
            return Ok(turn);
        }
        let reader = engine.kv.begin(Isolation::ReadCommitted);
        let keys = [mark_key(sequence.counter)];
        let stored = reader.current().get(Tree::COUNTERS, &keys, Columns::ALL).await.sql()?;
        let position = match stored.is_empty() {
            true => Position { last_value: sequence.first, is_called: false },
            false => borsh::from_slice(stored.value(0))
                .map_err(|_| error!(DATA_CORRUPTED, "sequence \"{}\" is damaged", sequence.name))?,
        };
        reader.commit().await.sql()?;
        if !self.has_swept.load(Relaxed) {
            sweep(engine).await?;
            self.has_swept.store(true, Relaxed);
        }
        if self.counters.lock().len() >= MAX_COUNTERS {
            self.unload(engine).await?;
        }
        let counter =
            Counter { position, covered: 0, steps: Steps::of(sequence), stride: FIRST_STRIDE };
        self.counters.lock().insert(sequence.counter, counter);
        Ok(turn)
    }

    async fn unload(&self, engine: &Shared) -> Result<()> {
        let exact = |(&id, counter): (&u64, &mut Counter)| {
            (std::mem::take(&mut counter.covered) > 0).then(|| mark(id, counter.position))
        };
        let mut marks: Vec<_> =
            self.counters.lock().iter_mut().filter_map(exact).collect::<Result<_>>()?;
        // A stop always commits, lest the store learn from it whether any sequence was used.
        marks.push(Write::Delete { key: Bytes::new() });
        write(engine, marks).await?;
        self.counters.lock().clear();
        Ok(())
    }

    fn with<T>(&self, sequence: &Sequence, work: impl FnOnce(&mut Counter) -> T) -> T {
        work(self.counters.lock().get_mut(&sequence.counter).expect("it is loaded for this turn"))
    }
}

impl Counter {
    fn covers(&self, sequence: &Sequence) -> bool {
        self.covered > 0 && self.steps == Steps::of(sequence)
    }
}

/// Only one task at a time reads or writes marks: the one that holds this.
async fn take_turn(engine: &Shared) -> Result<Txn> {
    // No table has this number. The marks' own would keep out a large write of the holder's.
    const TURN: u32 = u32::MAX;
    let turn = engine.kv.begin(Isolation::ReadCommitted);
    turn.lock_table(TURN, LockMode::Exclusive).await.sql()?;
    Ok(turn)
}

/// Deletes the marks of counters that were dropped, restarted or never committed. It is right only
/// before any other use, when no open transaction can have a mark of its own.
async fn sweep(engine: &Shared) -> Result<()> {
    let view = engine.kv.begin(Isolation::ReadCommitted).current();
    let counter = |object: &Object| match object {
        Object::Sequence(sequence) => Some(mark_key(sequence.counter)),
        _ => None,
    };
    let live: HashSet<_> = engine.catalogs.get(&view).await?.all().filter_map(counter).collect();
    let mut cursor =
        view.scan(Tree::COUNTERS, vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
    loop {
        let marks = cursor.next(MAX_COUNTERS).await.sql()?;
        if marks.is_empty() {
            return Ok(());
        }
        let keys = (0..marks.len()).map(|i| Bytes::copy_from_slice(marks.key(i)));
        write(
            engine,
            keys.filter(|key| !live.contains(key)).map(|key| Write::Delete { key }).collect(),
        )
        .await?;
    }
}

async fn write(engine: &Shared, marks: Vec<Write>) -> Result<()> {
    let txn = engine.kv.begin(Isolation::ReadCommitted);
    txn.write(Tree::COUNTERS, marks).await.sql()?;
    txn.commit().await.sql()
}

fn mark(counter: u64, position: Position) -> Result<Write> {
    let value = borsh::to_vec(&position).map_err(|error| error!(INTERNAL_ERROR, "{error}"))?;
    Ok(Write::Put { key: mark_key(counter), value: value.into(), changed: Columns::ALL })
}

fn mark_key(counter: u64) -> Bytes {
    Bytes::copy_from_slice(&counter.to_be_bytes())
}

//! Random transactions that check every answer against the model.

use std::{cell::RefCell, future::poll_fn, ops::Bound, pin::pin, rc::Rc};

use deadpan_kv::{
    Bytes, Columns, Direction, Entries, Error, Isolation, KeyRange, Kv, LockMode, Tree, Txn, View,
    Wait, Write,
};
use futures_lite::future::yield_now;
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::{
    Verdict,
    model::{History, Rows, Step, TABLES},
};

pub enum Stop {
    Database(Error),
    Finding(String),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Database(error)
    }
}

impl From<String> for Stop {
    fn from(finding: String) -> Stop {
        Stop::Finding(finding)
    }
}

/// The kind of data that one seed works on.
#[derive(Clone, Copy)]
pub struct Shape {
    pub keys: u32,
    pub key_padding: usize,
    /// The most rows in one statement, and the longest value.
    pub rows: u32,
    pub value: usize,
    pub transactions: u32,
}

pub struct Client {
    pub kv: Kv,
    pub rng: ChaCha8Rng,
    pub shape: Shape,
    pub history: Rc<RefCell<History>>,
}

/// One transaction in progress.
struct Work {
    txn: Txn,
    isolation: Isolation,
    steps: Vec<Step>,
    /// The newest commit whose rows it has read.
    saw: usize,
}

/// Tables are found through the catalog, so that they can be dropped and created again.
pub async fn find_table(view: &View, table: usize) -> Result<Option<Tree>, Error> {
    let entry = view.untracked().get(Tree::CATALOG, &[[table as u8]], Columns::ALL).await?;
    let root = (!entry.is_empty()).then(|| u32::from_le_bytes(entry.value(0).try_into().unwrap()));
    Ok(root.map(|root| Tree { root, table: root }))
}

pub async fn create_table(txn: &Txn, table: usize) -> Result<(), Error> {
    let value = txn.create_tree(None)?.root.to_le_bytes().to_vec().into();
    let entry = Write::Put { key: vec![table as u8].into(), value, changed: Columns::ALL };
    txn.write(Tree::CATALOG, vec![entry]).await
}

/// Adds each entry to the rows of the key or range that it answers.
fn sort_into(rows: &mut [Rows], entries: &Entries) {
    for i in 0..entries.len() {
        let row = [entries.key(i), entries.value(i)].map(Bytes::copy_from_slice);
        rows[entries.source(i)].push(row.into());
    }
}

pub async fn scan(
    view: &View,
    tree: Tree,
    ranges: Vec<KeyRange>,
    direction: Direction,
    limit: usize,
    step: usize,
) -> Result<Vec<Rows>, Error> {
    let mut rows = vec![Rows::new(); ranges.len()];
    let mut cursor = view.scan(tree, ranges, direction, Columns::ALL);
    let mut left = limit;
    while left > 0 {
        let entries = cursor.next(left.min(step)).await?;
        left = if entries.is_empty() { 0 } else { left - entries.len() };
        sort_into(&mut rows, &entries);
        yield_now().await;
    }
    Ok(rows)
}

impl Client {
    pub async fn run(mut self) -> Verdict {
        for _ in 0..self.shape.transactions {
            match self.transaction().await {
                Ok(())
                | Err(Stop::Database(
                    Error::Serialization | Error::Deadlock | Error::LockUnavailable,
                )) => {}
                Err(Stop::Database(Error::Io(_) | Error::DiskFull(_) | Error::Corrupt(_))) => break,
                Err(Stop::Database(error)) => return Err(format!("unexpected: {error}")),
                Err(Stop::Finding(finding)) => return Err(finding),
            }
        }
        Ok(())
    }

    async fn transaction(&mut self) -> Result<(), Stop> {
        let levels = [Isolation::ReadCommitted, Isolation::RepeatableRead, Isolation::Serializable];
        let isolation = levels[self.rng.random_range(0..5usize).min(2)];
        let mut work = Work { txn: self.kv.begin(isolation), isolation, steps: Vec::new(), saw: 0 };
        let mut savepoint = None;
        for _ in 0..self.rng.random_range(1..6) {
            match (self.rng.random_range(0..12), &savepoint) {
                (0, _) => savepoint = Some((work.txn.savepoint(), work.steps.len())),
                (1 | 2, Some((savepoint, steps))) => {
                    work.txn.rollback_to(savepoint);
                    work.steps.truncate(*steps);
                }
                _ => {}
            }
            let (mut view, steps, rng) =
                (work.txn.statement()?, work.steps.len(), self.rng.clone());
            loop {
                match self.statement(&mut work, &view).await {
                    Err(Stop::Database(Error::Conflict)) => view = work.txn.restart_statement()?,
                    Err(Stop::Database(Error::Duplicate(_))) => return Ok(()),
                    outcome => break outcome?,
                }
                work.steps.truncate(steps);
                self.rng = rng.clone();
            }
            yield_now().await;
        }
        if self.rng.random_ratio(1, 8) {
            work.txn.clone().rollback().await?;
        } else {
            self.commit(&mut work).await?;
        }
        let promised = &mut self.history.borrow_mut().promised;
        *promised = work.saw.max(*promised);
        Ok(())
    }

    /// Applies the transaction to the model at the very moment that it takes effect.
    async fn commit(&self, work: &mut Work) -> Result<(), Stop> {
        let mut commit = pin!(work.txn.clone().commit());
        poll_fn(|context| {
            let before = self.kv.commits();
            let outcome = commit.as_mut().poll(context);
            if self.kv.commits() > before {
                let mut history = self.history.borrow_mut();
                work.saw = history.states.len();
                let strict = work.isolation == Isolation::Serializable;
                let state = history.newest().after(&work.steps, work.saw, strict)?;
                history.states.push(state);
            }
            outcome.map_err(Stop::from)
        })
        .await
    }

    async fn statement(&mut self, work: &mut Work, view: &View) -> Result<(), Stop> {
        let table = self.rng.random_range(0..TABLES);
        let tree =
            find_table(view, table).await?.ok_or("catalog: a table is missing".to_owned())?;
        match self.rng.random_range(0..100) {
            0..20 => self.get(work, view, table, tree).await,
            20..40 => self.scan(work, view, table, tree).await,
            40..44 => {
                let mode = *[LockMode::Shared, LockMode::Exclusive].choose(&mut self.rng).unwrap();
                let wait = *[Wait::Block, Wait::Fail, Wait::Skip].choose(&mut self.rng).unwrap();
                Ok(work.txn.lock_rows(tree, &self.keys(), mode, wait).await.map(drop)?)
            }
            44 => {
                work.steps.push(Step::Clear { table });
                Ok(work.txn.clear_tree(tree).await?)
            }
            45 => {
                work.steps.push(Step::Clear { table });
                work.txn.drop_tree(tree).await?;
                Ok(create_table(&work.txn, table).await?)
            }
            _ => self.write(work, view, table, tree).await,
        }
    }

    async fn get(
        &mut self,
        work: &mut Work,
        view: &View,
        table: usize,
        tree: Tree,
    ) -> Result<(), Stop> {
        let keys = self.keys();
        let entries = view.get(tree, &keys, Columns::ALL).await?;
        let mut rows = vec![Rows::new(); keys.len()];
        sort_into(&mut rows, &entries);
        let point = |key: Bytes| KeyRange {
            start: Bound::Included(key.clone()),
            end: Bound::Included(key),
        };
        self.check(work, view, table, keys.into_iter().map(point).zip(rows), Direction::Forward, 1)
    }

    async fn scan(
        &mut self,
        work: &mut Work,
        view: &View,
        table: usize,
        tree: Tree,
    ) -> Result<(), Stop> {
        let direction = *[Direction::Forward, Direction::Backward].choose(&mut self.rng).unwrap();
        let (count, limit) = match self.rng.random_range(0..3) {
            0 => (1, self.rng.random_range(1..40)),
            1 => (1, usize::MAX),
            _ => (self.rng.random_range(2..5), usize::MAX),
        };
        let ranges: Vec<_> =
            (0..count).map(|_| KeyRange { start: self.bound(), end: self.bound() }).collect();
        let step = *[3, 50, 1024].choose(&mut self.rng).unwrap();
        let rows = scan(view, tree, ranges.clone(), direction, limit, step).await?;
        self.check(work, view, table, ranges.into_iter().zip(rows), direction, limit)
    }

    /// Each read must show the view's snapshot with the transaction's own writes.
    fn check(
        &self,
        work: &mut Work,
        view: &View,
        table: usize,
        reads: impl Iterator<Item = (KeyRange, Rows)>,
        direction: Direction,
        limit: usize,
    ) -> Result<(), Stop> {
        let state =
            self.history.borrow().states[view.commits() as usize].after(&work.steps, 0, false)?;
        for (range, got) in reads {
            let (expected, commit) = state.read(table, &range, direction, limit);
            if got != expected {
                return Err(format!(
                    "answer: {} rows differ from the {} expected",
                    got.len(),
                    expected.len()
                )
                .into());
            }
            work.saw = work.saw.max(commit);
            work.steps.push(Step::Read { table, range, direction, limit, got });
        }
        Ok(())
    }

    async fn write(
        &mut self,
        work: &mut Work,
        view: &View,
        table: usize,
        tree: Tree,
    ) -> Result<(), Stop> {
        let keys = self.keys();
        let kind =
            if keys.len() < 4 { self.rng.random_range(0..6) } else { self.rng.random_range(1..6) };
        let values: Vec<_> =
            keys.iter().map(|_| (kind != 1).then(|| self.value(keys.len()))).collect();
        let writes = keys.iter().cloned().zip(values.iter().cloned()).map(|pair| match pair {
            (key, None) => Write::Delete { key },
            (key, Some(value)) if kind == 0 => Write::Insert { key, value },
            (key, Some(value)) => Write::Put { key, value, changed: Columns::ALL },
        });
        let outcome = work.txn.write(tree, writes.collect()).await;
        if !matches!(outcome, Ok(()) | Err(Error::Duplicate(_))) {
            return Ok(outcome?);
        }

        let history = self.history.borrow();
        let now = history.newest().after(&work.steps, 0, false)?;
        let exists = |(index, key)| now.contains(table, key) || keys[..index].contains(key);
        let duplicate = (kind == 0).then(|| keys.iter().enumerate().position(exists)).flatten();
        if !matches!((&outcome, duplicate), (Ok(()), None))
            && !matches!(outcome, Err(Error::Duplicate(at)) if Some(at) == duplicate)
        {
            return Err(format!("uniqueness: {outcome:?}, expected {duplicate:?}").into());
        }
        if kind != 0 && keys.iter().any(|key| now.last_change(table, key) > view.commits() as usize)
        {
            return Err("isolation: overwrote a change that the snapshot had not seen"
                .to_owned()
                .into());
        }
        work.steps.extend(keys.into_iter().zip(values).map(|(key, value)| Step::Write {
            table,
            key,
            value,
        }));
        Ok(outcome?)
    }

    fn key(&self, number: u32) -> Bytes {
        // Some keys are prefixes of others, and the padding makes trees tall.
        let padding = vec![(number / 64) as u8; self.shape.key_padding];
        let digits = (number / 2 * 2).to_be_bytes();
        [&digits[..3], &padding, &digits[3..], &[0][..number as usize % 2]].concat().into()
    }

    fn keys(&mut self) -> Vec<Bytes> {
        let Shape { keys, rows, .. } = self.shape;
        let count = if self.rng.random_ratio(1, 6) {
            self.rng.random_range(1..=rows)
        } else {
            self.rng.random_range(1..4)
        };
        let (start, run) = (self.rng.random_range(0..keys), self.rng.random());
        let mut number = |i| if run { (start + i) % keys } else { self.rng.random_range(0..keys) };
        let numbers: Vec<u32> = (0..count).map(&mut number).collect();
        numbers.into_iter().map(|number| self.key(number)).collect()
    }

    fn bound(&mut self) -> Bound<Bytes> {
        let number = self.rng.random_range(0..self.shape.keys);
        [Bound::Unbounded, Bound::Included(self.key(number)), Bound::Excluded(self.key(number))]
            [self.rng.random_range(0..3usize)]
        .clone()
    }

    fn value(&mut self, among: usize) -> Bytes {
        let longest = match self.rng.random_range(0..20) {
            0 | 1 if among < 4 => self.shape.value,
            0 => 1500,
            _ => 200,
        };
        let mut value = self.rng.random::<[u8; 7]>().repeat(longest / 7 + 1);
        value.truncate(self.rng.random_range(0..=longest));
        value.into()
    }
}

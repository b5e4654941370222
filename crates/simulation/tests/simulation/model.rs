//! What the database should hold after each commit: plain maps.

use std::ops::RangeBounds;

use deadpan_kv::{Bytes, Direction, KeyRange};
use imbl::OrdMap;

use crate::Verdict;

pub const TABLES: usize = 3;

pub type Rows = Vec<(Bytes, Bytes)>;

/// A deleted row stays, so that seeing its absence can be dated too.
#[derive(Clone)]
struct Row {
    value: Option<Bytes>,
    commit: usize,
}

#[derive(Clone, Default)]
pub struct State([OrdMap<Bytes, Row>; TABLES]);

/// What a transaction did, in order.
#[derive(Clone)]
pub enum Step {
    Read { table: usize, range: KeyRange, direction: Direction, limit: usize, got: Rows },
    Write { table: usize, key: Bytes, value: Option<Bytes> },
    Clear { table: usize },
}

impl State {
    fn visit(&self, table: usize, range: &KeyRange) -> Vec<(&Bytes, &Row)> {
        let bounds = (range.start.clone(), range.end.clone());
        let from = self.0[table].range((range.start.clone(), std::ops::Bound::Unbounded));
        from.take_while(|(key, _)| bounds.contains(*key)).collect()
    }

    /// The rows, and the newest commit that they depend on.
    pub fn read(
        &self,
        table: usize,
        range: &KeyRange,
        direction: Direction,
        limit: usize,
    ) -> (Rows, usize) {
        let mut visited = self.visit(table, range);
        if direction == Direction::Backward {
            visited.reverse();
        }
        let live =
            visited.iter().filter_map(|(key, row)| Some((*key, row.value.as_ref()?, row.commit)));
        let live: Vec<_> = live.take(limit).collect();
        let newest = live.iter().map(|(_, _, commit)| *commit).max().unwrap_or(0);
        (live.into_iter().map(|(key, value, _)| (key.clone(), value.clone())).collect(), newest)
    }

    pub fn all(&self, table: usize) -> Rows {
        self.read(table, &KeyRange::ALL, Direction::Forward, usize::MAX).0
    }

    pub fn contains(&self, table: usize, key: &Bytes) -> bool {
        self.0[table].get(key).is_some_and(|row| row.value.is_some())
    }

    pub fn last_change(&self, table: usize, key: &Bytes) -> usize {
        self.0[table].get(key).map_or(0, |row| row.commit)
    }

    /// Applies the writes as of `commit`. Fails if `strict` and a read would now give other rows.
    pub fn after(&self, steps: &[Step], commit: usize, strict: bool) -> Verdict<State> {
        let mut state = self.clone();
        for step in steps {
            match step {
                Step::Read { table, range, direction, limit, got } => {
                    if strict && state.read(*table, range, *direction, *limit).0 != *got {
                        return Err("serializability: a read does not hold at its commit".into());
                    }
                }
                Step::Write { table, key, value } => {
                    state.0[*table].insert(key.clone(), Row { value: value.clone(), commit });
                }
                Step::Clear { table } => state.0[*table].clear(),
            }
        }
        Ok(state)
    }

    /// As a new run sees it: every row is durable.
    pub fn settled(&self) -> State {
        let settle = |table| {
            let rows = self.all(table).into_iter();
            rows.map(|(key, value)| (key, Row { value: Some(value), commit: 0 })).collect()
        };
        State(std::array::from_fn(settle))
    }
}

/// One run's commits.
pub struct History {
    /// The state after each, starting with the one that the run found.
    pub states: Vec<State>,
    /// The newest that a client has been told about, by an acknowledgement or by reading it.
    pub promised: usize,
}

impl History {
    pub fn starting_at(state: State) -> History {
        History { states: vec![state], promised: 0 }
    }

    pub fn newest(&self) -> &State {
        self.states.last().unwrap()
    }
}

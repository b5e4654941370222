//! DECLARE, FETCH and MOVE. A cursor is a named portal.
//!
//! A plain cursor computes its rows as they are fetched. One with SCROLL or WITH HOLD runs to its
//! end when declared, onto a [`Tape`].

use deadpan_syntax::ast::{Declare, Fetch, Movement, Statement};
use deadpan_types::{Batch, Error, Result, bail, error};

use super::{Portal, Session, Step, portal::Stage, tape::Tape};

/// What is left of a FETCH.
pub(super) struct Fetching {
    cursor: String,
    remaining: u64,
    backward: bool,
}

impl Session {
    pub(super) async fn declare(&mut self, declare: &Declare, outer: &mut Portal) -> Result<()> {
        if !declare.hold && self.is_alone(outer) {
            self.require_block("DECLARE CURSOR")?;
        }
        self.portals.make_room(&declare.name)?;
        let query = Statement::Query(declare.query.clone());
        let (prepared, view) =
            self.plan(Some(query), Some(outer.prepared.parameters().into())).await?;
        let is_stored = declare.hold || declare.scroll;
        let locks_rows = prepared.0.compiled.lock().as_ref().is_some_and(|plan| plan.locks_rows);
        if is_stored && locks_rows {
            return Err(Error::unsupported("FOR UPDATE in a cursor with SCROLL or WITH HOLD"));
        }
        let mut cursor = self.new_portal(prepared, outer.arguments.clone());
        (cursor.view, cursor.scrolls, cursor.holds) = (view, declare.scroll, declare.hold);
        self.start(&mut cursor).await?;
        if locks_rows {
            // All rows are locked before the first event, while the statement can still restart.
            self.next_event(&mut cursor).await?;
        }
        cursor.seen = true;
        if is_stored {
            let mut tape = Tape::default();
            while let Step::Rows(rows) = Box::pin(self.advance(&mut cursor, usize::MAX)).await? {
                tape.push(&self.engine.kv, rows).await?;
            }
            (cursor.stage, cursor.position) = (Stage::Stored(Box::new(tape)), 0);
        }
        self.portals.insert(&declare.name, cursor);
        Ok(())
    }

    /// Moves the cursor to just before the rows that are asked for.
    pub(super) async fn begin_fetch(&mut self, fetch: &Fetch) -> Result<Fetching> {
        let cursor = self.portals.get(&fetch.cursor)?;
        let (at, length) = (i128::from(cursor.position), cursor.length());
        let is_on_row = at > 0 && length.is_none_or(|length| at <= length.into());
        let (from, count) = match fetch.movement {
            Movement::By(0) | Movement::Relative(0) if is_on_row => (at - 1, 1),
            Movement::By(count) => (at, count),
            Movement::Relative(offset) => {
                (at + i128::from(offset - offset.signum()), offset.signum())
            }
            Movement::Absolute(row @ 0..) => ((i128::from(row) - 1).max(0), row.signum()),
            Movement::Absolute(row) => (i128::from(length.unwrap_or(0)) + 2 + i128::from(row), -1),
        };
        if (from < at || count < 0) && !cursor.scrolls {
            return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cursor can only scan forward")
                .with_hint("Declare it with SCROLL option to enable backward scan."));
        }
        let mut fetching =
            Fetching { cursor: fetch.cursor.clone(), remaining: 0, backward: count < 0 };
        match &cursor.stage {
            Stage::Stored(tape) => {
                cursor.position = from.clamp(0, i128::from(tape.len()) + 1) as u64
            }
            _ => {
                fetching.remaining = (from - at) as u64;
                self.skip(&mut fetching).await?;
            }
        }
        fetching.remaining = count.unsigned_abs();
        Ok(fetching)
    }

    /// Passes over the rows instead of returning them, and counts them.
    pub(super) async fn skip(&mut self, fetching: &mut Fetching) -> Result<u64> {
        let mut count = 0;
        while let Some(rows) = self.fetch(fetching, usize::MAX).await? {
            count += rows.len() as u64;
        }
        Ok(count)
    }

    pub(super) async fn fetch(
        &mut self,
        fetching: &mut Fetching,
        max_rows: usize,
    ) -> Result<Option<Batch>> {
        if fetching.remaining == 0 {
            return Ok(None);
        }
        let mut cursor = self.portals.take(&fetching.cursor)?;
        let limit = fetching.remaining.min(max_rows as u64) as usize;
        let rows = match &mut cursor.stage {
            Stage::Stored(tape) => step(tape, &mut cursor.position, limit, fetching.backward).await,
            _ => Box::pin(self.advance(&mut cursor, limit))
                .await
                .map(|step| if let Step::Rows(rows) = step { Some(rows) } else { None }),
        };
        if rows.is_err() {
            cursor.abandon();
        }
        self.portals.insert(&fetching.cursor, cursor);
        let rows = rows?;
        fetching.remaining -= rows.as_ref().map_or(fetching.remaining, |rows| rows.len() as u64);
        Ok(rows)
    }

    /// What FETCH returns, if its cursor exists yet.
    pub(super) fn fetched_columns(
        &mut self,
        name: &str,
    ) -> Result<Option<std::sync::Arc<[crate::Field]>>> {
        let Ok(cursor) = self.portals.get(name) else { return Ok(None) };
        if !matches!(cursor.prepared.statement(), Some(Statement::Query(_))) {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "portal \"{name}\" is not a query, so cannot be fetched from"
            );
        }
        Ok(cursor.columns().cloned())
    }
}

/// The next rows of a stored result. Its rows are at positions 1 to its length.
pub(super) async fn step(
    tape: &mut Tape,
    position: &mut u64,
    limit: usize,
    backward: bool,
) -> Result<Option<Batch>> {
    let next = if backward { position.saturating_sub(1) } else { (*position).min(tape.len()) + 1 };
    *position = next;
    if next == 0 || next > tape.len() {
        return Ok(None);
    }
    let rows = tape.read(next - 1, limit, backward).await?;
    let further = rows.len() as u64 - 1;
    *position = if backward { next - further } else { next + further };
    Ok(Some(rows))
}

impl Portal {
    /// The number of rows, once that is known.
    fn length(&self) -> Option<u64> {
        match &self.stage {
            Stage::Stored(tape) => Some(tape.len()),
            Stage::Finished => Some(self.position.saturating_sub(1)),
            _ => None,
        }
    }
}

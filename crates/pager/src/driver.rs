//! The thread that runs ticks on a fixed grid.
//!
//! # Invariant
//! A tick's first request leaves a fixed lead after a grid point, however long it took to wake up
//! and to plan, and a late tick waits for the next grid point. Clients are answered only after the
//! tick's last request.

use std::{
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use deadpan_store::{Error, Result, claim_punctuality};

use crate::{Gear, Gearbox, Ladder, Load, Pace, Pager, Ticker};

/// So that a tick that is a little late does not cost a whole tick more.
const GRID_POINTS_PER_TICK: u32 = 4;
/// About a gigabyte a second, in a third of the thread's time.
const VERIFIED_SLOTS_PER_MS: u32 = 1024;
const VERIFIED_SLOTS_PER_TRIP: u32 = 256;

/// Closes the database when dropped.
pub struct Driver {
    pager: Pager,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Driver {
    pub fn spawn(mut ticker: Ticker, ladder: Ladder) -> Result<Driver> {
        // Left to the gearbox, the work of undoing would show that a commit was under way.
        if let Pace::Adaptive { .. } = ticker.pace() {
            let (gear, mut start) = (ladder.top(), Instant::now());
            for _ in 0..ticker.undo_bound().div_ceil(gear.batch) {
                tick_on_grid(&mut ticker, gear, &ladder, &mut start)?;
            }
        }

        let pager = ticker.pager().clone();
        let thread =
            thread::Builder::new().name("tick".into()).spawn(move || drive(ticker, ladder));
        let thread =
            thread.map_err(|cause| Error::Io(format!("cannot start a thread: {cause}")))?;
        Ok(Driver { pager, thread: Some(thread) })
    }

    /// Logs the queued commits at the usual pace, saves a checkpoint and stops.
    pub fn close(&mut self) -> Result<()> {
        self.pager.begin_closing();
        let panicked = |_| Err(Error::Internal("the tick thread stopped"));
        self.thread.take().map_or(Ok(()), |thread| thread.join().unwrap_or_else(panicked))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // Whatever was acknowledged is durable without the checkpoint.
        let _ = self.close();
    }
}

fn drive(mut ticker: Ticker, ladder: Ladder) -> Result<()> {
    claim_punctuality();
    ticker.overlap_syncs()?;
    let mut gearbox = Gearbox::new(ticker.pace(), ladder);
    let origin = Instant::now();
    let mut start = origin;
    while !ticker.pager().is_drained() {
        let Some(gear) = gearbox.gear() else {
            ticker.pager().sleep();
            start = Instant::now();
            gearbox.wake(start - origin);
            continue;
        };
        let load = tick_on_grid(&mut ticker, gear, &ladder, &mut start)?;
        gearbox.after_tick(start - origin, load);
    }
    ticker.close()
}

/// Runs the tick that is due at `start`, and moves that to when the next is due.
fn tick_on_grid(
    ticker: &mut Ticker,
    gear: Gear,
    ladder: &Ladder,
    start: &mut Instant,
) -> Result<Load> {
    thread::sleep(start.saturating_duration_since(Instant::now()));
    let lead = lead(gear.batch * ticker.shards());
    let load = ticker.tick(gear.batch, || {
        while start.elapsed() < lead {
            std::hint::spin_loop();
        }
    })?;
    ticker.verify(verified_slots(gear, ladder))?;
    let step = gear.tick / GRID_POINTS_PER_TICK;
    let steps = start.elapsed().as_nanos().div_ceil(step.as_nanos());
    *start += gear.tick.max(step * steps.try_into().unwrap_or(u32::MAX));
    Ok(load)
}

/// A distant store is read for about as long as the tick lasts.
fn verified_slots(gear: Gear, ladder: &Ladder) -> u32 {
    let trips = gear.tick.as_micros() / ladder.round_trip.as_micros().max(1);
    let by_speed = VERIFIED_SLOTS_PER_MS * gear.tick.as_millis().max(1) as u32;
    by_speed.min(VERIFIED_SLOTS_PER_TRIP.saturating_mul(trips.max(1) as u32))
}

/// Long enough to wake up and plan a tick in which every access is real.
fn lead(accesses: u32) -> Duration {
    Duration::from_micros(40 + u64::from(accesses))
}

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

use deadpan_store::{Error, Result};

use crate::{Gear, Gearbox, Load, Pace, Pager, Ticker};

/// So that a tick that is a little late does not cost a whole tick more.
const GRID_POINTS_PER_TICK: u32 = 4;
/// About a gigabyte a second, in a third of the thread's time.
const VERIFIED_SLOTS_PER_MS: u32 = 1024;

/// Closes the database when dropped.
pub struct Driver {
    pager: Pager,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Driver {
    pub fn spawn(mut ticker: Ticker) -> Result<Driver> {
        // Left to the gearbox, the work of undoing would show that a commit was under way.
        if let pace @ Pace::Adaptive { .. } = ticker.pace() {
            let (gear, mut start) = (pace.top_gear(), Instant::now());
            for _ in 0..ticker.undo_bound().div_ceil(gear.batch) {
                tick_on_grid(&mut ticker, gear, &mut start)?;
            }
        }

        let pager = ticker.pager().clone();
        let thread = thread::Builder::new().name("tick".into()).spawn(move || drive(ticker));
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

fn drive(mut ticker: Ticker) -> Result<()> {
    claim_punctuality();
    ticker.overlap_syncs()?;
    let mut gearbox = Gearbox::new(ticker.pace());
    let origin = Instant::now();
    let mut start = origin;
    while !ticker.pager().is_drained() {
        let Some(gear) = gearbox.gear() else {
            ticker.pager().sleep();
            start = Instant::now();
            gearbox.wake(start - origin);
            continue;
        };
        let load = tick_on_grid(&mut ticker, gear, &mut start)?;
        gearbox.after_tick(start - origin, load);
    }
    ticker.close()
}

/// Runs the tick that is due at `start`, and moves that to when the next is due.
fn tick_on_grid(ticker: &mut Ticker, gear: Gear, start: &mut Instant) -> Result<Load> {
    thread::sleep(start.saturating_duration_since(Instant::now()));
    let load = ticker.tick(gear.batch, || {
        while start.elapsed() < lead(gear) {
            std::hint::spin_loop();
        }
    })?;
    ticker.verify(VERIFIED_SLOTS_PER_MS * gear.tick.as_millis().max(1) as u32)?;
    let step = gear.tick / GRID_POINTS_PER_TICK;
    let steps = start.elapsed().as_nanos().div_ceil(step.as_nanos());
    *start += gear.tick.max(step * steps.try_into().unwrap_or(u32::MAX));
    Ok(load)
}

/// Long enough to wake up and plan a tick in which every access is real.
fn lead(gear: Gear) -> Duration {
    Duration::from_micros(40 + u64::from(gear.batch))
}

/// Asks the kernel to run this thread before busy clients, which would otherwise show through as
/// late ticks. Raising the priority needs `CAP_SYS_NICE` or `RLIMIT_NICE`.
fn claim_punctuality() {
    #[cfg(target_os = "linux")]
    {
        let _ = rustix::thread::set_current_timer_slack(std::num::NonZeroU64::new(1000));
        let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), -20);
    }
}

//! When ticks happen and how large they are.
//!
//! # Leaks
//! A fixed pace has one gear and reveals nothing. An adaptive pace reveals its gear, which can rise
//! only at the end of a window and fall only after a hold times a power of two. A window passes in
//! time and in completed ticks, so a store cannot buy more decisions by stalling.

use std::time::Duration;

use deadpan_store::{Error, Result};

use crate::ladder::{Ladder, RUNGS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Follows the load, and sleeps when there is none.
    Adaptive { hold: Duration },
    /// Ticks at one rate, idle or not.
    Fixed { tick: Duration, batch: u32 },
}

impl Pace {
    pub const DEFAULT_HOLD: Duration = Duration::from_secs(10);

    /// The gear with the largest batch. That batch is the same on every ladder.
    pub fn top_gear(self) -> Gear {
        self.top_gear_on(&Ladder::DISK)
    }

    pub fn top_gear_on(self, ladder: &Ladder) -> Gear {
        match self {
            Pace::Adaptive { .. } => ladder.top(),
            Pace::Fixed { tick, batch } => Gear { tick, batch },
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        let Gear { tick, batch } = self.top_gear();
        if !(Duration::from_micros(100)..=Duration::from_secs(10)).contains(&tick) {
            return Err(Error::Setup("--tick must be between 100us and 10s".into()));
        }
        if !(1..=4096).contains(&batch) {
            return Err(Error::Setup("--batch must be between 1 and 4096".into()));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gear {
    pub tick: Duration,
    pub batch: u32,
}

impl Gear {
    pub(crate) const fn micros(tick: u64, batch: u32) -> Gear {
        Gear { tick: Duration::from_micros(tick), batch }
    }
}

/// What one tick found to do. Secret: only the gear may depend on it.
#[derive(Clone, Copy, Default)]
pub struct Load {
    /// Whether there was a statement or any work since the last tick.
    pub active: bool,
    /// Slots that carried real work.
    pub carried: u64,
    /// Slots' worth of work left waiting.
    pub waiting: u64,
    /// Whether the syncs took longer than the tick's share of eviction.
    pub sync_bound: bool,
}

#[derive(Default)]
struct Window {
    start: Duration,
    ticks: u64,
    active: bool,
    busy_ticks: u64,
    /// Ticks that the store's syncs made twice as long as the gear's.
    slow_ticks: u64,
    last_tick: Duration,

    carried: u64,
    waiting: u64,
}

/// Chooses gears. Times are measured from any fixed moment.
pub struct Gearbox {
    pace: Pace,
    ladder: Ladder,
    /// An index into the ladder. `None` is asleep.
    rung: Option<usize>,
    window: Window,
    /// Windows since the last shift.
    stay: u64,
    /// The highest rung that the end of this stay has needed.
    needed: Option<usize>,
}

impl Gearbox {
    pub fn new(pace: Pace, ladder: Ladder) -> Gearbox {
        Gearbox { pace, ladder, rung: None, window: Window::default(), stay: 0, needed: None }
    }

    /// `None` while asleep.
    pub fn gear(&self) -> Option<Gear> {
        match self.pace {
            Pace::Adaptive { .. } => self.rung.map(|rung| self.ladder.gears[rung]),
            Pace::Fixed { .. } => Some(self.pace.top_gear()),
        }
    }

    /// Always into the lowest gear, whatever the work is.
    pub fn wake(&mut self, now: Duration) {
        self.window = Window { start: now, ..Window::default() };
        self.shift(Some(0));
    }

    pub fn after_tick(&mut self, now: Duration, load: Load) {
        let (Pace::Adaptive { hold }, Some(rung)) = (self.pace, self.rung) else { return };
        let (window, ladder, length) = (&mut self.window, &self.ladder, self.ladder.window());
        window.ticks += 1;
        window.active |= load.active;
        window.busy_ticks += u64::from(load.carried > 0);

        let took = now - std::mem::replace(&mut window.last_tick, now).max(window.start);
        window.slow_ticks += u64::from(load.sync_bound && took >= 2 * ladder.gears[rung].tick);
        window.carried += load.carried;
        window.waiting += load.waiting;
        if now - window.start < length || window.ticks < ladder.ticks_per_window(rung) / 2 {
            return;
        }
        let window = std::mem::replace(window, Window { start: now, ..Window::default() });
        if let Some(higher) = window.rung_to_rise_to(rung, ladder) {
            return self.shift(Some(higher));
        }

        let hold = (hold.as_millis().div_ceil(length.as_millis()) as u64).max(1);
        self.stay += 1;
        let review = hold.saturating_mul(self.stay.div_ceil(hold).next_power_of_two());
        // Only the last half hold counts, so that one short burst does not double the stay.
        if review - self.stay < hold.div_ceil(2) {
            let needed = if window.is_pressed(rung, ladder) {
                Some(rung)
            } else {
                window.rung_needed(ladder)
            };
            self.needed = self.needed.max(needed);
        }
        if self.stay == review {
            match self.needed.take() {
                lower if lower < self.rung => self.shift(lower),
                _ => {}
            }
        }
    }

    fn shift(&mut self, rung: Option<usize>) {
        (self.rung, self.stay, self.needed) = (rung, 0, None);
    }
}

impl Window {
    fn backlog(&self) -> u64 {
        self.waiting / self.ticks
    }

    fn is_pressed(&self, rung: usize, ladder: &Ladder) -> bool {
        match rung {
            // A serial client never leaves work waiting, yet it needs shorter ticks.
            0 => self.busy_ticks * 2 > self.ticks,
            _ => self.backlog() * 4 >= u64::from(ladder.gears[rung].batch) * 3,
        }
    }

    fn rung_to_rise_to(&self, rung: usize, ladder: &Ladder) -> Option<usize> {
        // A fast disk has slow moments too, above all while its files grow.
        let late = self.slow_ticks * 16 >= self.ticks * 15;
        let highest =
            if late { (rung + 1).clamp(ladder.full_speed, RUNGS - 1) } else { ladder.full_speed };
        let clears = |higher: &usize| u64::from(ladder.gears[*higher].batch) * 3 >= self.backlog();
        (self.is_pressed(rung, ladder) && rung < highest)
            .then(|| (rung + 1..highest).find(clears).unwrap_or(highest))
    }

    /// The lowest rung that would have carried this window with room to spare.
    fn rung_needed(&self, ladder: &Ladder) -> Option<usize> {
        let suffices = |rung: &usize| {
            let (ticks, batch) = (ladder.ticks_per_window(*rung), ladder.gears[*rung].batch);
            self.carried * 4 <= ticks * u64::from(batch) * 3
                && (*rung > 0 || self.busy_ticks * 2 <= ticks)
        };
        self.active.then(|| (0..RUNGS).find(suffices).unwrap_or(RUNGS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOLD: Duration = Duration::from_secs(2);
    const LADDER: [Gear; RUNGS] = Ladder::DISK.gears;
    const FULL_SPEED: usize = Ladder::DISK.full_speed;

    type Shifts = Vec<(Duration, Option<Gear>)>;

    fn shifts(stall: u32, demand: impl Fn(Duration) -> u64) -> Shifts {
        shifts_on(Ladder::DISK, stall, demand)
    }

    /// Runs until asleep, with `demand` slots wanted at each tick. Returns when each shift came.
    fn shifts_on(ladder: Ladder, stall: u32, demand: impl Fn(Duration) -> u64) -> Shifts {
        let mut gearbox = Gearbox::new(Pace::Adaptive { hold: HOLD }, ladder);
        let (mut now, mut shifts) = (Duration::ZERO, Vec::new());
        gearbox.wake(now);
        while let Some(gear) = gearbox.gear() {
            now += gear.tick * stall;
            let carried = demand(now).min(gear.batch.into());
            let load = Load {
                active: carried > 0,
                carried,
                waiting: demand(now) - carried,
                sync_bound: stall > 1,
            };
            gearbox.after_tick(now, load);
            if gearbox.gear() != Some(gear) {
                shifts.push((now, gearbox.gear()));
            }
        }
        shifts
    }

    fn in_windows(time: Duration) -> u128 {
        time.as_micros() / Ladder::DISK.window().as_micros()
    }

    #[test]
    fn a_serial_client_gets_short_ticks_and_the_stay_is_a_doubled_hold() {
        for (busy_for, holds) in [(1, 1), (2, 2), (3, 2), (5, 4), (7, 4), (9, 8)] {
            let busy = |now| u64::from(now < Duration::from_secs(busy_for));
            let shifts = shifts(1, busy).into_iter().map(|(at, gear)| (in_windows(at), gear));
            let expected = [(1, Some(LADDER[1])), (1 + in_windows(HOLD * holds), None)];
            assert_eq!(shifts.collect::<Vec<_>>(), expected, "busy for {busy_for} s");
        }
    }

    #[test]
    fn a_large_burst_goes_straight_to_full_speed_and_further_only_on_a_slow_store() {
        let gears = |stall| {
            let burst = |now| if now < Duration::from_secs(4) { 5000 } else { 0 };
            shifts(stall, burst).into_iter().filter_map(|(_, gear)| gear).collect::<Vec<_>>()
        };
        assert_eq!(gears(1), [LADDER[FULL_SPEED]]);
        assert_eq!(gears(3), LADDER[FULL_SPEED..]);
    }

    #[test]
    fn a_stalling_store_gets_no_decision_per_tick() {
        let stalled = LADDER[0].tick * 100;
        let first = shifts(100, |now| u64::from(now < stalled * 20))[0].0;
        assert_eq!(first, stalled * 12);
    }

    #[test]
    fn a_distant_store_gets_windows_of_several_ticks_and_the_same_top_batch() {
        for trip in [0, 10, 400].map(Duration::from_millis) {
            for ladder in [Ladder::redis(trip), Ladder::s3(trip)] {
                assert_eq!(ladder.top().batch, Ladder::DISK.top().batch);
                assert!(ladder.gears.iter().all(|gear| gear.tick > 2 * trip));
                let burst = |now| if now < 3 * ladder.window() { 5000 } else { 0 };
                let shifts = shifts_on(ladder, 1, burst);
                assert!(shifts[0].0 >= 4 * ladder.gears[0].tick);
                let gears: Vec<_> = shifts.into_iter().map(|(_, gear)| gear).collect();
                assert_eq!(gears[0], Some(ladder.gears[ladder.full_speed]));
                assert_eq!(gears.last(), Some(&None));
            }
        }
    }
}

//! The gears that suit each kind of store.
//!
//! # Leaks
//! Nothing: a ladder follows from the kind of store and its round-trip time, which the store knows.

use std::time::Duration;

use crate::Gear;

pub(crate) const RUNGS: usize = 8;
/// The batch of every ladder's top gear, so that the ORAM's geometry does not depend on the store.
const TOP_BATCH: u32 = 256;
const SHORTEST_WINDOW: Duration = Duration::from_millis(250);

/// The gears of an adaptive pace. The first is cheap to stay in. The others tick about as fast as
/// the store allows, with growing batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ladder {
    pub(crate) gears: [Gear; RUNGS],
    /// The gears above this one make every statement wait longer, and help only when the store
    /// makes ticks late, so they are kept for that.
    pub(crate) full_speed: usize,
    pub round_trip: Duration,
}

impl Ladder {
    /// Ticks take as long as syncing a record and the anchor, until the accesses themselves take
    /// longer than that. Full speed keeps a core busy.
    pub const DISK: Ladder = Ladder {
        gears: [
            Gear::micros(10_000, 4),
            Gear::micros(700, 4),
            Gear::micros(700, 10),
            Gear::micros(700, 18),
            Gear::micros(700, 32),
            Gear::micros(900, 48),
            Gear::micros(1800, 128),
            Gear::micros(3200, TOP_BATCH),
        ],
        full_speed: 5,
        round_trip: Duration::ZERO,
    };

    /// Requests are cheap and round trips are not, so batches grow as far as they can.
    pub fn redis(round_trip: Duration) -> Ladder {
        let gears = [
            Gear::micros(20_000, 4),
            Gear::micros(1000, 4),
            Gear::micros(1200, 12),
            Gear::micros(1600, 24),
            Gear::micros(2200, 48),
            Gear::micros(3000, 80),
            Gear::micros(4400, 128),
            Gear::micros(8000, TOP_BATCH),
        ];
        Ladder::distant(gears, RUNGS - 1, round_trip)
    }

    /// Every request is paid for, so the first gear makes few and batches grow by small steps.
    pub fn s3(round_trip: Duration) -> Ladder {
        let gears = [
            Gear::micros(250_000, 2),
            Gear::micros(8000, 2),
            Gear::micros(10_000, 6),
            Gear::micros(14_000, 16),
            Gear::micros(20_000, 32),
            Gear::micros(32_000, 64),
            Gear::micros(56_000, 128),
            Gear::micros(100_000, TOP_BATCH),
        ];
        Ladder::distant(gears, RUNGS - 2, round_trip)
    }

    /// Adds a round trip for the record and one for the paths. The top gear's second eviction
    /// takes a third, and the first gear rests for as long as it waits.
    fn distant(mut gears: [Gear; RUNGS], full_speed: usize, round_trip: Duration) -> Ladder {
        for (gear, trips) in gears.iter_mut().zip([4, 2, 2, 2, 2, 2, 2, 3]) {
            gear.tick += trips * round_trip;
        }
        Ladder { gears, full_speed, round_trip }
    }

    pub(crate) fn top(&self) -> Gear {
        self.gears[RUNGS - 1]
    }

    /// The time between decisions. It holds several ticks of any gear.
    pub(crate) fn window(&self) -> Duration {
        SHORTEST_WINDOW.max(4 * self.gears[0].tick.max(self.top().tick))
    }

    pub(crate) fn ticks_per_window(&self, rung: usize) -> u64 {
        (self.window().as_micros() / self.gears[rung].tick.as_micros()) as u64
    }
}

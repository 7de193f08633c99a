//! A machine's clocks, which drift from the simulation's own, and of which the wall clock also jumps.

use std::time::Duration;

use parking_lot::Mutex;
use stipple_host::Clock;
use tokio::time::Instant;

/// Leases are safe while no clock runs a third faster than another.
const DRIFT_PERCENT_MAX: u32 = 14;
/// Retry records are kept for 30 minutes by the leaders' wall clocks, so those must differ by less.
const JUMP_MAX: Duration = Duration::from_secs(10 * 60);
const EPOCH: Duration = Duration::from_secs(1_800_000_000);

pub struct SkewedClock(Mutex<Skew>);

struct Skew {
    /// When the rate last changed, and what the clock read then.
    since: Instant,
    reading: Duration,
    rate_percent: u32,
    wall_offset: Duration,
}

impl SkewedClock {
    pub fn new() -> SkewedClock {
        let skew = Skew { since: Instant::now(), reading: Duration::ZERO, rate_percent: 100, wall_offset: EPOCH };
        SkewedClock(skew.into())
    }

    pub fn jump(&self) {
        self.0.lock().wall_offset = EPOCH - JUMP_MAX + JUMP_MAX.mul_f64(2.0 * fastrand::f64());
    }

    pub fn drift(&self) {
        let reading = self.monotonic();
        let rate_percent = if fastrand::bool() { 100 + DRIFT_PERCENT_MAX } else { 100 - DRIFT_PERCENT_MAX };
        let skew = &mut *self.0.lock();
        *skew = Skew { since: Instant::now(), reading, rate_percent, ..*skew };
    }
}

impl Clock for SkewedClock {
    fn monotonic(&self) -> Duration {
        let skew = self.0.lock();
        skew.reading + skew.since.elapsed() * skew.rate_percent / 100
    }

    fn wall(&self) -> Duration {
        self.monotonic() + self.0.lock().wall_offset
    }
}

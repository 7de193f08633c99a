//! Draws from the thread's generator, which each run seeds.

use std::ops::Range;
use std::time::Duration;

pub fn percent(chance: u8) -> bool {
    fastrand::u8(..100) < chance
}

pub fn pick<T: Clone>(choices: &[T]) -> T {
    choices[fastrand::usize(..choices.len())].clone()
}

/// Whole milliseconds, which is all that tokio's timers can tell apart.
pub fn up_to(most: Duration) -> Duration {
    Duration::from_millis(fastrand::u64(..=most.as_millis() as u64))
}

pub async fn pause(millis: Range<u64>) {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(millis))).await;
}

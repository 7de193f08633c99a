//! Whether a router is worth sending requests to. Anyone may ask, so an answer is reused for a while.
//!
//! A shard without a leader does not count. It would make every router unready at once, and cut off the other shards.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::Router;

/// Long enough for an election.
const PATIENCE: Duration = Duration::from_secs(2);
const ANSWER_AGE_MAX: Duration = Duration::from_millis(500);

/// The last answer, and when it came.
#[derive(Default)]
pub struct Readiness(Mutex<Option<(bool, Instant)>>);

impl Router {
    /// True if it is not stopping, knows the accounts, and reaches the config server's leader.
    pub async fn is_ready(&self) -> bool {
        let knows_accounts = !self.needs_login() || self.access.directory.confirmed().is_ok();
        knows_accounts && !self.traffic.is_draining() && self.is_in_touch().await
    }

    async fn is_in_touch(&self) -> bool {
        let mut last = self.readiness.0.lock().await;
        if let Some((answer, _)) = last.filter(|(_, came)| came.elapsed() < ANSWER_AGE_MAX) {
            return answer;
        }
        let answer = matches!(timeout(PATIENCE, self.cluster.members()).await, Ok(Ok(_)));
        *last = Some((answer, Instant::now()));
        answer
    }
}

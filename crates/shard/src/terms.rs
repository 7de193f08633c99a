//! Whether this replica may serve a read on the terms that the router has set, and the wait until it may.
//!
//! A follower's tables are the leader's as of some earlier entry, so under the ownership that the router assumed they
//! hold exactly that ownership's rows. That is not so of a [handover](crate::handover), whose staged rows or freeze it
//! may still lack. So a follower that is behind the router's ownership catches up first.

use std::time::Duration;

use stipple_document::bail;
use stipple_proto::{ReadTerms, ReplicaRole};
use stipple_replica::INQUIRY_PERIOD;
use tokio::time::timeout;

use crate::Shard;
use crate::error::Result;

impl Shard {
    /// Returns a time up to which every entry is applied.
    pub(crate) async fn meet(&self, terms: Option<ReadTerms>, collection: u64, ownership_version: u64) -> Result<u64> {
        match terms {
            None => _ = self.group.read_barrier().await?,
            Some(terms) => Box::pin(self.meet_given(terms, collection, ownership_version)).await?,
        }
        Ok(self.machine.state().applied_time_micros)
    }

    async fn meet_given(&self, terms: ReadTerms, collection: u64, ownership_version: u64) -> Result<()> {
        let wait = Duration::from_millis(terms.wait_millis.into());
        match (terms.role(), self.group.leadership()) {
            (ReplicaRole::Leader, Err(error)) => return Err(error.into()),
            (ReplicaRole::Follower, Ok(_)) => bail!(FailedToSatisfyReadPreference, "is the primary"),
            (_, Ok(_)) => {
                if terms.is_causal {
                    self.catch_up_within(wait).await?;
                }
                return Ok(self.group.read_barrier().await.map(drop)?);
            }
            (_, Err(_)) => {}
        }
        if self.group.is_damaged() {
            bail!(FailedToSatisfyReadPreference, "is damaged");
        }
        let Some(staleness) = self.group.staleness() else {
            bail!(FailedToSatisfyReadPreference, "has not caught up since it started")
        };
        let must_catch_up = terms.is_causal || self.is_behind(collection, ownership_version);
        let is_too_stale = terms.staleness_max_seconds.is_some_and(|most| staleness > Duration::from_secs(most));
        // A replica that is cut off would otherwise cost every read the whole wait.
        if is_too_stale || must_catch_up && staleness > wait + 2 * INQUIRY_PERIOD {
            bail!(FailedToSatisfyReadPreference, "may be {} s behind", staleness.as_secs());
        }
        if must_catch_up { self.catch_up_within(wait).await } else { Ok(()) }
    }

    fn is_behind(&self, collection: u64, ownership_version: u64) -> bool {
        let state = self.machine.state();
        match state.collections.get(&collection) {
            Some(found) => found.standing.ownership_version < ownership_version,
            None => !state.dropped.contains(&collection),
        }
    }

    async fn catch_up_within(&self, wait: Duration) -> Result<()> {
        match timeout(wait, self.group.catch_up()).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) => bail!(FailedToSatisfyReadPreference, "must catch up, and reaches no primary"),
            Err(_) => bail!(FailedToSatisfyReadPreference, "did not catch up within {wait:?}"),
        }
    }
}

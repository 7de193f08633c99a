//! Follows the loads that `presplit` announced, until their documents have come or they have stalled.

use std::time::Duration;

use super::usages::Counters;
use crate::catalog::Collection;
use crate::error::Result;
use crate::format::{Change, Expect};
use crate::leader::Leader;

/// Loads that bring fewer documents than this in so long a time have ended short, whatever else is being written.
const PROGRESS_DOCUMENTS_MIN: u64 = 10_000;
const STALL_TIME_MAX: Duration = Duration::from_secs(60);

/// The last time that a load was announced or made progress.
#[derive(Default)]
pub struct Progress {
    expected_documents: u64,
    documents: u64,
    time: Duration,
}

impl Leader {
    /// About how many bytes the collection will hold in the end, if a load is running.
    pub(super) async fn final_bytes(
        &self,
        collection: &Collection,
        usages: &Counters,
        progress: &mut Progress,
    ) -> Result<Option<u64>> {
        let (expected_documents, time) = (collection.record.expected_documents, self.server.host.clock.monotonic());
        let documents: u64 = usages.values().map(|usage| usage.documents).sum();
        if expected_documents != progress.expected_documents || documents >= progress.documents + PROGRESS_DOCUMENTS_MIN
        {
            *progress = Progress { expected_documents, documents, time };
        }
        if expected_documents == 0 {
            return Ok(None);
        }
        if documents >= expected_documents || time - progress.time > STALL_TIME_MAX {
            let end = Expect { collection: collection.id(), documents: 0, documents_before: Some(expected_documents) };
            return self.commit(Change::Expect(end)).await.map(|()| None);
        }
        let bytes: u64 = usages.values().map(|usage| usage.bson_bytes).sum();
        // The bound leaves room for sums and shares of it.
        let final_bytes = u128::from(bytes) * u128::from(expected_documents) / u128::from(documents.max(1));
        Ok(Some(final_bytes.min(1 << 56) as u64))
    }
}

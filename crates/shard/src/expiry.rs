//! TTL indexes. Once a second the leader looks for expired documents, and deletes them as a client would, so the
//! deletes go through the log, follow a migration, and spare a document that a write has just renewed.

use std::sync::Arc;
use std::time::Duration;

use stipple_document::{Doc, DocBuf, IndexSpec, ValueBuf, Writer};
use stipple_proto::{RetryId, WriteRequest, WriteStatement};
use stipple_query::{Filter, Scope, scan};
use stipple_store::Table;
use tokio::time::sleep;

use crate::Shard;
use crate::error::{Failure, Result};
use crate::standing::Standing;

const EXPIRY_PERIOD: Duration = Duration::from_secs(1);

impl Shard {
    pub(crate) async fn keep_expiring(self: Arc<Self>) {
        let mut retry = None;
        loop {
            sleep(EXPIRY_PERIOD).await;
            for id in self.expiring_collections() {
                match self.expire(id, &mut retry).await {
                    // The keys are migrating or the leader has changed, and the next round sees to what is left.
                    Ok(()) | Err(Failure::Call(_)) => {}
                    Err(failure) => self.report("deleting expired documents", failure),
                }
            }
        }
    }

    fn expiring_collections(&self) -> Vec<u64> {
        if self.group.leadership().is_err() {
            return Vec::new();
        }
        let expires = |table: &Table| {
            table.documents() > 0 && table.layout().indexes().iter().any(|index| index.expiry_seconds.is_some())
        };
        self.machine
            .state()
            .collections
            .iter()
            .filter(|(_, found)| expires(&found.table) && !found.standing.definition.is_hidden)
            .map(|(&id, _)| id)
            .collect()
    }

    /// `retry` names the latest delete. All of a replica's share one session, so they keep one record in a collection.
    async fn expire(&self, collection: u64, retry: &mut Option<RetryId>) -> Result<()> {
        let Some(standing) = self.machine.standing(collection) else { return Ok(()) };
        for filter in self.filters_with_matches(&standing)? {
            let new = || RetryId { session: self.host.random().to_le_bytes().to_vec().into(), txn_number: 0 };
            let retry = retry.get_or_insert_with(new);
            retry.txn_number += 1;
            let statement = WriteStatement { filter: filter.into_bytes().into(), multi: true, ..Default::default() };
            let request = WriteRequest {
                collection,
                ownership_version: standing.ownership_version,
                retry: Some(retry.clone()),
                statements: vec![statement],
                ..WriteRequest::default()
            };
            if let Some(error) = self.write(&request).await?.outcomes.pop().and_then(|outcome| outcome.error) {
                tracing::warn!(shard = self.group.id(), "deleting expired documents failed: {}", error.message);
            }
        }
        Ok(())
    }

    /// A round that finds nothing writes nothing.
    fn filters_with_matches(&self, standing: &Standing) -> Result<Vec<DocBuf>> {
        let (_, table) = self.pin(standing.definition.id, standing.ownership_version)?;
        let (now_milliseconds, mut filters) = (self.host.clock.wall().as_millis() as i64, Vec::new());
        for filter in table.layout().indexes().iter().filter_map(|index| expired(index, now_milliseconds)) {
            if scan::count(&table, &Filter::parse(filter.as_doc(), &Scope::EMPTY)?, &self.host.workers)? > 0 {
                filters.push(filter);
            }
        }
        Ok(filters)
    }
}

/// The filter of the documents that have outlived a TTL index. As in MongoDB, a hashed or geo one expires nothing.
fn expired(index: &IndexSpec, now_milliseconds: i64) -> Option<DocBuf> {
    let field = index.fields.first().filter(|field| field.form.is_ordered())?;
    let latest = ValueBuf::date(now_milliseconds - index.expiry_seconds? * 1000);
    let mut filter = Writer::new();
    filter.open_doc(field.path.as_str()).put("$lte", latest).close();
    filter.open_array("$and").push(index.partial_filter().unwrap_or(Doc::EMPTY)).close();
    Some(filter.finish())
}

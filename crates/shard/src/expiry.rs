//! TTL indexes, and the expiry of a time series. Once a second the leader looks for expired documents, and deletes them
//! as a client would, so the deletes go through the log, follow a migration, and spare a document that a write has just
//! renewed.

use std::sync::Arc;
use std::time::Duration;

use stipple_document::{Doc, DocBuf, Path, ValueBuf, Writer};
use stipple_proto::{RetryId, WriteRequest, WriteStatement};
use stipple_query::{Filter, Scope, scan};
use stipple_store::Layout;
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
        self.machine
            .state()
            .collections
            .iter()
            .filter(|(_, found)| found.table.documents() > 0 && !found.standing.definition.is_hidden)
            .filter(|(_, found)| lifetimes(&found.standing, found.table.layout()).next().is_some())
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
        for filter in lifetimes(standing, table.layout()).map(|lifetime| lifetime.expired(now_milliseconds)) {
            if scan::count(&table, &Filter::parse(filter.as_doc(), &Scope::EMPTY)?, &self.host.workers)? > 0 {
                filters.push(filter);
            }
        }
        Ok(filters)
    }
}

/// How long after the date at a path some documents are kept.
struct Lifetime<'a> {
    path: &'a Path,
    seconds: i64,
    among: Option<Doc<'a>>,
}

/// As in MongoDB, a hashed or geo index expires nothing.
fn lifetimes<'a>(standing: &Standing, layout: &'a Layout) -> impl Iterator<Item = Lifetime<'a>> {
    let of_indexes = layout.indexes().iter().filter_map(|index| {
        let field = index.fields.first().filter(|field| field.form.is_ordered())?;
        Some(Lifetime { path: &field.path, seconds: index.expiry_seconds?, among: index.partial_filter() })
    });
    let of_series = layout.series().and_then(|series| {
        let seconds = Doc::optional(&standing.definition.options)?.get("expireAfterSeconds")?.to_i64()?;
        Some(Lifetime { path: &series.time, seconds, among: None })
    });
    of_indexes.chain(of_series)
}

impl Lifetime<'_> {
    /// The filter of the documents that have outlived it.
    fn expired(&self, now_milliseconds: i64) -> DocBuf {
        let mut filter = Writer::new();
        filter.open_doc(self.path.as_str()).put("$lte", ValueBuf::date(now_milliseconds - self.seconds * 1000)).close();
        filter.open_array("$and").push(self.among.unwrap_or(Doc::EMPTY)).close();
        filter.finish()
    }
}

//! Reads. Each runs on one pinned table, which holds exactly the rows of the ownership that the router assumed. It also
//! holds every write acknowledged before the read arrived, unless the read's [terms](crate::terms) ask for less.

use std::sync::Arc;

use stipple_document::Doc;
use stipple_mapreduce::Job;
use stipple_proto::{CursorBatch, Explanation, MapReduceRequest, ReadRequest};
use stipple_query::{Filter, Past, Query};
use stipple_store::Table;

use crate::Shard;
use crate::cursors::Source;
use crate::error::{Result, STALE};
use crate::standing::{Standing, keys_of};

impl Shard {
    pub(crate) async fn read(&self, request: ReadRequest) -> Result<CursorBatch> {
        let query = Query::parse(Doc::trusted(&request.spec))?;
        let time_micros = self.meet(request.terms, request.collection, request.ownership_version).await?;
        let table = match Past::of(Doc::trusted(&request.spec)) {
            Some(past) => Box::pin(self.past(&request, past)).await?,
            None => {
                self.view(request.collection, request.ownership_version, request.has_fresh_routes, query.filter())
                    .await?
            }
        };
        let table = self.sieved(table, query.filter());
        if request.explanation() != Explanation::None {
            let is_run = request.explanation() == Explanation::Execution;
            let documents = query.explain(&table, request.partial, is_run, &self.host)?.into_bytes().into();
            return Ok(CursorBatch { documents, node: self.network.node(), time_micros, ..CursorBatch::default() });
        }
        let batch = if request.joins {
            let (cursor, coverage) = query.open_join(table, request.partial, &self.host)?;
            let (documents, id) = (coverage.into_bytes().into(), self.cursor_id());
            self.park(Source::Query(cursor), CursorBatch { documents, cursor: id, ..CursorBatch::default() })?
        } else {
            let source = Source::Query(query.open(table, request.partial, &self.host)?);
            self.first_batch(source, request.documents_max, request.bytes_max)?
        };
        if batch.cursor != 0 {
            self.cursors.lock().set_idle_max(batch.cursor, stipple_query::cursor_idle_max(Doc::trusted(&request.spec)));
        }
        Ok(CursorBatch { time_micros, ..batch })
    }

    pub(crate) async fn map_reduce(&self, request: MapReduceRequest) -> Result<CursorBatch> {
        let time_micros = self.meet(request.terms, request.collection, request.ownership_version).await?;
        let job = Job::parse(Doc::trusted(&request.command))?;
        let table =
            self.view(request.collection, request.ownership_version, request.has_fresh_routes, job.filter()).await?;
        Ok(CursorBatch { time_micros, ..self.first_batch(Source::Spool(job.run(table, &self.host)?), 0, 0)? })
    }

    /// A table on which to evaluate the filter. The replica must have [met](Shard::meet) the read's terms.
    ///
    /// Once a donor may have proposed commit, the recipient may be taking writes to the frozen keys. Fresh routes show
    /// that it took none before the client asked, so the frozen rows were the newest at some moment of the read.
    pub(crate) async fn view(
        &self,
        collection: u64,
        ownership_version: u64,
        has_fresh_routes: bool,
        filter: &Filter,
    ) -> Result<Arc<Table>> {
        let handover = self.machine.state().collections.get(&collection).and_then(|found| found.handover.clone());
        if let Some(handover) = handover.filter(|handover| handover.ownership_version == ownership_version) {
            return Ok(Box::pin(handover.outcome(&self.host.workers)).await?);
        }
        let (standing, table) = self.pin(collection, ownership_version)?;
        let is_barred = !has_fresh_routes
            && standing.freezes(|| keys_of(filter, table.layout()))
            && self.may_have_handed_over(&standing);
        if is_barred { Err(STALE) } else { Ok(table) }
    }

    /// The table without the blob files that the filter plainly rules out, if it has many.
    #[inline]
    fn sieved(&self, table: Arc<Table>, filter: &Filter) -> Arc<Table> {
        if !table.has_many_blob_files() {
            return table;
        }
        let view = filter.equalities().find_map(|(path, value)| table.sieved(path, &[value], &self.host.workers));
        view.map_or(table, Arc::new)
    }

    /// The applied standing and table, if the ownership is the one that the router assumed.
    pub(crate) fn pin(&self, collection: u64, ownership_version: u64) -> Result<(Arc<Standing>, Arc<Table>)> {
        match self.machine.state().collections.get(&collection) {
            Some(found) if found.standing.ownership_version == ownership_version => {
                found.table.usable()?;
                Ok((found.standing.clone(), found.table.clone()))
            }
            _ => Err(STALE),
        }
    }
}

//! How much a shard holds: exactly for `collStats`, and roughly for the config server's splits and balancing.

use bytes::Bytes;
use stipple_document::KeyRange;
use stipple_proto::{
    CollectionUsage, GrowthRequest, GrowthResponse, IndexBytes, StatsRequest, StatsResponse, SurveyPiece,
    SurveyRequest, SurveyResponse, TierSizes, UsageRequest, UsageResponse,
};
use stipple_query::Filter;
use stipple_store::{Piece, SurveyPlan, TierStats};

use crate::Shard;
use crate::error::{Result, STALE};
use crate::spans::range_from_wire;

impl Shard {
    pub(crate) async fn stats(&self, request: StatsRequest) -> Result<StatsResponse> {
        let StatsRequest { collection, ownership_version, has_fresh_routes, verifies } = request;
        self.group.read_barrier().await?;
        let table = self.view(collection, ownership_version, has_fresh_routes, &Filter::ALL).await?;
        let keys = if verifies { Box::pin(self.verify(&table)).await? } else { Default::default() };
        let stats = table.stats();
        let tier = |TierStats { files, documents, bson_bytes, stored_bytes }| TierSizes {
            files,
            documents,
            bson_bytes,
            stored_bytes,
        };
        let state = self.machine.state();
        let journal = state.journals.table(collection);
        Ok(StatsResponse {
            journal_rows: journal.map_or(0, |journal| journal.documents()),
            journal_bytes: journal.map_or(0, |journal| journal.stats().stored_bytes),
            history_since_micros: state.collections.get(&collection).map_or(0, |found| found.history_since_micros),
            node: self.network.node(),
            disk_bytes: self.host.space.total_bytes(),
            disk_free_bytes: self.host.space.free_bytes(),
            documents: stats.documents,
            bson_bytes: stats.bson_bytes,
            stored_bytes: stats.stored_bytes,
            tiers: table.tiers().map(tier).into(),
            indexes: stats
                .index_bytes
                .into_iter()
                .map(|(name, bytes)| IndexBytes { keys: keys.get(&name).copied().unwrap_or(0), name, bytes })
                .collect(),
        })
    }

    pub(crate) async fn usage(&self, request: UsageRequest) -> Result<UsageResponse> {
        self.group.read_barrier().await?;
        let (short_nodes, readers) = (self.short_nodes(), self.readers() as u32 + u32::from(self.is_streaming()));
        let state = self.machine.state();
        let mut collections = Vec::new();
        if let Some(index) = request.changed_after.filter(|index| *index < state.applied_index) {
            let asked = state.collections.range(request.collection.map_or(0..=u64::MAX, |id| id..=id));
            collections.extend(asked.filter(|(_, found)| found.changed_index > index).map(|(&collection, found)| {
                CollectionUsage {
                    collection,
                    ownership_version: found.standing.ownership_version,
                    documents: found.table.documents(),
                    bson_bytes: found.table.bson_bytes(),
                    written_bytes: found.written_bytes,
                }
            }));
        }
        Ok(UsageResponse { collections, short_nodes, readers, applied_index: state.applied_index })
    }

    pub(crate) async fn growth(&self, request: GrowthRequest) -> Result<GrowthResponse> {
        self.group.read_barrier().await?;
        let machine = self.machine.clone();
        let take = move || {
            let (keys, written_bytes) = machine.take_growth(&request).ok_or(STALE)?;
            Ok(GrowthResponse { ranges: keys.to_wire(), written_bytes })
        };
        self.host.workers.blocking(take).await
    }

    pub(crate) async fn survey(&self, request: SurveyRequest) -> Result<SurveyResponse> {
        self.group.read_barrier().await?;
        let SurveyRequest { collection, chunks, chunk_bytes_max, grain_bytes, pieces_max } = request;
        let table = self.machine.state().collections.get(&collection).ok_or(STALE)?.table.clone();
        let plan = SurveyPlan { chunk_bytes: chunk_bytes_max, grain_bytes, pieces_max: pieces_max as usize };
        let survey = move || {
            let survey = table.survey(&chunks.iter().map(range_from_wire).collect::<Vec<KeyRange>>(), plan)?;
            let piece = |it: &Piece| SurveyPiece { start: Bytes::copy_from_slice(&it.start), bson_bytes: it.bytes };
            let rest = survey.rest.map(|rest| Bytes::copy_from_slice(&rest));
            Ok(SurveyResponse { pieces: survey.pieces.iter().map(piece).collect(), rest })
        };
        self.host.workers.bulk_blocking(survey).await
    }
}

//! How much a shard holds: exactly for `collStats`, and roughly for the config server's splits and balancing.

use bytes::Bytes;
use stipple_document::{Key, KeyRange};
use stipple_proto::{
    CollectionUsage, IndexBytes, StatsRequest, StatsResponse, SurveyPiece, SurveyRequest, SurveyResponse, UsageResponse,
};
use stipple_query::Filter;

use crate::Shard;
use crate::error::{Result, STALE};
use crate::spans::range_from_wire;

impl Shard {
    pub(crate) async fn stats(&self, request: StatsRequest) -> Result<StatsResponse> {
        let stats = self.view(request.collection, request.ownership_version, &Filter::ALL).await?.stats();
        Ok(StatsResponse {
            documents: stats.documents,
            bson_bytes: stats.bson_bytes,
            stored_bytes: stats.stored_bytes,
            indexes: stats.index_bytes.into_iter().map(|(name, bytes)| IndexBytes { name, bytes }).collect(),
        })
    }

    pub(crate) async fn usage(&self) -> Result<UsageResponse> {
        self.group.read_barrier().await?;
        let (short_nodes, readers) = (self.short_nodes(), self.readers() as u32);
        let state = self.machine.state();
        let collections = state.collections.iter().map(|(&collection, found)| CollectionUsage {
            collection,
            ownership_version: found.standing.ownership_version,
            documents: found.table.documents(),
            bson_bytes: found.table.bson_bytes(),
            written_bytes: found.written_bytes,
        });
        Ok(UsageResponse { collections: collections.collect(), short_nodes, readers })
    }

    pub(crate) async fn survey(&self, request: SurveyRequest) -> Result<SurveyResponse> {
        self.group.read_barrier().await?;
        let table = self.machine.state().collections.get(&request.collection).ok_or(STALE)?.table.clone();
        // The store surveys chunks that tile the keys, so the gaps become chunks too.
        let chunks: Vec<KeyRange> = request.chunks.iter().map(range_from_wire).collect();
        let mut starts = vec![Key::MIN];
        starts.extend(chunks.iter().flat_map(|chunk| [chunk.start.clone(), chunk.end.clone()]));
        starts.sort();
        starts.dedup();
        let bounds = starts.clone();
        let surveys = self.host.workers.blocking(move || table.survey(&bounds, request.chunk_bytes_max)).await?;

        let mut pieces = Vec::new();
        for chunk in &chunks {
            let survey = &surveys[starts.partition_point(|start| *start < chunk.start)];
            // Splits cut a chunk into nearly equal parts.
            let parts = survey.splits.len() as u64 + 1;
            for (part, start) in (0..).zip(std::iter::once(&chunk.start).chain(&survey.splits)) {
                let share = |total: u64| total / parts + u64::from(part < total % parts);
                let start = Bytes::copy_from_slice(start);
                pieces.push(SurveyPiece { start, documents: share(survey.documents), bson_bytes: share(survey.bytes) });
            }
        }
        Ok(SurveyResponse { pieces })
    }
}

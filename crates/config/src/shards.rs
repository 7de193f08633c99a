//! The config leader's calls to shards.

use std::time::Duration;

use bytes::Bytes;
use stipple_document::bail;
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{KeyRange, ShardRequest, SurveyPiece, SurveyRequest, UsageRequest, UsageResponse};
use stipple_rpc::GroupClient;

use crate::chunk_map::END;
use crate::error::{Error, Result};
use crate::leader::Leader;
use crate::{ShardId, Span};

/// How long to look for a shard's leader: several elections.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// Bounds the size of one survey's messages.
const SURVEY_CHUNKS_MAX: usize = 1 << 16;

impl Leader {
    pub async fn call(&self, shard: ShardId, kind: Kind, patience: Duration) -> Result<Answer> {
        let catalog = self.catalog()?;
        let Some(member) = catalog.shards().find(|member| member.id == shard) else {
            bail!(ShardNotFound, "shard {shard} has been removed");
        };
        let client = GroupClient::new(self.server.network.clone(), shard, member.nodes.clone());
        match client.call_within(ShardRequest { kind: Some(kind) }, patience).await {
            Ok(reply) => reply.response.kind.ok_or_else(unexpected),
            Err(stipple_rpc::Error::Unreachable(cause)) => {
                bail!(HostUnreachable, "{} cannot be reached: {cause}", member.name)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// For news that a shard no longer needs once it has been removed.
    pub async fn tell(&self, shard: ShardId, kind: Kind, patience: Duration) -> Result<()> {
        match self.call(shard, kind, patience).await {
            Err(_) if self.catalog()?.is_removed(shard) => Ok(()),
            answer => answer.map(drop),
        }
    }

    /// Gives up after `patience` even on a shard that shows signs of life.
    pub async fn usage(&self, shard: ShardId, patience: Duration) -> Option<UsageResponse> {
        match tokio::time::timeout(patience, self.call(shard, Kind::Usage(UsageRequest {}), patience)).await {
            Ok(Ok(Answer::Usage(usage))) => Some(usage),
            _ => None,
        }
    }

    /// Measures chunks on their owner, cutting those above `chunk_bytes_max` into pieces.
    pub async fn survey(
        &self,
        shard: ShardId,
        collection: u64,
        chunks: &[KeyRange],
        chunk_bytes_max: u64,
    ) -> Result<Vec<SurveyPiece>> {
        let mut pieces = Vec::new();
        for page in chunks.chunks(SURVEY_CHUNKS_MAX) {
            let request = SurveyRequest { collection, chunks: page.to_vec(), chunk_bytes_max };
            let Answer::Survey(survey) = self.call(shard, Kind::Survey(request), PATIENCE).await? else {
                return Err(unexpected());
            };
            pieces.extend(survey.pieces);
        }
        Ok(pieces)
    }
}

pub fn unexpected() -> Error {
    stipple_rpc::Error::internal("a shard answered with the wrong kind of response").into()
}

/// A span as shards take it, where an empty end stands for no bound.
pub fn wire_range(span: Span) -> KeyRange {
    let end = if span.end == END { &[] } else { span.end };
    KeyRange { start: Bytes::copy_from_slice(span.start), end: Bytes::copy_from_slice(end) }
}

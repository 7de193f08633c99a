//! The config leader's calls to shards.

use std::time::Duration;

use stipple_document::bail;
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{KeyRange, ShardRequest, SurveyRequest, SurveyResponse, UsageRequest, UsageResponse};
use stipple_rpc::GroupClient;

use crate::catalog::Collection;
use crate::error::{Error, Result};
use crate::leader::Leader;
use crate::{ShardId, Span};

/// How long to look for a shard's leader: several elections.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// A survey judges a full chunk by this many sampled keys, or by one for each `GRAIN_BYTES_MAX` if that makes more.
const CHUNK_GRAINS: u64 = 128;
const GRAIN_BYTES_MAX: u64 = 8 << 10;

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

    /// Asks how a shard is, and of none of its collections.
    pub async fn usage(&self, shard: ShardId, patience: Duration) -> Option<UsageResponse> {
        self.usage_of(shard, UsageRequest::default(), patience).await
    }

    /// Gives up after `patience` even on a shard that shows signs of life.
    pub async fn usage_of(&self, shard: ShardId, request: UsageRequest, patience: Duration) -> Option<UsageResponse> {
        match tokio::time::timeout(patience, self.call(shard, Kind::Usage(request), patience)).await {
            Ok(Ok(Answer::Usage(usage))) => Some(usage),
            _ => None,
        }
    }

    /// Measures one or more chunks on their one owner, cutting those above `chunk_bytes_max` into pieces.
    pub async fn survey(
        &self,
        collection: &Collection,
        chunks: &[Span<'_>],
        chunk_bytes_max: u64,
        pieces_max: usize,
    ) -> Result<SurveyResponse> {
        let request = SurveyRequest {
            collection: collection.id(),
            chunks: chunks.iter().copied().map(wire_range).collect(),
            chunk_bytes_max,
            grain_bytes: GRAIN_BYTES_MAX.min(collection.record.info.chunk_bytes_max / CHUNK_GRAINS),
            pieces_max: pieces_max as u32,
        };
        match self.call(chunks[0].shard, Kind::Survey(request), PATIENCE).await? {
            Answer::Survey(survey) => Ok(survey),
            _ => Err(unexpected()),
        }
    }
}

pub fn unexpected() -> Error {
    stipple_rpc::Error::internal("a shard answered with the wrong kind of response").into()
}

pub fn wire_range(span: Span) -> KeyRange {
    KeyRange::between(span.start, span.end)
}

/// The reverse of [`wire_range`].
pub fn span_of(range: &KeyRange, shard: ShardId) -> Span<'_> {
    let [start, end] = range.bounds();
    Span { start, end, shard }
}

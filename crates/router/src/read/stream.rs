//! One shard's answer to a read: its first batch, and the cursor that fetches the rest.

use bytes::Bytes;
use futures_util::future::Either;
use stipple_config::ShardId;
use stipple_document::{Code, Result};
use stipple_host::Host;
use stipple_proto::{CursorBatch, GetMoreRequest, KillCursorRequest, shard_request};
use stipple_rpc::NodeId;

use crate::cluster::{Collection, Setback, Shard, answer_of};
use crate::preference::Preference;
use crate::routing::Backoff;
use crate::{Router, cluster_time, selection};

/// Only one node holds a cursor, so this covers a dropped connection and no more.
const FETCH_ATTEMPTS_MAX: usize = 3;
/// A batch of this size stays in the processor's cache on its way to the reply, and its memory serves the next.
pub(super) const FETCH_BYTES_MAX: u32 = 1 << 20;

/// A shard's answer: its first batch, and the cursor that has the rest.
pub struct Stream {
    pub node: NodeId,
    pub first: Bytes,
    pub rest: Option<Box<ShardCursor>>,
}

pub struct ShardCursor {
    host: Host,
    shard: Shard,
    node: NodeId,
    /// Zero once nothing remains.
    id: u64,
    fetches: u64,
}

impl Stream {
    pub fn open<'a>(
        router: &'a Router,
        collection: &'a Collection,
        shard: ShardId,
        preference: &Preference,
        request: shard_request::Kind,
    ) -> impl Future<Output = Result<Stream, Setback>> + use<'a> {
        let shard = collection.shard(shard);
        let call = if preference.is_default() {
            Either::Left(shard.call(request))
        } else {
            let preference = preference.clone();
            Either::Right(Box::pin(async move { selection::call(router, shard, &preference, &request).await }))
        };
        async move {
            let CursorBatch { documents, cursor: id, node, time_micros, .. } =
                answer_of!(shard_response::Batch, call.await?)?;
            cluster_time::note_read(time_micros);
            let cursor = || ShardCursor { host: router.host.clone(), shard: shard.clone(), node, id, fetches: 0 };
            Ok(Stream { node, first: documents, rest: (id != 0).then(|| Box::new(cursor())) })
        }
    }
}

impl ShardCursor {
    pub fn is_done(&self) -> bool {
        self.id == 0
    }

    /// The loss of the cursor's node is `Stale`: a read that has handed out nothing can start again.
    pub async fn fetch(&mut self) -> Result<Bytes, Setback> {
        self.exchange(None).await
    }

    /// Sends features to a cursor that joins, or else fetches.
    pub async fn exchange(&mut self, features: Option<Bytes>) -> Result<Bytes, Setback> {
        self.fetches += 1;
        let (cursor, sequence) = (self.id, self.fetches);
        let more = GetMoreRequest { cursor, sequence, bytes_max: FETCH_BYTES_MAX, features };
        let mut backoff = Backoff::default();
        for _ in 0..FETCH_ATTEMPTS_MAX {
            match self.shard.call_node(self.node, shard_request::Kind::GetMore(more.clone())).await {
                Ok(response) => {
                    let batch = answer_of!(shard_response::Batch, response)?;
                    self.id = batch.cursor;
                    return Ok(batch.documents);
                }
                Err(stipple_rpc::Error::Failure { code, .. }) if Code(code) == Code::CursorNotFound => break,
                Err(error @ stipple_rpc::Error::Failure { .. }) => return Err(error.into()),
                Err(_) => backoff.pause().await,
            };
        }
        Err(Setback::Stale)
    }
}

impl Drop for ShardCursor {
    /// If this one attempt is lost, the shard ends the cursor when it has been idle for long enough.
    fn drop(&mut self) {
        if !self.is_done() && tokio::runtime::Handle::try_current().is_ok() {
            let kill = shard_request::Kind::KillCursor(KillCursorRequest { cursor: self.id });
            self.host.spawn(self.shard.call_node(self.node, kill));
        }
    }
}

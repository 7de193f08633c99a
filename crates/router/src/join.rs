//! The shards of a `$spatialJoin`, from when they pin their views until they have all the features.

use bytes::Bytes;
use futures_util::future::{BoxFuture, try_join_all};
use stipple_document::{Doc, Result};
use stipple_proto::ReadRequest;
use stipple_query::{Feed, Joining, Merger};
use stipple_rpc::NodeId;

use crate::Router;
use crate::cluster::Setback;
use crate::namespace::Namespace;
use crate::read::{Merge, Read, Stream};
use crate::routing::{Aim, Attempt, targets};

pub struct JoiningShards {
    streams: Vec<Stream>,
    merger: Merger,
    own_node: NodeId,
}

impl JoiningShards {
    /// Nothing if the query has no join that shards can run, or there is no such collection.
    pub async fn open(read: &Read, router: &Router, namespace: &Namespace) -> Result<Option<JoiningShards>> {
        let Some(after) = read.query.after_join() else { return Ok(None) };
        let streams = Aim::new(router, namespace, false).await?.persist(|attempt| ask(read, attempt)).await?;
        Ok(streams.map(|streams| JoiningShards {
            merger: after.merger(streams.len(), streams.len() > 1, &router.host),
            streams,
            own_node: router.cluster.node(),
        }))
    }

    /// Calls every shard at once, and keeps each answer in place of its last.
    async fn exchange(&mut self, features: Vec<Option<Bytes>>) -> Result<()> {
        let own_node = self.own_node;
        let calls = self.streams.iter_mut().zip(features).map(|(stream, features)| async move {
            // A call to this node runs when it is polled, so the others must leave first.
            if stream.node == own_node {
                tokio::task::yield_now().await;
            }
            stream.first = stream.rest.as_mut().ok_or(Setback::Stale)?.exchange(features).await?;
            stream.rest.take_if(|cursor| cursor.is_done());
            Ok(())
        });
        try_join_all(calls.collect::<Vec<_>>()).await.map(drop).map_err(Setback::into_error)
    }
}

async fn ask(read: &Read, attempt: Attempt<'_>) -> Result<Vec<Stream>, Setback> {
    let shards = targets(&attempt.collection.routes, read.query.filter());
    let request = ReadRequest { joins: true, partial: shards.len() > 1, ..ReadRequest::default() };
    try_join_all(shards.iter().map(|&shard| read.ask(&attempt, shard, request.clone())).collect::<Vec<_>>()).await
}

impl Joining for JoiningShards {
    fn coverage(&self) -> Vec<Doc<'_>> {
        self.streams.iter().map(|stream| Doc::trusted(&stream.first)).collect()
    }

    /// A shard with no features is called too, which keeps its cursor from going idle.
    fn supply(&mut self, features: Vec<Bytes>) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.exchange(features.into_iter().map(Some).collect()))
    }

    fn finish(mut self: Box<Self>) -> BoxFuture<'static, Result<Box<dyn Feed>>> {
        Box::pin(async move {
            self.exchange(vec![None; self.streams.len()]).await?;
            Ok(Merge::new(self.merger, self.streams.into_iter()) as Box<dyn Feed>)
        })
    }
}

//! Carries a collection's pending work to the shards. The caller holds the collection's turn.
//!
//! A crash at any point leaves the work in the catalog, and the next holder of the turn repeats the same calls:
//! - A repeated `Define` gets the same answer, refusals included, so every leader takes the same branch.
//! - A rollback is new work under a higher version, so a late copy of the refused definition cannot undo it.
//! - A dropped collection keeps its name until every shard has let go, and routes to a replacement are withheld until
//!   the replaced one is gone. So nobody uses a new collection while a stale router can still reach the old one.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::future::join_all;
use stipple_document::{Error as Refusal, bail};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{
    ChunkStart, CollectionDefinition, DefineRequest, DefineResponse, DropRequest, KeyRange, ShardOwnership,
};

use crate::ShardId;
use crate::catalog::Collection;
use crate::error::Result;
use crate::format::{Begin, Change, Define, Receipt, Work};
use crate::leader::{Leader, Turn};
use crate::shards::{PATIENCE, unexpected};

impl Leader {
    /// Begins work and finishes it. A shard's refusal is returned as an error, after the rollback.
    pub async fn perform(&self, id: u64, work: Work, receipt: Option<Receipt>) -> Result<()> {
        self.attempt(id, work, receipt).await?.map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// [`Leader::perform`], for a caller that passes on the details of a refusal.
    pub async fn attempt(&self, id: u64, work: Work, receipt: Option<Receipt>) -> Result<Option<Refusal>> {
        self.commit_once(Change::Begin(Begin { collection: id, work: Some(work) }), receipt).await?;
        self.finish(id).await
    }

    /// Leaves the collection with no pending work. Returns the reason if a definition had to be rolled back.
    pub async fn finish(&self, id: u64) -> Result<Option<Refusal>> {
        let collection = self.collection(id)?;
        let refusal = match &collection.record.work {
            None => return Ok(None),
            Some(Work::Migrate(migration)) => {
                // Whoever drove this migration would still hold the turn, so it was an earlier leader.
                self.conclude(id, migration, self.show(&collection, migration)?).await?;
                return Ok(None);
            }
            Some(_) if self.server.dropped.lock().contains(&id) => None,
            Some(_) => self.push(id).await?,
        };
        self.commit(Change::Finish(id)).await?;
        self.server.dropped.lock().remove(&id);
        Ok(refusal)
    }

    /// Finishes a creation, whose last entry changes no routes, without making the client wait for it.
    pub async fn finish_behind(&self, id: u64, turn: Turn) -> Result<()> {
        if self.collection(id)?.record.work.is_some() {
            self.push(id).await?;
            let leader = self.clone();
            self.spawn(async move {
                let _turn = turn;
                leader.commit(Change::Finish(id)).await
            });
        }
        Ok(())
    }

    /// Drops a collection on the shards. The last entry is left to the next round or turn, so that a series of drops
    /// shares one sync for theirs.
    pub async fn drop_lazily(&self, id: u64) -> Result<()> {
        self.commit(Change::Begin(Begin { collection: id, work: Some(Work::Drop(())) })).await?;
        self.push(id).await?;
        self.server.dropped.lock().insert(id);
        Ok(())
    }

    /// Returns once the shards have done their part.
    async fn push(&self, id: u64) -> Result<Option<Refusal>> {
        let mut refusal = None;
        loop {
            let collection = self.collection(id)?;
            let define = match &collection.record.work {
                Some(Work::Define(define)) => define,
                Some(Work::Drop(())) => {
                    self.drop_on(id, &collection.holders()).await?;
                    return self.announce_of(&collection, "drop", collection.namespace(), "").await.map(|()| None);
                }
                Some(Work::Rename(rename)) => return self.push_rename(&collection, rename).await.map(|()| None),
                Some(Work::Migrate(_)) | None => unreachable!("the caller found other work, and holds the turn"),
            };
            let Some(refused) = self.define(&collection, define).await? else { return Ok(refusal) };
            let primary = ChunkStart { start: Bytes::new(), shard: collection.chunks.owner(&[]) };
            let chunks = if define.chunks.is_empty() { Vec::new() } else { vec![primary] };
            let mut next = Define { chunks, ..define.clone() };
            if !refused.not_empty {
                let error = refused.refusal.unwrap_or_default();
                next = Define { chunks: next.chunks, ..Define::of(&collection.record.info) };
                refusal = Some(Refusal::received(error.code, error.message, &error.details));
            }
            let is_stuck = next == *define;
            self.commit(Change::Begin(Begin { collection: id, work: Some(Work::Define(next)) })).await?;
            if is_stuck {
                bail!(InternalError, "a shard refused to restore {}: {refusal:?}", collection.namespace());
            }
        }
    }

    /// Returns the first refusal, if there is one.
    pub async fn define(&self, collection: &Collection, define: &Define) -> Result<Option<DefineResponse>> {
        let version = collection.record.work_version;
        let mut owners: BTreeMap<ShardId, Option<ShardOwnership>> =
            collection.chunks.shards().map(|(shard, _)| (shard, None)).collect();
        for (at, chunk) in define.chunks.iter().enumerate() {
            let end = define.chunks.get(at + 1).map(|next| next.start.clone()).unwrap_or_default();
            let ownership = owners.entry(chunk.shard).or_default().get_or_insert_default();
            ownership.version = version;
            ownership.ranges.push(KeyRange { start: chunk.start.clone(), end });
        }
        let namespace = collection.record.temporary.as_ref().map_or(collection.namespace(), |made| &made.replaces);
        let definition = CollectionDefinition {
            id: collection.id(),
            version,
            namespace: namespace.to_owned(),
            shard_key: define.shard_key.clone(),
            indexes: define.indexes.clone(),
            options: define.options.clone(),
            is_hidden: collection.is_hidden(),
        };
        let watches = self.watches()?;
        // Shards that gain keys are told only once the present owner has given those keys up.
        let (present, gaining): (Vec<_>, Vec<_>) =
            owners.into_iter().partition(|(shard, _)| collection.record.shard_versions.contains_key(shard));
        for shards in [present, gaining] {
            let calls = shards.into_iter().map(|(shard, ownership)| {
                let request =
                    DefineRequest { definition: Some(definition.clone()), ownership, watches: watches.clone() };
                self.define_on(collection, shard, request)
            });
            let answers = join_all(calls).await.into_iter().collect::<Result<Vec<_>>>()?;
            if let Some(refused) = answers.into_iter().find(|answer| answer.not_empty || answer.refusal.is_some()) {
                return Ok(Some(refused));
            }
        }
        Ok(None)
    }

    async fn define_on(
        &self,
        collection: &Collection,
        shard: ShardId,
        define: DefineRequest,
    ) -> Result<DefineResponse> {
        self.settle(collection, shard, PATIENCE).await?;
        match self.call(shard, Kind::Define(define), PATIENCE).await? {
            Answer::Defined(answer) => Ok(answer),
            _ => Err(unexpected()),
        }
    }

    pub async fn drop_on(&self, collection: u64, shards: &[ShardId]) -> Result<()> {
        let calls = shards.iter().map(|shard| self.tell(*shard, Kind::Drop(DropRequest { collection }), PATIENCE));
        join_all(calls).await.into_iter().collect()
    }
}

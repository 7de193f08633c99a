//! Hands each request to its handler, and turns what fails into an answer.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use stipple_document::{Code, Error};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{ReadRequest, ShardDone, ShardRequest, ShardResponse, WriteRequest};
use stipple_rpc::Service;
use tokio::time::timeout;

use crate::Shard;
use crate::error::{Failure, Result, to_call};
use crate::rows::SEGMENT_BYTES_MIN;
use crate::standing::Standing;

/// How long a write waits for a migration to settle before it is sent back.
const FREEZE_WAIT: Duration = Duration::from_millis(250);

impl Service for Shard {
    type Request = ShardRequest;

    async fn handle(self: Arc<Self>, request: ShardRequest) -> Result<ShardResponse, stipple_rpc::Error> {
        let kind =
            request.kind.ok_or_else(|| stipple_rpc::Error::internal("this version does not know the request"))?;
        let assumed = assumed_ownership(&kind);
        let is_for_this_node = matches!(kind, Kind::GetMore(_) | Kind::BackupList(_) | Kind::BackupRead(_));
        let answer = if is_bulk(&kind) {
            let shard = self.clone();
            self.host.workers.bulk(Box::pin(async move { shard.answer(kind).await })).await
        } else {
            self.answer(kind).await
        };
        match answer {
            Ok(answer) => Ok(ShardResponse { kind: Some(answer) }),
            Err(Failure::Refused(error)) => Err(to_call(error)),
            Err(Failure::Call(error)) => {
                if let (stipple_rpc::Error::Stale, Some((collection, version))) = (&error, assumed) {
                    // An earlier answer would only bring the same request back.
                    let settled = self.await_standing(collection, |standing| !standing.is_about_to_change(version));
                    _ = timeout(FREEZE_WAIT, settled).await;
                }
                Err(error)
            }
            Err(Failure::Damage(error)) => {
                let another_can_answer = self.group.note_damage(&error.message) && !is_for_this_node;
                Err(if another_can_answer { stipple_rpc::Error::NotLeader { leader: None } } else { to_call(error) })
            }
        }
    }
}

impl Shard {
    /// Rare requests are boxed, so that their large futures are not copied for every read and write.
    async fn answer(self: &Arc<Self>, request: Kind) -> Result<Answer> {
        let done = |()| Answer::Done(ShardDone {});
        Ok(match request {
            Kind::Read(request) => Answer::Batch(self.read(request).await?),
            Kind::GetMore(request) => Answer::Batch(self.get_more(request).await?),
            Kind::KillCursor(request) => {
                self.kill_cursor(request.cursor);
                done(())
            }
            Kind::MapReduce(request) => Answer::Batch(self.map_reduce(request).await?),
            Kind::Write(request) => Answer::Written(self.write(&request).await?),
            Kind::Recall(request) => Answer::Recalled(Box::pin(self.recall(request)).await?),
            Kind::Stats(request) => Answer::Stats(self.stats(request).await?),
            Kind::Mark(request) => Answer::Marked(Box::pin(self.mark(request)).await?),
            Kind::Changes(request) => Answer::Changes(Box::pin(self.changes(request)).await?),
            Kind::Define(request) => {
                Box::pin(self.keep_watches(&request.watches)).await?;
                Answer::Defined(Box::pin(self.define(required(request.definition)?, request.ownership)).await?)
            }
            Kind::Drop(request) => done(Box::pin(self.drop_collection(request.collection)).await?),
            Kind::Usage(request) => Answer::Usage(self.usage(request).await?),
            Kind::Growth(request) => Answer::Growth(Box::pin(self.growth(request)).await?),
            Kind::Survey(request) => Answer::Survey(Box::pin(self.survey(request)).await?),
            Kind::Donate(request) => Answer::Donated(Box::pin(self.donate(required(request.plan)?)).await?),
            Kind::Receive(request) => done(Box::pin(self.receive(request)).await?),
            Kind::Settle(request) => done(Box::pin(self.settle(request)).await?),
            Kind::BackupHold(request) => Answer::BackupHeld(Box::pin(self.hold_for_backup(request.backup)).await?),
            Kind::BackupResume(request) => Answer::BackupResumed(self.resume_after_backup(request.backup).await),
            Kind::BackupList(request) => Answer::BackupListed(Box::pin(self.list_backup(request)).await?),
            Kind::BackupRead(request) => Answer::BackupPiece(Box::pin(self.read_backup(request)).await?),
            Kind::BackupRelease(request) => {
                self.release_backup(request.backup);
                done(())
            }
            Kind::Flush(_) => done(Box::pin(self.flush()).await?),
            Kind::Shortage(request) => done(self.note_shortage(request.node)?),
        })
    }

    /// Waits until the collection's standing is `reached`, or the collection is gone.
    pub(crate) async fn await_standing(&self, collection: u64, reached: impl Fn(&Standing) -> bool) {
        loop {
            let changed = pin!(self.machine.standing_changed.notified());
            if self.machine.standing(collection).is_none_or(|standing| reached(&standing)) {
                return;
            }
            changed.await;
        }
    }

    /// Deals with a failure of work that no request waits for.
    pub(crate) fn report(&self, work: &str, failure: Failure) {
        let shard = self.group.id();
        match failure {
            Failure::Refused(error) => tracing::warn!(shard, "{work} failed: {error}"),
            Failure::Call(error) => tracing::warn!(shard, "{work} failed: {error}"),
            Failure::Damage(error) => _ = self.group.note_damage(error.message),
        }
    }
}

/// Encoding so many documents as a segment would hold up heartbeats. So would merely planning a query of that size,
/// such as one with a long `$in`. A few bytes of columns can stand for very many documents.
fn is_bulk(request: &Kind) -> bool {
    match request {
        Kind::Write(WriteRequest { columns, .. }) if !columns.is_empty() => true,
        Kind::Read(ReadRequest { spec: bytes, .. }) | Kind::Write(WriteRequest { documents: bytes, .. }) => {
            bytes.len() >= SEGMENT_BYTES_MIN
        }
        _ => false,
    }
}

/// The collection and the ownership version of a write. A read need not wait, since fresh routes get it served.
fn assumed_ownership(request: &Kind) -> Option<(u64, u64)> {
    match request {
        Kind::Write(request) => Some((request.collection, request.ownership_version)),
        Kind::Recall(request) => Some((request.collection, request.ownership_version)),
        _ => None,
    }
}

pub fn required<T>(field: Option<T>) -> Result<T> {
    field.ok_or_else(|| Error::new(Code::InternalError, "a request to a shard lacks a required field").into())
}

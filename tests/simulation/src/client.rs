//! Sends commands to routers as a driver does, and fails the run on any error that no fault explains.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bson::spec::BinarySubtype;
use bson::{Binary, RawBsonRef, RawDocument, RawDocumentBuf, rawdoc};
use bytes::Bytes;
use stipple_document::Code;
use stipple_rpc::NodeId;
use tokio::time::Instant;

use crate::chance::{pause, percent, pick};
use crate::data::{COLLECTION, DATABASE};
use crate::machine::IO_ERROR;
use crate::record::{self, Checker, Event};
use crate::world::World;

/// Once the faults have stopped, everything must work again within this time.
pub const RECOVERY_TIME_MAX: Duration = Duration::from_secs(120);
pub const PATIENCE: Duration = Duration::from_secs(5);
const ATTEMPTS_MAX: u32 = 8;

/// These say that something was out of reach, or went away.
const UNAVAILABLE: [Code; 8] = [
    Code::FailedToSatisfyReadPreference,
    Code::HostUnreachable,
    Code::MaxTimeMSExpired,
    Code::ExceededTimeLimit,
    Code::ShutdownInProgress,
    Code::CursorKilled,
    Code::CursorNotFound,
    Code::QueryPlanKilled,
];

pub struct Reply(pub RawDocumentBuf);

impl Reply {
    /// Of the command, or else of its first statement that failed.
    pub fn error(&self) -> Option<Code> {
        let failed = self.write_errors().next().unwrap_or(&self.0);
        failed.get_i32("code").ok().map(Code)
    }

    pub fn write_errors(&self) -> impl Iterator<Item = &RawDocument> {
        documents(&self.0, "writeErrors")
    }

    pub fn number(&self, name: &str) -> i64 {
        number(&self.0, name)
    }
}

pub fn number(document: &RawDocument, name: &str) -> i64 {
    match document.get(name) {
        Ok(Some(RawBsonRef::Int32(number))) => number.into(),
        Ok(Some(RawBsonRef::Int64(number))) => number,
        other => panic!("`{name}` is not a number but {other:?}"),
    }
}

/// The documents in an array, which may be missing.
pub fn documents<'a>(parent: &'a RawDocument, name: &str) -> impl Iterator<Item = &'a RawDocument> + use<'a> {
    let values = parent.get_array(name).into_iter().flatten();
    values.map(|value| value.ok().and_then(RawBsonRef::as_document).expect("the array holds documents"))
}

/// A command as one line, without its bulk.
fn brief(document: &RawDocument) -> String {
    let shown = bson::Document::try_from(document).map(|parsed| parsed.to_string()).unwrap_or_default();
    let parts = shown.split("Binary(").enumerate();
    let parts = parts.map(|(at, part)| part.split_once(')').filter(|_| at > 0).map_or(part, |(_, rest)| rest));
    parts.flat_map(str::chars).take(400).collect()
}

impl World {
    /// Whether a fault accounts for this error, which may then not recur.
    pub fn explains(&self, code: Code, message: &str) -> bool {
        let is_of_disk = matches!(code, Code::OutOfDiskSpace | Code::ChecksumMismatch)
            || message.contains(IO_ERROR)
            || message.contains("has stopped");
        UNAVAILABLE.contains(&code) || is_of_disk && self.had_disk_trouble.load(Relaxed)
    }

    /// One attempt. A command without `$db` goes to the collection's database.
    pub async fn send(&self, router: NodeId, command: &RawDocument, patience: Duration) -> Option<Reply> {
        let mut addressed = command.to_owned();
        let is_addressed = command.get_str("$db").is_ok();
        if !is_addressed {
            addressed.append(bson::cstr!("$db"), DATABASE);
        }
        let (bytes, sent) = (Bytes::from(addressed.into_bytes()), Instant::now());
        let run = |node: Arc<stipple::node::Node>| async move {
            let mut caller = node.router().expect("the node is a router").caller(([127, 0, 0, 1], 0).into(), None);
            caller.run(bytes).await.into_bytes()
        };
        let reply = self.on(router, patience, run).await;
        record::trace((router, &reply));
        let reply = reply.map(|bytes| Reply(RawDocumentBuf::from_bytes(bytes).expect("a reply is BSON")));
        let answer =
            std::fmt::from_fn(|out| out.write_str(&reply.as_ref().map_or_else(String::new, |it| brief(&it.0))));
        let asked = std::fmt::from_fn(|out| out.write_str(&brief(command)));
        record::show(format_args!("n{router} {:?} {asked} -> {answer}", sent.elapsed()));
        // Administration is refused for many good reasons, such as a migration that was aborted.
        if let Some(reply) = &reply
            && let Some(code) = reply.error()
            && !self.explains(code, reply.0.get_str("errmsg").unwrap_or_default())
            && code != Code::DuplicateKey
            && (!is_addressed || code == Code::InternalError)
        {
            record::fail(Checker::Reply, format_args!("{asked} -> {answer}"));
        }
        reply
    }

    /// [`World::send`], for a caller that has no use for errors.
    pub async fn ask(&self, router: NodeId, command: &RawDocument) -> Option<Reply> {
        self.send(router, command, PATIENCE).await.filter(|reply| reply.error().is_none())
    }

    /// Repeats a command until it succeeds.
    pub async fn insist(&self, command: RawDocumentBuf) -> Reply {
        eventually(&brief(&command), async || self.ask(pick(&self.routers()), &command).await).await
    }

    /// Follows a cursor to its end, and calls `between` before each further batch.
    pub async fn drain(
        &self,
        router: NodeId,
        command: &RawDocument,
        mut between: impl AsyncFnMut(),
    ) -> Option<Vec<RawDocumentBuf>> {
        let (mut reply, mut found) = (self.ask(router, command).await?, Vec::new());
        loop {
            let cursor = reply.0.get_document("cursor").expect("the command opens a cursor");
            let batch = documents(cursor, "firstBatch").chain(documents(cursor, "nextBatch"));
            found.extend(batch.map(RawDocument::to_owned));
            let id = number(cursor, "id");
            if id == 0 {
                return Some(found);
            }
            between().await;
            let batch_size = fastrand::i32(10..80);
            reply =
                self.ask(router, &rawdoc! { "getMore": id, "collection": COLLECTION, "batchSize": batch_size }).await?;
        }
    }
}

/// Tries until it gets a result, or fails the run.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + RECOVERY_TIME_MAX;
    while Instant::now() < deadline {
        if let Some(result) = attempt().await {
            return result;
        }
        pause(200..500).await;
    }
    record::fail(Checker::Progress, format_args!("waited {RECOVERY_TIME_MAX:?} for {what}"));
    std::future::pending().await
}

pub struct Session {
    id: [u8; 16],
    txn_number: i64,
}

impl Session {
    pub fn new() -> Session {
        Session { id: fastrand::u128(..).to_le_bytes(), txn_number: 0 }
    }

    /// Makes a command the session's next retryable write.
    pub fn stamp(&mut self, mut command: RawDocumentBuf) -> RawDocumentBuf {
        self.txn_number += 1;
        let id = Binary { subtype: BinarySubtype::Uuid, bytes: self.id.to_vec() };
        command.append(bson::cstr!("lsid"), rawdoc! { "id": id });
        command.append(bson::cstr!("txnNumber"), self.txn_number);
        command
    }

    /// Sends a write, and sends it again through any of `routers` while its outcome is unknown. Some replies are lost
    /// on purpose, and the retry comes late enough for a migration to fall in between.
    pub async fn write(&mut self, world: &World, routers: &[NodeId], command: RawDocumentBuf) -> Option<Reply> {
        let command = self.stamp(command);
        for _ in 0..ATTEMPTS_MAX {
            let patience = Duration::from_millis(pick(&[300, 1500, 4000]));
            match world.send(pick(routers), &command, patience).await {
                Some(reply) if reply.error().is_some_and(|code| UNAVAILABLE.contains(&code)) => pause(0..300).await,
                Some(_) if percent(6) => pause(0..1200).await,
                Some(reply) => return Some(reply),
                None if percent(5) => break,
                None => pause(0..300).await,
            }
            record::count(Event::Retry);
        }
        None
    }
}

//! One change stream, followed through every fault and resumed through any router, and reads of the past.
//!
//! Each event must follow on from the last of its document, and in the end the events must add up to the collection. A
//! read as of an event's time must give what the events up to then add up to.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use bson::{RawDocument, RawDocumentBuf, Timestamp, rawdoc};
use stipple_document::Code;
use tokio::time::Instant;

use crate::chance::{pause, percent, pick};
use crate::client::{PATIENCE, Reply, documents, eventually, number};
use crate::data::{COLLECTION, DATABASE, Key};
use crate::faults::Fault;
use crate::record::{self, Checker, Event};
use crate::world::World;

type Documents = BTreeMap<Key, RawDocumentBuf>;

#[derive(Default)]
pub struct Follower {
    /// `None` if there is no stream, or it has ended for a good reason.
    token: Option<RawDocumentBuf>,
    log: Vec<(Timestamp, Key, Option<RawDocumentBuf>)>,
    mirror: Documents,
}

fn watch(token: Option<&RawDocument>) -> RawDocumentBuf {
    let mut options = rawdoc! { "fullDocument": "updateLookup", "fullDocumentBeforeChange": "required" };
    token.into_iter().for_each(|token| options.append(bson::cstr!("resumeAfter"), token));
    let cursor = rawdoc! { "batchSize": fastrand::i32(0..40) };
    rawdoc! { "aggregate": COLLECTION, "pipeline": [{ "$changeStream": options }], "cursor": cursor, "$db": DATABASE }
}

fn by_key(found: Vec<RawDocumentBuf>) -> Documents {
    found.into_iter().map(|document| (number(&document, "_id") as Key, document)).collect()
}

impl Follower {
    /// The collection must be empty.
    pub async fn start(world: &World) -> Follower {
        let mut follower = Follower::default();
        if world.plan.follows_changes {
            world.insist(rawdoc! { "collMod": COLLECTION, "historySeconds": 1_000_000 }).await;
            follower.take(&world.insist(watch(None)).await);
        }
        follower
    }

    pub async fn run(&mut self, world: &World, end: Instant) {
        while self.token.is_some() && Instant::now() < end {
            self.follow(world, fastrand::usize(1..30)).await;
            if percent(50) {
                self.read_the_past(world).await;
            }
            pause(0..pick(&[50, 1500])).await;
        }
    }

    /// The writes have ended, but for any whose outcome nobody learnt.
    pub async fn check(&mut self, world: &World) {
        let adds_up = async || {
            while self.token.is_some() && self.follow(world, 100).await != Some(true) {
                pause(0..300).await;
            }
            let found = world.drain(world.routers()[0], &rawdoc! { "find": COLLECTION }, async || {}).await?;
            (self.token.is_none() || by_key(found) == self.mirror).then_some(())
        };
        eventually("the events to add up to the collection", adds_up).await;
        if self.token.is_some() {
            record::count(Event::StreamChecked);
            self.read_the_past(world).await;
        }
    }

    /// Resumes for a few batches, and returns whether the last was empty.
    async fn follow(&mut self, world: &World, batches: usize) -> Option<bool> {
        let (router, mut is_empty) = (pick(&world.routers()), false);
        let mut command = watch(Some(self.token.as_ref()?));
        for batch in 0..=batches {
            let reply = world.send(router, &command, PATIENCE).await?;
            if let Some(code) = reply.error() {
                // A shard takes its events along when it goes, and a full disk leaves room only for the latest.
                let may_be_lost = world.plan.faults.contains(&Fault::Members) || world.had_disk_trouble.load(Relaxed);
                self.token.take_if(|_| code == Code::ChangeStreamHistoryLost && may_be_lost);
                return self.token.as_ref().and_then(|_| expect_explained(world, &reply));
            }
            is_empty = self.take(&reply) == 0 && batch > 0;
            if is_empty && batches > 50 {
                break;
            }
            let id = number(reply.0.get_document("cursor").expect("the reply has a cursor"), "id");
            let (size, wait) = (fastrand::i32(1..200), pick(&[0, 20, 400]));
            command = rawdoc! {
                "getMore": id, "collection": COLLECTION, "batchSize": size, "maxTimeMS": wait, "$db": DATABASE
            };
        }
        Some(is_empty)
    }

    /// Returns how many events the batch had.
    fn take(&mut self, reply: &Reply) -> usize {
        let (cursor, before) = (reply.0.get_document("cursor").expect("the reply has a cursor"), self.log.len());
        for event in documents(cursor, "firstBatch").chain(documents(cursor, "nextBatch")) {
            let time = event.get_timestamp("clusterTime").expect("an event has a time");
            let key = number(event.get_document("documentKey").expect("an event has a key"), "_id") as Key;
            let [before, after] = ["fullDocumentBeforeChange", "fullDocument"]
                .map(|name| event.get_document(name).ok().map(RawDocument::to_owned));
            if self.mirror.remove(&key) != before || self.log.last().is_some_and(|(last, ..)| *last > time) {
                record::fail(Checker::Stream, format_args!("the event of document {key} at {time} is out of turn"));
            }
            self.mirror.extend(after.clone().map(|after| (key, after)));
            self.log.push((time, key, after));
            record::count(Event::ChangeEvent);
        }
        self.token = Some(cursor.get_document("postBatchResumeToken").expect("a batch has a token").to_owned());
        self.log.len() - before
    }

    async fn read_the_past(&self, world: &World) -> Option<()> {
        // More events of the latest time may be yet to come.
        let latest = self.log.last()?.0;
        let time = fastrand::choice(&self.log).map(|(time, ..)| *time).filter(|time| *time < latest)?;
        let cursor = rawdoc! { "batchSize": 100_000 };
        let command =
            rawdoc! { "aggregate": COLLECTION, "pipeline": [{ "$asOf": time }], "cursor": cursor, "$db": DATABASE };
        let reply = world.send(pick(&world.routers()), &command, PATIENCE).await?;
        // History begins anew with the shard key.
        let may_be_lost = world.plan.shards_late || world.had_disk_trouble.load(Relaxed);
        match reply.error() {
            Some(Code::SnapshotTooOld) if may_be_lost => return None,
            Some(_) => return expect_explained(world, &reply),
            None => {}
        }
        let found = documents(reply.0.get_document("cursor").ok()?, "firstBatch");
        let found: Vec<_> = found.map(RawDocument::to_owned).collect();
        let last_versions: BTreeMap<_, _> =
            self.log.iter().take_while(|(at, ..)| *at <= time).map(|(_, key, after)| (*key, after)).collect();
        let expected: Documents =
            last_versions.into_iter().filter_map(|(key, after)| Some((key, after.clone()?))).collect();
        if found.len() != expected.len() || by_key(found) != expected {
            record::fail(Checker::Past, format_args!("the collection as of {time} is not what its events add up to"));
        }
        record::count(Event::PastRead);
        Some(())
    }
}

fn expect_explained<T>(world: &World, reply: &Reply) -> Option<T> {
    let message = reply.0.get_str("errmsg").unwrap_or_default();
    if !world.explains(reply.error()?, message) {
        record::fail(Checker::Reply, message);
    }
    None
}

//! Every kind of write, and what its reply says about the keys that it touched.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bson::{RawArrayBuf, RawDocumentBuf, rawdoc};
use stipple_document::Code;
use stipple_rpc::NodeId;

use crate::chance::{percent, pick};
use crate::check::{Did, Moment, Saw};
use crate::client::{Reply, Session, number};
use crate::data::{self, COLLECTION, FIRST_BATCH_KEY, Key, LOADED_KEYS, SITES, UNTOUCHED};
use crate::record::{self, Event};
use crate::world::World;

/// A key with this many writes of unknown outcome is left alone, which keeps the check of its history quick.
const UNKNOWN_OUTCOMES_MAX: usize = 4;
/// Enough bytes for a shard to take them as a segment.
const BATCH_KEYS: Key = 32;
/// Drivers never retry a write of many documents, so they wait longer for it.
const MULTI_PATIENCE: Duration = Duration::from_secs(10);

pub struct Writer {
    world: Arc<World>,
    session: Session,
    /// The value that it last stored, and where.
    stored: (Key, i64),
}

/// A single-document write: what it needs of its key and does to it, and what a miss shows instead.
struct Write {
    command: RawDocumentBuf,
    needs: Saw,
    does: Did,
    misses: Saw,
}

pub fn update(filter: RawDocumentBuf, change: RawDocumentBuf, upsert: bool) -> RawDocumentBuf {
    rawdoc! { "update": COLLECTION, "updates": [{ "q": filter, "u": change, "upsert": upsert }] }
}

pub fn add_to_many(filter: RawDocumentBuf, amount: i64) -> RawDocumentBuf {
    rawdoc! { "update": COLLECTION, "updates": [{ "q": filter, "u": { "$inc": { "v": amount } }, "multi": true }] }
}

pub fn insert(documents: impl Iterator<Item = RawDocumentBuf>, ordered: bool) -> RawDocumentBuf {
    rawdoc! { "insert": COLLECTION, "documents": RawArrayBuf::from_iter(documents), "ordered": ordered }
}

impl Writer {
    pub fn new(world: &Arc<World>) -> Writer {
        Writer { world: world.clone(), session: Session::new(), stored: (0, 0) }
    }

    fn now(&self) -> Moment {
        self.world.history.lock().now()
    }

    fn is_writable(&self, key: Key) -> bool {
        self.world.history.lock().unknown_outcomes(key) < UNKNOWN_OUTCOMES_MAX
    }

    pub async fn load(&mut self) {
        let value = |key| if data::is_untouched(key) { UNTOUCHED } else { 0 };
        let documents = (0..LOADED_KEYS).map(|key| data::document(key, value(key), self.world.plan.padding_bytes));
        let invoked = self.now();
        let reply = self.world.insist(self.session.stamp(insert(documents, true))).await;
        assert_eq!(reply.number("n"), i64::from(LOADED_KEYS));
        self.note_all(data::changing_keys(), invoked, Some(&reply), Saw::Exactly(None), Did::Store(Some(0)));
    }

    /// Stored values and added amounts are all different, so a value shows which writes made it.
    fn draw(&mut self, key: Key, invoked: Moment) -> Write {
        let (value, amount) = ((invoked as i64) << 32, invoked as i64);
        let (store, add, remove) = (Did::Store(Some(value)), Did::Add(amount), Did::Store(None));
        let mut filter = if percent(50) {
            data::identity(key)
        } else {
            rawdoc! { "_id": key }
        };
        let document = data::document(key, value, self.world.plan.padding_bytes);
        let increment = rawdoc! { "$inc": { "v": amount } };
        let if_present = |command, does| Write { command, needs: Saw::Something, does, misses: Saw::Exactly(None) };
        let write = match fastrand::u8(..16) {
            0..3 => {
                let command = insert([document].into_iter(), true);
                Write { command, needs: Saw::Exactly(None), does: store, misses: Saw::Something }
            }
            3..5 => {
                let command = update(data::identity(key), document, true);
                Write { command, needs: Saw::Anything, does: store, misses: Saw::Anything }
            }
            5 | 6 if self.stored.0 == key => {
                let expected = self.stored.1;
                filter.append(bson::cstr!("v"), expected);
                let command = update(filter, rawdoc! { "$set": { "v": value } }, false);
                Write { command, needs: Saw::Exactly(Some(expected)), does: store, misses: Saw::Other(expected) }
            }
            7 => if_present(rawdoc! { "delete": COLLECTION, "deletes": [{ "q": filter, "limit": 1 }] }, remove),
            8 => if_present(rawdoc! { "findAndModify": COLLECTION, "query": filter, "remove": true }, remove),
            9..12 => if_present(rawdoc! { "findAndModify": COLLECTION, "query": filter, "update": increment }, add),
            _ => if_present(update(filter, increment, false), add),
        };
        if write.does == store {
            self.stored = (key, value);
        }
        write
    }

    pub async fn write(&mut self, key: Key, routers: &[NodeId]) {
        if !self.is_writable(key) {
            return;
        }
        let invoked = self.now();
        let Write { command, needs, does, misses } = self.draw(key, invoked);
        let reply = self.session.write(&self.world, routers, command).await;
        let (saw, did) = match reply.as_ref().map(|reply| (reply, reply.error())) {
            Some((_, Some(Code::DuplicateKey))) => (Saw::Something, Did::Nothing),
            Some((reply, Some(Code::OutOfDiskSpace))) if reply.write_errors().next().is_some() => {
                return record::count(Event::RefusedForSpace);
            }
            Some((Reply(reply), None)) => match reply.get("value").expect("a reply is BSON") {
                Some(before) => match before.as_document() {
                    Some(before) => (Saw::Exactly(Some(number(before, "v"))), does),
                    None => (misses, Did::Nothing),
                },
                None if number(reply, "n") == 0 => (misses, Did::Nothing),
                None if reply.get_array("upserted").is_ok() => (Saw::Exactly(None), does),
                None if needs == Saw::Anything => (Saw::Something, does),
                None => (needs, does),
            },
            _ => return self.note_all([key], invoked, None, needs, does),
        };
        record::count(Event::Write);
        self.world.history.lock().add(key, invoked, saw, did);
    }

    pub async fn update_many(&mut self, routers: &[NodeId]) {
        let (site, start) = (fastrand::i32(0..SITES), fastrand::i32(0..LOADED_KEYS - 20));
        let (filter, keys): (_, Vec<Key>) = if percent(30) {
            let (region, holds) = data::some_region();
            let filter = rawdoc! { "$and": [region, { "_id": { "$lt": LOADED_KEYS }, "v": { "$gte": 0 } }] };
            (filter, data::changing_keys().filter(|&key| holds(key)).collect())
        } else if percent(50) {
            let filter = rawdoc! { "site": site, "_id": { "$lt": LOADED_KEYS }, "v": { "$gte": 0 } };
            (filter, data::changing_keys().filter(|&key| data::site(key) == site).collect())
        } else {
            let filter = rawdoc! { "_id": { "$gte": start, "$lt": start + 20 }, "v": { "$gte": 0 } };
            (filter, data::changing_keys().filter(|key| (start..start + 20).contains(key)).collect())
        };
        let amount = self.now() as i64;
        self.write_many(routers, keys, add_to_many(filter, amount), Did::Add(amount)).await;
    }

    pub async fn insert_batch(&mut self) {
        let start = self.world.batch_keys_end.fetch_add(BATCH_KEYS, Relaxed);
        let (keys, invoked) = (start..start + BATCH_KEYS, self.now());
        let command = insert(keys.clone().map(|key| data::document(key, 0, 0)), percent(50));
        let reply = self.session.write(&self.world, &self.world.routers(), command).await;
        if let Some(reply) = &reply {
            assert_ne!(reply.error(), Some(Code::DuplicateKey), "no other write has inserted these keys");
            assert!(reply.error().is_some() || reply.number("n") == i64::from(BATCH_KEYS));
            record::count(Event::LargeInsert);
        }
        self.note_all(keys, invoked, reply.as_ref(), Saw::Exactly(None), Did::Store(Some(0)));
    }

    pub async fn delete_batch(&mut self) {
        let Some(start) = fastrand::choice(FIRST_BATCH_KEY..self.world.batch_keys_end.load(Relaxed)) else { return };
        let filter = rawdoc! { "_id": { "$gte": start, "$lt": start + BATCH_KEYS } };
        let command = rawdoc! { "delete": COLLECTION, "deletes": [{ "q": filter, "limit": 0 }] };
        self.write_many(&self.world.routers(), (start..start + BATCH_KEYS).collect(), command, Did::Store(None)).await;
    }

    pub async fn write_many(
        &self,
        routers: &[NodeId],
        keys: Vec<Key>,
        command: RawDocumentBuf,
        did: Did,
    ) -> Option<Reply> {
        keys.iter().all(|&key| self.is_writable(key)).then_some(())?;
        let invoked = self.now();
        let reply = self.world.send(pick(routers), &command, MULTI_PATIENCE).await;
        record::count(Event::MultiWrite);
        self.note_all(keys, invoked, reply.as_ref(), Saw::Anything, did);
        reply
    }

    /// A write that failed may have been applied to any of its keys.
    fn note_all(
        &self,
        keys: impl IntoIterator<Item = Key>,
        invoked: Moment,
        reply: Option<&Reply>,
        saw: Saw,
        did: Did,
    ) {
        let mut history = self.world.history.lock();
        if reply.is_some_and(|reply| reply.error().is_none()) {
            keys.into_iter().for_each(|key| history.add(key, invoked, saw, did));
        } else {
            record::count(Event::UnknownOutcome);
            keys.into_iter().for_each(|key| history.add_unknown(key, invoked, saw, did));
        }
    }
}

//! Every kind of read, and the check of its answer. Each returns `None` if it got no answer.
//!
//! An answer must hold each untouched document that it covers exactly once, and no document twice or altered. What it
//! shows of any other key, present or missing, goes into that key's history.
//!
//! A causal read holds all that any replica had shown before it, so a history in which every read is causal must be
//! linearizable too. Counts and groups cover only untouched documents, and so may be stale.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use bson::{RawDocument, RawDocumentBuf, Timestamp, cstr, rawdoc};
use stipple_rpc::NodeId;

use crate::chance::{pause, percent, pick};
use crate::check::{Did, Moment, Saw};
use crate::client::{documents, number};
use crate::data::{self, COLLECTION, FIRST_BATCH_KEY, Key, LOADED_KEYS, SITES, UNTOUCHED};
use crate::record::{self, Checker, Event};
use crate::world::World;

const MODES: [&str; 5] = ["primary", "primaryPreferred", "secondary", "secondaryPreferred", "nearest"];

fn anywhere(world: &World, mut command: RawDocumentBuf) -> RawDocumentBuf {
    if world.plan.reads_replicas {
        command.append(cstr!("$readPreference"), rawdoc! { "mode": pick(&MODES) });
    }
    command
}

fn causally(world: &World, mut command: RawDocumentBuf) -> RawDocumentBuf {
    if world.plan.reads_replicas {
        command.append(cstr!("readConcern"), rawdoc! { "afterClusterTime": Timestamp { time: 1, increment: 0 } });
    }
    anywhere(world, command)
}

pub async fn query(world: &World, router: NodeId) {
    match fastrand::u8(..12) {
        0..3 => scan(world, router, async || pause(0..300).await).await,
        3 => scan_site(world, router).await,
        4..6 => count(world, router).await,
        6 => group(world, router).await,
        7..9 => scan_region(world, router).await,
        _ => nearest(world, router).await,
    };
}

pub async fn read(world: &World, router: NodeId, key: Key) -> Option<()> {
    let invoked = world.history.lock().now();
    let filter = if percent(70) {
        data::identity(key)
    } else {
        rawdoc! { "_id": key }
    };
    let found =
        world.drain(router, &causally(world, rawdoc! { "find": COLLECTION, "filter": filter }), async || {}).await?;
    check(world, Event::Read, invoked, found.iter().map(AsRef::as_ref), |other| other == key)
}

/// Reads everything, and calls `between` while the cursor is open.
pub async fn scan(world: &World, router: NodeId, between: impl AsyncFnMut()) -> Option<()> {
    let (invoked, is_sorted) = (world.history.lock().now(), percent(30));
    let sort = if is_sorted {
        rawdoc! { "_id": 1 }
    } else {
        rawdoc! {}
    };
    let command = rawdoc! { "find": COLLECTION, "sort": sort, "batchSize": fastrand::i32(1..60) };
    let found = world.drain(router, &causally(world, command), between).await?;
    expect(!is_sorted || found.is_sorted_by_key(|document| number(document, "_id")), || {
        "a scan is out of order".into()
    });
    check(world, Event::Scan, invoked, found.iter().map(AsRef::as_ref), |_| true)
}

async fn scan_site(world: &World, router: NodeId) -> Option<()> {
    let (invoked, site) = (world.history.lock().now(), fastrand::i32(0..SITES));
    let found = world
        .drain(router, &causally(world, rawdoc! { "find": COLLECTION, "filter": { "site": site } }), async || {})
        .await?;
    check(world, Event::Scan, invoked, found.iter().map(AsRef::as_ref), |key| data::site(key) == site)
}

async fn scan_region(world: &World, router: NodeId) -> Option<()> {
    let (invoked, (filter, holds)) = (world.history.lock().now(), data::some_region());
    let found =
        world.drain(router, &causally(world, rawdoc! { "find": COLLECTION, "filter": filter }), async || {}).await?;
    check(world, Event::Scan, invoked, found.iter().map(AsRef::as_ref), holds)
}

pub async fn count(world: &World, router: NodeId) -> Option<()> {
    let start = if percent(50) { 0 } else { fastrand::i32(0..LOADED_KEYS) };
    let command = rawdoc! { "count": COLLECTION, "query": { "v": UNTOUCHED, "_id": { "$gte": start } } };
    let counted = world.ask(router, &anywhere(world, command)).await?.number("n");
    let expected = data::untouched_keys().filter(|&key| key >= start).count() as i64;
    record::count(Event::Count);
    expect(counted == expected, || format!("counted {counted} untouched documents from {start} on, not {expected}"))
}

async fn group(world: &World, router: NodeId) -> Option<()> {
    let group = rawdoc! { "$group": { "_id": "$site", "sum": { "$sum": "$_id" } } };
    let command =
        rawdoc! { "aggregate": COLLECTION, "pipeline": [{ "$match": { "v": UNTOUCHED } }, group], "cursor": {} };
    let groups = world.drain(router, &anywhere(world, command), async || {}).await?;
    let mut sums: Vec<_> = groups.iter().map(|group| (number(group, "_id"), number(group, "sum"))).collect();
    sums.sort_unstable();
    let sum = |site| data::untouched_keys().filter(|&key| data::site(key) == site).sum::<Key>().into();
    let expected: Vec<_> = (0..SITES).map(|site| (site.into(), sum(site))).collect();
    record::count(Event::Count);
    expect(sums == expected, || format!("the sums by site are {sums:?}, not {expected:?}"))
}

/// The answer covers every key that lies no further away than its last document.
pub async fn nearest(world: &World, router: NodeId) -> Option<()> {
    let (invoked, wanted) = (world.history.lock().now(), fastrand::i32(1..30));
    let [x, y] = data::location(fastrand::i32(..0));
    let reply =
        world.ask(router, &causally(world, rawdoc! { "geoNear": COLLECTION, "near": [x, y], "num": wanted })).await?;
    let found: Vec<_> = documents(&reply.0, "results").flat_map(|result| result.get_document("obj")).collect();
    let distance = |key| (data::location(key)[0] - x).hypot(data::location(key)[1] - y);
    let distances: Vec<_> = found.iter().map(|document| distance(number(document, "_id") as Key)).collect();
    let is_whole = distances.len() == wanted as usize && distances.is_sorted();
    expect(is_whole, || format!("the {wanted} nearest documents are at {distances:?}"))?;
    check(world, Event::Nearest, invoked, found.into_iter(), |key| distance(key) <= distances[distances.len() - 1])
}

fn check<'a>(
    world: &World,
    event: Event,
    invoked: Moment,
    found: impl Iterator<Item = &'a RawDocument>,
    covers: impl Fn(Key) -> bool,
) -> Option<()> {
    let mut values = BTreeMap::new();
    for document in found {
        let (key, value) = (number(document, "_id") as Key, number(document, "v"));
        let is_intact = document.as_bytes() == data::document(key, value, world.plan.padding_bytes).as_bytes();
        expect(is_intact, || format!("{event:?} returned document {key} altered"))?;
        expect(values.insert(key, value).is_none(), || format!("{event:?} returned document {key} twice"))?;
    }
    let keys = (0..LOADED_KEYS).chain(FIRST_BATCH_KEY..world.batch_keys_end.load(Relaxed));
    for key in keys.filter(|&key| covers(key)) {
        let value = values.remove(&key);
        if data::is_untouched(key) {
            expect(value == Some(UNTOUCHED), || format!("{event:?} returned {value:?} for untouched document {key}"))?;
        } else {
            world.history.lock().add(key, invoked, Saw::Exactly(value), Did::Nothing);
        }
    }
    record::count(event);
    expect(values.is_empty(), || format!("{event:?} returned documents that do not match: {values:?}"))
}

fn expect(holds: bool, complaint: impl FnOnce() -> String) -> Option<()> {
    if !holds {
        record::fail(Checker::Scan, complaint());
    }
    holds.then_some(())
}

//! Change streams: how fast one delivers a backlog, and how long after a write it tells of it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bson::doc;
use stipple_document::{Doc, Value, Writer};

use crate::concern::Concern;
use crate::drive::{Pace, drive};
use crate::load::LOAD_PACE;
use crate::options::Options;
use crate::report::{Figure, Unit};
use crate::server::Server;
use crate::wire::{Connection, message, message_with_documents, number};

pub const LINES: [(&str, Unit); 5] = [
    ("load while watched", Unit::DocumentsPerSecond),
    ("events of that load", Unit::DocumentsPerSecond),
    ("events of an update of each", Unit::DocumentsPerSecond),
    ("from sending a write to its event, p50", Unit::Milliseconds),
    ("from sending a write to its event, p99", Unit::Milliseconds),
];

const COLLECTION: &str = "readings";
const BATCH_ROWS: usize = 10_000;
const WRITES_PER_SECOND: usize = 1000;
/// A stream that gives nothing for this many batches in a row has lost an event.
const EMPTY_BATCHES_MAX: usize = 30;

struct Stream {
    connection: Connection,
    get_more: Vec<u8>,
}

impl Stream {
    fn open(server: &Server) -> Result<Stream> {
        let mut connection = Connection::open(&server.address)?;
        let watch = doc! {"aggregate": COLLECTION, "pipeline": [{"$changeStream": {}}], "cursor": {}};
        let reply = connection.exchange_once(&message(&server.database, watch))?.body()?;
        let id = part(reply, "cursor")?.get("id").and_then(Value::to_i64).context("the cursor has no id")?;
        Ok(Stream { connection, get_more: message(&server.database, doc! {"getMore": id, "collection": COLLECTION}) })
    }

    /// Reads one event for each of the first `count` ids after `first`, and returns how long the server took over that.
    /// `check` gets each with its id and the time of its arrival.
    fn read(
        &mut self,
        (first, count): (usize, usize),
        mut check: impl FnMut(usize, Doc, Instant) -> Result<()>,
    ) -> Result<Duration> {
        let (mut seen, mut remaining, mut empty_batches, mut waited) = (vec![false; count], count, 0, Duration::ZERO);
        while remaining > 0 {
            let asked = Instant::now();
            let answer = self.connection.exchange_once(&self.get_more)?;
            let arrived = Instant::now();
            waited += arrived - asked;
            let events = answer.documents()?;
            empty_batches = if events.is_empty() { empty_batches + 1 } else { 0 };
            ensure!(empty_batches < EMPTY_BATCHES_MAX, "wrong answer: {remaining} events never came");
            for event in events {
                let id = number(part(event, "documentKey")?, "_id")? as usize;
                let is_new = seen.get_mut(id.wrapping_sub(first)).is_some_and(|seen| !std::mem::replace(seen, true));
                ensure!(is_new, "wrong answer: {event} is not due");
                check(id, event, arrived)?;
                remaining -= 1;
            }
        }
        Ok(waited)
    }
}

fn part<'a>(document: Doc<'a>, name: &str) -> Result<Doc<'a>> {
    document.get(name).and_then(Value::as_doc).with_context(|| format!("wrong answer: {document} has no '{name}'"))
}

fn reading(id: usize, value: f64, bytes: Vec<u8>) -> Vec<u8> {
    let mut document = Writer::after(bytes);
    document.put("_id", id as i64).put("sensor", (id % 97) as i32).put("state", ["calm", "moving"][id % 2]);
    document.put("value", value);
    document.into_buffer()
}

/// A figure for each of [`LINES`].
pub fn run(server: &Server, options: &Options) -> Result<[Figure; LINES.len()]> {
    server.command(doc! {"create": COLLECTION})?;
    server.shard(COLLECTION, options.key, "")?;
    let (count, mut stream) = (options.points, Stream::open(server)?);
    let concern = || Concern::Majority.document();
    let insert = |append: &dyn Fn(Vec<u8>) -> Vec<u8>| {
        let command = doc! {"insert": COLLECTION, "writeConcern": concern()};
        message_with_documents(&server.database, command, |bytes| *bytes = append(std::mem::take(bytes)))
    };
    let rate = |time: Duration| Figure::new(count as f64 / time.as_secs_f64(), String::new());
    let value_of = |id: usize| (id * 7919 % 10_000) as f64 / 100.0;

    let rows = |serial: usize| serial * BATCH_ROWS..count.min((serial + 1) * BATCH_ROWS);
    let batch = |serial| insert(&|bytes| rows(serial).fold(bytes, |bytes, id| reading(id, value_of(id), bytes)));
    let batches: Vec<_> = (0..count.div_ceil(BATCH_ROWS)).map(batch).collect();
    let next = |serial: usize, _| batches.get(serial);
    let load = drive(&server.address, LOAD_PACE, next, |serial, answer| answer.expect_count("n", rows(serial).len()))?;
    let inserts = stream.read((0, count), |id, event, _| {
        ensure!(
            part(event, "fullDocument")?.as_bytes() == reading(id, value_of(id), Vec::new()),
            "wrong answer: {event}"
        );
        Ok(())
    })?;

    let update = doc! {"q": {}, "u": {"$inc": {"value": 1}}, "multi": true};
    server.command(doc! {"update": COLLECTION, "updates": [update], "writeConcern": concern()})?;
    let updates = stream.read((0, count), |id, event, _| {
        let updated = part(part(event, "updateDescription")?, "updatedFields")?;
        ensure!(number(updated, "value")? == value_of(id) + 1.0, "wrong answer: {event}");
        Ok(())
    })?;

    // Each document says when it was sent.
    let writes = (options.window().as_secs_f64() * WRITES_PER_SECOND as f64).ceil().max(1.0) as usize;
    let (begun, mut delays) = (Instant::now(), Vec::with_capacity(writes));
    let (read, written) = std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let stamped = |serial| insert(&|bytes| reading(count + serial, begun.elapsed().as_secs_f64(), bytes));
            let next = |serial: usize, _| (serial < writes).then(|| stamped(serial));
            drive(&server.address, Pace::steady(16, WRITES_PER_SECOND as _), next, |_, answer| {
                answer.expect_count("n", 1)
            })
        });
        let read = stream.read((count, writes), |_, event, arrived| {
            delays.push(((arrived - begun).as_secs_f64() - number(part(event, "fullDocument")?, "value")?) * 1e3);
            Ok(())
        });
        (read, writer.join().expect("writing does not panic"))
    });
    let (written, _) = (written?, read?);
    delays.sort_by(f64::total_cmp);
    let note = format!("{:.0} writes/s, acknowledged after {:.3} ms", written.per_second(), written.percentile_ms(50));
    let [median, tail] = [50, 99].map(|percent| delays[(writes - 1) * percent / 100]);
    Ok([rate(load.elapsed), rate(inserts), rate(updates), Figure::new(median, note), Figure::new(tail, String::new())])
}

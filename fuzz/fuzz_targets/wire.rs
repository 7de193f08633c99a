//! Wire messages: the framing, the check of their BSON, and the filters, updates and pipelines inside them, which are
//! also run over a small collection on two shards.

#![no_main]

#[allow(dead_code, reason = "the replies are not needed here")]
#[path = "../../crates/router/src/wire.rs"]
mod wire;

use std::collections::BTreeSet;
use std::hint::black_box;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use stipple_document::{Doc, DocBuf, Docs, IndexSpec, Key, Kind, Result, ShardKey, Value, ValueBuf, Writer};
use stipple_fuzz::{notation, samples, write_seeds};
use stipple_host::{Host, Interrupt, MemoryDisk};
use stipple_query::{Filter, Progress, Query, Update, Scope};
use stipple_store::{Layout, Table};

const OP_QUERY: i32 = 2004;
const OP_MSG: i32 = 2013;

/// A pipeline may rightly take for ever, so it is interrupted. A hang is then work that never looks at its interrupt.
const WORK_TIME_MAX: Duration = Duration::from_millis(100);

const CASES: [&str; 4] = [
    include_str!("../../crates/query/tests/language/cases/filters.txt"),
    include_str!("../../crates/query/tests/language/cases/expressions.txt"),
    include_str!("../../crates/query/tests/language/cases/updates.txt"),
    include_str!("../../crates/query/tests/language/cases/pipelines.txt"),
];

/// Each line of the cases as its verb and what it is given.
fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    CASES.iter().flat_map(|file| file.lines()).filter_map(|line| line.split(" => ").next()?.split_once(' '))
}

/// The names, operators and constants of the cases.
static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let words = cases().flat_map(|(_, given)| given.split(|c: char| !c.is_alphanumeric() && !"$_.".contains(c)));
    words.filter(|word| !word.starts_with(char::is_numeric)).collect::<BTreeSet<_>>().into_iter().collect()
});
static VALUES: LazyLock<Vec<ValueBuf>> = LazyLock::new(|| {
    let given = cases().filter(|(verb, _)| !["collection", "#"].contains(verb)).map(|(_, text)| notation::value(text));
    let extremes = "[2147483647 -2147483648 9223372036854775807L -9223372036854775808L 1e308 -inf 5e-324 -0.0 0 -1]";
    let mut values = Vec::new();
    for value in given.chain([notation::value(extremes), samples::rare_types(1).into()]) {
        visit(value.as_value(), &mut |inner| values.push(inner.to_buf()));
    }
    let mut seen = BTreeSet::new();
    values.retain(|value| seen.insert((value.as_value().kind, value.as_value().bytes.to_vec())));
    values
});

static LAYOUTS: LazyLock<Vec<Arc<Layout>>> = LazyLock::new(samples::layouts);
static DOCUMENTS: LazyLock<Vec<DocBuf>> = LazyLock::new(|| {
    let inserts = cases().filter(|(verb, _)| *verb == "insert").step_by(5).zip(100..);
    let inserts = inserts.map(|((_, text), id)| notation::doc(&format!("{{_id: {id}, {}", &text[1..])));
    inserts.chain(samples::batches().into_iter().filter(|batch| batch.len() < 10).flatten()).collect()
});
/// One shard keeps its rows in a segment, and the other in its memtable.
static SHARDS: LazyLock<[Arc<Table>; 2]> = LazyLock::new(|| {
    let mut tables = [0; 2].map(|_| Table::new(LAYOUTS[2].clone()));
    DOCUMENTS
        .iter()
        .zip(0..)
        .for_each(|(document, place)| tables[usize::from(place % 4 == 0)].insert(document.as_doc()));
    tables[0].seal().unwrap();
    tables.map(Arc::new)
});

fn visit(value: Value, visitor: &mut dyn FnMut(Value)) {
    visitor(value);
    value.as_container().into_iter().flat_map(Doc::values).for_each(|inner| visit(inner, visitor));
}

fn framed(opcode: i32, payload: &[&[u8]]) -> Vec<u8> {
    let payload = payload.concat();
    [[16 + payload.len() as i32, 7, 0, opcode].map(i32::to_le_bytes).as_flattened(), &payload].concat()
}

fn seeds() -> Vec<Vec<u8>> {
    let commands = cases().filter_map(|(verb, given)| match verb {
        "match" => Some(format!(r#"{{find: "c", filter: {given}}}"#)),
        "sort" => Some(format!(r#"{{find: "c", sort: {given}}}"#)),
        "value" => Some(format!(r#"{{aggregate: "c", pipeline: [{{$project: {{v: {given}}}}}]}}"#)),
        "update" => Some(format!(r#"{{update: "c", updates: [{{q: {{a: 1}}, u: {given}}}]}}"#)),
        "insert" => Some(format!(r#"{{insert: "c", documents: [{given}]}}"#)),
        "aggregate" => Some(format!(r#"{{aggregate: "c", pipeline: {given}}}"#)),
        "find" | "count" | "distinct" | "geoNear" => Some(format!(r#"{{{verb}: "c", {}"#, &given[1..])),
        _ => None,
    });
    let index = r#"{createIndexes: "c", indexes: [{key: {loc: "2d"}, name: "n", min: -9, max: 9}], key: {a: 1}}"#;
    let commands = commands.chain([index.to_owned()]);
    let mut seeds: Vec<_> = commands.map(|text| framed(OP_MSG, &[&[0; 5], notation::doc(&text).as_bytes()])).collect();

    let (insert, document) = (notation::doc(r#"{insert: "c"}"#), samples::rare_types(1));
    let sequence = [&b"documents\0"[..], document.as_bytes()].concat();
    let length = (sequence.len() as u32 + 4).to_le_bytes();
    seeds.push(framed(OP_MSG, &[&[0; 5], insert.as_bytes(), &[1], &length, &sequence]));
    seeds.push(framed(OP_MSG, &[&[1, 0, 0, 0, 0], insert.as_bytes(), &[0; 4]]));
    seeds.push(framed(OP_QUERY, &[&[0; 4], b"admin.$cmd\0", &[0; 8], notation::doc("{isMaster: 1}").as_bytes()]));
    seeds
}

/// Copies a value, changing the one inside it that is `skip` places from its start.
fn mutated(value: Value, skip: &mut isize, random: &mut Rng) -> ValueBuf {
    let is_chosen = *skip == 0;
    *skip -= 1;
    let (word, other) = (random.choice(&*WORDS).unwrap(), random.choice(&*VALUES).unwrap());
    let mut out = Writer::new();
    match (is_chosen.then(|| random.u8(..8)), value.as_container()) {
        (Some(0), _) => (*word).into(),
        (Some(1), _) => {
            out.put(word, value);
            out.finish().into()
        }
        (Some(2), _) => {
            out.push(value).push(other);
            out.finish_array()
        }
        (None, None) => value.to_buf(),
        (Some(3), _) | (Some(_), None) => other.clone(),
        (change, Some(members)) => {
            let mut members: Vec<(&[u8], ValueBuf)> =
                members.iter().map(|(name, member)| (name, mutated(member, skip, random))).collect();
            let place = random.usize(..=members.len());
            match change {
                None => {}
                Some(4) if place < members.len() => drop(members.remove(place)),
                Some(5) if place < members.len() => members[place].0 = word.as_bytes(),
                Some(6) if place < members.len() => members.push(members[place].clone()),
                Some(_) => members.insert(place, (word.as_bytes(), other.clone())),
            }
            if value.kind == Kind::Array {
                members.iter().for_each(|(_, member)| _ = out.push(member));
                return out.finish_array();
            }
            members.iter().for_each(|(name, member)| _ = out.put(name, member));
            out.finish().into()
        }
    }
}

// Most changes to bytes break one of BSON's lengths, so half of the changes are to values.
fuzz_mutator!(|data: &mut [u8], size: usize, size_max: usize, seed: u32| {
    let random = &mut Rng::with_seed(seed.into());
    if let Some(body) = random.bool().then(|| wire::parse(&data[..size]).ok()).flatten().map(|message| message.body) {
        let mut count = 0;
        visit(body.as_value(), &mut |_| count += 1);
        let body = mutated(body.as_value(), &mut random.isize(0..count), random);
        let frame = framed(OP_MSG, &[&[0; 5], body.as_value().bytes]);
        if frame.len() <= size_max {
            data[..frame.len()].copy_from_slice(&frame);
            return frame.len();
        }
    }
    fuzzer_mutate(data, size, size_max)
});

fn read(command: Doc) -> Result<()> {
    let (query, host) = (Query::parse(command)?, Host::simulated(MemoryDisk::default(), 0));
    target(query.filter());
    let mut cursors = SHARDS.iter().map(|table| query.open(table.clone(), true, &host)).collect::<Result<Vec<_>>>()?;
    let mut merger = query.merger(cursors.len(), cursors.len() > 1, &host);
    while let Progress::Need(shard) = merger.fill(&mut |document| is_well_formed(document))? {
        let batch = cursors[shard].next_batch(7, 1000)?;
        merger.feed(shard, batch.bytes.into(), batch.done);
    }
    Ok(())
}

fn is_well_formed(document: Doc) -> bool {
    Doc::checked(document.as_bytes(), usize::MAX).expect("results are well formed");
    true
}

fn target(filter: &Filter) {
    for shard_key in LAYOUTS.iter().filter_map(|layout| layout.shard_key()) {
        black_box((filter.key_ranges(shard_key), filter.pinned_key(shard_key)));
    }
}

fn write(statement: Doc) -> Result<()> {
    let field = |name| statement.get(name).and_then(Value::as_doc).unwrap_or(Doc::EMPTY);
    let filter = Filter::parse(field("q"), &Scope::EMPTY)?;
    target(&filter);
    let update = Update::parse(field("u").as_value(), Doc::EMPTY, &Scope::EMPTY)?;
    let now = || std::time::Duration::ZERO;
    for document in DOCUMENTS.iter().map(DocBuf::as_doc) {
        _ = black_box(filter.matches(document));
        update.apply(document, &filter, &now).ok().flatten().inspect(|changed| _ = is_well_formed(changed.as_doc()));
    }
    is_well_formed(update.upsert(&filter, LAYOUTS[2].shard_key(), &now, || 1.into())?.as_doc());
    Ok(())
}

fn insert(document: Doc) {
    for layout in &LAYOUTS[1..] {
        _ = black_box(layout.shard_key().unwrap().key(document));
    }
    let mut stored = Vec::new();
    samples::segment(&[document.to_buf()], &LAYOUTS[2]).write_document(0, &mut stored).unwrap();
    assert_eq!(stored, document.as_bytes());
}

fn run(message: wire::Message) {
    black_box((message.body.to_string(), Key::of(message.body.as_value())));
    _ = read(message.body);
    _ = message.body.get("key").and_then(Value::as_doc).map(ShardKey::parse);
    let inside = message.body.fields().filter_map(|(name, value)| Some((name, value.as_array()?)));
    let inside = inside.flat_map(|(name, batch)| batch.values().filter_map(move |one| Some((name, one.as_doc()?))));
    let beside = message.sequences.iter().flatten().flat_map(|batch| Docs::trusted(batch.documents).map(|one| (batch.name, one)));
    for (name, one) in inside.chain(beside).take(4) {
        match name {
            "documents" => insert(one),
            "updates" | "deletes" => _ = write(one),
            "indexes" => _ = IndexSpec::parse(one),
            _ => {}
        }
    }
}

fuzz_target!(init: write_seeds(seeds), |input: &[u8]| {
    let mut frame = input.to_vec();
    _ = frame.first_chunk().map(|&start| wire::frame_bytes(start));
    black_box(wire::Header::read(&frame));
    let has_checksum = frame.get(16).is_some_and(|flags| flags & 1 == 1);
    if let Some((covered, checksum)) = frame.split_last_chunk_mut().filter(|_| has_checksum) {
        *checksum = crc32c::crc32c(covered).to_le_bytes();
    }
    if let Ok(message) = wire::parse(&frame) {
        let deadline = Instant::now() + WORK_TIME_MAX;
        Interrupt::new(move || Instant::now() > deadline).during(|| run(message));
    }
});

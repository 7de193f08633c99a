//! Queries that pass over most rows: `distinct`, the first and last of each key, and sorts with a skip.

use bson::oid::ObjectId;
use stipple_document::{Key, Path, Writer};

use super::*;
use crate::{GroupSpec, Groups, Sort};

/// The few values of `k` in one table.
fn keys(seed: u64) -> Bson {
    let id = |byte| ObjectId::from_bytes([byte; 12]);
    match seed % 5 {
        0 => bson!([-1, 0, 7, 8]),
        1 => bson!(["", "a", "ab", "b"]),
        2 => bson!([id(0), id(127), id(128), id(255)]),
        3 => bson!([{ "x": 1, "y": "a" }, { "x": 1, "y": "b" }, { "x": 2, "y": "a" }]),
        _ => bson!([1, 1.0, 1i64, "a", "a", f64::NAN, Bson::MaxKey, Bson::MaxKey]),
    }
}

/// `t` often ties. Of tables with odd values, only some have arrays, which cost an index its order.
fn reading(random: &mut Rng, number: u16, seed: u64) -> DocBuf {
    let [high, low] = number.wrapping_mul(7919).to_be_bytes();
    let id = match seed % 2 {
        0 => bson!(i32::from(u16::from_be_bytes([high, low]))),
        _ => bson!(ObjectId::from_bytes([high, 0, 0, 0, low, 0, 0, 0, 0, 0, 0, 0])),
    };
    let mut document = doc! {
        "_id": id, "k": pick(random, keys(seed).as_array().unwrap()), "z": random.i32(0..2), "u": random.i32(0..3),
        "t": bson::DateTime::from_millis(random.i64(0..150)), "v": { "number": i32::from(number) },
    };
    if seed >= 3 && random.u8(..40) == 0 {
        let (name, odd) = (pick(random, &["k", "t"]), odd_value(random));
        let has_arrays = seed % 3 == u64::from(name == "t");
        match random.u8(..4) {
            0 => document.remove(name),
            1 => document.insert(name, pick(random, &[Bson::Null, Bson::Undefined])),
            _ if odd.as_array().is_none() || has_arrays => document.insert(name, odd),
            _ => None,
        };
    }
    if seed % 4 == 3 && random.u8(..4) == 0 {
        // A rare field makes a raw row.
        document.insert(format!("rare{}", random.u8(..)), 1);
    }
    encode(document)
}

fn readings(seed: u64) -> Fixture {
    let mut random = Rng::with_seed(seed);
    let indexes = [
        doc! { "key": { "_id": 1 } },
        doc! { "key": { "k": 1, "t": -1 }, "sparse": seed % 2 == 1 },
        doc! { "key": { "z": 1, "k": 1, "t": 1 } },
        doc! { "key": { "t": 1 }, "partialFilterExpression": { "u": 1 } },
        doc! { "key": { "k.x": 1 } },
    ];
    let indexes = indexes.map(|index| IndexSpec::parse(encode(index).as_doc()).unwrap());
    let mut table = Table::new(Arc::new(Layout::new(None, indexes.to_vec())));
    let mut documents: Vec<DocBuf> = (0..2100).map(|number| reading(&mut random, number, seed)).collect();
    for rows in [0..1300, 1300..1950, 1950..2000] {
        let (mut builder, older) = (SegmentBuilder::new(), Layout::default());
        let layout = if seed == 5 && rows.start > 0 { &older } else { &**table.layout() };
        documents[rows].iter().for_each(|doc| builder.push(doc.as_doc()));
        let segment = Segment::from_bytes(builder.finish(layout)).unwrap();
        table.add_segment(segment);
    }
    documents[2000..].iter().for_each(|doc| table.insert(doc.as_doc()));
    let doomed = [
        doc! { "absent": 1 },
        doc! { "v.number": { "$mod": [5, 0] } },
        doc! { "k": &keys(seed).as_array().unwrap()[0] },
        doc! { "t": { "$not": { "$gt": bson::DateTime::from_millis(5), "$lt": bson::DateTime::from_millis(100) } }, "z": 0 },
    ];
    let doomed = filter_of(&doomed[seed as usize % 4]);
    for doc in documents.extract_if(.., |doc| doomed.matches(doc.as_doc()).unwrap()) {
        table.delete_row(table.find_id(doc.as_doc().id().unwrap()).unwrap().unwrap()).unwrap();
    }
    let host = Host::simulated(MemoryDisk::default(), seed);
    let (table, workers, budget) = (Arc::new(table), host.workers.clone(), Budget::new(&host, "test", true));
    Fixture { table, documents, scale: 1.0, condition_used: Document::new(), random, host, workers, budget }
}

fn filter_of(condition: &Document) -> Filter {
    Filter::parse(encode(condition.clone()).as_doc(), &Scope::EMPTY).unwrap()
}

fn sorted_by(pattern: &Document, documents: &mut [DocBuf]) {
    let sort = Sort::parse(encode(pattern.clone()).as_doc()).unwrap();
    documents.sort_by_cached_key(|doc| sort.key(doc.as_doc()).unwrap());
}

fn order(random: &mut Rng, choices: &[&[&str]]) -> Document {
    pick(random, choices).iter().map(|&name| (name.to_owned(), pick(random, &[1, -1]).into())).collect()
}

/// Runs the check with conditions that the indexes decide and some that they do not, each with its matches.
fn for_conditions(rounds: usize, check: impl Fn(&mut Fixture, Document, Vec<DocBuf>)) {
    for seed in 0..10 {
        let (mut fixture, keys) = (readings(seed), keys(seed));
        for _ in 0..rounds {
            let conditions = bson!([
                {}, {}, {}, { "z": 0 }, { "z": { "$in": [0, 1] } }, { "z": { "$gte": 0 } }, { "u": 1 },
                { "k": { "$in": &keys } }, { "t": { "$gt": bson::DateTime::from_millis(20) } },
            ]);
            let condition = pick(&mut fixture.random, conditions.as_array().unwrap()).as_document().unwrap().clone();
            let (filter, all) = (filter_of(&condition), fixture.documents.iter());
            let matching = all.filter(|doc| filter.matches(doc.as_doc()).unwrap()).cloned().collect();
            check(&mut fixture, condition, matching);
        }
    }
}

/// Equal numbers of different types may stand for each other, so groups are compared as keys.
fn assert_groups(fixture: &Fixture, command: Document, spec: &GroupSpec, expected: &Groups) {
    let key = |doc: DocBuf| Key::of(doc.as_doc().as_value());
    let written = |position| {
        let mut writer = Writer::new();
        expected.write(spec, position, &mut writer).unwrap();
        writer.finish()
    };
    let mut expected = Vec::from_iter((0..expected.len()).map(written).map(key));
    let mut found = Vec::from_iter(fixture.run(command.clone()).into_iter().map(key));
    expected.sort();
    found.sort();
    assert!(found == expected && !found.is_empty(), "{command}");
}

#[test]
fn distinct_agrees_with_the_general_evaluator() {
    let spec = GroupSpec::parse(encode(doc! { "_id": null }).as_doc(), &Scope::EMPTY).unwrap();
    for_conditions(12, |fixture, condition, matching| {
        let has_x = matching.iter().any(|doc| doc.as_doc().get("k").and_then(|k| k.as_doc()?.get("x")).is_some());
        let name = pick(&mut fixture.random, &["k", "k", "z", "t", if has_x { "k.x" } else { "k" }]);
        let (path, mut expected) = (Path::new(name), Groups::new(&spec));
        matching.iter().for_each(|doc| expected.add_distinct(&path, doc.as_doc()).unwrap());
        assert_groups(fixture, doc! { "distinct": "c", "key": name, "query": condition }, &spec, &expected);
    });
    assert_reached(&["leaps", "leaps under a prefix"]);
}

#[test]
fn the_ends_of_each_key_agree_with_a_full_sort() {
    const ORDERS: &[&[&str]] =
        &[&["k", "t"], &["k", "t"], &["t"], &["t", "k"], &["k", "t", "u"], &["k"], &["k", "_id"], &["k", "z", "t"]];
    for_conditions(20, |fixture, condition, mut matching| {
        let random = &mut fixture.random;
        let keys = bson!(["$k", "$k", "$k", "$k", { "a": "$k" }, { "a": "$k", "b": "$z" }, "$k.x", "$z"]);
        let (mut spec, pattern) = (doc! { "_id": pick(random, keys.as_array().unwrap()) }, order(random, ORDERS));
        for name in &["p", "q", "r"][..pick(random, &[0, 1, 1, 2, 2, 3])] {
            let output = pick(random, &["$_id", "$v", "$v.number", "$$ROOT"]);
            let own = if random.u8(..4) == 0 { order(random, ORDERS) } else { pattern.clone() };
            let accumulator = match random.u8(..12) {
                0..7 => doc! { pick(random, &["$first", "$last"]): output },
                7..10 => doc! { pick(random, &["$top", "$bottom"]): { "sortBy": own, "output": output } },
                10 => doc! { pick(random, &["$firstN", "$lastN"]): { "input": output, "n": 3 } },
                _ => doc! { "$sum": 1 },
            };
            spec.insert(*name, accumulator);
        }
        let pipeline = bson!([{ "$match": condition }, { "$sort": &pattern }, { "$group": &spec }]);
        let spec = GroupSpec::parse(encode(spec).as_doc(), &Scope::EMPTY).unwrap();
        let mut expected = Groups::new(&spec);
        sorted_by(&pattern, &mut matching);
        matching.iter().for_each(|doc| expected.add(&spec, doc.as_doc()).unwrap());
        assert_groups(fixture, doc! { "aggregate": "c", "pipeline": pipeline }, &spec, &expected);
    });
    assert_reached(&["leaps", "leaps under a prefix", "row built for a group"]);
}

#[test]
fn a_skip_agrees_with_a_full_sort() {
    for_conditions(16, |fixture, condition, mut matching| {
        let random = &mut fixture.random;
        let pattern = order(random, &[&["t"], &["t"], &["t", "u"], &["k", "t"], &["k"], &["_id"]]);
        let (skip, limit) = (random.usize(128..matching.len().max(200) + 50), pick(random, &[1, 10, 10, 300, 0]));
        sorted_by(&pattern, &mut matching);
        let command = doc! { "find": "c", "filter": condition, "sort": pattern, "skip": skip as i32, "limit": limit };
        let expected = matching.iter().skip(skip).take(if limit == 0 { usize::MAX } else { limit as usize });
        assert!(fixture.run(command.clone()).iter().eq(expected), "{command}");
    });
    assert_reached(&["floor", "floor past deleted rows"]);
}

#[test]
fn few_rows_are_read() {
    let fixture = readings(0);
    let latest = bson!([{ "$sort": { "k": 1, "t": -1 } }, { "$group": { "_id": "$k", "v": { "$first": "$v" } } }]);
    let commands = [
        doc! { "distinct": "c", "key": "k" },
        doc! { "aggregate": "c", "pipeline": &latest },
        doc! { "find": "c", "sort": { "t": -1 }, "skip": 1500, "limit": 5 },
    ];
    for command in commands.map(encode) {
        let account = Query::parse(command.as_doc()).unwrap().explain(&fixture.table, false, true, &fixture.host);
        let examined = account.unwrap().as_doc().get("totalDocsExamined").unwrap().to_i64().unwrap();
        // The memtable has 100.
        assert!(examined < 250, "{command:?} {examined}");
    }
    REACHED.take();
    fixture.run(doc! { "aggregate": "c", "pipeline": latest, "hint": { "$natural": 1 } });
    assert!((4..50).contains(&REACHED.take()["row built for a group"]));
}

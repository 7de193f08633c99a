//! The group kernel against the general evaluator, on tables where it must do most of the work itself.

mod downsampling;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use bson::oid::ObjectId;
use bson::{Bson, DateTime, Document, Timestamp, bson, doc};
use fastrand::Rng;
use stipple_document::{DocBuf, Key, Kind, Value, Writer, order};
use stipple_host::{Host, MemoryDisk, Workers};
use stipple_store::{Layout, SegmentBuilder};

use super::*;
use crate::group::Accumulator;
use crate::{Projection, Scope, Sort};

fn encode(document: Document) -> DocBuf {
    DocBuf::trusted(document.to_vec().unwrap())
}

fn pick(random: &mut Rng, choices: Bson) -> Bson {
    random.choice(choices.as_array().unwrap()).unwrap().clone()
}

/// Its fields give few keys in a block, a window of them, and a table. `odd_percent` are missing or of another type.
fn document(random: &mut Rng, id: i32, odd_percent: u8) -> DocBuf {
    let owner = [[7; 4], [0xFF, 3, 2, random.u8(..2)], [9, 0xFF, random.u8(..3), random.u8(..3)]];
    let word = ["", "a", "ab", "b", "c"][random.usize(..2) + id as usize / 2000];
    let mut document = doc! {
        "_id": id, "few": random.i32(-1..3), "slow": f64::from(id - 2000) / 64.0, "some": random.i32(-40..200),
        "many": random.i32(..) % 3000, "real": f64::from(random.i32(-400..400)) / 4.0, "long": random.i64(-9..9) << 49,
        "huge": random.i64(-2..2) << 62 | random.i64(0..3), "flag": random.bool(),
        "word": word,
        "date": DateTime::from_millis(random.i64(-5..50)), "stamp": Timestamp { time: !random.u32(..2), increment: 1 },
        "owner": ObjectId::from_bytes(owner.concat().try_into().unwrap()), "in": { "x": random.i32(0..20) },
        "pair": [random.i32(0..3), random.i32(0..3)],
    };
    for name in ["few", "real", "word", "owner"] {
        if random.u8(..100) < odd_percent {
            match pick(random, bson!([null, "gone", "gone", 2, 2i64, 2.0, -0.0, f64::NAN, f64::INFINITY])) {
                Bson::String(_) => document.remove(name),
                odd => document.insert(name, odd),
            };
        }
    }
    encode(document)
}

/// A table, and its documents in the order in which they are stored.
fn table(random: &mut Rng, odd_percent: u8) -> (Table, Vec<DocBuf>) {
    let documents = (0..6200).map(|id| document(random, id, odd_percent)).collect();
    stored(random, Layout::new(None, Vec::new()), documents)
}

/// Makes two segments and a memtable of the documents, deletes some of the later half, and gives back the rest.
fn stored(random: &mut Rng, layout: Layout, mut documents: Vec<DocBuf>) -> (Table, Vec<DocBuf>) {
    let (mut table, count) = (Table::new(Arc::new(layout)), documents.len());
    let (cut, sealed) = (count * 2 / 3, count - 30);
    for rows in [0..cut, cut..sealed] {
        let mut builder = SegmentBuilder::new();
        documents[rows].iter().for_each(|doc| builder.push(doc.as_doc()));
        table.add_segment(Segment::from_bytes(builder.finish(table.layout())).unwrap());
    }
    documents[sealed..].iter().for_each(|doc| table.insert(doc.as_doc()));
    for doc in documents.extract_if(count / 2.., |_| random.u8(..10) == 0) {
        table.delete_row(table.find_id(doc.as_doc().id().unwrap()).unwrap().unwrap()).unwrap();
    }
    (table, documents)
}

fn call(random: &mut Rng, operators: &[&str], arguments: Bson) -> Bson {
    bson!({ *random.choice(operators).unwrap(): arguments })
}

/// No result needs rounding, so the order of a sum cannot show.
fn number(random: &mut Rng, depth: u32) -> Bson {
    let (operators, arguments): (&[&str], _) = match if depth == 0 { 0 } else { random.u8(..7) } {
        0 | 1 => {
            return pick(random, bson!(["$few", "$slow", "$some", "$many", "$real", "$in.x", "$few", "$absent", 3]));
        }
        2 => (&["$floor", "$ceil", "$abs", "$trunc", "$round"], bson!([number(random, depth - 1)])),
        3 => (&["$divide", "$mod"], bson!([number(random, depth - 1), pick(random, bson!([4, -8i64, 16.0, 0.25]))])),
        4 => (&["$add", "$subtract", "$multiply"], bson!([number(random, depth - 1), number(random, 0)])),
        5 => (&["$ifNull"], bson!([number(random, depth - 1), 0])),
        _ => return bson!({ "$cond": ["$few", { "$mod": ["$some", "$few"] }, 0] }),
    };
    call(random, operators, arguments)
}

fn condition(random: &mut Rng, depth: u32) -> Bson {
    let compared = match random.u8(..if depth == 0 { 5 } else { 8 }) {
        0 | 1 => bson!([number(random, 1), number(random, 0)]),
        2 => bson!(["$word", pick(random, bson!(["a", "aa", "b", "z", 1, null, "$word"]))]),
        3 => bson!([pick(random, bson!([DateTime::from_millis(20), true])), pick(random, bson!(["$date", "$flag"]))]),
        4 => return pick(random, bson!(["$flag", "$few", "$real", "$word", "$absent"])),
        5 => return bson!({ "$not": [condition(random, depth - 1)] }),
        _ => {
            let arguments = bson!([condition(random, depth - 1), condition(random, 0)]);
            return call(random, &["$and", "$or"], arguments);
        }
    };
    call(random, &["$eq", "$ne", "$lt", "$lte", "$gt", "$gte"], compared)
}

fn value(random: &mut Rng) -> Bson {
    let branch =
        |random: &mut Rng| if random.bool() { number(random, 1) } else { pick(random, bson!([0, 1, "x", null])) };
    match random.u8(..10) {
        0..3 => number(random, 2),
        3 => condition(random, 1),
        4 | 5 => bson!({ "$cond": [condition(random, 1), branch(random), branch(random)] }),
        6 => bson!({ "$subtract": ["$date", pick(random, bson!([DateTime::from_millis(3), "$some"]))] }),
        _ => pick(random, bson!(["$word", "$date", "$owner", "$huge", "$long", "$stamp", "$flag", "$absent", null, 1])),
    }
}

fn spec(random: &mut Rng, accumulators: &[&str]) -> GroupSpec {
    let key = match random.u8(..5) {
        0 => bson!({ "a": { "$ifNull": [value(random), null] }, "b": "$flag" }),
        1 => bson!([value(random), "$few"]),
        _ => value(random),
    };
    let mut spec = doc! { "_id": key };
    if accumulators.contains(&"$push") {
        spec.insert("ids", doc! { "$push": "$_id" });
    }
    for name in ["p", "q"] {
        let accumulator = *random.choice(accumulators).unwrap();
        let whole = matches!(accumulator, "$first" | "$last") && random.bool();
        let argument = if whole { pick(random, bson!(["$$ROOT", "$pair", { "x": "$in" }])) } else { value(random) };
        spec.insert(name, doc! { accumulator: argument });
    }
    GroupSpec::parse(encode(spec).as_doc(), &Scope::EMPTY).unwrap()
}

/// The finished groups, in order of key.
fn results(spec: &GroupSpec, mut groups: Grouper) -> Vec<DocBuf> {
    let mut all = Vec::new();
    while let Some((groups, position)) = groups.pop().unwrap() {
        let mut writer = Writer::new();
        groups.write(spec, position, &mut writer).unwrap();
        all.push(writer.finish());
    }
    all.sort_by_cached_key(|doc| Key::of(doc.as_doc().id().unwrap()));
    all
}

/// Equal numbers of different types may stand for each other, but a total has only one right type.
fn agree(accumulator: Accumulator, found: Value, expected: Value) -> bool {
    let sorted = |set: Value| set.as_array().unwrap().values().map(Key::of).collect::<BTreeSet<_>>();
    match (accumulator, found.to_f64().zip(expected.to_f64())) {
        (Accumulator::Sum, _) => found.kind == expected.kind && order::equal(found, expected),
        (Accumulator::AddToSet, _) => sorted(found) == sorted(expected),
        (Accumulator::StdDevPop | Accumulator::StdDevSamp, Some((found, expected))) if expected.is_finite() => {
            (found - expected).abs() <= expected * 1e-9 || found.max(expected) < 1e-9
        }
        _ => order::equal(found, expected),
    }
}

/// Counts the rows that the kernel hands back.
struct Watched<'a>(Grouping<'a>, parking_lot::Mutex<usize>);

impl Reducer for Watched<'_> {
    type Meaning = (KeyPart, Vec<Feed>);
    type Output = Grouper;

    fn start(&self, budget: &Budget) -> Grouper {
        self.0.start(budget)
    }

    fn reads(&self, name: &[u8]) -> bool {
        self.0.reads(name)
    }

    fn compile(&self, segment: &Segment, shape: &Shape) -> Option<Recipe<Self::Meaning>> {
        self.0.compile(segment, shape)
    }

    fn group(&self, groups: &mut Grouper, rows: &mut Rows, meaning: &Self::Meaning, group: Folded) -> Result<()> {
        self.0.group(groups, rows, meaning, group)
    }

    fn leftover(&self, groups: &mut Grouper, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<()> {
        *self.1.lock() += if matches!(place, Place::Block { .. }) { mask.count() } else { 0 };
        self.0.leftover(groups, scanner, place, mask)
    }

    fn join(&self, groups: &mut Grouper, other: Grouper) -> Result<()> {
        self.0.join(groups, other)
    }
}

fn budget(workers: Workers, bytes_max: usize) -> Budget {
    let mut host = Host::simulated(MemoryDisk::default(), 1);
    workers.memory().set_stage_bytes_max(bytes_max);
    host.workers = workers;
    Budget::new(&host, "test", true)
}

/// Runs a stage on the documents, and gives the spec that would do its work too, if there is one.
type Before = fn(&mut Rng, &GroupSpec, &mut Vec<DocBuf>) -> Option<GroupSpec>;

const NOTHING: Before = |_, spec, _| Some(spec.clone());

fn pick_document(random: &mut Rng, choices: Bson) -> DocBuf {
    encode(pick(random, choices).as_document().unwrap().clone())
}

/// Gives the percentage of the specs for which the kernel took every row of the segments.
fn compare_specs(seed: u64, accumulators: &[&str], before: Before) -> usize {
    const ROUNDS: usize = 40;
    let (random, mut taken) = (&mut Rng::with_seed(seed), 0);
    let (roomy, cramped) = (budget(Workers::pool(), 1 << 30), budget(Workers::pool(), 60_000));
    for odd_percent in [0, 0, 4] {
        let (table, documents) = table(random, odd_percent);
        for _ in 0..ROUNDS {
            let spec = spec(random, accumulators);
            let filters = bson!([{}, {}, { "flag": true }, { "some": 7 }, { "_id": { "$gt": 1100 } }]);
            let filter = Filter::parse(pick_document(random, filters).as_doc(), &Scope::EMPTY).unwrap();
            let mut input: Vec<_> =
                documents.iter().filter(|doc| filter.matches(doc.as_doc()).unwrap()).cloned().collect();
            let Some(fused) = before(random, &spec, &mut input) else { continue };
            let watched = Watched(Grouping::new(&fused), 0.into());
            let found = reduce(&table, &filter, &watched, if random.u8(..4) == 0 { &cramped } else { &roomy });
            let found = found.map(|groups| results(&spec, groups));
            if let (Ok(found), true) = (&found, fused.depends_on_order()) {
                // Any order will do, so long as every accumulator saw the one that `ids` shows.
                let ids =
                    found.iter().flat_map(|group| group.as_doc().get("ids").unwrap().as_array().unwrap().values());
                let places: HashMap<Value, usize> = ids.zip(0..).collect();
                input.sort_by_cached_key(|doc| places[&doc.as_doc().id().unwrap()]);
            }
            let mut expected = Grouper::new(&spec, &roomy);
            let outcome = input.iter().try_for_each(|doc| expected.update(|groups| groups.add(&spec, doc.as_doc())));
            assert_eq!(found.is_ok(), outcome.is_ok(), "{spec:?}");
            let Ok(found) = found else { continue };
            taken += usize::from(*watched.1.lock() == 0);
            let expected = results(&spec, expected);
            assert!(found.len() == expected.len() && !found.is_empty(), "{spec:?} {filter:?}");
            for (found, expected) in found.iter().map(DocBuf::as_doc).zip(expected.iter().map(DocBuf::as_doc)) {
                let accumulators =
                    [Accumulator::First].into_iter().chain(spec.fields.iter().map(|it| it.accumulator.clone()));
                let mut fields = accumulators.zip(found.values().zip(expected.values()));
                let is_same = fields.all(|(accumulator, (found, expected))| agree(accumulator, found, expected));
                assert!(is_same, "{found:?} {expected:?} {spec:?} {filter:?}");
            }
        }
    }
    taken * 100 / (3 * ROUNDS)
}

#[test]
fn folds_agree_with_the_general_evaluator() {
    let taken_percent = compare_specs(1, &["$sum", "$avg", "$min", "$max"], NOTHING);
    assert!(taken_percent > 50, "{taken_percent}");
}

#[test]
fn sets_and_deviations_agree_with_the_general_evaluator() {
    let taken_percent = compare_specs(2, &["$sum", "$addToSet", "$stdDevPop", "$stdDevSamp"], NOTHING);
    assert!(taken_percent > 50, "{taken_percent}");
}

#[test]
fn lists_agree_with_the_general_evaluator() {
    let taken_percent = compare_specs(3, &["$first", "$last", "$push", "$max"], NOTHING);
    assert!(taken_percent > 30, "{taken_percent}");
}

#[test]
fn a_group_can_do_the_work_of_a_sort() {
    let sort: Before = |random, spec, documents| {
        let patterns = bson!([{ "real": -1 }, { "few": 1, "many": -1 }, { "word": -1, "pair": 1 }, { "in.x": 1 }]);
        let sort = Sort::parse(pick_document(random, patterns).as_doc()).unwrap();
        documents.sort_by_cached_key(|doc| sort.key(doc.as_doc()).unwrap());
        spec.after_sort(&sort)
    };
    let taken_percent = compare_specs(6, &["$first", "$last", "$sum"], sort);
    assert!(taken_percent > 25, "{taken_percent}");
}

/// The first and the last `a` and `b` of one segment's documents, in order of `t`.
fn ends_by_rank(documents: &[Document]) -> Vec<i64> {
    let mut table = Table::new(Arc::new(Layout::new(None, Vec::new())));
    documents.iter().for_each(|doc| table.insert(encode(doc.clone()).as_doc()));
    table.seal().unwrap();
    let spec = doc! { "_id": null, "p": { "$first": "$a" }, "q": { "$first": "$b" }, "r": { "$last": "$a" }, "s": { "$last": "$b" } };
    let sort = Sort::parse(encode(doc! { "t": 1 }).as_doc()).unwrap();
    let spec = GroupSpec::parse(encode(spec).as_doc(), &Scope::EMPTY).unwrap().after_sort(&sort).unwrap();
    let found = results(&spec, group(&table, &Filter::ALL, &spec, &budget(Workers::inline(), 1 << 30)).unwrap());
    found[0].as_doc().values().filter_map(Value::to_i64).collect()
}

#[test]
fn ranks_of_different_types_keep_the_order_of_their_types() {
    let ranks = [bson!(5), bson!("a"), bson!(true), bson!(DateTime::from_millis(-1))];
    let documents: Vec<_> = ranks.iter().zip(0..).map(|(t, id)| doc! { "_id": id, "t": t, "a": id, "b": id }).collect();
    assert_eq!(ends_by_rank(&documents), [0, 0, 3, 3]);
}

#[test]
fn where_ranks_tie_every_accumulator_takes_the_same_document() {
    let ends = ends_by_rank(&[1, 2, 3].map(|a| doc! { "_id": 0, "t": 0, "a": a, "b": -a }));
    assert_eq!([ends[0], ends[2]], [-ends[1], -ends[3]]);
}

#[test]
fn a_group_can_do_the_work_of_a_projection() {
    let project: Before = |random, spec, documents| {
        let kept = bson!([
            { "few": 0, "word": 0 }, { "in.x": 0 }, { "some": 1, "real": 1, "in": 1, "flag": 1 },
            { "few": "$some", "some": 1, "date": 1 }, { "flag": { "$gt": ["$few", 0] }, "few": 1 },
        ]);
        let added = bson!([{ "few": { "$abs": "$some" } }, { "flag": "$absent" }, { "in": "$few" }, { "in.x": 1 }]);
        let projection = match random.bool() {
            true => Projection::parse(pick_document(random, kept).as_doc(), &Scope::EMPTY).unwrap(),
            false => Projection::adding(pick_document(random, added).as_doc(), &Scope::EMPTY).unwrap(),
        };
        let fused = spec.after_projection(&projection)?;
        documents.iter_mut().for_each(|doc| *doc = projection.apply(doc.as_doc()).unwrap());
        Some(fused)
    };
    let taken_percent = compare_specs(7, &["$min", "$sum", "$max"], project);
    assert!(taken_percent > 20, "{taken_percent}");
}

#[test]
fn distinct_agrees_with_the_general_evaluator() {
    let ((table, documents), budget) = (table(&mut Rng::with_seed(4), 4), budget(Workers::pool(), 60_000));
    let spec = GroupSpec { key: Expr::Root, fields: Vec::new() };
    for name in ["few", "many", "real", "word", "owner", "huge", "in", "in.x", "pair", "pair.1", "absent"] {
        let (path, mut expected) = (Path::new(name), Grouper::new(&spec, &budget));
        documents.iter().for_each(|doc| expected.update(|groups| groups.add_distinct(&path, doc.as_doc())).unwrap());
        let found = distinct(&table, &Filter::ALL, &path, &budget).unwrap();
        let keys = |groups| results(&spec, groups).iter().map(|doc| Key::of(doc.as_doc().as_value())).collect();
        let (found, expected): (Vec<Key>, Vec<Key>) = (keys(found), keys(expected));
        assert!(found == expected && found.is_empty() == (name == "absent"), "{name}");
    }
}

#[test]
fn keys_and_extremes_keep_their_types() {
    let ((table, _), budget) = (table(&mut Rng::with_seed(5), 0), budget(Workers::inline(), 1 << 30));
    let filter = Filter::parse(encode(doc! { "_id": { "$lt": 3000 } }).as_doc(), &Scope::EMPTY).unwrap();
    for (key, kind) in [("$few", Kind::Int32), ("$slow", Kind::Double), ("$long", Kind::Int64), ("$huge", Kind::Int64)]
    {
        let spec =
            GroupSpec::parse(encode(doc! { "_id": key, "least": { "$min": key } }).as_doc(), &Scope::EMPTY).unwrap();
        let found = results(&spec, group(&table, &filter, &spec, &budget).unwrap());
        assert!(found.iter().flat_map(|doc| doc.as_doc().values()).all(|value| value.kind == kind), "{key}");
    }
}

#[test]
fn a_small_table_is_grouped_in_its_stored_order() {
    let (random, mut table) = (&mut Rng::with_seed(8), Table::new(Arc::new(Layout::new(None, Vec::new()))));
    (0..1500).for_each(|id| table.insert(document(random, id, 20).as_doc()));
    table.seal().unwrap();
    let spec =
        GroupSpec::parse(encode(doc! { "_id": "$few", "ids": { "$push": "$_id" } }).as_doc(), &Scope::EMPTY).unwrap();
    for group in results(&spec, group(&table, &Filter::ALL, &spec, &budget(Workers::pool(), 1 << 30)).unwrap()) {
        assert!(group.as_doc().get("ids").unwrap().as_array().unwrap().values().map(Value::to_i64).is_sorted());
    }
}

/// Enough keys for a large window, for batches of lookups, and for a spill from each.
#[test]
fn many_keys_agree_with_a_plain_map() {
    const KEYS: i32 = 45_000;
    let (mut table, mut expected) = (Table::new(Arc::new(Layout::new(None, Vec::new()))), HashMap::new());
    for ids in [0..100_000, 100_000..120_000] {
        let mut builder = SegmentBuilder::new();
        for id in ids {
            let (key, mut document) = (id * 7919 % KEYS, Writer::new());
            document.put("_id", id).put("number", key).put("text", key.to_string());
            builder.push(document.finish().as_doc());
            *expected.entry(key).or_insert(0) += i64::from(id);
        }
        table.add_segment(Segment::from_bytes(builder.finish(table.layout())).unwrap());
    }
    let keys = bson!(["$number", "$text", { "$concat": ["$text"] }]);
    for (key, bytes_max) in keys.as_array().unwrap().iter().flat_map(|key| [(key, 1 << 30), (key, 3 << 20)]) {
        let spec =
            GroupSpec::parse(encode(doc! { "_id": key, "total": { "$sum": "$_id" } }).as_doc(), &Scope::EMPTY).unwrap();
        let found = results(&spec, group(&table, &Filter::ALL, &spec, &budget(Workers::pool(), bytes_max)).unwrap());
        let pair = |group: &DocBuf| {
            let [key, total] = ["_id", "total"].map(|name| group.as_doc().get(name).unwrap());
            (
                key.to_i64().map_or_else(|| key.as_str().unwrap().parse().unwrap(), |key| key as i32),
                total.to_i64().unwrap(),
            )
        };
        assert!(
            found.len() == expected.len() && found.iter().map(pair).collect::<HashMap<_, _>>() == expected,
            "{key}"
        );
    }
}

#[test]
fn functions_of_dates_and_reals_agree_with_the_general_evaluator() {
    let (random, roomy) = (&mut Rng::with_seed(9), budget(Workers::inline(), 1 << 30));
    // The dates span two changes of the clocks in each zone, and the end of a year.
    let document = |id: i32| {
        let date = DateTime::from_millis(1_601_510_400_000 + random.i64(0..200 * 86_400_000));
        encode(
            doc! { "_id": id, "date": date, "real": f64::from(random.i32(1..999)) / 1000.0, "whole": random.i32(1..9) },
        )
    };
    let documents: Vec<DocBuf> = (0..1500).map(document).collect();
    let mut table = Table::new(Arc::new(Layout::new(None, Vec::new())));
    documents.iter().for_each(|doc| table.insert(doc.as_doc()));
    table.seal().unwrap();
    let mut keys = vec![bson!({ "$toLong": "$date" }), bson!({ "$toDouble": "$whole" }), bson!({ "$hour": "$absent" })];
    for zone in ["UTC", "-03:30", "America/New_York", "Australia/Lord_Howe"] {
        let parts = ["$year", "$dayOfMonth", "$hour", "$millisecond", "$dayOfWeek", "$isoWeek", "$isoWeekYear"];
        keys.extend(parts.map(|part| bson!({ part: { "date": "$date", "timezone": zone } })));
        for unit in ["hour", "day", "week", "quarter"] {
            keys.push(bson!({ "$dateTrunc": { "date": "$date", "unit": unit, "binSize": 2, "timezone": zone } }));
            keys.push(
                bson!({ "$dateSubtract": { "startDate": "$date", "unit": unit, "amount": 3, "timezone": zone } }),
            );
        }
        let formats = ["%Y-%m", "%j %H", "%M.%L"];
        keys.extend(formats.map(|it| bson!({ "$dateToString": { "date": "$date", "format": it, "timezone": zone } })));
    }
    keys.extend(["$sin", "$acos", "$ln", "$atanh", "$degreesToRadians"].map(|name| bson!({ name: "$real" })));
    keys.extend(["$pow", "$atan2"].map(|name| bson!({ name: ["$real", "$whole"] })));
    keys.extend(["$round", "$trunc"].map(|name| bson!({ name: ["$real", 2] })));
    keys.push(bson!({ "$toInt": { "$multiply": ["$real", -3] } }));
    for key in keys {
        let spec = doc! { "_id": &key, "count": { "$sum": 1 } };
        let spec = GroupSpec::parse(encode(spec).as_doc(), &Scope::EMPTY).unwrap();
        let (watched, mut expected) = (Watched(Grouping::new(&spec), 0.into()), Grouper::new(&spec, &roomy));
        let found = reduce(&table, &Filter::ALL, &watched, &roomy).unwrap();
        documents.iter().for_each(|doc| expected.update(|groups| groups.add(&spec, doc.as_doc())).unwrap());
        assert_eq!((results(&spec, found), *watched.1.lock()), (results(&spec, expected), 0), "{key}");
    }
    for refused in [bson!({ "$asin": "$whole" }), bson!({ "$pow": [{ "$floor": "$real" }, -1] })] {
        let spec = GroupSpec::parse(encode(doc! { "_id": refused }).as_doc(), &Scope::EMPTY).unwrap();
        assert!(group(&table, &Filter::ALL, &spec, &roomy).is_err());
    }
}

#[test]
fn selections_percentiles_and_decimals_agree_on_columns_threads_and_disk() {
    let random = &mut Rng::with_seed(10);
    let (roomy, cramped) = (budget(Workers::pool(), 1 << 30), budget(Workers::pool(), 60_000));
    let (table, documents) = table(random, 0);
    let accumulators = [
        bson!({ "$minN": { "input": "$many", "n": 3 } }),
        bson!({ "$maxN": { "input": "$word", "n": 2 } }),
        bson!({ "$top": { "output": "$_id", "sortBy": { "real": -1 } } }),
        bson!({ "$topN": { "output": "$pair", "sortBy": { "few": 1, "real": 1 }, "n": 4 } }),
        bson!({ "$bottomN": { "output": "$_id", "sortBy": { "real": -1 }, "n": 30 } }),
        bson!({ "$percentile": { "input": "$real", "p": [0, 0.3, 1], "method": "approximate" } }),
        bson!({ "$avg": { "$cond": ["$flag", { "$toDecimal": "$real" }, "$some"] } }),
    ];
    for (accumulator, key) in accumulators.iter().flat_map(|it| [(it, "$few"), (it, "$many")]) {
        let spec = GroupSpec::parse(encode(doc! { "_id": key, "p": accumulator }).as_doc(), &Scope::EMPTY).unwrap();
        let mut expected = Grouper::new(&spec, &roomy);
        documents.iter().for_each(|doc| expected.update(|groups| groups.add(&spec, doc.as_doc())).unwrap());
        let expected = results(&spec, expected);
        for budget in [&roomy, &cramped] {
            assert_eq!(results(&spec, group(&table, &Filter::ALL, &spec, budget).unwrap()), expected, "{accumulator}");
        }
    }
}

#[test]
fn accumulators_that_keep_order_keep_it_through_a_spill() {
    let spec = doc! {
        "_id": "$many", "first": { "$firstN": { "input": "$_id", "n": 2 } }, "last": { "$lastN": { "input": "$_id", "n": 2 } },
        "joined": { "$concatArrays": "$pair" }, "merged": { "$mergeObjects": "$in" }, "union": { "$setUnion": "$pair" },
    };
    let spec = GroupSpec::parse(encode(spec).as_doc(), &Scope::EMPTY).unwrap();
    let (_, documents) = table(&mut Rng::with_seed(11), 0);
    let [whole, spilled] = [1 << 30, 60_000].map(|bytes_max| {
        let mut groups = Grouper::new(&spec, &budget(Workers::inline(), bytes_max));
        documents.iter().for_each(|doc| groups.update(|groups| groups.add(&spec, doc.as_doc())).unwrap());
        results(&spec, groups)
    });
    assert_eq!(whole, spilled);
}

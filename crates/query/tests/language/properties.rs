//! Seeded properties: splitting changes no answer, and targeting loses no document.

use fastrand::Rng;
use stipple_document::{DocBuf, ShardKey};
use stipple_query::{Filter, Scope};

use crate::cluster::Cluster;
use crate::notation::{doc, same};

pub fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

const SCALARS: &[&str] =
    &["null", "nan", "-1", "0", "1", "1.0", "1L", "2", "2.5", "\"\"", "\"a\"", "{x: 1}", "true", "MinKey", "MaxKey"];

fn filter(random: &mut Rng, depth: usize) -> String {
    if depth > 0 && random.bool() {
        let operator = pick(random, &["$and", "$and", "$or", "$or", "$nor"]);
        return format!("{{{operator}: [{}, {}]}}", filter(random, depth - 1), filter(random, depth - 1));
    }
    let mut condition = |name| match pick(random, &["$eq", "$eq", "$in", "$lt", "$lte", "$gt", "$gte", "$ne", ""]) {
        "" => String::new(),
        "$in" => format!("{name}: {{$in: [{}, {}]}}", pick(random, SCALARS), pick(random, SCALARS)),
        operator => format!("{name}: {{{operator}: {}}}", pick(random, SCALARS)),
    };
    format!("{{{}, {}}}", condition("a"), condition("b"))
}

#[test]
fn key_ranges_hold_every_matching_document() {
    let patterns = ["{a: 1}", "{a: \"hashed\"}", "{a: 1, b: 1}", "{b: \"hashed\", a: 1}", "{a: 1, b: \"hashed\"}"];
    let field = |name| SCALARS.iter().map(move |value| format!("{name}: {value}")).chain([String::new()]);
    let documents: Vec<DocBuf> =
        field("a").flat_map(|a| field("b").map(move |b| doc(&format!("{{{a}, {b}}}")))).collect();
    let (mut random, mut matched, mut excluded, mut pinned) = (Rng::with_seed(1), 0, 0, 0);
    for _ in 0..1000 {
        let shard_key = ShardKey::parse(doc(pick(&mut random, &patterns)).as_doc()).unwrap();
        let text = filter(&mut random, 2);
        let filter = Filter::parse(doc(&text).as_doc(), &Scope::EMPTY).unwrap();
        let (ranges, pinned_key) = (filter.key_ranges(&shard_key), filter.pinned_key(&shard_key));
        assert!(
            ranges.iter().all(|range| !range.is_empty()) && ranges.is_sorted_by(|left, right| left.end <= right.start)
        );
        for document in documents.iter().map(DocBuf::as_doc) {
            let key = shard_key.key(document).unwrap();
            let covered = ranges.iter().any(|range| range.contains(&key));
            excluded += usize::from(!covered);
            if filter.matches(document).unwrap() {
                assert!(covered, "{text} loses {document} under {shard_key:?}");
                assert!(
                    pinned_key.as_ref().is_none_or(|pinned| *pinned == key),
                    "{text} pins another key than {document}'s"
                );
                matched += 1;
                pinned += usize::from(pinned_key.is_some());
            }
        }
    }
    assert!(matched > 10_000 && excluded > 10_000 && pinned > 100, "{matched} {excluded} {pinned}");
}

#[test]
fn key_ranges_are_tight_for_lists_and_bounds() {
    let shard_key = ShardKey::parse(doc("{a: 1, b: 1}").as_doc()).unwrap();
    let text = "{$or: [{a: {$in: [1, 3]}, b: {$gt: 1, $lte: 3}}, {a: {$gte: 4}}]}";
    let filter = Filter::parse(doc(text).as_doc(), &Scope::EMPTY).unwrap();
    let ranges = filter.key_ranges(&shard_key);
    for document in (0..25).map(|n| doc(&format!("{{a: {}, b: {}}}", n / 5, n % 5))) {
        let key = shard_key.key(document.as_doc()).unwrap();
        assert_eq!(
            Ok(ranges.iter().any(|range| range.contains(&key))),
            filter.matches(document.as_doc()),
            "{document:?}"
        );
    }
}

/// Stages that leave the order of their documents defined, if it was.
pub const STAGES: &[&str] = &[
    "{$match: {v: {$gte: 2}}}",
    "{$skip: 3}",
    "{$limit: 1}",
    "{$limit: 12}",
    "{$sort: {v: -1, k: 1}}",
    "{$set: {v: {$mod: [{$add: [\"$v\", 3]}, 7]}}}",
    "{$project: {k: 1, v: 1}}",
    "{$group: {_id: \"$k\", v: {$first: \"$v\"}, k: {$last: \"$_id\"}, all: {$push: \"$v\"}}}, {$sort: {_id: 1}}",
    "{$group: {_id: \"$k\", v: {$sum: \"$v\"}, k: {$max: \"$v\"}, m: {$avg: \"$v\"}, d: {$stdDevSamp: \"$v\"}}}, {$sort: {_id: 1}}",
    "{$group: {_id: \"$k\", v: {$addToSet: \"$v\"}}}, {$set: {v: {$size: \"$v\"}}}, {$sort: {_id: -1}}",
    "{$count: \"v\"}",
];

#[test]
fn any_partition_gives_the_answer_of_one_shard() {
    let (mut random, mut nonempty) = (Rng::with_seed(2), 0);
    for _ in 0..40 {
        let document = |id| {
            let (k, v) = (pick(&mut random, &["0", "1", "2", "null", "\"a\""]), random.i32(0..9));
            doc(&format!("{{_id: {id}, k: {k}, v: {v}, p: [{}, {}]}}", random.i32(-3..3), random.i32(-3..3)))
        };
        let documents: Vec<DocBuf> = (0..60).map(document).collect();
        let shard_count = random.usize(2..6);
        let whole = Cluster::new(&documents, Some("p"), 1, |_| 0);
        let split =
            Cluster::new(&documents, Some("p"), shard_count, |_| random.usize(..shard_count).min(random.usize(..9)));
        for _ in 0..25 {
            let start = pick(&mut random, &["{$sort: {k: 1}}", "{$geoNear: {near: [0, 1], distanceField: \"e\"}}"]);
            let stages: Vec<&str> = (0..random.usize(..5)).map(|_| pick(&mut random, STAGES)).collect();
            let text = format!("{{aggregate: \"c\", pipeline: [{start}, {}]}}", stages.join(", "));
            let expected = whole.run(doc(&text).as_doc(), usize::MAX).unwrap();
            let found = split.run(doc(&text).as_doc(), random.usize(1..20)).unwrap();
            let agree = |(left, right): (&DocBuf, &DocBuf)| same(left.as_doc().as_value(), right.as_doc().as_value());
            assert!(
                found.len() == expected.len() && found.iter().zip(&expected).all(agree),
                "{text}\n{found:?}\n{expected:?}"
            );
            nonempty += usize::from(!expected.is_empty());
        }
    }
    assert!(nonempty > 700, "{nonempty}");
}

#[test]
fn equal_numbers_of_any_type_form_one_group() {
    let documents = ["1", "1.0", "1L", "2"].iter().zip(0..).map(|(k, id)| doc(&format!("{{_id: {id}, k: {k}}}")));
    let cluster = Cluster::new(&documents.collect::<Vec<_>>(), None, 2, |position| position % 2);
    let command = doc(
        "{aggregate: \"c\", pipeline: [{$group: {_id: \"$k\", n: {$sum: 1}}}, {$sort: {_id: 1}}, {$unset: \"_id\"}]}",
    );
    assert_eq!(cluster.run(command.as_doc(), 10).unwrap(), [doc("{n: 3}"), doc("{n: 1}")]);
}

#[test]
fn the_geo_near_command_wraps_the_nearest_and_breaks_ties_by_id() {
    let documents = ["{_id: 0, p: [9, 9]}", "{_id: 2, p: [0, 1]}", "{_id: 1, p: [1, 0]}"].map(doc);
    let command = doc("{geoNear: \"c\", near: [0, 0], num: 2, includeLocs: true, distanceMultiplier: 3}");
    let expected =
        ["{dis: 3.0, loc: [1, 0], obj: {_id: 1, p: [1, 0]}}", "{dis: 3.0, loc: [0, 1], obj: {_id: 2, p: [0, 1]}}"];
    assert_eq!(
        Cluster::new(&documents, Some("p"), 3, |position| position).run(command.as_doc(), 10).unwrap(),
        expected.map(doc)
    );
}

#[test]
fn chance_picks_its_share_of_documents_and_only_once() {
    for text in ["{$sampleRate: 0.25, k: 1}", "{$expr: {$lt: [{$rand: {}}, 0.25]}, k: 1}"] {
        let filter = Filter::parse(doc(text).as_doc(), &Scope::at(0, 1)).unwrap();
        let documents = Vec::from_iter((0..2000).map(|id| doc(&format!("{{_id: {id}, k: 1}}"))));
        let picked = documents.iter().filter(|it| filter.matches(it.as_doc()).unwrap()).count();
        assert!((400..600).contains(&picked), "{picked}");
        assert!(documents.iter().all(|it| filter.still_matches(it.as_doc()).unwrap()));
        assert_eq!(filter.still_matches(doc("{_id: 1, k: 2}").as_doc()), Ok(false));
    }
}

#[test]
fn the_current_date_is_read_once_for_a_document() {
    let (given, seconds) = (doc("{$currentDate: {a: true, b: {$type: \"timestamp\"}}}"), std::cell::Cell::new(7));
    let update =
        stipple_query::Update::parse(given.as_doc().as_value(), stipple_document::Doc::EMPTY, &Scope::EMPTY).unwrap();
    let now = || std::time::Duration::from_secs(seconds.replace(8));
    let expected = doc(r#"{a: @7000, b: `{"$timestamp": {"t": 7, "i": 1}}`}"#);
    assert_eq!(update.apply(stipple_document::Doc::EMPTY, &Filter::ALL, &now), Ok(Some(expected)));
}

//! The quick ways of joining, branching and sampling, against the plain ways and against counts of their work.

use fastrand::Rng;
use stipple_document::{Code, DocBuf, Value, Writer};
use stipple_host::{Host, Interrupt, MemoryDisk, Workers};

use crate::cluster::Cluster;
use crate::notation::doc;
use crate::overload::{aggregate, cramped};
use crate::properties::pick;

/// Nothing can be moved across it, fused with it or narrowed through it.
const BARRIER: &str = r#"{$redact: "$$KEEP"}"#;

fn mixed(random: &mut Rng, count: usize, shard_count: usize) -> Cluster {
    const VALUES: &[&str] = &[
        "1",
        "1.0",
        "2L",
        "3",
        "null",
        "[]",
        "[1, 2]",
        "[[1, 2], null]",
        "{b: 1}",
        "[{b: 2}, {b: [3]}]",
        "[{c: 1}]",
        "\"a\"",
    ];
    let document = |id| {
        let (name, value) = (pick(random, &["a", "a", "a", "other"]), pick(random, VALUES));
        doc(&format!("{{_id: {id}, k: {}, {name}: {value}, list: [{}, 3]}}", random.u8(..5), random.u8(..4)))
    };
    Cluster::new(&Vec::from_iter((0..count).map(document)), None, shard_count, |position| position % shard_count)
}

fn numbered(count: i32, shard_count: usize, padding_bytes: usize) -> Cluster {
    let document = |id: i32| {
        let mut document = Writer::new();
        document.put("_id", id).put("half", id / 2).put("k", id % 7).put("padding", "x".repeat(padding_bytes));
        document.open_array("list").push(id % 3).push(id % 5).close();
        document.finish()
    };
    Cluster::new(&Vec::from_iter((0..count).map(document)), None, shard_count, |position| position % shard_count)
}

fn run(cluster: &Cluster, stages: &str) -> Vec<DocBuf> {
    cluster.run(aggregate(stages, "").as_doc(), 500).unwrap_or_else(|error| panic!("{stages}: {error}"))
}

#[test]
fn a_join_by_keys_agrees_with_a_query_for_each_document() {
    const PATHS: &[&str] = &["a", "a.b", "a.0", "k", "list"];
    const RESTS: &[&str] = &[
        "{$sort: {_id: 1}}",
        "{$match: {k: {$gt: 0}}}, {$unwind: \"$list\"}, {$sort: {_id: 1}}, {$project: {list: 1, v: \"$$v\"}}",
        "{$sort: {k: -1}}, {$limit: 2}",
        "{$group: {_id: null, n: {$sum: \"$k\"}}}",
    ];
    let (mut random, mut found) = (Rng::with_seed(1), 0);
    for round in 0..150 {
        let cluster = mixed(&mut random, 30, 1 + round % 3);
        let (local, foreign, rest) = (pick(&mut random, PATHS), pick(&mut random, PATHS), pick(&mut random, RESTS));
        let (fields, first) = match round % 3 {
            0 => (format!("localField: \"{local}\", foreignField: \"{foreign}\", "), String::new()),
            1 => (String::new(), format!("{{$match: {{$expr: {{$eq: [\"${foreign}\", \"$$v\"]}}}}}}, ")),
            _ => (String::new(), format!("{{$match: {{k: {{$ne: 2}}, $expr: {{$in: [\"${foreign}\", \"$$l\"]}}}}}}, ")),
        };
        let join = |last: &str| {
            let variables = format!("let: {{v: \"${local}\", l: [\"${local}\", 3]}}");
            let options = format!("from: \"c\", {fields}{variables}, pipeline: [{first}{rest}{last}], as: \"r\"");
            run(&cluster, &format!("{{$sort: {{_id: 1}}}}, {{$lookup: {{{options}}}}}"))
        };
        // A pipeline that may be random is run anew for each document.
        let (quick, plain) = (join(""), join(", {$match: {$expr: {$or: [true, {$literal: {$rand: {}}}]}}}"));
        assert_eq!(quick, plain, "{fields}{first}{rest} of {local}");
        found += quick.iter().filter(|doc| doc.as_doc().get("r").is_some_and(|list| list.bytes.len() > 5)).count();
    }
    assert!(found > 1500, "{found}");
}

#[test]
fn moving_fusing_and_branching_change_no_answer() {
    const STAGES: &[&str] = &[
        "{$unwind: {path: \"$list\", includeArrayIndex: \"i\"}}",
        "{$unwind: {path: \"$r\", preserveNullAndEmptyArrays: true, includeArrayIndex: \"j\"}}",
        "{$lookup: {from: \"c\", localField: \"k\", foreignField: \"a\", pipeline: [{$sort: {_id: 1}}], as: \"r\"}}",
        "{$lookup: {from: \"c\", localField: \"list\", foreignField: \"k\", pipeline: [{$count: \"n\"}], as: \"k\"}}",
        "{$match: {k: {$ne: 1}, list: {$gt: 1}}}",
        "{$match: {\"r.k\": {$ne: 2}, i: {$ne: 0}}}",
        "{$set: {k: \"$list\"}}",
        "{$project: {k: 1, list: 1, r: 1}}",
        "{$unionWith: {coll: \"c\", pipeline: [{$sort: {_id: -1}}]}}",
        "{$sort: {_id: -1}}",
        "{$skip: 2}",
        "{$limit: 9}",
    ];
    let (mut random, mut results) = (Rng::with_seed(2), 0);
    for round in 0..300 {
        let cluster = mixed(&mut random, 14, 1 + round % 3);
        let mut some =
            |count_max: usize| Vec::from_iter((0..random.usize(1..=count_max)).map(|_| pick(&mut random, STAGES)));
        let (start, first, second) = (some(if round % 2 == 0 { 5 } else { 1 }), some(3), some(3));
        let pipeline = |gap: &str| {
            let [start, first, second] = [&start, &first, &second].map(|stages| stages.join(gap));
            let facets = format!("{gap}{{$facet: {{a: [{first}], b: [{second}{gap}{{$count: \"n\"}}]}}}}");
            format!("{{$sort: {{_id: 1}}}}{gap}{start}{}", if round % 2 == 0 { "" } else { &facets })
        };
        let found = run(&cluster, &pipeline(", "));
        assert_eq!(found, run(&cluster, &pipeline(&format!(", {BARRIER}, "))), "{}", pipeline(", "));
        results += found.len();
    }
    assert!(results > 1500, "{results}");
}

#[test]
fn joins_send_few_queries() {
    let by_fields = r#"{$lookup: {from: "c", localField: "half", foreignField: "_id", as: "r"}}"#;
    let by_variable = r#"{$lookup: {from: "c", let: {h: "$half"}, as: "r", pipeline: [{$match: {$expr: {$eq: ["$$h", "$half"]}}}, {$limit: 1}]}}"#;
    let nested = format!(
        r#"{{$lookup: {{from: "c", localField: "half", foreignField: "_id", pipeline: [{by_fields}], as: "r"}}}}"#
    );
    let alike = r#"{$lookup: {from: "c", let: {k: "$k"}, as: "r", pipeline: [{$match: {$expr: {$gte: ["$k", "$$k"]}}}, {$count: "n"}]}}"#;
    let graph =
        r#"{$graphLookup: {from: "c", startWith: "$half", connectFromField: "half", connectToField: "_id", as: "r"}}"#;
    for (join, queries_max) in [(by_fields, 4), (by_variable, 4), (&nested, 10), (alike, 8), (graph, 40)] {
        let cluster = numbered(3000, 2, 0);
        let counted = run(&cluster, &format!("{join}, {{$match: {{r: {{$ne: []}}}}}}, {{$count: \"n\"}}"));
        assert_eq!(counted, [doc("{n: 3000}")]);
        assert!(cluster.queries() <= queries_max, "{} for {join}", cluster.queries());
    }
}

#[test]
fn what_does_not_fit_in_memory_is_streamed_spilled_or_refused() {
    let (cluster, disk) = (numbered(700, 2, 3000), MemoryDisk::default());
    let host = cramped(&disk, 100_000);
    let join = |local| format!(r#"{{$lookup: {{from: "c", localField: "{local}", foreignField: "k", as: "r"}}}}"#);
    let unwound = r#"{$unwind: {path: "$r", includeArrayIndex: "i"}}, {$group: {_id: null, n: {$sum: "$i"}}}"#;
    for stages in [
        format!("{{$match: {{_id: {{$lt: 9}}}}}}, {}, {unwound}", join("list")),
        format!("{}, {{$group: {{_id: null, n: {{$sum: {{$size: \"$r\"}}}}}}}}", join("_id")),
        r#"{$bucketAuto: {groupBy: "$half", buckets: 9, output: {most: {$max: "$padding"}, n: {$sum: "$k"}}}}"#.into(),
        r#"{$skip: 0}, {$sample: {size: 999}}, {$group: {_id: null, n: {$sum: "$_id"}, most: {$max: "$padding"}}}"#
            .into(),
    ] {
        let found = cluster.run_on([&host; 2], aggregate(&stages, "").as_doc(), 50).unwrap();
        assert!(!found.is_empty() && found == run(&cluster, &stages), "{stages}");
        assert_eq!((disk.used_bytes(), host.workers.memory().held_bytes()), (0, 0));
    }
    let graph = r#"{$graphLookup: {from: "c", startWith: "$k", connectFromField: "k", connectToField: "k", as: "r"}}"#;
    let refusal = cluster.run_on([&host; 2], aggregate(graph, "").as_doc(), 50).unwrap_err();
    assert_eq!(refusal.code, Code::ExceededMemoryLimit);
}

#[test]
fn a_join_stops_when_it_is_interrupted() {
    let (cluster, join) = (numbered(300, 1, 0), r#"{$lookup: {from: "c", pipeline: [], as: "r"}}, {$unwind: "$r"}"#);
    let endless = aggregate(&format!("{}, {{$count: \"n\"}}", [join; 5].join(", ")), "");
    let polls = std::sync::atomic::AtomicUsize::new(0);
    let interrupt = Interrupt::new(move || polls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 500);
    assert_eq!(interrupt.during(|| cluster.run(endless.as_doc(), 100)).unwrap_err().code, Code::Interrupted);
}

#[test]
fn cores_that_unwind_and_group_agree_with_one() {
    let (cluster, mut host) = (numbered(20_000, 2, 0), Host::simulated(MemoryDisk::default(), 1));
    host.workers = Workers::pool();
    let stages = r#"{$unwind: "$list"}, {$match: {list: {$ne: 1}}}, {$group: {_id: "$list", n: {$sum: "$k"}}}, {$sort: {_id: 1}}"#;
    let shared = cluster.run_on([&host; 2], aggregate(stages, "").as_doc(), 100).unwrap();
    assert!(shared.len() == 4 && shared == run(&cluster, &format!("{{$skip: 0}}, {stages}")));
}

#[test]
fn a_sample_gives_every_document_the_same_chance() {
    let documents = Vec::from_iter((0..40).map(|id| doc(&format!("{{_id: {id}}}"))));
    // The shards are of very different sizes.
    let cluster = Cluster::new(&documents, None, 3, |position| position.isqrt().min(2));
    let host = Host::simulated(MemoryDisk::default(), 5);
    for before in ["", "{$match: {_id: {$gte: 0}}}, ", "{$set: {a: 1}}, "] {
        let (command, mut times) = (aggregate(&format!("{before}{{$sample: {{size: 4}}}}"), ""), [0; 40]);
        for _ in 0..2000 {
            let sample = cluster.run_on([&host; 2], command.as_doc(), 3).unwrap();
            let mut ids = Vec::from_iter(sample.iter().filter_map(|doc| doc.as_doc().id().and_then(Value::to_i64)));
            ids.sort_unstable();
            ids.dedup();
            assert_eq!(ids.len(), 4);
            ids.into_iter().for_each(|id| times[id as usize] += 1);
        }
        assert!(times.iter().all(|times| (140..260).contains(times)), "{before}{times:?}");
    }
}

//! Windows and `$densify`, against plain loops.

use std::collections::BTreeSet;

use fastrand::Rng;
use stipple_document::{DocBuf, Value, ValueBuf, Writer};
use stipple_host::MemoryDisk;

use crate::cluster::Cluster;
use crate::overload::{aggregate, cramped};

/// A sensor, a time and a value, in the order of the first two and then of the ids.
fn readings(random: &mut Rng, count: usize) -> Vec<[i64; 3]> {
    let mut readings = Vec::from_iter((0..count).map(|_| [random.i64(0..3), random.i64(0..60), random.i64(-99..99)]));
    readings.sort_unstable();
    readings
}

fn stored(readings: &[[i64; 3]], shard_count: usize, padding_bytes: usize) -> Cluster {
    let document = |(id, &[sensor, time, value]): (usize, &[i64; 3])| {
        let mut document = Writer::new();
        document.put("_id", id as i64).put("sensor", sensor).put("time", time).put("value", value);
        document.put("padding", "x".repeat(padding_bytes));
        document.finish()
    };
    let documents = Vec::from_iter(readings.iter().enumerate().map(document));
    Cluster::new(&documents, None, shard_count, |position| position % shard_count)
}

fn number(document: &DocBuf, name: &str) -> Option<i64> {
    document.as_doc().get(name).and_then(Value::to_i64)
}

#[test]
fn every_window_holds_what_a_plain_loop_finds() {
    let random = &mut Rng::with_seed(1);
    for round in 0..120 {
        let (readings, is_range) = (readings(random, 50), random.bool());
        let mut bounds = [random.i64(-8..8), random.i64(-8..8)];
        bounds.sort_unstable();
        let [lower, upper] = bounds.map(|bound| Some(bound).filter(|_| random.u8(..4) > 0));
        let [from, to] =
            [lower, upper].map(|bound| bound.map_or("\"unbounded\"".to_owned(), |bound| bound.to_string()));
        let window = format!("window: {{{}: [{from}, {to}]}}", if is_range { "range" } else { "documents" });
        let outputs = ["sum", "min", "last", "push"].map(|name| format!("{name}: {{${name}: \"$value\", {window}}}"));
        let outputs = outputs.join(", ") + if random.bool() { ", count: {$count: {}}" } else { "" };
        let options = format!("partitionBy: \"$sensor\", sortBy: {{time: 1}}, output: {{{outputs}}}");
        let command = aggregate(&format!("{{$setWindowFields: {{{options}}}}}"), "");
        let found = stored(&readings, 1 + round % 3, 0).run(command.as_doc(), random.usize(1..60)).unwrap();
        assert_eq!(found.len(), readings.len());
        for (own, document) in found.iter().enumerate() {
            let is_within = |&other: &usize| {
                let distance = if is_range { readings[other][1] - readings[own][1] } else { other as i64 - own as i64 };
                readings[other][0] == readings[own][0]
                    && (lower.unwrap_or(-99)..=upper.unwrap_or(99)).contains(&distance)
            };
            let values = Vec::from_iter((0..readings.len()).filter(is_within).map(|other| readings[other][2]));
            let pushed = document.as_doc().get("push").and_then(Value::as_array).unwrap();
            assert!(pushed.values().map(|value| value.to_i64().unwrap()).eq(values.clone()), "{options}");
            let expected = [Some(values.iter().sum()), values.iter().copied().min(), values.last().copied()];
            assert_eq!(["sum", "min", "last"].map(|name| number(document, name)), expected, "{options}");
        }
    }
}

#[test]
fn a_range_of_months_follows_its_edges_back_at_the_end_of_a_shorter_month() {
    let start: jiff::civil::DateTime = "2025-01-20T00:00".parse().unwrap();
    let times = Vec::from_iter((0..400).map(|step| start + jiff::Span::new().hours(5 * step)));
    let document = |(id, &time): (usize, &jiff::civil::DateTime)| {
        let mut document = Writer::new();
        let milliseconds = jiff::tz::Offset::UTC.to_timestamp(time).unwrap().as_millisecond();
        document.put("_id", id as i64).put("time", ValueBuf::date(milliseconds));
        document.finish()
    };
    let cluster = Cluster::new(&Vec::from_iter(times.iter().enumerate().map(document)), None, 1, |_| 0);
    for bounds in [[Some(-1), Some(0)], [Some(0), Some(1)], [Some(1), Some(2)], [None, Some(1)], [Some(-1), None]] {
        let [from, to] = bounds.map(|bound| bound.map_or("\"unbounded\"".to_owned(), |bound: i32| bound.to_string()));
        let output = format!("sum: {{$sum: \"$_id\", window: {{range: [{from}, {to}], unit: \"month\"}}}}");
        let command = aggregate(&format!("{{$setWindowFields: {{sortBy: {{time: 1}}, output: {{{output}}}}}}}"), "");
        let sum = |&own: &jiff::civil::DateTime| {
            let edge = |bound: Option<i32>, far| own + jiff::Span::new().months(bound.unwrap_or(far));
            let window = edge(bounds[0], -9)..=edge(bounds[1], 9);
            Some(times.iter().zip(0..).filter(|(time, _)| window.contains(*time)).map(|(_, id)| id).sum::<i64>())
        };
        let found = cluster.run(command.as_doc(), 50).unwrap();
        assert!(found.iter().map(|document| number(document, "sum")).eq(times.iter().map(sum)), "{output}");
    }
}

#[test]
fn documents_that_wait_for_the_end_of_their_partition_go_to_disk() {
    let readings = readings(&mut Rng::with_seed(2), 900);
    let (cluster, host) = (stored(&readings, 2, 4000), cramped(&MemoryDisk::default(), 50_000));
    let stage = "{$setWindowFields: {output: {total: {$sum: \"$value\"}}}}";
    let found = cluster.run_on([&host; 2], aggregate(stage, "").as_doc(), 100).unwrap();
    let total = readings.iter().map(|[.., value]| value).sum();
    assert!(found.iter().all(|document| number(document, "total") == Some(total)));
    assert_eq!(BTreeSet::from_iter(found.iter().map(|document| number(document, "_id"))).len(), found.len());
    assert_eq!(found.len(), readings.len());

    let code = |stage, options| cluster.run_on([&host; 2], aggregate(stage, options).as_doc(), 100).unwrap_err().code.0;
    assert_eq!(code(stage, "allowDiskUse: false"), 292);
    let wide =
        "{$setWindowFields: {sortBy: {_id: 1}, output: {a: {$max: \"$padding\", window: {documents: [0, 800]}}}}}";
    assert_eq!(code(wide, ""), 5414201);
    assert_eq!(code("{$setWindowFields: {output: {a: {$push: \"$padding\"}}}}, {$limit: 1}", ""), 5414201);
}

#[test]
fn a_narrow_window_holds_little_beside_one_of_the_whole_partition() {
    let readings = readings(&mut Rng::with_seed(4), 900);
    let (cluster, host) = (stored(&readings, 2, 2000), cramped(&MemoryDisk::default(), 20_000));
    let running = "running: {$sum: \"$value\", window: {documents: [\"unbounded\", 1]}}";
    let outputs = format!("{running}, total: {{$sum: \"$value\"}}, number: {{$documentNumber: {{}}}}");
    let stage = format!("{{$setWindowFields: {{sortBy: {{_id: 1}}, output: {{{outputs}}}}}}}");
    let found = cluster.run_on([&host; 2], aggregate(&stage, "").as_doc(), 100).unwrap();
    let sum = |count: usize| Some(readings.iter().take(count).map(|[.., value]| value).sum());
    let expected = (1..=readings.len()).map(|count| [sum(count + 1), sum(readings.len()), Some(count as i64)]);
    assert!(found.iter().map(|it| ["running", "total", "number"].map(|name| number(it, name))).eq(expected));
}

#[test]
fn a_function_does_not_see_a_computed_partition() {
    let options = "partitionBy: {$mod: [\"$time\", 2]}, output: {first: {$first: \"$$ROOT\"}}";
    let stages = format!("{{$setWindowFields: {{{options}}}}}, {{$replaceWith: \"$first\"}}");
    let cluster = stored(&[[0, 1, 5], [0, 2, 6]], 2, 0);
    let run = |stages| cluster.run(aggregate(stages, "").as_doc(), 10).unwrap();
    assert!(run(&stages) == run("{$sort: {_id: -1}}"));
}

#[test]
fn full_bounds_give_each_partition_every_step_that_it_lacks_once() {
    let random = &mut Rng::with_seed(3);
    for round in 0..60 {
        let (readings, step) = (readings(random, 1 + round), random.usize(1..5));
        let range = format!("range: {{step: {step}, bounds: \"full\"}}");
        let stage = format!("{{$densify: {{field: \"time\", partitionByFields: [\"sensor\"], {range}}}}}");
        let found = stored(&readings, 1 + round % 3, 0).run(aggregate(&stage, "").as_doc(), 7).unwrap();
        let mut found = Vec::from_iter(found.iter().map(|it| ["sensor", "time"].map(|name| number(it, name).unwrap())));
        found.sort_unstable();

        let given = Vec::from_iter(readings.iter().map(|&[sensor, time, _]| [sensor, time]));
        let times = || given.iter().map(|&[_, time]| time);
        let steps = (times().min().unwrap()..=times().max().unwrap()).step_by(step);
        let all =
            BTreeSet::from_iter(given.iter().flat_map(|&[sensor, _]| steps.clone().map(move |time| [sensor, time])));
        let mut expected = Vec::from_iter(all.into_iter().filter(|pair| !given.contains(pair)).chain(given.clone()));
        expected.sort_unstable();
        assert_eq!(found, expected, "{stage}");
    }
}

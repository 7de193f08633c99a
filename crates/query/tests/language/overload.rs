//! Work that is too large for memory, or that nobody waits for any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use stipple_document::{Code, DocBuf, Path, Result, Writer, location};
use stipple_host::{Host, Interrupt, MemoryDisk, Workers};
use stipple_query::{Filter, Scope};

use crate::cluster::Cluster;
use crate::notation::{doc, same};
use crate::properties::{STAGES, pick};

pub fn cramped(disk: &MemoryDisk, stage_bytes_max: usize) -> Host {
    let host = Host::simulated(disk.clone(), 1);
    host.workers.memory().set_stage_bytes_max(stage_bytes_max);
    host
}

fn documents(random: &mut Rng, count: i32) -> Vec<DocBuf> {
    let document = |id: i32| {
        let mut document = Writer::new();
        document.put("_id", id).put("k", random.i32(..).rem_euclid(count / 4)).put("v", random.i32(0..9));
        document.open_array("p").push(random.f64()).push(random.f64()).close();
        document.finish()
    };
    (0..count).map(document).collect()
}

pub fn aggregate(stages: &str, options: &str) -> DocBuf {
    doc(&format!("{{aggregate: \"c\", pipeline: [{stages}], {options}}}"))
}

/// They reach the sorter, the top kernel, and the group kernel with each kind of table.
const STARTS: &[&str] = &[
    "{$sort: {k: 1}}",
    "{$sort: {k: -1}}, {$skip: 20}, {$limit: 150}",
    "{$group: {_id: \"$k\", v: {$sum: \"$v\"}, k: {$min: \"$v\"}}}, {$sort: {_id: 1}}",
    "{$group: {_id: {$divide: [\"$k\", 7]}, v: {$max: \"$v\"}, k: {$count: {}}}}, {$sort: {_id: 1}}",
    "{$group: {_id: \"$k\", v: {$addToSet: \"$v\"}}}, {$set: {v: {$size: \"$v\"}}}, {$sort: {_id: 1}}",
];

#[test]
fn spilling_changes_no_answer_and_leaves_nothing_behind() {
    let (mut random, mut spilled) = (Rng::with_seed(3), 0);
    for round in 0..24 {
        let (shard_count, disk) = (1 + round % 4, MemoryDisk::default());
        let cluster = Cluster::new(&documents(&mut random, 600), None, shard_count, |position| position % shard_count);
        let host = cramped(&disk, [1, 700, 5000][round % 3]);
        for _ in 0..10 {
            let mut stages = vec![pick(&mut random, STARTS)];
            stages.extend((0..random.usize(..3)).map(|_| pick(&mut random, STAGES)));
            let stages = stages.join(", ");
            let expected = cluster.run(aggregate(&stages, "").as_doc(), usize::MAX).unwrap();
            let found = cluster.run_on([&host; 2], aggregate(&stages, "").as_doc(), random.usize(1..200)).unwrap();
            let agree = |(left, right): (&DocBuf, &DocBuf)| same(left.as_doc().as_value(), right.as_doc().as_value());
            assert!(found.len() == expected.len() && found.iter().zip(&expected).all(agree), "{stages}");
            let refused = cluster.run_on([&host; 2], aggregate(&stages, "allowDiskUse: false").as_doc(), 100);
            spilled += usize::from(refused.is_err_and(|error| error.code.0 == 292) && !expected.is_empty());
            assert_eq!((disk.used_bytes(), host.workers.memory().held_bytes()), (0, 0));
        }
    }
    assert!(spilled > 150, "{spilled}");
}

#[test]
fn threads_that_spill_agree_with_one_that_does_not() {
    let cluster = Cluster::new(&documents(&mut Rng::with_seed(4), 40_000), None, 2, |position| position.min(1));
    let mut host = cramped(&MemoryDisk::default(), 0);
    host.workers = Workers::pool();
    host.workers.memory().set_stage_bytes_max(50_000);
    for command in STARTS.iter().map(|stages| aggregate(stages, "")) {
        let expected = cluster.run(command.as_doc(), 1000).unwrap();
        assert!(!expected.is_empty() && cluster.run_on([&host; 2], command.as_doc(), 1000).unwrap() == expected);
    }
}

#[test]
fn either_half_spills_and_a_full_disk_fails_only_the_query() {
    let cluster = Cluster::new(&documents(&mut Rng::with_seed(5), 600), None, 2, |position| position % 2);
    let disk = MemoryDisk::default();
    disk.set_capacity(100);
    let (full, roomy) = (cramped(&disk, 1000), cramped(&disk, 1 << 20));
    let commands = [aggregate(STARTS[2], ""), doc("{distinct: \"c\", key: \"k\"}")];
    for command in commands.iter().map(DocBuf::as_doc) {
        for hosts in [[&full, &roomy], [&roomy, &full]] {
            assert_eq!(cluster.run_on(hosts, command, 10).unwrap_err().code, Code::OutOfDiskSpace);
            assert_eq!(disk.used_bytes(), 0);
        }
        assert!(cluster.run_on([&roomy; 2], command, 10).unwrap().len() > 100);
    }
}

/// Raises the interrupt once it has been polled this often, and says how often it was polled in all.
fn interrupted<T>(polls_allowed: usize, work: impl FnOnce() -> Result<T>) -> (Result<T>, usize) {
    let polls = Arc::new(AtomicUsize::new(0));
    let counted = polls.clone();
    let outcome = Interrupt::new(move || counted.fetch_add(1, Ordering::Relaxed) >= polls_allowed).during(work);
    (outcome, polls.load(Ordering::Relaxed))
}

#[test]
fn an_interrupt_stops_each_kind_of_work_at_the_next_poll() {
    let cluster = Cluster::new(&documents(&mut Rng::with_seed(6), 30_000), Some("p"), 2, |position| position % 2);
    let disk = MemoryDisk::default();
    let host = cramped(&disk, 200_000);
    let commands = [
        "{find: \"c\"}",
        "{find: \"c\", filter: {$expr: {$eq: [{$size: \"$p\"}, 3]}}}",
        "{count: \"c\", query: {$expr: {$eq: [{$size: \"$p\"}, 2]}}}",
        "{find: \"c\", filter: {p: {$near: [0, 0]}}}",
        "{find: \"c\", filter: {p: {$near: [0, 0]}, $expr: {$eq: [{$size: \"$p\"}, 3]}}}",
        "{distinct: \"c\", key: \"k\"}",
    ];
    for command in commands.map(doc).into_iter().chain(STARTS.iter().map(|stages| aggregate(stages, ""))) {
        let run = || cluster.run_on([&host; 2], command.as_doc(), 1000);
        let (outcome, polls) = interrupted(usize::MAX, run);
        assert!(outcome.is_ok() && polls >= 5, "{command:?} polled {polls} times");
        for allowed in [0, polls / 2, polls - 1] {
            let (outcome, polls) = interrupted(allowed, run);
            assert_eq!((outcome.unwrap_err().code, polls), (Code::Interrupted, allowed + 1), "{command:?}");
            assert_eq!((disk.used_bytes(), host.workers.memory().held_bytes()), (0, 0));
        }
    }
}

#[test]
fn a_search_among_a_great_many_ties_gives_the_smallest_ids() {
    let point = |number: i32| {
        let mut document = Writer::new();
        document.put("_id", number * 7919 % 80_000).open_array("p").push(1.0).push(1.0).close();
        document.finish()
    };
    let cluster = Cluster::new(&(0..80_000).map(point).collect::<Vec<_>>(), Some("p"), 2, |_| 1);
    let command = doc("{find: \"c\", filter: {p: {$near: [0, 0]}}, limit: 3, projection: {_id: 1}}");
    assert_eq!(cluster.run(command.as_doc(), 10).unwrap(), ["{_id: 0}", "{_id: 1}", "{_id: 2}"].map(doc));
}

#[test]
fn short_queries_make_no_poll() {
    let cluster = Cluster::new(&documents(&mut Rng::with_seed(7), 10_000), Some("p"), 2, |position| position.min(1));
    for command in ["{find: \"c\", filter: {_id: 77}}", "{find: \"c\", filter: {p: {$near: [0.5, 0.5]}}, limit: 10}"] {
        let (found, polls) = interrupted(0, || cluster.run(doc(command).as_doc(), 100));
        assert_eq!((found.unwrap().is_empty(), polls), (false, 0));
    }
}

/// Trying each reading of the path in turn would take 2^60 steps.
#[test]
fn numeric_paths_through_alternating_arrays_and_documents_are_quick() {
    let nested = doc(&format!("{{a: {}[3, 4]{}}}", "[{0: ".repeat(60), "}]".repeat(60)));
    let path = |parts| format!("a{}", ".0".repeat(parts));
    let matches = |parts, value| {
        Filter::parse(doc(&format!("{{{}: {value}}}", path(parts))).as_doc(), &Scope::EMPTY)?.matches(nested.as_doc())
    };
    assert_eq!([matches(100, 4), matches(100, 5), matches(59, 4)], [Ok(true), Ok(false), Ok(false)]);
    let mut found = Vec::new();
    let _ = location::visit(nested.as_doc(), &Path::new(path(120)), &mut |point, _| found.push([point.x, point.y]));
    assert_eq!(found, [[3.0, 4.0]]);
}

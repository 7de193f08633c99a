//! `$spatialJoin` on rectangles, whose pairs and areas plain arithmetic gives. Other shapes are compared with GEOS, in
//! `tests/pymongo`.

use fastrand::Rng;
use stipple_document::{Code, DocBuf, Path, Result};
use stipple_host::{Host, MemoryDisk, Workers};

use crate::cluster::Cluster;
use crate::notation::doc;
use crate::overload::{aggregate, cramped};

/// Left, bottom, right and top. With no width it is a point.
type Sides = [i64; 4];

/// Those with an odd `_id` are the input, and the others are the features.
fn join(options: &str) -> String {
    let sides = "from: \"c\", pipeline: [{$match: {odd: 0}}], localField: \"g\", foreignField: \"g\", as: \"f\"";
    format!("{{$match: {{odd: 1}}}}, {{$spatialJoin: {{{sides}, coordinates: \"planar\", {options}}}}}")
}

/// Most are small, and a few span many cells. On a lattice, many share an edge or a corner with others and with cells.
fn rectangles(random: &mut Rng, count: usize, points_one_in: u8) -> Vec<Sides> {
    let rectangle = |_| {
        let side_max = if random.u8(..25) == 0 { 50 } else { 4 };
        let size = if random.u8(..points_one_in) == 0 { [0; 2] } else { [(); 2].map(|()| random.i64(1..side_max)) };
        let [left, bottom] = [(); 2].map(|()| random.i64(-20..20));
        [left, bottom, left + size[0], bottom + size[1]]
    };
    (0..count).map(rectangle).collect()
}

fn documents(rectangles: &[Sides]) -> Vec<DocBuf> {
    let document = |(id, &[l, b, r, t]): (usize, &Sides)| {
        let ring = format!("[[{l}, {b}], [{r}, {b}], [{r}, {t}], [{l}, {t}], [{l}, {b}]]");
        let geometry =
            if l == r { format!("[{l}, {b}]") } else { format!("{{type: \"Polygon\", coordinates: [{ring}]}}") };
        doc(&format!("{{_id: {id}, odd: {}, g: {geometry}}}", id % 2))
    };
    rectangles.iter().enumerate().map(document).collect()
}

fn run(cluster: &Cluster, host: &Host, stages: &str) -> Result<Vec<DocBuf>> {
    cluster.run_on([host, host], aggregate(stages, "").as_doc(), 300)
}

fn numbers<const N: usize>(results: &[DocBuf], paths: [&str; N]) -> Vec<[i64; N]> {
    let number = |doc: &DocBuf, path: &str| match Path::new(path).lookup(doc.as_doc()) {
        stipple_document::Lookup::Found(value) => value.to_i64().unwrap(),
        _ => panic!("{doc:?} has no {path}"),
    };
    let mut rows = Vec::from_iter(results.iter().map(|doc| paths.map(|path| number(doc, path))));
    rows.sort_unstable();
    rows
}

/// Each pair at most so far apart, with its area.
fn pairs(rectangles: &[Sides], distance: i64) -> Vec<[i64; 3]> {
    let mut pairs = Vec::new();
    for (id, one) in (0..).zip(rectangles).skip(1).step_by(2) {
        for (other_id, other) in (0..).zip(rectangles).step_by(2) {
            let shared = [0, 1].map(|axis| one[axis + 2].min(other[axis + 2]) - one[axis].max(other[axis]));
            if shared.map(|length| length.min(0).pow(2)).iter().sum::<i64>() <= distance.pow(2) {
                pairs.push([id, other_id, shared[0].max(0) * shared[1].max(0)]);
            }
        }
    }
    pairs
}

#[test]
fn each_pair_comes_once_wherever_it_runs_and_however_little_memory_it_has() {
    let mut random = Rng::with_seed(1);
    for round in 0..24 {
        let (shard_count, distance) = (1 + round % 3, [0, 0, 3][round / 3 % 3]);
        let rectangles = rectangles(&mut random, 500, if round % 4 == 3 { 1 } else { 5 });
        let index = [None, None, Some("{g: \"2dsphere\"}"), Some("g")][round % 4];
        // Shards that each have a strip of the plane are sent only the features near it.
        let place = |at: usize| (rectangles[at][0] + 20) as usize * shard_count / 40;
        let cluster = Cluster::new(&documents(&rectangles), index, shard_count, place);
        let mut host = cramped(&MemoryDisk::default(), [100 << 20, 30_000, 2000][round / 8]);
        if round % 5 == 0 {
            let bytes_max = host.workers.memory().stage_bytes_max();
            host.workers = Workers::pool();
            host.workers.memory().set_stage_bytes_max(bytes_max);
        }
        let test =
            if distance == 0 { String::new() } else { format!("predicate: \"distance\", maxDistance: {distance}") };
        let (join, expected) = (join(&format!("areaField: \"a\", {test}")), pairs(&rectangles, distance));
        assert!(expected.len() > 20);
        // After a limit, the router joins.
        for start in ["", "{$set: {unused: 1}}, ", "{$limit: 1000}, "] {
            let found = run(&cluster, &host, &format!("{start}{join}")).unwrap();
            assert_eq!(numbers(&found, ["_id", "f._id", "a"]), expected, "round {round} after {start}");
        }

        let group = "{$match: {\"f._id\": {$gt: 99}}}, {$group: {_id: \"$f._id\", n: {$sum: 1}, a: {$sum: \"$a\"}}}";
        let totals = (100..500).filter_map(|id| {
            let own = expected.iter().filter(|pair| pair[1] == id);
            own.map(|pair| [id, 1, pair[2]]).reduce(|sum, more| [id, sum[1] + 1, sum[2] + more[2]])
        });
        let found = run(&cluster, &host, &format!("{join}, {group}")).unwrap();
        assert_eq!(numbers(&found, ["_id", "n", "a"]), Vec::from_iter(totals), "round {round}");

        let top = "{$sort: {_id: 1, \"f._id\": 1}}, {$skip: 3}, {$limit: 9}";
        let found = run(&cluster, &host, &format!("{join}, {top}")).unwrap();
        assert_eq!(numbers(&found, ["_id", "f._id", "a"]), expected[3..12], "round {round}");
        assert_eq!(host.workers.memory().held_bytes(), 0);
    }
}

#[test]
fn features_that_no_cut_can_part_are_joined_a_layer_at_a_time() {
    let rectangles = vec![[0, 0, 2, 3]; 400];
    let cluster = Cluster::new(&documents(&rectangles), None, 1, |_| 0);
    for bytes_max in [20_000, 100 << 20] {
        // The pairs fill the outlet several times, in the middle of a document's candidates.
        let found = run(&cluster, &cramped(&MemoryDisk::default(), bytes_max), &join("areaField: \"a\"")).unwrap();
        assert_eq!(numbers(&found, ["_id", "f._id", "a"]), pairs(&rectangles, 0));
    }
    let (host, command) = (cramped(&MemoryDisk::default(), 20_000), aggregate(&join(""), "allowDiskUse: false"));
    let refusal = cluster.run_on([&host, &host], command.as_doc(), 300).unwrap_err();
    assert_eq!(refusal.code, Code::QueryExceededMemoryLimitNoDiskUseAllowed);
}

#[test]
fn an_index_skips_only_blocks_that_are_near_no_feature() {
    let mut random = Rng::with_seed(3);
    let points = (0..5000).map(|_| [(); 2].map(|()| random.i64(-80..80))).map(|[x, y]| [x, y, x, y]);
    let points = Vec::from_iter(points);
    let far = |at: usize| [[-80, -80, -77, -70], [70, 75, 80, 80]].get(at).copied().unwrap_or([85, 85, 86, 86]);
    let rectangles = Vec::from_iter(points.into_iter().enumerate().flat_map(|(at, point)| [far(at), point]));
    let all = documents(&rectangles);
    // Only the first two features are kept; the others are near no point.
    let all = Vec::from_iter(all.into_iter().enumerate().filter(|(at, _)| at % 2 == 1 || *at < 4).map(|(_, doc)| doc));
    let cluster = Cluster::new(&all, Some("{g: \"2dsphere\"}"), 2, |at| usize::from(at > 500));
    let found = run(&cluster, &Host::simulated(MemoryDisk::default(), 1), &join("areaField: \"a\"")).unwrap();
    assert!(found.len() > 10);
    assert_eq!(numbers(&found, ["_id", "f._id", "a"]), pairs(&rectangles, 0));
}

#[test]
fn it_runs_inside_other_stages_and_after_itself() {
    let rectangles = rectangles(&mut Rng::with_seed(2), 200, 5);
    let cluster = Cluster::new(&documents(&rectangles), None, 3, |at| at % 3);
    let (host, join, pairs) = (Host::simulated(MemoryDisk::default(), 1), join(""), pairs(&rectangles, 0));
    let (count, counted) = (pairs.len() as i64, format!("{join}, {{$count: \"n\"}}"));
    let squares = pairs.chunk_by(|left, right| left[0] == right[0]).map(|own| own.len().pow(2) as i64).sum();
    for (stages, expected) in [
        (format!("{{$facet: {{r: [{counted}]}}}}, {{$unwind: \"$r\"}}, {{$replaceWith: \"$r\"}}"), count),
        (
            format!("{join}, {{$facet: {{r: [{{$count: \"n\"}}]}}}}, {{$unwind: \"$r\"}}, {{$replaceWith: \"$r\"}}"),
            count,
        ),
        (format!("{{$match: {{_id: -1}}}}, {{$unionWith: {{coll: \"c\", pipeline: [{counted}]}}}}"), count),
        (format!("{join}, {counted}"), squares),
    ] {
        assert_eq!(numbers(&run(&cluster, &host, &stages).unwrap(), ["n"]), [[expected]], "{stages}");
    }
}

#[test]
fn an_edge_that_could_cross_longitude_180_is_refused() {
    let host = Host::simulated(MemoryDisk::default(), 1);
    for (west, east, is_clear) in [(-170, 170, false), (-180, 170, true), (-90, 90, true)] {
        let cluster = Cluster::new(&documents(&[[0, 0, 2, 2], [west, 1, east, 3]]), None, 1, |_| 0);
        match run(&cluster, &host, &join("").replace("planar", "degrees")) {
            Ok(pairs) => assert!(is_clear && pairs.len() == 1),
            Err(error) => assert!(!is_clear && error.message.contains("could go either way"), "{error:?}"),
        }
    }
}

#[test]
fn an_invalid_geometry_is_named_skipped_or_reported() {
    let bow = "{type: \"Polygon\", coordinates: [[[0, 0], [2, 2], [2, 0], [0, 2], [0, 0]]]}";
    let host = Host::simulated(MemoryDisk::default(), 1);
    for (odd, collection, side) in [(1, "its input", "local"), (0, "c", "foreign")] {
        let mut all = documents(&[[0, 0, 2, 2], [1, 1, 3, 3]]);
        all.push(doc(&format!("{{_id: \"bow\", odd: {odd}, g: {bow}}}")));
        all.extend([0, 1].map(|odd| doc(&format!("{{_id: {}, odd: {odd}, g: null}}", odd + 10))));
        let cluster = Cluster::new(&all, None, 3, |at| at % 3);
        let reason = "a ring crosses or touches itself at [1.0, 1.0]";
        for start in ["", "{$limit: 9}, "] {
            let run = |options| {
                run(&cluster, &host, &format!("{start}{}, {{$unset: \"g\"}}, {{$sort: {{_id: 1}}}}", join(options)))
            };
            let message = run("").unwrap_err().message;
            assert!(message.contains(&format!("_id \"bow\" in {collection}: {reason}")), "{message}");
            let pair = doc("{_id: 1, odd: 1, f: {_id: 0, odd: 0}}");
            assert_eq!(run("onInvalid: \"skip\"").unwrap(), std::slice::from_ref(&pair));
            let report = doc(&format!("{{invalid: {{_id: \"bow\", side: \"{side}\", reason: \"{reason}\"}}}}"));
            assert_eq!(run("onInvalid: \"report\"").unwrap(), [report, pair]);
        }
    }
}

#[test]
fn bad_options_are_refused_by_name() {
    let (cluster, host) = (Cluster::new(&[], None, 1, |_| 0), Host::simulated(MemoryDisk::default(), 1));
    for (options, cause) in [
        ("predicate: \"touches\"", "'predicate' of $spatialJoin must be one of"),
        ("predicate: \"distance\"", "'maxDistance'"),
        ("maxDistance: 1", "'maxDistance'"),
        ("predicate: \"distance\", maxDistance: nan", "must be a number from 0"),
        ("distanceField: \"d\"", "needs the predicate"),
        ("areaField: \"f\"", "two things in the field 'f'"),
        ("areaField: \"a.b\"", "cannot contain '.'"),
        ("onInvalid: \"mend\"", "'onInvalid'"),
        ("let: {}", "no option 'let'"),
    ] {
        let message = run(&cluster, &host, &join(options)).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
}

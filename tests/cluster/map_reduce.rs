//! Map-reduce over three shards against plain loops, and scripts that misbehave.

use std::cell::Cell;
use std::collections::BTreeMap;

use bson::{Document, doc};
use stipple_client::{Collection, MapReduce, OutputMode};

use crate::harness::*;

const POINTS: i32 = 9000;
const SUM: &str = "function (key, values) { return Array.sum(values); }";

fn red(id: i32) -> i32 {
    id * id % 251
}

fn points() -> Vec<Document> {
    (0..POINTS).map(|id| doc! {"_id": id, "R": red(id), "Z": f64::from(id) / 4.0}).collect()
}

fn histogram_job(filter: Document) -> MapReduce {
    MapReduce::new("function () { emit(this.R, 1); }", SUM).filter(filter)
}

fn histogram(ids: impl Iterator<Item = i32>) -> BTreeMap<i32, f64> {
    let mut counts = BTreeMap::new();
    ids.for_each(|id| *counts.entry(red(id)).or_default() += 1.0);
    counts
}

async fn inline(points: &Collection, job: &MapReduce) -> BTreeMap<i32, f64> {
    let results = points.map_reduce(job).await.unwrap();
    let groups: BTreeMap<_, _> =
        results.iter().map(|group| (number(&group.key) as i32, number(&group.value))).collect();
    assert_eq!(groups.len(), results.len(), "a key is repeated");
    groups
}

async fn stored(output: &Collection) -> BTreeMap<i32, f64> {
    find(output, doc! {}).await.iter().map(|group| (number(&group["_id"]) as i32, number(&group["value"]))).collect()
}

#[tokio::test]
async fn inline_results_agree_with_plain_loops() {
    let cluster = Cluster::shared();
    let points = hashed(&cluster.client().await, "inline", &points()).await;
    let all = histogram_job(doc! {});
    assert_eq!(inline(&points, &all).await, histogram(0..POINTS));
    assert_eq!(inline(&points, &all.clone().sort(doc! {"R": 1})).await, histogram(0..POINTS));
    let last = histogram_job(doc! {"_id": {"$lt": 5000}}).sort(doc! {"Z": -1}).limit(700);
    assert_eq!(inline(&points, &last).await, histogram(4300..5000));

    let mean_by_digit = MapReduce::new(
        "function () { for (const digit of String(this.R)) emit(Number(digit), {n: 1, z: this.Z}); }",
        "function (key, parts) { return parts.reduce((a, b) => ({n: a.n + b.n, z: a.z + b.z})); }",
    )
    .finalize("function (key, total) { return total.z / total.n + lift; }")
    .scope(doc! {"lift": 1000});
    let means = (0..10).map(|digit: i32| {
        let emits = |id| vec![f64::from(id) / 4.0; red(id).to_string().matches(&digit.to_string()).count()];
        let heights: Vec<f64> = (0..POINTS).flat_map(emits).collect();
        (digit, heights.iter().sum::<f64>() / heights.len() as f64 + 1000.0)
    });
    assert_eq!(inline(&points, &mean_by_digit).await, means.collect());
}

#[tokio::test]
async fn output_replaces_merges_or_reduces_a_collection() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (points, output) = (hashed(&client, "output", &points()).await, client.collection("output", "counts"));
    let run = async |below: i32, mode| {
        points.map_reduce_into(&histogram_job(doc! {"_id": {"$lt": below}}), "counts", mode).await.unwrap();
    };
    run(POINTS, OutputMode::Replace).await;
    let mut expected = histogram(0..POINTS);
    assert_eq!(stored(&output).await, expected);
    run(20, OutputMode::Merge).await;
    expected.extend(histogram(0..20));
    assert_eq!(stored(&output).await, expected);
    run(300, OutputMode::Reduce).await;
    histogram(0..300).into_iter().for_each(|(key, count)| *expected.entry(key).or_default() += count);
    assert_eq!(stored(&output).await, expected);

    // A reader sees the whole of one output or the whole of another.
    run(50, OutputMode::Replace).await;
    let replacing = Cell::new(true);
    let replacer = async {
        for below in [POINTS, 50, POINTS, 50] {
            run(below, OutputMode::Replace).await;
        }
        replacing.set(false);
    };
    let reader = async {
        while replacing.get() {
            let totals = aggregate(&output, [doc! {"$group": {"_id": null, "points": {"$sum": "$value"}}}]).await;
            assert!([50.0, POINTS.into()].contains(&number(&totals[0]["points"])), "{totals:?}");
        }
    };
    tokio::join!(replacer, reader);
    assert_eq!(stored(&output).await, histogram(0..50));
    assert_eq!(client.driver().database("output").list_collection_names().await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_bad_script_fails_its_own_command_and_nothing_else() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let (points, output) = (hashed(&client, "scripts", &points()).await, client.collection("scripts", "counts"));
    points.map_reduce_into(&histogram_job(doc! {}), "counts", OutputMode::Replace).await.unwrap();
    for (map, code, cause) in [
        ("function () { if (this._id == 77) throw new Error('bad point'); emit(1, 1); }", 139, "bad point"),
        ("function () { emit(", 139, "SyntaxError"),
        ("function deeper() { deeper(); }", 139, "stack"),
        ("function () { const hoard = []; for (;;) hoard.push(new Uint8Array(1 << 24)); }", 146, "memory"),
        ("function () { for (;;) {} }", 139, "ran"),
        ("function () { for (;;) {} }", 50, "mapReduce"),
    ] {
        let mut command = doc! {"mapReduce": "points", "map": map, "reduce": SUM, "out": "counts"};
        if code == 50 {
            command.insert("maxTimeMS", 500);
        }
        assert_refused(client.driver().database("scripts").run_command(command).await, code, cause);
        assert_eq!(stored(&output).await, histogram(0..POINTS));
        assert_eq!(inline(&points, &histogram_job(doc! {})).await, histogram(0..POINTS));
    }
}

//! The spatial shard key: what it refuses, which shards a query visits, and answers while its chunks move.

use std::cell::Cell;

use bson::{Document, doc};
use stipple_client::{Client, Collection, Coordinates, Expected, Index2d, ShardKey};
use tempfile::TempDir;

use crate::harness::*;

const SIDE: i32 = 60;
/// Two documents lie at each place of a lattice, so every search ends in a tie.
const POINTS: i32 = 2 * SIDE * SIDE;

fn place(id: i32) -> [f64; 2] {
    let cell = id * 7 % (SIDE * SIDE);
    [cell % SIDE, cell / SIDE].map(f64::from)
}

fn index() -> Index2d {
    let coordinates =
        Coordinates { fields: ["X", "Y"].map(str::to_owned), projection: None, system: Some(doc! {"n": 1}) };
    Index2d { field: "Loc".into(), bounds: [-500.0, 900.0], coordinates: Some(coordinates) }
}

async fn lattice(client: &Client, name: &str) -> Collection {
    let points = client.collection(name, "points");
    points.create_2d(&index()).await.unwrap();
    points.shard(&ShardKey::spatial("Loc")).await.unwrap();
    let area = Expected { corners: [[-0.5; 2], [f64::from(SIDE) - 0.5; 2]], documents: POINTS as u64 };
    points.presplit(&[area]).await.unwrap();
    let point = |id| doc! {"_id": id, "Loc": place(id).to_vec(), "X": place(id)[0], "Y": place(id)[1]};
    points.driver().insert_many((0..POINTS).map(point)).await.unwrap();
    assert_even(&points).await;
    points
}

async fn assert_even(points: &Collection) {
    let shares = points.stats().await.unwrap().shards;
    let is_even = shares.values().all(|share| share.runs == 1 && share.documents.abs_diff(POINTS as u64 / 3) < 400);
    assert!(shares.len() == 3 && is_even, "{shares:?}");
}

async fn visited(points: &Collection, pipeline: &[Document]) -> usize {
    let database = points.driver().client().database(&points.driver().namespace().db);
    let reply =
        database.run_command(doc! {"explain": {"aggregate": "points", "pipeline": pipeline, "cursor": {}}}).await;
    reply.unwrap()["queryPlanner"].as_document().unwrap()["winningPlan"].as_document().unwrap()["shards"]
        .as_array()
        .unwrap()
        .len()
}

fn by_distance([x, y]: [f64; 2]) -> Vec<(f64, i32)> {
    let distance = |[across, up]: [f64; 2]| ((across - x).powi(2) + (up - y).powi(2)).sqrt();
    let mut all: Vec<_> = (0..POINTS).map(|id| (distance(place(id)), id)).collect();
    all.sort_by(|left, right| left.partial_cmp(right).unwrap());
    all
}

/// Local queries around the place of a number, each with the ids that it must give.
fn queries(number: i32) -> Vec<(Vec<Document>, Vec<i32>)> {
    let center = place(number * 131).map(|it| it + f64::from(number % 2) / 2.0);
    let (all, beside, count) = (by_distance(center), [center[0] + 2.0, center[1]], 1 + number as usize % 12);
    let first = |all: &[(f64, i32)]| all[..count].iter().map(|(_, id)| *id).collect::<Vec<_>>();
    let within: Vec<i32> = all.iter().take_while(|(distance, _)| *distance <= 2.0).map(|(_, id)| *id).collect();
    let even: Vec<_> = all.iter().copied().filter(|(_, id)| id % 2 == 0).collect();
    let mut sorted = within.clone();
    sorted.sort_unstable();
    let (center, limit, count) = (center.to_vec(), doc! {"$limit": count as i32}, count as i32);
    let (near, by_id) = (doc! {"$geoNear": {"near": &center}}, doc! {"$sort": {"_id": 1}});
    vec![
        (vec![near.clone(), limit.clone()], first(&all)),
        (vec![near.clone(), doc! {"$skip": 3}, limit.clone()], first(&all[3..])),
        (vec![near, doc! {"$match": {"_id": {"$mod": [2, 0]}}}, limit], first(&even)),
        (vec![doc! {"$geoNear": {"near": &center, "maxDistance": 2}}], within),
        (vec![doc! {"$nearest": {"to": &center, "count": count}}], first(&all)),
        (
            vec![doc! {"$nearest": {"to": [&center, beside.to_vec()], "count": count}}],
            [first(&all), first(&by_distance(beside))].concat(),
        ),
        (vec![doc! {"$match": {"Loc": {"$geoWithin": {"$center": [&center, 2]}}}}, by_id.clone()], sorted.clone()),
        (vec![doc! {"$match": {"$inside": {"circle": {"center": &center, "radius": 2}}}}, by_id], sorted),
    ]
}

#[tokio::test]
async fn a_local_query_mostly_visits_one_shard() {
    let cluster = Cluster::shared();
    let points = lattice(&cluster.client().await, "nearby").await;
    let mut alone = vec![0; queries(0).len()];
    for number in 0..100 {
        for ((pipeline, wanted), alone) in queries(number).into_iter().zip(&mut alone) {
            assert_eq!(ids(&aggregate(&points, pipeline.clone()).await), wanted, "{pipeline:?}");
            *alone += usize::from(visited(&points, &pipeline).await == 1);
        }
    }
    assert!(alone.iter().all(|count| (65..100).contains(count)), "{alone:?} of 100 visited one shard");
    assert_eq!(visited(&points, &[doc! {"$match": {"Loc": [0.0, 0.0]}}]).await, 1);
    assert_eq!(visited(&points, &[doc! {"$match": {"X": {"$gte": 0, "$lt": 3}, "Y": {"$gte": 0, "$lt": 3}}}]).await, 1);
    assert_eq!(visited(&points, &[doc! {"$geoNear": {"near": [0, 0]}}]).await, 3);
}

#[tokio::test]
async fn answers_are_exact_while_areas_move() {
    let cluster = Cluster::shared();
    let points = lattice(&cluster.client().await, "drifting").await;
    let (moving, number) = (Cell::new(true), Cell::new(0));
    let mover = async {
        for step in 0..18 {
            // The chunk that the reader is about to need, cut between two documents that coincide.
            let id = (number.get() + 1) * 131 % (SIDE * SIDE);
            let key = doc! {"Loc": place(id).to_vec(), "_id": id + 1};
            points.split_at(key.clone()).await.unwrap();
            points.move_chunk(key, SHARDS[step % 3]).await.unwrap();
        }
        moving.set(false);
    };
    let reader = async {
        while moving.get() || number.get() < 30 {
            for (pipeline, wanted) in queries(number.get()) {
                assert_eq!(ids(&aggregate(&points, pipeline.clone()).await), wanted, "{pipeline:?}");
            }
            number.set(number.get() + 1);
        }
    };
    let updater = async {
        let (strip, mut rounds) = (doc! {"Loc": {"$geoWithin": {"$box": [[0, 10], [SIDE, 39]]}}}, 0);
        while moving.get() {
            let updated = points.driver().update_many(strip.clone(), doc! {"$inc": {"visits": 1}}).await.unwrap();
            assert_eq!(updated.modified_count, POINTS as u64 / 2);
            rounds += 1;
        }
        rounds
    };
    let ((), (), rounds) = tokio::join!(mover, reader, updater);
    assert_eq!(count(&points, doc! {"visits": rounds}).await, POINTS as u64 / 2);
    assert_eq!(points.stats().await.unwrap().documents, POINTS as u64);
}

#[tokio::test]
async fn a_document_has_one_place_for_good_and_the_key_keeps_its_index() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let points = lattice(&client, "rules").await;
    let driver = points.driver();
    driver.insert_many([doc! {"_id": -1}, doc! {"_id": -2, "Loc": null}]).await.unwrap();
    assert_eq!(ids(&find(&points, doc! {"Loc": null}).await), [-2, -1]);
    assert_refused(driver.insert_one(doc! {"Loc": [[1, 2], [3, 4]]}).await, 61, "one pair");
    assert_refused(driver.insert_one(doc! {"Loc": [1, 901]}).await, 13027, "interval");
    assert_refused(driver.insert_one(doc! {"Loc": [1, 2], "X": 1, "Y": 3}).await, 121, "must have [1, 3]");
    assert_refused(driver.update_one(doc! {"_id": 5}, doc! {"$set": {"X": [1]}}).await, 121, "must be numbers");
    for id in [5, -1] {
        assert_refused(driver.update_one(doc! {"_id": id}, doc! {"$set": {"Loc": [1, 2]}}).await, 66, "by _id");
    }
    for (id, filter) in [(-3, doc! {"_id": -3}), (-4, doc! {"_id": -4, "Loc": [59.5, 59.5]})] {
        for _ in 0..2 {
            let change = doc! {"$set": {"Loc": [59.5, 59.5]}, "$inc": {"seen": 1}};
            driver.update_one(filter.clone(), change).upsert(true).await.unwrap();
        }
        assert_eq!(count(&points, doc! {"Loc": [59.5, 59.5], "_id": id, "seen": 2}).await, 1);
    }
    assert_refused(points.split_at(doc! {"Loc": 5}).await, 2, "a point within");

    assert_refused(driver.drop_index("Loc_2d").await, 20, "shard key");
    driver.drop_indexes().await.unwrap();
    assert_eq!(points.index_2d().await.unwrap(), Some(index()));
    assert_refused(points.create_2d_index("Loc", index().bounds).await, 85, "other options");

    let late = client.collection("rules", "late");
    late.driver().insert_many([doc! {"_id": 1, "at": [1, 2]}, doc! {"_id": 2, "at": [[1, 2], [3, 4]]}]).await.unwrap();
    assert_refused(late.shard(&ShardKey::spatial("at")).await, 61, "one pair");
    assert_eq!(late.index_2d().await.unwrap(), None);
    late.driver().delete_one(doc! {"_id": 2}).await.unwrap();
    late.shard(&ShardKey::spatial("at")).await.unwrap();
    assert_eq!(late.index_2d().await.unwrap().unwrap().bounds, [-180.0, 180.0]);
    for shard in SHARDS {
        late.move_chunk(doc! {"at": [1, 2]}, shard).await.unwrap();
        assert_eq!(ids(&find(&late, doc! {"at": {"$geoWithin": {"$center": [[1, 2], 1]}}}).await), [1]);
    }
}

#[tokio::test]
async fn a_restore_keeps_the_grid_and_spreads_over_any_shards() {
    let (cluster, ports, folder) = (Cluster::start(), Ports::claim(), TempDir::new().unwrap());
    let (client, backups) = (cluster.client().await, folder.path().join("backups"));
    let points = lattice(&client, "kept").await;
    let original = find(&points, doc! {}).await;
    client.stop_balancer().await.unwrap();
    let (_server, single) = serve(&folder.path().join("single"), ports.first, &[]).await;
    let uris = [cluster.uri(), format!("mongodb://127.0.0.1:{}", ports.first)];
    for (from, to, restored) in
        [(&uris[0], &uris[1], &single.collection("kept", "points")), (&uris[1], &uris[0], &points)]
    {
        succeeds(stipple().arg("backup").arg(&backups).args(["--uri", from]));
        succeeds(stipple().arg("restore").arg(&backups).args(["--uri", to, "--overwrite"]));
        assert!(find(restored, doc! {}).await == original);
        assert_eq!(restored.index_2d().await.unwrap(), Some(index()));
        assert_eq!(restored.stats().await.unwrap().shard_key, Some(ShardKey::spatial("Loc")));
    }
    let shares = points.stats().await.unwrap().shards;
    assert_eq!(shares.values().filter(|share| share.documents > POINTS as u64 / 5).count(), 3, "{shares:?}");
}

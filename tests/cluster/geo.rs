//! Nearest neighbours and regions against brute force, across cells, chunks and shards.

use std::collections::{BTreeMap, BTreeSet};

use bson::{Document, doc};
use futures_util::TryStreamExt;
use stipple_client::{Client, Collection, GeoNear};

use crate::harness::*;

type Place = [f64; 2];

/// Around the origin, where the coarsest geohash cells meet, with repeated places and some by the date line and a pole.
fn random_place(random: &mut fastrand::Rng) -> Place {
    let mut around = |centre: f64, reach: f64| centre + reach * (2.0 * random.f64() - 1.0);
    let (near, repeated) = ([around(0.0, 2.0), around(0.0, 2.0)], [around(0.0, 3.0).round(), around(0.0, 3.0).round()]);
    let edges = [[around(179.0, 1.0), around(0.0, 2.0)], [around(-179.0, 1.0), around(0.0, 2.0)]];
    let polar = [around(0.0, 180.0), around(89.0, 1.0)];
    [near, near, near, near, repeated, edges[0], edges[1], polar][random.usize(..8)]
}

/// Loads places, then moves and deletes some, so that the answers span segments, deletions and the memtable.
async fn places(client: &Client, name: &str) -> (Collection, BTreeMap<i32, Place>) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut places: BTreeMap<i32, Place> = (0..20_000).map(|id| (id, random_place(&mut random))).collect();
    let points = ranged(client, name, "_id", &[3000, 9000, 12_000]).await;
    points.create_2d_index("Loc", [-180.0, 180.0]).await.unwrap();
    let documents = places.iter().map(|(id, &[x, y])| match id % 50 {
        0 => doc! {"_id": id, "class": id % 5, "Loc": {"lon": x, "lat": y}},
        _ => doc! {"_id": id, "class": id % 5, "Loc": [x, y]},
    });
    points.driver().insert_many(documents.chain([doc! {"_id": -1, "class": 3}])).await.unwrap();
    for id in (0..20_000).step_by(401) {
        let place = random_place(&mut random);
        points.driver().update_one(doc! {"_id": id}, doc! {"$set": {"Loc": place.to_vec()}}).await.unwrap();
        places.insert(id, place);
    }
    points.driver().delete_many(doc! {"_id": {"$gte": 8500, "$lt": 9500}}).await.unwrap();
    places.retain(|id, _| !(8500..9500).contains(id));
    (points, places)
}

fn flat(from: Place, to: Place) -> f64 {
    (from[0] - to[0]).hypot(from[1] - to[1])
}

/// The angle between unit vectors, which is not the formula that the server uses.
fn spherical(from: Place, to: Place) -> f64 {
    let [from, to] = [from, to].map(|place| place.map(f64::to_radians)).map(|[longitude, latitude]| {
        [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()]
    });
    let length = |sign: f64| (0..3).map(|axis| (from[axis] + sign * to[axis]).powi(2)).sum::<f64>().sqrt();
    2.0 * length(-1.0).atan2(length(1.0))
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    let close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-10);
    assert!(close && found.len() == expected.len() && !found.is_empty(), "{what}: {found:?} is not {expected:?}");
}

#[tokio::test]
async fn every_form_of_nearest_search_agrees_with_brute_force() {
    let cluster = Cluster::shared();
    let (points, places) = places(&cluster.client().await, "nearest").await;
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..48 {
        let near = if round < 2 { [100.0, -60.0] } else { random_place(&mut random) };
        let (on_sphere, filtered, count) = (round % 2 == 1, round % 3 == 1, [1, 10, 10, 10, 400][round % 5]);
        let distance = |id: &i32| if on_sphere { spherical(near, places[id]) } else { flat(near, places[id]) };
        let mut expected: Vec<f64> = places.keys().filter(|id| !filtered || *id % 5 == 3).map(distance).collect();
        expected.sort_by(f64::total_cmp);
        expected.truncate(count);
        let filter = if filtered {
            doc! {"class": 3}
        } else {
            doc! {}
        };
        let check = |form: &str, found: Vec<i32>| {
            assert!(found.iter().all(|id| !filtered || id % 5 == 3) && BTreeSet::from_iter(&found).len() == count);
            assert_close(&found.iter().map(distance).collect::<Vec<_>>(), &expected, &format!("{form} at {near:?}"));
        };

        let search = GeoNear::new(near, count as u32).filter(filter.clone());
        let search = if on_sphere { search.spherical() } else { search };
        let found = points.geo_near(&search).await.unwrap();
        check("geoNear", ids(found.iter().map(|neighbour| &neighbour.document)));
        assert_close(&found.iter().map(|neighbour| neighbour.distance).collect::<Vec<_>>(), &expected, "dis");

        let stage = doc! {"near": near.to_vec(), "spherical": on_sphere, "query": &filter, "distanceField": "d"};
        let found = aggregate(&points, [doc! {"$geoNear": stage}, doc! {"$limit": count as i32}]).await;
        check("$geoNear", ids(&found));
        assert_close(&found.iter().map(|point| number(&point["d"])).collect::<Vec<_>>(), &expected, "distanceField");

        let operator = if on_sphere { "$nearSphere" } else { "$near" };
        let mut filter = filter;
        filter.insert("Loc", doc! {operator: near.to_vec()});
        let cursor = points.driver().find(filter).limit(count as i64).batch_size(64).await.unwrap();
        check(operator, ids(&cursor.try_collect::<Vec<_>>().await.unwrap()));
    }

    // Both bounds are inclusive, and the repeated places lie exactly on them.
    let ring = GeoNear::new([0.0, 0.0], 20_000).min_distance(1.0).max_distance(1.0);
    let on_ring = places.values().filter(|&&place| flat([0.0, 0.0], place) == 1.0).count();
    assert!(on_ring > 0);
    assert_eq!(points.geo_near(&ring).await.unwrap().len(), on_ring);
}

#[tokio::test]
async fn every_shape_of_region_agrees_with_brute_force() {
    let cluster = Cluster::shared();
    let (points, places) = places(&cluster.client().await, "within").await;
    let check = async |shape: Document, inside: &dyn Fn(Place) -> bool| {
        let expected: Vec<i32> = places.iter().filter(|(_, place)| inside(**place)).map(|(id, _)| *id).collect();
        let mut filter = doc! {"Loc": {"$geoWithin": &shape}};
        assert!(!expected.is_empty() && ids(&find(&points, filter.clone()).await) == expected, "{shape}");
        assert_eq!(count(&points, filter.clone()).await, expected.len() as u64, "{shape}");
        filter.insert("class", 3);
        assert_eq!(count(&points, filter).await, expected.iter().filter(|id| *id % 5 == 3).count() as u64, "{shape}");
    };
    let between = |value: f64, low: f64, high: f64| (low..=high).contains(&value);
    check(doc! {"$box": [[-1, -1], [2, 1]]}, &|[x, y]| between(x, -1.0, 2.0) && between(y, -1.0, 1.0)).await;
    check(doc! {"$center": [[0, 0], 1]}, &|place| flat([0.0, 0.0], place) <= 1.0).await;
    for centre in [[0.3, -0.2], [179.9, 0.1], [20.0, 89.5]] {
        check(doc! {"$centerSphere": [centre.to_vec(), 0.02]}, &|place| spherical(centre, place) <= 0.02).await;
    }
    // An L, which is a square with a corner cut out.
    let corners = doc! {"$polygon": [[-1.5, -1.5], [1.5, -1.5], [1.5, 0.25], [0.25, 0.25], [0.25, 1.5], [-1.5, 1.5]]};
    check(corners, &|[x, y]| x.abs() <= 1.5 && y.abs() <= 1.5 && (x <= 0.25 || y <= 0.25)).await;
}

#[tokio::test]
async fn a_write_takes_the_nearest_match_on_any_shard() {
    let cluster = Cluster::shared();
    let taxis = ranged(&cluster.client().await, "taxis", "_id", &[3, 6]).await;
    let (driver, point) = (taxis.driver(), |x: f64, y: f64| doc! {"type": "Point", "coordinates": [x, y]});
    let around = |metres: [i32; 2]| {
        doc! {"at": {"$near": {"$geometry": point(180.0, 0.0), "$minDistance": metres[0], "$maxDistance": metres[1]}}}
    };
    let longitudes = [179.3, -179.8, 179.1, -179.4, 170.0, 179.7, -179.9, 179.5, -170.0];
    driver.insert_many((0..).zip(longitudes).map(|(id, x)| doc! {"_id": id, "at": point(x, 0.0)})).await.unwrap();
    assert_refused(driver.delete_many(around([0, 1])).await, 291, "index");
    driver.create_index(mongodb::IndexModel::builder().keys(doc! {"at": "2dsphere"}).build()).await.unwrap();
    assert_refused(driver.insert_one(doc! {"_id": 9, "at": point(35.7, 139.7)}).await, 16755, "swapped");

    for nearest in [6, 1, 5, 7] {
        let free = doc! {"$and": [around([0, 200_000]), {"busy": null}]};
        let taken = driver.find_one_and_update(free, doc! {"$set": {"busy": true}}).await.unwrap();
        assert_eq!(ids(&taken), [nearest]);
    }
    assert_eq!(driver.delete_many(around([30_000, 200_000])).await.unwrap().deleted_count, 5);
    assert_eq!(ids(&find(&taxis, doc! {}).await), [1, 4, 6, 8]);
}

#[tokio::test]
async fn a_geo_index_keeps_to_its_options() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let database = client.driver().database("geo_options");
    let create = async |name: &str, mut index: Document| {
        index.insert("name", "chosen");
        database.run_command(doc! {"createIndexes": name, "indexes": [index]}).await
    };
    assert_refused(create("mixed", doc! {"key": {"note": "text", "at": "2dsphere"}}).await, 67, "mixes");
    assert_refused(create("mixed", doc! {"key": {"$**": "2dsphere"}}).await, 67, "$**");

    // A stop without a location does not hide the others.
    let (tours, unique) =
        (database.collection::<Document>("tours"), doc! {"key": {"stops.at": "2dsphere"}, "unique": true});
    let rival = doc! {"_id": 1, "stops": [{"at": [1, 1]}]};
    tours.insert_many([&doc! {"_id": 0, "stops": [{"at": [1, 1]}, {}]}, &rival]).await.unwrap();
    assert_refused(create("tours", unique.clone()).await, 11000, "chosen");
    tours.delete_one(doc! {"_id": 1}).await.unwrap();
    create("tours", unique).await.unwrap();
    assert_refused(tours.insert_one(rival).await, 11000, "chosen");

    create("old", doc! {"key": {"at": "2dsphere"}, "2dsphereIndexVersion": 1}).await.unwrap();
    let old = database.collection::<Document>("old");
    old.insert_one(doc! {}).await.unwrap();
    assert!(old.find_one(doc! {}).hint(mongodb::options::Hint::Name("chosen".into())).await.unwrap().is_some());

    let square = |side: i32| {
        let ring = [[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]].map(|[x, y]| vec![x * side, y * side]).to_vec();
        doc! {"at": {"$geoWithin": {"$geometry": {"type": "Polygon", "coordinates": [ring]}}}}
    };
    let (town, near) =
        (doc! {"at": {"$geoWithin": {"$centerSphere": [[0, 0], 0.1]}}}, doc! {"at": {"$nearSphere": [0, 0]}});
    for (name, region) in [("square", square(4)), ("circle", town)] {
        create(name, doc! {"key": {"at": "2dsphere"}, "partialFilterExpression": region}).await.unwrap();
        let shops = database.collection::<Document>(name);
        shops.insert_many([doc! {"_id": 0, "at": [3, 3]}, doc! {"_id": 1, "at": [1, 1]}]).await.unwrap();
        let nearest = async |side| shops.find_one(doc! {"$and": [&near, square(side)]}).await;
        assert_eq!(ids(&nearest(2).await.unwrap()), [1]);
        assert_refused(nearest(5).await, 291, "partial");
    }

    database.run_command(doc! {"create": "view", "viewOn": "old", "pipeline": []}).await.unwrap();
    assert_refused(database.collection::<Document>("view").find_one(near).await, 5626500, "view");
}

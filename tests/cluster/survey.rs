//! The survey queries through the client, on a cluster, and edits by region.

use bson::{Document, doc};
use futures_util::TryStreamExt;
use stipple_client::{Client, Collection, Grid, Nearest, Region};

use crate::harness::*;

/// A point for each whole `x` and `y` below 100, whose `_id` is `100 * x + y`.
fn position(id: i32) -> [f64; 3] {
    [id / 100, id % 100, id % 7].map(f64::from)
}

fn ids_where(holds: impl Fn([f64; 3]) -> bool) -> Vec<i32> {
    (0..10_000).filter(|&id| holds(position(id))).collect()
}

/// The shards have unequal shares.
async fn lattice(client: &Client, name: &str) -> Collection {
    let points = ranged(client, name, "_id", &[7000, 9500]).await;
    let point = |id: i32| {
        let [x, y, z] = position(id);
        doc! {"_id": id, "X": x, "Y": y, "Z": z, "Classification": 1}
    };
    points.driver().insert_many((0..10_000).map(point).chain([doc! {"_id": -1, "X": "unknown"}])).await.unwrap();
    points
}

fn square(least: f64, greatest: f64) -> [[f64; 2]; 4] {
    [[least, least], [greatest, least], [greatest, greatest], [least, greatest]]
}

#[tokio::test]
async fn each_builder_agrees_with_brute_force() {
    let cluster = Cluster::shared();
    let points = lattice(&cluster.client().await, "survey_queries").await;
    let from_middle = |x: f64, y: f64| (x - 70.0).abs().max((y - 70.0).abs());
    let squared = |[x, y, z]: [f64; 3]| (x - 70.0).powi(2) + (y - 70.0).powi(2) + z * z;
    let regions = [
        (Region::rectangle([99.0, 41.0], [41.0, 99.0]), ids_where(|[x, y, _]| from_middle(x, y) <= 29.0)),
        (Region::circle([70.0, 70.0], 5.0), ids_where(|[x, y, _]| squared([x, y, 0.0]) <= 25.0)),
        (Region::ball([70.0, 70.0, 0.0], 5.0), ids_where(|position| squared(position) <= 25.0)),
        (
            Region::polygon_with_holes(square(42.0, 98.0), [square(60.0, 80.0)]),
            ids_where(|[x, y, _]| (10.0..=28.0).contains(&from_middle(x, y))),
        ),
        (
            Region::corridor([[8.0, -5.0], [8.0, 200.0]], 3.0).fields(&["Y", "X"]),
            ids_where(|[_, y, _]| (7.0..=9.0).contains(&y)),
        ),
    ];
    for (region, expected) in regions {
        assert_eq!(ids(&find(&points, region.filter()).await), expected, "{region:?}");
    }

    let search = Nearest::to_each([[69.5, 10.0], [500.0, 500.0], [95.0, 0.0]]).count(3).radius(2.0);
    let neighbours = points.nearest(&search).await.unwrap();
    let found: Vec<_> = neighbours.iter().map(|each| ids(each.iter().map(|neighbour| &neighbour.document))).collect();
    assert_eq!(found, [vec![6910, 7010, 6909], vec![], vec![9500, 9400, 9501]]);
    assert_eq!((neighbours[0][0].distance, neighbours[0][0].document.len()), (0.5, 5));
    let highest = points.nearest(&Nearest::to([0.0, 0.0, 9.0]).count(1).filter(doc! {"X": 1})).await.unwrap();
    assert_eq!(highest[0][0].document.get_i32("_id").unwrap(), 103);

    let strip = Region::rectangle([60.0, 0.0], [99.0, 9.0]).filter();
    let statistics = points.statistics(strip.clone(), &["X", "Classification", "absent.too"]).await.unwrap();
    let x = statistics.fields["X"];
    assert_eq!((statistics.count, statistics.fields.len(), x.min, x.max, x.mean), (400, 2, 60.0, 99.0, 79.5));
    assert!((x.deviation - (1599.0f64 / 12.0).sqrt()).abs() < 1e-9);
    assert_eq!(points.statistics(doc! {"X": -1}, &["X"]).await.unwrap().count, 0);

    let grid = Grid::new(20.0).origin([80.0, 0.0]).field("Y").filter(strip);
    let mut cells: Vec<_> = points.grid(&grid).try_collect().await.unwrap();
    cells.sort_by_key(|cell| cell.column);
    let cells: Vec<_> = cells.iter().map(|cell| (cell.column, cell.row, cell.x, cell.count, cell.mean)).collect();
    assert_eq!(cells, [(-1, 0, 70.0, 200, 4.5), (0, 0, 90.0, 200, 4.5)]);

    let sample: Vec<Document> = points.thin(doc! {"Z": {"$gte": 0}}, 500).try_collect().await.unwrap();
    let mut tenths = [0; 10];
    ids(&sample).into_iter().for_each(|id| tenths[id as usize / 1000] += 1);
    assert!(sample.len() == 500 && tenths.iter().all(|share| (25..=75).contains(share)), "{tenths:?}");
    assert_refused(points.nearest(&Nearest::to([0.0, f64::NAN]).count(1)).await, 2, "'to' of $nearest");
}

#[tokio::test]
async fn a_region_is_reclassified_and_deleted() {
    let cluster = Cluster::shared();
    let points = lattice(&cluster.client().await, "survey_edits").await;
    let mut low = Region::polygon(square(20.0, 97.0)).filter();
    low.insert("Z", doc! {"$lt": 6});
    let expected = ids_where(|[x, y, z]| (20.0..=97.0).contains(&x) && (20.0..=97.0).contains(&y) && z < 6.0);
    for modified in [expected.len(), 0] {
        let result = points.driver().update_many(low.clone(), doc! {"$set": {"Classification": 2}}).await.unwrap();
        assert_eq!((result.matched_count as usize, result.modified_count as usize), (expected.len(), modified));
        assert_eq!(ids(&find(&points, doc! {"Classification": 2}).await), expected);
    }
    assert_eq!(points.driver().delete_many(low).await.unwrap().deleted_count as usize, expected.len());
    assert_eq!(count(&points, doc! {"Classification": 2}).await, 0);
    assert_eq!(count(&points, doc! {"Classification": 1}).await as usize, 10_000 - expected.len());
}

//! The client library's example programs, run against a cluster.

#[expect(dead_code, reason = "its `main` only reads the arguments")]
#[path = "../../crates/client/examples/tile_loader.rs"]
mod tile_loader;
#[expect(dead_code, reason = "its `main` only reads the arguments")]
#[path = "../../crates/client/examples/vehicles.rs"]
mod vehicles;

use bson::doc;
use stipple_bench_data::write_scan;
use stipple_client::{Loaded, ShardKey};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::*;

#[tokio::test]
async fn the_tile_loader_loads_each_point_once() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let tiles = ["first.laz", "second.las"].map(|name| folder.path().join(name));
    write_scan(&tiles[0], 1, 3000).unwrap();
    write_scan(&tiles[1], 2, 500).unwrap();
    let points = cluster.client().await.collection("example_tiles", "points");
    assert_eq!(tile_loader::load_tiles(&points, &tiles[..1]).await.unwrap(), Loaded { inserted: 3000, present: 0 });
    assert_eq!(tile_loader::load_tiles(&points, &tiles).await.unwrap(), Loaded { inserted: 500, present: 3000 });
    assert_eq!(count(&points, doc! {}).await, 3500);
    assert_eq!(points.stats().await.unwrap().shard_key, Some(ShardKey::spatial("Loc")));
}

#[tokio::test]
async fn the_vehicle_service_finds_the_nearest_ten_as_they_move() {
    let cluster = Cluster::shared();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut connection = BufReader::new(TcpStream::connect(listener.local_addr().unwrap()).await.unwrap());
    tokio::spawn(vehicles::serve(cluster.client().await.collection("example_fleet", "vehicles"), listener));
    let mut ask = async |request: &str| {
        connection.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        let mut answer = String::new();
        connection.read_line(&mut answer).await.unwrap();
        answer
    };
    for number in 1..=15 {
        assert_eq!(ask(&format!("move v{number} 2 48.{number:03}")).await, "ok\n");
    }
    // A thousandth of a degree of latitude is 111.195 m.
    let listed = |numbers: std::ops::RangeInclusive<i32>| {
        Vec::from_iter(numbers.map(|number| format!("v{number} {:.0} m", f64::from(number) * 111.195))).join(", ")
    };
    assert_eq!(ask("nearest 2 48").await, format!("{}\n", listed(1..=10)));
    assert_eq!(ask("move v15 2 48").await + &ask("move v1 -70 -33").await, "ok\nok\n");
    assert_eq!(ask("nearest 2 48").await, format!("v15 0 m, {}\n", listed(2..=10)));
    assert_eq!(ask("move v1 2 91").await, "error: 2 91 is not on the Earth\n");
}

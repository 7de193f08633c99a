//! `stipple load` on generated files.

use std::path::Path;
use std::process::Command;

use bson::doc;
use stipple_bench_data::{scan, write_scan};
use stipple_client::GeoNear;
use tempfile::TempDir;

use crate::harness::*;

fn load(cluster: &Cluster, into: &str, files: &[&Path]) -> Command {
    let mut command = stipple();
    command.arg("load").args(files).args(["--into", into, "--uri", &cluster.uri()]);
    command
}

#[tokio::test]
async fn every_point_is_loaded_once_however_often_its_file_is() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let [first, second] = ["first.laz", "second.las"].map(|name| folder.path().join(name));
    write_scan(&first, 1, 70_000).unwrap();
    write_scan(&second, 2, 500).unwrap();
    let mut expected: Vec<_> = scan(1, 70_000).chain(scan(2, 500)).map(|point| point.position_metres).collect();
    expected.sort_by(|left, right| left.partial_cmp(right).unwrap());

    for key in ["hashed", "range"] {
        let into = format!("load.{key}");
        assert!(succeeds(load(&cluster, &into, &[&first]).args(["--key", key])).contains("Loaded 70,000 points"));
        let report = succeeds(&mut load(&cluster, &into, &[&first, &second]));
        assert!(report.contains("Loaded 500 points") && report.contains("70,000 were there"), "{report}");

        let points = cluster.client().await.collection("load", key);
        let stored = aggregate(&points, [doc! {"$project": {"X": 1, "Y": 1, "Z": 1}}]).await;
        let mut found: Vec<_> = stored.iter().map(|point| ["X", "Y", "Z"].map(|axis| number(&point[axis]))).collect();
        found.sort_by(|left, right| left.partial_cmp(right).unwrap());
        assert!(found == expected);
        let holders = points.stats().await.unwrap().shards.values().filter(|share| share.documents > 0).count();
        assert_eq!(holders, if key == "hashed" { 3 } else { 1 });
        // PROJ puts the scan's south-west corner here.
        let corner = points.geo_near(&GeoNear::new([9.16013635, 47.76325534], 1)).await.unwrap();
        assert!(corner[0].distance < 3e-6, "{corner:?}");
    }
    assert!(fails(load(&cluster, "load.range", &[&second]).args(["--key", "hashed"])).contains("hashed key"));
}

#[tokio::test]
async fn bad_files_are_named_and_leave_nothing_while_the_good_one_loads() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let [good, cut, raw, absent] =
        ["good.las", "cut.las", "raw.las", "absent.las"].map(|name| folder.path().join(name));
    write_scan(&good, 1, 100).unwrap();
    let mut bytes = std::fs::read(&good).unwrap();
    std::fs::write(&cut, &bytes[..bytes.len() - 1]).unwrap();
    // Under another owner's name, the record no longer gives a coordinate system.
    let owner = bytes.windows(15).position(|window| window == b"LASF_Projection").unwrap();
    bytes[owner] = b'X';
    std::fs::write(&raw, bytes).unwrap();

    let errors = fails(&mut load(&cluster, "mixed.points", &[&cut, &good, &raw, &absent]));
    for cause in ["cut.las: the file is cut short", "raw.las: its Loc would be raw X and Y", "absent.las", "3 of 4"] {
        assert!(errors.contains(cause), "{errors}");
    }
    let client = cluster.client().await;
    assert_eq!(count(&client.collection("mixed", "points"), doc! {}).await, 100);

    succeeds(&mut load(&cluster, "mixed.raw", &[&raw]));
    let point = find(&client.collection("mixed", "raw"), doc! {}).await.remove(0);
    assert_eq!(point["Loc"], bson::bson!([&point["X"], &point["Y"]]));
    assert!(fails(&mut load(&cluster, "mixed.raw", &[&good])).contains("mixed.raw holds raw X and Y"));
}

#[test]
fn a_server_that_is_not_there_is_named() {
    let ports = Ports::claim();
    let uri = format!("mongodb://127.0.0.1:{}/?serverSelectionTimeoutMS=100", ports.first);
    let errors = fails(stipple().args(["load", "any.las", "--into", "a.b", "--uri", &uri]));
    assert_eq!(errors, format!("error: no server answers at 127.0.0.1:{}\n", ports.first));
}

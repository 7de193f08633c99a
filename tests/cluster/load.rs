//! `stipple load`, `sources` and `info` on generated files.

use std::path::Path;
use std::process::{Command, Stdio};

use bson::doc;
use stipple_bench_data::{scan, write_scan};
use stipple_client::GeoNear;
use stipple_client::sources::{Claim, Part, Source, State};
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

    for key in ["spatial", "hashed", "range"] {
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
        assert_eq!(holders, if key == "range" { 1 } else { 3 });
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
    for cause in ["cut.las: the file is cut short", "raw.las: its coordinate system is unknown", "absent.las", "3 of 4"]
    {
        assert!(errors.contains(cause), "{errors}");
    }
    let client = cluster.client().await;
    assert_eq!(count(&client.collection("mixed", "points"), doc! {}).await, 100);

    succeeds(&mut load(&cluster, "mixed.raw", &[&raw]));
    let point = find(&client.collection("mixed", "raw"), doc! {}).await.remove(0);
    assert_eq!(point["Loc"], bson::bson!([&point["X"], &point["Y"]]));
    assert!(fails(&mut load(&cluster, "mixed.raw", &[&good])).contains("zone 32N"));
    succeeds(load(&cluster, "mixed.points", &[&raw]).args(["--crs", "EPSG:32632"]));
    assert_eq!(count(&client.collection("mixed", "points"), doc! {}).await, 200);
}

#[tokio::test]
async fn a_load_that_is_killed_and_then_run_twice_at_once_doubles_nothing() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    std::fs::create_dir(folder.path().join("small")).unwrap();
    (0..6).for_each(|n| write_scan(&folder.path().join(format!("{n}.LAS")), n, 60_000).unwrap());
    (6..46).for_each(|n| write_scan(&folder.path().join(format!("small/{n}.laz")), n, 100).unwrap());
    let points = cluster.client().await.collection("killed", "points");
    let start = || load(&cluster, "killed.points", &[folder.path()]).stdout(Stdio::null()).spawn().unwrap();
    let mut first = start();
    eventually("a file is claimed", async || !points.sources().list().await.unwrap().is_empty()).await;
    first.kill().and_then(|()| first.wait()).unwrap();
    for mut loader in [start(), start()] {
        assert!(loader.wait().unwrap().success());
    }
    assert_eq!(count(&points, doc! {}).await, 364_000);
    let sources = points.sources().list().await.unwrap();
    assert!(sources.len() == 46 && sources.iter().all(|source| source.state == State::Complete));

    let run = |words: &[&str]| succeeds(stipple().args(words).args(["--uri", &cluster.uri()]));
    assert!(run(&["sources", "killed.points", "--remove", "3.LAS"]).contains("60,000 points"));
    assert_eq!(run(&["sources", "killed.points"]).lines().count(), 1 + 45);
    let info = run(&["info", "killed.points"]);
    assert!(["304,000", "zone 32N", "spatial"].iter().all(|fact| info.contains(fact)), "{info}");
    // The records are not trusted over the points.
    let deleted = points.driver().delete_many(doc! {"Classification": 2}).await.unwrap().deleted_count;
    succeeds(&mut load(&cluster, "killed.points", &[folder.path()]));
    assert!(deleted > 0 && count(&points, doc! {}).await == 364_000);
    points.driver().drop().await.unwrap();
    succeeds(&mut load(&cluster, "killed.points", &[&folder.path().join("small")]));
    assert_eq!((count(&points, doc! {}).await, points.sources().list().await.unwrap().len()), (4000, 40));
}

#[tokio::test]
async fn a_resume_in_another_order_starts_afresh_and_a_complete_source_is_not_replaced() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let [first, second] = ["first.las", "second.xyz"].map(|name| folder.path().join(name));
    write_scan(&first, 1, 100).unwrap();
    std::fs::write(&second, "512000 5290000 1\n512001 5290001 2\n").unwrap();
    let load_as = |crs| {
        let mut command = load(&cluster, "afresh.points", &[&first, &second]);
        command.args(["--convert", "--crs", crs]);
        command
    };
    succeeds(&mut load_as("EPSG:32632"));
    assert!(fails(&mut load_as("EPSG:32633")).contains("second.xyz: it was loaded before with other options"));
    let client = cluster.client().await;
    let (points, records) = (client.collection("afresh", "points"), client.collection("afresh", "points.sources"));
    records.driver().update_many(doc! {}, doc! {"$set": {"state": "loading"}}).await.unwrap();
    succeeds(&mut load_as("EPSG:32633"));
    assert_eq!((count(&points, doc! {}).await, count(&points, doc! {"X": {"$gt": 900_000}}).await), (102, 2));

    // A loader whose source was taken over learns so at its end.
    let claim = async |prefix| {
        let wanted = Source::new("rivals".to_owned(), [prefix; 7], String::new(), String::new());
        let Claim::Fresh(source) = points.sources().claim(vec![wanted]).await.unwrap().remove(0) else { panic!() };
        source
    };
    let rivals = [claim(1).await, claim(2).await];
    assert_eq!(points.sources().complete(&rivals).await.unwrap(), [false, true]);
}

#[tokio::test]
async fn a_stray_file_a_new_version_and_a_remade_collection_mislead_nobody() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let [stray, tile, other] = ["control.csv", "tile.las", "other.las"].map(|name| folder.path().join(name));
    std::fs::write(&stray, "x,y,z\n1,2,3\n").unwrap();
    write_scan(&tile, 1, 100).unwrap();
    let errors = fails(&mut load(&cluster, "stray.points", &[folder.path()]));
    assert!(errors.contains("control.csv: its coordinate system is unknown"), "{errors}");
    let points = cluster.client().await.collection("stray", "points");
    assert_eq!(count(&points, doc! {}).await, 100);

    succeeds(&mut load(&cluster, "stray.points", &[&tile]));
    write_scan(&tile, 1, 101).unwrap();
    assert!(fails(&mut load(&cluster, "stray.points", &[&tile])).contains("tile.las: another version"));
    std::fs::write(&stray, "name,lon,lat\nshop,1,2\n").unwrap();
    assert!(fails(&mut load(&cluster, "stray.points", &[&stray])).contains("holds a point cloud"));
    assert_eq!(count(&points, doc! {}).await, 100);

    write_scan(&other, 2, 10).unwrap();
    points.driver().drop().await.unwrap();
    points.driver().insert_one(doc! {"name": "remade"}).await.unwrap();
    succeeds(load(&cluster, "stray.points", &[&other]).args(["--key", "hashed"]));
    assert_eq!(points.sources().list().await.unwrap().len(), 1);
    // A source with points outlives the index.
    points.driver().drop_index("Loc_2d").await.unwrap();
    succeeds(&mut load(&cluster, "stray.points", &[&tile]));
    assert_eq!(points.sources().list().await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_file_that_fails_part_way_leaves_nothing() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let path = folder.path().join("late.xyz");
    // The bad line is past the first window.
    std::fs::write(&path, "1 2 3\n".repeat(1_100_000) + "1 2 three\n").unwrap();
    assert!(fails(&mut load(&cluster, "late.points", &[&path])).contains("late.xyz: line 1100001"));
    let points = cluster.client().await.collection("late", "points");
    assert!(!points.exists().await.unwrap() && points.sources().list().await.unwrap().is_empty());
}

#[tokio::test]
async fn waveforms_beside_a_file_are_kept_or_said_not_to_be() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let path = folder.path().join("wave.las");
    let mut specimen = stipple_bench_data::Specimen::random(1, 4, 10);
    specimen.waveforms.clear();
    std::fs::write(&path, specimen.to_bytes()).unwrap();
    let notes = load(&cluster, "wave.points", &[&path]).output().unwrap().stderr;
    assert!(String::from_utf8(notes).unwrap().contains("no waveform data is kept"));

    let packets: Vec<u8> = (0..2_500_000u32).map(|at| (at % 251) as u8).collect();
    std::fs::write(path.with_extension("wdp"), &packets).unwrap();
    succeeds(&mut load(&cluster, "wave.points", &[&path]));
    let client = cluster.client().await;
    let sources = client.collection("wave", "points").sources();
    let source = sources.list().await.unwrap().remove(0);
    assert!(sources.read_all(&source, Part::Waveform).await.unwrap() == packets);
    assert_eq!(sources.remove(&source).await.unwrap(), 10);
    assert_eq!(count(&client.collection("wave", "points.sources.pieces"), doc! {}).await, 0);
}

#[test]
fn info_goes_by_the_points_and_says_where_the_header_is_wrong() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("scan.las");
    write_scan(&path, 1, 1000).unwrap();
    assert!(!succeeds(stipple().arg("info").arg(&path)).contains("wrong"));
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[211..219].copy_from_slice(&9999f64.to_le_bytes());
    std::fs::write(&path, bytes).unwrap();
    let info = succeeds(stipple().arg("info").arg(&path));
    let facts = ["1,000", "zone 32N", "-bit values", "its header is wrong: it has Z"];
    assert!(facts.iter().all(|fact| info.contains(fact)), "{info}");
}

#[test]
fn a_server_that_is_not_there_is_named() {
    let ports = Ports::claim();
    let uri = format!("mongodb://127.0.0.1:{}/?serverSelectionTimeoutMS=100", ports.first);
    let errors = fails(stipple().args(["load", "any.las", "--into", "a.b", "--uri", &uri]));
    assert!(errors.starts_with(&format!("error: no server answers at 127.0.0.1:{}; start", ports.first)), "{errors}");
}

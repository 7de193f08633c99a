//! `stipple load` and `stipple export` of places.

use std::fs;
use std::process::Command;

use bson::doc;
use tempfile::TempDir;

use crate::harness::*;

const SHOPS: &str = "zip,latitude,longitude,name\n00501,40.5,-72.5,=Corner\n90210,34.25,-118.5,Hills\n";

fn command(cluster: &Cluster, folder: &TempDir, words: &[&str]) -> Command {
    let mut command = stipple();
    command.current_dir(folder).args(words).args(["--uri", &cluster.uri()]);
    command
}

#[tokio::test]
async fn places_load_once_are_indexed_and_come_back_in_every_format() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let (client, run) = (cluster.client().await, |words: &[&str]| succeeds(&mut command(&cluster, &folder, words)));
    fs::write(folder.path().join("shops.csv"), SHOPS).unwrap();
    assert!(run(&["load", "shops.csv", "--into", "places.shops", "--key", "hashed"]).contains("Loaded 2 documents"));
    assert!(run(&["load", ".", "--into", "places.shops"]).contains("2 were there already"));
    let near = doc! {"location": {"$near": {"$geometry": {"type": "Point", "coordinates": [-100, 35]}}}};
    let shops = find(&client.collection("places", "shops"), near.clone()).await;
    assert_eq!(Vec::from_iter(shops.iter().map(|shop| shop.get_str("zip").unwrap())), ["00501", "90210"]);

    for ending in ["csv", "geojson", "json", "jsonl", "shp", "zip"] {
        let file = format!("out.{ending}");
        assert!(run(&["export", "places.shops", &file]).contains("Exported 2 documents"));
        run(&["load", &file, "--into", &format!("places.{ending}")]);
        assert_eq!(find(&client.collection("places", ending), near.clone()).await, shops, "{ending}");
    }
    let again = command(&cluster, &folder, &["load", "out.csv", "--into", "places.shops"]).output().unwrap();
    assert!(String::from_utf8_lossy(&again.stderr).contains("2 of its rows are left out"), "{again:?}");
    assert!(fs::read_to_string(folder.path().join("out.csv")).unwrap().contains(",00501,'=Corner\n"));
}

#[test]
fn the_shell_finds_places_by_their_geometry_and_refuses_a_surveys_regions() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let shell = |words: &str| command(&cluster, &folder, &Vec::from_iter(words.split(' ')));
    fs::write(folder.path().join("shops.csv"), SHOPS).unwrap();
    succeeds(&mut shell("load shops.csv --into places.asked"));
    for (limit, count) in [("", "2\n"), (r#","$maxDistance":60000"#, "1\n"), (r#","$maxDistance":50000"#, "0\n")] {
        let near = r#"{"location":{"$near":{"$geometry":{"type":"Point","coordinates":[-72.5,40]}"#;
        assert_eq!(succeeds(&mut shell(&format!("query places.asked {near}{limit}}}}}}} --count"))), count);
    }
    for words in [
        "query places.asked --nearest -72.5,40",
        "query places.asked --circle -72.5,40,1 --count",
        "export places.asked out.geojson --rectangle -73,40,-72,41",
        "sync places.asked --once --circle -72.5,40,1",
    ] {
        assert!(fails(&mut shell(words)).contains(r#"such as '{"location": {"$near""#), "{words}");
    }
    succeeds(&mut shell("export places.asked shops.shp"));
    succeeds(&mut shell("load shops.shp --into places.described"));
    for info in ["info places.asked", "info places.described"].map(|words| succeeds(&mut shell(words))) {
        assert!(
            info.contains("location, in longitude") && !info.contains("unknown") && !info.contains("Points"),
            "{info}"
        );
    }
}

#[tokio::test]
async fn a_bad_row_is_named_and_nothing_is_loaded_twice_once_it_is_mended() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let collection = cluster.client().await.collection("places", "mended");
    let load = |text: String, options: &[&str]| {
        fs::write(folder.path().join("shops.csv"), text).unwrap();
        command(&cluster, &folder, &[&["load", "shops.csv", "--into", "places.mended"], options].concat())
    };
    let refusal = fails(&mut load(format!("{SHOPS}98101,-122.25,47.5,Market\n"), &[]));
    assert!(refusal.contains("shops.csv: line 4: the latitude -122.25") && refusal.contains("swapped"), "{refusal}");
    assert!(!collection.exists().await.unwrap());
    succeeds(&mut load(format!("{SHOPS}98101,47.5,-122.25,Market\n"), &[]));
    assert_eq!(count(&collection, doc! {}).await, 3);

    let unique = doc! {"createIndexes": "mended", "indexes": [{"key": {"zip": 1}, "name": "zip", "unique": true}]};
    collection.driver().client().database("places").run_command(unique).await.unwrap();
    let more = "zip,lat,lon\n10001,1,2\nbad\n98101,1,2\n";
    assert!(fails(&mut load(more.to_owned(), &["--skip-bad-rows"])).contains("shops.csv: another version"));
    let load = |text: String, options: &[&str]| {
        fs::write(folder.path().join("more.csv"), text).unwrap();
        command(&cluster, &folder, &[&["load", "more.csv", "--into", "places.mended"], options].concat())
    };
    succeeds(&mut load(more.to_owned(), &["--skip-bad-rows"]));
    assert!(fails(&mut load(more.replace("bad\n", "\n"), &[])).contains("more.csv: line 4: E11000"));
    assert_eq!(count(&collection, doc! {}).await, 4);
}

#[tokio::test]
async fn a_file_that_grows_is_known_under_any_name_and_its_old_copies_take_nothing_away() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let stops = cluster.client().await.collection("places", "growing");
    fs::create_dir(folder.path().join("below")).unwrap();
    let load = |name: &str, rows: &[u32]| {
        let text: String = rows.iter().map(|row| format!("stop {row},2.{row},48.{row}\n")).collect();
        fs::write(folder.path().join(name), format!("name,lon,lat\n{text}")).unwrap();
        let mut command = stipple();
        command.current_dir(&folder).args(["load", name, "--into", "places.growing", "--uri", &cluster.uri()]);
        command
    };
    let steps: [(&str, &[u32], u64, usize); 7] = [
        ("a.csv", &[1, 2], 2, 1),
        ("below/../a.csv", &[1, 2, 3], 3, 1),
        ("rotated.csv", &[1, 2, 3, 4], 4, 1),
        ("first.csv", &[1, 2], 4, 1),
        ("second.csv", &[1, 2, 3], 4, 1),
        ("rotated.csv", &[1, 2, 3, 4], 4, 1),
        ("first.csv", &[1, 2, 9], 7, 2),
    ];
    for (name, rows, documents, sources) in steps {
        succeeds(&mut load(name, rows));
        let found = (stops.count(&doc! {}).await.unwrap(), stops.sources().list().await.unwrap().len());
        assert_eq!(found, (documents, sources), "{name} {rows:?}");
    }
    assert!(fails(&mut load("below/../rotated.csv", &[1, 2, 3, 5])).contains("another version"));
    let [other] = &stops.sources().find("first.csv").await.unwrap()[..] else { panic!("there is not one") };
    assert_eq!(stops.sources().remove(other).await.unwrap(), 3);
    assert_eq!(stops.count(&doc! {}).await.unwrap(), 4);
}

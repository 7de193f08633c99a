//! Time-series collections, through a driver and the command line.

use std::collections::BTreeMap;
use std::fs;

use bson::oid::ObjectId;
use bson::{DateTime, Document, doc};
use futures_util::TryStreamExt;
use stipple_client::{Client, Collection};
use tempfile::TempDir;

use crate::harness::*;

const HOUR_MS: i64 = 3_600_000;

async fn run(client: &Client, database: &str, command: Document) -> mongodb::error::Result<Document> {
    client.driver().database(database).run_command(command).await
}

async fn listed(client: &Client, database: &str, name: &str) -> Document {
    let mut all = client
        .driver()
        .database(database)
        .run_cursor_command(doc! {"listCollections": 1, "filter": {"name": name}})
        .await
        .unwrap();
    all.try_next().await.unwrap().unwrap()
}

async fn hourly(readings: &Collection) -> Vec<(String, i64, f64)> {
    let key = doc! {"m": "$m", "t": {"$dateTrunc": {"date": "$t", "unit": "hour"}}};
    let groups =
        aggregate(readings, [doc! {"$group": {"_id": key, "v": {"$sum": "$v"}}}, doc! {"$sort": {"_id": 1}}]).await;
    let row = |group: &Document| {
        let key = group.get_document("_id").unwrap();
        let name = key.get_document("m").unwrap().get_str("name").unwrap();
        (name.to_owned(), key.get_datetime("t").unwrap().timestamp_millis(), number(group.get("v").unwrap()))
    };
    groups.iter().map(row).collect()
}

#[tokio::test]
async fn late_readings_are_downsampled_across_shards_and_outlive_the_trash() {
    let cluster = Cluster::shared();
    let (client, mut random) = (cluster.client().await, fastrand::Rng::with_seed(1));
    let series = doc! {"timeField": "t", "metaField": "m", "granularity": "minutes"};
    let shard = |key: Document| doc! {"shardCollection": "series.late", "key": key, "timeseries": &series};
    assert_refused(run(&client, "admin", shard(doc! {"v": 1})).await, 5914001, "meta field");
    let readings = client.collection("series", "late");
    assert!(!readings.exists().await.unwrap());
    run(&client, "admin", shard(doc! {"m.name": "hashed", "t": 1})).await.unwrap();

    let (mut expected, mut documents) = (BTreeMap::new(), Vec::new());
    for _ in 0..6000 {
        let (name, time, value) =
            (format!("s{}", random.u8(..9)), random.i64(-HOUR_MS..9 * HOUR_MS), random.i32(0..99));
        *expected.entry((name.clone(), time - time.rem_euclid(HOUR_MS))).or_insert(0.0) += f64::from(value);
        documents
            .push(doc! {"_id": ObjectId::new(), "t": DateTime::from_millis(time), "m": {"name": name}, "v": value});
    }
    for batch in [&documents[..4000], &documents[4000..5990], &documents[5990..]] {
        readings.driver().insert_many(batch).await.unwrap();
    }
    let expected = Vec::from_iter(expected.into_iter().map(|((name, time), sum)| (name, time, sum)));
    assert_eq!(hourly(&readings).await, expected);
    assert_refused(readings.driver().insert_one(&documents[7]).await, 11000, "_id");
    for timeless in [doc! {"v": 1}, doc! {"t": "2024-01-01"}] {
        assert_refused(readings.driver().insert_one(timeless).await, 2, "'t' must be present");
    }
    let first = doc! {"_id": documents[0].get("_id")};
    assert_refused(readings.driver().update_one(first, doc! {"$unset": {"t": 1}}).await, 2, "'t' must be present");

    let options = listed(&client, "series", "late").await.remove("options");
    readings.driver().drop().await.unwrap();
    succeeds(stipple().args(["trash", "restore", "series.late", "--uri", &cluster.uri()]));
    assert_eq!(listed(&client, "series", "late").await.remove("options"), options);
    readings.driver().delete_many(doc! {"m": {"name": "s3"}}).await.unwrap();
    assert_eq!(hourly(&readings).await, Vec::from_iter(expected.into_iter().filter(|(name, ..)| name != "s3")));
}

#[tokio::test]
async fn options_and_expiry_survive_a_restart_and_a_backup() {
    let (folder, ports) = (TempDir::new().unwrap(), Ports::claim());
    let (data, backups) = (folder.path().join("data"), folder.path().join("backups"));
    let (server, client) = serve(&data, ports.first, &[]).await;
    let create = doc! {"create": "c", "timeseries": {"timeField": "t", "metaField": "m"}, "expireAfterSeconds": 7200};
    run(&client, "d", create).await.unwrap();
    let readings = client.collection("d", "c");
    assert_eq!(readings.driver().list_index_names().await.unwrap(), ["m_1_t_1"]);
    let counted = aggregate(&readings, [doc! {"$indexStats": {}}, doc! {"$project": {"name": 1}}]).await;
    assert_eq!(counted, [doc! {"name": "m_1_t_1"}]);
    let aged = |hours: i64, number: i64| {
        let time = DateTime::from_millis(DateTime::now().timestamp_millis() - hours * HOUR_MS - number);
        doc! {"t": time, "m": number % 5, "hours": hours}
    };
    readings.driver().insert_many((0..3000).map(|number| aged([-1, 1, 3][number as usize % 3], number))).await.unwrap();
    eventually("old readings expire", async || count(&readings, doc! {}).await == 2000).await;
    assert_eq!(count(&readings, doc! {"hours": 3}).await, 0);
    run(&client, "d", doc! {"collMod": "c", "timeseries": {"granularity": "hours"}}).await.unwrap();
    readings.driver().drop_index("m_1_t_1").await.unwrap();
    server.kill().await;

    let (_server, client) = serve(&data, ports.first, &[]).await;
    let (readings, uri) = (client.collection("d", "c"), format!("mongodb://127.0.0.1:{}", ports.first));
    let before = find(&readings, doc! {}).await;
    succeeds(stipple().arg("backup").arg(&backups).args(["--uri", &uri]));
    succeeds(stipple().arg("restore").arg(&backups).args(["--uri", &uri, "--overwrite"]));
    let entry = listed(&client, "d", "c").await;
    let series = doc! {"timeField": "t", "metaField": "m", "granularity": "hours", "bucketMaxSpanSeconds": 2_592_000};
    assert_eq!(entry.get_document("options").unwrap(), &doc! {"expireAfterSeconds": 7200i64, "timeseries": series});
    assert_eq!(
        (entry.get_str("type").unwrap(), readings.driver().list_index_names().await.unwrap().len()),
        ("timeseries", 0)
    );
    assert!(before.len() == 2000 && find(&readings, doc! {}).await == before);
    assert_refused(readings.driver().insert_one(doc! {"m": 1}).await, 2, "'t' must be present");
    let packed = doc! {"data": {"t": {"0": DateTime::MIN, "1": DateTime::MAX}}};
    assert_refused(run(&client, "d", doc! {"insert": "system.buckets.c", "documents": [packed]}).await, 238, "packed");

    run(&client, "d", doc! {"collMod": "c", "expireAfterSeconds": 0}).await.unwrap();
    eventually("all past readings expire", async || count(&readings, doc! {}).await == 1000).await;
    run(&client, "d", doc! {"collMod": "c", "expireAfterSeconds": "off"}).await.unwrap();
    assert!(!listed(&client, "d", "c").await.get_document("options").unwrap().contains_key("expireAfterSeconds"));
}

#[tokio::test]
async fn a_table_of_readings_founds_a_time_series_and_later_ones_need_no_options() {
    let (cluster, folder) = (Cluster::shared(), TempDir::new().unwrap());
    let readings = cluster.client().await.collection("series", "loaded");
    let load = |text: &str, options: &[&str]| {
        fs::write(folder.path().join("a.csv"), text).unwrap();
        let mut command = stipple();
        command
            .current_dir(&folder)
            .args(["load", "a.csv", "--into", "series.loaded", "--uri", &cluster.uri()])
            .args(options);
        command
    };
    let (first, second) = ("when,probe,mm\n2024-03-25 10:00,a,1.5\n", "probe;when;mm\nb;03/04/2024;2,5\n");
    assert!(fails(&mut load(first, &[])).contains("--time-field"));
    assert!(fails(&mut load(first, &["--time-field", "wehn"])).contains("wehn"));
    assert!(!readings.exists().await.unwrap());
    for _ in 0..2 {
        succeeds(&mut load(first, &["--time-field", "when", "--meta-field", "probe", "--timezone", "-02:00"]));
    }
    assert!(fails(&mut load(first, &["--timezone", "+01:00"])).contains("a.csv: another version"));
    let mut grown = first.to_owned();
    for hour in [11, 12] {
        grown += &format!("2024-03-25 {hour}:00,a,1.5\n");
        for _ in 0..2 {
            succeeds(&mut load(&grown, &["--timezone", "-02:00"]));
            assert_eq!(count(&readings, doc! {}).await, hour - 9);
        }
    }
    let [source] = &readings.sources().list().await.unwrap()[..] else { panic!("there is not one source") };
    assert_eq!(readings.sources().remove(source).await.unwrap(), 3);
    succeeds(&mut load(first, &["--timezone", "-02:00"]));
    readings.sources().forget(&readings.sources().list().await.unwrap()).await.unwrap();
    assert!(fails(&mut load(second, &[])).contains("a.csv: line 2: when is \"03/04/2024\", which is ambiguous"));
    succeeds(&mut load(second, &["--dates", "mdy"]));
    let at = |text| DateTime::parse_rfc3339_str(text).unwrap();
    let expected = [
        doc! {"when": at("2024-03-04T00:00:00Z"), "probe": "b", "mm": 2.5},
        doc! {"when": at("2024-03-25T12:00:00Z"), "probe": "a", "mm": 1.5},
    ];
    assert_eq!(aggregate(&readings, [doc! {"$unset": "_id"}, doc! {"$sort": {"when": 1}}]).await, expected);
    assert_eq!(readings.series_fields().await.unwrap().unwrap().meta_field.unwrap(), "probe");
}

//! Sites, zones and tiers, as an operator sets them up while the cluster serves.

use bson::{Bson, DateTime, Document, doc};
use futures_util::TryStreamExt;
use stipple_client::{Client, Collection, ShardKey};

use crate::harness::*;

async fn admin(client: &Client, command: Document) -> mongodb::error::Result<Document> {
    client.driver().database("admin").run_command(command).await
}

async fn config(client: &Client, name: &str) -> Vec<Document> {
    let listing = client.driver().database("config").collection::<Document>(name);
    listing.find(doc! {}).projection(doc! {"_id": 0}).await.unwrap().try_collect().await.unwrap()
}

async fn held(collection: &Collection, shard: &str) -> u64 {
    collection.stats().await.unwrap().shards.get(shard).map_or(0, |stats| stats.documents)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn replicas_follow_new_labels_and_then_outlive_a_site() {
    let layout = "--sites east/1,east/2,west/1,west/2,east --analysis-nodes 1 --shards 2 --leader-site east";
    let mut cluster = Cluster::init(&Vec::from_iter(layout.split(' ')), "");
    let status = cluster.settle().await;
    assert_eq!(status.matches("n5 (non-voting)").count(), 2, "{status}");
    assert!(status.contains("Survives the loss of any one rack.") && status.contains("loss of site "), "{status}");
    let client = cluster.client().await;
    let writers = Writers::start(&hashed(&client, "sites", &[]).await).await;

    assert!(fails(cluster.command("lead-from").arg("north")).contains("site=north"));
    cluster.run("label", &["n2", "site=north"]).await;
    cluster.run("lead-from", &["north"]).await;
    assert_eq!(cluster.topology().node("n2").unwrap().member().labels["site"], "north");
    let status = cluster.settle().await;
    assert!(status.contains("Survives the loss of any one site."), "{status}");
    assert!(client.cluster_status().await.unwrap().groups.iter().all(|group| group.leader.as_deref() == Some("n2")));

    cluster.remove_node("n5").await;

    ["n3", "n4"].into_iter().for_each(|node| cluster.kill(node));
    writers.make_progress().await;
    cluster.await_status("Does not survive the loss of site east: no majority in config, shard1, shard2.").await;
    writers.audit().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn regions_stay_in_their_site_and_old_data_goes_to_the_cold_tier() {
    let mut cluster = Cluster::init(&["--sites", "main,coast", "--replicas", "1", "--shards", "2"], "");
    let client = cluster.client().await;
    cluster.run("confine", &["shard2", "site=coast"]).await;
    admin(&client, doc! {"addShardToZone": "shard2", "zone": "coast"}).await.unwrap();
    cluster.run("add-node", &["n3", "--label", "tier=cold", "--no-wait"]).await;
    cluster.start_node("n3");
    assert!(
        cluster
            .run("add-shard", &["archive", "--on", "tier=cold", "--compression", "best"])
            .await
            .contains("Added archive, on n3.")
    );
    cluster.await_status("on tier=cold, best compression").await;
    assert_refused(
        admin(&client, doc! {"addShard": "archive", "compression": "fast"}).await,
        20,
        "keeps its compression",
    );
    assert_refused(admin(&client, doc! {"addShard": 1, "compression": "zstd"}).await, 2, "zstd");
    let tags = config(&client, "shards").await.into_iter().map(|shard| shard.get("tags").cloned());
    assert!(tags.eq([None, Some(Bson::from(vec!["coast"])), Some(Bson::from(vec!["cold"]))]));

    let places = client.collection("zones", "places");
    admin(&client, doc! {"shardCollection": "zones.places", "key": {"at": "2d"}}).await.unwrap();
    let region = doc! {"$box": [[-0.5, -0.5], [9.5, 4.5]]};
    admin(&client, doc! {"updateZoneRegion": "zones.places", "region": &region, "zone": "coast"}).await.unwrap();
    places.driver().insert_many((0..400).map(|id| doc! {"_id": id, "at": [id % 20, id / 20]})).await.unwrap();
    assert_eq!((held(&places, "shard1").await, held(&places, "shard2").await), (350, 50));
    assert_eq!(count(&places, doc! {"at": {"$geoWithin": {"$box": [[8, 3], [11, 6]]}}}).await, 16);

    let surveys = client.collection("zones", "surveys");
    surveys.shard(&ShardKey::range(&["flown", "_id"])).await.unwrap();
    let days_ago = |days: i32| DateTime::from_millis(DateTime::now().timestamp_millis() - i64::from(days) * 86_400_000);
    let stored = Vec::from_iter((0..100).map(|id| doc! {"_id": id, "flown": days_ago(id * 10)}));
    surveys.driver().insert_many(&stored).await.unwrap();
    let age = doc! {"updateZoneAge": "zones.surveys", "olderThanSeconds": 365 * 86_400, "zone": "cold"};
    admin(&client, age).await.unwrap();
    let (min, max) = (days_ago(35), days_ago(5));
    let range = |zone: Bson| doc! {"updateZoneKeyRange": "zones.surveys", "min": {"flown": min}, "max": {"flown": max}, "zone": zone};
    admin(&client, range("cold".into())).await.unwrap();
    eventually("the old and the chosen surveys are cold", async || {
        assert_eq!(find(&surveys, doc! {}).await, stored);
        held(&surveys, "archive").await == 63 + 3
    })
    .await;

    let bound = |flown| doc! {"flown": flown, "_id": Bson::MinKey};
    let rules = [
        doc! {"ns": "zones.places", "region": region, "tag": "coast"},
        doc! {"ns": "zones.surveys", "olderThanSeconds": 365 * 86_400_i64, "keyType": "date", "tag": "cold"},
        doc! {"ns": "zones.surveys", "min": bound(min), "max": bound(max), "tag": "cold"},
    ];
    assert_eq!(config(&client, "tags").await, rules);
    let folder = tempfile::TempDir::new().unwrap();
    for words in [&["backup"][..], &["restore", "--overwrite"]] {
        succeeds(stipple().args(words).arg(folder.path()).args(["--uri", &cluster.uri()]));
    }
    assert_eq!(config(&client, "tags").await, rules);
    assert_eq!((held(&places, "shard2").await, held(&surveys, "archive").await), (50, 63 + 3));
    client.driver().database("zones").drop().await.unwrap();
    let restore = |uri: &str| {
        let mut command = stipple();
        command.arg("restore").arg(folder.path()).args(["--uri", uri]);
        command
    };
    assert!(fails(&mut restore(&Cluster::shared().uri())).contains("no shard in the zone \"coast\""));
    succeeds(&mut restore(&cluster.uri()));
    assert_eq!(config(&client, "tags").await, rules);
    assert_eq!((held(&places, "shard2").await, held(&surveys, "archive").await), (50, 63 + 3));
    assert_refused(admin(&client, range("coast".into())).await, 178, "overlaps");
    let mut without_zone = range(Bson::Null);
    without_zone.remove("zone");
    assert_refused(admin(&client, without_zone).await, 40414, "zone");
    assert!(fails(cluster.command("remove-shard").arg("archive")).contains("would have no shard"));
    admin(&client, range(Bson::Null)).await.unwrap();
    eventually("the chosen surveys are back", async || held(&surveys, "archive").await == 63).await;
}

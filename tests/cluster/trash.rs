//! Dropped collections and databases come back whole.

use bson::doc;

use crate::harness::*;

fn trash(cluster: &Cluster, words: &[&str]) -> std::process::Command {
    let mut command = stipple();
    command.arg("trash").args(words).args(["--uri", &cluster.uri()]);
    command
}

#[tokio::test]
async fn a_drop_can_be_undone_until_the_trash_expires() {
    let mut cluster = Cluster::start();
    let client = cluster.client().await;
    let documents = Vec::from_iter((0..500).map(|id| doc! {"_id": id, "Loc": [id, 1]}));
    let (database, points) = (client.driver().database("oops"), hashed(&client, "oops", &documents).await);
    points.create_2d_index("Loc", [0.0, 1000.0]).await.unwrap();
    let indexes = points.driver().list_index_names().await.unwrap();

    points.driver().drop().await.unwrap();
    assert_eq!((count(&points, doc! {}).await, database.list_collection_names().await.unwrap()), (0, Vec::new()));
    points.driver().insert_one(doc! {"_id": -1}).await.unwrap();
    assert!(fails(&mut trash(&cluster, &["restore", "oops.points"])).contains("oops.points exists again"));
    points.driver().drop().await.unwrap();
    NODES.iter().for_each(|node| cluster.kill(node));
    NODES.iter().for_each(|node| cluster.start_node(node));
    // The old client's connections are dead.
    let client = cluster.client().await;
    let (database, points) = (client.driver().database("oops"), client.collection("oops", "points"));
    cluster.run("remove-shard", &["shard2"]).await;
    assert_eq!(succeeds(&mut trash(&cluster, &["list"])).matches("oops.points").count(), 2);

    succeeds(&mut trash(&cluster, &["restore", "oops.points", "--to", "oops.second"]));
    succeeds(&mut trash(&cluster, &["restore", "oops.points"]));
    assert_eq!(ids(&find(&client.collection("oops", "second"), doc! {}).await), [-1]);
    assert!(find(&points, doc! {}).await == documents);
    assert_eq!(points.driver().list_index_names().await.unwrap(), indexes);

    // What was dropped before its database stays behind.
    database.collection::<()>("second").drop().await.unwrap();
    database.run_command(doc! {"create": "few", "viewOn": "points", "pipeline": [{"$limit": 3}]}).await.unwrap();
    database.drop().await.unwrap();
    assert_eq!(client.driver().list_database_names().await.unwrap(), Vec::<String>::new());
    succeeds(&mut trash(&cluster, &["restore", "oops"]));
    assert_eq!(database.list_collection_names().await.unwrap(), ["few", "points"]);
    assert_eq!(count(&client.collection("oops", "few"), doc! {}).await, 3);

    // So does what an earlier drop of the database has left there.
    database.drop().await.unwrap();
    succeeds(&mut trash(&cluster, &["restore", "oops.few"]));
    database.drop().await.unwrap();
    assert_eq!(succeeds(&mut trash(&cluster, &["restore", "oops"])), "Restored oops.few.\n");
    succeeds(&mut trash(&cluster, &["restore", "oops.points"]));

    succeeds(&mut trash(&cluster, &["empty", "oops.second"]));
    assert!(fails(&mut trash(&cluster, &["restore", "oops.second"])).contains("holds nothing named"));
    points.driver().drop().await.unwrap();
    let kept = client.trash().await.unwrap();
    assert_eq!((kept.collections.len(), kept.retention_seconds), (1, 6 * 3600));
    succeeds(&mut trash(&cluster, &["keep", "1"]));
    eventually("the trash has expired", async || client.trash().await.unwrap().collections.is_empty()).await;
}

#[tokio::test]
async fn what_a_pipeline_or_a_rename_replaces_can_be_restored() {
    let cluster = Cluster::shared();
    let client = cluster.client().await;
    let [target, other] = ["target", "other"].map(|name| client.collection("replaced", name));
    target.driver().insert_one(doc! {"_id": 1}).await.unwrap();
    other.driver().insert_one(doc! {"_id": 2}).await.unwrap();
    aggregate(&other, [doc! {"$set": {"_id": 3}}, doc! {"$out": "target"}]).await;
    let rename = doc! {"renameCollection": "replaced.other", "to": "replaced.target", "dropTarget": true};
    client.driver().database("admin").run_command(rename).await.unwrap();
    assert_eq!(ids(&find(&target, doc! {}).await), [2]);
    for (name, id) in [("later", 3), ("earlier", 1)] {
        succeeds(&mut trash(&cluster, &["restore", "replaced.target", "--to", &format!("replaced.{name}")]));
        assert_eq!(ids(&find(&client.collection("replaced", name), doc! {}).await), [id]);
    }
}

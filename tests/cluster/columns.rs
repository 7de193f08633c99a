//! Columns in and out, against the same work done with documents.

use bson::{Bson, Document, RawDocumentBuf, doc};
use futures_util::{TryStreamExt, stream};
use stipple_client::{Collection, Column, Columns, Coordinates, Index2d, Loaded, ShardKey};

use crate::harness::{Cluster, SHARDS, aggregate, assert_refused, count, find, hashed, ranged};

/// An id decides the rest of its row. Those from 1000 to 1002 have a location that the index refuses.
fn points(ids: impl IntoIterator<Item = i32>) -> Columns {
    let ids: Vec<i32> = ids.into_iter().collect();
    let doubles = |value: &dyn Fn(i32) -> f64| Column::Double(ids.iter().map(|&id| value(id)).collect());
    let (x, y) = (|id| f64::from(id) / 20.0 - 75.0, |id| f64::from(id % 7));
    let misplaced = |id| x(id) + [1.0, 500.0, f64::NAN].get((id - 1000) as usize).unwrap_or(&0.0);
    Columns::default()
        .with("_id", Column::Int32(ids.clone()))
        .with("n", Column::Int64(ids.iter().map(|&id| i64::from(id / 10)).collect()))
        .with("X", doubles(&x))
        .with("Y", doubles(&y))
        .with("Loc", Column::Array(vec![doubles(&misplaced), doubles(&y)]))
}

fn documents(columns: &Columns) -> Vec<Document> {
    (0..columns.rows()).map(|row| columns.document(row)).collect()
}

/// A collection with some of its keys on each shard.
async fn spread(cluster: &Cluster, key: &str, name: &str) -> Collection {
    let (client, name) = (cluster.client().await, format!("columns_{key}_{name}"));
    let collection = match key {
        "hashed" => hashed(&client, &name, &[]).await,
        "range" => ranged(&client, &name, "n", &[70, 215]).await,
        _ => client.collection(&name, "points"),
    };
    let coordinates = Coordinates { fields: ["X", "Y"].map(String::from), projection: None, system: None };
    let index = Index2d { field: "Loc".into(), bounds: [-180.0, 180.0], coordinates: Some(coordinates) };
    collection.create_2d(&index).await.unwrap();
    if key == "spatial" {
        collection.shard(&ShardKey::spatial("Loc")).await.unwrap();
        for (x, shard) in [(-40.0, SHARDS[1]), (30.0, SHARDS[2])] {
            collection.split_at(doc! {"Loc": [x, 3.0]}).await.unwrap();
            collection.move_chunk(doc! {"Loc": [x, 3.0]}, shard).await.unwrap();
        }
    }
    collection
}

async fn run(collection: &Collection, command: Document) -> Document {
    collection.client().driver().database(&collection.driver().namespace().db).run_command(command).await.unwrap()
}

async fn insert_columns(collection: &Collection, columns: &Columns, options: Document) -> Document {
    let batch = RawDocumentBuf::from_bytes(columns.encode().unwrap().as_bytes().to_vec()).unwrap();
    let mut command = doc! {"insertColumns": "points"};
    command.extend(Document::try_from(batch).unwrap().into_iter().chain(options));
    run(collection, command).await
}

/// The count, and each error's index and code.
fn outcome(reply: &Document) -> (Bson, Vec<[Bson; 2]>) {
    let errors = reply.get_array("writeErrors").into_iter().flatten().map(|error| error.as_document().unwrap());
    let errors = errors.map(|error| ["index", "code"].map(|name| error.get(name).unwrap().clone()));
    (reply.get("n").unwrap().clone(), errors.collect())
}

async fn read(collection: &Collection, pipeline: Vec<Document>) -> Vec<Document> {
    let batches: Vec<Columns> = collection.read_columns(pipeline).try_collect().await.unwrap();
    batches.iter().flat_map(documents).collect()
}

fn sorted(mut documents: Vec<Document>) -> Vec<Document> {
    documents.sort_by_cached_key(|document| document.to_vec().unwrap());
    documents
}

#[tokio::test]
async fn columns_are_inserted_as_their_documents_are_under_every_kind_of_key() {
    let cluster = Cluster::shared();
    for key in ["none", "hashed", "range", "spatial"] {
        let (by_columns, by_documents) = (spread(&cluster, key, "a").await, spread(&cluster, key, "b").await);
        let batches = [
            (points((0..3000).step_by(3).filter(|&id| id != 1002)), false),
            (points((1..3000).step_by(3)), true),
            (points((2..3000).step_by(3).filter(|&id| id != 1001).rev().chain([2999, 1000])), true),
            (points((900..3500).chain(3400..3450)), false),
            (points([4000, 3, 4001]), true),
            (points(4100..4200).with("note", Column::Text(vec!["text".into(); 100])), true),
            (points(4400..4900).with("note", Column::Text((0..500).map(|row| "é".repeat(row % 40)).collect())), false),
            (points(4950..4952).with("note", Column::Text(vec!["long".repeat(2000); 2])), false),
            (points(4200..4300).with("n", Column::Array(vec![Column::Int32(vec![1; 100])])), false),
        ];
        for (columns, ordered) in &batches {
            let found = insert_columns(&by_columns, columns, doc! {"ordered": ordered}).await;
            let command = doc! {"insert": "points", "documents": documents(columns), "ordered": ordered};
            assert_eq!(outcome(&found), outcome(&run(&by_documents, command).await), "{key}");
        }
        let stored = find(&by_columns, doc! {}).await;
        assert!(stored.len() > 3000 && stored == find(&by_documents, doc! {}).await, "{key}");
        assert!(sorted(read(&by_columns, vec![]).await) == sorted(stored), "{key}");
    }
}

#[tokio::test]
async fn a_repeated_load_counts_its_duplicates_and_other_errors_still_show() {
    let cluster = Cluster::shared();
    let collection = spread(&cluster, "spatial", "again").await;
    let load = async |ids| collection.load(stream::iter(points(ids).batches().unwrap()), |_| {}).await;
    assert_eq!(load(1500..3000).await.unwrap(), Loaded { inserted: 1500, present: 0 });
    assert_eq!(load(1100..2000).await.unwrap(), Loaded { inserted: 400, present: 500 });
    assert_refused(load(1001..1200).await, 13027, "interval");

    let reply = insert_columns(&collection, &points(2990..3005), doc! {"skipDuplicates": true}).await;
    assert_eq!((outcome(&reply), reply.get_i32("nSkipped").unwrap()), ((5.into(), vec![]), 10));

    let mut unnamed = points(0..900);
    unnamed.remove("_id");
    assert_eq!(outcome(&insert_columns(&collection, &unnamed, doc! {}).await), (900.into(), vec![]));
    assert_eq!(count(&collection, doc! {"_id": {"$type": "objectId"}, "n": {"$lt": 90}}).await, 900);

    let partly_named = points(0..2).with("_id", Column::Values(vec![Some(0.into()), None]));
    let refused = collection.load(stream::iter(partly_named.batches().unwrap()), |_| {}).await;
    assert!(matches!(refused, Err(stipple_client::Error::NoId)), "{refused:?}");
}

#[tokio::test]
async fn every_refused_row_has_its_code_but_only_the_first_are_explained() {
    let cluster = Cluster::shared();
    let collection = spread(&cluster, "none", "outside").await;
    let reply = insert_columns(&collection, &points(6000..7000), doc! {"ordered": false}).await;
    assert_eq!(outcome(&reply), (0.into(), (0..1000).map(|row| [row.into(), 13027.into()]).collect()));
    let errors = reply.get_array("writeErrors").unwrap().iter().map(|error| error.as_document().unwrap());
    let is_explained = errors.map(|error| !error.get_str("errmsg").unwrap().is_empty());
    assert!(is_explained.eq((0..1000).map(|row| row < 100)));
}

#[tokio::test]
async fn results_of_any_shape_come_back_in_order_and_through_arrow() {
    let cluster = Cluster::shared();
    let (client, decimal) = (cluster.client().await, "2.5".parse::<bson::Decimal128>().unwrap());
    let odd = bson::bson!([null, "text", [[1, 2], [3]], {"a": {"b": [1.5, "c"]}}, decimal, vec![7; 300], [], {}]);
    let odd = odd.as_array().unwrap();
    let all: Vec<Document> = (0..400).map(|id| doc! {"_id": id, "v": &odd[id as usize / 3 % odd.len()]}).collect();
    let collection = hashed(&client, "columns_shapes", &all).await;
    assert_eq!(sorted(read(&collection, vec![]).await), sorted(all));
    for pipeline in [
        vec![doc! {"$sort": {"_id": -1}}],
        vec![doc! {"$sort": {"_id": 1}}, doc! {"$skip": 7}, doc! {"$limit": 50}],
        vec![doc! {"$count": "all"}],
        vec![doc! {"$match": {"_id": -1}}],
    ] {
        assert_eq!(read(&collection, pipeline.clone()).await, aggregate(&collection, pipeline).await);
    }

    // So many rows take several replies.
    let (source, copy) = (hashed(&client, "columns_long", &[]).await, client.collection("columns_copy", "points"));
    let wide = (0..40).fold(points(2000..62_000), |columns, field| {
        columns.with(&format!("d{field}"), Column::Double((0..60_000).map(|row| f64::from(row + field)).collect()))
    });
    source.load(stream::iter(wide.batches().unwrap()), |_| {}).await.unwrap();
    let batches: Vec<_> = source.read_arrow([]).try_collect().await.unwrap();
    assert_eq!(copy.load_arrow(stream::iter(batches), |_| {}).await.unwrap().inserted, 60_000);
    let expected: Vec<Document> = (0..60_000).step_by(1000).map(|row| wide.document(row)).collect();
    assert_eq!(find(&copy, doc! {"_id": {"$mod": [1000, 0]}}).await, expected);
}

//! `$collStats`, `$indexStats` and `$shardedDataDistribution`. The first two give a document for each shard.

use stipple_config::View;
use stipple_config::series::listed_indexes;
use stipple_document::{Doc, Result, ValueBuf, Writer, bail};
use stipple_proto::StatsResponse;

use super::append;
use crate::Router;
use crate::cluster::missing;
use crate::commands::collection_stats::{scale, write_sizes};
use crate::commands::number;
use crate::fields::{Fields, Schema};
use crate::measure::{measure, measure_all};
use crate::namespace::Namespace;

static COLLECTION_OPTIONS: Schema = Schema {
    name: "$collStats",
    accepted: &["storageStats", "count", "targetAllNodes", "latencyStats", "queryExecStats"],
    lacking: &[],
};
static STORAGE_OPTIONS: Schema = Schema { name: "storageStats", accepted: &["scale"], lacking: &[] };

pub async fn of_collection(router: &Router, namespace: &Namespace, options: Doc<'_>) -> Result<Vec<u8>> {
    let options = Fields::parse(&COLLECTION_OPTIONS, options)?;
    for name in ["latencyStats", "queryExecStats"] {
        if options.doc(name)?.is_some() {
            return Err(stipple_document::Error::unsupported(format_args!("the option '$collStats.{name}'")));
        }
    }
    let storage = options.doc("storageStats")?;
    let mut storage_options = Fields::new(&STORAGE_OPTIONS);
    // As in MongoDB, any other field is passed over.
    storage.and_then(|given| given.get("scale")).map(|given| storage_options.add(b"scale", given)).transpose()?;
    let scale = storage.and(Some(scale(&storage_options)?));
    let count = options.doc("count")?;
    if count.is_some_and(|count| !count.is_empty()) {
        bail!(31170, "'$collStats.count' must be an empty object");
    }
    let describe = |shard: Option<(&str, &StatsResponse)>, entry: &mut Writer| {
        entry.put("ns", namespace.as_str());
        if let Some((name, _)) = shard {
            entry.put("shard", name);
        }
        entry.put("host", router.address()).put("localTime", ValueBuf::date(router.now_ms()));
        if let Some(((_, sizes), scale)) = shard.zip(scale) {
            write_sizes(sizes, scale, entry.open_doc("storageStats"));
            entry.close();
        }
        if let Some(((_, sizes), _)) = shard.zip(count) {
            entry.put("count", number(sizes.documents));
        }
    };
    let mut documents = Vec::new();
    match measure(router, namespace).await? {
        Some(measured) => {
            measured.shards().for_each(|shard| append(&mut documents, |entry| describe(Some(shard), entry)))
        }
        None if scale.is_some() || count.is_some() => return Err(missing(namespace)),
        None => append(&mut documents, |entry| describe(None, entry)),
    }
    Ok(documents)
}

pub async fn of_indexes(router: &Router, namespace: &Namespace, options: Doc<'_>) -> Result<Vec<u8>> {
    if !options.is_empty() {
        bail!(28803, "$indexStats takes an empty object");
    }
    let mut documents = Vec::new();
    let Some(collection) = router.cluster.fresh(namespace).await? else { return Ok(documents) };
    View::refuse(&collection.routes.collection)?;
    for (shard, _) in collection.routes.chunks.shards() {
        for index in listed_indexes(&collection.routes.collection).iter().map(|index| Doc::trusted(index)) {
            append(&mut documents, |entry| {
                for (name, value) in ["name", "key"].into_iter().filter_map(|name| Some((name, index.get(name)?))) {
                    entry.put(name, value);
                }
                entry.put("host", router.address()).put("shard", &*collection.shard(shard).name).put("spec", index);
            });
        }
    }
    Ok(documents)
}

pub async fn of_sharded_collections(router: &Router, options: Doc<'_>) -> Result<Vec<u8>> {
    if !options.is_empty() {
        bail!(6789100, "$shardedDataDistribution takes an empty object");
    }
    let (mut collections, mut documents) = (router.cluster.collections_in("").await?, Vec::new());
    collections.retain(|collection| !collection.shard_key.is_empty());
    for measured in measure_all(router, &collections).await? {
        append(&mut documents, |entry| {
            entry.put("ns", &measured.collection.routes.collection.namespace).open_array("shards");
            for (name, sizes) in measured.shards() {
                entry.push_doc().put("shardName", name).put("numOrphanedDocs", 0);
                entry.put("numOwnedDocuments", number(sizes.documents)).put("ownedSizeBytes", number(sizes.bson_bytes));
                entry.put("orphanedSizeBytes", 0).close();
            }
            entry.close();
        });
    }
    Ok(documents)
}

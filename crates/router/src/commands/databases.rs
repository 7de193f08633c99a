//! `listDatabases`, `dbStats` and `dropDatabase`.

use std::collections::BTreeMap;

use stipple_access::{Action, Target};
use stipple_config::View;
use stipple_document::namespace::check_database;
use stipple_document::{Kind, Result, Value, Writer, bail};
use stipple_proto::{CollectionInfo, DropDatabase, StatsResponse, config_request};
use stipple_query::{Filter, Scope};

use super::collection_stats::scale;
use super::{Command, command};
use crate::measure::{Measured, index_bytes, measure_all};
use crate::namespace::Namespace;
use crate::request::Request;

pub static LIST: Command = command!("listDatabases", Admin, list, Login, ["filter", "nameOnly", "authorizedDatabases"]);
pub static STATS: Command = command!("dbStats", Plain, stats, Database(DbStats), ["scale", "freeStorage"]);
pub static DROP: Command = command!("dropDatabase", Plain, drop_database, Database(DropDatabase), []);

/// Lists those that hold a collection. `config` is left out, so that a dump of everything does not carry one cluster's
/// catalog into another.
async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let router = request.router;
    let filter = Filter::parse(request.fields.doc_or_empty("filter")?, &Scope::EMPTY)?;
    let name_only = request.fields.flag("nameOnly")?;
    let may_list_all = request.authority.allows(Target::Cluster, Action::ListDatabases);
    let only_own =
        request.fields.typed("authorizedDatabases", "true or false", Value::as_bool)?.unwrap_or(!may_list_all);
    request.authority.demand(Target::Cluster, Action::ListDatabases.only_if(!only_own))?;
    let mut databases: BTreeMap<String, Vec<CollectionInfo>> = BTreeMap::new();
    for collection in router.cluster.collections_in("").await? {
        databases.entry(Namespace::parse(&collection.namespace)?.parts().0.to_owned()).or_default().push(collection);
    }
    let mut total_bytes = 0;
    reply.open_array("databases");
    for (name, collections) in databases.into_iter().filter(|(name, _)| !only_own || request.authority.touches(name)) {
        let (mut entry, mut shards) = (Writer::new(), BTreeMap::<String, i64>::new());
        entry.put("name", name);
        if !name_only {
            for (shard, sizes) in measure_all(router, &collections).await?.iter().flat_map(Measured::shards) {
                *shards.entry(shard.to_owned()).or_default() += (sizes.stored_bytes + index_bytes(sizes)) as i64;
            }
            entry.put("sizeOnDisk", shards.values().sum::<i64>()).put("empty", false);
            shards.iter().fold(entry.open_doc("shards"), |all, (shard, bytes)| all.put(shard, bytes)).close();
        }
        let entry = entry.finish();
        if filter.matches(entry.as_doc())? {
            total_bytes += shards.values().sum::<i64>();
            reply.push(entry);
        }
    }
    reply.close();
    if !name_only {
        reply.put("totalSize", total_bytes).put("totalSizeMb", total_bytes >> 20);
    }
    Ok(())
}

async fn stats(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    check_database(request.database)?;
    let (scale, tells_free) = (scale(&request.fields)?, request.fields.flag("freeStorage")?);
    let Ok(scale) = i64::try_from(scale) else { bail!(BadValue, "'scale' must fit in a long") };
    let collections = request.router.cluster.collections_in(request.database).await?;
    let measured = measure_all(request.router, &collections).await?;
    let answers = || measured.iter().flat_map(|measured| &measured.answers);
    let sum = |of: fn(&StatsResponse) -> u64| answers().map(of).sum::<u64>();
    let scaled = |bytes: u64| bytes as f64 / scale as f64;
    let (documents, bson_bytes) = (sum(|sizes| sizes.documents), sum(|sizes| sizes.bson_bytes));
    let (stored_bytes, index_bytes) = (sum(|sizes| sizes.stored_bytes), sum(index_bytes));
    let (views, stored): (Vec<_>, Vec<_>) = collections.iter().partition(|collection| View::of(collection).is_some());
    let indexes: usize = stored.iter().map(|collection| collection.indexes.len()).sum();
    let put_free = |reply: &mut Writer, name: &str| _ = tells_free.then(|| reply.put(name, 0.0));

    reply.put("db", request.database).put("collections", measured.len() as i64).put("views", views.len() as i64);
    reply.put("objects", documents as i64).put("avgObjSize", bson_bytes as f64 / documents.max(1) as f64);
    reply.put("dataSize", scaled(bson_bytes)).put("storageSize", scaled(stored_bytes));
    put_free(reply, "freeStorageSize");
    reply.put("indexes", indexes as i64).put("indexSize", scaled(index_bytes));
    put_free(reply, "indexFreeStorageSize");
    reply.put("totalSize", scaled(stored_bytes + index_bytes));
    put_free(reply, "totalFreeStorageSize");
    let disks: BTreeMap<u64, &StatsResponse> = answers().map(|answer| (answer.node, answer)).collect();
    let used_bytes = disks.values().map(|node| node.disk_bytes.saturating_sub(node.disk_free_bytes)).sum();
    reply.put("scaleFactor", scale).put("fsUsedSize", scaled(used_bytes));
    reply.put("fsTotalSize", scaled(disks.values().map(|node| node.disk_bytes).sum()));
    Ok(())
}

async fn drop_database(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    match request.subject.to_f64() {
        Some(1.0..2.0) => check_database(request.database)?,
        Some(_) => bail!(5255100, "dropDatabase takes the number 1, not {}", request.subject),
        None if request.subject.kind == Kind::Null => bail!(IDLFailedToParse, "dropDatabase takes the number 1"),
        None => bail!(TypeMismatch, "dropDatabase takes the number 1, not {}", request.subject),
    }
    let cluster = &request.router.cluster;
    let collections = cluster.collections_in(request.database).await?;
    let collection_ids = collections.iter().map(|collection| collection.id).collect();
    let drop = DropDatabase { database: request.database.to_owned(), collection_ids };
    cluster.config(config_request::Kind::DropDatabase(drop)).await?;
    for collection in collections {
        cluster.forget(&Namespace::parse(&collection.namespace)?);
    }
    Ok(())
}

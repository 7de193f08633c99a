//! The collections of the database `config`, made from the catalog at each read, in the form that MongoDB's tools know.

use stipple_config::ShardId;
use stipple_document::{Key, Kind as Type, Result, Value, ValueBuf, Writer, bail};
use stipple_proto::config_request::Kind;
use stipple_proto::zone_rule::Keys;
use stipple_proto::{
    ChunkList, CollectionInfo, ControlBalancer, GetStatus, ListChunks, ListDatabases, ListZoneRules, ListedZoneRule,
    Members,
};
use stipple_rpc::CONFIG_GROUP;

use super::append;
use crate::Router;
use crate::cluster::answer_of;
use crate::commands::server::VERSION;
use crate::commands::sharding::describe_shard;
use crate::identifiers::uuid_value;
use crate::namespace::Namespace;

/// Any other reads as empty.
pub const COLLECTIONS: [&str; 8] =
    ["chunks", "collections", "databases", "mongos", "settings", "shards", "tags", "version"];

/// Room for about two million chunks.
const CHUNKS_BYTES_MAX: usize = 512 << 20;

pub async fn documents(router: &Router, collection: &str) -> Result<Vec<u8>> {
    let (cluster, mut documents) = (&router.cluster, Vec::new());
    match collection {
        "chunks" => {
            let members = cluster.members().await?;
            for collection in sharded(router).await? {
                append_chunks(router, &members, &collection, &mut documents).await?;
            }
        }
        "collections" => {
            for collection in sharded(router).await? {
                append(&mut documents, |entry| {
                    entry.put("_id", &collection.namespace).put("uuid", uuid_value(&collection.uuid));
                    entry.put("key", Value::new(Type::Document, &collection.shard_key)).put("unique", false);
                    entry.put("noBalance", false).put("maxChunkSizeBytes", collection.chunk_bytes_max as i64);
                });
            }
        }
        "databases" => {
            let answer = cluster.config(Kind::ListDatabases(ListDatabases {})).await?;
            let members = cluster.members().await?;
            for database in answer_of!(config_response::Databases, answer)?.databases {
                let primary = shard_name(&members, database.primary_shard);
                append(&mut documents, |entry| _ = entry.put("_id", database.name).put("primary", primary));
            }
        }
        "mongos" => {
            let status = answer_of!(config_response::Status, cluster.config(Kind::GetStatus(GetStatus {})).await?)?;
            for node in status.nodes {
                let Some(member) = node.member.filter(|member| !member.client_address.is_empty()) else { continue };
                let heard = ValueBuf::date(router.now_ms() - node.silent_millis as i64);
                append(&mut documents, |entry| {
                    entry.put("_id", member.client_address).put("ping", heard).put("mongoVersion", VERSION);
                });
            }
        }
        "settings" => {
            let answer = cluster.config(Kind::ControlBalancer(ControlBalancer::default())).await?;
            let is_on = answer_of!(config_response::Balancer, answer)?.enabled;
            append(&mut documents, |entry| _ = entry.put("_id", "autosplit").put("enabled", true));
            append(&mut documents, |entry| {
                entry.put("_id", "balancer").put("mode", if is_on { "full" } else { "off" }).put("stopped", !is_on);
            });
        }
        "shards" => {
            let members = cluster.members().await?;
            for shard in members.groups.iter().filter(|group| group.id != CONFIG_GROUP) {
                append(&mut documents, |entry| describe_shard(&members, shard, entry));
            }
        }
        "tags" => {
            let answer = cluster.config(Kind::ListZoneRules(ListZoneRules {})).await?;
            for (listed, number) in answer_of!(config_response::ZoneRules, answer)?.rules.into_iter().zip(1..) {
                append(&mut documents, |entry| describe_rule(listed, entry.put("_id", ValueBuf::object_id(0, number))));
            }
        }
        // By this low version a shell knows that there is no log of migrations, and does not report that there were none.
        "version" => append(&mut documents, |entry| _ = entry.put("_id", 1).put("currentVersion", 1)),
        _ => {}
    }
    Ok(documents)
}

fn describe_rule(listed: ListedZoneRule, entry: &mut Writer) {
    let (rule, document) = (listed.rule.unwrap_or_default(), |bytes| Value::new(Type::Document, bytes));
    entry.put("ns", listed.namespace);
    match &rule.keys {
        Some(Keys::Bounds(bounds)) => entry.put("min", document(&bounds.min)).put("max", document(&bounds.max)),
        Some(Keys::Region(shape)) => entry.put("region", document(shape)),
        Some(Keys::Age(age)) => {
            let key_type = if age.of_object_ids() { "objectId" } else { "date" };
            entry.put("olderThanSeconds", age.seconds as i64).put("keyType", key_type)
        }
        None => entry,
    }
    .put("tag", &rule.zone);
}

async fn sharded(router: &Router) -> Result<Vec<CollectionInfo>> {
    let all = router.cluster.collections_in("").await?;
    Ok(all.into_iter().filter(|collection| !collection.shard_key.is_empty()).collect())
}

/// Empty for a shard that has come or gone since the members were read.
fn shard_name(members: &Members, id: ShardId) -> &str {
    members.groups.iter().find(|group| group.id == id).map_or("", |group| &group.name)
}

/// Chunks are never joined, so the pages tile the keys whatever is split or moved between them.
async fn append_chunks(
    router: &Router,
    members: &Members,
    listed: &CollectionInfo,
    documents: &mut Vec<u8>,
) -> Result<()> {
    let Some(collection) = router.cluster.fresh(&Namespace::parse(&listed.namespace)?).await? else { return Ok(()) };
    let Some(key) = &collection.routes.shard_key else { return Ok(()) };
    let (uuid, last_end) = (uuid_value(&collection.routes.collection.uuid), Key::max());
    let (mut next, mut number) = (Some(Default::default()), 0);
    while let Some(start) = next {
        let answer =
            router.cluster.config(Kind::ListChunks(ListChunks { collection_id: collection.id(), start })).await?;
        let ChunkList { chunks, rest, version } = answer_of!(config_response::Chunks, answer)?;
        let ends = chunks.iter().skip(1).map(|chunk| &chunk.start[..]).chain([rest.as_deref().unwrap_or(&last_end)]);
        let version = (version << 32).to_le_bytes();
        let describe = || {
            for (chunk, end) in chunks.iter().zip(ends) {
                number += 1;
                append(documents, |entry| {
                    entry.put("_id", ValueBuf::object_id(collection.id() as u32, number)).put("uuid", &uuid);
                    entry.put("ns", &listed.namespace);
                    entry.put("min", key.describe(&chunk.start)).put("max", key.describe(end));
                    entry.put("shard", shard_name(members, chunk.shard));
                    entry.put("lastmod", Value::new(Type::Timestamp, &version));
                });
            }
        };
        router.host.workers.heavy(describe);
        if documents.len() > CHUNKS_BYTES_MAX {
            bail!(ExceededMemoryLimit, "config.chunks is over {CHUNKS_BYTES_MAX} bytes; collStats counts the chunks");
        }
        next = rest;
    }
    Ok(())
}

//! `listDatabases` and `dropDatabase`.

use futures_util::future::try_join_all;
use stipple_document::{Result, Writer};
use stipple_proto::config_request::Kind;
use stipple_proto::{DropDatabase, ListDatabases};
use stipple_query::{Filter, Scope};

use super::collection_stats::{Sizes, measure};
use super::{Command, command};
use crate::cluster::answer_of;
use crate::namespace::{Namespace, check_database};
use crate::request::Request;

/// How many collections are measured at once.
const MEASURES_MAX: usize = 64;

pub static LIST: Command = command!("listDatabases", Admin, list, ["filter", "nameOnly", "authorizedDatabases"]);
pub static DROP: Command = command!("dropDatabase", Plain, drop_database, []);

async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let router = request.router;
    let filter = Filter::parse(request.fields.doc_or_empty("filter")?, &Scope::EMPTY)?;
    let name_only = request.fields.flag("nameOnly")?;
    let answer = router.cluster.config(Kind::ListDatabases(ListDatabases {})).await?;
    let mut total_bytes = 0;
    reply.open_array("databases");
    for database in answer_of!(config_response::Databases, answer)?.databases {
        let mut entry = Writer::new();
        entry.put("name", &database.name);
        let mut sizes = Sizes::default();
        if !name_only {
            let collections = router.cluster.collections_in(&database.name).await?;
            let namespaces = collections.iter().map(|collection| Namespace::parse(&collection.namespace));
            for some in namespaces.collect::<Result<Vec<_>>>()?.chunks(MEASURES_MAX) {
                let measured = try_join_all(some.iter().map(|name| measure(router, name)).collect::<Vec<_>>()).await?;
                measured.iter().flatten().flat_map(|(_, shards)| shards).for_each(|shard| sizes.add(shard));
            }
            entry.put("sizeOnDisk", sizes.disk_bytes() as i64).put("empty", sizes.documents == 0);
        }
        let entry = entry.finish();
        if filter.matches(entry.as_doc())? {
            total_bytes += sizes.disk_bytes() as i64;
            reply.push(entry);
        }
    }
    reply.close();
    if !name_only {
        reply.put("totalSize", total_bytes).put("totalSizeMb", total_bytes >> 20);
    }
    Ok(())
}

async fn drop_database(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    check_database(request.database)?;
    let cluster = &request.router.cluster;
    let collections = cluster.collections_in(request.database).await?;
    let collection_ids = collections.iter().map(|collection| collection.id).collect();
    cluster.config(Kind::DropDatabase(DropDatabase { database: request.database.to_owned(), collection_ids })).await?;
    for collection in collections {
        cluster.forget(&Namespace::parse(&collection.namespace)?);
    }
    reply.put("dropped", request.database);
    Ok(())
}

//! `create`, `drop` and `listCollections`.

use stipple_document::{Doc, IndexSpec, Result, Writer, bail};
use stipple_query::Filter;

use super::cursors::first_batch_size;
use super::{Command, command};
use crate::cluster::Setback;
use crate::cursor::Cursor;
use crate::identifiers::uuid_value;
use crate::namespace::{Namespace, check_database};
use crate::request::Request;

pub static CREATE: Command = command!(
    "create", Plain, create, [],
    lacks "capped", "size", "max", "validator", "validationLevel", "validationAction", "viewOn", "pipeline",
    "collation", "timeseries", "expireAfterSeconds", "clusteredIndex", "changeStreamPreAndPostImages",
    "storageEngine", "indexOptionDefaults", "encryptedFields", "idIndex",
);
pub static DROP: Command = command!("drop", Plain, drop_collection, []);
pub static LIST: Command =
    command!("listCollections", Plain, list, ["filter", "nameOnly", "authorizedCollections", "cursor"]);

async fn create(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let namespace = request.namespace()?;
    let (_, created) = request.router.cluster.create(&namespace, request.router.host.random(), false).await?;
    if !created {
        bail!(NamespaceExists, "collection {namespace} already exists");
    }
    Ok(())
}

async fn drop_collection(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (namespace, cluster) = (request.namespace()?, &request.router.cluster);
    if let Some(collection) = cluster.fresh(&namespace).await? {
        cluster.drop_collection(collection.id()).await?;
        cluster.forget(&namespace);
        reply.put("nIndexesWas", collection.routes.collection.indexes.len() as i32).put("ns", namespace.as_str());
    }
    Ok(())
}

async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    check_database(request.database)?;
    let filter = Filter::parse(request.fields.doc_or_empty("filter")?)?;
    let name_only = request.fields.flag("nameOnly")?;
    let mut documents = Vec::new();
    for collection in request.router.cluster.collections_in(request.database).await? {
        let mut entry = Writer::new();
        entry.put("name", Namespace::parse(&collection.namespace)?.parts().1).put("type", "collection");
        if !name_only {
            entry.put("options", Doc::EMPTY);
            entry.open_doc("info").put("readOnly", false).put("uuid", uuid_value(&collection.uuid)).close();
            entry.put("idIndex", IndexSpec::id().definition());
        }
        let entry = entry.finish();
        if filter.matches(entry.as_doc())? {
            documents.extend_from_slice(entry.as_bytes());
        }
    }
    let namespace = Namespace::unchecked(request.database, "$cmd.listCollections");
    let documents_max = first_batch_size(request)?.unwrap_or(usize::MAX);
    Cursor::listed(documents)
        .first_reply(request, &namespace, documents_max, false, reply)
        .await
        .map_err(Setback::into_error)
}

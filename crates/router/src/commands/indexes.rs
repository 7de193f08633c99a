//! `createIndexes`, `listIndexes` and `dropIndexes`.

use stipple_document::{Error, IndexSpec, Result, Writer, bail};
use stipple_proto::config_request::Kind;
use stipple_proto::{CreateIndexes, DropIndexes};

use super::cursors::first_batch_size;
use super::{Command, command};
use crate::cluster::{Setback, answer_of};
use crate::cursor::Cursor;
use crate::fields::Fields;
use crate::request::Request;

pub static CREATE: Command = command!("createIndexes", Plain, create, ["indexes"], lacks "commitQuorum");
pub static LIST: Command = command!("listIndexes", Plain, list, ["cursor"]);
pub static DROP: Command = command!("dropIndexes", Plain, drop_indexes, ["index"]);

async fn create(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let mut indexes = Vec::new();
    for index in request.fields.required("indexes", Fields::array)?.values() {
        let Some(spec) = index.as_doc() else { bail!(TypeMismatch, "an index is given as an object, not as {index}") };
        // A bad spec must not leave a new, empty collection behind.
        IndexSpec::parse(spec)?;
        indexes.push(request.copy(spec));
    }
    if indexes.is_empty() {
        bail!(BadValue, "'indexes' must hold at least one index");
    }
    let cluster = &request.router.cluster;
    let (collection, created) = cluster.create(&request.namespace()?, request.router.host.random(), false).await?;
    let answer = cluster.config(Kind::CreateIndexes(CreateIndexes { collection_id: collection.id(), indexes })).await?;
    let counts = answer_of!(config_response::Indexes, answer)?;
    if let Some(refusal) = counts.refusal {
        return Err(Error::received(refusal.code, refusal.message, &refusal.details));
    }
    reply.put("numIndexesBefore", counts.before as i32).put("numIndexesAfter", counts.after as i32);
    reply.put("createdCollectionAutomatically", created);
    if counts.before == counts.after {
        reply.put("note", "all indexes already exist");
    }
    Ok(())
}

async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let namespace = request.namespace()?;
    let documents_max = first_batch_size(request)?.unwrap_or(usize::MAX);
    let collection = request.router.cluster.existing(&namespace).await?;
    let cursor = Cursor::listed(collection.routes.collection.indexes.concat());
    cursor.first_reply(request, &namespace, documents_max, false, reply).await.map_err(Setback::into_error)
}

async fn drop_indexes(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let mut selector = Writer::new();
    selector.put("index", request.fields.required("index", Fields::any)?);
    let cluster = &request.router.cluster;
    let collection_id = cluster.existing(&request.namespace()?).await?.id();
    let drop = DropIndexes {
        collection_id,
        request_id: request.router.host.random(),
        selector: selector.into_buffer().into(),
    };
    let counts = answer_of!(config_response::Indexes, cluster.config(Kind::DropIndexes(drop)).await?)?;
    reply.put("nIndexesWas", counts.before as i32);
    Ok(())
}

//! `createIndexes`, `listIndexes` and `dropIndexes`.

use stipple_config::series::listed_indexes;
use stipple_document::{Doc, Error, IndexSpec, Kind, Result, Series, Writer, bail, is_index_option};
use stipple_proto::{CreateIndexes, DropIndexes, IndexCounts, config_request};
use stipple_query::Filter;

use super::cursors::first_batch_size;
use super::{Command, command};
use crate::cluster::answer_of;
use crate::cursor::Cursor;
use crate::fields::Fields;
use crate::request::Request;

/// An index counts as made once a majority has its definition, whatever `commitQuorum` says: any replica can do without
/// the parts that it has yet to build.
pub static CREATE: Command = command!(
    "createIndexes",
    Plain,
    create,
    Collection(CreateIndex),
    ["indexes", "commitQuorum", "ignoreUnknownIndexOptions", "v"]
);
pub static LIST: Command = command!("listIndexes", Plain, list, Collection(ListIndexes), ["cursor"], lacks "includeBuildUUIDs", "includeIndexBuildInfo");
pub static DROP: Command = command!("dropIndexes", Plain, drop_indexes, Collection(DropIndex), ["index"]);

async fn create(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let is_quorum = |kind: Kind| kind == Kind::String || kind.is_number();
    request.fields.typed("commitQuorum", "a number or a string", |quorum| is_quorum(quorum.kind).then_some(()))?;
    let (mut indexes, ignores_unknown) = (Vec::new(), request.fields.flag("ignoreUnknownIndexOptions")?);
    for index in request.fields.required("indexes", Fields::array)?.values() {
        let Some(given) = index.as_doc() else { bail!(TypeMismatch, "an index is given as an object, not as {index}") };
        let mut spec = Writer::new();
        for (option, value) in given.fields().filter(|(option, _)| !ignores_unknown || is_index_option(option)) {
            spec.put(option, value);
        }
        // A bad spec must not leave a new, empty collection behind.
        indexes.push(request.copy(parse_spec(spec.finish().as_doc())?.definition()));
    }
    if indexes.is_empty() {
        bail!(BadValue, "'indexes' must hold at least one index");
    }
    let cluster = &request.router.cluster;
    let (collection, created) = cluster.create(&request.namespace()?, request.router.host.random(), false).await?;
    let create = CreateIndexes { collection_id: collection.id(), indexes };
    let counts = redefine(request, config_request::Kind::CreateIndexes(create)).await?;

    reply.put("numIndexesBefore", counts.before as i32).put("numIndexesAfter", counts.after as i32);
    if created || counts.before < counts.after {
        reply.put("createdCollectionAutomatically", created);
    }
    if counts.before == counts.after {
        reply.put("note", "all indexes already exist");
    }
    Ok(())
}

/// A definition as a client must give it: with its name, and with a filter that a partial index may have.
pub fn parse_spec(given: Doc) -> Result<IndexSpec> {
    if given.get(Series::OPTION).is_some() {
        bail!(InvalidIndexSpecificationOption, "'{}' is not an option of an index", Series::OPTION);
    }
    let spec = IndexSpec::parse(given)?;
    if given.get("name").is_none() {
        bail!(FailedToParse, "the index on {} needs a 'name'", spec.key());
    }
    Filter::of_members(&spec).map(|_| spec)
}

/// Has the config server change a collection's definition.
pub async fn redefine(request: &Request<'_>, change: config_request::Kind) -> Result<IndexCounts> {
    let mut counts = answer_of!(config_response::Indexes, request.router.cluster.config(change).await?)?;
    match counts.refusal.take() {
        Some(refusal) => Err(Error::received(refusal.code, refusal.message, &refusal.details)),
        None => Ok(counts),
    }
}

async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let namespace = request.namespace()?;
    let documents_max = first_batch_size(request)?.unwrap_or(usize::MAX);
    let collection = request.router.cluster.existing(&namespace).await?;
    let cursor = Cursor::listed(listed_indexes(&collection.routes.collection).concat());
    cursor.reply(request, &namespace, documents_max, reply).await
}

async fn drop_indexes(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let mut index = match request.body.get("index") {
        Some(given) => given,
        None => request.fields.required("index", Fields::any)?,
    };
    let is_valid = match index.as_array() {
        Some(names) => names.values().all(|name| name.kind == Kind::String),
        None => matches!(index.kind, Kind::String | Kind::Document),
    };
    if !is_valid {
        bail!(TypeMismatch, "'index' must be a name, an array of names or a key, not {index}");
    } else if let Some(names) = index.as_array().filter(|names| names.values().count() == 1) {
        index = names.values().next().expect("there is one");
    }
    let mut selector = Writer::new();
    selector.put("index", index);
    let collection = request.router.cluster.existing(&request.namespace()?).await?;
    let drop = DropIndexes {
        collection_id: collection.id(),
        request_id: request.router.host.random(),
        selector: selector.into_buffer().into(),
    };
    let counts = redefine(request, config_request::Kind::DropIndexes(drop)).await?;
    reply.put("nIndexesWas", counts.before as i32);
    if index.as_str() == Some("*") {
        reply.put("msg", "non-_id indexes dropped for collection");
    }
    Ok(())
}

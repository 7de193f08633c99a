//! `dataSize`: the exact size of a collection's documents, or of those in a range of keys.

use bytes::Bytes;
use stipple_document::{Doc, Docs, Error, Result, Value, Writer, bail};

use super::{Command, command};
use crate::Router;
use crate::measure::measure;
use crate::namespace::Namespace;
use crate::read::Read;
use crate::request::Request;

pub static DATA_SIZE: Command = command!("dataSize", Plain, data_size, Whole(Find), ["keyPattern", "min", "max", "estimate", "maxObjects"], lacks "maxSize");

async fn data_size(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (router, fields, begun) = (request.router, &request.fields, request.router.host.clock.monotonic());
    let (pattern, estimate) = (fields.doc_or_empty("keyPattern")?, fields.flag("estimate")?);
    let documents_max =
        fields.typed("maxObjects", "a number", Value::to_f64)?.map(|most| most as i64).filter(|most| *most > 0);
    let range = match (fields.doc("min")?, fields.doc("max")?) {
        (Some(min), Some(max)) => Some((min, max)).filter(|_| !min.is_empty() || !max.is_empty()),
        (None, None) => None,
        _ => bail!(BadValue, "'min' and 'max' must be given together"),
    };
    let namespace = Namespace::parse(request.subject_text()?)?;
    let measured = measure(router, &namespace).await?;
    let mut totals =
        measured.as_ref().map(|measured| measured.total()).map_or([0, 0], |all| [all.bson_bytes, all.documents]);
    if totals[1] > 0 && (range.is_some() || documents_max.is_some()) {
        let indexes = measured.as_ref().map_or(&[][..], |measured| &measured.collection.routes.collection.indexes);
        let filter = range.map(|(min, max)| between(indexes, if pattern.is_empty() { min } else { pattern }, min, max));
        // As in MongoDB, the document that passes the limit is counted.
        totals =
            add_up(router, &namespace, filter.transpose()?, documents_max.map(|most| most.saturating_add(1))).await?;
    }
    reply.put("size", totals[0] as i64).put("numObjects", totals[1] as i64);
    reply.put("millis", (router.host.clock.monotonic() - begun).as_millis() as i64);
    if measured.is_some() {
        reply.put("estimate", estimate);
    }
    if documents_max.is_some_and(|most| totals[1] as i64 > most) {
        reply.put("maxReached", true);
    }
    Ok(())
}

/// A filter for the keys from `min` up to but excluding `max`. Arrays compare as compound keys do.
fn between(indexes: &[Bytes], pattern: Doc, min: Doc, max: Doc) -> Result<Vec<u8>> {
    let mut keys = indexes.iter().filter_map(|index| Doc::trusted(index).get("key")?.as_doc());
    let starts_with_pattern = |key: &Doc| {
        key.iter().map(|(path, _)| path).take(pattern.iter().count()).eq(pattern.iter().map(|(path, _)| path))
    };
    let Some(key) = keys.find(starts_with_pattern) else { bail!(OperationFailed, "no index starts with {pattern}") };
    if key.values().take(pattern.iter().count()).any(|form| form.to_f64().is_none_or(|direction| direction < 0.0)) {
        return Err(Error::unsupported(format_args!("dataSize over the keys of {key}")));
    }
    let mut filter = Writer::new();
    filter.open_doc("$expr").open_array("$and");
    for (operator, bound) in [("$gte", min), ("$lt", max)] {
        let mut key = Writer::new();
        for (path, _) in pattern.fields() {
            key.push(format!("${path}"));
        }
        filter.push_doc().open_array(operator).push(key.finish_array());
        bound.values().fold(filter.push_doc().open_array("$literal"), Writer::push).close().close().close().close();
    }
    filter.close().close();
    Ok(filter.into_buffer())
}

/// The bytes and the number of the first documents that match.
async fn add_up(
    router: &Router,
    namespace: &Namespace,
    filter: Option<Vec<u8>>,
    limit: Option<i64>,
) -> Result<[u64; 2]> {
    let mut spec = Writer::new();
    spec.put("aggregate", "").open_array("pipeline");
    spec.push_doc().put("$match", filter.as_deref().map_or(Doc::EMPTY, Doc::trusted)).close();
    if let Some(limit) = limit {
        spec.push_doc().put("$limit", limit).close();
    }
    spec.push_doc().open_doc("$group").put("_id", Value::NULL).open_doc("count").put("$sum", 1).close();
    spec.open_doc("size").open_doc("$sum").put("$bsonSize", "$$ROOT").close().close().close().close().close();
    let totals = Read::new(spec.into_buffer().into())?.collect(router, namespace, usize::MAX).await?;
    Ok(["size", "count"]
        .map(|name| Docs::trusted(&totals).next().and_then(|totals| totals.get(name)?.to_i64()).unwrap_or(0) as u64))
}

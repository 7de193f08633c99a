//! `aggregate`.

use stipple_document::namespace::check_database;
use stipple_document::{Error, Kind, Result, Value, Writer, bail};

use super::cursors::{FIRST_BATCH_DOCUMENTS, first_batch_size};
use super::{Command, command};
use crate::cursor::Cursor;
use crate::fields::Fields;
use crate::namespace::Namespace;
use crate::read::Read;
use crate::request::Request;
use crate::{output, watch};

pub static AGGREGATE: Command = command!(
    "aggregate", Plain, aggregate, Contents,
    ["pipeline", "cursor", "explain", "allowDiskUse", "bypassDocumentValidation", "hint", "let", "shard"],
    lacks "collation",
);

async fn aggregate(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let namespace = source(request)?;
    // Unlike other options, these two can be neither null nor, for a flag, a number.
    for (name, kind) in [("cursor", Kind::Document), ("explain", Kind::Bool)] {
        if let Some(value) = request.body.get(name).filter(|value| value.kind != kind) {
            bail!(TypeMismatch, "field 'aggregate.{name}' must be of type {}, not {value}", kind.name());
        }
    }
    request.fields.doc("let")?;
    request.fields.flag("bypassDocumentValidation")?;
    let documents_max = first_batch_size(request)?.unwrap_or(FIRST_BATCH_DOCUMENTS);
    if let Some(stage) = watch::stage(request) {
        request.fields.required("cursor", Fields::doc)?;
        let cursor = Cursor::Watching(Box::pin(watch::Stream::open(request, stage)).await?);
        return cursor.reply(request, &namespace, documents_max, reply).await;
    }
    let read = read(request, &namespace).await?;
    read.query.output().map(|output| output::namespace(request.database, output)).transpose()?;
    if request.fields.flag("explain")? {
        return super::explain::describe(request, &namespace, &read, reply).await;
    } else if request.fields.get("cursor").is_none() {
        bail!(FailedToParse, "aggregate needs the 'cursor' option");
    }
    let Some(output) = read.query.output() else {
        return read.reply(request, &namespace, documents_max, false, reply).await;
    };
    let concern = request.body.get("readConcern").and_then(Value::as_doc);
    if concern.and_then(|concern| concern.get("level")?.as_str()) == Some("linearizable") {
        bail!(InvalidOptions, "a pipeline that writes cannot have the read concern 'linearizable'");
    }
    Box::pin(output::write(request, &namespace, &read, output)).await?;
    Cursor::listed(Vec::new()).reply(request, &namespace, 0, reply).await
}

/// The pipeline, over the whole collection or over the part that one shard owns.
pub async fn read(request: &Request<'_>, namespace: &Namespace) -> Result<Read> {
    if watch::stage(request).is_some() {
        return Err(Error::unsupported("explain of a change stream"));
    }
    let mut read = Read::of(request)?;
    if let Some(name) = request.fields.text("shard")? {
        if !read.is_plain(namespace) || read.query.output().is_some() {
            bail!(InvalidOptions, "'shard' needs a pipeline that reads one stored collection and writes nothing");
        }
        read.shard = Some(Box::pin(request.router.cluster.shard_named(name)).await?);
    }
    Ok(read)
}

/// With a number in place of a collection, it is the name under which the cursor goes.
pub fn source(request: &Request) -> Result<Namespace> {
    if !request.subject.kind.is_number() {
        return request.namespace();
    }
    check_database(request.database).map(|()| Namespace::unchecked(request.database, "$cmd.aggregate"))
}

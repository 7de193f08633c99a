//! `explain` for reads. It names the shards that the query would visit, and runs nothing.

use stipple_document::{Error, Result, Writer, bail};

use super::{Command, command, lookup};
use crate::hint;
use crate::namespace::Namespace;
use crate::read::Read;
use crate::request::Request;
use crate::routing::targets;
use crate::wire::Message;

pub static EXPLAIN: Command = command!("explain", Plain, explain, ["verbosity"]);

async fn explain(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let Some(body) = request.subject.as_doc() else {
        bail!(TypeMismatch, "explain takes a command, not {}", request.subject)
    };
    if let Some(verbosity) = request.fields.text("verbosity")?
        && !matches!(verbosity, "queryPlanner" | "executionStats" | "allPlansExecution")
    {
        bail!(BadValue, "unknown verbosity '{verbosity:.100}'");
    }
    let command = lookup(body)?;
    if !matches!(command.schema.name, "find" | "aggregate" | "count" | "distinct" | "geoNear") {
        return Err(Error::unsupported(format_args!("explain of {}", command.schema.name)));
    }
    let frame = request.share(body.as_bytes());
    let message = Message { body, sequence: None, database: Some(request.database) };
    let explained = Request::parse(request.router, request.connection, &frame, &message, &command.schema, true)?;
    if command.schema.accepted.contains(&"hint") {
        hint::check(&explained).await?;
    }
    describe(request, &explained.namespace()?, &Read::of(&explained)?, reply).await
}

pub async fn describe(request: &Request<'_>, namespace: &Namespace, read: &Read, reply: &mut Writer) -> Result<()> {
    let collection = request.router.cluster.fresh(namespace).await?;
    reply.open_doc("queryPlanner").put("namespace", namespace.as_str()).open_doc("winningPlan");
    match collection {
        None => reply.put("stage", "EOF").open_array("shards"),
        Some(collection) => {
            let shards = targets(&collection.routes, read.query.filter());
            reply.put("stage", if shards.len() == 1 { "SINGLE_SHARD" } else { "SHARD_MERGE" }).open_array("shards");
            shards.iter().fold(&mut *reply, |reply, &shard| {
                reply.push_doc().put("shardName", &*collection.shard(shard).name).close()
            })
        }
    };
    reply.close().close().close();
    Ok(())
}

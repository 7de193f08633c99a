//! `explain` for reads. It names the shards that the query would visit. It runs nothing but the first round of a
//! nearest search, which decides them.

use std::sync::Arc;

use stipple_document::{Error, Result, Writer, bail};

use super::{Command, command, lookup};
use crate::cluster::Collection;
use crate::hint;
use crate::namespace::Namespace;
use crate::read::{Read, Route};
use crate::request::Request;
use crate::routing::Aim;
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
    let message = Message::alone(body, Some(request.database));
    let explained = Request::parse(request.router, request.connection, &frame, &message, &command.schema, true)?;
    if command.schema.accepted.contains(&"hint") {
        hint::check(&explained).await?;
    }
    describe(request, &explained.namespace()?, &Read::of(&explained)?, reply).await
}

pub async fn describe(request: &Request<'_>, namespace: &Namespace, read: &Read, reply: &mut Writer) -> Result<()> {
    let router = request.router;
    router.cluster.fresh(namespace).await?;
    let attempt = |collection: Arc<Collection>, has_fresh_routes| async move {
        let Route { asked, rest } = read.route(router, &collection, has_fresh_routes).await?;
        let shards = asked.iter().map(|(shard, _)| *shard).chain(rest);
        Ok(shards.map(|shard| collection.shard(shard).name.clone()).collect::<Vec<_>>())
    };
    let names = Aim::new(router, namespace, false).await?.persist(attempt).await?.unwrap_or_default();
    let stage = match names.len() {
        0 => "EOF",
        1 => "SINGLE_SHARD",
        _ => "SHARD_MERGE",
    };
    reply.open_doc("queryPlanner").put("namespace", namespace.as_str()).open_doc("winningPlan");
    reply.put("stage", stage).open_array("shards");
    names.iter().fold(reply, |reply, name| reply.push_doc().put("shardName", &**name).close()).close().close().close();
    Ok(())
}

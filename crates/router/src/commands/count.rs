//! `count`, which is always exact.

use stipple_document::{Docs, Result, Writer};

use super::{Command, command, number};
use crate::read::Read;
use crate::request::Request;

/// Old drivers send `fields`, which changes no count.
pub static COUNT: Command =
    command!("count", Plain, count, Collection(Find), ["query", "skip", "limit", "hint", "fields"], lacks "collation");

async fn count(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let results = Read::of(request)?.collect(request.router, &request.namespace()?, usize::MAX).await?;
    let count = Docs::trusted(&results).next().and_then(|result| result.get("n")?.to_i64());
    reply.put("n", number(count.unwrap_or(0) as u64));
    Ok(())
}

//! `slowQueries`, and `profile` as far as it sets their threshold. Both concern only the router that is asked.

use stipple_access::{Action, Target};
use stipple_document::{Error, Result, Writer};

use super::{Command, command, number};
use crate::access::Topic;
use crate::request::Request;

pub static LIST: Command = command!("slowQueries", Admin, list, Cluster(Inprog), []);
pub static PROFILE: Command = command!("profile", Plain, profile, Contents, ["slowms"], lacks "sampleRate", "filter");

async fn list(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let slow = &request.router.slow_queries;
    slow.describe(reply.put("slowms", number(slow.threshold_milliseconds().into())));
    Ok(())
}

/// As on a mongos, the profiler is always off: level 0 says so, and a negative one only asks.
async fn profile(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    match request.fields.get("slowms") {
        // The threshold holds for every database.
        Some(_) => request.authority.demand(Target::Cluster, Action::SetParameter)?,
        None => request.authority.demand(Target::Database(request.database), Action::EnableProfiler)?,
    }
    if request.subject.to_i64().is_none_or(|level| level > 0) {
        return Err(Error::unsupported(format_args!("profiling at level {}", request.subject)));
    }
    let former = request.router.slow_queries.threshold_milliseconds();
    if let Some(wanted) = request.fields.integer("slowms")? {
        request.announce(Topic::Commands).await;
        // Tools ask for everything with -1.
        request.router.set_slow_query_milliseconds(wanted.clamp(0, i32::MAX.into()) as u32);
    }
    reply.put("was", 0).put("slowms", number(former.into())).put("sampleRate", 1.0);
    Ok(())
}

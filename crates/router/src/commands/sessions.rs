//! Session commands. A session is only a name on retry records and cursors: the router keeps no list of them, and
//! shards let the records expire. Each user's sessions are apart from those of others.

use std::collections::BTreeSet;

use stipple_access::Name;
use stipple_document::{Result, Writer, bail};

use super::{Command, command};
use crate::identifiers::{random_uuid, uuid_value};
use crate::request::{Request, session_id};

pub const SESSION_TIMEOUT_MINUTES: i32 = 30;

pub static START: Command = command!("startSession", Plain, start, Login, []);
pub static REFRESH: Command = command!("refreshSessions", Plain, refresh, Login, []);
pub static END: Command = command!("endSessions", Plain, end, Login, []);
pub static KILL: Command = command!("killSessions", Plain, kill, Login, []);
pub static KILL_ALL: Command = command!("killAllSessions", Plain, kill_all, Cluster(KillAnySession), []);

async fn start(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.open_doc("id").put("id", uuid_value(&random_uuid(&request.router.host))).close();
    reply.put("timeoutMinutes", SESSION_TIMEOUT_MINUTES);
    Ok(())
}

async fn refresh(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    named(request).map(drop)
}

async fn end(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let sessions = named(request)?;
    request
        .router
        .cursors
        .kill_sessions(|owner, id| request.authority.owns(owner) && sessions.binary_search(&id).is_ok());
    Ok(())
}

/// An empty list means all the user's sessions.
async fn kill(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let sessions = named(request)?;
    let is_named = |id: &[u8]| sessions.is_empty() || sessions.binary_search(&id).is_ok();
    request.router.cursors.kill_sessions(|owner, id| request.authority.owns(owner) && is_named(id));
    Ok(())
}

/// The command lists users, and an empty list means all.
async fn kill_all(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let Some(users) = request.subject.as_array() else {
        bail!(TypeMismatch, "users are given as an array, not as {}", request.subject)
    };
    let names =
        users.values().map(|user| Name::parse(user, "user", request.database)).collect::<Result<BTreeSet<_>>>()?;
    request.router.cursors.kill_sessions(|owner, _| {
        names.is_empty() || owner.member().is_some_and(|member| names.contains(member.login.name()))
    });
    Ok(())
}

/// The sessions that the command lists, sorted.
fn named<'a>(request: &Request<'a>) -> Result<Vec<&'a [u8]>> {
    let Some(list) = request.subject.as_array() else {
        bail!(TypeMismatch, "sessions are given as an array, not as {}", request.subject)
    };
    let mut sessions = list.values().map(session_id).collect::<Result<Vec<_>>>()?;
    sessions.sort_unstable();
    Ok(sessions)
}

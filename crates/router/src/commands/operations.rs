//! `currentOp` and `killOp`, over the requests of this router's own clients.

use stipple_access::{Action, Target};
use stipple_document::{Docs, Result, Writer, bail};
use stipple_query::{Filter, Scope};

use super::{Command, command};
use crate::access::Topic;
use crate::reports::operations::{self, Wanted};
use crate::request::Request;

pub static CURRENT: Command = command!("currentOp", OpenAdmin, current, Contents, ["$all", "$ownOps"]);
pub static KILL: Command = command!("killOp", OpenAdmin, kill, Contents, []);

/// Any field that is not an option is a condition.
async fn current(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let mut conditions = Writer::new();
    for (name, value) in request.own_fields().filter(|(name, _)| !["$all", "$ownOps", "$truncateOps"].contains(name)) {
        conditions.put(name, value);
    }
    let filter = Filter::parse(conditions.finish().as_doc(), &Scope::EMPTY)?;
    let idle_connections = request.fields.get("$all").is_some_and(|all| all.is_truthy());
    let all_users = !request.fields.get("$ownOps").is_some_and(|own| own.is_truthy());
    let wanted = Wanted { all_users, idle_connections, idle_cursors: false };
    reply.open_array("inprog");
    for operation in Docs::trusted(&operations::list(request.router, request.authority, wanted)?) {
        if filter.matches(operation)? {
            reply.push(operation);
        }
    }
    reply.close();
    Ok(())
}

/// An operation may end at any moment, so one that is not found is no error to a user who may kill any.
async fn kill(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let Some(named) = request.body.get("op") else { bail!(NoSuchKey, "killOp needs an operation's id in 'op'") };
    match named.to_i64().map(i32::try_from) {
        Some(Ok(id)) => {
            let (authority, clients) = (request.authority, &request.router.clients);
            if !clients.kill(id, |client| authority.owns_client(client)) {
                authority.demand(Target::Cluster, Action::Killop)?;
                request.announce(Topic::Commands).await;
                clients.kill(id, |_| true);
            }
        }
        Some(Err(_)) => bail!(26823, "an operation's id has 32 bits, unlike {named}"),
        None if named.kind.is_number() => bail!(BadValue, "an operation's id is a whole number, not {named}"),
        None => bail!(TypeMismatch, "an operation's id is a number, not {named}"),
    }
    reply.put("info", "attempting to kill op");
    Ok(())
}

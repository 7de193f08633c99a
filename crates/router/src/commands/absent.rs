//! Commands about things that Stipple does not have. Tools and test harnesses send them to clean up or to look
//! around, and are told that there is nothing there.

use stipple_document::{Result, Writer};

use super::{Command, command};
use crate::request::Request;

pub static LOG_OUT: Command = command!("logout", Plain, succeed, []);
pub static USERS: Command = command!("usersInfo", Open, users, []);
pub static ROLES: Command = command!("rolesInfo", Open, roles, []);
pub static DROP_USERS: Command = command!("dropAllUsersFromDatabase", Plain, drop_none, []);
pub static DROP_ROLES: Command = command!("dropAllRolesFromDatabase", Plain, drop_none, []);
pub static CLEAR_PLANS: Command = command!("planCacheClear", Open, clear_plans, []);

async fn succeed(_: &Request<'_>, _: &mut Writer) -> Result<()> {
    Ok(())
}

async fn users(_: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.open_array("users").close();
    Ok(())
}

async fn roles(_: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.open_array("roles").close();
    Ok(())
}

async fn drop_none(_: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.put("n", 0);
    Ok(())
}

/// Every query is planned afresh.
async fn clear_plans(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    request.namespace().map(drop)
}

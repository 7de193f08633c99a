//! `planCacheClear`, which tools and test harnesses send. Every query is planned afresh, so there is nothing to clear.

use stipple_document::{Result, Writer};

use super::{Command, command};
use crate::request::Request;

pub static CLEAR: Command = command!("planCacheClear", Open, clear, Collection(PlanCacheWrite), []);

async fn clear(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    request.namespace().map(drop)
}

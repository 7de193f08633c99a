//! `ping` and `buildInfo`, which the router answers by itself.

use stipple_document::{DOCUMENT_BYTES_MAX, Result, Writer};

use super::{Command, command};
use crate::request::Request;

pub static PING: Command = command!("ping", Plain, ping, []);
pub static BUILD_INFO: Command = command!("buildInfo", Plain, build_info, []);

async fn ping(_: &Request<'_>, _: &mut Writer) -> Result<()> {
    Ok(())
}

/// Tools choose their commands by `version`, so it is the MongoDB release that goes with the wire version.
async fn build_info(_: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.put("version", "4.4.0").open_array("versionArray").push(4).push(4).push(0).push(0).close();
    reply.put("stippleVersion", env!("CARGO_PKG_VERSION")).open_array("modules").close();
    reply.put("bits", usize::BITS as i32).put("debug", cfg!(debug_assertions));
    reply.put("maxBsonObjectSize", DOCUMENT_BYTES_MAX as i32);
    Ok(())
}

//! What the router answers by itself about its build, its process and the connection.

use std::env::consts;

use stipple_document::{DOCUMENT_BYTES_MAX, Result, Writer, bail};

use super::{COMMANDS, Class, Command, command};
use crate::access::Need;
use crate::concern::STABLE_API;
use crate::request::Request;

/// Tools choose their commands by this MongoDB release, and drivers by its wire version. It is the first to which
/// drivers send all that their write interfaces can ask for.
pub const VERSION: &str = "8.0.0";

pub static PING: Command = command!("ping", Plain, ping, Nothing, []);
pub static FLUSH_ROUTES: Command = command!("flushRouterConfig", Admin, flush_routes, Cluster(FlushRouterConfig), []);
pub static BUILD_INFO: Command = command!("buildInfo", Plain, build_info, Nothing, []);
pub static IS_ROUTER: Command = command!("isdbgrid", Plain, is_router, Login, []);
pub static OWN_ADDRESS: Command = command!("whatsmyuri", Open, own_address, Nothing, []);
pub static HOST_INFO: Command = command!("hostInfo", Plain, host_info, Cluster(HostInfo), []);
pub static OPTIONS: Command = command!("getCmdLineOpts", Admin, options, Cluster(GetCmdLineOpts), []);
pub static LOG: Command = command!("getLog", Admin, log, Cluster(GetLog), []);
pub static LIST_COMMANDS: Command = command!("listCommands", Open, list_commands, Nothing, []);

async fn ping(_: &Request<'_>, _: &mut Writer) -> Result<()> {
    Ok(())
}

async fn flush_routes(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    request.router.cluster.forget_all();
    Ok(())
}

async fn build_info(_: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let parts = VERSION.split('.').filter_map(|part| part.parse::<i32>().ok()).chain([0]);
    parts.fold(reply.put("version", VERSION).open_array("versionArray"), Writer::push).close();
    reply.put("stippleVersion", env!("CARGO_PKG_VERSION")).open_array("modules").close();
    reply.put("allocator", "mimalloc").put("javascriptEngine", "quickjs");
    reply.open_doc("buildEnvironment").put("target_arch", consts::ARCH).put("target_os", consts::OS).close();
    reply.put("bits", usize::BITS as i32).put("debug", cfg!(debug_assertions));
    reply.put("maxBsonObjectSize", DOCUMENT_BYTES_MAX as i32).open_array("storageEngines").push("stipple").close();
    Ok(())
}

async fn is_router(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.put("isdbgrid", 1).put("hostname", request.router.address());
    Ok(())
}

async fn own_address(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.put("you", request.connection.address.map(|address| address.to_string()).unwrap_or_default());
    Ok(())
}

async fn host_info(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    request.router.process().map(|process| process.describe_machine(reply))
}

async fn options(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    request.router.process().map(|process| process.describe_options(reply))
}

/// A node that cannot start as it was told to does not start, so it has no warnings of that kind.
async fn log(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    match request.subject_text()? {
        "*" => _ = reply.open_array("names").push("global").push("startupWarnings").close(),
        "global" => request.router.process()?.describe_log(reply),
        "startupWarnings" => _ = reply.put("totalLinesWritten", 0).open_array("log").close(),
        name => bail!(OperationFailed, "no log is named '{name:.100}'"),
    }
    Ok(())
}

async fn list_commands(_: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.open_doc("commands");
    for Command { schema, class, need, .. } in COMMANDS {
        let options = if schema.accepted.is_empty() { "none".to_owned() } else { schema.accepted.join(", ") };
        reply
            .open_doc(schema.name)
            .put("help", format!("Options: {options}"))
            .put("requiresAuth", !matches!(need, Need::Nothing));
        reply.put("secondaryOk", true).put("adminOnly", matches!(class, Class::Admin | Class::OpenAdmin));
        let versions = STABLE_API.contains(&schema.name).then_some("1");
        versions.into_iter().fold(reply.open_array("apiVersions"), Writer::push).close();
        reply.open_array("deprecatedApiVersions").close().close();
    }
    reply.close();
    Ok(())
}

//! `hello` and its older name `isMaster`: the handshake, and drivers' heartbeats. Neither calls the cluster.

use std::time::Duration;

use stipple_document::{DOCUMENT_BYTES_MAX, Result, Value, ValueBuf, Writer, bail};

use super::sessions::SESSION_TIMEOUT_MINUTES;
use super::{Command, command};
use crate::compression::Compressor;
use crate::connection::SMALL_MESSAGE_BYTES_MAX;
use crate::drain::shutting_down;
use crate::request::Request;
use crate::wire::{BATCH_STATEMENTS_MAX, MESSAGE_BYTES_MAX};

/// That of [`super::server::VERSION`].
const WIRE_VERSION: i32 = 25;
/// Drivers keep what they say of themselves to half of this.
const METADATA_BYTES_MAX: usize = 1 << 10;
const AWAIT_MS_MAX: u64 = 3_600_000;

/// Drivers add fields to the handshake as offers, which a server declines by leaving them out of its reply.
pub static HELLO: Command = command!(
    "hello",
    Handshake,
    hello,
    Nothing,
    [
        "topologyVersion",
        "maxAwaitTimeMS",
        "helloOk",
        "client",
        "compression",
        "saslSupportedMechs",
        "speculativeAuthenticate"
    ]
);

/// Whether the answer waits for news. A router's topology changes only when it leaves, so a client that is up to date
/// waits for that. Only such an answer may be repeated, since any other would come again at once.
pub fn waits(request: &Request) -> bool {
    let known = request.fields.get("topologyVersion").and_then(Value::as_doc);
    known.and_then(|known| known.get("processId")) == Some(request.router.process_id.as_value())
}

async fn hello(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let router = request.router;
    match (request.fields.doc("topologyVersion")?, request.fields.count("maxAwaitTimeMS")?) {
        // It would keep its share of the budget for large requests for as long as it waited.
        (Some(_), Some(_)) if request.frame.len() >= SMALL_MESSAGE_BYTES_MAX => {
            bail!(BadValue, "a hello that waits must be smaller than {SMALL_MESSAGE_BYTES_MAX} bytes")
        }
        (Some(_), Some(wait_ms)) if waits(request) => {
            let wait = Duration::from_millis(wait_ms.clamp(1, AWAIT_MS_MAX));
            _ = tokio::time::timeout(wait, router.traffic.until_leaving()).await;
        }
        (Some(_), Some(_)) | (None, None) => {}
        _ => bail!(31368, "'topologyVersion' and 'maxAwaitTimeMS' must be given together"),
    }
    if router.traffic.is_leaving() {
        return Err(shutting_down());
    }
    // Only a failed heartbeat keeps drivers away from a router on the wrong side of a partition.
    router.access.directory.check_in_touch()?;
    reply.put(if request.body.get("hello").is_some() { "isWritablePrimary" } else { "ismaster" }, true);
    if request.fields.flag("helloOk")? {
        reply.put("helloOk", true);
    }
    reply
        .put("msg", "isdbgrid")
        .put("maxBsonObjectSize", DOCUMENT_BYTES_MAX as i32)
        .put("maxMessageSizeBytes", MESSAGE_BYTES_MAX as i32)
        .put("maxWriteBatchSize", BATCH_STATEMENTS_MAX as i32)
        .put("localTime", ValueBuf::date(router.now_ms()))
        .put("logicalSessionTimeoutMinutes", SESSION_TIMEOUT_MINUTES)
        .put("connectionId", request.connection.id)
        .put("minWireVersion", 0)
        .put("maxWireVersion", WIRE_VERSION)
        .put("readOnly", false);
    reply.open_doc("topologyVersion").put("processId", &router.process_id).put("counter", 0i64).close();
    if let Some(offered) = request.fields.array("compression")? {
        let is_known = |name: &Value| Compressor::ALL.iter().any(|(known, _)| name.as_str() == Some(known));
        let taken = offered.values().filter(is_known).take(Compressor::ALL.len());
        taken.fold(reply.open_array("compression"), Writer::push).close();
    }
    super::logins::greet(request, reply);
    if let Some(metadata) = request.fields.doc("client")?.filter(|given| given.as_bytes().len() <= METADATA_BYTES_MAX) {
        request.connection.metadata.get_or_init(|| metadata.to_buf());
    }
    Ok(())
}

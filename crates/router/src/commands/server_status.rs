//! `serverStatus`: one router's counts since it started.

use stipple_document::{Doc, Result, ValueBuf, Writer};

use super::server::VERSION;
use super::{Command, command, number};
use crate::Router;
use crate::clients::Counter;
use crate::door::connections_max;
use crate::request::Request;

pub static STATUS: Command = command!("serverStatus", Open, status, Cluster(ServerStatus), []);

const COUNTERS: [(&str, &[(&str, Counter)]); 3] = [
    ("asserts", &[("user", Counter::Failures)]),
    (
        "network",
        &[
            ("bytesIn", Counter::BytesIn),
            ("bytesOut", Counter::BytesOut),
            ("physicalBytesIn", Counter::PhysicalBytesIn),
            ("physicalBytesOut", Counter::PhysicalBytesOut),
            ("numRequests", Counter::Requests),
        ],
    ),
    (
        "opcounters",
        &[
            ("insert", Counter::Inserts),
            ("query", Counter::Queries),
            ("update", Counter::Updates),
            ("delete", Counter::Deletes),
            ("getmore", Counter::GetMores),
            ("command", Counter::Commands),
        ],
    ),
];

/// `{name: 0}` leaves a section out.
async fn status(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let mut whole = Writer::new();
    describe(request.router, &mut whole);
    let is_unwanted = |name: &str| request.own_fields().any(|(named, wish)| named == name && !wish.is_truthy());
    for (name, value) in Doc::trusted(&whole.into_buffer()).fields() {
        if value.as_doc().is_none() || !is_unwanted(name) {
            reply.put(name, value);
        }
    }
    Ok(())
}

fn describe(router: &Router, status: &mut Writer) {
    // Tools tell a router from a shard by `process`.
    status.put("host", router.address()).put("version", VERSION).put("process", "mongos");
    let uptime = router.host.clock.monotonic() - router.started;
    status.put("uptime", uptime.as_secs() as f64).put("uptimeMillis", uptime.as_millis() as i64);
    status.put("uptimeEstimate", uptime.as_secs() as i64).put("localTime", ValueBuf::date(router.now_ms()));
    if let Ok(process) = router.process() {
        process.describe_usage(status);
    }

    let open = router.clients.open();
    let active = open.iter().filter(|client| client.operation().is_some()).count();
    status.open_doc("connections").put("current", number(open.len() as u64));
    status.put("available", number(connections_max().saturating_sub(open.len()) as u64));
    status.put("totalCreated", router.clients.ever_opened()).put("active", number(active as u64)).close();
    for (section, counters) in COUNTERS {
        status.open_doc(section);
        for &(name, counter) in counters {
            status.put(name, router.clients.total(counter) as i64);
        }
        status.close();
    }

    router.timings.describe(status.open_doc("requests"));
    status.put("slow", router.slow_queries.total() as i64).close();

    let cursors = router.cursors.list();
    let pinned = cursors.iter().filter(|cursor| cursor.is_in_use).count();
    status.open_doc("metrics").open_doc("cursor").open_doc("open");
    status.put("pinned", pinned as i64).put("total", cursors.len() as i64).close().close().close();
}

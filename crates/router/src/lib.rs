//! Stipple's router: it speaks MongoDB's wire protocol as a mongos does, sends each command to the shards that own
//! its keys, and merges their answers.
//!
//! It keeps no durable state, and knows nothing of how shards store documents. Its routes are a cache, which a shard
//! corrects by answering `stale`. A failover or a migration shows to a client only as a delay.

mod access;
mod buckets;
mod caller;
mod clients;
mod cluster;
mod cluster_time;
mod commands;
mod compression;
mod concern;
mod connection;
mod cursor;
mod cut;
mod door;
mod drain;
mod fields;
mod hint;
mod identifiers;
mod join;
mod link;
mod measure;
mod namespace;
mod output;
mod past;
mod preference;
mod process;
mod read;
mod reader;
mod readiness;
mod replicas;
mod reports;
mod request;
mod routing;
mod seats;
mod selection;
mod slow_queries;
#[cfg(test)]
mod tests;
mod timings;
mod views;
mod watch;
mod wire;
mod write;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use stipple_document::ValueBuf;
use stipple_host::Host;
use stipple_proto::Members;
use stipple_rpc::{Network, NodeId};

use crate::access::Access;
pub use crate::access::{Login, Logins};
pub use crate::caller::Caller;
use crate::clients::Clients;
use crate::cluster::Cluster;
use crate::connection::Connections;
use crate::cursor::Cursors;
pub use crate::door::{Door, Http};
use crate::drain::Traffic;
use crate::identifiers::{ObjectIds, Sessions};
pub use crate::link::Stream;
pub use crate::process::Process;
use crate::readiness::Readiness;
pub use crate::slow_queries::SLOW_QUERY_MILLISECONDS_DEFAULT;
use crate::slow_queries::SlowQueries;
use crate::timings::Timings;

/// Work on more bytes than this takes milliseconds, for which other connections should not wait.
const LIGHT_WORK_BYTES_MAX: usize = 2 << 20;

pub struct Router {
    host: Host,
    cluster: Cluster,
    access: Access,
    cursors: Arc<Cursors>,
    sessions: Sessions,
    object_ids: ObjectIds,
    /// Lets a driver tell a restart from a lost connection.
    process_id: ValueBuf,
    process: OnceLock<Box<dyn Process>>,
    /// On the monotonic clock.
    started: Duration,
    clients: Arc<Clients>,
    timings: Timings,
    slow_queries: SlowQueries,
    readiness: Readiness,
    connections: Connections,
    traffic: Traffic,
}

impl Router {
    /// `config_nodes` hold the config server's replicas, the preferred leader first. Call it inside the runtime.
    pub fn new(host: Host, network: Arc<dyn Network>, config_nodes: Vec<NodeId>, logins: Logins) -> Arc<Router> {
        let object_ids = ObjectIds::new(&host);
        Arc::new(Router {
            cluster: Cluster::new(network.clone(), config_nodes),
            access: Access::start(&host, network, logins),
            cursors: Cursors::start(&host),
            sessions: Sessions::default(),
            process_id: object_ids.next(&host),
            object_ids,
            process: OnceLock::new(),
            started: host.clock.monotonic(),
            clients: Arc::default(),
            timings: Timings::default(),
            slow_queries: SlowQueries::new(),
            readiness: Readiness::default(),
            connections: Connections::new(),
            traffic: Traffic::default(),
            host,
        })
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Follows shards and config members as they come, move and go. An older version than the known one is ignored.
    pub fn learn_members(&self, members: &Members) {
        self.cluster.learn_members(members);
    }

    fn sized_work<T>(&self, bytes: usize, work: impl FnOnce() -> T) -> T {
        if bytes > LIGHT_WORK_BYTES_MAX { self.host.workers.heavy(work) } else { work() }
    }
}

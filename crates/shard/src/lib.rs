//! One replica of one shard: it owns ranges of keys, and serves reads and writes on them.
//!
//! The leader evaluates each write and proposes its effects, with a retry record, to the shard's Raft group. Every
//! replica applies them to its own store. `shard.proto` describes the requests. Nothing here knows the wire protocol.

mod change;
mod cursors;
mod define;
mod donor;
mod error;
mod insert;
mod lane;
mod machine;
mod multi;
mod read;
mod recipient;
mod records;
mod service;
mod settle;
mod sizes;
mod spans;
mod standing;
mod statement;
#[cfg(test)]
mod tests;
mod upkeep;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use stipple_host::Host;
use stipple_replica::{Fault, Group, Replicas};
use stipple_rpc::{CONFIG_GROUP, GroupClient, GroupId, Network, NodeId};
use stipple_store::{Cache, Store};

use crate::cursors::Cursors;
use crate::lane::Lanes;
use crate::machine::Machine;

pub struct Shard {
    host: Host,
    network: Arc<dyn Network>,
    config: GroupClient,
    group: Group,
    machine: Arc<Machine>,
    lanes: Mutex<Lanes>,
    cursors: Mutex<Cursors>,
    /// Held during a merge, so that an index build and the background never work on the same segments.
    merging: tokio::sync::Mutex<()>,
}

impl Shard {
    /// Opens this node's replica of the shard `group`, and serves it until the host stops. `voters` matters only the
    /// first time, and begins with the preferred leader.
    pub async fn start(
        host: Host,
        network: Arc<dyn Network>,
        replicas: &Replicas,
        cache: &Arc<Cache>,
        group: GroupId,
        voters: Vec<NodeId>,
        config_nodes: Vec<NodeId>,
    ) -> Result<Arc<Shard>, Fault> {
        let folder = PathBuf::from(format!("shard-{group}"));
        let (store, recovered) = host.workers.heavy(|| Store::open(host.disk.clone(), &folder, cache))?;
        let machine = Arc::new(Machine::new(store, recovered, host.workers.clone())?);
        let shard = Arc::new(Shard {
            config: GroupClient::new(network.clone(), CONFIG_GROUP, config_nodes),
            group: replicas.open(group, voters, machine.clone()).await?,
            host,
            network,
            machine,
            lanes: Mutex::default(),
            cursors: Mutex::default(),
            merging: tokio::sync::Mutex::default(),
        });
        shard.host.spawn(shard.clone().tidy());
        shard.host.spawn(shard.clone().maintain_store());
        shard.host.spawn(shard.clone().resolve_doubts());
        shard.network.services().register(group, shard.clone());
        Ok(shard)
    }

    /// Short work stays on its thread, since handing the thread's other tasks away costs more than the work.
    fn heavy_if<T>(&self, long: bool, work: impl FnOnce() -> T) -> T {
        if long { self.host.workers.heavy(work) } else { work() }
    }
}

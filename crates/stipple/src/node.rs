//! Puts a node together from its roles. It touches the machine only through what it is given.

use std::sync::Arc;

use stipple_config::ConfigServer;
use stipple_host::Host;
use stipple_replica::{Fault, Log, Replicas};
use stipple_router::Router;
use stipple_rpc::{CONFIG_GROUP, Network};
use stipple_shard::Shard;
use stipple_store::Cache;

use crate::topology::Topology;

/// Its tasks run until its host stops.
pub struct Node {
    replicas: Replicas,
    router: Option<Arc<Router>>,
}

impl Node {
    /// Opens the replicas that `topology` gives to the network's own node, and registers them with the network.
    pub async fn start(
        host: Host,
        network: Arc<dyn Network>,
        log: Arc<dyn Log>,
        topology: &Topology,
    ) -> Result<Self, Fault> {
        let members = topology.members();
        let own = members.nodes.iter().find(|node| node.id == network.node()).ok_or("the topology lacks this node")?;
        let replicas = Replicas::start(host.clone(), network.clone(), log);
        let cache = Cache::new((topology.cache_megabytes as usize) << 20);
        let config_nodes = members.groups[0].nodes.clone();
        for group in members.groups.iter().filter(|group| group.nodes.contains(&own.id)) {
            if group.id == CONFIG_GROUP {
                ConfigServer::start(host.clone(), network.clone(), &replicas, members.clone()).await?;
            } else {
                let (voters, config_nodes) = (group.nodes.clone(), config_nodes.clone());
                Shard::start(host.clone(), network.clone(), &replicas, &cache, group.id, voters, config_nodes).await?;
            }
        }
        let router = (!own.client_address.is_empty()).then(|| Router::new(host, network, config_nodes));
        Ok(Self { replicas, router })
    }

    /// `None` unless the node has that role. It serves no connection until it is given one.
    pub fn router(&self) -> Option<&Arc<Router>> {
        self.router.as_ref()
    }

    /// Waits until a replica stops on a local fault, and returns the reason.
    pub async fn fault(&self) -> String {
        self.replicas.fault().await
    }
}

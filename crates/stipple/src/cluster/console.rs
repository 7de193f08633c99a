//! The command line's connection to a running cluster. It calls the config server as a node would, so it needs no
//! particular router to be up.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use stipple_host::Host;
use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::{ClusterStatus, ConfigRequest, GetMembers, GetStatus, Members, MembershipRequest};
use stipple_rpc::{CONFIG_GROUP, GroupClient, GrpcNetwork};
use tokio::time::sleep;

use crate::certificates;
use crate::topology::{COMMAND_LINE, Topology};

/// How long to look for the config leader: several elections.
const PATIENCE: Duration = Duration::from_secs(10);
/// Nodes that were started just before a command have opened their ports by then.
const START_TIME: Duration = Duration::from_secs(2);

/// Asks the config server, and unwraps the kind of answer that belongs to the request.
macro_rules! ask {
    ($console:expr, $kind:ident($request:expr) => $answer:ident) => {
        match $console.call(stipple_proto::config_request::Kind::$kind($request)).await? {
            Some(stipple_proto::config_response::Kind::$answer(answer)) => answer,
            _ => anyhow::bail!("the cluster gave the wrong kind of answer"),
        }
    };
}
pub(super) use ask;

pub struct Console {
    directory: PathBuf,
    network: Arc<GrpcNetwork>,
    config: GroupClient,
}

impl Console {
    pub fn connect(directory: &Path) -> Result<Self> {
        let topology = Topology::read(directory)?;
        let has_peers = topology.nodes().iter().any(|node| node.peer_address().is_some());
        ensure!(has_peers, "the cluster's only node needs a peer_port for this command");
        let tls = certificates::for_command_line(directory, &topology)?;
        let network = GrpcNetwork::new(Host::system(directory), &topology.name, COMMAND_LINE, tls);
        Ok(Self { directory: directory.to_owned(), config: GroupClient::of(network.clone(), CONFIG_GROUP), network })
    }

    pub async fn call(&self, kind: Kind) -> Result<Option<Answer>> {
        // The config server may move to a node that was added after this command began.
        let topology = Topology::read(&self.directory)?;
        topology.introduce(&*self.network);
        let answer = tokio::select! {
            biased;
            answer = self.config.call_within(ConfigRequest { kind: Some(kind) }, PATIENCE) => answer,
            () = self.until_deserted(&topology) => {
                bail!("no node is running (`stipple cluster up {}` starts them)", self.directory.display())
            }
        };
        match answer {
            Ok(reply) => Ok(reply.response.kind),
            Err(stipple_rpc::Error::Unreachable(_)) => {
                bail!("the config server has no leader: {}", self.roll_call(&topology).await)
            }
            Err(error) => Err(error.into()),
        }
    }

    pub async fn members(&self) -> Result<Members> {
        Ok(ask!(self, GetMembers(GetMembers {}) => Members))
    }

    pub async fn status(&self) -> Result<ClusterStatus> {
        Ok(ask!(self, GetStatus(GetStatus {}) => Status))
    }

    /// Returns if no node of a cluster on this machine runs, as no leader will then come.
    async fn until_deserted(&self, topology: &Topology) {
        sleep(START_TIME).await;
        let peers = topology.nodes().iter().filter(|node| node.peer_address().is_some());
        let answers = peers.map(|node| self.config.call_node(node.id, MembershipRequest {}));
        if topology.tls || join_all(answers).await.iter().any(Result::is_ok) {
            std::future::pending::<()>().await;
        }
    }

    /// Says what the nodes themselves can tell, for when the config server cannot.
    async fn roll_call(&self, topology: &Topology) -> String {
        let mut states = Vec::new();
        for node in topology.nodes().iter().filter(|node| node.peer_address().is_some()) {
            states.push(match self.config.call_node(node.id, MembershipRequest {}).await {
                // Across a network, the cause may as well be a firewall, a name or a certificate.
                Err(error) if topology.tls => format!("{}: {error}", node.name),
                Err(_) => format!("{} is down", node.name),
                Ok(answer) if answer.charter.is_none() => format!("{} waits with an empty folder", node.name),
                Ok(answer) if answer.report.as_ref().is_some_and(|report| report.replicas.is_empty()) => {
                    format!("{} is up but its folder holds no replica", node.name)
                }
                Ok(_) => format!("{} is up", node.name),
            });
        }
        states.join("; ")
    }
}

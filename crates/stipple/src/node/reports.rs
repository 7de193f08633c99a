//! Tells the config leader, over and over, how this node and its replicas are, and learns the members in return.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::{ConfigRequest, Members, MembershipResponse, NodeReport, ReplicaStatus, SetDeadNodeTime};
use tokio::time::sleep;

use super::{Node, has_removed};

/// How long to look for the config leader before asking whether the config server has moved.
const PATIENCE: Duration = Duration::from_secs(1);
const FAILURE_PAUSE: Duration = Duration::from_millis(200);

impl Node {
    /// Ends when the cluster has removed this node.
    pub(super) async fn send_reports(&self) {
        let (mut dead_node_seconds, mut has_compared) = (self.topology.dead_node_seconds, false);
        while !self.record.get().members.as_ref().is_some_and(|members| has_removed(members, self.id())) {
            let is_sound = match self.ask_config(Kind::Report(self.report())).await {
                Ok(Some(Answer::Members(members))) => self.learn(members).await,
                Ok(_) => {
                    if !std::mem::replace(&mut has_compared, true) {
                        self.compare_labels();
                    }
                    dead_node_seconds = self.pass_on_setting(dead_node_seconds).await;
                    true
                }
                Err(_) => {
                    self.learn_from_peers().await;
                    false
                }
            };
            if !is_sound {
                sleep(FAILURE_PAUSE).await;
            }
        }
    }

    async fn ask_config(&self, kind: Kind) -> Result<Option<Answer>, stipple_rpc::Error> {
        Ok(self.config().call_within(ConfigRequest { kind: Some(kind) }, PATIENCE).await?.response.kind)
    }

    /// Gives the catalog the topology's dead-node time, and returns it if that is still to do.
    async fn pass_on_setting(&self, seconds: Option<u32>) -> Option<u32> {
        let stored = self.record.get().members.as_ref().map(|members| members.dead_node_seconds);
        let seconds = seconds.filter(|seconds| Some(*seconds) != stored)?;
        self.ask_config(Kind::SetDeadNodeTime(SetDeadNodeTime { seconds })).await.is_err().then_some(seconds)
    }

    /// The topology's labels count only at the founding, so an edit of them must not pass in silence.
    fn compare_labels(&self) {
        let written = self.topology.nodes().iter().find(|node| node.id == self.id()).map(|node| node.member().labels);
        let record = self.record.get();
        let listed = record.members.iter().flat_map(|members| &members.nodes).find(|node| node.id == self.id());
        if let Some(listed) = listed.filter(|listed| written.is_some_and(|written| written != listed.labels)) {
            tracing::warn!(
                "this node has the labels {:?}, whatever its topology file says; `stipple cluster label` changes them",
                listed.labels
            );
        }
    }

    fn members_version(&self) -> u64 {
        self.record.get().members.as_ref().map_or(0, |members| members.version)
    }

    async fn learn_from_peers(&self) {
        let known = self.members_version();
        let is_newer = |answer: &MembershipResponse| answer.members.as_ref().is_some_and(|it| it.version > known);
        if let Some(members) = self.ask_peers(is_newer).await.into_values().find(is_newer).and_then(|it| it.members) {
            self.learn(members).await;
        }
    }

    /// Returns whether the members are newer, and stored. Requests follow them even if the disk does not take them.
    async fn learn(&self, members: Members) -> bool {
        if members.version <= self.members_version() {
            return false;
        }
        self.route_by(&members);
        let stored = self.record.try_change(|record| record.members = Some(members)).await;
        stored.inspect_err(|error| tracing::warn!("cannot store the cluster's members: {error}")).is_ok()
    }

    pub(super) fn report(&self) -> NodeReport {
        let (record, statuses) = (self.record.get(), self.replicas.statuses());
        let replicas = self.incarnations(&record).into_iter().map(|(group, incarnation)| {
            let replica = self.replica_id(incarnation);
            let status = statuses.iter().find(|status| status.group == group && status.replica == replica);
            let stored_bytes = self.shards.lock().get(&group).map_or(0, |shard| shard.stored_bytes());
            ReplicaStatus { group, replica, stored_bytes, ..status.cloned().unwrap_or_default() }
        });
        NodeReport {
            node: self.id(),
            folder: record.folder,
            members_version: self.members_version(),
            replicas: replicas.collect(),
            free_bytes: self.host.space.free_bytes(),
            short_of_disk: self.host.space.is_low(),
            room_bytes: self.host.space.room_bytes(),
            stopping: self.is_stopping.load(Relaxed),
        }
    }
}

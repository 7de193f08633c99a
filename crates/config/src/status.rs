//! The cluster's state for an operator: nodes, groups, and what is in progress or held up.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use stipple_proto::{
    ClusterStatus, GroupMember, GroupStatus, Members, MembershipRequest, NodeStatus, Removal, ReplicaStanding,
    ReplicaState, UsageRequest, UsageResponse,
};
use stipple_rpc::{CONFIG_GROUP, GroupClient};
use tokio::time::timeout;

use crate::ShardId;
use crate::balancer::AllUsages;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::leader::Leader;
use crate::placement::{self, Condition, Sight, id_of, node_name};
use crate::reconciler::dead_node_seconds;

const USAGE_PATIENCE: Duration = Duration::from_secs(1);
const PROBE_PATIENCE: Duration = Duration::from_secs(1);

impl Leader {
    /// Asks each node that counts as alive how it is now. Its last report may be seconds old, and an operator who is
    /// told that all is well may stop another node.
    async fn probe(&self, mut sight: Sight) -> Sight {
        let client = GroupClient::of(self.server.network.clone(), CONFIG_GROUP);
        let nodes: Vec<_> = sight.reports.keys().copied().collect();
        let calls = nodes.iter().map(|node| timeout(PROBE_PATIENCE, client.call_node(*node, MembershipRequest {})));
        for (node, answer) in nodes.iter().zip(join_all(calls).await) {
            match answer.ok().and_then(|answer| answer.ok()?.report) {
                Some(report) => sight.reports.insert(*node, Arc::new(report)),
                None => sight.reports.remove(node),
            };
        }
        sight
    }

    pub async fn status(self) -> Result<ClusterStatus> {
        self.await_reports().await?;
        let shards: Vec<_> = self.catalog()?.shards().map(|shard| shard.id).collect();
        let everything = UsageRequest { changed_after: Some(0), collection: None };
        let usages = join_all(shards.iter().map(|shard| self.usage_of(*shard, everything, USAGE_PATIENCE))).await;
        let catalog = self.catalog()?;
        let (members, sight) = (&catalog.members, self.probe(self.sight(&catalog.members)).await);
        let nodes = members.nodes.iter().map(|node| {
            let report = sight.reports.get(&node.id);
            NodeStatus {
                member: Some(node.clone()),
                alive: report.is_some(),
                silent_millis: self.silence(node.id).as_millis() as u64,
                free_bytes: report.map_or(0, |report| report.free_bytes),
                short_of_disk: report.is_some_and(|report| report.short_of_disk),
            }
        });
        let groups = members.groups.iter().map(|group| {
            let usage = shards.iter().position(|shard| *shard == group.id).and_then(|at| usages[at].as_ref());
            let held = || usage.iter().flat_map(|usage| &usage.collections);
            GroupStatus {
                id: group.id,
                name: group.name.clone(),
                draining: group.draining,
                leader: sight.leader(group).map(|led| led.node),
                term: sight.leader(group).map_or(0, |led| led.status.term),
                replicas: standings(group, &sight),
                chunks: catalog.remains(group.id).chunks,
                documents: held().map(|usage| usage.documents).sum(),
                bson_bytes: held().map(|usage| usage.bson_bytes).sum(),
                node_labels: group.node_labels.clone(),
                leader_site: group.leader_site.clone(),
                zones: group.zones.clone(),
                best_compression: group.best_compression,
            }
        });
        let plan = placement::plan(members, &sight);
        let mut work = [plan.steps, plan.obstacles, node_work(members, &sight), data_work(&catalog)].concat();
        members.groups.iter().for_each(|group| work.extend(group_work(members, group, &sight)));
        let mut all = AllUsages::default();
        all.hear(shards.iter().copied().zip(usages.clone()));
        work.extend(self.balancing_work(&catalog, &all));
        let takes_data = |(shard, usage): (&ShardId, &Option<UsageResponse>)| {
            !catalog.is_closed(*shard) && usage.as_ref().is_some_and(|usage| usage.short_nodes.is_empty())
        };
        if catalog.shards().any(|shard| shard.draining) && !shards.iter().zip(&usages).any(takes_data) {
            work.push("no data can move, since every shard that could take it is down or short of disk".to_owned());
        }
        let (migrations_committed, migrations_aborted) = catalog.migration_counts();
        Ok(ClusterStatus {
            nodes: nodes.collect(),
            groups: groups.collect(),
            work,
            balancer_enabled: !catalog.balancer_stopped,
            dead_node_seconds: dead_node_seconds(members),
            migrations: self.shown_migrations(),
            migrations_committed,
            migrations_aborted,
            survival: placement::survival(members, &sight),
            leader_site: members.leader_site.clone(),
        })
    }
}

fn standings(group: &GroupMember, sight: &Sight) -> Vec<ReplicaStanding> {
    let leader = sight.leader(group).map(|led| led.status);
    let standings = group.replicas.iter().map(|replica| {
        let (state, fault) = match sight.condition(group.id, replica) {
            Condition::Stopped(fault) | Condition::Damaged(fault) => (ReplicaState::Faulted, Some(fault.to_owned())),
            Condition::Silent => (ReplicaState::Down, None),
            _ if replica.leaving => (ReplicaState::Leaving, None),
            Condition::Joining => (ReplicaState::Joining, None),
            Condition::Voting => (ReplicaState::Voting, None),
            Condition::NonVoting => (ReplicaState::NonVoting, None),
        };
        let lag_entries = leader.filter(|leader| leader.replica != id_of(replica)).map_or(0, |leader| {
            let follower = leader.followers.iter().find(|follower| follower.replica == id_of(replica));
            leader.committed_index.saturating_sub(follower.map_or(0, |follower| follower.matched_index))
        });
        let stored_bytes = sight.status(group.id, replica).map_or(0, |status| status.stored_bytes);
        ReplicaStanding { node: replica.node, state: state.into(), lag_entries, fault, stored_bytes }
    });
    standings.collect()
}

fn node_work(members: &Members, sight: &Sight) -> Vec<String> {
    let mut work = Vec::new();
    for node in &members.nodes {
        let name = &node.name;
        if node.draining {
            work.push(format!("{name} is being removed"));
        }
        let holds_any = members.groups.iter().any(|group| group.nodes.contains(&node.id));
        if holds_any && !node.draining && !sight.is_alive(node.id) && !sight.dead.contains(&node.id) {
            let seconds = dead_node_seconds(members);
            let fate = if node.non_voting { "given up" } else { "rebuilt elsewhere" };
            work.push(format!("{name} is silent, and after {seconds} s of that its replicas are {fate}"));
        }
        let report = sight.reports.get(&node.id);
        if report.is_some_and(|report| report.stopping) {
            work.push(format!("{name} is stopping"));
        }
        let shards = members.groups.iter().filter(|group| group.id != CONFIG_GROUP && group.nodes.contains(&node.id));
        let shards = shards.map(|shard| shard.name.as_str()).collect::<Vec<_>>().join(", ");
        if !shards.is_empty() && !node.non_voting && report.is_some_and(|report| report.short_of_disk) {
            work.push(format!(
                "{name} is short of disk, which blocks inserts and updates on {shards}: free space on it, delete \
                 data, or add a node with room for its replicas"
            ));
        }
        for held in report.iter().flat_map(|report| &report.replicas) {
            let mut listed = members.groups.iter().filter(|group| group.id == held.group).flat_map(|it| &it.replicas);
            if !listed.any(|replica| id_of(replica) == held.replica) {
                work.push(format!("{name} is deleting a replica that it no longer needs"));
            }
        }
    }
    work
}

fn group_work(members: &Members, group: &GroupMember, sight: &Sight) -> Vec<String> {
    let (name, mut work) = (&group.name, Vec::new());
    let followers = sight.leader(group).map_or(&[][..], |led| &led.status.followers);
    for replica in &group.replicas {
        let lags = followers.iter().any(|follower| follower.replica == id_of(replica) && !follower.healthy);
        let doing = match (sight.condition(group.id, replica), sight.status(group.id, replica)) {
            (Condition::Stopped(_) | Condition::Damaged(_), _) => "waits to be rebuilt".to_owned(),
            (_, Some(status)) if let Some(stall) = &status.stall => format!("cannot write ({stall})"),
            _ if replica.leaving => "is leaving".to_owned(),
            (Condition::Joining, _) => "is catching up".to_owned(),
            (Condition::Voting | Condition::NonVoting, _) if lags => "is not in step with its leader".to_owned(),
            _ => continue,
        };
        work.push(format!("the replica of {name} on {} {doing}", node_name(members, replica.node)));
    }
    if let Some(led) = sight.leader(group) {
        if let Some(reason) = &led.status.blocked {
            work.push(format!("{name} cannot change its members yet: {reason}"));
        } else if work.is_empty() && !led.has_arrived(group) {
            work.push(format!("{name} is changing its members"));
        } else if work.is_empty() && led.node != group.nodes[0] && sight.is_alive(group.nodes[0]) {
            work.push(format!("{name} is handing leadership to {}", node_name(members, group.nodes[0])));
        }
    }
    work
}

fn data_work(catalog: &Catalog) -> Vec<String> {
    let groups = &catalog.members.groups;
    let removals = groups.iter().filter(|group| group.id != CONFIG_GROUP && group.draining).map(|shard| {
        let Removal { chunks, collections, .. } = catalog.remains(shard.id);
        format!("{} is being removed; chunks left: {chunks}, unsharded collections left: {collections}", shard.name)
    });
    let migrations = catalog.migrating().filter_map(|collection| {
        let migration = collection.migration()?;
        let (from, to) = (catalog.shard_name(migration.donor), catalog.shard_name(migration.recipient));
        Some(format!("data of {} is moving from {from} to {to}", collection.namespace()))
    });
    removals.chain(migrations).collect()
}

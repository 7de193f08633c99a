//! Makes, opens and deletes this node's replicas until they are the ones that the members list.
//!
//! The record notes each step before the next begins. A replica is made at most once, since one that came back empty
//! would have forgotten its votes and its writes. So a replica that will not open is reported, and left as it is until
//! the config leader, which knows whether the group can do without it, stops listing it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use stipple_config::ConfigServer;
use stipple_proto::{GroupMember, HeldReplica, HeldState, NodeRecord, ReplicaMember, ShardRequest, ShardResponse};
use stipple_replica::{Fault, Group};
use stipple_rpc::{CONFIG_GROUP, GroupId, ReplicaId, Service, replica_id};
use stipple_shard::Shard;
use stipple_store::Compression;
use tokio::time::{Instant, timeout};

use super::{Node, measure_disk, outlast_readers, removed_groups};
use crate::topology::group_name;

/// A stopped replica is tried again, since its fault may pass and its group may need it. The first pause lets the
/// fault be reported.
const RETRY_PAUSE_MIN: Duration = Duration::from_secs(3);
const RETRY_PAUSE_MAX: Duration = Duration::from_secs(30);
/// How long a replica that is no longer a member is kept for the cursors that still read it.
const READERS_TIME_MAX: Duration = Duration::from_secs(60);

impl Node {
    /// Gives each group that concerns this node a task of its own, so that a slow one holds up no other.
    pub(super) async fn hold_replicas(self: Arc<Self>) {
        let (mut records, mut tended) = (self.record.watch(), BTreeSet::new());
        loop {
            let record = records.borrow_and_update().clone();
            for group in self.incarnations(&record).into_keys() {
                if tended.insert(group) {
                    self.host.spawn(self.clone().tend(group));
                }
            }
            for group in record.members.iter().flat_map(removed_groups) {
                if !record.replicas.contains_key(&group) {
                    self.network.services().register(group, Arc::new(RemovedShard));
                }
            }
            if records.changed().await.is_err() {
                return;
            }
        }
    }

    /// The replicas that the node holds or is about to make. One left out of a report would be taken for lost.
    pub(super) fn incarnations(&self, record: &NodeRecord) -> BTreeMap<GroupId, u64> {
        let listed = record.members.iter().flat_map(|members| &members.groups);
        let due = listed.filter_map(|group| Some((group.id, self.due(record, group.id)?.incarnation)));
        let mut incarnations: BTreeMap<_, _> = due.collect();
        incarnations.extend(record.replicas.iter().map(|(group, held)| (*group, held.incarnation)));
        incarnations
    }

    async fn tend(self: Arc<Self>, group: GroupId) {
        let mut pause = RETRY_PAUSE_MIN;
        loop {
            let record = self.record.get();
            let Some(&held) = record.replicas.get(&group) else {
                match self.due(&record, group) {
                    Some(replica) => self.note(group, replica.incarnation, HeldState::Making).await,
                    None => self.record.wait_until(|record| self.due(record, group).is_some()).await,
                }
                pause = RETRY_PAUSE_MIN;
                continue;
            };
            let step = match held.state() {
                HeldState::Deleting => self.delete(group).await,
                _ if !self.is_listed(&record, group, held) => {
                    self.note(group, held.incarnation, HeldState::Deleting).await;
                    Ok(())
                }
                HeldState::Making => self.make(&record, group, held).await,
                HeldState::Made => self.run(group, held, &mut pause).await,
            };
            if let Err(fault) = step {
                self.declare(group, held, &fault);
                self.rest(group, held, &mut pause).await;
            }
        }
    }

    /// Waits before another attempt, and lengthens the next wait. Being unlisted ends it, since that is a new task.
    async fn rest(&self, group: GroupId, held: HeldReplica, pause: &mut Duration) {
        let is_news = |record: &NodeRecord| held.state() != HeldState::Deleting && !self.is_listed(record, group, held);
        _ = timeout(*pause, self.record.wait_until(is_news)).await;
        *pause = RETRY_PAUSE_MAX.min(*pause * 2);
    }

    pub(super) fn replica_id(&self, incarnation: u64) -> ReplicaId {
        id_of(&ReplicaMember { node: self.id(), incarnation, ..ReplicaMember::default() })
    }

    fn own<'a>(&self, group: Option<&'a GroupMember>) -> Option<&'a ReplicaMember> {
        group?.replicas.iter().find(|replica| replica.node == self.id())
    }

    fn is_listed(&self, record: &NodeRecord, group: GroupId, held: HeldReplica) -> bool {
        self.own(listing(record, group)).is_some_and(|replica| replica.incarnation == held.incarnation)
    }

    /// The group's replica on this node, if it was meant for this very folder.
    fn due(&self, record: &NodeRecord, group: GroupId) -> Option<ReplicaMember> {
        let listed = self.own(listing(record, group))?;
        let named = if listed.incarnation == 0 { self.own(charter(record, group))? } else { listed };
        (named.folder == record.folder).then_some(*listed)
    }

    async fn note(&self, group: GroupId, incarnation: u64, state: HeldState) {
        let held = HeldReplica { incarnation, state: state.into() };
        self.record.change(|record| _ = record.replicas.insert(group, held)).await;
    }

    async fn make(&self, record: &NodeRecord, group: GroupId, held: HeldReplica) -> Result<(), Fault> {
        let first = if held.incarnation == 0 { charter(record, group) } else { listing(record, group) };
        // Once any founder has been replaced the list no longer tells who they were, but then the group has a leader
        // to learn its members from.
        let is_whole = |all: &&Vec<ReplicaMember>| all.iter().all(|replica| replica.founder || replica.non_voting);
        let first = first.map(|group| &group.replicas).filter(is_whole).into_iter().flatten();
        let founders: Vec<_> = first.filter(|replica| replica.founder).map(id_of).collect();
        let id = self.replica_id(held.incarnation);
        self.replicas.create(group, id, if founders.contains(&id) { &founders } else { &[] }).await?;
        self.note(group, held.incarnation, HeldState::Made).await;
        if held.incarnation != 0 {
            tracing::info!("made a new replica of {}", group_name(group));
        }
        Ok(())
    }

    /// Serves until the replica stops on a fault, or is no longer listed. Either way it is closed afterwards.
    async fn run(&self, id: GroupId, held: HeldReplica, pause: &mut Duration) -> Result<(), Fault> {
        let (host, network) = (self.host.clone(), self.network.clone());
        if id == CONFIG_GROUP {
            let seed = self.record.get().charter.clone().unwrap_or_default();
            let server = ConfigServer::start(host, network, &self.replicas, seed).await?;
            self.steer(server.group(), held, pause).await;
            self.replicas.close(id).await;
            return Ok(());
        }
        let is_best = listing(&self.record.get(), id).is_some_and(|listed| listed.best_compression);
        let compression = if is_best { Compression::Best } else { Compression::Fast };
        let limits = stipple_shard::Limits { compression, ..self.shard_limits };
        let shard = Shard::start(host, network, &self.replicas, &self.cache, id, limits).await?;
        self.shards.lock().insert(id, shard.clone());
        self.steer(shard.group(), held, pause).await;
        if shard.group().status().fault.is_none() {
            // A successor on this node must not wait: its group is a copy short until it is made.
            let is_replaced = self.record.wait_until(|record| self.own(listing(record, id)).is_some());
            tokio::select! {
                biased;
                () = is_replaced => {}
                () = outlast_readers(&shard, READERS_TIME_MAX) => {}
            }
        }
        self.shards.lock().remove(&id);
        shard.stop().await;
        Ok(())
    }

    /// Passes each new wish on to the replica, for as long as it runs and is listed. One that stops is left for
    /// a while to answer calls and reports with its fault.
    async fn steer(&self, group: &Group, held: HeldReplica, pause: &mut Duration) {
        let began = Instant::now();
        let is_unlisted = |record: &NodeRecord| {
            if let Some((members, listing)) = record.members.as_ref().zip(listing(record, group.id())) {
                let wanted = listing.replicas.iter().filter(|replica| !replica.leaving);
                let ids = |non_voting| wanted.clone().filter(|it| it.non_voting == non_voting).map(id_of).collect();
                group.want(members.version, ids(false), ids(true));
                listing.replicas.iter().for_each(|replica| group.want_audit(replica.audit));
            }
            !self.is_listed(record, group.id(), held)
        };
        tokio::select! {
            biased;
            () = self.record.wait_until(is_unlisted) => return,
            () = group.stopped() => {}
        }
        if began.elapsed() > RETRY_PAUSE_MAX {
            *pause = RETRY_PAUSE_MIN;
        }
        self.rest(group.id(), held, pause).await;
    }

    async fn delete(&self, group: GroupId) -> Result<(), Fault> {
        self.replicas.delete(group).await?;
        match group {
            CONFIG_GROUP => ConfigServer::delete(&self.host).await?,
            _ => Shard::delete(&self.host, group).await?,
        }
        measure_disk(&self.host).await;
        self.record.change(|record| _ = record.replicas.remove(&group)).await;
        tracing::info!("deleted its replica of {}", group_name(group));
        Ok(())
    }

    /// A lack of space passes by itself, and is no reason to rebuild the replica.
    fn declare(&self, group: GroupId, held: HeldReplica, fault: &Fault) {
        let is_full = fault.downcast_ref().is_some_and(stipple_host::is_full)
            || fault.downcast_ref().is_some_and(stipple_store::Fault::is_full);
        let known = self.replicas.group(group).and_then(|group| group.status().fault);
        if is_full {
            tracing::warn!("the replica of {} waits for disk space: {fault}", group_name(group));
        } else if known != Some(fault.to_string()) {
            self.replicas.mark_faulted(group, self.replica_id(held.incarnation), fault.to_string());
        }
    }
}

fn listing(record: &NodeRecord, group: GroupId) -> Option<&GroupMember> {
    record.members.as_ref()?.groups.iter().find(|listed| listed.id == group)
}

fn charter(record: &NodeRecord, group: GroupId) -> Option<&GroupMember> {
    record.charter.as_ref()?.groups.iter().find(|listed| listed.id == group)
}

fn id_of(replica: &ReplicaMember) -> ReplicaId {
    replica_id(replica.node, replica.incarnation.try_into().expect("a cluster makes fewer than 2^32 replicas"))
}

/// Stands in for a shard that is gone, so that a router that still calls it refreshes its routes.
struct RemovedShard;

impl Service for RemovedShard {
    type Request = ShardRequest;

    async fn handle(self: Arc<Self>, _: ShardRequest) -> Result<ShardResponse, stipple_rpc::Error> {
        Err(stipple_rpc::Error::Stale)
    }
}

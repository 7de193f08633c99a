//! `clusterStatus`, which puts the config server's account of the cluster in a reply.

use stipple_document::{Result, ValueBuf, Writer};
use stipple_proto::config_request::Kind;
use stipple_proto::{GetStatus, GroupStatus, MigrationPhase, MigrationStatus, NodeStatus, ReplicaState, Survival};

use super::sites::write_labels;
use super::{Command, command, number};
use crate::cluster::answer_of;
use crate::request::Request;

pub static STATUS: Command = command!("clusterStatus", Admin, status, Cluster(ListShards), []);

async fn status(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let answer = request.router.cluster.config(Kind::GetStatus(GetStatus {})).await?;
    let status = answer_of!(config_response::Status, answer)?;
    let members: Vec<_> = status.nodes.iter().filter_map(|node| node.member.as_ref()).collect();
    let name =
        |id: u64| members.iter().find(|node| node.id == id).map_or_else(|| id.to_string(), |node| node.name.clone());
    reply.open_array("nodes");
    status.nodes.iter().for_each(|node| write_node(node, reply));
    reply.close().open_array("groups");
    status.groups.iter().for_each(|group| write_group(group, name, reply));
    status.work.iter().fold(reply.close().open_array("work"), Writer::push).close();
    reply.open_array("migrations");
    status.migrations.iter().for_each(|migration| write_migration(migration, reply));
    reply.close().put("migrationsCommitted", number(status.migrations_committed));
    reply.put("migrationsAborted", number(status.migrations_aborted));
    reply.put("balancerEnabled", status.balancer_enabled);
    reply.put("deadNodeSeconds", number(status.dead_node_seconds.into()));
    if !status.leader_site.is_empty() {
        reply.put("leaderSite", &status.leader_site);
    }
    reply.open_array("survival");
    status.survival.iter().for_each(|survival| write_survival(survival, reply));
    reply.close();
    Ok(())
}

fn write_survival(survival: &Survival, reply: &mut Writer) {
    reply.push_doc().put("kind", &survival.kind).put("survives", survival.fatal.is_empty()).open_array("fatal");
    for loss in &survival.fatal {
        loss.groups
            .iter()
            .fold(reply.push_doc().put("name", &loss.name).open_array("groups"), Writer::push)
            .close()
            .close();
    }
    reply.close().close();
}

fn write_node(node: &NodeStatus, reply: &mut Writer) {
    let Some(member) = &node.member else { return };
    reply.push_doc().put("name", &member.name).put("id", member.id as i64);
    reply.put("peerAddress", &member.peer_address).put("clientAddress", &member.client_address);
    reply.put("holdsConfig", member.holds_config).put("holdsShards", member.holds_shards);
    write_labels("labels", &member.labels, reply.put("nonVoting", member.non_voting));
    reply.put("draining", member.draining).put("alive", node.alive).put("silentMillis", number(node.silent_millis));
    reply.put("freeBytes", number(node.free_bytes)).put("shortOfDisk", node.short_of_disk).close();
}

fn write_group(group: &GroupStatus, name: impl Fn(u64) -> String, reply: &mut Writer) {
    reply.push_doc().put("name", &group.name).put("draining", group.draining);
    if let Some(leader) = group.leader {
        reply.put("leader", name(leader));
    }
    if !group.leader_site.is_empty() {
        reply.put("leaderSite", &group.leader_site);
    }
    write_labels("nodeLabels", &group.node_labels, reply);
    group.zones.iter().fold(reply.open_array("zones"), Writer::push).close();
    reply.put("compression", if group.best_compression { "best" } else { "fast" });
    reply.put("term", number(group.term)).put("chunks", number(group.chunks));
    reply.put("documents", number(group.documents)).put("size", number(group.bson_bytes)).open_array("replicas");
    for replica in &group.replicas {
        let state = match replica.state() {
            ReplicaState::Voting => "voting",
            ReplicaState::NonVoting => "nonVoting",
            ReplicaState::Joining => "joining",
            ReplicaState::Leaving => "leaving",
            ReplicaState::Down => "down",
            ReplicaState::Faulted => "faulted",
        };
        reply.push_doc().put("node", name(replica.node)).put("state", state);
        reply.put("lagEntries", number(replica.lag_entries)).put("storedBytes", number(replica.stored_bytes));
        if let Some(fault) = &replica.fault {
            reply.put("fault", fault);
        }
        reply.close();
    }
    reply.close().close();
}

fn write_migration(migration: &MigrationStatus, reply: &mut Writer) {
    let phase = match migration.phase() {
        MigrationPhase::Moving => "moving",
        MigrationPhase::Finishing => "finishing",
        MigrationPhase::Committed => "committed",
        MigrationPhase::Aborted => "aborted",
    };
    reply.push_doc().put("id", number(migration.id)).put("namespace", &migration.namespace);
    reply.put("from", &migration.donor).put("to", &migration.recipient).put("chunks", number(migration.chunks));
    reply.put("phase", phase).put("started", ValueBuf::date(migration.started_millis as i64));
    reply.put("milliseconds", number(migration.elapsed_millis)).close();
}

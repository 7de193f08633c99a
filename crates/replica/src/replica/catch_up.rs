//! Brings a lagging follower up to date: with entries from the disk while the log has them, and else with a snapshot.

use std::io;
use std::time::Duration;

use raft::eraftpb::{Entry, Message, MessageType};
use raft::{GetEntriesContext, SnapshotStatus};
use stipple_proto::{LogBase, SnapshotEnd};
use stipple_rpc::{GroupClient, ReplicaId};
use tokio::sync::oneshot;

use super::Replica;
use crate::inbox::GroupEvent;
use crate::snapshot::Transfer;
use crate::wire;

/// A snapshot can be costly to take, so a failed one is not retried at the next heartbeat.
const SNAPSHOT_RETRY_PAUSE: Duration = Duration::from_secs(1);
/// The group can do without a non-voting replica, which may lack the room for a snapshot for a long time.
const NON_VOTING_RETRY_PAUSE: Duration = Duration::from_secs(10);

impl Replica {
    /// One fetch runs at a time. Raft asks again for any other when its follower next answers a heartbeat.
    pub(super) fn fetch_wanted(&mut self) {
        let Some((indexes, context)) = self.raw.store().wanted.take().filter(|_| !self.fetching) else { return };
        self.fetching = true;
        let (group, first_index) = (self.group.clone(), indexes.start);
        let read = self.node.log.clone().read(self.id(), indexes);
        self.group
            .spawn(async move { group.report(GroupEvent::Fetched { first_index, entries: read.await, context }) });
    }

    pub(super) fn fetched(&mut self, first_index: u64, entries: io::Result<Vec<Entry>>, context: GetEntriesContext) {
        self.fetching = false;
        match entries {
            // The log was cut meanwhile, so the follower needs a snapshot.
            _ if first_index <= self.raw.store().base() => {}
            Ok(entries) => {
                self.raw.mut_store().fetched = entries;
                self.raw.on_entries_fetched(context);
                self.raw.mut_store().fetched = Vec::new();
            }
            Err(error) => self.group.stop(format!("the log cannot be read: {error}")),
        }
    }

    pub(super) fn send_snapshot(&mut self, to: ReplicaId) {
        if !self.is_leader() || self.transfers.contains_key(&to) {
            return;
        }
        if !self.is_live(to) {
            // A learner may be wanted before it exists.
            return self.raw.report_snapshot(to, SnapshotStatus::Failure);
        }
        let transfer = Transfer {
            group: self.group.clone(),
            machine: self.machine.clone(),
            client: GroupClient::of(self.node.network.clone(), self.id()),
            leader: self.raw.raft.id,
            term: self.raw.raft.term,
            to,
            piece_bytes_max: self.node.limits.snapshot_piece_bytes_max,
        };
        let is_non_voting = self.raw.store().membership().non_voting.contains(&to);
        let pause = if is_non_voting { NON_VOTING_RETRY_PAUSE } else { SNAPSHOT_RETRY_PAUSE };
        let task = self.group.spawn(async move {
            let result = transfer.send().await;
            if let Err(error) = &result {
                tracing::warn!(group = transfer.group.id(), to, "a snapshot was not delivered: {error}");
                tokio::time::sleep(pause).await;
            }
            transfer.group.report(GroupEvent::SnapshotSent { to, delivered: result.is_ok() });
        });
        self.transfers.insert(to, task.abort_handle());
    }

    pub(super) fn snapshot_sent(&mut self, to: ReplicaId, delivered: bool) {
        self.transfers.remove(&to);
        self.raw.report_snapshot(to, if delivered { SnapshotStatus::Finish } else { SnapshotStatus::Failure });
    }

    pub(super) fn snapshot_staged(&mut self, base: LogBase, answer: oneshot::Sender<bool>) {
        // In these cases Raft will keep its log, and the entries in it lead to the same state.
        let log = &self.raw.raft.raft_log;
        if base.index <= log.committed || log.match_term(base.index, base.term) {
            let _ = answer.send(false);
            return;
        }
        let installs = &mut self.raw.mut_store().installs;
        if !installs.contains(&base) {
            installs.push(base);
        }
        self.stage_state();
        self.after_sync(move || _ = answer.send(true));
    }

    pub(super) fn snapshot_received(&mut self, end: SnapshotEnd) {
        let (msg_type, to) = (MessageType::MsgSnapshot, self.raw.raft.id);
        let mut message = Message { msg_type, from: end.leader, to, term: end.term, ..Message::default() };
        message.set_snapshot(wire::to_snapshot(&end.base.unwrap_or_default(), end.leader, to));
        self.step(message);
    }
}

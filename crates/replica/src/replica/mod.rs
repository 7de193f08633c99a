//! One replica on the Raft loop: feeds the `raft` crate, and carries out what it decides. Nothing here blocks.

mod catch_up;
mod compaction;
mod election;
mod freshness;
mod handover;
mod health;
mod members;

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::time::Duration;

use bytes::Bytes;
use raft::eraftpb::{Entry, Message, MessageType};
use raft::{RawNode, Ready, StateRole};
use stipple_proto::Membership;
use stipple_rpc::{GroupId, Lane, ReplicaId};
use tokio::task::AbortHandle;

use self::compaction::Compaction;
use self::election::Election;
use self::freshness::Freshness;
use self::handover::Handover;
use self::health::Health;
pub(crate) use self::health::Stall;
use self::members::Members;
pub(crate) use self::members::Wish;
use crate::apply::Machine;
use crate::inbox::{GroupEvent, Proposed, Proposer};
use crate::lease::Rounds;
use crate::limits::{APPLY_BATCH_BYTES_MAX, ELECTION_TICKS, HEARTBEAT_TICKS, LEASE};
use crate::replicas::Node;
use crate::storage::{Storage, entry_bytes};
use crate::{Group, LogWrite, Position, wire};

const APPEND_BYTES_MAX: u64 = 1 << 20;
const APPENDS_IN_FLIGHT_MAX: usize = 64;

pub(crate) struct Replica {
    node: Node,
    group: Group,
    machine: Machine,
    raw: RawNode<Storage>,
    ticks: u64,
    /// The term in which this replica takes reads and writes.
    serving: Option<u64>,
    /// Proposals that wait for room in the log.
    queued: VecDeque<Proposed>,
    /// Those who wait for an entry of `proposers_term` to commit, in the log's order.
    proposers: VecDeque<(Position, Proposer)>,
    proposers_term: u64,
    /// The last entry that a proposer waited for.
    promised_index: u64,
    rounds: Rounds,
    freshness: Freshness,
    /// The writes for the next sync, and what waits for it.
    writes: Vec<LogWrite>,
    next_sync: Waiting,
    /// What waits for each submission to the log that this replica has a part in, by its number.
    syncing: VecDeque<(u64, Waiting)>,
    submitted_membership_index: u64,
    synced_term: u64,
    health: Health,
    members: Members,
    election: Election,
    handover: Handover,
    fault: Option<String>,
    compaction: Compaction,
    fetching: bool,
    /// The snapshots being sent, by receiver.
    transfers: BTreeMap<ReplicaId, AbortHandle>,
}

#[derive(Default)]
struct Waiting {
    /// The newest `Ready` that the sync covers.
    ready_number: Option<u64>,
    term: u64,
    /// The membership in force, if no earlier sync has covered it.
    membership: Option<Membership>,
    messages: Vec<Message>,
    actions: Vec<Box<dyn FnOnce() + Send>>,
}

impl Replica {
    /// The replica promises nothing to anyone until `first_write` is synced, as for any other write.
    pub fn new(
        node: Node,
        group: Group,
        machine: Machine,
        storage: Storage,
        first_write: LogWrite,
    ) -> raft::Result<Self> {
        let config = raft::Config {
            id: storage.replica,
            applied: group.applied(),
            election_tick: ELECTION_TICKS,
            // The lease's rounds are the heartbeats that matter, so the crate's own are as rare as it allows.
            heartbeat_tick: ELECTION_TICKS - 1,
            pre_vote: true,
            check_quorum: true,
            // A follower learns of a commit with the next append or heartbeat, or when it asks for a reader's sake.
            skip_bcast_commit: true,
            max_size_per_msg: APPEND_BYTES_MAX,
            max_inflight_msgs: APPENDS_IN_FLIGHT_MAX,
            max_committed_size_per_ready: APPLY_BATCH_BYTES_MAX,
            ..raft::Config::default()
        };
        let mut replica = Self {
            election: Election::new(storage.term, group.host().clock.monotonic()),
            compaction: Compaction::new(group.applied()),
            freshness: Freshness::new(group.host().random() ^ group.host().clock.wall().as_nanos() as u64),
            members: Members::new(storage.membership().clone()),
            submitted_membership_index: storage.membership_index,
            raw: RawNode::new(&config, storage, &slog::Logger::root(slog::Discard, slog::o!()))?,
            node,
            group,
            machine,
            ticks: 0,
            serving: None,
            queued: VecDeque::new(),
            proposers: VecDeque::new(),
            proposers_term: 0,
            promised_index: 0,
            rounds: Rounds::default(),
            writes: vec![first_write],
            next_sync: Waiting::default(),
            syncing: VecDeque::new(),
            synced_term: 0,
            health: Health::default(),
            handover: Handover::default(),
            fault: None,
            fetching: false,
            transfers: BTreeMap::new(),
        };
        replica.seek_first_leader();
        replica.publish_status();
        Ok(replica)
    }

    pub fn id(&self) -> GroupId {
        self.group.id()
    }

    pub fn group(&self) -> &Group {
        &self.group
    }

    pub fn tick(&mut self) {
        self.ticks += 1;
        self.tick_health();
        self.tick_election();
        self.tick_members();
        self.consider_handover();
        if self.ticks.is_multiple_of(HEARTBEAT_TICKS) {
            if self.serving.is_some() {
                self.start_round();
            }
            // The only voter needs nobody's answer to a round, so its learners would hear nothing.
            if self.serving.is_none() || self.is_only_voter() {
                self.raw.ping();
            }
        }
        self.tick_freshness();
        self.tick_compaction();
        self.publish_status();
    }

    pub fn receive(&mut self, message: Message) {
        match message.msg_type {
            // It is meant for a replica that this node held before.
            _ if message.to != self.raw.raft.id => return,
            MessageType::MsgHeartbeatResponse => self.note_answer(&message),
            MessageType::MsgReadIndex => return self.answer_inquiry(message),
            MessageType::MsgReadIndexResp => return self.note_commit_index(&message),
            // The leader sends these entries again when it finds them missing.
            MessageType::MsgAppend if self.is_swamped() => return,
            _ => {}
        }
        if self.admits(&message) {
            self.step(message);
        }
    }

    pub fn handle(&mut self, event: GroupEvent) {
        match event {
            GroupEvent::Read(answer) if self.serving.is_some() => self.rounds.add_read(answer),
            GroupEvent::Read(answer) => _ = answer.send(Err(self.group.not_leader())),
            GroupEvent::Inquire(answer) => self.freshness.add_reader(answer),
            // Every turn of the loop looks at the applied index.
            GroupEvent::Applied => {}
            GroupEvent::ApplyStalled(reason) => self.set_apply_stall(reason.map(Stall::Full)),
            GroupEvent::Damaged => self.note_damage(),
            GroupEvent::Want(wish) => self.want(wish),
            GroupEvent::Checkpointed(index) => self.checkpointed(index),
            GroupEvent::Fetched { first_index, entries, context } => self.fetched(first_index, entries, context),
            GroupEvent::Locate(index, answer) => _ = answer.send(self.raw.store().base_at(index)),
            GroupEvent::SnapshotSent { to, delivered } => self.snapshot_sent(to, delivered),
            GroupEvent::SnapshotStaged(base, answer) => self.snapshot_staged(base, answer),
            GroupEvent::SnapshotReceived(end) => self.snapshot_received(end),
        }
    }

    pub fn queue(&mut self, proposed: Proposed) {
        if self.serving == Some(proposed.term) {
            self.queued.push_back(proposed);
        } else {
            let _ = proposed.answer.send(Err(self.group.not_leader()));
        }
    }

    /// Does whatever the events since the last call have made possible.
    pub fn advance(&mut self, can_sync: bool) {
        let applied = self.group.applied();
        if applied > self.applied() {
            self.raw.advance_apply_to(applied);
            self.raw.mut_store().evict(applied, self.node.limits.cache_bytes_max);
            self.seek_first_leader();
        }
        // This comes before any message leaves, so that the lease ends before the message that betrays it.
        self.review_leadership();
        if can_sync {
            self.propose();
        }
        if self.rounds.has_waiting_reads() {
            self.start_round();
        }
        self.advance_freshness();
        while self.raw.has_ready() {
            let ready = self.raw.ready();
            self.carry_out(ready);
            self.adopt_membership();
            self.review_leadership();
        }
        self.fetch_wanted();
    }

    /// The writes for the submission of this number.
    pub fn take_writes(&mut self, number: u64) -> Vec<LogWrite> {
        if !self.writes.is_empty() {
            let store = self.raw.store();
            let is_new =
                mem::replace(&mut self.submitted_membership_index, store.membership_index) != store.membership_index;
            let membership = is_new.then(|| store.membership().clone());
            let waiting = Waiting { term: store.term, membership, ..mem::take(&mut self.next_sync) };
            self.syncing.push_back((number, waiting));
        }
        mem::take(&mut self.writes)
    }

    /// Every submission up to this number is durable.
    pub fn synced(&mut self, number: u64) {
        while let Some((_, waiting)) = self.syncing.pop_front_if(|(submission, _)| *submission <= number) {
            self.synced_term = waiting.term;
            if let Some(membership) = waiting.membership {
                self.members.synced = membership;
            }
            if let Some(number) = waiting.ready_number {
                self.raw.on_persist_ready(number);
            }
            waiting.messages.into_iter().for_each(|message| self.send(message));
            waiting.actions.into_iter().for_each(|action| action());
        }
    }

    /// Runs `action` once a write that is waiting now has been synced.
    pub fn after_sync(&mut self, action: impl FnOnce() + Send + 'static) {
        assert!(!self.writes.is_empty(), "there is a write to wait for");
        self.next_sync.actions.push(Box::new(action));
    }

    /// Without a reason, it is merely closed.
    pub fn stop(mut self: Box<Self>, reason: Option<&str>) {
        self.fault = reason.map(|reason| self.node.announce_fault(self.id(), reason));
    }

    fn applied(&self) -> u64 {
        self.raw.raft.raft_log.applied
    }

    fn now(&self) -> Duration {
        self.group.host().clock.monotonic()
    }

    fn step(&mut self, message: Message) {
        if let Err(error) = self.raw.step(message) {
            tracing::debug!(group = self.id(), "ignored a Raft message: {error}");
        }
    }

    /// Whether this replica is far behind with work of its own, which it will finish without further entries.
    fn is_swamped(&self) -> bool {
        let log = &self.raw.raft.raft_log;
        let has_work = log.applied < log.committed || log.persisted < log.last_index();
        has_work && self.raw.store().bytes_after(log.applied) > 2 * self.node.limits.backlog_bytes_max
    }

    fn start_round(&mut self) {
        let context = self.rounds.start(self.now());
        self.raw.read_index(context);
    }

    /// Appends, as one batch, the queued proposals that there is room for.
    fn propose(&mut self) {
        if self.queued.is_empty() {
            return;
        }
        let store = self.raw.store();
        let mut backlog_bytes = store.bytes_after(self.applied());
        let mut index = self.raw.raft.raft_log.last_index();
        let first_time = self.group.clock_micros().max(store.last_time_micros() + 1);
        let times = (first_time..).take(self.queued.len()).flat_map(u64::to_le_bytes);
        let mut times = Bytes::from_iter(times);
        let mut entries = Vec::with_capacity(self.queued.len());
        while backlog_bytes < self.node.limits.backlog_bytes_max
            && let Some(Proposed { data, answer, .. }) = self.queued.pop_front()
        {
            let entry = Entry { data, context: times.split_to(size_of::<u64>()), ..Entry::default() };
            backlog_bytes += entry_bytes(&entry);
            index += 1;
            self.proposers.push_back((Position { index, time_micros: first_time + entries.len() as u64 }, answer));
            entries.push(entry);
        }
        if !entries.is_empty() {
            let (msg_type, from) = (MessageType::MsgPropose, self.raw.raft.id);
            let message = Message { msg_type, from, entries: entries.into(), ..Message::default() };
            self.raw.step(message).expect("a serving leader takes proposals");
        }
    }

    fn carry_out(&mut self, mut ready: Ready) {
        self.group.set_committed(self.raw.raft.raft_log.committed);
        // A leader's appends leave before its own sync.
        ready.take_messages().into_iter().for_each(|message| self.send(message));
        for read in ready.take_read_states() {
            if let Some(sent_at) = self.serving.and_then(|term| self.rounds.confirm(&read.request_ctx, term)) {
                self.freshness.add_goal(read.index, sent_at);
                let end = sent_at + LEASE;
                // Nobody can take over from the only voter.
                self.group.set_lease_end(if self.raw.raft.prs().is_singleton() { Duration::MAX } else { end });
            }
        }
        let committed = ready.take_committed_entries();
        if let Some(last) = committed.last() {
            let count = self.proposers.partition_point(|(position, _)| position.index <= last.index);
            if count > 0 {
                self.promised_index = last.index;
            }
            if self.is_leader() || count > 0 || committed[0].index <= self.freshness.awaited_index {
                self.machine.apply(committed, self.proposers.drain(..count).collect());
            } else {
                self.machine.follow(committed);
            }
        }
        self.stage_write(&mut ready);

        // An answer to a heartbeat vouches for the term alone. If it waited for entries, a long sync would cost the
        // leader its lease and then its quorum.
        let mut messages = ready.take_persisted_messages();
        let synced_term = self.synced_term;
        let is_free = |message: &mut Message| {
            message.msg_type == MessageType::MsgHeartbeatResponse && message.term == synced_term
        };
        messages.extract_if(.., is_free).for_each(|message| self.send(message));

        let number = ready.number();
        self.raw.advance_append_async(ready);
        let last_submitted = self.syncing.back_mut().map(|(_, waiting)| waiting);
        match if self.writes.is_empty() { last_submitted } else { Some(&mut self.next_sync) } {
            Some(waiting) => {
                waiting.ready_number = Some(number);
                waiting.messages.append(&mut messages);
            }
            None => {
                self.raw.on_persist_ready(number);
                messages.into_iter().for_each(|message| self.send(message));
            }
        }
    }

    fn stage_write(&mut self, ready: &mut Ready) {
        if !ready.must_sync() {
            return;
        }
        let reset = !ready.snapshot().is_empty();
        if reset {
            let base = wire::from_snapshot(ready.snapshot());
            // The state machine installed it before Raft was told. The crate's own setter would wait for the sync,
            // and a campaign meanwhile would look for entries that are gone.
            self.raw.raft.raft_log.applied = base.index;
            self.group.set_applied(base.index);
            self.raw.mut_store().reset(base);
        }
        let (group, entries) = (self.id(), ready.take_entries());
        let ballot = (self.raw.raft.term, self.raw.raft.vote);
        let store = self.raw.mut_store();
        let state_changed = reset || ballot != (store.term, store.vote);
        (store.term, store.vote) = ballot;
        store.append(&entries);
        self.writes.push(LogWrite { group, reset, entries, state: state_changed.then(|| store.state()) });
    }

    fn stage_state(&mut self) {
        let state = Some(self.raw.store().state());
        self.writes.push(LogWrite { group: self.id(), reset: false, entries: Vec::new(), state });
    }

    fn send(&mut self, mut message: Message) {
        let to = message.to;
        let lane = match message.msg_type {
            MessageType::MsgSnapshot => return self.send_snapshot(to),
            MessageType::MsgAppend => Lane::Entries,
            MessageType::MsgHeartbeatResponse => {
                self.describe_self(&mut message);
                Lane::Control
            }
            _ => Lane::Control,
        };
        if !self.node.network.send(lane, wire::encode(self.id(), message)) {
            self.raw.report_unreachable(to);
        }
    }

    fn is_leader(&self) -> bool {
        self.raw.raft.state == StateRole::Leader
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.group.set_stopped(self.fault.take());
    }
}

//! How a follower knows what it lacks: it asks its leader for the commit index, every second and whenever a reader
//! waits.
//!
//! The leader answers under its lease, or after a majority has confirmed it. A replica that has applied the answer holds
//! all that was committed before it asked. Only its own monotonic clock is involved, and the group needs no writes.

use std::collections::VecDeque;
use std::time::Duration;

use raft::eraftpb::{Entry, Message, MessageType};
use raft::{INVALID_ID, StateRole};

use super::Replica;
use crate::inbox::Answer;
use crate::lease::Rounds;
use crate::limits::INQUIRY_PERIOD;

/// An answer that has taken longer than this is no longer waited for.
const INQUIRY_PATIENCE: Duration = Duration::from_secs(10);
const GOALS_MAX: usize = 1024;

#[derive(Default)]
pub(super) struct Freshness {
    inquiries: Rounds,
    /// Commit indexes that are not yet applied, each with the time before which it covers everything.
    goals: VecDeque<(u64, Duration)>,
    /// The index and term of the latest answer. Its entry may still be on its way.
    newest: (u64, u64),
    /// Readers wait for the entries up to here.
    pub awaited_index: u64,
}

impl Freshness {
    /// `nonce` keeps an answer that was meant for an earlier life of this replica from passing for a new one.
    pub fn new(nonce: u64) -> Self {
        Self { inquiries: Rounds::numbered_after(nonce >> 1), ..Self::default() }
    }

    pub fn add_reader(&mut self, reader: Answer) {
        self.inquiries.add_read(reader);
    }

    pub fn add_goal(&mut self, index: u64, asked_at: Duration) {
        self.goals.truncate(GOALS_MAX - 1);
        self.goals.push_back((index, asked_at));
    }
}

impl Replica {
    pub(super) fn tick_freshness(&mut self) {
        let asked_before = self.now().saturating_sub(INQUIRY_PATIENCE);
        self.freshness.inquiries.forget_sent_before(asked_before);
        // An inquiry can be lost, and the answer to a later one serves its readers too.
        if self.freshness.inquiries.has_sent_reads() || self.group.staleness().is_none_or(|age| age >= INQUIRY_PERIOD) {
            self.inquire();
        }
    }

    pub(super) fn advance_freshness(&mut self) {
        if self.freshness.inquiries.has_waiting_reads() {
            self.inquire();
        }
        if self.freshness.goals.is_empty() {
            return;
        }
        if self.raw.raft.state == StateRole::Follower {
            let (index, term) = self.freshness.newest;
            self.raw.raft.raft_log.maybe_commit(index, term);
        }
        let applied = self.group.applied();
        while let Some((_, asked_at)) = self.freshness.goals.pop_front_if(|(index, _)| *index <= applied) {
            self.group.set_fresh_as_of(asked_at);
        }
    }

    fn inquire(&mut self) {
        let (from, to) = (self.raw.raft.id, self.raw.raft.leader_id);
        if to == INVALID_ID || to == from {
            return self.freshness.inquiries.abandon(self.group.not_leader());
        }
        let entries = vec![Entry { data: self.freshness.inquiries.start(self.now()).into(), ..Entry::default() }];
        self.send(Message {
            msg_type: MessageType::MsgReadIndex,
            from,
            to,
            entries: entries.into(),
            ..Message::default()
        });
    }

    pub(super) fn answer_inquiry(&mut self, inquiry: Message) {
        if !self.is_leader() || inquiry.entries.len() != 1 {
            return;
        }
        let (term, index) = (self.raw.raft.term, self.raw.raft.raft_log.committed);
        if self.serving != Some(term) || !self.group.has_lease() {
            // The crate asks a majority first.
            return self.step(inquiry);
        }
        self.group.set_committed(index);
        let (msg_type, from, to) = (MessageType::MsgReadIndexResp, inquiry.to, inquiry.from);
        self.send(Message { msg_type, from, to, term, index, ..inquiry });
    }

    /// An answer from a leader that has since been deposed is as good: it was given while that one led.
    pub(super) fn note_commit_index(&mut self, answer: &Message) {
        let freshness = &mut self.freshness;
        let is_awaited = freshness.inquiries.has_sent_reads();
        let confirmed = answer.entries.first().and_then(|entry| freshness.inquiries.confirm(&entry.data, answer.index));
        if let Some(asked_at) = confirmed {
            freshness.add_goal(answer.index, asked_at);
            // A leader answers only once it has committed an entry of its own term, so that is the entry's term.
            freshness.newest = (answer.index, answer.term);
            if is_awaited {
                freshness.awaited_index = answer.index;
            }
        }
    }
}

//! Confirms leadership with ReadIndex rounds, which also serve as the heartbeats and renew the lease.
//!
//! A replica that answers a heartbeat refuses to vote for a while from then. The lease is shorter and is timed from
//! when the heartbeat was sent, so it ends before anyone else can be elected, however long the answers took.
//!
//! A follower keeps its inquiries about the commit index as rounds too.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use crate::NotLeader;
use crate::inbox::Answer;

#[derive(Default)]
pub(crate) struct Rounds {
    /// Reads that came after the newest round was sent, and so need another.
    waiting: Vec<Answer>,
    sent: VecDeque<Round>,
    count: u64,
}

struct Round {
    number: u64,
    sent_at: Duration,
    reads: Vec<Answer>,
}

impl Rounds {
    pub fn numbered_after(count: u64) -> Self {
        Self { count, ..Self::default() }
    }

    pub fn add_read(&mut self, read: Answer) {
        self.waiting.push(read);
    }

    pub fn has_waiting_reads(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn has_sent_reads(&self) -> bool {
        self.sent.iter().flat_map(|round| &round.reads).any(|read| !read.is_closed())
    }

    /// Returns the context that names the new round to Raft.
    pub fn start(&mut self, now: Duration) -> Vec<u8> {
        self.count += 1;
        self.sent.push_back(Round { number: self.count, sent_at: now, reads: mem::take(&mut self.waiting) });
        self.count.to_le_bytes().to_vec()
    }

    /// Answers the reads of a round that was acknowledged, and of earlier ones. Returns when that round was sent.
    pub fn confirm(&mut self, context: &[u8], answer: u64) -> Option<Duration> {
        let number = Some(u64::from_le_bytes(*context.first_chunk()?)).filter(|&number| number <= self.count)?;
        let mut sent_at = None;
        for round in self.sent.drain(..self.sent.partition_point(|round| round.number <= number)) {
            round.reads.into_iter().for_each(|read| _ = read.send(Ok(answer)));
            sent_at = Some(round.sent_at);
        }
        sent_at
    }

    pub fn forget_sent_before(&mut self, time: Duration) {
        self.sent.retain(|round| round.sent_at >= time);
    }

    pub fn abandon(&mut self, error: NotLeader) {
        let reads = self.sent.drain(..).flat_map(|round| round.reads).chain(self.waiting.drain(..));
        reads.for_each(|read| _ = read.send(Err(error)));
    }
}

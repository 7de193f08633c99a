//! Reads the traffic: checks Raft's promises as they are made, and counts splits and migrations.

use std::collections::{BTreeMap, BTreeSet};

use raft::eraftpb::MessageType;
use stipple_proto::{RaftMessage, Request, config_request, config_response, request, response, shard_response};
use stipple_rpc::GroupId;

use crate::machine::Device;
use crate::record::{self, Checker, Event};

#[derive(Default)]
pub struct Watch {
    /// By group and term.
    leaders: BTreeMap<(GroupId, u64), u64>,
    decided: BTreeSet<u64>,
}

/// What must be remembered of a request to make sense of its answer.
#[derive(Clone, Copy)]
pub enum Question {
    Decision { migration: u64 },
    Survey { chunks: usize },
}

impl Question {
    pub fn of(request: &Request) -> Option<Question> {
        match request.body.as_ref()? {
            request::Body::Config(request) => match request.kind.as_ref()? {
                config_request::Kind::DecideMigration(it) => Some(Question::Decision { migration: it.migration }),
                _ => None,
            },
            request::Body::Shard(request) => match request.kind.as_ref()? {
                stipple_proto::shard_request::Kind::Survey(it) => Some(Question::Survey { chunks: it.chunks.len() }),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Watch {
    pub fn sent(&mut self, message: &RaftMessage, device: &Device) {
        let RaftMessage { group, kind, from, to, term, index, reject, .. } = *message;
        record::trace((group, kind, from, to, term, index, message.entries.len()));
        let is = |wanted: MessageType| kind == wanted as i32 && !reject;
        let synced = || device.synced.lock().get(&group).copied().unwrap_or_default();
        if is(MessageType::MsgAppendResponse) && index > synced().index {
            let detail = format!("replica {from} of group {group} acknowledged entry {index} before its sync");
            record::fail(Checker::Durability, detail);
        } else if is(MessageType::MsgRequestVoteResponse) && term > synced().term {
            let detail = format!("replica {from} of group {group} voted in term {term} before its sync");
            record::fail(Checker::Durability, detail);
        } else if is(MessageType::MsgAppend) && *self.leaders.entry((group, term)).or_insert(from) != from {
            record::fail(Checker::Agreement, format_args!("group {group} has two leaders in term {term}"));
        }
    }

    pub fn answered(&mut self, question: Question, answer: &response::Body) {
        match (question, answer) {
            (Question::Decision { migration }, response::Body::Config(answer)) => {
                if let Some(config_response::Kind::Decision(decision)) = &answer.kind
                    && self.decided.insert(migration)
                {
                    record::count(if decision.committed { Event::MigrationCommitted } else { Event::MigrationAborted });
                }
            }
            (Question::Survey { chunks }, response::Body::Shard(answer)) => {
                if matches!(&answer.kind, Some(shard_response::Kind::Survey(survey)) if survey.pieces.len() > chunks) {
                    record::count(Event::Split);
                }
            }
            _ => {}
        }
    }
}

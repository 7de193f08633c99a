//! Converts between the `raft` crate's types and those on the wire, without copying a payload.

use prost::Message as _;
use protobuf::{Message as _, ProtobufEnum};
use raft::eraftpb::{ConfChange, ConfState, Entry, EntryType, Message, MessageType, Snapshot};
use stipple_proto::{LogBase, Membership, RaftEntry, RaftMessage};
use stipple_rpc::{GroupId, ReplicaId};

pub(crate) fn encode(group: GroupId, message: Message) -> RaftMessage {
    let entry = |Entry { entry_type, term, index, context, data, .. }| RaftEntry {
        kind: entry_type.value(),
        term,
        index,
        context,
        data,
    };
    let Message { from, to, term, log_term, index, commit, commit_term, reject, reject_hint, context, .. } = message;
    let (kind, entries) = (message.msg_type.value(), message.entries.into_iter().map(entry).collect());
    RaftMessage {
        group,
        kind,
        from,
        to,
        term,
        log_term,
        index,
        commit,
        commit_term,
        reject,
        reject_hint,
        context,
        entries,
    }
}

/// Returns `None` for a kind of message or entry that this version does not know.
pub(crate) fn decode(message: RaftMessage) -> Option<Message> {
    let entry = |RaftEntry { kind, term, index, context, data }| {
        Some(Entry { entry_type: EntryType::from_i32(kind)?, term, index, context, data, ..Entry::default() })
    };
    let RaftMessage { from, to, term, log_term, index, commit, commit_term, reject, reject_hint, context, .. } =
        message;
    let msg_type = MessageType::from_i32(message.kind)?;
    let entries = message.entries.into_iter().map(entry).collect::<Option<_>>()?;
    let header = Message { msg_type, from, to, term, log_term, index, commit, commit_term, ..Message::default() };
    Some(Message { reject, reject_hint, context, entries, ..header })
}

/// An entry's context is its time. The entries that Raft writes for itself have none.
pub(crate) fn time_micros(entry: &Entry) -> Option<u64> {
    entry.context.first_chunk().copied().map(u64::from_le_bytes)
}

/// A change carries the whole membership that results, so a replica that has seen no earlier one can follow it.
pub(crate) fn to_change(membership: &Membership) -> ConfChange {
    ConfChange { context: membership.encode_to_vec().into(), ..ConfChange::default() }
}

pub(crate) fn membership(entry: &Entry) -> Option<Membership> {
    let decode = || Membership::decode(ConfChange::parse_from_bytes(&entry.data).ok()?.context).ok();
    (entry.entry_type == EntryType::EntryConfChange).then(|| decode().expect("every change is made by `to_change`"))
}

pub(crate) fn conf_state(membership: &Membership) -> ConfState {
    ConfState::from((membership.voters.clone(), membership.learners.clone()))
}

/// The snapshot as Raft sees it: only its place in the log. The files travel apart.
pub(crate) fn to_snapshot(base: &LogBase, from: ReplicaId, to: ReplicaId) -> Snapshot {
    // Raft refuses a snapshot from before its receiver joined. As a learner the receiver never acts on the members,
    // so they can be made to fit until the log brings the change that added it.
    let mut members = conf_state(&base.membership.clone().unwrap_or_default());
    if members.voters.is_empty() {
        members.voters.push(from);
    }
    if !members.voters.contains(&to) && !members.learners.contains(&to) {
        members.learners.push(to);
    }
    let mut snapshot = Snapshot { data: base.encode_to_vec().into(), ..Snapshot::default() };
    let metadata = snapshot.mut_metadata();
    (metadata.index, metadata.term) = (base.index, base.term);
    metadata.set_conf_state(members);
    snapshot
}

pub(crate) fn from_snapshot(snapshot: &Snapshot) -> LogBase {
    LogBase::decode(&*snapshot.data).expect("every snapshot is made by `to_snapshot`")
}

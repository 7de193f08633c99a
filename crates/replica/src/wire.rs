//! Converts between the `raft` crate's types and those on the wire, without copying a payload.

use prost::Message as _;
use protobuf::ProtobufEnum;
use raft::eraftpb::{ConfState, Entry, EntryType, Message, MessageType, Snapshot};
use stipple_proto::{LogBase, RaftEntry, RaftMessage};
use stipple_rpc::GroupId;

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

pub(crate) fn conf_state(base: &LogBase) -> ConfState {
    let membership = base.membership.clone().unwrap_or_default();
    ConfState::from((membership.voters, membership.learners))
}

/// The snapshot as Raft sees it: only its place in the log. The files travel apart.
pub(crate) fn to_snapshot(base: &LogBase) -> Snapshot {
    let mut snapshot = Snapshot { data: base.encode_to_vec().into(), ..Snapshot::default() };
    let metadata = snapshot.mut_metadata();
    (metadata.index, metadata.term) = (base.index, base.term);
    metadata.set_conf_state(conf_state(base));
    snapshot
}

pub(crate) fn from_snapshot(snapshot: &Snapshot) -> LogBase {
    LogBase::decode(&*snapshot.data).expect("every snapshot is made by `to_snapshot`")
}
